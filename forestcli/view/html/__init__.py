"""Pages as self-contained HTML: a whole document, or a fragment for a notebook."""

from collections.abc import Iterable
from importlib.resources import files

from forestcli.view import palette
from forestcli.view.extents import bar_spans, extent
from forestcli.view.html.charts import chart_svg, diagram_svg, heat_map_svg, swarm_svg, text
from forestcli.view.page import (
    Axis,
    Bars,
    Block,
    Chart,
    Diagram,
    Heading,
    HeatMap,
    Listing,
    Page,
    Panels,
    Prose,
    Swarm,
    Table,
)
from forestcli.view.ticks import inner_ticks

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def _bar_cells(bars: Bars) -> list[str]:
    _, starts, ends, errors = bar_spans(bars)
    low, high = extent(starts, ends - errors, ends + errors)

    def span(start: float, end: float) -> str:
        left, width = min(start, end) - low, abs(end - start)
        return f"left:{left / (high - low):.1%};width:{width / (high - low):.1%}"

    cells = []
    for start, end, error in zip(starts, ends, errors, strict=True):
        bar = f'<b style="{span(start, end)};background:{palette.bar_hex(start, end)}"></b>'
        if bars.around is not None:
            colour = f"color:{palette.bar_hex(start, end)}"
            bar = (
                f'<u style="{span(start, start)}"></u><i style="{span(start, end)};{colour}"></i>'
                f'<b class="dot" style="{span(end, end)};{colour}"></b>'
            )
        if bars.figures:
            bar += f'<em style="{span(max(start, end), max(start, end))}">'
            bar += f"{palette.bar_arrow(start, end)}</em>"
        whisker = f'<i style="{span(end - error, end + error)}"></i>' if error else ""
        cells.append(f'<td class="bar"><div>{bar}{whisker}</div></td>')
    return cells


def _axis_cell(bars: Bars) -> str:
    """Dots do not start from zero, so they cannot be read without it."""
    _, starts, ends, _ = bar_spans(bars)
    low, high = extent(starts, ends)
    ticks = inner_ticks(Axis(""), low, high, 2)
    labels = "".join(
        f'<small style="left:{(at - low) / (high - low):.1%}">{words}</small>'
        for at, words in ticks[:: len(ticks) // 4 + 1]
    )
    return f'<td class="bar"><div>{labels}</div></td>'


def _cell(tag: str, words: str, align: str, shade: float | None = None) -> str:
    fill = "" if shade is None else f' style="background:{palette.shade_hex(shade)};color:#000"'
    return f'<{tag} class="{"number" if align == ">" else "words"}"{fill}>{text(words)}</{tag}>'


def _table(table: Table) -> str:
    heads = [_cell("th", *head) for head in zip(table.heads, table.align, strict=False)]
    rows = [
        [_cell("td", cell, table.align[j], table.shades.get((i, j))) for j, cell in enumerate(row)]
        for i, row in enumerate(table.rows)
    ]
    if table.bars:
        heads.append(_cell("th", table.bars.label, "<"))
        for row, bar in zip(rows, _bar_cells(table.bars), strict=True):
            row.append(bar)
        if table.bars.around is not None:
            rows.append([f'<td colspan="{len(table.align)}"></td>', _axis_cell(table.bars)])
    if table.heads:
        rows.insert(0, heads)
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<div class="scroll"><table>{body}</table></div>'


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
        case HeatMap():
            return f"<figure><h4>{text(block.title)}</h4>{heat_map_svg(block)}</figure>"
        case Swarm():
            return f'<h4>{text(block.title)}</h4><div class="scroll">{swarm_svg(block)}</div>'
        case Diagram():
            legend = f"<p>{text(block.legend)}</p>" if block.legend else ""
            drawn = f'<div class="scroll">{diagram_svg(block)}</div>'
            return f'<div class="whole"><h4>{text(block.title)}</h4>{legend}{drawn}</div>'
        case Panels():
            title = f"<h3>{text(block.title)}</h3>" if block.title else ""
            return f'{title}<div class="panels">{"".join(map(_panel, block.plots))}</div>'
        case Listing():
            lines = ("".join(text(words) for words, _ in line) for line in block.lines)
            return "<pre>" + "\n".join(lines) + "</pre>"


def _style(*names: str) -> str:
    return f"<style>{''.join(files(__name__).joinpath(name).read_text() for name in names)}</style>"


def _page(page: Page) -> str:
    parts = list(map(_block, page.blocks))
    parts += [f'<p class="warning">{text(warning)}</p>' for warning in page.warnings]
    if page.figures:
        figures = "".join(
            f"<div><strong>{text(figure.value)}</strong> {text(figure.label)} "
            f"<small>Against {text(figure.against)}</small></div>"
            for figure in page.figures
        )
        parts.append(f'<div class="figures">{figures}</div>')
    return f'<div class="{page.style}">' + "\n".join(parts) + "</div>"


def fragment(blocks: Iterable[Block]) -> str:
    """For a notebook. It has no scripts, and its styles reach nothing outside it."""
    # The other classes stop Jupyter from reading users' dollar signs as mathematics.
    classes = "forestcli tex2jax_ignore mathjax_ignore"
    parts = "\n".join(map(_block, blocks))
    return f'<div class="{classes}">{_style("blocks.css")}{parts}</div>'


def document(title: str, subtitle: str, sections: dict[str, list[Page]]) -> str:
    style, links, body = _style("report.css", "blocks.css"), [], []
    for name, pages in sections.items():
        anchor, parts = name.lower().replace(" ", "-"), "\n".join(map(_page, pages))
        links.append(f'<a href="#{anchor}">{name}</a>')
        body.append(f'<section id="{anchor}"><h2>{name}</h2>\n{parts}</section>')
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><meta '
        f'http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, '
        f'initial-scale=1"><title>{text(title)}</title>{style}</head>\n'
        f'<body class="forestcli"><header><h1>{text(title)}</h1><p>{text(subtitle)}</p>'
        f"<nav>{''.join(links)}</nav></header>\n" + "\n".join(body) + "</body></html>\n"
    )
