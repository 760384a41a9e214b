"""Each row's largest contributions, as records or in words."""

import numpy as np
import polars as pl

from forestcli.arrays import Floats, Ints
from forestcli.data.decode import decoded
from forestcli.data.schema import Schema
from forestcli.explain.amounts import link_scale, path_amounts
from forestcli.explain.contributions import row_pieces
from forestcli.model.model import Model
from forestcli.model.task import Classification, Prediction, Task
from forestcli.phrases import no_formula
from forestcli.score.results import Addition
from forestcli.threads import Workers


def _value_texts(schema: Schema, features: Ints, values: Floats) -> pl.Series:
    texts = pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    for feature in np.unique(features):
        if schema.features[feature].kind != "number":
            rows = np.flatnonzero(features == feature)
            texts = texts.scatter(rows, decoded(schema.features[feature], values[rows]))
    return texts


def _record_type(model: Model) -> pl.Struct:
    fields = {"feature": pl.String, "value": pl.String, "effect": pl.Float64}
    if link_scale(model):
        fields["scale"] = pl.String
    return pl.Struct(fields)


def largest(
    model: Model, values: Floats, effects: Floats, sizes: Floats, count: int, as_text: bool
) -> list[pl.Series]:
    """Each row's effects in order of size, and nulls once no size is above 0. Alters sizes.

    As text, one reads Temp=85 (+12.3).
    """
    schema, scale, rows = model.schema, link_scale(model), np.arange(len(values))
    names, effect = schema.names, pl.col("effect")
    if as_text:
        names = list(map(no_formula, names))
        sign = pl.when(effect > 0).then(pl.lit("+")).otherwise(pl.lit(""))
        amount = effect.round_sig_figs(4).cast(pl.String).str.strip_suffix(".0")
        pattern = "{}={} ({}{} " + scale + ")" if scale else "{}={} ({}{})"
        reason = pl.format(pattern, "feature", pl.col("value").fill_null("NA"), sign, amount)
    else:
        reason = pl.when(effect.is_not_null()).then(pl.struct(*dict(_record_type(model))))
    columns = []
    for _ in range(count):
        features = sizes.argmax(axis=1)
        amounts = np.where(sizes[rows, features] > 0, effects[rows, features], np.nan)
        sizes[rows, features] = 0
        parts = {
            "feature": pl.Series(names).gather(features),
            "value": _value_texts(schema, features, values[rows, features]),
            "effect": pl.Series(amounts, nan_to_null=True),
            "scale": scale,
        }
        columns.append(pl.DataFrame(parts).select(reason).to_series())
    return columns


def _directions(task: Task, answers: Ints, outputs: Ints, effects: Floats) -> Floats:
    """1 where a rise in the explained output leads towards the answer, and -1 where a fall does."""
    if isinstance(task, Classification):
        return np.where(answers == outputs, 1.0, -1.0)
    return np.where(effects.sum(axis=1) >= 0, 1.0, -1.0)


def top_reasons(
    model: Model, count: int, as_text: bool, ranked_by: int | None, workers: Workers
) -> Addition:
    """Those that push towards each row's answer or, in a list ranked by an output, up the list."""

    def fill(values: Floats, prediction: Prediction) -> list[pl.Series]:
        outputs = model.task.explained_outputs(prediction)
        if ranked_by is not None:
            outputs = np.full(len(values), ranked_by)

        def explain(rows: slice) -> list[pl.Series]:
            effects = path_amounts(model, values[rows], outputs[rows], 1)[:, 0, 1:]
            sizes = effects.copy()
            if ranked_by is None:
                answers = prediction.answers[rows]
                sizes *= _directions(model.task, answers, outputs[rows], effects)[:, None]
            return largest(model, values[rows], effects, sizes, count, as_text)

        pieces = workers.map(explain, row_pieces(values, 1, workers))
        return [pl.concat(parts) for parts in zip(*pieces, strict=True)]

    names = [f"reason_{number + 1}" for number in range(count)]
    return Addition(names, pl.String if as_text else _record_type(model), fill)
