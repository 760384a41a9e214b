"""A random forest: its settings, its out-of-bag record, and its vote."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from forestcli.arrays import Array, Bools, Floats
from forestcli.model.ensemble import Ensemble
from forestcli.model.task import Classification, Task
from forestcli.threads import Workers


@dataclass(frozen=True)
class ForestSettings:
    trees: int
    mtry: int
    min_node_size: int
    min_bucket: int = 1
    max_depth: int | None = None
    sample_fraction: float = 1.0
    replace: bool = True
    balance: bool = False
    seed: int = 0
    engine: str = "native"  # or sklearn, or imported

    def bag_size(self, n_rows: int) -> int:
        return max(math.ceil(round(self.sample_fraction * n_rows, 6)), 1)

    @classmethod
    def with_defaults(cls, n_features: int, task: Task, **given: Any) -> "ForestSettings":
        """randomForest's defaults, wherever given has nothing or None."""
        chosen = {name: value for name, value in given.items() if value is not None}
        defaults: dict[str, Any] = {"mtry": max(1, n_features // 3), "min_node_size": 5}
        if isinstance(task, Classification):
            defaults = {"mtry": math.isqrt(n_features), "min_node_size": 1}
        defaults["sample_fraction"] = 1.0 if chosen.get("replace", True) else 0.632
        return cls(**{"trees": 500, **defaults, **chosen})


@dataclass(frozen=True, eq=False, kw_only=True)
class Forest(Ensemble):
    settings: ForestSettings

    kind, title = "forest", "random forest"
    reported_settings = ("mtry", "min_node_size")

    def answers(self, values: Floats, task: Task, workers: Workers) -> Array:
        if not isinstance(task, Classification) or task.threshold is not None:
            return super().answers(values, task, workers)
        votes = self.additive.sums(values, workers, until_decided=task.decision_weights)
        return task.decide(votes / len(self.trees)).answers

    def may_exceed(self, values: Floats, output: int, score: float, workers: Workers) -> Bools:
        """A vote, weighted so that the class wins wherever its probability reaches the score."""
        if not self.trees.n_classes or score <= 0:
            return super().may_exceed(values, output, score, workers)
        least = score * (1 - 1e-9)  # for rounding
        weights = np.full(self.trees.n_classes, least)
        weights[output] = 1 - least
        votes = self.additive.sums(values, workers, until_decided=weights)
        return (votes * weights).argmax(axis=1) == output

    def named_settings(self) -> dict[str, Any]:
        return dict(vars(self.settings))

    def quick_options(self) -> dict[str, Any]:
        settings = self.settings
        return {
            "trees": min(max(settings.trees // 10, 20), settings.trees),
            "mtry": settings.mtry,
            "min_node_size": settings.min_node_size,
            "tune": False,
            "cluster": None,
        }

    def fitted_cells(self, n_features: int) -> float:
        return self._first_tree_cells() * self.settings.trees * self.settings.mtry
