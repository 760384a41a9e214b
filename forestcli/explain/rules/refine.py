"""Improve one rule's terms, given what each row would gain by matching it."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from forestcli.arrays import Bools, Floats, Ints
from forestcli.explain.rules.vocabulary import MOST_LISTED, Vocabulary
from forestcli.kernels.bitsets import bin_totals
from forestcli.model.conditions import Condition, Rule, matches

_MOST_FEATURES, _MOST_THRESHOLDS = 50, 62
_WIDTH = _MOST_THRESHOLDS + 2  # an ordered feature's bins: between its thresholds, then its gaps


class Refiner:
    """New terms use the forest's own features and thresholds."""

    def __init__(self, rules: Sequence[Rule], values: Floats, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        uses = Counter(term.feature for rule in rules for term in rule)
        features = [feature for feature, _ in uses.most_common(_MOST_FEATURES)]
        self._values, self._matches = np.asfortranarray(values), dict[Condition, Bools]()
        self._ordered = [feature for feature in features if not vocabulary.is_category(feature)]
        self._categories = {
            feature: len(vocabulary.columns[feature].levels)
            for feature in features
            if vocabulary.is_category(feature)
        }
        ends: dict[int, list[float]] = {feature: [] for feature in self._ordered}
        for term in (term for rule in rules for term in rule if term.feature in ends):
            ends[term.feature] += [end for end in (term.low, term.high) if math.isfinite(end)]
        self._thresholds = np.array([_spread(ends[feature]) for feature in self._ordered]).reshape(
            -1, _MOST_THRESHOLDS
        )
        columns = [
            np.where(
                np.isnan(values[:, feature]),
                _WIDTH - 1,
                thresholds.searchsorted(values[:, feature]),
            )
            + _WIDTH * slot
            for slot, (feature, thresholds) in enumerate(
                zip(self._ordered, self._thresholds, strict=True)
            )
        ]
        self._n_bins = _WIDTH * len(self._ordered)
        for feature, count in self._categories.items():
            columns.append(np.nan_to_num(values[:, feature], nan=count + 1) + self._n_bins)
            self._n_bins += count + 2
        self._bins = np.column_stack(columns).astype(np.int32)

    def holds(self, term: Condition) -> Bools:
        if term not in self._matches:
            self._matches[term] = term.holds(self._values[:, term.feature])
        return self._matches[term]

    def matches(self, rule: Rule) -> Bools:
        return matches(rule, self.holds, len(self._values))

    def refined(self, rule: Rule, gains: Floats, term_cost: float, max_len: int) -> Rule:
        """Drop or replace each term in turn, then try one more."""
        relevant, vocabulary = gains != 0, self._vocabulary
        worth = float((gains * self.matches(rule)).sum()) - term_cost * vocabulary.size(rule)
        for term in (*rule, None):
            rest = tuple(other for other in rule if other is not term)
            if len(rest) >= max_len:
                continue
            rows, room = np.flatnonzero(self.matches(rest) & relevant), vocabulary.room(rest)
            gain, best = self._best_term(rows, gains, term_cost, room)
            options = []
            if not rest or vocabulary.width(best) <= room:
                options.append((gain, (*rest, best)))
            if rest:
                options.append((float(gains[rows].sum()), rest))
            for gain, option in options:
                option_worth = gain - term_cost * vocabulary.size(option)
                if option_worth > worth + 1e-6 * term_cost:
                    worth, rule = option_worth, option
        return rule

    def _best_term(
        self, rows: Ints, gains: Floats, term_cost: float, room: int
    ) -> tuple[float, Condition]:
        totals = bin_totals(self._bins, rows, gains, self._n_bins)
        start = _WIDTH * len(self._ordered)
        best, worth = (-math.inf, Condition(0)), -math.inf
        if start:
            best = self._best_bound(totals[:start].reshape(-1, _WIDTH))
            worth = best[0] - term_cost
        for feature, count in self._categories.items():
            by_level, start = totals[start : start + count + 2], start + count + 2
            if np.maximum(by_level, 0).sum() - term_cost <= worth:
                continue
            for negated in (False, True):
                gain, term = self._best_levels(feature, by_level, negated, term_cost, room)
                own_worth = gain - term_cost * self._vocabulary.size((term,))
                if own_worth > worth:
                    best, worth = (gain, term), own_worth
        return best

    def _best_levels(
        self, feature: int, totals: Floats, negated: bool, term_cost: float, room: int
    ) -> tuple[float, Condition]:
        """totals are of the named levels, then of all others, then of gaps."""
        vocabulary = self._vocabulary
        merits = -totals[:-2] if negated else totals[:-2]
        order = np.argsort(-merits, kind="stable")[:MOST_LISTED]
        earned = np.count_nonzero(merits[order] > vocabulary.level_cost(feature) * term_cost)
        listed = order[: max(earned, int(merits.max(initial=0) > 0))].tolist()
        term = vocabulary.listing(feature, listed, negated, missing=bool(totals[-1] > 0))
        term = vocabulary.shortened(term, room, listed)
        return float(totals[list(term.levels or ())].sum() + max(totals[-1], 0)), term

    def _best_bound(self, totals: Floats) -> tuple[float, Condition]:
        below, gaps = totals[:, :-1].cumsum(axis=1), totals[:, -1:]
        gains = np.stack([below[:, :-1], below[:, -1:] - below[:, :-1]]) + np.maximum(gaps, 0)
        above, slot, at = np.unravel_index(gains.argmax(), gains.shape)
        threshold = float(self._thresholds[slot, at])
        ends = (threshold, math.inf) if above else (-math.inf, threshold)
        return float(gains[above, slot, at]), Condition(
            self._ordered[slot], *ends, missing=bool(gaps[slot, 0] > 0)
        )


def _spread(thresholds: list[float]) -> Floats:
    """A fixed number of them, densest where the forest splits most.

    Infinity parts present from missing.
    """
    chosen = np.unique(thresholds)
    if len(chosen) >= _MOST_THRESHOLDS:
        chosen = np.sort(thresholds)[
            np.linspace(0, len(thresholds) - 1, _MOST_THRESHOLDS - 1).astype(int)
        ]
    return np.append(chosen, np.full(_MOST_THRESHOLDS - len(chosen), np.inf))
