"""Spheres, capsules and discs with each other.

A sphere is all that lies within its radius of a point, and a capsule of a segment. So the gap is
the distance between those cores, less the two radii. A disc that moves in its own plane is a
circle.
"""

import math
from typing import NamedTuple

from pendula.algebra.calculus import cross
from pendula.algebra.formula_lists import added, scaled, subtracted
from pendula.algebra.graph import ZERO, Node, apply, dot, largest, where
from pendula.algebra.identities import is_always_zero
from pendula.errors import InputError
from pendula.model.collisions.pair import Pair, Solid, length_of, seen_from_second
from pendula.model.frames import IDENTITY, ORIGIN, Vector
from pendula.model.system import Contact, Feature

# A contact keeps its feature this far past the edge of it, as a fraction of the radii. Otherwise
# rounding would switch it endlessly where two ends are level. The gap is then wrong by its square.
_OVERRUN = 1e-8
_PARALLEL = 1e-6  # axes are taken to be parallel below about this angle, in radians
_CLEARANCE = 1e-10  # their crossing is then lifted by this fraction of the radii


class _Core(NamedTuple):
    """A solid's segment: its `axis`, a unit vector in the world, and `half` its length."""

    axis: Vector
    half: Node


def sphere_on_sphere(pair: Pair) -> list[Contact]:
    """Give the one point of this `pair`."""
    return [_contact_between(pair, ORIGIN, pair.offset)]


def sphere_on_capsule(pair: Pair) -> list[Contact]:
    """Give the one point of this `pair`."""
    return [_point_on_capsule(pair, ORIGIN)]


def capsule_on_capsule(pair: Pair) -> list[Contact]:
    """Give each cap of this `pair` against the other capsule, and the point where they cross."""
    common = cross(pair.first.axis(2), pair.second.axis(2))
    if all(map(is_always_zero, common)):
        index = pair.planar_axis_along(pair.first.axis(2))
        are_circles = index is not None and pair.offset[index] is ZERO
        return sphere_on_sphere(pair) if are_circles else _caps(pair)
    crossing = _crossing(pair)
    if is_always_zero(dot(common, pair.offset)):
        # In one plane a cap always touches first, so only a start can have them crossed.
        return _caps(pair, is_crossed=crossing.gap < (_OVERRUN - 1) * _radii(pair))
    return [*_caps(pair), crossing]


def disc_on_disc(pair: Pair) -> list[Contact]:
    """Give the one point of a `pair` of cylinders that move across their parallel axes."""
    index = _axle_of(pair, pair.first)
    if _axle_of(pair, pair.second) != index:
        raise InputError("cylinders do so only if their axes stay parallel.")
    contact = _contact_between(pair, ORIGIN, _across(pair.offset, index))
    if pair.offset[index] is ZERO:
        return [contact]
    reach = 0.5 * (pair.first.shape.size[1] + pair.second.shape.size[1])
    return _only_if(abs(pair.offset[index]) < reach, pair, contact)


def sphere_on_disc(pair: Pair) -> list[Contact]:
    """Give the one point of a `pair` that moves across the cylinder's axis."""
    index = _axle_of(pair, pair.second)
    if pair.offset[index] is ZERO:
        return sphere_on_sphere(pair)
    (radius,) = pair.first.shape.size
    disc_radius, thickness = pair.second.shape.size
    # If its centre is past a face, the sphere meets the rim, and the normal leans.
    overhang = largest([abs(pair.offset[index]) - 0.5 * thickness, ZERO])
    can_meet = overhang < radius
    sine = where(can_meet, apply("sign", pair.offset[index]) * overhang / radius, 0)
    cosine = apply("sqrt", 1 - sine * sine)
    separation = _across(pair.offset, index)
    distance = length_of(separation)
    normal = added(scaled(separation, cosine / distance), scaled(IDENTITY[index], sine))
    gap = cosine * (distance - disc_radius - radius * cosine)
    return _only_if(can_meet, pair, pair.contact(scaled(normal, -radius), normal, gap))


def disc_on_capsule(pair: Pair) -> list[Contact]:
    """Give the one point of a `pair` whose capsule lies and moves in the cylinder's plane."""
    index = _axle_of(pair, pair.first)
    if pair.offset[index] is not ZERO or pair.second.axis(2)[index] is not ZERO:
        raise InputError("they do so only if the capsule's axis is in the cylinder's middle plane.")
    return sphere_on_capsule(pair)


def _axle_of(pair: Pair, cylinder: Solid) -> int:
    """Say which of the world's axes a `cylinder` lies along, and both of a `pair` move across."""
    index = pair.planar_axis_along(cylinder.axis(2))
    if index is None:
        raise InputError(
            "a cylinder meets anything but a plane only as a disc, which moves in one plane at "
            'right angles to its axis. Give both moves = "xz", say, and use shape = "disc".'
        )
    return index


def _only_if(can_meet: Node, pair: Pair, contact: Contact) -> list[Contact]:
    """List a `contact` of a `pair`, and keep it open unless the condition `can_meet` holds."""
    if can_meet is ZERO:
        return []
    return [contact._replace(gap=where(can_meet, contact.gap, _radii(pair)))]


def _across(vector: Vector, index: int) -> list[Node]:
    """Return a `vector` without its component along the world's axis with this `index`."""
    return [ZERO if axis == index else component for axis, component in enumerate(vector)]


def _radii(pair: Pair) -> Node:
    return pair.first.shape.size[0] + pair.second.shape.size[0]


def _core_of(capsule: Solid) -> _Core:
    return _Core(capsule.axis(2), 0.5 * capsule.shape.size[1])


def _contact_between(
    pair: Pair, centre: Vector, separation: Vector, feature: Feature | None = None
) -> Contact:
    """Make the contact between a point of each core.

    Args:
        pair: The two solids.
        centre: The first's point, from its origin.
        separation: The first's point less the second's.
        feature: Which part of the second's core that is.
    """
    distance = length_of(separation)
    normal = scaled(separation, 1 / distance)
    arm = subtracted(centre, scaled(normal, pair.first.shape.size[0]))
    return pair.contact(arm, normal, distance - _radii(pair), feature)


def _caps(pair: Pair, is_crossed: Node = ZERO) -> list[Contact]:
    """List the four caps of a `pair`. The first is deep inside wherever `is_crossed` holds."""
    swapped = Pair(pair.second, pair.first)
    end = scaled(*_core_of(pair.first))
    other_end = scaled(*_core_of(pair.second))
    return [
        _point_on_capsule(pair, scaled(end, -1), is_crossed),
        _point_on_capsule(pair, end),
        seen_from_second(_point_on_capsule(swapped, scaled(other_end, -1))),
        seen_from_second(_point_on_capsule(swapped, other_end)),
    ]


def _point_on_capsule(pair: Pair, centre: Vector, is_crossed: Node = ZERO) -> Contact:
    """Make the contact between the second's segment and the point at `centre` from the first.

    Its feature is -1 or 1 at a cap, and 0 between them. Where the condition `is_crossed` holds it
    is 2, and the gap is less than zero.
    """
    axis, half = _core_of(pair.second)
    offset = added(pair.offset, centre)
    along = dot(offset, axis)
    if along is ZERO:
        return _contact_between(pair, centre, offset)
    cap = where(along > half, 1, where(along < -half, -1, 0))
    cap = apply("frozen", where(is_crossed, 2, cap))
    is_beside = 1 - cap * cap
    nearest = is_beside * along + cap * half
    margin = is_beside * _within(along, half) + cap * (along - cap * half)
    separation = subtracted(offset, scaled(axis, nearest))
    contact = _contact_between(pair, centre, separation, _feature(pair, cap, margin))
    if is_crossed is ZERO:
        return contact
    crossed = -cap * is_beside / 6  # 1 for the feature 2, and 0 for the others
    return contact._replace(gap=contact.gap - crossed * (contact.gap + _radii(pair)))


def _crossing(pair: Pair) -> Contact:
    """Make the contact where the axes' lines pass closest. It opens if that is past a cap."""
    axis, half = _core_of(pair.first)
    other_axis, other_half = _core_of(pair.second)
    common = cross(axis, other_axis)
    sine_squared = dot(common, common)
    # Between parallel axes the closest place is anywhere, and the caps bear the load instead.
    along = dot(cross(other_axis, pair.offset), common) / (sine_squared + _PARALLEL**4)
    lift = _CLEARANCE * _PARALLEL**2 / (sine_squared + _PARALLEL**2)
    centre = scaled(axis, along)
    offset = added(pair.offset, centre)
    other_along = dot(offset, other_axis)
    separation = subtracted(offset, scaled(other_axis, other_along))

    # Fischer and Burmeister's a + b - √(a² + b²) is above zero just where a and b both are.
    margins = [_within(along, half), _within(other_along, other_half)]
    inside = margins[0] + margins[1] - length_of(margins)
    is_past = apply("frozen", where(inside < 0, 1, 0))
    feature = _feature(pair, is_past, (1 - 2 * is_past) * inside)
    distance = length_of([*separation, 2 * is_past * inside])
    contact = _contact_between(pair, centre, separation, feature)
    return contact._replace(gap=distance - _radii(pair) * (1 - lift))


def _within(along: Node, half: Node) -> Node:
    """Make a smooth form of `half` - |`along`|. It has the same sign, and slope at its zeros."""
    return 2 * half - math.sqrt(2) * length_of([along, half])


def _feature(pair: Pair, nearest: Node, margin: Node) -> Feature | None:
    """Make the feature that is `nearest`, with its `margin`, unless that can never change."""
    if nearest.op == "number":
        return None
    return Feature(nearest, margin + _OVERRUN * _radii(pair))
