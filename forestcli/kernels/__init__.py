"""Compiled loops over flat arrays: no I/O, no names, no policy.

Every entry point checks types, shapes and indices, and raises; inside, pointers are trusted.
"""

from collections.abc import Iterator
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from forestcli.errors import SetupError

# Widest first: the ending of a build's name, what the processor needs, and bytes in an instruction.
_WIDER_BUILDS = [("_avx512", "AVX512_SKX", 64), ("_avx2", "AVX2", 32)]


def builds_of(kernel: str) -> Iterator[tuple[ModuleType, int]]:
    """Those that this processor runs, widest first, with their widths. Their results agree."""
    from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

    name = f"{__name__}.{kernel}"
    for ending, needs, width in _WIDER_BUILDS:
        if __cpu_features__.get(needs) and find_spec(name + ending):
            yield import_module(name + ending), width
    yield import_module(name), 16


def _require_compiled() -> None:
    files = {path.name for path in Path(__file__).parent.iterdir()}
    sources = {name.removesuffix(".py") for name in files if name.endswith(".py")} - {"__init__"}
    for source in sorted(sources):
        if not any(source + suffix in files for suffix in EXTENSION_SUFFIXES):
            raise SetupError(
                f"The kernel {source!r} is not compiled for this Python. "
                "Run `pip install .` in the project's folder; it needs a C compiler."
            )


_require_compiled()
