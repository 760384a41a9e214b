"""Every path from a root, as a rule."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.rules.terms import Simplifier
from forestcli.explain.rules.vocabulary import Vocabulary
from forestcli.model.conditions import (
    Condition,
    Rule,
    Split,
    decode_splits,
    split_nodes,
    splits_above,
)
from forestcli.model.model import Model
from forestcli.model.trees import LEFT, RIGHT, Trees, features_of

TREES, DEPTH = 100, 6  # as inTrees
_MOST_FEATURES = 100


def _sides(tree: Trees, node: int, split: Split, n_levels: Ints) -> list[Condition]:
    sides = list(split.sides)
    if tree.has_surrogates:
        # A rule cannot ask surrogates, so whatever the split does not know joins the larger child.
        child = tree.records["child"][node]
        larger = RIGHT if tree.counts[child + 1] > tree.counts[child] else LEFT
        others = sides[1 - larger].levels
        levels = None if others is None else frozenset(range(n_levels[split.feature] + 1)) - others
        sides[larger] = replace(sides[larger], levels=levels, missing=True)
    return sides


def _extended(path: Rule, condition: Condition) -> Rule:
    """Terms stay in column order, then by depth.

    Sets of one column are intersected; bounds are not merged.
    """
    if condition.levels is not None:
        for earlier in path:
            if earlier.feature == condition.feature:
                return tuple(term & condition if term is earlier else term for term in path)
    return tuple(sorted((*path, condition), key=lambda term: term.feature))


def _walk(tree: Trees, sides: dict[int, list[Condition]]) -> list[tuple[Rule, int]]:
    """Each path through the nodes in sides, with the node reached. A node may add no term."""
    found, children = [], tree.records["child"]
    waiting: list[tuple[int, Rule]] = [(0, ())]
    while waiting:
        node, path = waiting.pop()
        if node not in sides:
            found.append((path, node))
            continue
        for side in (RIGHT, LEFT):
            longer = _extended(path, sides[node][side]) if sides[node] else path
            waiting.append((int(children[node]) + side, longer))
    return found


def paths(
    tree: Trees, n_levels: Ints, simplify: Simplifier, depth: int | None
) -> list[tuple[Rule, int]]:
    """To each leaf, or to this depth if that comes first, with the node reached."""
    sides = {
        node: list(map(simplify, _sides(tree, node, split, n_levels)))
        for node, split in splits_above(tree, n_levels, depth).items()
    }
    return _walk(tree, sides)


def extract(trees: Trees, n_levels: Ints, simplify: Simplifier, depth: int | None) -> list[Rule]:
    return [
        rule
        for index in range(min(len(trees), TREES))
        for rule, _ in paths(trees.tree(index), n_levels, simplify, depth)
        if rule
    ]


def candidates(model: Model, data: Dataset, depth: int) -> tuple[Vocabulary, list[Rule]]:
    """The features that part most rows, and the paths as far as they can be read in those."""
    trees, schema = model.tree_model.additive.trees, model.schema
    chosen = [trees.tree(index) for index in range(min(len(trees), TREES))]
    nodes = [split_nodes(tree, depth) for tree in chosen]
    parted = np.zeros(len(schema.features))
    for tree, own in zip(chosen, nodes, strict=True):
        np.add.at(parted, features_of(tree.records[own]), tree.counts[own])
    features = np.argsort(-parted, kind="stable")[: min(np.count_nonzero(parted), _MOST_FEATURES)]
    vocabulary = Vocabulary(model, data, sorted(features.tolist()))
    has_gaps = [np.isnan(data.values[:, feature]).any() for feature in vocabulary.features]

    def narrowed(split: Split) -> list[Condition]:
        at = vocabulary.positions[split.feature]
        return [
            Condition(at, side.low, side.high, side.levels, bool(side.missing and has_gaps[at]))
            for side in split.sides
        ]

    rules: list[Rule] = []
    for tree, own in zip(chosen, nodes, strict=True):
        sides: dict[int, list[Condition]] = {node: [] for node in own.tolist()}
        own = own[np.isin(features_of(tree.records[own]), features)]
        splits = decode_splits(tree.records[own], tree, schema.n_levels, vocabulary.named)
        sides.update(zip(own.tolist(), map(narrowed, splits), strict=True))
        rules += [vocabulary.readable(rule) for rule, _ in _walk(tree, sides)]
    return vocabulary, [rule for rule in rules if rule]
