"""Cut CSV text into runs of whole, well-formed records.

polars parses quickly but pads short rows and misreads stray quotes in silence. So each run is
first checked in bulk, and one that fails is rewritten by the csv module, which can name the line.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Ints
from forestcli.data.header import Layout, split_at_blanks
from forestcli.data.names import tidy
from forestcli.data.options import BLANKS
from forestcli.errors import InputError, Notice
from forestcli.kernels.records import scan_records
from forestcli.limits import MAX_RECORD_BYTES
from forestcli.phrases import counted

_PATIENT_BYTES = 1 << 18
# As in the kernel, which must pass on every line that could be blank or a header.
_SPACES_AND_QUOTES = bytes(range(33)) + b'"'
_PASSED_OVER = _SPACES_AND_QUOTES + "\ufeff".encode()


@dataclass(frozen=True)
class Records:
    text: bytes  # every record has the header's width, and ends its line
    lines: Ints  # where each began in the file


class RecordCutter:
    """Reads each record in the same way, wherever the pieces of text begin and end."""

    def __init__(self, name: str, layout: Layout, dropped: frozenset[int]) -> None:
        self._name, self._layout, self._dropped = name, layout, dropped
        self.sep = "," if layout.sep == BLANKS else layout.sep
        self._width, self._line = len(layout.names), layout.lines_before_data + 1
        self._header = self._squeezed(layout.header)
        self._rest, self._unfinished_bytes = b"", 0
        self.keeps_blank_rows = False
        self._blank_rows: list[int] = []  # lines that are padding, unless a row follows them
        self._empty_lines, self._has_rows = 0, False
        self._skipped: Counter[str] = Counter()

    def notes(self) -> list[str]:
        notes: list[str] = []
        for kind, count in sorted(self._skipped.items()):
            note = f"Skipped {counted(count, f'{kind} line')} of {self._name}."
            if kind == "repeated header":
                note = Notice(f"{note} If the first line is data, pass --no-header.")
            if count:
                notes.append(note)
        return notes

    def cut(self, more: bytes, final: bool) -> Records:
        """The records that are now complete. What is left waits for the next call."""
        text = self._rest + more
        if final and text and not text.endswith(b"\n"):
            text += b"\n"
        if not final and _PATIENT_BYTES < self._unfinished_bytes > len(text) / 2:
            # Parsing a long open record again for each new piece would take quadratic time.
            self._rest = text
            return Records(b"", np.empty(0, np.int64))
        feed = text.rfind(b"\n")
        whole = text[: max(feed, text.rfind(b"\r", feed + 1, -1)) + 1]  # a last CR may await its LF
        records, used = self._as_they_are(whole, final) or self._rewritten(whole, final)
        self._rest, self._unfinished_bytes = text[used:], len(text) - used
        if len(self._rest) > MAX_RECORD_BYTES:
            raise too_long(self._name, self._line)
        if final and self._width > 1:
            if self._blank_rows and not self._has_rows:
                raise InputError(
                    f"Every row of {self._name} is blank ({len(self._blank_rows):,} in all). "
                    "Check whatever wrote it."
                )
            self._skipped["blank"] += len(self._blank_rows)
        return records

    def _as_they_are(self, text: bytes, final: bool) -> tuple[Records, int] | None:
        """The leading records, if polars can be trusted with them."""
        is_plain = self._width > 1 and self._layout.sep != BLANKS and text.endswith(b"\n")
        if not is_plain or self._blank_rows or self._empty_lines:
            return None
        scanned = scan_records(text, ord(self.sep), self._width, self._header, MAX_RECORD_BYTES)
        if scanned is None:
            return None
        first_lines, used = scanned
        lines = self._line + first_lines
        if (final and used < len(text)) or any(lines[0] <= n < lines[-1] for n in self._dropped):
            return None
        self._line, self._has_rows = int(lines[-1]), True
        return Records(text[:used], lines[:-1]), used

    def _rewritten(self, text: bytes, final: bool) -> tuple[Records, int]:
        source = list(io.StringIO(text.decode(), newline=""))
        out = io.StringIO()
        writer = csv.writer(out, delimiter=self.sep)
        lines, used = [], 0
        for cells, end in self._parse(source):
            line = self._line + used
            written, used = "".join(source[used:end]), end
            if len(written) > MAX_RECORD_BYTES:
                raise too_long(self._name, line)
            if line in self._dropped:
                self._skipped["dropped"] += 1
            elif self._is_blank(written):
                if max(len(cells), 1) >= self._width:
                    self._blank_rows.append(line)
                else:
                    self._empty_lines += 1
            elif self._is_header(cells, written):
                self._skipped["repeated header"] += 1
            else:
                if self._blank_rows or self._empty_lines:
                    for blank in self._blank_rows_before_a_row():
                        writer.writerow([""] * self._width)
                        lines.append(blank)
                writer.writerow(self._fitted(cells, line))
                lines.append(line)
                self._has_rows = True
        self._line += used
        left_over = len("".join(source[used:]).encode())
        if final and left_over:
            raise (
                too_long(self._name, self._line)
                if left_over > MAX_RECORD_BYTES
                else self._unclosed_quote(self._line)
            )
        return Records(out.getvalue().encode(), np.array(lines, np.int64)), len(text) - left_over

    def _is_blank(self, written: str) -> bool:
        if self._width == 1 and '"' in written:  # how a lone empty cell is written
            return False
        return not written.encode().lstrip(_SPACES_AND_QUOTES + self.sep.encode())

    def _blank_rows_before_a_row(self) -> list[int]:
        kept = self._blank_rows if self.keeps_blank_rows or self._width == 1 else []
        self._skipped["blank"] += self._empty_lines + len(self._blank_rows) - len(kept)
        self._blank_rows, self._empty_lines = [], 0
        return kept

    def _squeezed(self, written: str) -> bytes:
        return written.encode().translate(None, _PASSED_OVER).rstrip(self.sep.encode())

    def _is_header(self, cells: list[str], written: str) -> bool:
        """Files joined with cat repeat their header."""
        if self._width == 1 or not self._header or self._squeezed(written) != self._header:
            return False
        names = [tidy(cell).strip('"') for cell in cells]
        return list(filter(None, names)) == [name.strip('"') for name in self._layout.names if name]

    def _parse(self, source: list[str]) -> Iterator[tuple[list[str], int]]:
        """Each complete record, with the number of lines read so far."""
        if self._layout.sep == BLANKS:
            yield from ((split_at_blanks(line), end) for end, line in enumerate(source, 1))
            return
        # A record that is still open at the end swallows this extra line, and so gives itself away.
        reader = csv.reader([*source, "\n"], delimiter=self.sep)
        start = 0
        for cells in reader:
            end = reader.line_num
            if end > len(source):
                return
            if end - start > 1:
                self._require_deliberate_breaks(source[start:end], self._line + start)
            elif (
                self.sep != " " and ' "' in source[start] and self._has_padded_quote(source[start])
            ):
                cells = next(
                    csv.reader(source[start:end], delimiter=self.sep, skipinitialspace=True)
                )
            yield cells, end
            start = end

    def _has_padded_quote(self, line: str) -> bool:
        sep = re.escape(self.sep)
        return bool(re.match(rf'(?:(?:"(?:[^"]|"")*+"|(?!"))[^{sep}]*+{sep})*? +"', line))

    def _require_deliberate_breaks(self, record: list[str], line: int) -> None:
        """A stray opening quote would merge rows up to the next quote, wherever that stands."""
        unpadded = [re.sub(r'" +', '"', part) for part in record]
        try:
            list(csv.reader(unpadded, delimiter=self.sep, skipinitialspace=True, strict=True))
        except csv.Error:
            raise self._unclosed_quote(line) from None

    def _unclosed_quote(self, line: int) -> InputError:
        return InputError(
            f"Line {line} of {self._name} opens a quote that is never closed. Close or remove it."
        )

    def _fitted(self, cells: list[str], line: int) -> list[str]:
        if len(cells) < self._width or any(map(str.strip, cells[self._width :])):
            raise InputError(
                f"Line {line} of {self._name} has {len(cells)} fields, but the table has "
                f"{self._width} columns. Mend it (a cell that holds the separator needs quotes), "
                "correct the layout with --sep or --skip-rows, or leave the line out with "
                f"--drop-lines {line}."
            )
        return cells[: self._width]


def too_long(name: str, line: int) -> InputError:
    return InputError(
        f"The record at line {line} of {name} is over the limit of {MAX_RECORD_BYTES >> 20} MB. "
        "Look there for a quote that is never closed."
    )
