"""A target that is a sum, or another linear combination, of a few features."""

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.phrases import quoted

_SAMPLE_ROWS, _FEWEST_ROWS, _FEWEST_VALUES = 400, 25, 10
_MOST_TERMS, _MOST_STEPS, _STEP_CELLS = 8, 30, 2_000_000
_ROUNDING = 0.003  # of the target's usual distance from its median


def sum_leak(schema: Schema, sample: Dataset) -> list[str]:
    """sample is in random order."""
    numbers = np.flatnonzero(
        [column.kind in ("number", "date", "time") for column in schema.features]
    )
    if schema.classes or len(numbers) < 2:
        return []
    values = sample.values[:_SAMPLE_ROWS, numbers]
    # The fullest columns, as many as leave half of the rows complete.
    gaps = ~(np.abs(values) < 1e100)
    order = np.argsort(gaps.sum(axis=0), kind="stable")
    lost = np.logical_or.accumulate(gaps[:, order], axis=1).mean(axis=0)
    usable = np.sort(order[lost <= 0.5])
    complete = ~gaps[:, usable].any(axis=1)
    values, targets = values[complete][:, usable], sample.targets[:_SAMPLE_ROWS][complete]
    if len(usable) < 2 or len(np.unique(targets)) < _FEWEST_VALUES or len(targets) < _FEWEST_ROWS:
        return []
    terms = _terms(values, targets)
    if not 2 <= len(terms) <= _MOST_TERMS:
        return []
    # Rows that repeat are no further evidence.
    if len(np.unique(values[:, terms], axis=0)) < 4 * len(terms):
        return []
    weights = _fit(values[:, terms], targets)[0]
    names = [schema.names[feature] for feature in numbers[usable[terms]]]
    offset = np.mean(targets - values[:, terms] @ weights)
    formula = _formula(names, weights)
    if abs(offset) > 10 * _tolerance(targets):
        formula += " + a constant"
    return [
        f"The target is a sum of features: {quoted(schema.target.name)} = {formula}. "
        "If they are not known when you predict, leave them out with --ignore."
    ]


def _tolerance(targets: Floats) -> float:
    distances = np.abs(targets - np.median(targets))
    return _ROUNDING * float(np.median(distances[distances > 0]))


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


def _terms(values: Floats, targets: Floats) -> list[int]:
    """Add columns until nothing is left of the target, then drop the needless. Empty if none do."""
    columns, residuals = _standardised(values)[0], targets - targets.mean()
    tolerance = _tolerance(targets)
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


def _formula(names: list[str], weights: Floats) -> str:
    parts = []
    for name, weight in zip(names, weights.tolist(), strict=True):
        size = f"{abs(weight):.3g}"
        parts += [
            "-" if weight < 0 else "+",
            quoted(name) if size == "1" else f"{size} * {quoted(name)}",
        ]
    return " ".join(parts).removeprefix("+ ")
