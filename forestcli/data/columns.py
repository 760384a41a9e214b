"""Read the columns of a run of blocks, the quick way where that is safe."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import polars as pl

from forestcli.arrays import Bools, Floats
from forestcli.data.blocks import Block, TextBlock
from forestcli.data.cells import Cells
from forestcli.data.frames import FrameBlock
from forestcli.data.names import markers_of, split_marker
from forestcli.data.numbers import NumberReader
from forestcli.data.reader import Reader
from forestcli.data.schema import Schema
from forestcli.errors import UsageError
from forestcli.phrases import quoted, suggestion
from forestcli.threads import ONE_THREAD, Workers

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_ISO_DAY = r"^(\d{4})-(\d\d)-(\d\d)"
_FRACTION = r"^-?\d+\.\d+(e[+-]\d+)?$"


class ColumnReader:
    def __init__(
        self, reader: Reader, trained: Schema | None = None, workers: Workers = ONE_THREAD
    ) -> None:
        self.reader, self._workers = reader, workers
        self.number_reader = NumberReader.of(reader.options.decimal, reader.sep, trained)
        self._na = (*(trained.na if trained else ()), *reader.options.na)
        self.date_format = reader.options.date_format or (trained.date_format if trained else None)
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
                respelled=self._respelled(blocks, position, pieces),
            )
            for position, pieces in zip(positions, parts, strict=True)
        ]

    def _respelled(
        self, blocks: Sequence[Block], position: int, pieces: Sequence[pl.Series]
    ) -> pl.Series | None:
        """The cells, such that no decimal mark or date format can change a float or a date."""
        first = blocks[0]
        if isinstance(first, TextBlock):
            return None
        texts = pl.concat(pieces).alias("cell")
        if first.cells([position])[0].dtype in (pl.Date, pl.Datetime):
            typed = texts.is_not_null()
        elif isinstance(first, FrameBlock) and position in first.typed_rows:
            typed = pl.concat([b.typed_rows[position] for b in blocks if isinstance(b, FrameBlock)])
        else:
            return None
        at_risk = f"{_FRACTION}|{_ISO_DAY}" if self.date_format else _FRACTION
        typed &= texts.str.contains(at_risk).fill_null(False)
        if not typed.any():
            return None
        spellings = {text: _with_one_meaning(text) for text in texts.filter(typed).unique()}
        return texts.replace(spellings).zip_with(typed, texts)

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
        if len(blocks) == 1:
            values, unsure_here = blocks[0].numbers(positions)
        else:
            values, unsure_here = self._joined_numbers(blocks, positions)
        unsure |= unsure_here
        return values, [positions[i] for i in np.flatnonzero(unsure).tolist()]

    def _joined_numbers(
        self, blocks: Sequence[Block], positions: Sequence[int]
    ) -> tuple[Floats, Bools]:
        starts = np.cumsum([0, *map(len, blocks)])
        values = np.empty((starts[-1], len(positions)), order="F")

        def fill(index: int) -> Bools:
            values[starts[index] : starts[index + 1]], unsure = blocks[index].numbers(positions)
            return unsure

        # polars has threads of its own, so more blocks at once would only take more memory.
        workers = Workers(min(self._workers.jobs, 2))
        return values, np.any(list(workers.map(fill, range(len(blocks)))), axis=0)


def _with_one_meaning(text: str) -> str:
    """1.234 as 1234e-3, and 2024-03-04 as 2024 Mar 04."""
    if day := re.match(_ISO_DAY, text):
        return f"{day[1]} {_MONTHS[int(day[2]) - 1]} {day[3]}{text[day.end() :]}"
    sign, digits, exponent = Decimal(text).as_tuple()
    return f"{'-' if sign else ''}{''.join(map(str, digits))}e{exponent}"


def _typed(block: Block, positions: Sequence[int]) -> set[int]:
    """The columns that the file holds as numbers."""
    if isinstance(block, TextBlock):
        return set()
    columns = zip(positions, block.cells(positions), strict=True)
    return {position for position, series in columns if series.dtype.is_numeric()}
