"""From margins, on which trees add up, to a task's scores."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from forestcli.arrays import Floats, Ints


class Link(ABC):
    scale: ClassVar[str]  # what a margin is, in words

    @abstractmethod
    def __call__(self, margins: Floats) -> Floats:
        """From (rows, margins) to (rows, outputs)."""

    def margins_of(self, outputs: Ints) -> tuple[Ints, Floats]:
        return outputs, np.ones(np.shape(outputs))


class Logit(Link):
    """One margin for two classes: the log-odds of the second."""

    scale = "log-odds"

    def __call__(self, margins: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(margins * [1, -1]))

    def margins_of(self, outputs: Ints) -> tuple[Ints, Floats]:
        return np.zeros_like(outputs), 2.0 * outputs - 1


class Softmax(Link):
    scale = "log-score"

    def __call__(self, margins: Floats) -> Floats:
        odds = np.exp(margins - margins.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


class Log(Link):
    scale = "log"

    def __call__(self, margins: Floats) -> Floats:
        return np.exp(margins)


LINKS: dict[str, Link | None] = {
    "identity": None,
    "logit": Logit(),
    "softmax": Softmax(),
    "log": Log(),
}
