"""Read a training file: choose its columns, type them, and encode them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Floats, Ints, side_by_side
from forestcli.data.blocks import Block
from forestcli.data.calendar import with_calendar
from forestcli.data.columns import ColumnReader
from forestcli.data.dataset import Dataset
from forestcli.data.exposures import without_unexposed
from forestcli.data.infer import Inference, Inferred
from forestcli.data.keys import Key, read_key
from forestcli.data.options import ReadOptions
from forestcli.data.reader import Data, Reader
from forestcli.data.roles import Plan, Roles
from forestcli.data.schema import Schema
from forestcli.data.timeline import with_found_time, with_given_time
from forestcli.data.totals import refuse_footer
from forestcli.errors import InputError
from forestcli.limits import MAX_CLASSES, MAX_MAGNITUDE, MAX_TRAINING_ROWS
from forestcli.phrases import quoted
from forestcli.threads import ONE_THREAD, Workers

_FEWEST_FOR_CLASS_CHECK = 5


@dataclass(frozen=True, eq=False)
class TrainingFile:
    name: str
    schema: Schema
    data: Dataset  # every row, even those without a target
    left_out: list[tuple[str, str]]  # each unused column, with the reason
    notes: list[str]  # what the reader skipped or assumed
    keys: Sequence[Key] = ()  # the group, or else unused columns that may prove to be it
    named: Collection[str] = ()  # the features that the user asked for


def read_training(
    table: Data,
    options: ReadOptions,
    roles: Roles,
    check_size: Callable[[int], None],
    workers: Workers = ONE_THREAD,
) -> TrainingFile:
    """check_size hears how many cells have been read so far, and may refuse."""
    with Reader(table, options, [roles.target]) as reader:
        plan = Plan(reader, roles)
        blocks = _all_blocks(reader, check_size)
    source = ColumnReader(reader, workers=workers)
    inference = Inference(source, blocks)
    found = inference.columns(plan.wanted, plan.categorical, plan.target)
    lines = np.concatenate([block.lines for block in blocks])
    refuse_footer(reader, [(each.column, each.values) for each in found.values()], blocks[-1])
    target = _target(found[plan.target], roles.task, lambda: inference.category(plan.target))
    features = plan.usable_features(found)
    schema = Schema(
        features=tuple(feature.column for feature in features),
        target=target.column,
        file_columns=tuple(reader.names),
        na=options.na,
        decimal=source.number_reader.mark,
        sep=reader.sep,
        has_full_header=not reader.adds_row_names,
        date_format=options.date_format,
        weights=None if plan.weights is None else reader.names[plan.weights],
        group=None if plan.group is None else reader.names[plan.group],
    )
    keys = []
    if positions := plan.key_positions():
        keys = [read_key(cells) for cells in source.cells(blocks, positions)]
    blocks.clear()  # the text makes room for a second copy of the numbers
    data = Dataset(
        values=side_by_side([feature.values for feature in features], workers),
        targets=target.values.copy(),
        rows=np.arange(1, len(lines) + 1),
        weights=None if plan.weights is None else _weights(found[plan.weights], reader, lines),
        folds=None if plan.folds is None else _folds(found[plan.folds], reader, lines),
    )
    if plan.exposure is not None:
        schema, data = _with_exposure(schema, data, found[plan.exposure])
    if plan.time is not None:
        time = found[plan.time]
        schema, data = with_given_time(schema, data, time.column, time.values)
    elif roles.time is None:
        schema, data = with_found_time(schema, data)
    if not roles.no_calendar:
        offsets = {f.column.name: f.offsets for f in features if f.offsets is not None}
        schema, data = with_calendar(schema, data, plan.ignored_parts, offsets)
    left_out = [
        (reader.names[position], reason) for position, reason in sorted(plan.left_out.items())
    ]
    return TrainingFile(reader.name, schema, data, left_out, reader.notes, keys, plan.asked_for())


def _all_blocks(reader: Reader, check_size: Callable[[int], None]) -> list[Block]:
    blocks, rows = [], 0
    for block in reader.blocks():
        blocks.append(block)
        rows += len(block)
        if rows > MAX_TRAINING_ROWS:
            raise InputError(
                f"{reader.subject} has over {MAX_TRAINING_ROWS:,} rows, the limit for a fit. "
                "Take a sample."
            )
        check_size(rows * len(reader.names))
    if not blocks:
        raise InputError(f"{reader.subject} has a header but no rows. A fit needs at least two.")
    return blocks


def _target(target: Inferred, task: str | None, as_classes: Callable[[], Inferred]) -> Inferred:
    name, present = quoted(target.column.name), target.values[~np.isnan(target.values)]
    if len(present) == 0:
        raise InputError(f"The target {name} is empty. Choose a column with values.")
    if target.column.kind in ("date", "time"):
        raise InputError(
            f"The target {name} holds {target.column.kind}s. Turn them into a number, such as the "
            "days or hours since an event."
        )
    if target.column.kind == "category" and task in ("regression", "poisson"):
        raise InputError(
            f"The target {name} holds text or codes, so it cannot be a regression. "
            "Drop --task, and any --log-target or --exposure."
        )
    if target.column.kind == "number":
        low, high = present.min(), present.max()
        if max(-low, high) > MAX_MAGNITUDE:
            raise InputError(
                f"The target {name} exceeds the limit of {MAX_MAGNITUDE:g}. Rescale it."
            )
        if task is None and low < high and ((present == low) | (present == high)).all():
            target = as_classes()
    if len(target.column.levels) > MAX_CLASSES:
        raise InputError(
            f"The target {name} has {len(target.column.levels):,} classes, over the limit of "
            f"{MAX_CLASSES:,}. Group them, or check --target and --task."
        )
    if len(present) >= _FEWEST_FOR_CLASS_CHECK and len(target.column.levels) > 0.9 * len(present):
        raise InputError(
            f"The target {name} has {len(target.column.levels):,} classes in {len(present):,} "
            f"rows, such as {quoted(target.column.levels[0])}, so there is nothing to learn. "
            "Check --target and --task; if blanks separate the columns, pass --sep space."
        )
    return target


def _with_exposure(schema: Schema, data: Dataset, exposure: Inferred) -> tuple[Schema, Dataset]:
    name = exposure.column.name
    if exposure.column.kind != "number":
        raise InputError(
            f"The exposure {quoted(name)} does not hold numbers. Name a column such as the years "
            "at risk."
        )
    data = without_unexposed(replace(data, exposures=exposure.values.copy()), name)
    return replace(schema, exposure=exposure.column), data


def _weights(weights: Inferred, reader: Reader, lines: Ints) -> Floats:
    values = weights.values.copy()
    if weights.column.kind != "number":
        values[:] = np.nan
    check_weights(values, weights.column.name, lambda row: reader.place(int(lines[row])))
    return values


def check_weights(values: Floats, name: str, place: Callable[[int], str]) -> None:
    """place says where a row is, given its position."""
    usable = (values == 0) | ((values >= 1 / MAX_MAGNITUDE) & (values <= MAX_MAGNITUDE))
    if not usable.all():
        raise InputError(
            f"The weight {quoted(name)} at {place(int(usable.argmin()))} is missing, negative, "
            "extreme or not a number. Give every row a weight of 0 or more."
        )


def _folds(folds: Inferred, reader: Reader, lines: Ints) -> Ints:
    if (gaps := np.isnan(folds.values)).any():
        where = reader.place(int(lines[gaps.argmax()]))
        raise InputError(
            f"The fold {quoted(folds.column.name)} is missing at {where}. Give every row one."
        )
    return np.unique(folds.values, return_inverse=True)[1]
