"""Encode a later file with the types that were decided at fit."""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from forestcli.arrays import Floats, row_major
from forestcli.data.blocks import Block
from forestcli.data.calendar import fill_calendar
from forestcli.data.cells import Cells, Problems
from forestcli.data.columns import ColumnReader
from forestcli.data.dataset import Dataset
from forestcli.data.dates import clock_offsets, read_dates
from forestcli.data.exposures import check_exposures, without_unexposed
from forestcli.data.levels import LevelCoder
from forestcli.data.options import ReadOptions
from forestcli.data.reader import Data, Reader
from forestcli.data.schema import Column, Schema
from forestcli.data.times import read_times
from forestcli.data.totals import refuse_footer
from forestcli.data.units_row import units_error, units_in
from forestcli.errors import InputError
from forestcli.phrases import counted, listed, nearest, quoted


class Encoder:
    """Matches columns by name, so that neither neighbours nor column order change a row."""

    def __init__(
        self, reader: Reader, schema: Schema, with_target: bool = False, with_exposure: bool = True
    ) -> None:
        self._reader, self._schema = reader, schema
        self._columns = [*schema.features, schema.target] if with_target else list(schema.features)
        had_row_names = schema.file_columns[:1] == ("",) and not schema.has_full_header
        reader.prepare_to_score(had_row_names, keep_blank_rows=not with_target)
        if not reader.options.header:
            _name_by_position(reader, schema)
        if with_target and schema.weights and reader.positions(schema.weights):
            self._columns.append(Column(schema.weights))
        self.exposure = schema.exposure if with_exposure else None  # it comes last
        if self.exposure:
            _require_exposure(reader, self.exposure.name, with_target)
            self._columns.append(self.exposure)
        read = {i: column for i, column in enumerate(self._columns) if not column.source}
        positions = _positions(reader, [column.name for column in read.values()])
        self._positions = dict(zip(read, positions, strict=True))
        self._numeric = [i for i, column in read.items() if column.kind == "number"]
        self._source = ColumnReader(reader, schema)
        self.coders = {i: LevelCoder(c) for i, c in read.items() if c.kind == "category"}
        self._clocks = {c.source: c.offsets for c in schema.features if c.offsets}
        self._rows_read = 0

    def __iter__(self) -> Iterator[tuple[Block, Dataset]]:
        n_features = len(self._schema.features)
        for block in self._reader.blocks():
            table = self._encode(block)
            if not self._rows_read:
                self._refuse_units(block)
            others = list(table[:, n_features:].T.copy())
            exposures = others.pop() if self.exposure else None
            targets, weights, *_ = [*others, None, None]
            rows = np.arange(1, len(block) + 1) + self._rows_read
            self._rows_read += len(block)
            targets = np.full(len(block), np.nan) if targets is None else targets
            values = row_major(table[:, :n_features])
            data = Dataset(values, targets, rows, weights, exposures=exposures)
            if self.exposure:
                check_exposures(data, self.exposure.name)
            yield block, data

    def _refuse_units(self, first: Block) -> None:
        columns = (*self._schema.features, self._schema.target)
        known = chain(self._schema.na, self._reader.options.na, *(c.levels for c in columns))
        if units_in(self._reader, first, known):
            raise units_error(self._reader, first)

    def _encode(self, block: Block) -> Floats:
        numeric = [self._positions[i] for i in self._numeric]
        table, unsure = self._source.plain_numbers([block], numeric)
        if len(numeric) < len(self._columns):
            numbers, table = table, np.empty((len(block), len(self._columns)), order="F")
            table[:, self._numeric] = numbers
        doubtful = set(unsure)
        careful = [
            i
            for i, position in self._positions.items()
            if self._columns[i].kind != "number"
            or self._columns[i].unit == "%"
            or position in doubtful
        ]
        texts = self._source.cells([block], [self._positions[i] for i in careful])
        problems, offsets = Problems(), {}
        for i, cells in zip(careful, texts, strict=True):
            with problems.of(cells.name):
                table[:, i] = self._read(i, cells)
                if (name := self._columns[i].name) in self._clocks:
                    trained = self._clocks[name]
                    offsets[name] = clock_offsets(cells, trained, self._source.date_format)
        problems.report()
        fill_calendar(self._schema, table, offsets)
        return table

    def _read(self, i: int, cells: Cells) -> Floats:
        column = self._columns[i]
        if column.kind == "category":
            return self.coders[i].read(cells)
        if column.kind == "time":
            return read_times(cells)
        if column.kind == "number":
            is_feature = i < len(self._schema.features)
            return self._source.number_reader.read(cells, column, not is_feature)[0]
        days, self._columns[i] = read_dates(cells, column, self._source.date_format)
        return days


def _require_exposure(reader: Reader, name: str, with_target: bool) -> None:
    if not reader.positions(name):
        rates = "" if with_target else ", or one of 1s to get the rates"
        raise InputError(
            f"{reader.subject} lacks {quoted(name)}, the exposure that the model's counts are "
            f"over. Add that column{rates}."
        )


def _name_by_position(reader: Reader, schema: Schema) -> None:
    """Without a header, columns must stand as they did in training, with or without the target."""
    without_target = [name for name in schema.file_columns if name != schema.target.name]
    for names in (list(schema.file_columns), without_target, schema.input_names):
        if len(names) == len(reader.names):
            reader.rename(names)
            return
    raise InputError(
        f"{reader.subject} has {len(reader.names)} columns and no header, but the training file "
        f"had {len(schema.file_columns)}. Give it a header line."
    )


def _positions(reader: Reader, names: list[str]) -> list[int]:
    # A column that bears one feature's exact name cannot stand in for another in a different case.
    exact, present = set(names), set(reader.names)
    absent = [
        name
        for name in names
        if name not in present and all(reader.names[i] in exact for i in reader.positions(name))
    ]
    if absent:
        similar = nearest(absent[0], [name for name in reader.names if name not in exact])
        hint = f" Is {quoted(similar)} meant?" if similar else ""
        layout = "; if the header was misread, pass --sep, --skip-rows or --no-header"
        raise InputError(
            f"{reader.subject} lacks {listed(absent)}, which the model needs.{hint} Add or rename "
            f"the column{reader.text_hint(layout)}."
        )
    positions = [reader.position(name) for name in names]
    if len(set(positions)) < len(positions):
        shared = next(position for position in positions if positions.count(position) > 1)
        raise InputError(
            f"Column {quoted(reader.names[shared])} of {reader.name} could be either of two "
            "features whose names differ only in case. Spell the names as in training."
        )
    return positions


def read_dataset(data: Data, options: ReadOptions, schema: Schema) -> Dataset:
    with Reader(data, options, schema.input_names) as reader:
        return encode_all(reader, schema, with_target=False)


def require_usable_weights(weights: Floats, name: str, source: str) -> None:
    if not ((weights >= 0).all() and weights.any()):
        raise InputError(
            f"Column {quoted(name)} of {source} has missing or negative weights, or only zeros. "
            "Mend it, or remove it."
        )


def encode_all(
    reader: Reader, schema: Schema, with_target: bool, note: Callable[[str], None] | None = None
) -> Dataset:
    """With the target, rows that lack it are left out, and any weights are read too.

    Counts then become rates. note is told of the rows left out.
    """
    encoder = Encoder(reader, schema, with_target, with_exposure=with_target)
    parts, last = [], None
    for block, part in encoder:
        parts.append(vars(part))
        last = block
    if last is None:
        raise InputError(f"{reader.subject} has a header but no rows. Give it some.")
    data = Dataset(
        **{
            name: np.concatenate([part[name] for part in parts])
            for name, first in parts[0].items()
            if first is not None
        }
    )
    if schema.weights and data.weights is not None:
        require_usable_weights(data.weights, schema.weights, reader.name)
    if not with_target:
        return data
    columns = [(schema.features[i], data.values[:, i]) for i in schema.inputs]
    refuse_footer(reader, [*columns, (schema.target, data.targets)], last)
    if schema.classes and (unseen := encoder.coders[len(schema.features)].unseen):
        raise InputError(
            f"The target in {reader.name} has {listed(unseen)}, which the model never saw; "
            f"its classes are {listed(schema.classes)}. Spell the classes as in training."
        )
    if schema.exposure:
        data = without_unexposed(data, schema.exposure.name)
    if np.isnan(data.targets).all():
        raise InputError(
            f"Column {quoted(schema.target.name)} of {reader.name} is empty. "
            "Fill in the true values."
        )
    kept = data.take(~np.isnan(data.targets))
    if note and len(kept) < len(data):
        lacking = quoted(schema.target.name) + (" or no exposure" if schema.exposure else "")
        lost = counted(len(data) - len(kept), "row")
        note(f"Left out: {lost} of {len(data):,}, with no {lacking}.")
    return kept.as_rates()
