"""Encoded rows."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from forestcli.arrays import Array, Bools, Floats, Ints
from forestcli.errors import InputError


@dataclass(frozen=True, eq=False)
class Dataset:
    values: Floats  # (rows, features), in row order
    targets: Floats  # NaN where unknown
    rows: Ints  # each row's place among its file's data rows, from 1
    weights: Floats | None = None
    folds: Ints | None = None
    groups: Ints | None = None  # equal for rows of one unit; None if each row is its own
    times: Floats | None = None  # of Schema.time, during a fit
    exposures: Floats | None = None  # over which each count was taken

    def __len__(self) -> int:
        return len(self.values)

    def take(self, chosen: Array) -> "Dataset":
        if chosen.dtype == bool and chosen.all():
            return self
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return Dataset(**{name: part[chosen] for name, part in parts.items() if part is not None})

    def as_rates(self) -> "Dataset":
        """From counts to what models learn: events per exposure, weighted by the exposure."""
        if self.exposures is None:
            return self
        weights = self.row_weights * self.exposures
        return replace(self, targets=self.targets / self.exposures, weights=weights)

    def as_counts(self) -> "Dataset":
        """Undoes as_rates."""
        if self.exposures is None:
            return self
        counts = self.targets * self.exposures
        counts = np.where(np.isclose(counts, counts.round(), 1e-14, 0), counts.round(), counts)
        return replace(self, targets=counts, weights=self.row_weights / self.exposures)

    def refuse_rows(self, wrong: Bools, problem: str, remedy: str) -> None:
        if count := np.count_nonzero(wrong):
            others = f" and {count - 1:,} more" if count > 1 else ""
            raise InputError(f"{problem} in row {self.rows[wrong.argmax()]:,}{others}. {remedy}")

    def sample(self, most: int, seed: int) -> "Dataset":
        """At most this many rows, in their order."""
        if len(self) <= most:
            return self
        return self.take(
            np.sort(np.random.default_rng(seed).choice(len(self), most, replace=False))
        )

    @cached_property
    def units(self) -> Ints:
        """Each row's unit, numbered from 0 without gaps. Bags, folds and holdouts draw these."""
        if self.groups is None:
            return np.arange(len(self))
        return np.unique(self.groups, return_inverse=True)[1]

    @property
    def n_units(self) -> int:
        return len(self) if self.groups is None else int(self.units.max()) + 1

    def unit_sums(self, by_row: Floats) -> Floats:
        """Weighted, and without the NaNs. These are what varies independently."""
        weighted = np.nan_to_num(by_row) * self.row_weights
        return weighted if self.groups is None else np.bincount(self.units, weighted).astype(float)

    def standard_error(self, by_row: Floats) -> float:
        """Of the weighted mean of the values that are not NaN. A group's rows vary together."""
        weight = self.row_weights[~np.isnan(by_row)].sum()
        mean = self.unit_sums(by_row).sum() / weight
        deviations = self.unit_sums(by_row - mean) / weight
        scale = float(np.abs(deviations).max()) or 1.0  # squares of squared errors can overflow
        return scale * float(np.linalg.norm(deviations / scale))

    def deal_folds(self, count: int, seed: int) -> Ints:
        """Each row's fold, at random, with whole units together and like numbers of rows."""
        places = np.random.default_rng(seed).permutation(self.n_units)
        if self.groups is None:
            return places % count
        # Largest first, back and forth, so that no fold gets all the large units.
        order = np.lexsort((places, -np.bincount(self.units)))
        lap, seat = np.divmod(np.argsort(order), count)
        return np.where(lap % 2, count - 1 - seat, seat)[self.units]

    def hashes(self) -> Array:
        """Equal for rows with the same features and target. The sum of all column_hashes."""
        bits = np.ascontiguousarray(self.values).view(np.uint64)
        whole, high = self._multipliers
        # Round numbers differ only in their high bits, which multiplying alone would lose.
        high_bits = np.einsum("ij,j->i", bits.view(np.uint32)[:, 1::2], high)
        return bits @ whole + high_bits + self.targets.view(np.uint64)

    def column_hashes(self, column: int) -> Array:
        """One feature's part in the hashes. The target comes after the last feature."""
        if column == self.values.shape[1]:
            return self.targets.view(np.uint64)
        bits = np.ascontiguousarray(self.values[:, column]).view(np.uint64)
        whole, high = self._multipliers[:, column]
        return bits * whole + bits.view(np.uint32)[1::2] * high

    @cached_property
    def _multipliers(self) -> Array:
        shape = 2, self.values.shape[1]
        return np.random.default_rng(0).integers(2**63, size=shape, dtype=np.uint64) * 2 + 1

    def mean(self, by_row: Array) -> float:
        return float(np.average(by_row, weights=self.weights))

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def row_exposures(self) -> Floats:
        return np.ones(len(self)) if self.exposures is None else self.exposures

    @property
    def labels(self) -> Ints:
        return self.targets.astype(np.intp)
