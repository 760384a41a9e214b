"""A boosted model's held-out figures: each row is scored by the member that never saw it."""

from dataclasses import replace

from forestcli.arrays import Floats
from forestcli.learn.calibrate import calibrate
from forestcli.learn.oob import out_of_fold_scores, own_figures
from forestcli.model.boosted import Boosted
from forestcli.model.ensemble import OobReport
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification
from forestcli.threads import Workers


def with_out_of_fold(model: Model, training: Training, curve: Floats, workers: Workers) -> Model:
    """curve is the held-out squared error after each round."""
    assert isinstance(model.predictor, Boosted)
    task, data, scores = model.task, training.data, out_of_fold_scores(model, training, workers)
    answers = task.decide(scores).answers
    report = OobReport(len(data), task.loss(answers, data), curve[:, None], scores=scores)
    report = replace(report, figures=own_figures(task, task.decide(scores), data))
    if isinstance(task, Classification):
        auc = None if task.positive is None else task.auc(scores, data)
        report = replace(report, confusion=task.confusion(answers, data), auc=auc)
    intervals = calibrate(model, data, scores[:, 0], workers)
    return replace(model, predictor=replace(model.predictor, oob=report), intervals=intervals)
