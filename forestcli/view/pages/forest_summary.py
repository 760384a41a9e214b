"""A forest's settings, columns and tree sizes."""

import dataclasses

import numpy as np

from forestcli.model.model import Model
from forestcli.view.figures import rounded
from forestcli.view.page import Block, Page, Table, facts
from forestcli.view.pages.columns import columns_table, describe_columns
from forestcli.view.pages.common import model_heading


def forest_summary_page(model: Model, label: str) -> Page:
    settings = dataclasses.asdict(model.settings) if model.settings else {}
    leaves = (model.trees.sizes + 1) // 2
    depths = np.array([model.trees.depths(index).max() for index in range(len(model.trees))])
    sizes = {"leaves": leaves, "depth": depths}
    spread = [
        [name, *(rounded(f(values)) for f in (np.min, np.mean, np.max))]
        for name, values in sizes.items()
    ]
    columns = describe_columns(model.schema, model.profile, model.origin.left_out)
    blocks: list[Block] = [
        model_heading(model, label),
        facts([(name.replace("_", " "), str(value).lower()) for name, value in settings.items()]),
        columns_table(columns),
        Table(["per tree", "least", "mean", "most"], spread, "<>>>"),
    ]
    metrics = {"rows": model.origin.rows, **settings, "nodes": len(model.trees.nodes)}
    metrics |= {f"mean_{name}": values.mean() for name, values in sizes.items()}
    return Page.of_metrics(blocks, metrics, model=label, columns=columns)
