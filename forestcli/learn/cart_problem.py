"""What CART's growers share: ranks, weights, and the priors and losses turned into costs."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats
from forestcli.errors import UsageError
from forestcli.learn.fit import ranked
from forestcli.learn.ranks import RankedTable
from forestcli.learn.rows import Selection
from forestcli.model.settings import TreeSettings
from forestcli.phrases import listed
from forestcli.threads import Workers


@dataclass(frozen=True, eq=False)
class Problem:
    table: RankedTable
    settings: TreeSettings
    weights: Floats
    # By class; None for regression.
    prior_ratios: Floats | None = None  # prior over share
    altered_priors: Floats | None = None  # the same, with the losses folded in, for choosing splits
    costs: Floats | None = None  # true class by predicted class

    @classmethod
    def of(cls, rows: Selection, settings: TreeSettings, workers: Workers) -> "Problem":
        table, weights, classes = ranked(rows, workers), rows.data.row_weights, rows.schema.classes
        if not classes:
            return cls(table, settings, weights)
        totals = np.bincount(rows.data.labels, weights, len(classes))
        shares = totals / totals.sum()
        priors = shares if settings.priors is None else _priors(settings.priors, classes)
        loss = 1 - np.eye(len(classes)) if settings.loss is None else _loss(settings.loss, classes)
        ratios = np.divide(priors, shares, out=np.zeros(len(classes)), where=shares > 0)
        stakes = loss.sum(axis=1)
        altered = ratios if settings.loss is None else ratios * stakes / (priors * stakes).sum()
        return cls(table, settings, weights, ratios, altered, loss * ratios[:, None])


def _priors(given: list[float], classes: tuple[str, ...]) -> Floats:
    priors = np.array(given)
    if len(priors) != len(classes) or not (priors > 0).all() or abs(priors.sum() - 1) > 1e-6:
        raise UsageError(
            f"--priors needs {len(classes)} positive numbers that add up to 1, for "
            f"{listed(classes)}."
        )
    return priors


def _loss(given: list[list[float]], classes: tuple[str, ...]) -> Floats:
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
