"""Place a feature's values along an axis."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.schema import Column
from forestcli.view.figures import rounded
from forestcli.view.page import Axis


def level_name(column: Column, value: float) -> str:
    return "(missing)" if np.isnan(value) else column.text(value)


@dataclass(frozen=True, eq=False)
class Scale:
    """Levels stand at 0, 1, 2.

    Numbers stand at themselves, unless long tails would hide the bulk.
    """

    column: Column
    grid: Floats
    centre: float = 0.0
    spread: float | None = None

    @classmethod
    def of(cls, column: Column, grid: Floats, values: Floats) -> "Scale":
        distinct = np.unique(
            values[(values >= np.fmin.reduce(grid)) & (values <= np.fmax.reduce(grid))]
        )
        if column.kind == "number" and len(distinct) > 10:
            low, centre, high = np.quantile(distinct, [0.1, 0.5, 0.8])
            if high - low < (distinct[-1] - distinct[0]) / 8:
                return cls(column, grid, float(centre), float(centre - low))
        return cls(column, grid)

    def __call__(self, values: Floats) -> Floats:
        if self.column.kind == "category":
            at = np.minimum(np.searchsorted(self.grid, values), len(self.grid) - 1)
            return np.where(
                (self.grid[at] == values) | (np.isnan(self.grid[at]) & np.isnan(values)), at, np.nan
            )
        return values if self.spread is None else np.arcsinh((values - self.centre) / self.spread)

    def axis(self) -> Axis:
        name, known = self.column.name, self.grid[~np.isnan(self.grid)]
        if self.column.kind == "category":
            return Axis(name, names=[level_name(self.column, value) for value in self.grid])
        ends = self(known[[0, -1]]).tolist() if len(known) > 1 else None
        limits = (ends[0], ends[1]) if ends else None
        if self.spread is None or limits is None:
            return Axis(
                name,
                "date"
                if self.column.kind == "date"
                else "number"
                if (known % 1).any()
                else "whole",
                limits=limits,
            )
        return Axis(f"{name} (tails compressed)", limits=limits, ticks=self._round_ticks(*limits))

    def _round_ticks(self, low: float, high: float) -> list[tuple[float, str]]:
        """Near each of some evenly spaced positions, the value with the fewest digits."""
        ticks, reach = {}, (high - low) / 16
        for position in np.linspace(low + reach, high - reach, 6):
            exact = self.centre + np.sinh(position) * (self.spread or 1)
            candidates = np.array([0, *(float(f"{exact:.{digits}g}") for digits in range(1, 16))])
            value = candidates[(np.abs(self(candidates) - position) <= reach).argmax()]
            ticks[float(self(value))] = rounded(value, 12)
        return sorted(ticks.items())
