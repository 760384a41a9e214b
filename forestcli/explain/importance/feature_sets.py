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
    def of(
        cls, schema: Schema, joined: Sequence[Sequence[int]] = (), given_names: Sequence[str] = ()
    ) -> "Groups":
        """given_names are those of the first joined groups. An empty one lists the features."""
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
        for features, name in zip(joined, given_names, strict=False):
            if name:
                names[of_feature[features[0]]] = no_formula(name)
        for name in filter(None, given_names):
            if names.count(no_formula(name)) > 1:
                raise UsageError(f"Two rows would be named {quoted(name)}. Rename that --group.")
        return cls(names, of_feature)

    def members(self, schema: Schema) -> dict[str, list[str]]:
        """The features of each group that is more than one feature under its own name."""
        found: dict[str, list[str]] = {}
        for feature, group in zip(schema.names, self.of_feature, strict=True):
            if feature != self.names[group]:
                found.setdefault(self.names[group], []).append(feature)
        return found

    def totals(self, by_feature: Floats) -> Floats:
        return np.bincount(self.of_feature, by_feature).astype(float)
