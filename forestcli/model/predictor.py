"""What every kind of model can do, and the one view that explainers have of those made of trees."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from forestcli.arrays import Array, Bools, Floats, Ints
from forestcli.model.checks import check_trees, require
from forestcli.model.links import LINKS, Link
from forestcli.model.packed import PackedTrees
from forestcli.model.sweep import Sweep, pays_to_plan, plan_sweep
from forestcli.model.task import Prediction, Task
from forestcli.model.trees import Trees
from forestcli.threads import Workers


class Predictor(ABC):
    kind: ClassVar[str]  # as --model and the model list name it
    title: ClassVar[str]

    @abstractmethod
    def scores(self, values: Floats, workers: Workers) -> Floats:
        """(rows, outputs)"""

    @abstractmethod
    def thresholds(self, feature: int) -> Floats:
        """Where the scores can change as an ordered feature rises, sorted."""

    @abstractmethod
    def leaves(self, tree: int, values: Floats) -> Ints:
        """Where each row ends in one tree."""

    @abstractmethod
    def check(self, n_levels: Ints, task: Task) -> None:
        """Raise ValueError unless every shape and index fits these columns and this task."""

    @property
    def n_trees(self) -> int:
        """A rule list counts as one tree, whose leaves are its rules."""
        return 1

    def predict(self, values: Floats, task: Task, workers: Workers) -> Prediction:
        return task.decide(self.scores(values, workers))

    def answers(self, values: Floats, task: Task, workers: Workers) -> Array:
        """Those of predict, which some kinds find sooner without the scores."""
        return self.predict(values, task, workers).answers

    def may_exceed(self, values: Floats, output: int, score: float, workers: Workers) -> Bools:
        """False for rows that fall short of this score, where that is quicker than scoring them."""
        return np.ones(len(values), bool)

    def estimated_figure(self, task: Task) -> tuple[str, float] | None:
        """Its own estimate of its loss on new rows, by name, if it has one and no OOB report."""
        return None

    def named_settings(self) -> dict[str, Any]:
        return {}

    def quick_options(self) -> dict[str, Any]:
        """What to change in its learner's options to get much the same model, but sooner."""
        return {}

    def fitted_cells(self, n_features: int) -> float:
        """About how many cells the fit searched, as a measure of its time that repeats."""
        return 0


@dataclass(frozen=True, eq=False)
class Additive:
    """scores = link(margins), where margins = offset + sum of the trees' values / divisor.

    The divisor is the number of members, which lie end to end: single trees in a forest, and runs
    of trees in a boosted model. Each member has one bag.
    """

    trees: Trees
    divisor: int = 1
    offset: Floats | float = 0.0
    link: Link | None = None

    def some(self, start: int, stop: int) -> "Additive":
        """A run of trees, as one member."""
        return Additive(self.trees.some(start, stop), 1, self.offset, self.link)

    def member(self, index: int) -> "Additive":
        size = len(self.trees) // self.divisor
        return self.some(index * size, (index + 1) * size)

    def linked(self, margins: Floats) -> Floats:
        return margins if self.link is None else self.link(margins)

    def margins_of(self, outputs: Ints) -> tuple[Ints, Floats]:
        """The margin that speaks for each output, and the sign that it takes."""
        return self.link.margins_of(outputs) if self.link else (outputs, np.ones(outputs.shape))

    @cached_property
    def _sweep(self) -> Sweep | None:
        return plan_sweep(self.trees)

    @cached_property
    def _packed(self) -> PackedTrees:
        return PackedTrees(self.trees)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle leaves out the plans, which hold compiled code."""
        return Additive, (self.trees, self.divisor, self.offset, self.link)

    def sums(self, values: Floats, workers: Workers, until_decided: Floats | None = None) -> Floats:
        """As Trees.sums, by the quickest way."""
        if pays_to_plan(self.trees, len(values)) and self._sweep:
            return self._sweep.sums(self.trees, values, workers)
        if self._packed.suit(values, workers):
            return self._packed.sums(values, workers, until_decided)
        return self.trees.sums(values, workers, until_decided)

    def margins(self, values: Floats, workers: Workers) -> Floats:
        margins = self.sums(values, workers)
        margins /= self.divisor
        margins += self.offset
        return margins

    def scores(self, values: Floats, workers: Workers) -> Floats:
        return self.linked(self.margins(values, workers))


@dataclass(frozen=True, eq=False)
class TreeModel(Predictor):
    trees: Trees
    pruned_at: float | None = field(default=None, kw_only=True)
    link: str = field(default="identity", kw_only=True)  # a key of LINKS

    @property
    def n_trees(self) -> int:
        return len(self.trees)

    @cached_property
    def additive(self) -> Additive:
        return Additive(self.trees, len(self.trees), link=LINKS[self.link])

    def scores(self, values: Floats, workers: Workers) -> Floats:
        return self.additive.scores(values, workers)

    def thresholds(self, feature: int) -> Floats:
        return self.trees.thresholds(feature)

    def leaves(self, tree: int, values: Floats) -> Ints:
        return self.trees.final_nodes(tree, values)

    def check(self, n_levels: Ints, task: Task) -> None:
        require(self.link == task.link, "link")
        check_trees(self.trees, n_levels, task.n_classes)

    def node_answers(self, index: int, task: Task) -> Prediction:
        """What one tree would predict for rows that ended at each of its nodes."""
        return task.decide(task.linked(self.trees.node_values(index)))

    def _first_tree_cells(self) -> float:
        first = self.trees.tree(0)
        return float(np.sum(first.counts, where=first.is_split))


class PlainTree(TreeModel):
    """One imported tree, which has none of rpart's records."""

    kind = title = "tree"
