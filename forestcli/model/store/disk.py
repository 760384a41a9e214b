"""The store's dealings with the file system, and what it says when they fail."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from forestcli.errors import StoreError
from forestcli.files import sync_folder


def listing(folder: Path) -> list[Path]:
    """Unlike glob, this does not pass off a forbidden folder as an empty one."""
    try:
        return sorted(folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise StoreError(
            f"Cannot read {folder}: {error.strerror}. "
            "Ask its owner for permission, or choose another --store."
        ) from None


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))


def hard_link(existing: Path, new: Path) -> None:
    try:
        os.link(existing, new)
    except OSError as error:
        if error.errno in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS, errno.EXDEV, errno.EMLINK):
            raise OSError(errno.ENOTSUP, "its file system cannot make hard links") from None
        raise


@contextlib.contextmanager
def failure_reported(attempt: str, outcome: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Point --store or FORESTCLI_STORE at another folder."
        if isinstance(error, PermissionError):
            remedy = "Ask its owner for permission, or choose another --store."
        elif error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "Free some space (`forestcli models gc`), or choose another --store."
        raise StoreError(f"Cannot {attempt}: {error.strerror}. {outcome}{remedy}") from None


def mode_within(folder: Path, most: int) -> int:
    """What we add is no more open than the store's folder. The umask applies as well."""
    return (folder.stat().st_mode | stat.S_IRWXU) & most


def create_store(folder: Path) -> None:
    existing = nearest_existing(folder).absolute()
    with contextlib.suppress(FileExistsError):
        folder.mkdir(mode=0o700, parents=True)
        (folder / ".gitignore").write_text("*\n")
        for parent in folder.absolute().parents:
            if parent.is_relative_to(existing):
                sync_folder(parent)
