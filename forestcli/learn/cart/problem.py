"""What CART's growers share: ranks, weights, and the priors and losses turned into costs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Array, Floats, Ints
from forestcli.errors import UsageError
from forestcli.learn.fit import ranked
from forestcli.learn.ranks import RankedTable
from forestcli.learn.selection import Selection
from forestcli.model.cart import TreeSettings
from forestcli.model.task import Classification, Counts, Task
from forestcli.phrases import listed
from forestcli.threads import Workers


@dataclass(frozen=True, eq=False)
class Problem:
    table: RankedTable
    task: Task
    settings: TreeSettings
    weights: Floats
    targets: Floats  # on the scale of the answers
    # By class; None for regression.
    prior_ratios: Floats | None = None  # prior over share
    altered_priors: Floats | None = None  # the same, with the losses folded in, for choosing splits
    costs: Floats | None = None  # true class by predicted class
    exposures: Floats | None = None  # for counts, whose weights here leave them out

    @classmethod
    def of(cls, rows: Selection, settings: TreeSettings, workers: Workers) -> "Problem":
        table, weights, classes = ranked(rows, workers), rows.data.row_weights, rows.schema.classes
        targets = rows.data.targets
        if isinstance(rows.task, Counts):
            weights, exposures = rows.data.as_counts().row_weights, rows.data.row_exposures
            return cls(table, rows.task, settings, weights, targets, exposures=exposures)
        if not isinstance(rows.task, Classification):
            return cls(table, rows.task, settings, weights, targets)
        shares = np.array(rows.task.shares)
        priors = shares if settings.priors is None else _priors(settings.priors, classes)
        loss = 1 - np.eye(len(classes)) if settings.loss is None else _loss(settings.loss, classes)
        ratios = np.divide(priors, shares, out=np.zeros(len(classes)), where=shares > 0)
        altered = ratios
        if settings.loss is not None:
            class_costs = loss.sum(axis=1)
            altered = ratios * class_costs / (priors * class_costs).sum()
        costs = loss * ratios[:, None]
        return cls(table, rows.task, settings, weights, targets, ratios, altered, costs)

    def overall_rate(self, rows: Ints) -> float:
        """Of these rows, or of all if these have no events."""
        assert self.exposures is not None
        exposed = self.weights * self.exposures
        events = exposed * self.targets
        if events[rows].any():
            return float(events[rows].sum() / exposed[rows].sum())
        return float(events.sum() / exposed.sum())

    def errors(self, answers: Array, rows: Ints) -> Floats:
        """Each row's loss, with its exposure or the priors and the loss matrix counted in."""
        targets = self.targets[rows]
        if self.exposures is not None:
            return self.task.losses(answers, targets) * self.exposures[rows]
        if self.costs is None:
            return self.task.losses(answers, targets)
        return self.costs[targets.astype(np.intp), answers]


def _priors(given: Sequence[float], classes: tuple[str, ...]) -> Floats:
    priors = np.array(given)
    if len(priors) != len(classes) or not (priors > 0).all() or abs(priors.sum() - 1) > 1e-6:
        raise UsageError(
            f"--priors needs {len(classes)} positive numbers that add up to 1, for "
            f"{listed(classes)}."
        )
    return priors


def _loss(given: Sequence[Sequence[float]], classes: tuple[str, ...]) -> Floats:
    if [len(row) for row in given] == [len(classes)] * len(classes):
        loss = np.array(given)
        if (
            np.isfinite(loss).all()
            and (loss >= 0).all()
            and not loss.diagonal().any()
            and loss.any(axis=1).all()
        ):
            return loss
    raise UsageError(
        f"--loss needs a row for each of {listed(classes)}, with 0 on the diagonal, no negative "
        "cost, and some cost in every row, such as '0,1;2,0'."
    )
