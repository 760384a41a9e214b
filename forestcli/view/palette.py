"""Colours that read on dark and light backgrounds, and the symbols that repeat their meaning."""

import numpy as np

from forestcli.view.page import Box, Series

Rgb = tuple[int, ...]


def _colours(codes: str) -> list[Rgb]:
    return [tuple(bytes.fromhex(code)) for code in codes.split()]


# Each is exactly one of the 256 terminal colours.
SERIES = _colours("0087ff ff8700 00af5f d75faf afaf00 875fd7 00afaf d75f5f")
GREY: Rgb = (138, 138, 138)
_SYMBOLS = "●▲■◆▼○△□◇▽abcdefghijklmnopqrstuvwxyz"
# Points along viridis, by van der Walt and Smith (CC0).
_RAMP = np.array(_colours("440154 46327f 365c8d 277f8e 1fa187 4ac26d 9fda3a fde725"))
# Rounding a smooth ramp to 256 colours scrambles its hues, so these are chosen from them directly.
_RAMP_256 = _colours(
    "5f005f 5f0087 5f00af 5f5faf 005faf 0087af 008787 00af87 "
    "00af5f 00d75f 5fd75f 87d75f afd75f d7d75f ffd700 ffff00"
)
_BLUES = _colours("d7ffff afd7ff 87d7ff 5fafff 00afff")
_ORANGES = _colours("ffd7af ffaf87 ffaf5f ff875f ff8700")
_PASTELS = _colours("87d7ff ffd787 afffaf ffafd7 ffff87 d7afff 87ffff ffafaf")


def series_hex(index: int) -> str:
    """A negative index gives grey."""
    return hex_code(GREY if index < 0 else SERIES[index % len(SERIES)])


def bar_hex(start: float, end: float) -> str:
    """Blue for a rise, orange for a fall and grey for neither."""
    if end == start:
        return series_hex(-1)
    return series_hex(1 if end < start else 0)


def bar_arrow(start: float, end: float) -> str:
    """Says the same without colour."""
    if end == start:
        return ""
    return "→" if end > start else "←"


def ramp_hex(share: float, true_colour: bool = True) -> str:
    if not true_colour:
        return hex_code(_step(_RAMP_256, share))
    channels = (np.interp(share, np.linspace(0, 1, len(_RAMP)), channel) for channel in _RAMP.T)
    return "#" + bytes(map(round, channels)).hex()


def _step(colours: list[Rgb], share: float) -> Rgb:
    return colours[min(int(share * len(colours)), len(colours) - 1)]


def shade_hex(shade: float) -> str:
    """A background for black text: blues from 0 to 1, oranges from 0 to -1."""
    return hex_code(_step(_BLUES if shade >= 0 else _ORANGES, abs(shade)))


def hex_code(colour: Rgb) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def box_hex(box: Box) -> str:
    if box.colour is None:
        return hex_code(_step(_BLUES, box.shade))
    return hex_code(_PASTELS[box.colour % len(_PASTELS)])


def series_symbols(all_series: list[Series]) -> list[str | None]:
    """A symbol for each named series that shares its style with another."""
    styles = [series.style for series in all_series if series.label]
    return [
        _SYMBOLS[s.colour % len(_SYMBOLS)] if s.label and styles.count(s.style) > 1 else None
        for s in all_series
    ]
