"""What each image holds, checked against the numbers that the same command prints."""

from datetime import date

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.image import imread
from support import CHURN

from forestcli.view import image

AIR, IRIS = CHURN.with_name("airquality.csv"), CHURN.with_name("iris.csv")


@pytest.fixture
def draw(cli, monkeypatch):
    """Gives the axes of a command's image, and its output as CSV."""
    figures, draw_figure = [], image.draw_figure

    def keep(blocks):
        figures.append(draw_figure(blocks))
        return figures[-1]

    def run(*command):
        printed = cli(*command, "--image plot.png --format csv")
        return figures[-1].axes, printed

    monkeypatch.setattr(image, "draw_figure", keep)
    cli("fit", AIR, "--target Ozone --name air --trees 10 --holdout 0.2")
    return run


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def colour_at(axes, x, y):
    """Of the saved file, where the axes place a point."""
    pixels = imread("plot.png")
    across, up = axes.figure.transFigure.inverted().transform(axes.transData.transform((x, y)))
    return pixels[int((1 - up) * pixels.shape[0]), int(across * pixels.shape[1])]


@pytest.mark.parametrize("hull", ["", "--hull"])
def test_a_heat_map_shows_each_prediction_where_its_values_cross(draw, hull):
    (axes, key), printed = draw("pdp air Temp Wind --pair --points 8", hull)
    temp, wind, z = (np.array(printed.numbers(c)) for c in ("value", "value2", "prediction"))
    mesh = axes.collections[0]
    assert mesh.get_array().count() == len(z)
    assert key.get_ylim() == pytest.approx((z.min(), z.max()))
    if hull:
        assert len(z) < 64
        assert (
            to_hex(colour_at(axes, axes.get_xlim()[1] - 0.5, axes.get_ylim()[1] - 0.2)) == "#ffffff"
        )
    else:
        assert axes.get_xlim() == (temp.min(), temp.max())
        assert axes.get_ylim() == (wind.min(), wind.max())
    for x, y, height in zip(temp, wind, z, strict=True):
        # A little towards the middle, as the outer values lie on the frame.
        found = colour_at(axes, x + (temp.mean() - x) / 40, y + (wind.mean() - y) / 40)
        assert found == pytest.approx(mesh.cmap((height - z.min()) / np.ptp(z)), abs=0.02)


def test_a_heat_map_of_dates_and_levels_has_whole_cells_and_its_rows(cli, draw):
    cli("fit", CHURN, "--target churned --trees 5")
    (axes, _), printed = draw("pdp churn signed_up region --pair --observed")
    days = [date.fromisoformat(r["value"]).toordinal() - 719_163 for r in printed.rows]
    levels = list(dict.fromkeys(row["value2"] or "(missing)" for row in printed.rows))
    assert axes.get_xlim() == (min(days), max(days))
    assert axes.get_ylim() == (-0.5, len(levels) - 0.5)
    assert labels(axes.yaxis) == levels
    assert axes.get_xticks()[labels(axes.xaxis).index("2024")] == 19_723
    assert sum(len(points.get_offsets()) for points in axes.collections[1:]) == 300


def test_each_class_has_its_own_heat_map(cli, draw):
    cli("fit", IRIS, "--target Species --trees 5")
    all_axes, printed = draw("pdp iris Petal.Length Petal.Width --pair --points 5")
    assert len(all_axes) == 6
    for axes in all_axes[::2]:
        z = [float(r["prediction"]) for r in printed.rows if r["class"] == axes.get_title("left")]
        assert axes.collections[0].get_array().T.ravel().tolist() == z
        assert (axes.get_xlim(), axes.get_ylim()) == ((1, 6.9), (0.1, 2.5))


@pytest.mark.parametrize("surface", ["", "--surface"])
def test_a_grid_of_one_value_still_has_cells(draw, surface):
    (axes, key), _ = draw("pdp air Temp Wind --pair --grid 70 --grid 5,15", surface)
    assert labels(axes.xaxis) == ["70"]
    assert to_hex(colour_at(axes, 70, 6)) == "#fde725"
    assert to_hex(colour_at(axes, 70, 14)) == "#440154"


def test_a_surface_spans_its_grid_and_predictions(draw):
    (axes, key), printed = draw("pdp air Temp Wind --pair --surface --points 6")
    for limits, name in zip(
        (axes.get_xlim(), axes.get_ylim(), axes.get_zlim(), key.get_ylim()),
        ("value", "value2", "prediction", "prediction"),
        strict=True,
    ):
        assert limits == pytest.approx((min(printed.numbers(name)), max(printed.numbers(name))))
    assert len(axes.collections[0].get_paths()) == 25


def test_curves_are_the_printed_ones_and_lie_within_the_axes(draw):
    (axes,), printed = draw("pdp air Temp --ice --points 9")
    mean, *single = axes.lines
    each_row = np.reshape(printed.numbers("prediction"), (-1, 9))
    assert np.array_equal([line.get_ydata() for line in single], each_row)
    assert mean.get_ydata() == pytest.approx(each_row.mean(axis=0))
    assert mean.get_xdata().tolist() == printed.numbers("value")[:9]
    for (low, high), values in ((axes.get_xlim(), mean.get_xdata()), (axes.get_ylim(), each_row)):
        assert low < values.min() and values.max() < high and high - low < 1.2 * np.ptp(values)


@pytest.mark.parametrize(
    ("command", "column"), [("importance air", "importance"), ("interact air", "strength")]
)
def test_bars_are_as_long_as_their_figures(draw, command, column):
    (axes,), printed = draw(command)
    assert labels(axes.yaxis) == [row["feature"] for row in printed.rows]
    assert [bar.get_width() for bar in axes.patches] == pytest.approx(printed.numbers(column))
    assert axes.get_xlim()[0] <= 0 < max(printed.numbers(column)) < axes.get_xlim()[1]


def test_a_waterfall_steps_to_the_prediction(cli, draw):
    (axes,), _ = draw("explain air", AIR, "--row 3")
    starts, ends = np.transpose([(b.get_x(), b.get_x() + b.get_width()) for b in axes.patches])
    assert starts[1:] == pytest.approx(ends[:-1])
    assert ends[-1] == pytest.approx(cli("predict air", AIR).numbers("prediction")[2])
    assert axes.get_xlim()[0] < ends.min() < ends.max() < axes.get_xlim()[1]


def test_the_cp_plot_has_the_error_of_each_size(cli, draw):
    cli("fit", AIR, "--target Ozone --name tree --model tree")
    (axes,), printed = draw("printcp tree --plot")
    errors, spreads = np.array(printed.numbers("xerror")), np.array(printed.numbers("xstd"))
    whiskers = np.array(axes.collections[0].get_segments())[:, :, 1]
    assert pytest.approx(np.array([errors - spreads, errors + spreads])) == whiskers.T
    assert axes.get_ylim()[0] < whiskers.min() < whiskers.max() < axes.get_ylim()[1]
    assert labels(axes.child_axes[0].xaxis) == [row["nsplit"] for row in printed.rows]


def test_a_diagram_has_a_box_for_each_node_and_none_overlap(cli, draw):
    cli("fit", AIR, "--target Ozone --name tree --model tree")
    (axes,), printed = draw("show tree --diagram")
    boxes = [text.get_window_extent() for text in axes.texts]
    assert len(boxes) == len(printed.rows) > 4
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_the_evaluation_plot_has_every_held_out_row(draw):
    (axes,), printed = draw("evaluate air --plot")
    observed, predicted = axes.collections[0].get_offsets().T
    metrics = {row["metric"]: row["value"] for row in printed.rows}
    assert np.sqrt(np.mean((observed - predicted) ** 2)) == pytest.approx(float(metrics["rmse"]))
