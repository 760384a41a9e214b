"""Search for the ordered list with the least loss, plus a cost for each term.

Each round inserts the candidate that helps most, at its best place, and then lets every rule
adjust its terms to the others.
"""

from collections.abc import Sequence

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.rules.measure import RuleBits
from forestcli.explain.rules.refine import Refiner
from forestcli.model.conditions import Rule, first_matches
from forestcli.model.task import Task
from forestcli.threads import Workers

# A term must save this share of the loss without rules, plus this much of the noise in one real
# row.
_TERM_COST, _NOISE_COST = 0.002, 0.5
_MOST_CANDIDATES = 1_500
_TRIES = 3


class ListSearch:
    def __init__(
        self,
        candidates: Sequence[Rule],
        rows: Dataset,
        n_levels: Ints,
        task: Task,
        max_len: int,
        noise: float,
        workers: Workers,
    ) -> None:
        self._rows, self._task, self._max_len = rows, task, max_len
        n_classes = self._n_classes = task.n_classes
        self._refiner = Refiner(candidates, rows.values, n_levels)
        distinct = list(dict.fromkeys(candidates))
        self._candidates = distinct[:: -(-len(distinct) // _MOST_CANDIDATES)]
        self._bits = RuleBits(self._candidates, rows.values, workers)
        weights = rows.row_weights
        self._amounts = (
            weights[:, None] if n_classes else np.column_stack([weights, weights * rows.targets])
        )
        self._labels = rows.labels if n_classes else np.zeros(len(rows), np.intp)
        self._term_cost = 0.0  # read by the next line, for a list of no terms
        self._term_cost = (_TERM_COST + _NOISE_COST * noise) * self._objective([])

    def best_list(self, max_rules: int) -> list[Rule]:
        """At most max_rules, not counting the else rule."""
        rules: list[Rule] = []
        for _ in range(2 * max_rules):
            longer = (
                (self._polished(trial) for trial in self._insertions(rules))
                if len(rules) < max_rules
                else ()
            )
            limit = self._objective(rules) * (1 - 1e-9)
            better = next((trial for trial in longer if self._objective(trial) < limit), None)
            if better is None:
                break
            rules = better
        return self._polished(rules)

    def _first_matches(self, rules: list[Rule]) -> Ints:
        return first_matches(rules, self._refiner.holds, len(self._rows))

    def _cells(self, places: Ints, n_places: int) -> Floats:
        """Per place in the list: the weight of each class, or the weight and the weighted sum."""
        width = self._task.n_outputs
        sums = [
            np.bincount(places * width + self._labels, amounts, n_places * width)
            for amounts in self._amounts.T
        ]
        return np.stack(sums, axis=1).reshape(n_places, -1).astype(float)

    def _predictions(self, cells: Floats) -> Floats:
        return (
            cells.argmax(axis=-1)
            if self._n_classes
            else cells[..., 1] / np.maximum(cells[..., 0], 1e-300)
        )

    def _merit(self, cells: Floats) -> Floats:
        """A constant less the cells' loss under their own best prediction."""
        if self._n_classes:
            return cells.max(axis=-1)
        return cells[..., 1] ** 2 / np.maximum(cells[..., 0], 1e-9 * self._amounts[:, 0].mean())

    def _losses(self, predictions: Floats) -> Floats:
        return self._amounts[:, 0] * self._task.losses(predictions, self._rows.targets)

    def _objective(self, rules: list[Rule]) -> float:
        places = self._first_matches(rules)
        loss = self._losses(self._predictions(self._cells(places, len(rules) + 1))[places]).sum()
        return float(loss) + self._term_cost * sum(map(len, rules))

    def _insertions(self, rules: list[Rule]) -> list[list[Rule]]:
        """The lists that the most promising candidates would give."""
        places, n_places, width = self._first_matches(rules), len(rules) + 1, self._task.n_outputs
        cells = self._cells(places, n_places)
        taken = self._bits.totals(
            self._bits.terms, places * width + self._labels, n_places * width, self._amounts
        )
        taken = taken.reshape(len(taken), n_places, -1)[:, ::-1]
        # A rule takes its rows from every later place, so both sums run from the end.
        gains = (self._merit(cells[::-1] - taken) - self._merit(cells[::-1])).cumsum(
            axis=1
        ) + self._merit(taken.cumsum(axis=1))
        worth = gains.max(axis=1) - self._term_cost * np.count_nonzero(self._bits.terms, axis=1)
        chosen = np.argsort(-worth, kind="stable")[:_TRIES]
        positions = len(rules) - gains[chosen].argmax(axis=1)
        return [
            [*rules[:at], self._candidates[best], *rules[at:]]
            for best, at in zip(chosen, positions, strict=True)
        ]

    def _polished(self, rules: list[Rule]) -> list[Rule]:
        """From the last rule up, refine each against what its rows would get without it."""
        places = self._first_matches(rules)
        predictions = self._predictions(self._cells(places, len(rules) + 1))
        later_losses = self._losses(predictions[-1])
        kept: list[Rule] = []
        for number in reversed(range(len(rules))):
            own_losses = self._losses(predictions[number])
            gains = (later_losses - own_losses) * (places >= number)
            rule = self._refiner.refined(rules[number], gains, self._term_cost, self._max_len)
            matches = self._refiner.matches(rule)
            if gains[matches].sum() > self._term_cost * len(rule):
                kept.insert(0, rule)
                later_losses = np.where(matches, own_losses, later_losses)
        return kept
