"""Match the names of columns and levels as people write them."""

import re
import unicodedata
from collections.abc import Callable, Sequence

PLAIN_NUMBER = re.compile(r"([+-]?)0*(\d+?)(?:[.,]0*|[.,](\d*?[1-9])0*)?")
TRUTH_VALUES = {"true": "1", "false": "0"}


def tidy(text: str) -> str:
    """A name or level without the differences that nobody can see."""
    text = text.strip().strip("\ufeff\u200b")
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u00a0", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def folded(name: str) -> str:
    """One key for signed_up, Signed Up and signed.up."""
    key = name.casefold()
    return key if key.isalnum() else re.sub(r"(?<=\w)[\s._-]+(?=\w)", " ", key)


def spelled_out(name: str) -> str:
    """A name's words in lower case, without digits: signedUp_2 is "signed up"."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("([a-z])([A-Z])", r"\1 \2", name))).lower()


def loosely(level: str) -> str:
    """One key for 12, 12.0 and 012, for 1 and true, and for a word in any case or width."""
    level = unicodedata.normalize("NFKC", level)
    level = TRUTH_VALUES.get(level.lower(), level)
    if number := PLAIN_NUMBER.fullmatch(level):
        return f"{number[1].strip('+')}{number[2]}.{number[3] or ''}"
    return level.casefold().removesuffix(".")


class NameIndex:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._by_key: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            self._by_key.setdefault(folded(name), []).append(position)

    def find(self, name: str) -> list[int]:
        """Where a name stands: exactly, or failing that when folded."""
        name = tidy(name)
        similar = self._by_key.get(folded(name), [])
        return [position for position in similar if self._names[position] == name] or similar


def split_names(items: Sequence[str], is_name: Callable[[str], object]) -> list[str]:
    """Split at commas, except where the whole item is a name."""
    return [
        name
        for item in items
        for name in ([item] if is_name(item) else item.split(","))
        if name.strip()
    ]


def split_marker(item: str, is_name: Callable[[str], object]) -> tuple[str | None, str]:
    """The column and the text of --na COL=TEXT. A bare TEXT has no column."""
    for equals in re.finditer("(?<=.)=", item):
        if is_name(name := item[: equals.start()]):
            return name, item[equals.end() :].strip()
    return None, item


def markers_of(
    name: str, items: Sequence[str], find: Callable[[str], list[int]]
) -> tuple[str, ...]:
    """Which of the --na items apply to one column."""
    markers = [split_marker(item, find) for item in items]
    return tuple(text for column, text in markers if column is None or find(column) == find(name))
