"""Try boosted trees and a forest, and keep the one that does better on rows it has not seen."""

from dataclasses import replace

import numpy as np

from forestcli.learn.boost.fit import Outcome, boost
from forestcli.learn.fit import ranked
from forestcli.learn.forest import grow_on_threads
from forestcli.learn.forest_fit import fit_forest, forest_settings
from forestcli.learn.forward import rows_to_judge
from forestcli.learn.linear import MOST_FEATURES, fit_linear
from forestcli.learn.selection import Selection
from forestcli.learn.trials import Trial, Trials
from forestcli.learn.tune import LARGE_TABLE
from forestcli.model.model import Model, Training
from forestcli.threads import Workers

_TRIAL_DRAWS, _FEWEST_TREES, _MOST_TREES = 200_000, 8, 100
_LARGE_NODE = 80  # on a large table the default forest chooses its node size, so two are tried
_LINEAR_ROWS, _LINEAR_TOLERANCE = 5_000, 1e-4


def fit_best(
    rows: Selection, workers: Workers, seed: int = 0, cluster: str | None = None
) -> tuple[Model, Training]:
    """The forest is grown in full only if a few of its trees foretell that it wins."""
    boosted = boost(rows, workers, cluster, seed=seed)
    model, training = boosted.model, boosted.training
    forest = _forest_trial(rows, seed, workers)
    losses = {"boost": boosted.loss, "forest": forest.loss}
    if forest.loss + _doubt(rows, boosted, forest) < boosted.loss:
        model, training = fit_forest(rows, workers, cluster=cluster, seed=seed)
    losses["linear"] = _linear_loss(rows, boosted.model, boosted.training)
    tried = [[name, loss] for name, loss in losses.items() if np.isfinite(loss)]
    origin = replace(model.origin, tried=tried, tried_forward=boosted.forward)
    return replace(model, origin=origin), training


def _doubt(rows: Selection, boosted: Outcome, forest: Trial) -> float:
    """The standard error of the gap between them, within which boosting is kept.

    Its figure is that of single members on part of the rows, and their mean does better.
    """
    oob = boosted.model.oob
    if boosted.forward or oob is None or oob.scores is None or np.isnan(forest.loss):
        return 0
    gaps = forest.errors - rows.task.squared_errors(oob.scores, rows.data.targets)
    return rows.data.standard_error(gaps)


def _forest_trial(rows: Selection, seed: int, workers: Workers) -> Trial:
    trees = min(max(_TRIAL_DRAWS // len(rows.data), _FEWEST_TREES), _MOST_TREES)
    trials = Trials(
        rows, ranked(rows, workers), trees, workers, grow_on_threads, rows_to_judge(rows, False)
    )
    settings = [forest_settings(rows, {"seed": seed})]
    if len(rows.data) > LARGE_TABLE:
        settings.append(replace(settings[0], min_node_size=_LARGE_NODE))
    return min(map(trials.run, settings), key=lambda trial: trial.loss)


def _linear_loss(rows: Selection, boosted: Model, training: Training) -> float:
    """On the rows that judged the others: the boosted model's folds, or the latest."""
    data = rows.data
    features = boosted.trees.leading_features(data.values.shape[1], MOST_FEATURES)
    if (later := rows_to_judge(rows, False)) is not None:
        bags = [~later]
    else:
        bags = list(training.in_bag(slice(0, len(data)), 0) > 0)
    total = weight = 0.0
    for in_bag in bags:
        known, judged = data.take(in_bag).sample(_LINEAR_ROWS, 0), data.take(~in_bag)
        with np.errstate(all="ignore"):  # a few rows may all have one target
            linear = fit_linear(rows.schema, rows.task, known, features, _LINEAR_TOLERANCE)
            errors = rows.task.squared_errors(linear.scores(judged.values), judged.targets)
        total += float(errors @ judged.row_weights)
        weight += judged.row_weights.sum()
    return float(total / weight)
