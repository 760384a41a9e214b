"""How predictions depend on features."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from forestcli.errors import UsageError, refuse_options
from forestcli.library.options import Names, Reading, check_option, checked
from forestcli.library.result import Result
from forestcli.phrases import listed, quoted

if TYPE_CHECKING:
    from forestcli.arrays import Floats
    from forestcli.data.dataset import Dataset
    from forestcli.data.reader import Data
    from forestcli.explain.dependence import Dependence
    from forestcli.explain.sampling import Sampling
    from forestcli.library.fitted import FittedModel
    from forestcli.model.model import Model
    from forestcli.view.pages.dependence import Style

MOST_FEATURES = 50


@checked
def pdp(
    fitted: "FittedModel",
    *features: Names,
    ale: bool = False,
    ice: bool = False,
    center: bool = False,
    smooth: bool = False,
    observed: bool = False,
    pair: bool = False,
    hull: bool = False,
    surface: bool = False,
    scale: str | None = None,
    class_: str | None = None,
    grid: Any = None,
    points: int | None = None,
    top: int | None = None,
    data: "Data | Dataset | None" = None,
    sample: int | str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Result:
    """How the average prediction changes with each feature, or with a pair.

    ale gives accumulated local effects instead, which suit related features.
    grid holds the values to try: one list for all the features, or one for each.
    """
    from forestcli.explain.dependence import dependence, plottable
    from forestcli.explain.local_effects import local_effects
    from forestcli.explain.sampling import Sampling
    from forestcli.view.pages.dependence import Style, dependence_blocks

    model, schema = fitted.model, fitted.model.schema
    names = [name for item in features for name in check_option("features", item)]
    chosen = list(dict.fromkeys(schema.feature_numbers(names)))
    outputs = model.task.chosen_outputs(class_)
    style = Style(outputs, scale == "logit", center, smooth, observed, surface, ale)
    if not model.task.n_classes:
        refuse_options("is for classification, and this is a regression. Drop it", scale=scale)
    if ale:
        reason = "cannot go with --ale, which gives one feature's mean effect. Drop one of them"
        refuse_options(reason, ice=ice, pair=pair, observed=observed)
    _check_style(model, chosen, style, pair, ice, hull)
    if chosen:
        refuse_options("chooses features, and some are named. Drop it", top=top)
    if grid is not None:
        refuse_options("cannot go with --grid. Give one of them", points=points)
    grids = None if grid is None else _given_grids(model, chosen, grid)

    rows = fitted.rows(data, reading, with_target=observed)
    sampling = Sampling(None if sample is None else int(sample), seed)
    chosen = chosen or plottable(rows, fitted.leading_features(top or MOST_FEATURES))
    if grids and (pair or ale):
        _refuse_missing_numbers(model, chosen, grids, "--ale" if ale else "A heat map")
    grids = grids or _default_grids(fitted, rows, chosen, points, pair, ale)
    if pair:
        return _pair(fitted, rows, chosen, grids, sampling, style, hull)
    by_feature = dict(zip(chosen, grids, strict=True))
    if ale:
        found = local_effects(model, rows, by_feature, sampling, fitted.workers, style.logit)
    else:
        found = dependence(model, rows, by_feature, sampling, fitted.workers, ice, style.logit)
        _note_ties(fitted, rows, chosen)
    if grid is None and points is None:
        _note_rare_levels(fitted, found)
    if center:
        found = found.centred()
    fitted.note_sample(len(found.rows), found.n_available)
    when_missing = {
        schema.names[curve.feature]: curve.when_missing[outputs]
        for curve in found.curves
        if curve.when_missing is not None
    }
    details = {"model": fitted.label, "rows_used": len(found.rows), "when_missing": when_missing}
    details["method"] = "ale" if ale else "pdp"
    layout = partial(dependence_blocks, model, fitted.label, found, style)
    return Result(found.table(model, outputs, smooth), layout, details)


def _check_style(
    model: "Model", features: list[int], style: "Style", pair: bool, ice: bool, hull: bool
) -> None:
    kinds = {model.schema.features[feature].kind for feature in features}
    if not pair:
        refuse_options("needs --pair and two features", hull=hull, surface=style.surface)
        if style.centred or style.logit:
            reason = "draws data on their own scale, so cannot go with --center or logits"
            refuse_options(reason, observed=style.observed)
        if kinds == {"category"}:
            reason = "needs a number or a date, and this is a category. Drop it"
            refuse_options(reason, smooth=style.smooth)
        return
    reason = "is for single features. Drop it, or drop --pair"
    refuse_options(reason, ice=ice, center=style.centred, smooth=style.smooth)
    if len(features) != 2:
        raise UsageError("--pair needs exactly two features. Name them.")
    if "category" in kinds:
        refuse_options("needs two numbers or dates, and one is a category. Drop it", hull=hull)
    if style.surface:
        refuse_options("cannot be drawn on a --surface. Drop it", observed=style.observed)


def _given_grids(model: "Model", features: list[int], grid: Any) -> "list[Floats]":
    import numpy as np

    from forestcli.explain.grids import parse_grid

    lists: list[Any]
    if isinstance(grid, str):
        lists = [grid]
    elif not np.iterable(grid):
        lists = [[grid]]
    else:
        values = list(grid)
        lists = values if all(map(np.ndim, values)) else [values]
    if not features or len(lists) not in (1, len(features)):
        raise UsageError("--grid needs named features, and one list for all or one for each.")
    columns = [model.schema.features[feature] for feature in features]
    return [parse_grid(column, lists[i % len(lists)]) for i, column in enumerate(columns)]


def _refuse_missing_numbers(
    model: "Model", features: list[int], grids: "list[Floats]", subject: str
) -> None:
    for feature, grid in zip(features, grids, strict=True):
        if math.isnan(grid[-1]) and not model.schema.n_levels[feature]:
            raise UsageError(f"{subject} has no place for a missing number. Take NA out of --grid.")


def _default_grids(
    fitted: "FittedModel",
    rows: "Dataset",
    features: list[int],
    points: int | None,
    pair: bool,
    ale: bool,
) -> "list[Floats]":
    from forestcli.explain.dependence import grid_for, local_grid_for

    find = partial(grid_for, fitted.model, rows, points=points, paired=pair)
    if ale:
        find = partial(local_grid_for, fitted.model, rows, points=points)
    return list(fitted.workers.map(find, features))


def _note_ties(fitted: "FittedModel", rows: "Dataset", features: list[int]) -> None:
    from forestcli.explain.association import closest_ties

    names = fitted.model.schema.names
    ties = closest_ties(fitted.model.schema, rows, features)
    if not ties:
        return
    first, other = next(iter(ties.items()))
    subject = f"{quoted(names[first])} is strongly tied to {quoted(names[other])}"
    if len(ties) > 1:
        subject = f"{listed([names[f] for f in ties], 4)} are strongly tied to other features"
    fitted.note(
        f"{subject}, so partial dependence averages over rows unlike any real ones. "
        "--ale avoids that."
    )


def _note_rare_levels(fitted: "FittedModel", found: "Dependence") -> None:
    cut = [
        fitted.model.schema.names[curve.feature]
        for curve in found.curves
        if curve.counts is not None and curve.counts.sum() < found.n_available
    ]
    if cut:
        fitted.note(
            f"Only the commonest levels of {listed(cut)} are measured; --grid names others."
        )


def _pair(
    fitted: "FittedModel",
    rows: "Dataset",
    features: list[int],
    grids: "list[Floats]",
    sampling: "Sampling",
    style: "Style",
    hull: bool,
) -> Result:
    from forestcli.explain.dependence import pair_dependence
    from forestcli.view.pages.pair_dependence import pair_blocks

    model = fitted.model
    found = pair_dependence(
        model, rows, features, grids, sampling, fitted.workers, hull, style.logit
    )
    fitted.note_sample(len(found.rows), found.n_available)
    layout = partial(pair_blocks, model, fitted.label, found, style)
    details = {"model": fitted.label, "rows_used": len(found.rows)}
    return Result(found.table(model, style.outputs), layout, details)
