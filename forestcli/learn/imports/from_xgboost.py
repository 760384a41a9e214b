"""Read XGBoost's JSON and UBJSON, and its pickled boosters and estimators."""

import json
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from forestcli.arrays import Bools, Floats, Ints
from forestcli.learn.imports import ubjson
from forestcli.learn.imports.foreign import (
    Boosting,
    Foreign,
    Nodes,
    Unsupported,
    class_numbers,
    only_known,
    unknown_objective,
)
from forestcli.learn.imports.inputs import Blank, Input
from forestcli.learn.imports.nodes import float32_blank
from forestcli.learn.imports.pickles import Saved, kind_of, path_of

ESTIMATORS = ("Booster", "XGBRegressor", "XGBClassifier", "XGBRFRegressor", "XGBRFClassifier")
_OBJECTIVES = {
    "identity": "reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
    "reg:quantileerror reg:linear",
    "logit": "binary:logistic reg:logistic",
    "softmax": "multi:softprob multi:softmax",
    "log": "count:poisson reg:gamma reg:tweedie",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}
_FIELDS = {
    "file": "learner version",
    "learner": "attributes feature_names feature_types gradient_booster learner_model_param "
    "objective",
    "learner_model_param": "base_score boost_from_average num_class num_feature num_target",
    "objective": "name reg_loss_param softmax_multiclass_param poisson_regression_param "
    "tweedie_regression_param pseudo_huber_param pseduo_huber_param quantile_loss_param",
    "gradient_booster": "name model gbtree weight_drop",
    "gbtree": "name model",
    "model": "cats gbtree_model_param iteration_indptr tree_info trees weight_drop",
    "gbtree_model_param": "num_parallel_tree num_trees size_leaf_vector",
    "cats": "enc feature_segments sorted_idx",
    "enc": "offsets utf8_bytes type values",
    "trees": "base_weights categories categories_nodes categories_segments categories_sizes "
    "default_left id left_children loss_changes parents right_children split_conditions "
    "split_indices split_type sum_hessian tree_param",
    "tree_param": "num_deleted num_feature num_nodes size_leaf_vector",
}


def _check_fields(part: Any, name: str) -> None:
    for item in part if isinstance(part, list) else [part]:
        only_known(item, _FIELDS[name].split(), f"XGBoost's {name}")
        for key in item.keys() & _FIELDS.keys():
            _check_fields(item[key], key)


def parsed(data: bytes) -> Any:
    if data[1:2] in b"LlIiU":
        return ubjson.loads(data)
    return json.loads(data)


def from_pickle(saved: Saved) -> Foreign:
    if kind_of(saved, "xgboost") == "Booster":
        return from_document(parsed(bytes(saved.state["handle"])), None)
    if "_Booster" not in saved.state:
        raise Unsupported("it has not been fitted", "Fit it first")
    if (objective := saved.state["objective"]) is not None and objective not in _LINKS:
        name = objective if isinstance(objective, str) else path_of(objective)
        raise unknown_objective(name)
    return from_document(parsed(bytes(saved.state["_Booster"].state["handle"])), saved.state)


def from_document(document: Any, wrapper: dict[str, Any] | None = None) -> Foreign:
    """wrapper holds the attributes of the scikit-learn estimator around the booster."""
    document = document.get("Model", document)
    learner = document["learner"]
    shape, booster = learner["learner_model_param"], learner["gradient_booster"]
    if booster["name"] not in ("gbtree", "dart"):
        raise Unsupported(f"its booster is {booster['name']}", "Fit it with booster='gbtree'")
    if (objective := learner["objective"]["name"]) not in _LINKS:
        raise unknown_objective(objective)
    if int(shape.get("num_target", 1)) > 1:
        raise Unsupported("it predicts several targets", "Fit one model for each")
    model = booster.get("gbtree", booster)["model"]
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in model["trees"]):
        raise Unsupported("it has multi_strategy='multi_output_tree'")
    _check_fields(document, "file")
    attributes = learner["attributes"]
    if wrapper is None and "scikit_learn" in attributes:
        wrapper = json.loads(attributes["scikit_learn"])

    link, n_margins = _LINKS[objective], max(int(shape["num_class"]), 1)
    per_round = n_margins * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    rounds, notes = len(model["trees"]) // per_round, []
    if (best := int(attributes.get("best_iteration", rounds)) + 1) < rounds:
        if wrapper is None:
            notes = [f"All {rounds} rounds are kept, as by Booster.predict; the best was {best}."]
        else:
            rounds = best
    scales = booster.get("weight_drop", model.get("weight_drop", ()))
    trees = [
        _nodes(tree, int(model["tree_info"][i]), float(scales[i]) if len(scales) else 1)
        for i, tree in enumerate(model["trees"][: rounds * per_round])
    ]
    offset = _offset(shape["base_score"], link, n_margins)
    missing = (wrapper or {}).get("missing")
    return Foreign(
        trees,
        int(shape["num_feature"]),
        learner.get("feature_names") or None,
        class_numbers(link, n_margins),
        is_float32=True,
        ensemble=Boosting(link, offset, rounds, "XGBoost", objective == "count:poisson"),
        prepare=partial(_prepared, learner, model, np.nan if missing is None else float(missing)),
        notes=notes,
    )


def _offset(base_score: str, link: str, n_margins: int) -> Floats:
    base = np.array(base_score.strip("[]").split(","), np.float32).astype(float)
    if link == "logit":
        base = np.log(base / (1 - base))
    if link == "log":
        base = np.log(base)
    return np.broadcast_to(base, n_margins).copy()


def _not_among(listed: Ints) -> Callable[[Ints], Bools]:
    return lambda codes: ~np.isin(codes, listed, kind="table")


def _nodes(tree: dict[str, Any], margin: int, scale: float) -> Nodes:
    numbers = np.array(tree["split_conditions"], np.float32).astype(float)
    levels, tests = np.array(tree.get("categories", ()), np.int64), {}
    for k, node in enumerate(tree.get("categories_nodes", ())):
        start = tree["categories_segments"][k]
        tests[int(node)] = _not_among(levels[start : start + tree["categories_sizes"][k]])
    kinds = np.array(tree.get("split_type", ()))
    only_known(map(str, np.unique(kinds)), "01", "XGBoost's split_type")
    left = np.array(tree["left_children"], np.intp)
    return Nodes(
        left,
        np.array(tree["right_children"], np.intp),
        np.array(tree["split_indices"], np.intp),
        np.nextafter(numbers, -np.inf),  # it sends x < threshold left
        np.array(tree["default_left"], bool),
        scale * numbers[:, None],
        counts=None,
        covers=np.array(tree["sum_hessian"], np.float32).astype(float),
        level_tests={node: test for node, test in tests.items() if left[node] >= 0},
        margin=margin,
    )


def _level_names(stored: dict[str, Any]) -> list[Any]:
    if "offsets" not in stored:
        return list(np.array(stored["values"]).tolist())
    text = np.array(stored.get("utf8_bytes", stored.get("values")), int).astype(np.uint8).tobytes()
    if "utf8_bytes" not in stored and not text.isascii():
        return []  # the first versions to keep names cut them by characters, and lose some
    return [text[start:end].decode() for start, end in pairwise(stored["offsets"])]


def _prepared(
    learner: dict[str, Any], model: dict[str, Any], missing: float, inputs: list[Input]
) -> list[Input]:
    stored, kinds = model.get("cats", {}).get("enc"), learner.get("feature_types") or ()
    highest = _highest_codes(model["trees"])
    prepared = []
    for feature, each in enumerate(inputs):
        if feature in highest or (kinds and kinds[feature] == "c"):
            if stored and (names := _level_names(stored[feature])):
                each = each.numbered(names)
            elif not learner.get("feature_names") and each.holds_codes:
                each = each.as_codes(range(highest.get(feature, 0) + 1))
            else:
                each = _numbered_by_data(each, highest.get(feature, 0))
        if each.is_sparse:  # what a sparse matrix does not store is missing
            each = each.then(Blank(0.0, 0.0))
        if not np.isnan(missing):
            each = each.then(float32_blank(missing, missing))
        prepared.append(each)
    return prepared


def _highest_codes(trees: list[dict[str, Any]]) -> dict[int, int]:
    highest: dict[int, int] = {}
    for tree in trees:
        for k, node in enumerate(tree.get("categories_nodes", ())):
            if tree["left_children"][node] >= 0:
                feature, start = int(tree["split_indices"][node]), tree["categories_segments"][k]
                listed = tree["categories"][start : start + tree["categories_sizes"][k]]
                highest[feature] = int(max([highest.get(feature, 0), *listed]))
    return highest


def _numbered_by_data(each: Input, highest: int) -> Input:
    numbered = each.numbered_by_data()
    if each.levels is None and highest >= len(numbered.levels or ()):
        raise Unsupported(
            f"it kept no names for the levels of {each.source.name!r}, and has more of them than "
            "the data",
            "Give all its training rows as --data",
        )
    return numbered
