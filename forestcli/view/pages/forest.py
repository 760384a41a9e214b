"""A forest's out-of-bag report."""

import dataclasses
from typing import Any

import numpy as np

from forestcli.model.model import Model
from forestcli.model.records import OobReport
from forestcli.model.settings import ForestSettings
from forestcli.phrases import counted
from forestcli.score.evaluation import ratio
from forestcli.view.figures import percent, rounded
from forestcli.view.page import Axis, Block, Chart, Heading, Page, Prose, Series, Table, facts
from forestcli.view.pages.common import confusion_blocks, loss_name, loss_text, model_heading
from forestcli.view.pages.rpart import tree_warnings

_MOST_CLASS_CURVES = 7


def _oob_metrics(model: Model, oob: OobReport) -> dict[str, Any]:
    baseline = model.origin.baseline_loss
    if not model.schema.classes:
        explained = 100 * (1 - oob.loss / baseline) if baseline else None
        return {
            "oob_rows": oob.rows,
            "oob_mse": oob.loss,
            "pct_var_explained": explained,
            "baseline_mse": baseline,
        }
    metrics: dict[str, Any] = {
        "oob_rows": oob.rows,
        "oob_error": oob.loss,
        "baseline_error": baseline,
    }
    recall, precision = (
        ratio(np.diag(oob.confusion), oob.confusion.sum(axis=axis)) for axis in (1, 0)
    )
    if model.positive is not None:
        metrics |= {
            "oob_recall": recall[model.positive],
            "oob_precision": precision[model.positive],
            "oob_auc": oob.auc,
        }
    return metrics | {
        f"class_error_{name}": 1 - recall[k] for k, name in enumerate(model.schema.classes)
    }


def _oob_facts(model: Model, metrics: dict[str, Any]) -> list[tuple[str, ...]]:
    if not model.schema.classes:
        return [
            (
                "OOB MSE",
                loss_text(model, metrics["oob_mse"]),
                f"always predicting the mean: {loss_text(model, metrics['baseline_mse'])}",
            ),
            ("Variance explained", f"{metrics['pct_var_explained'] or 0:.2f}%"),
        ]
    commonest = model.schema.classes[int(np.argmax(model.origin.class_shares))]
    rows: list[tuple[str, ...]] = [
        (
            "OOB error",
            loss_text(model, metrics["oob_error"]),
            f"always predicting {commonest}: {loss_text(model, metrics['baseline_error'])}",
        )
    ]
    if model.positive is not None:
        positive = model.schema.classes[model.positive]
        rows += [
            (
                "Recall",
                percent(metrics["oob_recall"]),
                f"of rows that are {positive}, the share found",
            ),
            (
                "Precision",
                percent(metrics["oob_precision"]),
                f"of rows called {positive}, the share that are",
            ),
            ("AUC", rounded(metrics["oob_auc"], 3)),
        ]
    return rows


def _size_facts(model: Model, settings: ForestSettings) -> list[tuple[str, ...]]:
    origin, trees = model.origin, model.trees
    why = "incomplete or weightless" if model.schema.weights else "incomplete"
    remarks = [f"{origin.dropped_rows:,} left out as {why}"] * bool(origin.dropped_rows)
    remarks += [f"{origin.holdout_rows:,} held out"] * bool(origin.holdout_rows)
    if model.oob and model.oob.rows < origin.rows:
        remarks.append(f"{origin.rows - model.oob.rows:,} never out of bag")
    pruned = f", pruned at cp {rounded(origin.pruned_at)}" if origin.pruned_at is not None else ""
    return [
        ("Rows", f"{origin.rows:,}", ", ".join(remarks)),
        ("Trees", f"{len(trees):,}", f"{len(trees.nodes):,} nodes{pruned}"),
        (
            "mtry",
            f"{settings.mtry:,}",
            f"of {counted(len(model.schema.features), 'feature')}, tried at each split",
        ),
    ]


def error_curve(model: Model, oob: OobReport) -> Chart:
    trees = np.arange(1.0, len(oob.curve) + 1)
    classes = model.schema.classes
    worst = sorted(
        np.argsort(-np.nan_to_num(oob.curve[-1, 1:]), kind="stable")[:_MOST_CLASS_CURVES].tolist()
    )
    series = [Series(trees, oob.curve[:, 0], "all rows" if classes else "")]
    series += [
        Series(trees, oob.curve[:, k + 1], classes[k], colour=n + 1) for n, k in enumerate(worst)
    ]
    title = "Out-of-bag error by number of trees" + (
        ", with the worst classes" if len(worst) < len(classes) else ""
    )
    return Chart(title, Axis("trees", "whole"), Axis(f"OOB {loss_name(model)}"), series)


def _tuning_blocks(model: Model, settings: ForestSettings) -> list[Block]:
    rows = [
        [
            f"{mtry:.0f}",
            f"{size:.0f}",
            rounded(loss, 5),
            "chosen" * ((mtry, size) == (settings.mtry, settings.min_node_size)),
        ]
        for mtry, size, loss in sorted(model.origin.tuning)
    ]
    heads = ["mtry", "min node size", "OOB Brier score" if model.schema.classes else "OOB MSE", ""]
    return [Heading("Tuning"), Table(heads, rows, ">>><")] if rows else []


def forest_page(model: Model, label: str, plot: bool = False) -> Page:
    settings, oob = model.settings, model.oob
    assert isinstance(settings, ForestSettings)
    metrics = {
        "rows": model.origin.rows,
        "trees": len(model.trees),
        "mtry": settings.mtry,
        "nodes": len(model.trees.nodes),
    }
    extra: dict[str, Any] = {"model": label, "task": model.task, "target": model.schema.target.name}
    blocks: list[Block] = [model_heading(model, label)]
    if oob is None:
        blocks += [
            facts(_size_facts(model, settings)),
            Prose(
                "No row is known to be out of bag, so there is no OOB error. "
                "Use `forestcli evaluate`."
            ),
        ]
    else:
        metrics |= _oob_metrics(model, oob)
        blocks.append(facts(_size_facts(model, settings) + _oob_facts(model, metrics)))
        if model.schema.classes:
            blocks += confusion_blocks(model.schema.classes, oob.confusion, "OOB confusion matrix")
            extra |= {"classes": model.schema.classes, "confusion": oob.confusion}
    blocks += _tuning_blocks(model, settings)
    if model.origin.tuning:
        extra["tuning"] = [
            dict(zip(("mtry", "min_node_size", "loss"), row, strict=True))
            for row in model.origin.tuning
        ]
    if plot and oob:
        blocks.append(error_curve(model, oob))
        extra["error_by_trees"] = dict(
            zip(("(all)", *model.schema.classes), oob.curve.T, strict=True)
        )
    return dataclasses.replace(
        Page.of_metrics(blocks, metrics, **extra), warnings=tree_warnings(model)
    )
