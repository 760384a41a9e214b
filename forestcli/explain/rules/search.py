"""Search for the ordered list with the least loss, plus a cost for each term.

Each round inserts the candidate that helps most, at its best place, and then lets every rule
adjust its terms to the others.
"""

from collections.abc import Sequence

import numpy as np

from forestcli.arrays import Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.rules.measure import RuleBits
from forestcli.explain.rules.refine import Refiner
from forestcli.explain.rules.sums import sums_of
from forestcli.explain.rules.vocabulary import Vocabulary
from forestcli.model.conditions import Rule, first_matches
from forestcli.model.task import Task
from forestcli.threads import Workers

# A term must save this share of the loss without rules, plus this much of the noise in one real
# row.
_TERM_COST, _NOISE_COST = 0.001, 0.25
_MOST_CANDIDATES = 1_500
_TRIES = 3


class ListSearch:
    """Its rules and rows are narrowed to the vocabulary."""

    def __init__(
        self,
        candidates: Sequence[Rule],
        rows: Dataset,
        vocabulary: Vocabulary,
        task: Task,
        max_len: int,
        noise: float,
        workers: Workers,
    ) -> None:
        self._n_rows, self._max_len, self._size = len(rows), max_len, vocabulary.size
        self._sums = sums_of(rows, task)
        self._refiner = Refiner(candidates, rows.values, vocabulary)
        distinct = list(dict.fromkeys(candidates))
        self._candidates = distinct[:: -(-len(distinct) // _MOST_CANDIDATES)]
        self._sizes = np.array([self._size(rule) for rule in self._candidates])
        self._bits = RuleBits(self._candidates, rows.values, workers)
        self._term_cost = (_TERM_COST + _NOISE_COST * noise) * self._loss([])

    def best_list(self, max_rules: int) -> list[Rule]:
        """At most max_rules, not counting the else rule."""
        rules: list[Rule] = []
        for _ in range(2 * max_rules):
            if len(rules) >= max_rules:
                break
            longer = (self._polished(trial) for trial in self._insertions(rules))
            limit = self._objective(rules) * (1 - 1e-9)
            better = next((trial for trial in longer if self._objective(trial) < limit), None)
            if better is None:
                break
            rules = better
        return self._polished(rules)

    def _first_matches(self, rules: list[Rule]) -> Ints:
        return first_matches(rules, self._refiner.holds, self._n_rows)

    def _loss(self, rules: list[Rule]) -> float:
        places, sums = self._first_matches(rules), self._sums
        return float(sums.losses(sums.answers(sums.cells(places, len(rules) + 1))[places]).sum())

    def _objective(self, rules: list[Rule]) -> float:
        return self._loss(rules) + self._term_cost * sum(map(self._size, rules))

    def _insertions(self, rules: list[Rule]) -> list[list[Rule]]:
        """The lists that the most promising candidates would give."""
        gains = self._bits.insertion_gains(self._sums, self._first_matches(rules), len(rules) + 1)
        worth = gains.max(axis=1) - self._term_cost * self._sizes
        chosen = np.argsort(-worth, kind="stable")[:_TRIES]
        positions = len(rules) - gains[chosen, ::-1].argmax(axis=1)  # a tie goes to the later
        return [
            [*rules[:at], self._candidates[best], *rules[at:]]
            for best, at in zip(chosen, positions, strict=True)
        ]

    def _polished(self, rules: list[Rule]) -> list[Rule]:
        """From the last rule up, refine each against what its rows would get without it."""
        places = self._first_matches(rules)
        answers = self._sums.answers(self._sums.cells(places, len(rules) + 1))
        later_losses = self._sums.losses(answers[-1])
        kept: list[Rule] = []
        for number in reversed(range(len(rules))):
            own_losses = self._sums.losses(answers[number])
            gains = (later_losses - own_losses) * (places >= number)
            rule = self._refiner.refined(rules[number], gains, self._term_cost, self._max_len)
            matches = self._refiner.matches(rule)
            if (gains * matches).sum() > self._term_cost * self._size(rule):
                kept.insert(0, rule)
                later_losses = np.where(matches, own_losses, later_losses)
        return kept
