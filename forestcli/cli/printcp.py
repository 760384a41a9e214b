from typing import Annotated

from typer import Option

from forestcli.cli.options import Common, ModelName, Plotting, load


def run(
    model: ModelName,
    output: Plotting,
    session: Common,
    plot: Annotated[
        bool,
        Option("--plot", help="Draw the table, with a line one standard error above the best."),
    ] = False,
) -> None:
    """List a model's error at each size, on rows that it did not learn from, to guide pruning.

    Example: forestcli printcp cart --plot
    """
    output.emit(load(model, session).printcp(plot=plot or output.image is not None), session)
