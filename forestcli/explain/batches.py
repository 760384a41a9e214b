"""Explain the rows of a file as they are read."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.decode import decoded_text
from forestcli.data.encode import Encoder
from forestcli.data.reader import Reader
from forestcli.errors import InputError
from forestcli.explain.amounts import amounts_in_pieces, link_scale
from forestcli.model.model import Model
from forestcli.phrases import counted
from forestcli.threads import Workers

BASELINE = "(baseline)"


@dataclass(frozen=True, eq=False)
class Explained:
    """Some rows of the input."""

    rows: Ints
    kept: dict[str, pl.Series]
    cells: list[pl.Series]  # each feature as it was written
    values: Floats
    outputs: list[int]
    amounts: Floats  # (rows, outputs, 1 + features)

    def columns(self, model: Model) -> list[pl.Series]:
        """Of the long table, whose names long_names gives, then the kept ones."""
        row, slot, term = np.indices(self.amounts.shape, np.int64).reshape(3, -1)
        no_cells = pl.Series([None] * len(self.rows), dtype=pl.String)
        cells = pl.concat([no_cells, *self.cells], rechunk=True)
        classes = model.task.class_column(self.outputs).values()
        columns = [
            pl.Series(self.rows[row]),
            pl.Series([BASELINE, *model.schema.names]).gather(term),
            cells.gather(term * len(self.rows) + row),
            pl.Series(self.amounts.ravel()),
            *(pl.Series(names).gather(slot) for names in classes),
        ]
        if scale := link_scale(model):
            columns.append(pl.repeat(scale, len(row), eager=True))
        return columns + [series.gather(row) for series in self.kept.values()]


def long_names(model: Model) -> list[str]:
    names = ["row", "feature", "value", "contribution", *model.task.class_column([0])]
    return [*names, "scale"] if link_scale(model) else names


def explain_file(
    reader: Reader,
    model: Model,
    kept: list[int],
    wanted: Collection[int],
    outputs: list[int],
    method: str,
    workers: Workers,
) -> Iterator[Explained]:
    encoder, schema = Encoder(reader, model.schema, with_exposure=False), model.schema
    positions = [reader.position(name) for name in schema.input_names]
    for cells, data in wanted_rows(encoder, reader.name, positions + kept, wanted):
        written = dict(zip(schema.inputs, cells, strict=False))
        for feature in schema.sources:
            written[feature] = decoded_text(schema.features[feature], data.values[:, feature])
        for rows, amounts in amounts_in_pieces(model, data.values, outputs, method, workers):
            passed = {
                reader.names[p]: series[rows]
                for p, series in zip(kept, cells[len(positions) :], strict=True)
            }
            features = [written[feature][rows] for feature in sorted(written)]
            yield Explained(data.rows[rows], passed, features, data.values[rows], outputs, amounts)


def wanted_rows(
    encoder: Encoder, source: str, positions: list[int], wanted: Collection[int]
) -> Iterator[tuple[list[pl.Series], Dataset]]:
    """Some columns' text, and the encoded rows. wanted are row numbers; none means all."""
    last = 0
    for block, data in encoder:
        last = int(data.rows[-1])
        at = np.flatnonzero(np.isin(data.rows, list(wanted))) if wanted else np.arange(len(data))
        if len(at):
            yield [series.gather(at) for series in block.text(positions)], data.take(at)
        if wanted and last >= max(wanted):
            return
    if wanted:
        raise InputError(
            f"--row {max(wanted)} is past the end of {source}, which has {counted(last, 'row')}."
        )
