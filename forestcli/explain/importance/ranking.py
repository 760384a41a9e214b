"""Choose a measure, and rank the features by it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Columns, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.errors import UsageError
from forestcli.explain.importance.each_tree import tree_rises, trees_predict_alone
from forestcli.explain.importance.feature_sets import Groups
from forestcli.explain.importance.needless import needless_features, unused_features
from forestcli.explain.importance.related import limited_rises
from forestcli.explain.importance.splits import split_gains
from forestcli.explain.importance.whole_model import quick_rows
from forestcli.model.model import Model, Training
from forestcli.model.rule_list import RuleList
from forestcli.threads import Workers


@dataclass(frozen=True, eq=False)
class Importance:
    names: list[str]
    measure: str  # model or tree; or splits, if there were no rows to shuffle
    impurity: Floats
    scores: Floats  # (groups, 1 + classes): over all rows, then over each class's
    scaled: Floats  # R's %IncMSE or MeanDecreaseAccuracy; for splits, a percentage of the total
    errors: Floats | None = None
    rows: int = 0
    shuffles: int = 0
    limited: Sequence[str] = ()  # those that show the rise of their set of related features
    needless: Sequence[int] = ()  # the features that could all be dropped

    @property
    def order(self) -> Ints:
        return np.argsort(-self.scores[:, 0], kind="stable")

    def table(
        self, classes: Sequence[str], chosen: int | None = None, top: int | None = None
    ) -> Columns:
        """The most important first: over all rows, or over those of the chosen class."""
        at = 0 if chosen is None else chosen + 1
        order = np.argsort(-self.scores[:, at], kind="stable")[:top]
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


def importance(
    model: Model,
    rows: Dataset | Training | None,
    groups: Groups,
    seed: int,
    workers: Workers,
    measure: str = "model",
) -> Importance:
    """Shuffles a Training's out-of-bag rows, or a whole Dataset. With None, counts splits."""
    if measure == "tree" and not trees_predict_alone(model):
        raise UsageError(
            "--measure tree scores each tree alone, and this model's parts predict only together. "
            "Drop it."
        )
    by_feature = split_gains(model, workers)
    gains = groups.totals(by_feature)
    if rows is None:
        if model.trees.has_surrogates:
            by_feature = split_gains(model, workers, True)
        scores = groups.totals(by_feature)[:, None]
        unused = unused_features(model.schema, by_feature)
        percents = 100 * scores / (scores.sum() or 1)
        return Importance(groups.names, "splits", gains, scores, percents, needless=unused)
    measured = tree_rises if measure == "tree" else limited_rises
    rises = measured(model, rows, groups, seed, workers)
    scaled = rises.scaled
    if measure == "model" and trees_predict_alone(model):
        scaled = tree_rises(model, rows, groups, seed, workers).scaled
    alone, singly = rises, Groups.of(model.schema)
    if measure == "tree" or len(groups.names) < len(singly.names):
        alone = limited_rises(model, rows, singly, seed, workers, quick_rows(model))
    return Importance(
        groups.names,
        measure,
        gains,
        rises.means,
        scaled,
        rises.errors,
        rises.rows,
        rises.shuffles,
        [groups.names[group] for group in rises.limited],
        needless_features(model, rows, alone, seed, workers),
    )


@dataclass(frozen=True, eq=False)
class Leaders:
    """The most important features, in order."""

    features: Ints
    scores: Floats
    errors: Floats | None  # None if splits were counted, and nothing was shuffled

    @property
    def helpful(self) -> Ints:
        """Those whose importance is more than noise."""
        return self.features[self.scores > (0 if self.errors is None else 2 * self.errors)]


def leaders(model: Model, rows: Dataset | Training | None, most: int, workers: Workers) -> Leaders:
    """By importance's default measure, on a sample of a large table."""
    groups = Groups.of(model.schema)
    if rows is None:
        counted = importance(model, None, groups, 0, workers)
        order = counted.order[:most]
        return Leaders(order, counted.scores[order, 0], None)
    rises = limited_rises(model, rows, groups, 0, workers, quick_rows(model))
    order = np.argsort(-rises.means[:, 0], kind="stable")[:most]
    return Leaders(order, rises.means[order, 0], rises.errors[order, 0])


def ranked_features(model: Model, training: Training | None, workers: Workers) -> list[int]:
    """Most important first. Of a large table, a sample of the rows settles the order."""
    if isinstance(model.predictor, RuleList):
        return list(dict.fromkeys(c.feature for rule in model.predictor.rules for c in rule)) or [0]
    rows = None if model.oob is None else training
    return list(leaders(model, rows, len(model.schema.features), workers).features.tolist())
