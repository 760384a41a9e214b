from typing import Annotated

from typer import Argument, Option

from forestcli.cli.options import (
    ClassOption,
    Common,
    DataOption,
    ModelName,
    Plotting,
    Reading,
    Sample,
    Seed,
    load,
)


def run(
    model: ModelName,
    reading: Reading,
    output: Plotting,
    session: Common,
    feature: Annotated[
        str | None, Argument(metavar="[FEATURE]", help="Measure this one against each other.")
    ] = None,
    pairs: Annotated[
        bool, Option("--pairs", help="Rank pairs among the features that interact most.")
    ] = False,
    top: Annotated[
        int | None,
        Option(metavar="N", help="Features to consider. [default: 50, or 6 with --pairs]"),
    ] = None,
    data: DataOption = None,
    class_name: ClassOption = None,
    sample: Sample = None,
    seed: Seed = 0,
) -> None:
    """Measure how strongly features act together, by Friedman's H.

    Example: forestcli interact ozone Temp
    """
    result = load(model, session).interact(
        feature,
        pairs=pairs,
        top=top,
        data=data,
        class_=class_name,
        sample=sample,
        seed=seed,
        **reading,
    )
    output.emit(result, session)
