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

from forestcli.arrays import Ints
from forestcli.data.names import tidy
from forestcli.errors import InputError
from forestcli.kernels.records import scan_records
from forestcli.limits import MAX_RECORD_BYTES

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
        self._header_lines = tuple(
            sep.join(form.format(cell) for cell in header).encode() for form in ("{}", '"{}"')
        )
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
        scanned = scan_records(
            text, ord(self._sep), self._width, self._header_lines, MAX_RECORD_BYTES
        )
        if scanned is None:
            return None
        first_lines, used = scanned
        lines = self._line + first_lines
        if (final and used < len(text)) or any(lines[0] <= n < lines[-1] for n in self._dropped):
            return None
        self._line = int(lines[-1])
        return Records(text[:used], lines[:-1]), used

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
                f"{self._width}. Mend it (a cell that holds {self._sep!r} needs quotes), leave it "
                f"out with --drop-lines {line}, or correct the layout with --sep or --skip-rows."
            )
        return cells[: self._width]


def too_long(name: str, line: int) -> InputError:
    return InputError(
        f"The record at line {line} of {name} is over the limit of {MAX_RECORD_BYTES >> 20} MB. "
        "Look there for a quote that is never closed."
    )
