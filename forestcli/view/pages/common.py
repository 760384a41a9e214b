"""Parts that several pages share."""

from collections.abc import Sequence

import numpy as np

from forestcli.arrays import Floats
from forestcli.model.metrics import ratio
from forestcli.model.model import Model
from forestcli.model.task import Classification, Task
from forestcli.view.figures import percent, rounded
from forestcli.view.page import Block, Heading, Table

_WIDEST_MATRIX = 40


def model_heading(model: Model, label: str) -> Heading:
    return Heading(f"{label}: {model.predictor.title}, {model.task.title} of {model.task.target}")


def loss_text(task: Task, loss: float | None) -> str:
    return percent(loss, 2) if isinstance(task, Classification) else rounded(loss, 5)


def confusion_blocks(classes: Sequence[str], matrix: Floats, title: str) -> list[Block]:
    shares = ratio(matrix, matrix.sum(axis=1, keepdims=True))
    errors = [percent(1 - shares[k, k]) for k in range(len(classes))]
    if len(classes) > _WIDEST_MATRIX:
        rows = [
            [name, rounded(row.sum()), error]
            for name, row, error in zip(classes, matrix, errors, strict=True)
        ]
        return [
            Heading("Error by class (--format json has the whole matrix)"),
            Table(["class", "rows", "error"], rows, "<>>"),
        ]
    rows = [
        [name, *map(rounded, row), error]
        for name, row, error in zip(classes, matrix, errors, strict=True)
    ]
    shades = {
        (i, j + 1): float(shares[i, j]) * (1 if i == j else -1)
        for i, j in np.argwhere(matrix).tolist()
    }
    table = Table(
        ["", *classes, "class error"], rows, "<" + ">" * (len(classes) + 1), shades=shades
    )
    return [Heading(f"{title} (rows are true classes, columns predicted)"), table]
