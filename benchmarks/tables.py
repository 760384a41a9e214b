"""The benchmark's tables. Each has a target y, and comes as NAME.csv and NAME-test.csv."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
from measure import R_PEER, once
from synthetic import FACTOR_TABLES, factors, friedman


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
    # Held out: never profile the engine on these.
    Table("flights", "80,000 x 10, 3 categories, real", 100, False),
    Table("weather", "20,892 x 12, 3 classes, gaps, real", 500, True),
    Table("tall-2", "1,000,000 x 12, 2 classes", 10, True, 1_000_000, 500_000),
    Table("wide-2", "5,000 x 5,000 counts, 4 classes", 100, True, 5_000, 2_000),
    Table("classes-2", "30,000 x 30, 26 classes", 100, True, 30_000),
    Table("categorical-2", "60,000 x 15, 12 categories of up to 800 levels", 100, False, 60_000),
    Table("missing-2", "60,000 x 24, 2 classes, 30% missing", 100, True, 60_000),
    Table("skewed-2", "60,000 x 16, skewed and tied", 100, False, 60_000),
]


def friedman_file(rows, seed=1):
    path = Path(f"friedman-{rows}-{seed}.csv")
    if not path.exists():
        friedman("friedman", rows, seed).write_csv(path)
    return path


def usual_options(path, trees, classify=False):
    """randomForest's settings, which the peers get too. With all three, fit runs no trials."""
    p = pl.read_csv(path, n_rows=0, infer_schema=False).width - 1
    mtry, size = (int(p**0.5), 1) if classify else (max(p // 3, 1), 5)
    return f"--trees {trees} --mtry {mtry} --min-node-size {size}"


def prepare(table):
    if Path(f"{table.name}-test.csv").exists():
        return
    if table.rows:
        make = factors if table.name in FACTOR_TABLES else friedman
        train, test = make(table.name, table.rows, 1), make(table.name, table.test_rows, 2)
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


def brier_score(table, path):
    """Of the probabilities in a file, summed over the classes."""
    truth = pl.read_csv(f"{table.name}-test.csv", columns=["y"], infer_schema=False)["y"]
    found = pl.read_csv(path, infer_schema=False).drop("prediction", strict=False)
    return sum(
        ((column.cast(float) - ("prob_" + truth == column.name)) ** 2).mean() for column in found
    )
