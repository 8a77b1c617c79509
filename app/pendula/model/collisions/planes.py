"""Solids on a plane, which is the second of each pair. Those with rims are in rims.py.

A solid touches a plane at its lowest points, so each function here lists the points that can be
lowest. "Up" is the plane's normal, and heights are along that.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from pendula.algebra.formula_lists import added, scaled, subtracted
from pendula.algebra.graph import ZERO, Node, dot, largest, total, where
from pendula.model.collisions.hulls import outer_corners
from pendula.model.collisions.pair import Pair, length_of
from pendula.model.frames import Vector
from pendula.model.system import Contact, Feature

_LEVEL = 1e-12  # heights that differ by less than this fraction of a solid's size are equal


class LowPoint(NamedTuple):
    """A point of a solid that may touch a plane.

    Attributes:
        arm: From the solid's origin to it, in the world's axes.
        height: How far it is above that origin, along the plane's normal.
        feature: Which piece of those formulas holds, if they are smooth only piece by piece.
    """

    arm: Vector
    height: Node
    feature: Feature | None = None


def sphere_on_plane(pair: Pair) -> list[Contact]:
    """Give the one point of this `pair`."""
    (radius,) = pair.first.shape.size
    return contacts_at(pair, [point_below(pair, ZERO, radius)])


def capsule_on_plane(pair: Pair) -> list[Contact]:
    """Give the lowest point of each cap of the capsule in this `pair`."""
    radius, length = pair.first.shape.size
    caps = _ends(length, own_up(pair)[2])
    return contacts_at(pair, [point_below(pair, along, radius) for along in caps])


def ellipsoid_on_plane(pair: Pair) -> list[Contact]:
    """Give the one point of this `pair`. With the semi-axes in a diagonal S, it is -S²u / |S u|."""
    semi_axes = pair.first.shape.size
    stretched = [size * up for size, up in zip(semi_axes, own_up(pair), strict=True)]
    depth = length_of(stretched)
    direction = [size * part for size, part in zip(semi_axes, stretched, strict=True)]
    arm = pair.first.in_world_axes(scaled(direction, -1 / depth))
    return contacts_at(pair, [LowPoint(arm, -depth)])


def box_on_plane(pair: Pair) -> list[Contact]:
    """Give the corners of the box in this `pair`."""
    corners = product(*map(_ends, pair.first.shape.size, own_up(pair)))
    return contacts_at(pair, [_fixed_point(pair, corner) for corner in corners])


def prism_on_plane(pair: Pair) -> list[Contact]:
    """Give the corners of the prism in this `pair`, without any that lie in a hollow."""
    shape = pair.first.shape
    faces = _ends(shape.size[0], own_up(pair)[2])
    corners = [(x, y, z) for x, y in outer_corners(shape.outline) for z in faces]
    return contacts_at(pair, [_fixed_point(pair, corner) for corner in corners])


def own_up(pair: Pair) -> list[Node]:
    """Return the normal of the plane in a `pair`, in the solid's own axes."""
    return pair.first.in_own_axes(pair.second.axis(2))


def point_below(pair: Pair, along: Node, depth: Node) -> LowPoint:
    """Describe the point at a `depth` below the solid's own (0, 0, `along`), in this `pair`."""
    arm = subtracted(scaled(pair.first.axis(2), along), scaled(pair.second.axis(2), depth))
    return LowPoint(arm, along * own_up(pair)[2] - depth)


def _fixed_point(pair: Pair, point: Vector) -> LowPoint:
    """Describe a `point` that is given in the solid's own axes."""
    return LowPoint(pair.first.in_world_axes(point), dot(own_up(pair), point))


def _ends(length: Node, slope: Node) -> list[Node]:
    """List the ends of a centred `length` that can be the lower. It rises at this `slope`."""
    if slope.value == 0:  # as it is for any formula
        return [-0.5 * length, 0.5 * length]
    return [-0.5 * length if slope.value > 0 else 0.5 * length]


def lowest_of(points: Sequence[LowPoint]) -> LowPoint:
    """Return the lowest of some `points` whose heights never change, or the mean of equals."""
    depth = largest(-point.height for point in points)
    size = largest(length_of(point.arm) for point in points)
    weights = [where(point.height + depth < _LEVEL * size, 1, 0) for point in points]
    arms = [scaled(point.arm, weight) for point, weight in zip(points, weights, strict=True)]
    return LowPoint(scaled(added(*arms), 1 / total(weights)), -depth)


def contacts_at(pair: Pair, points: Sequence[LowPoint]) -> list[Contact]:
    """Make the contacts of a `pair` at these `points`, with one for any that move alike."""
    if len(points) > 1 and not pair.is_turning:
        points = [lowest_of(points)]
    alike = defaultdict(list)
    for point in points:
        alike[point.height, *_contact_at(pair, point).slip].append(point)
    contacts = []
    for same in alike.values():
        mean_arm = scaled(added(*(point.arm for point in same)), 1 / len(same))
        contacts.append(_contact_at(pair, same[0]._replace(arm=mean_arm)))
    return contacts


def _contact_at(pair: Pair, point: LowPoint) -> Contact:
    *tangents, up = map(pair.second.axis, range(3))
    return pair.contact(point.arm, up, dot(up, pair.offset) + point.height, point.feature, tangents)
