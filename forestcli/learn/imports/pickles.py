"""Read a pickle or a joblib file into stand-ins, so that nothing in it is imported or run."""

import io
import pickle
import types
from typing import Any, BinaryIO

from joblib.numpy_pickle import NumpyUnpickler

from forestcli.model.file import ARRAY_CLASSES

_ARRAY_BUILDERS = frozenset(
    (f"numpy.{core}.{module}", name)
    for core in ("core", "_core")
    for module, name in (
        ("multiarray", "_reconstruct"),
        ("multiarray", "scalar"),
        ("numeric", "_frombuffer"),
    )
)


def _bytes(data: Any = b"", encoding: str = "") -> bytes:
    """Protocol 2 writes bytes as Latin-1 text."""
    return data.encode("latin-1") if isinstance(data, str) else bytes(memoryview(data))


class Saved:
    """Takes a pickled object's place, and only keeps its state."""

    path = ""  # of the class or function that the file names
    state: Any = None

    def __init__(self, *arguments: object, **keywords: object) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state

    # Pickles call what a function gave, and fill subclasses of dict and list.
    def __call__(self, *arguments: object) -> "Saved":
        return self

    def __setitem__(self, key: object, value: object) -> None:
        pass

    def extend(self, items: object) -> None:
        pass


def path_of(thing: Any) -> str:
    return getattr(thing, "path", "") or type(thing).__name__


def kind_of(thing: Any, library: str) -> str:
    """Its class's name, if that library defines it. A user's subclass may do anything."""
    modules, _, name = path_of(thing).rpartition(".")
    return name if modules.partition(".")[0] == library and isinstance(thing, Saved) else ""


class _Unpickler(NumpyUnpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = {"__builtin__": "builtins"}.get(module, module)
        path = f"{module}.{name}"
        if path in ("builtins.bytearray", "builtins.bytes", "_codecs.encode"):
            return lambda *arguments: _bytes(*arguments)
        if path == "builtins.str":
            return lambda name: name  # of a lambda: see _Pickler
        if module.startswith("pandas") and name == "NA":
            return float("nan")
        if (module, name) in ARRAY_CLASSES | _ARRAY_BUILDERS:
            return super().find_class(module, name)
        return type("Saved", (Saved,), {"path": path})


def unpickled(file: BinaryIO) -> Any:
    return _Unpickler("", file, False).load()


class _Pickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        """A lambda cannot be pickled, but its name is all that we need."""
        if isinstance(thing, types.FunctionType) and "<" in thing.__qualname__:
            return str, (thing.__qualname__,)
        return NotImplemented


def stand_in_for(live: object) -> Any:
    """So that a live model is read just as its file would be."""
    file = io.BytesIO()
    _Pickler(file, protocol=4).dump(live)
    file.seek(0)
    return unpickled(file)
