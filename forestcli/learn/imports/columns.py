"""Match a model's features and classes to the columns of the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forestcli.arrays import Ints
from forestcli.data.columns import ColumnReader
from forestcli.data.held import HeldReader
from forestcli.data.levels import LevelCoder
from forestcli.data.names import TRUTH_VALUES, loosely, split_names, tidy
from forestcli.data.reader import Reader
from forestcli.data.schema import Column, Schema
from forestcli.errors import InputError, UsageError
from forestcli.learn.imports.foreign import Foreign, Unsupported
from forestcli.learn.imports.inputs import PANDAS_GAPS, Input, Source, level_text, sorted_levels
from forestcli.phrases import quoted

_FLAGS = {"0", "1", "0.0", "1.0", *TRUTH_VALUES}
_MOST_FLAG_SPELLINGS = 12


class TrainingReader(HeldReader):
    """Keeps its rows, because the schema depends on them."""

    def require_rows(self) -> None:
        if not self.held:
            raise InputError(f"{self.subject} has a header but no rows. Give it some.")

    def distinct(self, name: str, most: int | None = None) -> list[str]:
        """Empty if there is no such column: encoding then names all that are absent."""
        if not self.positions(name):
            return []
        cells = ColumnReader(self).cells(self.held, [self.position(name)])[0]
        found = dict.fromkeys(tidy(cell) for cell in cells.written[:most])
        return [text for text in found if text and text not in cells.na]


@dataclass(frozen=True, eq=False)
class Matched:
    schema: Schema
    inputs: list[Input]
    columns: Ints  # the feature that each input comes from
    levels: list[list[Any]]  # of each feature, as the model holds them
    guessed: list[int]  # the features whose levels were numbered by sorting them
    has_open_classes: bool  # the model has numbers for them, and the data names
    warnings: list[str]


def _names(model: Foreign, reader: Reader, target: str, features: Sequence[str]) -> list[str]:
    if model.names and features:
        raise UsageError(
            "--features is for a model without feature names, and this one has them. Drop it."
        )
    names = (
        model.names
        or split_names(features, reader.positions)
        or [name for name in reader.names if name not in ("", target)]
    )
    if len(names) != model.n_features:
        raise InputError(
            f"The model takes {model.n_features} unnamed features, and {len(names)} are given. "
            "List its own, in order, with --features."
        )
    return [_as_in_data(name, reader) for name in names]


def _as_in_data(name: str, reader: Reader) -> str:
    """LightGBM writes the spaces in a name as underscores."""
    spaced = [own for own in reader.names if own.replace(" ", "_") == name]
    return spaced[0] if len(spaced) == 1 else tidy(name)


def _level_order(data: Any, name: str) -> list[str] | None:
    """That of a category in a pandas frame."""
    if type(data).__module__.partition(".")[0] != "pandas" or name not in data:
        return None
    levels = getattr(data[name].dtype, "categories", None)
    return None if levels is None else [level_text(level) for level in levels]


def _raw_inputs(sources: list[Source], reader: TrainingReader, target: str) -> list[Input]:
    """A feature that the data lack may be pandas' dummy for a level of a column that they have."""
    taken = {target, *(source.name for source in sources)}
    spare = [Source(name, reader.distinct) for name in reader.names if name and name not in taken]
    spare.sort(key=lambda source: -len(source.name))
    inputs = []
    for source in sources:
        dummies = (_dummy(source.name, column) for column in spare)
        found = None if reader.positions(source.name) else next(filter(None, dummies), None)
        inputs.append(found or Input(source))
    return inputs


def _dummy(name: str, column: Source) -> Input | None:
    def key(text: str) -> str:
        return loosely(text.replace("_", " ").strip())

    if not name.replace(" ", "_").startswith(column.name.replace(" ", "_") + "_"):
        return None
    level = key(name[len(column.name) + 1 :])
    levels = [*sorted_levels(column.texts), np.nan]  # dummy_na names its column NAME_nan
    codes = [key(str(own)) == level for own in levels]
    return Input(column).encoded(levels, codes, 0) if sum(codes) == 1 else None


def _column(
    source: Source, inputs: list[Input], reader: TrainingReader
) -> tuple[Column, list[Any]]:
    """And its levels as the model holds them."""
    if all(each.levels is None for each in inputs):
        cells = {text.lower() for text in reader.distinct(source.name, _MOST_FLAG_SPELLINGS)}
        is_flag = bool(cells) and cells - {gap.lower() for gap in PANDAS_GAPS} <= _FLAGS
        return Column(source.name, is_flag=is_flag), []
    if any(each.reads_numbers for each in inputs):
        raise Unsupported(
            f"it reads {quoted(source.name)} both as a number and as a category",
            "Fit it with a copy of the column under another name",
        )
    levels = list(dict.fromkeys(level for each in inputs for level in each.levels or ()))
    levels = levels or ["(none)"]  # it was empty in training
    return Column(source.name, "category", _texts(levels, source.name)), levels


def _texts(levels: Sequence[Any], name: str) -> tuple[str, ...]:
    texts = tuple(map(level_text, levels))
    if len(set(texts)) < len(texts):
        twice = next(text for text in texts if texts.count(text) > 1)
        raise Unsupported(
            f"it has two levels of {quoted(name)} that both read {quoted(twice)} in a file",
            "Strip the spaces around them and fit it again",
        )
    return texts


def _target(model: Foreign, source: Source) -> tuple[Column, bool]:
    """And whether it is still open which name is which of the model's classes."""
    if not model.classes:
        return Column(source.name), False
    own = Column(source.name, "category", _texts(model.classes, source.name))
    coder, size = LevelCoder(own), len(own.levels)
    if own.levels != tuple(map(str, range(size))) or len(source.texts) != size:
        return own, False
    if sorted(map(coder.code, source.texts)) == list(range(size)):
        return Column(source.name, "category", tuple(sorted(source.texts, key=coder.code))), False
    return Column(source.name, "category", tuple(sorted_levels(source.texts))), True


def matched(
    model: Foreign, reader: TrainingReader, data: Any, target: str, features: Sequence[str]
) -> Matched:
    target = reader.names[reader.position(target)]
    names, warnings = _names(model, reader, target, features), []
    if model.names is None and not features:
        warnings.append(
            "The model has no feature names, so it is given the file's columns in their order. "
            "--features sets another."
        )
    sources = [Source(name, reader.distinct, _level_order(data, name)) for name in names]
    raw = _raw_inputs(sources, reader, target)
    inputs = model.prepare(raw)
    uses: dict[Source, list[Input]] = {each.source: [] for each in raw}
    for each in inputs:
        uses[each.source].append(each)
    places = {source: i for i, source in enumerate(s for s in uses if uses[s])}
    if any(source.name == target for source in places):
        raise UsageError(
            f"--target {target} is one of the model's features. Name the column that it predicts."
        )
    columns, levels = zip(*(_column(s, uses[s], reader) for s in places), strict=True)
    markers = [
        f"{column.name}={text}"
        for source, column in zip(places, columns, strict=True)
        if column.levels
        for text in source.written
        if text in PANDAS_GAPS and text not in ("NA", *column.levels)
    ]
    predicted, has_open_classes = _target(model, Source(target, reader.distinct))
    schema = Schema(
        columns,
        predicted,
        tuple(reader.names),
        (*reader.options.na, *markers),
        reader.options.decimal,
    )
    numbers = np.array([places[each.source] for each in inputs])
    guessed = [place for source, place in places.items() if source.is_sorted_by_guess]
    return Matched(schema, inputs, numbers, list(levels), guessed, has_open_classes, warnings)
