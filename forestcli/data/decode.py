"""Encoded values as a column to write out."""

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.schema import INFINITE, Column


def decoded(column: Column, values: Floats) -> pl.Series:
    if column.kind == "number":
        values = np.where(np.abs(values) == INFINITE, np.copysign(np.inf, values), values)
        return pl.Series(values, nan_to_null=True)
    return decoded_text(column, values)


def decoded_text(column: Column, values: Floats) -> pl.Series:
    distinct, positions = np.unique(values, return_inverse=True)
    texts = [None if np.isnan(value) else column.text(value) for value in distinct]
    return pl.Series(texts, dtype=pl.String).gather(positions)
