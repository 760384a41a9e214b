"""What the mean of a boosted model's members would predict for rows that none of them had seen.

Only one member is without each row, and it errs more than the mean of all would.
"""

import numpy as np

from forestcli.arrays import Bools, Floats

_STEP = 0.4  # half of the way to the mean of five; further lets in each row's own target


def as_if_averaged(residuals: Floats, in_bag: Bools) -> Floats:
    """From each member's residuals, as (members, rows), one held-out residual for each row."""
    members = len(residuals)
    alone = residuals.sum(axis=0, where=~in_bag)
    unit = np.abs(alone).max()
    if members < 3 or not unit:
        return alone
    alone, fitted = alone / unit, residuals.T[in_bag.T].reshape(-1, members - 1).T / unit
    others = fitted.mean(axis=0)
    if not others @ others:
        return alone * unit
    # Fitting a row shrinks the members' disagreement about it as it shrinks their error, so the
    # share carries over to new rows. But among members that fit almost exactly, little is left
    # except chance; they have most rows in common, and so most of their error.
    share = min(fitted.var(axis=0, ddof=1).mean() / np.mean(fitted**2), 1 / members)
    wanted = (alone @ alone) * (1 - share * (1 - 1 / members))
    # Disagreement also blurs a sharp edge of the residuals, which scaling cannot undo. Moving
    # towards the other members can, as far as they have not fitted the row's own noise.
    unfitted = min((others @ others) / (alone @ alone), 1)
    apart = alone - others * (alone @ others) / (others @ others)
    found = alone - apart * unfitted * _STEP
    return found * np.sqrt(wanted / (found @ found)) * unit
