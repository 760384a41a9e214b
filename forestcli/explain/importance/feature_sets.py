"""Features that are shuffled together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.schema import Schema
from forestcli.errors import UsageError
from forestcli.phrases import no_formula, quoted


@dataclass(frozen=True, eq=False)
class Groups:
    """Most groups are one feature."""

    names: list[str]
    of_feature: Ints  # one past the last group, for a feature that is in none

    @classmethod
    def of(cls, schema: Schema, joined: Sequence[Sequence[int]] = ()) -> "Groups":
        listed = [feature for group in joined for feature in group]
        for feature in listed:
            if listed.count(feature) > 1:
                raise UsageError(
                    f"{quoted(schema.names[feature])} is in --group twice. "
                    "Give each feature one group."
                )
        groups = sorted(
            [*map(list, joined), *([f] for f in range(len(schema.names)) if f not in listed)]
        )
        of_feature = np.zeros(len(schema.names), np.int32)
        for number, group in enumerate(groups):
            of_feature[group] = number
        names = ["+".join(schema.names[feature] for feature in group) for group in groups]
        for number, group in enumerate(groups):
            if len(group) > 1:
                names[number] = no_formula(names[number])
        return cls(names, of_feature)

    def totals(self, by_feature: Floats) -> Floats:
        return np.bincount(self.of_feature, by_feature).astype(float)
