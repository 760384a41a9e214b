"""Where a model stands against a constant prediction, and on which rows it is weakest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.data.dataset import Dataset
from forestcli.data.schema import Column
from forestcli.score.breakdown import FEWEST_ROWS, segments_of
from forestcli.score.evaluation import Evaluation
from forestcli.score.uncertainty import margin, of_mean

_TOP_SHARE = 0.1
# In 95% margins, so about 3.4 standard errors: the worst of a hundred segments is being judged.
_BEYOND_CHANCE = 1.75


def constant(evaluation: Evaluation, learned_from: Dataset) -> Evaluation:
    """The same rows, all given the best constant for the rows that it is learned from."""
    task, data = evaluation.task, evaluation.data
    scores = task.constant_scores(learned_from)
    return Evaluation(task, data, task.decide(np.broadcast_to(scores, (len(data), scores.size))))


def advantage(evaluation: Evaluation, baseline: Evaluation) -> tuple[float, float]:
    """The 95% interval of how much lower the model's loss is. NaN if there are too few rows."""
    return of_mean(baseline.losses - evaluation.losses, evaluation.written)


def saving(evaluation: Evaluation) -> tuple[bool, float, float]:
    """Whether it is cheaper to flag all rows than none, and the 95% interval of a row's saving."""
    costs, data, actual = evaluation.costs, evaluation.data, evaluation.is_positive
    assert costs
    nobody, everybody = (costs.of_rows(np.full(len(data), x), actual) for x in (False, True))
    flags_all = data.mean(everybody) < data.mean(nobody)
    saved = (everybody if flags_all else nobody) - costs.of_rows(evaluation.flagged, actual)
    return flags_all, *of_mean(saved, data)


def mean_miss(evaluation: Evaluation) -> float:
    return evaluation.written.mean(evaluation.misses)


def top_rows(evaluation: Evaluation) -> tuple[float, float, float] | None:
    """The share of rows in the highest tenth or so, their true rate, and that of all the rows."""
    data, output = evaluation.data, evaluation.task.reported_outputs[0]
    scores = evaluation.prediction.scores[:, output]
    cut = np.quantile(scores, 1 - _TOP_SHARE)
    top = scores >= cut if cut > scores.min() else scores > cut
    if np.count_nonzero(top * data.row_weights) < FEWEST_ROWS:
        return None
    observed = evaluation.task.observed(data.targets, output)
    rate = data.mean(observed * top) / data.mean(top)
    return evaluation.written.mean(top), rate, data.mean(observed)


@dataclass(frozen=True, eq=False)
class WeakSegment:
    column: Column
    name: str
    evaluation: Evaluation
    is_clear: bool  # worse than all the rows by more than chance explains


def weakest_segments(
    evaluation: Evaluation, columns: Sequence[Column], features: Sequence[int]
) -> list[WeakSegment]:
    """Each feature's segment with the largest mean miss, worst first, doubtful ones last."""
    by_row, weights = evaluation.misses, evaluation.written.row_weights
    overall, found = mean_miss(evaluation), []
    for feature in features:
        segments = segments_of(columns[feature], evaluation.data.values[:, feature])
        sizes = np.bincount(segments.of_rows, weights > 0)
        judged = np.flatnonzero((sizes >= FEWEST_ROWS) & (sizes < sizes.sum()))
        totals, sums = (np.bincount(segments.of_rows, weights * x)[judged] for x in (1, by_row))
        if not (sums > overall * totals).any():
            continue
        worst = judged[(sums / totals).argmax()]
        part = evaluation.take(np.flatnonzero(segments.of_rows == worst))
        is_clear = mean_miss(part) - overall > _BEYOND_CHANCE * margin(part.misses, part.written)
        found.append(WeakSegment(columns[feature], segments.names[worst], part, is_clear))
    return sorted(found, key=lambda segment: (not segment.is_clear, -mean_miss(segment.evaluation)))
