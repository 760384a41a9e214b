"""A boosted model's held-out figures: each row is scored by the member that never saw it."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.learn.calibrate import calibrate
from forestcli.model.boosted import Boosted
from forestcli.model.ensemble import OobReport
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification
from forestcli.threads import Workers


def out_of_fold_scores(model: Model, training: Training, workers: Workers) -> Floats:
    additive = model.tree_model.additive
    scores = np.empty((len(training.data), model.task.n_outputs))
    for member in range(additive.divisor):
        rows = training.out_of_bag(member)
        scores[rows] = additive.member(member).scores(training.data.values[rows], workers)
    return scores


def with_out_of_fold(model: Model, training: Training, curve: Floats, workers: Workers) -> Model:
    """curve is the held-out squared error after each round."""
    assert isinstance(model.predictor, Boosted)
    task, data, scores = model.task, training.data, out_of_fold_scores(model, training, workers)
    answers = task.decide(scores).answers
    report = OobReport(len(data), task.loss(answers, data), curve[:, None], scores=scores)
    if isinstance(task, Classification):
        auc = None if task.positive is None else task.auc(scores, data)
        report = replace(report, confusion=task.confusion(answers, data), auc=auc)
    intervals = calibrate(model, data, scores[:, 0], workers)
    return replace(model, predictor=replace(model.predictor, oob=report), intervals=intervals)
