"""A fitted model, and the rows it was fitted to."""

from dataclasses import dataclass, field

import numpy as np

from forestcli.arrays import Bytes, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.errors import UsageError
from forestcli.kernels.predict import out_of_bag_rows
from forestcli.model.intervals import Intervals
from forestcli.model.profile import Profile
from forestcli.model.records import CartDetail, OobReport, Origin
from forestcli.model.rule_list import RuleList
from forestcli.model.settings import ForestSettings, TreeSettings
from forestcli.model.trees import Trees, choose_classes
from forestcli.threads import Workers


@dataclass(frozen=True, eq=False)
class Prediction:
    scores: Floats  # (rows, outputs): a mean, or class probabilities
    labels: Ints  # empty for regression

    def losses(self, targets: Floats) -> Floats:
        """Each row's squared error, or whether its class is wrong."""
        return (
            (self.labels != targets).astype(float)
            if len(self.labels)
            else (self.scores[:, 0] - targets) ** 2
        )


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    predictor: Trees | RuleList
    origin: Origin
    profile: Profile
    settings: ForestSettings | TreeSettings | None = None
    positive: int | None = None  # the class that reports speak of, when there are two
    # Scales probabilities before choosing.
    emphasis: Floats = field(default_factory=lambda: np.empty(0))
    oob: OobReport | None = None
    cart: CartDetail | None = None
    intervals: Intervals | None = None

    @property
    def kind(self) -> str:
        if isinstance(self.predictor, RuleList):
            return "rules"
        return "forest" if isinstance(self.settings, ForestSettings) else "tree"

    @property
    def task(self) -> str:
        return "classification" if self.schema.classes else "regression"

    @property
    def trees(self) -> Trees:
        if isinstance(self.predictor, RuleList):
            raise UsageError(
                "This needs a tree or a forest, and the model is a rule list. "
                "Name the model it came from."
            )
        return self.predictor

    @property
    def reported_outputs(self) -> list[int]:
        """The outputs worth explaining: of two classes, the second only mirrors the first."""
        return (
            [self.positive]
            if self.positive is not None
            else list(range(len(self.schema.classes) or 1))
        )

    def chosen_outputs(self, class_name: str | None) -> list[int]:
        return (
            self.reported_outputs if class_name is None else [self.schema.class_number(class_name)]
        )

    def predict(self, values: Floats, workers: Workers, probabilities: bool = True) -> Prediction:
        """Without probabilities a forest finds its classes sooner, and gives no scores."""
        if isinstance(self.predictor, RuleList):
            return _at_ends(
                self.predictor.values, self.predictor.labels, self.predictor.first_matches(values)
            )
        if self.cart:
            return _at_ends(
                self.predictor.values, self.cart.labels, self.predictor.final_nodes(0, values)
            )
        if self.schema.classes and not probabilities:
            labels = self.predictor.predict_classes(values, self.emphasis, workers)
            return Prediction(np.empty((len(values), 0)), labels)
        return self.decide(self.predictor.predict(values, workers))

    def decide(self, scores: Floats) -> Prediction:
        if not self.schema.classes:
            return Prediction(scores, np.empty(0, np.intp))
        return Prediction(scores, choose_classes(scores, self.emphasis))

    def node_labels(self, values: Floats) -> Ints:
        """The class predicted at each node of a tree that has these values."""
        return self.cart.labels if self.cart else self.decide(values).labels


def _at_ends(values: Floats, labels: Ints, ends: Ints) -> Prediction:
    return Prediction(values[ends], labels[ends] if len(labels) else labels)


@dataclass(frozen=True, eq=False)
class Training:
    data: Dataset
    # In-bag bits, as (trees, rows / 8).
    bags: Bytes = field(default_factory=lambda: np.empty((0, 0), np.uint8))
    holdout: Dataset | None = None

    def in_bag(self, rows: slice, n_trees: int) -> Bytes:
        """0 or 1, as (trees, rows). Where bags are unknown, no row counts as out of bag."""
        if not self.bags.size:
            return np.ones((n_trees, rows.stop - rows.start), np.uint8)
        bits = np.unpackbits(
            self.bags[:, rows.start // 8 : (rows.stop + 7) // 8], axis=1, bitorder="little"
        )
        return bits[:, rows.start % 8 :][:, : rows.stop - rows.start]

    def out_of_bag(self, tree: int) -> Ints:
        return out_of_bag_rows(self.bags[tree], len(self.data))


def pack_bag(draws: Ints) -> Bytes:
    return np.packbits(draws > 0, bitorder="little")
