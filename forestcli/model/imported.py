"""Boosted trees that another library fitted: one member, with no row known to be out of fold."""

from dataclasses import dataclass
from typing import Any

from forestcli.model.boosted import Boosted


@dataclass(frozen=True, eq=False, kw_only=True)
class ImportedBoosted(Boosted):
    library: str

    reported_settings = ("rounds", "max_depth")

    def named_settings(self) -> dict[str, Any]:
        """The others are our own learner's."""
        settings = super().named_settings()
        shared = {name: settings[name] for name in ("rounds", "trees", "max_depth")}
        return shared | {"library": self.library}
