"""Measure and prune rules as inTrees does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Bools, Columns, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.rules.text import rule_length, rule_text
from forestcli.kernels.bitsets import add_matched
from forestcli.model.conditions import Rule
from forestcli.model.model import Model
from forestcli.threads import Workers

MAX_DECAY = 0.05


class RuleBits:
    """Rules as rows of term numbers, and each term as one bit a data row. Term 0 is padding."""

    def __init__(self, rules: Sequence[Rule], values: Floats, workers: Workers) -> None:
        numbers = {
            term: number
            for number, term in enumerate(dict.fromkeys(t for rule in rules for t in rule), 1)
        }
        self._workers = workers
        self.terms = np.zeros((len(rules), max(map(len, rules), default=0) or 1), np.int32)
        for row, rule in zip(self.terms, rules, strict=True):
            row[: len(rule)] = [numbers[term] for term in rule]
        columns = {
            feature: values[:, feature].copy() for feature in {term.feature for term in numbers}
        }
        self._bits = np.zeros((len(numbers) + 1, -(-len(values) // 64)), np.int64)
        packed = self._bits.view(np.uint8)[:, : -(-len(values) // 8)]
        packed[0] = np.packbits(np.ones(len(values), bool), bitorder="little")
        for term, number in numbers.items():
            packed[number] = np.packbits(term.holds(columns[term.feature]), bitorder="little")

    def totals(self, terms: Ints, groups: Ints, n_groups: int, amounts: Floats) -> Floats:
        """(rules, groups, amounts), over the rows that each row of terms matches."""
        totals, groups = np.zeros((len(terms), n_groups, amounts.shape[1])), groups.astype(np.int32)
        pieces = self._workers.slices(len(terms), max(len(terms), 1))
        self._workers.run(
            lambda some: add_matched(self._bits, terms[some], groups, amounts, totals[some]), pieces
        )
        return totals


@dataclass(frozen=True, eq=False)
class Measured:
    rules: list[Rule]
    freq: Floats
    err: Floats
    pred: Floats  # a mean, or a class number

    def take(self, chosen: Bools) -> "Measured":
        rules = [rule for rule, keep in zip(self.rules, chosen, strict=True) if keep]
        return Measured(rules, self.freq[chosen], self.err[chosen], self.pred[chosen])

    def table(self, model: Model) -> Columns:
        return {
            "rule": list(range(1, len(self.rules) + 1)),
            "len": [rule_length(rule) for rule in self.rules],
            "freq": self.freq,
            "err": self.err,
            "condition": [rule_text(model.schema, rule) for rule in self.rules],
            "pred": model.task.decoded(self.pred),
        }


class Measurer:
    def __init__(
        self, rules: Sequence[Rule], data: Dataset, n_classes: int, workers: Workers
    ) -> None:
        self._rules, self._data, self._n_classes = list(rules), data, n_classes
        self._bits = RuleBits(rules, data.values, workers)
        self._centre = 0 if n_classes else data.targets.mean()
        powers = np.arange(1 if n_classes else 3)
        self._amounts = data.row_weights[:, None] * (data.targets - self._centre)[:, None] ** powers

    def _figures(self, terms: Ints, classes: Floats | None = None) -> tuple[Floats, Floats, Floats]:
        """freq, err and pred. A rule keeps its class if one is given."""
        groups = self._data.labels if self._n_classes else np.zeros(len(self._data), np.int32)
        totals = self._bits.totals(terms, groups, self._n_classes or 1, self._amounts)
        weight = totals[:, :, 0].sum(axis=1)
        freq, divisor = weight / self._amounts[:, 0].sum(), np.where(weight > 0, weight, 1)
        if self._n_classes:
            pred = totals[:, :, 0].argmax(axis=1) if classes is None else classes.astype(int)
            return freq, 1 - totals[np.arange(len(pred)), pred, 0] / divisor, pred.astype(float)
        mean, square = totals[:, 0, 1] / divisor, totals[:, 0, 2] / divisor
        return (
            freq,
            np.where(square - mean**2 > 1e-13 * square, square - mean**2, 0),
            mean + self._centre,
        )

    def measured(self) -> Measured:
        """A rule that matches no row has freq 0."""
        return Measured(self._rules, *self._figures(self._bits.terms))

    def pruned(self, relative: bool, max_decay: float = MAX_DECAY) -> Measured:
        """Drop terms, last to first, while the error stays within max_decay of the whole rule's."""
        terms = self._bits.terms.copy()
        freq, whole_error, classes = self._figures(terms)
        # Free of the target's units.
        floor = 1e-6 if self._n_classes else 1e-9 * self._data.targets.var()
        allowed = whole_error + (max_decay + 1e-12) * (
            np.maximum(whole_error, floor) if relative else 1
        )
        for position in reversed(range(terms.shape[1])):
            rules = np.flatnonzero(
                (terms[:, position] > 0) & (np.count_nonzero(terms, axis=1) > 1) & (freq > 0)
            )
            shorter = terms[rules]
            shorter[:, position] = 0
            terms[rules[self._figures(shorter, classes[rules])[1] <= allowed[rules]], position] = 0
        kept = [
            tuple(t for t, number in zip(rule, row, strict=False) if number)
            for rule, row in zip(self._rules, terms.tolist(), strict=True)
        ]
        return Measured(kept, *self._figures(terms, classes))
