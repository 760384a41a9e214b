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


class TotalsGuard:
    """Sums the numbers as they pass, and compares each block's last row with all before it."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._sums: Floats | float = 0.0
        self._terms: Floats | float = 0.0

    def check(self, numbers: Floats, block: Block) -> None:
        """numbers are the rows since the last call, and end with the block's last."""
        last, earlier = numbers[-1], numbers[:-1]
        with np.errstate(all="ignore"):
            sums = earlier.sum(axis=0)
            sums = self._sums + (np.nansum(earlier, axis=0) if np.isnan(sums).any() else sums)
            # Only whether a sum has a few terms matters, and the first rows can tell.
            terms = self._terms + (np.abs(earlier[:1000]) > 0).sum(axis=0)
            is_sum = (terms >= 3) & (last != 0) & np.isclose(last, sums, rtol=1e-6, atol=0)
            self._sums, self._terms = sums + np.nan_to_num(last), terms + (np.abs(last) > 0)
        if is_sum.any() and self._is_convincing(
            is_sum.sum(), (np.abs(last) > 0).sum(), terms.max(), block
        ):
            line = int(block.lines[-1])
            raise InputError(
                f"The numbers at {self._reader.place(line)} are the totals of the rows above. "
                f"Delete that line, or pass --drop-lines {line}."
            )

    def _is_convincing(self, sums: int, numbers: int, terms: int, block: Block) -> bool:
        cells = [series[-1] or "" for series in block.text(range(len(self._reader.names)))]
        if any(_LABEL.fullmatch(cell) for cell in cells):
            return True
        # A few small numbers can add up to the next by chance.
        return terms >= 10 and (sums > 2 or (sums == numbers and (sums > 1 or not all(cells))))
