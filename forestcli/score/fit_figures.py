"""The figures that a model stored at its fit, under the names that reports give them."""

from forestcli.model.costs import Costs
from forestcli.model.ensemble import OobReport
from forestcli.model.model import Model
from forestcli.model.task import Classification
from forestcli.score.evaluation import class_metrics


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


def headline(model: Model) -> tuple[str, float] | None:
    """One figure, by name, for how well the fit said that the model would do."""
    if model.oob:
        metrics = oob_metrics(model, model.oob)
        for name in ("oob_auc", "oob_error", "oob_deviance", "oob_rmse"):
            if (figure := metrics.get(name)) is not None:
                return name, figure
    return model.predictor.estimated_figure(model.task)
