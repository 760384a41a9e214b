"""Tables, with bars beside them. Numbers are never cut, and names only to make room for bars."""

import textwrap

import numpy as np

from forestcli.view import palette
from forestcli.view.extents import bar_spans, extent
from forestcli.view.page import Axis, Bars, Table
from forestcli.view.screen import Screen, padded, printable, shortened, width_of
from forestcli.view.terminal.axes import ruler
from forestcli.view.ticks import inner_ticks

_GAP = "  "
_NARROWEST_BARS, _WIDEST_BARS, _NARROWEST_TEXT = 18, 70, 12


def _bar(start: float, end: float, width: int) -> str:
    """From start to end, in columns. The block leaves a gap between rows."""
    first, last = round(start), round(end)
    if first == last:
        return " " * min(first, width - 1) + ("▏" if first < width else "▕")
    return " " * first + "▇" * (last - first)


def _dot(start: float, end: float, width: int) -> str:
    """A dot at end, on a stem from the line at start."""
    line, dot = (min(int(edge), width - 1) for edge in (start, end))
    cells = [" "] * min(line, dot) + ["─"] * (abs(dot - line) + 1)
    cells[line], cells[dot] = "│", "●"
    return "".join(cells)


def _draw_bars(bars: Bars, width: int, indent: int, screen: Screen) -> tuple[list[str], list[str]]:
    """A bar for each row, and the axis beneath."""
    title, starts, ends, _ = bar_spans(bars)
    low, high = extent(starts, ends) if starts.any() or ends.any() else (0.0, 1.0)
    if low < 0 < high and bars.starts is None and bars.around is None:
        # Put zero on the edge of a column, so that all bars start flush.
        below = int(np.clip(np.ceil(-low / (high - low) * width), 1, width - 1))
        unit = max(-low / below, high / (width - below))
        low, high = -below * unit, (width - below) * unit
    drawn = []
    for start, end in zip(starts, ends, strict=True):
        first, last = (round((edge - low) / (high - low) * width, 6) for edge in (start, end))
        mark = _bar(min(first, last), max(first, last), width)
        if bars.around is not None:
            mark = _dot(first, last, width)
        drawn.append(screen.paint(mark, palette.bar_hex(start, end)))
    ticks = inner_ticks(Axis(title), low, high, max(width // 7, 2))
    label = padded(padded(shortened(title, indent + width), width, "^"), indent + width, ">")
    return drawn, [*ruler(ticks, (low, high), width, indent, screen), label.rstrip()]


def _widths(table: Table, rows: list[list[str]], width: int, may_wrap: bool) -> list[int]:
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    room = (
        width - len(_GAP) * (len(widths) - 1) - (_NARROWEST_BARS + len(_GAP) if table.bars else 0)
    )
    flexible = [
        i
        for i, align in enumerate(table.align)
        if (align == "w" and may_wrap) or (align == "<" and (table.bars or table.short_names))
    ]
    while flexible and sum(widths) > room:
        widest = max(flexible, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_TEXT:
            break
        widths[widest] -= max(1, (sum(widths) - room) // 4 // len(flexible))
    return widths


def _cell_lines(text: str, width: int, align: str, wrap_before: str) -> list[str]:
    if width_of(text) <= width:
        return [text]
    if align != "w":
        return [shortened(text, width)]
    first, *parts = text.split(f" {wrap_before}") if wrap_before else [text]
    lines = [first]
    for part in parts:
        if width_of(joined := f"{lines[-1]} {wrap_before}{part}") <= width:
            lines[-1] = joined
        else:
            lines.append(wrap_before + part)
    return [piece for line in lines for piece in textwrap.wrap(line, width, break_on_hyphens=False)]


def _cell_style(table: Table, row: int, column: int) -> str:
    if row < 0:
        return "bold"
    if (row, column) in table.shades:
        return f"#000000 on {palette.shade_hex(table.shades[row, column])}"
    return "" if table.heads else ("", "bold", "dim")[column]


def draw_table(table: Table, screen: Screen, width: int) -> list[str]:
    rows = [
        [printable(cell) for cell in row]
        for row in ([table.heads] if table.heads else []) + table.rows
    ]
    if not rows:
        return []
    widths = _widths(table, rows, width, may_wrap=screen.is_terminal or not table.heads)
    indent = sum(widths) + len(_GAP) * len(widths)
    bars, axis = [""] * len(table.rows), list[str]()
    if table.bars and table.rows:
        bars, axis = _draw_bars(
            table.bars, min(max(width - indent, 8), _WIDEST_BARS), indent, screen
        )
    lines = []
    for number, row in enumerate(rows, -bool(table.heads)):
        cells = [
            _cell_lines(*cell, table.wrap_before)
            for cell in zip(row, widths, table.align, strict=True)
        ]
        for part in range(max(map(len, cells))):
            texts = [cell[part] if part < len(cell) else "" for cell in cells]
            drawn = []
            for column, text in enumerate(texts):
                style = _cell_style(table, number, column)
                size, align = widths[column], table.align[column]
                if (number, column) in table.shades:
                    text = padded(text, size, align)  # so that the shade fills the cell
                drawn.append(padded(screen.paint(text, style), size, align))
            lines.append(
                _GAP.join([*drawn, bars[number] if number >= 0 and part == 0 else ""]).rstrip()
            )
    return lines + axis
