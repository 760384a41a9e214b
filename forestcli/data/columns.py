"""Read the columns of a run of blocks, the quick way where that is safe."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.blocks import Block
from forestcli.data.cells import Cells
from forestcli.data.numbers import NumberReader
from forestcli.data.reader import Reader


@dataclass(frozen=True)
class ColumnReader:
    reader: Reader
    na: tuple[str, ...]
    number_reader: NumberReader

    def cells(
        self, blocks: Sequence[Block], positions: Sequence[int], rows: int | None = None
    ) -> list[Cells]:
        lines = np.concatenate([block.lines for block in blocks])
        parts = zip(*(block.text(positions, rows) for block in blocks), strict=True)
        return [
            Cells(
                self.reader.names[position],
                pl.concat(pieces).alias("cell"),
                lines,
                self.reader.place,
                self.na,
            )
            for position, pieces in zip(positions, parts, strict=True)
        ]

    def plain_numbers(
        self, blocks: Sequence[Block], positions: Sequence[int]
    ) -> tuple[Floats, list[int]]:
        """The columns' plainly written numbers, and the positions that need reading as text."""
        shape = sum(map(len, blocks)), len(positions)
        if not positions or self.na or not self.number_reader.trusts_plain_reading:
            return np.empty(shape), list(positions)
        values, unsure = blocks[0].numbers(positions)
        if len(blocks) > 1:
            first, values = values, np.empty(shape, order="F")
            values[: (start := len(first))] = first
            for block in blocks[1:]:
                values[start : start + len(block)], unsure_here = block.numbers(positions)
                unsure |= unsure_here
                start += len(block)
        return values, [positions[i] for i in np.flatnonzero(unsure).tolist()]

    def settle_decimal_mark(
        self, blocks: Sequence[Block], texts: list[Cells], plain: Sequence[int]
    ) -> bool:
        """Weigh the evidence of all number columns.

        True if those read plainly must be read again.
        """
        numbers = self.number_reader
        if numbers.mark is not None:
            return False
        if numbers.trusts_plain_reading and not any(
            cells.raw.str.contains(",").any() for cells in texts
        ):
            return False
        numbers.settle([*texts, *self.cells(blocks, plain)])
        return numbers.mark == ","
