"""Predict the training rows, each with only the trees that never saw it."""

import numpy as np
import polars as pl

from forestcli.data.dataset import Dataset
from forestcli.data.decode import decoded
from forestcli.errors import InputError, UsageError
from forestcli.learn.oob import oob_scores
from forestcli.model.model import Model, Training
from forestcli.model.task import Prediction
from forestcli.threads import Workers


class OutOfBag:
    def __init__(self, model: Model, training: Training, workers: Workers) -> None:
        if model.oob is None:
            raise UsageError(
                "--oob needs a forest with out-of-bag rows, and this model has none. Drop it."
            )
        self._model, self.data, self._workers = model, training.data, workers
        self._scores = oob_scores(model, training, workers)

    def predict(self, data: Dataset) -> Prediction:
        """data are rows of the training file. Those that the fit left out get all the trees."""
        at = np.minimum(np.searchsorted(self.data.rows, data.rows), len(self.data) - 1)
        trained = self.data.rows[at] == data.rows
        stored, given = self.data.values[at], data.values
        differs = trained & ((stored != given) & ~(np.isnan(stored) & np.isnan(given))).any(axis=1)
        if differs.any():
            raise InputError(
                f"--oob needs the training file as it was, and row {data.rows[differs.argmax()]} "
                "differs. Give that file, or none."
            )
        scores = self._scores[at]
        scores[~trained] = self._model.predictor.scores(given[~trained], self._workers)
        return self._model.task.decide(scores)

    def stored_columns(self) -> dict[str, pl.Series]:
        """The training rows as a table: their numbers in the file, features and target."""
        schema, data = self._model.schema, self.data.as_counts()
        columns = {
            c.name: decoded(c, v)
            for c, v in zip(
                (*schema.features, schema.target), (*data.values.T, data.targets), strict=True
            )
        }
        if schema.exposure:
            columns[schema.exposure.name] = pl.Series(data.row_exposures)
        return {"row": pl.Series(data.rows)} | columns
