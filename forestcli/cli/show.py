from typing import Annotated

from typer import Option

from forestcli.cli.options import Common, ModelName, Plotting, refuse_options
from forestcli.errors import UsageError


def run(
    model: ModelName,
    output: Plotting,
    session: Common,
    plot: Annotated[
        bool, Option("--plot", help="Forest: draw OOB error by number of trees.")
    ] = False,
    tree: Annotated[
        int | None, Option(min=1, metavar="K", help="Forest: show its Kth tree.")
    ] = None,
    diagram: Annotated[
        bool, Option("--diagram", help="Draw the tree instead of listing it.")
    ] = False,
    digits: Annotated[
        int | None,
        Option(
            min=1, max=15, metavar="N", help="Significant digits. [default: 7, or 3 in a diagram]"
        ),
    ] = None,
    depth: Annotated[
        int | None, Option(min=0, metavar="N", help="Show the tree to this depth only.")
    ] = None,
) -> None:
    """Print a forest's out-of-bag report, a tree as rpart does, or a rule list.

    Example: forestcli show cart --diagram
    """
    from forestcli.view.pages.model import model_page

    stored = session.store.load(model)
    fitted, label = stored.model, stored.version.label
    if fitted.kind != "forest":
        refuse_options("is for forests. Drop it", plot=plot, tree=tree)
    if fitted.kind == "tree" or tree:
        from forestcli.view.pages.tree import tree_page

        refuse_options("describes the whole forest. Drop it, or drop --tree", plot=plot)
        if tree and tree > len(fitted.trees):
            raise UsageError(f"--tree {tree} is beyond the forest's {len(fitted.trees)} trees.")
        training = None if fitted.cart else stored.kept_training
        drawn = diagram or output.image is not None
        page = tree_page(fitted, label, (tree or 1) - 1, training, drawn, digits, depth)
    else:
        refuse_options(
            "is for one tree. With a forest, add --tree K",
            diagram=diagram,
            digits=digits,
            depth=depth,
        )
        if fitted.oob is None:
            refuse_options(
                "draws out-of-bag error, and this model has none", plot=plot, image=output.image
            )
        page = model_page(fitted, label, plot=plot or output.image is not None)
    output.emit(page, session.talk)
