from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from forestcli.cli.options import Common, Printing, Reading, SaveName


def run(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="A random forest, extra-trees model or tree, saved with joblib or pickle.",
        ),
    ],
    data: Annotated[
        str,
        Option(
            "--data",
            metavar="DATA",
            help="Its training rows, in order if there is to be an OOB error.",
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
    """Store a fitted scikit-learn model, so that every other command works on it.

    Example: forestcli import forest.joblib --data train.csv --target price
    """
    from forestcli.data.encode import encode_all
    from forestcli.data.reader import Reader
    from forestcli.learn.imported import imported_model, schema_for
    from forestcli.learn.sklearn_file import read_estimator
    from forestcli.model.store import name_from_path
    from forestcli.view.pages.model import model_page

    name = name_from_path(str(file)) if name is None else name
    session.store.prepare(name)
    saved = read_estimator(file)
    with Reader(data, reading, [target]) as reader:
        schema = schema_for(saved, reader, target, features or ())
        rows = encode_all(reader, schema, with_target=True)
    if saved.names is None and not features:
        session.talk.warn(
            "The model has no feature names, so it is given the file's columns in their order. "
            "--features sets another."
        )
    model, training = imported_model(saved, schema, rows, session.workers)
    output.emit(
        model_page(model, session.save(name, model, training).version.label, training), session.talk
    )
