"""Measure a forest on values of a feature that it has not seen."""

from dataclasses import replace

import numpy as np

from forestcli.learn.fit import ranked
from forestcli.learn.forest import grow_forest
from forestcli.learn.identifiers import units_of
from forestcli.learn.selection import Selection
from forestcli.model.forest import ForestSettings
from forestcli.model.model import Check, Model
from forestcli.threads import Workers

_MOST_ROWS, _MOST_TREES = 20_000, 100


def with_unseen_check(
    model: Model, rows: Selection, settings: ForestSettings, workers: Workers
) -> Model:
    """Adds the out-of-bag figures of a small forest whose bags draw whole values."""
    if rows.doubtful not in rows.schema.names:
        return model
    data = rows.data.sample(_MOST_ROWS, settings.seed)
    data = replace(data, groups=units_of(data.values[:, rows.schema.names.index(rows.doubtful)]))
    small = replace(settings, trees=min(settings.trees, _MOST_TREES))
    quiet = Workers(workers.jobs)
    table = ranked(replace(rows, data=data), quiet)
    scores = grow_forest(data, table, small, rows.task, quiet).tally.scores()
    known = ~np.isnan(scores[:, 0])
    if not known.any():
        return model
    figures = rows.task.metrics(rows.task.decide(scores[known]), data.take(known))
    check = Check("unseen", rows.doubtful, int(known.sum()), [list(f) for f in figures.items()])
    return replace(model, origin=replace(model.origin, checks=[*model.origin.checks, check]))
