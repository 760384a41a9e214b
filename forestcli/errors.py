"""The errors that users are meant to see. Each message gives the cause and the remedy."""

import importlib.util
import re

# Quoted text is the user's own, and stays as it is.
_OPTION = re.compile(
    r"""(?<!\w)'[^']*'|"[^"]*"|(?<![\w-])--(?P<name>[a-z][a-z-]*)"""
    r"(?: (?P<cell>(?<=--na )[^\s'=]+=[^\s;]*(?<!\.)|(?<=--categorical )[^\s']+(?= if ))|"
    r" (?P<value>\d[\d.]*(?<!\.)|'[^']*'|[.,](?= |$)|[A-Z]+\b|"
    r"(?:all|auto|boost|classification|forest|min|none|poisson|regression|space|sql|tab|tree)\b))?"
)


def with_keywords(message: str) -> str:
    """A message for Python's callers: --min-bucket 5 becomes min_bucket=5."""

    def keyword(found: re.Match[str]) -> str:
        if not found["name"]:
            return found[0]
        name, value = found["name"].replace("-", "_"), found["value"]
        if name == "class":
            name += "_"
        if found["cell"]:  # a column or a marker that the shell needs no quotes for
            return f"{name}={found['cell']!r}"
        if value is None or (value.isalpha() and value.isupper()):
            return f"`{name}`"
        is_literal = value[0].isdigit() or value[0] == "'"
        return f"{name}={value if is_literal else repr(value)}"

    return _OPTION.sub(keyword, message)


class ForestWarning(UserWarning):
    """What the command would print as a warning."""


class Notice(str):
    """A note that input was left out unasked. Python, which only logs other notes, warns of it."""


class ForestError(Exception):
    exit_status = 1

    @property
    def message(self) -> str:
        """With the options as the command spells them."""
        return str(self.args[0])

    def __str__(self) -> str:
        return with_keywords(self.message)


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


def refuse_options(reason: str, **given: object) -> None:
    """An option that does not apply is an error, never ignored."""
    for name, value in given.items():
        if value is not None and value is not False and value != []:
            raise UsageError(f"--{name.strip('_').replace('_', '-')} {reason}.")


def require_extra(extra: str, module: str, purpose: str) -> None:
    if not importlib.util.find_spec(module):
        raise SetupError(
            f"{purpose} needs the {extra!r} extra. "
            f"Run `pip install '.[{extra}]'` in the project's folder."
        )
