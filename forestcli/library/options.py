"""Check a function's options by their rules, and gather those for reading a file."""

import functools
import inspect
import reprlib
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypedDict, TypeVar, get_args

from forestcli.data.options import ReadOptions
from forestcli.errors import UsageError
from forestcli.library.option_rules import RULES, Rule, flag, text
from forestcli.phrases import suggestion

Names = str | Sequence[str]  # one text may hold several, with commas between them
P = ParamSpec("P")
R = TypeVar("R")


class Reading(TypedDict, total=False):
    sep: str | None
    encoding: str | None
    decimal: str | None
    na: Names | None
    skip_rows: int | None
    drop_lines: Sequence[int] | Names | None
    no_header: bool
    date_format: str | None


def check_option(name: str, value: Any, rule: Rule | None = None) -> Any:
    if not (rule := rule or RULES.get(name)):
        return value
    try:
        return rule(value)
    except (TypeError, ValueError, OverflowError) as error:
        shown = repr(value) if isinstance(value, str) else reprlib.repr(value)
        raise UsageError(
            f"--{name.strip('_').replace('_', '-')} cannot be {shown}. Give {error}."
        ) from None


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Pass each argument through its rule. None, or a flag's False, means that it was not given."""

    @functools.cache
    def known() -> tuple[dict[str, Any], list[str], set[str]]:
        """Each argument's type, those that may come by position, and those that are required."""
        types: dict[str, Any] = {}
        positional, required = [], set()
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind == parameter.VAR_KEYWORD:
                types |= get_args(parameter.annotation)[0].__annotations__
            elif parameter.kind != parameter.VAR_POSITIONAL:
                types[name] = parameter.annotation
                if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
                    positional.append(name)
                if parameter.default is parameter.empty:
                    required.add(name)
        return types, positional, required

    def check(name: str, value: Any) -> Any:
        is_text = name not in RULES and known()[0][name] in (str, str | None)
        return check_option(name, value, text if is_text else None)

    @functools.wraps(function)
    def run(*arguments: Any, **options: Any) -> R:
        types, positional, required = known()
        values, given = list(arguments), dict[str, Any]()
        for i, (name, value) in enumerate(zip(positional, arguments, strict=False)):
            if value is not None or name in required:
                values[i] = check(name, value)
        for name, value in options.items():
            if name not in types:
                raise UsageError(f"There is no option {name!r}. {suggestion(name, types)}")
            if value is None and name not in required:
                continue
            if types[name] in (bool, "bool"):
                if check_option(name, value, flag):
                    given[name] = True
            elif value is not False or name in RULES:
                given[name] = check(name, value)
        return function(*values, **given)

    return run


def read_options(given: Any) -> ReadOptions:
    """From the keywords of Reading, among any others."""
    chosen = {name: value for name, value in given.items() if name in Reading.__annotations__}
    return ReadOptions(
        na=tuple(marker.strip() for marker in chosen.pop("na", ())),
        drop_lines=frozenset(chosen.pop("drop_lines", ())),
        header=not chosen.pop("no_header", False),
        **chosen,
    )


def refuse_reading(reading: Reading) -> None:
    if read_options(reading) != ReadOptions():
        raise UsageError(
            "Options such as --sep and --na describe a data file, and none is being read. "
            "Drop them."
        )
