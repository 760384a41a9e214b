"""Check in one pass that CSV text is a run of plain, full records."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import i32, i64, longs, u8
from cython.cimports.forestcli.kernels.checks import require
from cython.cimports.libc.string import memchr

LF = cython.declare(u8, 10)
CR = cython.declare(u8, 13)
QUOTE = cython.declare(u8, 34)
SPACE = cython.declare(u8, 32)

Text = cython.struct(start=cython.pointer[u8], length=i64)
# A record so far. It is odd if it has a stray quote or carriage return.
Record = cython.struct(separators=i64, lines=i64, is_quoted=cython.bint, is_odd=cython.bint)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def count_in(line: Text, byte: u8) -> i64:
    total: i64 = 0
    while line.length:
        part: i64 = min(line.length, 240)
        found: u8 = 0  # one byte wide, so that the loop takes many at once
        for i in range(part):
            found += line.start[i] == byte
        total += found
        line.start += part
        line.length -= part
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def contains(line: Text, byte: u8) -> cython.bint:
    return memchr(line.start, byte, line.length) != cython.NULL


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_quoted_line(record: cython.pointer[Record], line: Text, sep: u8) -> cython.void:
    """A quote must open a field, close one, or stand beside another."""
    inside: i32 = record.is_quoted
    odd: i32 = 0
    separators: i64 = 0
    before: u8 = sep
    for i in range(line.length):
        byte = line.start[i]
        opens_late: i32 = (byte == QUOTE) & (before != sep) & (before != QUOTE)
        closed_early: i32 = (before == QUOTE) & (byte != sep) & (byte != QUOTE)
        odd |= (opens_late | closed_early) & ~inside
        separators += (byte == sep) & ~inside
        inside ^= byte == QUOTE
        before = byte
    record.separators += separators
    record.is_quoted = inside
    record.is_odd |= odd


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_line(record: cython.pointer[Record], line: Text, sep: u8) -> cython.void:
    """line comes without its line feed."""
    if line.length and line.start[line.length - 1] == CR:
        line.length -= 1
    record.lines += 1
    record.is_odd |= contains(line, CR)
    if record.is_quoted or contains(line, QUOTE):
        add_quoted_line(record, line, sep)
    else:
        record.separators += count_in(line, sep)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_blank(text: Text, sep: u8) -> cython.bint:
    for i in range(text.length):
        byte = text.start[i]
        if byte > SPACE and byte != sep and byte != QUOTE:
            return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def may_be_header(text: Text, header: Text) -> cython.bint:
    """Whether text begins with header, once spaces, quotes and byte-order marks are passed over."""
    matched: i64 = 0
    for i in range(text.length):
        if matched == header.length:
            break
        byte = text.start[i]
        if byte == header.start[matched]:
            matched += 1
        elif byte > SPACE and byte != QUOTE and byte != 0xEF and byte != 0xBB and byte != 0xBF:
            return False
    return 0 < matched == header.length


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def next_record(rest: Text, sep: u8, record: cython.pointer[Record]) -> i64:
    """Returns its length, or 0 if it is still open at the end."""
    record[0] = Record(0, 0, False, False)
    length: i64 = 0
    while length < rest.length:
        start = rest.start + length
        line = Text(
            start, cython.cast(cython.pointer[u8], memchr(start, LF, rest.length - length)) - start
        )
        add_line(record, line, sep)
        length += line.length + 1
        if not record.is_quoted:
            return length
    return 0


@cython.cfunc
def text_of(data: bytes) -> Text:
    return Text(cython.cast(cython.pointer[u8], cython.cast(cython.p_char, data)), len(data))


def scan_records(data: bytes, sep: u8, width: i64, header: bytes, longest: i64) -> tuple | None:
    """The line on which each whole record starts, then the next line; and the bytes that they take.

    None if there is no whole record, or if one is odd, ragged, blank, too long or like a header.
    """
    require(data.endswith(b"\n") and width > 0, "text that ends in a line feed, and a width")
    rest, header_text = text_of(data), text_of(header)
    first_lines = np.empty(len(data) // width + 1, np.int64)
    lines, record = longs(first_lines), Record(0, 0, False, False)
    n: i64 = 0
    is_sound: cython.bint = True
    with cython.nogil:
        lines[0] = 0
        while is_sound:
            text = Text(rest.start, next_record(rest, sep, cython.address(record)))
            is_sound = not record.is_odd
            if text.length == 0:
                break
            is_sound &= (
                record.separators == width - 1
                and text.length <= longest
                and not is_blank(text, sep)
            )
            is_sound &= not may_be_header(text, header_text)
            if is_sound:
                lines[n + 1] = lines[n] + record.lines
                n += 1
                rest = Text(rest.start + text.length, rest.length - text.length)
    return (first_lines[: n + 1], len(data) - rest.length) if is_sound and n else None
