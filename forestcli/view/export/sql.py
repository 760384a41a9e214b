"""A model as one SQLite query."""

import math
from collections.abc import Collection

import numpy as np

from forestcli.arrays import Array, Floats
from forestcli.data.cells import NUMBER_GAPS
from forestcli.data.names import PLAIN_NUMBER, loosely
from forestcli.data.schema import SECONDS_PER_DAY, Column
from forestcli.errors import UsageError
from forestcli.kernels.values import sum_upwards
from forestcli.model.conditions import Condition, Split, decode_splits, splits_above
from forestcli.model.ensemble import Ensemble
from forestcli.model.links import Log, Logit
from forestcli.model.model import Model
from forestcli.model.rule_list import RuleList
from forestcli.model.task import Classification
from forestcli.model.trees import LEFT, RIGHT, STAY, SurrogateTree, Trees

# SQLite allows 1,000 terms in a sum, and 127 arguments to max.
MOST_TREES, MOST_CLASSES, MOST_NODES = 500, 100, 200_000
_JULIAN_DAY_OF_1970 = 2440587.5
_CALENDAR = {
    "hour": "CAST(strftime('%H', {}) AS INTEGER)",
    "weekday": "substr('SunMonTueWedThuFriSat', 1 + 3 * strftime('%w', {}), 3)",
    "month": "CAST(strftime('%m', {}) AS INTEGER)",
}


def _name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _number(value: float) -> str:
    return repr(float(value)) if math.isfinite(value) else "-9e999" if value < 0 else "9e999"


def _value(column: Column, source: str, numeric_levels: bool) -> str:
    """A feature from a cell that is no gap."""
    if column.source:
        return _CALENDAR[column.part].format(f"julianday({source})")
    if column.kind == "number":
        value = f"CAST(replace(lower({source}), 'inf', '9e999') AS REAL)"
        return f"iif(typeof({source}) = 'text', {value}, {source})"
    if column.kind == "time":
        # SQLite reads only HH:MM and HH:MM:SS; a time alone falls on 2000-01-01.
        padded = f"iif(trim({source}) LIKE '_:%', '0', '') || trim({source})"
        return f"round((julianday({padded}) - 2451544.5) * {SECONDS_PER_DAY}, 3) / 3600"
    if column.kind == "date":
        days = f"julianday({source}) - {_JULIAN_DAY_OF_1970}"
        return f"round(({days}) * {SECONDS_PER_DAY}, 3) / {SECONDS_PER_DAY}"
    return f"CAST({source} AS REAL)" if numeric_levels else f"trim({source})"


def _within(name: str, low: float, high: float) -> str:
    bounds = []
    if low > -math.inf:
        bounds.append(f"{name} > {_number(low)}")
    if high < math.inf:
        bounds.append(f"{name} <= {_number(high)}")
    return " AND ".join(bounds) or f"{name} IS NOT NULL"


def _among(name: str, keys: list[str], levels: Collection[int]) -> str:
    """The level after the last key stands for all unseen ones."""
    if len(keys) in levels:
        others = ", ".join(key for level, key in enumerate(keys) if level not in levels)
        return f"{name} NOT IN ({others})" if others else f"{name} IS NOT NULL"
    listed = ", ".join(keys[level] for level in sorted(levels))
    return f"{name} IN ({listed})" if listed else "0"


class _Query:
    def __init__(self, model: Model, table: str) -> None:
        self._model, self._schema, self._table = model, model.schema, table
        self._used: set[int] = set()
        self._keys = [self._level_keys(column) for column in model.schema.features]

    @staticmethod
    def _level_keys(column: Column) -> tuple[bool, list[str]]:
        """Levels that are distinct numbers compare as numbers, however the table holds them."""
        plain = all(
            PLAIN_NUMBER.fullmatch(level) and len(level) < 16 and "," not in level
            for level in column.levels
        )
        if plain and len(set(map(loosely, column.levels))) == len(column.levels):
            return True, [_number(float(level)) for level in column.levels]
        return False, [_text(level) for level in column.levels]

    def _cleaned(self, feature: int) -> str:
        """A table loaded straight from CSV holds text, with empty cells for gaps."""
        column = self._schema.features[feature]
        held = self._schema.sources.get(feature, feature)
        source = f"{self._table}.{_name(self._schema.names[held])}"
        gaps = ", ".join(map(_text, self._gaps(held)))
        value = _value(column, source, numeric_levels=self._keys[feature][0])
        return f"CASE WHEN trim({source}) NOT IN ({gaps}) THEN {value} END AS {_name(column.name)}"

    def _gaps(self, feature: int) -> list[str]:
        column, (numeric, _) = self._schema.features[feature], self._keys[feature]
        spellings = ("NA", "#N/A") if column.kind == "category" and not numeric else NUMBER_GAPS
        markers = self._schema.markers(column.name)
        return [text for text in ("", *spellings, *markers) if text not in column.levels]

    def _condition(self, condition: Condition) -> str:
        self._used.add(condition.feature)
        name, keys = _name(self._schema.names[condition.feature]), self._keys[condition.feature][1]
        if condition.levels is None:
            test = _within(name, condition.low, condition.high)
        else:
            test = _among(name, keys, condition.levels)
        return f"({test} OR {name} IS NULL)" if condition.missing else test

    def _tests(self, tree: Trees, node: int, split: Split) -> dict[int, str]:
        """What sends a row each way that it can go."""
        if not isinstance(tree, SurrogateTree):
            return {side: self._condition(split.sides[side]) for side in (LEFT, RIGHT)}
        splits = decode_splits(tree.splits_at(node), tree, self._schema.n_levels)
        branches = " ".join(
            f"WHEN {self._condition(s.sides[side])} THEN {side}"
            for s in splits
            for side in (LEFT, RIGHT)
        )
        return {
            side: f"CASE {branches} ELSE {tree.fallback[node]} END = {side}"
            for side in {LEFT, RIGHT, int(tree.fallback[node])}
        }

    def tree(self, tree: Trees, answers: list[str], is_worth_asking: Floats) -> str:
        """Only the smaller branch is nested, which keeps any tree within SQLite's depth limit."""
        sizes, children = np.ones(len(tree.nodes)), tree.records["child"]
        sum_upwards(tree, 0, sizes)
        splits = splits_above(tree, self._schema.n_levels)

        def expression(node: int, indent: str) -> str:
            lines = []
            while children[node] != node and is_worth_asking[node]:
                tests, child = self._tests(tree, node, splits[node]), int(children[node])
                smaller = RIGHT if sizes[child + 1] < sizes[child] else LEFT
                if STAY in tests:
                    lines.append(f"WHEN {tests[STAY]} THEN {answers[node]}")
                lines.append(
                    f"WHEN {tests[smaller]} THEN {expression(child + smaller, indent + '  ')}"
                )
                node = child + 1 - smaller
            return (
                f"\n{indent}  ".join(["CASE", *lines, f"ELSE {answers[node]} END"])
                if lines
                else answers[node]
            )

        return expression(0, "  ")

    def _answers(self, answers: Array) -> list[str]:
        decoded = self._model.task.decoded(answers)
        return [_text(answer) if isinstance(answer, str) else _number(answer) for answer in decoded]

    def _margin(self, output: int) -> str:
        additive, terms = self._model.tree_model.additive, []
        for tree in map(additive.trees.tree, range(len(additive.trees))):
            values = tree.node_values(0)[:, output]
            counts = np.ones(len(values))
            if tree.n_classes:  # most branches add nothing to any one class
                counts = np.abs(values)
                sum_upwards(tree, 0, counts)
            terms.append(self.tree(tree, [_number(value) for value in values], counts))
        margin = "(" + "\n  + ".join(terms) + f") / {_number(additive.divisor)}"
        offset = np.broadcast_to(additive.offset, additive.trees.n_classes or 1)[output]
        return f"{margin} + {_number(offset)}" if offset else margin

    def _merit(self, label: int) -> str:
        """Largest for the class that is chosen. Boosted margins are logs, so weights add."""
        link, weight = (
            self._model.tree_model.additive.link,
            self._model.task.decision_weights[label],
        )
        if link is None:
            return (
                self._margin(label) if weight == 1 else f"{self._margin(label)} * {_number(weight)}"
            )
        if isinstance(link, Logit):
            return f"{self._margin(0) if label else 0} + {_number(math.log(weight))}"
        return f"{self._margin(label)} + {_number(math.log(weight))}"

    def _inputs(self) -> str:
        return "(SELECT\n  " + (",\n  ".join(map(self._cleaned, sorted(self._used))) or "1") + ")"

    def prediction(self) -> str:
        predictor, classes = self._model.predictor, self._schema.classes
        if isinstance(predictor, RuleList):
            *answers, otherwise = self._answers(predictor.predicted)
            lines = [
                f"WHEN {' AND '.join(map(self._condition, rule))} THEN {answer}"
                for rule, answer in zip(predictor.rules, answers, strict=False)
            ]
            body = "\n    ".join(["CASE", *lines, f"ELSE {otherwise} END"]) if lines else otherwise
        elif len(self._model.trees) == 1:
            at_nodes = self._model.tree_model.node_answers(0, self._model.task).answers
            body = self.tree(self._model.trees, self._answers(at_nodes), np.ones(len(at_nodes)))
        elif not isinstance(self._model.task, Classification):
            body = self._margin(0)
            if isinstance(self._model.tree_model.additive.link, Log):
                body = f"exp({body})"
        else:
            means = ",\n  ".join(f"{self._merit(k)} AS p{k}" for k in range(len(classes)))
            choices = " ".join(f"WHEN p{k} THEN {_text(name)}" for k, name in enumerate(classes))
            top = ", ".join(f"p{k}" for k in range(len(classes)))
            return (
                f"SELECT CASE max({top}) {choices} END FROM (SELECT\n  {means}\nFROM "
                f"{self._inputs()})"
            )
        return f"SELECT\n  {body}\nFROM {self._inputs()}"


def to_sql(model: Model, table: str) -> str:
    if isinstance(model.predictor, Ensemble):
        _require_within_limits(model.trees)
    source = "data" if table == "data" else _name(table)
    answer = f"({_Query(model, source).prediction()})"
    if exposure := model.schema.exposure:
        size = f"CAST(nullif(trim({source}.{_name(exposure.name)}), '') AS REAL)"
        rates = f"(SELECT *, {answer} AS predicted_rate FROM {source}) AS {source}"
        return f"SELECT *, predicted_rate * {size} AS prediction FROM {rates};\n"
    return f"SELECT *, {answer} AS prediction FROM {source};\n"


def _require_within_limits(trees: Trees) -> None:
    if len(trees) > 1 and (
        len(trees) > MOST_TREES or trees.n_classes > MOST_CLASSES or len(trees.nodes) > MOST_NODES
    ):
        raise UsageError(
            f"SQL takes a forest of up to {MOST_TREES} trees, {MOST_NODES:,} nodes and "
            f"{MOST_CLASSES} classes; this has {len(trees):,} trees and {len(trees.nodes):,} "
            "nodes. Prune it, fit fewer trees, or export its rules."
        )
