"""How often 90% intervals hold rows that are later than training's, or have a new value."""

import warnings
from dataclasses import replace

import polars as pl
from held_out import NUMBERS, split
from junk import exported
from measure import print_table

import forestcli

MOST_ROWS = 6_000
# The target, the time, and any further options.
LATER = {
    "modeldata-Chicago": ("ridership", "date", {}),
    "dplyr-storms": ("wind", "year", {"time": "year"}),
    "mosaicData-Births78": ("births", "date", {}),
    "modeldata-hotel_rates": ("avg_price_per_room", "arrival_date", {}),
    "ggplot2-txhousing": ("median", "date", {"time": "date"}),
    "gapminder-gapminder": ("lifeExp", "year", {"time": "year"}),
    "Ecdat-Computers": ("price", "trend", {"time": "trend"}),
    "ggplot2-economics": ("unemploy", "date", {}),
}
UNSEEN = {"Ecdat-Cigar": ("sales", "state"), "ggplot2-txhousing": ("median", "city")}


def table(name, target):
    rows = pl.read_csv(exported(name), infer_schema_length=None).drop_nulls(target)
    return rows.sample(min(rows.height, MOST_ROWS), seed=0)


def coverages(train, test, target, **options):
    """Without the widening, and with it."""
    fitted = forestcli.fit(train, target, trees=100, jobs=1, **options)
    data, model = fitted.rows(test, {}, True), fitted.model
    answers, found = model.answers(data.values, fitted.workers), []
    for intervals in (replace(model.intervals, widenings=()), model.intervals):
        low, high = intervals.quantiles(data.values, answers, [0.05, 0.95], fitted.workers)
        found.append(((low <= data.targets) & (data.targets <= high)).mean())
    return found


def coverage_rows(only):
    for name, (target, time, options) in LATER.items():
        if name in only or not only:
            rows = table(name, target).sort(time, maintain_order=True)
            late = pl.col(time) >= pl.lit(rows[time][rows.height * 4 // 5])
            found = coverages(rows.filter(~late), rows.filter(late), target, **options)
            yield name, "The latest fifth", *(f"{share:.0%}" for share in found)
    for name, (target, column) in UNSEEN.items():
        if name in only or not only:
            rows = table(name, target)
            folds = [pl.col(column).rank("dense") % 4 == fold for fold in range(4)]
            found = [coverages(rows.filter(~new), rows.filter(new), target) for new in folds]
            shares = (f"{sum(each) / 4:.0%}" for each in zip(*found, strict=True))
            yield name, f"New values of {column}", *shares


def boosted_rows(only):
    for name, target in NUMBERS.items():
        if name in only or not only:
            train, test = split(name)
            options = {"model": "boost", "log_target": name == "modeldata-ames", "jobs": 1}
            found = forestcli.fit(train, target, **options).predict(test, interval=0.9)
            yield name, f"{test[target].is_between(found['lower'], found['upper']).mean():.1%}"


def later_rows(only):
    warnings.simplefilter("ignore")
    print_table(
        "90% intervals on later rows and new values, with 100 trees",
        ["Table", "Rows", "Out-of-bag residuals alone", "Inside"],
        coverage_rows(only),
    )
    print_table("Boosted 90% intervals on random rows", ["Table", "Inside"], boosted_rows(only))
