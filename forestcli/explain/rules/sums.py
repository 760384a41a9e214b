"""The sums over a set of rows from which its best answer and its loss follow."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from forestcli.arrays import Array, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.model.task import Classification, Task


class Sums(ABC):
    """Each row adds its amounts to its slot. A cell is all slots' totals, along the last axis."""

    slots: Ints
    n_slots: int
    amounts: Floats  # (rows, amounts); the first is the weight
    least_error: float  # that rounding cannot explain
    prunes_by_ratio: bool

    def cells(self, places: Ints, n_places: int) -> Floats:
        """One for each place, from the rows that are there."""
        slots, size = places * self.n_slots + self.slots, n_places * self.n_slots
        totals = [np.bincount(slots, amounts, size) for amounts in self.amounts.T]
        return np.stack(totals, axis=1).reshape(n_places, -1).astype(float)

    @abstractmethod
    def weights(self, cells: Floats) -> Floats: ...

    @abstractmethod
    def answers(self, cells: Floats) -> Array: ...

    @abstractmethod
    def merits(self, cells: Floats) -> Floats:
        """A constant less the cells' loss under their own best answers."""

    @abstractmethod
    def errors(self, cells: Floats, kept: Array) -> tuple[Floats, Array]:
        """Mean losses, and the answers that have them. A class is kept; a mean is found again."""

    @abstractmethod
    def losses(self, answers: Array) -> Floats:
        """Each row's, times its weight."""


class ClassSums(Sums):
    least_error, prunes_by_ratio = 1e-6, False

    def __init__(self, data: Dataset, n_classes: int) -> None:
        self.slots, self.n_slots, self.amounts = data.labels, n_classes, data.row_weights[:, None]

    def weights(self, cells: Floats) -> Floats:
        return cells.sum(axis=-1)

    def answers(self, cells: Floats) -> Array:
        return cells.argmax(axis=-1)

    def merits(self, cells: Floats) -> Floats:
        return cells.max(axis=-1)

    def errors(self, cells: Floats, kept: Array) -> tuple[Floats, Array]:
        right = cells[np.arange(len(cells)), kept]
        return 1 - right / np.maximum(self.weights(cells), 1e-300), kept

    def losses(self, answers: Array) -> Floats:
        return self.amounts[:, 0] * (answers != self.slots)


class _NumberSums(Sums):
    n_slots, prunes_by_ratio = 1, True  # a ratio is free of the target's units

    def __init__(self, data: Dataset, task: Task, with_squares: bool) -> None:
        self._task, data = task, replace(data, targets=task.margins(data.targets))
        self._targets, self._centre = data.targets, data.targets.mean()
        self.slots, self.least_error = np.zeros(len(data), np.intp), 1e-9 * data.targets.var()
        powers = np.arange(3 if with_squares else 2)
        self.amounts = data.row_weights[:, None] * (data.targets - self._centre)[:, None] ** powers
        self._least_weight = 1e-9 * data.row_weights.mean()

    def weights(self, cells: Floats) -> Floats:
        return cells[..., 0]

    def answers(self, cells: Floats) -> Array:
        return self._task.linked(self._centre + cells[..., 1] / np.maximum(cells[..., 0], 1e-300))

    def merits(self, cells: Floats) -> Floats:
        return cells[..., 1] ** 2 / np.maximum(cells[..., 0], self._least_weight)

    def errors(self, cells: Floats, kept: Array) -> tuple[Floats, Array]:
        mean, square = (cells[:, 1:] / np.maximum(cells[:, :1], 1e-300)).T
        spread = square - mean**2
        return np.where(spread > 1e-13 * square, spread, 0), self.answers(cells)

    def losses(self, answers: Array) -> Floats:
        return self.amounts[:, 0] * (self._task.margins(answers) - self._targets) ** 2


def sums_of(data: Dataset, task: Task, with_errors: bool = False) -> Sums:
    """Any target that is not a class is treated as a weighted regression."""
    if isinstance(task, Classification):
        return ClassSums(data, task.n_classes)
    return _NumberSums(data, task, with_errors)
