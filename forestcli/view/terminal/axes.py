"""Horizontal axes and legends."""

from forestcli.view.screen import Screen, shortened, width_of
from forestcli.view.ticks import Tick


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


def tick_columns(ticks: list[Tick], low: float, high: float, width: int) -> list[int]:
    """The limits lie at the outer edges of the first and last columns."""
    return [
        min(max(int((position - low) / (high - low) * width + 1e-9), 0), width - 1)
        for position, _ in ticks
    ]


def ruler(
    ticks: list[Tick],
    low: float,
    high: float,
    width: int,
    indent: int,
    screen: Screen,
    corner: str = " ",
) -> list[str]:
    """The axis line and its labels, for a plot that starts indent columns in."""
    columns = tick_columns(ticks, low, high, width)
    line = "".join("┬" if column in columns else "─" for column in range(width))
    labels = [
        shortened(label, max(width // len(ticks) - 1, 16 if len(ticks) < 9 else 8))
        for _, label in ticks
    ]
    return [
        " " * (indent - 1) + screen.paint(corner + line, "dim"),
        tick_labels([indent + column for column in columns], labels, indent + width),
    ]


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
