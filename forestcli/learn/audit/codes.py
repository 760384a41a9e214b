"""Numbers that are probably codes: for a missing value, or for a class."""

import re
import shlex

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema, number_text
from forestcli.phrases import listed, quoted

_NINES = [10**digits - last for digits in range(2, 10) for last in (1, 2, 3)] + [99.9, 999.9, 99.99]
_ROUND = [first * 10**zeros for zeros in range(2, 7) for first in range(1, 10)]
_HIGH_CODES = [*_NINES, 888, 8888, 32767, 65535]
_LOW_CODES = [-code for code in (*_HIGH_CODES, *_ROUND, 1, 7, 8, 9, 77, 88, 32768)] + [1000, 1900]
_SAMPLE_CELLS, _FEWEST_SAMPLED = 1_000_000, 200
_FEWEST_CODED, _FEWEST_VALUES, _MOST_NAMED = 3, 5, 20
_MOST_CLASSES, _MOST_UNNAMED_CLASSES = 20, 4
_CLASS_NAME = re.compile(
    r"(?i)(class|label|species|type|kind|category|group|cluster|segment|code|variety|status)"
    r"(_?id)?$"
)
_QUANTITY_NAME = re.compile(
    r"(?i)rat(ing|e)|score|stars|count|num|^n_|grade|level|rank|quality|size|years|[a-z]{3}s$"
)


def missing_codes(schema: Schema, data: Dataset) -> list[str]:
    """A value such as -999 that repeats, far beyond all the others of its column."""
    sample = data.values[
        :: 1 + len(data) // max(_SAMPLE_CELLS // len(schema.names), _FEWEST_SAMPLED)
    ]
    names_by_code: dict[float, list[str]] = {}
    for columns, values in (([schema.target], data.targets[:, None]), (schema.features, sample)):
        for ends, codes in ((np.fmin, _LOW_CODES), (np.fmax, _HIGH_CODES)):
            extremes = ends.reduce(values)
            for i in np.flatnonzero(np.isin(extremes, codes)).tolist():
                if columns[i].kind == "number" and _stands_apart(values[:, i], float(extremes[i])):
                    names_by_code.setdefault(float(extremes[i]), []).append(columns[i].name)
    warnings = []
    for code, names in names_by_code.items():
        text = number_text(code)
        options = " ".join(f"--na {shlex.quote(f'{name}={text}')}" for name in names[:_MOST_NAMED])
        if len(names) > _MOST_NAMED:
            options += ", and likewise for the others"
        warnings.append(
            f"{text} lies far from the other values of {listed(names)}. "
            f"If it means missing, pass {options}."
        )
    return warnings


def _stands_apart(values: Floats, code: float) -> bool:
    others = np.unique(values[(values != code) & ~np.isnan(values)])
    if np.count_nonzero(values == code) < _FEWEST_CODED or len(others) < _FEWEST_VALUES:
        return False
    low, high = float(others[0]), float(others[-1])
    gap = max(low - code, code - high)
    if code < 0 <= low:
        # The only negative value need not be far off, only out of step with the smallest others.
        return gap > float(others[_FEWEST_VALUES - 1]) - low or code <= -99
    return gap > high - low


def class_codes(schema: Schema, data: Dataset) -> list[str]:
    """A target of 0, 1, 2 that is named like a class or, unlike most counts, is evenly spread."""
    name = schema.target.name
    if schema.classes or schema.target.unit or (data.targets[:100] % 1).any():
        return []
    values, sizes = np.unique(data.targets, return_counts=True)
    if not 3 <= len(values) <= min(_MOST_CLASSES, len(data) / 5) or (values % 1).any():
        return []
    if not _CLASS_NAME.search(name):
        from_the_start = values[0] in (0, 1) and (np.diff(values) == 1).all()
        is_even = len(values) <= _MOST_UNNAMED_CLASSES and 2 * sizes.min() >= sizes.max()
        if not (from_the_start and is_even) or _QUANTITY_NAME.search(name):
            return []
    return [
        f"The target {quoted(name)} holds only {', '.join(map(number_text, values))}, and is "
        "fitted as a quantity. If these stand for classes, pass --task classification."
    ]
