"""Many trees, each grown on a part of the rows, so that the other rows can measure them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from forestcli.arrays import Floats
from forestcli.model.predictor import TreeModel


@dataclass(frozen=True, eq=False)
class OobReport:
    rows: int  # that were out of bag at least once
    loss: float  # MSE, or error rate
    curve: Floats  # (trees, 1 + classes): the loss of the first trees, then each class's error
    confusion: Floats | None = None  # true class by predicted class
    auc: float | None = None  # two classes only
    # Models of format 1 have none of the next four.
    mae: float | None = None
    baseline_mae: float | None = None
    log_loss: float | None = None
    baseline_log_loss: float | None = None
    figures: Sequence[Sequence[Any]] = ()  # [name, value], for a task that is not plain
    scores: Floats | None = None  # of every training row, until the model is stored


@dataclass(frozen=True, eq=False)
class Ensemble(TreeModel):
    oob: OobReport | None = None  # None if no row is known to be out of bag
    _: KW_ONLY
    tuning: Sequence[Sequence[float]] = ()  # [mtry, min_node_size, loss] of each trial
    tuned: Sequence[str] = ()  # the settings that the trials chose
    tuned_forward: bool = False  # they were judged on the latest rows, not out of bag

    held_out: ClassVar[tuple[str, str]] = ("OOB", "out-of-bag")  # in short, and in full
    reported_settings: ClassVar[tuple[str, ...]] = ()  # in the fit's report

    def reported(self) -> dict[str, Any]:
        settings = self.named_settings()
        return {name: settings[name] for name in self.reported_settings}
