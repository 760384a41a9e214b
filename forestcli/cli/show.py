from typing import Annotated

from typer import Option

from forestcli.cli.options import Common, ModelName, Plotting, load


def run(
    model: ModelName,
    output: Plotting,
    session: Common,
    plot: Annotated[
        bool, Option("--plot", help="Draw the error against the number of trees.")
    ] = False,
    tree: Annotated[int | None, Option(metavar="K", help="Of many trees, show the Kth.")] = None,
    diagram: Annotated[
        bool, Option("--diagram", help="Draw the tree instead of listing it.")
    ] = False,
    digits: Annotated[
        int | None, Option(metavar="N", help="Significant digits. [default: 7, or 3 in a diagram]")
    ] = None,
    depth: Annotated[
        int | None, Option(metavar="N", help="Show the tree to this depth only.")
    ] = None,
) -> None:
    """Print the report of a forest or of boosted trees, a tree's nodes, or a rule list.

    Example: forestcli show cart --diagram
    """
    fitted = load(model, session)
    if output.image and (tree or fitted.model.predictor.kind == "tree"):
        diagram = True
    elif output.image:
        plot = True
    result = fitted.show(plot=plot, tree=tree, diagram=diagram, digits=digits, depth=depth)
    output.emit(result, session)
