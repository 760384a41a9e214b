"""Draw a page as lines of text."""

import textwrap
from collections.abc import Iterable, Iterator

from forestcli.view.page import (
    Block,
    Chart,
    Diagram,
    Heading,
    HeatMap,
    Listing,
    Panels,
    Prose,
    Swarm,
    Table,
)
from forestcli.view.screen import Screen, printable
from forestcli.view.terminal.tables import draw_table


def draw_block(block: Block, screen: Screen) -> list[str]:
    match block:
        case Heading(text):
            return [screen.paint(printable(text), "bold")]
        case Prose(text):
            return textwrap.wrap(
                printable(text),
                min(screen.width, 100),
                break_on_hyphens=False,
                break_long_words=False,
            )
        case Listing(lines):
            return [
                "".join(screen.paint(printable(text), style) for text, style in line)
                for line in lines
            ]
        case Table():
            return draw_table(block, screen, screen.width)
        case Swarm():
            from forestcli.view.terminal.swarm import draw_swarm

            return draw_swarm(block, screen)
        case Diagram():
            from forestcli.view.terminal.diagram import draw_diagram

            return draw_diagram(block, screen)
        case Chart() | HeatMap() | Panels():
            from forestcli.view.terminal.panels import draw_plots

            return draw_plots(block, screen)


def draw_blocks(blocks: Iterable[Block], screen: Screen) -> Iterator[str]:
    for number, block in enumerate(blocks):
        lines = draw_block(block, screen)
        if number > 0:
            lines.insert(0, "")
        yield "".join(screen.finish(line) + "\n" for line in lines)
