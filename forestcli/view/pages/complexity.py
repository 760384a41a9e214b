"""The cost-complexity table and its plot."""

import numpy as np

from forestcli.model.model import Model
from forestcli.model.records import CpTable
from forestcli.view import r_format
from forestcli.view.figures import rounded
from forestcli.view.page import Axis, Block, Chart, Listing, Page, Prose, Series, Table
from forestcli.view.pages.common import model_heading
from forestcli.view.pages.rpart import cp_columns, cp_lines, n_line, tree_warnings

_MOST_PLOTTED = 60


def _cart_report(model: Model) -> Listing:
    assert model.cart
    trees, risk, n = model.trees, model.cart.risks[0], model.origin.rows
    used = sorted(
        {model.schema.names[feature] for feature in trees.features[trees.is_split]}, key=str.encode
    )
    total, mean = (r_format.column([value], 5)[0] for value in (risk, risk / n))
    lines = [
        "",
        f"{model.task.capitalize()} tree:",
        "Variables actually used in tree construction:",
    ]
    lines += [
        *r_format.text_vector(used),
        "",
        f"Root node error: {total}/{n} = {mean}",
        "",
        n_line(model),
        "",
    ]
    return Listing.plain(lines + cp_lines(model, 5))


def _forest_report(model: Model, label: str, table: CpTable) -> list[Block]:
    measured = len(table.xerror) > 0
    rows = [
        [f"{cp:.3g}", f"{size:,.1f}", f"{error:.5f}"]
        for cp, size, error in zip(table.cp, table.nsplit, table.rel_error, strict=True)
    ]
    for number, row in enumerate(rows if measured else ()):
        marks = [
            mark
            for mark, chosen in (("1se", table.one_se_row), ("min", table.best_row))
            if chosen == number
        ]
        row += [f"{table.xerror[number]:.5f}", f"{table.xstd[number]:.5f}", ", ".join(marks)]
    heads = ["CP", "splits per tree", "rel error", "OOB error", "std error", "rule"][: len(rows[0])]
    guess = "the commonest class" if model.schema.classes else "the mean"
    return [
        model_heading(model, label),
        Table(heads, rows, ">>>>><"[: len(heads)]),
        Prose(f"Errors are relative to always predicting {guess}."),
    ]


def _chart(model: Model, table: CpTable) -> Chart:
    spread = (
        np.linspace(0, len(table.cp) - 1, min(len(table.cp), _MOST_PLOTTED)).round().astype(int)
    )
    measured = len(table.xerror) > 0
    rows = np.union1d(spread, [table.best_row, table.one_se_row]) if measured else spread
    x = np.arange(float(len(rows)))
    name = "cross-validated" if model.cart else "out of bag"
    series = [Series(x, table.rel_error[rows], "training", colour=-1)]
    if measured:
        series = [
            Series(x, table.xerror[rows]),
            Series(
                x,
                table.xerror[rows],
                f"{name}, with standard error",
                "points",
                errors=table.xstd[rows],
            ),
            Series(
                np.array([-0.5, len(x) - 0.5]),
                np.full(2, table.one_se_limit),
                "best + 1 SE",
                "dotted",
                1,
            ),
        ]
    sizes = Axis(
        "splits" if model.cart else "splits per tree",
        names=[rounded(size, 2) for size in table.nsplit[rows]],
    )
    return Chart(
        "Error by size of tree",
        Axis("cp", names=[f"{cp:.2g}" for cp in table.cp[rows]]),
        Axis("relative error"),
        series,
        top=sizes,
    )


def cp_page(model: Model, label: str, table: CpTable, plot: bool) -> Page:
    blocks: list[Block] = (
        [_cart_report(model)] if model.cart else _forest_report(model, label, table)
    )
    if plot:
        blocks.append(_chart(model, table))
        if len(table.xerror):
            row = table.one_se_row
            blocks.append(
                Prose(
                    f"The 1-SE rule keeps {rounded(table.nsplit[row])} of "
                    f"{rounded(table.nsplit[-1])} splits (cp {rounded(table.cp[row], 5)})."
                )
            )
    return Page(blocks, cp_columns(table), {"model": label}, tree_warnings(model))
