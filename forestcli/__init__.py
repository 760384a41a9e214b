"""Fit and explain decision trees and random forests."""

from typing import Any

__version__ = "0.1.0"
__all__ = ["ForestClassifier", "ForestRegressor"]


def __getattr__(name: str) -> Any:
    """Estimators load on demand, because the command line must not import scikit-learn."""
    if name in __all__:
        import importlib

        return getattr(importlib.import_module("forestcli.estimators"), name)
    raise AttributeError(f"module 'forestcli' has no attribute {name!r}")
