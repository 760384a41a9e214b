"""One tree, as rpart's listing or as a diagram."""

import numpy as np

from forestcli.explain.outline import Entry
from forestcli.model.model import Model
from forestcli.view import palette, r_format
from forestcli.view.figures import digits_to_tell_apart, percent, rounded
from forestcli.view.page import Block, Box, Diagram, Listing, Prose, Span
from forestcli.view.pages.rpart import n_line, side_label

_MOST_BOXES = 63


def _class_of(model: Model, entry: Entry) -> int | None:
    return int(entry.answer) if model.task.n_classes and not entry.margin else None


def _value_texts(model: Model, entries: list[Entry], digits: int) -> list[str]:
    classes = model.schema.classes
    if _class_of(model, entries[0]) is None:
        return r_format.signif_column((entry.values[0] for entry in entries), digits)
    shares = np.concatenate([entry.values for entry in entries])
    if len(classes) <= 4:
        texts = r_format.column(shares, digits, digits)
    else:
        texts = [r_format.general(share, 2) for share in shares]
    rows = (texts[start : start + len(classes)] for start in range(0, len(texts), len(classes)))
    return [
        f"{classes[int(entry.answer)]} ({' '.join(row)})"
        for entry, row in zip(entries, rows, strict=True)
    ]


def listing(model: Model, entries: list[Entry], labels: list[str], digits: int) -> Listing:
    risks = [f" {text}" for text in r_format.signif_column((e.risk for e in entries), digits)]
    legend = "node), split, n, deviance, yval"
    if margin := entries[0].margin:
        legend, risks = f"node), split, n, what it adds to {margin}", [""] * len(entries)
    elif model.task.n_classes:
        legend = "node), split, n, loss, yval, (yprob)"
    lines: list[list[Span]] = [
        [(n_line(model), "")],
        [],
        [(legend, "dim")],
        [("      * denotes terminal node", "dim")],
        [],
    ]
    numbers = r_format.justified([str(entry.id) for entry in entries], ">")
    for entry, number, label, risk, value in zip(
        entries, numbers, labels, risks, _value_texts(model, entries, digits), strict=True
    ):
        colour = palette.series_hex(_class_of(model, entry) or 0)
        lines.append(
            [
                ("  " * entry.depth + number + ") ", "dim"),
                (label, "bold"),
                (f" {entry.n}{risk} ", ""),
                (value, f"bold {colour}" if entry.is_leaf else colour),
                (" *" if entry.is_leaf else "  ", "bold"),
            ]
        )
    return Listing(lines)


def _legend(model: Model, root: Entry) -> str:
    task = model.task
    if root.margin:
        return f"A box's value is added to {root.margin}"
    if not task.n_classes:
        return ""
    return f"p is the probability of {task.positive_name or 'the class that its box names'}"


def diagram_of(model: Model, entries: list[Entry], title: str, digits: int = 3) -> Diagram:
    classes, means = model.schema.classes, [entry.values[0] for entry in entries]
    low, span = min(means), np.ptp(means) or 1
    value_digits = digits_to_tell_apart(means, digits)
    place = {entry.id: position for position, entry in enumerate(entries)}
    positive = model.task.positive
    boxes = []
    for entry in entries:
        label = _class_of(model, entry)
        if label is None:
            sign = "+" if entry.margin and entry.answer > 0 else ""
            lines = [sign + rounded(entry.values[0], value_digits)]
            shade = (entry.values[0] - low) / span
        else:
            shade = entry.values[label if positive is None else positive]
            lines = [classes[label], f"p={shade:.{max(digits - 1, 1)}f}"]
        lines.append(f"n={entry.n} {percent(entry.weight / entries[0].weight, 0)}")
        condition = ""
        if entry.reached_by:
            condition = side_label(model, entry.reached_by, entry.id % 2, digits, spaced=True)
        children = [place[child] for child in (2 * entry.id, 2 * entry.id + 1) if child in place]
        boxes.append(
            Box(lines, float(shade), label, condition, children, not (children or entry.is_leaf))
        )
    return Diagram(title, boxes, _legend(model, entries[0]))


def drawable_depth(model: Model, index: int) -> int | None:
    """The depth to which a large tree can be drawn; None if all of it can."""
    boxes = np.cumsum(np.bincount(model.trees.depths(index)))
    return None if boxes[-1] <= _MOST_BOXES else int(np.count_nonzero(boxes <= _MOST_BOXES)) - 1


def diagram_blocks(
    model: Model, index: int, entries: list[Entry], title: str, digits: int
) -> list[Block]:
    blocks: list[Block] = [diagram_of(model, entries, f"{title}: {model.task.target}", digits)]
    if hidden := int(model.trees.sizes[index]) - len(entries):
        depth = max(entry.depth for entry in entries)
        blocks.append(
            Prose(f"{hidden:,} nodes below depth {depth} are not drawn; --depth shows more.")
        )
    return blocks
