"""One tree as a list of nodes for people to read, whether CART or part of a forest."""

import math
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.kernels.bag import draw_bag
from forestcli.model.conditions import Split, decode_split
from forestcli.model.model import Model, Training
from forestcli.model.settings import ForestSettings
from forestcli.model.trees import LEFT, RIGHT, as_records


@dataclass(frozen=True)
class Cut:
    """A split, with the training values on either side of its threshold."""

    split: Split
    below: float
    above: float
    strict: bool  # CART writes x < t

    @property
    def threshold(self) -> float:
        stored = self.split.threshold
        return math.nextafter(stored, math.inf) if self.strict else stored


@dataclass(frozen=True, eq=False)
class Entry:
    id: int  # rpart's: the children of i are 2i and 2i + 1
    index: int  # in the node arrays
    depth: int
    reached_by: Cut | None  # the parent's split; the side is id's last bit
    n: int
    weight: float
    risk: float  # NaN if it is not known
    values: Floats
    label: int | None
    is_leaf: bool


def cart_cut(model: Model, position: int) -> Cut:
    """One of the splits that CartDetail lists."""
    assert model.cart
    split = decode_split(
        as_records(model.cart.splits)[position], model.trees, model.schema.n_levels
    )
    below, above = model.cart.split_scores[position, 2:].tolist()
    return Cut(split, below, above, strict=True)


def _bag_weights(model: Model, training: Training, tree: int) -> Floats | None:
    """Only bits of each bag are stored, so repeats come from drawing it again."""
    settings, n = model.settings, len(training.data)
    draws: Ints = np.ones(n, np.int32)
    if isinstance(settings, ForestSettings) and settings.engine != "imported":
        draws = draw_bag(settings.seed, tree, 0, n, settings.bag_size(n), settings.replace)
    elif len(model.trees) > 1 or model.trees.counts[0] != n:
        return None
    return draws * training.data.row_weights


class _TrainingRows:
    """Follows the training rows down a forest's tree, for what its nodes do not store."""

    def __init__(self, model: Model, training: Training | None, tree: int) -> None:
        self._data = training.data if training else None
        self._weights = (
            _bag_weights(model, training, tree) if training and not model.schema.classes else None
        )
        self._rows = {0: np.arange(len(self._data or ()))}

    def risk(self, node: int, mean: float) -> float:
        if self._data is None or self._weights is None:
            return math.nan
        rows = self._rows[node]
        return float(self._weights[rows] @ (self._data.targets[rows] - mean) ** 2)

    def cut(self, node: int, child: int, split: Split) -> Cut:
        if self._data is None:
            return Cut(split, split.threshold, split.threshold, strict=False)
        rows = self._rows.pop(node)
        values = self._data.values[rows, split.feature]
        left = split.sides[LEFT].holds(values)
        self._rows[child], self._rows[child + 1] = rows[left], rows[~left]
        below = np.fmax.reduce(values[left], initial=-np.inf)
        above = np.fmin.reduce(values[~left], initial=np.inf)
        return Cut(split, float(below), float(above), strict=False)


def outline(
    model: Model, index: int = 0, training: Training | None = None, max_depth: int | None = None
) -> list[Entry]:
    """In preorder."""
    tree, cart = model.trees.tree(index), model.cart
    values = tree.node_values(0)
    records = tree.records
    covers = tree.covers
    is_split = tree.is_split
    labels = model.node_labels(values)
    rows = _TrainingRows(model, None if cart else training, index)
    entries = []
    waiting: list[tuple[int, int, int, Cut | None]] = [(1, 0, 0, None)]
    while waiting:
        number, node, depth, reached_by = waiting.pop()
        label = int(labels[node]) if len(labels) else None
        if cart:
            risk = cart.risks[node]
        else:
            risk = (
                rows.risk(node, values[node, 0])
                if label is None
                else round(covers[node] * (1 - values[node, label]), 9)
            )
        entries.append(
            Entry(
                number,
                node,
                depth,
                reached_by,
                int(tree.counts[node]),
                covers[node],
                risk,
                values[node],
                label,
                not is_split[node],
            )
        )
        if is_split[node] and depth != max_depth:
            child = int(records["child"][node])
            cut = (
                cart_cut(model, cart.split_starts[node])
                if cart
                else rows.cut(node, child, decode_split(records[node], tree, model.schema.n_levels))
            )
            waiting += [(2 * number + side, child + side, depth + 1, cut) for side in (RIGHT, LEFT)]
    return entries
