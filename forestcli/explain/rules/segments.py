"""Short, distinct groups of rows in which an outcome is unusually common, or a number high."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Bools, Columns, Floats
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.explain.rules.chance import deviances
from forestcli.explain.rules.distil import unseen_scores
from forestcli.explain.rules.extract import DEPTH, candidates
from forestcli.explain.rules.measure import RuleBits
from forestcli.explain.rules.pipeline import as_printed
from forestcli.explain.rules.refine import Refiner
from forestcli.explain.rules.sums import sums_of
from forestcli.explain.rules.terms import Simplifier
from forestcli.explain.rules.text import rule_length, rule_text
from forestcli.explain.rules.vocabulary import Vocabulary
from forestcli.model.conditions import Rule, matches
from forestcli.model.metrics import ratio, variance
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification, Regression, Task
from forestcli.threads import Workers

MAX_SEGMENTS, MAX_LEN, MOST_ROWS = 8, 3, 30_000
_MOST_CANDIDATES, _TRIES, _PASSES, _SHARPENINGS = 1_500, 3, 3, 5
_LEAST_SHARE, _LEAST_ROWS = 0.025, 20  # that are in no earlier segment
_TRUTH_SHARE = 0.5  # of a row's outcome, beside the model's score
_TERM_COST = 1.0  # in standard deviations of the total outcome of the smallest segment
_LEAST_DEVIANCE = 20  # high, as thousands of groups are tried
_BAR_STEPS = (1.5, 1.25, 1, 0.85, 0.7, 0.55, 0.4, 0.25)  # 0 is the mean, 1 the best candidate's


class _Search:
    """The rows above a bar gain and the others lose, so a lower bar gives a larger segment."""

    def __init__(
        self,
        rules: list[Rule],
        rows: Dataset,
        is_real: Callable[[Bools], bool],
        vocabulary: Vocabulary,
        max_len: int,
        workers: Workers,
    ) -> None:
        self._rows, self._is_real, self._max_len = rows, is_real, max_len
        self._refiner, self._size = Refiner(rules, rows.values, vocabulary), vocabulary.size
        short = list(dict.fromkeys(rule for rule in rules if len(rule) <= max_len))
        self._candidates = short[:: -(-len(short) // _MOST_CANDIDATES)]
        self._bits = RuleBits(self._candidates, rows.values, workers)
        self._least = max(_LEAST_SHARE, _LEAST_ROWS / len(rows)) * rows.row_weights.sum()
        spread = variance(rows.targets, rows.weights) * self._least * rows.row_weights.mean()
        self._found: list[Rule] = []
        self._term_cost = _TERM_COST * spread**0.5

    def segments(self, most: int) -> list[Rule]:
        found = self._found
        free = np.ones(len(self._rows), bool)
        while len(found) < most and (rule := self._next(free)):
            found.append(rule)
            free &= ~self._refiner.matches(rule)
        return found

    def _next(self, free: Bools) -> Rule | None:
        rows, mean = self._rows, self._rows.mean(self._rows.targets)
        weights = rows.row_weights * free
        sums = sums_of(replace(rows, weights=weights), Regression(""))
        cells = self._bits.cells(self._bits.terms, sums)[:, 0]
        sizes, rates = sums.weights(cells), sums.answers(cells)
        top = rates[sizes >= self._least].max(initial=mean)
        if top <= mean:
            return None
        large = np.flatnonzero(sizes >= self._least)
        for step in _BAR_STEPS:
            bar = mean + step * (top - mean)
            gains, worth = self._gains(free, bar), (sizes * (rates - bar))[large]
            starts = large[np.argsort(-worth, kind="stable")[:_TRIES]]
            tried = [self._refined(self._candidates[start], gains) for start in starts]
            for _, rule in sorted(tried, key=lambda pair: -pair[0]):
                if self._is_segment(rule, free):
                    return self._sharpened(rule, free, bar)
        return None

    def _sharpened(self, rule: Rule, free: Bools, bar: float) -> Rule:
        """Raise the bar towards the segment's own rate, for as long as it stays a segment."""
        weights, outcomes = self._rows.row_weights * free, self._rows.targets
        rate = np.average(outcomes, weights=weights * self._refiner.matches(rule))
        for higher in np.linspace(bar, rate, _SHARPENINGS + 1)[1:]:
            gains = self._gains(free, higher)
            worth, sharper = self._refined(rule, gains)
            if not self._is_segment(sharper, free):
                break
            if worth > self._worth(rule, gains) + self._term_cost / 2:
                rule = sharper
        return rule

    def _gains(self, free: Bools, bar: float) -> Floats:
        """Rows of earlier segments count as average, so a new one steers clear of them."""
        rows = self._rows
        return rows.row_weights * (np.where(free, rows.targets, rows.mean(rows.targets)) - bar)

    def _worth(self, rule: Rule, gains: Floats) -> float:
        return float(gains[self._refiner.matches(rule)].sum()) - self._term_cost * self._size(rule)

    def _refined(self, rule: Rule, gains: Floats) -> tuple[float, Rule]:
        """With its worth."""
        for _ in range(_PASSES):
            before, rule = rule, self._refiner.refined(rule, gains, self._term_cost, self._max_len)
            if rule == before:
                break
        return self._worth(rule, gains), rule

    def _is_segment(self, rule: Rule, free: Bools) -> bool:
        weights, inside = self._rows.row_weights, self._refiner.matches(rule)
        if weights @ (inside & free) < max(self._least, weights @ inside / 2):
            return False
        for earlier in map(self._refiner.matches, self._found):
            if weights @ (inside & earlier) > weights @ earlier / 2:
                return False
        return self._is_real(inside & free)


def outcome(task: Task) -> int:
    """The output to look for: the positive class of two, and the rarest of more."""
    if isinstance(task, Classification) and task.positive is None:
        return int(np.argmin(task.shares))
    return task.reported_outputs[0]


def find_segments(
    model: Model,
    training: Training,
    output: int,
    most: int,
    max_len: int,
    seed: int,
    workers: Workers,
) -> list[Rule]:
    """Where this output is high. Each is the best of the rows that earlier ones left."""
    data = training.data
    vocabulary, rules = candidates(model, data, min(max_len, DEPTH))
    if not rules:
        return []
    chosen = np.sort(np.random.default_rng(seed).permutation(len(data))[:MOST_ROWS])
    real = data.take(chosen)
    truth = model.task.observed(real.targets, output)
    scores = unseen_scores(model, training, real, chosen[None], workers)[:, output]
    outcomes = np.where(np.isnan(scores), truth, scores + _TRUTH_SHARE * (truth - scores))
    rows = replace(vocabulary.narrowed(real), targets=outcomes)

    def is_real(inside: Bools) -> bool:
        deviance = deviances(model.task, real, inside.astype(np.intp), 2)[1, output]
        # A unit's rows may all err together.
        deviance *= len(np.unique(real.units[inside])) / inside.sum()
        is_high = real.mean(inside * (truth - real.mean(truth))) > 0
        return bool(is_high and deviance > _LEAST_DEVIANCE)

    found = _Search(rules, rows, is_real, vocabulary, max_len, workers).segments(most)
    simplify = Simplifier(model.schema, data.values)
    return [as_printed(rule, vocabulary, simplify) for rule in found]


@dataclass(frozen=True, eq=False)
class Segments:
    rules: list[Rule]
    freq: Floats
    rate: Floats
    overall_rate: float

    @classmethod
    def measured(cls, rules: list[Rule], data: Dataset, outcomes: Floats) -> "Segments":
        """Each alone."""
        inside = np.zeros((len(rules), len(data)), bool)
        for row, rule in zip(inside, rules, strict=True):
            row[:] = matches(rule, lambda term: term.holds(data.values[:, term.feature]), len(data))
        weights, totals = inside @ data.row_weights, inside @ (data.row_weights * outcomes)
        freq = weights / data.row_weights.sum()
        return cls(rules, freq, ratio(totals, weights), data.mean(outcomes))

    def table(self, schema: Schema) -> Columns:
        overall = self.overall_rate if self.overall_rate > 0 else np.nan
        return {
            "rule": list(range(1, len(self.rules) + 1)),
            "len": [rule_length(rule) for rule in self.rules],
            "freq": self.freq,
            "rate": self.rate,
            "lift": self.rate / overall,
            "condition": [rule_text(schema, rule) for rule in self.rules],
        }
