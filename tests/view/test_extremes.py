"""Huge, tiny, constant and infinite values, in grids and in all three writers."""

import re
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest
from support import COMMAND, write

from forestcli.data.schema import Column
from forestcli.errors import UsageError
from forestcli.explain.grids import default_grid, inside_hull, parse_grid, with_steps
from forestcli.view.html import fragment
from forestcli.view.image import draw_figure
from forestcli.view.page import Axis, Bars, Chart, HeatMap, Series, Table
from forestcli.view.pages.scales import Scale
from forestcli.view.screen import Screen
from forestcli.view.terminal import draw_block
from forestcli.view.ticks import inner_ticks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
LARGEST, NUMBER = sys.float_info.max, Column("a")


def plots(unit):
    x = np.linspace(-1.5, 1.5, 7) * unit
    z = np.add.outer(x / 2, x / 2)
    return [
        Chart("", Axis("x"), Axis("y"), [Series(x, x[::-1])], rug=np.append(x, LARGEST)),
        HeatMap("", Axis("x"), Axis("y"), "z", x, x, z),
        Table(["name"], [["a"], ["b"]], "<", Bars("", "z", ["a", "b"], x[[0, -2]])),
    ]


@pytest.mark.parametrize("exponent", [308, 200, -200, -310])
def test_extreme_values_are_drawn_like_ordinary_ones_with_their_unit_named(exponent):
    unit = f" (in units of 1e{exponent})"
    for extreme, plain in zip(plots(float(f"1e{exponent}")), plots(1.0), strict=True):
        drawn, expected = ("\n".join(draw_block(plot, Screen())) for plot in (extreme, plain))
        assert unit in drawn
        assert re.findall(r"-?\d[.\d]*", drawn.replace(unit, "")) == re.findall(
            r"-?\d[.\d]*", expected
        )
        assert not re.search(r"\b(nan|inf)\b", fragment([extreme]))
        found, wanted = (draw_figure([plot]).axes[0] for plot in (extreme, plain))
        assert found.axis() == pytest.approx(wanted.axis())
        assert found.get_xlabel().endswith(unit)


@pytest.mark.parametrize("value", [0, 5e-324, 3.5, -1.79e308])
def test_a_constant_is_drawn(value):
    x, axis = np.array([value], float), Scale(NUMBER, np.array([value], float)).axis()
    chart = Chart("", axis, Axis("y"), [Series(x, x)])
    assert "●" in "".join(draw_block(chart, Screen())) and "●" in fragment([chart])
    heat = HeatMap("", axis, axis, "z", x, x, x[None])
    assert "+++++" in draw_block(heat, Screen())[5]
    for plot in (chart, heat):
        left, right, bottom, top = draw_figure([plot]).axes[0].axis()
        assert np.isfinite([left, right, bottom, top]).all() and left < right and bottom < top


@pytest.mark.parametrize("seed", range(40))
def test_grids_rugs_and_axes_cover_the_finite_values(seed):
    rng = np.random.default_rng(seed)
    values = rng.uniform(-1, 1, 200) ** rng.choice([1, 9, 201])
    values *= rng.choice([1.79e308, 1e-310, 1.0, 1e150])
    with_infinities = np.append(values, [LARGEST, -LARGEST, np.nan] * 30)
    grid = default_grid(NUMBER, with_infinities, 20)
    assert (grid[0], grid[-1]) == (values.min(), values.max())
    assert len(grid) >= 20 / 3  # a third are spread by distance, which no crowding merges
    assert np.isfinite(with_steps(grid, grid[1:-1])).all()
    scale = Scale.of(NUMBER, grid, with_infinities)
    assert scale.rug(with_infinities)[[0, -1]] == pytest.approx(
        scale.axis().limits, rel=1e-6, abs=0
    )
    chart = Chart("", scale.axis(), Axis("y"), [Series(scale(grid), np.arange(len(grid)) / 2)])
    assert "".join(draw_block(chart, Screen())).count("┬") > 1


def test_the_hull_of_huge_values_leaves_out_infinite_ones():
    corners = np.array([[-1.7e308, 0], [1.7e308, 0], [0, 1], [LARGEST, 1]])
    assert inside_hull(np.array([[0, 0.9], [1e308, 0.9]]), corners).tolist() == [True, False]


@pytest.mark.parametrize("seconds", [3, 40, 600, 7e3, 1e5, 1e6, 1e8, 1e12])
def test_date_ticks_name_their_positions(seconds):
    ticks = inner_ticks(Axis("", "date"), 19_000.3, 19_000.3 + seconds / 86_400, 5)
    assert 2 <= len(ticks) <= 8
    for day, label in ticks:
        moment = datetime.fromisoformat(label + "-01-01"[len(label) - 4 :])
        assert (moment - datetime(1970, 1, 1)).total_seconds() == pytest.approx(
            day * 86_400, abs=0.01
        )


def test_times_of_day_are_read_from_a_grid_and_shown_on_its_axis():
    column = Column("at", "time")
    grid = parse_grid(column, "18:30, 6:00,12:00:36")
    assert grid.tolist() == [6, 12.01, 18.5]
    ticks = inner_ticks(Scale(column, grid).axis(), 6, 18.5, 5)
    assert ticks == [(6, "06:00"), (9, "09:00"), (12, "12:00"), (15, "15:00"), (18, "18:00")]
    for text in ("25:00", "6", "noon", "06:00+01:00"):
        with pytest.raises(UsageError, match="such as 18:30"):
            parse_grid(column, text)


def test_the_installed_command_plots_a_feature_near_the_largest_float(cli):
    rows = "".join(f"{a * 1.7e308},{int(a > 0) + a / 9}\n" for a in np.linspace(-1, 1, 60))
    cli("fit", write("huge.csv", "a,y\n" + rows), "--target y --trees 5")
    done = subprocess.run([COMMAND, "pdp", "huge", "a"], capture_output=True, text=True, check=True)
    assert "a (in units of 1e308)" in done.stdout and done.stderr == ""
