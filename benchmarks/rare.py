"""With --balance: stated against observed rates on fresh rows, in bands of probability."""

import numpy as np
import polars as pl
from junk import exported
from measure import print_table

import forestcli

EDGES = [0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7]
REAL = {
    "modeldata-lending_club": "Class",
    "ISLR-Caravan": "Purchase",
    "modeldata-mlc_churn": "churn",
    "openintro-email": "spam",
}
LOG_ODDS = {
    "linear": lambda x: -5 + 1.5 * x[0] + x[1] + 0.7 * x[2],
    "weak": lambda x: -3.2 + 0.5 * x[0] + 0.3 * x[1],
    "steep": lambda x: -9 + 4 * x[0] + 2 * x[1],
    "corner": lambda x: -4.5 + 5 * ((x[0] > 1) & (x[1] > 0.5)) + 0.5 * x[2],
    "noise": lambda x: np.full(x.shape[1], -3.5),
}


def table_of(name):
    if name in REAL:
        frame = pl.read_csv(exported(name), infer_schema=False)
        return frame.drop("rownames", "time", strict=False).rename({REAL[name]: "y"})
    rng = np.random.default_rng(7)
    x = rng.normal(size=(10, 20_000))
    happened = rng.random(x.shape[1]) < 1 / (1 + np.exp(-LOG_ODDS[name](x)))
    return pl.DataFrame({f"x{i}": column for i, column in enumerate(x)} | {"y": happened})


def figures(name):
    """Fitted to one half of the rows, and measured on the other."""
    frame = table_of(name).sample(fraction=1, shuffle=True, seed=1)
    training, test = frame[: len(frame) // 2], frame[len(frame) // 2 :]
    model = forestcli.fit(training, "y", balance=True, trees=300)
    positive = model.model.task.positive
    stated = model.predict(test, proba=True)[f"prob_{model.classes[positive]}"].to_numpy()
    observed = model.rows(test, {}, with_target=True).targets == positive
    bands = np.digitize(stated, EDGES)
    gaps = []
    for rows in (bands == band for band in np.unique(bands)):
        if rows.sum() >= 20:
            # Both halves are samples, so the variance is twice the binomial one.
            error = np.sqrt(2 * (stated[rows] * (1 - stated[rows])).sum()) / rows.sum()
            gaps.append(abs(observed[rows].mean() - stated[rows].mean()) / error)
            highest = f"{stated[rows].mean():.2f}, {observed[rows].mean():.2f}"
    fresh, own = model.evaluate(test).to_dict(), model.show().to_dict()
    pairs = (f"{own[f'oob_{key}']:.3f}, {fresh[key]:.3f}" for key in ("log_loss", "auc"))
    return name, highest, f"{max(gaps):.1f}", *pairs


def rare(names):
    heads = ["Table", "Highest band: stated, observed", "Widest gap, in standard errors"]
    heads += ["Log loss: OOB, fresh", "AUC: OOB, fresh"]
    print_table("Rare classes", heads, map(figures, names or [*LOG_ODDS, *REAL]))
