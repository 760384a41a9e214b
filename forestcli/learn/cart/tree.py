"""Turn the CART kernel's output into node arrays, and cut such trees back."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Array, Bools, Bytes, Floats, Ints
from forestcli.kernels.cart import CartGrower
from forestcli.learn.cart.problem import Problem
from forestcli.model.build import kept_nodes, ranges
from forestcli.model.cart import Cart
from forestcli.model.cp_table import CpTable
from forestcli.model.trees import LEFT, RIGHT, STAY, SurrogateTree, as_records

_NO_TABLE = CpTable.unvalidated(*np.empty((3, 0)))


def _starts(lengths: Ints) -> Ints:
    return np.append(0, np.cumsum(lengths)).astype(np.int32)


def _fallback(grown: Array, use_surrogate: int, for_report: bool) -> Bytes:
    """Where a row goes when no split can tell.

    rpart's rule differs between predicting and cross-validating.
    """
    if use_surrogate < 2:
        return np.full(len(grown), STAY, np.uint8)
    if not for_report:
        return np.where(grown["majority"] == LEFT, LEFT, RIGHT).astype(np.uint8)
    children = grown["child"]
    lead = grown["n"][children] - grown["n"][np.minimum(children + 1, len(grown) - 1)]
    return np.select([lead > 0, lead < 0], [LEFT, RIGHT], STAY).astype(np.uint8)


def grow_tree(
    problem: Problem, grower: CartGrower, alpha: float, unit: float, for_report: bool
) -> Cart:
    """Complexities are measured in unit, the whole data's root risk."""
    grown, class_counts, candidates, pool = grower.grow(alpha)
    lengths = grown["n_primaries"] + grown["n_surrogates"]
    candidates = candidates[ranges(grown["first_candidate"], lengths)]
    splits, starts = np.ascontiguousarray(candidates[:, :2]), _starts(lengths)
    nodes = np.zeros((len(grown), 2), np.int64)
    nodes[lengths > 0] = splits[starts[:-1][lengths > 0]]
    as_records(nodes)["child"] = grown["child"]
    if problem.prior_ratios is None:
        values = grown["mean"][:, None]
        predicted = problem.task.linked(values)[:, 0]
        shares = grown["weight"] / problem.weights.sum()
    else:
        values = class_counts * problem.prior_ratios
        values, predicted = values / values.sum(axis=1, keepdims=True), grown["label"]
        shares = class_counts @ problem.prior_ratios / problem.weights.sum()
    n_routing = np.where(problem.settings.use_surrogate > 0, grown["n_surrogates"], 0)
    trees = SurrogateTree.single(
        *(nodes, pool, grown["n"], grown["weight"], problem.table.n_classes),
        values=values,
        surrogates=splits[ranges(starts[1:] - n_routing, n_routing)],
        surrogate_starts=_starts(n_routing),
        fallback=_fallback(grown, problem.settings.use_surrogate, for_report),
    )
    scores = np.ascontiguousarray(candidates[:, 2:]).view(np.float64)
    cart = Cart(
        trees,
        problem.settings,
        risks=grown["risk"],
        complexity=grown["kappa"] / unit,
        predicted=predicted,
        class_counts=class_counts,
        node_shares=shares,
        splits=splits,
        split_scores=scores,
        split_starts=starts,
        n_surrogates=grown["n_surrogates"],
        table=_NO_TABLE,
        link=problem.task.link,
    )
    return cut_back(cart, grown["is_split"].astype(bool))


def cut_back(cart: Cart, stays_split: Bools) -> Cart:
    trees = cart.trees
    kept, nodes = kept_nodes(trees, stays_split)
    is_split = stays_split[kept]

    def of_kept(array: Array) -> Array:
        return array[kept] if len(array) else array

    def lists_of_kept(starts: Ints) -> tuple[Ints, Ints]:
        lengths = np.diff(starts)[kept] * is_split
        return ranges(starts[kept], lengths), _starts(lengths)

    surrogates, surrogate_starts = lists_of_kept(trees.surrogate_starts)
    splits, split_starts = lists_of_kept(cart.split_starts)
    smaller = SurrogateTree.single(
        *(nodes, trees.pool, trees.counts[kept], trees.weights[kept], trees.n_classes),
        values=trees.values[kept],
        surrogates=trees.surrogates[surrogates],
        surrogate_starts=surrogate_starts,
        fallback=trees.fallback[kept],
    )
    return replace(
        cart,
        trees=smaller,
        risks=cart.risks[kept],
        complexity=cart.complexity[kept],
        predicted=cart.predicted[kept],
        class_counts=of_kept(cart.class_counts),
        node_shares=of_kept(cart.node_shares),
        splits=cart.splits[splits],
        split_scores=cart.split_scores[splits],
        split_starts=split_starts,
        n_surrogates=cart.n_surrogates[kept] * is_split,
    )


def with_cp_table(cart: Cart) -> Cart:
    """Also evens out complexities that differ by rounding, so that pruning can compare them."""
    trees, is_split = cart.trees, cart.trees.is_split
    if not is_split[0]:
        return replace(
            cart, table=CpTable.unvalidated(cart.complexity[:1], np.zeros(1), np.ones(1))
        )
    splits = np.flatnonzero(is_split)
    splits = splits[np.argsort(-cart.complexity[splits], kind="stable")]
    falling = cart.complexity[splits]
    starts_level = np.append(True, falling[:-1] - falling[1:] > 1e-12 * falling[:-1])
    complexity = cart.complexity.copy()
    complexity[splits] = falling[starts_level][np.cumsum(starts_level) - 1]
    nsplit = np.append(np.flatnonzero(starts_level), len(splits))
    children = trees.records["child"][splits]
    savings: Floats = cart.risks[splits] - cart.risks[children] - cart.risks[children + 1]
    # Adding up from the leaves keeps a risk of 0 exact.
    risks = cart.risks[~is_split].sum() + np.append(np.cumsum(savings[::-1])[::-1], 0)[nsplit]
    cps = np.append(falling[starts_level], cart.settings.cp)
    table = CpTable.unvalidated(cps, nsplit.astype(float), risks / risks[0])
    return replace(cart, complexity=complexity, table=table)
