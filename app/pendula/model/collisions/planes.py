"""Solids on a plane, which is the second of each pair.

A solid touches a plane at its lowest points, so each function here lists the points that can be
lowest. "Up" is the plane's normal, and heights are along that.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from pendula.algebra.graph import ZERO, Node, dot
from pendula.model.collisions.pair import Pair
from pendula.model.frames import Vector, added, scaled
from pendula.model.system import Contact


class LowPoint(NamedTuple):
    """A point of a solid: its `arm` from the origin in the world's axes, and its `height` above."""

    arm: Vector
    height: Node


def sphere_on_plane(pair: Pair) -> list[Contact]:
    """Give the one point of this `pair`."""
    (radius,) = pair.first.shape.size
    return contacts_at(pair, [LowPoint(scaled(pair.second.axis(2), -radius), -radius)])


def box_on_plane(pair: Pair) -> list[Contact]:
    """Give the corners of the box in this `pair`."""
    corners = product(*[(-0.5 * side, 0.5 * side) for side in pair.first.shape.size])
    return contacts_at(pair, [_fixed_point(pair, corner) for corner in corners])


def _fixed_point(pair: Pair, point: Vector) -> LowPoint:
    """Describe a `point` that is given in the solid's own axes."""
    up = pair.first.in_own_axes(pair.second.axis(2))
    return LowPoint(pair.first.in_world_axes(point), dot(up, point))


def contacts_at(pair: Pair, points: Sequence[LowPoint]) -> list[Contact]:
    """Make the contacts of a `pair` at these `points`, with one for any that move alike."""
    alike = defaultdict(list)
    for point in points:
        alike[point.height, *_contact_at(pair, point).slip].append(point.arm)
    merged = [LowPoint(_mean(arms), height) for (height, *_), arms in alike.items()]
    up = pair.second.axis(2)
    moving = [point for point in merged if dot(up, pair.velocity_at(point.arm)) is not ZERO]
    return [_contact_at(pair, point) for point in moving]


def _contact_at(pair: Pair, point: LowPoint) -> Contact:
    *tangents, up = map(pair.second.axis, range(3))
    return pair.contact(point.arm, up, dot(up, pair.offset) + point.height, tangents=tangents)


def _mean(vectors: Sequence[Vector]) -> list[Node]:
    return scaled(added(*vectors), 1 / len(vectors))
