"""Accumulated local effects (Apley and Zhu, 2020).

Each row moves only to the grid points on either side of its own value, so the model is never asked
about rows unlike the real ones. The mean changes are added up along the grid, and centred.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.errors import UsageError
from forestcli.explain.dependence import Curve, Dependence, centred_logit
from forestcli.explain.grids import level_counts, level_places
from forestcli.explain.level_order import LevelOrder
from forestcli.explain.sampling import Sampling, prediction_steps
from forestcli.model.model import Model
from forestcli.phrases import quoted
from forestcli.threads import Workers

_CELLS_PER_BLOCK = 1_000_000


def local_effects(
    model: Model,
    data: Dataset,
    grids: dict[int, Floats],
    sampling: Sampling,
    workers: Workers,
    logit: bool = False,
) -> Dependence:
    n_levels = model.schema.n_levels
    predictions = sum(3 if n_levels[feature] else 2 for feature in grids)
    steps_per_row = predictions * prediction_steps(model)
    numbered = Dataset(data.values[:, :0], data.targets, np.arange(len(data)))
    sample = sampling.affordable(model, numbered, lambda some: steps_per_row * len(some)).rows
    inner = Workers(max(workers.jobs // len(grids), 1))
    rows = data if len(sample) == len(data) else data.take(sample)

    def scores(values: Floats) -> Floats:
        found = model.predictor.scores(values, inner)
        return centred_logit(found) if logit else found

    @cache
    def level_order() -> LevelOrder:
        return LevelOrder(rows.values, n_levels)

    def curve(feature: int) -> Curve:
        grid, column = grids[feature], data.values[:, feature]
        means = partial(_cell_means, scores, model.task.n_outputs, data.values, sample, feature)
        if not n_levels[feature]:
            return Curve(feature, grid, _along_numbers(grid, column, means), None)
        grid = grid[level_counts(grid, column) > 0]
        if len(grid) == 0:
            name = quoted(model.schema.names[feature])
            raise UsageError(f"No row has those levels of {name}, so none can move. Drop --grid.")
        places, counts = level_places(grid, column), level_counts(grid, column)
        order = level_order().of(feature, places[sample], len(grid))
        back = np.argsort(order)
        effects = _along_levels(grid[order], np.append(back, len(grid))[places], means)
        return Curve(feature, grid, effects[back], None, counts=counts)

    curves = list(workers.map(curve, list(grids), "Moving rows"))
    return Dependence(curves, rows, len(data))


def _along_numbers(grid: Floats, column: Floats, means: Callable[..., Floats]) -> Floats:
    """An interval holds its upper end. As in iml, the first also holds all that lies below."""
    cells = np.maximum(np.searchsorted(grid, column) - 1, 0)
    cells[np.isnan(column)] = len(grid)
    counts = np.bincount(cells, minlength=len(grid))[: len(grid)]  # the last are above the grid
    lower, upper = means(cells, grid[:-1], grid[1:])
    effects = _accumulated(upper - lower)
    middles = np.vstack([effects[:-1] / 2 + effects[1:] / 2, effects[-1:]])
    return np.asarray(effects - (counts / max(counts.sum(), 1)) @ middles)


def _along_levels(levels: Floats, cells: Ints, means: Callable[..., Floats]) -> Floats:
    """The rows of two neighbouring levels both measure the step between them."""
    counts = np.bincount(cells, minlength=len(levels))[: len(levels)]
    previous, following = np.append(levels[0], levels[:-1]), np.append(levels[1:], levels[-1])
    below, own, above = means(cells, previous, levels, following)
    share = (counts[:-1] / (counts[:-1] + counts[1:]))[:, None]
    effects = _accumulated(share * (above - own)[:-1] + (1 - share) * (own - below)[1:])
    return np.asarray(effects - (counts / counts.sum()) @ effects)


def _accumulated(steps: Floats) -> Floats:
    return np.pad(steps, ((1, 0), (0, 0))).cumsum(axis=0)


def _cell_means(
    scores: Callable[[Floats], Floats],
    n_outputs: int,
    values: Floats,
    sample: Ints,
    feature: int,
    cells: Ints,
    *settings: Floats,
) -> Floats:
    """The mean scores of each cell's rows, as (settings, cells, outputs), and 0 if it has none.

    A setting gives the feature a value for each cell. Rows of any later cell are left out.
    """
    size = len(settings[0])
    missed = np.bincount(cells[sample], minlength=cells.max() + 1) == 0
    waiting = np.flatnonzero(missed[cells])  # a cell that the sample missed gets one of its rows
    chosen = np.append(sample, waiting[np.unique(cells[waiting], return_index=True)[1]])
    chosen = chosen[cells[chosen] < size]
    counts = np.bincount(cells[chosen], minlength=size)
    means = np.zeros((len(settings), size, n_outputs))
    block = max(_CELLS_PER_BLOCK // (len(settings) * (values.shape[1] + n_outputs)), 1)
    for start in range(0, len(chosen), block):
        rows = chosen[start : start + block]
        own, table = cells[rows], values[np.tile(rows, len(settings))]
        table[:, feature] = np.concatenate([setting[own] for setting in settings])
        parts = scores(table).reshape(len(settings), len(rows), -1) / counts[own, None]
        for mean, part in zip(means, parts, strict=True):
            np.add.at(mean, own, part)
    return means
