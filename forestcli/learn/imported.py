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
from forestcli.learn.oob import Tally
from forestcli.learn.rows import Selection
from forestcli.learn.sklearn_file import SavedEstimator
from forestcli.model.model import Model, Training, pack_bag
from forestcli.model.settings import ForestSettings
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


def imported_model(
    saved: SavedEstimator, schema: Schema, data: Dataset, workers: Workers
) -> tuple[Model, Training]:
    settings = None
    if saved.forest:
        tree, replaced = saved.first_tree, bool(saved.forest["bootstrap"])
        sizes = [
            size if isinstance(size, int) else round(size * len(data))
            for size in (tree["min_samples_split"], tree["min_samples_leaf"])
        ]
        depth = tree["max_depth"] and int(tree["max_depth"])
        share = float(saved.trees.counts[0] / len(data))
        settings = ForestSettings(
            len(saved.trees),
            int(tree["max_features_"]),
            sizes[0] - 1,
            sizes[1],
            depth,
            share,
            replaced,
            engine="imported",
        )
    model = new_model(Selection(schema, data), saved.trees, settings)
    bags = _verified_bags(saved, data, workers)
    if bags is None:
        return model, Training(data)
    training = Training(data, bags)
    return with_oob(
        model, training, Tally.of(saved.trees, training, model.emphasis, workers), workers
    ), training
