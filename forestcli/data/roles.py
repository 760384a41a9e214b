"""Which of a training file's columns plays which part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.data.calendar import is_part_name
from forestcli.data.infer import Inferred
from forestcli.data.keys import likeliest_keys
from forestcli.data.names import split_names
from forestcli.data.reader import Reader
from forestcli.errors import InputError, UsageError
from forestcli.phrases import quoted


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. A list's item may hold several names and commas."""

    target: str
    task: str | None = None
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weights: str | None = None
    exposure: str | None = None
    folds: str | None = None
    time: str | None = None  # found, unless it is named or "none"
    no_calendar: bool = False
    group: str | None = None  # likewise found, unless it is named or "none"


class Plan:
    """The roles, as positions in one file."""

    def __init__(self, reader: Reader, roles: Roles) -> None:
        self._reader = reader
        self.target = reader.position(roles.target)
        self.weights = None if roles.weights is None else reader.position(roles.weights)
        self.folds = None if roles.folds is None else reader.position(roles.folds)
        self.exposure = None if roles.exposure is None else reader.position(roles.exposure)
        parts = self.target, self.weights, self.exposure, self.folds
        special = [position for position in parts if position is not None]
        if len(set(special)) < len(special):
            raise UsageError(
                "--target, --weights, --exposure and --folds must name different columns."
            )
        self.time = None if roles.time in (None, "none") else reader.position(roles.time or "")
        if self.time == self.target:
            raise UsageError("--target and --time must name different columns.")
        self._finds_group = roles.group is None
        self.group = None if roles.group in (None, "none") else reader.position(roles.group or "")
        if self.group == self.target:
            raise UsageError("--target and --group must name different columns.")
        ignored, self.ignored_parts = self._columns_and_parts(roles.ignore)
        self._named, named_parts = self._columns_and_parts(roles.features)
        for name in named_parts:
            if reader.position(date := name.rpartition(".")[0]) not in self._named:
                raise UsageError(
                    f"{quoted(name)} comes with its date. Name {quoted(date)} in --features."
                )
        self.categorical = self._positions(roles.categorical)
        for position in special:
            if position in self._named | ignored:
                name = quoted(reader.names[position])
                raise UsageError(
                    f"{name} already has a part to play. Take it out of --features and --ignore."
                )
        if roles.task == "classification":
            self.categorical.add(self.target)
        self.left_out: dict[int, str] = {}
        self._candidates = []
        for position, name in enumerate(reader.names):
            if position in special:
                continue
            if position == self.group and position not in self._named:
                self.left_out[position] = "the group"
            elif position in ignored or (self._named and position not in self._named):
                self.left_out[position] = "as asked"
            elif not name:
                self.left_out[position] = "no name" if position else "row names"
            else:
                self._candidates.append(reader.position(name))
        self.wanted = sorted(self._candidates + special)
        if self.time is not None and self.time not in self.wanted:
            self.wanted = sorted([*self.wanted, self.time])

    def _columns_and_parts(self, items: Sequence[str]) -> tuple[set[int], list[str]]:
        """The columns named, and the calendar features, which the file does not hold."""
        names = split_names(items, self._reader.positions)
        parts = [name for name in names if is_part_name(name, self._reader.positions)]
        return self._positions([name for name in names if name not in parts]), parts

    def _positions(self, items: Sequence[str]) -> set[int]:
        reader = self._reader
        names = split_names(items, reader.positions)
        return {
            position
            for name in names
            for position in reader.positions(name) or [reader.position(name)]
        }

    def key_positions(self) -> list[int]:
        if self._finds_group:
            return likeliest_keys(self.left_out, self._reader.names)
        return [] if self.group is None else [self.group]

    def asked_for(self) -> set[str]:
        positions = (self._named | self.categorical) - self.left_out.keys()
        return {self._reader.names[position] for position in positions}

    def usable_features(self, found: dict[int, Inferred]) -> list[Inferred]:
        for position in self._candidates:
            values = found[position].values
            if found[position].is_identifier and position not in self._named | self.categorical:
                self.left_out[position] = "an identifier; --features brings it back"
            elif np.isnan(values[0]) and np.isnan(values).all():
                self.left_out[position] = "empty"
        features = [
            found[position] for position in self._candidates if position not in self.left_out
        ]
        if not features:
            hint = self._reader.text_hint(", or check --sep")
            raise InputError(
                f"{self._reader.subject} has no column to predict from, apart from empty ones and "
                f"identifiers. Name some with --features{hint}."
            )
        return features
