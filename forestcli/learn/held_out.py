"""Predictions for the training rows, each made without its own row."""

from forestcli.learn.oob import oob_scores
from forestcli.model.cart import Cart
from forestcli.model.model import Model, Training
from forestcli.model.task import Prediction
from forestcli.threads import Workers


def held_out_prediction(model: Model, training: Training, workers: Workers) -> Prediction | None:
    """Out of bag, out of fold or cross-validated. A row that has none scores NaN."""
    if model.oob:
        return model.task.decide(oob_scores(model, training, workers))
    if isinstance(model.predictor, Cart) and training.data.folds is not None:
        from forestcli.learn.cart import cross_validated

        return cross_validated(model, model.predictor, training.data, workers)
    return None
