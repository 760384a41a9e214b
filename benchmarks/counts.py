"""Counts and log targets on real tables, on the 30% of rows that the model never saw."""

import warnings

import polars as pl
from junk import exported
from measure import print_table

import forestcli

KINDS = ("tree", "forest", "boost")
# The target, its exposure, and columns that tell of the outcome or name the row.
COUNTS = {
    "survival-flchain": ("death", "futime", ["chapter"]),
    "survival-nafld1": ("status", "futime", ["id", "case.id"]),
    "AER-NMES1988": ("visits", None, []),
    "AER-DoctorVisits": ("visits", None, []),
}
PRICES = {"modeldata-ames": "Sale_Price", "ggplot2-diamonds": "price"}


def split(name):
    rows = pl.read_csv(exported(name), infer_schema_length=None).drop("rownames", strict=False)
    if "futime" in rows.columns:
        rows = rows.filter(pl.col("futime") > 0)
    rows = rows.sample(fraction=1, shuffle=True, seed=0)[:20_000]
    return rows[: rows.height * 7 // 10], rows[rows.height * 7 // 10 :]


def measured(train, test, target, **options):
    model = forestcli.fit(train, target, **options)
    figures = dict(model.evaluate(test, baseline=True).to_polars().rows())
    found = model.predict(test, interval=0.9)
    covered = (found["lower"] <= test[target]) & (test[target] <= found["upper"])
    return figures | {"coverage": covered.mean()}


def count_row(name):
    target, exposure, unused = COUNTS[name]
    train, test = (part.drop(unused) for part in split(name))
    found = [
        measured(train, test, target, task="poisson", exposure=exposure, model=kind)
        for kind in KINDS
    ]
    shares = [found[0]["linear_d2"], *(figures["d2"] for figures in found)]
    return [name, *(f"{share:.1%}" for share in [*shares, found[1]["coverage"]])]


def price_row(name, kind):
    plain, logged = (
        measured(*split(name), PRICES[name], model=kind, log_target=log) for log in (False, True)
    )
    errors = [f"{figures[error]:,.0f}" for error in ("mae", "rmse") for figures in (plain, logged)]
    return [name, kind, *errors, f"{logged['coverage']:.1%}"]


def counts(only):
    warnings.simplefilter("ignore")
    print_table(
        "Counts: share of deviance explained",
        ["Table", "Poisson regression", *KINDS, "Forest's 90% intervals cover"],
        (count_row(name) for name in COUNTS if not only or name in only),
    )
    print_table(
        "Prices: without and with --log-target",
        ["Table", "Model", "MAE", "With", "RMSE", "With", "90% intervals cover"],
        (price_row(name, kind) for name in PRICES if not only or name in only for kind in KINDS),
    )
