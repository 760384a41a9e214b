"""Predictions averaged over rows while one or two features are held at given points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats, Ints, row_major
from forestcli.kernels.dependence import Walker
from forestcli.model.model import Model
from forestcli.model.predictor import Additive, TreeModel
from forestcli.threads import Workers

Transform = Callable[[Floats], Floats]
_TREE_BATCHES = 16  # fixed, so that threads cannot change the sums
STEPS_PER_TREE = 15  # to predict one row
_MOST_SUMS, _SUMS_PER_BLOCK = 30_000_000, 2_000_000
_STEPS_PER_LINKED_SUM = 10
_FEWEST_ROWS_PER_BLOCK, _BLOCKS_TO_SHARE = 64, 4


@dataclass(frozen=True, eq=False)
class Query:
    features: tuple[int, ...]
    points: Floats  # (points, features). One numeric feature's must be sorted, with any NaN last
    masses: Floats | None = None  # of the points, adding to 1, to get each row's mean over them
    each_row: bool = False  # keep every row's curve


@dataclass(frozen=True, eq=False)
class Averages:
    by_point: Floats  # (points, outputs)
    by_row: Floats | None  # (rows, outputs)
    curves: Floats | None  # (rows, points, outputs)


def _walkable(model: Model, transform: Transform | None) -> Additive | None:
    """The walk needs splits that read one feature, and a scale on which trees add up."""
    if transform or not isinstance(model.predictor, TreeModel):
        return None
    additive = model.predictor.additive
    return None if additive.trees.has_surrogates else additive


def _new_walker(
    model: Model, columns: Floats, origin: float, queries: Sequence[Query]
) -> tuple[Walker, list[list]]:
    n_rows, outputs = columns.shape[1], model.trees.n_outputs
    sums, plans = [], []
    for query in queries:
        ends = len(query.points) + 1
        by_row = None if query.masses is None else np.zeros((n_rows, outputs))
        sums.append(
            [
                np.zeros((ends, outputs)),
                by_row,
                np.zeros((n_rows, ends, outputs)) if query.each_row else None,
            ]
        )
        ordered = len(query.features) == 1 and not model.schema.n_levels[query.features[0]]
        mass_before = None if query.masses is None else np.append(0, np.cumsum(query.masses))
        plans.append(
            (
                query.features[0],
                query.features[-1],
                np.ascontiguousarray(query.points.T),
                ordered,
                mass_before,
                *sums[-1],
            )
        )
    return Walker(model.trees, columns, origin, plans), sums


def _by_walking(
    model: Model,
    additive: Additive,
    values: Floats,
    queries: Sequence[Query],
    workers: Workers,
    n_batches: int = _TREE_BATCHES,
) -> list[Averages]:
    trees, columns = additive.trees, row_major(values.T)
    own = additive.margins(values, workers)
    # Sums are taken about a typical leaf, so that they keep their precision.
    origin = 0.0 if trees.n_classes else float((own - additive.offset).mean())
    origin *= additive.divisor / len(trees)

    def walk(batch: slice) -> list[list]:
        walker, sums = _new_walker(model, columns, origin, queries)
        walker.add_trees(batch.start, batch.stop)
        return sums

    batches = workers.map(
        walk, Workers().slices(len(trees), -(-len(trees) // n_batches)), "Averaging"
    )
    totals = next(batches)
    for sums in batches:
        for total, part in zip(
            (a for q in totals for a in q), (a for q in sums for a in q), strict=True
        ):
            if total is not None:
                total += part

    def finished(changes: Floats, base: Floats) -> Floats:
        margins = base + changes / additive.divisor
        return margins if additive.link else np.clip(margins, *model.task.score_range)

    return [
        Averages(
            finished(by_point[:-1].cumsum(axis=0) / len(values), own.mean(axis=0)),
            None if by_row is None else finished(by_row, own),
            None if curves is None else finished(curves[:, :-1].cumsum(axis=1), own[:, None]),
        )
        for by_point, by_row, curves in totals
    ]


def _with_each_row(queries: Sequence[Query]) -> list[Query]:
    return [Query(query.features, query.points, each_row=True) for query in queries]


def _through_link(
    model: Model, additive: Additive, values: Floats, queries: Sequence[Query], workers: Workers
) -> list[Averages]:
    """Only margins add up, so each row's whole curve is found before any mean is taken."""
    sums_per_row = sum(len(query.points) for query in queries) * model.task.n_outputs
    most_rows = max(_SUMS_PER_BLOCK // sums_per_row, 1)
    if len(queries) > 1 and most_rows < min(len(values), _FEWEST_ROWS_PER_BLOCK):
        # Each block sends all the points down the trees, which a few rows do not repay.
        halves = queries[: len(queries) // 2], queries[len(queries) // 2 :]
        return [a for half in halves for a in _through_link(model, additive, values, half, workers)]
    blocks = Workers().slices(len(values), most_rows)
    # Each batch of trees needs curves of its own, so threads share out the blocks if they can.
    outer, inner, n_batches = workers, Workers(), 1
    if len(blocks) < _BLOCKS_TO_SHARE:
        outer, inner, n_batches = Workers(), workers, _BLOCKS_TO_SHARE

    def of_block(rows: slice) -> list[Averages]:
        own = []
        found = _by_walking(
            model, additive, values[rows], _with_each_row(queries), inner, n_batches
        )
        for query, each in zip(queries, found, strict=True):
            assert each.curves is not None
            scores = additive.linked(each.curves.reshape(-1, each.curves.shape[2]))
            scores = scores.reshape(*each.curves.shape[:2], -1)
            by_row = None if query.masses is None else query.masses @ scores
            own.append(Averages(scores.sum(axis=0), by_row, scores if query.each_row else None))
        return own

    parts = zip(*outer.map(of_block, blocks, "Averaging"), strict=True)

    def joined(blocks: list[Floats | None]) -> Floats | None:
        return None if blocks[0] is None else np.concatenate(blocks)  # type: ignore[arg-type]

    return [
        Averages(
            np.sum([part.by_point for part in own], axis=0) / len(values),
            joined([part.by_row for part in own]),
            joined([part.curves for part in own]),
        )
        for own in parts
    ]


def _alike_points(model: Model, query: Query) -> tuple[Floats, Ints]:
    """One point from each cell that the model cannot tell apart, and each point's cell."""
    cells = []
    for feature, column in zip(query.features, query.points.T, strict=True):
        cell = column
        if not model.schema.n_levels[feature]:
            cell = np.searchsorted(model.predictor.thresholds(feature), column)
        cells.append(np.where(np.isnan(column), -1, cell))
    _, first, cell_of_point = np.unique(
        cells[0] * (cells[-1].max() + 2) + cells[-1], return_index=True, return_inverse=True
    )
    return query.points[first], cell_of_point


def _by_predicting(
    model: Model, values: Floats, query: Query, transform: Transform | None, workers: Workers
) -> Averages:
    points, cell_of_point = _alike_points(model, query)
    masses = (
        np.zeros(len(points)) if query.masses is None else np.bincount(cell_of_point, query.masses)
    )
    table, means, curves, by_row = values.copy(), [], [], np.zeros(1)
    for point, mass in zip(points, masses, strict=True):
        table[:, query.features] = point
        scores = model.predictor.scores(table, workers)
        scores = transform(scores) if transform else scores
        means.append(scores.mean(axis=0))
        by_row = by_row + mass * scores
        if query.each_row:
            curves.append(scores)
    return Averages(
        np.array(means)[cell_of_point],
        None if query.masses is None else by_row,
        np.stack(curves, axis=1)[:, cell_of_point] if query.each_row else None,
    )


def averages(
    model: Model,
    values: Floats,
    queries: Sequence[Query],
    workers: Workers,
    transform: Transform | None = None,
) -> list[Averages]:
    if additive := _walkable(model, transform):
        walk = _through_link if additive.link else _by_walking
        return walk(model, additive, values, queries, workers)
    inner = Workers(max(workers.jobs // len(queries), 1))
    return list(
        workers.map(
            lambda query: _by_predicting(model, values, query, transform, inner),
            queries,
            "Averaging",
        )
    )


def count_steps(
    model: Model, values: Floats, queries: Sequence[Query], transform: Transform | None
) -> float:
    """The work of averages, in steps of one row through one split, a few nanoseconds each.

    It is counted on one tree rather than timed, so that it repeats.
    """
    n_trees = model.predictor.n_trees
    additive = _walkable(model, transform)
    if additive and additive.link:
        queries = _with_each_row(queries)
    sums = sum(len(q.points) * (len(values) if q.each_row else 1) for q in queries)
    sums += sum(len(values) for q in queries if q.masses is not None)
    if sums * model.task.n_outputs > _MOST_SUMS:
        return np.inf
    if additive:
        # Boosted trees differ from round to round, so a few are counted.
        member_size = n_trees // additive.divisor
        counted = range(0, member_size, member_size // 8 + 1)
        walker = _new_walker(model, row_major(values.T), 0, queries)[0]
        steps = n_trees * np.mean([walker.add_trees(tree, tree + 1) for tree in counted])
        return float(steps) + (_STEPS_PER_LINKED_SUM * sums if additive.link else 0)
    return (
        STEPS_PER_TREE
        * n_trees
        * len(values)
        * sum(len(_alike_points(model, query)[0]) for query in queries)
    )
