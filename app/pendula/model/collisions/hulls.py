"""Which corners of an outline can touch a plane: those of its convex hull."""

from collections.abc import Sequence

from pendula.algebra.graph import Node
from pendula.model.shapes import Outline

Corner = tuple[Node, Node]


def outer_corners(outline: Outline) -> list[Corner]:
    """List the corners of the convex hull of an `outline`, by Andrew's monotone chain.

    If it has formulas in it, any corner may come to be on the hull, and so each is listed once.
    """
    corners = list(dict.fromkeys((x, y) for x, y in outline))
    if any(part.op != "number" for corner in corners for part in corner):
        return corners
    ordered = sorted(corners, key=lambda corner: (corner[0].value, corner[1].value))
    on_hull = {*_left_turns(ordered), *_left_turns(ordered[::-1])}
    return [corner for corner in corners if corner in on_hull]


def _left_turns(corners: Sequence[Corner]) -> list[Corner]:
    """Go through sorted `corners`, and keep those at which the way turns left."""
    chain: list[Corner] = []
    for corner in corners:
        while len(chain) > 1 and not _turns_left(chain[-2], chain[-1], corner):
            chain.pop()
        chain.append(corner)
    return chain


def _turns_left(*corners: Corner) -> bool:
    before, at, after = (complex(x.value, y.value) for x, y in corners)
    return ((at - before).conjugate() * (after - at)).imag > 0
