"""Call every kernel with one argument spoiled. Run as a script, since a failure is a crash."""

import copy
import dataclasses
import sys
from types import SimpleNamespace

import numpy as np
from support import WORKERS, forest, mixed

from forestcli.kernels import (
    bag,
    bitsets,
    oob,
    paths,
    permute,
    predict,
    proximity,
    prune,
    ranks,
    shares,
    tally,
    verify,
)
from forestcli.kernels import values as node_values
from forestcli.kernels.boost import Booster
from forestcli.kernels.cart import CartGrower
from forestcli.kernels.dependence import Walker
from forestcli.kernels.grow import Grower
from forestcli.kernels.layout import LOGISTIC, POISSON, SOFTMAX, SQUARED
from forestcli.kernels.pack import PackedForest
from forestcli.kernels.records import scan_records
from forestcli.kernels.shapley import TreeExplainer
from forestcli.kernels.shapley_tables import add_tabulated
from forestcli.kernels.tiles import tiled_values
from forestcli.learn.boost.bins import binned
from forestcli.learn.cart.problem import Problem
from forestcli.learn.cart.tree import grow_tree
from forestcli.model.boosted import BoostSettings
from forestcli.model.cart import TreeSettings
from forestcli.model.forest import ForestSettings

WHOLE_NUMBERS = [-(2**31), -2, -1, 0, 1, 2, 3, 5, 64, 71, 255, 1000, 70_000]
FLOATS = [np.nan, np.inf, -np.inf, 1e300, -1.0, 0.0, 5e-324, 0.5, 3.0, 1e4, 1e10]
REFUSALS = (
    ValueError, TypeError, IndexError, OverflowError, AttributeError, BufferError, InterruptedError,
)  # fmt: skip


def pick(rng, options):
    return options[rng.integers(len(options))]


def spoiled_array(array, rng):
    if array.size and rng.random() < 0.5:
        result = array.copy()
        if array.dtype.kind == "f":
            items, options = result, FLOATS
        else:  # halves of int64, so that each field of a node is reached
            items = result.view(np.int32) if array.itemsize == 8 else result
            options = [*WHOLE_NUMBERS, 2**31 - 1]
        count = pick(rng, [1, 1, items.size])
        items.flat[rng.integers(items.size, size=count)] = np.array(pick(rng, options))
        return result
    changes = [
        lambda: None,
        lambda: array[:0].copy(),
        lambda: array[:1].copy(),
        lambda: array[:-1].copy(),
        lambda: array[..., :1].copy(),
        lambda: array[..., :-1].copy(),
        lambda: array[::-1],
        lambda: array.T.copy(),
        lambda: array[None],
        lambda: array.ravel(),
        lambda: array.tolist(),
        lambda: np.concatenate([array, array]),
        lambda: array.astype(pick(rng, ["f4", ">f8", "f8", "i1", "i4", "i8", "O"])),
        lambda: np.frombuffer(b" " + array.tobytes(), array.dtype, offset=1).reshape(array.shape),
    ]
    return pick(rng, changes)()


def spoiled(value, rng):
    if isinstance(value, np.ndarray):
        return spoiled_array(value, rng)
    if isinstance(value, bytes):
        return pick(rng, [None, b"", value[:-1], value[1:], b"\n" * 50])
    if isinstance(value, list | tuple):
        at = rng.integers(len(value))
        return [*value[:at], spoiled(value[at], rng), *value[at + 1 :]]
    if dataclasses.is_dataclass(value):
        name = pick(rng, dataclasses.fields(value)).name
        return dataclasses.replace(value, **{name: spoiled(getattr(value, name), rng)})
    if isinstance(value, SimpleNamespace):
        name = pick(rng, list(vars(value)))
        return SimpleNamespace(**vars(value) | {name: spoiled(getattr(value, name), rng)})
    return pick(rng, [*WHOLE_NUMBERS, None])


def grow(table, settings, cancelled, draws):
    Grower(table, settings, cancelled).grow(draws, 0, 0, 0)


def boost(problem, cancelled, settings, in_bag, margins):
    Booster(problem, cancelled).boost(settings, 0, in_bag, margins, range(3))


def grow_cart(problem, rows, cancelled):
    CartGrower(problem, rows, True, cancelled).grow(0)


def walk(trees, columns, query, first, last):
    Walker(trees, columns, 0, [query]).add_trees(first, last)


def packed_values(trees, start, stop, table, weights):
    packed = PackedForest(trees)
    packed.pack(start, stop)
    tiled_values(packed, table, weights)


def shap(trees, index, *arguments):
    TreeExplainer(trees, index).add(*arguments)


def tree_calls(trees, data, n_levels):
    x, n, size, outputs = data.values, len(data), int(trees.sizes[0]), trees.n_outputs
    rows, sums = np.arange(n, dtype=np.int32), np.zeros((n, 1, 6))
    leaves, by_node, gauss = trees.final_nodes(0, x), np.ones(size), np.full(8, 0.5)
    yield predict.summed_values, trees, x, 0, n, np.ones(outputs) if trees.n_classes else None
    if not trees.has_surrogates:
        yield predict.summed_values, trees, np.asfortranarray(x), 3, n, None
        yield packed_values, trees, 0, len(trees), x, np.ones(outputs) if trees.n_classes else None
    yield predict.final_nodes, trees, 0, x, rows, True
    yield node_values.node_values, trees, 0
    yield node_values.node_depths, trees, 0
    yield node_values.split_gains, trees, 0, trees.node_values(0)
    yield node_values.sum_upwards, trees, 0, by_node
    yield node_values.reachable, trees.tree(0), trees.tree(0).is_split
    yield verify.trees_are_sound, trees, n_levels
    yield paths.add_path_contributions, trees, x, np.zeros(n, np.int32), sums
    yield shap, trees, 0, x, 0, 0, gauss, gauss, sums
    yield add_tabulated, trees, 0, x.T.copy(), 0, gauss[:4], gauss[:4], np.zeros((6, n))
    yield shares.sparse_gains, trees, 0
    yield shares.listed_shares, trees, 0
    yield prune.complexities, trees, 0, by_node
    firsts, in_bag = np.zeros(size, np.uint8), np.ones(n, np.uint8)
    yield prune.add_pruned_predictions, trees, firsts, leaves, in_bag, np.zeros((n, 2, 3, outputs))
    if trees.has_surrogates:
        yield verify.splits_are_sound, trees.surrogates, n_levels, len(trees.pool)
        return
    table = SimpleNamespace(values=x, targets=data.targets, weights=data.weights)
    yield permute.loss_rises, trees, 0, by_node, table, rows, rows[::-1].copy(), rows[:5], 5
    bags = np.full((len(trees), (n + 7) // 8), 0x55, np.uint8)
    yield permute.shuffled_sums, trees, bags, x, rows, rows[::-1].copy(), rows[:5], 5
    votes = SimpleNamespace(
        targets=data.targets, weights=data.weights, class_weights=np.ones(outputs),
        sums=np.zeros((n, outputs)), voters=np.zeros(n, np.int32), leaders=np.zeros(n, np.int32),
        loss=np.zeros(outputs), covered=np.zeros(outputs),
    )  # fmt: skip
    yield oob.add_tree, votes, trees, 0, rows, leaves
    results = np.zeros((4, outputs)), np.zeros((n, outputs)), np.zeros((n, 4, outputs))
    for second, points in ((0, x[:3, :1]), (4, x[:3, [0, 4]])):
        query = (0, second, points.T.copy(), second == 0, np.arange(4.0), *results)
        yield walk, trees, x.T.copy(), query, 0, len(trees)


def healthy_calls():
    cancelled, rows = np.zeros(1, np.uint8), np.arange(80, dtype=np.int32)
    for n_classes in (0, 3, 16):
        chosen = mixed(0, 80, n_classes, weighted=True)
        problem = Problem.of(chosen, TreeSettings(min_split=4, min_bucket=2), WORKERS)
        cart = grow_tree(problem, CartGrower(problem, rows, True, cancelled), 0, 1, True).trees
        for trees in (forest(chosen, trees=3)[0].trees, cart):
            yield from tree_calls(trees, chosen.data, problem.table.n_levels)
        for _ in range(4):  # these have the most to spoil
            yield grow, problem.table, ForestSettings(1, 5, 1), cancelled, np.ones(80, np.int32)
            yield grow_cart, problem, rows, cancelled
        for loss in (SOFTMAX,) * 6 if n_classes else (SQUARED, POISSON, LOGISTIC) * 2:
            bins, margins = binned(problem.table, loss, 16, WORKERS), np.zeros((n_classes or 1, 80))
            settings = BoostSettings(3, 0.5, 4, 3, 2, 0.7, 1, l2=1.0, cuts=2)
            yield boost, bins, cancelled, settings, rows % 5 > 0, margins
    x, column = chosen.data.values, np.arange(80.0)
    yield scan_records, b"1,2\n3,4\n", ord(","), 2, b"x,y", 100
    yield bag.draw_bag, 0, 0, 0, 80, 80, True
    yield bag.draw_bag, 0, 0, 0, 80, 50, False
    yield predict.out_of_bag_rows, np.zeros(10, np.uint8), 80
    yield permute.shuffled, rows, 0, 0
    yield proximity.nearest_rows, rows.reshape(20, 4) % 8, np.arange(9) * 10, rows, 80, 3
    spans = np.ones((2, 4, 128), np.uint8)
    yield proximity.nearest_by_comparing, rows.reshape(20, 4).astype(np.uint8), spans, 200, 3
    yield ranks.codes_by_hashing, column
    yield ranks.ranks_on_grid, column, -1.0, 0.01, 300
    yield ranks.ranks_by_order, column, np.arange(80)
    yield tally.add_to_bins, x, np.zeros((5, 12)), np.zeros((5, 14), np.int64), np.zeros((5, 2))
    bits, terms = np.full((3, 2), 0xFFFF), np.array([[1, 2], [2, 0]], np.int32)
    yield bitsets.add_matched, bits, terms, rows % 2, x, np.zeros((2, 2, 5))
    by_place = np.array([0, 1, 1], np.int32), np.array([0, 2, 3]), 2
    yield bitsets.insertion_gains, bits, terms, rows % 3, column, *by_place
    yield bitsets.bin_totals, rows.reshape(40, 2), np.arange(40), column[:40], 80


def main(seed, rounds):
    rng, refused = np.random.default_rng(seed), 0
    for function, *arguments in healthy_calls():
        function(*copy.deepcopy(arguments))
        for attempt in range(rounds):
            print(function.__name__, attempt, flush=True)
            try:
                with np.errstate(invalid="ignore", over="ignore"):
                    function(*spoiled(arguments, rng))
            except REFUSALS:
                refused += 1
    print(refused)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
