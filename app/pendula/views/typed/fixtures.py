"""Where a mechanism is fixed to the world: its pivots, anchors, pulleys and rails.

They are only found here. stands.py builds what holds them, once the floor's height is known.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import node, stacked
from pendula.model.formulas import names_of
from pendula.model.frames import Vector
from pendula.model.pieces import Piece
from pendula.model.shapes import SOLIDS, Shape
from pendula.model.springs import Spring
from pendula.views.drawing.geometry import Array, bounding_box, normalised
from pendula.views.theme import BRASS
from pendula.views.typed.blueprint import Blueprint, reach_of
from pendula.views.typed.connecting import PULLEY_HALF_WIDTH, pulleys_of
from pendula.views.typed.fittings import pin_reaches
from pendula.views.typed.parts import STRAND_STYLES, WORLD, Part, RodPart
from pendula.views.typed.rails import Rail, rail_of, running_gear, shared_rails

_STEADY = 0.97  # a spring keeps its direction if its unit vectors have a mean as long as this
_PLUMB = 0.9999  # the least z of the unit vector along a plumb line
_FULCRUM = 0.2  # a lever reaches beyond its pin by this fraction of its other side, at least


class Fixture(NamedTuple):
    """A point that must be held.

    Attributes:
        point: Where it is, or the middle of its travel.
        travel: The two ends of that, which differ only if it is driven to and fro.
        axis: The unit axis of a hinge or a pulley there, or else None.
        pull: The usual direction of a spring or a string from it. It is zero for any other.
        radius: Half the length of a pin, or the radius of a plate that a spring is seated on. It
            is 0 for an eye, from which a string or a spring swings.
        is_fulcrum: Whether a lever or a wheel turns on it, and not a pendulum.
        crank_end: If it is driven round and not along a line, the formulas of where it is. It is
            then on a crank, which turns about `point`.
    """

    point: Array
    travel: Array
    axis: Array | None
    pull: Array
    radius: float
    is_fulcrum: bool = False
    crank_end: Vector | None = None

    @property
    def is_plate(self) -> bool:
        """Whether it is the seat of a spring that keeps its direction."""
        return self.axis is None and self.radius > 0

    @property
    def is_driven(self) -> bool:
        """Whether it moves to and fro."""
        return bool(np.ptp(self.travel, axis=0).any())


class Fixtures(NamedTuple):
    """All the `points` and `rails` that need holding, with the scene's `gauge` in m."""

    points: Sequence[Fixture]
    rails: Sequence[Rail]
    gauge: float

    @property
    def outline(self) -> Array:
        """Points that outline them, of (points, 3). It may be empty."""
        ends = [rail.point(place) for rail in self.rails for place in (rail.low, rail.high)]
        return np.vstack([np.zeros((0, 3)), *(fixture.travel for fixture in self.points), *ends])

    @property
    def lowest(self) -> float:
        """The height above which no floor would leave room for them."""
        heights = [fixture.travel[:, 2].min() - 3 * self.gauge for fixture in self.points]
        for rail in self.rails:
            bottom = min(rail.point(rail.low)[2], rail.point(rail.high)[2])
            if rail.kind == "bed" or rail.is_upright:
                heights.append(bottom - rail.thickness)
            else:  # it stands on legs
                heights.append(bottom - 2 * rail.half_width - 6 * self.gauge)
        return float(min(heights, default=np.inf))

    def cranks(self) -> Iterator[Part]:
        """Make a crank for each point that is driven round."""
        for fixture in self.points:
            if fixture.crank_end:
                ends = [[node(number) for number in fixture.point.tolist()], fixture.crank_end]
                piece = replace(WORLD, title="crank")
                yield RodPart(piece, Shape("rod", ends=ends), BRASS, 1.3 * self.gauge)


def fixtures_of(blueprint: Blueprint) -> Fixtures:
    """Find what is fixed to the world in a `blueprint`, and is not held by the user's scenery."""
    points: list[Fixture] = []
    for fixture in (*_pivots(blueprint), *_anchors(blueprint)):
        is_new = all(
            np.linalg.norm(fixture.point - other.point) > blueprint.gauge for other in points
        )
        is_held = blueprint.is_held_by_scenery(fixture.travel[0], fixture.radius)
        if np.isfinite(fixture.travel).all() and is_new and not is_held:
            points.append(fixture)
    rails = [_between_seats(rail, points) for rail in shared_rails(list(_rails(blueprint)))]
    rails = [_up_to_pulleys(blueprint, rail) for rail in rails]
    return Fixtures(points, rails, blueprint.gauge)


def _fixture_at(blueprint: Blueprint, place: Vector) -> Fixture:
    """Make an eye at a `place`, which time may move."""
    path = stacked(place, blueprint.motion.inputs, blueprint.motion.shape)
    if not blueprint.is_still(place):  # a sample of the rows could miss the ends of a quick shake
        path = stacked(place, blueprint.poses.inputs(blueprint.rows), np.shape(blueprint.rows["t"]))
    middle = bounding_box(path).mean(axis=0)
    far_end = path[np.nan_to_num(np.linalg.norm(path - middle, axis=1)).argmax()]
    off_line = np.linalg.norm(np.cross(path - middle, normalised(far_end - middle)), axis=1)
    if off_line.max() > blueprint.gauge:
        return Fixture(middle, np.array([middle, middle]), None, np.zeros(3), 0, crank_end=place)
    return Fixture(middle, np.array([2 * middle - far_end, far_end]), None, np.zeros(3), 0)


def _pivots(blueprint: Blueprint) -> Iterator[Fixture]:
    """Yield the pin of each hinge on the world."""
    for piece in blueprint.poses.spec.pieces:
        if (
            not blueprint.joints[piece]
            or blueprint.joints[piece][0].kind != "hinge"
            or piece.opacity == 0
        ):
            continue
        joint = blueprint.joints[piece][0]
        if blueprint.is_of_world([*joint.origin, *joint.axis]):
            yield _fixture_at(blueprint, joint.origin)._replace(
                axis=blueprint.start.of(joint.axis),
                radius=max(pin_reaches(blueprint, piece)),
                is_fulcrum=_is_lever(blueprint, piece) and piece not in _drums(blueprint),
            )


def _drums(blueprint: Blueprint) -> list[Piece]:
    """List the hinged bodies in a `blueprint` that strings wind on, such as a heavy pulley."""
    spec = blueprint.poses.spec
    winding = names_of(string.length for string in spec.strings)
    return [
        piece
        for piece in spec.pieces
        if [joint.kind for joint in piece.joints] == ["hinge"]
        and piece.joints[0].coordinate in winding
    ]


def _is_lever(blueprint: Blueprint, piece: Piece) -> bool:
    """Say whether a hinged `piece`, with what is attached to it, lies on both sides of its pin."""
    origin = blueprint.start.of(piece.frame.origin)
    points = [piece.centre, *(child.frame.origin for child in blueprint.children_of(piece))]
    for connection in blueprint.poses.connections:
        points += [anchor.place for anchor in connection.anchors if anchor.piece is piece]
    offsets = np.vstack(
        [*map(blueprint.start.of, points), *(mesh.vertices for mesh in blueprint.meshes_of(piece))]
    )
    offsets -= origin
    axis = blueprint.start.of(blueprint.joints[piece][0].axis)
    offsets -= np.outer(offsets @ axis, axis)
    longest = offsets[np.linalg.norm(offsets, axis=1).argmax()]
    return bool(-(offsets @ longest).min() > _FULCRUM * (longest @ longest))


def _anchors(blueprint: Blueprint) -> Iterator[Fixture]:
    """Yield each pulley, and each end of a spring or a string, that is on the world."""
    for string in blueprint.poses.spec.strings:
        for pulley, place in zip(pulleys_of(blueprint, string), string.places[1:], strict=False):
            if string.opacity > 0 and blueprint.is_of_world(place):
                radius = 1.5 * PULLEY_HALF_WIDTH * blueprint.gauge
                fixture = _fixture_at(blueprint, pulley.centre)
                yield fixture._replace(axis=pulley.axis, radius=radius)
    for shape in _tethers(blueprint):
        for end, beside in (shape.ends[:2], shape.ends[:-3:-1]):
            if blueprint.is_of_world(end) and not _is_on_a_drum(blueprint, end):
                yield _end_of(blueprint, shape, end, beside)


def _is_on_a_drum(blueprint: Blueprint, end: Vector) -> bool:
    """Say whether a string's `end` is where it leaves a drum, and so needs nothing to hold it."""
    return any(blueprint.meshes_at(drum, blueprint.start.of(end)) for drum in _drums(blueprint))


def _tethers(blueprint: Blueprint) -> Iterator[Shape]:
    """Yield the springs and strings that act, and the links that would otherwise float."""
    for connection in blueprint.poses.connections:
        if connection.opacity > 0:
            kind = "spring" if isinstance(connection, Spring) else "string"
            yield Shape(kind, connection.size, ends=connection.places)
    linked = [part for part in blueprint.parts if part.is_link]
    for part in linked:
        is_own_link = part.piece not in blueprint.poses.spec.scenery
        lengths = np.linalg.norm(np.diff(part.points(blueprint.motion), axis=1), axis=2)
        # A rod that stretches only marks a distance, as a planet's radius does.
        is_mark = part.shape.kind == "rod" and np.ptp(lengths) > blueprint.gauge
        if (blueprint.poses.floats or (is_own_link and blueprint.poses.is_built)) and not is_mark:
            yield part.shape


def _end_of(blueprint: Blueprint, shape: Shape, end: Vector, beside: Vector) -> Fixture:
    """Make the eye or the plate at an `end` of a `shape`, which goes to the point `beside`."""
    offsets = np.nan_to_num(blueprint.motion.of(beside) - blueprint.motion.of(end))
    directions = normalised(offsets)
    pull = normalised(offsets.mean(axis=0))
    fixture = _fixture_at(blueprint, end)._replace(pull=pull)
    if shape.kind != "spring" or np.abs(directions @ pull).mean() < _STEADY:
        return fixture
    radius = STRAND_STYLES["spring"].radius * blueprint.gauge
    if shape.size:
        radius = float(blueprint.start.of(shape.size)[0])
    # A plate that is nearly square to the world is made quite so.
    nearest_axis = np.sign(pull) * (np.abs(pull) > 0.9)
    if nearest_axis.any() and np.ptp(directions, axis=0).max() > 1e-6:
        pull = nearest_axis
    return fixture._replace(pull=pull, radius=2.2 * radius)


def _rails(blueprint: Blueprint) -> Iterator[Rail]:
    """Yield the rail of each slider on the world, unless it runs on the user's scenery."""
    for piece in blueprint.poses.spec.pieces:
        if (
            not blueprint.joints[piece]
            or blueprint.joints[piece][0].kind != "slider"
            or piece.opacity == 0
        ):
            continue
        joint = blueprint.joints[piece][0]
        here = blueprint.start.of(piece.frame.origin)
        if not blueprint.is_still([*joint.origin, *joint.axis]) or not np.isfinite(here).all():
            continue
        rail = rail_of(blueprint, piece, joint)
        is_plumb = rail.is_upright and not rail.stops and _hangs(blueprint, piece)
        if not is_plumb and not _runs_on_scenery(blueprint, piece, -rail.frame[:3, 2]):
            yield rail


def _runs_on_scenery(blueprint: Blueprint, piece: Piece, down: Array) -> bool:
    """Say whether the user has drawn a track or rollers for a `piece`, in the direction `down`."""
    here = blueprint.start.of(piece.frame.origin)
    meshes = running_gear(blueprint, piece)
    underside = here + reach_of(meshes, here, down) * down
    if any(map(blueprint.is_held_by_scenery, (here, underside))):
        return True
    if not meshes:
        return False
    low, high = bounding_box(np.vstack([mesh.vertices for mesh in meshes]))
    for scenery in blueprint.poses.spec.scenery:
        if scenery.parent or not scenery.shape or scenery.shape.kind not in SOLIDS:
            continue
        for mesh in blueprint.meshes_of(scenery):
            its_low, its_high = bounding_box(mesh.vertices)
            overlaps = ((its_low < high) & (low < its_high))[:2].all()
            if overlaps and abs(its_high[2] - low[2]) < blueprint.gauge:
                return True
    return False


def _hangs(blueprint: Blueprint, piece: Piece) -> bool:
    """Say whether a `piece` hangs straight down by a spring or a string, and so needs no guide."""
    for directions in blueprint.lines_from(piece):
        # A cord has no direction while the body is at its other end, as a bungee's is at first.
        heights = directions[directions.any(axis=1), 2]
        if (heights[:1] > _PLUMB).any():
            return True
    return False


def _between_seats(rail: Rail, fixtures: Sequence[Fixture]) -> Rail:
    """Make a `rail` end at any of the `fixtures` that is a spring's plate at an end of its line."""
    middle = (rail.low + rail.high) / 2
    for fixture in fixtures:
        if not is_seated_on(fixture, rail):
            continue
        place = rail.own_coordinates(fixture.point)[0]
        if fixture.pull @ rail.along > 0 and place < middle:
            rail = replace(rail, low=place - rail.thickness)
        elif fixture.pull @ rail.along < 0 and place > middle:
            rail = replace(rail, high=place + rail.thickness)
    return rail


def _up_to_pulleys(blueprint: Blueprint, rail: Rail) -> Rail:
    """Make a `rail` end at any pulley on its line, so that the load hangs over its edge."""
    starts = [one.offset + one.sign * blueprint.rows[one.coordinate][0] for one in rail.runners]
    for string in blueprint.poses.spec.strings:
        for pulley, point in zip(pulleys_of(blueprint, string), string.places[1:], strict=False):
            place, aside, up = rail.own_coordinates(blueprint.start.of(point))
            is_on_line = np.hypot(aside, up) < 2 * rail.half_width + pulley.radius
            if rail.stops or not is_on_line or not blueprint.is_still(point):
                continue
            clear = 2.5 * pulley.radius
            if max(starts) < place - clear < rail.high:
                rail = replace(rail, high=place - clear)
            elif rail.low < place + clear < min(starts):
                rail = replace(rail, low=place + clear)
    return rail


def is_seated_on(fixture: Fixture, rail: Rail) -> bool:
    """Say whether a `fixture` is a still plate that lies across the line of a `rail`."""
    if not fixture.is_plate or fixture.is_driven or abs(fixture.pull @ rail.along) < _STEADY:
        return False
    _, aside, up = rail.own_coordinates(fixture.point)
    if rail.kind == "rod":
        return bool(np.hypot(aside, up) < fixture.radius)
    return bool(abs(aside) < rail.half_width and 0 < up < 4 * rail.half_width)
