"""The cost-complexity table and its plot."""

import numpy as np

from forestcli.model.cart import Cart
from forestcli.model.cp_table import CpTable
from forestcli.model.model import Model
from forestcli.view import r_format
from forestcli.view.figures import rounded
from forestcli.view.page import Axis, Block, Chart, Listing, Prose, Series, Table
from forestcli.view.pages.common import model_heading
from forestcli.view.pages.rpart import cp_lines, n_line

_MOST_PLOTTED = 60


def _cart_report(model: Model, cart: Cart) -> Listing:
    trees, risk, n = model.trees, cart.risks[0], model.origin.rows
    used = sorted(
        {model.schema.names[feature] for feature in trees.features[trees.is_split]}, key=str.encode
    )
    total, mean = (r_format.column([value], 5)[0] for value in (risk, risk / n))
    lines = [
        "",
        f"{model.task.title.capitalize()} tree:",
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
    return Listing.plain(lines + cp_lines(cart, 5))


def _levels(table: CpTable, digits: int) -> tuple[str, list[str]]:
    """What the table's rows differ in, and its values."""
    if table.rounds is None:
        return "cp", [f"{cp:.{digits}g}" for cp in table.cp]
    return "rounds", [str(count) for count in table.rounds]


def _forest_report(model: Model, label: str, table: CpTable) -> list[Block]:
    name, levels = _levels(table, 3)
    rows = [
        [level, f"{size:,.1f}", f"{error:.5f}"]
        for level, size, error in zip(levels, table.nsplit, table.rel_error, strict=True)
    ]
    heads, note = (
        [name.replace("cp", "CP"), "splits per tree", "rel error"],
        model.task.pruning_note,
    )
    if table.is_validated:
        heads += [f"{model.held_out_names[0]} error", "std error", "rule"]
        chosen = {"1se": table.one_se_row, "min": table.best_row}
        for number, row in enumerate(rows):
            marks = ", ".join(rule for rule, at in chosen.items() if at == number)
            row += [f"{table.xerror[number]:.5f}", f"{table.xstd[number]:.5f}", marks]
    else:
        note += " They are on training rows, so optimistic. Prune, then `evaluate` on fresh rows."
    return [model_heading(model, label), Table(heads, rows, ">>>>><"[: len(heads)]), Prose(note)]


def _chart(model: Model, table: CpTable) -> Chart:
    spread = (
        np.linspace(0, len(table.cp) - 1, min(len(table.cp), _MOST_PLOTTED)).round().astype(int)
    )
    measured = table.is_validated
    rows = np.union1d(spread, [table.best_row, table.one_se_row]) if measured else spread
    x = np.arange(float(len(rows)))
    name = model.held_out_names[1].replace("-of-", " of ")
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
        "splits" if isinstance(model.predictor, Cart) else "splits per tree",
        names=[rounded(size, 2) for size in table.nsplit[rows]],
    )
    level, levels = _levels(table, 2)
    return Chart(
        "Error by size of tree" if table.rounds is None else "Error by number of rounds",
        Axis(level, names=[levels[row] for row in rows]),
        Axis("relative error"),
        series,
        top=sizes,
    )


def cp_blocks(model: Model, label: str, table: CpTable, plot: bool) -> list[Block]:
    blocks: list[Block]
    if isinstance(model.predictor, Cart):
        blocks = [_cart_report(model, model.predictor)]
    else:
        blocks = _forest_report(model, label, table)
    if plot:
        blocks.append(_chart(model, table))
    if plot and table.is_validated and table.rounds is not None:
        kept_rounds, all_rounds = table.rounds[[table.one_se_row, -1]]
        blocks.append(Prose(f"The 1-SE rule keeps {kept_rounds:,} of {all_rounds:,} rounds."))
    elif plot and table.is_validated:
        kept, most = (rounded(table.nsplit[row]) for row in (table.one_se_row, -1))
        cp = rounded(table.cp[table.one_se_row], 5)
        blocks.append(Prose(f"The 1-SE rule keeps {kept} of {most} splits (cp {cp})."))
    return blocks
