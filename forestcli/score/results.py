"""The columns that predict adds to each row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.errors import UsageError
from forestcli.model.model import Model, Prediction
from forestcli.threads import Workers

Reasons = Callable[[Floats, Prediction], list[pl.Series]]


@dataclass(frozen=True)
class Request:
    proba: bool = False
    threshold: float | None = None
    interval: float | None = None
    n_reasons: int = 0
    model_label: str | None = None
    prefix: str = ""


class Results:
    def __init__(
        self, model: Model, request: Request, workers: Workers, reasons: Reasons | None = None
    ) -> None:
        _check(model, request)
        self._model, self._request, self._workers, self._reasons = model, request, workers, reasons
        self._classes = pl.Series(model.schema.classes, dtype=pl.String)
        types = {"prediction": pl.String if model.schema.classes else pl.Float64}
        types |= {f"prob_{name}": pl.Float64 for name in model.schema.classes if request.proba}
        types |= {name: pl.Float64 for name in ("lower", "upper") if request.interval}
        types |= {f"reason_{number + 1}": pl.String for number in range(request.n_reasons)}
        types |= {"model": pl.String} if request.model_label else {}
        self.names = [request.prefix + name for name in types]
        self._types = list(types.values())

    def empty_table(self, n_kept: int) -> list[pl.Series]:
        return [pl.Series(dtype=dtype) for dtype in [pl.String] * n_kept + self._types]

    def predict(self, data: Dataset) -> Prediction:
        wanted = self._request.proba or self._request.threshold is not None
        return self._model.predict(data.values, self._workers, probabilities=wanted)

    def columns(self, values: Floats, prediction: Prediction) -> list[pl.Series]:
        """A score of NaN, which only --oob can give, becomes empty cells."""
        model, request, scores = self._model, self._request, prediction.scores
        if request.threshold is not None and model.positive is not None:
            labels = np.where(
                scores[:, model.positive] >= request.threshold, model.positive, 1 - model.positive
            )
            prediction = Prediction(scores, labels)
        numbers = list(scores.T) if request.proba or not model.schema.classes else []
        if request.interval and model.intervals:
            half = model.intervals.half_widths(
                values, scores[:, 0], request.interval, self._workers
            )
            numbers += [scores[:, 0] - half, scores[:, 0] + half]
        columns = [pl.Series(column, nan_to_null=True) for column in numbers]
        if model.schema.classes:
            known = pl.Series(prediction.labels).set(
                pl.Series(np.isnan(scores[:, :1].sum(axis=1))), None
            )
            columns.insert(0, self._classes.gather(known))
        if self._reasons:
            columns += self._reasons(values, prediction)
        if request.model_label:
            columns.append(pl.repeat(request.model_label, len(values), eager=True))
        return columns


def _check(model: Model, request: Request) -> None:
    if request.proba and not model.schema.classes:
        raise UsageError(
            "--proba gives class probabilities, and this model is a regression. Try --interval."
        )
    if request.threshold is not None and model.positive is None:
        raise UsageError("--threshold needs a model with exactly two classes. Drop it.")
    if request.interval:
        if model.schema.classes:
            raise UsageError(
                "--interval is for regression, and this model is a classifier. Try --proba."
            )
        if model.intervals is None:
            raise UsageError(
                "--interval needs at least 10 out-of-bag or cross-validated residuals, and this "
                "model has none. Fit a forest, or a tree with --xval."
            )
        model.intervals.multiplier(request.interval)
