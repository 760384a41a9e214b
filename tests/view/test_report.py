"""What the report says, on tables whose truth is known."""

import re
from html import unescape

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import forestcli

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(seed=0, n=600):
    """up raises every target and down lowers it. Zone c is noisy."""
    rng = np.random.default_rng(seed)
    up, down, idle = rng.random((3, n)).round(3)
    zone = rng.choice(list("abc"), n)
    signal = 3 * up - 2 * down
    return pl.DataFrame(
        {
            "up": up,
            "down": down,
            "idle": idle,
            "zone": zone,
            "size": 10 + signal + rng.normal(size=n) * np.where(zone == "c", 1.2, 0.1),
            "won": np.where(rng.random(n) < 1 / (1 + np.exp(1 - 3 * signal)), "yes", "no"),
            "count": rng.poisson(np.exp(signal)),
            "grade": np.array(["low", "mid", "top"])[np.digitize(signal, [0, 1])],
            "noise": rng.normal(size=n),
        }
    )


def fitted(target, seed=0, **options):
    rows = table(seed).select("up", "down", "idle", "zone", target)
    return forestcli.fit(rows, target=target, **options)


def section(page, name):
    html = re.search(rf"<h2>{name}</h2>(.*?)</section>", page, re.DOTALL)[1]
    return " ".join(unescape(re.sub("<.*?>", " ", html)).split())


def imported(_):
    rows = table().select("up", "down", "won")
    booster = GradientBoostingClassifier(n_estimators=10, random_state=0)
    booster.fit(rows.drop("won"), rows["won"].to_numpy())
    return forestcli.convert(booster, data=rows, target="won")


MODELS = {
    "forest": lambda _: fitted("size", trees=30),
    "tree": lambda _: fitted("won", model="tree"),
    "boosted": lambda _: fitted("won", model="boost", trees=20),
    "counts": lambda _: fitted("count", task="poisson", trees=30),
    "logs": lambda _: fitted("size", log_target=True, trees=30),
    "rules": lambda _: fitted("size", trees=20).rule_list(),
    "imported": imported,
}


@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_of_model_opens_with_its_drivers_and_ends_with_detail(kind):
    page = MODELS[kind](None).report(data=table(1))
    headings, summary = re.findall("<h2>(.*?)</h2>", page), section(page, "Summary")
    assert (headings[0], headings[-1]) == ("Summary", "Technical details")
    assert re.search("up ▲ higher raises it .* down ▼ higher lowers it", summary)
    assert "600 rows given for testing. There it does clearly better" in summary
    assert not re.search("mtry|nodes|OOB|Before you rely", summary)
    assert not re.search(r"<script|src=|url\(|@import|href=\"[^#]", page)


def test_the_headline_and_the_weakest_segment_are_those_of_the_predictions():
    model, new = fitted("size", trees=30), table(1)
    page = model.report(data=new)
    misses = (model.predict(new)["prediction"] - new["size"]).abs()
    constant = (new["size"] - table()["size"].mean()).abs().mean()
    said = re.search(r"(\S+) is its average miss Against (\S+)", section(page, "Summary"))
    assert list(map(float, said.groups())) == pytest.approx([misses.mean(), constant], rel=0.01)
    in_c = misses.filter(new["zone"] == "c")
    worst = re.search(r"actual predicted zone: c (\d+) (\S+)", section(page, "Performance"))
    assert list(map(float, worst.groups())) == pytest.approx([len(in_c), in_c.mean()], rel=0.01)


def test_noise_gets_a_warning_and_seldom_a_driver_or_a_weak_segment():
    drivers = segments = 0
    for seed in range(3):
        page = fitted("noise", seed, trees=20).report()
        assert re.search("is (worse|not clearly better) than giving", section(page, "Summary"))
        drivers += "No feature clearly improves" not in page
        segments += len(re.findall(r'"words">\w+: [^<*]*</td>', page))
    assert drivers == 0 and segments <= 1


def test_figures_on_training_rows_are_not_passed_off_as_new():
    summary = section(fitted("size", trees=10).report(data=table()), "Summary")
    assert "are training rows" in summary and "clearly better" not in summary
    assert "not been measured on new rows" in section(imported(None).report(), "Summary")


def test_several_classes_name_the_one_that_each_feature_moves():
    summary = section(fitted("grade", trees=20).report(), "Summary")
    assert "whether grade is low, mid or top" in summary
    assert re.search("up (top ▲|low ▼|▲|▼)", summary)


def test_no_mark_is_drawn_for_each_row():
    page = fitted("size", trees=10, holdout=0.5).report()
    assert 0 < page.count("●") < 15 and 'cloud"' not in page


def test_a_leaf_of_one_row_does_not_give_that_row_away():
    rows = table().select("up", "size").vstack(pl.DataFrame({"up": [9.0], "size": [7654.0]}))
    model = forestcli.fit(rows, target="size", model="tree", min_bucket=1, min_split=2)
    assert "7,654" in repr(model.show(diagram=True))
    assert "7,654" not in section(model.report(), "Rules")


@pytest.mark.parametrize("drift", [0, 1])
def test_a_model_that_fails_on_later_rows_says_so_and_a_steady_one_does_not(drift):
    days = np.arange(600)
    for seed in range(2):
        rows = table(seed).select(
            "up",
            day=pl.Series(days).cast(pl.Date),
            size=pl.col("size") + drift * (days / 50 + 3 * np.sin(days / 25)),
        )
        summary = section(forestcli.fit(rows, target="size", model="tree").report(), "Summary")
        assert "On the latest rows" in summary
        assert ("too hopeful" in summary) == bool(drift)
