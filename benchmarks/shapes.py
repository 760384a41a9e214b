"""Every command beside the fit, on tables with very many classes, levels or columns."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
from measure import FORESTCLI, once, print_table, with_peak
from tables import friedman_file

COMMANDS = [
    "show m",
    "summary m",
    "printcp m",
    "prune m",
    "importance m",
    "pdp m x0",
    "pdp m x0 --ice",
    "interact m",
    "explain m {table} --row 1",
    "explain m --summary",
    "explain m --similar 3",
    "rules m",
    "predict m {table}",
    "predict m {table} --reasons 2",
    "predict m {table} --proba",
    "evaluate m {table}",
    "evaluate m {table} --baseline",
    "report m -o report.html",
    "export m --to json",
]
TARGET, LIMIT_SECONDS = 3, 60


def classes(count, rng):
    y = rng.integers(count, size=10_000)
    x = rng.normal(size=(3, len(y))) * [[3], [1], [1]]
    x[0] += y
    return {f"x{i}": each.round(3) for i, each in enumerate(x)} | {"y": [f"c{k}" for k in y]}


def levels(count, rng):
    level, x = np.arange(3 * count) % count, rng.normal(size=3 * count)
    y = rng.normal(size=count)[level] + x + rng.normal(size=len(x))
    return {"x0": [f"v{k}" for k in level], "x1": x.round(4), "y": y.round(4)}


def columns(count, rng):
    x = (1 + rng.random((count, 200))).round(2)
    y = 3 * x[0] + rng.normal(size=200)
    return {f"x{i}": each for i, each in enumerate(x)} | {"y": y.round(2)}


SHAPES = {
    f"{size}-{make.__name__}": (make, size)
    for make, least in ((classes, 100), (levels, 10_000), (columns, 2_000))
    for size in (least, 10 * least)
}


def _cells(name, start_up):
    make, size = SHAPES[name]
    if not (table := Path(f"{name}.csv")).exists():
        pl.DataFrame(make(size, np.random.default_rng(0))).write_csv(table)
    shutil.rmtree("store", ignore_errors=True)
    # Without these, levels that come three times each would be taken for a group.
    named = "--categorical x0 --group none" if make is levels else ""
    fit, fit_peak = with_peak(f"{FORESTCLI} fit {table} --target y --trees 30 --name m {named}")
    yield f"{fit} s, {fit_peak / 1e6:.0f} MB"
    for command in COMMANDS:
        if "--proba" in command and make is not classes:
            yield "-"
            continue
        arguments = command.format(table=table)
        run, peak = with_peak(f"{FORESTCLI} {arguments} >/dev/null", LIMIT_SECONDS)
        if run.stopped:
            yield f"**{run} s**"
            continue
        time = max(run.less(start_up).seconds, 0) / fit.less(start_up).seconds
        cell = f"{time:.1f}x, {peak / fit_peak:.1f}x"
        yield f"**{cell}**" if max(time, peak / fit_peak) > TARGET else cell


def shapes(names):
    once(f"{FORESTCLI} fit {friedman_file(200, 2)} --target y --trees 1 --name least")
    least = f"{FORESTCLI} predict least {friedman_file(1)} >/dev/null"
    start_up = sorted((with_peak(least)[0] for _ in range(5)), key=lambda run: run.seconds)[2]
    chosen = [name for name in SHAPES if name in names] or list(SHAPES)
    labels = [
        f"`{command.replace(' m', '', 1).format(table='TABLE')}`" for command in ["fit", *COMMANDS]
    ]
    print_table(
        f"Awkward shapes: time (both less {start_up} s of start-up) and peak memory over the "
        f"fit's; bold is over {TARGET}x",
        ["Command", *chosen],
        zip(labels, *(list(_cells(name, start_up)) for name in chosen), strict=True),
    )
