"""Colours that read on dark and light backgrounds, and the symbols that repeat their meaning."""

import numpy as np

Rgb = tuple[int, int, int]

# Each is exactly one of the 256 terminal colours.
SERIES: list[Rgb] = [
    (0, 135, 215),
    (255, 135, 0),
    (0, 175, 95),
    (215, 95, 175),
    (175, 175, 0),
    (135, 95, 215),
    (0, 175, 175),
    (215, 95, 95),
]
GREY: Rgb = (138, 138, 138)
RISING, FALLING = SERIES[0], SERIES[1]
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


def series_colour(index: int) -> Rgb:
    """A negative index gives grey."""
    return GREY if index < 0 else SERIES[index % len(SERIES)]


def series_symbol(index: int) -> str:
    return _SYMBOLS[index % len(_SYMBOLS)]


def ramp(share: float) -> Rgb:
    red, green, blue = (
        round(np.interp(share, np.linspace(0, 1, len(_RAMP)), channel)) for channel in _RAMP.T
    )
    return red, green, blue


def tint(colour: Rgb, strength: float) -> Rgb:
    """From nearly white at 0 to a tone that still bears black text at 1."""
    red, green, blue = (round(255 - (255 - channel) * (0.1 + 0.7 * strength)) for channel in colour)
    return red, green, blue


def shade_colour(shade: float) -> Rgb:
    return tint(SERIES[0] if shade >= 0 else SERIES[1], abs(shade))


def hex_code(colour: Rgb) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def terminal_number(colour: Rgb) -> int:
    """The nearest of the 256 terminal colours."""
    from rich.color import Color, ColorSystem

    return Color.from_rgb(*colour).downgrade(ColorSystem.EIGHT_BIT).number or 0


def box_colour(colour: int | None, shade: float) -> Rgb:
    return tint(series_colour(colour or 0), shade)
