"""What diagrams, waterfalls and calibration plots hold."""

import re

import numpy as np
import polars as pl
import pytest

import forestcli
from forestcli.view.image import draw_figure

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(n=400):
    rng = np.random.default_rng(0)
    x, town = rng.random(n), rng.integers(24, size=n)
    return pl.DataFrame(
        {
            "x": x,
            "town": [f"township{number}" for number in town],
            "price": 10 * (town % 2) - 4 * x + rng.normal(size=n),
            # The rarer class, and so the positive one, sorts first.
            "state": np.where(rng.random(n) < x**2, "bad", "good"),
            "grade": np.array(["a", "b", "c"])[(3 * x).astype(int)],
        }
    )


def fitted(target, **options):
    return forestcli.fit(table(), target=target, features=["x", "town"], **options)


def test_p_is_of_the_positive_class_in_every_box():
    model = fitted("state", model="tree")
    diagram = model.show(diagram=True).blocks[0]
    assert {box.lines[0] for box in diagram.boxes} == {"bad", "good"}
    shown = [float(box.lines[1].removeprefix("p=")) for box in diagram.boxes]
    assert shown == pytest.approx(model.show().table["prob_bad"], abs=0.006)
    result = model.show(diagram=True)
    for text in (repr(result), result._repr_html_(), model.export("dot")):
        assert "p is the probability of bad" in text
    assert "class that its box names" in repr(fitted("grade", model="tree").show(diagram=True))


def test_an_image_has_whole_conditions_in_boxes_that_do_not_touch():
    figure = draw_figure(fitted("price", model="tree").show(diagram=True).blocks)
    figure.draw_without_rendering()
    texts = figure.axes[0].texts
    assert len(set(re.findall(r"township\d+", " ".join(t.get_text() for t in texts)))) == 24
    frames = [text.get_bbox_patch().get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for i, a in enumerate(frames) for b in frames[:i])


def test_a_waterfall_has_each_step_s_number_and_arrow():
    result = fitted("price", trees=10).explain({"x": 0.95, "town": "township1"})
    _, rise, fall, _ = (text.get_text() for text in draw_figure(result.blocks).axes[0].texts)
    amounts = dict(zip(result.table["feature"], result.table["contribution"], strict=True))
    assert (rise[0], float(rise[1:])) == ("→", pytest.approx(amounts["town"], abs=0.01))
    assert (fall[0], float(fall[1:])) == ("←", pytest.approx(amounts["x"], abs=0.01))
    assert re.findall("[→←]", result._repr_html_()) == ["→", "←"]


@pytest.mark.parametrize("n", [7, 45, 900])
@pytest.mark.parametrize("options", [{"trees": 20}, {"model": "tree"}])
def test_calibration_has_unjoined_bands_of_enough_rows(n, options):
    rows = table(n + 400).tail(n)
    chart = fitted("state", **options).evaluate(rows, plot=True).blocks[-1].plots[1]
    diagonal, bands = chart.series
    assert (diagonal.label, bands.style) == ("perfect", "points")
    assert int(bands.label.split()[2]) >= min(n, 20) and (bands.errors > 0).all()
    assert bands.y.min() <= (rows["state"] == "bad").mean() + 1e-9 <= bands.y.max() + 2e-9


def test_a_boosted_model_speaks_of_rounds_and_folds():
    result = fitted("state", model="boost", trees=7, max_depth=2, learning_rate=0.2).show(plot=True)
    text, curve = repr(result), result.blocks[-1]
    for fact in (r"Rounds +7", r"Members +5", r"Learning rate +0\.2", r"Max depth +2"):
        assert re.search(fact, text)
    assert "out-of-fold" in text and "OOB" not in text
    assert (curve.x.label, curve.y.label) == ("rounds", "OOF Brier score")


@pytest.mark.parametrize(("target", "tree", "name"), [("state", 1, "bad"), ("grade", 3, "c")])
def test_a_boosted_tree_shows_what_it_adds_to_a_margin(target, tree, name):
    model = forestcli.fit(table(), target=target, features="x", model="boost", trees=2, max_depth=1)
    shown = model.show(tree=tree).to_polars()
    assert shown["adds_to"][0].endswith(f"of {name}") and f"prob_{name}" not in shown.columns
    by_side = {split[:2]: step for split, step in shown.select("split", "yval").rows()}
    assert by_side["x<"] < 0 < by_side["x>"]
    assert "p=" not in repr(model.show(tree=tree, diagram=True)) + model.export("dot", tree=tree)
