"""Shapes, and the inertia of each as a uniform solid. Sizes are formulas, so the inertia follows them exactly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from pendula.algebra.calculus import Matrix
from pendula.algebra.graph import ZERO, Node, total
from pendula.model.frames import ORIGIN, Vector

Outline = Sequence[Sequence[Node]]

SOLIDS = {  # with what their `size` holds
    "sphere": ("r",), "box": ("x", "y", "z"), "cylinder": ("r", "h"), "cone": ("r", "h"), "torus": ("R", "r"),
    "prism": ("h",), "lathe": (),
}  # fmt: skip
OUTLINED = ("prism", "lathe")
SWEPT = {"curve": 1, "surface": 2}  # with how many running variables
SPANNING = ("rod", "spring", "string", "arrow")


@dataclass(frozen=True, eq=False)
class Shape:
    """A solid lies along z, with its centroid at the origin; a cone points up. Only `ends` are in the world."""

    kind: str
    size: Vector = ()  # for a curve or what spans two points, its radius if one was given
    outline: Outline = ()  # closed, with the first corner again at the end: (x, y) for a prism, (r, z) for a lathe
    path: Vector = ()
    over: Mapping[str, Vector] = field(
        default_factory=dict
    )  # each running variable's first and last value
    ends: Sequence[Vector] = ()
    length: Vector = ()  # a string's, if one was given. It sags when its ends are nearer than that.

    @property
    def formulas(self) -> list[Node]:
        rows = [self.size, *self.outline, self.path, *self.over.values(), *self.ends, self.length]
        return [each for row in rows for each in row]


def closed(kind: str, outline: Outline) -> Outline:
    """A lathe's outline is closed by way of its axis, unless it ends where it began."""
    if list(outline[0]) == list(outline[-1]):
        return outline
    feet = [(ZERO, outline[-1][1]), (ZERO, outline[0][1])] if kind == "lathe" else []
    return [*outline, *feet, outline[0]]


def centred(kind: str, outline: Outline) -> Outline:
    """Moved so that its solid's centroid is the origin."""
    across, up = _mean(kind, outline, 1, 0) if kind == "prism" else ZERO, _mean(kind, outline, 0, 1)
    return [(x - across, y - up) for x, y in outline]


def unit_inertia(shape: Shape) -> Matrix:
    """About the centroid, for a mass of 1."""
    xy, squares = ZERO, list(ORIGIN)  # the means of x·y, and of x², y² and z²
    match shape.kind, [each * each for each in shape.size]:
        case "sphere", [r2]:
            squares = [r2 / 5] * 3
        case "box", sides:
            squares = [each / 12 for each in sides]
        case "cylinder", [r2, h2]:
            squares = [r2 / 4, r2 / 4, h2 / 12]
        case "cone", [r2, h2]:
            squares = [0.15 * r2, 0.15 * r2, 0.0375 * h2]
        case "torus", [ring2, r2]:
            squares = [ring2 / 2 + 0.375 * r2] * 2 + [r2 / 4]
        case "prism", [h2]:
            xx, xy, yy = (_mean("prism", shape.outline, i, 2 - i) for i in (2, 1, 0))
            squares = [xx, yy, h2 / 12]
        case "lathe", _:
            squares = [_mean("lathe", shape.outline, 2, 0) / 2] * 2 + [
                _mean("lathe", shape.outline, 0, 2)
            ]
    xx, yy, zz = squares
    return [[yy + zz, -xy, ZERO], [-xy, xx + zz, ZERO], [ZERO, ZERO, xx + yy]]


def _mean(kind: str, outline: Outline, across: int, up: int) -> Node:
    """Of these powers of the outline's two coordinates, through the solid. A lathe's rings weigh by their radius."""
    weight = int(kind == "lathe")
    return moment(outline, across + weight, up) / moment(outline, weight, 0)


def moment(outline: Outline, across: int, up: int) -> Node:
    """∫ x^across · y^up dx dy inside, by Green's theorem. Boole's rule is exact along an edge up to the fifth power."""
    weights = (7, 32, 12, 32, 7)
    return total(
        weight
        * (y1 - y0)
        * (x0 + k / 4 * (x1 - x0)) ** (across + 1)
        * (y0 + k / 4 * (y1 - y0)) ** up
        for (x0, y0), (x1, y1) in pairwise(outline)
        for k, weight in enumerate(weights)
    ) / (90 * (across + 1))
