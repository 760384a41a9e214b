"""R's measure: the mean rise in single trees' MSE or error, with a standard error over trees."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.importance.feature_sets import Groups
from forestcli.explain.importance.shuffling import SINGLE_TREE_SHUFFLES, Rises, predicted_rises
from forestcli.kernels.permute import loss_rises, shuffled
from forestcli.model.links import LINKS
from forestcli.model.model import Model, Training
from forestcli.model.predictor import TreeModel
from forestcli.threads import Workers


def trees_predict_alone(model: Model) -> bool:
    """True of a forest's trees. A boosted model's only correct one another."""
    if not isinstance(model.predictor, TreeModel):
        return False
    view = model.predictor.additive
    is_mean = view.divisor == len(view.trees) and not np.any(view.offset)
    return is_mean and view.link is LINKS[model.task.link]


def tree_rises(
    model: Model, rows: Dataset | Training, groups: Groups, seed: int, workers: Workers
) -> Rises:
    """One shuffle serves all of a tree's groups."""
    data, n_trees = rows.data if isinstance(rows, Training) else rows, len(model.trees)
    trials = n_trees if n_trees > 1 else SINGLE_TREE_SHUFFLES

    def trial(number: int) -> Floats:
        index = number % n_trees
        if isinstance(rows, Training):
            chosen = rows.out_of_bag(index)
        else:
            chosen = np.arange(len(data), dtype=np.int32)
        donors = shuffled(chosen, seed, number)
        if model.trees.has_surrogates:
            sums = _predicted_sums(model, data, groups, donors)
        else:
            sums = _walked_sums(model, index, data, chosen, groups, donors)
        return _means(sums, data, chosen, model.task.n_classes)

    total = squares = np.zeros(1)
    for rises in workers.map(trial, range(trials), "Shuffling each tree"):
        total, squares = total + rises, squares + rises**2
    mean = total / trials
    errors = np.sqrt(np.maximum(squares / trials - mean**2, 0) / trials)
    return Rises(mean, errors, len(data), trials // n_trees)


def _walked_sums(
    model: Model, index: int, data: Dataset, rows: Ints, groups: Groups, donors: Ints
) -> Floats:
    task = model.task
    answers = model.tree_model.node_answers(index, task).answers
    outputs = np.ascontiguousarray(task.margins(answers), float)
    data = replace(data, targets=task.margins(data.targets))
    return loss_rises(
        model.trees, index, outputs, data, rows, donors, groups.of_feature, len(groups.names)
    )


def _predicted_sums(model: Model, data: Dataset, groups: Groups, donors: Ints) -> Floats:
    def losses(values: Floats) -> Floats:
        if not model.task.is_plain:
            return model.task.squared_errors(model.predict(values, Workers()).scores, data.targets)
        return model.task.losses(model.answers(values, Workers()), data.targets)

    labels = data.labels if model.task.n_classes else np.zeros(len(data), np.intp)
    sums = np.zeros((len(groups.names), model.trees.n_outputs))
    own, donated = data.values, data.values[donors]
    for group, rises in predicted_rises(model, own, donated, groups, losses, losses(own)):
        sums[group] = np.bincount(labels, rises * data.row_weights, sums.shape[1])
    return sums


def _means(sums: Floats, data: Dataset, rows: Ints, n_classes: int) -> Floats:
    """From sums by true class to means, over all rows and then each class's."""
    labels = data.targets[rows].astype(np.intp) if n_classes else np.zeros(len(rows), np.intp)
    weights = np.bincount(
        labels, None if data.weights is None else data.weights[rows], sums.shape[1]
    )
    sums = np.column_stack([sums.sum(axis=1), sums[:, :n_classes]])
    totals = np.append(weights.sum(), weights[:n_classes])
    return sums / np.where(totals > 0, totals, 1)
