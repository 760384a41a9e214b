"""Standard output and error, which may be closed, full, or left by their readers."""

import io
import os
import select
import sys
from typing import Any, TextIO

from forestcli.errors import ForestError
from forestcli.files import remedy_for


class ReaderLeft(BaseException):
    """Nobody reads standard output any more, as after `| head`. It is no failure."""


class _Stream(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            while (written := super().write(data)) is None:  # another program made it non-blocking
                select.select([], [self], [])
        except OSError as error:
            self.failed(error)
            return memoryview(data).nbytes
        return written

    def failed(self, error: OSError) -> None:
        """A message that cannot be shown is no reason to stop the job."""


class _Output(_Stream):
    needs_reader = True

    def failed(self, error: OSError) -> None:
        if not isinstance(error, BrokenPipeError):
            raise ForestError(
                f"Cannot write standard output: {error.strerror}. {remedy_for(error)}"
            ) from None
        if self.needs_reader:
            raise ReaderLeft


def outlive_reader() -> None:
    """The job has files to write too, so it goes on if standard output's reader leaves."""
    raw = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    if isinstance(raw, _Output):
        raw.needs_reader = False


def _text(raw: _Stream, old: TextIO | None) -> TextIO:
    return io.TextIOWrapper(
        io.BufferedWriter(raw),
        old.encoding if old else "utf-8",
        errors="backslashreplace",
        line_buffering=raw.fileno() == 2 or raw.isatty(),
    )


def guard_streams() -> None:
    # The next file that we opened would take a closed stream's number, and get its text.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdout = _text(_Output(1, "w", closefd=False), sys.stdout)
    sys.stderr = _text(_Stream(2, "w", closefd=False), sys.stderr)
