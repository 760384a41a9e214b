"""Turn the CART kernel's output into node arrays, and cut such trees back."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Array, Bools, Bytes, Floats, Ints
from forestcli.kernels.cart import CartGrower
from forestcli.learn.cart_problem import Problem
from forestcli.model.build import kept_nodes, ranges
from forestcli.model.records import CartDetail, CpTable
from forestcli.model.trees import LEFT, RIGHT, STAY, Trees, as_records

_NO_TABLE = CpTable(*[np.empty(0)] * 5)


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
) -> tuple[Trees, CartDetail]:
    """Complexities are measured in unit, the whole data's root risk."""
    grown, class_weights, candidates, pool = grower.grow(alpha)
    lengths = grown["n_primaries"] + grown["n_surrogates"]
    candidates = candidates[ranges(grown["first_candidate"], lengths)]
    splits, starts = np.ascontiguousarray(candidates[:, :2]), _starts(lengths)
    nodes = np.zeros((len(grown), 2), np.int64)
    nodes[lengths > 0] = splits[starts[:-1][lengths > 0]]
    as_records(nodes)["child"] = grown["child"]
    if problem.prior_ratios is None:
        values, labels, shares = grown["mean"][:, None], np.empty(0, np.int32), np.empty(0)
    else:
        values = class_weights * problem.prior_ratios
        values, labels = values / values.sum(axis=1, keepdims=True), grown["label"]
        shares = class_weights @ problem.prior_ratios / problem.weights.sum()
    n_routing = grown["n_surrogates"] * (problem.settings.use_surrogate > 0)
    trees = replace(
        Trees.single(nodes, pool, grown["n"], grown["weight"], problem.table.n_classes),
        values=values,
        surrogates=splits[ranges(starts[1:] - n_routing, n_routing)],
        surrogate_starts=_starts(n_routing),
        fallback=_fallback(grown, problem.settings.use_surrogate, for_report),
    )
    scores = np.ascontiguousarray(candidates[:, 2:]).view(np.float64)
    detail = CartDetail(
        grown["risk"],
        grown["kappa"] / unit,
        labels,
        class_weights,
        shares,
        splits,
        scores,
        starts,
        grown["n_surrogates"],
        _NO_TABLE,
    )
    return cut_back(trees, detail, grown["is_split"].astype(bool))


def cut_back(trees: Trees, detail: CartDetail, stays_split: Bools) -> tuple[Trees, CartDetail]:
    kept, nodes = kept_nodes(trees, stays_split)
    is_split = stays_split[kept]

    def of_kept(array: Array) -> Array:
        return array[kept] if len(array) else array

    def lists_of_kept(starts: Ints) -> tuple[Ints, Ints]:
        lengths = np.diff(starts)[kept] * is_split
        return ranges(starts[kept], lengths), _starts(lengths)

    surrogates, surrogate_starts = lists_of_kept(trees.surrogate_starts)
    splits, split_starts = lists_of_kept(detail.split_starts)
    smaller = replace(
        Trees.single(nodes, trees.pool, trees.counts[kept], trees.weights[kept], trees.n_classes),
        values=trees.values[kept],
        surrogates=trees.surrogates[surrogates],
        surrogate_starts=surrogate_starts,
        fallback=trees.fallback[kept],
    )
    by_node = {
        name: of_kept(getattr(detail, name))
        for name in ("risks", "complexity", "labels", "class_weights", "node_shares")
    }
    return smaller, replace(
        detail,
        **by_node,  # type: ignore[arg-type]
        splits=detail.splits[splits],
        split_scores=detail.split_scores[splits],
        split_starts=split_starts,
        n_surrogates=detail.n_surrogates[kept] * is_split,
    )


def with_cp_table(trees: Trees, detail: CartDetail, cp: float) -> CartDetail:
    """Also evens out complexities that differ by rounding, so that pruning can compare them."""
    is_split = trees.is_split
    if not is_split[0]:
        return replace(
            detail,
            table=CpTable(detail.complexity[:1], np.zeros(1), np.ones(1), np.empty(0), np.empty(0)),
        )
    splits = np.flatnonzero(is_split)
    splits = splits[np.argsort(-detail.complexity[splits], kind="stable")]
    falling = detail.complexity[splits]
    starts_level = np.append(True, falling[:-1] - falling[1:] > 1e-12 * falling[:-1])
    complexity = detail.complexity.copy()
    complexity[splits] = falling[starts_level][np.cumsum(starts_level) - 1]
    nsplit = np.append(np.flatnonzero(starts_level), len(splits))
    children = trees.records["child"][splits]
    savings: Floats = detail.risks[splits] - detail.risks[children] - detail.risks[children + 1]
    # Adding up from the leaves keeps a risk of 0 exact.
    risks = detail.risks[~is_split].sum() + np.append(np.cumsum(savings[::-1])[::-1], 0)[nsplit]
    table = CpTable(
        np.append(falling[starts_level], cp),
        nsplit.astype(float),
        risks / risks[0],
        np.empty(0),
        np.empty(0),
    )
    return replace(detail, complexity=complexity, table=table)
