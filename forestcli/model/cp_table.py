"""Error against size, at each level of pruning."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Columns, Floats, Ints


@dataclass(frozen=True, eq=False)
class CpTable:
    cp: Floats
    nsplit: Floats  # for a forest, the mean over trees
    rel_error: Floats
    xerror: Floats  # NaN if it was not measured
    xstd: Floats
    rounds: Ints | None = None  # in place of cp, for boosted trees, whose table is not stored

    @classmethod
    def unvalidated(cls, cp: Floats, nsplit: Floats, rel_error: Floats) -> "CpTable":
        return cls(cp, nsplit, rel_error, *np.full((2, len(cp)), np.nan))

    @property
    def is_validated(self) -> bool:
        return not np.isnan(self.xerror).all()

    @property
    def best_row(self) -> int:
        return int((self.xerror <= self.xerror.min() * (1 + 1e-12)).argmax())

    @property
    def one_se_limit(self) -> float:
        return float(self.xerror[self.best_row] + self.xstd[self.best_row])

    @property
    def one_se_row(self) -> int:
        """The smallest model within one standard error of the best."""
        return int((self.xerror <= self.one_se_limit).argmax())

    def table(self) -> Columns:
        is_whole = not (self.nsplit % 1).any()
        level: Columns = {"cp": self.cp} if self.rounds is None else {"trees": self.rounds}
        return level | {
            "nsplit": self.nsplit.astype(int) if is_whole else self.nsplit,
            "rel_error": self.rel_error,
            "xerror": self.xerror,
            "xstd": self.xstd,
        }
