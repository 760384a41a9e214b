"""Where a streamed table goes."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from forestcli.errors import UsageError
from forestcli.files import is_stream, own_descriptor, replacing, require_not_input
from forestcli.view.screen import TerminalGuard

_FORMS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}


def _ending(path: str) -> str:
    return Path(path.lower().removesuffix(".gz")).suffix


def form_for(path: str, chosen: str | None) -> str:
    ending = _ending(path)
    if not chosen and ending in (".json", ".xlsx", ".xls", ".zst", ".bz2", ".xz", ".zip"):
        raise UsageError(
            f"predict does not write {ending} files. "
            f"End --output in {', '.join(_FORMS)} or .gz, or pass --format."
        )
    if chosen and chosen not in _FORMS.values():
        raise UsageError(f"--format cannot be {chosen!r}. Give csv, tsv, jsonl or parquet.")
    form = chosen or _FORMS.get(ending, "csv")
    if form == "parquet" and _is_standard_output(path) and sys.stdout.isatty():
        raise UsageError("Parquet is not text. Send it to a file with --output.")
    return form


def require_not_data(path: str | os.PathLike[str] | None) -> None:
    """-o is an easy slip for --data, and would destroy the table."""
    if path and _ending(os.fspath(path)) in (*_FORMS, ".joblib"):
        raise UsageError(
            f"The output {path} is named like a data file, which this would overwrite. "
            "Choose another ending."
        )


@contextmanager
def destination(path: str, withhold: bool = False) -> Iterator[BinaryIO]:
    """A file appears only on success. If withheld, so does what goes to a pipe or a device."""
    with ExitStack() as stack:
        if _is_standard_output(path):
            file, streamed = _standard_output(), True
        else:
            file, streamed = stack.enter_context(replacing(path)), is_stream(path)
        if file.isatty():
            file = cast(BinaryIO, TerminalGuard(file))
        if withhold and streamed:
            file = stack.enter_context(_withheld(file))
        if path.lower().endswith(".gz"):
            import gzip

            file = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0)))
        yield file


def write_text(path: str | os.PathLike[str], pieces: Iterable[str]) -> None:
    """As UTF-8, whatever the locale."""
    with destination(os.fspath(path)) as file:
        for piece in pieces:
            file.write(piece.encode())


@contextmanager
def _withheld(stream: BinaryIO) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        shutil.copyfileobj(spool, stream)


def _is_standard_output(path: str) -> bool:
    return path == "-" or own_descriptor(path) == 1


def _standard_output() -> BinaryIO:
    with suppress(OSError):  # a stand-in for the stream has no descriptor
        require_not_input(sys.stdout.fileno(), "Standard output")
    return sys.stdout.buffer
