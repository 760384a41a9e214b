"""What both measures by shuffling share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.explain.importance.feature_sets import Groups
from forestcli.explain.importance.splits import usage
from forestcli.model.model import Model
from forestcli.threads import Workers

SINGLE_TREE_SHUFFLES = 10


@dataclass(frozen=True, eq=False)
class Rises:
    """Mean rises in loss, as (groups, 1 + classes): over all rows, then over each class's."""

    means: Floats
    errors: Floats
    rows: int
    shuffles: int  # of each row, for each tree
    loss: float = 0.0  # before any shuffle, if the whole model was measured
    limited: Sequence[int] = ()  # the groups that have the lower figures of their related set

    @property
    def scaled(self) -> Floats:
        return self.means / np.where(self.errors < np.finfo(float).eps, 1, self.errors)


def predicted_rises(
    model: Model,
    values: Floats,
    donated: Floats,
    groups: Groups,
    losses: Callable[[Floats], Floats],
    before: Floats,
) -> Iterator[tuple[int, Floats]]:
    """Each row's rise, for each group in use. losses predicts a table, and gives each row's;
    before is what it gives for values.

    Surrogates let one feature stand in for another, so CART is asked again, as a rule list is.
    """
    changed = values.copy()
    used: Ints = np.unique(groups.of_feature[usage(model, Workers()) > 0])
    for group in used[used < len(groups.names)]:
        features = np.flatnonzero(groups.of_feature == group)
        changed[:, features] = donated[:, features]
        yield group, losses(changed) - before
        changed[:, features] = values[:, features]
