"""The errors that users are meant to see. Each message gives the cause and the remedy."""

import importlib.util


class ForestError(Exception):
    exit_status = 1


class InputError(ForestError, ValueError):
    """The data cannot be used as it is."""


class StoreError(ForestError):
    """A model cannot be found, read or saved."""


class SetupError(ForestError, ImportError):
    """The installation lacks something."""


class UsageError(ForestError, ValueError):
    """The options make no sense together, or for this model."""

    exit_status = 2


class RefusedError(ForestError):
    """--strict rejected the input."""

    exit_status = 3


def require_extra(extra: str, module: str, purpose: str) -> None:
    if not importlib.util.find_spec(module):
        raise SetupError(
            f"{purpose} needs the {extra!r} extra. "
            f"Run `pip install '.[{extra}]'` in the project's folder."
        )
