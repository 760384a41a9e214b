"""Turn a plain regression into one of counts, or of the target's log."""

from dataclasses import replace

import numpy as np

from forestcli.errors import InputError, UsageError
from forestcli.learn.selection import Selection
from forestcli.model.task import Counts, LogRegression, Task
from forestcli.phrases import quoted


def implied_task(task: str | None, exposure: str | None, log_target: bool) -> str | None:
    """The --task that these options call for."""
    if log_target and (exposure is not None or task not in (None, "regression")):
        raise UsageError("--log-target is for regression. Drop it, or drop --task and --exposure.")
    if exposure is not None and task not in (None, "poisson"):
        raise UsageError("--exposure is for counts. Drop it, or say --task poisson.")
    if exposure is not None:
        return "poisson"
    return "regression" if log_target else task


def on_log_scale(rows: Selection) -> Selection:
    task = LogRegression(rows.task.target)
    _check_targets(task, rows)
    return replace(rows, task=task)


def as_rates(rows: Selection) -> Selection:
    data, exposure = rows.data.as_rates(), rows.schema.exposure
    task = Counts(rows.task.target, data.mean(data.targets), exposure.name if exposure else None)
    _check_targets(task, rows)
    if np.ptp(data.targets[data.row_weights > 0]) <= 1e-12 * task.rate:
        raise InputError(
            f"{quoted(task.target)} has the same rate in every row, so there is nothing to learn. "
            "Check --exposure."
        )
    warnings = list(rows.warnings)
    if (rows.data.targets % 1).any():
        warnings.append(
            f"The counts in {quoted(task.target)} have fractions. If they are rates, give the "
            "counts themselves, with --exposure."
        )
    holdout = rows.holdout.as_rates() if rows.holdout else None
    return replace(rows, task=task, data=data, holdout=holdout, warnings=warnings)


def _check_targets(task: Task, rows: Selection) -> None:
    task.check_targets(rows.data)
    if rows.holdout:
        task.check_targets(rows.holdout)
