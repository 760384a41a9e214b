"""The errors that users are meant to see. Each message gives the cause and the remedy."""

import importlib.util
from collections.abc import Collection, Iterable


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
            f"{purpose} needs the {extra!r} extra. Run `pip install '.[{extra}]'` in the "
            "project's folder."
        )


def listed(names: Iterable[str], most: int = 8) -> str:
    every = [quoted(name) for name in names]
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def nearest(name: str, known: Iterable[str]) -> str | None:
    import difflib

    folded = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    return folded[close[0]] if close else None


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the nearest name, or else lists the choices."""
    similar = nearest(name, known)
    return f"Did you mean {quoted(similar)}?" if similar else f"Choose from {listed(known)}."
