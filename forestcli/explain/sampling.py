"""Choose how many rows to average over, so that explaining takes no longer than fitting did."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.explain.averages import STEPS_PER_TREE, Query, Transform, count_steps
from forestcli.model.model import Model

_FEWEST_ROWS, _FEWEST_DEAR_ROWS = 500, 200
_DEAR_BUDGETS = 6  # about twice the fit
_STEPS_ALWAYS_ALLOWED = 5e7  # a tenth of a second or so, which is less than start-up
_STEPS_PER_FITTED_CELL = 1.2


def budget(model: Model) -> float:
    """Somewhat less than the fit took."""
    cells = model.predictor.fitted_cells(len(model.schema.features))
    return max(_STEPS_PER_FITTED_CELL * cells, _STEPS_ALWAYS_ALLOWED)


def prediction_steps(model: Model) -> float:
    """The work of predicting one row."""
    per_tree = STEPS_PER_TREE + model.task.n_classes / 4
    return model.predictor.n_trees * per_tree + len(model.schema.features)


@dataclass(frozen=True)
class Sampling:
    size: int | None = None  # None chooses one by the work it would take
    seed: int = 0
    is_dear: bool = False  # even the usual fewest rows may take several fits, as with SHAP

    def rows(
        self,
        model: Model,
        data: Dataset,
        plan: Callable[[Floats], Sequence[Query]],
        transform: Transform | None = None,
    ) -> Dataset:
        """The rows to average over. plan gives the queries that some rows would need."""

        def steps(some: Dataset) -> float:
            return count_steps(model, some.values, plan(some.values), transform)

        return self.affordable(model, data, steps)

    def affordable(self, model: Model, data: Dataset, steps: Callable[[Dataset], float]) -> Dataset:
        """steps gives the work that some rows would take."""
        if self.size is not None:
            return data.sample(self.size, self.seed)
        chosen, allowed = data.sample(_FEWEST_ROWS, self.seed), budget(model)
        if self.is_dear and len(chosen) < len(data):
            share = _DEAR_BUDGETS * allowed / steps(chosen)
            if share < 1:
                return data.sample(max(int(share * len(chosen)), _FEWEST_DEAR_ROWS), self.seed)
        while len(chosen) < len(data):
            larger = data.sample(2 * len(chosen), self.seed)
            if steps(larger) > allowed:
                break
            chosen = larger
        return chosen
