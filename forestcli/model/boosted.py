"""Boosted trees: the mean of a few members, each fitted without one fold of the rows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from forestcli.arrays import Floats, Ints
from forestcli.model.checks import check_trees, require
from forestcli.model.ensemble import Ensemble
from forestcli.model.links import LINKS
from forestcli.model.predictor import Additive
from forestcli.model.task import Task

_QUICKEST_RATE = 0.25  # longer steps lose accuracy


@dataclass(frozen=True)
class BoostSettings:
    trees: int  # rounds. Each adds one tree to every member for every margin
    learning_rate: float
    max_depth: int
    mtry: int
    min_bucket: int
    sample_fraction: float
    members: int
    seed: int = 0
    stumps: int = 0  # the first rounds, whose trees have one split and take longer steps
    cuts: int = 0  # tried on an ordered feature at a node, from a random start; 0 for all
    # Penalties, in rows: they shrink a child's value to its parent's, and a level's to its node's.
    l2: float = 0.0
    level_l2: float = 0.0
    # In units of the gain that one cut has by chance.
    noise: float = 0.0  # added to each feature's gain
    level_noise: float = 0.0  # added to the levels' values, before they are ordered
    level_cost: float = 0.0  # charged for each level


@dataclass(frozen=True, eq=False, kw_only=True)
class Boosted(Ensemble):
    """The trees lie member by member, and within a member round by round.

    Leaves include the learning rate. With several margins, a leaf holds (margin, value) pairs.
    """

    settings: BoostSettings
    offset: Floats  # of each margin
    link: str

    kind, title = "boost", "boosted trees"
    held_out = ("OOF", "out-of-fold")
    reported_settings: ClassVar[tuple[str, ...]] = (
        "rounds",
        "members",
        "learning_rate",
        "max_depth",
    )

    @cached_property
    def additive(self) -> Additive:
        return Additive(self.trees, self.settings.members, self.offset, LINKS[self.link])

    def named_settings(self) -> dict[str, Any]:
        return {"rounds": self.settings.trees, **vars(self.settings), "trees": len(self.trees)}

    def quick_options(self) -> dict[str, Any]:
        """Fewer rounds of longer steps, which go as far."""
        settings = self.settings
        speed = min(max(_QUICKEST_RATE / settings.learning_rate, 1), 5)
        return vars(settings) | {
            "trees": settings.stumps + math.ceil((settings.trees - settings.stumps) / speed),
            "learning_rate": settings.learning_rate * speed,
            "cluster": None,
        }

    def fitted_cells(self, n_features: int) -> float:
        return self._first_tree_cells() * len(self.trees) * self.settings.mtry

    def check(self, n_levels: Ints, task: Task) -> None:
        n_margins = 1 if self.link == "logit" else task.n_outputs
        require(self.link in LINKS and self.offset.shape == (n_margins,), "margins")
        require((self.link == "logit") == (task.n_classes == 2), "link")
        require(
            self.settings.members > 0 and len(self.trees) % self.settings.members == 0, "members"
        )
        check_trees(self.trees, n_levels, n_margins if n_margins > 1 else 0)
