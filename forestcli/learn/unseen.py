"""Measure a forest on values of a feature that it has not seen."""

from dataclasses import replace

import numpy as np

from forestcli.learn.calibrate import widened
from forestcli.learn.fit import ranked
from forestcli.learn.forest import grow_forest
from forestcli.learn.identifiers import units_of
from forestcli.learn.selection import Selection
from forestcli.model.forest import ForestSettings
from forestcli.model.model import Check, Model
from forestcli.model.widening import Widening
from forestcli.threads import Workers

_MOST_ROWS, _MOST_TREES = 20_000, 100


def with_unseen_check(
    model: Model, rows: Selection, settings: ForestSettings, workers: Workers
) -> Model:
    """Adds the out-of-bag figures of a small forest whose bags draw whole values.

    They also widen the intervals of rows with a new value.
    """
    if rows.doubtful not in rows.schema.names:
        return model
    feature = rows.schema.names.index(rows.doubtful)
    data = rows.data.sample(_MOST_ROWS, settings.seed)
    data = replace(data, groups=units_of(data.values[:, feature]))
    small = replace(settings, trees=min(settings.trees, _MOST_TREES))
    quiet = Workers(workers.jobs)
    table = ranked(replace(rows, data=data), quiet)
    scores = grow_forest(data, table, small, rows.task, quiet).tally.scores()
    known = ~np.isnan(scores[:, 0])
    if not known.any():
        return model
    prediction, data = rows.task.decide(scores[known]), data.take(known)
    figures = rows.task.metrics(prediction, data)
    if model.intervals:
        # Each row counts, since widening for a new value on slight evidence costs no other row.
        extra = model.intervals.excess(replace(data, groups=None), prediction.answers, quiet)
        column = rows.data.values[:, feature]
        model = widened(model, Widening(extra, feature, known=np.unique(column[~np.isnan(column)])))
    check = Check("unseen", rows.doubtful, int(known.sum()), [list(f) for f in figures.items()])
    return replace(model, origin=replace(model.origin, checks=[*model.origin.checks, check]))
