"""Fit and explain decision trees and forests. docs/python.md is the guide."""

import importlib
from typing import TYPE_CHECKING, Any

from forestcli.version import __version__ as __version__

if TYPE_CHECKING:
    from forestcli.errors import ForestError as ForestError
    from forestcli.errors import ForestWarning as ForestWarning
    from forestcli.errors import InputError as InputError
    from forestcli.errors import RefusedError as RefusedError
    from forestcli.errors import StoreError as StoreError
    from forestcli.errors import UsageError as UsageError
    from forestcli.estimators import BoostClassifier as BoostClassifier
    from forestcli.estimators import BoostRegressor as BoostRegressor
    from forestcli.estimators import ForestClassifier as ForestClassifier
    from forestcli.estimators import ForestRegressor as ForestRegressor
    from forestcli.library.fit import dry_run as dry_run
    from forestcli.library.fit import fit as fit
    from forestcli.library.fitted import FittedModel as FittedModel
    from forestcli.library.importing import convert as convert
    from forestcli.library.importing import import_model as import_model
    from forestcli.library.models import load as load
    from forestcli.library.models import models as models
    from forestcli.library.result import Result as Result

_MODULES = {
    "errors": "ForestError ForestWarning InputError RefusedError StoreError UsageError",
    "estimators": "BoostClassifier BoostRegressor ForestClassifier ForestRegressor",
    "library.fit": "dry_run fit",
    "library.fitted": "FittedModel",
    "library.importing": "convert import_model",
    "library.models": "load models",
    "library.result": "Result",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


def __getattr__(name: str) -> Any:
    """Names load on demand, so that the command starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'forestcli' has no attribute {name!r}")
    return getattr(importlib.import_module(f"forestcli.{_HOMES[name]}"), name)
