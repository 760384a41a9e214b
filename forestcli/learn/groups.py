"""Decide which rows belong together, so that bags, folds and holdouts never part them."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Ints, row_major
from forestcli.data.keys import Key, Naming, names_a_code, naming
from forestcli.data.training import TrainingFile
from forestcli.errors import InputError
from forestcli.learn.copies import copies_of
from forestcli.learn.counters import counters
from forestcli.learn.identifiers import FEWEST_VALUES, Repeats, repeats_of, units_of
from forestcli.phrases import counted, quoted
from forestcli.threads import ONE_THREAD, Workers

_MOST_PLAIN_NUMBERS = 10  # identifiers come early, and wide tables must stay quick
_MOST_CANDIDATES = 40


def with_groups(
    file: TrainingFile, workers: Workers = ONE_THREAD
) -> tuple[TrainingFile, str | None]:
    """The file with its rows' units, and the feature, if any, that might be an identifier too."""
    doubtful = None
    if file.schema.group is None:
        found = _repeating_columns(file, workers)
        file = _with_identifier(file, found)
        if file.schema.group is None:
            file = _with_events(file)
            doubtful = _most_doubtful(file, found)
    else:
        key = next(key for key in file.keys if key.name == file.schema.group)
        if len(np.unique(key.values[~np.isnan(key.values)])) < 2:
            raise InputError(
                f"--group {quoted(key.name)} has fewer than two values, so no group can be held "
                "out. Name another column, or say none."
            )
        file = _grouped_by(file, key)
    return _with_copies(file), doubtful


def _repeating_columns(file: TrainingFile, workers: Workers) -> list[Repeats]:
    schema, data = file.schema, file.data
    places = {name: place for place, name in enumerate(schema.names)}
    keys, plain_numbers = list(file.keys), 0
    for place, column in enumerate(schema.features):
        is_number = column.kind == "number"
        if column.source or not (is_number or len(column.levels) >= FEWEST_VALUES):
            continue
        if is_number and naming(column.name) <= Naming.PLAIN and not names_a_code(column.name):
            plain_numbers += 1
            if plain_numbers > _MOST_PLAIN_NUMBERS:
                continue
        keys.append(Key(column.name, data.values[:, place], is_number))
    if schema.time:
        keys = [key for key in keys if key.name != schema.time.name]

    def repeats(key: Key) -> Repeats | None:
        is_first = key.name == schema.file_columns[0]
        own = [places[key.name]] if key.name in places else []
        return repeats_of(key, data, own, is_first, bool(schema.classes))

    candidates = sorted(keys, key=lambda key: -naming(key.name))[:_MOST_CANDIDATES]
    return [found for found in workers.map(repeats, candidates) if found]


def _with_identifier(file: TrainingFile, found: list[Repeats]) -> TrainingFile:
    # A product's description recurs just as its code does.
    recurring = [each for each in found if each.naming == Naming.RECURRING]
    identifiers = [
        each
        for each in found
        if each.is_identifier
        and each.key.name not in file.named
        and (each.naming > Naming.PLAIN or not any(_alike(each, other) for other in recurring))
    ]
    if not identifiers:
        return file
    # Of orders and their customers, the customers: keeping those whole keeps both.
    chosen = max(identifiers, key=lambda each: (each.rows_each >= 1.5, each.naming, each.rows_each))
    inner = {each.key.name for each in identifiers if _is_within(each.key, chosen.key)}
    kept = [place for place, name in enumerate(file.schema.names) if name not in inner]
    if not kept:
        return file
    reasons = dict.fromkeys(sorted(inner), "an identifier; --features brings it back")
    reasons |= dict(file.left_out) | {chosen.key.name: "the group"}
    schema = replace(
        file.schema,
        features=tuple(file.schema.features[place] for place in kept),
        group=chosen.key.name,
    )
    data = replace(file.data, values=row_major(file.data.values[:, kept]))
    file = replace(file, schema=schema, data=data, left_out=list(reasons.items()))
    return _grouped_by(file, chosen.key, " If new rows will have the same ones, pass --group none.")


def _with_events(file: TrainingFile) -> TrainingFile:
    """Rows of one time are one event if they share much else. The time stays a feature."""
    time, data = file.schema.time, file.data
    if time is None or data.times is None:
        return file
    own = [i for i, c in enumerate(file.schema.features) if time.name in (c.name, c.source)]
    key = Key(time.name, data.times, is_number=False)
    found = repeats_of(key, data, own, False, bool(file.schema.classes))
    if found is None or not found.is_event:
        return file
    return _grouped_by(file, key, " --group none turns this off.")


def _is_within(inner: Key, outer: Key) -> bool:
    """Whether rows that share inner's value nearly always share outer's."""
    known = ~np.isnan(inner.values) & ~np.isnan(outer.values)
    order = np.argsort(inner.values[known])
    same = np.diff(inner.values[known][order]) == 0
    return bool(same.any() and (np.diff(outer.values[known][order])[same] == 0).mean() > 0.99)


def _alike(one: Repeats, other: Repeats) -> bool:
    return one.n_values == other.n_values and _is_within(one.key, other.key)


def _most_doubtful(file: TrainingFile, found: list[Repeats]) -> str | None:
    doubtful = [each for each in found if each.is_doubtful and each.key.name in file.schema.names]
    if not doubtful:
        return None
    return max(doubtful, key=lambda each: (each.is_label, each.likeness)).key.name


def _grouped_by(file: TrainingFile, key: Key, remedy: str = "") -> TrainingFile:
    data = replace(file.data, groups=units_of(key.values))
    note = (
        f"Rows with the same {quoted(key.name)} stay together ({counted(data.n_units, 'group')}), "
        f"so the figures are for values not seen.{remedy}"
    )
    return replace(file, data=data, notes=[*file.notes, note])


def _with_copies(file: TrainingFile) -> TrainingFile:
    data = file.data
    judged = ~np.isnan(data.targets)
    if data.groups is not None:
        # Twins within a group are together already, and say nothing of twins across groups.
        pairs = data.hashes() + data.groups.astype(np.uint64)
        judged &= np.isin(np.arange(len(data)), np.unique(pairs, return_index=True)[1])
    rows = np.flatnonzero(judged)
    compared, has_classes = data.take(judged), bool(file.schema.classes)
    found = copies_of(compared, has_classes)
    if found is None and 0 < len(labels := _row_labels(file)) < len(file.schema.features):
        # Rows are often numbered after they were copied.
        compared = replace(compared, values=row_major(np.delete(compared.values, labels, axis=1)))
        found = copies_of(compared, has_classes)
    if found is None:
        return file
    groups = _joined(data.units, rows, rows[found])
    if data.groups is not None and np.bincount(groups).max() > len(data) / 2:
        return file  # twins that chain most groups together are ordinary rows
    note = (
        f"{counted(int((rows != rows[found]).sum()), 'row')} are copies of others, and stay "
        "with them, so that no row is tested on its own copy. --group none turns this off."
    )
    return replace(file, data=replace(data, groups=groups), notes=[*file.notes, note])


def _row_labels(file: TrainingFile) -> list[int]:
    """Counters, and categories with a level for every second row or more."""
    names = np.flatnonzero(file.schema.n_levels >= max(len(file.data) / 2, FEWEST_VALUES))
    return [*counters(file.schema, file.data), *names.tolist()]


def _joined(units: Ints, rows: Ints, others: Ints) -> Ints:
    """Units merged until each of these rows is in the same one as its other."""
    while (apart := units[rows] != units[others]).any():
        ends = np.array([units[rows[apart]], units[others[apart]]])
        merged = np.arange(len(units))
        np.minimum.at(merged, ends.max(axis=0), ends.min(axis=0))
        while (merged != merged[merged]).any():
            merged = merged[merged]
        units = merged[units]
    return units
