"""Data and small helpers for the tests."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from forestcli.data.dataset import Dataset
from forestcli.data.encode import encode_all
from forestcli.data.options import ReadOptions
from forestcli.data.reader import Reader
from forestcli.data.roles import Roles
from forestcli.data.schema import Column, Schema
from forestcli.data.training import read_training
from forestcli.errors import InputError
from forestcli.learn.forest_fit import fit_forest
from forestcli.learn.selection import Selection, select_rows
from forestcli.learn.tasks import task_for
from forestcli.model.conditions import decode_splits
from forestcli.threads import Workers

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests" / "reference"
AIR, IRIS, CHURN = (
    ROOT / "sample_data" / f"{name}.csv" for name in ("airquality", "iris", "churn")
)
COMMAND = str(Path(sys.executable).with_name("forestcli"))
WORKERS = Workers(2)


def reference(name):
    return json.loads((REFERENCE / name).read_text())


def installed(*arguments, **options):
    """Run the installed command."""
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, timeout=120, **options
    )


@contextmanager
def refused(pattern, error=InputError):
    """Expect an error whose message, as the command words it, matches."""
    with pytest.raises(error) as raised:
        yield raised
    assert re.search(pattern, raised.value.message), raised.value.message


def write(name, contents):
    Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return Path(name)


def read(path, target, options=ReadOptions(), **roles):  # noqa: B008
    return read_training(str(path), options, Roles(target, **roles), lambda cells: None)


def rows_of(path, target, omit=False, for_tree=False, **roles):
    file = read(path, target, **roles)
    return select_rows(file.schema, file.data, for_tree, omit, None, 0)


def selection(values, targets, n_levels=None, n_classes=0, weights=None):
    def column(name, levels):
        names = tuple(f"L{level:03}" for level in range(levels))
        return Column(name, "category" if levels else "number", names)

    features = tuple(column(f"x{i}", n) for i, n in enumerate(n_levels or [0] * values.shape[1]))
    data = Dataset(
        np.ascontiguousarray(values, float),
        np.array(targets, float),
        np.arange(1, len(values) + 1),
        weights,
    )
    schema = Schema(features, column("y", n_classes))
    return Selection(schema, task_for(schema, data), data)


def forest(rows, **settings):
    return fit_forest(rows, WORKERS, **settings)


def loss(model, data):
    return model.task.loss(model.answers(data.values, WORKERS), data)


def split_at(tree, record, n_levels):
    return decode_splits(np.atleast_1d(record), tree, np.array(n_levels))[0]


def mixed(seed, n=80, n_classes=0, weighted=False):
    """Synthetic rows with correlated numbers, ties, gaps, and categories of 4 and 70 levels."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=n)
    values = np.column_stack(
        [
            a,
            a + rng.normal(size=n),
            rng.integers(5, size=n),
            rng.integers(4, size=n),
            rng.integers(70, size=n),
        ]
    )
    signal = (
        a * (values[:, 3] == 1) * 2
        + values[:, 1]
        + np.sin(values[:, 2])
        + values[:, 4] % 2
        + rng.normal(size=n) / 3
    )
    values[rng.random(values.shape) < 0.12] = np.nan
    values[np.isnan(values).all(axis=1), 0] = 0
    targets = np.argsort(np.argsort(signal)) * n_classes // n if n_classes else signal
    return selection(
        values, targets, [0, 0, 0, 4, 70], n_classes, rng.uniform(0.2, 3, n) if weighted else None
    )


def friedman(n, seed, n_features=10):
    """Friedman's first synthetic regression problem."""
    rng = np.random.default_rng(seed)
    x = rng.random((n, n_features))
    y = (
        10 * np.sin(np.pi * x[:, 0] * x[:, 1])
        + 20 * (x[:, 2] - 0.5) ** 2
        + 10 * x[:, 3]
        + 5 * x[:, 4]
    )
    return x, y + rng.normal(size=n)


def write_rows(name, rows):
    columns = (*rows.schema.features, rows.schema.target)
    table = np.column_stack([rows.data.values, rows.data.targets])
    lines = [
        ",".join(c.text(value) for c, value in zip(columns, row, strict=True)) for row in table
    ]
    return write(name, "\n".join([",".join(c.name for c in columns), *lines]) + "\n")


def assert_in_band(runs, band):
    """The mean of several seeds lies within 2.5 of R's single-forest standard deviations."""
    found = np.mean(runs, axis=0)
    assert (np.abs(found - band["mean"]) <= 2.5 * np.array(band["sd"]) + 1e-12).all(), (found, band)


def read_with_target(data, options, schema):
    with Reader(data, options, schema.input_names) as reader:
        return encode_all(reader, schema, with_target=True)
