"""Round positions for an axis."""

import math
from datetime import datetime

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.schema import EPOCH, date_text
from forestcli.view.page import Axis, Chart

Tick = tuple[float, str]


def widened(low: float, high: float) -> tuple[float, float]:
    """A range that is not a point."""
    if high - low > 1e-12 * max(abs(low), abs(high)):
        return low, high
    margin = abs(low) / 10 or 1
    return low - margin, high + margin


def round_step(span: float, intervals: float) -> float:
    magnitude = 10 ** math.floor(math.log10(span / intervals))
    return float(
        next(m * magnitude for m in (1, 2, 5, 10) if m * magnitude * intervals >= span * (1 - 1e-9))
    )


def _labelled(step: float, first: int, last: int) -> list[Tick]:
    positions = [i * step for i in range(first, last + 1)]
    largest, exponent = max(map(abs, positions), default=0), math.floor(math.log10(step) + 1e-9)
    if exponent < -5 or largest >= 1e15:
        return [(p, f"{p:.12g}") for p in positions]
    for power, suffix in ((9, "G"), (6, "M"), (3, "k")):
        if exponent >= power - 1 and largest >= max(10**power, 1e4):
            return [(p, f"{p / 10**power:.12g}{suffix}" if p else "0") for p in positions]
    return [(p, f"{p:.{max(-exponent, 0)}f}") for p in positions]


def enclosing_ticks(low: float, high: float, intervals: int) -> list[Tick]:
    """Ticks that start at or below low, and end at or above high."""
    low, high = widened(low, high)
    step = round_step(high - low, intervals)
    return _labelled(step, math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9))


def _date_ticks(low: float, high: float, intervals: int) -> list[Tick]:
    if high - low < 25 * intervals:
        days = (high - low) / intervals
        step = (
            round_step(high - low, intervals)
            if days > 0.5
            else next(h for h in (1, 3, 6, 12) if h >= 24 * days) / 24
        )
        return [
            (i * step, date_text(i * step)[:16])
            for i in range(math.ceil(low / step), math.floor(high / step) + 1)
        ]
    needed = (high - low) / 30.5 / intervals
    months = next((m for m in (1, 2, 3, 6) if m >= needed), 0) or 12 * int(
        max(round_step(needed / 12, 1), 1)
    )
    first, last = (int(date_text(day)[:4]) for day in (low, high))
    starts = [
        datetime(m // 12, m % 12 + 1, 1)
        for m in range(12 * first, 12 * last + 12)
        if m % months == 0
    ]
    ticks = [
        (float((start - EPOCH).days), start.isoformat()[: 7 if months < 12 else 4])
        for start in starts
    ]
    return [tick for tick in ticks if low <= tick[0] <= high]


def inner_ticks(axis: Axis, low: float, high: float, intervals: int) -> list[Tick]:
    """Ticks within the range."""
    if axis.names is not None:
        return [(float(position), name) for position, name in enumerate(axis.names)]
    if axis.ticks is not None:
        return axis.ticks
    if axis.kind == "date":
        ticks = _date_ticks(low, high, intervals)
        return (
            ticks
            if len(ticks) > 1 or intervals > 12
            else inner_ticks(axis, low, high, intervals + 1)
        )
    step = round_step(high - low, intervals)
    step = max(step, 1) if axis.kind == "whole" else step
    ticks = _labelled(step, math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9))
    return ticks if len(ticks) > 2 or intervals > 8 else inner_ticks(axis, low, high, intervals + 1)


def _extent(parts: list[Floats]) -> tuple[float, float]:
    values = np.concatenate([np.ravel(part) for part in parts])
    values = values[np.isfinite(values)]
    return widened(float(values.min()), float(values.max())) if len(values) else (0, 1)


def x_limits(chart: Chart) -> tuple[float, float]:
    if chart.x.names is not None:
        return -0.5, len(chart.x.names) - 0.5
    return (
        widened(*chart.x.limits)
        if chart.x.limits
        else _extent([series.x for series in chart.series])
    )


def y_limits(chart: Chart) -> tuple[float, float]:
    heights = [
        s.y if s.errors is None else np.concatenate([s.y - s.errors, s.y + s.errors])
        for s in chart.series
    ]
    return chart.y.limits or _extent(heights)
