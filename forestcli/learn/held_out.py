"""Predictions for the training rows, each made without its own row."""

from forestcli.learn.oob import oob_scores
from forestcli.model.cart import Cart
from forestcli.model.model import Model, Training
from forestcli.model.task import Prediction
from forestcli.threads import Workers


def has_held_out_prediction(model: Model, training: Training) -> bool:
    has_folds = isinstance(model.predictor, Cart) and training.data.folds is not None
    return has_folds or model.oob is not None


def held_out_prediction(model: Model, training: Training, workers: Workers) -> Prediction | None:
    """Out of bag, out of fold or cross-validated. A row that has none scores NaN."""
    if not has_held_out_prediction(model, training):
        return None
    if isinstance(model.predictor, Cart):
        from forestcli.learn.cart.fit import cross_validated

        return cross_validated(model, model.predictor, training.data, workers)
    return model.task.decide(oob_scores(model, training, workers))
