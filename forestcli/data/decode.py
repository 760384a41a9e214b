"""Encoded values as a column to write out."""

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.schema import INFINITE, Column


def decoded(column: Column, values: Floats) -> pl.Series:
    if column.kind == "number":
        values = np.where(np.abs(values) == INFINITE, np.copysign(np.inf, values), values)
        return pl.Series(values, nan_to_null=True)
    distinct, positions = np.unique(values, return_inverse=True)
    return pl.Series([column.plain(value) for value in distinct], dtype=pl.String).gather(positions)
