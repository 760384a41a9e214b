"""How a list will do on new rows.

A list inherits what its forest learned from every row, so holding rows back from the search alone
would flatter it. Each fold therefore gets a small forest of its own, and a list made from that.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from forestcli.data.dataset import Dataset
from forestcli.learn.fit import ranked
from forestcli.learn.forest import grow_forest
from forestcli.learn.forest_fit import forest_settings
from forestcli.learn.selection import Selection
from forestcli.model.forest import Forest
from forestcli.model.model import Model, Training
from forestcli.model.rule_list import RuleList
from forestcli.model.task import Task
from forestcli.threads import Workers

_FOLDS, _ENOUGH_HELD_ROWS = 5, 1_000
_LEAST_TREES, _MOST_TREES = 10, 100


def stand_in(model: Model, data: Dataset, seed: int, workers: Workers) -> tuple[Model, Training]:
    """A forest that knows only these rows. One for each fold costs about as much as the model."""
    task, size = model.task, len(model.tree_model.additive.trees)
    trees = min(max(size // _FOLDS, _LEAST_TREES), _MOST_TREES)
    rows = Selection(model.schema, task, data)
    settings = forest_settings(rows, {"trees": trees, "seed": seed})
    grown = grow_forest(data, ranked(rows, workers), settings, task, workers)
    forest = Forest(grown.trees, grown.tally.report(grown.trees), settings=settings, link=task.link)
    return replace(model, predictor=forest, intervals=None), Training(data, grown.bags)


def optimism(
    final: RuleList, task: Task, data: Dataset, make_list: Callable[[Dataset], RuleList], seed: int
) -> float | None:
    """How much worse than the final list the folds' lists do, on the rows held back from them.

    As a difference on the same rows it is steady, so a large table needs only some of the folds.
    """
    if data.n_units < _FOLDS:
        return None
    folds = data.deal_folds(_FOLDS, seed)
    rise = weight = 0.0
    for fold in range(_FOLDS):
        held = data.take(folds == fold)
        losses = [
            task.loss(rules.answers_to(held.values), held)
            for rules in (make_list(data.take(folds != fold)), final)
        ]
        rise += (losses[0] - losses[1]) * held.row_weights.sum()
        weight += held.row_weights.sum()
        if np.count_nonzero(folds <= fold) >= _ENOUGH_HELD_ROWS:
            break
    return max(rise / weight, 0.0)
