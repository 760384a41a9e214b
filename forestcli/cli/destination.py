"""Where a streamed table goes."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from forestcli.errors import UsageError
from forestcli.files import replacing
from forestcli.view.screen import TerminalGuard

_FORMS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}


def form_for(path: str | None, chosen: str | None) -> str:
    ending = Path((path or "").lower().removesuffix(".gz")).suffix
    if not chosen and ending in (".json", ".xlsx", ".xls", ".zst", ".bz2", ".xz", ".zip"):
        raise UsageError(
            f"predict does not write {ending} files. "
            f"End -o in {', '.join(_FORMS)} or .gz, or pass --format."
        )
    form = chosen or _FORMS.get(ending, "csv")
    if form == "parquet" and path in (None, "-") and sys.stdout.isatty():
        raise UsageError("Parquet is not text. Send it to a file with -o.")
    return form


def require_not_data(path: str | None) -> None:
    """-o is an easy slip for --data, and would destroy the table."""
    if path and Path(path.lower().removesuffix(".gz")).suffix in (*_FORMS, ".joblib"):
        raise UsageError(
            f"-o {path} is named like a data file, which this would overwrite. "
            "Choose another ending."
        )


@contextmanager
def destination(path: str | None, withhold: bool = False) -> Iterator[BinaryIO]:
    """A file appears only on success. So does standard output, if withheld."""
    if path is not None and path not in ("-", "/dev/stdout"):
        with replacing(path) as file:
            if path.lower().endswith(".gz"):
                import gzip

                with gzip.GzipFile("", "wb", 1, file, mtime=0) as compressed:
                    yield cast(BinaryIO, compressed)
            else:
                yield file
    elif withhold:
        with tempfile.TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            shutil.copyfileobj(spool, _standard_output())
    else:
        yield _standard_output()


def _standard_output() -> BinaryIO:
    return (
        cast(BinaryIO, TerminalGuard(sys.stdout.buffer))
        if sys.stdout.isatty()
        else sys.stdout.buffer
    )
