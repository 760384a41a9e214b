"""Find the separator and the header line."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from forestcli.data.names import folded, tidy
from forestcli.data.options import ReadOptions
from forestcli.limits import MAX_RECORD_BYTES

SEPARATORS = ",;\t|"
SAMPLE_LINES = 64
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE)

csv.field_size_limit(2 * MAX_RECORD_BYTES)


@dataclass(frozen=True)
class Layout:
    sep: str
    names: list[str]
    title_lines: int  # above the header
    lines_before_data: int
    matches: int  # expected names that the header has
    sampled_rows: int  # data rows seen below it


@dataclass(frozen=True)
class _Record:
    cells: list[str]
    first_line: int  # from 0
    end_line: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @cached_property
    def _keys(self) -> set[str]:
        return {folded(tidy(cell)) for cell in self.cells}

    def matches(self, expected: set[str]) -> int:
        return len(expected & self._keys)


def sample_lines(text: str, skipped: int) -> list[str]:
    return list(itertools.islice(io.StringIO(text, newline=""), skipped + SAMPLE_LINES))


def _records(lines: list[str], start: int, sep: str) -> list[_Record]:
    reader = csv.reader(lines[start:], delimiter=sep, skipinitialspace=True)
    records, first = [], start
    for cells in reader:
        records.append(_Record(list(map(str.strip, cells)), first, start + reader.line_num))
        first = start + reader.line_num
    return [record for record in records if record.filled]


def _usual_width(records: list[_Record]) -> tuple[int, int]:
    """The commonest number of cells, and how many records have it."""
    widths = Counter(len(record.cells) for record in records)
    return max(widths.items(), key=lambda item: (item[1], item[0]))


def _choose_header(records: list[_Record], expected: set[str]) -> _Record:
    """The first line that is too full to be a title, unless a later one clearly is the header."""
    fullest = max(record.filled for record in records)
    usual = min(_usual_width(records)[0], fullest)
    first = next(
        record for record in records if 2 * record.filled > usual or _is_row_name_header(record)
    )
    if first.matches(expected) == len(expected):
        return first
    named = max(records, key=lambda record: record.matches(expected))
    if named.matches(expected) <= first.matches(expected):
        return first
    # One match alone could be a data cell that happens to spell the name.
    first_is_partial = not all(first.cells[1:]) or len(first.cells) < len(named.cells) - 1
    wordy = not any(re.fullmatch(r"[-+.,\d]+", cell) for cell in named.cells)
    convincing = named.matches(expected) > 1 or (wordy and first_is_partial)
    return named if convincing or named.first_line < first.first_line else first


def _is_row_name_header(record: _Record) -> bool:
    return len(record.cells) > 1 and not record.cells[0] and all(record.cells[1:])


def _has_unlabelled_row_names(
    names: list[str], rows: list[_Record], lines: list[str], sep: str
) -> bool:
    """R's write.table leaves the header one cell short."""
    if not rows or any(len(row.cells) != len(names) + 1 for row in rows):
        return False
    # An unquoted decimal comma also adds a cell, and must not pass for row names.
    plainly_names = sep != "," or all(lines[row.first_line].startswith('"') for row in rows)
    distinct = len({row.cells[0] for row in rows}) == len(rows)
    return plainly_names and distinct and any(row.cells[-1] for row in rows)


def _layout(
    lines: list[str], records: list[_Record], sep: str, options: ReadOptions, expected: set[str]
) -> Layout:
    if not options.header:
        first = records[0]
        names = [f"V{i + 1}" for i in range(len(first.cells))]
        return Layout(sep, names, first.first_line, first.first_line, len(expected), len(records))
    header = _choose_header(records, expected) if options.skip_rows is None else records[0]
    rows = records[records.index(header) + 1 :]
    names = [tidy(cell) for cell in header.cells]
    if _has_unlabelled_row_names(names, rows, lines, sep):
        names.insert(0, "")
    while len(names) > 1 and not names[-1]:
        names.pop()
    return Layout(
        sep, names, header.first_line, header.end_line, header.matches(expected), len(rows)
    )


def find_layout(lines: list[str], options: ReadOptions, expected: Collection[str]) -> Layout | None:
    """None if the lines hold nothing. expected are names that the header should have."""
    start = options.skip_rows or 0
    separators = options.sep or SEPARATORS
    if start < len(lines) and (declared := _DECLARED_SEPARATOR.match(lines[start])):
        separators, start = options.sep or declared[1], start + 1
    wanted = {folded(tidy(name)) for name in expected}
    text = "".join(lines[start:])
    best, best_rank = None, None
    for sep in [sep for sep in separators if sep in text] or separators[0]:
        if records := _records(lines, start, sep):
            layout = _layout(lines, records, sep, options, wanted)
            width, support = _usual_width(records)
            rank = (layout.matches, support * (width > 1), width)
            if best_rank is None or rank > best_rank:
                best, best_rank = layout, rank
    return best
