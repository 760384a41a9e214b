"""Fit a random forest: settle its settings, grow it, and measure it out of bag."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from forestcli.errors import UsageError
from forestcli.learn import balance
from forestcli.learn.fit import checked_sizes, new_model, ranked, with_oob
from forestcli.learn.forest import Backend, grow_forest, grow_on_threads
from forestcli.learn.leaf_calibration import calibrated
from forestcli.learn.selection import Selection
from forestcli.learn.tune import searched
from forestcli.learn.unseen import with_unseen_check
from forestcli.model.forest import Forest, ForestSettings
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification, Counts, Task
from forestcli.threads import Workers

_EVENTS_PER_LEAF = 10


def fit_forest(
    rows: Selection,
    workers: Workers,
    tune: bool = False,
    cluster: str | None = None,
    no_replace: bool = False,
    **given: Any,
) -> tuple[Model, Training]:
    """given holds those of the settings that the user chose."""
    settings = forest_settings(rows, {"replace": not no_replace, **given})
    given = {name: value for name, value in given.items() if value is not None}
    table = ranked(rows, workers)
    with _backend(cluster) as backend:
        settings, search = searched(rows, table, settings, given, tune, workers, backend)
        if settings.balance:
            rows = replace(rows, task=_balanced(rows.task))
        grown = grow_forest(rows.data, table, settings, rows.task, workers, backend)
    training = Training(rows.data, grown.bags, rows.holdout)
    if settings.balance and rows.task.n_classes <= balance.MOST_CLASSES:
        grown = calibrated(grown, training, rows.task, settings.seed, workers)
    model = new_model(
        rows, Forest(grown.trees, settings=settings, link=rows.task.link, **vars(search)), workers
    )
    model = with_oob(model, training, workers, grown.tally)
    return with_unseen_check(model, rows, settings, workers), training


def forest_settings(rows: Selection, given: dict[str, Any]) -> ForestSettings:
    n_features = len(rows.schema.features)
    given = checked_sizes(rows, given)
    settings = ForestSettings.with_defaults(n_features, rows.task, **given)
    if rows.schema.sources and "mtry" not in given:
        settings = replace(settings, mtry=_mtry_with_calendar(rows, settings.mtry))
    if settings.balance and given.get("mtry") is None:
        settings = replace(settings, mtry=max(settings.mtry, balance.default_mtry(n_features)))
    if isinstance(rows.task, Counts) and given.get("min_bucket") is None:
        settings = replace(settings, min_bucket=_rows_for_events(rows))
    if settings.balance and not isinstance(rows.task, Classification):
        raise UsageError("--balance evens out classes, and this is a regression. Drop it.")
    return settings


def _mtry_with_calendar(rows: Selection, usual: int) -> int:
    """Each calendar feature adds one try to those of the file's own columns, up to half of all.

    A cycle shows only where its parts meet, as in a weekday's rush hour, and few tries miss that.
    """
    schema = rows.schema
    own = ForestSettings.with_defaults(len(schema.inputs), rows.task).mtry
    return max(usual, min(own + len(schema.sources), (len(schema.features) + 1) // 2))


def _rows_for_events(rows: Selection) -> int:
    """A leaf's rate is mostly noise unless it can expect several events."""
    mean_count = rows.data.as_counts().targets.mean()
    return max(min(round(_EVENTS_PER_LEAF / mean_count), len(rows.data) // 10), 1)


def _balanced(task: Task) -> Task:
    """It picks the class whose probability most exceeds its share of the data."""
    assert isinstance(task, Classification)
    return replace(task, class_weights=1 / np.array(task.shares))


def _backend(cluster: str | None) -> AbstractContextManager[Backend]:
    if cluster is None:
        return nullcontext(grow_on_threads)
    from forestcli.learn.cluster import cluster_backend

    return cluster_backend(cluster)
