"""Conditions as people write them. docs/rules.md has the grammar."""

import json
import math
import re
from collections.abc import Iterable

from forestcli.data.schema import Column, Schema
from forestcli.model.conditions import Condition, merged
from forestcli.model.thresholds import infinity_beside
from forestcli.phrases import no_formula

_NEEDS_QUOTES = re.compile(r'[,{}()<>="\\&\x00-\x1f]|(^| )(and|or|in|is|not)( |$)|^else$|^$')


def word(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if _NEEDS_QUOTES.search(text) else text


def _name(column: Column) -> str:
    return no_formula(word(column.name))


def _present_part(column: Column, condition: Condition) -> str | None:
    """What a value must satisfy: None if none can, and nothing if all do."""
    name = _name(column)
    if condition.levels is not None:
        negated = len(column.levels) in condition.levels
        listed = set(range(len(column.levels))) - condition.levels if negated else condition.levels
        if not listed:
            return "" if negated else None
        return (
            f"{name} {'not in' if negated else 'in'} "
            f"{{{', '.join(word(column.levels[level]) for level in sorted(listed))}}}"
        )
    if condition.low >= condition.high:
        return None
    under, over = infinity_beside(condition.low), infinity_beside(condition.high)
    if under > 0 or over < 0:
        return f"{name} = {'inf' if under > 0 else '-inf'}"
    low = "" if math.isinf(condition.low) else column.text(under or condition.low)
    if math.isinf(condition.high):
        return f"{name} > {low}" if low else ""
    high = f"{name} < inf" if over else f"{name} <= {column.text(condition.high)}"
    if math.isinf(condition.low):
        return high
    if low.startswith("-") and not condition.missing:  # or a spreadsheet would see a formula
        return f"{name} > {low} and {high}"
    return f"{low} < {high}"


def condition_text(column: Column, condition: Condition) -> str:
    present, is_missing = _present_part(column, condition), f"{_name(column)} is missing"
    if present is None:
        return is_missing
    present = present or f"{_name(column)} is not missing"
    return f"({present} or {is_missing})" if condition.missing else present


def rule_text(schema: Schema, rule: Iterable[Condition]) -> str:
    return (
        " and ".join(condition_text(schema.features[c.feature], c) for c in merged(rule)) or "else"
    )


def rule_length(rule: Iterable[Condition]) -> int:
    return sum(condition.length for condition in merged(rule))
