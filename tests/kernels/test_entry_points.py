"""A kernel refuses what would take it outside its arrays."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import WORKERS, forest, mixed

from forestcli.kernels import values
from forestcli.kernels.cart import CartGrower
from forestcli.kernels.grow import Grower
from forestcli.learn.cart.problem import Problem
from forestcli.model.cart import TreeSettings
from forestcli.model.forest import ForestSettings

ROWS = mixed(0, n_classes=3)
RUNNING = np.zeros(1, np.uint8)


@pytest.fixture(scope="module")
def trees():
    return forest(ROWS, trees=20)[0].trees


@pytest.fixture(scope="module")
def problem():
    return Problem.of(ROWS, TreeSettings(), WORKERS)


def test_no_spoiled_argument_crashes_the_process():
    ran = subprocess.run(
        [sys.executable, Path(__file__).with_name("fuzz.py"), "0", "150"],
        capture_output=True,
        text=True,
        timeout=110,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    *calls, refused = ran.stdout.splitlines() or [""]
    assert ran.returncode == 0, (refused, ran.stderr)
    assert len(calls) / 2 < int(refused) < len(calls)


@pytest.mark.parametrize("index", [20, -1])
def test_a_tree_number_must_be_in_range(trees, index):
    with pytest.raises(IndexError, match=f"tree {index} is not in the range 0 to 19"):
        trees.node_values(index)


def test_a_table_needs_every_column_that_the_trees_read(trees):
    with pytest.raises(ValueError, match="read 5 columns"):
        trees.sums(ROWS.data.values[:, :4], WORKERS)


def test_a_row_number_must_be_in_range(trees):
    with pytest.raises(IndexError, match="row 80 "):
        trees.final_nodes(0, ROWS.data.values, np.array([0, 80], np.int32))


def test_results_never_go_into_a_read_only_array(trees):
    amounts = np.ones(trees.sizes[0])
    amounts.flags.writeable = False
    with pytest.raises(ValueError, match="writable"):
        values.sum_upwards(trees, 0, amounts)


def test_a_grower_checks_classes_and_level_codes(problem):
    settings = ForestSettings(1, 2, 1)
    with pytest.raises(ValueError, match="known classes"):
        Grower(replace(problem.table, n_classes=2), settings, RUNNING)
    with pytest.raises(ValueError, match="level codes"):
        Grower(replace(problem.table, n_levels=problem.table.n_levels // 2), settings, RUNNING)


def test_a_cart_grower_grows_once(problem):
    grower = CartGrower(problem, np.arange(80), True, RUNNING)
    grower.grow(0)
    for spent in (grower, CartGrower.__new__(CartGrower)):
        with pytest.raises(RuntimeError):
            spent.grow(0)
