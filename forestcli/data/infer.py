"""Decide, from all rows, what each column is."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.blocks import Block
from forestcli.data.cells import NUMBER_GAPS, SPREADSHEET_ERROR, Cells, Problems
from forestcli.data.columns import ColumnReader
from forestcli.data.dates import look_like_dates, read_dates, read_offsets
from forestcli.data.durations import outlast_the_day
from forestcli.data.levels import LevelCoder, are_truth_values, learn_levels
from forestcli.data.numbers import demanded_mark, dissect, look_like_numbers, singular
from forestcli.data.schema import Column, Kind
from forestcli.data.times import look_like_times, read_times
from forestcli.data.twins import without_twins
from forestcli.data.units_row import units_error, units_in
from forestcli.errors import InputError
from forestcli.limits import MAX_LEVELS
from forestcli.phrases import quoted

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key)$|^id[\W_]|^(index|unnamed: 0|row[\W_]?(names?|num\w*)?)$)"
    r"|[a-z]I[dD]$"
)
_LEADING_ZERO = r"^\s*0[0-9]+\s*$"
_MAY_MEAN_MISSING = r"(?i)^\W*$|^#|^err:|unknown|unspecified|missing|^(no|not) |^n\W?[ad]\W?$"
_LARGEST_EXACT_INTEGER = 2**53
_MOST_LABELS = 30
_SAMPLE_ROWS = 50
_SAMPLE_CELLS = 2_000
_FEWEST_FOR_IDENTIFIER = 10


@dataclass(frozen=True, eq=False)
class Inferred:
    column: Column
    values: Floats
    is_identifier: bool = False
    offsets: Floats | None = None  # of a date's zones, as read_offsets gives them


def _all_distinct(values: Floats) -> bool:
    present = values[~np.isnan(values)]
    return len(present) >= max(_FEWEST_FOR_IDENTIFIER, len(values) / 2) and len(
        np.unique(present)
    ) == len(present)


def _number(name: str, values: Floats, unit: str = "") -> Inferred:
    is_flag = not unit and all(
        ((rows == 0) | (rows == 1) | np.isnan(rows)).all() for rows in (values[:10], values)
    )
    is_identifier = bool(_ID_NAME.search(name)) and _all_distinct(values)
    return Inferred(
        Column(name, unit=unit, is_flag=is_flag),
        values,
        is_identifier and not (values % 1 > 0).any(),
    )


def _without_twins(found: Inferred, target: Inferred | None) -> Inferred:
    if found.is_identifier or not found.column.levels:
        return found
    outcome = (target.column, target.values) if target else None
    return Inferred(*without_twins(found.column, found.values, outcome))


def _is_mostly(cells: Cells, sample: pl.Series, matches: pl.Series) -> bool:
    """Whether the cells that do not match are slips, rather than a sign of text."""
    if matches.all() or not matches.any():
        return bool(matches.all())
    others = sample.filter(~matches)
    others = others.filter(~others.str.contains(SPREADSHEET_ERROR))
    rows = cells.measured.is_in(sample.implode()).sum()
    few_rows = cells.measured.is_in(others.implode()).sum() <= rows / 5
    return few_rows or (len(others) <= 3 and matches.sum() > 4 * len(others))


def _are_labels(cells: Cells, is_number: pl.Series) -> bool:
    """A few labels that repeat: '10+ years' beside '3 years', or '6 months' beside '1 year'."""
    labels = cells.distinct
    if len(labels) > min(_MOST_LABELS, cells.measured.count() / 3):
        return False
    odd = labels.filter(~is_number)
    if is_number.all():
        if not labels.str.contains(r"\d\.? ?\p{L}").any():
            return False
        if len(set(map(singular, dissect(labels)["unit"])) - {""}) > 1:
            odd = labels
    repeats = cells.measured.filter(cells.measured.is_in(odd.implode())).is_duplicated()
    return bool(repeats.all() and not odd.str.contains(_MAY_MEAN_MISSING).all())


def _are_codes(cells: Cells) -> bool:
    """Digits that a number would lose: zeros in front, or the last of very many."""
    if cells.written.str.contains(_LEADING_ZERO).any():
        return not cells.distinct.str.contains("[.,]").any()
    long = cells.distinct.filter(cells.distinct.str.contains(r"^-?[0-9]{16,}$"))
    return long.cast(pl.Float64).n_unique() < len(long)


def _kind_of(cells: Cells, date_format: str | None) -> Kind:
    sample = cells.distinct.gather_every(len(cells.distinct) // _SAMPLE_CELLS + 1)
    if len(sample) == 0:
        return "number"
    if _is_mostly(cells, sample, look_like_times(sample)):
        return "number" if outlast_the_day(cells.distinct) else "time"
    if _is_mostly(cells, sample, look_like_dates(sample, date_format)):
        return "date"
    is_number = look_like_numbers(sample)
    if not _is_mostly(cells, sample, is_number) or are_truth_values(sample.to_list()):
        return "category"
    if _are_codes(cells) or _are_labels(cells, is_number):
        return "category"
    if _ID_NAME.search(cells.name) and not look_like_numbers(cells.distinct).all():
        return "category"
    return "number"


class Inference:
    def __init__(self, source: ColumnReader, blocks: Sequence[Block]) -> None:
        self._source, self._blocks = source, blocks
        self._date_format = source.reader.options.date_format

    def columns(
        self, positions: Sequence[int], categorical: Collection[int], target: int
    ) -> dict[int, Inferred]:
        plain = self._plain_numbers([p for p in positions if p not in categorical])
        rest = [p for p in positions if p not in plain]
        texts = dict(zip(rest, self._source.cells(self._blocks, rest), strict=True))
        units = units_in(self._source.reader, self._blocks[0], self._source.reader.options.na)
        if units and target >= 0:
            if units[target]:
                raise units_error(self._source.reader, self._blocks[0])
            # The row has no target, so it will be left out. Its cells must not become levels.
            texts = {p: replace(c, raw=c.raw.clone().scatter(0, None)) for p, c in texts.items()}
        kinds: dict[int, Kind] = dict.fromkeys(categorical, "category")
        kinds.update((p, _kind_of(texts[p], self._date_format)) for p in rest if p not in kinds)
        self._settle_mark([texts[p] for p in rest if kinds[p] == "number"], list(plain))
        if self._source.number_reader.mark == "," and plain:
            texts.update(zip(plain, self._source.cells(self._blocks, list(plain)), strict=True))
            plain = {}
        found = {p: _number(self._source.reader.names[p], values) for p, values in plain.items()}
        problems = Problems()
        for p, cells in texts.items():
            with problems.of(cells.name):
                found[p] = self._from_text(cells, kinds.get(p, "number"), p == target)
        problems.report()
        if target in found:
            found[target] = _without_twins(found[target], None)
        for p in found.keys() - {target, *categorical}:
            found[p] = _without_twins(found[p], found.get(target))
        return found

    def category(self, position: int) -> Inferred:
        """A target's values as classes."""
        return self._from_text(
            self._source.cells(self._blocks, [position])[0], "category", is_target=True
        )

    def _settle_mark(self, texts: list[Cells], plain: list[int]) -> None:
        """A training file has one decimal mark, on the evidence of all its number columns."""
        numbers = self._source.number_reader
        if numbers.mark is None and (
            not numbers.point_is_usual or any(cells.raw.str.contains(",").any() for cells in texts)
        ):
            mark = demanded_mark([*texts, *self._source.cells(self._blocks, plain)])
            self._source.number_reader = replace(numbers, mark=mark)

    def _plain_numbers(self, positions: list[int]) -> dict[int, Floats]:
        """The columns that hold nothing but plainly written numbers."""
        if not positions or self._date_format:  # a stated date format may be all digits
            return {}
        head = pl.concat(self._blocks[0].text(positions, _SAMPLE_ROWS), rechunk=True)
        fine = head.cast(pl.Float64, strict=False).is_not_null() | head.is_in(
            NUMBER_GAPS
        ).fill_null(True)
        likely = np.array(positions)[
            fine.to_numpy().reshape(len(positions), -1).all(axis=1)
        ].tolist()
        values, unsure = self._source.plain_numbers(self._blocks, likely)
        if len(unsure) == len(likely):
            return {}
        with np.errstate(invalid="ignore"):
            whole = ~(values[:_SAMPLE_ROWS] % 1 > 0).any(axis=0)
        doubtful = set(unsure) | self._zero_padded(np.array(likely)[whole].tolist())
        sizes = np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values))
        doubtful.update(np.array(likely)[sizes >= _LARGEST_EXACT_INTEGER].tolist())
        return {p: values[:, slot] for slot, p in enumerate(likely) if p not in doubtful}

    def _zero_padded(self, positions: list[int]) -> set[int]:
        found: set[int] = set()
        for block in self._blocks:
            if positions and block.may_have_leading_zeros():
                padded = (
                    pl.concat(block.text(positions)).str.contains(_LEADING_ZERO).fill_null(False)
                )
                found.update(
                    np.array(positions)[
                        padded.to_numpy().reshape(len(positions), -1).any(axis=1)
                    ].tolist()
                )
        return found

    def _from_text(self, cells: Cells, kind: Kind, is_target: bool) -> Inferred:
        option = f"--categorical {shlex.quote(cells.name)}"
        cells = replace(cells, as_categories="--task classification" if is_target else option)
        if kind == "number":
            return _number(cells.name, *self._source.number_reader.read(cells, None, is_target))
        if kind == "time":
            return Inferred(Column(cells.name, "time"), read_times(cells))
        if kind == "date":
            values, column = read_dates(cells, None, self._date_format)
            return Inferred(column, values, offsets=read_offsets(cells, self._date_format))
        present = len(cells.raw) - cells.raw.null_count()
        distinct = len(cells.written)
        if distinct > MAX_LEVELS:
            if distinct > 0.9 * present and not is_target:
                return Inferred(
                    Column(cells.name, "category"),
                    np.full(len(cells.raw), np.nan),
                    is_identifier=True,
                )
            raise InputError(
                f"Column {quoted(cells.name)} has {distinct:,} levels, over the limit of "
                f"{MAX_LEVELS:,}. Group them, or leave the column out with --ignore."
            )
        column = learn_levels(cells, na_may_be_level=not is_target)
        values = LevelCoder(column).read(cells)
        return Inferred(
            column, values, len(column.levels) >= len(values) / 2 and _all_distinct(values)
        )
