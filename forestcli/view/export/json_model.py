"""A model as JSON. docs/exporting.md describes it."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from forestcli.arrays import Array, Ints
from forestcli.model.build import ranges
from forestcli.model.conditions import Condition, decode_split
from forestcli.model.model import Model
from forestcli.model.rule_list import RuleList
from forestcli.model.trees import (
    LEVEL_LIST,
    LEVEL_MASK,
    LIST_AS_BITS,
    MISSING_RIGHT,
    UNSEEN_RIGHT,
    Trees,
    as_records,
)
from forestcli.view.formats import plain

_SIDES = ["left", "right", "stay"]


def _condition(model: Model, condition: Condition) -> dict[str, Any]:
    column = model.schema.features[condition.feature]
    if condition.levels is None:
        ends = {"above": condition.low, "at_most": condition.high}
        test: dict[str, Any] = {
            name: max(min(end, np.finfo(float).max), np.finfo(float).min)
            for name, end in ends.items()
            if end != (math.inf if name == "at_most" else -math.inf)
        }
    else:
        names = [
            column.levels[level] for level in sorted(condition.levels) if level < len(column.levels)
        ]
        test = {"levels": names, "unseen": len(column.levels) in condition.levels}
    return {"feature": column.name, **test, "missing": condition.missing}


def _cart_nodes(model: Model, tree: Trees) -> str:
    nodes = []
    for node, record in enumerate(tree.records):
        entry: dict[str, Any] = {"n": tree.counts[node], "value": tree.values[node]}
        if model.cart and model.schema.classes:
            entry["class"] = model.schema.classes[model.cart.labels[node]]
        if record["child"] != node:
            records = [
                record,
                *as_records(tree.surrogates)[slice(*tree.surrogate_starts[node : node + 2])],
            ]
            sides = (decode_split(each, tree, model.schema.n_levels).sides for each in records)
            splits = [
                {"left": _condition(model, left), "right": _condition(model, right)}
                for left, right in sides
            ]
            entry |= {
                "left": record["child"],
                "right": record["child"] + 1,
                "splits": splits,
                "otherwise": _SIDES[tree.fallback[node]],
            }
        nodes.append(entry)
    return json.dumps(plain(nodes))


def _smaller_sides(tree: Trees, records: Array) -> tuple[Ints, Ints]:
    """(position in records, level) of each level that does not go the way of unseen ones."""
    codes = records["code"]
    masked, pooled = np.flatnonzero(codes & LEVEL_MASK), np.flatnonzero(codes & LEVEL_LIST)
    lengths = records["length"][pooled]
    owners, items = np.repeat(pooled, lengths), tree.pool[ranges(records["start"][pooled], lengths)]
    is_word = codes[owners] & LIST_AS_BITS > 0
    masks = records["mask"][masked]
    masks = np.where(codes[masked] & UNSEEN_RIGHT, ~masks, masks)
    words = np.concatenate([masks, items[is_word].view(np.uint64)])
    word_owners = np.concatenate([masked, owners[is_word]])
    first_levels = np.concatenate([0 * masked, 64 * ranges(0 * lengths, lengths)[is_word]])
    word, bit = np.nonzero(words[:, None] >> np.arange(64, dtype=np.uint64) & 1)
    return (
        np.concatenate([word_owners[word], owners[~is_word]]),
        np.concatenate([first_levels[word] + bit, items[~is_word].astype(np.intp) >> 1]),
    )


def _level_lists(model: Model, tree: Trees, nodes: Ints) -> pl.DataFrame:
    """Per node, the levels that leave the way of all others, and that way."""
    records, n_levels = tree.records[nodes], model.schema.n_levels
    others_go_right = records["code"] & UNSEEN_RIGHT > 0
    at, levels = _smaller_sides(tree, records)
    names = pl.Series([level for column in model.schema.features for level in column.levels])
    first_levels = (np.cumsum(n_levels) - n_levels)[tree.features[nodes]]
    pairs = pl.DataFrame(
        {"node": nodes[at].astype(np.uint32), "levels": names.gather(first_levels[at] + levels)}
    )
    sides = pl.DataFrame(
        {
            "node": nodes.astype(np.uint32),
            "others": pl.Series(_SIDES).gather(others_go_right.astype(np.uint32)),
        }
    )
    return sides.join(pairs.group_by("node").agg("levels"), "node", "left").with_columns(
        pl.col("levels").fill_null([])
    )


def _forest_nodes(model: Model, tree: Trees) -> str:
    records, is_split = tree.records, tree.is_split
    by_level = is_split & (model.schema.n_levels[tree.features] > 0)
    frame = pl.DataFrame({"n": tree.counts, "value": tree.node_values(0)})
    splits = {
        "feature": pl.Series(model.schema.names).gather(tree.features),
        "threshold": pl.Series(
            np.minimum(
                np.where(is_split & ~by_level, records["threshold"], np.nan), np.finfo(float).max
            ),
            nan_to_null=True,
        ),
        "missing": pl.Series(_SIDES).gather(
            (records["code"] & MISSING_RIGHT > 0).astype(np.uint32)
        ),
        "left": pl.Series(records["child"]),
        "right": pl.Series(records["child"] + 1),
    }
    frame = frame.with_columns(
        pl.when(pl.Series(is_split)).then(series).alias(name) for name, series in splits.items()
    )
    if by_level.any():
        levels = _level_lists(model, tree, np.flatnonzero(by_level))
        frame = (
            frame.with_row_index("node")
            .join(levels, "node", "left", maintain_order="left")
            .drop("node")
        )
    return frame.write_json()


def to_json(model: Model) -> Iterator[str]:
    """In pieces, a tree at a time."""
    schema, predictor = model.schema, model.predictor
    features = [
        {"name": column.name, "type": column.kind, "levels": column.levels}
        for column in schema.features
    ]
    head = {
        "kind": model.kind,
        "task": model.task,
        "target": schema.target.name,
        "classes": schema.classes,
        "class_emphasis": model.emphasis,
        "features": features,
    }
    if isinstance(predictor, RuleList):
        labels = [{"class": schema.classes[label]} for label in predictor.labels] or [{}] * len(
            predictor.values
        )
        rules = [
            {"conditions": [_condition(model, c) for c in rule], "value": value, **label}
            for rule, value, label in zip(predictor.rules, predictor.values, labels, strict=True)
        ]
        yield json.dumps(plain({**head, "rules": rules})) + "\n"
        return
    yield json.dumps(plain(head))[:-1] + ', "trees": ['
    for index in range(len(predictor)):
        yield ",\n" * (index > 0) + (_cart_nodes if predictor.is_cart else _forest_nodes)(
            model, predictor.tree(index)
        )
    yield "]}\n"
