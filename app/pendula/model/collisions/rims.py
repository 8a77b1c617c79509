"""Cylinders, cones, lathes and tori on a plane. They touch it with their rims, which are circles.

Let a be the solid's axis, n the plane's normal, s = a · n, and ρ = |a × n| the sine of its tilt. A
rim of radius r at z along the axis has its lowest point at the height z s - r ρ.

That has a crease at ρ = 0, where the whole rim touches. So a flat end stands on eight feet, and
below a tilt of ε its lowest point is out of play. Between two feet a rim sinks by 0.08 ε r at most.

The feet keep their directions in the plane while the solid spins. They move into the solid as it
tilts, so that they never graze the plane when it rolls.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pendula.algebra.calculus import cross
from pendula.algebra.formula_lists import added, scaled, subtracted
from pendula.algebra.graph import ONE, ZERO, Node, apply, dot, largest, node, where
from pendula.model.collisions.hulls import outer_corners
from pendula.model.collisions.pair import Pair
from pendula.model.collisions.planes import LowPoint, contacts_at, lowest_of, own_up, point_below
from pendula.model.frames import IDENTITY, Vector
from pendula.model.system import Contact, Feature

_FLAT = 1e-10  # ε, a tilt in radians
_HYSTERESIS = 0.01  # of that
_CLEAR = 1e-6  # of its radius: how far the centre of a flat rim is lifted
_DIAGONAL = math.sqrt(0.5)
# The directions of half the feet, along the plane's x and y. The others are opposite.
_FEET = ((1.0, 0.0), (_DIAGONAL, _DIAGONAL), (0.0, 1.0), (-_DIAGONAL, _DIAGONAL))


class _Rim(NamedTuple):
    """A circle of this `radius` round a solid's axis, at `along` that from its origin."""

    radius: Node
    along: Node


class _End(NamedTuple):
    """The `rim` at one end of a solid. `is_flat` is 1 if it has any width, and otherwise 0."""

    rim: _Rim
    is_flat: Node


def cylinder_on_plane(pair: Pair) -> list[Contact]:
    """Give the points of the two rims of the cylinder in this `pair`."""
    radius, height = pair.first.shape.size
    base = _Rim(radius, -0.5 * height)
    top = _Rim(radius, 0.5 * height)
    return contacts_at(pair, _low_points(pair, [base, top], _End(base, ONE), _End(top, ONE)))


def cone_on_plane(pair: Pair) -> list[Contact]:
    """Give the points of the base and the apex of the cone in this `pair`."""
    radius, height = pair.first.shape.size
    base = _Rim(radius, -0.25 * height)
    apex = _Rim(ZERO, 0.75 * height)
    return contacts_at(pair, _low_points(pair, [base, apex], _End(base, ONE), _End(apex, ZERO)))


def lathe_on_plane(pair: Pair) -> list[Contact]:
    """Give the points of the rims of the lathe in this `pair`, without any that lie in a hollow."""
    outline = pair.first.shape.outline
    outer = outer_corners([*outline, *[(-r, z) for r, z in outline]])
    corners = {(r, z) for r, z in outline}
    rims = [_Rim(*corner) for corner in outer if corner in corners]
    with_width = {rim.along for rim in rims if rim.radius is not ZERO}
    rims = [rim for rim in rims if rim.radius is not ZERO or rim.along not in with_width]
    base = _end_at(rims, -largest(-rim.along for rim in rims))
    top = _end_at(rims, largest(rim.along for rim in rims))
    return contacts_at(pair, _low_points(pair, rims, base, top))


def torus_on_plane(pair: Pair) -> list[Contact]:
    """Give the points of the torus in this `pair`, each below one of its tube's middle circle."""
    radius, tube = pair.first.shape.size
    ring = _Rim(radius, ZERO)
    lowering = scaled(pair.second.axis(2), tube)
    points = [
        point._replace(arm=subtracted(point.arm, lowering), height=point.height - tube)
        for point in _low_points(pair, [ring], _End(ring, ONE), _End(ring, ONE))
    ]
    return contacts_at(pair, points)


def _end_at(rims: Sequence[_Rim], along: Node) -> _End:
    """Make an end from the widest of the `rims` that are this far `along` the axis."""
    radius = largest(where(apply("equal", rim.along, along), rim.radius, 0) for rim in rims)
    return _End(_Rim(radius, along), where(radius > 0, 1, 0))


def _low_points(pair: Pair, rims: Sequence[_Rim], base: _End, top: _End) -> list[LowPoint]:
    """Give the fewest points that the motion of this `pair` allows, for a solid with `rims`."""
    up = pair.second.axis(2)
    axis = pair.first.axis(2)
    up_x, up_y, slope = own_up(pair)
    if slope is ZERO:  # it always lies on its side
        points = [point_below(pair, rim.along, rim.radius) for rim in rims]
        is_wheel = pair.planar_axis_along(axis) is not None
        return [lowest_of(points)] if is_wheel else points
    for index in pair.planar_axes:
        if up[index] is ZERO and axis[index] is ZERO:  # it can only go end over end
            return _silhouette(pair, rims, cross(IDENTITY[index], axis))

    points = []
    can_tilt = up_x is not ZERO or up_y is not ZERO
    for rim in rims:
        if can_tilt or rim.radius is ZERO:
            points.append(_lowest_point(pair, rim))
    if base.is_flat is not ZERO or top.is_flat is not ZERO:
        points += _feet(pair, base, top)
    return points


def _silhouette(pair: Pair, rims: Sequence[_Rim], across: Vector) -> list[LowPoint]:
    """List the two points of each of the `rims` that lie along the unit vector `across`."""
    rise = dot(pair.second.axis(2), across)
    points = []
    for rim in rims:
        centre = point_below(pair, rim.along, ZERO)
        for radius in (-rim.radius, rim.radius):
            arm = added(centre.arm, scaled(across, radius))
            points.append(LowPoint(arm, centre.height + radius * rise))
    return points


def _lowest_point(pair: Pair, rim: _Rim) -> LowPoint:
    """Describe the lowest point of a `rim`, or its centre, lifted clear, while it lies flat."""
    up_x, up_y, _ = own_up(pair)
    centre = point_below(pair, rim.along, ZERO)
    if rim.radius is ZERO:
        return centre
    tilt_squared = up_x * up_x + up_y * up_y  # 1 - s² would be lost to rounding
    is_tilted = where(tilt_squared > _FLAT**2, 1, 0)
    is_flat = 1 - is_tilted
    per_tilt = is_tilted / apply("sqrt", tilt_squared + is_flat)
    uphill = scaled(pair.first.in_world_axes([up_x, up_y, ZERO]), per_tilt)
    arm = subtracted(centre.arm, scaled(uphill, rim.radius))
    drop = rim.radius * (tilt_squared * per_tilt - is_flat * _CLEAR)
    margin = tilt_squared - (1 - _HYSTERESIS) * _FLAT**2 + is_flat
    return LowPoint(arm, centre.height - drop, Feature(is_tilted, margin))


def _feet(pair: Pair, base: _End, top: _End) -> list[LowPoint]:
    """List the feet. They are on whichever flat end is down, and otherwise inside the solid."""
    *plane_axes, up = map(pair.second.axis, range(3))
    axis = pair.first.axis(2)
    slope = own_up(pair)[2]
    upright = slope * slope
    # This is 1 at the base, -1 at the top, and never reaches a pointed end.
    side = base.is_flat * top.is_flat * slope + (base.is_flat - top.is_flat) * upright
    centre = point_below(pair, _between(base.rim.along, top.rim.along, side), ZERO)
    radius = _between(base.rim.radius, top.rim.radius, side) * upright

    # Each of the plane's axes is tipped into the plane of the end, and is then `drop` lower.
    drops = [radius * dot(axis, direction) for direction in plane_axes]
    spokes = [
        subtracted(scaled(direction, radius * slope), scaled(up, drop))
        for direction, drop in zip(plane_axes, drops, strict=True)
    ]
    feet = []
    for sign in (1, -1):
        for direction in _FEET:
            shares = [node(sign * share) for share in direction]
            arm = added(centre.arm, *map(scaled, spokes, shares))
            feet.append(LowPoint(arm, centre.height - dot(drops, shares)))
    return feet


def _between(at_base: Node, at_top: Node, side: Node) -> Node:
    """Interpolate from `at_base`, where `side` is 1, to `at_top`, where it is -1."""
    return 0.5 * (at_base + at_top) + 0.5 * (at_base - at_top) * side
