"""Another library's model, in the one form that all the readers give."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from forestcli.arrays import Array, Bools, Floats, Ints
from forestcli.learn.imports.inputs import Input


class Unsupported(Exception):
    """Says what the model has, and then the way out."""

    def __init__(self, what: str, remedy: str = "") -> None:
        remedy = remedy or "Fit it again without that"
        super().__init__(f"{what}. {remedy}, or fit a model to the same rows with `forestcli fit`.")


def unknown_objective(name: str) -> Unsupported:
    return Unsupported(
        f"it has the objective {name}", "Fit it with a standard one for numbers, counts or classes"
    )


def only_known(fields: Iterable[str], known: Collection[str], where: str) -> None:
    """A field that we have never met may change the predictions."""
    if unknown := sorted(set(fields) - set(known)):
        raise Unsupported(
            f"{where} has the field {unknown[0]!r}, which this forestcli does not know",
            "Upgrade forestcli, or fit it with an earlier version of its library",
        )


@dataclass(frozen=True, eq=False)
class Nodes:
    """One tree, in which parents come before their children."""

    left: Ints  # negative at a leaf
    right: Ints
    feature: Ints
    threshold: Floats  # up to which a value goes left
    gaps_left: Bools
    values: Floats  # (nodes, outputs)
    counts: Ints | None  # None where the library keeps none
    covers: Floats | None = None  # SHAP's weights, unless they are the counts
    # For splits on levels: which of the given codes go left.
    level_tests: dict[int, Callable[[Ints], Bools]] = field(default_factory=dict)
    margin: int = 0  # that a boosted tree adds to


@dataclass(frozen=True, eq=False)
class Boosting:
    link: str
    offset: Floats
    rounds: int
    library: str
    is_poisson: bool = False


@dataclass(frozen=True, eq=False)
class Bagging:
    settings: Callable[[int], dict[str, Any]]  # given the number of rows
    bag: Callable[[int, int], Ints | None]  # a tree's draws, if it drew from so many rows


@dataclass(frozen=True, eq=False)
class Foreign:
    trees: Sequence[Nodes]
    n_features: int
    names: Sequence[str] | None
    classes: Sequence[Any]
    is_float32: bool  # it rounds a value before comparing it
    ensemble: Boosting | Bagging | None
    # What happens to the columns before the trees see them.
    prepare: Callable[[list[Input]], list[Input]] = list
    notes: Sequence[str] = ()


def in_bitset(words: Array) -> Callable[[Ints], Bools]:
    """Of 32-bit words, as scikit-learn and LightGBM keep sets of levels."""
    bits = np.unpackbits(np.array(words, "<u4").view(np.uint8), bitorder="little")
    listed = np.append(bits > 0, False)
    return lambda codes: listed[np.clip(codes, -1, len(bits))]


def class_numbers(link: str, n_margins: int) -> range:
    if link == "logit":
        return range(2)
    return range(n_margins if link == "softmax" else 0)
