"""Figures of encoded rows."""

import numpy as np
import pytest
from scipy.stats import sem

from forestcli.data.dataset import Dataset


def test_copies_within_a_group_do_not_shrink_a_standard_error():
    figures = np.random.default_rng(0).normal(3, 2, 50)
    copied = np.append(np.repeat(figures, 9), np.nan)
    groups = np.arange(len(copied)) // 9
    rows = {"values": copied[:, None], "targets": copied, "rows": np.arange(len(copied))}
    expected = sem(figures, ddof=0)
    assert Dataset(**rows, groups=groups).standard_error(copied) == pytest.approx(expected)
    assert Dataset(**rows).standard_error(copied) == pytest.approx(expected / 3)
