"""Where to evaluate a partial dependence."""

import csv
import math
import sys
from collections.abc import Callable, Iterable
from datetime import datetime, time

import numpy as np

from forestcli.arrays import Bools, Floats, Ints
from forestcli.data.names import NameIndex
from forestcli.data.schema import EPOCH, SECONDS_PER_DAY, Column
from forestcli.errors import UsageError
from forestcli.phrases import quoted, suggestion

_GRID_SAMPLE = 20_000


def finite(values: Floats) -> Floats:
    """Without gaps, or infinities, which are encoded as the largest float."""
    return values[np.abs(values) < sys.float_info.max]


def default_grid(
    column: Column, values: Floats, points: int, most_levels: int | None = None
) -> Floats:
    """Every value if they are few. Otherwise the steps are even in the mean of three measures
    (rows, distinct values and distance), so that no crowded stretch or long tail is skipped."""
    present = values[~np.isnan(values)]
    if column.kind == "category":
        levels, counts = np.unique(present, return_counts=True)
        levels = np.sort(levels[np.argsort(-counts, kind="stable")[:most_levels]])
        return np.append(levels, np.nan) if len(present) < len(values) else levels
    if len(present) == 0:
        raise UsageError(
            f"{quoted(column.name)} has no values in these rows. Give some with --grid."
        )
    if len(bounded := finite(present)):
        present = bounded
    distinct, counts = np.unique(present, return_counts=True)
    if len(distinct) <= points:
        return distinct
    distances = distinct / np.abs(distinct).max()  # whose differences cannot overflow
    measures = (np.cumsum(counts) - counts / 2, np.arange(len(distinct)), distances)
    progress = sum((measure - measure[0]) / (measure[-1] - measure[0]) for measure in measures)
    ranks = np.interp(np.linspace(0, 3, points), progress, np.arange(len(distinct)))
    below = np.minimum(ranks.astype(int), len(distinct) - 2)
    share = ranks - below
    grid = distinct[below] * (1 - share) + distinct[below + 1] * share
    gaps = grid[2:] / 2 - grid[:-2] / 2
    decimals = [2 - math.floor(math.log10(gap)) if gap > 0 else 330 for gap in gaps]
    whole = (distinct[:: len(distinct) // _GRID_SAMPLE + 1] % 1 == 0).all()
    grid[1:-1] = [
        round(float(v), min(d, 0) if whole else d)
        for v, d in zip(grid[1:-1], decimals, strict=True)
    ]
    return np.unique(grid + 0.0)  # rounding may leave a negative zero


def quantile_grid(column: Column, values: Floats, points: int) -> Floats:
    """Every value if they are few. Otherwise values with like numbers of rows between them."""
    present = np.sort(finite(values))
    if np.count_nonzero(present[1:] != present[:-1]) < points:
        return default_grid(column, values, points)
    ranks = -(-np.arange(points) * len(present) // (points - 1))
    return np.unique(present[np.maximum(ranks - 1, 0)])


def level_places(grid: Floats, values: Floats) -> Ints:
    """Where each value stands among the grid's levels, or one past the last if it is not there."""
    at = np.minimum(np.searchsorted(grid, values), len(grid) - 1)
    return np.where((grid[at] == values) | (np.isnan(grid[at]) & np.isnan(values)), at, len(grid))


def level_counts(grid: Floats, values: Floats) -> Ints:
    return np.bincount(level_places(grid, values), minlength=len(grid))[: len(grid)]


def with_steps(grid: Floats, thresholds: Floats) -> Floats:
    """Add both sides of each threshold, so that a tree's steps are drawn where they are."""
    inside = thresholds[(thresholds >= grid[0]) & (thresholds < grid[-1])]
    margin = grid[-1] * 1e-6 - grid[0] * 1e-6
    with np.errstate(over="ignore"):
        sides = np.clip([inside - margin, inside + margin], grid[0], grid[-1])
    return np.unique(np.append(grid, sides))


def _days(text: str) -> float:
    return (datetime.fromisoformat(text) - EPOCH).total_seconds() / SECONDS_PER_DAY


def _hours(text: str) -> float:
    hour, minutes = text.split(":", 1)
    moment = datetime.combine(EPOCH, time.fromisoformat(f"{hour:0>2}:{minutes}"))
    return (moment - EPOCH).total_seconds() / 3600


_PARSERS: dict[str, tuple[Callable[[str], float], str]] = {
    "number": (float, "numbers"),
    "date": (_days, "dates such as 2024-01-31"),
    "time": (_hours, "times of day such as 18:30"),
}


def parse_grid(column: Column, items: Iterable[object]) -> Floats:
    """A text may hold several values, as one line of CSV. NA or None asks for a missing value."""
    texts = []
    for item in [items] if isinstance(items, str) else items:
        text = "" if item is None else " ".join(str(item).splitlines())
        texts += [text] if text in column.levels or not text else next(csv.reader([text]))
    if not texts:
        raise UsageError("--grid is empty. Give it some values.")
    levels = NameIndex(column.levels)

    def parse(text: str) -> float:
        found = levels.find(text)
        if found or text.strip() in ("", "NA"):
            return found[0] if found else math.nan
        if column.kind == "category":
            raise UsageError(
                f"{quoted(column.name)} has no level {quoted(text)}. "
                f"{suggestion(text, column.levels)}"
            )
        convert, wanted = _PARSERS[column.kind]
        try:
            value = convert(text.replace(column.unit, "").strip())
        except (ValueError, TypeError):
            value = math.inf
        if math.isinf(value):
            raise UsageError(f"--grid has {quoted(text)}. Give {wanted}.")
        return value

    return np.unique(np.array([parse(text) for text in texts], float))


def _cross(start: Floats, end: Floats, points: Floats) -> Floats:
    """Positive for points to the left of the line."""
    return (end[0] - start[0]) * (points[:, 1] - start[1]) - (end[1] - start[1]) * (
        points[:, 0] - start[0]
    )


def inside_hull(points: Floats, observed: Floats) -> Bools:
    """Whether each point lies in or on the convex hull of the observed (by quickhull)."""
    observed = observed[(np.abs(observed) < sys.float_info.max).all(axis=1)] / 2
    points = points / 2  # halved, so that no difference overflows
    if len(observed) == 0:
        return np.zeros(len(points), bool)
    low = observed.min(axis=0)
    span = np.where(np.ptp(observed, axis=0) > 0, np.ptp(observed, axis=0), 1)
    points, observed = (points - low) / span, (observed - low) / span
    inside = ((points >= -1e-9) & (points <= observed.max(axis=0) + 1e-9)).all(axis=1)
    first, last = observed[np.lexsort(observed.T)[[0, -1]]]
    edges = [(first, last, observed), (last, first, observed)]
    while edges:
        start, end, candidates = edges.pop()
        distances = _cross(start, end, candidates)
        if (beyond := distances > 1e-12).any():
            farthest = candidates[distances.argmax()]
            edges += [(start, farthest, candidates[beyond]), (farthest, end, candidates[beyond])]
        else:
            inside &= _cross(start, end, points) <= 1e-9
    return inside
