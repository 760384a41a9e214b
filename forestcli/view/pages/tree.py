"""One tree, as rpart's listing or as a diagram."""

import numpy as np

from forestcli.explain.outline import Entry, outline
from forestcli.model.model import Model, Training
from forestcli.view import palette, r_format
from forestcli.view.figures import digits_to_tell_apart, percent, rounded
from forestcli.view.page import Block, Box, Diagram, Listing, Page, Prose, Span, columns_of
from forestcli.view.pages.rpart import n_line, side_label, tree_warnings

_MOST_BOXES = 63
_HEADS = ["node", "split", "n", "deviance", "yval", "leaf"]


def _value_texts(model: Model, entries: list[Entry], digits: int) -> list[str]:
    classes = model.schema.classes
    if not classes:
        return r_format.signif_column((entry.values[0] for entry in entries), digits)
    shares = np.concatenate([entry.values for entry in entries])
    texts = (
        r_format.column(shares, digits, digits)
        if len(classes) <= 4
        else [r_format.general(s, 2) for s in shares]
    )
    rows = (texts[start : start + len(classes)] for start in range(0, len(texts), len(classes)))
    return [
        f"{classes[entry.label or 0]} ({' '.join(row)})"
        for entry, row in zip(entries, rows, strict=True)
    ]


def _listing(model: Model, entries: list[Entry], labels: list[str], digits: int) -> Listing:
    legend = (
        "node), split, n, loss, yval, (yprob)"
        if model.schema.classes
        else "node), split, n, deviance, yval"
    )
    lines: list[list[Span]] = [
        [(n_line(model), "")],
        [],
        [(legend, "dim")],
        [("      * denotes terminal node", "dim")],
        [],
    ]
    numbers = r_format.justified([str(entry.id) for entry in entries], ">")
    risks = r_format.signif_column((entry.risk for entry in entries), digits)
    for entry, number, label, risk, value in zip(
        entries, numbers, labels, risks, _value_texts(model, entries, digits), strict=True
    ):
        colour = palette.hex_code(palette.series_colour(entry.label or 0))
        lines.append(
            [
                ("  " * entry.depth + number + ") ", "dim"),
                (label, "bold"),
                (f" {entry.n} {risk} ", ""),
                (value, f"bold {colour}" if entry.is_leaf else colour),
                (" *" if entry.is_leaf else "  ", "bold"),
            ]
        )
    return Listing(lines)


def diagram_of(model: Model, entries: list[Entry], title: str, digits: int = 3) -> Diagram:
    classes, means = model.schema.classes, [entry.values[0] for entry in entries]
    low, span = min(means), np.ptp(means) or 1
    value_digits = digits_to_tell_apart(means, digits)
    place = {entry.id: position for position, entry in enumerate(entries)}
    boxes = []
    for entry in entries:
        if entry.label is None:
            lines, shade = [rounded(entry.values[0], value_digits)], (entry.values[0] - low) / span
        else:
            shade = entry.values[entry.label]
            lines = [classes[entry.label], f"p={shade:.{max(digits - 1, 1)}f}"]
        lines.append(f"n={entry.n} {percent(entry.weight / entries[0].weight, 0)}")
        condition = (
            side_label(model, entry.reached_by, entry.id % 2, digits, spaced=True)
            if entry.reached_by
            else ""
        )
        children = [place[child] for child in (2 * entry.id, 2 * entry.id + 1) if child in place]
        boxes.append(
            Box(
                lines,
                float(shade),
                entry.label,
                condition,
                children,
                not (children or entry.is_leaf),
            )
        )
    return Diagram(title, boxes)


def drawable_depth(model: Model, index: int) -> int | None:
    """The depth to which a large tree can be drawn; None if all of it can."""
    boxes = np.cumsum(np.bincount(model.trees.depths(index)))
    return None if boxes[-1] <= _MOST_BOXES else int(np.count_nonzero(boxes <= _MOST_BOXES)) - 1


def tree_page(
    model: Model,
    label: str,
    index: int = 0,
    training: Training | None = None,
    diagram: bool = False,
    digits: int | None = None,
    depth: int | None = None,
) -> Page:
    cut_at = drawable_depth(model, index) if diagram and depth is None else depth
    entries = outline(model, index, training, cut_at)
    labels = [
        side_label(model, e.reached_by, e.id % 2, digits or 7) if e.reached_by else "root"
        for e in entries
    ]
    blocks: list[Block]
    if diagram:
        which = f", tree {index + 1}" if model.kind == "forest" else ""
        blocks = [
            diagram_of(model, entries, f"{label}{which}: {model.schema.target.name}", digits or 3)
        ]
        if hidden := int(model.trees.sizes[index]) - len(entries):
            blocks.append(
                Prose(f"{hidden:,} nodes below depth {cut_at} are not drawn; --depth shows more.")
            )
    else:
        blocks = [_listing(model, entries, labels, digits or 7)]
    classes = model.schema.classes
    rows = [
        [
            e.id,
            text,
            e.n,
            float(e.risk),
            float(e.values[0]) if e.label is None else classes[e.label],
            e.is_leaf,
            *e.values[: len(classes)].tolist(),
        ]
        for e, text in zip(entries, labels, strict=True)
    ]
    table = columns_of(_HEADS + [f"prob_{name}" for name in classes], rows)
    return Page(blocks, table, {"model": label}, tree_warnings(model))
