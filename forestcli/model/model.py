"""A fitted model, and the rows it was fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forestcli.arrays import Array, Bytes, Floats, Ints
from forestcli.data.calendar import is_derivable
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.errors import UsageError
from forestcli.kernels.predict import out_of_bag_rows
from forestcli.model.checks import require
from forestcli.model.count_intervals import CountIntervals
from forestcli.model.ensemble import Ensemble, OobReport
from forestcli.model.intervals import Intervals
from forestcli.model.predictor import Predictor, TreeModel
from forestcli.model.profile import Profile
from forestcli.model.task import Prediction, Task
from forestcli.model.trees import Trees
from forestcli.threads import Workers


@dataclass(frozen=True, eq=False)
class Check:
    """How a small model did on training rows that were kept from it, as new rows will be."""

    held_out: str  # "later" for the latest rows, "unseen" for whole values of the column
    column: str
    rows: int
    figures: Sequence[Sequence[Any]]  # [name, value], as Task.metrics gives them, and any cost
    start: str = ""  # the first time among later rows

    @property
    def metrics(self) -> dict[str, float | None]:
        return {figure[0]: figure[1] for figure in self.figures}


@dataclass(frozen=True, eq=False)
class Origin:
    """The training rows, in sum."""

    rows: int
    dropped_rows: int = 0
    holdout_rows: int = 0
    baseline_loss: float = 0.0
    left_out: Sequence[Sequence[str]] = ()  # [column, reason]
    warnings: Sequence[str] = ()  # what the fit's audit found in them
    checks: Sequence[Check] = ()
    tried: Sequence[Sequence[Any]] = ()  # by --model auto: [kind, squared error on held-out rows]
    tried_forward: bool = False  # those rows were the latest

    def check_metrics(self) -> dict[str, float | None]:
        """The checks' main figures, under names such as later_r2."""
        return {
            f"{check.held_out}_{name}": value
            for check in self.checks
            for name, value in {"rows": check.rows, **check.metrics}.items()
            if name in ("rows", "mse", "r2", "deviance", "d2", "error", "auc", "cost")
        }


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    task: Task
    predictor: Predictor
    origin: Origin
    profile: Profile
    intervals: Intervals | CountIntervals | None = None

    @property
    def tree_model(self) -> TreeModel:
        if not isinstance(self.predictor, TreeModel):
            raise UsageError(
                f"This needs a tree or a forest, and the model is a {self.predictor.title}. "
                "Name the model it came from."
            )
        return self.predictor

    @property
    def trees(self) -> Trees:
        return self.tree_model.trees

    @property
    def oob(self) -> OobReport | None:
        return self.predictor.oob if isinstance(self.predictor, Ensemble) else None

    @property
    def held_out_names(self) -> tuple[str, str]:
        """In short and in full, what it calls predictions of training rows made without them."""
        if isinstance(self.predictor, Ensemble):
            return self.predictor.held_out
        return "CV", "cross-validated"

    def predict(self, values: Floats, workers: Workers) -> Prediction:
        return self.predictor.predict(self._checked(values), self.task, workers)

    def answers(self, values: Floats, workers: Workers) -> Array:
        return self.predictor.answers(self._checked(values), self.task, workers)

    def _checked(self, values: Floats) -> Floats:
        require(values.shape[1:] == (len(self.schema.features),), "number of columns")
        return values

    def check(self) -> None:
        """Raise ValueError unless the parts, which may have come from any file, fit together."""
        n_levels, task = self.schema.n_levels, self.task
        require(task.n_classes == len(self.schema.classes), "classes")
        task.check()
        derived = [column for column in self.schema.features if column.source]
        require(all(is_derivable(self.schema, column) for column in derived), "calendar features")
        self.predictor.check(n_levels, task)
        blank = Profile.empty(self.profile.edges, n_levels)
        require(self.profile.edges.shape == (len(n_levels), blank.bins.shape[1] - 2), "profile")
        for name, array in vars(blank).items():
            require(getattr(self.profile, name).shape == array.shape, "profile")
        if self.intervals:
            self.intervals.check(n_levels)


@dataclass(frozen=True, eq=False)
class Training:
    data: Dataset
    bags: Bytes | None = None  # in-bag bits, as (members, rows / 8), if they are known
    holdout: Dataset | None = None

    def in_bag(self, rows: slice, n_trees: int) -> Bytes:
        """0 or 1, as (trees, rows). Where bags are unknown, no row counts as out of bag."""
        if self.bags is None:
            return np.ones((n_trees, rows.stop - rows.start), np.uint8)
        packed = self.bags[:, rows.start // 8 : (rows.stop + 7) // 8]
        bits = np.unpackbits(packed, axis=1, bitorder="little")
        return bits[:, rows.start % 8 :][:, : rows.stop - rows.start]

    def out_of_bag(self, tree: int) -> Ints:
        assert self.bags is not None
        return out_of_bag_rows(self.bags[tree], len(self.data))

    def check(self, model: Model) -> None:
        for data in (self.data, self.holdout):
            if data is not None:
                _check_rows(data, model.schema.n_levels, model.task)
        if self.bags is not None or model.oob:
            shape = (model.tree_model.additive.divisor, (len(self.data) + 7) // 8)
            require(self.bags is not None and self.bags.shape == shape, "bags")


def _check_rows(data: Dataset, n_levels: Ints, task: Task) -> None:
    require(len(data) and data.values.shape == (len(data), len(n_levels)), "rows")
    for part in (data.targets, data.weights, data.folds, data.groups, data.exposures):
        require(part is None or part.shape == (len(data),), "rows")
    task.check_answers(data.targets)
    codes = data.values[:, n_levels > 0]
    require(not ((codes < 0) | (codes > n_levels[n_levels > 0])).any(), "levels")


def pack_bag(draws: Ints) -> Bytes:
    return np.packbits(draws > 0, bitorder="little")
