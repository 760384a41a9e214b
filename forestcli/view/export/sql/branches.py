"""Trees and rules as CASE expressions."""

import math
from collections.abc import Sequence

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.schema import INFINITE, Schema
from forestcli.kernels.values import sum_upwards
from forestcli.model.conditions import Condition, Rule, decode_splits, splits_above
from forestcli.model.trees import LEFT, RIGHT, STAY, SurrogateTree, Trees
from forestcli.view.export.sql.dates import Moment, read_date, read_part, read_time
from forestcli.view.export.sql.levels import GAP, read_level
from forestcli.view.export.sql.numbers import read_number
from forestcli.view.export.sql.steps import Steps, case

_READERS = {"number": read_number, "category": read_level, "time": read_time}


class Features:
    """Reads a column when a condition first asks for it, so a table needs no others."""

    def __init__(self, steps: Steps, schema: Schema) -> None:
        self.schema, self._steps = schema, steps
        self._names: dict[int, str] = {}
        self._dates: dict[int, Moment] = {}

    def _date(self, feature: int) -> Moment:
        if feature not in self._dates:
            column = self.schema.features[feature]
            self._dates[feature] = read_date(self._steps, self.schema, column)
        return self._dates[feature]

    def _name(self, feature: int) -> str:
        if feature not in self._names:
            column = self.schema.features[feature]
            if column.source:
                date = self._date(self.schema.sources[feature])
                self._names[feature] = read_part(self._steps, column, date, GAP)
            elif column.kind == "date":
                self._names[feature] = self._date(feature).days
            else:
                self._names[feature] = _READERS[column.kind](self._steps, self.schema, column)
        return self._names[feature]

    def test(self, condition: Condition) -> str:
        name, sql = self._name(condition.feature), self._steps.dialect
        if condition.levels is not None:
            codes = {*condition.levels, GAP} if condition.missing else condition.levels
            n_codes = self.schema.n_levels[condition.feature] + 2
            if len(codes) in (0, n_codes):
                return "TRUE" if codes else "FALSE"
            if 2 * len(codes) <= n_codes:
                return sql.among(name, sorted(codes))
            return "NOT " + sql.among(name, sorted(set(range(GAP, n_codes - 1)) - codes))
        bounds = []
        if condition.low > -math.inf:
            # predict takes infinity for the largest double.
            low = condition.low if condition.low < INFINITE else math.inf
            bounds.append(f"{name} > {sql.number(low)}")
        if condition.high < INFINITE:
            bounds.append(f"{name} <= {sql.number(condition.high)}")
        test = " AND ".join(bounds) or f"{name} IS NOT NULL"
        return f"({test} OR {name} IS NULL)" if condition.missing else test


def rules_case(features: Features, rules: Sequence[Rule], answers: Sequence[str]) -> str:
    tests = (" AND ".join(map(features.test, rule)) or "TRUE" for rule in rules[:-1])
    return case(zip(tests, answers, strict=False), answers[-1])


class TreeCase:
    """Only the smaller branch is nested, which keeps any tree within the parsers' depth limits."""

    def __init__(self, features: Features, tree: Trees) -> None:
        self._features, self._tree = features, tree
        self._splits = splits_above(tree, features.schema.n_levels)
        self._children = tree.records["child"].tolist()
        self._sizes = self._subtree_sums(np.ones(len(tree.nodes)))

    def _subtree_sums(self, amounts: Floats) -> list[float]:
        sum_upwards(self._tree, 0, amounts)
        return list(amounts.tolist())

    def _test(self, node: int, side: int) -> str:
        tree, test = self._tree, self._features.test
        if not isinstance(tree, SurrogateTree):
            return test(self._splits[node].sides[side])
        splits = decode_splits(tree.splits_at(node), tree, self._features.schema.n_levels)
        ways = [(test(split.sides[way]), str(way)) for split in splits for way in (LEFT, RIGHT)]
        return f"{case(ways, str(tree.fallback[node]))} = {side}"

    def of(self, answers: Sequence[str], amounts: Floats | None = None) -> str:
        """Given each node's amount, branches that hold only zeros are not asked about."""
        matters = self._sizes if amounts is None else self._subtree_sums(np.abs(amounts))
        children, sizes = self._children, self._sizes

        def expression(node: int, indent: str) -> str:
            lines = []
            while (child := children[node]) != node and matters[node]:
                if self._tree.has_surrogates and self._tree.fallback[node] == STAY:
                    lines.append(f"WHEN {self._test(node, STAY)} THEN {answers[node]}")
                smaller = RIGHT if sizes[child + 1] < sizes[child] else LEFT
                nested = expression(child + smaller, indent + " ")
                lines.append(f"WHEN {self._test(node, smaller)} THEN {nested}")
                node = child + 1 - smaller
            if not lines:
                return answers[node]
            return f"\n{indent}".join(["CASE", *lines, f"ELSE {answers[node]} END"])

        return expression(0, "   ")
