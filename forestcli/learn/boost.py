"""Fit boosted trees: members in step, each without one fold, stopped on their held-out loss."""

from dataclasses import replace
from typing import Any

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.kernels.bag import draw_bag
from forestcli.kernels.grow import Grower
from forestcli.learn.fit import new_model, ranked
from forestcli.learn.out_of_fold import with_out_of_fold
from forestcli.learn.ranks import RankedTable
from forestcli.learn.selection import Selection
from forestcli.model.boosted import Boosted, BoostSettings
from forestcli.model.forest import ForestSettings
from forestcli.model.links import LINKS
from forestcli.model.model import Model, Training, pack_bag
from forestcli.model.task import Task
from forestcli.model.trees import Trees, TreesBuilder, as_records
from forestcli.threads import Workers

_MOST_ROUNDS, _PATIENCE, _LEAST_HESSIAN = 3000, 50, 0.02


def _start(task: Task, data: Dataset) -> tuple[str, Floats]:
    """The link, and the margins of the best constant."""
    means = task.mean_scores(data, np.zeros(len(data), np.intp), 1)[0]
    if task.n_classes == 2:
        return "logit", np.log(means[1:] / means[0])
    if task.n_classes:
        return "softmax", np.log(np.maximum(means, 1e-9))  # earlier rows may lack a class
    return "identity", means


class _Member:
    def __init__(
        self, rows: Selection, table: RankedTable, settings: BoostSettings, in_bag: Any
    ) -> None:
        self._rows, self._settings, self.in_bag = rows, settings, in_bag
        name, offset = _start(rows.task, rows.data)
        self._link, self.margins = LINKS[name], np.tile(offset, (len(in_bag), 1))
        self._table = replace(
            table, targets=np.zeros(len(in_bag)), weights=np.ones(len(in_bag)), n_classes=0
        )
        limits = ForestSettings(1, settings.mtry, 1, settings.min_bucket, settings.max_depth)
        self._grower, self.trees = Grower(self._table, limits, np.zeros(1, np.uint8)), list[Trees]()

    def scores(self) -> Floats:
        return self._link(self.margins) if self._link else self.margins.copy()

    def boost(self) -> None:
        """A Newton step is a regression tree on -gradient / hessian, weighted by the hessian."""
        data, task, settings, scores = (
            self._rows.data,
            self._rows.task,
            self._settings,
            self.scores(),
        )
        n_margins, n = self.margins.shape[1], len(data)
        for margin in range(n_margins):
            output = margin + task.n_outputs - n_margins
            score, number = scores[:, output], len(self.trees)
            hessian = score * (1 - score) + _LEAST_HESSIAN if self._link else np.ones(n)
            self._table.targets[:] = (task.observed(data.targets, output) - score) / hessian
            np.multiply(hessian, data.row_weights, out=self._table.weights)
            bag = draw_bag(settings.seed, number, 0, n, round(settings.sample_fraction * n), False)
            bag = bag * self.in_bag if (bag * self.in_bag).any() else self.in_bag.astype(np.int32)
            nodes, pool, counts, weights, _ = self._grower.grow(bag, settings.seed, number, 0)
            records = as_records(nodes := nodes.copy())
            leaves = np.flatnonzero(records["code"] == 0)
            records["value"][leaves] *= settings.learning_rate
            tree = Trees.single(nodes.copy(), pool, counts, weights, 0)
            self.margins[:, margin] += tree.sums(data.values, Workers())[:, 0]
            if n_margins > 1:
                pairs = np.column_stack([np.full(len(leaves), margin), records["value"][leaves]])
                records["start"][leaves] = len(pool) + 2 * np.arange(len(leaves))
                records["length"][leaves] = 2
                tree = Trees.single(nodes, np.append(pool, pairs), counts, weights, n_margins)
            self.trees.append(tree)


def fit_boosted(rows: Selection, workers: Workers, **given: Any) -> tuple[Model, Training]:
    """given holds those of the settings that the user chose."""
    data, task, table = rows.data, rows.task, ranked(rows, workers)
    defaults = BoostSettings(
        _MOST_ROUNDS, 0.05, 6, max(len(rows.schema.features) // 3, 1), 10, 0.7, min(5, data.n_units)
    )
    settings = replace(defaults, **given)
    folds = data.deal_folds(settings.members, settings.seed)
    members = [_Member(rows, table, settings, folds != fold) for fold in range(settings.members)]
    losses: list[float] = []
    while len(losses) < settings.trees:
        workers.run(_Member.boost, members)
        scores = np.empty((len(data), task.n_outputs))
        for member in members:
            scores[~member.in_bag] = member.scores()[~member.in_bag]
        losses.append(data.mean(task.squared_errors(scores, data.targets)))
        if "trees" not in given and len(losses) - np.argmin(losses) > _PATIENCE:
            break
    rounds = given.get("trees") or int(np.argmin(losses)) + 1
    link, offset = _start(task, data)
    builder = TreesBuilder(members[0].trees[0].n_classes)
    for member in members:
        for tree in member.trees[: rounds * len(offset)]:
            builder.add(tree)
    boosted = Boosted(
        builder.finish(), settings=replace(settings, trees=rounds), offset=offset, link=link
    )
    bags = np.array([pack_bag(member.in_bag) for member in members])
    training = Training(data, bags, rows.holdout)
    model = new_model(rows, boosted)
    return with_out_of_fold(model, training, np.array(losses[:rounds]), workers), training
