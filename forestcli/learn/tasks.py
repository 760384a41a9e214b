"""Set the task from the target and the training rows."""

from dataclasses import replace

import numpy as np

from forestcli.data.dataset import Dataset
from forestcli.data.names import loosely
from forestcli.data.schema import Schema
from forestcli.errors import UsageError
from forestcli.model.task import Classification, Regression, Task
from forestcli.phrases import quoted

_NO_AND_YES = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"))
_STANDARD_ERRORS = 3


def task_for(schema: Schema, data: Dataset, positive: str | None = None) -> Task:
    name, classes = schema.target.name, schema.classes
    if positive is not None and len(classes) != 2:
        raise UsageError("--positive needs a target with exactly two classes. Drop it.")
    if not classes:
        return Regression(name)
    totals = np.bincount(data.labels, data.weights, len(classes))
    task = Classification(name, classes, (totals / totals.sum()).tolist())
    if positive is not None:
        return replace(task, positive=task.class_number(positive))
    if len(classes) == 2:
        return replace(task, positive=_usual_positive(task, len(data)))
    return task


def positive_note(task: Task) -> list[str]:
    """Where a reader could not guess which class was chosen."""
    if not isinstance(task, Classification) or task.positive is None:
        return []
    if _affirmative(task.classes) is not None:
        return []
    name = quoted(task.classes[task.positive])
    return [f"Recall, thresholds and reasons speak of the class {name}; --positive changes that."]


def _affirmative(classes: tuple[str, ...]) -> int | None:
    """Which of two classes is 1, true or yes, if the other is its opposite."""
    keys = [loosely(name) for name in classes]
    for no, yes in _NO_AND_YES:
        if set(keys) == {loosely(no), loosely(yes)}:
            return keys.index(loosely(yes))
    return None


def _usual_positive(task: Classification, n_rows: int) -> int:
    """Failing a yes, the rarer. Classes that chance alone could swap keep their order."""
    if (yes := _affirmative(task.classes)) is not None:
        return yes
    margin = min(_STANDARD_ERRORS * 0.5 / n_rows**0.5, 0.1)
    return 0 if task.shares[0] < 0.5 - margin else 1
