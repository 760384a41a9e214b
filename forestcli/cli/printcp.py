from typing import Annotated

from typer import Option

from forestcli.cli.options import Common, ModelName, Plotting, load


def run(
    model: ModelName,
    output: Plotting,
    session: Common,
    plot: Annotated[bool, Option("--plot", help="Draw the table, with the 1-SE line.")] = False,
) -> None:
    """Tabulate error against tree size: cross-validated for a tree, out of bag for a forest.

    Example: forestcli printcp cart --plot
    """
    output.emit(load(model, session).printcp(plot=plot or output.image is not None), session)
