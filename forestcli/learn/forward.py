"""Judge a fit as it will be used: on rows later than those that it learned from."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from forestcli.arrays import Bools, Floats
from forestcli.data.dataset import Dataset
from forestcli.errors import InputError, UsageError
from forestcli.learn.calibrate import widened
from forestcli.model.costs import Costs
from forestcli.model.model import Check, Model, Training
from forestcli.model.widening import Widening
from forestcli.threads import Workers

if TYPE_CHECKING:
    from forestcli.learn.selection import Selection

_LATER_SHARE = 0.2
_FEWEST_ROWS = 10  # on either side of the cut


def latest(times: Floats, share: float) -> Bools | None:
    """As near this share as can be without parting rows of one time. None if all are of one.

    Rows without a time count as early.
    """
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(distinct) < 2:
        return None
    rows_from = np.cumsum(counts[::-1])[::-1]
    return times >= distinct[1 + np.abs(rows_from[1:] - share * len(times)).argmin()]


def latest_holdout(data: Dataset, n_classes: int, share: float) -> Bools:
    """A model needs every class, so one that is new among the latest rows leaves its first."""
    assert data.times is not None
    chosen = latest(data.times, share)
    if chosen is not None and n_classes:
        for label in np.setdiff1d(data.labels, data.labels[~chosen]):
            members = np.flatnonzero(data.labels == label)
            chosen[members[data.times[members].argmin()]] = False
    if chosen is None or not chosen.any() or (~chosen).sum() < 2:
        raise UsageError(
            f"--holdout {share} with --time leaves no later rows to test, or too few earlier "
            "ones to fit on. Change it, or drop --time."
        )
    return chosen


def rows_to_judge(rows: "Selection", if_found: bool) -> Bools | None:
    """The latest training rows, if the user named a time or, with if_found, if there is one."""
    if rows.data.times is None or not (if_found or rows.schema.time_is_given):
        return None
    if (later := latest(rows.data.times, _LATER_SHARE)) is None:
        return None
    return later if _LATER_SHARE / 4 <= rows.data.mean(later) <= 1 - _LATER_SHARE else None


def with_later_check(
    model: Model,
    rows: "Selection",
    learner: Callable[..., tuple[Model, Training]],
    workers: Workers,
) -> Model | None:
    """Fit to the earlier rows, and measure on the latest. None if the rows cannot be so parted.

    That check comes first among the model's, and widens its intervals for later rows.
    """
    time, data = rows.schema.time, rows.data
    if time is None or data.times is None or (late := latest(data.times, _LATER_SHARE)) is None:
        return None
    earlier, later = replace(data.take(~late), folds=None), data.take(late)
    if min(len(earlier), len(later)) < _FEWEST_ROWS or not np.ptp(earlier.targets):
        return None
    if not (earlier.row_weights.any() and later.row_weights.any()):
        return None
    labelled = Workers(
        workers.jobs, lambda _, *count: workers.report("Checking later rows", *count)
    )
    try:
        small, _ = learner(replace(rows, data=earlier, holdout=None, doubtful=None), labelled)
    except (InputError, UsageError):
        return None  # settings that suit all the rows may not suit fewer, and the fit itself stands
    prediction = small.predict(later.values, workers)
    metrics = small.task.metrics(prediction, later)
    if small.task.costs:
        flagged, actual = (
            each == small.task.positive for each in (prediction.answers, later.targets)
        )
        metrics["cost"] = later.mean(Costs(*small.task.costs).of_rows(flagged, actual))
    figures = list(metrics.items())
    check = Check("later", time.name, len(later), figures, time.text(data.times[late].min()))
    model = replace(model, origin=replace(model.origin, checks=(check, *model.origin.checks)))
    # The small model is held to its own intervals, which allow for its fewer rows and trees.
    intervals = small.intervals or model.intervals
    if intervals is None:
        return model
    widening = Widening(intervals.excess(later, prediction.answers, workers))
    if time.name in rows.schema.names:
        feature = rows.schema.names.index(time.name)
        last, cut = float(data.times[late].max()), float(np.nanmax(data.times[~late]))
        widening = replace(widening, feature=feature, last=last, horizon=last - cut)
    return widened(model, widening)
