"""Write the bytes that joblib.dump would, without its slow import or its copies of the arrays."""

import os
import pickle
from contextlib import suppress
from typing import Any, BinaryIO, Literal

import numpy as np
import xxhash

from forestcli.arrays import Array

_PIECE_BYTES = 8 << 20
_ALIGNMENT = 16
HEADING_CLASS = ("joblib.numpy_pickle", "NumpyArrayWrapper")


class ArrayHeading:
    """Stands for joblib's class. After it come a count of padding bytes, those, and the array."""

    def __init__(self, array: Array) -> None:
        self.subclass, self.shape = np.ndarray, array.shape
        self.order: Literal["C", "F"] = "C"
        self.dtype, self.allow_mmap = array.dtype, True
        self.numpy_array_alignment_bytes = _ALIGNMENT


class _HashingWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self.hash, self.tell = file, xxhash.xxh3_128(), file.tell

    def write(self, data: bytes | memoryview) -> None:
        for start in range(0, len(data), _PIECE_BYTES):
            piece = memoryview(data)[start : start + _PIECE_BYTES]
            self.hash.update(piece)
            self._file.write(piece)
            if len(piece) == _PIECE_BYTES:
                self._start_flushing()

    def _start_flushing(self) -> None:
        """On Linux this sets the disk to work, so that the final fsync has little left to do."""
        with suppress(AttributeError, OSError):
            start = self.tell() - _PIECE_BYTES
            os.posix_fadvise(self._file.fileno(), start, _PIECE_BYTES, os.POSIX_FADV_DONTNEED)


class _Pickler(pickle._Pickler):
    framer: Any
    write: Any
    memoize: Any

    def __init__(self, writer: _HashingWriter) -> None:
        super().__init__(writer, protocol=4)
        self._writer = writer

    def save(self, obj: Any, save_persistent_id: bool = True) -> None:
        save = super().save  # type: ignore[misc]
        if not isinstance(obj, np.ndarray):
            save(obj)
            return
        save(ArrayHeading(obj))
        self.framer.commit_frame(force=True)
        padding = _ALIGNMENT - (self._writer.tell() + 1) % _ALIGNMENT
        self._writer.write(bytes([padding]) + b"\xff" * padding)
        self._writer.write(obj.ravel().view(np.uint8).data)

    def save_global(self, obj: Any, name: str | None = None) -> None:
        if obj is not ArrayHeading:
            super().save_global(obj, name)  # type: ignore[misc]
            return
        for part in HEADING_CLASS:
            self.save(part)
        self.write(pickle.STACK_GLOBAL)
        self.memoize(obj)


def dump(contents: object, file: BinaryIO) -> str:
    """Returns the checksum."""
    writer = _HashingWriter(file)
    _Pickler(writer).dump(contents)
    return writer.hash.hexdigest()
