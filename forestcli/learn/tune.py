"""Choose a forest's settings by small trial forests, on their MSE or Brier score."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from forestcli.errors import UsageError
from forestcli.learn.forest import Backend
from forestcli.learn.forward import rows_to_judge
from forestcli.learn.ranks import RankedTable
from forestcli.learn.selection import Selection
from forestcli.learn.trials import Trial, Trials
from forestcli.model.forest import ForestSettings
from forestcli.model.task import Classification, Task
from forestcli.threads import Workers

LARGE_TABLE = 20_000
_SHARE_OF_LOSS, _SHARE_OF_GAIN = 0.01, 0.03  # the most that a cheaper forest may give up
_TREE_COUNTS = (100, 150, 200, 300, 400)
_VOTES_FOR_RAREST = 20


@dataclass(frozen=True)
class Search:
    """What a Forest records of its trials."""

    tuning: Sequence[Sequence[float]] = ()
    tuned: Sequence[str] = ()
    tuned_forward: bool = False


@dataclass(frozen=True)
class _Effort:
    node_sizes: tuple[int, ...]
    mtry_factors: tuple[float, ...]
    draws: int  # for one trial, within these numbers of trees
    fewest_trees: int
    most_trees: int


_QUICK = _Effort((20, 80, 320, 1280), (0.5, 1, 2, 4), 600_000, 6, 16)
_THOROUGH = _Effort(
    (1, 3, 5, 10, 20, 40, 80, 160, 320, 640),
    tuple(1.6**step for step in range(-15, 16)),
    1_000_000,
    60,
    10**9,
)


def searched(
    rows: Selection,
    table: RankedTable,
    start: ForestSettings,
    given: Collection[str],
    tune: bool,
    workers: Workers,
    backend: Backend,
) -> tuple[ForestSettings, Search]:
    """With tune, the best settings; else, on a large table, the cheapest that are about as good."""
    effort = _THOROUGH if tune else _QUICK
    ladders = _ladders(effort, start, len(rows.schema.features))
    ladders = {name: ladder for name, ladder in ladders.items() if name not in given}
    if tune and not ladders:
        raise UsageError(
            "--tune chooses --mtry and --min-node-size, and both are given. Drop one of the three."
        )
    is_large = len(rows.data) > LARGE_TABLE
    chosen = list(ladders)
    if is_large and "trees" not in given:
        chosen.append("trees")
    if not chosen or not (tune or is_large):
        return start, Search()

    trees = np.clip(effort.draws // len(rows.data), effort.fewest_trees, effort.most_trees)
    trials = Trials(
        rows, table, min(int(trees), start.trees), workers, backend, rows_to_judge(rows, not tune)
    )
    if np.isnan(trials.run(start).loss):
        if tune:
            raise UsageError(
                "--tune needs out-of-bag rows, and this sampling leaves none. "
                "Lower --sample-fraction."
            )
        return start, Search()
    if not tune and trials.run(start).loss > trials.baseline / 2:
        start, ladders = _for_noise(start, ladders, trials)
    best = _downhill(start, ladders, lambda settings: trials.run(settings).loss)
    candidates = [trials.run(best)]
    if not tune:
        done = trials.done.values()
        candidates = [each for each in done if each.settings.min_node_size >= start.min_node_size]
    counts = [start.trees]
    if "trees" in chosen:
        counts += _fewer_trees(rows.task)
    tried = [
        [each.settings.mtry, each.settings.min_node_size, each.loss]
        for each in trials.done.values()
    ]
    return _cheapest(candidates, counts, trials), Search(tried, chosen, trials.forward)


def _ladders(effort: _Effort, start: ForestSettings, n_features: int) -> dict[str, list[int]]:
    mtries = {min(max(round(start.mtry * by), 1), n_features) for by in effort.mtry_factors}
    sizes = {start.min_node_size, *effort.node_sizes}
    # Node size comes first, because raising it makes the later trials cheaper.
    return {"min_node_size": sorted(sizes), "mtry": sorted(mtries)}


def _for_noise(
    start: ForestSettings, ladders: dict[str, list[int]], trials: Trials
) -> tuple[ForestSettings, dict[str, list[int]]]:
    """Where noise outweighs signal, greedier and deeper trees gain mostly by learning what
    neighbouring rows share, such as a day's weather. That helps out of bag, and not on new rows.

    So mtry may not rise, and the smallest nodes must be clearly better than the next size up.
    """
    ladders = dict(ladders)
    if "mtry" in ladders:
        ladders["mtry"] = [mtry for mtry in ladders["mtry"] if mtry <= start.mtry]
    if "min_node_size" in ladders:
        larger = ladders["min_node_size"][1:]
        coarser, loss = replace(start, min_node_size=larger[0]), trials.run(start).loss
        if trials.run(coarser).loss <= loss + 2 * _tolerance(loss, trials.baseline):
            start, ladders["min_node_size"] = coarser, larger
    return start, ladders


def _tolerance(loss: float, baseline: float) -> float:
    """Where little can be learnt, 1% of the loss would be much of all that there is to gain."""
    most = _SHARE_OF_LOSS * abs(loss)
    return float(np.clip(_SHARE_OF_GAIN * (baseline - loss), most / 5, most))


def _fewer_trees(task: Task) -> list[int]:
    """The Brier score hardly notices a rare class that no tree votes for, but log loss does."""
    rarest = min(task.shares) if isinstance(task, Classification) else 1
    return [trees for trees in _TREE_COUNTS if trees * rarest >= _VOTES_FOR_RAREST]


def _downhill(
    start: ForestSettings, ladders: dict[str, list[int]], loss: Callable[[ForestSettings], float]
) -> ForestSettings:
    """Step along the first ladder that offers a lower loss, until none does."""
    for name, ladder in ladders.items():
        at = ladder.index(getattr(start, name))
        changes: list[dict] = [{name: value} for value in ladder[max(at - 1, 0) : at + 2]]
        best = min([start, *(replace(start, **change) for change in changes)], key=loss)
        if best != start:
            return _downhill(best, ladders, loss)
    return start


def _cheapest(candidates: list[Trial], counts: Collection[int], trials: Trials) -> ForestSettings:
    """Small trials are noisy, so each is charged a standard error of its gap to the one it would
    displace. The first candidate is thus kept unless another is clearly as good."""
    best = min(candidates, key=lambda each: each.loss + trials.noise(each, candidates[0]))
    allowed = best.loss + _tolerance(best.loss, trials.baseline)
    good = [
        (trees * each.cost, replace(each.settings, trees=trees))
        for each in candidates
        for trees in counts
        if each.loss_with(trees) + trials.noise(each, best) <= allowed
    ]
    return min(good, key=lambda pair: pair[0])[1]
