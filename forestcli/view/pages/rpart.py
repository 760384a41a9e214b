"""The pieces that rpart's texts share."""

import math

import numpy as np

from forestcli.explain.outline import Cut
from forestcli.model.cart import Cart
from forestcli.model.model import Model
from forestcli.model.profile import MISSING
from forestcli.model.thresholds import infinity_beside, rounded_threshold
from forestcli.phrases import no_formula
from forestcli.view import r_format


def n_line(model: Model) -> str:
    rows, dropped = model.origin.rows, model.origin.dropped_rows
    if not dropped:
        return f"n= {rows} "
    noun = "observation" if dropped == 1 else "observations"
    return f"n={rows} ({dropped} {noun} deleted due to missingness)"


def threshold_text(model: Model, cut: Cut, digits: int = 7, as_vector: bool = False) -> str:
    """With more digits than asked where fewer would send a training row the other way."""
    column = model.schema.features[cut.split.feature]
    if infinity := infinity_beside(cut.threshold):
        return column.text(infinity)
    if as_vector:
        usual = r_format.signif_column([cut.threshold])[0]
    else:
        usual = r_format.general(cut.threshold, digits)
    if column.kind == "number" and cut.below < float(usual) < cut.above and digits >= 7:
        return usual
    value = rounded_threshold(column, cut.threshold, cut.below, cut.above, digits, cut.strict)
    return column.text(value)


def side_label(model: Model, cut: Cut, side: int, digits: int = 7, spaced: bool = False) -> str:
    """rpart's Temp< 82.5, or if spaced Temp < 82.5."""
    split, condition = cut.split, cut.split.sides[side]
    column = model.schema.features[split.feature]
    name = no_formula(column.name)
    gaps = condition.missing and model.profile.bins[split.feature, MISSING] > 0
    if condition.levels is not None:
        names = [
            column.levels[level] for level in sorted(condition.levels) if level < len(column.levels)
        ]
        if gaps:
            names.append("NA")
        operator, value = "=", (", " if spaced else ",").join(names)
    elif math.isinf(split.threshold):
        return f"{name} is {'NA' if condition.missing else 'not NA'}"
    else:
        infinity = infinity_beside(cut.threshold)
        strict = infinity > 0 if infinity else cut.strict
        below, above = ("< ", ">=") if strict else ("<=", "> ")
        operator = below if side == split.low_side else above
        value = threshold_text(model, cut, digits) + (" or NA" if gaps else "")
    return f"{name} {operator.strip()} {value}" if spaced else name + operator + value


def cp_lines(cart: Cart, digits: int) -> list[str]:
    table = cart.table
    columns = {"CP": table.cp, "nsplit": table.nsplit, "rel error": table.rel_error}
    if cart.settings.xval:
        # rpart prints zeros for a tree without splits, which it does not cross-validate.
        columns |= {"xerror": np.nan_to_num(table.xerror), "xstd": np.nan_to_num(table.xstd)}
    return r_format.matrix(dict(columns), digits)
