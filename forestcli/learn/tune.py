"""Choose mtry and node size by out-of-bag squared error, which for classes is the Brier score."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from forestcli.errors import UsageError
from forestcli.learn.forest import Backend, grow_forest
from forestcli.learn.ranks import RankedTable
from forestcli.learn.selection import Selection
from forestcli.model.forest import ForestSettings
from forestcli.threads import Workers

_NODE_SIZES = (1, 3, 5, 10, 20, 40, 80, 160, 320, 640)
_FEWEST_TREES, _DRAWS_PER_TRIAL = 60, 1_000_000


def _mtry_ladder(start: int, n_features: int) -> list[int]:
    return sorted({min(max(round(start * 1.6**step), 1), n_features) for step in range(-15, 16)})


def tuned(
    rows: Selection,
    table: RankedTable,
    settings: ForestSettings,
    fixed: Collection[str],
    workers: Workers,
    backend: Backend,
) -> tuple[ForestSettings, list[list[float]]]:
    """Walk downhill, a setting at a time. Returns the best, and each [mtry, node size, loss].

    Trials share their seed, and so their bags, which makes their differences less noisy.
    """
    ladders = {
        "mtry": _mtry_ladder(settings.mtry, len(rows.schema.features)),
        "min_node_size": list(_NODE_SIZES),
    }
    ladders = {name: ladder for name, ladder in ladders.items() if name not in fixed}
    if not ladders:
        raise UsageError(
            "--tune chooses --mtry and --min-node-size, and both are given. Drop one of the three."
        )
    trees = min(settings.trees, max(_FEWEST_TREES, _DRAWS_PER_TRIAL // len(rows.data)))
    losses: dict[ForestSettings, float] = {}

    def loss(trial: ForestSettings) -> float:
        if trial not in losses:
            scores = grow_forest(
                rows.data, table, replace(trial, trees=trees), rows.task, workers, backend
            ).tally.scores()
            errors = rows.task.squared_errors(scores, rows.data.targets)
            if not (known := ~np.isnan(errors)).any():
                raise UsageError(
                    "--tune needs out-of-bag rows, and this sampling leaves none. "
                    "Lower --sample-fraction."
                )
            losses[trial] = float(np.average(errors[known], weights=rows.data.row_weights[known]))
        return losses[trial]

    best, previous = settings, None
    while best != previous:
        previous = best
        for name, ladder in ladders.items():
            at = ladder.index(getattr(best, name))
            changes: list[dict] = [{name: value} for value in ladder[max(at - 1, 0) : at + 2]]
            neighbours = [replace(best, **change) for change in changes]
            best = min([best, *neighbours], key=loss)
    return best, [[trial.mtry, trial.min_node_size, value] for trial, value in losses.items()]
