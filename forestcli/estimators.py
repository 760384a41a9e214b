"""The native engine as scikit-learn estimators."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from forestcli.arrays import Array, Floats, Ints, row_major
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Column, Schema, number_text
from forestcli.explain.importance import split_gains
from forestcli.learn.oob import oob_scores
from forestcli.learn.ranks import rank_values
from forestcli.learn.selection import Selection
from forestcli.learn.tasks import task_for
from forestcli.library.fit import Fitting, fit_rows
from forestcli.library.session import Session
from forestcli.limits import MAX_LEVELS, MAX_MAGNITUDE, MAX_TRAINING_ROWS
from forestcli.model.forest import ForestSettings
from forestcli.model.task import Task
from forestcli.threads import Workers

_COUNT = Interval(Integral, 1, 10**9, closed="both")
_SHARE = Interval(Real, 0, 1, closed="right")
# These types stay as they are until the threads convert them, a piece at a time.
_AS_TABLE = {"dtype": [np.float64, np.float32, np.int64], "ensure_all_finite": "allow-nan"}


def _without_categoricals(X: Any) -> Any:
    """Among whole numbers, validate_data would turn a pandas category's gap into -9e18."""
    if not hasattr(X, "select_dtypes"):
        return X
    return X.astype(dict.fromkeys(X.select_dtypes("category"), float))


class _Forest(BaseEstimator):
    _parameter_constraints = {
        "n_estimators": [_COUNT],
        "max_features": [_COUNT, _SHARE, StrOptions({"sqrt"}), None],
        "min_node_size": [_COUNT, None],
        "min_samples_leaf": [_COUNT],
        "max_depth": [_COUNT, None],
        "bootstrap": ["boolean"],
        "max_samples": [_SHARE, None],
        "categorical_features": ["array-like", None],
        "random_state": ["random_state"],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        max_features: float | str | None = None,
        min_node_size: int | None = None,
        min_samples_leaf: int = 1,
        max_depth: int | None = None,
        bootstrap: bool = True,
        max_samples: float | None = None,
        categorical_features: Sequence[int] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_node_size = min_node_size
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in impurity."""
        check_is_fitted(self)
        gains = split_gains(self.model_.model, self._workers())
        return gains / (gains.sum() or 1)

    def _workers(self) -> Workers:
        return Workers(effective_n_jobs(self.n_jobs))

    def _options(self, n_features: int, task: Task) -> Fitting:
        mtry = self.max_features
        if isinstance(mtry, str):
            mtry = math.isqrt(n_features)
        elif mtry is not None:
            mtry = (
                min(int(mtry), n_features)
                if isinstance(mtry, Integral)
                else max(int(mtry * n_features), 1)
            )
        seed = self.random_state
        # Giving all three keeps them as documented on large tables too.
        settings = ForestSettings.with_defaults(
            n_features, task, mtry=mtry, min_node_size=self.min_node_size
        )
        return Fitting(
            trees=self.n_estimators,
            mtry=settings.mtry,
            min_node_size=settings.min_node_size,
            min_bucket=self.min_samples_leaf,
            max_depth=self.max_depth,
            no_replace=not self.bootstrap,
            sample_fraction=self.max_samples,
            seed=int(
                seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
            ),
        )

    def _encoded(self, values: Floats) -> Floats:
        """Each category's values as positions among those seen in training."""
        if not self.categories_:
            return values
        encoded = values.astype(float, order="F")

        def encode(feature: int) -> None:
            levels, (ranks, found) = self.categories_[feature], rank_values(encoded[:, feature])
            codes = np.where(np.isin(found, levels), levels.searchsorted(found), len(levels))
            encoded[:, feature] = np.append(np.nan, codes).take(ranks)

        self._workers().run(encode, self.categories_)
        return encoded

    def _learn_categories(self, values: Floats) -> Ints:
        """Returns each feature's number of levels."""
        chosen = [] if self.categorical_features is None else list(self.categorical_features)
        features = np.arange(values.shape[1])[chosen].tolist()
        self.categories_ = {i: rank_values(values[:, i].astype(float))[1] for i in features}
        n_levels = np.zeros(values.shape[1], np.int32)
        n_levels[features] = [max(len(self.categories_[i]), 1) for i in features]
        return n_levels

    def _grow(
        self, values: Floats, targets: Floats, sample_weight: Any, classes: tuple[str, ...]
    ) -> Floats:
        """Returns the out-of-bag scores, NaN for rows that have none."""
        self._validate_params()
        n_levels, weights = self._learn_categories(values), None
        if sample_weight is not None:
            weights = _check_sample_weight(
                sample_weight, values, dtype=np.float64, ensure_non_negative=True
            )
        if (
            len(values) > MAX_TRAINING_ROWS
            or n_levels.max() > MAX_LEVELS
            or np.abs(targets).max() > MAX_MAGNITUDE
        ):
            raise ValueError("The rows, levels or targets exceed the limits in forestcli.limits.")
        data = Dataset(row_major(self._encoded(values)), targets, np.arange(len(values)), weights)
        data = data.take(data.row_weights > 0)
        if len(data) == 0:
            raise ValueError("Every sample weight is zero.")
        features = tuple(
            Column(f"x{i}", "category", tuple(map(number_text, self.categories_[i])) or ("0",))
            if i in self.categories_
            else Column(f"x{i}")
            for i in range(values.shape[1])
        )
        schema = Schema(features, Column("y", "category" if classes else "number", classes))
        rows, session = (
            Selection(schema, task_for(schema, data), data),
            Session(None, self._workers().jobs),
        )
        self.model_ = fit_rows(session, rows, self._options(values.shape[1], rows.task))
        model = self.model_.model
        unit = 1 if classes else model.origin.baseline_loss
        self.oob_score_ = 1 - model.oob.loss / unit if model.oob and unit else math.nan
        scores = np.full((len(values), model.task.n_outputs), np.nan)
        scores[data.rows] = oob_scores(model, self.model_.training(), session.workers)
        return scores

    def _table(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self._encoded(
            validate_data(self, _without_categoricals(X), reset=False, **_AS_TABLE)
        )

    def _scores(self, X: Any) -> Floats:
        table = self._table(X)
        return self.model_.model.predict(table, self._workers()).scores


class ForestRegressor(RegressorMixin, _Forest):
    """A random forest with randomForest's defaults. docs/scikit-learn.md lists the parameters."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        values, targets = validate_data(
            self, _without_categoricals(X), y, y_numeric=True, **_AS_TABLE
        )
        self.oob_prediction_ = self._grow(values, targets.astype(float), sample_weight, ())[:, 0]
        return self

    def predict(self, X: Any) -> Floats:
        return self._scores(X)[:, 0]


class ForestClassifier(ClassifierMixin, _Forest):
    """A random forest with randomForest's defaults. docs/scikit-learn.md lists the parameters."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        values, targets = validate_data(self, _without_categoricals(X), y, **_AS_TABLE)
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        self.oob_decision_function_ = self._grow(
            values, labels.astype(float), sample_weight, tuple(map(str, self.classes_))
        )
        return self

    def predict_proba(self, X: Any) -> Floats:
        return self._scores(X)

    def predict(self, X: Any) -> Array:
        table = self._table(X)
        return self.classes_[self.model_.model.answers(table, self._workers())]
