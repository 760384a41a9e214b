"""Threads, rows, memory, start-up and calibration."""

import shutil
import signal
import subprocess
import time
from pathlib import Path

import polars as pl
from measure import FORESTCLI, PEER, PYTHON, once, ours, print_table, timed, with_peak
from tables import friedman_file, usual_options


def seconds_to_stop(command):
    with subprocess.Popen(f"exec {command}", shell=True, stderr=subprocess.DEVNULL) as child:
        time.sleep(5)
        child.send_signal(signal.SIGINT)
        start = time.perf_counter()
    return time.perf_counter() - start


def _rows():
    shutil.rmtree("store", ignore_errors=True)
    small, large, test = friedman_file(100_000), friedman_file(1_000_000), friedman_file(500_000, 2)
    usual = usual_options(small, 100)
    fit, predict = f"fit {small} --target y {usual} --name m", f"predict m {test} --bare"
    two = ours(fit)
    least = {"fit": f"fit {friedman_file(200, 2)} --target y --trees 1 --name least"}
    least["predict"] = f"predict least {friedman_file(1)}"
    for job, arguments in (("fit", fit), ("predict", predict)):
        one, both = (
            timed(f"taskset -c {cores} {FORESTCLI} {arguments}", repeats=3)
            for cores in ("0", "0,1")
        )
        yield f"`{job}`, one core over two", f"{one} / {both} s", one.over(both), "at least 1.8x"
        one, both = one.less(start := ours(least[job])), both.less(start)
        yield "The same, less start-up", f"{one} / {both} s", one.over(both), "at least 1.8x"
    tall, peak = with_peak(f"{FORESTCLI} fit {large} --target y {usual} --name tall")
    yield "`fit`, 1,000,000 rows over 100,000", f"{tall} / {two} s", tall.over(two), "at most 15x"
    held = sum(path.stat().st_size for path in Path("store/tall").iterdir())
    yield (
        "Its peak memory, over model and data",
        f"{peak / 1e6:,.0f} / {held / 1e6:,.0f} MB",
        f"{peak / held:.2f}x",
        "under 1.5x",
    )
    yield (
        "Ctrl-C during that fit",
        f"{seconds_to_stop(f'{FORESTCLI} fit {large} --target y'):.2f} s",
        "",
        "under 1 s",
    )

    ours(f"fit {friedman_file(10_000)} --target y --trees 10 --name light")
    (short, low), (long, high) = (
        with_peak(
            f"(cat {large}; for i in $(seq 2 {n}); do tail -n +2 {large}; "
            f"done) | {FORESTCLI} predict light >/dev/null"
        )
        for n in (1, 10)
    )
    yield (
        "Peak memory, 10,000,000 piped rows over 1,000,000",
        f"{high / 1e6:.0f} / {low / 1e6:.0f} MB",
        f"{high / low:.2f}x",
        "at most 1.2x",
    )
    yield "Their time", f"{long} / {short} s", long.over(short), "at most 15x"

    once(f"{FORESTCLI} predict m {test} --keep y --interval 0.9 -o intervals.csv")
    covered = (
        pl.read_csv("intervals.csv").select(pl.col("y").is_between("lower", "upper").mean()).item()
    )
    yield "Fresh rows inside 90% intervals", f"{covered:.1%}", "", "88-92%"

    once(f"{PEER} fit sklearn {friedman_file(10_000)} 100")
    ours(f"fit {friedman_file(10_000)} --target y --trees 100 --name m")
    row = ours(f"predict m {friedman_file(1)}")
    theirs = timed(f"{PEER} predict sklearn {friedman_file(1)}")
    yield (
        "One-row `predict`, scikit-learn over ours",
        f"{theirs} / {row} s",
        theirs.over(row),
        "at least 6x",
    )
    usage, typer = ours("--help"), timed(f"{PYTHON} -c 'import typer'")
    yield (
        "`--help` over importing typer",
        f"{usage.seconds:.3f} / {typer.seconds:.3f} s",
        usage.over(typer),
        "at most 1.5x",
    )


def scaling(names):
    print_table(
        "Scaling, on Friedman's 20 features and 100 trees",
        ["Measure", "Figures", "Ratio", "Target"],
        _rows(),
    )
