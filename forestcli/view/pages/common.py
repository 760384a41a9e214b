"""Parts that several pages share."""

from collections.abc import Sequence

import numpy as np

from forestcli.arrays import Floats
from forestcli.model.model import Model
from forestcli.score.evaluation import ratio
from forestcli.view.figures import percent, rounded
from forestcli.view.page import Block, Heading, Table

_KINDS = {"forest": "random forest", "tree": "tree", "rules": "rule list"}
_WIDEST_MATRIX = 40


def model_heading(model: Model, label: str) -> Heading:
    return Heading(f"{label}: {_KINDS[model.kind]}, {model.task} of {model.schema.target.name}")


def output_label(model: Model, output: int) -> str:
    """What one of the model's outputs measures."""
    return (
        f"P({model.schema.classes[output]})" if model.schema.classes else model.schema.target.name
    )


def loss_name(model: Model) -> str:
    return "error" if model.schema.classes else "MSE"


def loss_text(model: Model, loss: float | None) -> str:
    return percent(loss, 2) if model.schema.classes else rounded(loss, 5)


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


def sampling_warnings(used: int, available: int) -> list[str]:
    if used == available:
        return []
    return [
        f"This is measured on a sample of {used:,} of the {available:,} rows. --sample all uses "
        "every row."
    ]
