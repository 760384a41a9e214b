"""Partial dependence, on one feature at a time or on a pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Array, Columns, Floats, Ints, stacked
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Column
from forestcli.explain.averages import Query, averages
from forestcli.explain.grids import (
    default_grid,
    inside_hull,
    level_counts,
    quantile_grid,
    with_steps,
)
from forestcli.explain.sampling import Sampling
from forestcli.model.ensemble import Ensemble
from forestcli.model.model import Model
from forestcli.model.predictor import TreeModel
from forestcli.threads import Workers

POINTS, PAIR_POINTS, LOCAL_POINTS = 51, 26, 21
_MOST_LEVELS, _MOST_LOCAL_LEVELS = 1_000, 100
_MOST_STEPS = 40
_FEWEST_CURVES, _MOST_CURVES, _MOST_CURVE_POINTS = 20, 1_000, 1_000_000


@dataclass(frozen=True, eq=False)
class Curve:
    feature: int
    grid: Floats
    mean: Floats  # (grid, outputs)
    each_row: Floats | None  # (rows, grid, outputs)
    when_missing: Floats | None = None  # for a number or date that has gaps
    counts: Ints | None = None  # of each level of a category, among all the rows

    def smoothed(self, column: Column, output: int) -> Floats:
        if column.kind == "category":
            return self.mean[:, output]
        return loess(self.grid, self.mean[:, [output]])[:, 0]

    def centred(self) -> "Curve":
        """Measured from the first grid point."""
        each_row = None if self.each_row is None else self.each_row - self.each_row[:, :1]
        when_missing = None if self.when_missing is None else self.when_missing - self.mean[0]
        return replace(
            self, mean=self.mean - self.mean[0], each_row=each_row, when_missing=when_missing
        )


@dataclass(frozen=True, eq=False)
class Dependence:
    curves: list[Curve]
    rows: Dataset  # averaged over
    n_available: int

    def centred(self) -> "Dependence":
        return replace(self, curves=[curve.centred() for curve in self.curves])

    def table(self, model: Model, outputs: list[int], smooth: bool = False) -> Columns:
        parts = []
        for curve in self.curves:
            column = model.schema.features[curve.feature]
            lines = curve.mean[None] if curve.each_row is None else curve.each_row
            size, repeats = len(lines) * len(curve.grid), len(lines) * len(outputs)
            part: Columns = {
                "feature": np.repeat(np.array([column.name], object), size * len(outputs)),
                "value": np.tile(_plain(column, curve.grid), repeats),
                "prediction": lines.transpose(2, 0, 1)[outputs].ravel(),
            }
            if curve.each_row is not None:
                part["row"] = np.tile(np.repeat(self.rows.rows, len(curve.grid)), len(outputs))
            part |= model.task.class_column(np.repeat(outputs, size))
            if smooth:
                smoothed = [curve.smoothed(column, output) for output in outputs]
                part["smooth"] = np.tile(smoothed, len(lines)).ravel()
            parts.append(part)
        return stacked(parts)


@dataclass(frozen=True, eq=False)
class PairDependence:
    features: tuple[int, int]
    grids: tuple[Floats, Floats]
    mean: Floats  # (first grid, second grid, outputs); NaN outside a hull
    rows: Dataset
    n_available: int

    def table(self, model: Model, outputs: list[int]) -> Columns:
        first, second = (model.schema.features[feature] for feature in self.features)
        slot, i, j = np.nonzero(~np.isnan(self.mean[:, :, outputs].transpose(2, 0, 1)))
        output = np.array(outputs)[slot]
        return {
            "feature": [first.name] * len(i),
            "value": _plain(first, self.grids[0])[i],
            "prediction": self.mean[i, j, output],
            "feature2": [second.name] * len(i),
            "value2": _plain(second, self.grids[1])[j],
            **model.task.class_column(output),
        }


def _plain(column: Column, grid: Floats) -> Array:
    return np.array([column.plain(value) for value in grid], object)


def centred_logit(probabilities: Floats) -> Floats:
    logs = np.log(np.maximum(probabilities, np.finfo(float).eps))
    return logs - logs.mean(axis=1, keepdims=True)


def grid_for(
    model: Model, data: Dataset, feature: int, points: int | None, paired: bool = False
) -> Floats:
    column, predictor = model.schema.features[feature], model.predictor
    count = points or (PAIR_POINTS if paired else POINTS)
    most_levels = count if paired or points else _MOST_LEVELS
    grid = default_grid(column, data.values[:, feature], count, most_levels)
    if points is not None or column.kind == "category" or isinstance(predictor, Ensemble):
        return grid
    if isinstance(predictor, TreeModel):
        steps = predictor.trees.thresholds(feature, with_surrogates=False)
    else:
        steps = predictor.thresholds(feature)
    return with_steps(grid, steps) if len(steps) <= _MOST_STEPS else grid


def local_grid_for(model: Model, data: Dataset, feature: int, points: int | None) -> Floats:
    column, values = model.schema.features[feature], data.values[:, feature]
    if column.kind == "category":
        return default_grid(column, values, 0, points or _MOST_LOCAL_LEVELS)
    return quantile_grid(column, values, points or LOCAL_POINTS)


def dependence(
    model: Model,
    data: Dataset,
    grids: dict[int, Floats],
    sampling: Sampling,
    workers: Workers,
    ice: bool = False,
    logit: bool = False,
) -> Dependence:
    transform = centred_logit if logit else None
    queries = []
    for feature, grid in grids.items():
        could_add_gap = not model.schema.n_levels[feature] and not np.isnan(grid[-1])
        if could_add_gap and np.isnan(data.values[:, feature]).any():
            grid = np.append(grid, np.nan)
        queries.append(Query((feature,), grid[:, None], each_row=ice))
    candidates = data
    if ice and sampling.size is None:
        room = _MOST_CURVE_POINTS // (sum(map(len, grids.values())) * model.task.n_outputs)
        candidates = data.sample(min(max(room, _FEWEST_CURVES), _MOST_CURVES), sampling.seed)
    rows = sampling.rows(model, candidates, lambda _: queries, transform)
    curves = []
    for (feature, grid), found in zip(
        grids.items(), averages(model, rows.values, queries, workers, transform), strict=True
    ):
        each_row = None if found.curves is None else found.curves[:, : len(grid)]
        when_missing = found.by_point[-1] if len(found.by_point) > len(grid) else None
        counts = None
        if model.schema.n_levels[feature]:
            counts = level_counts(grid, data.values[:, feature])
        mean = found.by_point[: len(grid)]
        curves.append(Curve(feature, grid, mean, each_row, when_missing, counts))
    return Dependence(curves, rows, len(data))


def pair_dependence(
    model: Model,
    data: Dataset,
    features: Sequence[int],
    grids: Sequence[Floats],
    sampling: Sampling,
    workers: Workers,
    hull: bool = False,
    logit: bool = False,
) -> PairDependence:
    transform = centred_logit if logit else None
    points = np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1).reshape(-1, 2)
    queries = [Query(tuple(features), points)]
    rows = sampling.rows(model, data, lambda _: queries, transform)
    mean = averages(model, rows.values, queries, workers, transform)[0].by_point
    if hull:
        mean[~inside_hull(points, data.values[:, features])] = np.nan
    return PairDependence(
        (features[0], features[1]),
        (grids[0], grids[1]),
        mean.reshape(len(grids[0]), len(grids[1]), -1),
        rows,
        len(data),
    )


def loess(x: Floats, y: Floats) -> Floats:
    """At each x, a tricube-weighted quadratic through the nearest three quarters of the points."""
    smooth = y.copy()
    known = np.flatnonzero(~np.isnan(x))
    if len(known) <= 5:
        return smooth
    for i in known:
        offsets = x[known] / 2 - x[i] / 2
        offsets /= np.sort(np.abs(offsets))[int(0.75 * len(known)) - 1]
        roots = np.maximum(1 - np.abs(offsets) ** 3, 0)[:, None] ** 1.5
        smooth[i] = np.linalg.lstsq(np.vander(offsets, 3) * roots, y[known] * roots)[0][-1]
    return smooth


def plottable(data: Dataset, features: Sequence[int]) -> list[int]:
    """Those that have a value in some row."""
    present = [feature for feature in features if not np.isnan(data.values[:, feature]).all()]
    return present or list(features)
