"""Colours that read on dark and light backgrounds, and the symbols that repeat their meaning."""

import numpy as np

from forestcli.view.page import Box, Series

Rgb = tuple[int, int, int]

# Each is exactly one of the 256 terminal colours.
SERIES: list[Rgb] = [
    (0, 135, 255),
    (255, 135, 0),
    (0, 175, 95),
    (215, 95, 175),
    (175, 175, 0),
    (135, 95, 215),
    (0, 175, 175),
    (215, 95, 95),
]
GREY: Rgb = (138, 138, 138)
_SYMBOLS = "●▲■◆▼○△□◇▽abcdefghijklmnopqrstuvwxyz"
# Points along viridis, by van der Walt and Smith (CC0).
_RAMP = np.array(
    [
        (68, 1, 84),
        (70, 50, 127),
        (54, 92, 141),
        (39, 127, 142),
        (31, 161, 135),
        (74, 194, 109),
        (159, 218, 58),
        (253, 231, 37),
    ]
)
# Rounding a smooth ramp to 256 colours scrambles its hues, so these are chosen from them directly.
_RAMP_256: list[Rgb] = [
    (95, 0, 95),
    (95, 0, 135),
    (95, 0, 175),
    (95, 95, 175),
    (0, 95, 175),
    (0, 135, 175),
    (0, 135, 135),
    (0, 175, 135),
    (0, 175, 95),
    (0, 215, 95),
    (95, 215, 95),
    (135, 215, 95),
    (175, 215, 95),
    (215, 215, 95),
    (255, 215, 0),
    (255, 255, 0),
]
_BLUES: list[Rgb] = [
    (215, 255, 255),
    (175, 215, 255),
    (135, 215, 255),
    (95, 175, 255),
    (0, 175, 255),
]
_ORANGES: list[Rgb] = [
    (255, 215, 175),
    (255, 175, 135),
    (255, 175, 95),
    (255, 135, 95),
    (255, 135, 0),
]
_PASTELS: list[Rgb] = [
    (135, 215, 255),
    (255, 215, 135),
    (175, 255, 175),
    (255, 175, 215),
    (255, 255, 135),
    (215, 175, 255),
    (135, 255, 255),
    (255, 175, 175),
]


def series_colour(index: int) -> Rgb:
    """A negative index gives grey."""
    return GREY if index < 0 else SERIES[index % len(SERIES)]


def series_hex(index: int) -> str:
    return hex_code(series_colour(index))


def bar_hex(start: float, end: float) -> str:
    """Blue for a rise, orange for a fall and grey for neither."""
    return series_hex(-1 if end == start else int(end < start))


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


def box_colour(colour: int | None, shade: float) -> Rgb:
    return _step(_BLUES, shade) if colour is None else _PASTELS[colour % len(_PASTELS)]


def box_hex(box: Box) -> str:
    return hex_code(box_colour(box.colour, box.shade))


def series_symbols(all_series: list[Series]) -> list[str | None]:
    """A symbol for each named series that shares its style with another."""
    styles = [series.style for series in all_series if series.label]
    return [
        _SYMBOLS[s.colour % len(_SYMBOLS)] if s.label and styles.count(s.style) > 1 else None
        for s in all_series
    ]
