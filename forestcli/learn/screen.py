"""Leave out the columns that trees could only memorise: names, free text and row counters."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.names import NameIndex, split_names
from forestcli.learn.counters import COUNTER_NAME, MEASUREMENT_NAME, counters, follows_a_date
from forestcli.learn.forest import grow_forest
from forestcli.learn.ranks import rank_table
from forestcli.learn.selection import Selection
from forestcli.model.forest import ForestSettings
from forestcli.threads import Workers

RARE = "rare levels that do not help; --features brings it back"
COUNTER = "a row counter; --features brings it back"
_RARE_ROWS = 5  # a level with fewer is rare
_MANY_LEVELS, _VERY_MANY_LEVELS = 20, 200
_MOST_TRIALS, _TRIAL_ROWS, _TRIAL_DRAWS = 8, 20_000, 100_000
_FEWEST_TREES, _MOST_TREES = 8, 50
_CLEAR, _CERTAIN = 2, 4  # in standard errors


@dataclass(frozen=True)
class _Doubt:
    """A column that stays if it lowers the loss by more than this many standard errors."""

    feature: int
    reason: str
    needed_gain: float


def screened(rows: Selection, named: Sequence[str], workers: Workers) -> Selection:
    """The rows without those columns. The named ones stay, whatever they hold."""
    index = NameIndex(rows.schema.names)
    wanted = {i for name in split_names(named, index.find) for i in index.find(name)}
    doubts = [d for d in (*_rare_levels(rows), *_counters(rows)) if d.feature not in wanted]
    doubted = {doubt.feature for doubt in doubts}
    sound = [i for i in range(len(rows.schema.features)) if i not in doubted]
    # Where a column cannot be tried, its own evidence decides.
    reasons = {doubt.feature: doubt.reason for doubt in doubts if doubt.needed_gain > 0}
    open_cases = [doubt for doubt in doubts if doubt.needed_gain < math.inf]
    open_cases.sort(key=lambda doubt: doubt.needed_gain)
    if open_cases and sound:
        trial = _Trial(rows, sound, workers)
        for doubt in open_cases[:_MOST_TRIALS]:
            reasons[doubt.feature] = doubt.reason
            if trial.keeps(doubt):
                del reasons[doubt.feature]
    if len(reasons) in (0, len(rows.schema.features)):
        return rows
    return _without(rows, reasons)


def _rare_levels(rows: Selection) -> list[_Doubt]:
    doubts = []
    for feature in np.flatnonzero(rows.schema.n_levels > _MANY_LEVELS).tolist():
        column = rows.data.values[:, feature]
        present = ~np.isnan(column)
        codes = column[present].astype(np.intp)
        sizes = np.bincount(codes)
        sizes = sizes[sizes > 0]
        rare = sizes[sizes < _RARE_ROWS]
        if 10 * len(rare) < len(sizes) < _VERY_MANY_LEVELS:
            continue
        if present.all() and len(rare) == len(sizes) > 0.9 * len(codes):
            doubts.append(_Doubt(feature, RARE, math.inf))
            continue
        needed = _needed_gain(codes, rows.data.targets[present], rows.task.n_classes)
        if rare.sum() > len(codes) / 2:
            needed = max(needed, 0)
        # Postcodes and products: they tell much, and most rows share theirs with several others.
        if needed >= 0 or rare.sum() > len(codes) / 4:
            doubts.append(_Doubt(feature, RARE, needed))
    return doubts


def _counters(rows: Selection) -> list[_Doubt]:
    data, doubts = rows.data, []
    for feature in counters(rows.schema, data):
        words = re.sub("(?<=[a-z])(?=[A-Z])", " ", rows.schema.names[feature])
        if MEASUREMENT_NAME.search(words) or rows.schema.features[feature] == rows.schema.time:
            continue
        order = np.argsort(data.values[:, feature])
        targets, n_classes = data.targets[order], rows.task.n_classes
        if (
            COUNTER_NAME.search(words)
            or follows_a_date(rows.schema, data, order)
            or _is_sorted(targets, n_classes)
        ):
            doubts.append(_Doubt(feature, COUNTER, math.inf))
            continue
        stretches = np.arange(len(data)) * round(len(data) ** (1 / 3)) // len(data)
        doubts.append(_Doubt(feature, COUNTER, _needed_gain(stretches, targets, n_classes)))
    return doubts


def _is_sorted(targets: Floats, n_classes: int) -> bool:
    """In a file sorted by its target, the row's number gives the target away."""
    steps = np.diff(targets)
    if n_classes:
        return bool(np.count_nonzero(steps) < n_classes)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _needed_gain(codes: Ints, targets: Floats, n_classes: int) -> float:
    """The more the target differs between codes, by analysis of variance, the less is asked."""
    sizes = np.bincount(codes)
    n, k = len(codes), np.count_nonzero(sizes)
    if not 1 < k < n:
        return _CLEAR
    if n_classes:
        labels = targets.astype(np.intp)
        cells, counts = np.unique(codes * n_classes + labels, return_counts=True)
        total = n - (np.bincount(labels) ** 2).sum() / n
        within = n - (counts**2 / sizes[cells // n_classes]).sum()
    else:
        ranks = np.searchsorted(np.sort(targets), targets)  # so that no outlier decides
        total = n * ranks.var()
        within = ((ranks - np.bincount(codes, ranks)[codes] / sizes[codes]) ** 2).sum()
    between, within = (total - within) / (k - 1), within / (n - k)
    chance = math.sqrt(2 / (k - 1) + 2 / (n - k))
    if between <= within * (1 + _CERTAIN * chance):
        return _CLEAR
    return -_CLEAR if between > 2 * within else 0


class _Trial:
    """Small forests on the sound features, with and without one more."""

    def __init__(self, rows: Selection, sound: list[int], workers: Workers) -> None:
        self._rows, self._sound, self._workers = rows, sound, Workers(workers.jobs)
        self._data = rows.data.take(rows.data.row_weights > 0).sample(_TRIAL_ROWS, seed=0)
        trees = min(max(_TRIAL_DRAWS // len(self._data), _FEWEST_TREES), _MOST_TREES)
        self._settings = ForestSettings.with_defaults(len(sound), rows.task, trees=trees)
        self._base = self._losses(sound)

    def keeps(self, doubt: _Doubt) -> bool:
        features = [*self._sound, doubt.feature]
        losses = self._losses(features)
        if self._gain(self._base, losses) <= doubt.needed_gain:
            return False
        if doubt.needed_gain < 0:
            return True
        # Even noise can help, by making the trees differ more. The column must beat that.
        return self._gain(self._losses(features, shuffle_last=True), losses) > doubt.needed_gain

    def _gain(self, before: Floats, after: Floats) -> float:
        """The fall in out-of-bag loss, in standard errors."""
        gains = self._data.unit_sums(before - after)
        if not gains.any():
            return 0.0
        return float(gains.sum() / np.linalg.norm(gains))

    def _losses(self, features: list[int], shuffle_last: bool = False) -> Floats:
        """Each row's squared error, as a forest of very many trees would have it.

        The product of two independent forests' errors is free of the noise of having few trees.
        """
        task, workers, data = self._rows.task, self._workers, _only(self._data, features)
        if shuffle_last:
            np.random.default_rng(0).shuffle(data.values[:, -1])
        table = rank_table(data, task.n_classes, self._rows.schema.n_levels[features], workers)
        first, second = (
            grow_forest(data, table, replace(self._settings, seed=s), task, workers).tally.scores()
            for s in (0, 1)
        )
        of_mean = task.squared_errors((first + second) / 2, data.targets)
        apart = task.squared_errors(first, data.targets) + task.squared_errors(second, data.targets)
        return (2 * of_mean - apart / 2) / self._rows.task.baseline_loss(self._rows.data)


def _only(data: Dataset, features: list[int]) -> Dataset:
    return replace(data, values=data.values.take(features, axis=1))


def _without(rows: Selection, reasons: dict[int, str]) -> Selection:
    schema = rows.schema
    kept = [i for i in range(len(schema.features)) if i not in reasons]
    return replace(
        rows,
        schema=replace(schema, features=tuple(schema.features[i] for i in kept)),
        data=_only(rows.data, kept),
        holdout=None if rows.holdout is None else _only(rows.holdout, kept),
        left_out=[*rows.left_out, *((schema.names[i], reasons[i]) for i in sorted(reasons))],
    )
