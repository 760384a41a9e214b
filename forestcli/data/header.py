"""Find the separator and the header line."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from forestcli.data.names import folded, tidy
from forestcli.data.options import BLANKS, ReadOptions

SEPARATORS = ",;\t|"
SAMPLE_LINES = 64
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE)
_WORD = re.compile(r'"((?:[^"]|"")*+)"(?![^ \t\r\n])|([^ \t\r\n]+)')
_NUMBER = re.compile(r"[-+.,\d]+")
# Not 12 500 or 555 0100, which may be one value.
_ALIGNED_NUMBERS = re.compile(r"[\d.]  +[-+.]?\d|\.\d+ [-+]?\d*\.\d")


@dataclass(frozen=True)
class Layout:
    sep: str
    names: list[str]
    title_lines: int  # above the header
    lines_before_data: int
    header: str = ""  # as written
    adds_row_names: bool = False  # the rows have a first field that the header does not name
    is_certain: bool = False  # so that further lines need not be awaited
    problem: str = ""  # why the file cannot be read in this way


@dataclass(frozen=True)
class _Record:
    cells: list[str]
    text: str
    first_line: int  # from 0
    end_line: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @cached_property
    def _names(self) -> set[str]:
        return _keys(self.cells)

    def matches(self, expected: set[str]) -> int:
        return len(expected & self._names)


def _keys(names: Collection[str]) -> set[str]:
    return {folded(tidy(name)) for name in names}


def split_at_blanks(line: str) -> list[str]:
    return [bare or inner.replace('""', '"') for inner, bare in _WORD.findall(line)]


def _split(lines: list[str], sep: str) -> Iterator[tuple[list[str], int]]:
    if sep == BLANKS:
        return ((split_at_blanks(line), end) for end, line in enumerate(lines, 1))
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=sep != " ")
    return ((cells, reader.line_num) for cells in reader)


def _records(lines: list[str], start: int, sep: str) -> list[_Record]:
    records, first = [], start
    for cells, end in _split(lines[start:], sep):
        text = "".join(lines[first : start + end]).strip()
        records.append(_Record(list(map(str.strip, cells)), text, first, start + end))
        first = start + end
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
    wordy = not any(map(_NUMBER.fullmatch, named.cells))
    convincing = named.matches(expected) > 1 or (
        wordy and first_is_partial and named.filled > first.filled
    )
    return named if convincing or named.first_line < first.first_line else first


def _is_row_name_header(record: _Record) -> bool:
    return len(record.cells) > 1 and not record.cells[0] and all(record.cells[1:])


def _has_unlabelled_row_names(names: list[str], rows: list[_Record], sep: str) -> bool:
    """R's write.table leaves the header one cell short."""
    if not rows or any(len(row.cells) != len(names) + 1 for row in rows):
        return False
    # An unquoted decimal comma also adds a cell, and must not pass for row names.
    plainly_names = sep != "," or all(row.text.startswith('"') for row in rows)
    distinct = len({row.cells[0] for row in rows}) == len(rows)
    return plainly_names and distinct and any(row.cells[-1] for row in rows)


def _is_aligned(records: list[_Record]) -> bool:
    """Whether blanks cut every line alike, and part numbers that would otherwise share a cell."""
    widths = {len(split_at_blanks(record.text)) for record in records}
    if len(widths) != 1 or len(records) < 2:
        return False
    return all(
        any(_ALIGNED_NUMBERS.search(cell) for cell in record.cells) for record in records[1:]
    )


def _without_header(records: list[_Record], start: int, sep: str, expected: set[str]) -> Layout:
    first, usual = records[0], _usual_width(records)[0]
    names = [f"V{i + 1}" for i in range(len(first.cells))]
    problem = ""
    if 2 * len(names) <= usual:
        titles = next(record.first_line for record in records if len(record.cells) == usual)
        problem = (
            f"has {usual} fields in most lines, but {len(names)} in line {first.first_line + 1}. "
            f"If the rows begin on line {titles + 1}, pass --skip-rows {titles}."
        )
    # One expected name is a target, which says nothing of the width.
    is_certain = len(names) >= len(expected) > 1 or bool(re.fullmatch(r"[-.\d]+", first.text))
    return Layout(sep, names, start, start, is_certain=is_certain, problem=problem)


def _with_header(records: list[_Record], sep: str, expected: Collection[str]) -> Layout:
    header, *rows = records
    names = [tidy(cell) for cell in header.cells]
    # A title can spell one name in passing, but hardly as the header does, and never several.
    has_names = set(expected) <= set(names) or header.matches(_keys(expected)) == len(expected) > 1
    is_certain = has_names and all(names[1:]) and [len(row.cells) for row in rows] == [len(names)]
    if adds_row_names := _has_unlabelled_row_names(names, rows, sep):
        names.insert(0, "")
    while len(names) > 1 and not names[-1]:
        names.pop()
    return Layout(
        sep, names, header.first_line, header.end_line, header.text, adds_row_names, is_certain
    )


def find_layout(lines: list[str], options: ReadOptions, expected: Collection[str]) -> Layout | None:
    """None if the lines hold nothing. expected are names that the header should have."""
    start = options.skip_rows or 0
    separators = [options.sep] if options.sep else list(SEPARATORS)
    if start < len(lines) and (declared := _DECLARED_SEPARATOR.match(lines[start])):
        separators, start = [options.sep or declared[1]], start + 1
    wanted = _keys(expected)
    text = "".join(lines[start:])
    readings = []
    for sep in [sep for sep in separators if sep in text] or separators[:1]:
        if records := _records(lines, start, sep):
            width, support = _usual_width(records)
            if options.header and options.skip_rows is None:
                records = records[records.index(_choose_header(records, wanted)) :]
            matches = records[0].matches(wanted) if options.header else 0
            readings.append(((matches, support if width > 1 else 0, width), sep, records))
    if not readings:
        return None
    (matches, _, width), sep, records = max(readings, key=lambda reading: reading[0])
    if options.header:
        layout = _with_header(records, sep, expected)
    else:
        layout = _without_header(records, start, sep, wanted)
    may_be_aligned = len(separators) > 1 and not matches and (width == 1 or sep == "\t")
    if may_be_aligned and _is_aligned(records):
        problem = (
            "seems to have columns that are set apart by spaces. Pass --sep space, "
            "or name the true separator with --sep."
        )
        return replace(layout, problem=problem)
    return layout
