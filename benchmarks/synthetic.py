"""Two families of synthetic tables, each seen through several kinds of column."""

import numpy as np
import polars as pl

# Columns and classes.
FACTOR_TABLES = {
    "tall-2": (12, 2),
    "wide-2": (5000, 4),
    "classes-2": (30, 26),
    "categorical-2": (15, 0),
    "missing-2": (24, 2),
    "skewed-2": (16, 0),
}


def _frame(x):
    return pl.DataFrame(x, schema=[f"x{i}" for i in range(x.shape[1])]).fill_nan(None)


def _with_levels(frame, column, codes, size, prefix):
    names = pl.Series(
        [f"{prefix}{level}" for level in np.random.default_rng(column).permutation(size)]
    )
    return frame.with_columns(names.gather(codes).alias(f"x{column}"))


def _classes(labels):
    return pl.Series(list("abcdefghijklmnopqrstuvwxyz")).gather(labels)


def friedman(name, n, seed):
    """Friedman's first problem: five uniform columns matter, and the rest are noise."""
    rng = np.random.default_rng(seed)
    x = rng.random((n, 5000 if name == "wide" else 20))
    y = (
        10 * np.sin(np.pi * x[:, 0] * x[:, 1])
        + 20 * (x[:, 2] - 0.5) ** 2
        + 10 * x[:, 3]
        + 5 * x[:, 4]
    )
    y += rng.normal(size=n)
    if name == "wide":
        x[:, 5:200] = (x[:, 5:200] + np.tile(x[:, :5], 39)) / 2
    elif name == "missing":
        x[rng.random(x.shape) < 0.3] = np.nan
    elif name == "skewed":
        x = np.where(x < np.linspace(0.1, 0.9, 20), 0, np.floor(np.exp(9 * x**3)))
    frame = _frame(x.round(3 if name == "wide" else 6))
    if name == "categorical":
        for i, size in enumerate([3, 5, 8, 12, 20, 40, 100, 4] * 2, 2):
            frame = _with_levels(frame, i, (x[:, i] * size).astype(int), size, "c")
    cuts = {"wide": [14.4], "categorical": [12, 16.5]}.get(name)
    return frame.with_columns(y=_classes(np.digitize(y, cuts)) if cuts else y.round(5))


def factors(name, n, seed):
    """Six hidden factors drive correlated columns and, through a small network, the target."""
    width, n_classes = FACTOR_TABLES[name]
    fixed, rng = np.random.default_rng(width), np.random.default_rng(seed)
    hidden = rng.normal(size=(n, 6))
    loadings = fixed.normal(size=(6, width)) * (fixed.random((6, width)) < 0.3)
    x = hidden @ loadings + rng.normal(0, 0.4, (n, width))
    x /= np.sqrt((loadings**2).sum(axis=0) + 0.16)
    scores = np.tanh(hidden @ fixed.normal(0, 0.6, (6, 40))) @ fixed.normal(
        size=(40, n_classes or 1)
    )
    scores += rng.normal(0, 0.3, scores.shape)
    if name == "wide-2":
        x = rng.poisson(np.exp(x - 1))
    elif name == "missing-2":
        x[rng.random(x.shape) < np.where(x > 0, 0.4, 0.2)] = np.nan
    elif name == "skewed-2":
        x, scores = np.floor(np.exp(x * np.linspace(0.5, 3, width))), np.exp(scores / 6)
    frame = _frame(x.round(4))
    if name == "categorical-2":
        for i, size in enumerate([2, 4, 7, 15, 30, 60, 120, 800, 3, 9, 24, 250]):
            codes = size ** (1 / (1 + np.exp(-1.7 * x[:, i])))  # most levels are rare
            frame = _with_levels(frame, i, codes.round().astype(int) - 1, size, "level ")
    return frame.with_columns(
        y=_classes(scores.argmax(axis=1)) if n_classes else scores[:, 0].round(4)
    )
