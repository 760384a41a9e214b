"""Grow a random forest on the native engine."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from forestcli.arrays import Bytes, Ints
from forestcli.data.dataset import Dataset
from forestcli.kernels import builds_of
from forestcli.kernels.predict import out_of_bag_rows
from forestcli.learn import balance
from forestcli.learn.bags import Bags
from forestcli.learn.oob import Tally
from forestcli.learn.ranks import RankedTable
from forestcli.memory import available_bytes, require_memory
from forestcli.model.forest import ForestSettings
from forestcli.model.model import pack_bag
from forestcli.model.task import Counts, Task
from forestcli.model.trees import Trees, TreesBuilder, as_records
from forestcli.threads import Workers

# randomForest regrows a class tree that is only a root, and never returns if all of them are.
_ATTEMPTS = 10
_DRAWS_PER_TASK = 100_000


@dataclass(frozen=True, eq=False)
class GrownTree:
    tree: Trees
    bag: Bytes
    oob_rows: Ints
    oob_leaves: Ints


@dataclass(frozen=True, eq=False)
class GrownForest:
    trees: Trees
    bags: Bytes
    tally: Tally


def _grow_natively(
    kernel: Any, seed: int, n_classes: int, bag: Ints, index: int, attempt: int
) -> Trees:
    nodes, pool, counts, weights, flags = kernel.grow(bag, seed, index, attempt)
    return Trees.single(nodes, pool, counts, weights, n_classes, flags)


class TreeGrower:
    """Grows any tree of a forest from its number alone. One thread uses it at a time."""

    def __init__(self, table: RankedTable, settings: ForestSettings, cancelled: Bytes) -> None:
        self._table, self._settings = table, settings
        self._grow_on: Callable[[Ints, int, int], Trees]
        if settings.engine == "sklearn":
            from forestcli.learn.sklearn_engine import SklearnGrower

            self._grow_on = SklearnGrower(table, settings).grow
        else:
            build, _ = next(builds_of("grow"))
            kernel = build.Grower(table, settings, cancelled)
            self._grow_on = partial(_grow_natively, kernel, settings.seed, table.n_classes)
        self._bags = Bags(settings, len(table.targets), table.units)
        self._gaps = bool(table.has_gaps.any())

    def grow(self, index: int) -> GrownTree:
        table, settings, n_rows = self._table, self._settings, len(self._table.targets)
        for attempt in range(_ATTEMPTS if table.n_classes else 1):
            grown_on = bag = self._bags.draw(index, attempt)
            if settings.balance:
                grown_on = balance.thinned(bag, table, settings.seed, index)
            tree = self._grow_on(grown_on, index, attempt)
            if len(tree.nodes) > 1:
                break
        if settings.balance:
            tree = balance.refilled(tree, bag, table)
        packed = pack_bag(bag)
        rows = out_of_bag_rows(packed, n_rows)
        return GrownTree(tree, packed, rows, tree.final_nodes(0, table.values, rows, self._gaps))


Backend = Callable[[RankedTable, ForestSettings, Workers], Iterable[GrownTree]]


def grow_on_threads(
    table: RankedTable, settings: ForestSettings, workers: Workers
) -> Iterator[GrownTree]:
    cancelled = np.zeros(1, np.uint8)
    local = threading.local()

    def grow_some(indices: slice) -> list[GrownTree]:
        if not hasattr(local, "grower"):
            local.grower = TreeGrower(table, settings, cancelled)
        return [local.grower.grow(index) for index in range(settings.trees)[indices]]

    trees_per_task = max(1, min(_DRAWS_PER_TASK // len(table.targets), settings.trees // 32))
    try:
        for batch in workers.map(
            grow_some, workers.slices(settings.trees, trees_per_task), "Growing trees"
        ):
            yield from batch
    finally:
        cancelled[0] = True


def grow_forest(
    data: Dataset,
    table: RankedTable,
    settings: ForestSettings,
    task: Task,
    workers: Workers,
    backend: Backend = grow_on_threads,
) -> GrownForest:
    free = available_bytes()
    votes_and_bags = len(data) * (24 * (table.n_classes or 1) + settings.trees / 8)
    _require_room(votes_and_bags + 200 * len(data) * workers.jobs, free)
    builder, tally = TreesBuilder(table.n_classes, settings.trees), Tally(data, task)
    bags = np.empty((settings.trees, (len(data) + 7) // 8), np.uint8)
    for index, grown in enumerate(backend(table, settings, workers)):
        if index == 0:
            _require_room(votes_and_bags + 1.1 * grown.tree.nbytes * settings.trees, free)
        tree = _without_zero_rates(grown.tree, task) if isinstance(task, Counts) else grown.tree
        builder.add(tree)
        tally.add(tree, 0, grown.oob_rows, grown.oob_leaves)
        bags[index] = grown.bag
    return GrownForest(builder.finish(), bags, tally)


def _without_zero_rates(tree: Trees, task: Counts) -> Trees:
    nodes = tree.nodes.copy()
    rates = as_records(nodes)["value"]
    empty = ~tree.is_split & (rates <= 0)
    rates[empty] = task.rates_without_events(tree.covers[empty])
    return replace(tree, nodes=nodes)


def _require_room(needed: float, free: int) -> None:
    require_memory(
        needed,
        free,
        "Lower --trees, --sample-fraction, --max-depth or --jobs, or raise --min-node-size.",
    )
