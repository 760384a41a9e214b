import math
from typing import Annotated, Literal

from typer import Option

from forestcli.cli.options import Common, ModelName, Printing, number_in
from forestcli.errors import UsageError


def run(
    model: ModelName,
    output: Printing,
    session: Common,
    cp: Annotated[
        float | None,
        Option(
            metavar="X",
            callback=number_in(0, math.inf),
            help="Remove the splits whose complexity is at most this.",
        ),
    ] = None,
    splits: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Keep at most this many splits; for a forest, on average."),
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
    """Store a smaller copy of a tree or a forest. The source is never changed.

    Example: forestcli prune cart --cp 0.055
    """
    from forestcli.learn.prune import prune
    from forestcli.view.pages.model import model_page

    if sum(choice is not None for choice in (cp, splits, rule)) > 1:
        raise UsageError("--cp, --splits and --rule each choose the size. Give one of them.")
    stored = session.store.load(model)
    source = stored.model
    name = f"{stored.version.name}-pruned" if name is None else name
    session.store.prepare(name)
    needs_rows = source.cart is None and cp is None and splits is None
    training = stored.training("Pass --cp or --splits.") if needs_rows else stored.kept_training
    smaller = prune(source, training, cp, splits, rule or "1se", session.workers)
    session.talk.note(f"Kept {len(smaller.trees.nodes):,} of {len(source.trees.nodes):,} nodes")
    output.emit(
        model_page(smaller, session.save(name, smaller, training).version.label, training),
        session.talk,
    )
