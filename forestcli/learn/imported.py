"""Make a model of a saved scikit-learn estimator and the rows that it is to be explained on."""

from collections.abc import Sequence

import numpy as np

from forestcli.arrays import Bytes
from forestcli.data.dataset import Dataset
from forestcli.data.names import split_names, tidy
from forestcli.data.reader import Reader
from forestcli.data.schema import Column, Schema
from forestcli.errors import InputError, UsageError
from forestcli.learn.fit import new_model, with_oob
from forestcli.learn.selection import Selection
from forestcli.learn.sklearn_file import SavedEstimator
from forestcli.learn.tasks import task_for
from forestcli.model.forest import Forest, ForestSettings
from forestcli.model.model import Model, Training, pack_bag
from forestcli.model.predictor import PlainTree, TreeModel
from forestcli.threads import Workers


def schema_for(
    saved: SavedEstimator, reader: Reader, target: str, features: Sequence[str]
) -> Schema:
    target = reader.names[reader.position(target)]
    if saved.names and features:
        raise UsageError(
            "--features is for a model without feature names, and this one has them. Drop it."
        )
    names = (
        saved.names
        or split_names(features, reader.positions)
        or [name for name in reader.names if name not in ("", target)]
    )
    if len(names) != saved.n_features:
        raise InputError(
            f"The model takes {saved.n_features} unnamed features, and {len(names)} are given. "
            "List its own, in order, with --features."
        )
    if target in names:
        raise UsageError(
            f"--target {target} is one of the model's features. Name the column that it predicts."
        )
    columns = tuple(Column(tidy(name)) for name in names)
    return Schema(
        columns,
        Column(target, "category" if saved.classes else "number", saved.classes),
        tuple(reader.names),
        reader.options.na,
        reader.options.decimal,
    )


def _verified_bags(saved: SavedEstimator, data: Dataset, workers: Workers) -> Bytes | None:
    """Only if drawing each bag again from these rows fills its tree's leaves as recorded."""

    def bag_of(index: int) -> Bytes | None:
        if (bag := saved.bag(index, len(data))) is None:
            return None
        tree, rows = saved.trees.tree(index), np.flatnonzero(bag).astype(np.int32)
        draws = np.bincount(tree.final_nodes(0, data.values, rows), bag[rows], len(tree.nodes))
        return pack_bag(bag) if (draws == tree.counts)[~tree.is_split].all() else None

    bags = []
    for bag in workers.map(bag_of, range(len(saved.trees)), "Checking bags"):
        if bag is None:
            return None
        bags.append(bag)
    return np.array(bags)


def _predictor(saved: SavedEstimator, n_rows: int) -> TreeModel:
    if not saved.forest:
        return PlainTree(saved.trees)
    tree = saved.first_tree
    min_split, min_bucket = (
        size if isinstance(size, int) else round(size * n_rows)
        for size in (tree["min_samples_split"], tree["min_samples_leaf"])
    )
    settings = ForestSettings(
        trees=len(saved.trees),
        mtry=int(tree["max_features_"]),
        min_node_size=min_split - 1,
        min_bucket=min_bucket,
        max_depth=tree["max_depth"] and int(tree["max_depth"]),
        sample_fraction=float(saved.trees.counts[0] / n_rows),
        replace=bool(saved.forest["bootstrap"]),
        engine="imported",
    )
    return Forest(saved.trees, settings=settings)


def imported_model(
    saved: SavedEstimator, schema: Schema, data: Dataset, workers: Workers
) -> tuple[Model, Training]:
    rows = Selection(schema, task_for(schema, data), data)
    training = Training(data, _verified_bags(saved, data, workers))
    return with_oob(new_model(rows, _predictor(saved, len(data))), training, workers), training
