"""Take in a model that another library fitted."""

import os
from typing import TYPE_CHECKING, Unpack

from forestcli.library.fitted import FittedModel
from forestcli.library.options import Names, Reading, check_option, checked, read_options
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
    """A saved scikit-learn, XGBoost or LightGBM model, with its training rows.

    Nothing in the file is run.
    """
    return import_in(Session(store, jobs), file, data, target, features=features, **reading)


def convert(
    model: object,
    data: "Data",
    target: str,
    *,
    features: Names = (),
    jobs: int | None = None,
    store: Folder = None,
    **reading: Unpack[Reading],
) -> FittedModel:
    """A live scikit-learn, XGBoost or LightGBM model, with its training rows."""
    session = Session(check_option("store", store) if store else None, jobs)
    return import_in(session, model, data, target, features=features, **reading)


@checked
def import_in(
    session: Session,
    original: object,
    data: "Data",
    target: str,
    *,
    features: Names = (),
    **reading: Unpack[Reading],
) -> FittedModel:
    """original is a path, or the object itself."""
    from pathlib import Path

    from forestcli.data.encode import encode_all
    from forestcli.learn.imports.assemble import imported_model
    from forestcli.learn.imports.class_names import naming_note
    from forestcli.learn.imports.columns import TrainingReader, matched
    from forestcli.learn.imports.files import read_file, read_live, refusals_of
    from forestcli.learn.imports.level_order import order_warnings

    path = Path(original) if isinstance(original, str | os.PathLike) else None
    subject = str(path) if path else f"this {type(original).__name__}"
    with refusals_of(subject):
        foreign = read_file(path) if path else read_live(original)
    with TrainingReader(data, read_options(reading), [target]) as reader:
        reader.require_rows()  # so that a fault in the data is not laid to the model
        with refusals_of(subject):
            match = matched(foreign, reader, data, target, features)
        rows = encode_all(reader, match.schema, with_target=True)
    with refusals_of(subject):
        imported, training = imported_model(foreign, match, rows, session.workers)
        doubts = order_warnings(imported, rows.values, match.guessed)
    for note in foreign.notes:
        session.listener.note(note)
    if match.has_open_classes:
        session.listener.note(naming_note(imported.schema))
    for warning in (*match.warnings, *doubts):
        session.listener.warn(warning)
    return FittedModel(imported, training, session)
