"""Turn chosen rows and settings into a model."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.errors import UsageError
from forestcli.learn.calibrate import calibrate
from forestcli.learn.forest import Nursery, grow_forest, grow_on_threads
from forestcli.learn.metrics import baseline_loss, class_shares
from forestcli.learn.oob import Tally
from forestcli.learn.ranks import RankedTable, rank_table
from forestcli.learn.rows import Selection
from forestcli.model.model import Model, Training
from forestcli.model.profile import Profile
from forestcli.model.records import Origin
from forestcli.model.settings import ForestSettings, TreeSettings
from forestcli.model.trees import Trees
from forestcli.threads import Workers


def ranked(rows: Selection, workers: Workers) -> RankedTable:
    data, schema = rows.data, rows.schema
    return rank_table(
        data.values, data.targets, data.weights, len(schema.classes), schema.n_levels, workers
    )


def new_model(
    rows: Selection, trees: Trees, settings: ForestSettings | TreeSettings | None
) -> Model:
    n_classes = len(rows.schema.classes)
    shares = class_shares(rows.data, n_classes) if n_classes else np.empty(0)
    origin = Origin(
        rows=len(rows.data),
        dropped_rows=rows.dropped_rows,
        holdout_rows=len(rows.holdout or ()),
        baseline_loss=baseline_loss(rows.data, n_classes),
        class_shares=shares.tolist(),
    )
    rarer = int(shares[1] <= shares[0]) if n_classes == 2 else None
    return Model(
        rows.schema,
        trees,
        origin,
        Profile.of(rows.data.values, rows.schema.n_levels),
        settings,
        rarer,
    )


def with_oob(model: Model, training: Training, tally: Tally, workers: Workers) -> Model:
    intervals = None
    if not model.schema.classes:
        intervals = calibrate(
            model.trees, training.data, tally.scores()[:, 0], model.schema.n_levels, workers
        )
    return replace(model, oob=tally.report(), intervals=intervals)


def class_emphasis(rows: Selection, settings: ForestSettings) -> Floats:
    """Balanced, a forest picks the class whose probability most exceeds its share of the data."""
    return (
        1 / class_shares(rows.data, len(rows.schema.classes)) if settings.balance else np.empty(0)
    )


def check_forest_settings(rows: Selection, settings: ForestSettings) -> None:
    if settings.mtry > len(rows.schema.features):
        raise UsageError(
            f"--mtry {settings.mtry} is more than the {len(rows.schema.features)} features. "
            "Lower it, or say all."
        )
    if settings.balance and not rows.schema.classes:
        raise UsageError("--balance evens out classes, and this is a regression. Drop it.")
    if settings.min_bucket > len(rows.data):
        raise UsageError(
            f"--min-bucket {settings.min_bucket} is more than the {len(rows.data)} rows. Lower it."
        )


def fit_forest(
    rows: Selection, settings: ForestSettings, workers: Workers, nursery: Nursery = grow_on_threads
) -> tuple[Model, Training]:
    emphasis = class_emphasis(rows, settings)
    grown = grow_forest(rows.data, ranked(rows, workers), settings, emphasis, workers, nursery)
    training = Training(rows.data, grown.bags, rows.holdout)
    model = replace(new_model(rows, grown.trees, settings), emphasis=emphasis)
    return with_oob(model, training, grown.tally, workers), training
