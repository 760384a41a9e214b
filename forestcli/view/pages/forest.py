"""The out-of-bag report of a forest, or of any other ensemble."""

import shlex
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from forestcli.model.boosted import Boosted
from forestcli.model.ensemble import Ensemble, OobReport
from forestcli.model.model import Check, Model
from forestcli.model.task import Classification, Task
from forestcli.phrases import counted, listed
from forestcli.score.fit_figures import falls_short
from forestcli.view.figures import percent, rounded
from forestcli.view.page import Axis, Block, Chart, Heading, Prose, Series, Table, facts
from forestcli.view.pages.common import confusion_blocks, model_heading

_MOST_CLASS_CURVES = 7
# A class is neglected if it is predicted under a fifth as often as it occurs.
_NEGLECTED, _FEWEST_TO_JUDGE = 0.2, 20
_ENOUGH_VOTERS = 200  # trees
_CLEAR_GAIN = 0.75  # of the error of a constant
Fact = tuple[str, ...]

# In the order of the page. One that the model lacks is left out.
_FIGURES: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "deviance": ("{} deviance", partial(rounded, digits=5)),
    "d2": ("Deviance explained", partial(percent, decimals=2)),
    "rmse": ("{} RMSE", rounded),
    "mae": ("{} MAE", rounded),
    "mse": ("{} MSE", partial(rounded, digits=5)),
    "r2": ("Variance explained", partial(percent, decimals=2)),
    "log_rmse": ("{} RMSE of logs", rounded),
    "auc": ("{} AUC", partial(rounded, digits=3)),
    "log_loss": ("{} log loss", partial(rounded, digits=3)),
    "error": ("{} error", partial(percent, decimals=2)),
}
_SETTING_REMARKS = {
    "mtry": "of {features}, tried at each split",
    "min_node_size": "a node this small is not split",
    "rounds": "each adds trees that mend what the earlier ones miss",
    "members": "averaged; each is fitted without one fold, and gives its figures out of fold",
    "learning_rate": "the share of each tree's step that is taken",
    "max_depth": "the most splits from a root to a leaf",
}


def _check_name(check: Check) -> str:
    return "later rows" if check.held_out == "later" else f"new {check.column} values"


def _with_r2(metrics: dict[str, Any]) -> dict[str, Any]:
    if metrics.get("pct_var_explained") is None:
        return metrics
    return metrics | {"oob_r2": metrics["pct_var_explained"] / 100}


def _figure_facts(
    task: Task, metrics: dict[str, Any], checks: Sequence[Check], short: str
) -> list[Fact]:
    """Each figure, beside what the checks found and what a constant prediction gives."""
    known = _with_r2(metrics) | {"baseline_auc": 0.5}
    baselines = {"auc": "guessing", "log_loss": "always predicting the class shares"}
    rows: list[Fact] = []
    for name, (label, text) in _FIGURES.items():
        if (value := known.get(f"oob_{name}")) is None:
            continue
        beside = {}
        if name != "log_loss":  # a check's few trees give probabilities of 0, which swamp it
            beside = {f"on {_check_name(check)}": check.metrics.get(name) for check in checks}
        baseline = baselines.get(name, f"always predicting {task.baseline_name}")
        beside[baseline] = known.get(f"baseline_{name}")
        remarks = [f"{what}: {text(other)}" for what, other in beside.items() if other is not None]
        rows.append((label.format(short), text(value), "; ".join(remarks)))
    if task.positive is not None:
        name = task.output_subject(task.positive)
        recall, precision = percent(metrics["oob_recall"]), percent(metrics["oob_precision"])
        rows += [
            ("Recall", recall, f"of rows that are {name}, the share found"),
            ("Precision", precision, f"of rows called {name}, the share that are"),
        ]
        if task.costs:
            miss, false_alarm = map(rounded, task.costs)
            remarks = [
                f"on {_check_name(check)}: {rounded(check.metrics['cost'])}"
                for check in checks
                if "cost" in check.metrics
            ]
            remarks.append(f"per row; a miss {miss}, a false alarm {false_alarm}")
            rows += [
                ("Threshold", rounded(task.threshold), f"from this probability up, {name}"),
                (f"{short} cost", rounded(metrics["cost"]), "; ".join(remarks)),
            ]
    return rows


def _meaning(model: Model, ensemble: Ensemble) -> Prose:
    group = model.schema.group
    unseen = f"{group} values" if group else "rows"
    short, full = ensemble.held_out
    sentences = [f"{short} ({full}) figures are on {unseen} not seen in training."]
    for check in model.origin.checks:
        rows = counted(check.rows, "row")
        if check.held_out == "later":
            rows = f"the {rows} with {check.column} from {check.start}"
        else:
            rows = f"{rows} whose {check.column} it had not seen"
        sentences.append(f"Those on {_check_name(check)} are a smaller model's, on {rows}.")
    return Prose(" ".join([*sentences, model.task.meaning]).strip())


def _later_advice(model: Model, metrics: dict[str, Any], short: str) -> list[Block]:
    ours = {name.removeprefix("oob_"): value for name, value in _with_r2(metrics).items()}
    for check in model.origin.checks:
        if check.held_out != "later" or not falls_short(check, ours):
            continue
        advice = (
            f"It does much worse on later rows, so expect those figures and not the {short} ones."
        )
        if model.schema.group is None:
            column = shlex.quote(check.column)
            advice += (
                " If rows of the same time are one event, it has learned to recognise events: "
                f"fit with --group {column} --time {column}."
            )
        return [Prose(advice)]
    return []


def _few_votes_advice(ensemble: Ensemble, metrics: dict[str, Any]) -> list[Block]:
    """For a forest that beats a constant, and whose log loss says that it does not."""
    loss, baseline = metrics.get("oob_log_loss"), metrics.get("baseline_log_loss")
    if isinstance(ensemble, Boosted) or loss is None or baseline is None:
        return []
    if len(ensemble.trees) >= _ENOUGH_VOTERS or loss <= baseline:
        return []
    if metrics["oob_error"] > _CLEAR_GAIN * metrics["baseline_error"]:
        return []
    advice = (
        "The log loss is too high, because the few trees that left a row out can all vote wrong. "
        "More --trees give a truer one."
    )
    return [Prose(advice)]


def _lost_rows_advice(model: Model) -> list[Block]:
    origin = model.origin
    if origin.dropped_rows <= origin.rows + origin.holdout_rows:
        return []
    advice = (
        "Most rows were left out, and the figures hold only for rows like the rest. A row with no "
        f"{model.task.target} is always left out; if that gap means something, such as none, "
        "write it in."
    )
    return [Prose(advice)]


def _rare_class_advice(task: Task, oob: OobReport) -> list[Block]:
    if not isinstance(task, Classification) or oob.confusion is None:
        return []
    if task.threshold is not None or task.class_weights is not None:
        return []
    actual, predicted = oob.confusion.sum(axis=1), oob.confusion.sum(axis=0)
    enough = oob.rows * actual >= _FEWEST_TO_JUDGE * actual.sum()
    rare = actual < actual.max() / 2
    names = [
        task.classes[k] for k in np.flatnonzero(enough & rare & (predicted < _NEGLECTED * actual))
    ]
    if not names:
        return []
    remedy = "--balance gives rare classes an equal say."
    if task.positive is not None:
        remedy = "If a miss and a false alarm differ in cost, fit with --cost MISS,FALSE_ALARM."
    return [Prose(f"Rare, and hardly ever predicted: {listed(names, 5)}. {remedy}")]


def _size_facts(model: Model, ensemble: Ensemble) -> list[Fact]:
    origin, trees = model.origin, ensemble.trees
    why = "incomplete or weightless" if model.schema.weights else "incomplete"
    unused = {
        f"left out as {why}": origin.dropped_rows,
        "held out": origin.holdout_rows,
        "never out of bag": origin.rows - ensemble.oob.rows if ensemble.oob else 0,
    }
    remarks = [f"{n:,} {remark}" for remark, n in unused.items() if n]
    pruned = "" if ensemble.pruned_at is None else f", pruned at cp {rounded(ensemble.pruned_at)}"
    rows: list[Fact] = [
        ("Rows", f"{origin.rows:,}", ", ".join(remarks)),
        ("Trees", f"{len(trees):,}", f"{len(trees.nodes):,} nodes{pruned}"),
    ]
    features = counted(len(model.schema.features), "feature")
    for name, value in ensemble.reported().items():
        label = name if name == "mtry" else name.replace("_", " ").capitalize()
        remark = _SETTING_REMARKS.get(name, "").format(features=features)
        rows.append((label, rounded(value), remark))
    return rows


def _error_curve(task: Task, oob: OobReport) -> Chart:
    trees = np.arange(1.0, len(oob.curve) + 1)
    title, series = "Out-of-bag error by number of trees", [Series(trees, oob.curve[:, 0])]
    if isinstance(task, Classification):
        worst = np.argsort(-np.nan_to_num(oob.curve[-1, 1:]), kind="stable")[:_MOST_CLASS_CURVES]
        series = [Series(trees, oob.curve[:, 0], "all rows")]
        for k in sorted(worst):
            series.append(Series(trees, oob.curve[:, k + 1], task.classes[k], colour=len(series)))
        if len(worst) < task.n_classes:
            title += ", with the worst classes"
    return Chart(title, Axis("trees", "whole"), Axis(f"OOB {task.counted_loss_name}"), series)


def _loss_curve(task: Task, oob: OobReport) -> Chart:
    rounds, loss = np.arange(1.0, len(oob.curve) + 1), f"OOF {task.squared_error_name}"
    series = [Series(rounds, oob.curve[:, 0])]
    return Chart("Out-of-fold loss by round", Axis("rounds", "whole"), Axis(loss), series)


def _tuning_blocks(task: Task, ensemble: Ensemble) -> list[Block]:
    if not ensemble.tuning:
        return []
    settings = ensemble.named_settings()
    chosen = settings["mtry"], settings["min_node_size"]
    rows = [
        [f"{mtry:.0f}", f"{size:.0f}", rounded(loss, 5), "chosen" if (mtry, size) == chosen else ""]
        for mtry, size, loss in sorted(map(tuple, ensemble.tuning))
    ]
    loss_name = f"OOB {task.squared_error_name}"
    if ensemble.tuned_forward:
        loss_name = f"{task.squared_error_name} on later rows"
    blocks: list[Block] = [
        Heading("Tuning"),
        Table(["mtry", "min node size", loss_name, ""], rows, ">>><"),
    ]
    if ensemble.tuned:
        options = " ".join(
            f"--{name.replace('_', '-')} {settings[name]}" for name in ensemble.tuned
        )
        blocks.append(Prose(f"These trials chose {options}."))
    return blocks


def _tried_blocks(model: Model) -> list[Block]:
    if not model.origin.tried:
        return []
    names = {"boost": "boosted trees", "forest": "random forest", "linear": "linear baseline"}
    rows = [
        [names.get(kind, kind), rounded(loss, 5), "stored" if kind == model.predictor.kind else ""]
        for kind, loss in model.origin.tried
    ]
    judged = "later" if model.origin.tried_forward else "held-out"
    heads = ["model", f"{model.task.squared_error_name} on {judged} rows", ""]
    blocks: list[Block] = [Heading("Models tried"), Table(heads, rows, "<><")]
    losses = {each[0]: each[1] for each in model.origin.tried}
    if losses.get("forest", np.inf) < losses.get(model.predictor.kind, 0):
        blocks.append(Prose("The forest's lead is within a standard error, so boosting is kept."))
    return blocks


def ensemble_blocks(
    model: Model, ensemble: Ensemble, label: str, metrics: dict[str, Any], plot: bool
) -> list[Block]:
    oob, sizes = ensemble.oob, facts(_size_facts(model, ensemble))
    short, full = ensemble.held_out
    if oob is None:
        note = (
            f"No row is known to be {full.replace('-', ' ')}, so there is no {short} error. "
            "Use `forestcli evaluate`."
        )
        return [model_heading(model, label), sizes, Prose(note)]
    blocks: list[Block] = [
        model_heading(model, label),
        facts(_figure_facts(model.task, metrics, model.origin.checks, short)),
        _meaning(model, ensemble),
        *_later_advice(model, metrics, short),
        *_few_votes_advice(ensemble, metrics),
        *_lost_rows_advice(model),
        *_rare_class_advice(model.task, oob),
        sizes,
    ]
    if oob.confusion is not None:
        blocks += confusion_blocks(model.schema.classes, oob.confusion, f"{short} confusion matrix")
    blocks += _tried_blocks(model)
    blocks += _tuning_blocks(model.task, ensemble)
    if plot:
        curve = _loss_curve if isinstance(ensemble, Boosted) else _error_curve
        blocks.append(curve(model.task, oob))
    return blocks
