"""Turn a path or standard input into a stream of UTF-8."""

import codecs
import contextlib
import importlib
import itertools
import queue
import select
import sys
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO

from forestcli.errors import InputError, UsageError
from forestcli.phrases import quoted

_SIGNATURES = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ\x00": "xz",
    **{b"BZh%d1AY" % level: "bzip2" for level in range(1, 10)},
    **{b"BZh%d\x17rE" % level: "bzip2" for level in range(1, 10)},  # an empty stream
    b"\x28\xb5\x2f\xfd": "zstd",
    **{b"%c*M\x18" % first: "zstd" for first in range(0x50, 0x60)},  # a skippable frame
    b"PAR1\x15": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
}
_PIECE_BYTES = 256 << 10
_PIECES_AHEAD = 32
_PATIENCE_SECONDS = 0.02


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


class Source:
    """An open file or pipe, and the format that its first bytes show."""

    def __init__(self, path: str) -> None:
        self.name, self._start = source_name(path), b""
        if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise UsageError("No data was given. Name a file, or pipe one in.")
        try:
            # Unbuffered, because a buffer reports a pause in a non-blocking pipe as its end.
            if path == "-":
                self.file: BinaryIO = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
            else:
                self.file = open(path, "rb", buffering=0)  # noqa: SIM115 - closed by its reader
            while any(s.startswith(self._start) for s in _SIGNATURES) and (more := self._read()):
                self._start += more
        except OSError as error:
            raise InputError(f"Cannot read {path!r}: {error.strerror}. Check the path.") from None
        self.format = next((f for s, f in _SIGNATURES.items() if self._start.startswith(s)), "text")
        if self.format == "workbook":
            self.file.close()
            raise InputError(
                f"{self.name} is a workbook or a zip archive. Save the sheet as CSV, or unzip it."
            )

    def _read(self) -> bytes:
        while (piece := self.file.read(_PIECE_BYTES)) is None:
            select.select([self.file], [], [])
        return piece

    def pieces(self) -> Iterator[bytes]:
        """All the bytes, decompressed."""
        raw = itertools.chain([self._start], iter(self._read, b""))
        return raw if self.format in ("text", "parquet") else _decompressed(raw, self.format)


def _decompressor(form: str) -> Any:
    if form == "gzip":
        return importlib.import_module("zlib").decompressobj(wbits=31)
    if form == "xz":
        return importlib.import_module("lzma").LZMADecompressor()
    if form == "bzip2":
        return importlib.import_module("bz2").BZ2Decompressor()
    package = "compression" if sys.version_info >= (3, 14) else "backports"
    zstd = importlib.import_module(f"{package}.zstd")
    window = zstd.DecompressionParameter.window_log_max  # zstd --long goes past the default
    return zstd.ZstdDecompressor(options={window: window.bounds()[1]})


def _decompressed(pieces: Iterator[bytes], form: str) -> Iterator[bytes]:
    """Stream after stream. The libraries' own readers take a damaged later one for the end."""
    padding = b"\0" if form in ("gzip", "xz") else b""
    stream = None
    for data in pieces:
        while stream or (data := data.lstrip(padding)):
            stream = stream or _decompressor(form)
            yield (piece := stream.decompress(data, _PIECE_BYTES))
            if stream.eof:
                data, stream = stream.unused_data, None
            elif piece:
                data = getattr(stream, "unconsumed_tail", b"")  # only zlib hands input back
            else:
                break
    if stream:
        raise EOFError(f"it ends inside a {form} stream")


class TextStream:
    """Reads ahead on a thread, so that a caller can take whatever a slow pipe has sent so far."""

    def __init__(self, source: Source, encoding: str) -> None:
        try:
            "".encode(encoding)
        except LookupError:
            raise UsageError(
                f"--encoding {quoted(encoding)} is unknown. Try utf-8, cp1252 or utf-16."
            ) from None
        self._pieces: queue.Queue[bytes | InputError | None] = queue.Queue(_PIECES_AHEAD)
        self._closed, self._held = False, b""
        self.ended = False
        threading.Thread(target=self._read_ahead, args=(source, encoding), daemon=True).start()

    def read(self, size: int, wait: bool = True, before: bytes = b"") -> bytes:
        """Wait for some text, then return before and about size bytes, or less after a pause."""
        pieces: list[bytes] = []
        with contextlib.suppress(queue.Empty):
            while size > 0 and not self.ended:
                piece = self._pieces.get(timeout=None if wait and not pieces else _PATIENCE_SECONDS)
                if isinstance(piece, InputError):
                    raise piece
                if piece is None:
                    self.ended = True
                else:
                    pieces.append(piece)
                    size -= len(piece)
        held, self._held = self._held, b""
        if size <= 0 and pieces and (end := pieces[-1].rfind(b"\n") + 1):
            # Text that ends with its line need not be copied again to be cut into records.
            pieces[-1], self._held = pieces[-1][:end], pieces[-1][end:]
        return b"".join([before, held, *pieces])

    def close(self) -> None:
        self._closed = True
        while not self._pieces.empty():
            self._pieces.get_nowait()

    def _read_ahead(self, source: Source, encoding: str) -> None:
        problem = None
        try:
            with source.file:
                for text in codecs.iterdecode(source.pieces(), encoding):
                    if self._closed:
                        return
                    if "\0" in text:
                        raise UnicodeError
                    self._pieces.put(text.encode())
        except UnicodeError:
            problem = (
                f"is not {encoding} text, or holds NUL bytes. "
                "Name its encoding with --encoding, such as cp1252 or utf-16."
            )
        except Exception as error:  # each decompressor has errors of its own
            problem = f"is damaged or cut short ({error}). Fetch it again."
        self._pieces.put(InputError(f"{source.name} {problem}") if problem else None)
