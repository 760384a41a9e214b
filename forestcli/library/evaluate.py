"""How well a model does on rows whose true values are known."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Unpack

from forestcli.errors import InputError, RefusedError, refuse_options
from forestcli.library.option_rules import RULES
from forestcli.library.options import Names, Reading, check_option, checked
from forestcli.library.result import Result

if TYPE_CHECKING:
    from forestcli.arrays import Columns
    from forestcli.data.dataset import Dataset
    from forestcli.data.reader import Data
    from forestcli.learn.linear import Linear
    from forestcli.library.fitted import FittedModel
    from forestcli.library.judged import Judged
    from forestcli.score.evaluation import Evaluation
    from forestcli.view.page import Block

_CONSTANT = ("baseline_error", "mean_count")  # the same for every model


class UnmetError(RefusedError):
    """--require was not met. result has the comparison."""

    result: Result


@dataclass
class _Findings:
    metrics: dict[str, Any]
    details: dict[str, Any]
    others: dict[str, dict[str, float | None]] = field(default_factory=dict)  # models' metrics
    blocks: "list[Block]" = field(default_factory=list)


@checked
def evaluate(
    fitted: "FittedModel",
    data: "Data | Dataset | None" = None,
    *,
    cost: Sequence[float] | str | None = None,
    threshold: float | None = None,
    interval: float | None = None,
    by: str | None = None,
    worst: int | None = None,
    against: "FittedModel | str | os.PathLike[str] | None" = None,
    require: str | None = None,
    scores: "Data | None" = None,
    on: Names | None = None,
    prefix: str | None = None,
    baseline: bool = False,
    coefficients: bool = False,
    plot: bool = False,
    **reading: Unpack[Reading],
) -> Result:
    """Measure a model on data, or else on its fit's holdout, or else out of bag."""
    from forestcli.library.judged import from_log, from_model
    from forestcli.score.breakdown import largest_misses, segment_table, segments_by
    from forestcli.view.pages import evaluation as pages

    if by is not None:
        refuse_options("and --by each give a table. Ask for one of them", worst=worst)
    if against is None:
        refuse_options("compares two models. Name the other with --against", require=require)
    fitted, other = _deciding(fitted, cost, threshold), _opened(fitted, against)
    if scores is None:
        refuse_options("is for --scores. Add that, or drop it", on=on, prefix=prefix)
        needs_cells = by is not None or worst is not None
        judged = from_model(fitted, data, reading, interval, other, needs_cells)
    else:
        refuse_options(
            "predicts again, and --scores measures logged predictions. Drop one of them",
            against=other,
            interval=interval,
            baseline=baseline,
            coefficients=coefficients,
        )
        judged = from_log(fitted, data, reading, scores, on, prefix or "")
        if not judged.evaluation.has_scores:
            reason = "needs probabilities, and the scores have none. Log them with --proba"
            refuse_options(reason, threshold=threshold, plot=plot)
        if threshold is not None:
            decided = fitted.model.task.decide(judged.evaluation.prediction.scores)
            judged = replace(judged, evaluation=replace(judged.evaluation, prediction=decided))
    evaluation, found = judged.evaluation, _findings(fitted, judged)
    if other:
        _compare(fitted, other, judged, found)
    table: Columns | None = None
    if by is not None:
        table = segment_table(evaluation, segments_by(judged.rows, by))
        found.blocks += pages.segment_blocks(evaluation, by, table)
    elif worst:
        table = largest_misses(evaluation, judged.rows, worst)
        found.blocks += pages.miss_blocks(table)
    _add_classes(evaluation, found, shown=table is None and other is None)
    if baseline or coefficients:
        _add_baseline(fitted, judged, found, coefficients)
    if plot:
        from forestcli.view.pages.evaluation_plots import evaluation_plots

        found.blocks.append(evaluation_plots(evaluation))
    result = _result(fitted, judged, found, table)
    if require and other:
        _require(require, fitted, other, judged, result)
    return result


def _deciding(fitted: "FittedModel", cost: Any, threshold: float | None) -> "FittedModel":
    from forestcli.model.costs import with_costs
    from forestcli.score.results import with_threshold

    model = fitted.model
    if cost is not None:
        model = replace(model, task=with_costs(model.task, cost))
    return replace(fitted, model=model if threshold is None else with_threshold(model, threshold))


def _opened(fitted: "FittedModel", against: Any) -> "FittedModel | None":
    from forestcli.score.comparison import require_comparable

    if against is None:
        return None
    other = against
    if not isinstance(against, type(fitted)):
        other = fitted.open(check_option("against", against, RULES["model"]), fitted.session)
    if other.label == fitted.label:
        other = replace(other, label=f"the other {other.label}")
    require_comparable(fitted.model, other.model, other.label)
    return other


def _findings(fitted: "FittedModel", judged: "Judged") -> _Findings:
    from forestcli.view.pages.evaluation import cost_blocks, unmatched_blocks

    evaluation = judged.evaluation
    metrics: dict[str, Any] = {"rows": len(evaluation.data), **evaluation.metrics}
    for name, (low, high) in evaluation.intervals.items():
        metrics |= {f"{name}_low": low, f"{name}_high": high}
    if evaluation.data.groups is not None:
        metrics["groups"] = evaluation.data.n_units
    metrics |= judged.unmatched
    details = {"model": fitted.label, "measured_on": judged.source}
    found = _Findings(metrics, details | {"rows_seen_in_training": judged.seen})
    found.blocks += unmatched_blocks(judged.unmatched)
    metrics |= evaluation.threshold()
    if evaluation.costs:
        metrics |= evaluation.cost_choices()
        found.blocks += cost_blocks(evaluation, metrics)
    return found


def _compare(
    fitted: "FittedModel", other: "FittedModel", judged: "Judged", found: _Findings
) -> None:
    from forestcli.view.page import Prose
    from forestcli.view.pages.evaluation import verdict

    assert judged.rival
    theirs = judged.rival.metrics
    found.others[other.label] = theirs
    found.metrics |= {f"against_{name}": x for name, x in theirs.items() if name not in _CONSTANT}
    found.details["against"] = other.label
    found.blocks.insert(0, Prose(verdict(judged.evaluation, fitted.label, other.label)))


def _require(
    require: str, fitted: "FittedModel", other: "FittedModel", judged: "Judged", result: Result
) -> None:
    from forestcli.score.uncertainty import FEWEST_UNITS
    from forestcli.view.pages.evaluation import verdict

    if "difference" not in judged.evaluation.intervals:
        raise InputError(
            f"--require cannot judge by fewer than {FEWEST_UNITS} rows or groups. Give it more."
        )
    low, high = judged.evaluation.intervals["difference"]
    if (require == "better" and not high < 0) or low > 0:
        said = verdict(judged.evaluation, fitted.label, other.label)
        error = UnmetError(f"--require {require!r} is not met: {said}")
        error.result = result
        raise error


def _add_classes(evaluation: "Evaluation", found: _Findings, shown: bool) -> None:
    from forestcli.model.task import Classification
    from forestcli.score.evaluation import class_metrics
    from forestcli.view.formats import records
    from forestcli.view.pages import evaluation as pages

    task, data = evaluation.task, evaluation.data
    if not isinstance(task, Classification):
        return
    confusion = task.confusion(evaluation.prediction.answers, data)
    found.metrics |= class_metrics(task, confusion)
    found.details |= {"classes": task.classes, "confusion": confusion}
    blocks = pages.class_blocks(task, confusion, data.weights is not None)
    if task.positive_name is not None and evaluation.has_scores:
        thresholds = evaluation.thresholds()
        found.details["thresholds"] = records(dict(thresholds))
        blocks += pages.threshold_blocks(task.positive_name, thresholds)
    if shown:
        found.blocks += blocks


def _add_baseline(fitted: "FittedModel", judged: "Judged", found: _Findings, shown: bool) -> None:
    from forestcli.score.evaluation import Evaluation
    from forestcli.view.formats import records
    from forestcli.view.pages.evaluation import coefficient_blocks

    task, data, linear = fitted.model.task, judged.rows.data, _linear(fitted)
    if judged.source == fitted.model.held_out_names[1]:
        fitted.note("The baseline was fitted to these rows, which flatters it.")
    theirs = Evaluation(task, data, task.decide(linear.scores(data.values))).metrics
    found.others["logistic" if fitted.classes else "linear"] = theirs
    found.metrics |= {f"linear_{name}": x for name, x in theirs.items() if name not in _CONSTANT}
    found.metrics |= {"linear_training_r2": linear.r2, "linear_adjusted_r2": linear.adjusted_r2}
    coefficients = linear.coefficient_table(task)
    found.details["coefficients"] = records(coefficients)
    if shown:
        found.blocks += coefficient_blocks(task, linear, coefficients)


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


def _result(
    fitted: "FittedModel", judged: "Judged", found: _Findings, table: "Columns | None"
) -> Result:
    from forestcli.view.pages.evaluation import heading, metrics_table

    name = fitted.label if judged.rival else fitted.model.predictor.kind
    blocks = [
        heading(fitted.label, fitted.model.schema, judged.evaluation.data, judged.source),
        metrics_table(name, judged.evaluation, found.others),
        *found.blocks,
    ]
    if table is None:
        return Result.of_metrics(found.metrics, blocks.copy, found.details)
    return Result(table, blocks.copy, {"overall": found.metrics, **found.details})
