"""A swarm plot, with a few lines for each name."""

import math

from forestcli.view.page import Axis, Swarm
from forestcli.view.screen import Screen, padded, shortened, width_of
from forestcli.view.swarm_layout import MARKS, stacked
from forestcli.view.terminal.axes import cells_of, legend, x_axis, y_axis

_LINES, _WIDEST = 3, 120


def draw_swarm(swarm: Swarm, screen: Screen) -> list[str]:
    width = min(screen.width, _WIDEST)
    names, remarks = (
        [shortened(text, width // 3) for text in texts] for texts in (swarm.names, swarm.remarks)
    )
    indent = max(map(width_of, names + remarks)) + 2
    inner = width - indent - 1
    stacks = stacked(swarm, inner, _LINES)
    canvas = [[" "] * inner for _ in range(_LINES * len(names))]
    zero = cells_of([0], stacks.limits, inner)[0]
    for cells in canvas:
        cells[zero] = screen.paint("│", "dim")
    for band, column, lift, grade in zip(
        stacks.bands, stacks.columns, stacks.lifts, stacks.grades, strict=True
    ):
        mark = MARKS[grade]
        canvas[_LINES * band + 1 - math.ceil(lift)][column] = screen.paint(mark.symbol, mark.colour)
    margins = []
    for name, remark in zip(names, remarks, strict=True):
        below = screen.paint(padded(remark, indent - 2, ">") + " │", "dim")
        margins += [y_axis("", indent, screen), y_axis(name, indent, screen), below]
    entries = [(screen.paint(m.symbol, m.colour), m.meaning) for m in stacks.marks_used]
    lines = [
        screen.paint(shortened(swarm.title, width), "bold"),
        *(margin + "".join(cells) for margin, cells in zip(margins, canvas, strict=True)),
        *x_axis(Axis(stacks.label), stacks.limits, inner, indent, screen),
        *legend(entries, width, 0),
    ]
    return [line.rstrip() for line in lines]
