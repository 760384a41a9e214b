from typing import Annotated, Literal

from typer import Option

from forestcli.cli.options import (
    ClassOption,
    Common,
    DataOption,
    ModelName,
    Plotting,
    Reading,
    Seed,
    load,
)


def run(
    model: ModelName,
    reading: Reading,
    output: Plotting,
    session: Common,
    data: DataOption = None,
    measure: Annotated[
        Literal["model", "tree"],
        Option(help="Measure the whole model's loss, or each tree's as R does."),
    ] = "model",
    top: Annotated[int | None, Option(metavar="N", help="List only the first N.")] = None,
    group: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]COLS",
            help="Shuffle these features together. May be repeated. auto groups related ones.",
        ),
    ] = None,
    class_name: ClassOption = None,
    seed: Seed = 0,
) -> None:
    """Rank the features by how much worse the model predicts when each is shuffled.

    Without --data, a single tree is ranked by its splits, as in rpart.

    Example: forestcli importance ozone --group Month,Day
    """
    fitted = load(model, session)
    result = fitted.importance(
        data, measure=measure, top=top, group=group or (), class_=class_name, seed=seed, **reading
    )
    output.emit(result, session)
