"""The pieces that rpart's texts share."""

import math

import numpy as np

from forestcli.data.schema import date_text, number_text
from forestcli.explain.outline import Cut
from forestcli.model.model import Model
from forestcli.model.profile import MISSING
from forestcli.model.records import CpTable
from forestcli.model.settings import TreeSettings
from forestcli.model.thresholds import rounded_threshold
from forestcli.phrases import counted
from forestcli.view import r_format
from forestcli.view.figures import rounded


def n_line(model: Model) -> str:
    rows, dropped = model.origin.rows, model.origin.dropped_rows
    if not dropped:
        return f"n= {rows} "
    return f"n={rows} ({dropped} observation{'s' * (dropped != 1)} deleted due to missingness)"


def threshold_text(model: Model, cut: Cut, digits: int = 7, as_vector: bool = False) -> str:
    """With more digits than asked where fewer would send a training row the other way."""
    column = model.schema.features[cut.split.feature]
    usual = (
        r_format.signif_column([cut.threshold])[0]
        if as_vector
        else r_format.general(cut.threshold, digits)
    )
    if column.kind != "date" and cut.below < float(usual) < cut.above and digits >= 7:
        return usual
    value = rounded_threshold(column, cut.threshold, cut.below, cut.above, digits, cut.strict)
    return date_text(value) if column.kind == "date" else number_text(value)


def side_label(model: Model, cut: Cut, side: int, digits: int = 7, spaced: bool = False) -> str:
    """rpart's Temp< 82.5, or if spaced Temp < 82.5."""
    split, condition = cut.split, cut.split.sides[side]
    column = model.schema.features[split.feature]
    gaps = condition.missing and model.profile.bins[split.feature, MISSING] > 0
    if condition.levels is not None:
        names = [
            column.levels[level] for level in sorted(condition.levels) if level < len(column.levels)
        ]
        operator, value = "=", (", " if spaced else ",").join(names + ["NA"] * bool(gaps))
    elif math.isinf(split.threshold):
        return f"{column.name} is {'NA' if condition.missing else 'not NA'}"
    else:
        operator = (("<=", "> "), ("< ", ">="))[cut.strict][side != split.low_side]
        value = threshold_text(model, cut, digits) + " or NA" * bool(gaps)
    return f"{column.name} {operator.strip()} {value}" if spaced else column.name + operator + value


def cp_lines(model: Model, digits: int) -> list[str]:
    assert model.cart and isinstance(model.settings, TreeSettings)
    table: CpTable = model.cart.table
    columns = {"CP": table.cp, "nsplit": table.nsplit, "rel error": table.rel_error}
    if model.settings.xval:
        # rpart prints zeros for a tree without splits, which it does not cross-validate.
        columns |= {
            name: values if len(values) else np.zeros(1)
            for name, values in (("xerror", table.xerror), ("xstd", table.xstd))
        }
    return r_format.matrix(dict(columns), digits)


def cp_columns(table: CpTable) -> dict:
    unmeasured = [None] * len(table.cp)
    whole = bool((table.nsplit % 1 == 0).all())
    return {
        "cp": table.cp,
        "nsplit": table.nsplit.astype(int) if whole else table.nsplit,
        "rel_error": table.rel_error,
        "xerror": table.xerror if len(table.xerror) else unmeasured,
        "xstd": table.xstd if len(table.xstd) else unmeasured,
    }


def _why_only_root(model: Model) -> str:
    settings, cart, rows = model.settings, model.cart, model.origin.rows
    if model.origin.pruned_at is not None:
        return (
            f"Pruning at cp {rounded(model.origin.pruned_at)} left no split, so every row gets the "
            "same prediction. See `forestcli printcp` on the source, then try --rule min, a "
            "smaller --cp, or --splits."
        )
    if not (cart and isinstance(settings, TreeSettings)):
        return (
            "No split was possible: the features are constant, or the size limits are too high. "
            "Lower them."
        )
    start = "The tree is only a root, because"
    if rows < max(settings.min_split, 2 * settings.min_bucket):
        return (
            f"{start} {rows} rows are too few for --min-split {settings.min_split} and "
            f"--min-bucket {settings.min_bucket}. Lower them."
        )
    if 0 < cart.complexity[0] < settings.cp * (1 - 1e-9):
        return (
            f"{start} the best split is worth {rounded(cart.complexity[0])}, less than --cp "
            f"{settings.cp:g}. Lower --cp."
        )
    rare = " With a rare class, try --priors or --loss." * bool(model.schema.classes)
    return (
        f"{start} no split that was found lowers the error by more than --cp {settings.cp:g}. "
        f"Lower --cp or --min-bucket.{rare}"
    )


def tree_warnings(model: Model) -> list[str]:
    trees = model.trees
    if len(trees.nodes) == len(trees):
        return [_why_only_root(model)]
    stayed = int(trees.counts[0] - trees.counts[~trees.is_split].sum()) if model.cart else 0
    if stayed:
        return [
            f"{counted(stayed, 'row')} stopped at inner nodes. "
            "As in rpart, rel error leaves them out, so it is too hopeful."
        ]
    return []
