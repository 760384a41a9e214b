"""Cut CSV text into runs of whole, well-formed records.

polars parses quickly but pads short rows and misreads stray quotes in silence. So each run is
first checked in bulk, and one that fails is rewritten by the csv module, which can name the line.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Bytes, Ints
from forestcli.data.schema import tidy
from forestcli.errors import InputError
from forestcli.limits import MAX_RECORD_BYTES

_LF, _CR, _QUOTE, _SPACE = b'\n\r" '
_PATIENT_BYTES = 1 << 18


@dataclass(frozen=True)
class Records:
    text: bytes  # every record has the header's width, and ends its line
    lines: Ints  # where each began in the file


class RecordCutter:
    def __init__(
        self, name: str, sep: str, header: list[str], first_line: int, dropped: frozenset[int]
    ) -> None:
        self._name, self._sep, self._width, self._dropped = name, sep, len(header), dropped
        # Files joined with cat repeat their header, which is not a row.
        self._header = header
        self._header_lines = [
            sep.join(form.format(cell) for cell in header).encode() for form in ("{}", ('"{}"'))
        ]
        self._line = first_line
        self._rest, self._unfinished_bytes = b"", 0

    def cut(self, more: bytes, final: bool) -> Records:
        """The records that are now complete. What is left waits for the next call."""
        text = self._rest + more
        if final and text and not text.endswith(b"\n"):
            text += b"\n"
        if not final and _PATIENT_BYTES < self._unfinished_bytes > len(text) / 2:
            # Parsing a long open record again for each new piece would take quadratic time.
            self._rest = text
            return Records(b"", np.empty(0, np.int64))
        whole = text[: self._end_of_lines(text)]
        records, used = self._as_they_are(whole, final) or self._rewritten(whole, final)
        self._rest, self._unfinished_bytes = text[used:], len(text) - used
        if len(self._rest) > MAX_RECORD_BYTES:
            raise too_long(self._name, self._line)
        return records

    def _end_of_lines(self, text: bytes) -> int:
        if self._width == 1:
            # In one column a blank line is a missing value, unless only blank lines follow it.
            filled = len(text.rstrip())
            if line_end := re.compile(rb"\r\n|\n|\r(?=.)", re.DOTALL).search(text, filled):
                return line_end.end() if filled else 0
        # A final CR may be half of a CRLF.
        feed = text.rfind(b"\n")
        return max(feed, text.rfind(b"\r", feed + 1, -1)) + 1

    def _as_they_are(self, text: bytes, final: bool) -> tuple[Records, int] | None:
        """The leading records, if polars can be trusted with them."""
        if self._width == 1 or not text.endswith(b"\n"):
            return None
        if any(line in text for line in self._header_lines):
            return None
        data = np.frombuffer(text, np.uint8)
        feeds = np.flatnonzero(data == _LF)
        if any(self._line <= line < self._line + len(feeds) for line in self._dropped):
            return None
        if b"\r" in text and np.count_nonzero(data == _CR) != np.count_nonzero(
            data[feeds - 1] == _CR
        ):
            return None
        separators = data == ord(self._sep)
        last_lines = np.arange(len(feeds))
        if b'"' in text:
            is_quote = data == _QUOTE
            if not self._quotes_enclose_fields(data, np.flatnonzero(is_quote)):
                return None
            quoted = np.logical_xor.accumulate(is_quote)
            separators &= ~quoted
            last_lines = last_lines[~quoted[feeds]]
            if len(last_lines) == 0 or (final and quoted[-1]):
                return None
        ends = feeds[last_lines] + 1
        starts = np.concatenate([[0], ends[:-1]])
        if not self._are_full_rows(text, data, separators, starts, ends):
            return None
        lines = self._line + np.concatenate([[0], last_lines[:-1] + 1])
        self._line += int(last_lines[-1]) + 1
        return Records(text[: ends[-1]], lines), int(ends[-1])

    def _quotes_enclose_fields(self, data: Bytes, quotes: Ints) -> bool:
        # Before position 0 comes the text's last byte, a line feed.
        neighbours = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
        return bool(np.isin(neighbours, [ord(self._sep), _LF, _CR, _QUOTE]).all())

    def _are_full_rows(
        self, text: bytes, data: Bytes, separators: Bytes, starts: Ints, ends: Ints
    ) -> bool:
        if (ends - starts).max() > MAX_RECORD_BYTES:
            return False
        # A 16-bit sum is the fastest; the exact total rules out its wrapping round.
        counts = np.add.reduceat(separators[: ends[-1]].view(np.uint8), starts, dtype=np.uint16)
        total = np.count_nonzero(separators[: ends[-1]])
        if total != (self._width - 1) * len(starts) or (counts != (self._width - 1) % 65_536).any():
            return False
        first = data[starts]
        empty_quotes = (first == _QUOTE) & (data[starts + 1] == _QUOTE)
        suspects = (first == ord(self._sep)) | (first <= _SPACE) | empty_quotes
        nothing = self._sep.encode() + b' \t\r\n"'
        spans = zip(starts[suspects].tolist(), ends[suspects].tolist(), strict=True)
        return all(text[start:end].strip(nothing) for start, end in spans)

    def _rewritten(self, text: bytes, final: bool) -> tuple[Records, int]:
        source = list(io.StringIO(text.decode(), newline=""))
        out = io.StringIO()
        writer = csv.writer(out, delimiter=self._sep)
        lines, used = [], 0
        for cells, end in self._parse(source):
            line = self._line + used
            if sum(map(len, source[used:end])) > MAX_RECORD_BYTES:
                raise too_long(self._name, line)
            if line not in self._dropped and (self._width == 1 or self._is_row(cells)):
                writer.writerow(self._fitted(cells or [""], line))
                lines.append(line)
            used = end
        self._line += used
        left_over = len("".join(source[used:]).encode())
        if final and left_over:
            raise (
                too_long(self._name, self._line)
                if left_over > MAX_RECORD_BYTES
                else self._unclosed_quote(self._line)
            )
        return Records(out.getvalue().encode(), np.array(lines, np.int64)), len(text) - left_over

    def _is_row(self, cells: list[str]) -> bool:
        is_header = (
            cells
            and tidy(cells[0]) == self._header[0]
            and list(map(tidy, cells[: self._width])) == self._header
        )
        return any(map(str.strip, cells)) and not is_header

    def _parse(self, source: list[str]) -> Iterator[tuple[list[str], int]]:
        """Each complete record, with the number of lines read so far."""
        # A record that is still open at the end swallows this extra line, and so gives itself away.
        reader = csv.reader([*source, "\n"], delimiter=self._sep)
        start = 0
        for cells in reader:
            end = reader.line_num
            if end > len(source):
                return
            if end - start > 1:
                self._require_deliberate_breaks(source[start:end], self._line + start)
            elif ' "' in source[start] and self._has_padded_quote(source[start]):
                cells = next(
                    csv.reader(source[start:end], delimiter=self._sep, skipinitialspace=True)
                )
            yield cells, end
            start = end

    def _has_padded_quote(self, line: str) -> bool:
        sep = re.escape(self._sep)
        return bool(re.match(rf'(?:(?:"(?:[^"]|"")*+"|(?!"))[^{sep}]*+{sep})*? +"', line))

    def _require_deliberate_breaks(self, record: list[str], line: int) -> None:
        """A stray opening quote would merge rows up to the next quote, wherever that stands."""
        unpadded = [re.sub(r'" +', '"', part) for part in record]
        try:
            list(csv.reader(unpadded, delimiter=self._sep, skipinitialspace=True, strict=True))
        except csv.Error:
            raise self._unclosed_quote(line) from None

    def _unclosed_quote(self, line: int) -> InputError:
        return InputError(
            f"Line {line} of {self._name} opens a quote that is never closed. Close or remove it."
        )

    def _fitted(self, cells: list[str], line: int) -> list[str]:
        if len(cells) < self._width or any(map(str.strip, cells[self._width :])):
            raise InputError(
                f"Line {line} of {self._name} has {len(cells)} fields, but the header names "
                f"{self._width}. "
                f"Mend it (a cell that holds {self._sep!r} needs quotes), leave it out with "
                f"--drop-lines {line}, or correct the layout with --sep or --skip-rows."
            )
        return cells[: self._width]


def too_long(name: str, line: int) -> InputError:
    return InputError(
        f"The record at line {line} of {name} is over the limit of {MAX_RECORD_BYTES >> 20} MB. "
        "Look there for a quote that is never closed."
    )
