from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from forestcli.cli.options import (
    ClassOption,
    Common,
    DataOption,
    Group,
    ModelName,
    Plotting,
    Reading,
    SampleAndSeed,
    refuse_options,
)
from forestcli.errors import UsageError

if TYPE_CHECKING:
    from forestcli.model.model import Model

MOST_FEATURES = 50


@dataclass(frozen=True)
class View:
    ice: Annotated[bool, Option("--ice", help="Also draw single rows' curves.")] = False
    center: Annotated[bool, Option("--center", help="Measure each curve from its first point.")] = (
        False
    )
    smooth: Annotated[bool, Option("--smooth", help="Add a loess curve.")] = False
    observed: Annotated[bool, Option("--observed", help="Draw the data too.")] = False
    pair: Annotated[bool, Option("--pair", help="Cross two features in a heat map.")] = False
    hull: Annotated[
        bool, Option("--hull", help="With --pair, leave blank what lies outside the data.")
    ] = False
    surface: Annotated[
        bool, Option("--surface", help="With --pair and --image, draw in three dimensions.")
    ] = False
    scale: Annotated[
        Literal["probability", "logit"] | None,
        Option(help="For classes; logit is R's default. [default: probability]"),
    ] = None

    def check(self, model: Model, features: list[int], has_image: bool) -> None:
        kinds = {model.schema.features[feature].kind for feature in features}
        if not model.schema.classes:
            refuse_options(
                "is for classification, and this is a regression. Drop it", scale=self.scale
            )
        if not self.pair:
            refuse_options("needs --pair and two features", hull=self.hull, surface=self.surface)
            if self.center or self.scale == "logit":
                refuse_options(
                    "draws data on their own scale, so cannot go with --center or logits",
                    observed=self.observed,
                )
            if kinds == {"category"}:
                refuse_options(
                    "needs a number or a date, and this is a category. Drop it", smooth=self.smooth
                )
            return
        refuse_options(
            "is for single features. Drop it, or drop --pair",
            ice=self.ice,
            center=self.center,
            smooth=self.smooth,
        )
        if len(features) != 2:
            raise UsageError(
                "--pair needs exactly two features, such as: pdp ozone Wind Temp --pair"
            )
        if "category" in kinds:
            refuse_options(
                "needs two numbers or dates, and one is a category. Drop it", hull=self.hull
            )
        if self.surface and (self.observed or not has_image):
            raise UsageError(
                "--surface is drawn only in a file, and without --observed. "
                "Use --surface --image surface.png."
            )


ViewGroup = Annotated[View, Group(View)]


def run(
    model: ModelName,
    view: ViewGroup,
    sample: SampleAndSeed,
    reading: Reading,
    output: Plotting,
    session: Common,
    features: Annotated[
        list[str] | None, Argument(metavar="[FEATURE...]", help="[default: all, by importance]")
    ] = None,
    class_name: ClassOption = None,
    grid: Annotated[
        list[str] | None,
        Option(metavar="V,V", help="The values to try; repeat it for each feature."),
    ] = None,
    points: Annotated[
        int | None,
        Option(
            min=2,
            max=1000,
            metavar="N",
            help="The most values to try. [default: 51, or 26 with --pair]",
        ),
    ] = None,
    top: Annotated[
        int | None,
        Option(min=1, metavar="N", help="With no FEATURE, draw this many. [default: 50]"),
    ] = None,
    data: DataOption = None,
) -> None:
    """Plot how the average prediction changes with one feature, or with two.

    Example: forestcli pdp ozone Temp --ice
    """
    import numpy as np

    from forestcli.explain.dependence import dependence, grid_for, pair_dependence, plottable
    from forestcli.explain.grids import parse_grid
    from forestcli.explain.sampling import Sampling
    from forestcli.view.pages.dependence import Style, dependence_page
    from forestcli.view.pages.pair_dependence import pair_page

    stored = session.store.load(model)
    fitted, label, schema = stored.model, stored.version.label, stored.model.schema
    chosen = list(dict.fromkeys(schema.feature_numbers(features or ())))
    view.check(fitted, chosen, output.image is not None)
    if chosen:
        refuse_options("chooses features, and some are named. Drop it", top=top)
    if grid:
        refuse_options("cannot go with --grid. Give one of them", points=points)
        if not chosen or len(grid) not in (1, len(chosen)):
            raise UsageError("--grid needs named features, and one list for all or one for each.")
    style = Style(
        fitted.chosen_outputs(class_name),
        view.scale == "logit",
        view.center,
        view.smooth,
        view.observed,
        view.surface,
    )
    rows = session.rows(stored, data, reading, with_target=view.observed)
    if not chosen:
        chosen = plottable(rows, session.leading_features(stored, top or MOST_FEATURES))
    if grid:
        grids = [parse_grid(schema.features[f], grid[i % len(grid)]) for i, f in enumerate(chosen)]
    else:
        grids = list(
            session.workers.map(
                lambda feature: grid_for(fitted, rows, feature, points, view.pair), chosen
            )
        )
    if view.pair:
        if any(
            np.isnan(values[-1]) and not schema.n_levels[f]
            for f, values in zip(chosen, grids, strict=True)
        ):
            raise UsageError("A heat map has no place for a missing number. Take NA out of --grid.")
        crossed = pair_dependence(
            fitted, rows, chosen, grids, Sampling(*sample), session.workers, view.hull, style.logit
        )
        output.emit(pair_page(fitted, label, crossed, style), session.talk)
        return
    result = dependence(
        fitted,
        rows,
        dict(zip(chosen, grids, strict=True)),
        Sampling(*sample),
        session.workers,
        view.ice,
        style.logit,
    )
    output.emit(
        dependence_page(fitted, label, result.centred() if view.center else result, style),
        session.talk,
    )
