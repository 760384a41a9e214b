"""Numbers and tables as R prints them."""

import math
from collections.abc import Iterable, Sequence

from forestcli.view.screen import padded, width_of

LINE_WIDTH = 80


def general(value: float, digits: int = 7) -> str:
    return f"{value:.{digits}g}"


def _significant(value: float, digits: int) -> tuple[int, int]:
    """How many digits are left after rounding and dropping zeros, and the decimal exponent."""
    mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
    return max(len(mantissa.replace(".", "").rstrip("0")), 1), int(exponent)


def column(values: Iterable[float], digits: int = 7, least_decimals: int = 0) -> list[str]:
    """R's format: one width and one number of decimals, fixed unless scientific is narrower."""
    numbers = [float(value) + 0 for value in values]
    shapes = [_significant(value, digits) for value in numbers if math.isfinite(value)]
    decimals = max([0, *(kept - exponent - 1 for kept, exponent in shapes)])
    mantissa = max([1, *(kept for kept, _ in shapes)]) - 1

    def written(pattern: str) -> list[str]:
        return [format(value, pattern) if math.isfinite(value) else "NA" for value in numbers]

    fixed, scientific = written(f".{decimals}f"), written(f".{mantissa}e")
    if max(map(len, fixed), default=0) > max(map(len, scientific), default=0):
        return justified(scientific, ">")
    return justified(fixed if decimals >= least_decimals else written(f".{least_decimals}f"), ">")


def signif(value: float, digits: int = 7) -> float:
    if value == 0 or not math.isfinite(value) or abs(value) < 1e-290:
        return value
    shift = digits - 1 - math.floor(math.log10(abs(value)))
    scale = 10.0 ** abs(shift)
    return round(value * scale) / scale if shift >= 0 else round(value / scale) * scale


def signif_column(values: Iterable[float], digits: int = 7) -> list[str]:
    return column((signif(float(value), digits) for value in values), digits)


def justified(texts: Sequence[str], align: str = "<") -> list[str]:
    width = max(map(width_of, texts), default=0)
    return [padded(text, width, align) for text in texts]


def matrix(columns: dict[str, Iterable[float]], digits: int) -> list[str]:
    cells = [justified([head, *column(values, digits)], ">") for head, values in columns.items()]
    numbers = justified(["", *map(str, range(1, len(cells[0])))])
    return [" ".join(row) for row in zip(numbers, *cells, strict=True)]


def text_vector(texts: Sequence[str]) -> list[str]:
    if not texts:
        return ["character(0)"]
    cells, tag_width = justified(texts), len(f"[{len(texts)}]")
    across = max((LINE_WIDTH - tag_width) // (width_of(cells[0]) + 1), 1)
    return [
        " ".join([f"[{i + 1}]".rjust(tag_width), *cells[i : i + across]])
        for i in range(0, len(cells), across)
    ]


def named_vector(names: Sequence[str], values: Sequence[str]) -> list[str]:
    cells = [cell + " " for cell in justified([*names, *values], ">")]
    across = max(LINE_WIDTH // width_of(cells[0]), 1)
    rows = cells[: len(names)], cells[len(names) :]
    return ["".join(row[i : i + across]) for i in range(0, len(names), across) for row in rows]


def round_half(value: float, decimals: int) -> float:
    """R's round: whichever neighbour is nearer in floating point, or else the even one."""
    value, scale = float(value), 10.0**decimals
    down, up = math.floor(value * scale), math.ceil(value * scale)
    below, above = value - down / scale, up / scale - value
    return (down if below < above or (below == above and down % 2 == 0) else up) / scale
