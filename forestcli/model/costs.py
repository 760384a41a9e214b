"""What wrong decisions about two classes cost."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from forestcli.arrays import Bools, Floats
from forestcli.errors import UsageError
from forestcli.model.metrics import Ranking
from forestcli.model.task import Classification, Task


class Costs(NamedTuple):
    miss: float
    false_alarm: float

    @property
    def break_even(self) -> float:
        """The cheapest threshold, if the probabilities are right."""
        return self.false_alarm / (self.miss + self.false_alarm)

    def of_rows(self, flagged: Bools, is_positive: Bools) -> Floats:
        return self.miss * (is_positive & ~flagged) + self.false_alarm * (flagged & ~is_positive)

    def of_confusion(self, confusion: Floats, positive: int) -> float:
        """The mean for a row."""
        misses, false_alarms = confusion[positive, 1 - positive], confusion[1 - positive, positive]
        return float((self.miss * misses + self.false_alarm * false_alarms) / confusion.sum())

    def curve(self, ranking: Ranking) -> Floats:
        """The mean for a row, if nobody is flagged and then at each of the ranking's thresholds."""
        hits, false_alarms = np.append(0, ranking.hits), np.append(0, ranking.false_alarms)
        total = self.miss * (hits[-1] - hits) + self.false_alarm * false_alarms
        return total / (hits[-1] + false_alarms[-1])


def with_costs(task: Task, costs: Any) -> Classification:
    """costs are those of the option, once checked."""
    if not isinstance(task, Classification) or task.positive is None:
        raise UsageError("--cost needs a target with exactly two classes. Drop it.")
    return replace(task, costs=tuple(costs))
