"""Gather what evaluate measures: the rows, their true values, and the predictions for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from forestcli.data.dataset import Dataset
from forestcli.data.encode import encode_all
from forestcli.data.held import HeldReader, HeldRows
from forestcli.data.options import ReadOptions
from forestcli.data.reader import Data
from forestcli.errors import InputError, UsageError
from forestcli.library.options import Reading, read_options, refuse_reading
from forestcli.phrases import quoted
from forestcli.score import results
from forestcli.score.comparison import recoded, rival_errors
from forestcli.score.evaluation import Evaluation
from forestcli.score.labelled import Labelled
from forestcli.score.late_labels import join_labels

if TYPE_CHECKING:
    from forestcli.library.fitted import FittedModel


@dataclass(frozen=True, eq=False)
class Judged:
    rows: Labelled
    evaluation: Evaluation
    source: str  # data, held-out, out-of-bag, cross-validated or logged
    seen: int = 0  # of the rows, in training
    rival: Evaluation | None = None
    unmatched: dict[str, int] = field(default_factory=dict)


def from_model(
    fitted: "FittedModel",
    data: Data | Dataset | None,
    reading: Reading,
    interval: float | None = None,
    other: "FittedModel | None" = None,
    needs_cells: bool = False,
) -> Judged:
    model, workers = fitted.model, fitted.workers
    bounds = results.bounds(model, interval, workers) if interval else None
    if data is None:
        refuse_reading(reading)
        judged = _stored(fitted)
    else:
        rows = _read(fitted, data, reading, other, needs_cells)
        seen = _seen(fitted, rows.data, refuse=other is not None)
        prediction = model.predict(rows.data.values, workers)
        judged = Judged(rows, Evaluation(model.task, rows.data, prediction), "data", seen)
    if bounds:
        if judged.source not in ("data", "held-out"):
            fitted.note(
                "The intervals were calibrated on these rows, so fresh ones test them best."
            )
        known = judged.rows.data
        prediction = replace(judged.evaluation.prediction, exposures=known.exposures)
        lower, upper = bounds.fill(known.values, prediction)
        evaluation = judged.evaluation.with_bounds(lower.to_numpy(), upper.to_numpy())
        judged = replace(judged, evaluation=evaluation)
    return _with_rival(fitted, other, judged) if other else judged


def _stored(fitted: "FittedModel") -> Judged:
    from forestcli.learn.held_out import held_out_prediction

    model, training = fitted.model, fitted.training("Give DATA.")
    if held := training.holdout:
        evaluation = Evaluation(model.task, held, model.predict(held.values, fitted.workers))
        return Judged(Labelled(model.schema, held), evaluation, "held-out")
    if (found := held_out_prediction(model, training, fitted.workers)) is None:
        raise UsageError(
            f"{fitted.label} has no held-out, out-of-bag or cross-validated rows. Give DATA, or "
            "fit with --holdout 0.2."
        )
    known = ~np.isnan(found.scores[:, 0])
    data, prediction = training.data.take(known), found.take(known)
    evaluation = Evaluation(model.task, data, prediction, auc=model.oob.auc if model.oob else None)
    return Judged(Labelled(model.schema, data), evaluation, model.held_out_names[1])


def _read(
    fitted: "FittedModel",
    data: Data | Dataset,
    reading: Reading,
    other: "FittedModel | None",
    needs_cells: bool,
) -> Labelled:
    schema = fitted.model.schema
    group = schema.group or (other.model.schema.group if other else None)
    if isinstance(data, Dataset) or not (needs_cells or other or group):
        return Labelled(schema, fitted.rows(data, reading, with_target=True))
    with HeldReader(data, read_options(reading), schema.input_names) as reader:
        encoded = encode_all(reader, schema, with_target=True, note=fitted.note)
    fitted.model.task.check_targets(encoded)
    fitted.report_skipped(reader)
    rows = Labelled(schema, encoded, [HeldRows(reader, schema, encoded.rows - 1)])
    return _grouped(fitted, rows, group, matters=other is not None)


def _grouped(fitted: "FittedModel", rows: Labelled, group: str | None, matters: bool) -> Labelled:
    if group is None:
        return rows
    if grouped := rows.grouped_by(group):
        return grouped
    say = fitted.warn if matters else fitted.note
    say(
        f"The rows have no column {quoted(group)}, so the 95% intervals take each row as "
        "independent, and may be too narrow. Add that column."
    )
    return rows


def _seen(fitted: "FittedModel", data: Dataset, refuse: bool) -> int:
    if fitted.kept_training() is None:
        if refuse:
            fitted.warn(
                f"{fitted.label} is stored without its training rows, so nothing checks that "
                "these are new to it."
            )
        return 0
    seen = fitted.training_rows_among(data)
    found = f"{seen:,} of these {len(data):,} rows are training rows"
    if seen and refuse:
        raise InputError(
            f"{found} of {fitted.label}, so the comparison would favour it. Give rows that "
            "neither model was fitted to."
        )
    if seen:
        remedy = "Use fresh rows, or fit with --holdout."
        if fitted.model.oob:
            remedy += " With no data, the model's own held-out figures are given."
        fitted.warn(f"{found}, so the figures are too good. {remedy}")
    return seen


def _with_rival(fitted: "FittedModel", other: "FittedModel", judged: Judged) -> Judged:
    model, ours = fitted.model, judged.evaluation
    theirs = recoded(judged.rows, other.model.schema)
    _seen(replace(other, session=fitted.session), theirs, refuse=True)
    found = other.model.predict(theirs.values, fitted.workers)
    prediction, errors = rival_errors(model, other.model, found, ours.data)
    evaluation = replace(ours, differences=ours.losses - ours.per_row(errors))
    return replace(
        judged, evaluation=evaluation, rival=Evaluation(model.task, ours.data, prediction)
    )


def from_log(
    fitted: "FittedModel",
    data: Data | Dataset | None,
    reading: Reading,
    scores: Data,
    on: Sequence[str] | None,
    prefix: str,
) -> Judged:
    if data is None or isinstance(data, Dataset) or not on:
        raise UsageError(
            "--scores needs DATA with the outcomes, and --on to name the key that both have."
        )
    if isinstance(data, str) and isinstance(scores, str) and data == scores == "-":
        raise UsageError("DATA and --scores cannot both be standard input. Name a file for one.")
    model, options = fitted.model, read_options(reading)
    as_written = ReadOptions(date_format=options.date_format)
    with (
        HeldReader(data, options, [*on, model.task.target]) as labels,
        HeldReader(scores, as_written, [*on, f"{prefix}prediction"]) as log,
    ):
        joined = join_labels(model, labels, log, on, prefix)
    model.task.check_targets(joined.rows.data)
    fitted.report_skipped(labels)
    fitted.report_skipped(log)
    rows = _grouped(fitted, joined.rows, model.schema.group, matters=False)
    evaluation = Evaluation(model.task, rows.data, joined.prediction, joined.has_scores)
    if joined.bounds:
        evaluation = evaluation.with_bounds(*joined.bounds)
    unmatched = {
        "unmatched": joined.unmatched_labels + joined.unmatched_scores,
        "unmatched_labels": joined.unmatched_labels,
        "unmatched_scores": joined.unmatched_scores,
    }
    return Judged(rows, evaluation, "logged", unmatched=unmatched)
