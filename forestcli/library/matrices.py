"""An estimator's X and y as the library's rows. Columns go by position."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from forestcli.arrays import Array, Floats, row_major
from forestcli.data.dataset import Dataset
from forestcli.data.encode import read_dataset
from forestcli.data.names import loosely, tidy
from forestcli.data.options import ReadOptions
from forestcli.data.schema import Column, Schema, number_text
from forestcli.errors import InputError
from forestcli.learn.ranks import rank_values
from forestcli.learn.selection import Selection
from forestcli.learn.tasks import task_for
from forestcli.library.fit import Choosing, read_rows
from forestcli.library.session import Session
from forestcli.limits import MAX_LEVELS, MAX_MAGNITUDE, MAX_TRAINING_ROWS
from forestcli.threads import Workers


def is_pandas(X: Any) -> bool:
    return hasattr(X, "select_dtypes")


def is_mixed(X: Any) -> bool:
    """Whether it is a frame with more than numbers and truth values in it."""
    if isinstance(X, pl.DataFrame):
        return not all(dtype.is_numeric() or dtype == pl.Boolean for dtype in X.dtypes)
    if not is_pandas(X):
        return False
    dtypes = [dtype.categories.dtype if dtype == "category" else dtype for dtype in X.dtypes]
    return any(dtype.kind not in "biufc" for dtype in dtypes)


def _names(given: Sequence[Any], count: int) -> list[str]:
    """x0, x1 and so on, unless every column has a name of its own."""
    names = [tidy(str(name)) for name in given]
    if len(set(names) - {""}) == count:
        return names
    return [f"x{i}" for i in range(count)]


def _unused(name: str, taken: Sequence[str]) -> str:
    keys = set(map(loosely, taken))
    found, number = tidy(name), 1
    while loosely(found) in keys:
        number += 1
        found = f"{tidy(name)}_{number}"
    return found


class Matrix:
    """Numbers, which need no reader. Every column is a feature."""

    def __init__(self, X: Array, names: Sequence[str], categorical: list[int]) -> None:
        self.names = _names(names, X.shape[1])
        self.categories = {i: rank_values(X[:, i].astype(float))[1] for i in categorical}

    def training_rows(
        self, session: Session, X: Array, target: Column, targets: Floats, weights: Floats | None
    ) -> Selection:
        if (
            len(X) > MAX_TRAINING_ROWS
            or any(len(levels) > MAX_LEVELS for levels in self.categories.values())
            or np.abs(targets).max() > MAX_MAGNITUDE
        ):
            raise InputError("The rows, levels or targets exceed the limits in forestcli.limits.")
        target = replace(target, name=_unused(target.name, self.names))
        schema = Schema(self._features(X), target, (*self.names, target.name))
        values = row_major(self.encoded(X, schema, session.workers))
        data = Dataset(values, targets, np.arange(1, len(X) + 1), weights)
        data = data.take(data.row_weights > 0)
        if len(data) == 0:
            raise InputError("Every sample weight is zero. Give some rows a positive weight.")
        return Selection(schema, task_for(schema, data), data)

    def _features(self, X: Array) -> tuple[Column, ...]:
        is_flag = ~((X[:16] != 0) & (X[:16] != 1) & ~np.isnan(X[:16])).any(axis=0)
        for i in np.flatnonzero(is_flag).tolist():  # the first rows ruled most columns out
            is_flag[i] = ((X[:, i] == 0) | (X[:, i] == 1) | np.isnan(X[:, i])).all()
        features = [Column(name, is_flag=bool(is_flag[i])) for i, name in enumerate(self.names)]
        for i, levels in self.categories.items():
            features[i] = Column(
                self.names[i], "category", tuple(map(number_text, levels)) or ("0",)
            )
        return tuple(features)

    def encoded(self, X: Array, schema: Schema, workers: Workers) -> Floats:
        """Each category's values as positions among those seen in training."""
        if not self.categories:
            return X
        encoded = X.astype(float, order="F")

        def encode(feature: int) -> None:
            levels, (ranks, found) = self.categories[feature], rank_values(encoded[:, feature])
            codes = np.where(np.isin(found, levels), levels.searchsorted(found), len(levels))
            encoded[:, feature] = np.append(np.nan, codes).take(ranks)

        workers.run(encode, self.categories)
        return encoded


class MixedFrame:
    """A frame with text or dates, whose columns are typed and chosen as in forestcli.fit."""

    def __init__(self, X: Any, categorical: list[int]) -> None:
        self.names = _names(X.columns, X.shape[1])
        self._categorical = [self.names[i] for i in categorical]

    def training_rows(
        self, session: Session, X: Any, target: Column, targets: Floats, weights: Floats | None
    ) -> Selection:
        name, table = _unused(target.name, self.names), self._table(X)
        options = Choosing(task="regression", categorical=self._categorical)
        table[name] = targets
        if target.levels:
            # Classes go by number, so that the reader cannot merge two or take one for a gap.
            table[name], options["task"] = targets.astype(int), "classification"
        if weights is not None:
            options["weights"] = _unused("sample_weight", list(table))
            table[str(options["weights"])] = weights
        rows = read_rows(session, table, name, options)
        schema = replace(rows.schema, target=replace(target, name=name))
        data = replace(rows.data, targets=targets[rows.data.rows - 1])
        return replace(rows, schema=schema, task=task_for(schema, data), data=data)

    def encoded(self, X: Any, schema: Schema, workers: Workers) -> Floats:
        return read_dataset(self._table(X), ReadOptions(), schema).values

    def _table(self, X: Any) -> dict[str, Any]:
        if isinstance(X, pl.DataFrame):
            columns = X.get_columns()
        elif is_pandas(X):
            columns = [column for _, column in X.items()]
        else:
            columns = list(np.asarray(X, object).T)
        return dict(zip(self.names, columns, strict=True))
