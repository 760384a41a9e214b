"""The report and explain --summary give a feature the same direction."""

import re

import numpy as np
import polars as pl
import pytest

from forestcli.explain.summary import Summary


def trend(values, amounts):
    return Summary(
        len(values), [0], np.ones((1, 1)), values[:, None], amounts[:, None, None]
    ).trend(0, 0)


@pytest.mark.parametrize("rows", [100, 2000])
def test_known_shapes(rows):
    rng = np.random.default_rng(rows)
    x, noise = rng.random(rows), rng.normal(size=rows)
    assert trend(x, x + noise / 10) == 1 and trend(x, noise / 10 - (x > 0.8)) == -1
    assert trend(x, (x - 0.5) ** 2) == trend(x, np.abs(x - 0.35)) == 0
    rare = (x > 0.95).astype(float)
    assert trend(rare, rare + noise / 10) == 1 and trend(1 - rare, rare) == -1
    assert trend(x * 0, noise) is None and trend(x * np.nan, noise) is None
    assert sum(trend(x.round(), rng.normal(size=rows)) != 0 for _ in range(100)) == 0


def test_both_views_agree_on_a_lopsided_bend(cli):
    hook, rise, tail = np.random.default_rng(0).random((3, 600))
    y = 3 * np.abs(hook - 0.35) + rise - 2 * (tail > 0.9)
    pl.DataFrame({"hook": hook, "rise": rise, "tail": tail, "y": y}).write_csv("t.csv")
    cli("fit t.csv --target y --trees 30")
    summary = " ".join(cli("explain t --summary").out.split())
    report = " ".join(re.sub("<[^>]*>", " ", cli("report t -o -").out).split())
    for name, short, long in [
        ("hook", "mixed", "no single direction"),
        ("rise", "higher raises it", "▲ higher raises it"),
        ("tail", "higher lowers it", "▼ higher lowers it"),
    ]:
        assert re.search(rf"{name} [\d.]+ {short}", summary) and f"{name} {long}" in report
