from typing import Annotated, Literal

from typer import Option

from forestcli.cli.fit_options import ColumnRoles, ForestGroup, MaxDepth, MinBucket, TreeGroup
from forestcli.cli.options import Common, DataPath, Printing, Reading, SaveName, Seed


def run(
    data: DataPath,
    roles: ColumnRoles,
    forest: ForestGroup,
    tree: TreeGroup,
    reading: Reading,
    output: Printing,
    session: Common,
    name: SaveName = None,
    kind: Annotated[
        Literal["forest", "boost", "auto", "tree"],
        Option(
            "--model",
            help="A random forest, boosted trees, the better of those two, or one tree as "
            "rpart grows it.",
        ),
    ] = "forest",
    positive: Annotated[
        str | None,
        Option(
            metavar="CLASS",
            help="Of two classes, the one of interest. [default: 1, true or yes; else the rarer]",
        ),
    ] = None,
    cost: Annotated[
        str | None,
        Option(
            metavar="MISS,FALSE_ALARM",
            help="What each kind of mistake costs. The cheapest threshold is stored.",
        ),
    ] = None,
    na_action: Annotated[
        Literal["keep", "omit"], Option(help="What to do with rows that have gaps.")
    ] = "keep",
    holdout: Annotated[
        float | None, Option(metavar="F", help="Keep this share of rows back for evaluate.")
    ] = None,
    seed: Seed = 0,
    max_depth: MaxDepth = None,
    min_bucket: MinBucket = None,
    no_keep_data: Annotated[
        bool, Option("--no-keep-data", help="Do not store the training rows beside the model.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only show how each column is read.")
    ] = False,
) -> None:
    """Fit a random forest or a tree, store it, and print its report.

    Example: forestcli fit sample_data/airquality.csv --target Ozone --name ozone
    """
    from forestcli.library.fit import dry_run_in, fit_in
    from forestcli.model.store import name_from_path

    options = {
        "model": kind,
        "positive": positive,
        "cost": cost,
        "na_action": na_action,
        "holdout": holdout,
        "seed": seed,
        "max_depth": max_depth,
        "min_bucket": min_bucket,
        "no_keep_data": no_keep_data,
        **roles,
        **vars(forest),
        **vars(tree),
        **reading,
    }
    if dry_run:
        output.emit(dry_run_in(session, data, **options), session)
        return
    name = name_from_path(data) if name is None else name
    session.store.prepare(name)
    output.emit(fit_in(session, data, **options).save(name).show(), session)
