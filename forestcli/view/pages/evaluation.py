"""Test metrics, beside another model's, and by segment."""

from typing import Any

import numpy as np

from forestcli.arrays import Columns, Floats
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.learn.linear import Linear
from forestcli.model.metrics import precision_and_recall
from forestcli.model.task import Classification, Counts, Task
from forestcli.phrases import counted
from forestcli.score.breakdown import FEWEST_ROWS
from forestcli.score.evaluation import Evaluation
from forestcli.view.figures import aligned, percent, rounded
from forestcli.view.formats import records
from forestcli.view.page import Block, Heading, Prose, Table, facts, rows_of
from forestcli.view.pages.common import confusion_blocks
from forestcli.view.screen import shortened

_MOST_TERMS, _MOST_COLUMNS, _MOST_SEGMENTS, _WIDEST_CELL = 40, 6, 40, 24
_SHARES = ("error", "baseline_error", "coverage")
_NAMES = {
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "d2": "share of deviance explained",
    "log_rmse": "RMSE of logs",
    "auc": "AUC",
    "cost": "cost per row",
    "baseline_error": "error of the majority class",
}


def _name(metric: str) -> str:
    return _NAMES.get(metric, metric.replace("_", " "))


def _text(metric: str, value: float | None, digits: int = 5) -> str:
    return percent(value, digits - 3) if metric in _SHARES else rounded(value, digits)


def heading(label: str, schema: Schema, data: Dataset, source: str) -> Heading:
    noun = "row" if source == "data" else f"{source} row"
    title = f"{label} on {counted(len(data), noun)}"
    if data.groups is not None and data.n_units < len(data):
        title += f" in {counted(data.n_units, 'group')}"
    if schema.weights and data.weights is not None:
        title += f", weighted by {schema.weights}"
    return Heading(title)


def metrics_table(
    name: str, evaluation: Evaluation, others: dict[str, dict[str, float | None]]
) -> Table:
    rows = []
    for metric, value in evaluation.metrics.items():
        if metric != "difference":
            ends = " to ".join(_text(metric, x, 4) for x in evaluation.intervals.get(metric, ()))
            theirs = [_text(metric, metrics.get(metric)) for metrics in others.values()]
            rows.append([_name(metric), _text(metric, value), ends, *theirs])
    return Table(["", name, "95% interval", *others], rows, "<>>" + ">" * len(others))


def verdict(evaluation: Evaluation, label: str, other: str) -> str:
    difference = rounded(evaluation.metrics["difference"], 3)
    task = evaluation.task
    name = task.squared_error_name if task.n_classes else task.loss_name
    figure = f"Its {name} less the other's is {difference}"
    if "difference" not in evaluation.intervals:
        return f"There are too few rows or groups to judge {label} against {other}. {figure}."
    low, high = evaluation.intervals["difference"]
    relation = "not clearly better or worse"
    if high < 0 or low > 0:
        relation = "better" if high < 0 else "worse"
    return (
        f"{label} is {relation} than {other}. {figure} (95% interval {rounded(low, 3)} to "
        f"{rounded(high, 3)})."
    )


def unmatched_blocks(unmatched: dict[str, int]) -> list[Block]:
    if not unmatched:
        return []
    outcomes = counted(unmatched["unmatched_labels"], "outcome")
    predictions = counted(unmatched["unmatched_scores"], "prediction")
    return [Prose(f"Unmatched: {outcomes} with no prediction, {predictions} with no outcome.")]


def cost_blocks(evaluation: Evaluation, metrics: dict[str, Any]) -> list[Block]:
    assert evaluation.costs
    used = "As predicted"
    if "threshold" in metrics:
        used = f"At threshold {rounded(metrics['threshold'])}"
    rows = [(used, metrics["cost"], f"flags {percent(evaluation.data.mean(evaluation.flagged))}")]
    if "best_cost" in metrics:
        best = metrics["best_threshold"]
        which = "above every row" if best is None else rounded(best)
        rows.append(("At the best threshold", metrics["best_cost"], f"{which}, with hindsight"))
    rows += [
        ("Flagging nobody", metrics["cost_flag_none"], ""),
        ("Flagging everybody", metrics["cost_flag_all"], ""),
    ]
    miss, false_alarm = map(rounded, evaluation.costs)
    return [
        Heading(f"Cost per row, if a miss costs {miss} and a false alarm {false_alarm}"),
        facts([(name, rounded(cost), remark) for name, cost, remark in rows]),
    ]


def segment_blocks(evaluation: Evaluation, by: str, table: Columns) -> list[Block]:
    """Those that are too small to judge come last."""
    segments = sorted(records(table), key=lambda segment: segment["too_small"])
    shown = segments[:_MOST_SEGMENTS]
    columns = {"rows": [f"{segment['rows']:,}" for segment in shown]}
    loss = "rmse" if evaluation.loss_key == "mse" else evaluation.loss_key
    for name in (loss, "auc", "coverage", "difference"):
        if name in table:
            values = np.array([segment[name] for segment in shown], float)
            head = "cost" if name == "cost" else _name(name)
            columns[head] = list(map(percent, values)) if name in _SHARES else aligned(values, 3)
    if "bias" in table:
        for name in ("actual", "predicted"):
            columns[name] = aligned((segment[name] for segment in shown), 3)
        columns["bias"] = aligned((segment["bias"] for segment in shown), 2, signed=True)
    names = [segment["segment"] + (" *" if segment["too_small"] else "") for segment in shown]
    remarks = []
    if subject := evaluation.task.positive_name:
        remarks.append(f"Actual and predicted are shares of {subject}.")
    if shown[-1]["too_small"]:
        remarks.append(f"* Under {FEWEST_ROWS} rows, which is too few to judge.")
    if len(shown) < len(segments):
        remarks.append(f"--format csv has all {len(segments):,} segments.")
    blocks: list[Block] = [
        Heading(f"By {by}, worst first"),
        Table([by, *columns], rows_of(names, *columns.values()), "<" + ">" * len(columns)),
    ]
    return [*blocks, Prose(" ".join(remarks))] if remarks else blocks


def miss_blocks(table: Columns) -> list[Block]:
    heads = list(table)[: 3 + _MOST_COLUMNS]
    rows = [
        [
            rounded(row[head], 5) if isinstance(row[head], float) else _cell(row[head])
            for head in heads
        ]
        for row in records(table)
    ]
    blocks: list[Block] = [Heading("Largest misses"), Table(heads, rows, ">" * len(heads))]
    if len(heads) < len(table):
        blocks.append(Prose("--format csv has all the columns."))
    return blocks


def _cell(value: object) -> str:
    return "" if value is None else shortened(str(value), _WIDEST_CELL)


def class_blocks(task: Classification, confusion: Floats, weighted: bool) -> list[Block]:
    figures = zip(
        task.classes, confusion.sum(axis=1), *precision_and_recall(confusion), strict=True
    )
    rows = [[name, rounded(n), *map(percent, shares)] for name, n, *shares in figures]
    heads = ["class", "weight" if weighted else "rows", "precision", "recall"]
    matrix = confusion_blocks(task.classes, confusion, "Confusion matrix")
    return [Table(heads, rows, "<>>>"), *matrix]


def threshold_blocks(positive: str, table: dict[str, Floats]) -> list[Block]:
    columns = [
        [f"{at:.2f}" for at in table["threshold"]],
        *(map(percent, table[name]) for name in ("flagged", "precision", "recall")),
        [rounded(lift, 3) for lift in table["lift"]],
    ]
    if "cost" in table:
        columns.append(aligned(table["cost"]))
    title = Heading(f"Flagging rows as {positive} from a probability up")
    return [title, Table(list(table), rows_of(*columns), ">" * len(table))]


def coefficient_blocks(task: Task, linear: Linear, table: Columns) -> list[Block]:
    heads = list(table)[: 1 + _MOST_COLUMNS]
    terms = list(zip(*(table[head] for head in heads), strict=True))
    rows = [[name, *(rounded(x, 5) for x in numbers)] for name, *numbers in terms[:_MOST_TERMS]]
    title, measure = "Linear model", "R²"
    if isinstance(task, Counts):
        title, measure = "Poisson model", "share of deviance explained"
    if linear.logarithmic:
        title += f", log of {task.output_subject(0)}"
    if isinstance(task, Classification):
        title, measure = "Logistic model", "McFadden R²"
        if task.positive_name:
            title += f", log-odds of {task.positive_name}"
    note = (
        f"On the training rows: {measure} {rounded(linear.r2)}, adjusted R² "
        f"{rounded(linear.adjusted_r2)}."
    )
    if len(rows) < len(terms) or len(heads) < len(table):
        note += " --format json has all the coefficients."
    heads = [head.removeprefix("coefficient_").replace("std_", "std ") for head in heads]
    return [Heading(title), Table(heads, rows, "<" + ">" * (len(heads) - 1)), Prose(note)]
