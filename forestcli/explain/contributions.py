"""Split each prediction into a baseline and one contribution for each feature."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from forestcli.arrays import Floats, Ints, row_major
from forestcli.kernels.paths import add_path_contributions
from forestcli.kernels.shapley import POINTS_PER_PASS, TreeExplainer
from forestcli.kernels.shapley_tables import MOST_NODES, POINTS, add_tabulated
from forestcli.model.predictor import Additive
from forestcli.threads import Workers

_SUMS_PER_TASK, _MOST_PATH_ROWS = 1_000_000, 16_384
_SHAP_NODES_PER_TASK, _FEWEST_SHAP_ROWS = 50_000_000, 64
_TABULATED_ROWS = 2_000  # enough to pay for the tables, and few enough for the cache


def path_contributions(
    additive: Additive, values: Floats, first_outputs: Ints, n_outputs: int
) -> Floats:
    """(rows, outputs, 1 + features), baseline first. Each row has its own first output."""
    margins, signs = additive.margins_of(first_outputs[:, None] + np.arange(n_outputs))
    totals = np.zeros((len(values), n_outputs, values.shape[1] + 1))
    add_path_contributions(additive.trees, values, margins[:, 0].astype(np.int32), totals)
    return _as_margins(additive, totals, margins, signs)


def _as_margins(additive: Additive, totals: Floats, margins: Ints, signs: Floats) -> Floats:
    totals /= additive.divisor
    totals[:, :, 0] += np.broadcast_to(additive.offset, additive.trees.n_outputs)[margins]
    return totals * signs[..., None] + 0.0 if additive.link else totals  # -0.0 becomes 0.0


@cache
def _gauss_points(count: int) -> tuple[Floats, Floats]:
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2


def shap_values(additive: Additive, values: Floats, outputs: Sequence[int]) -> Floats:
    """Laid out as path_contributions."""
    trees, (margins, signs) = additive.trees, additive.margins_of(np.array(outputs))
    totals = np.zeros((len(values), len(outputs), values.shape[1] + 1))
    columns, tabulated = row_major(values.T), np.zeros((*totals.shape[1:], len(values)))
    for index in range(len(trees)):
        slots = list(range(len(margins)))
        if additive.link and trees.n_classes:  # a boosted tree serves few of the classes
            slots = np.flatnonzero(
                np.count_nonzero(trees.node_values(index)[:, margins], axis=0)
            ).tolist()
        slots = [
            slot
            for slot in slots
            if not add_tabulated(
                trees, index, columns, margins[slot], *_gauss_points(POINTS), tabulated[slot]
            )
        ]
        if not slots:
            continue
        explainer = TreeExplainer(trees, index)
        passes = max(-(-explainer.most_features // (2 * POINTS_PER_PASS)), 1)
        for slot in slots:
            explainer.add(
                values, margins[slot], slot, *_gauss_points(passes * POINTS_PER_PASS), totals
            )
    totals += tabulated.transpose(2, 0, 1)
    return _as_margins(additive, totals, margins, signs)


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
        if additive.trees.sizes.max() <= MOST_NODES:
            most = _TABULATED_ROWS
    pieces = row_pieces(values, len(outputs), workers, most)
    return zip(pieces, workers.map(explain, pieces, "Explaining"), strict=True)
