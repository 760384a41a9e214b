"""The model file: a joblib dump of plain arrays and one JSON string, then a checksum."""

import errno
import io
import json
import math
import mmap
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash

from forestcli.arrays import Array
from forestcli.errors import StoreError
from forestcli.model.format import FORMAT, decode, encode

_SIGNATURE = b"forestcli:xxh3-128:"
_TRAILER_BYTES = len(_SIGNATURE) + 32
_PIECE_BYTES = 8 << 20  # few pieces, because each waits for the GIL while imports go on
_WRITTEN_BYTES = 2 << 20
ARRAY_CLASSES = frozenset(
    [("joblib.numpy_pickle", "NumpyArrayWrapper"), ("numpy", "ndarray"), ("numpy", "dtype")]
)


class _StoredArray:
    """joblib's record of an array, whose bytes follow it in the file after some padding."""

    memory: mmap.mmap

    def __setstate__(self, state: dict[str, Any]) -> None:
        padding = self.memory.read_byte()
        start = self.memory.tell() + padding
        view = memoryview(self.memory).toreadonly()
        array = np.frombuffer(view, state["dtype"], math.prod(state["shape"]), start)
        self.memory.seek(start + array.nbytes)
        self.array = array.reshape(state["shape"], order=state["order"])


class _Unpickler(pickle.Unpickler):
    """joblib.load runs whatever a file names; this names only arrays, and copies none."""

    def __init__(self, memory: mmap.mmap) -> None:
        super().__init__(memory)
        self._stored_array = type("StoredArray", (_StoredArray,), {"memory": memory})

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in ARRAY_CLASSES:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}")
        return getattr(np, name) if module == "numpy" else self._stored_array


class _HashingWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self.hash, self.tell = file, xxhash.xxh3_128(), file.tell

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), _WRITTEN_BYTES):
            piece = memoryview(data)[start : start + _WRITTEN_BYTES]
            self.hash.update(piece)
            self._file.write(piece)
            if len(data) >= _PIECE_BYTES:
                self._hand_to_disk()

    def _hand_to_disk(self) -> None:
        """On Linux, the final fsync then has little to do, and the same few pages are reused."""
        with suppress(AttributeError, OSError):
            start = max(self.tell() - 4 * _PIECE_BYTES, 0)
            os.posix_fadvise(self._file.fileno(), start, 0, os.POSIX_FADV_DONTNEED)


@dataclass(frozen=True)
class Contents:
    value: Any
    about: dict[str, Any]
    checksum: str


def write_file(file: BinaryIO, value: object, about: dict[str, Any]) -> str:
    """Returns the checksum."""
    import joblib  # a tenth of start-up, which reading is spared

    arrays: dict[str, Array] = {}
    header = {"format": FORMAT, "about": about, "value": encode(value, arrays, "value")}
    writer = _HashingWriter(file)
    joblib.dump({"header": json.dumps(header), "arrays": arrays}, writer, protocol=4)
    checksum = writer.hash.hexdigest()
    file.write(_SIGNATURE + checksum.encode())
    file.flush()
    return checksum


def _private_memory(size: int) -> mmap.mmap:
    memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # large pages, where they exist, fill much faster
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


def _verified_copy(file: io.BufferedReader, path: Path) -> tuple[mmap.mmap, str]:
    """A copy and its checksum. A mapped file would change, or vanish, if it were overwritten."""
    # Reads name their place, because threads and forked processes share an open file's position.
    size = file.seek(0, 2) - _TRAILER_BYTES
    trailer = os.pread(file.fileno(), _TRAILER_BYTES, max(size, 0))
    if size <= 0 or not trailer.startswith(_SIGNATURE):
        raise StoreError(
            f"{path} is not a forestcli model, or is cut short. Copy it again; "
            "for a scikit-learn model, use `forestcli import`."
        )
    memory, digest = _private_memory(size), xxhash.xxh3_128()
    for start in range(0, size, _PIECE_BYTES):
        piece = memoryview(memory)[start : start + _PIECE_BYTES]
        digest.update(piece[: os.preadv(file.fileno(), [piece], start)])
    if trailer != _SIGNATURE + digest.hexdigest().encode():
        raise ValueError("its checksum does not match")
    return memory, digest.hexdigest()


@contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except (StoreError, FileNotFoundError, MemoryError):
        raise
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise MemoryError from None
        raise StoreError(
            f"Cannot read {path}: {error.strerror}. Check the file and its permissions."
        ) from None
    except Exception as error:  # unpickling can raise almost anything
        raise StoreError(
            f"{path} is damaged ({error}). Restore it from a copy, or fit it again."
        ) from None


def read_file(path: Path, opened: io.BufferedReader | None = None) -> Contents:
    """Nothing is unpickled until the checksum holds. opened is the file, if it is open already."""
    with damage_reported(path), nullcontext(opened) if opened else open(path, "rb") as file:
        memory, checksum = _verified_copy(file, path)
        stored = _Unpickler(memory).load()
        header = json.loads(stored["header"])
        if header["format"] > FORMAT:
            raise StoreError(
                f"{path} has model format {header['format']}, and this forestcli reads up to "
                f"{FORMAT}. Upgrade forestcli."
            )
        value = header["value"]
        arrays = {name: each.array for name, each in stored["arrays"].items()}
        if header["format"] == 1:
            from forestcli.model.migration import from_format_1

            value = from_format_1(value, arrays)
        return Contents(decode(value, arrays), header["about"], checksum)
