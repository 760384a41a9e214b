"""Choose the threshold at which a model's mistakes cost least."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.learn.fit import with_oob
from forestcli.learn.held_out import held_out_prediction
from forestcli.learn.out_of_fold import with_out_of_fold
from forestcli.model.boosted import Boosted
from forestcli.model.costs import Costs
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification
from forestcli.phrases import quoted
from forestcli.threads import Workers

_STANDARD_ERRORS = 1.0
_DIGITS = 3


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
    """Of those that cost within a standard error of the least, the nearest to break-even.

    The very cheapest owes much to the few rows next to it, and so costs more on new rows.
    """
    is_positive = data.targets == positive
    candidates = _candidates(scores, costs.break_even)
    # What each row adds to the cost once a rising threshold has passed it.
    steps = np.where(is_positive, costs.miss, -costs.false_alarm) * data.row_weights / sum(costs)
    passed = candidates.searchsorted(scores, "right")
    totals, variances = (
        np.bincount(passed, steps**power, len(candidates) + 1).cumsum()[:-1] for power in (1, 2)
    )
    best = totals.argmin()
    variances = np.abs(variances - variances[best]) * _design_effect(is_positive - scores, data)
    near = candidates[totals - totals[best] <= _STANDARD_ERRORS * np.sqrt(variances)]
    return float(near[np.abs(near - costs.break_even).argmin()])


def _candidates(scores: Floats, break_even: float) -> Floats:
    """Short numbers between neighbouring scores, as far as there are any."""
    distinct = np.unique(np.append(scores, [0, 1]))
    middles = np.append((distinct[1:] + distinct[:-1]) / 2, break_even)
    scales = 10 ** (_DIGITS - 1 - np.floor(np.log10(np.maximum(middles, 1e-15))))
    return np.unique(np.append(np.round(middles * scales) / scales, 0))


def _design_effect(residuals: Floats, data: Dataset) -> float:
    """How many times the variance is that of as many independent rows."""
    if data.groups is None or not (weighted := residuals * data.row_weights).any():
        return 1
    return max(np.square(data.unit_sums(residuals)).sum() / np.square(weighted).sum(), 1)
