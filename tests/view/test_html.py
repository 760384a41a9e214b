"""The fragment that a notebook shows."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

from forestcli.view.html import fragment
from forestcli.view.page import (
    Axis,
    Bars,
    Box,
    Chart,
    Diagram,
    Heading,
    HeatMap,
    Listing,
    Panels,
    Prose,
    Series,
    Table,
)

X = np.array([0.0, 1.0, 2.0])


def parsed(*blocks):
    return ElementTree.fromstring(fragment(blocks))


def numbers(text):
    return [float(number) for number in re.findall(r"\d+\.\d", text)]


def test_users_text_stays_text_and_styles_stay_inside():
    words = '<script>"&\x1b'
    axis, series = Axis(words, names=[words] * 3), [Series(X, X, words)]
    table = Table([words], [[words]], "<", Bars(words, words, [words], X[:1]))
    plots = [Chart(words, axis, Axis(words), series, top=axis), table]
    plots.append(HeatMap(words, axis, axis, words, X, X, np.eye(3)))
    texts = [Heading(words), Prose(words), Listing.plain([words])]
    root = parsed(*texts, Panels(words, plots), Diagram(words, [Box([words], 0.5)]))
    assert root.find(".//script") is None
    assert root.find("pre").text == '<script>"&\\x1b'
    for selectors in re.findall(r"^(.*?) \{", root.find("style").text, re.MULTILINE):
        assert all(selector.startswith(".forestcli") for selector in selectors.split(", "))


def test_a_heat_map_has_a_cell_for_each_known_value():
    z = np.array([[0, 1], [1, 1], [np.nan, 2]])
    root = parsed(HeatMap("", Axis("x"), Axis("y"), "z", X, X[:2], z))
    cells = [c for c in root.findall(".//*[@class='cell']") if numbers(c.get("d"))[1] < 200]
    assert len(cells) == 5
    assert (cells[0].get("fill"), cells[-1].get("fill")) == ("#440154", "#fde725")
    (left, top, *_), (last_left, last_top, *_) = (numbers(cells[i].get("d")) for i in (0, -1))
    assert left < last_left and last_top < top


def test_single_rows_and_error_bars_are_drawn():
    series = [Series(X, np.array([X, X + 1]), style="faint"), Series(X, X, "", "points", 0, X + 1)]
    root = parsed(Chart("", Axis("x"), Axis("y"), series))
    lower, upper = (numbers(line.get("points")) for line in root.iter("polyline"))
    whiskers = [numbers(path.get("d")) for path in root.findall(".//*[@class='error']")]
    lengths = [(bottom - top) / (lower[1] - upper[1]) for _, bottom, top in whiskers]
    assert lengths == pytest.approx([2, 4, 6], rel=0.01)


def test_a_waterfall_s_bars_start_where_the_last_ended():
    bars = Bars("", "", list("abc"), np.array([10.0, 14, 13]), np.array([10.0, 10, 14]))
    root = parsed(Table(["name"], [["a"], ["b"], ["c"]], "<", bars))
    assert [numbers(bar.get("style")) for bar in root.iter("b")] == [[0, 0], [0, 100], [75, 25]]
