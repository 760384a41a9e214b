"""Importance, with bars."""

import numpy as np

from forestcli.arrays import Columns
from forestcli.explain.importance import Importance
from forestcli.explain.importance.each_tree import trees_predict_alone
from forestcli.explain.importance.needless import SHARE_OF_LOSS
from forestcli.model.cart import Cart
from forestcli.model.model import Model
from forestcli.model.task import Classification
from forestcli.phrases import listed
from forestcli.view.figures import aligned
from forestcli.view.page import Bars, Block, Heading, Listing, Prose, Table, rows_of

MOST_BARS = 40
_MOST_CLASS_COLUMNS = 8


def _shuffled_meaning(model: Model, result: Importance, own_rows: bool) -> tuple[str, str]:
    task = model.task
    rows = f"the {result.rows:,} rows given"
    if own_rows:
        rows = f"its {model.held_out_names[1]} rows" if model.oob else "its training rows"
    over = f" ({result.shuffles} shuffles)" if result.shuffles > 1 else ""
    r_name = "MeanDecreaseAccuracy" if isinstance(task, Classification) else "%IncMSE"
    whose, loss = "the model's", task.squared_error_name
    scaled = f"R's {r_name}, which measures single trees"
    impurity = f"the fall in {task.impurity_name} from its splits"
    if result.measure == "tree":
        whose, loss = "a tree's", task.counted_loss_name
        scaled = f"that over its standard error (R's {r_name})"
    elif not trees_predict_alone(model):
        scaled, impurity = "that over its standard error", "the mean gain of its splits"
    note = (
        f"importance is the rise in {whose} {loss} on {rows} when the feature is shuffled{over}. "
        f"scaled is {scaled}."
    )
    if not np.isnan(result.impurity).all():
        note += f" impurity is {impurity}."
    return f"rise in {loss}", note


def _meaning(model: Model, result: Importance, own_rows: bool) -> tuple[str, str]:
    """The axis label, and a note on the columns."""
    if result.measure != "splits":
        return _shuffled_meaning(model, result, own_rows)
    if isinstance(model.predictor, Cart):
        return (
            "rpart's score",
            "importance adds the gains of a feature's splits to its share of those it stands in "
            "for as a surrogate. scaled is in percent.",
        )
    label = "mean gain of its splits"
    if trees_predict_alone(model):
        label = f"fall in {model.task.impurity_name}"
    return (
        label,
        "This model has no out-of-bag rows at hand, so only its splits are counted. "
        "Pass --data to shuffle.",
    )


def importance_blocks(
    model: Model,
    label: str,
    result: Importance,
    table: Columns,
    own_rows: bool,
    members: dict[str, list[str]],
    ignore_option: str,
) -> list[Block]:
    names, (axis, note) = list(table["feature"][:MOST_BARS]), _meaning(model, result, own_rows)
    digits = {"importance": 4, "std_error": 3, "scaled": 3, "impurity": 4}
    shown = {head: np.array(table[head][:MOST_BARS]) for head in digits}
    if result.errors is None:
        del shown["std_error"]
    if np.isnan(result.impurity).all():
        del shown["impurity"]
    rows = rows_of(names, *(aligned(shown[head], digits[head]) for head in shown))
    title = f"{label}: importance for {model.task.target}"
    if "class" in table:
        title += f" = {table['class'][0]}"
    bars = Bars(title, axis, names, shown["importance"], errors=shown.get("std_error"))
    heads = ["feature", *(head.replace("_", " ") for head in shown)]
    blocks: list[Block] = [Heading(title), Table(heads, rows, "<" + ">" * len(shown), bars)]

    classes = [name for name in model.schema.classes if f"importance_{name}" in table]
    if 0 < len(classes) <= _MOST_CLASS_COLUMNS:
        scores = np.column_stack([table[f"importance_{name}"][:MOST_BARS] for name in classes])
        texts = np.reshape(aligned(scores.ravel(), 3), scores.shape).tolist()
        rows = [[name, *row] for name, row in zip(names, texts, strict=True)]
        by_class = Table(["feature", *classes], rows, "<" + ">" * len(classes), short_names=True)
        blocks += [Heading("By true class"), by_class]
    if limited := [name for name in names if name in result.limited]:
        note += (
            f" For {listed(limited)}, the rise is that of shuffling closely related features "
            "together, which is lower."
        )
    if len(table["feature"]) > MOST_BARS:
        note += (
            f" The first {MOST_BARS} of {len(table['feature']):,} are shown; --format csv has all."
        )
    if groups := [[name, ", ".join(members[name])] for name in names if name in members]:
        blocks.append(Table(["group", "features"], groups, "<w", short_names=True))
    return [*blocks, Prose(note), *_droppable(model, result, ignore_option)]


def _droppable(model: Model, result: Importance, ignore_option: str) -> list[Block]:
    if not result.needless:
        return []
    subject = f"{len(result.needless):,} of the {len(model.schema.features):,} features"
    reason = "no split uses them"
    if result.measure != "splits":
        reason = (
            f"shuffling them all together adds under {SHARE_OF_LOSS:.0%} to the "
            f"{model.task.squared_error_name}"
        )
    advice = f"{subject} could be dropped at no measurable cost: {reason}. To fit without them, add"
    return [Prose(advice), Listing.plain([ignore_option])]
