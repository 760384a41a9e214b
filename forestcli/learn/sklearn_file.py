"""Read a saved scikit-learn tree or forest, without running anything in the file."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from joblib.numpy_pickle_utils import _validate_fileobject_and_memmap

from forestcli.arrays import Ints
from forestcli.errors import InputError
from forestcli.learn.sklearn_trees import converted
from forestcli.model.checks import check_trees
from forestcli.model.file import AllowListUnpickler
from forestcli.model.trees import Trees, TreesBuilder

_TASKS = ("Regressor", "Classifier")
_ESTIMATORS = {
    *(
        ("sklearn.ensemble._forest", kind + task)
        for kind in ("RandomForest", "ExtraTrees")
        for task in _TASKS
    ),
    *(
        ("sklearn.tree._classes", kind + task)
        for kind in ("DecisionTree", "ExtraTree")
        for task in _TASKS
    ),
}
_PARTS = {
    ("sklearn.tree._tree", "Tree"),
    ("numpy.random._pickle", "__randomstate_ctor"),
    ("numpy.random._pickle", "__bit_generator_ctor"),
    ("numpy.random._mt19937", "MT19937"),
}
_ARRAY_BUILDERS = frozenset(
    (f"numpy.{core}.{module}", name)
    for core in ("core", "_core")
    for module, name in (
        ("multiarray", "_reconstruct"),
        ("multiarray", "scalar"),
        ("numeric", "_frombuffer"),
    )
)


class _StandIn:
    """Takes a pickled object's place, and only keeps its state."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(AllowListUnpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _ESTIMATORS | _PARTS:
            return type(name, (_StandIn,), {})
        return super().find_class(module, name)


@dataclass(frozen=True, eq=False)
class SavedEstimator:
    trees: Trees
    n_features: int
    names: list[str] | None
    classes: tuple[str, ...]
    forest: dict[str, Any] | None  # its attributes; None for a single tree
    first_tree: dict[str, Any]
    seeds: list[int]

    def bag(self, tree: int, n_rows: int) -> Ints | None:
        """The tree's draws as scikit-learn makes them, if it drew from this many rows."""
        if (
            not (self.forest and self.forest["bootstrap"])
            or self.forest.get("_n_samples", n_rows) != n_rows
        ):
            return None
        rng = np.random.RandomState(self.seeds[tree])
        size = self.forest.get("_n_samples_bootstrap") or n_rows
        weights = self.forest.get("_sample_weight")
        drawn = (
            rng.randint(0, n_rows, size, np.int32)
            if weights is None
            else rng.choice(n_rows, size, p=weights / weights.sum())
        )
        return np.bincount(drawn, minlength=n_rows)


def _described(loaded: Any) -> SavedEstimator:
    if not any(type(loaded).__name__ == name for _, name in _ESTIMATORS):
        raise pickle.UnpicklingError(f"it holds a {type(loaded).__name__}")
    state = loaded.state
    if "n_outputs_" not in state:
        raise ValueError("it has not been fitted")
    if state["n_outputs_"] != 1:
        raise ValueError("it predicts several targets")
    members = [member.state for member in state.get("estimators_", [loaded])]
    classes = tuple(str(label) for label in state.get("classes_", ()))
    sources = [member["tree_"].state for member in members]
    all_draws = bool(state.get("bootstrap")) and not any(
        (s["nodes"]["weighted_n_node_samples"] % 1).any() for s in sources
    )
    builder = TreesBuilder(len(classes))
    for source in sources:
        builder.add(converted(source["nodes"], source["values"], len(classes), all_draws))
    trees, n_features = builder.finish(), int(state["n_features_in_"])
    check_trees(trees, np.zeros(n_features, np.int32), len(classes))
    names = (
        [str(name) for name in state["feature_names_in_"]] if "feature_names_in_" in state else None
    )
    return SavedEstimator(
        trees,
        n_features,
        names,
        classes,
        state if "estimators_" in state else None,
        members[0],
        [m["random_state"] for m in members],
    )


def read_estimator(path: Path) -> SavedEstimator:
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. Check the path.")
    try:
        with (
            open(path, "rb") as raw,
            _validate_fileobject_and_memmap(raw, str(path), None) as (file, _),
        ):
            return _described(_Unpickler(str(path), file, _ARRAY_BUILDERS, None).load())
    except Exception as error:  # unpickling can raise almost anything
        raise InputError(
            f"Cannot import {path}: {str(error).strip() or 'it is cut short'}. Give one fitted "
            "scikit-learn random forest, extra-trees model or decision tree, saved with joblib or "
            "pickle; from a Pipeline or a search, save that estimator alone."
        ) from None
