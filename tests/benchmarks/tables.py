"""The benchmark's tables. Each has a target y, and comes as NAME.csv and NAME-test.csv."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from measure import R_PEER, once


@dataclass(frozen=True)
class Table:
    name: str
    about: str
    trees: int
    classify: bool
    rows: int = 0  # 0 for real data
    test_rows: int = 100_000  # real test rows are repeated up to this


TABLES = [
    Table("iris", "150 x 4, real", 500, True, test_rows=30),
    Table("satellite", "5,148 x 36, 6 classes, real", 500, True),
    Table("letter", "16,000 x 16, 26 classes, real", 500, True),
    Table("shuttle", "46,400 x 9, 7 classes, real", 500, True),
    Table("diamonds", "43,152 x 9, 3 categories, real", 100, False),
    Table("friedman", "100,000 x 20", 100, False, 100_000, 500_000),
    Table("tall", "1,000,000 x 20", 10, False, 1_000_000, 500_000),
    Table("wide", "5,000 x 5,000, 2 classes", 100, True, 5_000, 2_000),
    Table("categorical", "50,000 x 20, 16 categories, 3 classes", 100, True, 50_000),
    Table("missing", "50,000 x 20, 30% missing", 100, False, 50_000),
    Table("skewed", "50,000 x 20, skewed and tied", 100, False, 50_000),
]


def friedman_signal(x):
    return (
        10 * np.sin(np.pi * x[:, 0] * x[:, 1])
        + 20 * (x[:, 2] - 0.5) ** 2
        + 10 * x[:, 3]
        + 5 * x[:, 4]
    )


def synthetic(name, n, seed):
    """Friedman's first problem, seen through each table's kind of columns."""
    rng = np.random.default_rng(seed)
    x = rng.random((n, 5000 if name == "wide" else 20))
    y = friedman_signal(x) + rng.normal(size=n)
    if name == "wide":
        x[:, 5:200] = (x[:, 5:200] + np.tile(x[:, :5], 39)) / 2
    elif name == "missing":
        x[rng.random(x.shape) < 0.3] = np.nan
    elif name == "skewed":
        x = np.where(x < np.linspace(0.1, 0.9, 20), 0, np.floor(np.exp(9 * x**3)))
    frame = pl.DataFrame(
        x.round(3 if name == "wide" else 6), schema=[f"x{i}" for i in range(x.shape[1])]
    ).fill_nan(None)
    if name == "categorical":
        for i, size in enumerate([3, 5, 8, 12, 20, 40, 100, 4] * 2, 2):
            names = pl.Series([f"c{level}" for level in np.random.default_rng(i).permutation(size)])
            frame = frame.with_columns(names.gather((x[:, i] * size).astype(int)).alias(f"x{i}"))
    cuts = {"wide": [14.4], "categorical": [12, 16.5]}.get(name)
    return frame.with_columns(
        y=pl.Series(["a", "b", "c"]).gather(np.digitize(y, cuts)) if cuts else y.round(5)
    )


def friedman_file(rows, seed=1):
    path = Path(f"friedman-{rows}-{seed}.csv")
    if not path.exists():
        synthetic("friedman", rows, seed).write_csv(path)
    return path


def prepare(table):
    if Path(f"{table.name}-test.csv").exists():
        return
    if table.rows:
        train = synthetic(table.name, table.rows, 1)
        test = synthetic(table.name, table.test_rows, 2)
    else:
        once(f"{R_PEER} export {table.name}")
        frame = pl.read_csv(f"{table.name}.csv", infer_schema_length=None).sample(
            fraction=1, shuffle=True, seed=0
        )
        train, test = frame[frame.height // 5 :], frame[: frame.height // 5]
        test = pl.concat([test] * (table.test_rows // test.height))
    train.write_csv(f"{table.name}.csv")
    test.write_csv(f"{table.name}-test.csv")


def loss(table, path):
    """Error rate or MSE of the predictions in a file."""
    truth = pl.read_csv(f"{table.name}-test.csv", columns=["y"], infer_schema=False)["y"]
    found = pl.read_csv(path, infer_schema=False)[:, 0]
    return (
        (truth != found).mean()
        if table.classify
        else ((truth.cast(float) - found.cast(float)) ** 2).mean()
    )
