"""A forest's out-of-bag report."""

from typing import Any

import numpy as np

from forestcli.model.ensemble import OobReport
from forestcli.model.forest import Forest
from forestcli.model.model import Model
from forestcli.model.task import Classification, Task
from forestcli.phrases import counted
from forestcli.view.figures import percent, rounded
from forestcli.view.page import Axis, Block, Chart, Heading, Prose, Series, Table, facts
from forestcli.view.pages.common import confusion_blocks, loss_text, model_heading

_MOST_CLASS_CURVES = 7
Fact = tuple[str, ...]


def _oob_facts(model: Model, oob: OobReport, metrics: dict[str, Any]) -> list[Fact]:
    task = model.task
    baseline = (
        f"always predicting {task.baseline_name}: {loss_text(task, model.origin.baseline_loss)}"
    )
    rows: list[Fact] = [(f"OOB {task.loss_name}", loss_text(task, oob.loss), baseline)]
    if not isinstance(task, Classification):
        rows.append(("Variance explained", f"{metrics['pct_var_explained'] or 0:.2f}%"))
    elif task.positive is not None:
        name = task.classes[task.positive]
        recall, precision = percent(metrics["oob_recall"]), percent(metrics["oob_precision"])
        rows += [
            ("Recall", recall, f"of rows that are {name}, the share found"),
            ("Precision", precision, f"of rows called {name}, the share that are"),
            ("AUC", rounded(oob.auc, 3)),
        ]
    return rows


def _size_facts(model: Model, forest: Forest) -> list[Fact]:
    origin, trees = model.origin, forest.trees
    why = "incomplete or weightless" if model.schema.weights else "incomplete"
    unused = {
        f"left out as {why}": origin.dropped_rows,
        "held out": origin.holdout_rows,
        "never out of bag": origin.rows - forest.oob.rows if forest.oob else 0,
    }
    remarks = [f"{n:,} {remark}" for remark, n in unused.items() if n]
    pruned = "" if forest.pruned_at is None else f", pruned at cp {rounded(forest.pruned_at)}"
    features = counted(len(model.schema.features), "feature")
    return [
        ("Rows", f"{origin.rows:,}", ", ".join(remarks)),
        ("Trees", f"{len(trees):,}", f"{len(trees.nodes):,} nodes{pruned}"),
        ("mtry", f"{forest.settings.mtry:,}", f"of {features}, tried at each split"),
    ]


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
    return Chart(title, Axis("trees", "whole"), Axis(f"OOB {task.loss_name}"), series)


def _tuning_blocks(task: Task, forest: Forest) -> list[Block]:
    chosen = forest.settings.mtry, forest.settings.min_node_size
    rows = [
        [f"{mtry:.0f}", f"{size:.0f}", rounded(loss, 5), "chosen" if (mtry, size) == chosen else ""]
        for mtry, size, loss in sorted(map(tuple, forest.tuning))
    ]
    heads = ["mtry", "min node size", f"OOB {task.squared_error_name}", ""]
    return [Heading("Tuning"), Table(heads, rows, ">>><")] if rows else []


def forest_blocks(
    model: Model, forest: Forest, label: str, metrics: dict[str, Any], plot: bool
) -> list[Block]:
    oob, sizes = forest.oob, _size_facts(model, forest)
    if oob is None:
        note = (
            "No row is known to be out of bag, so there is no OOB error. Use `forestcli evaluate`."
        )
        return [model_heading(model, label), facts(sizes), Prose(note)]
    blocks: list[Block] = [
        model_heading(model, label),
        facts(sizes + _oob_facts(model, oob, metrics)),
    ]
    if oob.confusion is not None:
        blocks += confusion_blocks(model.schema.classes, oob.confusion, "OOB confusion matrix")
    blocks += _tuning_blocks(model.task, forest)
    if plot:
        blocks.append(_error_curve(model.task, oob))
    return blocks
