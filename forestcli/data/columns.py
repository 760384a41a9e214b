"""Read the columns of a run of blocks, the quick way where that is safe."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.blocks import Block, TextBlock
from forestcli.data.cells import Cells
from forestcli.data.names import markers_of, split_marker
from forestcli.data.numbers import NumberReader
from forestcli.data.reader import Reader
from forestcli.data.schema import Schema
from forestcli.errors import UsageError
from forestcli.phrases import quoted, suggestion


class ColumnReader:
    def __init__(self, reader: Reader, trained: Schema | None = None) -> None:
        self.reader = reader
        self.number_reader = NumberReader.of(reader.options.decimal, reader.sep, trained)
        self._na = (*(trained.na if trained else ()), *reader.options.na)
        for item in reader.options.na:
            name, equals, _ = item.partition("=")
            if name and equals and split_marker(item, reader.positions)[0] is None:
                raise UsageError(
                    f"--na {quoted(item)} names no column of {reader.name}. "
                    f"{suggestion(name, reader.names)}"
                )

    def _markers(self, position: int) -> tuple[str, ...]:
        if not self._na:
            return ()
        return markers_of(self.reader.names[position], self._na, self.reader.positions)

    def cells(self, blocks: Sequence[Block], positions: Sequence[int]) -> list[Cells]:
        lines = np.concatenate([block.lines for block in blocks])
        parts = zip(*(block.text(positions) for block in blocks), strict=True)
        typed = _typed(blocks[0], positions)
        return [
            Cells(
                self.reader.names[position],
                pl.concat(pieces).alias("cell"),
                lines,
                self.reader.place,
                self._markers(position),
                position in typed,
                has_lines=self.reader.is_text,
            )
            for position, pieces in zip(positions, parts, strict=True)
        ]

    def plain_numbers(
        self, blocks: Sequence[Block], positions: Sequence[int]
    ) -> tuple[Floats, list[int]]:
        """The columns' plainly written numbers, and the positions that need reading as text."""
        shape = sum(map(len, blocks)), len(positions)
        unsure = np.array([bool(self._markers(position)) for position in positions], bool)
        if not self.number_reader.trusts_plain_reading:
            unsure |= ~np.isin(positions, list(_typed(blocks[0], positions)))
        if unsure.all():
            return np.empty(shape), list(positions)
        values, unsure_here = blocks[0].numbers(positions)
        unsure |= unsure_here
        if len(blocks) > 1:
            first, values = values, np.empty(shape, order="F")
            values[: (start := len(first))] = first
            for block in blocks[1:]:
                values[start : start + len(block)], unsure_here = block.numbers(positions)
                unsure |= unsure_here
                start += len(block)
        return values, [positions[i] for i in np.flatnonzero(unsure).tolist()]


def _typed(block: Block, positions: Sequence[int]) -> set[int]:
    """The columns that the file holds as numbers."""
    if isinstance(block, TextBlock):
        return set()
    columns = zip(positions, block.cells(positions), strict=True)
    return {position for position, series in columns if series.dtype.is_numeric()}
