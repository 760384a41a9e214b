"""Decide, from all rows, what each column is."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.blocks import Block
from forestcli.data.cells import NUMBER_GAPS, SPREADSHEET_ERROR, Cells
from forestcli.data.columns import ColumnReader
from forestcli.data.dates import look_like_dates, read_dates
from forestcli.data.levels import LevelCoder, learn_levels
from forestcli.data.numbers import look_like_numbers
from forestcli.data.schema import Column, Kind
from forestcli.errors import InputError
from forestcli.limits import MAX_LEVELS
from forestcli.phrases import quoted

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key)$|^id[\W_]|^(index|unnamed: 0|row[\W_]?(names?|num\w*)?)$)"
    r"|[a-z]I[dD]$"
)
_LEADING_ZERO = r"^\s*0[0-9]+\s*$"
_SAMPLE_ROWS = 50
_SAMPLE_CELLS = 2_000
_FEWEST_FOR_IDENTIFIER = 10


@dataclass(frozen=True, eq=False)
class Inferred:
    column: Column
    values: Floats
    is_identifier: bool = False


def _all_distinct(values: Floats) -> bool:
    present = values[~np.isnan(values)]
    return len(present) >= max(_FEWEST_FOR_IDENTIFIER, len(values) / 2) and len(
        np.unique(present)
    ) == len(present)


def _is_mostly(cells: Cells, sample: pl.Series, matches: pl.Series) -> bool:
    """Whether the cells that do not match are slips, rather than a sign of text."""
    if matches.all() or not matches.any():
        return bool(matches.all())
    others = sample.filter(~matches)
    others = others.filter(~others.str.contains(SPREADSHEET_ERROR))
    rows = cells.measured.is_in(sample.implode()).sum()
    few_rows = cells.measured.is_in(others.implode()).sum() <= rows / 5
    return few_rows or (len(others) <= 3 and matches.sum() > 4 * len(others))


def _kind_of(cells: Cells, date_format: str | None) -> Kind:
    sample = cells.distinct.gather_every(len(cells.distinct) // _SAMPLE_CELLS + 1)
    if len(sample) == 0:
        return "number"
    if _is_mostly(cells, sample, look_like_dates(sample, date_format)):
        return "date"
    if _has_leading_zeros(cells) and not cells.distinct.str.contains("[.,]").any():
        return "category"
    return "number" if _is_mostly(cells, sample, look_like_numbers(sample)) else "category"


def _has_leading_zeros(cells: Cells) -> bool:
    return bool(cells.written.str.contains(_LEADING_ZERO).any())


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
        kinds = {
            p: "category" if p in categorical else self._kind(cells) for p, cells in texts.items()
        }
        numeric = [texts[p] for p in rest if kinds[p] == "number"]
        if self._source.settle_decimal_mark(self._blocks, numeric, list(plain)):
            texts.update(zip(plain, self._source.cells(self._blocks, list(plain)), strict=True))
            plain = {}
        found = {
            p: self._number(Column(self._source.reader.names[p]), values)
            for p, values in plain.items()
        }
        for position, cells in texts.items():
            found[position] = self._from_text(
                cells, kinds.get(position, "number"), position == target
            )
        return found

    def category(self, position: int) -> Inferred:
        """A target's values as classes."""
        return self._from_text(
            self._source.cells(self._blocks, [position])[0], "category", is_target=True
        )

    def _kind(self, cells: Cells) -> Kind:
        kind = _kind_of(cells, self._date_format)
        if (
            kind == "number"
            and _ID_NAME.search(cells.name)
            and not look_like_numbers(cells.distinct).all()
        ):
            return "category"
        return kind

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

    def _number(self, column: Column, values: Floats) -> Inferred:
        named_like_id = bool(_ID_NAME.search(column.name))
        return Inferred(
            column, values, named_like_id and _all_distinct(values) and not (values % 1 > 0).any()
        )

    def _from_text(self, cells: Cells, kind: Kind, is_target: bool) -> Inferred:
        option = (
            "--task classification" if is_target else f"--categorical {shlex.quote(cells.name)}"
        )
        or_else = f" If the column holds categories, pass {option}."
        if kind == "number":
            values, unit = self._source.number_reader.read(cells, None, or_else)
            return self._number(Column(cells.name, unit=unit), values)
        if kind == "date":
            values, column = read_dates(
                cells, Column(cells.name, "date"), self._date_format, or_else
            )
            return Inferred(column, values)
        present = len(cells.raw) - cells.raw.null_count()
        distinct = len(cells.written)
        if distinct > MAX_LEVELS:
            if distinct == present and not is_target:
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
