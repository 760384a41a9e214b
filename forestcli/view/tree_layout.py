"""Place a tree's boxes so that each level is as narrow as it can be."""

import textwrap
from collections.abc import Sequence

from forestcli.view.page import Box
from forestcli.view.screen import shortened, width_of

_LEAST_REACH = 5  # from a parent's centre to a child's: room for "yes"
_LONGEST_LINE = 28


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


def box_text(box: Box) -> list[str]:
    """For a picture, where each box holds the condition that leads to it."""
    lines = textwrap.wrap(shortened(box.condition, 2 * _LONGEST_LINE), _LONGEST_LINE)
    lines += [shortened(line, _LONGEST_LINE) for line in box.lines]
    return [*lines, "..."] if box.hidden else lines


def picture_layout(boxes: Sequence[Box]) -> tuple[list[int], list[int], int]:
    return box_centres(boxes, [max(map(width_of, box_text(box))) + 2 for box in boxes])
