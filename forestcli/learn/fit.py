"""What the fits of all kinds of model share."""

from dataclasses import replace
from typing import Any

import numpy as np

from forestcli.errors import UsageError
from forestcli.learn.calibrate import calibrate
from forestcli.learn.oob import Tally
from forestcli.learn.ranks import RankedTable, rank_table
from forestcli.learn.selection import Selection
from forestcli.model.ensemble import Ensemble
from forestcli.model.model import Model, Origin, Training
from forestcli.model.predictor import Predictor
from forestcli.model.profile import Profile
from forestcli.threads import Workers


def checked_sizes(rows: Selection, given: dict[str, Any]) -> dict[str, Any]:
    """The user's settings, with mtry as a number. Raises if the table is too small for them."""
    n_features, n_rows = len(rows.schema.features), len(rows.data)
    if given.get("mtry") == "all":
        given = given | {"mtry": n_features}
    if (mtry := given.get("mtry") or 1) > n_features:
        raise UsageError(
            f"--mtry {mtry} is more than the {n_features} features. Lower it, or say all."
        )
    if (min_bucket := given.get("min_bucket") or 1) > n_rows:
        raise UsageError(f"--min-bucket {min_bucket} is more than the {n_rows} rows. Lower it.")
    return given


def ranked(rows: Selection, workers: Workers) -> RankedTable:
    data = replace(rows.data, targets=rows.task.margins(rows.data.targets))
    return rank_table(data, rows.task.n_classes, rows.schema.n_levels, workers)


def new_model(rows: Selection, predictor: Predictor, workers: Workers) -> Model:
    origin = Origin(
        rows=len(rows.data),
        dropped_rows=rows.dropped_rows,
        holdout_rows=len(rows.holdout or ()),
        baseline_loss=rows.task.baseline_loss(rows.data),
        left_out=rows.left_out,
        warnings=rows.warnings,
    )
    profile = Profile.of(rows.data.values, rows.schema.n_levels, workers)
    profile.file_gaps = np.array([rows.file_gaps.get(name, 0.0) for name in rows.schema.names])
    return Model(rows.schema, rows.task, predictor, origin, profile)


def with_oob(
    model: Model, training: Training, workers: Workers, tally: Tally | None = None
) -> Model:
    """The model with the figures and intervals that its out-of-bag rows give, if it has any."""
    if training.bags is None or not isinstance(model.predictor, Ensemble):
        return model
    tally = tally or Tally.of(model, training, workers)
    return replace(
        model,
        predictor=replace(model.predictor, oob=tally.report(model.trees)),
        intervals=calibrate(model, training.data, tally.scores()[:, 0], workers),
    )
