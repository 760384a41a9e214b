"""Files that appear whole or not at all, and never in the place of something that is needed."""

import errno
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from forestcli.errors import ForestError, UsageError

TEMPORARY_SUFFIX = ".tmp"
_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d{1,9})")
_VERSION_FILE = re.compile(r"\d+\.(joblib|data\.joblib|removed)")
_ACCESS_LIST = "system.posix_acl_access"
_MOST_LINKS = 40

Identity = tuple[int, int]


@dataclass
class _FilesInUse:
    inputs: set[Identity | None] = field(default_factory=set)
    outputs: set[str] = field(default_factory=set)
    in_place: str | None = None


_in_use: ContextVar[_FilesInUse | None] = ContextVar("files in use", default=None)


def _identity(file: str | Path | int) -> Identity | None:
    """The same for every name of a regular file, and None for anything else."""
    with suppress(OSError):
        status = os.stat(file)
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


@contextmanager
def one_run(
    source: str | int | None, outputs: Sequence[str | Path], in_place: str | None = None
) -> Iterator[None]:
    """Within the block, no write takes the place of an input or of another output.

    The outputs known in advance are checked at once. Only in_place may replace the source.
    """
    files = _FilesInUse()
    token = _in_use.set(files)
    try:
        if source is not None:
            note_input(source)
        if in_place and _identity(in_place) in files.inputs:
            files.in_place = os.path.realpath(in_place)
        for output in outputs:
            with _failure_reported(output):
                if not is_stream(output):
                    _claim(output)
        files.outputs.clear()
        yield
    finally:
        _in_use.reset(token)


def note_input(file: str | Path | int) -> None:
    """Protect a file that is being read from this run's writes."""
    if (files := _in_use.get()) and (identity := _identity(file)):
        files.inputs.add(identity)


def require_not_input(file: str | Path | int, name: str) -> None:
    if (files := _in_use.get()) and _identity(file) in files.inputs:
        raise UsageError(f"{name} is a file that this command reads. Write to another file.")


def _claim(destination: str | Path) -> None:
    target, name = Path(os.path.realpath(destination)), repr(str(destination))
    if _belongs_to_store(target):
        raise UsageError(f"{name} belongs to a store of models. Write to another folder.")
    if (files := _in_use.get()) is None:
        return
    if str(target) != files.in_place:
        require_not_input(target, name)
    redirected = {_identity(1), _identity(2)} - {None}
    if str(target) in files.outputs or _identity(target) in redirected:
        raise UsageError(f"Two outputs of this command go to {name}. Give each its own file.")
    files.outputs.add(str(target))


def _belongs_to_store(path: Path) -> bool:
    if path.suffix != ".tag" and not _VERSION_FILE.fullmatch(path.name):
        return False
    return any(_VERSION_FILE.fullmatch(name) for name in os.listdir(path.parent))


def _descriptor_path(path: str | Path) -> re.Match[str] | None:
    """Links are followed one by one, because the last leads on to the file behind a descriptor."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        path = os.path.join(os.path.realpath(folder), name)
        if found := _DESCRIPTOR.fullmatch(path):
            return found
        if not os.path.islink(path):
            return None
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


def own_descriptor(path: str | Path) -> int | None:
    """2 for /dev/stderr, /dev/fd/2, /proc/self/fd/2 or a link to one of them."""
    found = _descriptor_path(path)
    if found and found["process"] in (None, str(os.getpid())):
        return int(found["number"])
    return None


def is_stream(path: str | Path) -> bool:
    """A descriptor, a pipe or a device: it cannot be replaced, and a write cannot be undone."""
    return bool(_descriptor_path(path)) or (os.path.exists(path) and not os.path.isfile(path))


def _open_stream(path: str | Path) -> BinaryIO:
    require_not_input(path, repr(str(path)))
    number = own_descriptor(path)
    if number is None:
        return open(path, "ab")
    if not os.get_inheritable(number):  # we opened it ourselves, so the caller cannot mean it
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    return open(os.dup(number), "ab")


def temporary_name(folder: Path) -> Path:
    return folder / f".forestcli-{os.urandom(8).hex()}{TEMPORARY_SUFFIX}"


@contextmanager
def temporary_file(folder: Path, mode: int = 0o666) -> Iterator[tuple[BinaryIO, Path]]:
    """A new hidden file, gone afterwards unless it was renamed."""
    path = temporary_name(folder)
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file, path
    finally:
        path.unlink(missing_ok=True)


def sync_file(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make the folder's names survive a power cut, where the system has a way."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP):
            raise


def _copy_access(old: Path, new: Path) -> None:
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode)
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)
    if hasattr(os, "setxattr"):
        with suppress(OSError):
            os.setxattr(new, _ACCESS_LIST, os.getxattr(old, _ACCESS_LIST))
    if new.stat().st_gid != status.st_gid:  # another group gets only what everyone had
        mode = (mode & ~stat.S_IRWXG) | (mode & stat.S_IRWXO) << 3
    with suppress(PermissionError):  # some file systems have no modes
        new.chmod(mode)


@contextmanager
def atomic_file(target: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Takes the target's place and permissions if the block succeeds. mode is for a new target."""
    exists = target.exists()
    with temporary_file(target.parent, 0o600 if exists else mode) as (file, path):
        if exists:
            _copy_access(target, path)
        yield file
        sync_file(file)
        file.close()
        path.replace(target)
    sync_folder(target.parent)


@contextmanager
def replacing(destination: str | Path) -> Iterator[BinaryIO]:
    """Write where a user asked. A file appears only on success; a stream is appended to."""
    with _failure_reported(destination):
        if is_stream(destination):
            with _open_stream(destination) as stream:
                yield stream
        else:
            _claim(destination)
            with atomic_file(Path(os.path.realpath(destination))) as file:
                yield file


def remedy_for(error: OSError) -> str:
    if isinstance(error, PermissionError):
        return "Ask its owner for permission, or choose another place."
    if isinstance(error, BrokenPipeError):
        return "Check the program that was reading it."
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "Free some space, or choose another place."
    return "Check the path, or choose another place."


@contextmanager
def _failure_reported(destination: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ForestError(
            f"Cannot write {str(destination)!r}: {error.strerror or error}. {remedy_for(error)}"
        ) from None
