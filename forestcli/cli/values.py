"""Convert ordinary option values without pydantic, whose import is a fifth of a short run.

typer still gets every other value, so it alone words the errors. If it renames the method that is
replaced here, commands only start more slowly, and a test says so.
"""

import re
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from typer.core import TyperCommand, TyperGroup

_UNUSUAL = object()
_NUMBERS = {int: r"[0-9]{1,18}", float: r"[0-9]{1,18}(\.[0-9]+)?"}


def _converted(value: Any, kind: Any) -> Any:
    if value is None or (kind in (int, float, Path) and isinstance(value, kind)):
        return value
    if kind == list[str] and isinstance(value, list | tuple):
        return list(value) if all(map(str.isprintable, value)) else _UNUSUAL
    if not isinstance(value, str) or not value.isprintable():
        return _UNUSUAL
    if kind in (str, Path) or (kind in _NUMBERS and re.fullmatch(_NUMBERS[kind], value)):
        return kind(value)
    if get_origin(kind) is Literal and value in get_args(kind):
        return value
    return _UNUSUAL


class _Converter:
    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        kind = param.type_descriptor.validation_annotation
        converted = _converted(value, kind)
        is_checked = isinstance(converted, Path) and param.type_descriptor.parameter_info.readable
        if converted is _UNUSUAL or is_checked:
            return type(param).get_runtime_param(param).coerce(value, param=param, ctx=ctx)
        return converted


def _quickened(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        parameter.get_runtime_param = _Converter
    return parameters


class QuickCommand(TyperCommand):
    """Its options must not use typer's own limits, such as min=; see library/option_rules.py."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _quickened(super().get_params(ctx))


class QuickGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _quickened(super().get_params(ctx))
