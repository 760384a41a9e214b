"""Encoded rows."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Dataset:
    values: Floats  # (rows, features), in row order
    targets: Floats  # NaN where unknown
    rows: Ints  # each row's place among its file's data rows, from 1
    weights: Floats | None = None
    folds: Ints | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, chosen: Array) -> "Dataset":
        if chosen.dtype == bool and chosen.all():
            return self
        return Dataset(
            **{name: part[chosen] for name, part in vars(self).items() if part is not None}
        )

    def sample(self, most: int, seed: int) -> "Dataset":
        """At most this many rows, in their order."""
        if len(self) <= most:
            return self
        return self.take(
            np.sort(np.random.default_rng(seed).choice(len(self), most, replace=False))
        )

    def hashes(self) -> Array:
        """Equal for rows with the same features and target."""
        bits = np.ascontiguousarray(self.values).view(np.uint64)
        multipliers = (
            np.random.default_rng(0).integers(2**63, size=(2, bits.shape[1]), dtype=np.uint64) * 2
            + 1
        )
        # Round numbers differ only in their high bits, which multiplying alone would lose.
        high_bits = np.einsum("ij,j->i", bits.view(np.uint32)[:, 1::2], multipliers[1])
        return bits @ multipliers[0] + high_bits + self.targets.view(np.uint64)

    def repeated_share(self) -> float:
        """Of rows that repeat an earlier one."""
        return float(np.count_nonzero(np.diff(np.sort(self.hashes())) == 0) / len(self))

    def mean(self, by_row: Array) -> float:
        return float(np.average(by_row, weights=self.weights))

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def labels(self) -> Ints:
        return self.targets.astype(np.intp)
