"""The stages from a model to its rule list."""

from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.rules import Rule
from forestcli.explain.rules.extract import DEPTH, extract, paths
from forestcli.explain.rules.lessons import MOST_REAL_ROWS, lessons
from forestcli.explain.rules.measure import Measured, Measurer
from forestcli.explain.rules.search import ListSearch
from forestcli.explain.rules.terms import Simplifier
from forestcli.model.conditions import merged
from forestcli.model.model import Model, Prediction
from forestcli.model.rule_list import RuleList
from forestcli.threads import Workers

MAX_RULES = 25


class Pipeline:
    def __init__(
        self,
        model: Model,
        data: Dataset,
        max_rules: int | None,
        max_len: int | None,
        seed: int,
        workers: Workers,
    ) -> None:
        self._model, self._data, self._seed, self._workers = model, data, seed, workers
        self._max_rules, self._max_len = max_rules or MAX_RULES, max_len or DEPTH
        self._n_classes, self._n_levels = len(model.schema.classes), model.schema.n_levels
        self._simplify = Simplifier(model.schema, data.values)

    def extracted(self) -> list[Rule]:
        depth = self._max_len if self._model.kind == "forest" else None
        return extract(self._model.trees, self._n_levels, self._simplify, depth)

    def measured(self, rules: list[Rule], data: Dataset, prune: bool = False) -> Measured:
        """Without the rules that match no row.

        Regression prunes by relative error, which has no units.
        """
        measurer = Measurer(rules, data, self._n_classes, self._workers)
        found = measurer.pruned(relative=not self._n_classes) if prune else measurer.measured()
        return found.take(found.freq > 0)

    def selected(self) -> list[Rule]:
        return [tuple(rule) for rule in self._ordered().rules[:-1]]

    def _ordered(self) -> RuleList:
        return self._searched() if self._model.kind == "forest" else self._leaves()

    def rule_list(self) -> Model:
        listed = replace(
            self._model,
            predictor=self._ordered(),
            settings=None,
            oob=None,
            cart=None,
            intervals=None,
        )
        return replace(
            listed,
            predictor=remeasured(listed, self._data),
            origin=replace(listed.origin, pruned_at=None, tuning=[]),
        )

    def _tidy(self, rule: Rule) -> Rule:
        return tuple(self._simplify(condition) for condition in merged(rule))

    def _leaves(self) -> RuleList:
        """The else rule, for gaps and levels that training never had, answers as the root."""
        trees = self._model.trees
        rules, nodes = map(
            list, zip(*paths(trees, self._n_levels, self._simplify, None), strict=True)
        )
        if len(nodes) > 1:
            rules, nodes = [*rules, ()], [*nodes, 0]
        values = trees.node_values(0)
        labels = self._model.node_labels(values)
        return RuleList.of(
            [self._tidy(rule) for rule in rules],
            values[nodes],
            labels[nodes] if len(labels) else labels,
        )

    def _searched(self) -> RuleList:
        rules: list[Rule] = []
        if candidates := self.measured(
            self.extracted(), self._data.sample(MOST_REAL_ROWS, self._seed), prune=True
        ).rules:
            taught = lessons(self._model, self._data, self._seed, self._workers)
            search = ListSearch(
                candidates,
                taught,
                self._n_levels,
                self._n_classes,
                self._max_len,
                self._noise(),
                self._workers,
            )
            rules = [self._tidy(rule) for rule in search.best_list(self._max_rules - 1)]
        return self._answered_by_real_rows(rules)

    def _noise(self) -> float:
        """What one real row's chance error is worth, as a share of the loss without rules."""
        model = self._model
        unexplained = min(model.oob.loss / model.origin.baseline_loss, 1) if model.oob else 0.5
        informative_rows = len(self._data) * (model.origin.baseline_loss if self._n_classes else 1)
        return unexplained / max(informative_rows, 1)

    def _answered_by_real_rows(self, rules: list[Rule]) -> RuleList:
        """Each rule predicts from the real rows it catches; idle and redundant ones go."""
        while True:
            blank = RuleList.of([*rules, ()], np.zeros((len(rules) + 1, 1)), np.empty(0, np.int32))
            weights, values = self._means_by_place(
                blank.first_matches(self._data.values), len(rules) + 1
            )
            labels = self._model.decide(values).labels
            if (weights[:-1] == 0).any():
                rules = [rule for rule, weight in zip(rules, weights, strict=False) if weight]
            elif rules and (weights[-1] == 0 or (len(labels) and labels[-2] == labels[-1])):
                rules = rules[:-1]
            else:
                return replace(blank, values=values, labels=labels)

    def _means_by_place(self, places: Ints, n_places: int) -> tuple[Floats, Floats]:
        data, width = self._data, self._n_classes or 1
        weights = np.bincount(places, data.row_weights, n_places).astype(float)
        cells, amounts = (
            (places * width + data.labels, data.row_weights)
            if self._n_classes
            else (places, data.row_weights * data.targets)
        )
        sums = np.bincount(cells, amounts, n_places * width).reshape(n_places, width)
        return weights, sums / np.where(weights > 0, weights, 1)[:, None]


def remeasured(listed: Model, data: Dataset) -> RuleList:
    """With each rule's share of these rows, and its loss on them."""
    rules = listed.predictor
    assert isinstance(rules, RuleList)
    places, size = rules.first_matches(data.values), len(rules.values)
    weights = np.bincount(places, data.row_weights, size)
    losses = np.bincount(
        places, data.row_weights * listed.predict(data.values, Workers()).losses(data.targets), size
    )
    return replace(
        rules,
        freq=weights / weights.sum(),
        err=np.divide(losses, weights, out=np.full(size, np.nan), where=weights > 0),
    )


@dataclass(frozen=True)
class Comparison:
    """A list and its source on the same rows."""

    rows: int
    list_loss: float
    source_loss: float
    agreement: (
        float  # the share of equal classes, or of the source's variance that the list reproduces
    )


def _agreement(ours: Prediction, theirs: Prediction, weights: Floats) -> float:
    if len(ours.labels):
        return float(np.average(ours.labels == theirs.labels, weights=weights))
    answers = theirs.scores[:, 0]
    spread = np.average((answers - np.average(answers, weights=weights)) ** 2, weights=weights)
    return (
        float(1 - np.average(ours.losses(answers), weights=weights) / spread)
        if spread > 0
        else np.nan
    )


def compare(listed: Model, source: Model, data: Dataset, workers: Workers) -> Comparison:
    ours, theirs = (model.predict(data.values, workers) for model in (listed, source))
    list_loss, source_loss = (
        float(np.average(p.losses(data.targets), weights=data.weights)) for p in (ours, theirs)
    )
    return Comparison(len(data), list_loss, source_loss, _agreement(ours, theirs, data.row_weights))
