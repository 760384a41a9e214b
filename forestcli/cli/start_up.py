"""Spare the command work that Python would do while importing, and that a short run never needs."""

import dataclasses
import functools
from typing import Any

_SELDOM_CALLED = ("__repr__", "__setattr__", "__delattr__", "__eq__", "__hash__")


def defer_dataclass_methods() -> None:
    """Compile these methods at their first call. A command defines about a hundred dataclasses.

    From Python 3.13, which compiles a class's methods together, there is nothing to replace.
    """
    if not (create := vars(dataclasses).get("_create_fn")):
        return

    def create_later(name: str, *arguments: Any, **options: Any) -> Any:
        if name not in _SELDOM_CALLED:
            return create(name, *arguments, **options)
        created = functools.cache(lambda: create(name, *arguments, **options))

        def method(*given: Any) -> Any:
            return created()(*given)

        method.__name__ = name
        return method

    vars(dataclasses)["_create_fn"] = create_later
