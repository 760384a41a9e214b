"""Every path from a root, as a rule."""

from dataclasses import replace

from forestcli.arrays import Ints
from forestcli.explain.rules.terms import Simplifier
from forestcli.model.conditions import Condition, Rule, Split, splits_above
from forestcli.model.trees import LEFT, RIGHT, Trees

TREES, DEPTH = 100, 6  # as inTrees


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


def paths(
    tree: Trees, n_levels: Ints, simplify: Simplifier, depth: int | None
) -> list[tuple[Rule, int]]:
    """To each leaf, or to this depth if that comes first, with the node reached."""
    found = []
    children, splits = tree.records["child"], splits_above(tree, n_levels, depth)
    waiting: list[tuple[int, Rule]] = [(0, ())]
    while waiting:
        node, path = waiting.pop()
        if node not in splits:
            found.append((path, node))
            continue
        sides = _sides(tree, node, splits[node], n_levels)
        waiting += [
            (int(children[node]) + side, _extended(path, simplify(sides[side])))
            for side in (RIGHT, LEFT)
        ]
    return found


def extract(trees: Trees, n_levels: Ints, simplify: Simplifier, depth: int | None) -> list[Rule]:
    return [
        rule
        for index in range(min(len(trees), TREES))
        for rule, _ in paths(trees.tree(index), n_levels, simplify, depth)
        if rule
    ]
