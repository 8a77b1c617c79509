"""Boxes and convex prisms that move in one plane, and so touch as two polygons do.

Two points are enough for a pair:

1. Of all their edges, the *reference* is the one that the other polygon lies furthest outside. They
   overlap just if it lies outside none. This is the separating axis theorem.
2. The other polygon's edge that most nearly faces the reference is its partner.
3. Along the line that bisects their directions, the two edges overlap in an interval. Each end of
   it is a corner of one against the other, and the gap there is that corner's height above it.

Where the corners are flush, both choices have the same gap. Where the interval is empty, only the
partner's corner counts, and the other point is idle.

A closed point keeps its corner and its edge until the corner leaves the edge, or rolls so far that
its other side is the partner. So the open point is always the other end of the same two edges.
"""

from typing import NamedTuple

from pendula.algebra.graph import ZERO, Node, where
from pendula.model.collisions.features import (
    HYSTERESIS,
    Greatest,
    as_digit,
    feature_of,
    frozen,
    greatest,
    least,
    packed,
    unpacked,
)
from pendula.model.collisions.pair import Pair
from pendula.model.collisions.polygons import Plane, Polygon, Vector2, either, either_edge
from pendula.model.system import Contact

# An interval shorter than this fraction of the size counts as empty. Its other end would seem to
# touch, and would keep a corner from sliding off another.
SHORTEST_OVERLAP = 1e-7
ANGLE_HYSTERESIS = 1e-6  # rad. No overlap hangs on this, since the open point sees any.
PARALLEL = 1e-9  # rad, between edges


class _View(NamedTuple):
    """Where one polygon is in the axes of the other: its `origin`, and its `rotation`."""

    origin: Vector2
    rotation: Vector2

    def place_of(self, point: Vector2) -> Vector2:
        """Return a `point` of the one polygon, in the axes of the other."""
        return self.origin + point.turned(self.rotation)

    def without_derivatives(self) -> "_View":
        """Return the same, for use in a choice."""
        return _View(self.origin.mapped(frozen), self.rotation.mapped(frozen))


def polygon_on_polygon(pair: Pair) -> list[Contact]:
    """Give the two points of this `pair`, each of which is a box or a prism."""
    plane = Plane(pair)
    polygons = _Polygons(pair, plane)
    if plane.is_shared is ZERO:
        return []
    at_start, at_end = polygons.nearest_features()
    return [polygons.contact(at_start, is_at_start=True), polygons.contact(at_end, False)]


def _furthest_edge(polygon: Polygon, other: Polygon, view: _View) -> Greatest:
    """Find the edge of a `polygon` that an `other`, which is at `view`, lies furthest outside."""
    return greatest(
        [
            edge.height_of(view.origin) - other.reach(-edge.normal.turned_back(view.rotation))
            for edge in polygon.edges
        ]
    )


class _Polygons:
    """The cross-sections of a `pair` in its `plane`."""

    def __init__(self, pair: Pair, plane: Plane) -> None:
        self._pair = pair
        self._plane = plane
        self._first = plane.first.polygon
        self._second = plane.second.polygon
        self._size = least([self._first.size, self._second.size])
        rotation = plane.second.rotation.turned_back(plane.first.rotation)
        inverse = Vector2(rotation.x, -rotation.y)
        self._of_second = _View(-plane.offset.turned_back(plane.first.rotation), rotation)
        self._of_first = _View(plane.offset.turned_back(plane.second.rotation), inverse)

    def nearest_features(self) -> list[Node]:
        """Choose the features at the start of the first's edge, and at its end.

        The digits of each are the index of the edge that is touched, that of the edge whose corner
        touches it, whether the first is the one that is touched, and whether the point is idle.
        """
        of_second = self._of_second.without_derivatives()
        of_first = self._of_first.without_derivatives()
        best_of_first = _furthest_edge(self._first, self._second, of_second)
        best_of_second = _furthest_edge(self._second, self._first, of_first)
        is_first_reference = best_of_first.value > best_of_second.value

        first_normal = self._first.edge_at(best_of_first.place).normal
        second_normal = self._second.edge_at(best_of_second.place).normal
        first_partner = self._first.index_facing(-second_normal.turned(of_second.rotation))
        second_partner = self._second.index_facing(-first_normal.turned(of_first.rotation))
        first_index = where(is_first_reference, best_of_first.place, first_partner)
        second_index = where(is_first_reference, second_partner, best_of_second.place)

        # Distances along the bisector, from the start of the first's edge. The second's edge runs
        # the other way. All are multiplied by 2 cos(half the angle), which is that vector's length.
        first = self._first.edge_at(first_index)
        second = self._second.edge_at(second_index)
        bisector = first.tangent - second.tangent.turned(of_second.rotation)
        slant = bisector.dot(first.tangent)
        first_end = slant * first.length
        second_start = bisector.dot(of_second.place_of(second.start) - first.start)
        second_end = second_start - slant * second.length
        overlap = least([second_start, first_end - second_end])
        is_empty = overlap < SHORTEST_OVERLAP * self._size
        # Square corners that only just meet can slide past each other, along either face.
        is_parallel = abs(bisector.cross(first.tangent)) < PARALLEL
        is_clear = (is_parallel & (overlap < HYSTERESIS * self._size)) | ~self._plane.is_shared

        features = []
        for is_first_touched in (second_end > 0, second_start < first_end):
            touched = where(is_first_touched, first_index, second_index)
            touching = where(is_first_touched, second_index, first_index)
            is_on_partner = (is_first_touched & ~is_first_reference) | (
                is_first_reference & ~is_first_touched
            )
            is_idle = (is_empty & is_on_partner) | is_clear
            features.append(
                packed(touched, touching, as_digit(is_first_touched), as_digit(is_idle))
            )
        return features

    def contact(self, feature: Node, is_at_start: bool) -> Contact:
        """Make the contact with this `feature`, which `is_at_start` of the first's edge or not."""
        touched, touching, owner, idle = unpacked(feature, 4)
        is_first = owner > 0  # whether the edge that is touched is the first's
        edge = either_edge(is_first, self._first.edge_at(touched), self._second.edge_at(touched))
        side = either_edge(is_first, self._second.edge_at(touching), self._first.edge_at(touching))
        # The corner that touches, and the directions from it along the partner and the other side.
        is_sides_end = is_first if is_at_start else ~is_first
        corner = either(is_sides_end, side.end, side.start)
        along_partner = either(is_sides_end, -side.tangent, side.tangent)
        along_other = either(is_sides_end, side.after, -side.before)

        # What is differentiated is in the plane's axes, where the gap and the slip share most.
        plane = self._plane
        rotation = either(is_first, plane.first.rotation, plane.second.rotation)
        corner_rotation = either(is_first, plane.second.rotation, plane.first.rotation)
        outward = edge.normal.turned(rotation)
        sign = where(is_first, -1, 1)
        corner_arm = corner.turned(corner_rotation)
        place = corner_arm + plane.offset * sign  # from the origin of the one that is touched
        height = outward.dot(place) - edge.normal.dot(edge.start)

        along = outward.cross(place) - edge.tangent.dot(edge.start)
        # A gap that rounding has left must not make the nearest feature seem wrong.
        room = least([along, edge.length - along]) + 2 * abs(height)
        up = outward.turned_back(corner_rotation)
        rise = up.dot(along_partner)
        angle_room = least([rise, up.dot(along_other) - rise])
        margins = [room + HYSTERESIS * self._size, (angle_room + ANGLE_HYSTERESIS) * self._size]

        return self._pair.contact(
            plane.arm_to(corner_arm - plane.offset * owner, self._pair),
            plane.in_world_axes(outward * sign),
            where(idle > 0, self._size, height),
            feature_of(feature, margins),
        )
