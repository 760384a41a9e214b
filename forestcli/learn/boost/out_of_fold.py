"""A boosted model's held-out figures: each row is scored by the member that never saw it."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.learn.boost.averaging import as_if_averaged
from forestcli.learn.calibrate import MOST_RESIDUALS, calibrate
from forestcli.learn.oob import held_out_report, out_of_fold_scores
from forestcli.model.boosted import Boosted
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification, Counts
from forestcli.threads import Workers


def with_out_of_fold(model: Model, training: Training, curve: Floats, workers: Workers) -> Model:
    """curve is the held-out squared error after each round."""
    assert isinstance(model.predictor, Boosted)
    task, data, scores = model.task, training.data, out_of_fold_scores(model, training, workers)
    constant = task.constant_scores(data)
    report = held_out_report(task, task.decide(scores), constant, data, curve[:, None], scores)
    if isinstance(task, Classification) and task.positive is not None:
        report = replace(report, auc=task.auc(scores, data))
    intervals = calibrate(model, data, _for_intervals(model, training, scores, workers), workers)
    return replace(model, predictor=replace(model.predictor, oob=report), intervals=intervals)


def _for_intervals(model: Model, training: Training, scores: Floats, workers: Workers) -> Floats:
    """Held-out predictions that err as the whole model does, for as many rows as are needed."""
    if isinstance(model.task, Classification | Counts):
        return scores[:, 0]
    additive, n_rows = model.tree_model.additive, len(training.data)
    data = replace(training.data, rows=np.arange(n_rows)).sample(MOST_RESIDUALS, 0)
    in_bag = training.in_bag(slice(0, n_rows), additive.divisor)[:, data.rows] > 0
    members = map(additive.member, range(additive.divisor))
    margins = np.array([member.margins(data.values, workers)[:, 0] for member in members])
    targets = model.task.margins(data.targets)
    found = np.full(n_rows, np.nan)
    found[data.rows] = additive.linked(targets - as_if_averaged(targets - margins, in_bag))
    return found
