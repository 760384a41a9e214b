"""The one reader, for files and pipes alike."""

import io
from collections.abc import Collection, Iterator
from typing import Self

from forestcli.data import header, parquet
from forestcli.data.blocks import Block, TextBlock
from forestcli.data.names import NameIndex, tidy
from forestcli.data.options import ReadOptions
from forestcli.data.records import RecordCutter, too_long
from forestcli.data.source import TextStream, not_text, open_bytes, source_name
from forestcli.errors import InputError
from forestcli.limits import MAX_COLUMNS, MAX_RECORD_BYTES
from forestcli.phrases import quoted, suggestion

_BYTE_ORDER_MARK = "\ufeff".encode()
_SAMPLE_BYTES = 64 << 10
_BLOCK_ROWS, _FEWEST_BLOCK_ROWS = 65_536, 2_048
_BLOCK_BYTES, _LARGEST_BLOCK_BYTES = 8 << 20, 64 << 20


class CsvSource:
    def __init__(
        self, stream: io.BufferedReader, name: str, options: ReadOptions, expected: Collection[str]
    ) -> None:
        self._name, self._options = name, options
        self._stream = TextStream(stream, name, options.encoding)
        try:
            self._read_header(expected)
        except BaseException:
            self.close()
            raise

    def _read(self, size: int) -> bytes:
        text = self._stream.read(size)
        if b"\0" in text:
            raise not_text(self._name, self._options.encoding)
        return text

    def _read_header(self, expected: Collection[str]) -> None:
        """Read no more than it takes to be sure, because the source may be a slow pipe."""
        text, skipped = b"", self._options.skip_rows or 0
        while True:
            text = (text + self._read(max(len(text), _SAMPLE_BYTES))).removeprefix(_BYTE_ORDER_MARK)
            lines = header.sample_lines(text.decode(), skipped)
            enough = self._stream.ended or len(lines) == skipped + header.SAMPLE_LINES
            self._refuse_oversized(lines)
            if lines and not self._stream.ended and not lines[-1].endswith("\n"):
                lines.pop()
            layout = header.find_layout(lines, self._options, expected)
            if layout and (enough or (layout.sampled_rows and layout.matches >= len(expected))):
                break
            if enough:
                raise InputError(f"{self._name} is empty. It needs a header line, then rows.")
            if layout and len(text) > MAX_RECORD_BYTES:
                break
        self.layout, self.names = layout, layout.names
        self._unread = text[len("".join(lines[: layout.lines_before_data]).encode()) :]
        row_bytes = len(lines[-1]) + 1
        size = min(row_bytes * _BLOCK_ROWS, max(_BLOCK_BYTES, row_bytes * _FEWEST_BLOCK_ROWS))
        self._block_bytes = min(size, _LARGEST_BLOCK_BYTES)

    def _refuse_oversized(self, lines: list[str]) -> None:
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_RECORD_BYTES:
                raise too_long(self._name, number)

    def blocks(self) -> Iterator[Block]:
        sep, width = self.layout.sep, len(self.names)
        cutter = RecordCutter(
            self._name, sep, self.names, self.layout.lines_before_data + 1, self._options.drop_lines
        )
        text = self._unread + self._stream.read(self._block_bytes, wait=False)
        while True:
            if b"\0" in text:
                raise not_text(self._name, self._options.encoding)
            records = cutter.cut(text, final=self._stream.ended)
            if len(records.lines):
                yield TextBlock(records.text, records.lines, sep, width, self._stream.ended)
            if self._stream.ended:
                return
            text = self._stream.read(self._block_bytes)

    def close(self) -> None:
        self._stream.close()


class Reader:
    """A table's names, and its rows in blocks.

    expected names help to tell the header from titles.
    """

    def __init__(self, path: str, options: ReadOptions, expected: Collection[str] = ()) -> None:
        self.name, self.options = source_name(path), options
        stream = open_bytes(path)
        self._source: CsvSource | parquet.ParquetSource
        # A compressed stream is never Parquet, and peeking into a damaged one would raise here.
        self.is_text = not (
            isinstance(stream, io.BufferedReader) and stream.peek(8).startswith(parquet.SIGNATURE)
        )
        if self.is_text:
            self._source = CsvSource(stream, self.name, options, expected)
            self.sep, self.title_lines = self._source.layout.sep, self._source.layout.title_lines
        else:
            self._source = parquet.ParquetSource(stream, self.name)
            self.sep, self.title_lines = ",", 0
        if len(self._source.names) > MAX_COLUMNS:
            self._source.close()
            raise InputError(
                f"{self.name} has {len(self._source.names):,} columns, over the limit of "
                f"{MAX_COLUMNS:,}. Cut it down to those you need."
            )
        self.rename([tidy(name) for name in self._source.names])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._source.close()

    def rename(self, names: list[str]) -> None:
        self.names, self._index = names, NameIndex(names)

    def blocks(self) -> Iterator[Block]:
        return self._source.blocks()

    def place(self, line: int) -> str:
        return f"{'line' if self.is_text else 'row'} {line} of {self.name}"

    def positions(self, name: str) -> list[int]:
        return self._index.find(name)

    def position(self, name: str) -> int:
        found = self.positions(name)
        if not found:
            hint = " If the header was misread, pass --sep or --skip-rows." * (
                len(self.names) == 1 or self.title_lines > 0
            )
            raise InputError(
                f"{self.name} has no column {quoted(name)}. {suggestion(name, self.names)}{hint}"
            )
        if len(found) > 1:
            raise InputError(
                f"Columns {found[0] + 1} and {found[1] + 1} in the header of {self.name} are both "
                f"named {quoted(name)}. Rename one, or leave both out of a fit with --ignore."
            )
        return found[0]
