"""What all pruners share: a table of sizes, and the rules that choose from it."""

from abc import ABC, abstractmethod

from forestcli.errors import UsageError, refuse_options
from forestcli.model.cp_table import CpTable
from forestcli.model.model import Model, Training


class Pruner(ABC):
    needs_rows = True  # for its table

    @abstractmethod
    def table(self, training: Training | None) -> CpTable: ...

    @abstractmethod
    def pruned(self, level: float, training: Training | None) -> Model:
        """With training rows, it gets its own held-out figures and intervals."""

    @abstractmethod
    def level_for(self, cp: float | None, splits: int | None, trees: int | None) -> float | None:
        """The level that the user's option means, if there is one."""

    def level_by_rule(self, rule: str, training: Training | None) -> float:
        table = self.table(training)
        levels = table.cp if table.rounds is None else table.rounds
        if table.is_validated:
            return float(levels[table.best_row if rule == "min" else table.one_se_row])
        if len(levels) == 1:
            return float(levels[0])
        raise UsageError(
            "--rule needs cross-validated or out-of-bag errors, and this model has none. "
            "Pass --cp or --splits, or for boosted trees --trees."
        )


class CpPruner(Pruner):
    """Its levels are complexities."""

    @abstractmethod
    def cp_for_splits(self, splits: int) -> float:
        """The least cp that leaves at most this many splits a tree, on average."""

    def level_for(self, cp: float | None, splits: int | None, trees: int | None) -> float | None:
        refuse_options("is for boosted trees. Give --cp, --splits or --rule", trees=trees)
        return cp if splits is None else self.cp_for_splits(splits)
