"""predict --top and --reasons, explain --summary and --similar, for every kind of model."""

import json
import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import installed

import forestcli
from forestcli.explain import proximity, sampling
from forestcli.score import top
from forestcli.view.image import draw_figure
from forestcli.view.pages import contributions

KINDS = ["forest", "tree", "boost", "rules"]
TARGETS = ["amount", "left", "grade"]


def customers(n, seed):
    """up raises every target, down lowers it, and bend does both. Coarse values give ties."""
    rng = np.random.default_rng(seed)
    up, down, bend = rng.normal(size=(3, n)).round(1)
    plan = rng.choice(["gold", "iron", "tin"], n)
    amount = 2 * up - down + bend**2 + 2 * (plan == "gold") + rng.normal(size=n)
    down[rng.random(n) < 0.05] = np.nan
    return pl.DataFrame(
        {
            "id": [f"c{i}" for i in range(n)],
            "up": up,
            "down": pl.Series(down, nan_to_null=True),
            "bend": bend,
            "plan": plan,
            "amount": amount,
            "left": np.where(amount > 4, "yes", "no"),
            "grade": np.array(["a", "b", "c"])[np.digitize(amount, [0, 3])],
        }
    )


TRAIN, NEW = customers(400, 0), customers(250, 1)
_FITTED = {}


def fitted(kind, target):
    if (kind, target) not in _FITTED:
        options = {"target": target, "features": "up,down,bend,plan"}
        if kind == "rules":
            model = fitted("forest", target).rule_list()
        elif kind == "tree":
            model = forestcli.fit(TRAIN, model=kind, **options)
        else:
            model = forestcli.fit(TRAIN, model=kind, trees=12, **options)
        _FITTED[kind, target] = model
    return _FITTED[kind, target]


def stored(kind, target, store):
    NEW.write_csv("new.csv")
    return fitted(kind, target).save("m", store=store.folder)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", KINDS)
def test_top_is_the_head_of_a_stable_sort(kind, target):
    model = fitted(kind, target)
    by = {"amount": "prediction", "left": "prob_yes", "grade": "prob_b"}[target]
    options = {"keep": "id", "proba": target != "amount"}
    expected = model.predict(NEW, **options).sort(by, descending=True, maintain_order=True)
    for size in (1, 30, 1000):
        found = model.predict(NEW, top=size, class_="b" if target == "grade" else None, **options)
        assert_frame_equal(found, expected.head(size), check_exact=True)


@pytest.mark.parametrize(("target", "name"), [("left", "yes"), ("left", "no"), ("grade", "b")])
def test_top_over_many_blocks_loses_no_row_that_it_skips(cli, store, monkeypatch, target, name):
    monkeypatch.setattr(top, "_ROWS_PER_BLOCK", 700)
    stored("forest", target, store)
    customers(45_000, 2).write_csv("many.csv")
    every = cli("predict m many.csv --keep id --proba").rows
    every.sort(key=lambda row: -float(row[f"prob_{name}"]))
    for size in (5, 3_000, 9_000):
        found = cli(f"predict m many.csv --keep id --proba --top {size} --class {name}").rows
        assert found == every[:size]


def test_top_takes_intervals_out_of_bag_rows_and_no_rows(cli, store):
    stored("forest", "amount", store)
    for source in ("new.csv --interval 0.8", "--oob"):
        every = [row for row in cli("predict m", source).rows if row["prediction"]]
        every.sort(key=lambda row: -float(row["prediction"]))
        assert cli("predict m --top 399", source).rows == every[:399]
    NEW.head(0).write_csv("none.csv")
    cli("predict m none.csv --top 3 --reasons 1 -o none.parquet")
    assert pl.read_parquet("none.parquet")["reason_1"].struct.fields[0] == "feature"


def test_top_ranks_counts_by_the_expected_count():
    rng = np.random.default_rng(0)
    x, years = rng.random(300), rng.uniform(0.1, 9, 300)
    rows = pl.DataFrame({"x": x, "years": years, "claims": rng.poisson(years * (1 + x))})
    model = forestcli.fit(rows, target="claims", task="poisson", exposure="years", trees=10)
    expected = model.predict(rows).sort("prediction", descending=True).head(9)
    assert_frame_equal(model.predict(rows, top=9), expected)
    near = model.explain(similar=1).to_polars()
    assert near["target"].to_list() == rows["claims"].gather(near["training_row"] - 1).to_list()


def amounts(model, class_=None):
    """As (rows, 1 + features)."""
    table = model.explain(NEW, class_=class_).to_polars()
    return table["contribution"].to_numpy().reshape(len(NEW), -1)


def assert_reasons(found, model, effects, directions):
    for row, own, direction in zip(found.rows(named=True), effects, directions, strict=True):
        order = [i for i in np.argsort(-direction * own, kind="stable") if direction * own[i] > 0]
        given = [row[f"reason_{k}"] for k in (1, 2)]
        assert [r["feature"] for r in given if r] == [model.features[i] for i in order[:2]]
        assert [r["effect"] for r in given if r] == pytest.approx(own[order[:2]])


@pytest.mark.parametrize("kind", KINDS)
def test_reasons_push_towards_the_answer(kind):
    model = fitted(kind, "left")
    for threshold in (None, 0.1, 0.9):
        found = model.predict(NEW, reasons=2, threshold=threshold)
        directions = np.where(found["prediction"] == "yes", 1, -1)
        assert_reasons(found, model, amounts(model)[:, 1:], directions)
    listed = model.predict(NEW, reasons=2, top=200, keep="id")
    rows = listed["id"].str.slice(1).cast(int)
    assert_reasons(listed, model, amounts(model)[rows, 1:], np.ones(200))

    model = fitted(kind, "amount")
    found, parts = model.predict(NEW, reasons=2), amounts(model)
    assert_reasons(found, model, parts[:, 1:], np.sign(found["prediction"] - parts[:, 0]))

    model = fitted(kind, "grade")
    found, parts = model.predict(NEW, reasons=2), {name: amounts(model, name) for name in "abc"}
    effects = [parts[name][row, 1:] for row, name in enumerate(found["prediction"])]
    assert_reasons(found, model, effects, np.ones(len(NEW)))


def test_a_rule_lists_contributions_add_up_from_its_mean():
    model = fitted("rules", "amount")
    parts, rule_list = amounts(model), model.model.predictor
    assert parts.sum(axis=1) == pytest.approx(model.predict(NEW)["prediction"].to_numpy())
    assert parts[0, 0] == pytest.approx(np.average(rule_list.values[:, 0], weights=rule_list.freq))
    assert np.corrcoef(parts[:, 1], NEW["up"])[0, 1] > 0.5


def test_a_reason_is_a_record_in_json_lines(cli, store):
    stored("forest", "left", store)
    lines = installed("predict", "m", "new.csv", "--reasons", 4, "--format", "jsonl").stdout
    texts, gaps = cli("predict m new.csv --reasons 4").rows, 0
    for row, text in zip(map(json.loads, lines.splitlines()), texts, strict=True):
        for name in ("reason_1", "reason_4"):
            if (reason := row[name]) is None:
                assert text[name] == ""
                continue
            assert list(reason) == ["feature", "value", "effect"]
            start, effect = text[name].removesuffix(")").split(" (")
            assert start == f"{reason['feature']}={reason['value'] or 'NA'}"
            assert float(effect) == pytest.approx(reason["effect"], rel=1e-3)
            gaps += reason["value"] is None
    assert gaps


@pytest.mark.parametrize("options", ["new.csv --row 1 --keep id", "--summary"])
def test_only_a_link_adds_a_scale(cli, store, options):
    model = stored("boost", "left", store)
    assert cli("explain m --format csv", options).rows[0]["scale"] == "log-odds"
    assert cli("explain m --format json", options).json["rows"][0]["scale"] == "log-odds"
    assert model.predict(NEW, reasons=1, top=1)["reason_1"][0]["scale"] == "log-odds"
    stored("boost", "amount", store)
    assert "scale" not in cli("explain m --format csv", options).rows[0]


def test_a_long_explanation_has_one_header(cli, store, monkeypatch):
    monkeypatch.setattr(contributions, "_ROWS_PER_TABLE", 3)
    model = stored("forest", "amount", store)
    for text in (cli("explain m new.csv --jobs 2").out, str(model.explain("new.csv"))):
        header, *lines = filter(None, text.splitlines())
        assert "baseline" in header
        assert [line.split()[0] for line in lines] == [str(i + 1) for i in range(len(NEW))]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("kind", "method"), [*((k, "path") for k in KINDS), ("forest", "shap")])
def test_summary_is_the_mean_size_of_the_contributions(kind, method, target):
    model = fitted(kind, target)
    keys = ["feature"] if target == "amount" else ["feature", "class"]
    each = model.explain(TRAIN, method=method).to_polars()
    expected = each.group_by(keys).agg(pl.col("contribution").abs().mean())
    found = model.explain(summary=True, method=method).to_polars()
    assert found.columns[:2] == ["feature", "mean_abs"]
    assert len(found) == len(expected) * 4 / 5
    assert found["mean_abs"].head(4).is_sorted(descending=True)
    both = found.join(expected, keys)
    assert both["mean_abs"].to_list() == pytest.approx(both["contribution"].to_list())


def test_summary_shows_direction_without_colour(cli, store):
    model = stored("forest", "amount", store)
    text = cli("explain m new.csv --summary").out
    ways = {line.split()[0]: line.split(None, 2)[2] for line in text.splitlines()[3:7]}
    assert ways.pop("plan").startswith("gold up, ")
    assert ways == {"up": "higher raises it", "down": "higher lowers it", "bend": "mixed"}
    bands = dict(line.replace(" ", "").split("┤") for line in text.splitlines() if "┤" in line)
    assert bands["up"][0] + bands["up"][-1] == "▼▲"
    assert bands["down"][0] + bands["down"][-1] == "▲▼"
    result = model.explain(summary=True)
    assert result._repr_html_().count("▲") > 20
    marks = {line.get_label(): line for line in draw_figure(result.blocks).axes[0].lines}
    low, high = marks["low value"], marks["high value"]
    assert low.get_marker() != high.get_marker()
    in_first_band = [line.get_xdata()[line.get_ydata() < 0.5].mean() for line in (low, high)]
    assert in_first_band[0] < 0 < in_first_band[1]


def test_the_swarms_of_many_classes_share_a_legend():
    figure = draw_figure(fitted("forest", "grade").explain(summary=True).blocks)
    assert len(figure.axes) == 3
    assert [len(legend.texts) for legend in figure.legends] == [4]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("options", [{"cp": 1}, {}])
def test_summary_draws_one_row_and_a_model_with_no_splits(options):
    model = forestcli.fit(TRAIN, target="amount", features="up,plan", model="tree", **options)
    result = model.explain(NEW.head(1), summary=True)
    assert "contribution to amount" in str(result)
    assert not re.search(r"\bnan\b", result._repr_html_())


def leaves(model, rows):
    values = model.rows(rows, {}).values
    if model.model.predictor.kind == "rules":
        return model.model.predictor.places(values)[:, None]
    trees = model.model.trees
    return np.column_stack([trees.final_nodes(tree, values) for tree in range(len(trees))])


@pytest.mark.parametrize("target", ["amount", "grade"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("data", [NEW, pl.concat([NEW, NEW]), None], ids=["new", "many", "own"])
def test_similar_rows_follow_the_definition(kind, target, data, monkeypatch):
    monkeypatch.setattr(proximity, "_FEWEST_ROWS_PER_INDEX", 1)
    model = fitted(kind, target)
    shares = (leaves(model, data)[:, None] == leaves(model, TRAIN)).mean(axis=2)
    if data is None:
        np.fill_diagonal(shares, 0)
    outcomes = TRAIN[target].to_list()
    expected = [
        (row + 1, other + 1, own[other], outcomes[other])
        for row, own in enumerate(shares)
        for other in np.argsort(-own, kind="stable")[:9]
        if own[other] > 0
    ]
    assert model.explain(data, similar=9).to_polars().rows() == expected


def test_large_leaves_are_compared_as_bytes_with_the_same_result(monkeypatch):
    model = forestcli.fit(TRAIN, "amount", features=["up", "plan"], trees=300, max_depth=2)
    shares = (leaves(model, TRAIN)[:, None] == leaves(model, TRAIN)).mean(axis=2)
    nearest = np.argsort(-shares, kind="stable")[:, :4]
    monkeypatch.delattr(proximity, "nearest_rows")
    found = model.explain(TRAIN, similar=4, sample="all").to_polars()
    assert found["training_row"].to_list() == (nearest.ravel() + 1).tolist()
    assert found["proximity"].to_list() == np.take_along_axis(shares, nearest, 1).ravel().tolist()


def test_a_shap_summary_of_large_trees_takes_fewer_rows(monkeypatch):
    monkeypatch.setattr(sampling, "_STEPS_ALWAYS_ALLOWED", 1)
    model = forestcli.fit(customers(2_000, 5), "amount", features=["up", "down", "bend"], trees=2)
    assert model.explain(summary=True, method="shap").details["rows_used"] == 200
    assert model.explain(summary=True).details["rows_used"] >= 500


def test_similar_rows_are_numbered_as_in_their_files(cli):
    gaps = pl.when(pl.int_range(pl.len()) % 2 == 1).then("amount")
    TRAIN.with_columns(gaps).write_csv("t.csv")
    cli("fit t.csv --target amount --features up,bend --trees 20")
    found = cli("explain t t.csv --similar 1 --row 8,10 --keep id --format csv").rows
    assert [list(row.values()) for row in found] == [
        [str(row), str(row), "1.0", str(TRAIN["amount"][row - 1]), f"c{row - 1}"] for row in (8, 10)
    ]
    assert list(found[0]) == ["row", "training_row", "proximity", "target", "id"]
    assert "c7" in cli("explain t t.csv --similar 2 --row 8 --keep id").out
    assert "--row 7 is not among" in cli("explain t --similar 1 --row 7", status=1).err


def test_no_rows_have_no_similar_rows(cli, store):
    stored("boost", "left", store)
    NEW.head(0).write_csv("none.csv")
    assert cli("explain m none.csv --similar 2 --keep id --format csv").out.count("\n") == 1
    assert "proximity" in cli("explain m none.csv --similar 2").out
    assert "no rows" in cli("explain m none.csv --summary", status=1).err


@pytest.mark.parametrize("options", ["--summary --method shap", "--similar 2"])
def test_sampling_is_noted_and_can_be_overruled(cli, store, monkeypatch, options):
    stored("boost", "left", store)
    assert cli("explain m", options).err == ""
    monkeypatch.setattr(sampling, "_STEPS_ALWAYS_ALLOWED", 1)
    monkeypatch.setattr(sampling, "_FEWEST_ROWS", 50)
    assert "on a sample of" in cli("explain m", options).err
    assert cli("explain m --sample all", options).err == ""


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("predict m new.csv --top 3", "Name one with --class"),
        ("predict m new.csv --class a", "Add --top"),
        ("predict m new.csv --top 0", "at least 1"),
        ("explain m", "No data was given"),
        ("explain m --similar 0", "at least 1"),
        ("explain m --summary --similar 2", "Drop one"),
        ("explain m --summary --row 2", "Drop one"),
        ("explain m --similar 2 --method shap", "Drop one"),
        ("explain m --similar 2 --keep id", "needs DATA"),
        ("explain m new.csv --sample 9", "--row"),
    ],
)
def test_options_that_do_not_apply_are_refused(cli, store, command, words):
    stored("tree", "grade", store)
    assert words in cli(command, status=2).err
