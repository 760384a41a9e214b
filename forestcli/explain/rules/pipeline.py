"""The stages from a model to its rule list."""

from dataclasses import dataclass, replace

import numpy as np

from forestcli.data.dataset import Dataset
from forestcli.explain.rules.distil import MOST_REAL_ROWS, distilled
from forestcli.explain.rules.extract import DEPTH, extract, paths
from forestcli.explain.rules.measure import Measured, Measurer
from forestcli.explain.rules.search import ListSearch
from forestcli.explain.rules.terms import Simplifier
from forestcli.model.conditions import Rule, merged
from forestcli.model.ensemble import Ensemble
from forestcli.model.metrics import ratio
from forestcli.model.model import Model
from forestcli.model.rule_list import RuleList, rule_places
from forestcli.model.task import Classification, Prediction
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
        self._n_classes, self._n_levels = model.task.n_classes, model.schema.n_levels
        self._is_ensemble = isinstance(model.predictor, Ensemble)
        self._simplify = Simplifier(model.schema, data.values)

    def extracted(self) -> list[Rule]:
        depth = self._max_len if self._is_ensemble else None
        return extract(self._model.trees, self._n_levels, self._simplify, depth)

    def measured(self, rules: list[Rule], data: Dataset, prune: bool = False) -> Measured:
        """Without the rules that match no row.

        Regression prunes by relative error, which has no units.
        """
        measurer = Measurer(rules, data, self._n_classes, self._workers)
        found = measurer.pruned(relative=not self._n_classes) if prune else measurer.measured()
        return found.take(found.freq > 0)

    def selected(self) -> list[Rule]:
        return self._ordered().rules[:-1]

    def _ordered(self) -> RuleList:
        return self._searched() if self._is_ensemble else self._leaves()

    def rule_list(self) -> Model:
        return with_rules(self._model, self._ordered(), self._data)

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
        at_nodes = self._model.tree_model.node_answers(0, self._model.task)
        answers = Prediction(at_nodes.scores[nodes], at_nodes.answers[nodes])
        return RuleList.of([self._tidy(rule) for rule in rules], answers)

    def _searched(self) -> RuleList:
        rules: list[Rule] = []
        if candidates := self.measured(
            self.extracted(), self._data.sample(MOST_REAL_ROWS, self._seed), prune=True
        ).rules:
            examples = distilled(self._model, self._data, self._seed, self._workers)
            search = ListSearch(
                candidates,
                examples,
                self._n_levels,
                self._model.task,
                self._max_len,
                self._noise(),
                self._workers,
            )
            rules = [self._tidy(rule) for rule in search.best_list(self._max_rules - 1)]
        return self._answered_by_real_rows(rules)

    def _noise(self) -> float:
        """What one real row's chance error is worth, as a share of the loss without rules."""
        model = self._model
        unexplained = 0.5
        if model.oob and model.origin.baseline_loss:
            unexplained = min(model.oob.loss / model.origin.baseline_loss, 1)
        informative_rows = len(self._data) * (model.origin.baseline_loss if self._n_classes else 1)
        return unexplained / max(informative_rows, 1)

    def _answered_by_real_rows(self, rules: list[Rule]) -> RuleList:
        """Each rule predicts from the real rows it catches; idle and redundant ones go."""
        task, data = self._model.task, self._data
        while True:
            places = rule_places(rules, data.values)
            weights = np.bincount(places, data.row_weights, len(rules) + 1)
            prediction = task.decide(task.mean_scores(data, places, len(rules) + 1))
            answers = prediction.answers
            if (weights[:-1] == 0).any():
                rules = [rule for rule, weight in zip(rules, weights, strict=False) if weight]
            elif rules and (weights[-1] == 0 or answers[-2] == answers[-1]):
                rules = rules[:-1]
            else:
                return RuleList.of([*rules, ()], prediction)


def with_rules(source: Model, rules: RuleList, data: Dataset) -> Model:
    """The list as a model of its own, with each rule's freq and err on these rows."""
    places, size = rules.places(data.values), len(rules.predicted)
    losses = source.task.losses(rules.predicted[places], data.targets)
    weights, totals = (np.bincount(places, data.row_weights * part, size) for part in (1, losses))
    measured = replace(rules, freq=weights / weights.sum(), err=ratio(totals, weights))
    return replace(source, predictor=measured, intervals=None)


@dataclass(frozen=True)
class Comparison:
    """A list and its source on the same rows."""

    rows: int
    list_loss: float
    source_loss: float
    agreement: float  # the share of equal classes, or of the source's variance that is reproduced


def compare(listed: Model, source: Model, data: Dataset, workers: Workers) -> Comparison:
    task = source.task
    ours, theirs = (model.answers(data.values, workers) for model in (listed, source))
    echo = replace(data, targets=theirs.astype(float))
    unit = 1 if isinstance(task, Classification) else task.baseline_loss(echo)
    agreement = 1 - task.loss(ours, echo) / unit if unit > 0 else np.nan
    return Comparison(len(data), task.loss(ours, data), task.loss(theirs, data), agreement)
