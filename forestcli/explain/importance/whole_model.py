"""The rise in the whole model's MSE or Brier score, with a standard error over units."""

import numpy as np

from forestcli.arrays import Bytes, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.importance.feature_sets import Groups
from forestcli.explain.importance.shuffling import SINGLE_TREE_SHUFFLES, Rises, predicted_rises
from forestcli.kernels.permute import shuffled, shuffled_sums
from forestcli.model.model import Model, Training
from forestcli.model.predictor import TreeModel
from forestcli.threads import Workers

# Enough rows to pay for loading each tree into the cache, in memory that stays small.
_ROWS_PER_BLOCK, _CELLS_PER_BLOCK = 8_192, 2_000_000
# A small table is shuffled several times, because the luck of one shuffle would set the order.
_DONORS_WANTED, _MOST_SHUFFLES = 2_000, 10
_QUICK_WALKS, _FEWEST_QUICK_ROWS = 2_500_000, 2_000


def quick_rows(model: Model) -> int:
    """How many rows can be shuffled in much less time than a fit takes."""
    return max(_QUICK_WALKS // model.predictor.n_trees, _FEWEST_QUICK_ROWS)


def model_rises(
    model: Model,
    rows: Dataset | Training,
    groups: Groups,
    seed: int,
    workers: Workers,
    most_rows: int | None = None,
) -> Rises:
    """Each row takes a group's values from a donor row, and is predicted again.

    Training rows meet only the trees that saw neither of the two. A tree that had learnt the donor
    by heart would answer with the donor's target, and make noise look important.
    """
    data, bags = (rows.data, rows.bags) if isinstance(rows, Training) else (rows, None)
    shuffles = min(max(_DONORS_WANTED // len(data), 1), _MOST_SHUFFLES)
    if model.predictor.n_trees == 1:
        shuffles = SINGLE_TREE_SHUFFLES
    donors = [donors_for(rows, seed, number) for number in range(shuffles)]
    chosen = np.flatnonzero(donors[0] >= 0).astype(np.int32)
    if most_rows is not None and len(chosen) > most_rows:
        chosen = np.sort(np.random.default_rng(seed).choice(chosen, most_rows, replace=False))
    rises = np.zeros((len(groups.names), len(chosen)))
    losses = np.zeros(len(chosen))
    is_walked = isinstance(model.predictor, TreeModel) and not model.trees.has_surrogates

    def fill(block: slice) -> None:
        own = chosen[block]
        for each in donors:
            if is_walked:
                before = _add_walked(rises[:, block], model, data, bags, own, each[own], groups)
            else:
                before = _add_predicted(rises[:, block], model, data, own, each[own], groups)
            losses[block] += before / shuffles

    most = max(_CELLS_PER_BLOCK // (len(groups.names) * model.task.n_outputs), 1)
    workers.run(fill, workers.slices(len(chosen), min(most, _ROWS_PER_BLOCK)), "Shuffling")
    rises /= shuffles
    weights, units = data.row_weights[chosen], data.units[chosen]
    parts = [_estimates(rises, weights, units, np.zeros(len(chosen), np.intp), 1)]
    if n_classes := model.task.n_classes:
        parts.append(_estimates(rises, weights, units, data.labels[chosen], n_classes))
    means, errors = np.concatenate(parts, axis=2)
    return Rises(
        means, errors, len(chosen), shuffles, float(losses @ weights / (weights.sum() or 1))
    )


def donors_for(rows: Dataset | Training, seed: int, number: int) -> Ints:
    """Each row's donor in one shuffle. Training rows share a member that saw neither, or get -1."""
    if not isinstance(rows, Training):
        return shuffled(np.arange(len(rows), dtype=np.int32), seed, number)
    assert rows.bags is not None
    donors, members = np.full(len(rows.data), -1, np.int32), len(rows.bags)
    for member in np.random.default_rng([seed, number]).permutation(members).tolist():
        unseen = rows.out_of_bag(member)
        waiting = donors[unseen] < 0
        if waiting.any():
            donors[unseen[waiting]] = shuffled(unseen, seed, number * members + member)[waiting]
            if donors.min() >= 0:
                break
    return donors


def _add_walked(
    rises: Floats,
    model: Model,
    data: Dataset,
    bags: Bytes | None,
    rows: Ints,
    donors: Ints,
    groups: Groups,
) -> Floats:
    """Returns each row's loss before the shuffle."""
    view, targets = model.tree_model.additive, data.targets[rows]
    sums, voters, moved, moved_by, changes = shuffled_sums(
        view.trees, bags, data.values, rows, donors, groups.of_feature, len(groups.names)
    )
    # The trees that a row meets stand in for them all.
    scale = (len(view.trees) / view.divisor / voters)[:, None]

    def losses(sums: Floats, places: Ints | slice) -> Floats:
        scores = view.linked(view.offset + sums * scale[places])
        return model.task.squared_errors(scores, targets[places])

    before = losses(sums, slice(None))
    rises[moved_by, moved] += losses(sums.take(moved, axis=0) + changes, moved) - before[moved]
    return before


def _add_predicted(
    rises: Floats, model: Model, data: Dataset, rows: Ints, donors: Ints, groups: Groups
) -> Floats:
    targets = data.targets[rows]

    def losses(values: Floats) -> Floats:
        return model.task.squared_errors(model.predict(values, Workers()).scores, targets)

    own, donated = data.values[rows], data.values[donors]
    before = losses(own)
    for group, by_row in predicted_rises(model, own, donated, groups, losses, before):
        rises[group] += by_row
    return before


def _estimates(rises: Floats, weights: Floats, units: Ints, labels: Ints, n_labels: int) -> Floats:
    """Weighted means over each label's rows, then their standard errors: (2, groups, labels).

    The rows of a unit rise and fall together, so they are added up before they are squared.
    """
    cells, cell_of_row = np.unique(units.astype(np.int64) * n_labels + labels, return_inverse=True)
    label_of_cell, cell_weights = cells % n_labels, np.bincount(cell_of_row, weights)
    totals = np.bincount(labels, weights, n_labels)
    totals = np.where(totals > 0, totals, 1)
    n_units = np.bincount(label_of_cell, minlength=n_labels)
    correction = n_units / np.maximum(n_units - 1, 1)
    found = np.zeros((2, len(rises), n_labels))
    for group in np.flatnonzero(rises.any(axis=1)):
        sums = np.bincount(cell_of_row, weights * rises[group])
        means = np.bincount(label_of_cell, sums, n_labels) / totals
        deviations = (sums - cell_weights * means[label_of_cell]) / totals[label_of_cell]
        variances = correction * np.bincount(label_of_cell, deviations**2, n_labels)
        found[:, group] = means, np.sqrt(variances)
    return found
