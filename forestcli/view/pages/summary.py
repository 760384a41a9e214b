"""A model's columns, settings and tree sizes."""

from typing import Any

import numpy as np

from forestcli.arrays import Columns, Ints
from forestcli.model.model import Model
from forestcli.view.figures import rounded
from forestcli.view.page import Block, Table, facts
from forestcli.view.pages.common import model_heading


def columns_table(columns: Columns) -> Table:
    rows = [
        [name or "(unnamed)", role, kind, f"{missing:,}" if missing else "", detail]
        for name, role, kind, missing, detail in zip(*columns.values(), strict=True)
    ]
    return Table(list(columns), rows, "<<<>w")


def summary_blocks(
    model: Model, label: str, settings: dict[str, Any], columns: Columns, sizes: dict[str, Ints]
) -> list[Block]:
    spread = [
        [name, *(rounded(float(f(values))) for f in (np.min, np.mean, np.max))]
        for name, values in sizes.items()
    ]
    return [
        model_heading(model, label),
        facts([(name.replace("_", " "), str(value).lower()) for name, value in settings.items()]),
        columns_table(columns),
        Table(["per tree", "least", "mean", "most"], spread, "<>>>"),
    ]
