"""Make a model of another library's, and of the rows that it is to be explained on."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from forestcli.arrays import Bytes
from forestcli.data.dataset import Dataset
from forestcli.learn.fit import new_model, with_oob
from forestcli.learn.imports.class_names import in_model_order
from forestcli.learn.imports.columns import Matched
from forestcli.learn.imports.folding import Folder, Range
from forestcli.learn.imports.foreign import Bagging, Boosting, Foreign, Unsupported
from forestcli.learn.imports.nodes import converted, for_margin
from forestcli.learn.scales import as_rates
from forestcli.learn.selection import Selection
from forestcli.learn.tasks import task_for
from forestcli.model.boosted import BoostSettings
from forestcli.model.build import joined
from forestcli.model.forest import Forest, ForestSettings
from forestcli.model.imported import ImportedBoosted
from forestcli.model.model import Model, Training, pack_bag
from forestcli.model.predictor import PlainTree, TreeModel
from forestcli.model.trees import Trees
from forestcli.threads import Workers


def _as_log_odds(model: Foreign, boosting: Boosting) -> Foreign:
    """Two classes have one margin here: the second's less the first's."""
    trees = [
        replace(tree, values=tree.values if tree.margin else -tree.values, margin=0)
        for tree in model.trees
    ]
    boosting = replace(boosting, link="logit", offset=np.diff(boosting.offset))
    return replace(model, trees=trees, ensemble=boosting)


def _predictor(model: Foreign, match: Matched, data: Dataset) -> TreeModel:
    if not model.trees:
        raise Unsupported("it has no trees", "Fit it for at least one round")
    if isinstance(model.ensemble, Boosting) and len(model.ensemble.offset) == 2:
        model = _as_log_odds(model, model.ensemble)

    def occurs(column: int, ends: Range) -> bool:
        """A scaler's mean, with its 17 digits, is in no file unless it filled the gaps."""
        values = np.append(data.values[:, column], float(f"{sum(ends) / 2:.8g}"))
        return bool(((values > ends[0]) & (values <= ends[1])).any()) or ends[0] < 0 <= ends[1]

    folder = Folder(match.inputs, match.columns, match.levels)
    raw = folder.folded(model.trees, model.is_float32, occurs)
    if isinstance(model.ensemble, Boosting):
        singles = (converted(tree, 0, data.values) for tree in raw)
        return _boosted(model, model.ensemble, singles, len(match.levels))
    n_classes = len(model.classes)
    trees = joined((converted(tree, n_classes, data.values) for tree in raw), n_classes)
    if model.ensemble is None:
        return PlainTree(trees)
    settings = ForestSettings(len(trees), engine="imported", **model.ensemble.settings(len(data)))
    return Forest(trees, settings=settings)


def _boosted(
    model: Foreign, boosting: Boosting, singles: Iterable[Trees], n_features: int
) -> TreeModel:
    n_margins = len(boosting.offset)
    if n_margins > 1:
        pairs = zip(singles, model.trees, strict=True)
        trees = joined((for_margin(ours, own.margin, n_margins) for ours, own in pairs), n_margins)
    else:
        trees = joined(singles, 0)
    depth = max(int(trees.depths(index).max()) for index in range(len(trees)))
    # The leaves include the learning rate, and nothing else of the fit is needed.
    settings = BoostSettings(boosting.rounds, 1, depth, n_features, 1, 1, members=1)
    return ImportedBoosted(
        trees,
        settings=settings,
        offset=boosting.offset,
        link=boosting.link,
        library=boosting.library,
    )


def _proven_bags(model: Foreign, trees: Trees, data: Dataset, workers: Workers) -> Bytes | None:
    """Only if drawing each bag again from these rows fills its tree's leaves as recorded."""
    if not isinstance(bagging := model.ensemble, Bagging):
        return None

    def bag_of(index: int) -> Bytes | None:
        if (bag := bagging.bag(index, len(data))) is None:
            return None
        tree, rows = trees.tree(index), np.flatnonzero(bag).astype(np.int32)
        repeats = None if len(tree.weights) else bag[rows]  # weighted trees count distinct rows
        found = np.bincount(tree.final_nodes(0, data.values, rows), repeats, len(tree.nodes))
        return pack_bag(bag) if (found == tree.counts)[~tree.is_split].all() else None

    # A tree that was rewritten had its rows counted here, which proves nothing.
    if (trees.sizes != [len(tree.left) for tree in model.trees]).any():
        return None
    bags = []
    for bag in workers.map(bag_of, range(len(trees)), "Checking bags"):
        if bag is None:
            return None
        bags.append(bag)
    return np.array(bags)


def imported_model(
    foreign: Foreign, match: Matched, data: Dataset, workers: Workers
) -> tuple[Model, Training]:
    schema, predictor = match.schema, _predictor(foreign, match, data)
    if match.has_open_classes:
        schema, data = in_model_order(schema, data, predictor.scores(data.values, workers))
    rows = Selection(schema, task_for(schema, data), data)
    if isinstance(foreign.ensemble, Boosting) and foreign.ensemble.is_poisson:
        rows = as_rates(rows)
        data = rows.data
    model = new_model(rows, predictor, workers)
    model.check()
    training = Training(data, _proven_bags(foreign, model.trees, data, workers))
    return with_oob(model, training, workers), training
