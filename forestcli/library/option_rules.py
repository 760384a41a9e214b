"""What each option may hold, whether it comes from a command line or from Python."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from forestcli.data.options import BLANKS
from forestcli.limits import MAX_COUNT
from forestcli.phrases import listed

Rule = Callable[[Any], Any]  # returns the value as the library takes it, or raises ValueError


def whole(least: int, most: int = MAX_COUNT) -> Rule:
    def rule(value: Any) -> int:
        if isinstance(value, str) and value.strip().isdecimal():
            value = int(value)
        if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
            raise ValueError(f"a whole number of at least {least}")
        if int(value) > most:
            raise ValueError(f"at most {most:,}")
        return int(value)

    return rule


def _number(low: float, high: float = math.inf, open_ends: bool = False) -> Rule:
    def rule(value: Any) -> float:
        number = float(value) if isinstance(value, Real) else math.nan
        if not (low < number < high if open_ends else low <= number <= high) or math.isinf(number):
            ends = f"of at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
            raise ValueError(f"a number {ends}")
        return number

    return rule


def choice(*choices: str) -> Rule:
    def rule(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"one of {listed(choices)}")
        return str(value)

    return rule


def _or_all(rule: Rule, everything: object = "all") -> Rule:
    return lambda value: everything if value == "all" else rule(value)


def _items(value: Any, separator: str | None = None) -> list[Any]:
    """One item or many. Text is cut at the separator."""
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if separator is None:
        return items
    return [
        p for item in items for p in (item.split(separator) if isinstance(item, str) else [item])
    ]


def text(value: Any) -> str:
    """A number or a truth value may name a column or a class."""
    if not isinstance(value, str | Real) and getattr(value, "ndim", None) != 0:
        raise ValueError("text")
    return str(value)


def _texts(value: Any) -> list[str]:
    return [text(item) for item in _items(value)]


def flag(value: Any) -> bool:
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise ValueError("True or False")
    return bool(value)


def _path(value: Any) -> str:
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(path, str) or "\0" in path:
        raise ValueError("a name or a path")
    return path


def _data(value: Any) -> Any:
    """Tables are the reader's to judge."""
    return _path(value) if isinstance(value, str | os.PathLike) else value


def _lists(value: Any) -> list[list[str]]:
    """A dict names its lists, as NAME=a,b does in a command."""
    if isinstance(value, Mapping):
        return [[f"{text(name)}=", *_texts(items)] for name, items in value.items()]
    return [_texts(item) for item in _items(value)]


def _counting_numbers(value: Any) -> list[int]:
    return [whole(1, sys.maxsize)(item) for item in _items(value, ",")]


def _numbers(value: Any) -> list[float]:
    try:
        return [float(item) for item in _items(value, ",")]
    except (TypeError, ValueError):
        raise ValueError("numbers with commas between them") from None


def _quantile_levels(value: Any) -> list[float]:
    levels = _numbers(value)
    if not all(0 < level < 1 for level in levels) or len(set(levels)) < len(levels):
        raise ValueError("different numbers between 0 and 1, such as 0.1,0.9")
    return levels


def _costs(value: Any) -> tuple[float, ...]:
    costs = _numbers(value)
    if len(costs) != 2 or not all(1e-9 <= cost <= 1e15 for cost in costs):
        raise ValueError("two positive numbers, for a miss and a false alarm, such as 5,1")
    return tuple(costs)


def _separator(value: Any) -> str:
    sep = "\t" if value in ("tab", r"\t") else str(value)
    is_mark = len(sep) == 1 and sep.isascii() and not sep.isalnum() and sep not in '"\r\n'
    if not is_mark and sep != BLANKS:
        raise ValueError("one punctuation mark, tab, or space")
    return sep


RULES: dict[str, Rule] = {
    **dict.fromkeys(["target", "weights", "folds", "positive", "class_", "prefix", "name"], text),
    **dict.fromkeys(["output", "drift_report", "store", "file", "path", "model"], _path),
    **dict.fromkeys(["features", "ignore", "categorical", "keep", "na"], _texts),
    **dict.fromkeys(["allow_blank", "allow_drift"], _texts),
    **dict.fromkeys(["min_node_size", "min_bucket", "min_split", "max_depth"], whole(1)),
    **dict.fromkeys(["tree", "top"], whole(1)),
    **dict.fromkeys(["xval", "max_compete", "max_surrogate", "splits", "depth"], whole(0)),
    **dict.fromkeys(["holdout", "interval"], _number(0, 1, open_ends=True)),
    **dict.fromkeys(["row", "drop_lines"], _counting_numbers),
    "cost": _costs,
    "cp": _number(0),
    "criterion": choice("gini", "information"),
    "data": _data,
    "decimal": choice(".", ","),
    "dialect": choice("sqlite", "duckdb", "postgres"),
    "digits": whole(1, 15),
    "engine": choice("native", "sklearn"),
    "exposure": text,
    "group": _lists,
    "jobs": whole(1, 1024),
    "learning_rate": _number(1e-6, 1),
    "loss": lambda value: [_numbers(row) for row in _items(value, ";")],
    "max_len": whole(1, 10),
    "max_rules": whole(1, 200),
    "measure": choice("model", "tree"),
    "method": choice("path", "shap"),
    "mtry": _or_all(whole(1)),
    "na_action": choice("keep", "omit"),
    "on": _texts,
    "points": whole(2, 1000),
    "priors": _numbers,
    "quantiles": _quantile_levels,
    "reasons": whole(1, 1000),
    "require": choice("better", "no-worse"),
    "rule": choice("1se", "min"),
    "sample": _or_all(whole(2), sys.maxsize),
    "sample_fraction": _number(1e-9, 1),
    "scale": choice("probability", "logit"),
    "scores": _data,
    "seed": whole(0, 2**32 - 1),
    "sep": _separator,
    "similar": whole(1, 1000),
    "skip_rows": whole(0, 10**6),
    "stage": choice("extracted", "pruned", "selected", "patterns"),
    "surrogate_style": whole(0, 1),
    "task": choice("regression", "classification", "poisson"),
    "threshold": _number(0, 1),
    "to": choice("sql", "json", "dot"),
    "trees": whole(1, 10**6),
    "use_surrogate": whole(0, 2),
    "worst": whole(1),
}
