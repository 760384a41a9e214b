"""A faster way to score many rows with large trees: walk a copy of them that is half the size."""

import threading

import numpy as np

from forestcli.arrays import Floats, row_major
from forestcli.kernels.pack import PackedForest
from forestcli.kernels.tiles import tiled_values
from forestcli.model.trees import Trees
from forestcli.threads import Workers

# Below these, the copies of the trees and of the rows cost more than they save.
_FEWEST_ROWS, _MOST_NODES_A_ROW = 2_000, 16
_FEWEST_TREES, _MOST_COLUMNS_A_TREE = 4, 4
_NODES_PER_TASK, _ROWS_PER_TASK, _CELLS_PER_TASK = 500_000, 16_384, 1_500_000


class PackedTrees:
    """The copy is made for the first table that is worth it."""

    def __init__(self, trees: Trees) -> None:
        self._trees, self._lock = trees, threading.Lock()
        self._forest: PackedForest | None = None
        self._is_usable = False

    def suit(self, table: Floats, workers: Workers) -> bool:
        """Whether they can score this table, and sooner than the trees themselves."""
        trees, (n_rows, n_columns) = self._trees, table.shape
        size = len(trees.nodes) // len(trees)
        if n_rows < max(_FEWEST_ROWS, size // _MOST_NODES_A_ROW):
            return False
        if len(trees) < max(_FEWEST_TREES, n_columns // _MOST_COLUMNS_A_TREE):
            return False
        with self._lock:
            if self._forest is None:
                forest = PackedForest(trees)
                runs = workers.slices(len(trees), _NODES_PER_TASK // size + 1)
                packed = workers.map(lambda run: forest.pack(run.start, run.stop), runs)
                self._is_usable, self._forest = forest.fits and all(packed), forest
        return self._is_usable

    def sums(self, table: Floats, workers: Workers, until_decided: Floats | None = None) -> Floats:
        """As Trees.sums."""
        trees = self._trees
        sums = np.empty((len(table), trees.n_outputs))

        def fill(rows: slice) -> None:
            sums[rows] = tiled_values(self._forest, row_major(table[rows]), until_decided)

        # A task's rows should stay in the cache. It fetches every tree, so large ones take more.
        most = max(_ROWS_PER_TASK, len(trees.nodes) // len(trees) // 4)
        most = min(most, _CELLS_PER_TASK // (table.shape[1] + trees.n_outputs) + 1)
        workers.run(fill, workers.slices(len(table), most))
        return sums
