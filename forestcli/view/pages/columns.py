"""What was made of each column of a training file."""

from collections.abc import Sequence
from typing import Any

from forestcli.data.schema import Column, Schema
from forestcli.model.profile import MISSING, Profile
from forestcli.phrases import counted, listed
from forestcli.view.page import Page, Table, columns_of
from forestcli.view.screen import shortened

_HEADS = ["column", "role", "type", "missing", "detail"]


def _levels(column: Column) -> str:
    examples = [shortened(level, 16) for level in column.levels[:4]]
    if len(column.levels) > len(examples):
        examples.append("...")
    return f"{counted(len(column.levels), 'level')}: {', '.join(examples)}"


def _detail(column: Column, low: float, high: float) -> str:
    if column.kind == "category":
        return _levels(column)
    if not low <= high:
        return column.unit
    ends = map(column.text if column.kind == "date" else lambda end: f"{end:.10g}", (low, high))
    order = {"dmy": " (read day first)", "mdy": " (read month first)"}.get(column.date_order, "")
    return f"{' to '.join(ends)} {column.unit}".rstrip() + order


def describe_columns(
    schema: Schema, profile: Profile, left_out: Sequence[Sequence[str]]
) -> list[dict[str, Any]]:
    target = schema.target
    task = f"classification; {_levels(target)}" if schema.classes else "regression"
    rows: list[list[Any]] = [
        [target.name, "target", target.kind, 0, task + f"; {target.unit}" * bool(target.unit)]
    ]
    for column, bins, extremes in zip(schema.features, profile.bins, profile.extremes, strict=True):
        rows.append(
            [column.name, "feature", column.kind, int(bins[MISSING]), _detail(column, *extremes)]
        )
    rows += [[name, "left out", "", None, reason] for name, reason in left_out]
    return [dict(zip(_HEADS, row, strict=True)) for row in rows]


def columns_table(columns: list[dict[str, Any]]) -> Table:
    rows = [
        [
            c["column"] or "(unnamed)",
            c["role"],
            c["type"],
            f"{c['missing']:,}" if c["missing"] else "",
            c["detail"],
        ]
        for c in columns
    ]
    return Table(_HEADS, rows, "<<<>w")


def columns_page(columns: list[dict[str, Any]]) -> Page:
    return Page(
        [columns_table(columns)], columns_of(_HEADS, [list(column.values()) for column in columns])
    )


def column_notes(schema: Schema, left_out: Sequence[Sequence[str]]) -> list[str]:
    """The same in a few lines."""
    notes = []
    for kind, plural in (("number", "Numbers"), ("date", "Dates"), ("category", "Categories")):
        if names := [column.name for column in schema.features if column.kind == kind]:
            notes.append(f"{plural}: {listed(names, 12)}")
    for reason in dict.fromkeys(reason for _, reason in left_out):
        notes.append(
            f"Left out ({reason}): {listed([name for name, why in left_out if why == reason], 12)}"
        )
    return notes
