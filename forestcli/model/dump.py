"""Write what joblib.dump would, hashing it on the way, and without copying the arrays."""

import os
import pickle
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import xxhash
from joblib.numpy_pickle import NUMPY_ARRAY_ALIGNMENT_BYTES, NumpyArrayWrapper

_PIECE_BYTES = 8 << 20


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

    def __init__(self, writer: _HashingWriter) -> None:
        super().__init__(writer, protocol=4)
        self._writer = writer

    def save(self, obj: Any, save_persistent_id: bool = True) -> None:
        """An array is a heading, a count of padding bytes, those bytes, and then its own."""
        save = super().save  # type: ignore[misc]
        if not isinstance(obj, np.ndarray):
            save(obj)
            return
        save(NumpyArrayWrapper(np.ndarray, obj.shape, "C", obj.dtype, allow_mmap=True))
        self.framer.commit_frame(force=True)
        step = NUMPY_ARRAY_ALIGNMENT_BYTES
        padding = step - (self._writer.tell() + 1) % step
        self._writer.write(bytes([padding]) + b"\xff" * padding)
        self._writer.write(obj.ravel().view(np.uint8).data)


def dump(contents: object, file: BinaryIO) -> str:
    """Returns the checksum."""
    writer = _HashingWriter(file)
    _Pickler(writer).dump(contents)
    return writer.hash.hexdigest()
