"""A table that is read once, as standard input must be, and then asked for any of its columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from forestcli.arrays import Floats, Ints
from forestcli.data.blocks import Block, TextBlock
from forestcli.data.calendar import on_clock
from forestcli.data.columns import ColumnReader
from forestcli.data.dates import look_like_dates, read_dates, read_offsets
from forestcli.data.infer import Inference
from forestcli.data.reader import Reader
from forestcli.data.schema import Column, Schema
from forestcli.errors import InputError

_SAMPLE_ROWS = 200


class HeldReader(Reader):
    @cached_property
    def held(self) -> list[Block]:
        return list(super().blocks())

    def blocks(self) -> Iterator[Block]:
        return iter(self.held)


@dataclass(frozen=True, eq=False)
class HeldRows:
    """Some rows of a table, whose cells are spelled as in a model's training file."""

    reader: HeldReader
    schema: Schema
    places: Ints  # from 0

    def take(self, chosen: Ints) -> "HeldRows":
        return replace(self, places=self.places[chosen])

    @property
    def _starts(self) -> Ints:
        return np.cumsum([0, *map(len, self.reader.held)])

    def has(self, name: str) -> bool:
        return bool(self.reader.positions(name))

    def place(self, row: int) -> str:
        lines = np.concatenate([block.lines for block in self.reader.held])
        return self.reader.place(int(lines[self.places[row]]))

    def text(self, name: str) -> pl.Series:
        """Trimmed, with null for a gap."""
        position = self.reader.position(name)
        last = self._starts.searchsorted(self.places.max(initial=0), "right")
        cells = pl.concat([block.text([position])[0] for block in self.reader.held[:last]])
        return cells.gather(self.places).str.strip_chars().replace("", None).alias("cell")

    def labels(self, name: str) -> tuple[Column, Floats]:
        """The column as a category, whatever it holds."""
        cells = self.text(name)
        levels = cells.drop_nulls().unique().sort()
        codes = cells.cast(pl.Enum(levels)).to_physical().cast(pl.Float64).to_numpy()
        return Column(name, "category", tuple(levels)), codes

    def column(self, name: str) -> tuple[Column, Floats]:
        """Typed as a fit would type it. A mixture of numbers and words is a category."""
        position, blocks = self.reader.position(name), self.reader.held
        source, time = ColumnReader(self.reader, self.schema), self.schema.time
        sample = self.take(np.arange(min(len(self.places), _SAMPLE_ROWS))).text(name).drop_nulls()
        if len(sample) and look_like_dates(sample, source.date_format).all():
            trained = time if time and time.kind == "date" and time.name == name else None
            cells = source.cells(blocks, [position])[0]
            days, column = read_dates(cells, trained, source.date_format)
            return column, days[self.places]
        try:
            found = Inference(source, blocks).columns([position], (), target=-1)[position]
        except InputError:
            return self.labels(name)
        if found.column.kind == "category" and not found.column.levels:
            return self.labels(name)
        return found.column, found.values[self.places]

    def as_written(self, name: str, days: Floats) -> Floats:
        """A date column's instants, moved to the clock of each one's zone."""
        source = ColumnReader(self.reader, self.schema)
        cells = source.cells(self.reader.held, [self.reader.position(name)])[0]
        return on_clock(days, read_offsets(cells, source.date_format)[self.places])

    def cells(self) -> list[tuple[str, list[str | None]]]:
        """Every column as it was written. It is meant for a few rows."""
        blocks, width = self.reader.held, range(len(self.reader.names))
        order, starts = np.argsort(self.places), self._starts
        runs = np.split(self.places[order], self.places[order].searchsorted(starts[1:-1]))
        parts = [
            _text_of(block, run - start, width)
            for block, start, run in zip(blocks, starts, runs, strict=False)
            if len(run)
        ]
        columns = [pl.concat(part).gather(np.argsort(order)) for part in zip(*parts, strict=True)]
        return [(n, c.to_list()) for n, c in zip(self.reader.names, columns, strict=True)]


def _text_of(block: Block, rows: Ints, columns: range) -> list[pl.Series]:
    if isinstance(block, TextBlock):
        ends = np.flatnonzero(np.frombuffer(block.records, np.uint8) == ord("\n")) + 1
        if len(ends) == len(block) + 1:  # no cell holds a line break, so the rest need no parsing
            records = b"".join(block.records[ends[row] : ends[row + 1]] for row in rows)
            return TextBlock(records, rows, block.sep, block.width, False).text(columns)
    return [cells.gather(rows) for cells in block.text(columns)]
