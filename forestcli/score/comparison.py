"""Another model on the same rows, though its features, levels and classes may differ."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats, Ints, side_by_side
from forestcli.data.dataset import Dataset
from forestcli.data.encode import encode_all
from forestcli.data.levels import LevelCoder
from forestcli.data.names import folded
from forestcli.data.schema import Schema
from forestcli.errors import UsageError
from forestcli.model.model import Model
from forestcli.model.task import Prediction
from forestcli.phrases import listed, quoted
from forestcli.score.labelled import Labelled


def require_comparable(model: Model, other: Model, label: str) -> None:
    ours, theirs = model.schema.target, other.schema.target
    problem = None
    if folded(ours.name) != folded(theirs.name):
        problem = f"predicts {quoted(theirs.name)}, not {quoted(ours.name)}"
    elif bool(ours.levels) != bool(theirs.levels):
        problem = f"is a {other.task.name}, not a {model.task.name}"
    elif ours.levels and (_class_numbers(theirs.levels, model.schema) == len(ours.levels)).all():
        problem = f"has the classes {listed(theirs.levels)}, not {listed(ours.levels)}"
    elif other.schema.exposure and not _same_exposure(model.schema, other.schema):
        raise UsageError(
            f"{label} predicts a rate per {quoted(other.schema.exposure.name)}, and this model "
            "does not. Evaluate that one, with --against this one."
        )
    if problem:
        raise UsageError(f"{label} {problem}. Give --against a model of the same target.")


def _same_exposure(ours: Schema, theirs: Schema) -> bool:
    return bool(ours.exposure and theirs.exposure and ours.exposure.name == theirs.exposure.name)


def _class_numbers(names: tuple[str, ...], schema: Schema) -> Ints:
    """One past the last, for a class that the schema lacks."""
    coder = LevelCoder(schema.target)
    codes = np.array([coder.code(name) for name in names], float)
    return np.nan_to_num(codes, nan=len(schema.classes)).astype(np.intp)


def recoded(rows: Labelled, schema: Schema) -> Dataset:
    """The rows as another model reads them. Only the columns that it reads differently are read."""
    data, ours = rows.data, rows.schema
    if schema.classes:
        data = replace(
            data, targets=_class_numbers(ours.classes, schema)[data.labels].astype(float)
        )
    if not schema.exposure:
        data = replace(data.as_counts(), exposures=None)
    known = {column: data.values[:, i] for i, column in enumerate(ours.features)}
    if any(getattr(ours, how) != getattr(schema, how) for how in ("na", "decimal", "date_format")):
        known = {}
    elif schema.features == ours.features:
        return data
    lacking = [column for column in schema.features if column not in known]
    if names := {column.name for column in lacking} | {column.source for column in lacking}:
        if not rows.files and (absent := set(schema.input_names) - set(ours.input_names)):
            raise UsageError(
                f"The other model needs {listed(sorted(absent))}, which the stored rows lack. "
                "Give DATA."
            )
        wanted, table = tuple(c for c in schema.features if c.name in names), rows.table()
        table.reader.options = replace(table.reader.options, header=True)  # it has its names now
        read = encode_all(table.reader, replace(schema, features=wanted), with_target=False)
        known |= dict(zip(wanted, read.values[table.places].T, strict=True))
    return replace(data, values=side_by_side([known[column] for column in schema.features]))


def rival_errors(
    model: Model, other: Model, found: Prediction, data: Dataset
) -> tuple[Prediction, Floats]:
    """The other's prediction in this model's classes, and each row's smooth loss.

    A class that it never saw has probability 0, and one that only it knows is always wrong.
    """
    task = model.task
    if data.exposures is not None and not other.schema.exposure:
        found = task.decide(found.scores / data.exposures[:, None])
    if not task.n_classes or model.schema.classes == other.schema.classes:
        return found, task.smooth_losses(found.scores, data.targets)
    numbers = _class_numbers(other.schema.classes, model.schema)
    shared = numbers < task.n_classes
    scores = np.zeros((len(data), task.n_classes))
    scores[:, numbers[shared]] = found.scores[:, shared]
    errors = task.squared_errors(scores, data.targets)
    errors += np.square(found.scores[:, ~shared]).sum(axis=1)
    return Prediction(scores, numbers[found.answers.astype(np.intp)]), errors
