"""Stack a swarm's rows into marks that do not overlap, for every writer alike."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.view import palette
from forestcli.view.extents import Limits, bar_spans, extent
from forestcli.view.page import Bars, Swarm


@dataclass(frozen=True)
class Mark:
    symbol: str
    colour: str
    meaning: str


# One for each grade of a Swarm.
MARKS = [
    Mark("▼", palette.series_hex(0), "low value"),
    Mark("●", palette.series_hex(-1), "middling"),
    Mark("▲", palette.series_hex(1), "high value"),
    Mark("○", palette.series_hex(2), "category or missing"),
]


@dataclass(frozen=True, eq=False)
class Stacks:
    """The arrays have an entry for each mark."""

    label: str
    limits: Limits
    bands: Ints  # the number of its name
    columns: Ints
    xs: Floats  # the middle of its column
    lifts: Floats  # above the middle of its band, in marks
    grades: Ints

    @property
    def marks_used(self) -> list[Mark]:
        return [MARKS[grade] for grade in np.unique(self.grades)]


def stacked(swarm: Swarm, n_columns: int, tallest: int) -> Stacks:
    """A stack grows with the root of its rows, and shows their grades in proportion."""
    label, _, flat, _ = bar_spans(Bars("", swarm.label, [], swarm.amounts.ravel()))
    low, high = extent(flat, 0)
    step = (high - low) / (n_columns - 1)
    low = np.round(low / step) * step  # so that a column is centred on zero
    places = np.clip(np.rint((flat - low) / step), 0, n_columns - 1).astype(np.intp)
    marks = []
    for band, columns in enumerate(places.reshape(swarm.amounts.shape)):
        fullest = np.bincount(columns).max()
        for column in np.unique(columns):
            grades = np.sort(swarm.grades[band, columns == column])
            height = min(int(np.ceil(tallest * np.sqrt(len(grades) / fullest))), len(grades))
            for place in range(height):
                grade = grades[int((place + 0.5) / height * len(grades))]
                marks.append((band, column, 2 * place - height + 1, grade))
    bands, columns, half_lifts, grades = np.array(marks).T
    limits = (low - step / 2, low + (n_columns - 0.5) * step)
    return Stacks(label, limits, bands, columns, low + columns * step, half_lifts / 2, grades)
