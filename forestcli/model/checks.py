"""Check a loaded model's shapes and indices, which the kernels take on trust."""

import numpy as np

from forestcli.arrays import Array, Ints
from forestcli.kernels.verify import splits_are_sound, trees_are_sound
from forestcli.model.trees import STAY, Trees


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"inconsistent {what}")


def within(numbers: Array, end: int) -> bool:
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
    require(
        trees.n_classes == n_classes and trees.nodes.shape == (size, 2) and trees.pool.ndim == 1,
        "nodes",
    )
    require(
        trees.counts.shape == (size,) and trees.weights.shape in ((0,), (size,)), "node weights"
    )
    require(
        trees.flags.ndim == 1 and len(trees) and _divides(trees.starts, len(trees), size),
        "tree offsets",
    )
    require(
        trees.sizes.min() > 0 and _divides(trees.pool_starts, len(trees), len(trees.pool)),
        "pool offsets",
    )
    if trees.has_surrogates:
        require(len(trees) == 1 and trees.values.shape == (size, trees.n_outputs), "node values")
        require(trees.fallback.shape == (size,) and within(trees.fallback, STAY + 1), "fallbacks")
        require(_divides(trees.surrogate_starts, size, len(trees.surrogates)), "surrogate offsets")
        require(trees.surrogates.shape[1:] == (2,), "surrogates")
        require(splits_are_sound(trees.surrogates, n_levels, len(trees.pool)), "surrogates")
    require(trees_are_sound(trees, n_levels), "nodes")
