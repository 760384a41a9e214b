"""Each way of ranking a column, against numpy's."""

import numpy as np
import pytest

from forestcli.kernels.ranks import ranks_on_grid
from forestcli.learn.ranks import rank_values

N = 40_000
COLUMNS = {
    "few values": lambda rng: rng.integers(-50, 50, N) / 7,
    "rounded": lambda rng: rng.normal(size=N).round(3),
    "rounded, far from zero": lambda rng: 1e9 + rng.integers(30_000, size=N) / 100,
    "rounded, but for a few": lambda rng: rng.normal(size=N).round(3) + (np.arange(N) == 1) / 1e5,
    "unrounded": lambda rng: rng.normal(size=N),
    "vast": lambda rng: rng.integers(-9000, 9000, N) * 1.9e304,
    "tiny": lambda rng: rng.integers(-9000, 9000, N) * 5e-324,
}


@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize("kind", COLUMNS)
def test_ranks_match_numpy(kind, gaps):
    rng = np.random.default_rng(0)
    column = COLUMNS[kind](rng)
    column[rng.random(N) < gaps] = np.nan
    present = ~np.isnan(column)
    expected, codes = np.unique(column[present], return_inverse=True)
    ranks, distinct = rank_values(column)
    assert np.array_equal(distinct, expected)
    assert np.array_equal(ranks[present], codes + 1)
    assert not ranks[~present].any()


def test_a_value_below_the_grid_is_not_taken_for_a_gap():
    assert ranks_on_grid(np.array([-5.0, np.nan, 0.0, 1.0]), 0.0, 1.0, 2) is None
