"""Catch a spreadsheet's totals row before it passes for data."""

import re

import numpy as np

from forestcli.arrays import Floats, side_by_side
from forestcli.data.blocks import Block
from forestcli.data.reader import Reader
from forestcli.errors import InputError

_TOTAL_LABEL = re.compile(
    r"\s*((grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale|合计|合計):?\s*", re.IGNORECASE
)
_MEAN_LABEL = re.compile(r"\s*(average|avg|mean):?\s*", re.IGNORECASE)
_SUM_TOLERANCE, _MEAN_TOLERANCE = 1e-6, 1e-3
_ROWS_COUNTED = 1000  # only whether a sum has a few terms matters, and the first rows can tell


def _last_cells(block: Block) -> list[str]:
    return [str(cell or "") for cell in block.last_row()]


def _is_labelled(block: Block, label: re.Pattern[str]) -> bool:
    return any(map(label.fullmatch, _last_cells(block)))


def _column_sums(numbers: Floats) -> Floats:
    sums = numbers.sum(axis=0)
    return np.nansum(numbers, axis=0) if np.isnan(sums).any() else sums


class TotalsGuard:
    """Sums the numbers as they pass, and compares each block's last row with all before it."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._rows = reader, 0
        self._sums: Floats | float = 0.0
        self._terms: Floats | float = 0.0

    def check(self, numbers: Floats, block: Block) -> None:
        """numbers are the rows since the last call, and end with the block's last."""
        last, earlier = numbers[-1], numbers[:-1]
        counted, filled = earlier[:_ROWS_COUNTED], np.abs(last) > 0
        with np.errstate(all="ignore"):
            rows, sums = self._rows + len(earlier), self._sums + _column_sums(earlier)
            terms = self._terms + np.count_nonzero((counted > 0) | (counted < 0), axis=0)
            is_sum = (terms >= 3) & filled & np.isclose(last, sums, _SUM_TOLERANCE, 0)
            is_mean = (terms >= 3) & np.isclose(last * rows, sums, _MEAN_TOLERANCE, 0)
            self._rows = rows + 1
            self._sums = sums + np.nan_to_num(last)
            self._terms = terms + filled
        is_total = is_sum.any() and _is_convincing(is_sum.sum(), filled.sum(), terms.max(), block)
        if is_total or (is_mean.any() and _is_labelled(block, _MEAN_LABEL)):
            line = int(block.lines[-1])
            raise InputError(
                f"The numbers at {self._reader.place(line)} are totals or means of the rows above. "
                f"Delete that line, or pass --drop-lines {line}."
            )


def _is_convincing(sums: int, numbers: int, terms: int, block: Block) -> bool:
    if _is_labelled(block, _TOTAL_LABEL):
        return True
    # A few small numbers can add up to the next by chance.
    has_blank = not all(_last_cells(block))
    return terms >= 10 and (sums > 2 or (sums == numbers and (sums > 1 or has_blank)))


def _ends_in_its_sum(column: Floats) -> bool:
    total = _column_sums(column[:-1])
    return bool(0 < abs(total) * _SUM_TOLERANCE >= abs(total - column[-1]))


def refuse_footer(reader: Reader, columns: list[Floats], last_block: Block) -> None:
    """The same for whole columns, after a quick look that spares most tables the copy."""
    columns = [column for column in columns if not np.isnan(column[-1])]
    with np.errstate(all="ignore"):
        suspicious = any(map(_ends_in_its_sum, columns)) or _is_labelled(last_block, _MEAN_LABEL)
    if columns and suspicious:
        TotalsGuard(reader).check(side_by_side(columns), last_block)
