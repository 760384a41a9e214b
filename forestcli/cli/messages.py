"""Everything that goes to standard error: notes, warnings and progress."""

import sys
import time
from typing import Any

from forestcli.library.session import Listener
from forestcli.view.screen import Screen, printable

_QUIET_SECONDS = 0.3  # a job that ends sooner needs no bar


class Messages(Listener):
    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._screen = Screen.of(sys.stderr)
        self.shows_progress = self._screen.is_terminal and not quiet
        self._warned: set[str] = set()
        self._progress: Any = None
        self._started = time.monotonic()

    def note(self, text: str) -> None:
        if not self._quiet:
            self._say("", text, "")

    def warn(self, text: str) -> None:
        if text not in self._warned:  # a fit warns at once, and its report would do so again
            self._warned.add(text)
            self._say("warning: ", text, "yellow")

    def error(self, text: str) -> None:
        self._say("error: ", text, "bold red")

    def _say(self, prefix: str, text: str, style: str) -> None:
        self.stop_progress()
        print(self._screen.paint(prefix, style) + printable(text), file=sys.stderr, flush=True)

    def progress(self, label: str, done: int, total: int) -> None:
        if not self.shows_progress:
            return
        if done == 0 or done == total:
            self.stop_progress()
            self._started = time.monotonic()
        elif self._progress:
            self._progress.update(self._progress.task_ids[0], completed=done)
        elif time.monotonic() - self._started > _QUIET_SECONDS:
            self._start_progress(label, done, total)

    def _start_progress(self, label: str, done: int, total: int) -> None:
        from rich import progress
        from rich.console import Console

        ending = (progress.TaskProgressColumn(), progress.TimeRemainingColumn(compact=True), "left")
        self._progress = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            *(ending if total else ("{task.completed:,} rows",)),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._progress.add_task(printable(label), total=total or None, completed=done)
        self._progress.start()

    def stop_progress(self) -> None:
        if self._progress:
            self._progress.stop()
            self._progress = None
