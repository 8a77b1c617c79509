"""Spheres, discs and capsules against a box or a convex prism.

A sphere's gap is the distance from its centre to the nearest face, edge or corner, less its radius.
A disc that moves in a plane is the same, in two dimensions.

A capsule is a sphere at each end, and a cylinder between them that can touch only edges and
corners. It cannot touch two opposite edges of a box at once, so those share a point. That makes six
points for its middle, or two if it moves in a plane.
"""

from typing import NamedTuple

from pendula.algebra.calculus import cross
from pendula.algebra.formula_lists import added, scaled, subtracted
from pendula.algebra.graph import ONE, ZERO, Node, dot, total, where
from pendula.model.collisions.features import (
    HYSTERESIS,
    as_digit,
    feature_of,
    frozen,
    greatest,
    least,
    packed,
    unpacked,
)
from pendula.model.collisions.pair import Pair, length_of
from pendula.model.collisions.polygons import (
    Plane,
    Polygon,
    Vector2,
    cross_section,
    either,
    half_thickness,
)
from pendula.model.frames import ORIGIN, Vector
from pendula.model.system import Contact, Feature

# An edge within this angle of a capsule's axis has no one nearest point. It is left to its corners
# and the capsule's ends, which miss a sag of about the angle's square.
PARALLEL = 1e-6


class _Nearest(NamedTuple):
    """A point's `distance` from a solid, the `normal` there in its axes, and the `feature`."""

    distance: Node
    normal: Vector
    feature: Feature | None


def sphere_on_prism(pair: Pair) -> list[Contact]:
    """Give the one point of this `pair`, whose second is a box or a prism."""
    return _ball_contacts(pair, [ORIGIN])


def disc_on_prism(pair: Pair) -> list[Contact]:
    """Give the one point of this `pair`: a disc, and a box or a prism in the same plane."""
    plane = Plane(pair)
    if plane.is_shared is ZERO:
        return []
    radius = pair.first.shape.size[0]
    centre = plane.offset.turned_back(plane.second.rotation)
    distance, (x, y, _), feature = _nearest_in_plane(plane.second.polygon, centre, radius)
    normal = Vector2(x, y).turned(plane.second.rotation)
    gap = where(plane.is_shared, distance - radius, radius)
    arm = plane.arm_to(normal * -radius, pair)
    return [pair.contact(arm, plane.in_world_axes(normal), gap, feature)]


def capsule_on_box(pair: Pair) -> list[Contact]:
    """Give the points of this `pair`: the capsule's two ends, and then its middle."""
    to_end = scaled(pair.first.axis(2), 0.5 * pair.first.shape.size[1])
    contacts = _ball_contacts(pair, [to_end, scaled(to_end, -1)])
    middle = _Middle(pair)
    for axis in middle.edge_axes:
        contacts += [middle.contact(axis, diagonal) for diagonal in (1, -1)]
    return contacts


# A ball


def _is_within(distance: Node, half_width: Node) -> bool:
    """Say whether |`distance`| < `half_width` whatever the values and the state are."""
    return distance is ZERO or (abs(distance) < half_width) is ONE


def _ball_contacts(pair: Pair, centres: list[Vector]) -> list[Contact]:
    """Make the contacts of a `pair` at balls, with these `centres` from the first's origin."""
    solid = pair.second
    radius = pair.first.shape.size[0]
    contacts = []
    for centre in centres:
        point = solid.in_own_axes(added(pair.offset, centre))
        axes = (2, 0, 1) if solid.shape.kind == "box" else (2,)
        # Along such an axis, the ball never comes to the solid's ends.
        endless = [axis for axis in axes if _is_within(point[axis], half_thickness(solid, axis))]
        axis = endless[0] if endless else 2
        polygon = cross_section(solid, axis)
        in_plane = Vector2(point[(axis + 1) % 3], point[(axis + 2) % 3])
        if endless:
            nearest = _nearest_in_plane(polygon, in_plane, radius)
        else:
            nearest = _nearest_in_space(
                polygon, in_plane, point[2], half_thickness(solid, 2), radius
            )
        normal = solid.in_world_axes([nearest.normal[(index + 2 - axis) % 3] for index in range(3)])
        arm = added(centre, scaled(normal, -radius))
        contacts.append(pair.contact(arm, normal, nearest.distance - radius, nearest.feature))
    return contacts


def _nearest_digits(polygon: Polygon, point: Vector2) -> list[Node]:
    """Choose the index of the edge of a `polygon` that is nearest a `point`.

    The second digit is 1 if it is that edge's first corner that is nearest.
    """
    point = point.mapped(frozen)
    index = greatest([edge.height_of(point) for edge in polygon.edges]).place
    edge = polygon.edge_at(index)
    along = edge.tangent.dot(point - edge.start)
    is_past = along > edge.length
    following = where(index < len(polygon.edges) - 1, index + 1, 0)
    return [where(is_past, following, index), as_digit(is_past | (along < 0))]


class _Region:
    """A `point` beside the edge of a `polygon` with this `index`, or beside its first `corner`.

    Attributes:
        is_corner: The condition that the digit `corner` is 1.
        edge: That edge.
        away: From its first corner to the point.
        room: How far the point is within the region to which that edge or corner is nearest.
    """

    def __init__(self, polygon: Polygon, point: Vector2, index: Node, corner: Node) -> None:
        self.is_corner = corner > 0
        self.edge = polygon.edge_at(index)
        self.away = point - self.edge.start
        along = self.edge.tangent.dot(self.away)
        beside_corner = least([-along, self.edge.before.dot(self.away)])
        self.room = where(self.is_corner, beside_corner, least([along, self.edge.length - along]))


def _nearest_in_plane(polygon: Polygon, point: Vector2, radius: Node) -> _Nearest:
    """Find how far a `point` is outside a `polygon`. It centres a ball of this `radius`."""
    code = packed(*_nearest_digits(polygon, point))
    region = _Region(polygon, point, *unpacked(code, 2))
    away = region.away
    length = length_of([away.x, away.y])
    distance = where(region.is_corner, length, region.edge.normal.dot(away))
    divisor = where(region.is_corner, length, 1)
    normal = either(region.is_corner, away, region.edge.normal) * (1 / divisor)
    feature = feature_of(code, [region.room + HYSTERESIS * radius])
    return _Nearest(distance, [normal.x, normal.y, ZERO], feature)


def _nearest_in_space(
    polygon: Polygon, point: Vector2, height: Node, half_length: Node, radius: Node
) -> _Nearest:
    """Find how far a point is outside a prism.

    Args:
        polygon: The prism's cross-section.
        point: The point's x and y.
        height: Its z.
        half_length: The prism reaches so far along z, on either side of 0.
        radius: That of the ball whose centre the point is.
    """
    outside = greatest([edge.height_of(point) for edge in polygon.edges]).value
    beyond = abs(height) - half_length
    is_over_cap = (outside < 0) & (beyond > outside)
    nearest_end = where(is_over_cap | (beyond > 0), where(height > 0, 2, 0), 1)
    code = packed(*_nearest_digits(polygon, point), nearest_end, as_digit(is_over_cap))

    index, corner, end_digit, cap = unpacked(code, 4)
    end = end_digit - 1  # the sign of z at the end that is nearest, or 0 if neither is
    is_at_end = abs(end) > 0
    is_cap = cap > 0
    region = _Region(polygon, point, index, corner)
    outwards = region.edge.normal.dot(region.away)
    above = end * height - half_length

    # The shortest way from an edge or a corner to the point. A face's is its normal instead.
    is_face = is_cap | ~(is_at_end | region.is_corner)
    across = either(region.is_corner, region.away, region.edge.normal * outwards)
    away = [across.x, across.y, end * above]
    length = where(is_face, 1, length_of(away))
    face = [region.edge.normal.x * (1 - cap), region.edge.normal.y * (1 - cap), end]
    direction = [where(is_face, *choices) for choices in zip(face, away, strict=True)]
    distance = where(is_face, where(is_cap, above, outwards), length)

    beside = least([region.room, where(region.is_corner, region.room, outwards)])
    rooms = [where(is_cap, -outside, beside), where(is_at_end, above, -beyond)]
    feature = feature_of(code, [least(rooms) + HYSTERESIS * radius])
    return _Nearest(distance, scaled(direction, 1 / length), feature)


# The middle of a capsule


class _Middle:
    """The axis of the capsule in a `pair`, in the axes of its box."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._radius, length = pair.first.shape.size
        self._half_length = 0.5 * length
        self._half_sides = scaled(pair.second.shape.size, 0.5)
        self._centre = pair.second.in_own_axes(pair.offset)
        self._direction = pair.second.in_own_axes(pair.first.axis(2))
        self._endless = [
            axis
            for axis in range(3)
            if self._direction[axis] is ZERO
            and _is_within(self._centre[axis], self._half_sides[axis])
        ]

    @property
    def edge_axes(self) -> list[int]:
        """The box's axes along which lie the edges that it can touch."""
        return self._endless[:1] or [0, 1, 2]

    def contact(self, axis: int, diagonal: int) -> Contact:
        """Make the contact with two opposite edges along this `axis`, on a `diagonal`: 1 or -1."""
        edge = list(self._half_sides)  # the middle of one of them
        edge[axis] = ZERO
        edge[axis - 1] *= diagonal
        code = self._nearest(axis, edge)

        side_digit, end_digit, state = unpacked(code, 3)
        end = ZERO if self._endless else end_digit - 1
        along, away = self._closest(axis, scaled(edge, side_digit - 1), end)
        distance = length_of(away)
        # The state is 0 if it may touch, 1 if it is idle, and 2 if it passes through the box.
        gap = where(state < 1, distance - self._radius, self._radius * (3 - 2 * state))

        rooms = [self._half_length - abs(along)]
        if not self._endless:
            on_edge = self._half_sides[axis] - abs(self._at(along, axis))
            slant = (self._slant_squared(axis) / PARALLEL**2 - 0.5) * self._radius
            rooms.append(where(abs(end) > 0, end * away[axis], least([on_edge, slant])))
        feature = feature_of(code, [least(rooms) + HYSTERESIS * self._radius])

        normal = self._pair.second.in_world_axes(scaled(away, 1 / where(state < 1, distance, 1)))
        arm = added(scaled(self._pair.first.axis(2), along), scaled(normal, -self._radius))
        return self._pair.contact(arm, normal, gap, feature)

    def _at(self, along: Node, axis: int) -> Node:
        """Give the coordinate on this `axis` of the point that is so far `along` it."""
        return self._centre[axis] + along * self._direction[axis]

    def _slant_squared(self, axis: int) -> Node:
        """Give the squared sine of its angle to this `axis`."""
        return total(part * part for index, part in enumerate(self._direction) if index != axis)

    def _closest(self, axis: int, edge: Vector, end: Node) -> tuple[Node, list[Node]]:
        """Find where its line comes closest to an edge's line, or to a corner.

        Args:
            axis: The edge lies along this.
            edge: The edge's middle.
            end: The sign of the corner along that axis, or 0 for the whole line.

        Returns:
            How far along it that is, and the shortest way to there.
        """
        offset = subtracted(self._centre, edge)
        offset[axis] = abs(end) * offset[axis] - end * self._half_sides[axis]
        direction = list(self._direction)
        direction[axis] *= abs(end)
        along = -dot(offset, direction)
        if not self._endless:
            along /= where(abs(end) > 0, 1, self._slant_squared(axis))
        return along, added(offset, scaled(direction, along))

    def _nearest(self, axis: int, edge: Vector) -> Node:
        """Choose the edge along an `axis` whose middle is `edge` or its opposite, and a corner."""
        is_near_side = (
            cross(self._direction, self._centre)[axis] * cross(self._direction, edge)[axis] > 0
        )
        side = where(is_near_side, 1, -1)
        edge = scaled(edge, side)
        end = ZERO
        is_parallel = ZERO
        if not self._endless:
            is_parallel = self._slant_squared(axis) < PARALLEL**2
            on_line, _ = self._closest(axis, edge, ZERO)
            place = self._at(frozen(on_line), axis)
            is_inside = abs(place) < self._half_sides[axis]
            end = where(is_inside & ~is_parallel, 0, where(place > 0, 1, -1))
        along, _ = self._closest(axis, edge, end)
        is_idle = is_parallel | (abs(along) > self._half_length)
        return packed(side + 1, end + 1, where(self._pierces(), 2, as_digit(is_idle)))

    def _pierces(self) -> Node:
        """Make the condition that it passes through the box, so that no axis separates them.

        Its ends and the box's edges could all be clear of each other then, as in a wrong start.
        """
        slopes = [abs(part) for part in self._direction]
        moments = cross(self._direction, self._centre)
        sides = self._half_sides
        pierces = ONE
        for axis in range(3):
            reach = sides[axis] + self._half_length * slopes[axis]
            width = sides[axis - 1] * slopes[axis - 2] + sides[axis - 2] * slopes[axis - 1]
            pierces &= (abs(self._centre[axis]) < reach) & ~(abs(moments[axis]) > width)
        return pierces
