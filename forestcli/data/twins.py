"""Levels that differ only in case or a final full stop: one word, or different codes?"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.levels import LevelCoder
from forestcli.data.names import loosely
from forestcli.data.schema import Column

_LETTERS = re.compile(r"[^\W\d_]+")
_ALLELES = re.compile(r"(?:(.)\1+)+")
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})
_FEWEST_CODES, _LONGEST_CODE = 5, 4
_SLIP_SHARE = 0.05
_CLEAR_DIFFERENCE = 4  # standard errors
_MOST_CLASSES, _MOST_VARIANTS = 10, 3


class Case(IntEnum):
    """What a difference in case says."""

    MEANINGFUL = 0  # Aa and AA, mW and MW
    DOUBTFUL = 1  # A and a
    LIKELY_SLIP = 2  # TX and tx, but also CO and Co
    SLIP = 3  # Oslo and oslo


def _is_irregular(word: str) -> bool:
    return word not in (word.lower(), word.upper(), word.capitalize())


def _case_of_word(spellings: set[str]) -> Case:
    word = min(spellings).lower()
    if _ALLELES.fullmatch(word):
        is_mixed = any(each not in (word, word.upper()) for each in spellings)
        return Case.MEANINGFUL if is_mixed else Case.DOUBTFUL
    if len(word) == 1:
        return Case.DOUBTFUL
    if len(word) == 2 and any(map(_is_irregular, spellings)):
        return Case.MEANINGFUL
    return Case.LIKELY_SLIP if len(word) <= 3 else Case.SLIP


def _case_of(twins: Sequence[str]) -> Case:
    """Only the words that differ count, as in 'type Aa' and 'type AA'."""
    words = map(set, zip(*map(_LETTERS.findall, twins), strict=False))
    cases = [_case_of_word(spellings) for spellings in words if len(spellings) > 1]
    if cases == [Case.DOUBTFUL] * 2 and all("/" in level for level in twins):
        return Case.MEANINGFUL  # A/a
    return max(cases, default=Case.SLIP)


def _are_codes(levels: Sequence[str]) -> bool:
    """Such as xQ7, where any letter may be in either case."""
    codes = sum(
        any(map(_is_irregular, _LETTERS.findall(level)))
        for level in levels
        if len(level) <= _LONGEST_CODE or re.search(r"\d", level)
    )
    return codes >= max(_FEWEST_CODES, len(levels) / 10)


def _twins(levels: Sequence[str]) -> list[list[int]]:
    if len({level.casefold().removesuffix(".") for level in levels}) == len(levels):
        return []
    by_key = defaultdict(list)
    for code, level in enumerate(levels):
        by_key[loosely(level)].append(code)
    return [
        codes
        for codes in by_key.values()
        if len(codes) > 1 and all(_LETTERS.search(levels[c]) and levels[c] != "NA" for c in codes)
    ]


class _Outcomes:
    """The target's mean at each level: of its rank, or of being each common class."""

    def __init__(self, values: Floats, n_levels: int, target: Column, targets: Floats) -> None:
        known = ~np.isnan(values) & ~np.isnan(targets)
        codes = values[known].astype(np.intp)
        _, places, counts = np.unique(targets[known], return_inverse=True, return_counts=True)
        outcomes = [(np.cumsum(counts) - counts / 2)[places]]
        if target.levels:
            outcomes = [places == label for label in np.argsort(-counts)[:_MOST_CLASSES]]
        self._rows = np.bincount(codes, minlength=n_levels)
        self._sums = [
            np.bincount(codes, each / each.std(), n_levels)
            for each in outcomes
            if len(each) and each.std()
        ]

    def differ(self, twins: list[int]) -> bool:
        # Among a handful of rows, one of a rare class would pass for a difference.
        if len(twins := [code for code in twins if self._rows[code] >= 10]) < 2:
            return False
        rows = self._rows[twins]
        errors = np.sqrt(1 / rows - 1 / rows.sum())
        gaps = (sums[twins] / rows - sums[twins].sum() / rows.sum() for sums in self._sums)
        return any((np.abs(gap) > _CLEAR_DIFFERENCE * errors).any() for gap in gaps)


def _slips(
    levels: Sequence[str], twins: list[list[int]], rows: Ints
) -> list[tuple[list[int], Case]]:
    """The twins that their spelling, and that of the other levels, shows to be one."""
    cases = [_case_of([levels[code] for code in codes]) for codes in twins]
    keys = {loosely(levels[codes[0]]) for codes in twins}
    is_careless = max(cases) >= Case.LIKELY_SLIP
    are_initials = any(keys <= pair <= set(map(loosely, levels)) for pair in _INITIALS)
    if are_initials and len(set(map(loosely, levels))) <= 3:
        is_careless = True
    slips = []
    for codes, case in zip(twins, cases, strict=True):
        is_rare = rows[codes].max() >= (1 - _SLIP_SHARE) * rows[codes].sum()
        if case > Case.DOUBTFUL or (case == Case.DOUBTFUL and (is_careless or is_rare)):
            slips.append((codes, case))
    return slips


def without_twins(
    column: Column, values: Floats, target: tuple[Column, Floats] | None
) -> tuple[Column, Floats]:
    """Each word keeps its commonest spelling, which LevelCoder finds from the others."""
    levels, known = column.levels, ~np.isnan(values)
    if not (twins := _twins(levels)) or _are_codes(levels):
        return column, values
    codes = values[known].astype(np.intp)
    rows = np.bincount(codes, minlength=len(levels))
    outcomes = _Outcomes(values, len(levels), *target) if target else None
    variants: list[int] = []
    for same, case in _slips(levels, twins, rows):
        if case == Case.SLIP or not (outcomes and outcomes.differ(same)):
            variants += sorted(same, key=lambda code: -rows[code])[1:]
    if not variants:
        return column, values
    dropped = set(variants)
    merged = replace(
        column,
        levels=tuple(level for code, level in enumerate(levels) if code not in dropped),
        variants=tuple(levels[code] for code in variants[:_MOST_VARIANTS]),
    )
    values = values.copy()
    values[known] = np.array(list(map(LevelCoder(merged).code, levels)), float)[codes]
    return merged, values
