"""Each row's largest contributions, in words."""

import numpy as np
import polars as pl

from forestcli.arrays import Floats, Ints
from forestcli.data.decode import decoded
from forestcli.data.schema import Schema
from forestcli.explain.contributions import path_contributions, row_pieces
from forestcli.model.model import Model
from forestcli.model.task import Prediction
from forestcli.phrases import no_formula
from forestcli.score.results import Addition
from forestcli.threads import Workers


def _value_texts(schema: Schema, features: Ints, values: Floats) -> pl.Series:
    texts = pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    for feature in np.unique(features):
        if schema.features[feature].kind != "number":
            rows = np.flatnonzero(features == feature)
            texts = texts.scatter(rows, decoded(schema.features[feature], values[rows]))
    return texts.fill_null("NA")


def reason_texts(
    model: Model, values: Floats, contributions: Floats, count: int
) -> list[pl.Series]:
    """Such as Temp=85 (+12.3), largest first, and empty once nothing more contributes."""
    schema, link = model.schema, model.tree_model.additive.link
    pattern = "{}={} ({}{} " + link.scale + ")" if link else "{}={} ({}{})"
    names, rows, sizes = (
        pl.Series(list(map(no_formula, schema.names))),
        np.arange(len(values)),
        np.abs(contributions),
    )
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
        columns.append(parts.select(pl.format(pattern, "name", "value", sign, amount)).to_series())
    return columns


def top_reasons(model: Model, count: int, workers: Workers) -> Addition:
    additive = model.tree_model.additive

    def fill(values: Floats, prediction: Prediction) -> list[pl.Series]:
        outputs = model.task.explained_outputs(prediction)

        def explain(rows: slice) -> list[pl.Series]:
            found = path_contributions(additive, values[rows], outputs[rows], 1)[:, 0, 1:]
            return reason_texts(model, values[rows], found, count)

        pieces = workers.map(explain, row_pieces(values, 1, workers))
        return [pl.concat(parts) for parts in zip(*pieces, strict=True)]

    return Addition([f"reason_{number + 1}" for number in range(count)], pl.String, fill)
