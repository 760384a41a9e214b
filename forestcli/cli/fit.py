from typing import Annotated, Any, Literal

from typer import Option

from forestcli.cli.fit_options import Boosting, Columns, Ensemble, Forest, Rows, Size, Tree
from forestcli.cli.options import Common, DataPath, Printing, Reading, SaveName, Seed


def run(
    data: DataPath,
    target: Annotated[str, Option(metavar="COL", help="The column to predict.")],
    columns: Columns,
    rows: Rows,
    size: Size,
    ensemble: Ensemble,
    forest: Forest,
    boosting: Boosting,
    tree: Tree,
    reading: Reading,
    output: Printing,
    session: Common,
    kind: Annotated[
        Literal["forest", "boost", "auto", "tree"],
        Option(
            "--model",
            help="A random forest, boosted trees, the better of those two, or one tree as "
            "rpart grows it.",
        ),
    ] = "forest",
    name: SaveName = None,
    cost: Annotated[
        str | None,
        Option(
            metavar="MISS,FALSE_ALARM",
            help="For two classes, what each kind of mistake costs, such as 5,1. The model then "
            "predicts with the cheapest threshold.",
        ),
    ] = None,
    seed: Seed = 0,
    no_keep_data: Annotated[
        bool, Option("--no-keep-data", help="Do not store the training rows beside the model.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show how each column is read, and fit nothing.")
    ] = False,
) -> None:
    """Fit a random forest, boosted trees or one tree. Store it, and print how well it predicts.

    Example: forestcli fit sample_data/airquality.csv --target Ozone --name ozone
    """
    from forestcli.library.fit import dry_run_in, fit_in
    from forestcli.model.store.names import name_from_path

    options: dict[str, Any] = {
        "model": kind,
        "cost": cost,
        "seed": seed,
        "no_keep_data": no_keep_data,
    }
    options |= columns | rows | size | ensemble | forest | boosting | tree | reading
    if dry_run:
        output.emit(dry_run_in(session, data, target, **options), session)
        return
    name = name_from_path(data) if name is None else name
    session.store.prepare(name)
    output.emit(fit_in(session, data, target, **options).save(name).show(), session)
