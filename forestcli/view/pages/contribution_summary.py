"""Which features move predictions most, and which way."""

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.schema import Column
from forestcli.explain.amounts import total_name
from forestcli.explain.summary import Summary
from forestcli.model.model import Model
from forestcli.phrases import counted
from forestcli.view.figures import aligned
from forestcli.view.page import Block, Heading, Prose, Swarm, Table, rows_of
from forestcli.view.pages.scales import level_name
from forestcli.view.screen import shortened

_MOST_LISTED, _MOST_DRAWN, _MOST_CLASSES = 20, 10, 6
_COMMON_LEVEL = 0.02
_NO_SIZE = 3


def _ranks(values: Floats) -> Floats:
    """From 0 for the lowest to 1 for the highest, with ties at their middle."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    middles = np.cumsum(counts) - counts / 2
    if len(middles) < 2:
        return np.full(len(values), 0.5)
    return ((middles - middles[0]) / np.ptp(middles))[places]


def _grades(column: Column, values: Floats) -> Ints:
    grades = np.full(len(values), _NO_SIZE)
    if column.kind != "category":
        known = ~np.isnan(values)
        grades[known] = np.digitize(_ranks(values[known]), [1 / 3, 2 / 3])
    return grades


def _extreme_levels(column: Column, values: Floats, amounts: Floats) -> str:
    levels, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    means = np.bincount(places, amounts) / counts
    common = np.flatnonzero(counts >= min(_COMMON_LEVEL * len(values), counts.max()))
    ends = [(common[means[common].argmax()], 1, "up"), (common[means[common].argmin()], -1, "down")]
    return ", ".join(
        f"{shortened(level_name(column, levels[level]), 14)} {way}"
        for level, sign, way in ends
        if sign * means[level] > 0
    )


def _direction(column: Column, summary: Summary, slot: int, feature: int) -> str:
    """In a few words, how a feature's contribution goes with its value."""
    if not (amounts := summary.amounts[:, slot, feature]).any():
        return ""
    if column.kind == "category":
        return _extreme_levels(column, summary.values[:, feature], amounts)
    subject = "higher" if column.kind == "number" else "later"
    words = {None: "", 0: "mixed", 1: f"{subject} raises it", -1: f"{subject} lowers it"}
    return words[summary.trend(slot, feature)]


def _output_blocks(model: Model, summary: Summary, slot: int) -> list[Block]:
    name, order = total_name(model, summary.outputs[slot]), summary.order[slot]
    listed = order[:_MOST_LISTED]
    columns = [model.schema.features[feature] for feature in listed]
    values, amounts = summary.values[:, listed].T, summary.amounts[:, slot, listed].T
    names = [column.name for column in columns]
    ways = [_direction(c, summary, slot, f) for c, f in zip(columns, listed, strict=True)]
    rows = rows_of(names, aligned(summary.mean_abs[slot, listed]), ways)
    blocks: list[Block] = [
        Heading(f"Contributions to {name}, over {counted(summary.rows, 'row')}"),
        Table(["feature", "mean size", "direction"], rows, "<>w"),
    ]
    if len(order) > len(listed):
        blocks.append(Prose(f"--format csv lists all {len(order):,} features."))
    drawn = int(np.clip(np.count_nonzero(summary.mean_abs[slot]), 1, _MOST_DRAWN))
    grades = np.array(list(map(_grades, columns[:drawn], values)))
    title, label = "How far the leading features move each row", f"contribution to {name}"
    return [*blocks, Swarm(title, label, names[:drawn], ways[:drawn], amounts[:drawn], grades)]


def summary_blocks(model: Model, summary: Summary) -> list[Block]:
    blocks = []
    for slot in range(min(len(summary.outputs), _MOST_CLASSES)):
        blocks += _output_blocks(model, summary, slot)
    if (more := len(summary.outputs) - _MOST_CLASSES) > 0:
        blocks.append(Prose(f"Of the classes, {more:,} more are not drawn. --class picks one."))
    return blocks
