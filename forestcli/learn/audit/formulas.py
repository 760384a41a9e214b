"""A target that is a weighted sum, a product or a ratio of a few features."""

from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.phrases import quoted

_SAMPLE_ROWS, _FEWEST_ROWS, _FEWEST_VALUES = 400, 25, 10
_MOST_TERMS, _MOST_STEPS, _STEP_CELLS = 8, 30, 2_000_000
_ROUNDING = 0.003  # of the target's usual distance from its median
# Ratios are rounded more coarsely, and whole powers are evidence of their own.
_PRODUCT_ROUNDING, _POWERS = 0.02, (1, 2, 3)


@dataclass(frozen=True, eq=False)
class _Sum:
    names: list[str]
    weights: Floats
    has_constant: bool


def formula_leak(schema: Schema, sample: Dataset) -> list[str]:
    """sample is in random order."""
    numbers = np.flatnonzero(
        [column.kind in ("number", "date", "time") for column in schema.features]
    )
    if schema.classes or len(numbers) < 2:
        return []
    names = [schema.names[feature] for feature in numbers]
    values, targets = sample.values[:_SAMPLE_ROWS, numbers], sample.targets[:_SAMPLE_ROWS]
    if found := _sum_of(names, values, targets, _ROUNDING):
        kind, formula = "sum", _sum_formula(found)
    elif found := _product_of(names, values, targets):
        kind, formula = "product or ratio", _product_formula(found)
    else:
        return []
    return [
        f"The target is a {kind} of features: {quoted(schema.target.name)} = {formula}. "
        "If they are not known when you predict, leave them out with --ignore."
    ]


def _product_of(names: list[str], values: Floats, targets: Floats) -> _Sum | None:
    """A sum of logarithms, whose weights are whole powers."""
    positive = targets > 0
    if positive.sum() < max(_FEWEST_ROWS, len(targets) / 2):
        return None
    logs = np.log(np.where(values > 0, values, np.nan))[positive]
    found = _sum_of(names, logs, np.log(targets[positive]), _PRODUCT_ROUNDING)
    if found is None:
        return None
    powers = found.weights.round()
    if not np.isin(np.abs(powers), _POWERS).all() or np.abs(found.weights - powers).max() > 0.05:
        return None
    return replace(found, weights=powers)


def _sum_of(names: list[str], values: Floats, targets: Floats, rounding: float) -> _Sum | None:
    # The fullest columns, as many as leave half of the rows complete.
    gaps = ~(np.abs(values) < 1e100)
    order = np.argsort(gaps.sum(axis=0), kind="stable")
    lost = np.logical_or.accumulate(gaps[:, order], axis=1).mean(axis=0)
    usable = np.sort(order[lost <= 0.5])
    complete = ~gaps[:, usable].any(axis=1)
    values, targets = values[complete][:, usable], targets[complete]
    if len(usable) < 2 or len(np.unique(targets)) < _FEWEST_VALUES or len(targets) < _FEWEST_ROWS:
        return None
    distances = np.abs(targets - np.median(targets))
    tolerance = rounding * float(np.median(distances[distances > 0]))
    terms = _terms(values, targets, tolerance)
    if not 2 <= len(terms) <= _MOST_TERMS:
        return None
    # Rows that repeat are no further evidence.
    if len(np.unique(values[:, terms], axis=0)) < 4 * len(terms):
        return None
    weights = _fit(values[:, terms], targets)[0]
    offset = np.mean(targets - values[:, terms] @ weights)
    return _Sum([names[i] for i in usable[terms]], weights, bool(abs(offset) > 10 * tolerance))


def _standardised(values: Floats) -> tuple[Floats, Floats]:
    centred = values - values.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    lengths[lengths == 0] = 1
    return centred / lengths, lengths


def _fit(values: Floats, targets: Floats) -> tuple[Floats, float]:
    """Least-squares weights, and the mean absolute residual."""
    (columns, lengths), centred = _standardised(values), targets - targets.mean()
    weights = np.linalg.lstsq(columns, centred)[0]
    return weights / lengths, float(np.abs(centred - columns @ weights).mean())


def _terms(values: Floats, targets: Floats, tolerance: float) -> list[int]:
    """Add columns until nothing is left of the target, then drop the needless. Empty if none do."""
    columns, residuals = _standardised(values)[0], targets - targets.mean()
    steps = min(_MOST_STEPS, len(targets) // 3, max(_STEP_CELLS // values.size, 4))
    lengths, basis = np.ones(values.shape[1]), np.empty((0, len(targets)))
    terms: list[int] = []
    while np.abs(residuals).mean() > tolerance:
        scores = np.where(lengths > 1e-10, (residuals @ columns) ** 2 / lengths.clip(1e-10), 0)
        if len(terms) == steps or not scores.any():
            return []
        terms.append(int(scores.argmax()))
        direction = columns[:, terms[-1]] - basis @ columns[:, terms[-1]] @ basis
        direction /= np.linalg.norm(direction)
        basis = np.vstack([basis, direction])
        residuals = residuals - direction * (direction @ residuals)
        lengths -= (direction @ columns) ** 2
    for term in terms.copy():
        others = [other for other in terms if other != term]
        if others and _fit(values[:, others], targets)[1] <= tolerance:
            terms = others
    return sorted(terms)


def _sum_formula(found: _Sum) -> str:
    parts = []
    for name, weight in zip(found.names, found.weights.tolist(), strict=True):
        size = f"{abs(weight):.3g}"
        parts += [
            "-" if weight < 0 else "+",
            quoted(name) if size == "1" else f"{size} * {quoted(name)}",
        ]
    if found.has_constant:
        parts.append("+ a constant")
    return " ".join(parts).removeprefix("+ ")


def _product_formula(found: _Sum) -> str:
    parts = []
    for name, power in sorted(zip(found.names, found.weights, strict=True), key=lambda p: p[1] < 0):
        factor = quoted(name) if abs(power) == 1 else f"{quoted(name)}^{abs(power):.0f}"
        parts += ["/" if power < 0 else "*", factor]
    first = "a constant" if found.has_constant else "1"
    return " ".join([first, *parts]).removeprefix("1 * ")
