"""Conditions in the form that they will be printed, so that what is read is what is applied."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.schema import Schema
from forestcli.model.conditions import Condition
from forestcli.model.thresholds import rounded_threshold

_LONG_LEVEL_LIST = 8


class Simplifier:
    """Shortens conditions without changing which of these rows they match."""

    def __init__(self, schema: Schema, values: Floats) -> None:
        self._schema, self._values = schema, values
        self._distinct, self._shortened = cache(self._find_distinct), cache(self._shorten)

    def rounded(self, condition: Condition) -> Condition:
        """Its levels stay as they are."""
        feature = condition.feature
        low, high = (self._shortened(feature, end) for end in (condition.low, condition.high))
        missing = condition.missing and self._distinct(feature)[1]
        return Condition(feature, low, high, condition.levels, missing)

    def __call__(self, condition: Condition) -> Condition:
        condition = self.rounded(condition)
        if condition.levels is None:
            return condition
        distinct = self._distinct(condition.feature)[0]
        seen = condition.levels.intersection(distinct.astype(int).tolist())
        if len(seen) > max(_LONG_LEVEL_LIST, len(distinct) / 2):
            # Shorter as "not in", which also takes every level that these rows lack.
            others = set(distinct.astype(int).tolist()) - seen
            seen = frozenset(range(self._schema.n_levels[condition.feature] + 1)) - others
        return replace(condition, levels=seen)

    def _find_distinct(self, feature: int) -> tuple[Floats, bool]:
        column = self._values[:, feature]
        present = column[~np.isnan(column)]
        return np.unique(present), len(present) < len(column)

    def _shorten(self, feature: int, threshold: float) -> float:
        distinct = self._distinct(feature)[0]
        at = int(distinct.searchsorted(threshold, side="right"))
        below = float(distinct[at - 1]) if at else -math.inf
        above = float(distinct[at]) if at < len(distinct) else math.inf
        return rounded_threshold(self._schema.features[feature], threshold, below, above, 1)
