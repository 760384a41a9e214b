"""Which features a model relies on."""

from forestcli.explain.importance.feature_sets import Groups
from forestcli.explain.importance.ranking import (
    Importance,
    Leaders,
    importance,
    leaders,
    ranked_features,
)
from forestcli.explain.importance.splits import split_gains

__all__ = [
    "Groups",
    "Importance",
    "Leaders",
    "importance",
    "leaders",
    "ranked_features",
    "split_gains",
]
