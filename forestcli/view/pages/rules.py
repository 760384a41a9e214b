"""Rules, rule lists and patterns."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from forestcli.arrays import Columns
from forestcli.model.model import Model
from forestcli.model.rule_list import RuleList
from forestcli.model.task import Classification, Task
from forestcli.view.figures import aligned, digits_to_tell_apart, percent, rounded
from forestcli.view.page import Block, Heading, Prose, Table, facts, rows_of
from forestcli.view.pages.common import loss_text


def _shares(values: Iterable[float]) -> list[str]:
    return ["-" if np.isnan(value) else f"{value:.3f}" for value in values]


def _laid_out(table: Columns, figures: dict[str, list[str]]) -> Table:
    texts = {head: list(map(str, column)) for head, column in table.items()}
    for head in table.keys() & {"freq", "err", "support", "confidence"}:
        texts[head] = _shares(table[head])
    texts |= figures
    align = "".join({"condition": "w", "pred": "<"}.get(head, ">") for head in table)
    return Table(list(table), rows_of(*texts.values()), align, wrap_before="and ")


def rules_table(task: Task, table: Columns) -> Table:
    """Of rules, or of patterns."""
    if "err" not in table or isinstance(task, Classification):
        return _laid_out(table, {})
    pred = aligned(table["pred"], digits_to_tell_apart(table["pred"], 4))
    return _laid_out(table, {"err": aligned(table["err"]), "pred": pred})


def segments_page(table: Columns, figures: dict[str, Any]) -> list[Block]:
    heading = Heading(f"{figures['model']}: segments where {figures['outcome']} is high")
    if not len(table["rule"]):
        return [heading, Prose("No group of rows stands out by more than chance would explain.")]
    lifts = ["-" if np.isnan(lift) else f"{lift:.2f}" for lift in table["lift"]]
    note = (
        f"Each is measured alone, {figures['measured']}. "
        f"lift is its rate over that of all these rows, {rounded(figures['overall_rate'], 3)}."
    )
    return [
        heading,
        _laid_out(table, {"rate": aligned(table["rate"], 3), "lift": lifts}),
        Prose(note),
    ]


def stored_list_note(model: Model, listed: RuleList) -> Prose:
    note = (
        "A row takes the first rule that it matches. "
        f"freq and err are on the {model.origin.rows:,} training rows."
    )
    if listed.estimated_loss is not None:
        loss = loss_text(model.task, listed.estimated_loss)
        note += f" The list's {model.task.unit_loss_name} on new rows is estimated at {loss}."
    return Prose(note)


def comparison_facts(source: Model, figures: dict[str, Any], on_training: bool) -> Table:
    task, where = source.task, figures["measured"]
    agreement = f"R² {rounded(figures['agreement'], 3)}"
    if isinstance(task, Classification):
        agreement = percent(figures["agreement"])
    list_loss, source_loss = (loss_text(task, figures[key]) for key in ("list_loss", "source_loss"))
    source_where = figures["source_measured"]
    if on_training and not source.oob:
        source_where += ", so optimistic; pass fresh rows as --data"
    lines = [
        (
            f"List {task.unit_loss_name}",
            list_loss,
            where + ", so optimistic" if on_training else where,
        ),
        ("Agreement with the model", agreement, where),
        (f"Model {task.unit_loss_name}", source_loss, source_where),
    ]
    if figures["estimated_loss"] is not None:
        estimate = loss_text(task, figures["estimated_loss"])
        new = f"values of {source.schema.group}" if source.schema.group else "rows"
        lines.insert(0, (f"Estimated list {task.unit_loss_name}", estimate, f"on new {new}"))
    return facts(lines)
