"""An ordered list of if-then rules: the second kind of predictor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.model.conditions import Condition
from forestcli.threads import Workers


@dataclass(frozen=True, eq=False)
class RuleList:
    """A row takes the first rule that it matches. The last rule has no conditions."""

    terms: Floats  # (conditions, 6): rule, feature, low, high, missing, number of levels or -1
    levels: Ints  # of the level conditions, end to end
    values: Floats  # (rules, outputs)
    labels: Ints  # each rule's class; empty for regression
    freq: Floats  # the share of rows that reached and matched each rule, and their loss
    err: Floats

    @classmethod
    def of(cls, rules: list[tuple[Condition, ...]], values: Floats, labels: Ints) -> "RuleList":
        numbered = [(number, condition) for number, rule in enumerate(rules) for condition in rule]
        terms = [
            (n, c.feature, c.low, c.high, c.missing, -1 if c.levels is None else len(c.levels))
            for n, c in numbered
        ]
        levels = [level for _, condition in numbered for level in sorted(condition.levels or ())]
        return cls(
            np.array(terms, float).reshape(-1, 6),
            np.array(levels, np.int32),
            values,
            labels,
            *np.zeros((2, len(rules))),
        )

    @cached_property
    def rules(self) -> list[list[Condition]]:
        rules: list[list[Condition]] = [[] for _ in self.values]
        start = 0
        for rule, feature, low, high, missing, n_levels in self.terms.tolist():
            end = start + max(int(n_levels), 0)
            levels = None if n_levels < 0 else frozenset(self.levels[start:end].tolist())
            rules[int(rule)].append(Condition(int(feature), low, high, levels, bool(missing)))
            start = end
        return rules

    def first_matches(self, table: Floats) -> Ints:
        used = {condition.feature for rule in self.rules for condition in rule}
        columns = {feature: table[:, feature].copy() for feature in used}
        found = np.full(len(table), len(self.rules) - 1)
        for number in range(len(self.rules) - 2, -1, -1):
            matches = np.ones(len(table), bool)
            for condition in self.rules[number]:
                matches &= condition.holds(columns[condition.feature])
            found[matches] = number
        return found

    def predict(self, table: Floats, workers: Workers) -> Floats:
        return self.values[self.first_matches(table)]
