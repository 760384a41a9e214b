"""Signs in the training rows that a model will look better than it is, or learn the wrong thing."""

import math

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.learn.audit.codes import class_codes, missing_codes
from forestcli.learn.audit.formulas import formula_leak
from forestcli.phrases import listed

_SAMPLE_CELLS, _FEWEST_SAMPLED, _FEWEST_ROWS = 100_000, 100, 30
_RARE_CLASS_ROWS = 10
_ODDS_AGAINST_CHANCE = 10_000
_SINGULAR = {"it": "it", "them": "it", "is": "is", "gives": "gives"}
_PLURAL = {"it": "they", "them": "them", "is": "are", "gives": "give"}


def _sample(data: Dataset, n_classes: int) -> Dataset:
    """Shuffled, with classes evened out so that a rare one is seen."""
    size = min(max(_SAMPLE_CELLS // data.values.shape[1], _FEWEST_SAMPLED), 2_000)
    order = np.random.default_rng(0).permutation(len(data))
    if n_classes:
        labels = data.labels[order]
        each = max(size // n_classes, _RARE_CLASS_ROWS)
        firsts = [np.flatnonzero(labels == k)[:each] for k in range(n_classes)]
        order = order[np.sort(np.concatenate(firsts))]
        return data.take(np.random.default_rng(1).permutation(order))
    return data.take(order[:size])


def _beyond_chance(sizes: Ints, tries: int) -> bool:
    """Whether rows can be dealt into groups of these sizes in too many ways to hit on one."""
    ways = math.lgamma(sizes.sum() + 1) - sum(math.lgamma(size + 1) for size in sizes)
    return ways - math.lgamma(len(sizes) + 1) > math.log(_ODDS_AGAINST_CHANCE * tries)


def _neighbour_disagreement(sample: Dataset, n_classes: int) -> Floats:
    """Per feature, how much the target differs between rows next in its order, against chance."""
    order = np.argsort(sample.values.T, axis=1, kind="stable")
    if n_classes:
        changes = np.count_nonzero(np.diff(sample.targets[order]), axis=1) - (n_classes - 1)
        shares = np.bincount(sample.labels) / len(sample)
        return changes / (len(sample) * (1 - (shares**2).sum()))
    ranks = np.searchsorted(np.sort(sample.targets), sample.targets)
    return (np.diff(ranks[order]) ** 2).mean(axis=1) / (2 * ranks.var() or np.nan)


def _gap_correlation(sample: Dataset, n_classes: int) -> Floats:
    """Per feature, the strongest correlation of its being missing with the target or a class."""
    gaps = np.isnan(sample.values).astype(float)
    targets = sample.targets[:, None]
    if n_classes:
        targets = (targets == np.arange(n_classes)).astype(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        gaps, targets = ((part - part.mean(axis=0)) / part.std(axis=0) for part in (gaps, targets))
    return np.abs(np.nan_to_num(gaps).T @ np.nan_to_num(targets)).max(axis=1) / len(sample)


def audit(schema: Schema, data: Dataset, task_is_given: bool = False) -> list[str]:
    warnings = []
    if len(data) >= _FEWEST_ROWS:
        sample = _sample(data, len(schema.classes))
        warnings = _leaks(schema, sample) + formula_leak(schema, sample)
        warnings += missing_codes(schema, data)
    if not task_is_given:
        warnings += class_codes(schema, data)
    return warnings


def _leaks(schema: Schema, sample: Dataset) -> list[str]:
    names, n_classes = np.array(schema.names, object), len(schema.classes)
    by_gaps = _gap_correlation(sample, n_classes) > 0.9
    for feature in np.flatnonzero(by_gaps):
        gaps = np.bincount(np.isnan(sample.values[:, feature]))
        by_gaps[feature] = _beyond_chance(gaps, len(names) * len(sample))
    by_value = (_neighbour_disagreement(sample, n_classes) < 0.01) & ~by_gaps
    if n_classes:
        by_value &= _beyond_chance(np.bincount(sample.labels), len(names))
    leak = "If {it} {is} not known when you predict, leave {them} out with --ignore."
    findings = [
        (by_value, "nearly {gives} the target away. " + leak),
        (by_gaps, "nearly {gives} the target away by being missing. " + leak),
    ]
    return [
        f"{listed(names[found])} {text.format_map(_PLURAL if found.sum() > 1 else _SINGULAR)}"
        for found, text in findings
        if found.any()
    ]
