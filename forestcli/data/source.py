"""Turn a path or standard input into a stream of UTF-8."""

import codecs
import contextlib
import importlib
import io
import queue
import sys
import threading
from typing import cast

from forestcli.errors import InputError, UsageError
from forestcli.phrases import quoted

_COMPRESSION = {
    (b"\x1f\x8b",): "gzip",
    (b"\x28\xb5\x2f\xfd",): "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
    (b"\xfd7zXZ\x00",): "lzma",
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): "bz2",
}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PIECE_BYTES = 256 << 10
_PIECES_AHEAD = 32
_PATIENCE_SECONDS = 0.02


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


def open_bytes(path: str) -> io.BufferedReader:
    """The source's bytes, decompressed."""
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError("No data was given. Name a file, or pipe one in.")
        stream = cast(io.BufferedReader, sys.stdin.buffer)
    else:
        try:
            stream = open(path, "rb")  # noqa: SIM115 - the caller closes it
        except OSError as error:
            raise InputError(f"Cannot read {path!r}: {error.strerror}. Check the path.") from None
    start = stream.peek(8)
    if start.startswith(_WORKBOOKS):
        stream.close()
        raise InputError(
            f"{source_name(path)} is a workbook or a zip archive. "
            "Save the sheet as CSV, or unzip it."
        )
    for signatures, module in _COMPRESSION.items():
        if start.startswith(signatures):
            return cast(io.BufferedReader, importlib.import_module(module).open(stream))
    return stream


class TextStream:
    """Reads ahead on a thread, so that a caller can take whatever a slow pipe has sent so far."""

    def __init__(self, stream: io.BufferedReader, name: str, encoding: str) -> None:
        try:
            "".encode(encoding)
            self._decoder = codecs.getincrementaldecoder(encoding)()
        except LookupError:
            raise UsageError(
                f"--encoding {quoted(encoding)} is unknown. Try utf-8, cp1252 or utf-16."
            ) from None
        self._name, self._encoding = name, encoding
        self._pieces: queue.Queue[bytes | InputError | None] = queue.Queue(_PIECES_AHEAD)
        self._closed = False
        self.ended = False
        threading.Thread(target=self._read_ahead, args=(stream,), daemon=True).start()

    def read(self, size: int, wait: bool = True) -> bytes:
        """Wait for some text, then return about size bytes, or less if the source pauses."""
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
        return b"".join(pieces)

    def close(self) -> None:
        self._closed = True
        while not self._pieces.empty():
            self._pieces.get_nowait()

    def _read_ahead(self, stream: io.BufferedReader) -> None:
        try:
            with stream:
                while not self._closed:
                    raw = stream.read1(_PIECE_BYTES)
                    self._pieces.put(self._decoder.decode(raw, final=not raw).encode())
                    if not raw:
                        break
            self._pieces.put(None)
        except UnicodeError:
            self._pieces.put(not_text(self._name, self._encoding))
        except Exception as error:  # each decompressor has errors of its own
            self._pieces.put(
                InputError(f"{self._name} is damaged or cut short ({error}). Fetch it again.")
            )


def not_text(name: str, encoding: str) -> InputError:
    return InputError(
        f"{name} is not {encoding} text, or holds NUL bytes. "
        "Name its encoding with --encoding, such as cp1252 or utf-16."
    )
