"""Test metrics, beside a linear model's if one was fitted."""

from forestcli.arrays import Columns, Floats
from forestcli.learn.linear import Linear
from forestcli.model.metrics import precision_and_recall
from forestcli.model.task import Classification, Counts, Task
from forestcli.view.figures import percent, rounded
from forestcli.view.page import Block, Heading, Prose, Table
from forestcli.view.pages.common import confusion_blocks

_MOST_TERMS, _MOST_COLUMNS = 40, 6
_NAMES = {
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "d2": "share of deviance explained",
    "log_rmse": "RMSE of logs",
    "auc": "AUC",
    "baseline_error": "error of the majority class",
}


def metrics_table(by_model: dict[str, dict[str, float | None]]) -> Table:
    rows = []
    for name in next(iter(by_model.values())):
        values = [metrics[name] for metrics in by_model.values()]
        texts = [percent(value, 2) if "error" in name else rounded(value, 5) for value in values]
        rows.append([_NAMES.get(name, name.replace("_", " ")), *texts])
    return Table(["", *by_model], rows, "<" + ">" * len(by_model))


def class_blocks(task: Classification, confusion: Floats, weighted: bool) -> list[Block]:
    figures = zip(
        task.classes, confusion.sum(axis=1), *precision_and_recall(confusion), strict=True
    )
    rows = [[name, rounded(n), *map(percent, shares)] for name, n, *shares in figures]
    heads = ["class", "weight" if weighted else "rows", "precision", "recall"]
    matrix = confusion_blocks(task.classes, confusion, "Confusion matrix")
    return [Table(heads, rows, "<>>>"), *matrix]


def threshold_blocks(positive: str, table: dict[str, Floats]) -> list[Block]:
    rows = [
        [f"{at:.2f}", *map(percent, shares), rounded(lift, 3)]
        for at, *shares, lift in zip(*table.values(), strict=True)
    ]
    heading = Heading(f"Flagging rows as {positive} from a probability up")
    return [heading, Table(list(table), rows, ">>>>>")]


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
        if task.positive is not None:
            title += f", log-odds of {task.classes[task.positive]}"
    note = (
        f"On the training rows: {measure} {rounded(linear.r2)}, adjusted R² "
        f"{rounded(linear.adjusted_r2)}."
    )
    if len(rows) < len(terms) or len(heads) < len(table):
        note += " --format json has all the coefficients."
    heads = [head.removeprefix("coefficient_").replace("std_", "std ") for head in heads]
    return [Heading(title), Table(heads, rows, "<" + ">" * (len(heads) - 1)), Prose(note)]
