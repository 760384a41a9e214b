"""Round positions for an axis."""

import math
from datetime import datetime, timedelta

from forestcli.data.schema import EPOCH, SECONDS_PER_DAY, date_text
from forestcli.view.page import Axis

Tick = tuple[float, str]
_CLOCK_STEPS = (1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 10_800, 21_600, 43_200)  # seconds
_FIRST_DAY, _LAST_DAY = (datetime.min - EPOCH).days, (datetime.max - EPOCH).days


def round_step(span: float, intervals: float) -> float:
    magnitude = 10 ** math.floor(math.log10(span / intervals))
    return float(
        next(m * magnitude for m in (1, 2, 5, 10) if m * magnitude * intervals >= span * (1 - 1e-9))
    )


def _labelled(step: float, first: int, last: int) -> list[Tick]:
    positions = [i * step for i in range(first, last + 1)]
    largest, exponent = max(map(abs, positions), default=0), math.floor(math.log10(step) + 1e-9)
    if exponent < -5 or largest >= 1e15:
        return [(p, f"{p:.14g}") for p in positions]
    for power, suffix in ((9, "G"), (6, "M"), (3, "k")):
        if exponent >= power - 1 and largest >= max(10**power, 1e4):
            return [(p, f"{p / 10**power:.14g}{suffix}" if p else "0") for p in positions]
    return [(p, f"{p:.{max(-exponent, 0)}f}") for p in positions]


def row_ticks(low: float, high: float, height: int) -> tuple[float, dict[int, str]]:
    """The value of one row of text, and labels for the rows that are round multiples of it.

    Ticks fall exactly on rows, and the range fills as much of the height as that allows.
    """
    choices = []
    for intervals in (2, 3, 5, 8):
        step = round_step(high - low, intervals)
        spacing = max(math.floor(height * step / (high - low) + 1e-9), 1)
        unit = step / spacing
        first, last = math.ceil(round(low / unit) / spacing), round(high / unit) // spacing
        labels = {round(at / unit): text for at, text in _labelled(step, first, last)}
        is_readable = len(labels) >= 2 and spacing >= 2
        fill = min((high - low) / unit / height, 0.85)
        choices.append(((is_readable, fill, len(labels)), unit, labels))
    return max(choices, key=lambda choice: choice[0])[1:]


def _clock_ticks(first: float, last: float, intervals: int) -> list[tuple[int, str]]:
    """Round moments, in seconds, each with its time of day."""
    step = next((s for s in _CLOCK_STEPS if s * intervals >= last - first), _CLOCK_STEPS[-1])
    moments = range(math.ceil(first / step) * step, math.floor(last) + 1, step)
    pattern = "%H:%M:%S" if step < 60 else "%H:%M"
    return [(s, format(EPOCH + timedelta(seconds=s), pattern)) for s in moments]


def _date_ticks(low: float, high: float, intervals: int) -> list[Tick]:
    low, high = max(low, _FIRST_DAY), min(high, _LAST_DAY)
    if high - low <= intervals / 2:
        moments = _clock_ticks(low * SECONDS_PER_DAY, high * SECONDS_PER_DAY, intervals)
        return [(s / SECONDS_PER_DAY, f"{date_text(s // SECONDS_PER_DAY)} {t}") for s, t in moments]
    if high - low < 25 * intervals:
        step = round_step(high - low, intervals)
        steps = range(math.ceil(low / step), math.floor(high / step) + 1)
        return [(i * step, date_text(i * step)) for i in steps]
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
    if axis.kind == "time":  # in hours since midnight
        moments = _clock_ticks(max(low, 0) * 3600, min(high, 24) * 3600, intervals)
        return [(seconds / 3600, text) for seconds, text in moments]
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
