"""What the pictures of dependence show."""

import numpy as np
import polars as pl

import forestcli
from forestcli.view.image import draw_figure
from forestcli.view.page import Axis, Chart, Series
from forestcli.view.screen import Screen
from forestcli.view.terminal.charts import draw_chart


def test_levels_far_from_zero_look_different_and_show_their_rows():
    level = np.repeat(np.arange(12), np.arange(12) + 20)
    noise = np.random.default_rng(0).normal(size=len(level))
    rows = pl.DataFrame({"zone": [f"z{i}" for i in level], "y": 1e6 + level + 5 * noise})
    result = forestcli.fit(rows, target="y", model="tree", cp=0, xval=0).pdp("zone")
    lines = {line.split()[0]: line for line in str(result).splitlines() if "●" in line}
    assert [lines[f"z{i}"].split()[1] for i in range(12)] == [str(20 + i) for i in range(12)]
    means = dict(zip(result.table["value"], result.table["prediction"], strict=True))
    dots = [line.index("●") for line in lines.values()]
    assert np.ptp(dots) > 40
    assert np.corrcoef(dots, [means[name] for name in lines])[0, 1] > 0.999
    (axes,) = draw_figure(result.blocks).axes
    assert np.isclose(axes.lines[0].get_xdata()[0], rows["y"].mean(), rtol=0, atol=1e-6)
    assert "z3 (23 rows)" in [label.get_text() for label in axes.get_yticklabels()]
    assert result._repr_html_().count('class="dot"') == 12


def test_many_curves_become_bands_at_their_quantiles():
    curves = np.linspace(0, 100, 401)[:, None] + np.zeros(2)
    chart = Chart("", Axis("x"), Axis("y"), [Series(np.arange(2.0), curves, "rows", "faint", -1)])
    lines = draw_chart(chart, Screen(), 60, 16)
    canvas = [line for line in lines if "│" in line or "┤" in line]
    # A row of text is 5, from 90 down to 10. Single curves cover the ends and the middle.
    assert [i for i, line in enumerate(canvas) if "▒" in line] == [3, 4, 5, 6, 7, 9, 10, 11, 12, 13]
    assert [i for i, line in enumerate(canvas) if "░" in line] == [1, 2, 14, 15]
    assert "middle 80%" in lines[-1]
