"""Fit boosted trees: members in step, each without one fold, stopped on their held-out loss."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forestcli.arrays import Bools, Floats
from forestcli.learn.boost.bins import MOST_BINS, Problem, binned
from forestcli.learn.boost.losses import loss_for
from forestcli.learn.boost.members import Members, Submit, on_threads
from forestcli.learn.boost.out_of_fold import with_out_of_fold
from forestcli.learn.boost.settings import block_size, candidates
from forestcli.learn.fit import new_model, ranked
from forestcli.learn.forward import rows_to_judge
from forestcli.learn.selection import Selection
from forestcli.memory import available_bytes, require_memory
from forestcli.model.boosted import Boosted, BoostSettings
from forestcli.model.model import Model, Training, pack_bag
from forestcli.threads import Workers

_LEAST_PATIENCE, _PATIENCE = 20, 0.25  # in rounds, and as a share of those so far
_LEAST_PROGRESS = 0.002  # within that patience, as a share of the loss
_OVERRUN = 1.2
_REMEDY = "Lower --trees, --max-depth or --jobs, or fit on a sample of the rows."


@dataclass(frozen=True, eq=False)
class Outcome:
    model: Model
    training: Training
    loss: float  # the squared error by which the rounds were judged
    forward: bool  # on the latest rows, not out of fold


def fit_boosted(rows: Selection, workers: Workers, **given: Any) -> tuple[Model, Training]:
    """given holds those of the settings that the user chose, and any cluster."""
    outcome = boost(rows, workers, **given)
    return outcome.model, outcome.training


def boost(rows: Selection, workers: Workers, cluster: str | None = None, **given: Any) -> Outcome:
    data, loss = rows.data, loss_for(rows.task)
    offset = loss.start(rows.task, data)
    tried = candidates(rows, len(offset), given)
    folds = data.deal_folds(tried[0].members, tried[0].seed)
    bags = [folds != fold for fold in range(tried[0].members)]
    stops = "trees" not in given
    later = rows_to_judge(rows, False) if stops else None
    free = available_bytes() - _working_bytes(rows, len(offset), workers.jobs)
    problem = binned(ranked(rows, workers), loss.kernel, MOST_BINS, workers)
    with _backend(problem, cluster, workers) as submit:
        race = _Race(rows, offset, submit, workers, free)
        members = race.run(tried, bags if later is None else [~later], stops)
        rounds = _best_round(members.errors) if stops else len(members.errors)
        settings, least = members.settings, members.errors[rounds - 1]
        settings = replace(settings, trees=rounds, stumps=min(settings.stumps, rounds))
        if later is not None:
            members = race.run([settings], bags, stops=False)
    # The kernel counts the one margin of two classes, and the Brier score both classes.
    scale = rows.task.n_outputs / len(offset)
    boosted = Boosted(members.trees(rounds), settings=settings, offset=offset, link=loss.link)
    training = Training(data, np.array([pack_bag(in_bag) for in_bag in bags]), rows.holdout)
    curve = members.errors[:rounds] * scale / data.row_weights.sum()
    model = with_out_of_fold(new_model(rows, boosted, workers), training, curve, workers)
    if later is None:
        return Outcome(model, training, float(curve[-1]), False)
    return Outcome(model, training, float(least * scale / data.row_weights[later].sum()), True)


@dataclass(frozen=True, eq=False)
class _Race:
    rows: Selection
    offset: Floats
    submit: Submit
    workers: Workers
    free: float  # bytes

    def run(self, tried: list[BoostSettings], bags: list[Bools], stops: bool) -> Members:
        """Boost with each of these settings in turn, and keep the best."""
        best: Members | None = None
        for settings in tried:
            size = block_size(self.rows, len(self.offset))
            members = Members(settings, bags, self.offset, size, self.submit)
            while len(members.errors) < settings.trees:
                self.workers.report("Boosting", len(members.errors), settings.trees)
                members.advance()
                # Joining the trees copies them twice.
                ahead = 1 if stops else settings.trees / len(members.errors)
                require_memory(3 * members.nbytes * ahead, int(self.free), _REMEDY)
                if stops and _has_stalled(members.errors[settings.stumps :]):
                    break
            members.stop()
            if best is None or members.errors.min() < best.errors.min():
                best = members
        assert best
        self.workers.report("Boosting", 1, 1)
        return best


def _has_stalled(errors: Floats) -> bool:
    patience = max(_LEAST_PATIENCE, round(_PATIENCE * len(errors)))
    if len(errors) <= patience:
        return False
    return bool(errors[:-patience].min() <= errors.min() * (1 + _LEAST_PROGRESS))


def _best_round(errors: Floats) -> int:
    """A little past a single member's best, because their mean overfits later than each does."""
    return min(round((int(errors.argmin()) + 1) * _OVERRUN), len(errors))


def _working_bytes(rows: Selection, n_margins: int, jobs: int) -> int:
    """Raises unless there is room for the bins, the margins and each thread's buffers."""
    n_rows, n_features = rows.data.values.shape
    threads = min(jobs, 5)
    bins = min(n_rows, MOST_BINS) * n_features + int(rows.schema.n_levels.sum())
    needed = n_rows * (16 * n_features + 8 * n_margins * (10 + threads) + 50 * threads)
    needed += 8 * 16 * bins * threads
    require_memory(needed, available_bytes(), _REMEDY)
    return needed


def _backend(
    problem: Problem, cluster: str | None, workers: Workers
) -> AbstractContextManager[Submit]:
    if cluster is None:
        return on_threads(problem, workers.jobs)
    from forestcli.learn.cluster import boosting_on

    return boosting_on(cluster, problem)
