"""How a batch differs from the training rows, beyond what sampling alone would give."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from forestcli.arrays import Array, Floats, Ints
from forestcli.data.schema import Column, Schema
from forestcli.model.profile import ABOVE, BELOW, MISSING, Profile
from forestcli.phrases import counted, listed, quoted

SIZEABLE = 30  # rows; a smaller batch says nothing about a distribution
_MARKED_PSI, _MARKED_SHARE = 0.25, 0.10
_LEVEL_GROUPS = 12
_SIGMAS = 5  # many features are checked on every run, and none should cry wolf


@dataclass(eq=False)
class FeatureDrift:
    feature: str
    missing_share: float
    training_missing_share: float
    unseen_rows: int = 0
    unseen_levels: list[str] = field(default_factory=list)
    out_of_range_rows: int = 0
    psi: float = math.nan
    findings: list[str] = field(default_factory=list)
    marked: bool = False  # enough for --strict to refuse

    def find(self, text: str, marked: bool = True) -> None:
        self.findings.append(f"{quoted(self.feature)} {text}")
        self.marked |= marked


@dataclass(frozen=True, eq=False)
class Drift:
    rows: int
    features: list[FeatureDrift]

    @property
    def findings(self) -> list[str]:
        worst_first = sorted(self.features, key=lambda feature: not feature.marked)
        return [finding for feature in worst_first for finding in feature.findings]

    @property
    def marked(self) -> bool:
        return any(feature.marked for feature in self.features)


def _beyond_chance(found: int, n: int, trained: int, m: int) -> bool:
    """Whether found / n is above trained / m by more than the noise of both samples."""
    pooled = (found + trained + 1) / (n + m + 2)
    return found / n - trained / m - 0.5 / n > _SIGMAS * math.sqrt(
        pooled * (1 - pooled) * (1 / n + 1 / m)
    )


def _stability(batch: Array, training: Array) -> list[tuple[float, float]]:
    """For each row of counts: the population stability index, and the most that is still noise.

    In small samples the index is chi-squared even without a shift. NaN if there are too few rows.
    """
    both = batch + training
    n, m, bins = (part.sum(axis=1, keepdims=True) for part in (batch, training, both > 0))
    with np.errstate(invalid="ignore", divide="ignore"):
        prior = bins / 2 * both / (n + m)
        found, expected = (batch + prior) / (n + bins / 2), (training + prior) / (m + bins / 2)
        psi = np.nansum((found - expected) * np.log(found / expected), axis=1, keepdims=True)
        limit = _MARKED_PSI + (bins - 1 + _SIGMAS * np.sqrt(2 * (bins - 1))) * (1 / n + 1 / m)
    psi[(np.minimum(n, m) < SIZEABLE) | (bins < 2)] = np.nan
    return list(zip(psi.ravel().tolist(), limit.ravel().tolist(), strict=True))


def _check_shift(drift: FeatureDrift, psi: float, limit: float) -> None:
    drift.psi = psi
    if psi > limit:
        drift.find(f"has a shifted distribution (PSI {psi:.2f})")


def _check_levels(
    drift: FeatureDrift, batch: Ints, training: Ints, column: Column, unseen: Mapping[str, int]
) -> None:
    # Only in rows that the fit left out.
    absent = np.flatnonzero((training[:-1] == 0) & (batch[:-1] > 0))
    drift.unseen_rows = int(batch[-1] + batch[absent].sum())
    drift.unseen_levels = [
        *sorted(unseen, key=lambda level: -unseen[level]),
        *(column.levels[i] for i in absent[:20]),
    ]
    if drift.unseen_rows:
        drift.find(
            f"has unseen levels in {counted(drift.unseen_rows, 'row')}: "
            f"{listed(drift.unseen_levels, 3)}"
        )
    groups = np.minimum(np.argsort(np.argsort(-training, kind="stable")), _LEVEL_GROUPS - 1)
    _check_shift(
        drift, *_stability(*(np.bincount(groups, counts)[None] for counts in (batch, training)))[0]
    )


def _check_range(
    drift: FeatureDrift, bins: Ints, trained: Ints, edges: Floats, extremes: Floats, column: Column
) -> None:
    n, m = int(bins[:MISSING].sum()), int(trained[:MISSING].sum())
    drift.out_of_range_rows = outside = int(bins[BELOW] + bins[ABOVE])
    if outside and m:
        # A fresh sample always overshoots a little, and a long tail by a lot.
        low, high = edges[0], edges[-1]
        far = extremes[0] < low - max(high - low, 20 * (edges[1] - low)) or extremes[
            1
        ] > high + max(high - low, 20 * (high - edges[-2]))
        many = outside / n > 0.01 + 10 / m and _beyond_chance(outside, n, 2, m)
        if far or many:
            span = f"{column.text(low)} to {column.text(high)}"
            drift.find(
                f"is outside its training range, {span}, in {counted(outside, 'row')}",
                many and outside / n > _MARKED_SHARE,
            )


def measure_drift(
    schema: Schema, training: Profile, batch: Profile, unseen: Mapping[int, Mapping[str, int]]
) -> Drift:
    n, m = batch.rows, training.rows
    features, stability = [], _stability(batch.bins[:, :MISSING], training.bins[:, :MISSING])
    for i, column in enumerate(schema.features if n else ()):
        gaps, trained_gaps = int(batch.bins[i, MISSING]), int(training.bins[i, MISSING])
        drift = FeatureDrift(column.name, gaps / n, trained_gaps / m)
        if column.kind == "category":
            _check_levels(drift, batch.levels(i), training.levels(i), column, unseen.get(i, {}))
        else:
            _check_range(
                drift, batch.bins[i], training.bins[i], training.edges[i], batch.extremes[i], column
            )
            _check_shift(drift, *stability[i])
        if (
            n >= SIZEABLE
            and gaps / n - trained_gaps / m > _MARKED_SHARE
            and _beyond_chance(gaps, n, trained_gaps, m)
        ):
            drift.find(
                f"is missing in {gaps / n:.0%} of rows, against {trained_gaps / m:.0%} in training"
            )
        features.append(drift)
    return Drift(n, features)


def dead_features(training: Profile, batch: Profile) -> list[int]:
    """Always present in training, and blank throughout a sizeable batch."""
    dead = (training.bins[:, MISSING] == 0) & (batch.bins[:, MISSING] == batch.rows)
    return np.flatnonzero(dead).tolist() if batch.rows >= SIZEABLE else []
