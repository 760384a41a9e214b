"""Check a loaded model's shapes and indices, which the kernels take on trust."""

import numpy as np

from forestcli.arrays import Array, Ints
from forestcli.data.dataset import Dataset
from forestcli.kernels.verify import splits_are_sound, trees_are_sound
from forestcli.model.model import Model, Training
from forestcli.model.profile import Profile
from forestcli.model.rule_list import RuleList
from forestcli.model.trees import STAY, Trees


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"inconsistent {what}")


def _within(numbers: Array, end: int) -> bool:
    return bool(((numbers >= 0) & (numbers < end)).all())


def _divides(starts: Ints, parts: int, total: int) -> bool:
    return bool(
        starts.shape == (parts + 1,)
        and starts[0] == 0
        and starts[-1] == total
        and (np.diff(starts) >= 0).all()
    )


def check_trees(trees: Trees, n_levels: Ints, n_classes: int) -> None:
    size = len(trees.nodes)
    _require(
        trees.n_classes == n_classes and trees.nodes.shape == (size, 2) and trees.pool.ndim == 1,
        "nodes",
    )
    _require(
        trees.counts.shape == (size,) and trees.weights.shape in ((0,), (size,)), "node weights"
    )
    _require(
        trees.flags.ndim == 1 and len(trees) and _divides(trees.starts, len(trees), size),
        "tree offsets",
    )
    _require(
        trees.sizes.min() > 0 and _divides(trees.pool_starts, len(trees), len(trees.pool)),
        "pool offsets",
    )
    if trees.fallback.size or trees.values.size:
        _require(len(trees) == 1 and trees.values.shape == (size, trees.n_outputs), "node values")
        _require(trees.fallback.shape == (size,) and _within(trees.fallback, STAY + 1), "fallbacks")
        _require(_divides(trees.surrogate_starts, size, len(trees.surrogates)), "surrogate offsets")
        _require(trees.surrogates.shape[1:] == (2,), "surrogates")
        _require(splits_are_sound(trees.surrogates, n_levels, len(trees.pool)), "surrogates")
    _require(trees_are_sound(trees, n_levels), "nodes")


def _check_rules(rules: RuleList, n_features: int, n_classes: int) -> None:
    _require(len(rules.values) and rules.values.shape[1:] == (n_classes or 1,), "rule values")
    _require(
        _within(rules.terms[:, 0], len(rules.values)) and _within(rules.terms[:, 1], n_features),
        "rules",
    )
    _require(
        len(rules.labels) == (len(rules.values) if n_classes else 0)
        and _within(rules.labels, n_classes),
        "rules",
    )


def check_model(model: Model) -> None:
    _require(isinstance(model, Model), "contents")
    n_levels, n_classes = model.schema.n_levels, len(model.schema.classes)
    if isinstance(model.predictor, RuleList):
        _check_rules(model.predictor, len(n_levels), n_classes)
    else:
        check_trees(model.predictor, n_levels, n_classes)
    _require(
        model.emphasis.shape in ((0,), (n_classes,)) and model.positive in (None, 0, 1), "classes"
    )
    blank = Profile.empty(model.profile.edges, n_levels)
    _require(model.profile.edges.shape == (len(n_levels), blank.bins.shape[1] - 2), "profile")
    _require(
        all(array.shape == vars(blank)[name].shape for name, array in vars(model.profile).items()),
        "profile",
    )
    if model.cart:
        size = len(model.trees.nodes)
        _require(model.trees.is_cart and model.cart.complexity.shape == (size,), "complexities")
        _require(
            len(model.cart.labels) == (size if n_classes else 0)
            and _within(model.cart.labels, n_classes),
            "labels",
        )
    if model.intervals:
        check_trees(
            model.intervals.noise, np.append(n_levels[model.intervals.features], np.int32(0)), 0
        )


def _check_rows(data: Dataset, model: Model) -> None:
    n_levels, n_classes = model.schema.n_levels, len(model.schema.classes)
    _require(len(data) and data.values.shape == (len(data), len(n_levels)), "rows")
    _require(
        all(
            part is None or part.shape == (len(data),)
            for part in (data.targets, data.weights, data.folds)
        ),
        "rows",
    )
    _require(not n_classes or _within(data.targets, n_classes), "classes")
    codes = data.values[:, n_levels > 0]
    _require(not ((codes < 0) | (codes > n_levels[n_levels > 0])).any(), "levels")


def check_training(training: Training, model: Model) -> None:
    _require(isinstance(training, Training), "contents")
    for data in (training.data, training.holdout):
        if data is not None:
            _check_rows(data, model)
    if training.bags.size or model.oob:
        _require(training.bags.shape == (len(model.trees), (len(training.data) + 7) // 8), "bags")
