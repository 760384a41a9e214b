"""What every command works with: the store, the threads and standard error."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from forestcli.data.options import ReadOptions
from forestcli.errors import UsageError
from forestcli.view.talk import Talk

if TYPE_CHECKING:
    from forestcli.data.dataset import Dataset
    from forestcli.model.model import Model, Training
    from forestcli.model.store import Store
    from forestcli.model.stored import Stored
    from forestcli.threads import Workers


class Session:
    def __init__(self, folder: Path, jobs: int | None, quiet: bool) -> None:
        self._folder, self._jobs = folder, jobs
        self.talk = Talk(quiet)

    @cached_property
    def store(self) -> Store:
        from forestcli.model.store import Store

        return Store(self._folder.expanduser())

    @cached_property
    def workers(self) -> Workers:
        from forestcli.threads import Workers, available_cores

        return Workers(self._jobs or available_cores(), self.talk.progress)

    def save(self, name: str, model: Model, training: Training | None) -> Stored:
        stored = self.store.save(name, model, training)
        self.talk.note(f"Saved {stored.version.label} in {self.store.folder}")
        return stored

    def rows(
        self, stored: Stored, path: str | None, reading: ReadOptions, with_target: bool = False
    ) -> Dataset:
        """The rows of --data, or else the training rows."""
        if path is None:
            refuse_reading(reading)
            return stored.training("Pass --data.").data
        from forestcli.data.encode import read_dataset

        return read_dataset(path, reading, stored.model.schema, with_target)

    def leading_features(self, stored: Stored, most: int) -> list[int]:
        """By importance. Says so if there were more."""
        from forestcli.explain.importance import ranked_features

        ranked = ranked_features(stored.model, stored.kept_training, self.workers)
        if len(ranked) > most:
            self.talk.warn(
                f"Only the {most} most important of {len(ranked):,} features are measured; --top "
                "changes that."
            )
        return ranked[:most]


def refuse_reading(reading: ReadOptions) -> None:
    if reading != ReadOptions():
        raise UsageError(
            "Options such as --sep and --na describe a data file, and none is being read. "
            "Drop them."
        )
