"""Measure and prune rules as inTrees does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Array, Bools, Columns, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.rules.sums import ClassSums, Sums, sums_of
from forestcli.explain.rules.text import rule_length, rule_text
from forestcli.kernels.bitsets import add_matched, insertion_gains
from forestcli.model.conditions import Condition, Rule
from forestcli.model.model import Model
from forestcli.model.task import Task
from forestcli.threads import Workers

MAX_DECAY = 0.05


class RuleBits:
    """Rules as rows of term numbers, and each term as one bit a data row. Term 0 is padding."""

    def __init__(self, rules: Sequence[Rule], values: Floats, workers: Workers) -> None:
        numbers: dict[Condition, int] = {}
        self._workers = workers
        self.terms = np.zeros((len(rules), max(map(len, rules), default=0) or 1), np.int32)
        for row, rule in zip(self.terms, rules, strict=True):
            row[: len(rule)] = [numbers.setdefault(term, len(numbers) + 1) for term in rule]
        columns = {
            feature: values[:, feature].copy() for feature in {term.feature for term in numbers}
        }
        self._bits = np.zeros((len(numbers) + 1, -(-len(values) // 64)), np.int64)
        packed = self._bits.view(np.uint8)[:, : -(-len(values) // 8)]
        packed[0] = np.packbits(np.ones(len(values), bool), bitorder="little")
        for term, number in numbers.items():
            packed[number] = np.packbits(term.holds(columns[term.feature]), bitorder="little")

    def cells(self, terms: Ints, sums: Sums, places: Ints | int = 0, n_places: int = 1) -> Floats:
        """(rules, places, cell), over the rows that each row of terms matches."""
        slots = (places * sums.n_slots + sums.slots).astype(np.int32)
        totals = np.zeros((len(terms), n_places * sums.n_slots, sums.amounts.shape[1]))
        self._workers.run(
            lambda some: add_matched(self._bits, terms[some], slots, sums.amounts, totals[some]),
            self._workers.slices(len(terms), max(len(terms), 1)),
        )
        return totals.reshape(len(terms), n_places, sums.n_slots * sums.amounts.shape[1])

    def insertion_gains(self, sums: Sums, places: Ints, n_places: int) -> Floats:
        """(rules, places): the loss that a list saves if the rule goes before that place."""
        if isinstance(sums, ClassSums):
            return self._class_gains(sums, places, n_places)
        # A rule takes its rows from every later place, so both sums run from the end.
        cells = sums.cells(places, n_places)[::-1]
        taken = self.cells(self.terms, sums, places, n_places)[:, ::-1]
        gains = (sums.merits(cells - taken) - sums.merits(cells)).cumsum(axis=1)
        return (gains + sums.merits(taken.cumsum(axis=1)))[:, ::-1]

    def _class_gains(self, sums: ClassSums, places: Ints, n_places: int) -> Floats:
        slots = places * sums.n_slots + sums.slots
        is_filled = np.bincount(slots) > 0
        groups = (is_filled.cumsum(dtype=np.int32) - 1)[slots]
        owners, labels = np.divmod(np.flatnonzero(is_filled), sums.n_slots)
        layout = labels.astype(np.int32), owners.searchsorted(np.arange(n_places + 1)), sums.n_slots
        weights = np.ascontiguousarray(sums.amounts[:, 0])
        parts = self._workers.map(
            lambda some: insertion_gains(self._bits, self.terms[some], groups, weights, *layout),
            self._workers.slices(len(self.terms), len(self.terms)),
        )
        return np.concatenate(list(parts))


@dataclass(frozen=True, eq=False)
class Measured:
    rules: list[Rule]
    freq: Floats
    err: Floats
    pred: Array  # a mean, or a class number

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
    def __init__(self, rules: Sequence[Rule], data: Dataset, task: Task, workers: Workers) -> None:
        self._rules, self._sums = list(rules), sums_of(data, task, with_errors=True)
        self._bits = RuleBits(rules, data.values, workers)

    def _figures(self, terms: Ints, classes: Array | None = None) -> tuple[Floats, Floats, Array]:
        """freq, err and pred. A rule keeps its class if one is given."""
        sums = self._sums
        cells = self._bits.cells(terms, sums)[:, 0]
        err, pred = sums.errors(cells, sums.answers(cells) if classes is None else classes)
        return sums.weights(cells) / sums.amounts[:, 0].sum(), err, pred

    def measured(self) -> Measured:
        """A rule that matches no row has freq 0."""
        return Measured(self._rules, *self._figures(self._bits.terms))

    def pruned(self, relative: bool | None = None, max_decay: float = MAX_DECAY) -> Measured:
        """Drop terms, last to first, while the error stays within max_decay of the whole rule's."""
        terms = self._bits.terms.copy()
        freq, whole_error, classes = self._figures(terms)
        if relative is None:
            relative = self._sums.prunes_by_ratio
        unit = np.maximum(whole_error, self._sums.least_error) if relative else 1
        allowed = whole_error + (max_decay + 1e-12) * unit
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
