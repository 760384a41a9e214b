"""Choose the threshold at which a model's mistakes cost least."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.learn.boost.out_of_fold import with_out_of_fold
from forestcli.learn.fit import with_oob
from forestcli.learn.held_out import held_out_prediction
from forestcli.model.boosted import Boosted
from forestcli.model.costs import Costs
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification
from forestcli.phrases import quoted
from forestcli.threads import Workers

_LOG_ODDS = np.linspace(-8, 8, 1601)  # of the candidates, less those of break-even
_SMOOTHING = 4
_NEAR_ZERO = 0.004


def with_cheapest_threshold(
    model: Model, training: Training, workers: Workers
) -> tuple[Model, str]:
    """The model, whose task has costs, with its figures at that threshold; and a note of it."""
    task = model.task
    assert isinstance(task, Classification) and task.costs and task.positive is not None
    costs = Costs(*task.costs)
    threshold, basis = costs.break_even, "break-even, as no row has a held-out prediction"
    if held_out := held_out_prediction(model, training, workers):
        scores = held_out.scores[:, task.positive]
        data, scores = training.data.take(~np.isnan(scores)), scores[~np.isnan(scores)]
        threshold = cheapest_threshold(scores, data, task.positive, costs)
        cost = data.mean(costs.of_rows(scores >= threshold, data.targets == task.positive))
        basis = f"which cost {cost:.4g} a row on held-out predictions"
    checks = [  # their error was at another threshold
        replace(check, figures=[figure for figure in check.figures if figure[0] != "error"])
        for check in model.origin.checks
    ]
    model = replace(
        model, task=replace(task, threshold=threshold), origin=replace(model.origin, checks=checks)
    )
    if model.oob and isinstance(model.predictor, Boosted):
        model = with_out_of_fold(model, training, model.oob.curve[:, 0], workers)
    elif model.oob:
        model = with_oob(model, training, workers)
    name = quoted(task.classes[task.positive])
    return model, f"It predicts {name} from a probability of {threshold:.4g} up, {basis}."


def cheapest_threshold(scores: Floats, data: Dataset, positive: int, costs: Costs) -> float:
    """The median of all thresholds, weighted by how cheap they are and how near to break-even.

    The very cheapest owes much to the few rows next to it, and so costs more on new rows. As rows
    increase, the weight gathers there all the same.
    """
    is_positive, weights = data.targets == positive, data.row_weights
    candidates = _candidates(scores, costs)
    # What each row adds to the cost once a rising threshold has passed it.
    steps = np.where(is_positive, costs.miss, -costs.false_alarm) * weights / sum(costs)
    passed = candidates.searchsorted(scores, "right")
    totals = np.bincount(passed, steps, len(candidates) + 1).cumsum()[:-1]
    # How far one independent row at break-even moves the total, either way.
    noise = np.sqrt(costs.miss * costs.false_alarm) / sum(costs) * data.mean(weights)
    noise *= _design_effect(is_positive - scores, data)
    merits = -(totals - totals.min()) / (_SMOOTHING * noise) - _LOG_ODDS**2 / 2
    shares = np.exp(merits - merits.max()).cumsum()
    return float(candidates[shares.searchsorted(shares[-1] / 2)])


def _candidates(scores: Floats, costs: Costs) -> Floats:
    """Short numbers, evenly spaced in log-odds."""
    exact = 1 / (1 + costs.miss / costs.false_alarm * np.exp(-_LOG_ODDS))
    candidates = np.array([float(f"{each:.3g}") for each in exact])
    if not scores.all():  # only 0 flags the rows that score 0
        candidates[candidates < scores[scores > 0].min(initial=_NEAR_ZERO) / 2] = 0
    return candidates


def _design_effect(residuals: Floats, data: Dataset) -> float:
    """How many times the variance is that of as many independent rows."""
    if data.groups is None or not (weighted := residuals * data.row_weights).any():
        return 1
    return max(np.square(data.unit_sums(residuals)).sum() / np.square(weighted).sum(), 1)
