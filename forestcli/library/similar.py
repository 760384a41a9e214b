"""The training rows that a model takes to be most like some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from forestcli.arrays import Columns, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.encode import Encoder
from forestcli.data.reader import Data, Reader
from forestcli.errors import InputError, refuse_options
from forestcli.explain.batches import wanted_rows
from forestcli.explain.proximity import affordable_trees, neighbours
from forestcli.library.options import Reading, read_options, refuse_reading
from forestcli.library.result import Result
from forestcli.score.batch import kept_positions, require_no_clash
from forestcli.view.pages.similar import similar_blocks

if TYPE_CHECKING:
    from forestcli.library.fitted import FittedModel

_NAMES = ["row", "training_row", "proximity", "target"]


@dataclass(frozen=True, eq=False)
class _Asked:
    rows: Ints
    values: Floats
    kept: dict[str, pl.Series]
    own: Ints | None = None  # their places among the training rows, if they are those


def similar_rows(
    fitted: "FittedModel",
    data: Data | None,
    count: int,
    sample: int | None,
    seed: int,
    reading: Reading,
    row: Sequence[int],
    keep: Sequence[str],
) -> Result:
    model, training = fitted.model, fitted.training().data
    if data is None:
        refuse_reading(reading)
        refuse_options("needs DATA to take its columns from. Give some rows", keep=keep or None)
        asked = _training_rows(training, row)
    else:
        with Reader(data, read_options(reading), model.schema.input_names) as reader:
            encoder = Encoder(reader, model.schema, with_exposure=False)
            asked = _file_rows(encoder, reader, row, keep, training)
    total = model.predictor.n_trees
    size = sample or affordable_trees(model, training.values, asked.values)
    trees = np.sort(np.random.default_rng(seed).permutation(total)[:size]).tolist()
    found = neighbours(
        model, training.values, asked.values, trees, count, fitted.workers, asked.own
    )
    if len(trees) < total:
        fitted.note(
            f"This is measured on a sample of {len(trees):,} of the {total:,} trees. "
            "--sample all uses every tree."
        )
    targets = model.task.decoded(training.as_counts().targets[found.training_rows])
    columns = asked.rows[found.rows], training.rows[found.training_rows], found.proximities, targets
    table: Columns = dict(zip(_NAMES, columns, strict=True))
    table |= {name: cells.gather(found.rows).to_numpy() for name, cells in asked.kept.items()}
    layout = partial(similar_blocks, table, model.task.target)
    return Result(table, layout, {"trees_used": len(trees)})


def _training_rows(training: Dataset, wanted: Sequence[int]) -> _Asked:
    if not wanted:
        return _Asked(training.rows, training.values, {}, np.arange(len(training)))
    if len(absent := np.setdiff1d(wanted, training.rows)):
        raise InputError(
            f"--row {absent[0]} is not among the rows that the model was fitted to. "
            "Give its file as DATA."
        )
    own = np.flatnonzero(np.isin(training.rows, wanted))
    return _Asked(training.rows[own], training.values[own], {}, own)


def _file_rows(
    encoder: Encoder, reader: Reader, wanted: Sequence[int], keep: Sequence[str], training: Dataset
) -> _Asked:
    kept = kept_positions(reader, keep)
    names = [reader.names[position] for position in kept]
    require_no_clash(names, _NAMES, reader.name, "Leave it out of --keep.")
    rows, values = [training.rows[:0]], [training.values[:0]]
    cells = [[pl.Series(dtype=pl.String) for _ in kept]]
    for texts, data in wanted_rows(encoder, reader.name, kept, wanted):
        rows.append(data.rows)
        values.append(data.values)
        cells.append(texts)
    columns = map(pl.concat, zip(*cells, strict=True))
    passed = dict(zip(names, columns, strict=True))
    return _Asked(np.concatenate(rows), np.concatenate(values), passed)
