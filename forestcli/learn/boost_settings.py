"""The settings that boosting tries, by the size of the table."""

import math
from dataclasses import replace
from typing import Any

from forestcli.learn.fit import checked_sizes
from forestcli.learn.selection import Selection
from forestcli.model.boosted import BoostSettings

_MEMBERS, _MOST_ROUNDS = 5, 1500


def candidates(rows: Selection, n_margins: int, given: dict[str, Any]) -> list[BoostSettings]:
    given = checked_sizes(rows, given)
    n_features = len(rows.schema.features)
    usual = BoostSettings(
        trees=_MOST_ROUNDS,
        learning_rate=0.08,
        max_depth=6,
        mtry=math.ceil(n_features / 3),
        min_bucket=5,
        sample_fraction=0.7,
        members=min(_MEMBERS, rows.data.n_units),
        l2=5,
        cuts=2,
    )
    return [replace(usual, **given)]


def block_size(rows: Selection, n_margins: int) -> int:
    """Rounds in one job: enough to pay for it, and few enough to stop soon after the best."""
    return min(max(2_000_000 // (len(rows.data) * n_margins), 4), 20)
