"""Compiled loops over flat arrays: no I/O, no names, no policy.

Every entry point checks types, shapes and indices, and raises; inside, pointers are trusted.
"""

from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from forestcli.errors import SetupError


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
