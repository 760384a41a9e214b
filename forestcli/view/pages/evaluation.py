"""Test metrics, beside a linear model's if one was fitted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forestcli.learn.linear import Linear
from forestcli.phrases import counted
from forestcli.score.evaluation import Evaluation, ratio
from forestcli.view.figures import percent, rounded
from forestcli.view.page import Block, Heading, Page, Table
from forestcli.view.pages.common import confusion_blocks
from forestcli.view.pages.evaluation_plots import evaluation_plots
from forestcli.view.pages.linear import coefficient_blocks

_NAMES = {
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "auc": "AUC",
    "baseline_error": "error of the majority class",
}


@dataclass(frozen=True, eq=False)
class Baseline:
    linear: Linear
    evaluation: Evaluation


def _metrics_table(kind: str, columns: list[dict[str, float | None]], baseline_kind: str) -> Table:
    rows = [
        [
            _NAMES.get(name, name.replace("_", " ")),
            *(percent(c[name], 2) if "error" in name else rounded(c[name], 5) for c in columns),
        ]
        for name in columns[0]
    ]
    return Table(["", kind, baseline_kind][: len(columns) + 1], rows, "<" + ">" * len(columns))


def _class_parts(
    evaluation: Evaluation, metrics: dict[str, Any], extra: dict[str, Any]
) -> list[Block]:
    model, matrix = evaluation.model, evaluation.confusion()
    classes = model.schema.classes
    precision, recall = (ratio(np.diag(matrix), matrix.sum(axis=axis)) for axis in (0, 1))
    if model.positive is not None:
        metrics |= {"precision": precision[model.positive], "recall": recall[model.positive]}
    for name, found, covered in zip(classes, precision, recall, strict=True):
        metrics |= {f"precision_{name}": found, f"recall_{name}": covered}
    extra |= {"classes": classes, "confusion": matrix}
    rows = [
        [name, rounded(n), percent(p), percent(r)]
        for name, n, p, r in zip(classes, matrix.sum(axis=1), precision, recall, strict=True)
    ]
    blocks = [
        Table(
            [
                "class",
                "rows" if evaluation.data.weights is None else "weight",
                "precision",
                "recall",
            ],
            rows,
            "<>>>",
        ),
        *confusion_blocks(classes, matrix, "Confusion matrix"),
    ]
    if model.positive is None:
        return blocks
    table = evaluation.thresholds(model.positive)
    extra["thresholds"] = [
        dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)
    ]
    rows = [
        [f"{at:.2f}", *map(percent, shares), rounded(lift, 3)]
        for at, *shares, lift in zip(*table.values(), strict=True)
    ]
    return [
        *blocks,
        Heading(f"Flagging rows as {classes[model.positive]} from a probability up"),
        Table(list(table), rows, ">>>>>"),
    ]


def evaluation_page(
    evaluation: Evaluation,
    label: str,
    row_name: str,
    seen: int,
    baseline: Baseline | None,
    plot: bool,
) -> Page:
    model, n = evaluation.model, len(evaluation.data)
    columns = [
        each.metrics() for each in ([evaluation, baseline.evaluation] if baseline else [evaluation])
    ]
    metrics: dict[str, Any] = {"rows": n, **columns[0]}
    extra: dict[str, Any] = {"model": label, "rows_seen_in_training": seen}
    weighted = f", weighted by {model.schema.weights}" * (evaluation.data.weights is not None)
    table = _metrics_table(model.kind, columns, "logistic" if model.schema.classes else "linear")
    blocks: list[Block] = [Heading(f"{label} on {counted(n, row_name)}{weighted}"), table]
    if model.schema.classes:
        blocks += _class_parts(evaluation, metrics, extra)
    if baseline:
        metrics |= {
            f"linear_{name}": value
            for name, value in columns[1].items()
            if name != "baseline_error"
        }
        metrics |= {
            "linear_training_r2": baseline.linear.r2,
            "linear_adjusted_r2": baseline.linear.adjusted_r2,
        }
        blocks += coefficient_blocks(model, baseline.linear, extra)
    if plot:
        blocks.append(evaluation_plots(evaluation))
    warning = (
        f"{seen:,} of these {n:,} rows are training rows, so the figures are too good. "
        "Use fresh rows, `fit --holdout`, or the OOB error."
    )
    return replace(Page.of_metrics(blocks, metrics, **extra), warnings=[warning] * bool(seen))
