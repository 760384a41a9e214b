"""What a user can say about a file that does not speak for itself."""

from dataclasses import dataclass

BLANKS = "space"  # the sep that stands for any run of spaces and tabs


@dataclass(frozen=True)
class ReadOptions:
    sep: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    na: tuple[str, ...] = ()
    skip_rows: int | None = None
    drop_lines: frozenset[int] = frozenset()
    header: bool = True
    date_format: str | None = None
