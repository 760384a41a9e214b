"""The columns and levels that a list may name, and how long its rules may be.

The search sees the data narrowed to these, so its cost does not grow with a table's width or with
a column's levels.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.rules.chance import standing_out
from forestcli.explain.rules.text import condition_text, word
from forestcli.model.conditions import Condition, Rule
from forestcli.model.model import Model
from forestcli.model.task import Task

LONGEST_RULE, MOST_LISTED = 400, 12  # characters in a rule, and levels in a term
_MOST_NAMED, _LEAST_ROWS, _LONGEST_NAME = 250, 5, 200
_COMMON_SHARE = 0.05
_JOINT = len(" and ")
_LONGEST_BOUND = 40  # a comparison and its number or time
_BIT_COST = 0.04  # of a term, for each bit that it takes to pick a level from its column


class Vocabulary:
    """A narrowed category has its named levels, commonest first, and one code for all others."""

    def __init__(self, model: Model, data: Dataset, features: list[int]) -> None:
        schema = model.schema
        self.features, self._n_levels = features, schema.n_levels
        self.positions = {feature: position for position, feature in enumerate(features)}
        self.named: dict[int, Ints] = {}  # by the model's own feature numbers
        self._has_others: dict[int, bool] = {}
        columns = []
        for position, feature in enumerate(features):
            column = schema.features[feature]
            if self._n_levels[feature]:
                codes = data.values[:, feature]
                named = self.named[feature] = _nameable(column.levels, codes, model.task, data)
                self._has_others[position] = not np.isin(codes[~np.isnan(codes)], named).all()
                column = replace(column, levels=tuple(column.levels[level] for level in named))
            columns.append(column)
        self.columns = columns
        self.width = cache(self._width)
        self._widest_bounds = [len(word(c.name)) + 1 + _LONGEST_BOUND + _JOINT for c in columns]

    def is_category(self, position: int) -> bool:
        return self.features[position] in self.named

    def narrowed(self, data: Dataset) -> Dataset:
        return replace(data, values=self.narrowed_values(data.values))

    def narrowed_values(self, values: Floats) -> Floats:
        narrow = values.take(self.features, axis=1)
        for feature, named in self.named.items():
            codes = np.full(self._n_levels[feature] + 2, len(named), float)
            codes[named], codes[-1] = np.arange(len(named)), np.nan
            column = narrow[:, self.positions[feature]]
            column[:] = codes[np.fmin(column, len(codes) - 1).astype(np.intp)]
        return narrow

    def widened(self, term: Condition) -> Condition:
        """In the model's own features and levels."""
        feature = self.features[term.feature]
        if term.levels is None:
            return replace(term, feature=feature)
        levels = frozenset(self.named[feature][self.listed(term)].tolist())
        if self._other(term) in term.levels:
            levels = frozenset(range(self._n_levels[feature] + 1)) - levels
        return replace(term, feature=feature, levels=levels)

    def _other(self, term: Condition) -> int:
        return len(self.columns[term.feature].levels)

    def listed(self, term: Condition) -> list[int]:
        """The levels that its text names."""
        if term.levels is None:
            return []
        if self._other(term) in term.levels:
            return sorted(set(range(self._other(term))) - term.levels)
        return sorted(term.levels)

    def listing(self, position: int, listed: list[int], negated: bool, missing: bool) -> Condition:
        levels = frozenset(listed)
        if negated:
            levels = frozenset(range(len(self.columns[position].levels) + 1)) - levels
        return Condition(position, levels=levels, missing=missing)

    def plainest(self, term: Condition) -> Condition:
        """Where no row has another level, `in` and `not in` are alike; a short `in` reads best."""
        if term.levels is None or self._has_others[term.feature]:
            return term
        other = self._other(term)
        inside, outside = (
            replace(term, levels=levels)
            for levels in (term.levels - {other}, term.levels | {other})
        )
        n_inside = len(self.listed(inside))
        return inside if n_inside <= max(3, other - n_inside) else outside

    def level_cost(self, position: int) -> float:
        """The more levels a column has, the likelier that some stand out by chance."""
        return _BIT_COST * math.log2(len(self.columns[position].levels) + 1)

    def size(self, rule: Rule) -> float:
        """Its terms, and a part of one for each level that a term lists after its first."""
        size = float(len(rule))
        for term in rule:
            if term.levels is not None:
                size += self.level_cost(term.feature) * max(len(self.listed(term)) - 1, 0)
        return size

    def _width(self, term: Condition) -> int:
        return len(condition_text(self.columns[term.feature], term)) + _JOINT

    def room(self, rule: Rule) -> int:
        """The width that one more term may have."""
        return LONGEST_RULE + _JOINT - sum(map(self.width, rule))

    def shortened(self, term: Condition, room: int, order: list[int] | None = None) -> Condition:
        """With as many of its levels as fit, but at least one: the first in order, or commonest."""
        if term.levels is None:
            return term
        listed = (self.listed(term) if order is None else order)[:MOST_LISTED]
        negated = self._other(term) in term.levels
        while True:
            term = self.listing(term.feature, listed, negated, term.missing)
            if len(listed) <= 1 or self.width(term) <= room:
                return term
            listed = listed[:-1]

    def _surely_fits(self, rule: Rule) -> bool:
        """Most of a forest's rules are a few bounds, and writing each out would be slow."""
        if any(term.levels is not None or term.missing or term.length > 1 for term in rule):
            return False
        return sum(self._widest_bounds[term.feature] for term in rule) <= LONGEST_RULE

    def readable(self, rule: Rule) -> Rule:
        """The nearest rule within the limits. Only a lone term may exceed them."""
        if self._surely_fits(rule):
            return rule
        kept: Rule = ()
        for term in rule:
            if term.levels is not None and not self.columns[term.feature].levels:
                continue  # it parted only levels that cannot be named
            room = self.room(kept)
            if term.levels is not None:
                term = self.shortened(self.plainest(term), room)
            if not kept or self.width(term) <= room:
                kept = (*kept, term)
        return kept


def _nameable(levels: tuple[str, ...], column: Floats, task: Task, data: Dataset) -> Ints:
    """Among many levels some look special by chance, so each must be common or stand out."""
    codes = np.fmin(column, len(levels)).astype(np.intp)
    counts = np.bincount(codes, minlength=len(levels) + 1)[:-1]
    named = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_NAMED)]
    if len(levels) > MOST_LISTED:
        named = named[counts[named] >= _LEAST_ROWS]
        sets = np.full(len(levels) + 1, len(named))
        sets[named] = np.arange(len(named))
        is_common = counts[named] >= _COMMON_SHARE * len(data)
        named = named[is_common | standing_out(task, data, sets[codes], len(named), len(levels))]
    return named[[len(word(levels[level])) <= _LONGEST_NAME for level in named]]
