"""The figures that a model stored at its fit, under the names that reports give them."""

from collections.abc import Mapping

from forestcli.model.costs import Costs
from forestcli.model.ensemble import OobReport
from forestcli.model.model import Check, Model
from forestcli.model.task import Classification
from forestcli.score.evaluation import class_metrics

_SHORTFALLS = {"r2": 0.15, "d2": 0.15, "auc": 0.08, "error": -0.08}
_NOISY_ROWS = 100  # a check of this size must fall twice as far


def oob_metrics(model: Model, oob: OobReport) -> dict[str, float | None]:
    task, baseline = model.task, model.origin.baseline_loss
    if oob.figures:
        return {"oob_rows": oob.rows, **{figure[0]: figure[1] for figure in oob.figures}}
    if not isinstance(task, Classification):
        return {
            "oob_rows": oob.rows,
            "oob_mse": oob.loss,
            "pct_var_explained": 100 * (1 - oob.loss / baseline) if baseline else None,
            "baseline_mse": baseline,
            "oob_rmse": oob.loss**0.5,
            "baseline_rmse": baseline**0.5,
            "oob_mae": oob.mae,
            "baseline_mae": oob.baseline_mae,
        }
    assert oob.confusion is not None
    by_class, decision = class_metrics(task, oob.confusion), {}
    if task.costs and task.positive is not None:
        cost = Costs(*task.costs).of_confusion(oob.confusion, task.positive)
        decision = {"threshold": task.threshold, "cost": cost}
    return {
        **decision,
        "oob_rows": oob.rows,
        "oob_error": oob.loss,
        "baseline_error": baseline,
        "oob_recall": by_class.get("recall"),
        "oob_precision": by_class.get("precision"),
        "oob_auc": oob.auc,
        "oob_log_loss": oob.log_loss,
        "baseline_log_loss": oob.baseline_log_loss,
        **{f"class_error_{name}": 1 - by_class[f"recall_{name}"] for name in task.classes},
    }


def falls_short(check: Check, metrics: Mapping[str, float | None]) -> bool:
    """By much more than a smaller model or the luck of a few rows would."""
    for name, step in _SHORTFALLS.items():
        ours, theirs = metrics.get(name), check.metrics.get(name)
        if ours is not None and theirs is not None:
            return (ours - theirs) / step > 1 + _NOISY_ROWS / check.rows
    return False


def headline(model: Model) -> tuple[str, float] | None:
    """One figure, by name, for how well the fit said that the model would do."""
    if model.oob:
        metrics = oob_metrics(model, model.oob)
        for name in ("oob_auc", "oob_error", "oob_deviance", "oob_rmse"):
            if (figure := metrics.get(name)) is not None:
                return name, figure
    return model.predictor.estimated_figure(model.task)
