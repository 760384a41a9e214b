"""Draw the rows that a tree is grown on, a whole unit at a time."""

from forestcli.arrays import Ints
from forestcli.kernels.bag import draw_bag
from forestcli.model.forest import ForestSettings


class Bags:
    def __init__(self, settings: ForestSettings, n_rows: int, units: Ints | None) -> None:
        """units numbers each row's unit from 0, or is None if each row is its own."""
        self._settings, self._units = settings, units
        self._n_units = n_rows if units is None else int(units.max()) + 1

    def draw(self, tree: int, attempt: int = 0) -> Ints:
        """How many times each row is drawn."""
        settings, n = self._settings, self._n_units
        draws = draw_bag(settings.seed, tree, attempt, n, settings.bag_size(n), settings.replace)
        return draws if self._units is None else draws[self._units]
