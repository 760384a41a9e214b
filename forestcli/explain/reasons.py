"""Each row's largest contributions, in words."""

import numpy as np
import polars as pl

from forestcli.arrays import Floats, Ints
from forestcli.data.decode import decoded
from forestcli.data.schema import Schema
from forestcli.explain.contributions import path_contributions, row_pieces
from forestcli.model.model import Model, Prediction
from forestcli.threads import Workers


def spoken_outputs(model: Model, prediction: Prediction) -> Ints:
    """Per row, the output to explain: the positive class of two, or else the one predicted."""
    if len(model.schema.classes) > 2:
        return prediction.labels
    return np.full(len(prediction.scores), model.positive or 0)


def _value_texts(schema: Schema, features: Ints, values: Floats) -> pl.Series:
    texts = pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    for feature in np.unique(features):
        if schema.features[feature].kind != "number":
            rows = np.flatnonzero(features == feature)
            texts = texts.scatter(rows, decoded(schema.features[feature], values[rows]))
    return texts.fill_null("NA")


def reason_texts(
    schema: Schema, values: Floats, contributions: Floats, count: int
) -> list[pl.Series]:
    """Such as Temp=85 (+12.3), largest first, and empty once nothing more contributes."""
    names, rows, sizes = pl.Series(schema.names), np.arange(len(values)), np.abs(contributions)
    columns = []
    for _ in range(count):
        features = sizes.argmax(axis=1)
        amounts = pl.Series(
            np.where(sizes[rows, features] > 0, contributions[rows, features], np.nan),
            nan_to_null=True,
        )
        sizes[rows, features] = 0
        parts = pl.DataFrame(
            {
                "name": names.gather(features),
                "value": _value_texts(schema, features, values[rows, features]),
                "amount": amounts,
            }
        )
        sign = pl.when(pl.col("amount") > 0).then(pl.lit("+")).otherwise(pl.lit(""))
        amount = pl.col("amount").round_sig_figs(4).cast(pl.String).str.strip_suffix(".0")
        columns.append(
            parts.select(pl.format("{}={} ({}{})", "name", "value", sign, amount)).to_series()
        )
    return columns


class TopReasons:
    def __init__(self, model: Model, count: int, workers: Workers) -> None:
        self._model, self._trees, self._count, self._workers = model, model.trees, count, workers

    def __call__(self, values: Floats, prediction: Prediction) -> list[pl.Series]:
        outputs = spoken_outputs(self._model, prediction)

        def explain(rows: slice) -> list[pl.Series]:
            found = path_contributions(self._trees, values[rows], outputs[rows], 1)[:, 0, 1:]
            return reason_texts(self._model.schema, values[rows], found, self._count)

        pieces = self._workers.map(explain, row_pieces(values, 1, self._workers))
        return [pl.concat(parts) for parts in zip(*pieces, strict=True)]
