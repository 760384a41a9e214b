"""Make a model smaller. Each kind that can be pruned has a Pruner."""

from abc import ABC, abstractmethod

from forestcli.errors import UsageError
from forestcli.model.cp_table import CpTable
from forestcli.model.model import Model, Training


class Pruner(ABC):
    needs_rows = True  # for its table

    @abstractmethod
    def table(self, training: Training | None) -> CpTable: ...

    @abstractmethod
    def cp_for_splits(self, splits: int) -> float:
        """The least cp that leaves at most this many splits a tree, on average."""

    @abstractmethod
    def pruned(self, cp: float, training: Training | None) -> Model:
        """With training rows, it gets its own held-out figures and intervals."""

    def cp_by_rule(self, rule: str, training: Training | None) -> float:
        table = self.table(training)
        if table.is_validated:
            return float(table.cp[table.best_row if rule == "min" else table.one_se_row])
        if len(table.cp) == 1:
            return float(table.cp[0])
        raise UsageError(
            "--rule needs cross-validated or out-of-bag errors, and this model has none. "
            "Pass --cp or --splits."
        )
