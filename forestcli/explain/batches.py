"""Explain the rows of a file as they are read."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from forestcli.arrays import Floats, Ints
from forestcli.data.encode import Encoder
from forestcli.data.reader import Reader
from forestcli.errors import InputError
from forestcli.explain.contributions import contributions
from forestcli.model.model import Model
from forestcli.phrases import counted
from forestcli.threads import Workers


@dataclass(frozen=True, eq=False)
class Explained:
    """Some rows of the input."""

    rows: Ints
    kept: dict[str, pl.Series]
    cells: list[pl.Series]  # each feature as it was written
    values: Floats
    outputs: list[int]
    amounts: Floats  # (rows, outputs, 1 + features)


def explain_file(
    reader: Reader,
    model: Model,
    kept: list[int],
    wanted: Collection[int],
    outputs: list[int],
    method: str,
    workers: Workers,
) -> Iterator[Explained]:
    """wanted are row numbers; none means all."""
    encoder, trees, last = Encoder(reader, model.schema), model.trees, 0
    positions = [reader.position(name) for name in model.schema.names]
    for block, data in encoder:
        last = int(data.rows[-1])
        at = np.flatnonzero(np.isin(data.rows, list(wanted))) if wanted else np.arange(len(data))
        if len(at):
            cells = [series.gather(at) for series in block.text(positions + kept)]
            data = data.take(at)
            for rows, amounts in contributions(trees, data.values, outputs, method, workers):
                passed = {
                    reader.names[p]: series[rows]
                    for p, series in zip(kept, cells[len(positions) :], strict=True)
                }
                yield Explained(
                    data.rows[rows],
                    passed,
                    [s[rows] for s in cells[: len(positions)]],
                    data.values[rows],
                    outputs,
                    amounts,
                )
        if wanted and last >= max(wanted):
            return
    if wanted:
        raise InputError(
            f"--row {max(wanted)} is past the end of {reader.name}, which has "
            f"{counted(last, 'row')}."
        )
