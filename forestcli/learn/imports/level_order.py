"""Check a guess at how XGBoost numbered a category's levels, against what its nodes recorded."""

from collections.abc import Collection

import numpy as np

from forestcli.arrays import Floats
from forestcli.learn.imports.foreign import Unsupported
from forestcli.model.boosted import Boosted
from forestcli.model.build import node_sums
from forestcli.model.model import Model
from forestcli.phrases import listed, quoted
from forestcli.threads import Workers

# Shares of the root's cover. Sums are kept as float32, and dropout shifts hessians a little.
_TOLERANCE, _CLEARLY_WRONG = 1e-4, 5e-3


def _hessians(boosted: Boosted, margins: Floats) -> Floats:
    """Of XGBoost's usual objectives, as (rows, margins)."""
    scores = boosted.additive.linked(margins)[:, -margins.shape[1] :]
    if boosted.link == "identity":
        return np.ones_like(scores)
    if boosted.link == "log":
        return scores * np.exp(0.7)  # its max_delta_step
    return scores * (1 - scores) * (2 if boosted.link == "softmax" else 1)


def _unproven(model: Model, values: Floats, guessed: Collection[int]) -> list[int]:
    """Those of the guessed features that stay in doubt. A guess that proves wrong is refused.

    A node's cover is the sum of its training rows' hessians, unless rows were sampled or weighted.
    """
    boosted = model.predictor
    assert isinstance(boosted, Boosted)
    trees, margins = boosted.trees, np.tile(boosted.offset, (len(values), 1))
    used = sorted(set(guessed) & set(trees.features[trees.is_split].tolist()))
    per_round = len(trees) // boosted.settings.trees
    for start in range(0, len(trees) if used else 0, per_round):
        hessians = _hessians(boosted, margins)
        for k in range(per_round):
            tree, own = trees.tree(start + k), hessians[:, k * margins.shape[1] // per_round]
            errors = np.abs(node_sums(tree, values, own) - tree.covers) / tree.covers[0]
            wrong = np.flatnonzero(errors > _TOLERANCE)
            if len(wrong) == 0:
                continue
            feature = int(tree.features[tree.parents()[wrong[0]]])
            if wrong[0] == 0 or feature not in used or errors[wrong[0]] < _CLEARLY_WRONG:
                return used
            raise Unsupported(
                f"it kept no names for the levels of {quoted(model.schema.names[feature])}, and "
                "did not number them in sorted order",
                "Pass its training frame to forestcli.convert in Python",
            )
        margins += boosted.additive.some(start, start + per_round).sums(values, Workers())
    return []


def order_warnings(model: Model, values: Floats, guessed: Collection[int]) -> list[str]:
    if not guessed or not (doubtful := _unproven(model, values, guessed)):
        return []
    names = listed([model.schema.names[feature] for feature in doubtful])
    return [
        f"The model kept no names for the levels of {names}, so they are taken to be those of "
        "these rows, sorted, as astype('category') has them. "
        "If it had others, pass its training frame to forestcli.convert in Python."
    ]
