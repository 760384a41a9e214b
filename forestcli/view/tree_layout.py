"""Place a tree's boxes so that each level is as narrow as it can be."""

import textwrap
from collections.abc import Sequence
from itertools import accumulate

from forestcli.view.page import Box
from forestcli.view.screen import printable, width_of

_LINES_BETWEEN = 3
_LEAST_REACH = 5  # from a parent's centre to a child's: room for "yes"
_LONGEST_LINE, _MOST_LINES = 28, 24


def box_centres(boxes: Sequence[Box], widths: Sequence[int]) -> tuple[list[int], list[int], int]:
    """Each box's centre column and depth, and the total width. Boxes are in preorder."""
    # Per subtree and depth, how far it extends either side of its root's centre.
    outlines: dict[int, list[tuple[int, int]]] = {}
    reaches = [0] * len(boxes)
    for index in reversed(range(len(boxes))):
        outlines[index] = [(-(widths[index] // 2), (widths[index] - 1) // 2)]
        if boxes[index].children:
            left, right = (outlines.pop(child) for child in boxes[index].children)
            apart = max(a[1] - b[0] + 2 for a, b in zip(left, right, strict=False))
            reaches[index] = reach = max((apart + 1) // 2, _LEAST_REACH)
            for level in range(max(len(left), len(right))):
                edges = [
                    edge + shift
                    for side, shift in ((left, -reach), (right, reach))
                    if level < len(side)
                    for edge in side[level]
                ]
                outlines[index].append((min(edges), max(edges)))
    centres, depths = [-min(low for low, _ in outlines[0])] * len(boxes), [0] * len(boxes)
    for index, box in enumerate(boxes):
        for child, direction in zip(box.children, (-1, 1), strict=False):
            centres[child] = centres[index] + direction * reaches[index]
            depths[child] = depths[index] + 1
    return centres, depths, centres[0] + max(high for _, high in outlines[0]) + 1


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(printable(text), _LONGEST_LINE, break_on_hyphens=False)


def box_text(box: Box) -> list[str]:
    """For a picture, where each box holds the condition that leads to it."""
    lines = _wrapped(box.condition)
    if len(lines) > _MOST_LINES:  # only a list of hundreds of levels is this long
        shown = " ".join(lines[:_MOST_LINES]).rpartition(", ")[0]
        if more := printable(box.condition).count(", ") - shown.count(", "):
            lines = _wrapped(f"{shown} and {more:,} more")
    lines += [part for line in box.lines for part in _wrapped(line)]
    return [*lines, "..."] if box.hidden else lines


def level_tops(boxes: Sequence[Box], depths: Sequence[int]) -> list[int]:
    """In lines of text: where each level starts, and then where the last one ends."""
    heights = [0] * (max(depths) + 1)
    for box, depth in zip(boxes, depths, strict=True):
        heights[depth] = max(heights[depth], len(box_text(box)) + _LINES_BETWEEN)
    return [0, *accumulate(heights)]


def picture_layout(boxes: Sequence[Box]) -> tuple[list[int], list[int], int]:
    return box_centres(boxes, [max(map(width_of, box_text(box)), default=0) + 3 for box in boxes])
