"""The model file: a joblib dump of plain arrays and one JSON string, then a checksum."""

import json
import mmap
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import joblib
import xxhash

from forestcli.arrays import Array
from forestcli.errors import StoreError
from forestcli.model.packing import pack, unpack

FORMAT = 1
_SIGNATURE = b"forestcli:xxh3-128:"
_TRAILER_BYTES = len(_SIGNATURE) + 32
_ALLOWED = {("joblib.numpy_pickle", "NumpyArrayWrapper"), ("numpy", "ndarray"), ("numpy", "dtype")}


class AllowListUnpickler(joblib.numpy_pickle.NumpyUnpickler):
    """joblib.load runs whatever a file names; this names only what is listed."""

    def __init__(
        self,
        path: str,
        file: BinaryIO,
        also: frozenset[tuple[str, str]] = frozenset(),
        mmap_mode: str | None = "r",
    ) -> None:
        super().__init__(path, file, False, mmap_mode=mmap_mode)
        self._allowed = _ALLOWED | also

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in self._allowed:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}")
        return super().find_class(module, name)


@dataclass(frozen=True)
class Contents:
    value: Any
    about: dict[str, Any]
    checksum: str


class _HashingWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self.hash, self.tell = file, xxhash.xxh3_128(), file.tell

    def write(self, data: bytes) -> int:
        self.hash.update(data)
        return self._file.write(data)


def write_file(file: BinaryIO, value: object, about: dict[str, Any]) -> str:
    """Returns the checksum."""
    arrays: dict[str, Array] = {}
    header = {
        "format": FORMAT,
        "about": about,
        "value": pack(value, arrays, type(value).__name__.lower()),
    }
    writer = _HashingWriter(file)
    joblib.dump({"header": json.dumps(header), "arrays": arrays}, writer, protocol=4)
    checksum = writer.hash.hexdigest()
    file.write(_SIGNATURE + checksum.encode())
    file.flush()
    return checksum


def _verified_checksum(file: BinaryIO, path: Path) -> str:
    size = file.seek(0, 2) - _TRAILER_BYTES
    file.seek(max(size, 0))
    trailer = file.read()
    if size <= 0 or not trailer.startswith(_SIGNATURE):
        raise StoreError(
            f"{path} is not a forestcli model, or is cut short. Copy it again; "
            "for a scikit-learn model, use `forestcli import`."
        )
    with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as contents:
        checksum = xxhash.xxh3_128_hexdigest(contents)
    if trailer != _SIGNATURE + checksum.encode():
        raise ValueError("its checksum does not match")
    file.seek(0)
    return checksum


@contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except (StoreError, FileNotFoundError, MemoryError):
        raise
    except OSError as error:
        raise StoreError(
            f"Cannot read {path}: {error.strerror}. Check the file and its permissions."
        ) from None
    except Exception as error:  # unpickling can raise almost anything
        raise StoreError(
            f"{path} is damaged ({error}). Restore it from a copy, or fit it again."
        ) from None


def read_file(path: Path) -> Contents:
    """Nothing is unpickled until the checksum holds. Arrays are memory-mapped."""
    with damage_reported(path), open(path, "rb") as file:
        checksum = _verified_checksum(file, path)
        stored = AllowListUnpickler(str(path), file).load()
        header = json.loads(stored["header"])
        if header["format"] > FORMAT:
            raise StoreError(
                f"{path} has model format {header['format']}, and this forestcli reads up to "
                f"{FORMAT}. Upgrade forestcli."
            )
        return Contents(unpack(header["value"], stored["arrays"]), header["about"], checksum)
