"""Importance, with bars."""

import numpy as np

from forestcli.explain.importance import SINGLE_TREE_SHUFFLES, Importance
from forestcli.model.model import Model
from forestcli.view.figures import aligned
from forestcli.view.page import Bars, Block, Column, Heading, Page, Prose, Table
from forestcli.view.pages.common import loss_name

MOST_BARS = 40
_MOST_CLASS_COLUMNS = 8


def _meaning(model: Model, result: Importance, out_of_bag: bool) -> tuple[str, str]:
    """The axis label, and a note on the columns."""
    impurity = "Gini impurity" if model.schema.classes else "squared error"
    if result.errors is not None:
        rows = "its out-of-bag rows" if out_of_bag else f"the {result.rows:,} rows given"
        over = f" ({SINGLE_TREE_SHUFFLES} shuffles)" if len(model.trees) == 1 else ""
        r_name = "MeanDecreaseAccuracy" if model.schema.classes else "%IncMSE"
        return f"rise in {loss_name(model)}", (
            f"importance is the rise in a tree's {loss_name(model)} on {rows} when the feature is "
            f"shuffled{over}. scaled is that over its standard error (R's {r_name}). impurity is "
            f"the fall in {impurity} from its splits."
        )
    if model.cart:
        return (
            "rpart's score",
            "importance adds the gains of a feature's splits to its share of those it stands in "
            "for as a surrogate. scaled is in percent.",
        )
    return (
        f"fall in {impurity}",
        "This model has no out-of-bag rows at hand, so only its splits are counted. "
        "Pass --data to shuffle.",
    )


def importance_page(
    model: Model, label: str, result: Importance, out_of_bag: bool, chosen: int | None = None
) -> Page:
    classes, at = model.schema.classes, 0 if chosen is None else chosen + 1
    order = np.argsort(-result.scores[:, at], kind="stable")
    names, scores = [result.names[i] for i in order], result.scores[order]
    errors = np.full(len(order), np.nan) if result.errors is None else result.errors[order, at]
    numbers = {
        "importance": scores[:, at],
        "std_error": errors,
        "scaled": result.scaled[order, at],
        "impurity": result.impurity[order],
    }
    table: dict[str, Column] = {"feature": names, **numbers}
    by_class = result.errors is not None and bool(classes)
    if by_class and chosen is None:
        table |= {f"importance_{name}": scores[:, k + 1] for k, name in enumerate(classes)}
        table |= {f"scaled_{name}": result.scaled[order, k + 1] for k, name in enumerate(classes)}
    elif chosen is not None:
        table["class"] = [classes[chosen]] * len(names)

    shown = {
        head: values[:MOST_BARS] for head, values in numbers.items() if not np.isnan(values).all()
    }
    cells = zip(
        names,
        *(
            aligned(values, 3 if head in ("scaled", "std_error") else 4)
            for head, values in shown.items()
        ),
        strict=False,
    )
    axis, note = _meaning(model, result, out_of_bag)
    title = f"{label}: importance for {model.schema.target.name}" + (
        "" if chosen is None else f" = {classes[chosen]}"
    )
    bars = Bars(title, axis, names[:MOST_BARS], shown["importance"], errors=shown.get("std_error"))
    heads = ["feature", *(head.replace("_", " ") for head in shown)]
    blocks: list[Block] = [
        Heading(title),
        Table(heads, list(map(list, cells)), "<" + ">" * len(shown), bars),
    ]
    if by_class and chosen is None and len(classes) <= _MOST_CLASS_COLUMNS:
        texts = np.reshape(aligned(scores[:MOST_BARS, 1:].ravel(), 3), (-1, len(classes))).tolist()
        rows = [[name, *row] for name, row in zip(names, texts, strict=False)]
        blocks += [
            Heading("By true class"),
            Table(["feature", *classes], rows, "<" + ">" * len(classes), short_names=True),
        ]
    if len(names) > MOST_BARS:
        note += f" The first {MOST_BARS} of {len(names):,} are shown; --format csv has all."
    return Page([*blocks, Prose(note)], table, {"model": label})
