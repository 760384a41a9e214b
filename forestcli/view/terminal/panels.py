"""Size plots to the screen, and set several side by side."""

from itertools import zip_longest

from forestcli.view.page import Chart, HeatMap, Panels, Table
from forestcli.view.screen import Screen, padded, shortened
from forestcli.view.terminal.tables import draw_table

_NARROWEST_PANEL, _WIDEST_PLOT, _GAP = 38, 120, 3


def _draw(plot: Chart | HeatMap | Table, screen: Screen, width: int, height: int) -> list[str]:
    if isinstance(plot, Table):
        title = [screen.paint(shortened(plot.bars.title, width), "bold")] if plot.bars else []
        return title + draw_table(plot, screen, width)
    if isinstance(plot, HeatMap):
        from forestcli.view.terminal.heat import draw_heat_map

        return draw_heat_map(plot, screen, min(width, 100), height + 2)
    from forestcli.view.terminal.charts import draw_chart

    return draw_chart(plot, screen, width, height)


def draw_plots(block: Chart | HeatMap | Panels, screen: Screen) -> list[str]:
    if not isinstance(block, Panels):
        return _draw(
            block, screen, min(screen.width, _WIDEST_PLOT), 15 if screen.width < 120 else 20
        )
    across = max(min((screen.width + _GAP) // (_NARROWEST_PANEL + _GAP), len(block.plots), 4), 1)
    width = min((screen.width + _GAP) // across - _GAP, _WIDEST_PLOT)
    height = 8 if width < 45 else 12
    lines = [screen.paint(shortened(block.title, screen.width), "bold"), ""] if block.title else []
    for start in range(0, len(block.plots), across):
        drawn = [_draw(plot, screen, width, height) for plot in block.plots[start : start + across]]
        lines += [
            (" " * _GAP).join(padded(part, width) for part in row).rstrip()
            for row in zip_longest(*drawn, fillvalue="")
        ]
        lines.append("")
    return lines[:-1]
