"""The training rows nearest to some rows, by the share of trees that put two in one leaf."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from forestcli.arrays import Bytes, Floats, Ints
from forestcli.explain.sampling import budget
from forestcli.kernels.proximity import nearest_by_comparing, nearest_rows
from forestcli.model.model import Model
from forestcli.threads import Workers

_FEWEST_TREES, _TRIAL_TREES = 50, 8
_STEPS_PER_TRAINING_ROW, _STEPS_PER_ROW = 8, 30  # in each tree, where a pair of rows takes 1
_MOST_LISTED = 250_000_000  # rows in leaves, at four bytes each
_FEWEST_ROWS_PER_INDEX, _ROWS_PER_TASK = 20_000, 4_096
_COMPARISONS_PER_STEP, _SPAN, _NO_LEAF = 25, 128, 255


@dataclass(frozen=True, eq=False)
class Neighbours:
    """An entry for each pair, with a row's nearest first. Rows count from 0."""

    rows: Ints
    training_rows: Ints
    proximities: Floats


def _shared_leaves(
    model: Model, training: Floats, values: Floats, most: int | None, tree: int
) -> tuple[Ints, Ints, Ints]:
    """Of only the leaves that values reach: each row's, their sizes, and their training rows."""
    ends = model.predictor.leaves(tree, values)
    training_ends = model.predictor.leaves(tree, training)
    reached = np.bincount(ends, minlength=training_ends.max() + 1) > 0
    numbers, rows = np.cumsum(reached) - 1, np.flatnonzero(reached[training_ends])
    places = numbers[training_ends[rows]]
    sizes = np.bincount(places, minlength=numbers[-1] + 1)
    members = np.sort(places << 32 | rows).astype(np.int32)  # the low half is the row
    if most is not None:
        members = members[np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes) < most]
        sizes = np.minimum(sizes, most)
    return numbers[ends].astype(np.int32), sizes, members


def _comparing_steps(training: Floats, values: Floats) -> int:
    """The work, in one tree, of comparing every row with every training row."""
    return len(training) * (len(values) // _COMPARISONS_PER_STEP + _STEPS_PER_TRAINING_ROW)


def _in_spans(sizes: Sequence[Ints], members: Sequence[Ints], n_training: int) -> Bytes:
    """Each training row's leaf in each tree, as (spans, trees, rows of a span)."""
    spans = np.full((-(-n_training // _SPAN), len(sizes), _SPAN), _NO_LEAF, np.uint8)
    for tree, (counts, rows) in enumerate(zip(sizes, members, strict=True)):
        spans[rows // _SPAN, tree, rows % _SPAN] = np.repeat(np.arange(len(counts)), counts)
    return spans


def affordable_trees(model: Model, training: Floats, values: Floats) -> int:
    """How many can be searched in less time than the fit took, for no more rows than it had."""
    total, values = model.predictor.n_trees, values[: len(training)]
    if total <= _FEWEST_TREES or len(values) == 0:
        return total
    pairs, listed = 0, 0
    for tree in np.linspace(0, total - 1, _TRIAL_TREES).astype(int).tolist():
        leaves, sizes, members = _shared_leaves(model, training, values, None, tree)
        own_pairs = int(sizes[leaves].sum())
        if len(sizes) <= _NO_LEAF:
            own_pairs = min(own_pairs, _comparing_steps(training, values))
        pairs += own_pairs
        listed += len(members) + len(values)
    steps = _STEPS_PER_TRAINING_ROW * len(training) + _STEPS_PER_ROW * len(values)
    steps += pairs // _TRIAL_TREES
    most = min(budget(model) / steps, _MOST_LISTED * _TRIAL_TREES / listed)
    return int(np.clip(most, _FEWEST_TREES, total))


def _nearest(
    model: Model, training: Floats, values: Floats, trees: Sequence[int], k: int, workers: Workers
) -> list[tuple[Ints, Ints]]:
    # In a single tree a leaf's rows are all equally near, so its first k are enough.
    search = partial(_shared_leaves, model, training, values, k if len(trees) == 1 else None)
    leaves, sizes, members = zip(*workers.map(search, trees, "Finding leaves"), strict=True)
    by_row = np.column_stack(leaves)
    pairs = sum(int(counts[own].sum()) for counts, own in zip(sizes, leaves, strict=True))
    if max(map(len, sizes)) <= _NO_LEAF and pairs > len(trees) * _comparing_steps(training, values):
        by_row, spans = by_row.astype(np.uint8), _in_spans(sizes, members, len(training))

        def count(rows: slice) -> tuple[Ints, Ints]:
            return nearest_by_comparing(by_row[rows], spans, len(training), k)
    else:
        by_row += np.cumsum([0, *map(len, sizes[:-1])], dtype=np.int32)
        starts, by_leaf = np.append(0, np.cumsum(np.concatenate(sizes))), np.concatenate(members)

        def count(rows: slice) -> tuple[Ints, Ints]:
            return nearest_rows(by_row[rows], starts, by_leaf, len(training), k)

    return list(workers.map(count, workers.slices(len(values), _ROWS_PER_TASK), "Comparing rows"))


def neighbours(
    model: Model,
    training: Floats,
    values: Floats,
    trees: Sequence[int],
    k: int,
    workers: Workers,
    own: Ints | None = None,
) -> Neighbours:
    """Up to k for each row. own gives each row's place in training, so that it is left out."""
    if len(values) == 0:
        return Neighbours(np.empty(0, int), np.empty(0, int), np.empty(0))
    wanted, run = min(k + 1, len(training)), max(len(training), _FEWEST_ROWS_PER_INDEX)
    pieces = []
    for start in range(0, len(values), run):
        pieces += _nearest(model, training, values[start : start + run], trees, wanted, workers)
    found, counts = map(np.concatenate, zip(*pieces, strict=True))
    listed = counts > 0
    if own is not None:
        listed &= found != own[:, None]
    listed &= listed.cumsum(axis=1) <= k
    return Neighbours(np.nonzero(listed)[0], found[listed], counts[listed] / len(trees))
