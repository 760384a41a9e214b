"""Draw a tree from the top down or, if that is too wide, as an outline."""

import textwrap
from collections import defaultdict

from forestcli.view import palette
from forestcli.view.page import Box, Diagram
from forestcli.view.r_format import justified
from forestcli.view.screen import Screen, padded, printable, shortened, width_of
from forestcli.view.tree_layout import box_centres

_QUESTION_WIDTHS = (40, 24, 16)
_LONGEST_BOX_LINE, _MOST_QUESTION_LINES = 22, 4


def _fill(box: Box) -> str:
    return f"#000000 on {palette.box_hex(box)}"


def _box_lines(box: Box, is_root: bool, screen: Screen) -> list[str]:
    texts = [shortened(line, _LONGEST_BOX_LINE) for line in box.lines]
    inner = max(map(width_of, texts))

    def edge(left: str, joint: str, right: str) -> str:
        before = (inner + 2) // 2 - 1
        return screen.paint(left + "─" * before + joint + "─" * (inner - before - 1) + right, "dim")

    end = "…" if box.hidden else "─"
    side = screen.paint("│", "dim")
    body = [side + screen.paint(padded(text, inner, "^"), _fill(box)) + side for text in texts]
    return [
        edge("╭", "─" if is_root else "┴", "╮"),
        *body,
        edge("╰", "┬" if box.children else end, "╯"),
    ]


def _fork(reach: int, screen: Screen) -> str:
    return screen.paint(
        "┌" + "yes".center(reach - 1, "─") + "┴" + "no".center(reach - 1, "─") + "┐", "dim"
    )


def _top_down(boxes: list[Box], question_width: int, screen: Screen) -> list[str] | None:
    questions = [
        textwrap.wrap(printable(boxes[b.children[0]].condition), question_width)
        if b.children
        else []
        for b in boxes
    ]
    drawn = [_box_lines(box, index == 0, screen) for index, box in enumerate(boxes)]
    widths = [
        max(map(width_of, lines + question))
        for lines, question in zip(drawn, questions, strict=True)
    ]
    centres, depths, total = box_centres(boxes, widths)
    if total > screen.width or max(map(len, questions)) > _MOST_QUESTION_LINES:
        return None
    lines: list[str] = []
    for depth in range(max(depths) + 1):
        level = [index for index in range(len(boxes)) if depths[index] == depth]
        tallest = max(len(questions[index]) for index in level)
        rows: defaultdict[int, str] = defaultdict(str)
        for index in level:
            parts = drawn[index] + [screen.paint(line, "bold") for line in questions[index]]
            if children := boxes[index].children:
                parts += [screen.paint("│", "dim")] * (tallest - len(questions[index]))
                parts.append(_fork(centres[children[1]] - centres[index], screen))
            for row, part in enumerate(parts):
                rows[row] = padded(rows[row], centres[index] - width_of(part) // 2) + part
        lines += rows.values()
    return lines


def _outline(boxes: list[Box], screen: Screen) -> list[str]:
    stems = {0: ("", "")}  # what stands before a node's first line, and before all below it
    for index, box in enumerate(boxes):
        for child, (joint, rest) in zip(box.children, (("├ ", "│ "), ("└ ", "  ")), strict=False):
            stems[child] = stems[index][1] + joint, stems[index][1] + rest
    columns = [
        justified([shortened(text, screen.width // 5) for text in texts])
        for texts in zip(*(box.lines for box in boxes), strict=True)
    ]
    facts = [f" {'  '.join(cells)} " for cells in zip(*columns, strict=True)]
    longest = max(
        len(stems[index][0]) + width_of(printable(box.condition)) for index, box in enumerate(boxes)
    )
    room = min(max(longest, 8), screen.width - width_of(facts[0]) - 3)
    lines: list[str] = []
    for index, box in enumerate(boxes):
        stem, below = stems[index]
        first, *wrapped = textwrap.wrap(
            printable(box.condition or "all rows"), max(room - len(stem), 12)
        )
        end = " …" if box.hidden else " *"
        mark = "" if box.children else end
        lines.append(
            f"{padded(screen.paint(stem, 'dim') + first, room)} "
            f"{screen.paint(facts[index], _fill(box))}{mark}"
        )
        lines += [screen.paint(below, "dim") + line for line in wrapped]
    return [line.rstrip() for line in lines]


def draw_diagram(diagram: Diagram, screen: Screen) -> list[str]:
    attempts = (
        _top_down(diagram.boxes, width, screen)
        for width in _QUESTION_WIDTHS
        if len(diagram.boxes) < 500
    )
    lines = next(filter(None, attempts), None) or _outline(diagram.boxes, screen)
    legend = textwrap.wrap(printable(diagram.legend), screen.width)
    return [screen.paint(printable(diagram.title), "bold"), *legend, "", *lines]
