"""Keep the rows that score highest, as they stream past."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.errors import UsageError
from forestcli.model.model import Model
from forestcli.model.task import Prediction, Task
from forestcli.threads import Workers

_ROWS_PER_BLOCK = 20_000


@dataclass(frozen=True, eq=False)
class ScoredRows:
    cells: list[pl.Series]  # that pass through
    values: Floats
    prediction: Prediction

    @classmethod
    def of(cls, cells: list[pl.Series], rows: Dataset, prediction: Prediction) -> "ScoredRows":
        return cls(cells, rows.values, replace(prediction, exposures=rows.exposures))

    @classmethod
    def joined(cls, parts: "list[ScoredRows]") -> "ScoredRows":
        arrays = {
            name: np.concatenate([getattr(part.prediction, name) for part in parts])
            for name, array in vars(parts[0].prediction).items()
            if array is not None
        }
        cells = [pl.concat(series) for series in zip(*(part.cells for part in parts), strict=True)]
        return cls(cells, np.concatenate([part.values for part in parts]), Prediction(**arrays))

    def take(self, rows: Ints) -> "ScoredRows":
        cells = [series.gather(rows) for series in self.cells]
        return ScoredRows(cells, self.values[rows], self.prediction.take(rows))

    def scores(self, output: int) -> Floats:
        """A class's probability, or else the prediction as it is written."""
        if self.prediction.exposures is None:
            return self.prediction.scores[:, output]
        return self.prediction.expected


def ranking_output(task: Task, class_name: str | None) -> int:
    outputs = task.chosen_outputs(class_name)
    if len(outputs) > 1:
        raise UsageError(
            f"--top ranks rows by one class's probability, and this model has {len(outputs):,} "
            "classes. Name one with --class."
        )
    return outputs[0]


class Top:
    """Of rows with equal scores, the earlier ranks higher. A row with no score is left out."""

    def __init__(self, size: int, output: int) -> None:
        self._size, self._output = size, output
        self._held: list[ScoredRows] = []
        self._n_held, self._score_to_beat = 0, -np.inf

    def contenders(
        self, model: Model, cells: list[pl.Series], rows: Dataset, workers: Workers
    ) -> ScoredRows:
        """Scores only the rows that the model cannot rule out sooner."""
        chosen = model.predictor.may_exceed(rows.values, self._output, self._score_to_beat, workers)
        if not chosen.all():
            cells, rows = [series.filter(chosen) for series in cells], rows.take(chosen)
        return ScoredRows.of(cells, rows, model.predict(rows.values, workers))

    def of(self, blocks: Iterable[ScoredRows]) -> Iterator[ScoredRows]:
        """The best rows of all the blocks, highest first."""
        for block in blocks:
            better = np.flatnonzero(block.scores(self._output) > self._score_to_beat)
            if len(better):
                self._held.append(block.take(better))
                self._n_held += len(better)
            if self._n_held >= 2 * self._size:  # sorting after every block would cost too much
                self._trim()
        if self._held:
            self._trim()
        for start in range(0, self._n_held, _ROWS_PER_BLOCK):
            yield self._held[0].take(np.arange(start, min(start + _ROWS_PER_BLOCK, self._n_held)))

    def _trim(self) -> None:
        rows = ScoredRows.joined(self._held)
        scores = rows.scores(self._output)
        best = np.argsort(-scores, kind="stable")[: self._size]
        self._held, self._n_held = [rows.take(best)], len(best)
        self._score_to_beat = scores[best[-1]]
