"""How each feature was distributed in training."""

from dataclasses import dataclass, field

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.kernels.tally import add_to_bins
from forestcli.threads import ONE_THREAD, Workers

N_EDGES = 12
BELOW, ABOVE, MISSING = 0, N_EDGES, N_EDGES + 1
_SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS = 200_000, 200
FEWEST_STRETCHES = 8
_CELLS_PER_TASK = 2_000_000


@dataclass(eq=False)
class Profile:
    """Counts of rows, by bin for numbers and dates and by level for categories."""

    edges: Floats  # (features, N_EDGES): the minimum, ten quantiles, the maximum
    bins: Ints  # (features, N_EDGES + 2), from BELOW to MISSING
    extremes: Floats  # (features, 2)
    n_levels: Ints
    level_counts: Ints  # each category's levels, then its unseen ones, end to end
    # For each feature, how many neighbouring rows are worth one independent row.
    design_effects: Floats = field(default_factory=lambda: np.empty(0))
    # Half the median change from one row to the next, where the design effect is above 1.
    half_steps: Floats = field(default_factory=lambda: np.empty(0))
    # The share of gaps once rows without a target are counted too, if there were any.
    file_gaps: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if not self.file_gaps.size:
            self.file_gaps = np.zeros(len(self.edges))
        if not self.design_effects.size:
            self.design_effects = np.ones(len(self.edges))
        if not self.half_steps.size:
            self.half_steps = np.zeros(len(self.edges))

    @classmethod
    def empty(cls, edges: Floats, n_levels: Ints) -> "Profile":
        bins = np.zeros((len(edges), N_EDGES + 2), np.int64)
        extremes = np.tile([np.inf, -np.inf], (len(edges), 1))
        return cls(
            edges, bins, extremes, n_levels, np.zeros((n_levels + (n_levels > 0)).sum(), np.int64)
        )

    @classmethod
    def of(cls, values: Floats, n_levels: Ints, workers: Workers = ONE_THREAD) -> "Profile":
        step = max(1, len(values) // max(_SAMPLE_CELLS // values.shape[1], _FEWEST_SAMPLE_ROWS))
        sample = np.ascontiguousarray(values[::step].T)
        ordered = np.sort(sample, axis=1)
        present = np.count_nonzero(~np.isnan(ordered), axis=1)
        positions = np.linspace(0, np.maximum(present - 1, 0), N_EDGES, axis=1).astype(int)
        edges = np.ascontiguousarray(np.take_along_axis(ordered, positions, axis=1))
        edges[:, 0], edges[:, -1] = -np.inf, np.inf  # until the extremes are known
        profile = cls.empty(edges, n_levels)

        def of_some(rows: slice) -> Profile:
            part = cls.empty(edges, n_levels)
            part.add(values[rows])
            return part

        most_rows = max(_CELLS_PER_TASK // values.shape[1], 1)
        for part in workers.map(of_some, workers.slices(len(values), most_rows)):
            profile._absorb(part)
        is_blank = profile.extremes[:, :1] > profile.extremes[:, 1:]
        edges[:, [0, -1]] = np.where(is_blank, np.nan, profile.extremes)
        profile.design_effects = 1 + (_design_effects(sample, edges[:, N_EDGES // 2]) - 1) * step
        if (clustered := np.flatnonzero(profile.design_effects > 1)).size:
            steps = np.abs(values[:-1:step, clustered] / 2 - values[1::step, clustered] / 2)
            medians = np.count_nonzero(~np.isnan(steps), axis=0) // 2
            steps = np.sort(steps, axis=0)[medians, np.arange(len(clustered))]
            profile.half_steps[clustered] = np.nan_to_num(steps)
        return profile

    @property
    def rows(self) -> int:
        return int(self.bins[0].sum())

    def add(self, values: Floats) -> None:
        add_to_bins(values, self.edges, self.bins, self.extremes)
        for feature in np.flatnonzero(self.n_levels).tolist():
            codes, counts = values[:, feature], self.levels(feature)
            counts += np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(counts))

    def _absorb(self, other: "Profile") -> None:
        self.bins += other.bins
        self.level_counts += other.level_counts
        self.extremes[:, 0] = np.minimum(self.extremes[:, 0], other.extremes[:, 0])
        self.extremes[:, 1] = np.maximum(self.extremes[:, 1], other.extremes[:, 1])

    def covers(self, values: Floats) -> bool:
        """Whether these all lie within the training range, or are gaps where training had some."""
        inside = (values >= self.extremes[:, 0]) & (values <= self.extremes[:, 1])
        usual_gaps = np.isnan(values) & (self.bins[:, MISSING] > 0)
        return bool((inside | usual_gaps).all() and inside.any())

    def levels(self, feature: int) -> Ints:
        """Rows at each level of one category; the last count is of unseen levels."""
        before = self.n_levels[:feature]
        start = int(before.sum() + np.count_nonzero(before))
        return self.level_counts[start : start + self.n_levels[feature] + 1]


def _design_effects(columns: Floats, middles: Floats) -> Floats:
    """How much more stretches of rows differ than shuffled ones would, at the worst length.

    A weekday, a season or the weather stays the same for many rows, and so for a whole batch.
    """
    above = columns > middles[:, None]
    at_top = ~above.any(axis=1)
    above[at_top] = columns[at_top] == middles[at_top, None]
    share = above.mean(axis=1)
    variance = np.maximum(share * (1 - share), 1e-12)
    sums, length, effects = above.astype(np.float32), 1, np.ones(len(columns))
    while (stretches := sums.shape[1] // 2) >= FEWEST_STRETCHES:
        sums, length = sums[:, : 2 * stretches : 2] + sums[:, 1 : 2 * stretches : 2], 2 * length
        ratio = sums.var(axis=1, ddof=1) / (length * variance)
        beyond_chance = ratio > 1 + 5 * np.sqrt(2 / (stretches - 1))
        effects = np.where(beyond_chance, np.maximum(effects, ratio), effects)
    return effects
