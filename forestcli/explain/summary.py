"""How much each feature contributes over many rows, and in which direction."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Columns, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.amounts import amounts_in_pieces, link_scale
from forestcli.explain.sampling import Sampling
from forestcli.model.model import Model
from forestcli.model.predictor import TreeModel
from forestcli.threads import Workers

_MOST_KEPT_ROWS, _MOST_KEPT_AMOUNTS = 2_000, 5_000_000
_STEPS_PER_SPLIT, _STEPS_PER_SHAP_NODE = 3, 5
_MOST_BANDS, _BAND_ROWS = 10, 10


def _trend(values: Floats, amounts: Floats) -> int | None:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) < 2 or not np.ptp(amounts):
        return None
    n_bands = np.clip(len(values) // _BAND_ROWS, 2, _MOST_BANDS)
    middles = (np.cumsum(counts) - counts / 2) / len(values)  # so that ties share a band
    bands = np.unique((middles * n_bands).astype(int), return_inverse=True)[1][places]
    amounts = amounts / np.abs(amounts).max()
    means = np.bincount(bands, amounts) / np.bincount(bands)
    if np.ptp(means) < (amounts - means[bands]).std():
        return 0  # rows of like value differ more than the bands do
    for sign in (1, -1):
        setbacks = np.maximum.accumulate(sign * means) - sign * means
        if setbacks.max() <= np.ptp(means) / 4:
            return sign
    return 0


@dataclass(frozen=True, eq=False)
class Summary:
    rows: int
    outputs: list[int]
    mean_abs: Floats  # (outputs, features)
    values: Floats  # of some of the rows, to draw
    amounts: Floats  # (those rows, outputs, features)

    @property
    def order(self) -> Ints:
        """For each output, the features from the largest mean down."""
        return np.argsort(-self.mean_abs, kind="stable")

    def trend(self, slot: int, feature: int) -> int | None:
        """1 if contributions rise with an ordered feature, -1 if they fall, and else 0.

        What runs against the trend must be small beside it. None if nothing varies.
        """
        known = ~np.isnan(self.values[:, feature])
        return _trend(self.values[known, feature], self.amounts[known, slot, feature])

    def table(self, model: Model) -> Columns:
        order = self.order
        table = {
            "feature": np.array(model.schema.names, object)[order.ravel()],
            "mean_abs": np.take_along_axis(self.mean_abs, order, axis=1).ravel(),
            **model.task.class_column(np.repeat(self.outputs, order.shape[1])),
        }
        if scale := link_scale(model):
            table["scale"] = [scale] * order.size
        return table


def _steps_per_row(model: Model, n_outputs: int, method: str) -> float:
    """The work of explaining one row."""
    steps = float(len(model.schema.features))
    if isinstance(model.predictor, TreeModel):
        trees = model.trees
        if method == "shap":
            steps += _STEPS_PER_SHAP_NODE * len(trees.nodes)
        else:
            first = trees.tree(0)
            depth = np.sum(first.counts, where=first.is_split) / max(first.counts[0], 1)
            steps += _STEPS_PER_SPLIT * float(depth) * len(trees)
    return steps * n_outputs


def summarise(
    model: Model,
    data: Dataset,
    outputs: list[int],
    method: str,
    sampling: Sampling,
    workers: Workers,
) -> Summary:
    steps = _steps_per_row(model, len(outputs), method)
    data = sampling.affordable(model, data, lambda some: steps * len(some))
    totals = np.zeros((len(outputs), data.values.shape[1]))
    most = np.clip(_MOST_KEPT_AMOUNTS // totals.size, 50, _MOST_KEPT_ROWS)
    is_kept, kept = np.random.default_rng(sampling.seed).permutation(len(data)) < most, []
    for rows, amounts in amounts_in_pieces(model, data.values, outputs, method, workers):
        totals += (np.abs(amounts[:, :, 1:]) / len(data)).sum(axis=0)
        kept.append(amounts[is_kept[rows], :, 1:])
    return Summary(len(data), outputs, totals, data.values[is_kept], np.concatenate(kept))
