"""Take in a model that another library fitted."""

import os
from typing import TYPE_CHECKING, Unpack

from forestcli.library.fitted import FittedModel
from forestcli.library.options import Names, Reading, checked, read_options
from forestcli.library.session import Folder, Session

if TYPE_CHECKING:
    from forestcli.data.reader import Data


@checked
def import_model(
    file: str | os.PathLike[str],
    data: "Data",
    target: str,
    *,
    features: Names = (),
    jobs: int | None = None,
    store: Folder = None,
    **reading: Unpack[Reading],
) -> FittedModel:
    """A saved scikit-learn model, with its training rows. Nothing in the file is run."""
    return import_in(Session(store, jobs), file, data, target, features=features, **reading)


@checked
def import_in(
    session: Session,
    file: str | os.PathLike[str],
    data: "Data",
    target: str,
    *,
    features: Names = (),
    **reading: Unpack[Reading],
) -> FittedModel:
    from pathlib import Path

    from forestcli.data.encode import encode_all
    from forestcli.data.reader import Reader
    from forestcli.learn.imported import imported_model, schema_for
    from forestcli.learn.sklearn_file import read_estimator

    saved = read_estimator(Path(file))
    with Reader(data, read_options(reading), [target]) as reader:
        schema = schema_for(saved, reader, target, features)
        rows = encode_all(reader, schema, with_target=True)
    if saved.names is None and not features:
        session.listener.warn(
            "The model has no feature names, so it is given the file's columns in their order. "
            "--features sets another."
        )
    model, training = imported_model(saved, schema, rows, session.workers)
    return FittedModel(model, training, session)
