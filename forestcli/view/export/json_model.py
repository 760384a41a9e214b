"""A model as JSON. docs/exporting.md describes it."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from forestcli.arrays import Array, Floats, Ints
from forestcli.data.schema import Column
from forestcli.kernels.shares import listed_shares
from forestcli.model.boosted import Boosted
from forestcli.model.conditions import Condition, decode_splits, listed_levels
from forestcli.model.model import Model
from forestcli.model.rule_list import RuleList
from forestcli.model.task import Classification
from forestcli.model.trees import MISSING_RIGHT, UNSEEN_RIGHT, SurrogateTree, Trees
from forestcli.view.formats import plain

_SIDES = ["left", "right", "stay"]
_MANY_CLASSES, _SHARES_AT_ONCE = 64, 1_000


def _feature(column: Column) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": column.name, "type": column.kind, "levels": column.levels}
    if column.source:
        entry |= {"source": column.source, "part": column.part}
    if column.offsets:
        entry["offsets"] = column.offsets
    return entry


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


def _classes(model: Model, answers: Array) -> list[dict[str, str]]:
    if not isinstance(model.task, Classification):
        return [{}] * len(answers)
    return [{"class": name} for name in model.task.decoded(answers)]


def _cart_nodes(model: Model, tree: SurrogateTree) -> str:
    nodes, classes = [], _classes(model, model.tree_model.node_answers(0, model.task).answers)
    for node, record in enumerate(tree.records):
        entry: dict[str, Any] = {"n": tree.counts[node], "value": tree.values[node]}
        entry |= classes[node]
        if record["child"] != node:
            sides = (
                s.sides for s in decode_splits(tree.splits_at(node), tree, model.schema.n_levels)
            )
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


def _level_lists(model: Model, tree: Trees, nodes: Ints) -> pl.DataFrame:
    """Per node, the levels that leave the way of all others, and that way."""
    records, n_levels = tree.records[nodes], model.schema.n_levels
    others_go_right = records["code"] & UNSEEN_RIGHT > 0
    at, levels, _ = listed_levels(records, tree.pool)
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


def _runs(lengths: Ints, text: str, end: str = "") -> Array:
    distinct, places = np.unique(lengths, return_inverse=True)
    return np.array([text * length + end for length in distinct.tolist()], object)[places]


def _with_shares(
    objects: list[str], n_classes: int, nodes: Ints, labels: Ints, shares: Floats
) -> Iterator[str]:
    """Give each node's object its value. Nearly all of that is zeros, so they go in as runs."""
    is_first = np.diff(nodes, prepend=-1) > 0
    is_last = np.roll(is_first, -1)
    pieces = np.full((len(nodes), 4), "", object)
    pieces[:, 0] = ","
    pieces[is_first, 0] = [f',{text[:-1]},"value":[' for text in objects]
    pieces[0, 0] = "[" + pieces[0, 0][1:]
    pieces[:, 1] = _runs(np.where(is_first, labels, np.diff(labels, prepend=0) - 1), "0,")
    pieces[:, 2] = pl.Series(shares).cast(pl.String).to_list()
    pieces[is_last, 3] = _runs(n_classes - 1 - labels[is_last], ",0", "]}")
    for start in range(0, len(pieces), _SHARES_AT_ONCE):
        yield "".join(pieces[start : start + _SHARES_AT_ONCE].ravel().tolist())
    yield "]"


def _forest_nodes(model: Model, tree: Trees) -> Iterator[str]:
    records, is_split = tree.records, tree.is_split
    by_level = is_split & (model.schema.n_levels[tree.features] > 0)
    listed = listed_shares(tree, 0) if tree.n_classes >= _MANY_CLASSES else None
    frame = pl.DataFrame({"n": tree.counts})
    if listed is None:
        frame = frame.with_columns(pl.Series("value", tree.node_values(0)))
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
    if listed is None:
        yield frame.write_json()
    else:
        yield from _with_shares(frame.write_ndjson().split("\n")[:-1], tree.n_classes, *listed)


def to_json(model: Model) -> Iterator[str]:
    """In pieces, a tree at a time."""
    schema, task, predictor = model.schema, model.task, model.predictor
    class_weights = task.class_weights if isinstance(task, Classification) else None
    head: dict[str, Any] = {
        "kind": predictor.kind,
        "task": task.name,
        "target": schema.target.name,
        "classes": schema.classes,
        "class_emphasis": () if class_weights is None else class_weights,
        "features": [_feature(column) for column in schema.features],
    }
    if task.threshold is not None:
        head |= {"positive": task.positive_name, "threshold": task.threshold}
    if schema.exposure:
        head["exposure"] = schema.exposure.name
    if isinstance(predictor, RuleList):
        labels = _classes(model, predictor.predicted)
        rules = [
            {"conditions": [_condition(model, c) for c in rule], "value": value, **label}
            for rule, value, label in zip(predictor.rules, predictor.values, labels, strict=True)
        ]
        yield json.dumps(plain({**head, "rules": rules})) + "\n"
        return
    if isinstance(predictor, Boosted):
        divisor = predictor.additive.divisor
        head |= {"offset": predictor.offset, "divisor": divisor, "link": predictor.link}
    elif task.link != "identity":
        head["link"] = task.link
    yield json.dumps(plain(head))[:-1] + ', "trees": ['
    for index, tree in enumerate(map(model.trees.tree, range(len(model.trees)))):
        if index:
            yield ",\n"
        if isinstance(tree, SurrogateTree):
            yield _cart_nodes(model, tree)
        else:
            yield from _forest_nodes(model, tree)
    yield "]}\n"
