"""The native engine as scikit-learn estimators. A kind of model adds parameters and _options."""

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
from sklearn.utils.validation import (
    _check_sample_weight,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from forestcli.arrays import Array, Floats
from forestcli.data.schema import Column
from forestcli.data.training import check_weights
from forestcli.explain.importance import split_gains
from forestcli.learn.oob import oob_scores
from forestcli.learn.selection import Selection
from forestcli.library.fit import Fitting, fit_rows
from forestcli.library.matrices import Matrix, MixedFrame, is_mixed, is_pandas
from forestcli.library.session import Session
from forestcli.model.forest import ForestSettings

_COUNT = Interval(Integral, 1, 10**9, closed="both")
_SHARE = Interval(Real, 0, 1, closed="right")
# These types stay as they are until the threads convert them, a piece at a time.
_AS_TABLE = {"dtype": [np.float64, np.float32, np.int64], "ensure_all_finite": "allow-nan"}


def _without_categoricals(X: Any) -> Any:
    """Among whole numbers, validate_data would turn a pandas category's gap into -9e18."""
    if not is_pandas(X):
        return X
    return X.astype(dict.fromkeys(X.select_dtypes("category"), float))


def _target_name(y: Any) -> str:
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    return names[0] if names and isinstance(names[0], str) and names[0] else "y"


class _Estimator(BaseEstimator):
    _parameter_constraints: dict[str, list[Any]] = {
        "max_features": [_COUNT, _SHARE, StrOptions({"sqrt"}), None],
        "min_samples_leaf": [_COUNT],
        "max_depth": [_COUNT, None],
        "max_samples": [_SHARE, None],
        "categorical_features": ["array-like", None],
        "random_state": ["random_state"],
        "n_jobs": [Integral, None],
    }
    max_features: float | str | None
    categorical_features: Sequence[int | str] | None
    random_state: Any
    n_jobs: int | None

    def _options(self, rows: Selection) -> Fitting:
        """The parameters, as the options of forestcli.fit."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def feature_importances_(self) -> Floats:
        """Each input column's share of the fall in impurity."""
        check_is_fitted(self)
        model = self.model_.model
        columns = [
            model.schema.file_columns.index(c.source or c.name) for c in model.schema.features
        ]
        gains = np.bincount(
            columns, split_gains(model, self._session().workers), self.n_features_in_
        )
        return gains / (gains.sum() or 1)

    def _mtry(self, n_features: int) -> int | None:
        if self.max_features is None:
            return None
        if isinstance(self.max_features, str):
            return math.isqrt(n_features)
        if isinstance(self.max_features, Integral):
            return min(int(self.max_features), n_features)
        return max(int(self.max_features * n_features), 1)

    def _session(self) -> Session:
        return Session(None, effective_n_jobs(self.n_jobs))

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _categorical(self) -> list[int]:
        names = list(getattr(self, "feature_names_in_", ()))
        positions = []
        for item in () if self.categorical_features is None else self.categorical_features:
            if isinstance(item, str) and item not in names:
                raise ValueError(f"categorical_features has {item!r}, which is not a column of X.")
            positions.append(names.index(item) if isinstance(item, str) else item)
        return list(np.arange(self.n_features_in_)[positions].tolist())

    def _validated(self, X: Any, y: Any, **checks: bool) -> tuple[Any, Array]:
        self._validate_params()
        if not is_mixed(X):
            X, y = validate_data(self, _without_categoricals(X), y, **checks, **_AS_TABLE)
            return X, y
        y = validate_data(self, y=y, **checks)
        check_consistent_length(X, y)
        return validate_data(self, X, skip_check_array=True), y

    def _grow(self, X: Any, target: Column, targets: Floats, sample_weight: Any) -> Floats:
        """Returns the out-of-bag scores, NaN for rows that have none."""
        session, weights = self._session(), None
        if sample_weight is not None:
            weights = _check_sample_weight(sample_weight, targets, dtype=np.float64)
            check_weights(weights, "sample_weight", lambda row: f"row {row + 1:,}")
        names = list(getattr(self, "feature_names_in_", ()))
        self._columns: Matrix | MixedFrame
        if isinstance(X, np.ndarray):
            self._columns = Matrix(X, names, self._categorical())
            self.categories_ = self._columns.categories
        else:
            self._columns = MixedFrame(X, self._categorical())
        rows = self._columns.training_rows(session, X, target, targets, weights)
        self.model_ = fit_rows(session, rows, self._options(rows))
        model, training = self.model_.model, self.model_.training()
        unit = 1 if target.levels else model.origin.baseline_loss
        self.oob_score_ = 1 - model.oob.loss / unit if model.oob and unit else math.nan
        scores = np.full((len(targets), model.task.n_outputs), np.nan)
        scores[training.data.rows - 1] = oob_scores(model, training, session.workers)
        return scores

    def _table(self, X: Any) -> Floats:
        check_is_fitted(self)
        if isinstance(self._columns, Matrix):
            X = validate_data(self, _without_categoricals(X), reset=False, **_AS_TABLE)
        else:
            validate_data(self, X, reset=False, skip_check_array=True)
        return self._columns.encoded(X, self.model_.model.schema, self._session().workers)


class _Regressor(RegressorMixin, _Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, targets = self._validated(X, y, y_numeric=True)
        target = Column(_target_name(y))
        self.oob_prediction_ = self._grow(X, target, targets.astype(float), sample_weight)[:, 0]
        return self

    def predict(self, X: Any) -> Floats:
        table = self._table(X)
        return self.model_.model.predict(table, self._session().workers).scores[:, 0]


class _Classifier(ClassifierMixin, _Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, targets = self._validated(X, y)
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        target = Column(_target_name(y), "category", tuple(map(str, self.classes_)))
        self.oob_decision_function_ = self._grow(X, target, labels.astype(float), sample_weight)
        return self

    def predict_proba(self, X: Any) -> Floats:
        table = self._table(X)
        return self.model_.model.predictor.scores(table, self._session().workers)

    def predict(self, X: Any) -> Array:
        table = self._table(X)
        return self.classes_[self.model_.model.answers(table, self._session().workers)]


class _Forest(_Estimator):
    _parameter_constraints = _Estimator._parameter_constraints | {
        "n_estimators": [_COUNT],
        "min_node_size": [_COUNT, None],
        "bootstrap": ["boolean"],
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
        categorical_features: Sequence[int | str] | None = None,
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

    def _options(self, rows: Selection) -> Fitting:
        """Nothing is left open for the library to choose, so the defaults hold at any size."""
        n_features = len(rows.schema.features)
        usual = ForestSettings.with_defaults(n_features, rows.task)
        return Fitting(
            trees=self.n_estimators,
            mtry=self._mtry(n_features) or usual.mtry,
            min_node_size=self.min_node_size or usual.min_node_size,
            min_bucket=self.min_samples_leaf,
            max_depth=self.max_depth,
            no_replace=not self.bootstrap,
            sample_fraction=self.max_samples,
            seed=self._seed(),
        )


class _Boost(_Estimator):
    _parameter_constraints = _Estimator._parameter_constraints | {
        "n_estimators": [_COUNT, None],
        "learning_rate": [_SHARE, None],
    }

    def __init__(
        self,
        n_estimators: int | None = None,
        *,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        max_features: float | str | None = None,
        min_samples_leaf: int = 1,
        max_samples: float | None = None,
        categorical_features: Sequence[int | str] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.max_samples = max_samples
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _options(self, rows: Selection) -> Fitting:
        if rows.data.n_units < 2:
            raise ValueError("Boosting holds out folds, so it needs more than one sample.")
        if rows.task.n_classes == 1:
            raise ValueError("y has one class, so there is nothing to learn.")
        return Fitting(
            model="boost",
            trees=self.n_estimators,
            learning_rate=self.learning_rate,
            max_depth=self.max_depth,
            mtry=self._mtry(len(rows.schema.features)),
            min_bucket=self.min_samples_leaf,
            sample_fraction=self.max_samples,
            seed=self._seed(),
        )


class ForestRegressor(_Regressor, _Forest):
    """A random forest with randomForest's defaults. docs/scikit-learn.md lists the parameters."""


class ForestClassifier(_Classifier, _Forest):
    """A random forest with randomForest's defaults. docs/scikit-learn.md lists the parameters."""


class BoostRegressor(_Regressor, _Boost):
    """Boosted trees that stop by themselves. docs/scikit-learn.md lists the parameters."""


class BoostClassifier(_Classifier, _Boost):
    """Boosted trees that stop by themselves. docs/scikit-learn.md lists the parameters."""
