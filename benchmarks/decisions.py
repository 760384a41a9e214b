"""What evaluate's questions cost on a million rows, and how often --require passes by luck."""

import numpy as np
import polars as pl
from measure import FORESTCLI, cpu_seconds, once, print_table
from synthetic import friedman

_ROWS, _TRAINING_ROWS, _TREES, _PAIRS = 1_000_000, 10_000, 100, 200


def _table(n, seed):
    rng = np.random.default_rng(seed)
    frame = friedman("friedman", n, seed).with_columns(
        id=np.arange(n) + seed * _ROWS,
        region=pl.Series(list("abcdefghijkl")).gather(rng.integers(12, size=n)),
        day=pl.Series(19_000 + rng.integers(365, size=n)).cast(pl.Date),
    )
    return frame.with_columns(high=pl.col("y") > 20)


def _cpu_seconds(arguments):
    start = cpu_seconds()
    once(f"{FORESTCLI} {arguments}")
    return cpu_seconds() - start


def _costs():
    _table(_TRAINING_ROWS, 1).write_csv("decisions-train.csv")
    _table(_ROWS, 2).write_csv("decisions.csv")
    for name, options in {
        "number": "--target y --ignore high,id,region,day",
        "classes": "--target high --ignore y,id,region,day",
        "older": "--target high --ignore y,id,region,day --seed 1",
    }.items():
        once(f"{FORESTCLI} fit decisions-train.csv --trees {_TREES} --name {name} {options}")
    once(f"{FORESTCLI} predict classes decisions.csv --keep id --proba -o decisions-scores.csv")
    questions = {
        "classes": [
            "--cost 5,1 --plot",
            "--by region",
            "--by day",
            "--by x0",
            "--worst 20",
            "--scores decisions-scores.csv --on id",
            "--against older",
        ],
        "number": ["--interval 0.9"],
    }
    for model, options in questions.items():
        plain = _cpu_seconds(f"evaluate {model} decisions.csv")
        for option in options:
            seconds = _cpu_seconds(f"evaluate {model} decisions.csv {option}")
            yield f"`{option}`", f"{seconds:.1f}", f"{plain:.1f}", f"{seconds / plain:.2f}x"


def _luck():
    """Both models of a pair have the same true loss: each sees one of two like causes."""
    import forestcli

    def rows(n, rng):
        a, b = rng.normal(size=(2, n))
        return pl.DataFrame({"a": a, "b": b, "y": a + b + rng.normal(size=n)})

    for name, target in {"A number": pl.col("y"), "A rare class": pl.col("y") > 2}.items():
        passed = 0
        for rng in map(np.random.default_rng, range(_PAIRS)):
            train, test = (rows(300, rng).with_columns(target) for _ in range(2))
            mirrored = train.rename({"a": "b", "b": "a"})
            one = forestcli.fit(train, "y", features="a", trees=20, jobs=1)
            other = forestcli.fit(mirrored, "y", features="b", trees=20, jobs=1)
            passed += one.evaluate(test, against=other).to_dict()["difference_high"] < 0
        yield name, f"{passed} of {_PAIRS}", "at most 5%"


def decisions(names):
    heads = ["Option", "CPU seconds", "Plain evaluate", "Ratio (target: 1.5x)"]
    print_table("evaluate on a million rows", heads, _costs())
    print_table("Equally good models", ["Target", "Pass --require better", "Aim"], _luck())
