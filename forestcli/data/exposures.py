"""Check the column that says over how much time, or how many people, each count was taken."""

from dataclasses import replace

import numpy as np

from forestcli.data.dataset import Dataset
from forestcli.limits import MAX_MAGNITUDE
from forestcli.phrases import quoted


def check_exposures(data: Dataset, name: str) -> None:
    sizes = data.row_exposures
    data.refuse_rows(
        (sizes != 0) & ((sizes < 1 / MAX_MAGNITUDE) | (sizes > MAX_MAGNITUDE)),
        f"The exposure {quoted(name)} is negative or extreme",
        "Give the exposure itself, not its log.",
    )


def without_unexposed(data: Dataset, name: str | None) -> Dataset:
    """A row with no exposure says nothing of a rate, so its target becomes unknown."""
    if data.exposures is None or name is None:
        return data
    check_exposures(data, name)
    data.refuse_rows(
        np.isnan(data.exposures) & ~np.isnan(data.targets),
        f"The exposure {quoted(name)} is missing or not a number",
        "Give every count its exposure.",
    )
    data.refuse_rows(
        (data.exposures == 0) & (np.abs(data.targets) > 0),
        f"The exposure {quoted(name)} is 0, and yet the count is not,",
        "No rate can explain that. Mend those rows, or remove them.",
    )
    return replace(data, targets=np.where(data.exposures > 0, data.targets, np.nan))
