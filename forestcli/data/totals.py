"""Catch a spreadsheet's totals row before it passes for data."""

import re

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.blocks import Block
from forestcli.data.reader import Reader
from forestcli.errors import InputError

_LABEL = re.compile(
    r"\s*((grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale|合计|合計):?\s*", re.IGNORECASE
)


_MEAN_LABEL = re.compile(r"\s*(average|avg|mean):?\s*", re.IGNORECASE)


class TotalsGuard:
    """Sums the numbers as they pass, and compares each block's last row with all before it."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._rows = reader, 0
        self._sums: Floats | float = 0.0
        self._terms: Floats | float = 0.0

    def check(self, numbers: Floats, block: Block) -> None:
        """numbers are the rows since the last call, and end with the block's last."""
        last, earlier = numbers[-1], numbers[:-1]
        self._rows += len(earlier)
        with np.errstate(all="ignore"):
            sums = earlier.sum(axis=0)
            sums = self._sums + (np.nansum(earlier, axis=0) if np.isnan(sums).any() else sums)
            # Only whether a sum has a few terms matters, and the first rows can tell.
            terms = self._terms + (np.abs(earlier[:1000]) > 0).sum(axis=0)
            is_sum = (terms >= 3) & (last != 0) & np.isclose(last, sums, rtol=1e-6, atol=0)
            self._sums, self._terms = sums + np.nan_to_num(last), terms + (np.abs(last) > 0)
            is_mean = (terms >= 3) & np.isclose(last * self._rows, sums, rtol=1e-3, atol=0)
        self._rows += 1
        is_total = is_sum.any() and self._is_convincing(
            is_sum.sum(), (np.abs(last) > 0).sum(), terms.max(), block
        )
        if is_total or (is_mean.any() and any(map(_MEAN_LABEL.fullmatch, self._last_cells(block)))):
            line = int(block.lines[-1])
            raise InputError(
                f"The numbers at {self._reader.place(line)} are totals or means of the rows above. "
                f"Delete that line, or pass --drop-lines {line}."
            )

    def _last_cells(self, block: Block) -> list[str]:
        return [str(cell or "") for cell in block.last_row()]

    def _is_convincing(self, sums: int, numbers: int, terms: int, block: Block) -> bool:
        cells = self._last_cells(block)
        if any(_LABEL.fullmatch(cell) for cell in cells):
            return True
        # A few small numbers can add up to the next by chance.
        return terms >= 10 and (sums > 2 or (sums == numbers and (sums > 1 or not all(cells))))


def could_be_footer(column: Floats) -> bool:
    """A quick look at one whole column, which spares most tables the full check."""
    last, total = column[-1], column[:-1].sum()
    total = np.nansum(column[:-1]) if np.isnan(total) else total
    return bool(min(abs(total - last), abs(total - last * (len(column) - 1))) <= 2e-3 * abs(total))
