"""Tell what a file or an object holds, and hand it to its reader."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib.numpy_pickle_utils import _validate_fileobject_and_memmap

from forestcli.errors import ForestError, InputError
from forestcli.learn.imports import from_lightgbm, from_sklearn, from_xgboost
from forestcli.learn.imports.foreign import Foreign, Unsupported
from forestcli.learn.imports.inputs import Input
from forestcli.learn.imports.pickles import kind_of, path_of, stand_in_for, unpickled
from forestcli.learn.imports.sklearn_state import feature_names
from forestcli.learn.imports.transformers import is_passthrough, transformed

_SUPPORTED = (
    "Give a tree, forest or boosted model from scikit-learn, XGBoost or LightGBM, alone or in a "
    "Pipeline"
)
_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
_FROM_R = "Save an XGBoost or LightGBM model from R with xgb.save (as .json) or lgb.save"
_RESAVE = "Load it in XGBoost and call save_model('model.json')"
# By their first bytes, once decompressed.
_OTHER_FILES = {
    (b"X\n\0", b"A\n2\n", b"A\n3\n", b"B\n"): ("it is an R .rds file", _FROM_R),
    (b"RDX", b"RDA"): ("it is an R .RData file", _FROM_R),
    (b"CBM1",): ("it is a CatBoost model", _SUPPORTED),
    (b"binf", b"bs64", b"CONFIG-offset"): ("it is in XGBoost's old binary format", _RESAVE),
    (b"booster[", b"0:["): ("it is XGBoost's text dump, which lacks the base score", _RESAVE),
    (b"PK\3\4",): ("it is a zip archive, as skops and H2O write", "Save it with joblib.dump"),
    (b"<?xml", b"<PMML"): ("it is PMML or other XML", _SUPPORTED),
}


@contextmanager
def refusals_of(subject: str) -> Iterator[None]:
    try:
        yield
    except (ForestError, MemoryError):
        raise
    except Unsupported as error:
        raise InputError(f"Cannot import {subject}: {error}") from None
    except OSError as error:
        reason = error.strerror or "it is damaged"
        raise InputError(f"Cannot import {subject}: {reason}. Check the file.") from None
    except Exception as error:  # a damaged file can raise almost anything
        reason = f"{type(error).__name__}: {error}".removesuffix(": ")[:200]
        raise InputError(
            f"Cannot import {subject}: it is cut short, damaged or of a form that is not known "
            f"({reason}). Save it again."
        ) from None


def read_file(path: Path) -> Foreign:
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. Check the path.")
    with open(path, "rb") as raw, _validate_fileobject_and_memmap(raw, str(path), None) as opened:
        data = opened[0].read()
    if data.startswith(b"\x80"):
        if b"forestcli:xxh3" in data[-64:]:
            raise Unsupported("it is a forestcli model", "Name its path in any command")
        return _read_object(unpickled(io.BytesIO(data)))
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if data.startswith((b"tree\n", b"tree\r\n")):
        return from_lightgbm.from_text(data.decode())
    if data.startswith(b"{"):
        return _read_document(from_xgboost.parsed(data))
    for starts, (what, remedy) in _OTHER_FILES.items():
        if data.startswith(starts):
            raise Unsupported(what, remedy)
    if b"gbtree" in data[:300]:
        raise Unsupported("it is in XGBoost's old binary format", _RESAVE)
    if data.startswith((b"ccopy_reg\n", b"ccopyreg\n")):
        raise Unsupported("it is a pickle of protocol 0 or 1", "Save it with joblib.dump")
    raise Unsupported(
        "it is not a pickle, a joblib file, XGBoost's JSON or UBJSON, or LightGBM's text",
        _SUPPORTED,
    )


def _read_document(document: dict[str, Any]) -> Foreign:
    if "oblivious_trees" in document or "features_info" in document:
        raise Unsupported("it is a CatBoost model", _SUPPORTED)
    if "tree_info" in document:
        raise Unsupported("it is LightGBM's JSON dump", "Save it with save_model('model.txt')")
    if "learner" not in document.get("Model", document):
        raise Unsupported("it is JSON, but not an XGBoost model", _SUPPORTED)
    return from_xgboost.from_document(document)


def read_live(model: object) -> Foreign:
    try:
        saved = stand_in_for(model)
    except Exception as error:  # pickling runs the model's own code
        raise Unsupported(f"it cannot be pickled ({error})", _SUPPORTED) from None
    return _read_object(saved)


def _read_object(saved: Any) -> Foreign:
    kind = kind_of(saved, "sklearn")
    if kind in _SEARCHES:
        if "best_estimator_" not in saved.state:
            raise Unsupported(f"its {kind} has no best estimator", "Fit it with refit=True")
        return _read_object(saved.state["best_estimator_"])
    if kind == "Pipeline":
        return _read_pipeline([step for _, step in saved.state["steps"]])
    if kind in from_sklearn.ESTIMATORS:
        return from_sklearn.from_pickle(saved)
    if kind_of(saved, "xgboost") in from_xgboost.ESTIMATORS:
        return from_xgboost.from_pickle(saved)
    if kind_of(saved, "lightgbm") in from_lightgbm.ESTIMATORS:
        return from_lightgbm.from_pickle(saved)
    if kind_of(saved, "catboost"):
        raise Unsupported("it is a CatBoost model", _SUPPORTED)
    raise Unsupported(f"it holds a {path_of(saved)}", _SUPPORTED)


def _first_fitted(steps: list[Any]) -> dict[str, Any] | None:
    """The state of the step that met the raw columns."""
    for step in steps:
        if is_passthrough(step):
            continue
        state = getattr(step, "state", None)
        if kind_of(step, "sklearn") == "Pipeline":
            state = _first_fitted([inner for _, inner in step.state["steps"]])
        elif not isinstance(state, dict) or "n_features_in_" not in state:
            transformed(step, [])  # refuses all but a step that does nothing
            continue
        if state:
            return state
    return None


def _read_pipeline(steps: list[Any]) -> Foreign:
    last = _read_object(steps[-1])
    if (first := _first_fitted(steps[:-1])) is None:
        return last

    def prepare(inputs: list[Input]) -> list[Input]:
        for step in steps[:-1]:
            inputs = transformed(step, inputs)
        if len(inputs) != last.n_features:
            raise ValueError(f"its steps give {len(inputs)} columns, for {last.n_features}")
        return last.prepare(inputs)

    n_features = int(first["n_features_in_"])
    return replace(last, n_features=n_features, names=feature_names(first), prepare=prepare)
