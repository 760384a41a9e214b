"""What every function works with: the store, the threads, and someone who hears its messages."""

from __future__ import annotations

import os
import sys
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from forestcli.errors import ForestWarning, Notice, with_keywords
from forestcli.library.options import check_option

if TYPE_CHECKING:
    from forestcli.model.store import Store
    from forestcli.threads import Workers

Folder = str | os.PathLike[str] | None
_PACKAGE = str(Path(__file__).parent.parent)


class Listener:
    """In Python, warnings are Python's own, notes go to the log, and progress is not shown."""

    def note(self, text: str) -> None:
        import logging

        if isinstance(text, Notice):
            self.warn(text)
        else:
            logging.getLogger("forestcli").info(with_keywords(text))

    def warn(self, text: str) -> None:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
            frame, level = frame.f_back, level + 1
        warnings.warn(with_keywords(text), ForestWarning, stacklevel=level)

    def progress(self, label: str, done: int, total: int) -> None:
        """A total of 0 means that the end is unknown."""

    def stop_progress(self) -> None:
        pass


@dataclass(frozen=True)
class Session:
    folder: Folder = None
    jobs: int | None = None
    listener: Listener = field(default_factory=Listener)

    @cached_property
    def store(self) -> Store:
        from forestcli.model.store import Store

        folder = self.folder or os.environ.get("FORESTCLI_STORE") or ".forestcli"
        return Store(Path(folder).expanduser())

    @cached_property
    def workers(self) -> Workers:
        from forestcli.threads import Workers, available_cores

        jobs = self.jobs
        if jobs is None:
            jobs = os.environ.get("FORESTCLI_JOBS") or available_cores()  # type: ignore[assignment]
        return Workers(check_option("jobs", jobs), self.listener.progress)
