from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Argument, Option

from forestcli.cli.options import (
    ClassOption,
    Common,
    DataOption,
    Group,
    ModelName,
    Plotting,
    Reading,
    Sample,
    Seed,
    load,
)
from forestcli.errors import UsageError


@dataclass(frozen=True)
class View:
    ale: Annotated[
        bool, Option("--ale", help="Draw accumulated local effects, which suit related features.")
    ] = False
    ice: Annotated[bool, Option("--ice", help="Also draw single rows' curves.")] = False
    center: Annotated[bool, Option("--center", help="Measure each curve from its first point.")] = (
        False
    )
    smooth: Annotated[bool, Option("--smooth", help="Add a smoothed curve.")] = False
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
        Option(help="The scale of a class's curve. R's pdp uses logit. [default: probability]"),
    ] = None


ViewGroup = Annotated[View, Group(View, "What to draw")]


def run(
    model: ModelName,
    view: ViewGroup,
    reading: Reading,
    output: Plotting,
    session: Common,
    features: Annotated[
        list[str] | None,
        Argument(
            metavar="[FEATURE...]", help="The features to plot. [default: all, by importance]"
        ),
    ] = None,
    class_name: ClassOption = None,
    grid: Annotated[
        list[str] | None,
        Option(metavar="V,V", help="The values to try; repeat it for each feature."),
    ] = None,
    points: Annotated[
        int | None,
        Option(
            metavar="N", help="The most values to try. [default: 51; 26 with --pair, 21 with --ale]"
        ),
    ] = None,
    top: Annotated[
        int | None, Option(metavar="N", help="With no FEATURE, draw this many. [default: 50]")
    ] = None,
    data: DataOption = None,
    sample: Sample = None,
    seed: Seed = 0,
) -> None:
    """Plot how the average prediction changes with one feature, or with two.

    Example: forestcli pdp ozone Temp --ice
    """
    if view.surface and not output.image:
        raise UsageError("--surface is drawn only in a file. Add --image surface.png.")
    result = load(model, session).pdp(
        features or (),
        grid=[[values] for values in grid] if grid else None,
        class_=class_name,
        points=points,
        top=top,
        data=data,
        sample=sample,
        seed=seed,
        **vars(view),
        **reading,
    )
    output.emit(result, session)
