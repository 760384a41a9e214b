"""The one reader, for files, pipes and tables in memory alike."""

import csv
import io
import itertools
import os
import re
from collections.abc import Collection, Iterator
from typing import Self

from forestcli.data import header, parquet
from forestcli.data.blocks import Block, TextBlock
from forestcli.data.frames import FrameSource, Table
from forestcli.data.names import NameIndex, tidy
from forestcli.data.options import ReadOptions
from forestcli.data.records import RecordCutter, too_long
from forestcli.data.source import Source, TextStream
from forestcli.errors import InputError
from forestcli.limits import MAX_COLUMNS, MAX_RECORD_BYTES
from forestcli.phrases import quoted, suggestion

Data = str | os.PathLike[str] | Table  # the path "-" is standard input

_BYTE_ORDER_MARK = "\ufeff".encode()
_SAMPLE_BYTES, _LARGEST_SAMPLE = 64 << 10, 4 * MAX_RECORD_BYTES
_BLOCK_ROWS, _FEWEST_BLOCK_ROWS = 65_536, 1_024
_BLOCK_BYTES, _LARGEST_BLOCK_BYTES = 8 << 20, 32 << 20


class CsvSource:
    def __init__(self, source: Source, options: ReadOptions, expected: Collection[str]) -> None:
        # The csv module has one limit for the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))
        self._name, self._stream = source.name, TextStream(source, options.encoding)
        self._text = b""
        try:
            self._read_header(options, expected)
        except BaseException:
            self.close()
            raise
        self.cutter = RecordCutter(self._name, self.layout, options.drop_lines)

    def _first_lines(self, skipped: int, count: int) -> list[str]:
        """Just so many, unless the text ends or they are huge, however fast they arrive."""
        while True:
            text = self._text.removeprefix(_BYTE_ORDER_MARK).decode()
            lines: list[str] = []
            size = 0
            for line in itertools.islice(io.StringIO(text, newline=""), skipped + count):
                if len(line) > MAX_RECORD_BYTES:
                    raise too_long(self._name, len(lines) + 1)
                lines.append(line)
                size += len(line)
                is_whole = line.endswith("\n") or size < len(text)
                wanted = 1 if size > _LARGEST_SAMPLE else count
                if is_whole and len(lines) >= skipped + wanted:
                    return lines
            if self._stream.ended:
                return lines
            self._text += self._stream.read(max(len(self._text), _SAMPLE_BYTES))

    def _read_header(self, options: ReadOptions, expected: Collection[str]) -> None:
        """A plain table shows itself in its first row, so that a slow pipe is not kept waiting."""
        for count in (2 if options.header else 1, header.SAMPLE_LINES):
            lines = self._first_lines(options.skip_rows or 0, count)
            layout = header.find_layout(lines, options, expected)
            if layout and layout.is_certain:
                break
        if layout is None:
            raise InputError(f"{self._name} is empty. It needs a header line, then rows.")
        if layout.problem:
            raise InputError(f"{self._name} {layout.problem}")
        self.layout, self.names = layout, layout.names
        before_data = len("".join(lines[: layout.lines_before_data]).encode())
        self._text = self._text.removeprefix(_BYTE_ORDER_MARK)[before_data:]
        row_bytes = len(lines[-1]) + 1
        size = min(row_bytes * _BLOCK_ROWS, max(_BLOCK_BYTES, row_bytes * _FEWEST_BLOCK_ROWS))
        self._block_bytes = min(size, _LARGEST_BLOCK_BYTES)

    def blocks(self) -> Iterator[Block]:
        sep, width = self.cutter.sep, len(self.names)
        text = self._stream.read(self._block_bytes, wait=False, before=self._text)
        while True:
            records = self.cutter.cut(text, final=self._stream.ended)
            if len(records.lines):
                yield TextBlock(records.text, records.lines, sep, width, self._stream.ended)
            if self._stream.ended:
                return
            text = self._stream.read(self._block_bytes)

    def close(self) -> None:
        self._stream.close()


class Reader:
    """A table's names, and its rows in blocks.

    expected names help to tell the header from titles. subject is the name as it opens a sentence.
    """

    def __init__(self, data: Data, options: ReadOptions, expected: Collection[str] = ()) -> None:
        self._source: CsvSource | parquet.ParquetSource | FrameSource
        self.path: str | None = None
        self.options, self.sep, self.title_lines = options, ",", 0
        if isinstance(data, str | os.PathLike):
            self.path = os.fsdecode(data)
            source = Source(self.path)
            self.name = self.subject = source.name
            if source.format == "parquet":
                self._source = parquet.ParquetSource(source, expected)
            else:
                self._source = text = CsvSource(source, options, expected)
                self.sep, self.title_lines = text.cutter.sep, text.layout.title_lines
        else:
            self._source = FrameSource(data)
            self.name, self.subject = self._source.name, self._source.subject
        self.is_text = isinstance(self._source, CsvSource)
        if len(self._source.names) > MAX_COLUMNS:
            self._source.close()
            raise InputError(
                f"{self.subject} has {len(self._source.names):,} columns, over the limit of "
                f"{MAX_COLUMNS:,}. Cut it down to those you need."
            )
        self.rename([tidy(name) for name in self._source.names])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._source.close()

    @property
    def adds_row_names(self) -> bool:
        """Whether the rows have a first field that the header lacks."""
        return isinstance(self._source, CsvSource) and self._source.layout.adds_row_names

    def prepare_to_score(self, had_row_names: bool, keep_blank_rows: bool) -> None:
        """Hold the file to the training file's layout. Call this before blocks()."""
        if not isinstance(self._source, CsvSource):
            return
        self._source.cutter.keeps_blank_rows = keep_blank_rows
        if self.adds_row_names and not had_row_names:
            raise InputError(
                f"The rows of {self.name} have one field more than its header, so no column can "
                "be told from its neighbour. Add the missing name to the header: first, if the "
                "extra field holds row names."
            )

    @property
    def notes(self) -> list[str]:
        """What was skipped or assumed. Complete once the blocks have been read."""
        if not isinstance(self._source, CsvSource):
            return []
        notes = []
        if self.title_lines:
            first = "header" if self.options.header else "first row"
            notes.append(
                f"The {first} is on line {self.title_lines + 1}; the lines above it were skipped."
            )
        if self.adds_row_names:
            notes.append("The rows have one field more than the header; the first is row names.")
        return notes + self._source.cutter.notes()

    def rename(self, names: list[str]) -> None:
        self.names, self._index = names, NameIndex(names)

    def blocks(self) -> Iterator[Block]:
        return self._source.blocks()

    def place(self, line: int) -> str:
        return f"{'line' if self.is_text else 'row'} {line} of {self.name}"

    def text_hint(self, remedy: str) -> str:
        """A remedy that only a text file can use."""
        return remedy if self.is_text else ""

    def positions(self, name: str) -> list[int]:
        return self._index.find(name)

    def position(self, name: str) -> int:
        found = self.positions(name)
        if not found:
            raise InputError(
                f"{self.subject} has no column {quoted(name)}. "
                f"{suggestion(name, self.names)}{self._layout_hints(name)}"
            )
        if len(found) > 1:
            raise InputError(
                f"Columns {found[0] + 1} and {found[1] + 1} in the header of {self.name} are both "
                f"named {quoted(name)}. Rename one, or leave both out of a fit with --ignore."
            )
        return found[0]

    def _layout_hints(self, absent: str) -> str:
        if not self.is_text:
            return ""
        hints = ""
        looks_like_data = any(re.fullmatch(r"[-+]?[\d.,]+", name) for name in self.names)
        if self.options.header and (looks_like_data or re.fullmatch(r"[Vv]\d+", absent)):
            hints += " If the first line is data, pass --no-header: columns are then V1, V2, ..."
            if self.title_lines and self.options.skip_rows is None:
                hints += f" Pass --skip-rows {self.title_lines} with it, for the title."
        elif self.title_lines or len(self.names) == 1:
            hints += " If the table starts on another line, pass --skip-rows."
        if len(self.names) == 1:
            hints += " If it has more columns, name the separator with --sep, such as --sep space."
        return hints
