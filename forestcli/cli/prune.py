from typing import Annotated, Literal

from typer import Option

from forestcli.cli.options import Common, ModelName, Printing, load


def run(
    model: ModelName,
    output: Printing,
    session: Common,
    cp: Annotated[
        float | None,
        Option(metavar="X", help="Remove the splits whose complexity is at most this."),
    ] = None,
    splits: Annotated[
        int | None,
        Option(metavar="N", help="Keep at most this many splits; for a forest, on average."),
    ] = None,
    trees: Annotated[
        int | None, Option(metavar="N", help="Boosted trees: keep the first N rounds.")
    ] = None,
    rule: Annotated[
        Literal["1se", "min"] | None,
        Option(
            help=(
                "The smallest size within a standard error of the best, or the best. [default: 1se]"
            )
        ),
    ] = None,
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="Store it under this name. [default: NAME-pruned]"),
    ] = None,
) -> None:
    """Store a smaller copy of a model. The source is never changed.

    Example: forestcli prune cart --cp 0.055
    """
    source = load(model, session)
    name = f"{source.name}-pruned" if name is None else name
    session.store.prepare(name)
    output.emit(
        source.prune(cp=cp, splits=splits, trees=trees, rule=rule).save(name).show(), session
    )
