"""Split each prediction into a baseline and one contribution for each feature."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.kernels.paths import add_path_contributions
from forestcli.kernels.shapley import POINTS_PER_PASS, TreeExplainer
from forestcli.model.predictor import Additive
from forestcli.threads import Workers

_SUMS_PER_TASK, _MOST_PATH_ROWS = 1_000_000, 16_384
_SHAP_NODES_PER_TASK, _FEWEST_SHAP_ROWS = 50_000_000, 64


def path_contributions(
    additive: Additive, values: Floats, first_outputs: Ints, n_outputs: int
) -> Floats:
    """(rows, outputs, 1 + features), baseline first. Each row has its own first output."""
    totals = np.zeros((len(values), n_outputs, values.shape[1] + 1))
    add_path_contributions(additive.trees, values, first_outputs.astype(np.int32), totals)
    return _as_margins(additive, totals, first_outputs[:, None] + np.arange(n_outputs))


def _as_margins(additive: Additive, totals: Floats, outputs: Ints) -> Floats:
    totals /= additive.divisor
    totals[:, :, 0] += np.broadcast_to(additive.offset, additive.trees.n_outputs)[outputs]
    return totals


@cache
def _gauss_points(count: int) -> tuple[Floats, Floats]:
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2


def shap_values(additive: Additive, values: Floats, outputs: Sequence[int]) -> Floats:
    """Laid out as path_contributions."""
    trees = additive.trees
    totals = np.zeros((len(values), len(outputs), values.shape[1] + 1))
    for index in range(len(trees)):
        explainer = TreeExplainer(trees, index)
        passes = max(-(-explainer.most_features // (2 * POINTS_PER_PASS)), 1)
        for slot, output in enumerate(outputs):
            explainer.add(values, output, slot, *_gauss_points(passes * POINTS_PER_PASS), totals)
    return _as_margins(additive, totals, np.array(outputs))


def row_pieces(
    values: Floats, n_outputs: int, workers: Workers, most: int = _MOST_PATH_ROWS
) -> list[slice]:
    return workers.slices(
        len(values), max(min(_SUMS_PER_TASK // (n_outputs * (values.shape[1] + 1)), most), 16)
    )


def contributions(
    additive: Additive, values: Floats, outputs: Sequence[int], method: str, workers: Workers
) -> Iterator[tuple[slice, Floats]]:
    """A few rows at a time, so that output can stream. outputs must be consecutive."""

    def explain(rows: slice) -> Floats:
        if method == "shap":
            return shap_values(additive, values[rows], outputs)
        return path_contributions(
            additive, values[rows], np.full(len(values[rows]), outputs[0]), len(outputs)
        )

    most = _MOST_PATH_ROWS
    if method == "shap":
        most = max(_SHAP_NODES_PER_TASK // len(additive.trees.nodes), _FEWEST_SHAP_ROWS)
    pieces = row_pieces(values, len(outputs), workers, most)
    return zip(pieces, workers.map(explain, pieces, "Explaining"), strict=True)
