"""The axes and legend around a plot."""

from collections.abc import Iterable

from forestcli.view.extents import Limits
from forestcli.view.page import Axis
from forestcli.view.screen import Screen, padded, shortened, width_of
from forestcli.view.ticks import Tick, inner_ticks


def tick_labels(columns: list[int], labels: list[str], width: int) -> str:
    """Labels centred on their columns, thinned evenly until none touch."""
    for every in range(1, len(labels) + 1):
        line = ""
        for column, label in list(zip(columns, labels, strict=True))[::every]:
            start = max(min(column - (width_of(label) - 1) // 2, width - width_of(label)), 0)
            if line and start <= width_of(line):
                break
            line += " " * (start - width_of(line)) + label
        else:
            return line
    return ""


def cells_of(positions: Iterable[float], limits: Limits, count: int) -> list[int]:
    """The limits lie at the outer edges of the first and last cells."""
    low, high = limits
    return [min(max(int((p - low) / (high - low) * count + 1e-9), 0), count - 1) for p in positions]


def ruler(
    ticks: list[Tick], limits: Limits, width: int, indent: int, screen: Screen, corner: str = " "
) -> list[str]:
    """The axis line and its labels, for a plot that starts indent columns in."""
    columns = cells_of((position for position, _ in ticks), limits, width)
    line = "".join("┬" if column in columns else "─" for column in range(width))
    labels = [
        shortened(label, max(width // len(ticks) - 1, 19 if len(ticks) < 9 else 8))
        for _, label in ticks
    ]
    return [
        " " * (indent - 1) + screen.paint(corner + line, "dim"),
        tick_labels([indent + column for column in columns], labels, indent + width),
    ]


def x_axis(axis: Axis, limits: Limits, width: int, indent: int, screen: Screen) -> list[str]:
    ticks = inner_ticks(axis, *limits, max(width // (12 if axis.kind == "date" else 7), 2))
    label = " " * indent + padded(shortened(axis.label, width), width, "^")
    return [*ruler(ticks, limits, width, indent, screen, "└"), label]


def y_axis(label: str, indent: int, screen: Screen) -> str:
    """What stands to the left of one row."""
    return padded(label, indent - 2, ">") + screen.paint(" ┤" if label else " │", "dim")


def legend(entries: list[tuple[str, str]], width: int, indent: int) -> list[str]:
    """(painted symbol, label) pairs, in as few lines as fit. It stands outside the plot."""
    lines: list[str] = []
    for symbol, label in entries:
        entry = f"{symbol} {shortened(label, width - indent - 4)}"
        if lines and width_of(lines[-1]) + 3 + width_of(entry) <= width:
            lines[-1] += "   " + entry
        else:
            lines.append(" " * indent + entry)
    return lines
