"""Tell an identifier, whose values will be new, from a feature whose values recur.

Customers and postcodes can look alike in a table. So the name is weighed together with how the
rows are laid out, and a column in doubt stays a feature.
"""

import re
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.keys import ONLY_PEOPLE, PEOPLE, Key, Naming, names_a_code, naming

FEWEST_VALUES, _MANY_VALUES = 15, 30
_HANDFUL, _FEW_ROWS, _MANY_ROWS = 5, 25, 50  # for each value, on average
_MOST_PAIRS, _MOST_CELLS = 2_000, 400_000
_ENOUGH_PAIRS = 20_000  # to draw those from


def units_of(values: Floats) -> Ints:
    """Numbered in order of appearance, however the values are coded. Each gap is its own unit."""
    _, first, units = np.unique(values, return_index=True, return_inverse=True, equal_nan=False)
    return np.argsort(np.argsort(first))[units]


@dataclass(frozen=True, eq=False)
class Repeats:
    """How the values of one column repeat."""

    key: Key
    naming: Naming
    n_values: int
    rows_each: float
    in_runs: bool  # each value's rows are adjacent
    by_design: bool  # each value has as many rows as the next, or one for each period
    constant: float  # the share of the other features that stay the same within a value
    likeness: float  # the correlation of targets within a value, less its margin of error
    is_label: bool  # it could be a label, rather than a measurement
    is_feature: bool

    @property
    def is_identifier(self) -> bool:
        if self.naming == Naming.RECURRING or not self.is_label:
            return False
        if self.naming == Naming.INDIVIDUAL:
            return True
        if not self.is_feature and self.constant >= 0.5 and self.is_doubtful:
            return True  # there is no feature to lose
        if self.naming == Naming.IDENTIFIER:
            is_person = re.fullmatch(ONLY_PEOPLE, self.key.name.lower())
            if is_person and (not self.key.is_number or self.constant > 0):
                return True
            if self.rows_each > _FEW_ROWS:
                return self.constant > 0.5 or (self._laid_out and self.constant > 0)
            if self.key.is_number and re.fullmatch(PEOPLE, self.key.name.lower()):
                return self.by_design or self.constant > 0  # an account may be a balance
            return self.rows_each <= _HANDFUL or self._laid_out or self.constant > 0
        if self.rows_each > _FEW_ROWS or self.constant == 0:
            return False
        if self.n_values < _MANY_VALUES:
            return self.by_design and self.constant > 0.5
        if self.by_design or self.key.is_number:
            return self.by_design
        if self.in_runs:
            return self.constant >= 0.25
        return self.constant > 0.5 and self.rows_each <= _HANDFUL

    @property
    def is_doubtful(self) -> bool:
        """Whether it might be an identifier, and the figures would then be too good."""
        if self.n_values < _MANY_VALUES or self.rows_each < 2 or self.likeness < 0.05:
            return False
        if not self.is_label:
            return self.constant >= 0.5  # such numbers stand in for an identifier that is absent
        if self.naming != Naming.PLAIN or self.constant >= 0.5:
            return True
        return self.rows_each <= _MANY_ROWS and (self.constant > 0 or not self.key.is_number)

    @property
    def is_event(self) -> bool:
        """Of a time: whether its rows are so alike that each gives the others' target away."""
        return self.rows_each <= _FEW_ROWS and self.likeness >= 0.5 and self.constant >= 0.25

    @property
    def _laid_out(self) -> bool:
        return self.in_runs or self.by_design


def repeats_of(
    key: Key, data: Dataset, own: list[int], is_first: bool, has_classes: bool
) -> Repeats | None:
    """None unless it has many values, and they repeat. own are the features made of it."""
    named = naming(key.name)
    values = np.ascontiguousarray(key.values)  # a column of a tall table is slow to read twice
    rows = np.flatnonzero(~np.isnan(values) & ~np.isnan(data.targets))
    if len(rows) < len(values):
        values = values[rows]
    distinct, sizes = np.unique(values, return_counts=True)
    if key.is_date or not FEWEST_VALUES <= len(distinct) < len(rows):
        return None
    rows_each = len(rows) / len(distinct)
    is_label = _is_label(key, named, distinct, is_first)
    if not is_label and not 2 <= rows_each <= _FEW_ROWS:
        return None
    rng = np.random.default_rng(0)
    most = min(_MOST_PAIRS, _MOST_CELLS // data.values.shape[1] + 50)
    pairs = _pairs(rows, values, len(distinct), most, rng)
    strangers = rng.choice(rows, (2, max(pairs.shape[1], 200)))
    within, chance = _agreement(data.values, pairs), _agreement(data.values, strangers)
    varied = chance < 0.95
    varied[own] = False
    # A few pairs may agree throughout by luck.
    constant = varied & (1 - within <= 0.1 * (1 - chance)) & (chance ** pairs.shape[1] < 1e-4)
    is_period = (chance * pairs.shape[1] >= 12) & (within <= 0.02 * chance)
    # Rows that fall on values at random give sizes whose variance is near their mean.
    is_even = rows_each >= 1.9 and sizes.var() < 0.25 * (rows_each - 1)
    return Repeats(
        key,
        named,
        len(distinct),
        rows_each,
        in_runs=rows_each >= 1.5 and int(np.count_nonzero(np.diff(values))) < 1.05 * len(distinct),
        by_design=bool(is_even or is_period.any()),
        constant=constant.sum() / max(varied.sum(), 1),
        likeness=_likeness(data.targets[pairs], has_classes),
        is_label=is_label,
        is_feature=bool(own),
    )


def _is_label(key: Key, named: Naming, distinct: Floats, is_first: bool) -> bool:
    if not key.is_number:
        return True
    if (distinct != np.floor(distinct)).any():
        return False
    if named == Naming.RECURRING:
        return names_a_code(key.name)
    counts_up = distinct[0] in (0, 1) and distinct[-1] <= len(distinct)
    return named > Naming.PLAIN or is_first or bool(counts_up)


def _pairs(rows: Ints, values: Floats, n_values: int, most: int, rng: np.random.Generator) -> Ints:
    """Rows that share a value, at random, as (2, pairs)."""
    # Sorting is slow. A share of the rows holds at least that share squared of the pairs.
    share = min(np.sqrt(_ENOUGH_PAIRS / (len(rows) - n_values)), 1)
    shuffled = rng.permutation(len(rows))[: round(share * len(rows))]
    order = shuffled[np.argsort(values[shuffled], kind="stable")]
    starts = rng.permutation(np.flatnonzero(np.diff(values[order]) == 0))[:most]
    return rows[order[[starts, starts + 1]]]


def _agreement(values: Floats, pairs: Ints) -> Floats:
    """For each feature, the share of pairs that have the same value, or both a gap."""
    first, second = values[pairs]
    return ((first == second) | (np.isnan(first) & np.isnan(second))).mean(axis=0)


def _likeness(targets: Floats, has_classes: bool) -> float:
    """Of pairs of targets, as (2, pairs): Cohen's kappa, or a correlation of ranks."""
    if has_classes:
        shares = np.bincount(targets.astype(np.intp).ravel()) / targets.size
        differ, by_chance = (targets[0] != targets[1]).mean(), 1 - shares @ shares
    else:
        ranks = np.searchsorted(np.sort(targets, axis=None), targets)
        differ, by_chance = ((ranks[0] - ranks[1]) ** 2).mean(), 2 * ranks.var()
    if not by_chance:
        return 0.0
    return float(1 - differ / by_chance - 2 / np.sqrt(targets.shape[1]))
