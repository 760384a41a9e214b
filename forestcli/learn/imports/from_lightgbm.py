"""Read LightGBM's text, and its pickled boosters and estimators."""

import json
import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from forestcli.arrays import Array
from forestcli.data.names import loosely
from forestcli.learn.imports.foreign import (
    Boosting,
    Foreign,
    Nodes,
    Unsupported,
    class_numbers,
    in_bitset,
    only_known,
    unknown_objective,
)
from forestcli.learn.imports.inputs import Blank, Input, level_text
from forestcli.learn.imports.nodes import float32_blank
from forestcli.learn.imports.pickles import Saved, kind_of

ESTIMATORS = ("Booster", "LGBMRegressor", "LGBMClassifier")
_OBJECTIVES = {
    "identity": "regression regression_l1 huber fair quantile mape",
    "logit": "binary cross_entropy",
    "softmax": "multiclass",
    "log": "poisson gamma tweedie",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}
_HEADER = (
    "tree version num_class num_tree_per_iteration label_index max_feature_idx objective "
    "average_output feature_names monotone_constraints feature_infos tree_sizes"
)
_TREE = (
    "Tree num_leaves num_cat split_feature split_gain threshold decision_type left_child "
    "right_child leaf_value leaf_weight leaf_count internal_value internal_weight internal_count "
    "cat_boundaries cat_threshold is_linear shrinkage"
)
_BY_LEVEL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8  # decision_type's bits
_ZERO = float(np.float32(1e-35))  # it reads anything this small as 0


def from_pickle(saved: Saved) -> Foreign:
    booster = saved if kind_of(saved, "lightgbm") == "Booster" else saved.state["_Booster"]
    if booster is None:
        raise Unsupported("it has not been fitted", "Fit it first")
    state = booster.state
    found = from_text(state.get("_handle") or state["handle"], state["best_iteration"])
    if kind_of(saved, "lightgbm") == "LGBMClassifier":
        if not found.classes:
            raise Unsupported("it is a classifier whose objective is for numbers")
        return replace(found, classes=saved.state["_classes"].tolist())
    return found


def _fields(text: str, known: str, where: str) -> dict[str, str]:
    fields = dict(line.partition("=")[::2] for line in text.split("\n") if line)
    only_known(fields, known.split(), f"LightGBM's {where}")
    return fields


def from_text(text: str, best_round: int = 0) -> Foreign:
    body, end, tail = text.replace("\r\n", "\n").partition("\nend of trees")
    if not end or ("\nparameters:" in tail and "\nend of parameters" not in tail):
        raise EOFError
    if re.search("^is_linear=1", body, re.MULTILINE):
        raise Unsupported("it has linear trees", "Fit it without linear_tree")
    first, *blocks = re.split(r"\n(?=Tree=)", body)
    header = _fields(first, _HEADER, "header")
    only_known([header["version"]], ("v2", "v3", "v4"), "LightGBM's version")
    objective, *details = header.get("objective", "custom").split()
    options = dict(detail.partition(":")[::2] for detail in details)
    if objective not in _LINKS or options.keys() - {"sigmoid", "num_class"}:
        raise unknown_objective(header.get("objective", "custom"))
    link, n_margins = _LINKS[objective], int(header["num_tree_per_iteration"])
    if best_round > 0:
        blocks = blocks[: best_round * n_margins]
    rounds, scale = len(blocks) // n_margins, float(options.get("sigmoid", 1))
    if "average_output" in header:
        scale /= rounds
    blanks_zero: set[int] = set()
    trees = [
        _nodes(_fields(block, _TREE, "tree"), i % n_margins, scale, blanks_zero)
        for i, block in enumerate(blocks)
    ]
    names = header["feature_names"].split(" ")
    is_unnamed = names == [f"Column_{i}" for i in range(len(names))]
    levels = re.search("^pandas_categorical:(.*)", tail, re.MULTILINE)
    level_lists = json.loads(levels[1]) if levels else None  # None unless it was given a frame
    ranges = header["feature_infos"].split(" ")
    is_float32 = header["version"] != "v4" and level_lists is not None and _are_float32(ranges)
    zero = float32_blank(-_ZERO, _ZERO) if is_float32 else Blank(-_ZERO, _ZERO)
    return Foreign(
        trees,
        len(names),
        None if is_unnamed else names,
        class_numbers(link, n_margins),
        is_float32=is_float32,
        ensemble=Boosting(link, np.zeros(n_margins), rounds, "LightGBM", objective == "poisson"),
        prepare=partial(_prepared, ranges, level_lists or [], dict.fromkeys(blanks_zero, zero)),
    )


def _are_float32(ranges: list[str]) -> bool:
    """Version 3 rounds a frame of mixed types to float32, which shows as 67.599998 for 67.6."""
    ends = [float(end) for known in ranges if known[0] == "[" for end in known[1:-1].split(":")]
    with np.errstate(over="ignore"):
        rounded = np.array(ends, np.float32)
    return bool((rounded == ends).all() and (rounded.astype(str).astype(float) != ends).any())


def _nodes(tree: dict[str, str], margin: int, scale: float, blanks_zero: set[int]) -> Nodes:
    """Its splits and then its leaves. Adds to blanks_zero the features whose zeros are missing."""

    def numbers(name: str, dtype: type = np.int64) -> Array:
        return np.array(tree.get(name, "").split(), dtype)

    values = numbers("leaf_value", float)
    n_splits = len(values) - 1

    def padded(of_splits: Array, fill: int) -> Array:
        return np.append(of_splits, np.full(len(values), fill, of_splits.dtype))

    def children(name: str) -> Array:
        found = numbers(name)
        return padded(np.where(found < 0, n_splits + ~found, found), -1)

    kinds, features = numbers("decision_type"), numbers("split_feature")
    if (kinds >= _ZERO_IS_MISSING + _NAN_IS_MISSING).any():
        only_known([str(kinds.max())], (), "LightGBM's decision_type")
    thresholds, by_level = numbers("threshold", float), kinds & _BY_LEVEL > 0
    bounds, words, tests = numbers("cat_boundaries"), numbers("cat_threshold"), {}
    for node in np.flatnonzero(by_level).tolist():
        place = int(thresholds[node])
        tests[node] = in_bitset(words[bounds[place] : bounds[place + 1]])
    blanks_zero.update(features[~by_level & (kinds & _ZERO_IS_MISSING > 0)].tolist())
    # A feature that had no gaps in training reads them as 0.
    has_default = kinds & (_ZERO_IS_MISSING | _NAN_IS_MISSING) > 0
    gaps_left = np.where(has_default, kinds & _DEFAULT_LEFT > 0, thresholds >= 0) & ~by_level
    edges = np.where(thresholds < 0, np.nextafter(-_ZERO, -1), _ZERO)
    thresholds = np.where(np.abs(thresholds) <= _ZERO, edges, thresholds)
    counts = np.append(numbers("internal_count"), numbers("leaf_count")) if n_splits else [1]
    return Nodes(
        children("left_child"),
        children("right_child"),
        padded(features, 0),
        padded(thresholds, 0),
        padded(gaps_left, 0),
        scale * np.append(np.zeros(n_splits), values)[:, None],
        np.maximum(counts, 1),
        level_tests=tests,
        margin=margin,
    )


def _prepared(
    ranges: list[str], level_lists: list[list[Any]], blanks: dict[int, Blank], inputs: list[Input]
) -> list[Input]:
    owners, prepared = _owners(ranges, level_lists, inputs), []
    for feature, (each, known) in enumerate(zip(inputs, ranges, strict=True)):
        if feature in owners:
            each = each.numbered(owners[feature])
        elif _lists_codes(known):
            if each.levels is None and not each.holds_codes:
                raise Unsupported(
                    f"it knows the levels of {each.source.name!r} only by their numbers",
                    "Give --data the column as it was encoded",
                )
            each = each.as_codes([code for code in map(int, known.split(":")) if code >= 0])
        if feature in blanks:
            each = each.then(blanks[feature])
        prepared.append(each)
    return prepared


def _lists_codes(known: str) -> bool:
    """A feature's entry in feature_infos is its codes, [lowest:highest], or none if unused."""
    return known != "none" and not known.startswith("[")


def _owners(
    ranges: list[str], level_lists: list[list[Any]], inputs: list[Input]
) -> dict[int, list[Any]]:
    """The file lists the levels of a frame's categories in order, but not whose they are."""
    if not level_lists:
        return {}
    keys = [{loosely(level_text(level)) for level in levels} for levels in level_lists]
    # The best way so far to place the first k lists: its score, and their features.
    best: list[tuple[float, list[int]]] = [(0, []), *[(-np.inf, [])] * len(keys)]
    for feature, (each, known) in enumerate(zip(inputs, ranges, strict=True)):
        for k in reversed(range(len(keys))):
            score = best[k][0] + _likeness(each, known, keys[k])
            if score > best[k + 1][0]:
                best[k + 1] = score, [*best[k][1], feature]
    if best[-1][0] == -np.inf:
        raise Unsupported(
            "the levels of its categories are not those of the data",
            "Give its training rows as --data, with levels by name",
        )
    return dict(zip(best[-1][1], level_lists, strict=True))


def _likeness(each: Input, known: str, levels: set[str]) -> float:
    if known.startswith("["):  # an ordered category is split as a number: its code
        low, high = map(float, known.strip("[]").split(":"))
        if low < 0 or high >= len(levels) or high % 1:
            return -np.inf
    if each.levels is not None or not (texts := each.source.texts):
        return _lists_codes(known)
    share = float(np.mean([loosely(text) in levels for text in texts[:1000]]))
    return share + _lists_codes(known) if share else -np.inf
