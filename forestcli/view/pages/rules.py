"""Rules, rule lists and patterns."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from forestcli.arrays import Columns
from forestcli.model.model import Model
from forestcli.model.task import Classification, Task
from forestcli.view.figures import aligned, digits_to_tell_apart, percent, rounded
from forestcli.view.page import Table, facts
from forestcli.view.pages.common import loss_text


def _shares(values: Iterable[float]) -> list[str]:
    return ["-" if np.isnan(value) else f"{value:.3f}" for value in values]


def rules_table(task: Task, table: Columns) -> Table:
    """Of rules, or of patterns."""
    texts = {head: list(map(str, column)) for head, column in table.items()}
    for head in table.keys() & {"freq", "err", "support", "confidence"}:
        texts[head] = _shares(table[head])
    if "err" in table and not isinstance(task, Classification):
        texts["err"] = aligned(table["err"])
        texts["pred"] = aligned(table["pred"], digits_to_tell_apart(table["pred"], 4))
    align = "".join({"condition": "w", "pred": "<"}.get(head, ">") for head in table)
    return Table(list(table), list(map(list, zip(*texts.values(), strict=True))), align)


def comparison_facts(source: Model, figures: dict[str, Any], on_training: bool) -> Table:
    task, kind, where = source.task, source.predictor.kind, figures["measured"]
    agreement = f"R² {rounded(figures['agreement'], 3)}"
    if isinstance(task, Classification):
        agreement = percent(figures["agreement"])
    list_loss, source_loss = (loss_text(task, figures[key]) for key in ("list_loss", "source_loss"))
    return facts(
        [
            (
                f"List {task.loss_name}",
                list_loss,
                where + ", so optimistic" if on_training else where,
            ),
            (f"Agreement with the {kind}", agreement, where),
            (f"{kind.capitalize()} {task.loss_name}", source_loss, figures["source_measured"]),
        ]
    )
