"""What a fit measured, kept with the model so that reports need no training rows."""

from dataclasses import dataclass, field

from forestcli.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Origin:
    """The training rows, in sum."""

    rows: int
    dropped_rows: int = 0
    holdout_rows: int = 0
    baseline_loss: float = 0.0  # of always predicting the mean, or the commonest class
    class_shares: list[float] = field(default_factory=list)
    left_out: list[list[str]] = field(default_factory=list)  # [column, reason]
    pruned_at: float | None = None
    tuning: list[list[float]] = field(default_factory=list)  # [mtry, min_node_size, loss]


@dataclass(frozen=True, eq=False)
class OobReport:
    rows: int  # that were out of bag at least once
    loss: float  # MSE, or error rate
    curve: Floats  # (trees, 1 + classes): the loss of the first trees, then each class's error
    confusion: Floats  # true class by predicted class
    auc: float | None  # two classes only


@dataclass(frozen=True, eq=False)
class CpTable:
    cp: Floats
    nsplit: Floats  # for a forest, the mean over trees
    rel_error: Floats
    xerror: Floats  # empty if it was not measured
    xstd: Floats

    @property
    def best_row(self) -> int:
        return int((self.xerror <= self.xerror.min() * (1 + 1e-12)).argmax())

    @property
    def one_se_limit(self) -> float:
        return float(self.xerror[self.best_row] + self.xstd[self.best_row])

    @property
    def one_se_row(self) -> int:
        """The smallest model within one standard error of the best."""
        return int((self.xerror <= self.one_se_limit).argmax())


@dataclass(frozen=True, eq=False)
class CartDetail:
    """What rpart reports beyond routing.

    Each node's splits are its primary, competitors, surrogates.
    """

    risks: Floats
    complexity: Floats
    labels: Ints  # each node's predicted class; empty for regression
    class_weights: Floats  # (nodes, classes)
    node_shares: Floats  # P(node)
    splits: Ints  # (splits, 2): NODE records, whose child field holds rpart's count
    split_scores: Floats  # (splits, 4): gain or agree, adj, the values either side of a threshold
    split_starts: Ints  # (nodes + 1)
    n_surrogates: Ints
    table: CpTable
