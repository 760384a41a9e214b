"""Pages as one self-contained HTML document."""

from html import escape
from importlib.resources import files

import numpy as np

from forestcli.view import palette
from forestcli.view.html.charts import chart_svg, text
from forestcli.view.page import Bars, Block, Chart, Heading, Page, Panels, Prose, Table
from forestcli.view.screen import Screen
from forestcli.view.terminal import draw_block

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def _bar_cells(bars: Bars) -> list[str]:
    ends = np.nan_to_num(bars.ends)
    low, span = min(ends.min(), 0), (max(ends.max(), 0) - min(ends.min(), 0)) or 1
    return [
        f'<td class="bar"><div class="{"up" if end >= 0 else "down"}" '
        f'style="margin-left:{(min(end, 0) - low) / span:.1%};'
        f'width:{abs(end) / span:.1%}"></div></td>'
        for end in ends
    ]


def _table(table: Table) -> str:
    classes = ["number" if align == ">" else "words" for align in table.align]
    heads = [
        f'<th class="{kind}">{text(head)}</th>'
        for head, kind in zip(table.heads, classes, strict=False)
    ]
    bars = _bar_cells(table.bars) if table.bars else [""] * len(table.rows)
    rows = [
        "".join(heads) + (f'<th class="words">{text(table.bars.label)}</th>' if table.bars else "")
    ] * bool(heads)
    for i, (row, bar) in enumerate(zip(table.rows, bars, strict=True)):
        shades = [table.shades.get((i, j)) for j in range(len(row))]
        fills = [
            ""
            if shade is None
            else f' style="background:{palette.hex_code(palette.shade_colour(shade))};color:#000"'
            for shade in shades
        ]
        rows.append(
            "".join(
                f'<td class="{kind}"{fill}>{text(cell)}</td>'
                for cell, kind, fill in zip(row, classes, fills, strict=True)
            )
            + bar
        )
    return f'<div class="scroll"><table>{"".join(f"<tr>{row}</tr>" for row in rows)}</table></div>'


def _panel(plot: Block) -> str:
    title = f"<h4>{text(plot.bars.title)}</h4>" if isinstance(plot, Table) and plot.bars else ""
    return f"<div>{title}{_block(plot)}</div>"


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"<h3>{text(block.text)}</h3>"
        case Prose():
            return f"<p>{text(block.text)}</p>"
        case Table():
            return _table(block)
        case Chart():
            return f"<figure><h4>{text(block.title)}</h4>{chart_svg(block)}</figure>"
        case Panels():
            return f'<div class="panels">{"".join(map(_panel, block.plots))}</div>'
    return "<pre>" + escape("\n".join(draw_block(block, Screen(width=120)))) + "</pre>"


def document(title: str, sections: dict[str, list[Page]]) -> str:
    style = files(__name__).joinpath("report.css").read_text()
    links = "".join(f'<a href="#{name.lower()}">{name}</a>' for name in sections)
    body = []
    for name, pages in sections.items():
        parts = [
            part
            for page in pages
            for part in [
                *(f'<p class="warning">{text(w)}</p>' for w in page.warnings),
                *map(_block, page.blocks),
            ]
        ]
        body.append(
            f'<section id="{name.lower()}"><h2>{name}</h2>\n' + "\n".join(parts) + "</section>"
        )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><meta '
        f'http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, '
        f'initial-scale=1"><title>{text(title)}</title><style>{style}</style></head>\n'
        f"<body><h1>{text(title)}</h1><nav>{links}</nav>\n" + "\n".join(body) + "</body></html>\n"
    )
