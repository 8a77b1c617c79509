"""The rails of sliders: how long each is, what kind suits what runs on it, and its mesh.

A ball or any other shape is threaded on a *rod*. A block or a wheel rests on a *bed*. If something
swings down past that, the bed is a *pair* of bars instead, with a gap between them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from pendula.model.joints import Joint
from pendula.model.pieces import Piece
from pendula.views.drawing.drawables import Solid
from pendula.views.drawing.geometry import Array, normalised, placement_matrix
from pendula.views.drawing.meshes import Mesh, box_mesh, cylinder_mesh, join_meshes
from pendula.views.theme import CORAL, STEEL, WOOD
from pendula.views.typed.blueprint import Blueprint, reach_of
from pendula.views.typed.parts import BallPart
from pendula.views.view import Row

UPRIGHT = 0.97  # a unit vector whose z is larger than this counts as vertical
_ROUND_SHAPES = ("sphere", "cylinder", "torus", "lathe")
_SPARE_LENGTH = 14  # in gauges, at least, beyond each end of a travel that has no stop
_SPARE_FRACTION = 0.12  # of that travel, at least


class Runner(NamedTuple):
    """A body on a rail. Its far ends are at `offset` + `sign` × its `coordinate` ± `reach`."""

    coordinate: str
    offset: float
    sign: float
    reach: float


@dataclass(frozen=True, eq=False)
class Rail:
    """A straight rail. A place on it is a distance along it, in m.

    Attributes:
        frame: The transform from its own axes to the world. It runs along their x, and z is up.
        low: The place where it begins.
        high: The place where it ends.
        kind: "rod", "bed" or "pair".
        half_width: Half the width of a bed or a pair.
        thickness: Its own height, or a rod's diameter.
        stops: The place of each stop's face, with -1 or 1 for the side on which the stop lies.
        runners: The bodies on it.
    """

    frame: Array
    low: float
    high: float
    kind: Literal["rod", "bed", "pair"]
    half_width: float
    thickness: float
    stops: Sequence[tuple[float, float]] = field(default_factory=list)
    runners: Sequence[Runner] = field(default_factory=list)

    @property
    def along(self) -> Array:
        """Its direction, a unit vector."""
        return self.frame[:3, 0]

    @property
    def is_upright(self) -> bool:
        """Whether it is vertical, or nearly so."""
        return bool(abs(self.along[2]) > UPRIGHT)

    def point(self, place: float, aside: float = 0, up: float = 0) -> Array:
        """Give the point in the world at a `place`, so far `aside` and `up` from its line."""
        return np.asarray(self.frame[:3] @ (place, aside, up, 1))

    def own_coordinates(self, point: Array) -> Array:
        """Give a `point` of the world in its own axes."""
        return np.asarray((point - self.frame[:3, 3]) @ self.frame[:3, :3])

    def bar_mesh(self, low: float, high: float) -> Mesh:
        """Make the rail itself from the place `low` to the place `high`, in its own axes."""
        if self.kind == "rod":
            return cylinder_mesh((low, 0, 0), (high, 0, 0), self.thickness / 2, STEEL)
        middle = (low + high) / 2
        below = -self.thickness / 2
        if self.kind == "bed":
            sides = (high - low, 2 * self.half_width, self.thickness)
            return box_mesh((middle, 0, below), sides, WOOD)
        aside = self.half_width - self.thickness / 2
        sides = (high - low, self.thickness, self.thickness)
        return join_meshes(*(box_mesh((middle, y, below), sides, STEEL) for y in (-aside, aside)))

    def mesh(self) -> Mesh:
        """Make it in the world, with its stops."""
        stops = [self.stop_mesh(*stop) for stop in self.stops]
        return join_meshes(self.bar_mesh(self.low, self.high), *stops).transformed(self.frame)

    def stop_mesh(self, place: float, side: float) -> Mesh:
        """Make a buffer in its own axes, with its face at a `place` and the rest on this `side`."""
        size = self.thickness
        if self.kind == "rod":
            return cylinder_mesh((place, 0, 0), (place + 1.3 * side * size, 0, 0), 2 * size, CORAL)
        sides = (size, 2 * self.half_width, 2 * size)
        return box_mesh((place + side * size / 2, 0, size), sides, CORAL)

    def extensions(self, now: Row) -> list[Solid]:
        """Give the further lengths that it needs, if a body has run off an end in the row `now`.

        Each grows faster than its body goes, until it leads the body by the rail's own length.
        """
        places = np.array([one.offset + one.sign * now[one.coordinate] for one in self.runners])
        reaches = np.array([runner.reach for runner in self.runners])
        own_length = self.high - self.low
        solids = []
        for end, side in ((self.low, -1), (self.high, 1)):
            beyond = float((side * (places - end) + reaches).max())
            if not self.thickness < beyond < np.inf:
                continue
            length = beyond + min(3 * beyond, own_length)
            matrix = placement_matrix(
                (end + side * length / 2, 0, 0), scale=(length / own_length, 1, 1)
            )
            solids.append(Solid(self._centred_bar, self.frame @ matrix, name="rail", is_stand=True))
        return solids

    @cached_property
    def _centred_bar(self) -> Mesh:
        half = (self.high - self.low) / 2
        return self.bar_mesh(-half, half)


def rail_of(blueprint: Blueprint, piece: Piece, joint: Joint) -> Rail:
    """Fit a rail to a slider, as it lies at the start.

    Args:
        blueprint: The mechanism's measurements.
        piece: The body that slides.
        joint: Its slider.
    """
    gauge = blueprint.gauge
    origin = blueprint.start.of(joint.origin)
    axis = blueprint.start.of(joint.axis)
    frame = rail_frame(origin, axis)
    along, across, up = frame[:3, :3].T
    sign = float(np.sign(axis @ along))
    offset = float(origin @ along)

    here = blueprint.start.of(piece.frame.origin)
    meshes = running_gear(blueprint, piece)
    reaches = {side: max(reach_of(meshes, here, side * along), 2 * gauge) for side in (-1.0, 1.0)}
    travel = np.nan_to_num(blueprint.rows[joint.coordinate], posinf=0, neginf=0)
    spare = max(_SPARE_FRACTION * np.ptp(travel), _SPARE_LENGTH * gauge)
    kind = _kind_of_rail(blueprint, piece, joint, frame)
    thickness = (1.4 if kind == "rod" else 2.6) * gauge
    if blueprint.poses.is_crowded:
        thickness *= 0.6

    ends = []
    stops = []
    for limit, furthest, way in ((joint.low, travel.min(), -1), (joint.high, travel.max(), 1)):
        side = sign * way
        if limit is None:
            ends.append(offset + sign * furthest + side * (reaches[side] + spare))
        else:
            face = offset + sign * float(blueprint.start.of([limit])[0]) + side * reaches[side]
            stops.append((face, side))
            ends.append(face + side * 2.5 * thickness)

    half_width = max(reach_of(meshes, here, across), reach_of(meshes, here, -across), 2 * gauge)
    if kind != "rod":
        frame[:3, 3] -= reach_of(meshes, here, -up) * up
        half_width = half_width + thickness / 2 if kind == "pair" else 1.2 * half_width + 4 * gauge
    runners = [Runner(joint.coordinate, offset, sign, max(reaches.values()))]
    return Rail(frame, min(ends), max(ends), kind, half_width, thickness, stops, runners)


def rail_frame(origin: Array, axis: Array) -> Array:
    """Make the axes of the line through an `origin` along a unit `axis`, with their z upmost.

    They are the same for every point of that line, and for the opposite direction.
    """
    along = axis * np.sign(axis[np.abs(axis).argmax()])
    towards_top = (-1, 0, 0) if abs(along[2]) > UPRIGHT else (0, 0, 1)
    across = normalised(np.cross(towards_top, along))
    frame = np.eye(4)
    nearest_point = origin - (origin @ along) * along
    frame[:3] = np.column_stack([along, across, np.cross(along, across), nearest_point])
    return frame


def running_gear(blueprint: Blueprint, piece: Piece) -> list[Mesh]:
    """List the meshes in a `blueprint` of a sliding `piece`, and of any wheels on it."""
    return [
        mesh for one in (piece, *_wheels_of(blueprint, piece)) for mesh in blueprint.meshes_of(one)
    ]


def _wheels_of(blueprint: Blueprint, piece: Piece) -> list[Piece]:
    """List the round things that turn about their own centres on a `piece`, or are that piece."""
    riders = [other for other in blueprint.poses.all_pieces if piece.name == other.parent != ""]
    wheels = []
    for one in (piece, *riders):
        is_round = one.shape.kind in _ROUND_SHAPES if one.shape else one.has_inertia
        if is_round and one.frame.is_rotating and list(one.centre) == list(one.frame.origin):
            wheels.append(one)
    return wheels


def _kind_of_rail(
    blueprint: Blueprint, piece: Piece, joint: Joint, frame: Array
) -> Literal["rod", "bed", "pair"]:
    """Choose the kind of rail for a `piece`'s slider `joint`, along the x of a `frame`."""
    meshes = running_gear(blueprint, piece)
    is_fixed = blueprint.is_still([*joint.origin, *joint.axis])
    if not meshes or not is_fixed or abs(frame[2, 0]) > UPRIGHT:
        return "rod"
    down = -frame[:3, 2]
    here = blueprint.start.of(piece.frame.origin)
    depth = reach_of(meshes, here, down)
    wheels = _wheels_of(blueprint, piece)
    if wheels:
        of_wheels = [mesh for wheel in wheels for mesh in blueprint.meshes_of(wheel)]
        rests = reach_of(of_wheels, here, down) == depth
    else:
        is_ball = isinstance(blueprint.own_part(piece), BallPart)
        is_on_its_line = bool(blueprint.meshes_at(piece, here)) and not piece.frame.is_rotating
        rests = is_on_its_line and not is_ball and _has_flat_side(meshes, down)
    if not rests:
        return "rod"

    for body in _with_descendants(blueprint, blueprint.children_of(piece)):
        sinks = (blueprint.motion.of(body.centre) @ down > here @ down + depth).any()
        # What a controller holds up may yet fall.
        if sinks or (blueprint.poses.spec.inputs and body not in wheels):
            return "pair"
    return "pair" if _has_a_hanging_load(blueprint, piece, down) else "bed"


def _has_flat_side(meshes: Sequence[Mesh], down: Array) -> bool:
    """Say whether some `meshes` have a level face at the bottom, in the unit direction `down`."""
    vertices = np.vstack([mesh.vertices for mesh in meshes])
    depths = vertices @ down
    lowest = vertices[depths > depths.max() - 1e-3 * np.ptp(depths)]
    return bool(np.ptp(lowest, axis=0).max() > 0.3 * np.ptp(vertices, axis=0).min())


def _with_descendants(blueprint: Blueprint, pieces: Sequence[Piece]) -> list[Piece]:
    """List some `pieces`, and all the bodies that they carry."""
    found = list(pieces)
    for piece in found:  # which grows
        found += blueprint.children_of(piece)
    return found


def _has_a_hanging_load(blueprint: Blueprint, piece: Piece, down: Array) -> bool:
    """Say whether a link, a spring or a string leaves a `piece` in about the direction `down`."""
    return any((directions @ down > 0.5).any() for directions in blueprint.lines_from(piece))


def shared_rails(rails: Sequence[Rail]) -> list[Rail]:
    """Join those `rails` that lie on one line. Any that stand side by side get one length."""
    joined: list[Rail] = []
    for rail in rails:
        for index, other in enumerate(joined):
            if _are_in_line(rail, other):
                joined[index] = _joined(rail, other)
                break
        else:
            joined.append(rail)
    upright = [rail for rail in joined if rail.is_upright and not rail.stops]
    if len(upright) < 3:
        return joined
    low = min(rail.low for rail in upright)
    high = max(rail.high for rail in upright)
    others = [rail for rail in joined if not rail.is_upright or rail.stops]
    return others + [replace(rail, low=low, high=high) for rail in upright]


def _are_in_line(first: Rail, second: Rail) -> bool:
    """Say whether two rails are of like kinds and on one line, or so near that they would clash."""
    if (first.kind == "rod") != (second.kind == "rod") or first.along @ second.along < 1 - 1e-9:
        return False
    _, aside, up = first.own_coordinates(second.frame[:3, 3])
    return bool(abs(aside) < first.thickness and abs(up) < first.thickness)


def _joined(first: Rail, second: Rail) -> Rail:
    """Make one rail of two that are in line, at the level of the lower."""
    is_first_lower = first.frame[2, 3] < second.frame[2, 3]
    return replace(
        first if is_first_lower else second,
        low=min(first.low, second.low),
        high=max(first.high, second.high),
        kind="pair" if "pair" in (first.kind, second.kind) else first.kind,
        half_width=max(first.half_width, second.half_width),
        stops=[*first.stops, *second.stops],
        runners=[*first.runners, *second.runners],
    )
