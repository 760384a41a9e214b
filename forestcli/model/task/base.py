"""What is predicted: a task's outputs, its decision, its losses, its baseline and its metrics."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

from forestcli.arrays import Array, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.errors import UsageError
from forestcli.model.links import LINKS
from forestcli.phrases import quoted


@dataclass(frozen=True, eq=False)
class Prediction:
    scores: Floats  # (rows, outputs): a mean, or class probabilities
    answers: Array  # on the scale of the encoded target: that mean, or the chosen class's number
    exposures: Floats | None = None  # of the rows, where the answers are rates

    @property
    def expected(self) -> Array:
        """The answers in the units of the target's column."""
        return self.answers if self.exposures is None else self.answers * self.exposures

    def take(self, rows: Array) -> "Prediction":
        exposures = None if self.exposures is None else self.exposures[rows]
        return Prediction(self.scores[rows], self.answers[rows], exposures)


@dataclass(frozen=True, eq=False)
class Task(ABC):
    target: str

    name: ClassVar[str]
    loss_name: ClassVar[str]
    squared_error_name: ClassVar[str]
    impurity_name: ClassVar[str]
    score_range: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    link: ClassVar[str] = "identity"  # from the mean of a leaf's margins to a score
    is_plain: ClassVar[bool] = True  # its loss is the MSE of the target itself, or the error rate

    # Only two classes have these. Annotations would make them fields of every task.
    positive = cast("int | None", None)
    threshold = cast("float | None", None)
    costs = cast("Sequence[float] | None", None)

    @property
    def positive_name(self) -> str | None:
        return None if self.positive is None else self.output_subject(self.positive)

    @property
    def title(self) -> str:
        return self.name

    @property
    def meaning(self) -> str:
        """What a prediction is, where a reader could not guess."""
        return ""

    @property
    def unit_loss_name(self) -> str:
        """What loss() gives. For a rate, that is for one unit of exposure and not for a row."""
        return self.loss_name

    @property
    def counted_loss_name(self) -> str:
        """Of the loss that the kernels count tree by tree."""
        return self.loss_name if self.is_plain else self.squared_error_name

    def margins(self, targets: Floats) -> Floats:
        """The targets as trees are grown on them."""
        return targets

    def linked(self, margins: Floats) -> Floats:
        link = LINKS[self.link]
        return margins if link is None else link(margins)

    def check(self) -> None:  # noqa: B027
        """Raise ValueError unless its parts, which may have come from any file, fit together."""

    def check_answers(self, answers: Array) -> None:  # noqa: B027
        """Likewise for stored answers or targets, which the kernels may use as indices."""

    def check_targets(self, data: Dataset) -> None:  # noqa: B027
        """Raise InputError if a row's target is one that this task cannot have."""

    @property
    def n_classes(self) -> int:
        """As the kernels take it: 0 stands for a number."""
        return 0

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def reported_outputs(self) -> list[int]:
        """The outputs worth explaining."""
        return [0]

    @property
    def decision_weights(self) -> Floats:
        """What each output is multiplied by before the largest is chosen."""
        return np.ones(self.n_outputs)

    @property
    @abstractmethod
    def baseline_name(self) -> str:
        """What the baseline always predicts."""

    @abstractmethod
    def decide(self, scores: Floats) -> Prediction: ...

    @abstractmethod
    def losses(self, answers: Array, targets: Floats) -> Floats:
        """Each row's share of the loss that reports call loss_name."""

    @abstractmethod
    def squared_errors(self, scores: Floats, targets: Floats) -> Floats:
        """Each row's smooth loss, which comparisons use: for classes, the Brier score."""

    @abstractmethod
    def mean_scores(self, data: Dataset, groups: Ints, n_groups: int) -> Floats:
        """The best constant scores for each group of rows, as (groups, outputs)."""

    @abstractmethod
    def baseline_loss(self, data: Dataset) -> float:
        """The loss of the best constant answer."""

    @abstractmethod
    def metrics(self, prediction: Prediction, data: Dataset) -> dict[str, float | None]:
        """With scikit-learn's definitions. None marks one that these rows cannot give."""

    @abstractmethod
    def strata(self, targets: Floats) -> Array:
        """A number for each row, such that a fair sample has its share of each."""

    def reconsidered(self, prediction: Prediction) -> Prediction:
        """A prediction whose answers were settled at the fit, unless the task overrules them."""
        return prediction

    def loss(self, answers: Array, data: Dataset) -> float:
        return data.mean(self.losses(answers, data.targets))

    def smooth_losses(self, scores: Floats, targets: Floats) -> Floats:
        """Each row's own loss or, for classes, its Brier score, which no threshold affects."""
        return self.losses(scores[:, 0], targets)

    def constant_scores(self, data: Dataset) -> Floats:
        """The best for all these rows, as (1, outputs)."""
        return self.mean_scores(data, np.zeros(len(data), np.intp), 1)

    def class_weighted(self, data: Dataset) -> Dataset:
        """The rows, with each class weighted as the decision weighs it."""
        return data

    def pruning_losses(self, scores: Floats, targets: Floats) -> Floats:
        """Each row's loss when the sizes of an ensemble are compared."""
        return self.losses(self.decide(scores).answers, targets)

    def pruning_baseline(self, data: Dataset) -> float:
        return self.baseline_loss(data)

    @property
    def pruning_note(self) -> str:
        return f"Errors are relative to always predicting {self.baseline_name}."

    def observed(self, targets: Floats, output: int | Ints) -> Floats:
        """The true values on the scale of one output, or of each row's own."""
        return targets

    def explained_outputs(self, prediction: Prediction) -> Ints:
        """For each row, the one output that its reasons speak of."""
        return np.full(len(prediction.answers), self.reported_outputs[0])

    def class_number(self, name: str) -> int:
        raise UsageError(f"{quoted(self.target)} is a number, so there are no classes to choose.")

    def chosen_outputs(self, class_name: str | None) -> list[int]:
        return self.reported_outputs if class_name is None else [self.class_number(class_name)]

    def output_subject(self, output: int) -> str:
        return self.target

    def output_name(self, output: int) -> str:
        return self.target

    def class_column(self, outputs: Sequence[int] | Ints) -> dict[str, Any]:
        """The column that says which output each row of a table is about, if one is needed."""
        return {}

    def decoded(self, answers: Array) -> list[Any]:
        return list(answers.tolist())
