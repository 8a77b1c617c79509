"""The posts, frames, beams, walls and legs that hold a mechanism's fixtures above the floor.

| A fixture that is | Is held by |
|---|---|
| The seat of a level spring | A wall |
| Pulled sideways or up, or an upright hinge, with room beneath | A pedestal |
| A fulcrum, or a hinge near the floor | A pair of A-frames |
| One of a row | A beam that they share, on legs |
| Any other | A post behind the motion, with an arm |
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pendula.views.drawing.geometry import Array, aiming_matrix, bounding_box, box_size, normalised
from pendula.views.drawing.meshes import (
    EMPTY_MESH,
    Mesh,
    ball_mesh,
    box_mesh,
    cylinder_mesh,
    join_meshes,
    unit_tube,
)
from pendula.views.theme import BRASS, STEEL, WOOD, Colour
from pendula.views.typed.fixtures import Fixture, Fixtures, is_seated_on
from pendula.views.typed.rails import UPRIGHT, Rail

_UP = np.array([0.0, 0.0, 1.0])
_AWAY = np.array([0.0, 1.0, 0.0])  # from the first camera
_ASIDE = np.array([0.8, 0.6, 0.0])

UNIT = 0.0075  # the size of a stand's members, as a fraction of the scene's
_LOW = 0.2  # a hinge is near the floor within this fraction of the scene's size
_LEVEL = 0.3  # the most z that a level unit vector has
_SPLAY = 0.3  # how far an A-frame's legs spread, for each unit of its height
_MAX_SEPARATE_FEET = 3  # of upright rails. More share a plinth.


def post_mesh(travel: Array, back: Array, floor: float, unit: float, colour: Colour) -> Mesh:
    """Make a post behind the motion, with an arm out to a pivot, and a rail if that moves.

    Args:
        travel: The two ends of the pivot's travel.
        back: The level vector from the middle of that to the top of the post.
        floor: The floor's height.
        unit: The size of its members, in m.
        colour: That of the post.
    """
    pivot = travel.mean(axis=0)
    top = pivot + back
    step = unit * normalised(back)
    meshes = [
        _column(top, floor, unit, colour),
        cylinder_mesh(top - 4 * step, top + 4 * step, 3.6 * unit, colour),
        cylinder_mesh(top, pivot, 1.1 * unit, STEEL),
    ]
    if np.ptp(travel, axis=0).max() > unit:
        meshes.append(cylinder_mesh(travel[0], travel[1], 1.3 * unit, colour))
    return join_meshes(*meshes)


def _column(top: Array, floor: float, unit: float, colour: Colour, spread: float = 17) -> Mesh:
    """Make a round post up to a `top`, on a base whose radius is `spread` units."""
    foot = np.array([top[0], top[1], floor])
    height = max(top[2] - floor, 1e-3 * unit)
    return join_meshes(
        cylinder_mesh(foot, foot + min(2.2 * unit, height) * _UP, spread * unit, colour),
        cylinder_mesh(foot, foot + min(7 * unit, 0.6 * height) * _UP, 4.2 * unit, colour),
        cylinder_mesh(foot, foot + height * _UP, 1.9 * unit, colour),
    )


def _beam(start: Array, end: Array, width: float, depth: float, colour: Colour) -> Mesh:
    """Make a square-edged beam from `start` to `end`. A level one is `width` wide, `depth` high."""
    along = normalised(end - start)
    across = np.cross(_UP, along)
    across = normalised(across) if np.linalg.norm(across) > 1e-6 else _AWAY
    frame = np.eye(4)
    frame[:3] = np.column_stack([along, across, np.cross(along, across), (start + end) / 2])
    length = max(float(np.linalg.norm(end - start)), 0.1 * depth)
    return box_mesh((0, 0, 0), (length, width, depth), colour).transformed(frame)


def _level(vector: Array) -> Array:
    """Give the level unit vector along a `vector` or against it, that leads away from the eye."""
    flat = vector * (1, 1, 0)
    if np.linalg.norm(flat) < _LEVEL:
        return _AWAY
    return normalised(flat) * np.sign(flat @ (-0.1, 1, 0) or 1)


class StandBuilder:
    """Builds all that holds a mechanism.

    Args:
        fixtures: What must be held.
        motion: Points all over what moves, through its motion, of (points, 3).
        floor: The floor's height.
        colour: That of the stands.
    """

    def __init__(self, fixtures: Fixtures, motion: Array, floor: float, colour: Colour) -> None:
        self._fixtures = fixtures
        self._gauge = fixtures.gauge
        self._motion = motion
        self._floor = floor
        self._colour = colour
        box = bounding_box(np.vstack([motion, fixtures.outline]))
        self._size = box_size(box)
        # Something long and low, such as a row of many masses, has slender members.
        stoutest = min(UNIT * self._size, 0.012 * (box[1, 2] - floor))
        self._unit = max(self._gauge, stoutest)

    def mesh(self) -> Mesh:
        """Make it all, as one mesh."""
        return join_meshes(EMPTY_MESH, *self._rails(), *self._holders())

    def _on_floor(self, point: Array) -> Array:
        return np.array([point[0], point[1], self._floor])

    # Points

    def _holders(self) -> Iterator[Mesh]:
        """Make what holds each point, by itself or with others in a row."""
        hung = []
        for fixture in self._fixtures.points:
            rails = [rail for rail in self._fixtures.rails if is_seated_on(fixture, rail)]
            is_level = abs(fixture.pull[2]) < _LEVEL
            if fixture.is_driven:
                yield self._post(fixture)
            elif rails and rails[0].kind != "rod":
                yield self._end_wall(fixture, rails[0])
            elif fixture.is_plate and is_level and self._is_low(fixture):
                yield self._wall(fixture)
            elif rails:
                yield self._fitting(fixture)
            elif self._stands_on_pedestal(fixture):
                yield self._fitting(fixture)
                yield self._pedestal(fixture)
            elif fixture.axis is not None and self._stands_on_frames(fixture, fixture.axis):
                yield from self._frames(fixture, _level(fixture.axis))
            else:
                yield self._fitting(fixture)
                hung.append(fixture)
        for row in self._rows(hung):
            if len(row) == 1:
                yield self._post(row[0])
            else:
                yield from self._gantry(row)

    def _is_low(self, fixture: Fixture) -> bool:
        return bool(fixture.point[2] - self._floor < _LOW * self._size + 3 * fixture.radius)

    def _stands_on_pedestal(self, fixture: Fixture) -> bool:
        """Say whether a `fixture` is best held from beneath, and nothing passes there."""
        is_upright_hinge = fixture.axis is not None and abs(fixture.axis[2]) > UPRIGHT
        is_pulled_down = fixture.pull[2] < -_LEVEL
        if not is_upright_hinge and (fixture.axis is not None or is_pulled_down):
            return False
        offsets = self._motion - fixture.point
        is_beneath = offsets[:, 2] < -fixture.radius - 6 * self._unit
        # A pendulum that hangs from it will come to rest there, however wide it now swings.
        is_near = np.linalg.norm(offsets[:, :2], axis=1) < np.maximum(-offsets[:, 2], 0) * 0.3
        return not (is_beneath & is_near).any()

    def _stands_on_frames(self, fixture: Fixture, axis: Array) -> bool:
        """Say whether a `fixture` that turns about an `axis` suits A-frames."""
        hangs = (self._motion[:, 2] < fixture.point[2]).mean() > 0.5
        return abs(axis[2]) < _LEVEL and (
            fixture.is_fulcrum or (self._is_low(fixture) and not hangs)
        )

    def _fitting(self, fixture: Fixture) -> Mesh:
        """Make the plate or the eye of a `fixture`. A hinge or a pulley has its pin already."""
        point = fixture.point
        if fixture.is_plate:
            behind = point - 0.3 * fixture.radius * fixture.pull
            return cylinder_mesh(behind, point, fixture.radius, self._colour)
        if fixture.axis is None:
            detail = 1 if len(self._fixtures.points) > 16 else 2
            return ball_mesh(point, 2 * self._gauge, BRASS, detail)
        return EMPTY_MESH

    def _wall(self, fixture: Fixture) -> Mesh:
        """Make a block from the floor to above a `fixture`, whose spring is seated on its face."""
        side = fixture.radius
        out = normalised(fixture.pull * (1, 1, 0))
        top = fixture.point[2] + 1.3 * side
        face = np.array([*fixture.point[:2], (top + self._floor) / 2])
        return _beam(face - 0.8 * side * out, face, 2.8 * side, top - self._floor, self._colour)

    def _end_wall(self, fixture: Fixture, rail: Rail) -> Mesh:
        """Make a block on the end of a bed or a pair of bars, as the seat of a `fixture`."""
        place, _, up = rail.own_coordinates(fixture.point)
        length = 0.7 * fixture.radius
        height = up + fixture.radius + rail.thickness
        behind = place - np.sign(fixture.pull @ rail.along) * length / 2
        sides = (length, 2.04 * rail.half_width, height)
        block = box_mesh((behind, 0, height / 2 - rail.thickness), sides, self._colour)
        return block.transformed(rail.frame)

    def _pedestal(self, fixture: Fixture) -> Mesh:
        """Make a column straight up to a `fixture`."""
        top = fixture.point - 0.15 * fixture.radius * fixture.pull
        if fixture.axis is not None:  # to the lower end of its pin
            top[2] -= fixture.radius - self._gauge
        return _column(top, self._floor, self._unit, self._colour, spread=12)

    def _post(self, fixture: Fixture) -> Mesh:
        """Make a post behind the motion, with an arm out to a `fixture`."""
        away = _AWAY if fixture.axis is None else _level(fixture.axis)
        gap = 14 * self._unit
        is_plumb = self._behind_motion(fixture.point, _ASIDE) < 0.2 * self._size
        if fixture.axis is None and is_plumb:  # a post straight behind it would look like its line
            away = _ASIDE
            gap *= 1.5
        travel = fixture.travel - 0.15 * fixture.radius * fixture.pull
        if fixture.axis is not None and abs(fixture.axis[2]) > UPRIGHT:
            travel = travel + (fixture.radius + self._unit) * _UP
        back = self._behind_motion(fixture.point, away, fixture.radius) + gap
        post = post_mesh(travel, back * away, self._floor, self._unit, self._colour)
        if fixture.axis is None or abs(fixture.axis[2]) < UPRIGHT:
            return post
        top = travel[0] + 2 * self._unit * _UP
        bearing = cylinder_mesh(top - 3.4 * self._unit * _UP, top, 2.6 * self._unit, self._colour)
        return join_meshes(post, bearing)

    def _behind_motion(self, point: Array, way: Array, least: float = 0) -> float:
        """Give how far the motion extends from a `point` along a unit `way`, or the `least`."""
        return float(((self._motion - point) @ way).max(initial=least))

    def _frames(self, fixture: Fixture, axis: Array) -> Iterator[Mesh]:
        """Make an A-frame on each side of a `fixture`, with an axle along its level `axis`."""
        unit = self._unit
        point = fixture.point
        ends = []
        for way in (-axis, axis):
            # Clear of what turns on it, but not of all that may be far off along the axis.
            clear = min(
                self._behind_motion(point, way, fixture.radius), fixture.radius + 0.12 * self._size
            )
            ends.append(point + (clear + 2 * unit) * way)
        yield cylinder_mesh(ends[0] - 2 * unit * axis, ends[1] + 2 * unit * axis, 0.9 * unit, STEEL)
        for top in ends:
            yield self._a_frame(top, axis)
        spread = self._spread(point) * np.cross(axis, _UP)
        for foot in (spread, -spread):
            first, last = (self._on_floor(top + foot) + unit * _UP for top in ends)
            yield _beam(first, last, 2.4 * unit, 1.9 * unit, self._colour)

    def _spread(self, top: Array) -> float:
        """Give how far each foot of an A-frame is from beneath its `top`."""
        return float(max(_SPLAY * (top[2] - self._floor), 4 * self._unit))

    def _a_frame(self, top: Array, normal: Array) -> Mesh:
        """Make two legs that meet at a `top`, on a sill, in the plane with this level `normal`."""
        unit = self._unit
        sideways = np.cross(normal, _UP)
        spread = self._spread(top) * sideways
        sill = self._on_floor(top) + unit * _UP
        overhang = spread + 3 * unit * sideways
        return join_meshes(
            _beam(sill - spread, top, 2 * unit, 2.4 * unit, self._colour),
            _beam(sill + spread, top, 2 * unit, 2.4 * unit, self._colour),
            _beam(sill - overhang, sill + overhang, 2.8 * unit, 2 * unit, self._colour),
            cylinder_mesh(
                top - 1.3 * unit * normal, top + 1.3 * unit * normal, 2.6 * unit, self._colour
            ),
        )

    # Rows

    def _rows(self, fixtures: Sequence[Fixture]) -> Iterator[list[Fixture]]:
        """Sort some `fixtures` into rows, each of which one straight beam can hold."""
        left = list(fixtures)
        while left:
            first, *others = left
            offsets = np.reshape([other.point - first.point for other in others], (-1, 3))
            is_high_enough = np.abs(offsets[:, 2]) < 0.6 * self._size
            level_offsets = offsets * (1, 1, 0)
            distances = np.linalg.norm(level_offsets, axis=1)
            candidates = np.flatnonzero(is_high_enough & (distances > self._gauge))
            in_row = np.zeros(len(others), bool)
            if len(candidates):
                along = normalised(level_offsets[candidates[distances[candidates].argmin()]])
                misses = np.linalg.norm(np.cross(level_offsets, along), axis=1)
                in_row = is_high_enough & (misses < self._gauge)
            yield [first, *(other for other, is_in in zip(others, in_row, strict=True) if is_in)]
            left = [other for other, is_in in zip(others, in_row, strict=True) if not is_in]

    def _gantry(self, row: Sequence[Fixture]) -> Iterator[Mesh]:
        """Make one beam on legs for a `row`. It is overhead, unless something swings up there."""
        unit = self._unit
        points = np.array([fixture.point for fixture in row])
        level_offsets = (points - points[0]) * (1, 1, 0)
        along = normalised(level_offsets[np.linalg.norm(level_offsets, axis=1).argmax()])
        away = _level(np.cross(_UP, along))
        height = points[:, 2].max()
        is_along_axes = all(one.axis is not None and abs(one.axis @ along) > UPRIGHT for one in row)
        is_overhead = is_along_axes or self._motion[:, 2].max() < height + 8 * self._gauge

        line = np.array([*points[0, :2], height])
        if is_overhead:
            line[2] = max(
                height + 5 * self._gauge, min(self._motion[:, 2].max(), height + 8 * self._gauge)
            )
            line[2] += 2.5 * unit
            held = np.vstack([points, self._motion])
        else:
            line += (self._behind_motion(line, away) + 8 * unit) * away
            held = points
        places = (held - line) @ along
        ends = [line + (places.min() - 7 * unit) * along, line + (places.max() + 7 * unit) * along]
        yield _beam(
            ends[0] - 4 * unit * along, ends[1] + 4 * unit * along, 5 * unit, 3.6 * unit, WOOD
        )
        for end in ends:
            yield self._leg(end, away, spread=0.16 * (end[2] - self._floor) + 4 * unit)

        for fixture in row:
            on_beam = line + ((fixture.point - line) @ along) * along
            if not is_overhead:
                corner = np.array([*on_beam[:2], fixture.point[2]])
                yield self._strut(corner, fixture.point)
                yield self._strut(corner, on_beam)
            elif fixture.axis is None or abs(fixture.axis[2]) > UPRIGHT or len(row) > 16:
                yield self._strut(fixture.point, on_beam)
            else:  # a fork, with a cheek at each end of the pin
                for way in (-1, 1):
                    cheek = way * (fixture.radius - 0.3 * self._gauge) * fixture.axis
                    yield self._strut(
                        fixture.point + cheek - self._gauge * _UP, on_beam + cheek, 0.6
                    )

    def _strut(self, start: Array, end: Array, radius: float = 1) -> Mesh:
        """Make a thin rod from `start` to `end`, whose `radius` is in gauges."""
        length = float(np.linalg.norm(end - start))
        tube = unit_tube()
        scale = (radius * self._gauge, radius * self._gauge, length)
        sized = Mesh(tube.vertices * scale, tube.normals, tube.colours, tube.faces)
        return sized.painted(self._colour).transformed(aiming_matrix(start, end - start))

    def _leg(self, top: Array, sideways: Array, spread: float) -> Mesh:
        """Make a leg down from a `top`, on a foot that has this `spread` each way `sideways`."""
        unit = self._unit
        foot = self._on_floor(top) + 0.8 * unit * _UP
        reach = spread * sideways
        return join_meshes(
            _beam(foot, top, 2.8 * unit, 2.8 * unit, self._colour),
            _beam(foot - reach, foot + reach, 4 * unit, 1.6 * unit, self._colour),
        )

    # Rails

    def _rails(self) -> Iterator[Mesh]:
        """Make each rail, and what it stands on."""
        upright = [rail for rail in self._fixtures.rails if rail.is_upright]
        for rail in self._fixtures.rails:
            yield rail.mesh()
            if not rail.is_upright:
                yield from self._legs_of(rail)
        feet = [self._on_floor(rail.point(rail.low)) for rail in upright]
        for rail, foot in zip(upright, feet, strict=True):
            yield self._strut(foot, rail.point(rail.low), rail.thickness / 2 / self._gauge)
            if len(feet) <= _MAX_SEPARATE_FEET:
                top = foot + 2.2 * self._unit * _UP
                yield cylinder_mesh(foot, top, 12 * self._unit, self._colour)
        if len(feet) > _MAX_SEPARATE_FEET:
            low, high = bounding_box(np.array(feet))
            sides = high - low + np.array([12, 12, 2.2]) * self._unit
            yield box_mesh((low + high) / 2 + 1.1 * self._unit * _UP, sides, self._colour)

    def _legs_of(self, rail: Rail) -> Iterator[Mesh]:
        """Make legs at both ends of a `rail` that is not upright, unless it lies on the floor."""
        unit = self._unit
        across = rail.frame[:3, 1]
        for end, inwards in ((rail.low, 1), (rail.high, -1)):
            if rail.kind == "rod":
                top = rail.point(end)
                if not self._is_in_a_wall(top):
                    yield self._leg(top + 2 * unit * _UP, across, spread=9 * unit)
                continue
            place = end + inwards * 1.6 * unit
            under = rail.point(place, up=-rail.thickness)
            if under[2] - self._floor < rail.thickness:
                continue
            half = rail.half_width * across
            if rail.kind == "pair":
                tie = under - 0.8 * unit * _UP
                yield _beam(tie - half, tie + half, 3 * unit, 1.8 * unit, self._colour)
                spread = rail.half_width + 0.12 * (under[2] - self._floor)
                yield self._leg(under, across, spread)
                continue
            for side in (-1, 1):
                top = under + side * (half - 1.6 * unit * across) + 0.5 * rail.thickness * _UP
                yield _beam(self._on_floor(top), top, 2.4 * unit, 2.4 * unit, self._colour)

    def _is_in_a_wall(self, point: Array) -> bool:
        """Say whether a `point` is in the wall of a spring, which then holds a rail's end."""
        return any(
            fixture.is_plate
            and abs(fixture.pull[2]) < _LEVEL
            and self._is_low(fixture)
            and np.linalg.norm(fixture.point - point) < fixture.radius
            for fixture in self._fixtures.points
        )
