from typing import Annotated

from typer import Option

from forestcli.cli.options import Common, ModelName, Plotting


def run(
    model: ModelName,
    output: Plotting,
    session: Common,
    plot: Annotated[bool, Option("--plot", help="Draw the table, with the 1-SE line.")] = False,
) -> None:
    """Tabulate error against tree size: cross-validated for a tree, out of bag for a forest.

    Example: forestcli printcp cart --plot
    """
    from forestcli.learn.prune_forest import ForestPruner
    from forestcli.view.pages.complexity import cp_page

    stored = session.store.load(model)
    fitted = stored.model
    table = (
        fitted.cart.table
        if fitted.cart
        else ForestPruner(fitted, session.workers).table(stored.training())
    )
    output.emit(
        cp_page(fitted, stored.version.label, table, plot or output.image is not None), session.talk
    )
