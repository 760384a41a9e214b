"""Read scikit-learn's trees, forests and boosted trees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from forestcli.arrays import Array, Bools, Floats, Ints
from forestcli.learn.imports.foreign import (
    Bagging,
    Boosting,
    Foreign,
    Nodes,
    Unsupported,
    in_bitset,
    only_known,
)
from forestcli.learn.imports.inputs import Input, sorted_levels
from forestcli.learn.imports.pickles import Saved, kind_of, path_of
from forestcli.learn.imports.sklearn_state import State, feature_names, fitted_state
from forestcli.learn.imports.transformers import ordinal

_TREE_FIELDS = (
    "max_depth node_count nodes values left_child right_child feature threshold impurity "
    "n_node_samples weighted_n_node_samples missing_go_to_left left_cat_bitset split_kind"
)
_HISTOGRAM_FIELDS = (
    "nodes binned_left_cat_bitsets raw_left_cat_bitsets value count feature_idx num_threshold "
    "missing_go_to_left left right gain depth is_leaf bin_threshold is_categorical bitset_idx"
)
_LOSSES = {
    "identity": "squared_error absolute_error huber quantile ls lad least_squares",
    "log": "poisson gamma",
    "classes": "log_loss deviance exponential auto binary_crossentropy categorical_crossentropy",
}
_HASH = 2  # a split_kind; 0 is a threshold, and 1 a bitset


def _hashed(seed: int) -> Callable[[Ints], Bools]:
    """An extra tree sends a level by one bit of a hash of its code."""

    def go_left(codes: Ints) -> Bools:
        mixed = codes.astype(np.uint32) ^ np.uint32(seed)
        mixed = (mixed ^ mixed >> 16) * np.uint32(0x7FEB352D)
        mixed = (mixed ^ mixed >> 15) * np.uint32(0x846CA68B)
        return (mixed ^ mixed >> 16) & 1 > 0

    return go_left


def tree_nodes(state: State, is_classifier: bool, weights_are_draws: bool) -> Nodes:
    """state is that of a Tree."""
    source, values = state["nodes"], state["values"][:, 0]
    only_known([*state, *source.dtype.names], _TREE_FIELDS.split(), "scikit-learn's tree")
    left, right = source["left_child"], source["right_child"]
    covers = source["weighted_n_node_samples"]
    gaps_left = covers[left] >= covers[right]
    if "missing_go_to_left" in source.dtype.names:
        gaps_left = source["missing_go_to_left"] > 0
    if is_classifier:
        values = values / values.sum(axis=1, keepdims=True)  # before 1.4 they were counts
    tests = {}
    if "split_kind" in source.dtype.names:
        kinds = np.where(left < 0, 0, source["split_kind"])
        only_known(map(str, np.unique(kinds)), ("0", "1", "2"), "scikit-learn's split_kind")
        for node in np.flatnonzero(kinds).tolist():
            words = source["left_cat_bitset"][node]
            tests[node] = _hashed(words[0]) if kinds[node] == _HASH else in_bitset(words)
    nodes = Nodes(
        *(left, right, source["feature"], source["threshold"], gaps_left, values),
        counts=source["n_node_samples"],
        covers=covers,
        level_tests=tests,
    )
    return replace(nodes, counts=covers.round(), covers=None) if weights_are_draws else nodes


def _classes(state: State) -> list[Any]:
    if state.get("n_outputs_", 1) != 1:
        raise Unsupported("it predicts several targets", "Fit one model for each")
    return list(np.asarray(state.get("classes_", ())).tolist())


def _encoded(state: State, inputs: list[Input]) -> list[Input]:
    """With the columns that categorical_features names as their levels' codes."""
    if state.get("is_categorical_") is None:
        return inputs
    inputs, chosen = list(inputs), np.flatnonzero(state["is_categorical_"]).tolist()
    if state.get("_preprocessor") is not None:
        encoder = state["_preprocessor"].state["transformers_"][0][1]
        for feature, each in zip(
            chosen, ordinal(encoder.state, [inputs[i] for i in chosen]), strict=True
        ):
            inputs[feature] = each
    elif "_categorical_counts" in state:  # one tree of a forest, which kept the names
        for feature in chosen:
            inputs[feature] = _without_names(inputs[feature], state["_categorical_counts"][feature])
    return inputs


def _without_names(each: Input, count: int) -> Input:
    texts = each.source.texts
    if each.holds_codes and all(0 <= float(text) < count for text in texts):
        return each.as_codes(range(count))
    if each.levels is None and len(texts) != count:
        raise Unsupported(
            f"it kept no names for the {count} levels of {each.source.name!r}, and the data have "
            f"{len(texts)}",
            "Import its whole forest",
        )
    return each.numbered(sorted_levels(texts))


def _forest(state: State) -> Foreign:
    """Or a single tree."""
    classes, is_forest = _classes(state), "estimators_" in state
    members = [member.state for member in state["estimators_"]] if is_forest else [state]
    sources = [member["tree_"].state for member in members]
    are_draws = _weights_are_draws(state, [source["nodes"] for source in sources])
    bagging = Bagging(partial(_settings, state, members[0]), partial(_bag, state, members))
    return Foreign(
        [tree_nodes(source, bool(classes), are_draws) for source in sources],
        int(state["n_features_in_"]),
        feature_names(state),
        classes,
        is_float32=True,
        ensemble=bagging if is_forest else None,
        prepare=partial(_encoded, state),
    )


def _weights_are_draws(forest: State, trees: list[Array]) -> bool:
    """Rather than draws times sample weights, which may be whole numbers too."""
    weights = [tree["weighted_n_node_samples"] for tree in trees]
    if not forest.get("bootstrap") or any((each % 1).any() for each in weights):
        return False
    # Before 1.4 the size of a bag was not kept. Nearly two thirds of its rows are distinct.
    size = forest.get("_n_samples_bootstrap") or min(
        weights[0][0], 1.9 * trees[0]["n_node_samples"][0]
    )
    return all(each[0] == size for each in weights)


def _bag_size(forest: State, n_rows: int) -> int:
    size = forest.get("_n_samples_bootstrap") or forest["max_samples"] or n_rows
    return int(size) if isinstance(size, Integral) else max(round(size * n_rows), 1)


def _bag(forest: State, members: list[State], tree: int, n_rows: int) -> Ints | None:
    if not forest["bootstrap"] or forest.get("_n_samples", n_rows) != n_rows:
        return None
    rng, size = np.random.RandomState(members[tree]["random_state"]), _bag_size(forest, n_rows)
    if (weights := forest.get("_sample_weight")) is None:
        return np.bincount(rng.randint(0, n_rows, size, np.int32), minlength=n_rows)
    return np.bincount(rng.choice(n_rows, size, p=weights / weights.sum()), minlength=n_rows)


def _settings(forest: State, tree: State, n_rows: int) -> dict[str, Any]:
    n_rows = int(forest.get("_n_samples", n_rows))
    min_split, min_bucket = (
        int(size if isinstance(size, Integral) else np.ceil(size * n_rows))
        for size in (tree["min_samples_split"], tree["min_samples_leaf"])
    )
    return {
        "mtry": int(tree["max_features_"]),
        "min_node_size": max(min_split - 1, 1),
        "min_bucket": min_bucket,
        "max_depth": tree["max_depth"] and int(tree["max_depth"]),
        "sample_fraction": _bag_size(forest, n_rows) / n_rows,
        "replace": bool(forest["bootstrap"]),
    }


def _link(state: State) -> str:
    loss = state["loss"] if isinstance(state["loss"], str) else path_of(state["loss"])
    for link, names in _LOSSES.items():
        if loss in names.split():
            if link != "classes":
                return link
            return "logit" if len(state["classes_"]) == 2 else "softmax"
    raise Unsupported(f"it has the loss {loss}", "Fit it with one that is named by a word")


def _first_margins(state: State, link: str) -> Floats:
    start = state["init_"]
    if isinstance(start, str):  # "zero"
        return np.zeros(state["estimators_"].shape[1])
    if kind_of(start, "sklearn") == "DummyRegressor":
        return np.ravel(start.state["constant_"]).astype(float)
    if kind_of(start, "sklearn") != "DummyClassifier" or start.state["strategy"] != "prior":
        raise Unsupported(f"it starts from a {path_of(start)}", "Fit it without init")
    logs = np.log(start.state["class_prior_"])
    return np.diff(logs) if link == "logit" else logs - logs.mean()


def _gradient_boosting(state: State) -> Foreign:
    link, rate = _link(state), float(state["learning_rate"])
    scale = 2 * rate if state["loss"] == "exponential" else rate  # its margin is half the log-odds
    trees = []
    for (_, margin), member in np.ndenumerate(state["estimators_"]):
        nodes = tree_nodes(member.state["tree_"].state, False, False)
        trees.append(replace(nodes, values=scale * nodes.values, margin=margin))
    boosting = Boosting(
        link, _first_margins(state, link), len(state["estimators_"]), "scikit-learn"
    )
    n_features = int(state["n_features_in_"])
    return Foreign(trees, n_features, feature_names(state), _classes(state), True, boosting)


def _histogram_nodes(state: State, margin: int) -> Nodes:
    source = state["nodes"]
    only_known([*state, *source.dtype.names], _HISTOGRAM_FIELDS.split(), "scikit-learn's tree")
    is_split = source["is_leaf"] == 0
    return Nodes(
        np.where(is_split, source["left"].astype(np.intp), -1),
        source["right"].astype(np.intp),
        source["feature_idx"].astype(np.intp),
        source["num_threshold"],
        source["missing_go_to_left"] > 0,
        source["value"][:, None],
        source["count"],
        level_tests={
            node: in_bitset(state["raw_left_cat_bitsets"][source["bitset_idx"][node]])
            for node in np.flatnonzero(is_split & (source["is_categorical"] > 0)).tolist()
        },
        margin=margin,
    )


def _binned(state: State, inputs: list[Input]) -> list[Input]:
    inputs = _encoded(state, inputs)
    if state.get("_preprocessor") is not None:  # which puts categories first
        inputs = [inputs[i] for i in np.argsort(~state["is_categorical_"], kind="stable")]
    bins = state["_bin_mapper"].state
    for feature in np.flatnonzero(bins["is_categorical_"]):
        known = bins["bin_thresholds_"][feature].tolist()
        inputs[feature] = inputs[feature].encoded(known, known)
    return inputs


def _histogram_boosting(state: State) -> Foreign:
    rounds, offset = state["_predictors"], np.ravel(state["_baseline_prediction"]).astype(float)
    is_poisson = state["loss"] == "poisson"
    return Foreign(
        [_histogram_nodes(tree.state, k) for trees in rounds for k, tree in enumerate(trees)],
        int(state["n_features_in_"]),
        feature_names(state),
        _classes(state),
        is_float32=False,
        ensemble=Boosting(_link(state), offset, len(rounds), "scikit-learn", is_poisson),
        prepare=partial(_binned, state),
    )


_READERS = {
    "RandomForest": _forest,
    "ExtraTrees": _forest,
    "DecisionTree": _forest,
    "ExtraTree": _forest,
    "GradientBoosting": _gradient_boosting,
    "HistGradientBoosting": _histogram_boosting,
}
ESTIMATORS = {
    kind + task: read for kind, read in _READERS.items() for task in ("Regressor", "Classifier")
}


def from_pickle(saved: Saved) -> Foreign:
    return ESTIMATORS[kind_of(saved, "sklearn")](fitted_state(saved))
