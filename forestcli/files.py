"""Files that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from forestcli.errors import ForestError

TEMPORARY_SUFFIX = ".tmp"


@contextmanager
def temporary_file(folder: Path, mode: int = 0o666) -> Iterator[tuple[BinaryIO, Path]]:
    """A new hidden file, gone afterwards unless it was renamed."""
    path = folder / f".forestcli-{os.urandom(8).hex()}{TEMPORARY_SUFFIX}"
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file, path
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(destination: str | Path) -> Iterator[BinaryIO]:
    """Write a file that takes the destination's place only if the block succeeds."""
    try:
        if Path(destination).exists() and not Path(destination).is_file():
            with open(destination, "wb") as device:  # a pipe or /dev/null cannot be replaced
                yield device
            return
        target = Path(destination).resolve()
        with temporary_file(target.parent) as (file, path):
            if target.exists():
                shutil.copymode(target, path)
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            path.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ForestError(
            f"Cannot write {str(destination)!r}: {error.strerror or error}. "
            "Check the folder and its free space."
        ) from None
