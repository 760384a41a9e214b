"""Categories: learn their levels at fit, and recognise them later."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.cells import NUMBER_GAPS, SPREADSHEET_ERROR, Cells, lookup
from forestcli.data.names import PLAIN_NUMBER, TRUTH_VALUES, loosely, tidy
from forestcli.data.schema import Column

_UNSEEN_EXAMPLES = 20
# Databases load these words as booleans, and give them back as true and false.
_BOOLEAN_WORDS = {"true": ("yes", "y", "t"), "false": ("no", "n", "f")}


def _written(cells: Cells) -> pl.Series:
    errors = cells.written.filter(cells.written.str.contains(SPREADSHEET_ERROR))
    if odd := [cell for cell in errors if cell.strip() not in cells.na]:
        raise replace(cells, as_categories="").error(odd, "which is a spreadsheet error")
    return cells.written


def _gaps_among(levels: Collection[str]) -> set[str]:
    """Among levels that are all numbers, NaN and its kin are gaps; among words they are words."""
    numeric = all(level in NUMBER_GAPS or PLAIN_NUMBER.fullmatch(level) for level in levels)
    return {"#N/A", *NUMBER_GAPS} if numeric else {"#N/A"}


def are_truth_values(levels: Collection[str]) -> bool:
    """True and false in any case, perhaps with some written as 1 and 0."""
    words = {level.lower() for level in levels} - {"0", "1"}
    return bool(words) and words <= TRUTH_VALUES.keys()


def learn_levels(cells: Cells, na_may_be_level: bool) -> Column:
    """Levels in the order of their bytes, as in R's C locale."""
    found = {tidy(cell) for cell in _written(cells)}
    has_empty = cells.raw.has_nulls() or "" in found
    # Where gaps are left empty, NA must be a word: Namibia, or North America.
    found -= {"", *cells.na} | (set() if na_may_be_level and has_empty else {"NA"})
    found -= _gaps_among(found)
    found -= {
        level
        for level in found
        if level.endswith(".0") and level[:-2] in found and level[:-2].isdigit()
    }
    if are_truth_values(found):
        found = set({loosely(level): level for level in sorted(found)}.values())
    return Column(cells.name, "category", tuple(sorted(found, key=str.encode)))


class LevelCoder:
    def __init__(self, column: Column) -> None:
        self._levels = column.levels
        self._codes: dict[str, float] = dict.fromkeys(
            ["", "NA", *_gaps_among(column.levels)], np.nan
        )
        self._codes.update((level, code) for code, level in enumerate(column.levels))
        self.unseen: Counter[str] = Counter()  # the first few unseen levels, with their rows

    @cached_property
    def _loose_codes(self) -> dict[str, int]:
        keys = [loosely(level) for level in self._levels]
        uses = Counter(keys)
        return {key: code for code, key in enumerate(keys) if uses[key] == 1}

    @cached_property
    def boolean_codes(self) -> dict[str, int]:
        """For true and for false, the code of the one level that stands for it in another word."""
        keys, codes = [loosely(level) for level in self._levels], {}
        for truth, words in _BOOLEAN_WORDS.items():
            found = [code for code, key in enumerate(keys) if key in words]
            if len(found) == 1 and loosely(truth) not in keys:
                codes[truth] = found[0]
        return codes

    def code(self, cell: str) -> float:
        level = tidy(cell)
        if level in self._codes:
            return self._codes[level]
        if (code := self._loose_codes.get(loosely(level))) is not None:
            return code
        return self.boolean_codes.get(level.lower().removesuffix("."), len(self._levels))

    def read(self, cells: Cells) -> Floats:
        written = _written(cells)
        codes = np.array(
            [np.nan if cell.strip() in cells.na else self.code(cell) for cell in written], float
        )
        if (unseen := codes == len(self._levels)).any():
            self._count_unseen(cells.raw, written.filter(unseen))
        return lookup(cells.raw, written, codes)

    def _count_unseen(self, raw: pl.Series, unseen: pl.Series) -> None:
        rows = raw.filter(raw.is_in(unseen.implode())).alias("cell").value_counts()
        for cell, count in (
            rows.sort("count", "cell", descending=[True, False]).head(_UNSEEN_EXAMPLES).iter_rows()
        ):
            if tidy(cell) in self.unseen or len(self.unseen) < _UNSEEN_EXAMPLES:
                self.unseen[tidy(cell)] += count
