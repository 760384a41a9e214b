"""What was made of each column of a training file."""

from collections.abc import Sequence
from typing import Any

from forestcli.arrays import Columns, columns_of
from forestcli.data.names import loosely
from forestcli.data.schema import Column, Schema
from forestcli.model.profile import MISSING, Profile
from forestcli.model.task import Task
from forestcli.phrases import counted, listed, quoted


def _levels(column: Column) -> str:
    examples = [level if len(level) <= 16 else level[:15] + "…" for level in column.levels[:4]]
    if len(column.levels) > len(examples):
        examples.append("...")
    return f"{counted(len(column.levels), 'level')}: {', '.join(examples)}"


def _detail(column: Column, low: float, high: float) -> str:
    if column.kind == "category":
        return _levels(column)
    if not low <= high:
        return column.unit
    if column.kind == "number":
        low, high = (float(f"{end:.10g}") for end in (low, high))
    order = {"dmy": " (read day first)", "mdy": " (read month first)"}.get(column.date_order, "")
    span = f"{column.text(low)} to {column.text(high)} {column.unit}".rstrip() + order
    return "from " + span if span.startswith("-") else span  # a spreadsheet would see a formula


def describe_columns(
    schema: Schema, task: Task, profile: Profile, left_out: Sequence[Sequence[str]]
) -> Columns:
    target = schema.target
    about = filter(None, [task.name, _levels(target) if target.levels else target.unit])
    rows: list[list[Any]] = [[target.name, "target", target.kind, 0, "; ".join(about)]]
    for column, bins, extremes in zip(schema.features, profile.bins, profile.extremes, strict=True):
        rows.append(
            [column.name, "feature", column.kind, int(bins[MISSING]), _detail(column, *extremes)]
        )
    if schema.exposure:
        rows.append([schema.exposure.name, "exposure", "number", 0, ""])
    rows += [[name, "left out", "", None, reason] for name, reason in left_out]
    return columns_of(["column", "role", "type", "missing", "detail"], rows)


def column_notes(schema: Schema, left_out: Sequence[Sequence[str]]) -> list[str]:
    """The same in a few lines."""
    notes = []
    for kind, plural in (
        ("number", "Numbers"),
        ("date", "Dates"),
        ("time", "Times of day"),
        ("category", "Categories"),
    ):
        if names := [column.name for column in schema.features if column.kind == kind]:
            notes.append(f"{plural}: {listed(names, 12)}")
    for column in (schema.target, *schema.features):
        if column.variants:
            variant = column.variants[0]
            level = next(own for own in column.levels if loosely(own) == loosely(variant))
            others = ", and likewise for others" if len(column.variants) > 1 else ""
            notes.append(
                f"In {quoted(column.name)}, {quoted(variant)} is read as {quoted(level)}{others}."
            )
    return notes + left_out_notes(left_out, 12)


def left_out_notes(left_out: Sequence[Sequence[str]], most_names: int) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out:
        by_reason.setdefault(reason, []).append(name)
    return [f"Left out ({why}): {listed(names, most_names)}" for why, names in by_reason.items()]
