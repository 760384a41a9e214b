"""Judge a fit as it will be used: on rows later than those that it learned from."""

from typing import TYPE_CHECKING

import numpy as np

from forestcli.arrays import Bools, Floats

if TYPE_CHECKING:
    from forestcli.learn.selection import Selection


def latest(times: Floats, share: float) -> Bools | None:
    """As near this share as can be without parting rows of one time. None if all are of one.

    Rows without a time count as early.
    """
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(distinct) < 2:
        return None
    rows_from = np.cumsum(counts[::-1])[::-1]
    return times >= distinct[1 + np.abs(rows_from[1:] - share * len(times)).argmin()]


def latest_rows(selection: "Selection", share: float) -> Bools | None:
    """The training rows to judge settings on, if the user named a time."""
    if not selection.schema.time_is_given or selection.data.times is None:
        return None
    return latest(selection.data.times, share)
