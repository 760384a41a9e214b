"""What boosting lowers: one loss for each link. kernels/losses.pxd has their derivatives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.kernels import layout
from forestcli.model.task import Counts, LogRegression, Task

_LEAST_MEAN = 1e-9  # earlier rows may lack a class, and counts may all be 0


@dataclass(frozen=True)
class Loss:
    link: str  # a key of LINKS
    kernel: int
    margins_of: Callable[[Floats], Floats]  # the link's inverse

    def start(self, task: Task, data: Dataset) -> Floats:
        """The margins of the best constant."""
        return self.margins_of(task.constant_scores(data)[0])


def _log(means: Floats) -> Floats:
    return np.log(np.maximum(means, _LEAST_MEAN))


SQUARED = Loss("identity", layout.SQUARED, lambda means: means)
SQUARED_LOGS = Loss("log", layout.SQUARED, np.log)  # the table holds the targets' logs
POISSON = Loss("log", layout.POISSON, _log)  # targets are rates, and weights are exposures
LOGISTIC = Loss("logit", layout.LOGISTIC, lambda means: np.diff(_log(means)))
SOFTMAX = Loss("softmax", layout.SOFTMAX, _log)


def loss_for(task: Task) -> Loss:
    if isinstance(task, Counts):
        return POISSON
    if isinstance(task, LogRegression):
        return SQUARED_LOGS
    if task.n_classes == 2:
        return LOGISTIC
    return SOFTMAX if task.n_classes else SQUARED
