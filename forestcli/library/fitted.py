"""A fitted model as Python holds it. Its methods are the commands."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from forestcli.errors import Notice, StoreError
from forestcli.library import (
    evaluate,
    explain,
    export,
    importance,
    interact,
    pdp,
    predict,
    prune,
    report,
    rules,
    show,
)
from forestcli.library.options import Reading, checked, read_options, refuse_reading
from forestcli.library.session import Folder, Session

if TYPE_CHECKING:
    from forestcli.data.dataset import Dataset
    from forestcli.data.reader import Data, Reader
    from forestcli.data.rows import RowEncoder
    from forestcli.model.model import Model, Training
    from forestcli.model.stored import Stored
    from forestcli.threads import Workers


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """It never changes, so threads may share it."""

    model: Model
    source: Stored | Training | None  # of its training rows, which a stored model reads when asked
    session: Session
    name: str = "model"
    label: str = "model"  # with its version, once it is stored

    show, summary = show.show, show.summary
    printcp, prune = prune.printcp, prune.prune
    importance = importance.importance
    pdp = pdp.pdp
    interact = interact.interact
    explain = explain.explain
    rules, rule_list = rules.rules, rules.rule_list
    predict, predict_to = predict.predict, predict.predict_to
    evaluate = evaluate.evaluate
    report = report.report
    export = export.export

    @classmethod
    def open(cls, reference: str, session: Session) -> FittedModel:
        stored = session.store.load(reference)
        version = stored.version
        return cls(stored.model, stored, session, version.name, version.label)

    @checked
    def save(self, name: str, *, store: Folder = None) -> FittedModel:
        """Store it as the next version of this name, and return it under its new label."""
        session = self.session if store is None else replace(self.session, folder=store)
        version = session.store.save(name, self.model, self.kept_training()).version
        session.listener.note(f"Saved {version.label} in {session.store.folder}")
        return replace(self, session=session, name=name, label=version.label)

    @property
    def features(self) -> list[str]:
        return list(self.model.schema.names)

    @property
    def classes(self) -> list[str]:
        """Empty unless it is a classifier."""
        return list(self.model.schema.classes)

    def __repr__(self) -> str:
        return repr(show.description(self))

    def _repr_html_(self) -> str:
        return show.description(self)._repr_html_()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle stands alone: it has the training rows, and no open file or cache."""
        parts = (self.model, self.kept_training(), replace(self.session), self.name, self.label)
        return FittedModel, parts

    # The rest serves the library's own functions.

    @property
    def workers(self) -> Workers:
        return self.session.workers

    def note(self, text: str) -> None:
        self.session.listener.note(text)

    def warn(self, text: str) -> None:
        self.session.listener.warn(text)

    def derived(self, model: Model, training: Training | None, ending: str) -> FittedModel:
        name = f"{self.name}-{ending}"
        model = replace(model, origin=replace(model.origin, checks=()))  # they were of this one
        return FittedModel(model, training, self.session, name, name)

    def kept_training(self) -> Training | None:
        from forestcli.model.stored import Stored

        return self.source.training if isinstance(self.source, Stored) else self.source

    def training(self, remedy: str = "Fit it again without --no-keep-data.") -> Training:
        if training := self.kept_training():
            return training
        raise StoreError(
            f"This needs the training rows, which are not stored with {self.label}. {remedy}"
        )

    def rows(
        self, data: Data | Dataset | None, reading: Reading, with_target: bool = False
    ) -> Dataset:
        """The rows of data, or else the training rows."""
        if data is None:
            refuse_reading(reading)
            return self.training("Pass --data.").data
        from forestcli.data.dataset import Dataset
        from forestcli.data.encode import encode_all
        from forestcli.data.reader import Reader

        if isinstance(data, Dataset):  # the report reads its rows once
            return data
        with Reader(data, read_options(reading), self.model.schema.input_names) as reader:
            rows = encode_all(reader, self.model.schema, with_target, self.note)
        self.report_skipped(reader)
        if with_target:
            self.model.task.check_targets(rows)
        return rows

    def report_skipped(self, reader: Reader) -> None:
        """Titles, blank lines and --drop-lines lose no rows, so a nightly job stays silent."""
        for note in reader.notes:
            if isinstance(note, Notice):
                self.note(note)

    def training_rows_among(self, rows: Dataset) -> int:
        """0 if the training rows are not kept."""
        from forestcli.score.overlap import rows_seen_in_training

        if (training := self.kept_training()) is None:
            return 0
        return rows_seen_in_training(rows, training.data, self.model.schema.group is not None)

    def warn_of_training_rows(self, rows: Dataset, harm: str) -> None:
        if seen := self.training_rows_among(rows):
            self.warn(
                f"{seen:,} of these {len(rows):,} rows are training rows, so {harm}. Pass fresh "
                "rows as --data."
            )

    def leading_features(self, most: int) -> list[int]:
        """By importance. Says so if there were more."""
        from forestcli.explain.importance import ranked_features

        ranked = ranked_features(self.model, self.kept_training(), self.workers)
        if len(ranked) > most:
            self.note(
                f"Only the {most} most important of {len(ranked):,} features are measured; --top "
                "changes that."
            )
        return ranked[:most]

    def note_sample(self, used: int, available: int) -> None:
        if used < available:
            self.note(
                f"This is measured on a sample of {used:,} of the {available:,} rows. "
                "--sample all uses every row."
            )

    @cached_property
    def row_encoder(self) -> RowEncoder:
        from forestcli.data.rows import RowEncoder

        return RowEncoder(self.model.schema)
