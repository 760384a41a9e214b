"""Which features a model relies on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Columns, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.errors import UsageError
from forestcli.kernels.permute import loss_rises, shuffled
from forestcli.model.cart import Cart
from forestcli.model.model import Model, Training
from forestcli.model.rule_list import RuleList
from forestcli.phrases import no_formula, quoted
from forestcli.threads import Workers

SINGLE_TREE_SHUFFLES = 10
_RANKING_WALKS = 500_000


@dataclass(frozen=True, eq=False)
class Groups:
    """Features that are shuffled together. Most groups are one feature."""

    names: list[str]
    of_feature: Ints

    @classmethod
    def of(cls, schema: Schema, joined: Sequence[Sequence[int]] = ()) -> "Groups":
        listed = [feature for group in joined for feature in group]
        for feature in listed:
            if listed.count(feature) > 1:
                raise UsageError(
                    f"{quoted(schema.names[feature])} is in --group twice. "
                    "Give each feature one group."
                )
        groups = sorted(
            [*map(list, joined), *([f] for f in range(len(schema.names)) if f not in listed)]
        )
        of_feature = np.zeros(len(schema.names), np.int32)
        for number, group in enumerate(groups):
            of_feature[group] = number
        names = ["+".join(schema.names[feature] for feature in group) for group in groups]
        for number, group in enumerate(groups):
            if len(group) > 1:
                names[number] = no_formula(names[number])
        return cls(names, of_feature)

    def totals(self, by_feature: Floats) -> Floats:
        return np.bincount(self.of_feature, by_feature).astype(float)


@dataclass(frozen=True, eq=False)
class Importance:
    names: list[str]
    impurity: Floats
    # Without shuffling, scores holds rpart's measure or the impurity again, and errors is None.
    scores: Floats  # (groups, 1 + classes): over all rows, then over each class's
    errors: Floats | None
    rows: int = 0

    @property
    def scaled(self) -> Floats:
        """R's %IncMSE or MeanDecreaseAccuracy; without shuffling, a percentage of the total."""
        if self.errors is None:
            return 100 * self.scores / (self.scores.sum() or 1)
        return self.scores / np.where(self.errors < np.finfo(float).eps, 1, self.errors)

    @property
    def order(self) -> Ints:
        return np.argsort(-self.scores[:, 0], kind="stable")

    def table(self, classes: Sequence[str], chosen: int | None = None) -> Columns:
        """The most important first: over all rows, or over those of the chosen class."""
        at = 0 if chosen is None else chosen + 1
        order = np.argsort(-self.scores[:, at], kind="stable")
        scores, scaled = self.scores[order], self.scaled[order]
        table: Columns = {
            "feature": [self.names[i] for i in order],
            "importance": scores[:, at],
            "std_error": np.full(len(order), np.nan),
            "scaled": scaled[:, at],
            "impurity": self.impurity[order],
        }
        if self.errors is None:
            return table
        table["std_error"] = self.errors[order, at]
        if chosen is not None:
            return table | {"class": [classes[chosen]] * len(order)}
        for measure, by_class in (("importance", scores), ("scaled", scaled)):
            table |= {f"{measure}_{name}": by_class[:, k + 1] for k, name in enumerate(classes)}
        return table


def split_gains(model: Model, workers: Workers, with_surrogates: bool = False) -> Floats:
    """By feature: R's IncNodePurity or MeanDecreaseGini, or rpart's score."""
    n_features, trees = len(model.schema.features), model.trees
    if isinstance(model.predictor, Cart):
        return model.predictor.importance(n_features, with_surrogates)

    def of_tree(index: int) -> Floats:
        return np.bincount(trees.tree(index).features, trees.gains(index), n_features).astype(float)

    return np.sum(list(workers.map(of_tree, range(len(trees)))), axis=0) / len(trees)


def _mean_rises(sums: Floats, data: Dataset, rows: Ints, n_classes: int) -> Floats:
    """From sums by true class to means, over all rows and then each class's."""
    labels = data.targets[rows].astype(np.intp) if n_classes else np.zeros(len(rows), np.intp)
    weights = np.bincount(
        labels, None if data.weights is None else data.weights[rows], sums.shape[1]
    )
    sums = np.column_stack([sums.sum(axis=1), sums[:, :n_classes]])
    totals = np.append(weights.sum(), weights[:n_classes])
    return sums / np.where(totals > 0, totals, 1)


def _forest_rises(
    model: Model, index: int, data: Dataset, rows: Ints, groups: Groups, donors: Ints
) -> Floats:
    outputs = np.ascontiguousarray(model.tree_model.node_answers(index, model.task).answers, float)
    return loss_rises(
        model.trees, index, outputs, data, rows, donors, groups.of_feature, len(groups.names)
    )


def _predicted_rises(model: Model, data: Dataset, groups: Groups, donors: Ints) -> Floats:
    """Surrogates let one feature stand in for another, so CART is simply asked again."""
    values, one_thread = data.values.copy(), Workers()
    own = model.task.losses(model.answers(values, one_thread), data.targets)
    labels = data.labels if model.task.n_classes else np.zeros(len(data), np.intp)
    sums = np.zeros((len(groups.names), model.trees.n_outputs))
    for group in np.unique(groups.of_feature[split_gains(model, one_thread, True) > 0]):
        features = np.flatnonzero(groups.of_feature == group)
        values[:, features] = data.values[:, features][donors]
        rises = model.task.losses(model.answers(values, one_thread), data.targets) - own
        sums[group] = np.bincount(labels, rises * data.row_weights, sums.shape[1])
        values[:, features] = data.values[:, features]
    return sums


def _permutation(
    model: Model, rows: Dataset | Training, groups: Groups, trials: int, seed: int, workers: Workers
) -> tuple[Floats, Floats]:
    """The mean and standard error of single trees' rises in loss.

    One shuffle serves all of a tree's groups.
    """
    data = rows.data if isinstance(rows, Training) else rows

    def trial(number: int) -> Floats:
        index = number % len(model.trees)
        chosen = (
            rows.out_of_bag(index)
            if isinstance(rows, Training)
            else np.arange(len(data), dtype=np.int32)
        )
        donors = shuffled(chosen, seed, number)
        sums = (
            _predicted_rises(model, data, groups, donors)
            if model.trees.has_surrogates
            else _forest_rises(model, index, data, chosen, groups, donors)
        )
        return _mean_rises(sums, data, chosen, model.task.n_classes)

    total = squares = np.zeros(1)
    for rises in workers.map(trial, range(trials), "Shuffling"):
        total, squares = total + rises, squares + rises**2
    mean = total / trials
    return mean, np.sqrt(np.maximum(squares / trials - mean**2, 0) / trials)


def importance(
    model: Model, rows: Dataset | Training | None, groups: Groups, seed: int, workers: Workers
) -> Importance:
    """Shuffles a Training's out-of-bag rows, or a whole Dataset. With None, counts splits."""
    gains = split_gains(model, workers)
    if rows is None:
        scores = split_gains(model, workers, True) if model.trees.has_surrogates else gains
        return Importance(groups.names, groups.totals(gains), groups.totals(scores)[:, None], None)
    trials = len(model.trees) if len(model.trees) > 1 else SINGLE_TREE_SHUFFLES
    n_rows = len(rows.data if isinstance(rows, Training) else rows)
    return Importance(
        groups.names,
        groups.totals(gains),
        *_permutation(model, rows, groups, trials, seed, workers),
        n_rows,
    )


def ranked_features(model: Model, training: Training | None, workers: Workers) -> list[int]:
    """Most important first. On a large forest the first trees settle the order."""
    if isinstance(model.predictor, RuleList):
        return list(dict.fromkeys(c.feature for rule in model.predictor.rules for c in rule)) or [0]
    groups = Groups.of(model.schema)
    if training is None or model.oob is None:
        return list(importance(model, None, groups, 0, workers).order.tolist())
    trials = min(len(model.trees), max(_RANKING_WALKS // len(training.data), 4))
    rises, _ = _permutation(model, training, groups, trials, 0, workers)
    return list(np.argsort(-rises[:, 0], kind="stable").tolist())
