"""Place a feature's values along an axis."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.schema import Column
from forestcli.explain.grids import finite, level_places
from forestcli.view.figures import rounded
from forestcli.view.page import Axis

_FARTHEST = 1e300  # in spreads from the centre


def level_name(column: Column, value: float) -> str:
    return "(missing)" if np.isnan(value) else column.text(value)


def _short(value: float) -> str:
    for unit, suffix in ((1e6, "M"), (1e3, "k")):
        if max(unit, 1e4) <= abs(value) < 1e9:
            return rounded(value / unit, 12) + suffix
    return rounded(value, 12)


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
        inside = values[(values >= np.fmin.reduce(grid)) & (values <= np.fmax.reduce(grid))]
        distinct = np.unique(inside / 2)  # halved, so that no difference overflows
        if column.kind == "number" and len(distinct) > 10:
            low, centre, high = np.quantile(distinct, [0.1, 0.5, 0.8])
            if high - low < (distinct[-1] - distinct[0]) / 8:
                return cls(column, grid, 2 * float(centre), 2 * float(centre - low))
        return cls(column, grid)

    def __call__(self, values: Floats) -> Floats:
        if self.column.kind == "category":
            at = level_places(self.grid, values)
            return np.where(at < len(self.grid), at, np.nan)
        if self.spread is None:
            return values
        with np.errstate(over="ignore"):
            spreads = (values / 2 - self.centre / 2) / self.spread * 2
        return np.arcsinh(np.clip(spreads, -_FARTHEST, _FARTHEST))

    def rug(self, values: Floats) -> Floats | None:
        """Where the deciles of the finite values stand."""
        values = finite(values)
        if self.column.kind == "category" or len(values) == 0:
            return None
        return self(2 * np.quantile(values / 2, np.linspace(0, 1, 11)))

    def axis(self) -> Axis:
        name, kind, known = self.column.name, self.column.kind, self.grid[~np.isnan(self.grid)]
        if kind == "category":
            return Axis(name, names=[level_name(self.column, value) for value in self.grid])
        if len(known) < 2:
            return Axis(name, ticks=[(value, self.column.text(value)) for value in known])
        low, high = self(known[[0, -1]]).tolist()
        if self.spread is not None:
            ticks = self._round_ticks(low, high)
            return Axis(f"{name} (tails compressed)", limits=(low, high), ticks=ticks)
        if kind == "number" and not (known % 1).any():
            return Axis(name, "whole", limits=(low, high))
        return Axis(name, kind, limits=(low, high))

    def _round_ticks(self, low: float, high: float) -> list[tuple[float, str]]:
        """Near each of some evenly spaced positions, the value with the fewest digits."""
        ticks, reach = {}, (high - low) / 16
        for position in np.linspace(low + reach, high - reach, 6):
            exact = 2 * (self.centre / 2 + np.sinh(position) / 2 * (self.spread or 1))
            candidates = np.array([0, *(float(f"{exact:.{digits}g}") for digits in range(1, 16))])
            value = candidates[(np.abs(self(candidates) - position) <= reach).argmax()]
            ticks[float(self(value))] = _short(value)
        return sorted(ticks.items())
