"""The convex polygon that is the cross-section of a box or a prism, and where it is in a plane."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from pendula.algebra.graph import ONE, ZERO, Node, Operand, largest, split_sign, total, where
from pendula.errors import InputError, quoted
from pendula.model.collisions.features import greatest, looked_up
from pendula.model.collisions.pair import Pair, Solid
from pendula.model.frames import Vector

MAX_COLLIDING_CORNERS = 32  # of a prism. A pair's formulas grow as the product of their corners.
_FLUSH = 1e-12  # thicknesses that overlap by less than this fraction of themselves only brush
_HOW_TO_LIE_SQUARE = {
    "box": "Turn it only about that plane's normal.",
    "prism": 'Its outline is in the plane "xz" if it has rotation = ["x", "90deg"].',
    "cylinder": 'It does if it has shape = "disc".',
}


@dataclass(frozen=True)
class Vector2:
    """A vector in a plane. One of length 1 also stands for the rotation that takes (1, 0) to it."""

    x: Node
    y: Node

    def __add__(self, other: Vector2) -> Vector2:
        return Vector2(self.x + other.x, self.y + other.y)

    def __sub__(self, other: Vector2) -> Vector2:
        return Vector2(self.x - other.x, self.y - other.y)

    def __neg__(self) -> Vector2:
        return Vector2(-self.x, -self.y)

    def __mul__(self, factor: Operand) -> Vector2:
        return Vector2(self.x * factor, self.y * factor)

    @property
    def length(self) -> Node:
        """Its length."""
        return self.dot(self) ** 0.5

    @property
    def to_the_right(self) -> Vector2:
        """The same, turned clockwise by a right angle."""
        return Vector2(self.y, -self.x)

    def dot(self, other: Vector2) -> Node:
        """Make its dot product with an `other`."""
        return self.x * other.x + self.y * other.y

    def cross(self, other: Vector2) -> Node:
        """Make its cross product with an `other`, which is positive if that points to its left."""
        return self.x * other.y - self.y * other.x

    def turned(self, rotation: Vector2) -> Vector2:
        """Return it turned by a `rotation`."""
        x = rotation.x * self.x - rotation.y * self.y
        return Vector2(x, rotation.y * self.x + rotation.x * self.y)

    def turned_back(self, rotation: Vector2) -> Vector2:
        """Return it turned by the inverse of a `rotation`."""
        return Vector2(rotation.dot(self), rotation.cross(self))

    def mapped(self, function: Callable[[Node], Node]) -> Vector2:
        """Return it with a `function` applied to each component."""
        return Vector2(function(self.x), function(self.y))


def either(condition: Node, yes: Vector2, no: Vector2) -> Vector2:
    """Make the vector that is `yes` where a `condition` holds, and `no` elsewhere."""
    return Vector2(where(condition, yes.x, no.x), where(condition, yes.y, no.y))


class Edge(NamedTuple):
    """One side of a polygon, which runs anticlockwise round it.

    Attributes:
        start: Its first corner.
        end: Its last corner.
        tangent: The unit vector from the first to the last.
        length: The distance between them.
        before: The tangent of the edge before it.
        after: The tangent of the edge after it.
    """

    start: Vector2
    end: Vector2
    tangent: Vector2
    length: Node
    before: Vector2
    after: Vector2

    @property
    def normal(self) -> Vector2:
        """The unit vector that points out of the polygon."""
        return self.tangent.to_the_right

    def height_of(self, point: Vector2) -> Node:
        """Make the distance by which a `point` is outside its line."""
        return self.normal.dot(point) - self.normal.dot(self.start)


def _combined(edges: Sequence[Edge], choose: Callable[[Sequence[Node]], Node]) -> Edge:
    """Make the edge whose every number is what `choose` makes of that number in all the `edges`."""

    def vector(options: Sequence[Vector2]) -> Vector2:
        return Vector2(choose([one.x for one in options]), choose([one.y for one in options]))

    starts, ends, tangents, lengths, befores, afters = zip(*edges, strict=True)
    return Edge(
        vector(starts),
        vector(ends),
        vector(tangents),
        choose(lengths),
        vector(befores),
        vector(afters),
    )


def either_edge(condition: Node, yes: Edge, no: Edge) -> Edge:
    """Make the edge that is `yes` where a `condition` holds, and `no` elsewhere."""
    return _combined([yes, no], lambda options: where(condition, *options))


class Polygon:
    """A convex polygon, with these `corners` in anticlockwise order."""

    def __init__(self, corners: Sequence[Vector2]) -> None:
        self.corners = corners

    def _sides(self) -> list[tuple[Vector2, Node]]:
        """List the tangent and the length of each edge."""
        sides = [end - start for start, end in pairwise([*self.corners, self.corners[0]])]
        return [(side * (1 / side.length), side.length) for side in sides]

    @cached_property
    def edges(self) -> list[Edge]:
        """Its edges, each of which starts at the corner with the same index."""
        tangents, lengths = zip(*self._sides(), strict=True)
        edges = []
        for index, corner in enumerate(self.corners):
            following = (index + 1) % len(self.corners)
            neighbours = (tangents[index - 1], tangents[following])
            end = self.corners[following]
            edges.append(Edge(corner, end, tangents[index], lengths[index], *neighbours))
        return edges

    @cached_property
    def size(self) -> Node:
        """The length of its longest edge."""
        return largest(dict.fromkeys(edge.length for edge in self.edges))

    def edge_at(self, index: Node) -> Edge:
        """Look up the edge with this `index`."""
        return _combined(self.edges, lambda table: looked_up(index, table))

    def index_facing(self, direction: Vector2) -> Node:
        """Make the index of the edge whose normal is nearest to a `direction`."""
        return greatest([edge.normal.dot(direction) for edge in self.edges]).place

    def reach(self, direction: Vector2) -> Node:
        """Make how far it extends from its origin along a unit `direction`."""
        return largest(corner.dot(direction) for corner in self.corners)


class Rectangle(Polygon):
    """A polygon of this `width` and `height`, whose symmetry makes its formulas shorter."""

    def __init__(self, width: Node, height: Node) -> None:
        self._width = width
        self._height = height
        self._half = Vector2(width, height) * 0.5
        mirrored = Vector2(self._half.x, -self._half.y)
        super().__init__([self._half, -mirrored, -self._half, mirrored])

    def _sides(self) -> list[tuple[Vector2, Node]]:
        right = Vector2(ONE, ZERO)
        up = Vector2(ZERO, ONE)
        return [
            (-right, self._width),
            (-up, self._height),
            (right, self._width),
            (up, self._height),
        ]

    def reach(self, direction: Vector2) -> Node:
        """Make how far it extends from its centre along a unit `direction`."""
        # Without their signs, opposite directions share one formula.
        return self._half.dot(direction.mapped(lambda part: abs(split_sign(part)[1])))


def cross_section(solid: Solid, axis: int, handedness: Node = ONE) -> Polygon:
    """Give the polygon that is a box's or a prism's section across one of its own axes.

    Args:
        solid: The box or the prism.
        axis: That axis: 0, 1 or 2. The polygon's x and y are the two that follow it.
        handedness: -1 to see it from the other side, which reverses its y.

    Raises:
        InputError: If it has too many corners.
    """
    shape = solid.shape
    if shape.kind == "box":
        return Rectangle(shape.size[(axis + 1) % 3], shape.size[(axis + 2) % 3])
    closed = [Vector2(x, y * handedness) for x, y in shape.outline]
    corners = closed[:-1]
    if len(corners) > MAX_COLLIDING_CORNERS:
        raise InputError(
            f"{quoted(solid.name)} has {len(corners)} corners, "
            f"and the limit for that is {MAX_COLLIDING_CORNERS}."
        )
    is_anticlockwise = total(start.cross(end) for start, end in pairwise(closed)) > 0
    ways_round = zip(corners, reversed(corners), strict=True)
    return Polygon([either(is_anticlockwise, *choices) for choices in ways_round])


def half_thickness(solid: Solid, axis: int) -> Node:
    """Return half the length of a `solid` along its own `axis`, which is z unless it is a box."""
    return 0.5 * solid.shape.size[axis if solid.shape.kind == "box" else -1]


class Placed(NamedTuple):
    """A solid that lies square to a `Plane`.

    Attributes:
        solid: The solid.
        axis: Which of its own axes is across the plane.
        handedness: 1 if that points along the plane's normal, and -1 if against it.
        rotation: From the axes of its cross-section to the plane's.
    """

    solid: Solid
    axis: int
    handedness: Node
    rotation: Vector2

    @property
    def polygon(self) -> Polygon:
        """Its cross-section, if it is a box or a prism."""
        return cross_section(self.solid, self.axis, self.handedness)


class Plane:
    """The plane in which both solids of a `pair` move, and to which both lie square.

    Attributes:
        first: The first solid's place in it.
        second: The second's.
        offset: The first's origin less the second's, in the plane.
        is_shared: The condition, on the values alone, that their thicknesses overlap.

    Raises:
        InputError: If there is no such plane.
    """

    def __init__(self, pair: Pair) -> None:
        if not pair.planar_axes:
            raise InputError(
                'they must stay in one plane, as bodies with moves = "xz" do. That plane '
                "must be at right angles to x, y or z."
            )
        for self._normal in pair.planar_axes:
            first = self._placed(pair.first)
            second = self._placed(pair.second)
            if first and second:
                break
        else:
            askew = pair.second if first else pair.first
            advice = _HOW_TO_LIE_SQUARE[askew.shape.kind]
            raise InputError(
                f"{quoted(askew.name)} must lie square to the plane in which they move. {advice}"
            )
        self.first = first
        self.second = second
        self.offset = self._components(pair.offset)
        room = half_thickness(pair.first, first.axis) + half_thickness(pair.second, second.axis)
        self.is_shared = abs(pair.offset[self._normal]) < (1 - _FLUSH) * room

    def _components(self, vector: Vector) -> Vector2:
        return Vector2(vector[(self._normal + 1) % 3], vector[(self._normal + 2) % 3])

    def _placed(self, solid: Solid) -> Placed | None:
        """Describe a `solid` in this plane, or return None if it does not lie square to that."""
        for axis in range(3) if solid.shape.kind == "box" else [2]:
            direction = solid.axis(axis)
            if self._components(direction) == Vector2(ZERO, ZERO):
                rotation = self._components(solid.axis((axis + 1) % 3))
                return Placed(solid, axis, direction[self._normal], rotation)
        return None

    def in_world_axes(self, vector: Vector2) -> list[Node]:
        """Return the world's components of a `vector` in this plane."""
        components = [ZERO, vector.x, vector.y]
        return [components[(index - self._normal) % 3] for index in range(3)]

    def arm_to(self, point: Vector2, pair: Pair) -> list[Node]:
        """Give the arm from the first origin of the `pair` to a `point` that is measured from it.

        Across the plane, it ends in the middle of the thickness that the solids share.
        """
        own = half_thickness(pair.first, self.first.axis)
        other = half_thickness(pair.second, self.second.axis)
        centre = -pair.offset[self._normal]
        arm = self.in_world_axes(point)
        # The shared thickness runs from -min(own, other - centre) to min(own, other + centre).
        low = where(own < other - centre, own, other - centre)
        high = where(own < other + centre, own, other + centre)
        arm[self._normal] = 0.5 * (high - low)
        return arm
