"""Numbers rounded for reading."""

import math
from collections.abc import Iterable


def rounded(value: float | None, digits: int = 4) -> str:
    """About this many significant digits, but every digit before the point."""
    if value is None or not math.isfinite(value):
        return "-"
    if value == 0 or 1e-4 <= abs(value) < 1e12:
        decimals = max(digits - 1 - math.floor(math.log10(abs(value) or 1)), 0)
        text = f"{value + 0:,.{decimals}f}"
        return text.rstrip("0").rstrip(".") if decimals else text
    return f"{value:.{digits}g}"


def aligned(values: Iterable[float], digits: int = 4, signed: bool = False) -> list[str]:
    """A column with one number of decimals, enough for its largest value."""
    numbers = list(values)
    largest = max((abs(value) for value in numbers if math.isfinite(value)), default=0) or 1
    sign = "+" if signed else ""
    if 1e-4 <= largest < 1e12:
        pattern = f"{sign}z,.{max(digits - 1 - math.floor(math.log10(largest)), 0)}f"
    else:
        pattern = f"{sign}.{digits - 1}e"
    return [format(value, pattern) if math.isfinite(value) else "-" for value in numbers]


def digits_to_tell_apart(values: Iterable[float], digits: int) -> int:
    """More digits, if the values lie far from zero and close to each other."""
    numbers = [float(value) for value in values if math.isfinite(value)]
    if len(numbers) < 2 or min(numbers) == max(numbers):
        return digits
    closeness = max(map(abs, numbers)) / (max(numbers) - min(numbers))
    return min(15, digits + math.floor(math.log10(max(closeness, 1))))


def percent(share: float | None, decimals: int = 1) -> str:
    if share is None or not math.isfinite(share):
        return "-"
    if 0 < share < 10 ** -(decimals + 2):
        return f"{100 * share:.1g}%" if decimals else "<1%"
    return f"{100 * share:.{decimals}f}%"
