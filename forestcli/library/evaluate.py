"""How well a model does on rows whose true values are known."""

from typing import TYPE_CHECKING, Any, Unpack

from forestcli.errors import UsageError
from forestcli.library.options import Reading, checked, refuse_reading
from forestcli.library.result import Result

if TYPE_CHECKING:
    from forestcli.data.dataset import Dataset
    from forestcli.data.reader import Data
    from forestcli.learn.linear import Linear
    from forestcli.library.fitted import FittedModel
    from forestcli.view.page import Block


@checked
def evaluate(
    fitted: "FittedModel",
    data: "Data | Dataset | None" = None,
    *,
    baseline: bool = False,
    plot: bool = False,
    **reading: Unpack[Reading],
) -> Result:
    """Measure a model on data, or else on the rows that its fit held out."""
    from forestcli.model.task import Classification
    from forestcli.phrases import counted
    from forestcli.score.evaluation import Evaluation, class_metrics
    from forestcli.view.formats import records
    from forestcli.view.page import Heading
    from forestcli.view.pages import evaluation as pages

    model, task = fitted.model, fitted.model.task
    rows, seen = _test_rows(fitted, data, reading)
    evaluation = Evaluation(task, rows, model.predict(rows.values, fitted.workers))
    by_model = {model.predictor.kind: evaluation.metrics}
    metrics: dict[str, Any] = {"rows": len(rows), **evaluation.metrics}
    details: dict[str, Any] = {"model": fitted.label, "rows_seen_in_training": seen}
    blocks: list[Block] = []
    if isinstance(task, Classification):
        confusion = task.confusion(evaluation.prediction.answers, rows)
        metrics |= class_metrics(task, confusion)
        details |= {"classes": task.classes, "confusion": confusion}
        blocks += pages.class_blocks(task, confusion, rows.weights is not None)
        if task.positive is not None:
            thresholds = evaluation.thresholds(task.positive)
            details["thresholds"] = records(dict(thresholds))
            blocks += pages.threshold_blocks(task.classes[task.positive], thresholds)
    if baseline:
        linear = _linear(fitted)
        theirs = task.metrics(task.decide(linear.scores(rows.values)), rows)
        by_model["logistic" if isinstance(task, Classification) else "linear"] = theirs
        metrics |= {f"linear_{name}": x for name, x in theirs.items() if name != "baseline_error"}
        metrics |= {"linear_training_r2": linear.r2, "linear_adjusted_r2": linear.adjusted_r2}
        coefficients = linear.coefficient_table(task)
        details["coefficients"] = records(coefficients)
        blocks += pages.coefficient_blocks(task, linear, coefficients)
    if plot:
        from forestcli.view.pages.evaluation_plots import evaluation_plots

        blocks.append(evaluation_plots(evaluation))
    title = f"{fitted.label} on {counted(len(rows), 'held-out row' if data is None else 'row')}"
    if rows.weights is not None:
        title += f", weighted by {model.schema.weights}"
    return Result.of_metrics(
        metrics, lambda: [Heading(title), pages.metrics_table(by_model), *blocks], details
    )


def _test_rows(
    fitted: "FittedModel", data: "Data | Dataset | None", reading: Reading
) -> "tuple[Dataset, int]":
    """With how many of them the model was trained on."""
    from forestcli.score.evaluation import rows_seen_in_training

    if data is None:
        refuse_reading(reading)
        if fitted.model.origin.holdout_rows and (held := fitted.training("Give DATA.").holdout):
            return held, 0
        raise UsageError(
            f"{fitted.label} has no held-out rows. Give DATA, or fit with --holdout 0.2."
        )
    rows, training = fitted.rows(data, reading, with_target=True), fitted.kept_training()
    seen = rows_seen_in_training(rows, training.data) if training else 0
    if seen:
        fitted.warn(
            f"{seen:,} of these {len(rows):,} rows are training rows, so the figures are too good. "
            "Use fresh rows, a fit with --holdout, or the OOB error."
        )
    return rows, seen


def _linear(fitted: "FittedModel") -> "Linear":
    from forestcli.explain.importance import ranked_features
    from forestcli.learn.linear import MOST_FEATURES, MOST_ROWS, fit_linear

    model, training = fitted.model, fitted.training()
    features, sample = list(range(len(model.schema.features))), training.data.sample(MOST_ROWS, 0)
    if len(features) > MOST_FEATURES:
        features = sorted(ranked_features(model, training, fitted.workers)[:MOST_FEATURES])
    if len(features) < len(model.schema.features) or len(sample) < len(training.data):
        fitted.note(
            f"The baseline is fitted to {len(sample):,} of the rows and {len(features)} of the "
            "features."
        )
    return fit_linear(model.schema, model.task, sample, features)
