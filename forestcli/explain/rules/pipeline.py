"""The stages from a model to its rule list."""

from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.rules.distil import distilled
from forestcli.explain.rules.estimate import optimism, stand_in
from forestcli.explain.rules.extract import DEPTH, candidates, extract, paths
from forestcli.explain.rules.measure import Measured, Measurer
from forestcli.explain.rules.search import ListSearch
from forestcli.explain.rules.terms import Simplifier
from forestcli.explain.rules.vocabulary import Vocabulary
from forestcli.model.conditions import Rule, merged
from forestcli.model.ensemble import Ensemble
from forestcli.model.metrics import ratio
from forestcli.model.model import Model, Training
from forestcli.model.rule_list import RuleList, rule_places
from forestcli.model.task import Classification
from forestcli.threads import Workers

MAX_RULES, MOST_REAL_ROWS = 25, 10_000


class Pipeline:
    def __init__(
        self,
        model: Model,
        training: Training,
        max_rules: int | None,
        max_len: int | None,
        seed: int,
        workers: Workers,
    ) -> None:
        self._model, self._training, self._data = model, training, training.data
        self._seed, self._workers = seed, workers
        self._max_rules, self._max_len = max_rules or MAX_RULES, max_len or DEPTH
        self._trees, self._n_levels = model.tree_model.additive.trees, model.schema.n_levels
        self._is_ensemble = isinstance(model.predictor, Ensemble)
        self._simplify = Simplifier(model.schema, self._data.values)
        self._chosen = sampled_rows(len(self._data), seed)

    def extracted(self) -> list[Rule]:
        depth = self._max_len if self._is_ensemble else None
        return extract(self._trees, self._n_levels, self._simplify, depth)

    def measured(self, rules: list[Rule], data: Dataset, prune: bool = False) -> Measured:
        """Without the rules that match no row."""
        measurer = Measurer(rules, data, self._model.task, self._workers)
        found = measurer.pruned() if prune else measurer.measured()
        return found.take(found.freq > 0)

    def selected(self) -> list[Rule]:
        return self.ordered().rules[:-1]

    def ordered(self) -> RuleList:
        return self._searched() if self._is_ensemble else self._leaves()

    def rule_list(self) -> Model:
        rules = self.ordered()
        if self._is_ensemble:
            rules = replace(rules, estimated_loss=self._estimated_loss(rules))
        return with_rules(self._model, rules, self._data)

    def _estimated_loss(self, rules: RuleList) -> float | None:
        task, data = self._model.task, self._data
        losses = task.losses(rules.answers_to(data.values), data.targets)
        if data.groups is None and len(data) >= 2 * MOST_REAL_ROWS:
            # Most rows were never searched, and a short list cannot learn them through the model.
            others = np.delete(np.arange(len(data)), self._chosen)
            return float(np.average(losses[others], weights=data.row_weights[others]))
        rise = optimism(rules, task, data.take(self._chosen), self._list_from, self._seed)
        return None if rise is None else data.mean(losses) + float(rise)

    def _list_from(self, data: Dataset) -> RuleList:
        model, training = stand_in(self._model, data, self._seed, self._workers)
        limits = self._max_rules, self._max_len
        return Pipeline(model, training, *limits, self._seed, self._workers).ordered()

    def _leaves(self) -> RuleList:
        """The else rule, for gaps and levels that training never had, answers as the root."""
        found = paths(self._trees, self._n_levels, self._simplify, None)
        if len(found) > 1:
            found.append(((), 0))
        at_nodes = self._model.tree_model.node_answers(0, self._model.task)
        answers = at_nodes.take(np.array([node for _, node in found], np.intp))
        return RuleList.of([tuple(map(self._simplify, merged(rule))) for rule, _ in found], answers)

    def _searched(self) -> RuleList:
        model, workers = self._model, self._workers
        vocabulary, rules = candidates(model, self._data, self._max_len)
        real = vocabulary.narrowed(self._data.take(self._chosen))
        if rules := self.measured(rules, real, prune=True).rules:
            rows = distilled(model, self._training, self._chosen, vocabulary, self._seed, workers)
            search = ListSearch(
                rules, rows, vocabulary, model.task, self._max_len, self._noise(), workers
            )
            rules = search.best_list(self._max_rules - 1)
        return self._answered_by_real_rows(
            [as_printed(rule, vocabulary, self._simplify) for rule in rules]
        )

    def _noise(self) -> float:
        """What one real row's chance error is worth, as a share of the loss without rules."""
        model, data = self._model, self._data
        unexplained = 0.5
        if model.oob and model.origin.baseline_loss:
            unexplained = min(model.oob.loss / model.origin.baseline_loss, 1)
        # The rows of one unit partly repeat each other.
        informative_rows = (len(data) * data.n_units) ** 0.5
        if isinstance(model.task, Classification):
            informative_rows *= model.origin.baseline_loss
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


def sampled_rows(n_rows: int, seed: int) -> Ints:
    """Those that a search looks at."""
    return np.sort(np.random.default_rng(seed).permutation(n_rows)[:MOST_REAL_ROWS])


def as_printed(rule: Rule, vocabulary: Vocabulary, simplify: Simplifier) -> Rule:
    """A narrowed rule in the model's own columns, with short thresholds."""
    terms = merged(rule)
    plainer = tuple(map(vocabulary.plainest, terms))
    if vocabulary.room(plainer) >= 0:
        terms = plainer
    return tuple(simplify.rounded(vocabulary.widened(term)) for term in terms)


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

    list_loss: float
    source_loss: float
    agreement: float  # the share of equal classes, or of the source's variance that is reproduced


def compare(listed: Model, source: Model, data: Dataset, workers: Workers) -> Comparison:
    task = source.task
    ours, theirs = (model.answers(data.values, workers) for model in (listed, source))
    echo = replace(data, targets=theirs.astype(float))
    unit = 1 if isinstance(task, Classification) else task.baseline_loss(echo)
    agreement = 1 - task.loss(ours, echo) / unit if unit > 0 else np.nan
    return Comparison(task.loss(ours, data), task.loss(theirs, data), agreement)
