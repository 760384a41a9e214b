"""An ordered list of if-then rules."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forestcli.arrays import Array, Floats, Ints
from forestcli.model.checks import require, within
from forestcli.model.conditions import Condition, Rule, first_matches
from forestcli.model.predictor import Predictor
from forestcli.model.task import Prediction, Task
from forestcli.threads import Workers


@dataclass(frozen=True, eq=False)
class RuleList(Predictor):
    """A row takes the first rule that it matches. The last rule has no conditions."""

    terms: Floats  # (conditions, 6): rule, feature, low, high, missing, number of levels or -1
    levels: Ints  # of the level conditions, end to end
    values: Floats  # (rules, outputs)
    predicted: Array  # each rule's mean or class
    freq: Floats  # the share of rows that reached and matched each rule, and their loss
    err: Floats
    estimated_loss: float | None = None  # on new rows

    kind, title = "rules", "rule list"

    @classmethod
    def of(cls, rules: list[Rule], prediction: Prediction) -> "RuleList":
        numbered = [(number, condition) for number, rule in enumerate(rules) for condition in rule]
        terms = [
            (n, c.feature, c.low, c.high, c.missing, -1 if c.levels is None else len(c.levels))
            for n, c in numbered
        ]
        levels = [level for _, condition in numbered for level in sorted(condition.levels or ())]
        return cls(
            np.array(terms, float).reshape(-1, 6),
            np.array(levels, np.int32),
            prediction.scores,
            prediction.answers,
            freq=np.zeros(len(rules)),
            err=np.zeros(len(rules)),
        )

    @cached_property
    def rules(self) -> list[Rule]:
        rules: list[list[Condition]] = [[] for _ in self.values]
        start = 0
        for rule, feature, low, high, missing, n_levels in self.terms.tolist():
            end = start + max(int(n_levels), 0)
            levels = None if n_levels < 0 else frozenset(self.levels[start:end].tolist())
            rules[int(rule)].append(Condition(int(feature), low, high, levels, bool(missing)))
            start = end
        return list(map(tuple, rules))

    def places(self, values: Floats) -> Ints:
        """The number of the rule that each row takes."""
        return rule_places(self.rules[:-1], values)

    def answers_to(self, values: Floats) -> Array:
        return self.predicted[self.places(values)]

    def scores(self, values: Floats, workers: Workers) -> Floats:
        return self.values[self.places(values)]

    def predict(self, values: Floats, task: Task, workers: Workers) -> Prediction:
        places = self.places(values)
        return task.reconsidered(Prediction(self.values[places], self.predicted[places]))

    def leaves(self, tree: int, values: Floats) -> Ints:
        return self.places(values)

    def estimated_figure(self, task: Task) -> tuple[str, float] | None:
        if self.estimated_loss is None:
            return None
        return "estimated_" + task.loss_name.lower().replace(" ", "_"), self.estimated_loss

    def thresholds(self, feature: int) -> Floats:
        ends = self.terms[self.terms[:, 1] == feature, 2:4]
        return np.unique(ends[np.isfinite(ends)])

    def check(self, n_levels: Ints, task: Task) -> None:
        size = len(self.predicted)
        require(size and self.values.shape == (size, task.n_outputs), "rule values")
        require(within(self.terms[:, 0], size) and within(self.terms[:, 1], len(n_levels)), "rules")
        task.check_answers(self.predicted)


def rule_places(rules: list[Rule], values: Floats) -> Ints:
    used = {condition.feature for rule in rules for condition in rule}
    columns = {feature: values[:, feature].copy() for feature in used}
    return first_matches(rules, lambda term: term.holds(columns[term.feature]), len(values))
