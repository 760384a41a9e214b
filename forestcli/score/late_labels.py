"""Join outcomes to the predictions that were logged before they were known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.encode import encode_all, require_usable_weights
from forestcli.data.held import HeldReader, HeldRows
from forestcli.data.names import split_names
from forestcli.data.schema import Column, Schema
from forestcli.errors import InputError, UsageError
from forestcli.model.metrics import ratio
from forestcli.model.model import Model
from forestcli.model.task import Classification, Prediction, Task
from forestcli.phrases import listed
from forestcli.score.labelled import Labelled

_BETWEEN_PARTS = "\x1f"


@dataclass(frozen=True, eq=False)
class Joined:
    rows: Labelled
    prediction: Prediction
    has_scores: bool  # or else classes were logged without their probabilities
    bounds: tuple[Floats, Floats] | None
    unmatched_labels: int
    unmatched_scores: int


def join_labels(
    model: Model, labels: HeldReader, log: HeldReader, on: Sequence[str], prefix: str
) -> Joined:
    schema = replace(model.schema, features=())
    if schema.exposure and not labels.positions(schema.exposure.name):
        schema = replace(schema, exposure=None)
    outcomes = encode_all(labels, schema, with_target=True)
    logged, values = _logged(model.schema, log, prefix)
    usable = ~np.isnan(values["prediction"])
    if model.schema.exposure:
        rates = values["predicted_rate"]
        values |= {"prediction": rates, "exposure": ratio(values["prediction"], rates)}
        usable &= values["exposure"] > 0
    scored = np.flatnonzero(usable)
    tables = HeldRows(labels, schema, outcomes.rows - 1), HeldRows(log, schema, scored)
    if not (names := split_names(on, labels.positions)):
        raise UsageError("--on names no column. Name those that tell the rows apart.")
    ours, theirs = _matches(tables, names)
    data = outcomes.take(ours)
    values = {name: column[scored[theirs]] for name, column in values.items()}
    if schema.weights and "weight" in values and not labels.positions(schema.weights):
        require_usable_weights(values["weight"], schema.weights, log.name)
        data = replace(data, weights=data.row_weights * values["weight"])
    if model.schema.exposure and not schema.exposure:
        data = replace(data, exposures=values["exposure"]).as_rates()
    rows = Labelled(schema, data, [tables[0].take(ours), tables[1].take(theirs)])
    prediction, has_scores = _prediction(model.task, values, log)
    bounds = (values["lower"], values["upper"]) if {"lower", "upper"} <= values.keys() else None
    unmatched = len(outcomes) - len(data), len(logged) - len(data)
    return Joined(rows, prediction, has_scores, bounds, *unmatched)


def _logged(schema: Schema, log: HeldReader, prefix: str) -> tuple[Dataset, dict[str, Floats]]:
    """The columns that predict wrote, by their names without the prefix."""
    needed = ["prediction", "predicted_rate"] if schema.exposure else ["prediction"]
    if absent := [prefix + name for name in needed if not log.positions(prefix + name)]:
        raise InputError(
            f"{log.subject} lacks {listed(absent)}. Give --scores a file that predict wrote, and "
            "the same --prefix if it had one."
        )
    others = [f"prob_{name}" for name in schema.classes] or ["lower", "upper"]
    columns = {name: Column(prefix + name) for name in needed}
    if schema.classes:
        columns["prediction"] = replace(schema.target, name=f"{prefix}prediction")
    columns |= {name: Column(prefix + name) for name in others if prefix + name in log.names}
    if schema.weights and log.positions(schema.weights):
        columns["weight"] = Column(schema.weights)
    layout = Schema(tuple(columns.values()), schema.target, schema.file_columns)
    logged = encode_all(log, layout, with_target=False)
    return logged, dict(zip(columns, logged.values.T, strict=True))


def _keys(table: HeldRows, names: Sequence[str]) -> pl.DataFrame:
    """Text, so that long numbers stay distinct. pandas writes 17 as 17.0 in a column with gaps."""
    parts = {}
    for i, cells in enumerate(map(table.text, names)):
        if cells.str.ends_with(".0").any():
            cells = cells.str.replace(r"^(-?\d+)\.0$", "${1}")
        parts[str(i)] = cells
    joined = pl.concat_str(pl.all(), separator=_BETWEEN_PARTS).alias("key")
    keys = pl.DataFrame(parts).select(joined).with_row_index("row").drop_nulls()
    if keys["key"].n_unique() < len(keys):
        key = keys["key"].filter(keys["key"].is_duplicated())[0]
        row = keys["row"].filter(keys["key"] == key)[1]
        raise InputError(
            f"The key {listed(key.split(_BETWEEN_PARTS))} comes a second time at "
            f"{table.place(row)}, so outcomes and predictions cannot be paired. Give --on all "
            "the columns that tell the rows apart, such as an id and a date."
        )
    return keys


def _matches(tables: tuple[HeldRows, HeldRows], names: Sequence[str]) -> tuple[Ints, Ints]:
    ours, theirs = (_keys(table, names) for table in tables)
    pairs = ours.join(theirs, "key", maintain_order="left")
    if pairs.is_empty():
        examples = [
            listed(key.replace(_BETWEEN_PARTS, ",") for key in keys["key"].head(2)) or "none"
            for keys in (ours, theirs)
        ]
        raise InputError(
            f"No key of {tables[0].reader.name} (such as {examples[0]}) is in "
            f"{tables[1].reader.name} (such as {examples[1]}). Check --on, and that both files "
            "spell it alike."
        )
    return pairs["row"].to_numpy().astype(np.intp), pairs["row_right"].to_numpy().astype(np.intp)


def _prediction(task: Task, values: dict[str, Floats], log: HeldReader) -> tuple[Prediction, bool]:
    answers = values["prediction"]
    if not isinstance(task, Classification):
        return Prediction(answers[:, None], answers), True
    if (answers == task.n_classes).any():
        raise InputError(
            f"{log.subject} predicts a class that the model lacks; its classes are "
            f"{listed(task.classes)}. Name the model that wrote the file."
        )
    labels, absent = answers.astype(np.intp), np.full(len(answers), np.nan)
    scores = np.column_stack([values.get(f"prob_{name}", absent) for name in task.classes])
    if task.n_classes == 2:
        scores = np.where(np.isnan(scores), 1 - scores[:, ::-1], scores)
    if np.isnan(scores).any():
        is_chosen = labels[:, None] == np.arange(task.n_classes)
        return Prediction(is_chosen.astype(float), labels), False
    if scores.min() < 0 or scores.max() > 1 + 1e-9:
        raise InputError(
            f"{log.subject} has probabilities outside 0 to 1. Give it as predict wrote it."
        )
    return Prediction(scores, labels), True
