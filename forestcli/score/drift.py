"""How a batch differs from the training rows, beyond what sampling alone would give."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.schema import Column, Schema
from forestcli.model.profile import ABOVE, BELOW, MISSING, N_EDGES, Profile
from forestcli.phrases import counted, listed, quoted
from forestcli.score.chance import Samples, stability_index, tail_reach
from forestcli.score.passing_time import counts_on, cycle_length, date_limits

_ALPHA = 0.0005  # for each kind of finding, shared among the features
_CLOSED_SET_ALPHA, _COMMON_LEVEL_ROWS = 0.005, 20
_MARKED_PSI, _MARKED_SHARE, _NOTED_SHARE = 0.25, 0.10, 0.01
_FEWEST_GAPS = 3
_SHORTEST_SERIAL = 10_000
_FIRST_ROWS = 50  # enough to see whether a feature rises with the rows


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


class DriftMonitor:
    """Counts a batch's rows as they pass, and compares them with training's."""

    def __init__(self, schema: Schema, training: Profile) -> None:
        self._schema, self._training = schema, training
        self.features = schema.inputs  # calendar features only follow their date
        edges = training.edges.copy()
        for i, column in enumerate(schema.features):
            if column.kind == "date":
                edges[i, [0, -1]] = date_limits(*edges[i, [0, -1]].tolist())
        self.profile = Profile.empty(edges, training.n_levels)
        self._first_rows = np.empty((0, len(edges)))

    def add(self, values: Floats) -> None:
        self.profile.add(values)
        if wanted := _FIRST_ROWS - len(self._first_rows):
            self._first_rows = np.concatenate([self._first_rows, values[:wanted]])

    def measure(
        self,
        unseen: Mapping[int, Mapping[str, int]],
        allow_blank: Collection[int] = (),
        allow_drift: Collection[int] = (),
    ) -> Drift:
        """unseen has the rows of some unseen levels, by feature."""
        n, m = self.profile.rows, self._training.rows
        if not n:
            return Drift(0, [])
        alpha, features = _ALPHA / len(self.features), []
        # All features at once, since a table may have many thousands.
        bins, trained_bins = self.profile.bins, self._training.bins
        psi = stability_index(bins[:, :MISSING], trained_bins[:, :MISSING]).tolist()
        outside = (bins[:, BELOW] + bins[:, ABOVE]).tolist()
        all_gaps = np.column_stack([bins[:, MISSING], trained_bins[:, MISSING]]).tolist()
        for i in self.features:
            column, (gaps, trained_gaps) = self._schema.features[i], all_gaps[i]
            drift = FeatureDrift(column.name, gaps / n, trained_gaps / m)
            if gaps < n and trained_gaps < m:
                if column.kind != "category":
                    drift.psi, drift.out_of_range_rows = psi[i], outside[i]
                if column.kind == "category" or outside[i] or psi[i] > _MARKED_PSI:
                    present = Samples(n - gaps, m - trained_gaps, alpha)
                    self._check_values(drift, i, present, unseen.get(i, {}))
            if gaps and i not in allow_blank:
                usual = max(trained_gaps, round(self._training.file_gaps[i] * m))
                _check_gaps(drift, gaps, usual, Samples(n, m, alpha))
            if i in allow_drift:
                drift.findings, drift.marked = [], False
            features.append(drift)
        return Drift(n, features)

    def _check_values(
        self, drift: FeatureDrift, i: int, samples: Samples, unseen: Mapping[str, int]
    ) -> None:
        column, batch, training = self._schema.features[i], self.profile, self._training
        edges, (least, most) = training.edges[i], batch.extremes[i].tolist()
        clustered = samples
        # One that drifted slowly in training, but never stood still, is not excused for that.
        if training.design_effects[i] > 1 and not most - least < training.half_steps[i]:
            clustered = replace(samples, design_effect=float(training.design_effects[i]))
        if column.kind == "category":
            cycle = cycle_length(column, edges)
            _count_unseen(drift, batch.levels(i), training.levels(i), column, unseen)
            if len(column.levels) + len(unseen) > cycle:
                _check_unseen(drift, training.levels(i)[:-1], unseen, samples)
            counts = _pool_rare_levels(batch.levels(i), training.levels(i))
            drift.psi = float(stability_index(*counts))
            if not cycle:
                _check_shift(drift, *counts, clustered, len(column.levels))
            return
        if column.kind == "date" and (outside := drift.out_of_range_rows):
            drift.find(
                f"is far from its training dates, {_span(column, edges)}, "
                f"in {counted(outside, 'row')}",
                outside > _NOTED_SHARE * samples.n,
            )
        if column.kind != "number":
            return
        _check_range(drift, column, edges, least, most, clustered)
        _check_shift(drift, batch.bins[i, :MISSING], training.bins[i, :MISSING], clustered, N_EDGES)
        if drift.findings and self._moves_with_time(i):
            drift.findings, drift.marked = [], False

    def _moves_with_time(self, i: int) -> bool:
        column, batch, training = self._schema.features[i], self.profile, self._training
        if cycle := cycle_length(column, training.edges[i]):
            least, most = batch.extremes[i].tolist()
            return least >= 0 and most <= cycle  # a batch may come from any one day, or hour
        return counts_on(column.name, i, training, batch, self._first_rows[:, i])


def _span(column: Column, edges: Floats) -> str:
    return f"{column.text(edges[0])} to {column.text(edges[-1])}"


def _check_gaps(drift: FeatureDrift, gaps: int, trained_gaps: int, samples: Samples) -> None:
    share, trained_share = drift.missing_share, trained_gaps / samples.m
    large = share - trained_share > _MARKED_SHARE or gaps == samples.n
    if large and gaps >= _FEWEST_GAPS and samples.excess(gaps, trained_gaps):
        drift.find(f"is missing in {share:.0%} of rows, against {trained_share:.0%} in training")


def _check_shift(
    drift: FeatureDrift, batch: Ints, training: Ints, samples: Samples, bins: int
) -> None:
    if drift.psi > _MARKED_PSI and samples.differ(batch, training, 2 * bins):
        drift.find(f"has a shifted distribution (PSI {drift.psi:.2f})")


def _pool_rare_levels(batch: Ints, training: Ints) -> tuple[Ints, Ints]:
    apart = training >= max(10, training.sum() / 50)
    apart[batch[:-1].argmax()] = True  # a column may be stuck at a rare level
    return (
        np.append(batch[apart], batch[~apart].sum()),
        np.append(training[apart], training[~apart].sum()),
    )


def _count_unseen(
    drift: FeatureDrift, batch: Ints, training: Ints, column: Column, unseen: Mapping[str, int]
) -> None:
    # Only in rows that the fit left out.
    absent = np.flatnonzero((training[:-1] == 0) & (batch[:-1] > 0))
    drift.unseen_rows = int(batch[-1] + batch[absent].sum())
    drift.unseen_levels = [
        *sorted(unseen, key=lambda level: -unseen[level]),
        *(column.levels[i] for i in absent[:20]),
    ]


def _check_unseen(
    drift: FeatureDrift, training: Ints, unseen: Mapping[str, int], samples: Samples
) -> None:
    # Good-Turing: new levels are as common as the training rows that were alone in their level.
    # That count varies more than a binomial one, by the levels that were seen twice.
    once, twice = (int((training == rows).sum()) for rows in (1, 2))
    expected = min(1.25 * once + math.sqrt(2 * twice), samples.m)
    if training.min() >= _COMMON_LEVEL_ROWS:
        samples = replace(samples, alpha=_CLOSED_SET_ALPHA)
    # A renamed level can hide among many new ones, but is too common to have been missed.
    renamed = samples.excess(max(unseen.values(), default=0), 0, 1 + once + twice)
    if renamed or samples.excess(drift.unseen_rows, expected):
        drift.find(
            f"has unseen levels in {counted(drift.unseen_rows, 'row')}: "
            f"{listed(drift.unseen_levels, 3)}"
        )


def _are_serial_numbers(edges: Floats) -> bool:
    """Long, whole, seldom round and never tied. A few from another series are no wrong measure."""
    return bool(
        edges[1] >= _SHORTEST_SERIAL
        and (edges[1:] > edges[:-1]).all()
        and not (edges % 1).any()
        and np.count_nonzero(edges % 10) > N_EDGES / 2
    )


def _check_range(
    drift: FeatureDrift, column: Column, edges: Floats, least: float, most: float, samples: Samples
) -> None:
    outside = drift.out_of_range_rows
    if not outside:
        return
    # Python's floats overflow to infinity without a warning.
    low, low_shoulder, *inner, high_shoulder, high = edges.tolist()
    middle, width = inner[len(inner) // 2], high - low
    if len(set(edges.tolist())) < N_EDGES:
        width *= 5  # a count that was only ever 0 or 1 may well be 3
    floor = low - max(width, tail_reach(middle, low_shoulder, low, samples))
    ceiling = high + max(width, tail_reach(middle, high_shoulder, high, samples))
    far = width > 0 and (least < floor or most > ceiling)
    all_far = far and (most < floor or least > ceiling)
    share = outside / samples.n
    if share > 0.5:  # no season excuses this: the model has seen nothing like most of the rows
        samples = replace(samples, design_effect=1.0)
    many = share > _NOTED_SHARE and samples.excess(outside, 1)
    if all_far or many or (far and not _are_serial_numbers(edges)):
        drift.find(
            f"is outside its training range, {_span(column, edges)}, in {counted(outside, 'row')}",
            all_far or (many and share > _MARKED_SHARE),
        )
