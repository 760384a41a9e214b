"""One tree as rpart grows it, with all that rpart reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forestcli.arrays import Array, Floats, Ints
from forestcli.limits import MAX_COUNT
from forestcli.model.checks import require
from forestcli.model.cp_table import CpTable
from forestcli.model.predictor import TreeModel
from forestcli.model.task import Counts, Prediction, Task
from forestcli.model.trees import as_records, features_of
from forestcli.threads import Workers


@dataclass(frozen=True)
class TreeSettings:
    min_split: int = 20
    min_bucket: int = 7
    cp: float = 0.01
    max_depth: int = 30
    max_compete: int = 4
    max_surrogate: int = 5
    use_surrogate: int = 2
    surrogate_style: int = 0
    criterion: str = "gini"
    priors: Sequence[float] | None = None
    loss: Sequence[Sequence[float]] | None = None
    xval: int = 10
    seed: int = 0

    @classmethod
    def with_defaults(cls, **given: object) -> "TreeSettings":
        """rpart's defaults; either size limit implies the other."""
        chosen: dict = {name: value for name, value in given.items() if value is not None}
        if "min_bucket" in chosen:
            chosen.setdefault("min_split", min(3 * chosen["min_bucket"], MAX_COUNT))
        elif "min_split" in chosen:
            chosen["min_bucket"] = max(1, round(chosen["min_split"] / 3))
        return cls(**chosen)


@dataclass(frozen=True, eq=False)
class Cart(TreeModel):
    """Each node's splits are its primary, then its competitors, then its surrogates."""

    settings: TreeSettings
    risks: Floats
    complexity: Floats
    predicted: Array  # each node's mean, or its class, which priors and losses may have moved
    class_counts: Floats  # (nodes, classes), weighted; for counts, one column of events
    node_shares: Floats  # P(node)
    splits: Ints  # (splits, 2): NODE records, whose child field holds rpart's count
    split_scores: Floats  # (splits, 4): gain or agree, adj, the values either side of a threshold
    split_starts: Ints  # (nodes + 1)
    n_surrogates: Ints
    table: CpTable

    kind = title = "tree"

    def predict(self, values: Floats, task: Task, workers: Workers) -> Prediction:
        ends = self.trees.final_nodes(0, values)
        scores = task.linked(self.trees.values[ends])
        return task.reconsidered(Prediction(scores, self.predicted[ends]))

    def node_answers(self, index: int, task: Task) -> Prediction:
        return task.reconsidered(Prediction(task.linked(self.trees.values), self.predicted))

    def estimated_figure(self, task: Task) -> tuple[str, float] | None:
        if not self.table.is_validated:
            return None
        return "xerror", float(self.table.xerror[-1])

    def quick_options(self) -> dict[str, Any]:
        return {"xval": 0, "folds": None}

    def fitted_cells(self, n_features: int) -> float:
        return self._first_tree_cells() * (self.settings.xval + 1) * n_features

    def check(self, n_levels: Ints, task: Task) -> None:
        super().check(n_levels, task)
        by_node = (self.risks, self.complexity, self.predicted)
        require(all(part.shape == self.trees.counts.shape for part in by_node), "node records")
        require(self.trees.has_surrogates, "node values")
        task.check_answers(self.predicted)
        if isinstance(task, Counts):
            require(self.class_counts.shape == (len(self.risks), 1), "events")

    def importance(self, n_features: int, with_surrogates: bool = True) -> Floats:
        """rpart's: each split's gain goes to its feature, and in part to its surrogates'."""
        nodes = np.repeat(np.arange(len(self.risks)), np.diff(self.split_starts))
        positions, primaries = np.arange(len(nodes)), self.split_starts[nodes]
        credit = (positions == primaries).astype(float)
        if with_surrogates:
            is_surrogate = positions >= self.split_starts[nodes + 1] - self.n_surrogates[nodes]
            credit[is_surrogate] = self.split_scores[is_surrogate, 1]
        features = features_of(as_records(self.splits))
        gains = self.split_scores[primaries, 0] * credit
        return np.bincount(features, gains, n_features).astype(float)
