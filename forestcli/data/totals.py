"""Catch a spreadsheet's totals row before it passes for data."""

import re
from collections.abc import Sequence

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.blocks import Block, TextBlock
from forestcli.data.reader import Reader
from forestcli.data.schema import Column
from forestcli.errors import InputError

_TOTAL_LABEL = re.compile(
    r"(?i)((grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale|合计|合計):?"
)
_MEAN_LABEL = re.compile(r"(?i)(average|avg|mean):?")
_FEWEST_TERMS, _FEWEST_LABELLED_TERMS = 10, 3


def _is_sum(values: Floats, labelled: bool) -> bool:
    last, earlier = values[-1], values[:-1]
    if labelled:
        fewest, reach = _FEWEST_LABELLED_TERMS, np.inf
    else:
        # A real row is hardly ever both the sum and far beyond every other.
        fewest, reach = _FEWEST_TERMS, abs(last) / 2
    if (np.abs(earlier[:100]) >= reach).any():  # spares most columns a full pass
        return False
    sizes = np.abs(earlier)
    return bool(
        np.count_nonzero(sizes > 0) >= fewest
        and np.nanmax(sizes) < reach
        and abs(np.nansum(earlier) - last) <= 1e-6 * abs(last)
    )


def _is_mean(values: Floats) -> bool:
    last, earlier = values[-1], values[:-1][~np.isnan(values[:-1])]
    if len(earlier) < _FEWEST_TERMS or last in earlier:
        return False
    return bool(abs(earlier.mean() - last) <= earlier.std() / 100)


def refuse_footer(reader: Reader, columns: Sequence[tuple[Column, Floats]], last: Block) -> None:
    """Of a whole file's columns. Chance matches a few, so half of the row's numbers must match."""
    if not isinstance(last, TextBlock):
        return
    cells = [str(cell or "").strip() for cell in last.last_row()]
    # A word that other rows hold too is a level, as in Poor, Average and Good.
    levels = {
        column.text(values[-1]).casefold()
        for column, values in columns
        if column.kind == "category" and values[-1] in values[:-1]
    }
    words = [cell for cell in cells if cell.casefold() not in levels]
    filled = [
        values for column, values in columns if column.kind == "number" and abs(values[-1]) > 0
    ]
    labelled = any(map(_TOTAL_LABEL.fullmatch, words))
    with np.errstate(all="ignore"):
        matches = sum(_is_sum(values, labelled) for values in filled)
        if any(map(_MEAN_LABEL.fullmatch, words)):
            means = sum(map(_is_mean, filled))
            if means > 1 or not all(cells):
                matches += means
    if matches and 2 * matches >= len(filled):
        line = int(last.lines[-1])
        raise InputError(
            f"The numbers at {reader.place(line)} are totals or means of the rows above. "
            f"Pass --drop-lines {line} to read the file without that line."
        )
