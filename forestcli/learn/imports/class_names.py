"""Name the classes of a model that knows them only by their numbers."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.phrases import listed


def in_model_order(schema: Schema, data: Dataset, scores: Floats) -> tuple[Schema, Dataset]:
    """Each number takes the name of the rows that it scores highly. Ties keep the sorted order."""
    from scipy.optimize import linear_sum_assignment

    size = len(schema.classes)
    support = np.zeros((size, size))
    np.add.at(support, data.labels, scores - scores.mean(axis=0))
    numbers = linear_sum_assignment(support + 1e-9 * len(data) * np.eye(size), maximize=True)[1]
    names = tuple(schema.classes[k] for k in np.argsort(numbers))
    return (
        replace(schema, target=replace(schema.target, levels=names)),
        replace(data, targets=numbers[data.labels].astype(float)),
    )


def naming_note(schema: Schema) -> str:
    return (
        "The model numbers its classes from 0. By its predictions on these rows, they are "
        f"{listed(schema.classes)}, in that order."
    )
