"""Choose the rows that a model is fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from forestcli.arrays import Bools
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.errors import InputError, UsageError
from forestcli.learn.forward import latest_holdout
from forestcli.learn.tasks import task_for
from forestcli.limits import MIN_TARGET_RANGE
from forestcli.model.task import Task
from forestcli.phrases import quoted


@dataclass(frozen=True, eq=False)
class Selection:
    schema: Schema
    task: Task
    data: Dataset
    holdout: Dataset | None = None
    dropped_rows: int = 0
    left_out: Sequence[Sequence[str]] = ()  # each unused column, with the reason
    warnings: Sequence[str] = ()  # from the audit
    doubtful: str | None = None  # a feature that might be an identifier
    file_gaps: Mapping[str, float] = field(default_factory=dict)  # by feature; see Profile


def select_rows(
    schema: Schema,
    everything: Dataset,
    for_tree: bool,
    omit_gaps: bool,
    holdout: float | None,
    seed: int,
    positive: str | None = None,
) -> Selection:
    usable = ~np.isnan(everything.targets)
    if omit_gaps:
        usable &= ~np.isnan(everything.values).any(axis=1)
    if for_tree:
        usable &= ~np.isnan(everything.values).all(axis=1)
    elif everything.weights is not None:
        usable &= everything.weights > 0
    data = everything.take(usable)
    if len(data) < 2:
        lost = len(everything) - len(data)
        why = f" ({lost:,} have gaps or no weight; see --na-action)" if lost else ""
        raise InputError(
            f"There {'is one usable row' if len(data) else 'are no usable rows'}{why}. "
            "A fit needs at least two."
        )
    schema, data = _without_absent_classes(schema, data)
    held = None
    if holdout:
        if schema.time_is_given:
            chosen = latest_holdout(data, len(schema.classes), holdout)
        else:
            chosen = _holdout_rows(data, task_for(schema, data), holdout, seed)
        data, held = data.take(~chosen), data.take(chosen)
    _require_variation(schema, data)
    rows = Selection(schema, task_for(schema, data, positive), data, held, int((~usable).sum()))
    if not (unlabelled := np.isnan(everything.targets)).any():
        return rows
    # Rows without a target often have other gaps, and rows like them will be scored.
    shares = np.isnan(everything.values)[usable | unlabelled].mean(axis=0)
    return replace(rows, file_gaps=dict(zip(schema.names, shares.tolist(), strict=True)))


def _without_absent_classes(schema: Schema, data: Dataset) -> tuple[Schema, Dataset]:
    if not schema.classes or np.bincount(data.labels, minlength=len(schema.classes)).all():
        return schema, data
    present, labels = np.unique(data.labels, return_inverse=True)
    target = replace(schema.target, levels=tuple(schema.classes[label] for label in present))
    return replace(schema, target=target), replace(data, targets=labels.astype(float))


def _holdout_rows(data: Dataset, task: Task, share: float, seed: int) -> Bools:
    """Units evenly spaced in order of target, which stratifies classes and numbers alike."""
    units, sizes = data.units, np.bincount(data.units)
    strata = np.bincount(units, task.strata(data.targets)) / sizes
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    # A unit that would fill most of the holdout by itself stays in training.
    shuffled = shuffled[sizes[shuffled] <= max(share * len(data) / 2, 2 * np.median(sizes))]
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    n_held = round(min(share * len(data) / sizes[order].mean(), max(share, 0.5) * len(order)))
    held = np.zeros(len(sizes), bool)
    held[order[((np.arange(n_held) + 0.5) * len(order) / max(n_held, 1)).astype(int)]] = True
    for label in range(task.n_classes):
        members = units[data.labels == label]
        held[members[0]] &= not held[members].all()  # every class stays in training
    chosen = held[units]
    if not chosen.any() or (~chosen).sum() < 2:
        noun = "rows" if data.groups is None else "groups"
        raise UsageError(
            f"--holdout {share} of {len(sizes):,} {noun} leaves nothing to test or to fit on. "
            "Change it."
        )
    return chosen


def _require_variation(schema: Schema, data: Dataset) -> None:
    targets = data.targets[data.row_weights > 0]
    if len(targets) == 0:
        raise InputError("Every weight is 0. Give some rows a positive weight.")
    if targets.any() and data.exposures is not None and np.ptp(data.exposures):
        return  # equal counts still have different rates
    if targets.min() == targets.max():
        raise InputError(
            f"The target {quoted(schema.target.name)} is {quoted(schema.target.text(targets[0]))} "
            "in every usable row, so there is nothing to learn. Check --target."
        )
    if np.ptp(targets) < MIN_TARGET_RANGE:
        raise InputError(
            f"The values of the target {quoted(schema.target.name)} differ by less than "
            f"{MIN_TARGET_RANGE:g}, too little to measure errors. Rescale it."
        )
