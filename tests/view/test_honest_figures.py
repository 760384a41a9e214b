"""Figures that could mislead say so, and sound ones are left alone."""

import numpy as np
import polars as pl
import pytest

import forestcli

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def events(seed, rows_each=1, n=900):
    """Each event has a time, a weak sign of its outcome, and rows that differ only in item."""
    rng = np.random.default_rng(seed)
    sign = rng.normal(size=n // rows_each).round(3)
    once = pl.DataFrame(
        {
            "at": pl.Series(np.sort(rng.integers(4 * 10**10, size=len(sign)))).cast(
                pl.Datetime("ms")
            ),
            "sign": sign,
            "won": np.where(sign + rng.normal(size=len(sign)) > 0, "yes", "no"),
        }
    )
    return once[np.arange(n) // rows_each].with_columns(item=rng.random(n).round(3))


def text(model):
    return " ".join(str(model).split())


def test_the_cost_on_later_rows_is_that_of_the_stored_threshold():
    rows = events(0)
    options = {"target": "won", "trees": 20, "no_calendar": True}
    model = forestcli.fit(rows, cost=[5, 1], **options)
    figures = model.model.origin.check_metrics()
    later = rows.tail(figures["later_rows"])
    small = forestcli.fit(rows.head(-len(later)), **options)
    flagged = small.predict(later, proba=True)["prob_yes"] >= model.model.task.threshold
    won = later["won"] == "yes"
    cost = (5 * (won & ~flagged).sum() + (flagged & ~won).sum()) / len(later)
    assert figures["later_cost"] == pytest.approx(cost)
    assert f"on later rows: {cost:.4g}; per row" in text(model)
    assert f"at a cost of {cost:.3g} per row" in model.report()


@pytest.mark.parametrize("seed", range(3))
def test_a_fit_that_recognises_events_says_so_and_its_remedy_works(seed):
    rows = events(seed, rows_each=3)
    flattered = forestcli.fit(rows, target="won", trees=30, group="none")
    said = text(flattered)
    assert "much worse on later rows" in said and "--group at --time at" in said
    mended = forestcli.fit(rows, target="won", trees=30, group="at", time="at")
    fresh = mended.evaluate(events(seed + 10)).to_dict()["auc"]
    # 300 events measure an AUC only roughly.
    assert mended.evaluate().to_dict()["auc"] < fresh + 0.1 < flattered.evaluate().to_dict()["auc"]
    assert "on later rows:" in text(mended)


def test_healthy_fits_get_no_advice():
    for seed in range(8):
        said = text(forestcli.fit(events(seed), target="won", trees=200, min_bucket=5))
        assert "much worse" not in said and "too high" not in said and "Most rows" not in said


def test_a_report_does_not_praise_decisions_that_cost_more_than_flagging_everybody():
    model = forestcli.fit(events(0).drop("at"), target="won", trees=30, min_bucket=20, cost=[2, 1])
    new = events(1, n=3000)
    assert "does clearly better" in model.report(data=new)
    # The ranking is as good as ever, but wins have become common where it does not flag them.
    shifted = new.with_columns(
        won=pl.when(pl.col("item") < 0.35).then(pl.lit("yes")).otherwise("won")
    )
    figures = model.evaluate(shifted).to_dict()
    assert figures["cost"] > figures["cost_flag_all"]
    page = model.report(data=shifted)
    assert "than flagging everybody." in page and "does clearly better" not in page


def test_a_log_loss_swollen_by_few_votes_is_explained():
    rows = events(0).drop("at")
    assert "log loss is too high" in text(forestcli.fit(rows, target="won", trees=10))
    assert "too high" not in text(forestcli.fit(rows, target="won", trees=10, min_bucket=40))


@pytest.mark.parametrize("options", ["", "--by sign"])
def test_rows_with_no_target_are_accounted_for(cli, tmp_path, options):
    rows, gaps, whole = events(0).drop("at"), tmp_path / "gaps.csv", tmp_path / "whole.csv"
    rows.with_columns(won=pl.when(pl.int_range(900) < 200).then("won")).write_csv(gaps)
    rows.write_csv(whole)
    said = " ".join(cli("fit", gaps, "--target won --trees 10").out.split())
    assert "Most rows were left out" in said and "A row with no won" in said
    assert "Left out: 700 rows of 900, with no 'won'." in cli("evaluate gaps", gaps, options).err
    assert "Left out" not in cli("evaluate gaps", whole, options).err
