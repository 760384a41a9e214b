"""Read Universal Binary JSON, as XGBoost writes it."""

import io
from typing import Any

import numpy as np

from forestcli.arrays import Array

_NUMBERS = {b"i": "i1", b"U": "u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._file = io.BytesIO(data)

    def take(self, size: int = 1) -> bytes:
        if len(data := self._file.read(size)) != size:
            raise EOFError
        return data

    def _numbers(self, mark: bytes, count: int) -> Array:
        dtype = np.dtype(_NUMBERS[mark])
        return np.frombuffer(self.take(count * dtype.itemsize), dtype)

    def _text(self, mark: bytes) -> str:
        return self.take(self.value(mark)).decode()

    def value(self, mark: bytes) -> Any:
        if mark in _NUMBERS:
            return self._numbers(mark, 1).item()
        if mark in _CONSTANTS:
            return _CONSTANTS[mark]
        if mark == b"S":
            return self._text(self.take())
        if mark == b"[":
            return self._list()
        if mark != b"{":
            raise ValueError("it is not valid UBJSON")
        return {self._text(mark): self.value(self.take()) for mark in iter(self.take, b"}")}

    def _list(self) -> Any:
        mark = self.take()
        if mark == b"$":
            kind = self.take(2)[:1]
            return self._numbers(kind, self.value(self.take()))
        if mark == b"#":
            return [self.value(self.take()) for _ in range(self.value(self.take()))]
        self._file.seek(-1, io.SEEK_CUR)
        return [self.value(mark) for mark in iter(self.take, b"]")]


def loads(data: bytes) -> Any:
    reader = _Reader(data)
    return reader.value(reader.take())
