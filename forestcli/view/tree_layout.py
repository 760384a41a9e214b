"""Place a tree's boxes so that each level is as narrow as it can be."""

from collections.abc import Sequence

from forestcli.view.page import Box

_LEAST_REACH = 5  # from a parent's centre to a child's: room for "yes"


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
