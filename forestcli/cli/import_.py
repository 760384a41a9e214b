from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from forestcli.cli.options import Common, Printing, Reading, SaveName


def run(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="A saved model: a joblib or pickle file of an estimator or a Pipeline, "
            "XGBoost's JSON or UBJSON, or LightGBM's text.",
        ),
    ],
    data: Annotated[
        str,
        Option(
            "--data",
            metavar="DATA",
            help="The rows that it was fitted to, before any Pipeline. Keep their order, so that a "
            "forest gets its out-of-bag error.",
        ),
    ],
    target: Annotated[str, Option(metavar="COL", help="The column that it predicts.")],
    reading: Reading,
    output: Printing,
    session: Common,
    name: SaveName = None,
    features: Annotated[
        list[str] | None,
        Option(
            metavar="COLS", help="Its features in order, if it has no names. [default: all others]"
        ),
    ] = None,
) -> None:
    """Store a scikit-learn, XGBoost or LightGBM model, for every other command to use.

    Example: forestcli import forest.joblib --data train.csv --target price
    """
    from forestcli.library.importing import import_in
    from forestcli.model.store.names import name_from_path

    name = name_from_path(str(file)) if name is None else name
    session.store.prepare(name)
    imported = import_in(session, file, data, target, features=features or (), **reading)
    output.emit(imported.save(name).show(), session)
