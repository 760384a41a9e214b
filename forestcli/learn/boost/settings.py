"""The settings that boosting tries, by the size of the table."""

import math
from dataclasses import replace
from typing import Any

from forestcli.learn.fit import checked_sizes
from forestcli.learn.selection import Selection
from forestcli.model.boosted import BoostSettings

_MEMBERS = 5
# One member's trees are limited, to keep scoring quick. Many classes then take longer steps.
_MOST_ROUNDS, _MOST_TREES, _FEWEST_ROUNDS = 800, 2400, 40
_LARGE_TABLE = 30_000  # rows; above this, one setting is tried, with deeper trees


def candidates(rows: Selection, n_margins: int, given: dict[str, Any]) -> list[BoostSettings]:
    """With what the user gave. Whoever gives rounds, a rate or a depth gets just those trees."""
    given = checked_sizes(rows, given)
    rounds = min(max(_MOST_TREES // n_margins, _FEWEST_ROUNDS), _MOST_ROUNDS)
    haste = math.sqrt(_MOST_ROUNDS / rounds)
    deep = BoostSettings(
        trees=rounds,
        learning_rate=round(0.08 * haste, 2),
        max_depth=6,
        mtry=math.ceil(len(rows.schema.features) / 2),
        min_bucket=1,
        sample_fraction=1.0,
        members=min(_MEMBERS, rows.data.n_units),
        stumps=rounds // 40,
        cuts=2,
        l2=10 / max(n_margins / 2, 1),  # each of many classes has little of the hessian
        level_l2=10.0,
        level_noise=4.0,
        level_cost=0.2,
    )
    tried = [deep, replace(deep, max_depth=4, stumps=rounds // 10, noise=4.0, l2=deep.l2 / 2)]
    if len(rows.data) * n_margins > _LARGE_TABLE:
        tried = [deep]
    if len(rows.data) > _LARGE_TABLE:
        rate = round(0.1 * haste, 2)
        tried = [replace(deep, learning_rate=rate, max_depth=8, stumps=0, cuts=8, l2=3 * deep.l2)]
    if given.keys() & {"trees", "learning_rate", "max_depth"}:
        tried = [replace(tried[0], stumps=0)]
    if "learning_rate" in given:  # shorter steps need more of them
        slowness = max(tried[0].learning_rate / given["learning_rate"], 1)
        tried = [replace(tried[0], trees=round(rounds * min(slowness, 25)))]
    return [replace(settings, **given) for settings in tried]


def block_size(rows: Selection, n_margins: int) -> int:
    """Rounds in one job: enough to pay for it, and few enough to stop soon after the best."""
    return min(max(1_000_000 // (len(rows.data) * n_margins), 4), 20)
