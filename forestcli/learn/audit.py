"""Signs in the training rows that a model will look better than it is."""

import math
import re
from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.names import loosely
from forestcli.data.schema import Schema
from forestcli.phrases import listed, quoted

_SAMPLE_CELLS, _FEWEST_SAMPLED, _FEWEST_ROWS = 100_000, 100, 30
_RARE_CLASS_ROWS = 10
_ODDS_AGAINST_CHANCE = 10_000
_FEWEST_TELLING_VALUES = 20
_SINGULAR = {"it": "it", "them": "it", "is": "is", "has": "has", "gives": "gives"}
_PLURAL = {"it": "they", "them": "them", "is": "are", "has": "have", "gives": "give"}


def _sample(data: Dataset, n_classes: int) -> Dataset:
    """Shuffled, with classes evened out so that a rare one is seen."""
    size = min(max(_SAMPLE_CELLS // data.values.shape[1], _FEWEST_SAMPLED), 2_000)
    order = np.random.default_rng(0).permutation(len(data))
    if n_classes:
        labels = data.labels[order]
        each = max(size // n_classes, _RARE_CLASS_ROWS)
        order = order[
            np.sort(np.concatenate([np.flatnonzero(labels == k)[:each] for k in range(n_classes)]))
        ]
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
    targets = (
        (sample.labels[:, None] == np.arange(n_classes)) * 1.0
        if n_classes
        else sample.targets[:, None]
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        gaps, targets = ((part - part.mean(axis=0)) / part.std(axis=0) for part in (gaps, targets))
    return np.abs(np.nan_to_num(gaps).T @ np.nan_to_num(targets)).max(axis=1) / len(sample)


def _excess_repeats(data: Dataset) -> float:
    """The share of repeated rows beyond what so few distinct values would give anyway."""
    share = data.repeated_share()
    if share < 0.05:
        return 0.0
    # Rows that merely happen to agree in their features often differ in their target.
    if 1 - share > 1.05 * (1 - replace(data, targets=np.zeros(len(data))).repeated_share()):
        return 0.0
    # Among a few codes, any number of rows may agree.
    columns = (data.targets, *data.values.T)
    if all(len(np.unique(column)) < _FEWEST_TELLING_VALUES for column in columns):
        return 0.0
    shuffled = np.random.default_rng(0).permuted(data.values, axis=0)
    return share if share > 0.05 + 2 * replace(data, values=shuffled).repeated_share() else 0.0


def _near_twins(schema: Schema) -> list[str]:
    warnings = []
    for column in (schema.target, *schema.features):
        # In codes such as a, A, xQ7 and 1.10, case and zeros do tell levels apart.
        words = [
            level for level in column.levels if len(level) > 1 and level.upper() != level.lower()
        ]
        if 10 * sum(bool(re.search("[a-z][A-Z]", word)) for word in words) > len(words) > 10:
            continue
        first_spelling: dict[str, str] = {}
        twins = [word for word in words if first_spelling.setdefault(loosely(word), word) != word]
        if twins:
            pair = listed([first_spelling[loosely(twins[0])], twins[0]])
            warnings.append(
                f"{quoted(column.name)} has the separate levels {pair}. "
                "If they mean the same, spell them alike."
            )
    return warnings


def audit(schema: Schema, data: Dataset) -> list[str]:
    if len(data) < _FEWEST_ROWS:
        return _near_twins(schema)
    names, n_classes = np.array(schema.names, object), len(schema.classes)
    sample = _sample(data, n_classes)
    by_gaps = _gap_correlation(sample, n_classes) > 0.9
    for feature in np.flatnonzero(by_gaps):
        gaps = np.bincount(np.isnan(sample.values[:, feature]))
        by_gaps[feature] = _beyond_chance(gaps, len(names) * len(sample))
    by_value = (_neighbour_disagreement(sample, n_classes) < 0.01) & ~by_gaps
    if n_classes:
        by_value &= _beyond_chance(np.bincount(sample.labels), len(names))
    crowded = (schema.n_levels > 20) & (5 * schema.n_levels > len(data))
    leak = "If {it} {is} not known when you predict, leave {them} out with --ignore."
    regroup = "Group the levels, or use --ignore."
    findings = [
        (by_value, "nearly {gives} the target away. " + leak),
        (by_gaps, "nearly {gives} the target away by being missing. " + leak),
        (crowded, "{has} under 5 rows a level, which invites overfitting. " + regroup),
    ]
    warnings = [
        f"{listed(names[found])} {text.format_map(_PLURAL if found.sum() > 1 else _SINGULAR)}"
        for found, text in findings
        if found.any()
    ]
    if repeats := _excess_repeats(data):
        warnings.append(
            f"{repeats:.0%} of rows are duplicates of another, which flatters the OOB and "
            "cross-validated errors. If they are copies, remove them."
        )
    return warnings + _near_twins(schema)
