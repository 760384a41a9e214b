"""Test metrics, beside a linear model's if one was fitted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forestcli.learn.linear import Linear
from forestcli.model.model import Model
from forestcli.score.evaluation import Evaluation, ratio
from forestcli.view.figures import percent, rounded
from forestcli.view.page import Axis, Block, Chart, Heading, Page, Panels, Prose, Series, Table
from forestcli.view.pages.common import confusion_blocks

_NAMES = {
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "auc": "AUC",
    "baseline_error": "error of the majority class",
}
_MOST_TERMS, _MOST_CLASSES, _MOST_POINTS = 40, 6, 3_000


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
                ("precision"),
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


def _coefficient_blocks(model: Model, linear: Linear, extra: dict[str, Any]) -> list[Block]:
    names, classes = ["(intercept)", *(term.name for term in linear.terms)], model.schema.classes
    if linear.errors is not None:
        estimates = linear.coefficients[:, 0]
        columns = {
            "coefficient": estimates,
            "std_error": linear.errors,
            "t": ratio(estimates, linear.errors),
        }
    elif model.positive is not None:
        columns = {
            "coefficient": linear.coefficients[:, model.positive]
            - linear.coefficients[:, 1 - model.positive]
        }
    else:
        columns = {
            f"coefficient_{name}": column
            for name, column in zip(classes, linear.coefficients.T, strict=True)
        }
    extra["coefficients"] = [
        {"term": name, **{head: values[i] for head, values in columns.items()}}
        for i, name in enumerate(names)
    ]
    shown = dict(list(columns.items())[:_MOST_CLASSES])
    rows = [
        [name, *(rounded(values[i], 5) for values in shown.values())]
        for i, name in enumerate(names[:_MOST_TERMS])
    ]
    heads = ["term", *(head.removeprefix("coefficient_").replace("std_", "std ") for head in shown)]
    title = (
        "Linear model"
        if not classes
        else "Logistic model"
        + ("" if model.positive is None else f", log-odds of {classes[model.positive]}")
    )
    note = (
        f"On the training rows: {'McFadden ' * bool(classes)}R² {rounded(linear.r2)}, "
        f"adjusted R² {rounded(linear.adjusted_r2)}."
    )
    note += " --format json has all the coefficients." * (
        len(names) > _MOST_TERMS or len(shown) < len(columns)
    )
    return [Heading(title), Table(heads, rows, "<" + ">" * len(shown)), Prose(note)]


def _plots(evaluation: Evaluation) -> Block:
    model, data = evaluation.model, evaluation.data
    if not model.schema.classes:
        some = slice(None, None, len(data) // _MOST_POINTS + 1)
        observed, predicted = data.targets[some], evaluation.prediction.scores[some, 0]
        ends, name = np.array([observed.min(), observed.max()]), model.schema.target.name
        series = [
            Series(observed, predicted, "rows", "cloud"),
            Series(ends, ends, "perfect", "line", -1),
        ]
        return Chart(
            "Predicted against observed",
            Axis(f"observed {name}"),
            Axis(f"predicted {name}"),
            series,
        )
    diagonal, curves = np.array([0.0, 1.0]), list[Series]()
    for label in model.reported_outputs[:_MOST_CLASSES]:
        if (ranking := evaluation.ranking(label)).has_both:
            x, y = (np.append(part[:: len(part) // 500 + 1], 1) for part in ranking.roc())
            curves.append(Series(x, y, model.schema.classes[label], colour=len(curves)))
    roc = Chart(
        "ROC",
        Axis("false positive rate"),
        Axis("true positive rate"),
        [*curves, Series(diagonal, diagonal, "chance", "dotted", -1)],
    )
    stated, observed = evaluation.calibration()
    series = [
        Series(stated, observed),
        Series(stated, observed, "bands of rows", "points"),
        Series(diagonal, diagonal, "perfect", "dotted", -1),
    ]
    which = (
        "the predicted class" if model.positive is None else model.schema.classes[model.positive]
    )
    return Panels(
        "",
        [
            roc,
            Chart("Calibration", Axis(f"probability of {which}"), Axis("observed share"), series),
        ],
    )


def evaluation_page(
    evaluation: Evaluation,
    label: str,
    rows_name: str,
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
    blocks: list[Block] = [Heading(f"{label} on {n:,} {rows_name}{weighted}"), table]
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
        blocks += _coefficient_blocks(model, baseline.linear, extra)
    if plot:
        blocks.append(_plots(evaluation))
    warning = (
        f"{seen:,} of these {n:,} rows are training rows, so the figures are too good. Use "
        "fresh rows, `fit --holdout`, or the OOB error."
    )
    return replace(Page.of_metrics(blocks, metrics, **extra), warnings=[warning] * bool(seen))
