"""The training rows nearest to each row."""

import numpy as np

from forestcli.arrays import Columns
from forestcli.view.figures import aligned
from forestcli.view.page import Block, Heading, Prose, Table

_MOST_LINES = 1_000


def similar_blocks(table: Columns, target: str) -> list[Block]:
    rows, training_rows, proximities, targets, *kept = (c[:_MOST_LINES] for c in table.values())
    is_first = np.diff(rows, prepend=0) != 0
    columns = [
        *(np.where(is_first, [str(cell or "") for cell in cells], "") for cells in [rows, *kept]),
        map(str, training_rows),
        [f"{proximity:.3f}" for proximity in proximities],
        aligned(targets) if np.asarray(targets).dtype == float else targets,
    ]
    heads = ["row", *list(table)[4:], "training row", "proximity", target]
    lines = [list(map(str, line)) for line in zip(*columns, strict=True)]
    remark = "Proximity is the share of trees in which two rows end in the same leaf."
    if len(table["row"]) > _MOST_LINES:
        remark += (
            f" These are the first {_MOST_LINES:,} of {len(table['row']):,} pairs: choose rows "
            "with --row, or get all with --format csv."
        )
    align = ">" + "<" * len(kept) + ">>>"
    return [Heading("The most similar training rows"), Table(heads, lines, align), Prose(remark)]
