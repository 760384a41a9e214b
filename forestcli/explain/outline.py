"""One tree as a list of nodes for people to read, whether CART or part of a forest."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.explain.amounts import link_scale, total_name
from forestcli.learn.bags import Bags
from forestcli.model.boosted import Boosted
from forestcli.model.cart import Cart
from forestcli.model.conditions import Split, decode_splits, splits_above
from forestcli.model.forest import Forest
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification, Counts, Prediction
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
    answer: float  # its mean, its class number, or what it adds to a margin
    is_leaf: bool
    margin: str = ""  # that a boosted tree adds to, by name


@dataclass(frozen=True)
class Candidate:
    """One of the splits that rpart lists for a node."""

    role: str  # primary, competitor or surrogate
    cut: Cut
    count: int
    improve: float = math.nan
    agree: float = math.nan
    adj: float = math.nan


def cart_candidates(model: Model, cart: Cart) -> list[list[Candidate]]:
    """By node. A leaf has none."""
    records = as_records(cart.splits)
    splits = decode_splits(records, cart.trees, model.schema.n_levels)
    by_node: list[list[Candidate]] = []
    for node, (start, end) in enumerate(pairwise(cart.split_starts.tolist())):
        by_node.append([])
        unit = 1 if isinstance(model.task, Classification | Counts) else float(cart.risks[node])
        for at in range(start, end):
            score, adj, below, above = cart.split_scores[at].tolist()
            cut, count = Cut(splits[at], below, above, strict=True), int(records["child"][at])
            if at >= end - cart.n_surrogates[node]:
                by_node[-1].append(Candidate("surrogate", cut, count, agree=score, adj=adj))
            else:
                role = "primary" if at == start else "competitor"
                by_node[-1].append(Candidate(role, cut, count, score / unit))
    return by_node


class _CartNodes:
    """rpart's own records of each node."""

    def __init__(self, model: Model, cart: Cart) -> None:
        self._risks, self._candidates = cart.risks, cart_candidates(model, cart)

    def risk(self, node: int, weight: float, values: Floats, answer: float) -> float:
        return float(self._risks[node])

    def cut(self, node: int, child: int) -> Cut:
        return self._candidates[node][0].cut


def _bag_weights(model: Model, training: Training, tree: int) -> Floats | None:
    """Only bits of each bag are stored, so repeats come from drawing it again."""
    forest, n = model.predictor, len(training.data)
    draws: Ints = np.ones(n, np.int32)
    if isinstance(forest, Forest) and forest.settings.engine != "imported":
        draws = Bags(forest.settings, n, training.data.units).draw(tree)
    elif len(model.trees) > 1 or model.trees.counts[0] != n:
        return None
    return draws * training.data.row_weights


class _TrainingRows:
    """Follows the training rows down a forest's tree, for what its nodes do not store."""

    def __init__(
        self, model: Model, training: Training | None, tree: int, max_depth: int | None
    ) -> None:
        self._task, self._data = model.task, training.data if training else None
        self._weights = _bag_weights(model, training, tree) if training else None
        self._rows = {0: np.arange(len(self._data or ()))}
        self._splits = splits_above(model.trees.tree(tree), model.schema.n_levels, max_depth)

    def risk(self, node: int, weight: float, values: Floats, answer: float) -> float:
        if isinstance(self._task, Classification):
            return float(round(weight * (1 - values[int(answer)]), 9))
        if self._data is None or self._weights is None:
            return math.nan
        rows = self._rows[node]
        return float(
            self._weights[rows] @ self._task.losses(np.array(answer), self._data.targets[rows])
        )

    def cut(self, node: int, child: int) -> Cut:
        split = self._splits[node]
        if self._data is None:
            return Cut(split, split.threshold, split.threshold, strict=False)
        rows = self._rows.pop(node)
        values = self._data.values[rows, split.feature]
        left = split.sides[LEFT].holds(values)
        self._rows[child], self._rows[child + 1] = rows[left], rows[~left]
        below = np.fmax.reduce(values[left], initial=-np.inf)
        above = np.fmin.reduce(values[~left], initial=np.inf)
        return Cut(split, float(below), float(above), strict=False)


def _steps(model: Model, index: int) -> tuple[Prediction, str]:
    """What each node of a boosted tree adds to a margin, and that margin's name."""
    values, outputs = model.trees.node_values(index), model.task.reported_outputs
    output = outputs[int(np.abs(values).sum(axis=0).argmax())]
    margins, signs = model.tree_model.additive.margins_of(np.array([output]))
    steps = values[:, margins] * signs
    name = total_name(model, output)
    if link_scale(model):
        name = f"the {name}"
    return Prediction(steps, steps[:, 0]), name


def outline(
    model: Model,
    index: int = 0,
    training: Callable[[], Training | None] = lambda: None,
    max_depth: int | None = None,
) -> list[Entry]:
    """In preorder. The training rows are fetched only for a tree that has no records of its own."""
    tree, margin = model.trees.tree(index), ""
    if isinstance(model.predictor, Boosted):
        prediction, margin = _steps(model, index)
    else:
        prediction = model.tree_model.node_answers(index, model.task)
    children, covers, is_split = tree.records["child"], tree.covers, tree.is_split
    nodes: _CartNodes | _TrainingRows
    if isinstance(model.predictor, Cart):
        nodes = _CartNodes(model, model.predictor)
    else:
        nodes = _TrainingRows(model, training(), index, max_depth)
    entries = []
    waiting: list[tuple[int, int, int, Cut | None]] = [(1, 0, 0, None)]
    while waiting:
        number, node, depth, reached_by = waiting.pop()
        n, weight, is_leaf = int(tree.counts[node]), covers[node], not is_split[node]
        values, answer = prediction.scores[node], float(prediction.answers[node])
        risk = math.nan if margin else nodes.risk(node, weight, values, answer)
        entries.append(
            Entry(number, node, depth, reached_by, n, weight, risk, values, answer, is_leaf, margin)
        )
        if not is_leaf and depth != max_depth:
            child = int(children[node])
            cut = nodes.cut(node, child)
            waiting += [(2 * number + side, child + side, depth + 1, cut) for side in (RIGHT, LEFT)]
    return entries
