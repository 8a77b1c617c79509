"""The parts that show how bodies are joined: pins, arms, brackets, stops, and rails that move.

Each body has a *skeleton* of rods. It begins with the arm from its pin to its centre of mass, and
grows a branch to each point at which something else is attached, unless the body's own shape
reaches that point. What holds a joint to the world is in fixtures.py.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import node
from pendula.model.frames import Vector
from pendula.model.joints import Joint
from pendula.model.pieces import Piece
from pendula.model.shapes import Shape
from pendula.views.drawing.geometry import (
    Array,
    aiming_matrix,
    normalised,
    rigid_inverse,
    transform_point,
    transform_points,
)
from pendula.views.drawing.meshes import (
    EMPTY_MESH,
    Mesh,
    ball_mesh,
    box_mesh,
    cylinder_mesh,
    join_meshes,
)
from pendula.views.theme import BRASS, CORAL, STEEL
from pendula.views.typed.blueprint import Blueprint, clearance, just_inside, named_points, reach_of
from pendula.views.typed.parts import BallPart, FittingPart, Part, RodPart, stand_in
from pendula.views.typed.poses import pose_formulas
from pendula.views.typed.rails import UPRIGHT, rail_frame, rail_of
from pendula.views.typed.shapes import solid_mesh

# In gauges.
_HUB_RADIUS = 2.3
_HUB_HALF_LENGTH = 1.4
_PIN_RADIUS = 1.1
_MAX_PIN_OFFSET = 12
_PEG_RADIUS = 1.2
_PEG_DISTANCE = 13  # from the pin

# In radii of the ball that each takes the place of.
_BLOCK_SIDES = (3.6, 2.2, 2.0)
_ROTOR_SIZE = (3.0, 0.8)

_MAX_BLOCKS = 8  # among more bodies than this, a slider without a shape stays a ball


def with_guessed_shapes(blueprint: Blueprint) -> list[Part]:
    """List a `blueprint`'s parts, with a block for a ball that slides, and a disc for a rotor."""
    return [_guessed_shape(blueprint, part) or part for part in blueprint.parts]


def _guessed_shape(blueprint: Blueprint, part: Part) -> Part | None:
    """Make the block or the disc that a `part` should be, if it is the ball of such a body."""
    piece = part.piece
    if not isinstance(part, BallPart) or not blueprint.joints[piece] or not piece.is_massive:
        return None
    joint = blueprint.joints[piece][-1]
    axis = blueprint.start.of(joint.axis)
    if not np.isfinite(axis).all() or list(piece.centre) != list(piece.frame.origin):
        return None
    if joint.kind == "hinge":
        if not piece.has_inertia or len(list(_attachments(blueprint, piece))) > 1:
            return None
        mesh = solid_mesh("cylinder", _ROTOR_SIZE, (), part.colour, piece.marks is not False)
        turn = aiming_matrix(np.zeros(3), axis)
    else:
        is_fixed = blueprint.is_still([*joint.origin, *joint.axis])
        if not is_fixed or abs(axis[2]) > UPRIGHT or len(blueprint.poses.bodies) > _MAX_BLOCKS:
            return None
        mesh = box_mesh((0, 0, 0), _BLOCK_SIDES, part.colour)
        turn = rail_frame(np.zeros(3), axis)
    turn[:3, :3] = blueprint.start.pose(piece)[:3, :3].T @ turn[:3, :3]
    return FittingPart(piece, mesh.transformed(turn), scale=part.mesh_formulas[0])


def fittings_of(blueprint: Blueprint) -> Iterator[Part]:
    """Make the fittings of every body in a `blueprint`."""
    for piece in blueprint.poses.spec.pieces:
        if piece.opacity == 0 or not np.isfinite(blueprint.start.pose(piece)).all():
            continue
        yield from _skeleton(blueprint, piece)
        for joint in blueprint.joints[piece]:
            if joint.kind == "hinge":
                yield from _hinge_fittings(blueprint, piece, joint)
            else:
                yield from _slider_fittings(blueprint, piece, joint)


def _base_of(piece: Piece, joint: Joint) -> Piece:
    """Give a `piece` the frame from which its `joint` moves it, to carry what stays there."""
    return replace(piece, frame=joint.base, centre=joint.origin)


# Arms and brackets


class _Spot(NamedTuple):
    """A point on a body.

    Attributes:
        formulas: Those of its position, by which a rod follows a length that an event changes.
        place: Its position at the start.
    """

    formulas: Vector
    place: Array

    def distance_to(self, other: "_Spot") -> float:
        """Give how far it is from an `other` at the start."""
        return float(np.linalg.norm(other.place - self.place))

    def moved(self, distance: float, direction: "_Spot") -> "_Spot":
        """Give the point at a `distance` from it, in a unit `direction`."""
        pairs = zip(self.formulas, direction.formulas, strict=True)
        return _Spot([a + distance * b for a, b in pairs], self.place + distance * direction.place)


def _spot(blueprint: Blueprint, point: Vector) -> _Spot:
    return _Spot(point, blueprint.start.of(point))


def _attachments(blueprint: Blueprint, piece: Piece) -> Iterator[_Spot]:
    """Yield the points at which other bodies, springs and strings are attached to a `piece`."""
    for child in blueprint.children_of(piece):
        joints = blueprint.joints[child]
        if joints and joints[0].kind == "hinge":  # a rail has a bracket of its own
            pin = _spot(blueprint, joints[0].origin)
            axis = _spot(blueprint, joints[0].axis)
            yield pin.moved(_offset_along_pin(blueprint, child), axis)
        elif not joints and child.link == "none" and _is_fixed_to_a_joint(blueprint, child):
            yield _spot(blueprint, child.centre)
    for connection in blueprint.poses.connections:
        for anchor in connection.anchors:
            if anchor.piece is piece:
                yield _spot(blueprint, anchor.place)
    if piece.joints:  # a constraint may close a loop at any of its named points
        for point in named_points(blueprint.poses.spec, piece):
            yield _spot(blueprint, point)


def _is_fixed_to_a_joint(blueprint: Blueprint, piece: Piece) -> bool:
    """Say whether a `piece` keeps its place on a jointed or loose body, or on such a piece."""
    parent = blueprint.parent_of(piece)
    if parent is None:
        return False
    to_parent = rigid_inverse(blueprint.motion.pose(parent))
    places = transform_points(to_parent, blueprint.motion.of(piece.centre)[:, None])
    if np.ptp(places, axis=0).max() > 1e-3 * blueprint.gauge:
        return False
    is_free = bool(blueprint.joints[parent]) or parent in blueprint.poses.loose_bodies
    return is_free or _is_fixed_to_a_joint(blueprint, parent)


def _skeleton(blueprint: Blueprint, piece: Piece) -> Iterator[Part]:
    """Make the rods that join a `piece`'s joint and its attachments to its centre."""
    centre = _spot(blueprint, piece.centre)
    # The furthest first, since its rod may pass through the others.
    spots = sorted(_attachments(blueprint, piece), key=centre.distance_to, reverse=True)
    has_arm = bool(blueprint.joints[piece]) and piece.link == "none"
    if has_arm:
        spots.insert(0, _spot(blueprint, piece.frame.origin))
    elif blueprint.is_of_world(pose_formulas(piece)):
        return  # its attachments are among the fixtures
    bones: list[tuple[_Spot, _Spot]] = []
    for index, spot in enumerate(spots):
        foot = _foot_of_branch(blueprint, piece, bones, spot)
        if foot is None:
            continue
        bones.append((spot, foot))
        ends = [spot.formulas, foot.formulas]
        if not _is_drawn_already(blueprint, ends):
            role = "arm" if has_arm and index == 0 else "bracket"
            rod = RodPart(stand_in(piece, role), Shape("rod", ends=ends), STEEL, blueprint.gauge)
            rod.is_coarse = blueprint.poses.is_crowded
            yield rod


def _foot_of_branch(
    blueprint: Blueprint, piece: Piece, bones: Sequence[tuple[_Spot, _Spot]], spot: _Spot
) -> _Spot | None:
    """Find where on a piece a rod to a point begins, or give None if it needs no rod.

    Args:
        blueprint: The mechanism's measurements.
        piece: The piece.
        bones: The two ends of each rod that it has so far.
        spot: The point, which is fixed to the piece.
    """
    if blueprint.meshes_at(piece, spot.place):
        return None
    if beside := _spot_beside(blueprint, piece, spot):
        return beside
    feet = [_spot(blueprint, piece.centre)]
    for first, last in bones:
        along = last.place - first.place
        fraction = float(np.clip((spot.place - first.place) @ along / (along @ along), 0, 1))
        pairs = zip(first.formulas, last.formulas, strict=True)
        feet.append(
            _Spot([a + fraction * (b - a) for a, b in pairs], first.place + fraction * along)
        )
    if list(spot.formulas) != list(piece.frame.origin):  # an arm goes right to the centre of mass
        feet += _feet_in_shapes(blueprint, piece, spot.place)
    foot = min(feet, key=spot.distance_to)
    return foot if spot.distance_to(foot) > blueprint.gauge else None


def _spot_beside(blueprint: Blueprint, piece: Piece, spot: _Spot) -> _Spot | None:
    """Go from a `spot` along a `piece`'s hinge to the plane of its centre, if its shape is there.

    The bars of a linkage lie side by side like that, so that they can pass each other.
    """
    joints = blueprint.joints[piece]
    if not joints or joints[-1].kind != "hinge":
        return None
    axis = _spot(blueprint, joints[-1].axis)
    offset = float((blueprint.start.of(piece.centre) - spot.place) @ axis.place)
    beside = spot.moved(offset, axis)
    is_apart = abs(offset) > blueprint.gauge
    return beside if is_apart and blueprint.meshes_at(piece, beside.place) else None


def _feet_in_shapes(blueprint: Blueprint, piece: Piece, place: Array) -> Iterator[_Spot]:
    """Yield the point just inside each of a `piece`'s shapes that is square below a `place`."""
    if isinstance(blueprint.own_part(piece), BallPart):
        return
    frame = piece.frame._replace(origin=piece.centre)
    to_own_axes = rigid_inverse(blueprint.start.pose(piece))
    for mesh in blueprint.meshes_of(piece):
        foot = just_inside(mesh, place, depth=0.5 * blueprint.gauge)
        if foot is not None:
            own = transform_point(to_own_axes, foot)
            yield _Spot(frame.to_world([node(number) for number in own.tolist()]), foot)


def _is_drawn_already(blueprint: Blueprint, ends: Sequence[Vector]) -> bool:
    """Say whether the user has a rod or a string of their own between these two `ends`."""
    wanted = {tuple(end) for end in ends}
    return any({tuple(end) for end in part.shape.ends} == wanted for part in blueprint.parts)


# Hinges


def _offset_along_pin(blueprint: Blueprint, piece: Piece) -> float:
    """Give how far along its axis a `piece`'s pin must reach, to meet its parent's plane.

    It is 0 if the parent's shape is there already, or is so far that a bracket looks better.
    """
    hinge, *others = blueprint.joints[piece]
    parent = blueprint.parent_of(piece)
    origin = blueprint.start.of(hinge.origin)
    if others or parent is None or blueprint.meshes_at(parent, origin):
        return 0
    offset = float((blueprint.start.of(parent.centre) - origin) @ blueprint.start.of(hinge.axis))
    is_short = blueprint.gauge < abs(offset) < _MAX_PIN_OFFSET * blueprint.gauge
    return offset if is_short else 0


def _meshes_on_pin(blueprint: Blueprint, piece: Piece) -> list[Mesh]:
    """List a hinged `piece`'s meshes that are at its pin, or a short way along the pin's axis."""
    pin = _spot(blueprint, blueprint.joints[piece][-1].origin)
    meshes = blueprint.meshes_at(piece, pin.place)
    beside = _spot_beside(blueprint, piece, pin)
    if meshes or not beside or pin.distance_to(beside) > _MAX_PIN_OFFSET * blueprint.gauge:
        return meshes
    return blueprint.meshes_at(piece, beside.place)


def _is_hollow_at_pin(blueprint: Blueprint, piece: Piece) -> bool:
    """Say whether a `piece` turns about the middle of its shape, where that has nothing."""
    is_centred = piece.shape is not None and list(piece.centre) == list(piece.frame.origin)
    return is_centred and not blueprint.meshes_at(piece, blueprint.start.of(piece.centre))


def _threaded_on_axis(blueprint: Blueprint, piece: Piece) -> list[Mesh]:
    """List a hollow `piece`'s meshes if its hinge's axis meets them, as a hoop's diameter does."""
    if not _is_hollow_at_pin(blueprint, piece):
        return []
    meshes = blueprint.meshes_of(piece)
    offsets = join_meshes(EMPTY_MESH, *meshes).vertices - blueprint.start.of(piece.centre)
    axis = blueprint.start.of(blueprint.joints[piece][-1].axis)
    sines = np.linalg.norm(np.cross(normalised(offsets), axis), axis=1)
    return meshes if (sines < 0.1).any() else []


def _spokes(blueprint: Blueprint, piece: Piece, axis: Array) -> Iterator[Mesh]:
    """Make spokes from the pin of a `piece` that is a ring round its hinge's `axis`."""
    if not _is_hollow_at_pin(blueprint, piece) or _threaded_on_axis(blueprint, piece):
        return
    centre = blueprint.start.of(piece.centre)
    meshes = blueprint.meshes_of(piece)[:1]  # the ring, without any scenery that rides on it
    vertices = join_meshes(EMPTY_MESH, *meshes).vertices
    radii = np.linalg.norm(np.cross(vertices - centre, axis), axis=1)
    if len(radii) == 0:
        return
    length = (radii.min() + radii.max()) / 2
    across = aiming_matrix(centre, axis)[:3, :2]
    for angle in np.arange(3) * np.pi / 3:
        spoke = length * across @ (np.cos(angle), np.sin(angle))
        yield cylinder_mesh(centre - spoke, centre + spoke, 0.6 * blueprint.gauge, STEEL)


def pin_reaches(blueprint: Blueprint, piece: Piece) -> tuple[float, float]:
    """Give how far a `piece`'s pin in a `blueprint` extends against its axis, and along it."""
    joint = blueprint.joints[piece][-1]
    origin = blueprint.start.of(joint.origin)
    axis = blueprint.start.of(joint.axis)
    meshes = _meshes_on_pin(blueprint, piece) or _threaded_on_axis(blueprint, piece)
    parent = blueprint.parent_of(piece)
    if parent and not blueprint.is_still(joint.origin):
        meshes += blueprint.meshes_at(parent, origin)
    least = _HUB_HALF_LENGTH * blueprint.gauge
    back, front = (max(reach_of(meshes, origin, way * axis), least) for way in (-1, 1))
    offset = _offset_along_pin(blueprint, piece)
    back = max(back, -offset)
    front = max(front, offset)
    return back + 0.7 * blueprint.gauge, front + 0.7 * blueprint.gauge


def _hinge_fittings(blueprint: Blueprint, piece: Piece, joint: Joint) -> Iterator[Part]:
    """Make the pin of a `piece`'s hinge `joint`, with a hub and stops if it needs them."""
    gauge = blueprint.gauge
    origin = blueprint.start.of(joint.origin)
    axis = blueprint.start.of(joint.axis)
    parent = blueprint.parent_of(piece)
    at_pin = _base_of(piece, joint)
    back, front = pin_reaches(blueprint, piece)
    is_in_own_shape = bool(_meshes_on_pin(blueprint, piece))

    if not blueprint.poses.is_crowded:
        meshes = [
            cylinder_mesh(origin - back * axis, origin + front * axis, _PIN_RADIUS * gauge, BRASS)
        ]
        if not is_in_own_shape:
            half = _HUB_HALF_LENGTH * gauge * axis
            meshes.append(cylinder_mesh(origin - half, origin + half, _HUB_RADIUS * gauge, STEEL))
        yield blueprint.fitting(at_pin, "pin", join_meshes(*meshes))
    elif not (parent and not parent.shape and blueprint.meshes_at(parent, origin)):
        # So many pins would be a clutter. A bead hides its joint, and any other is a small knot.
        radius = min(max(back, front) - 0.3 * gauge, 3 * gauge)
        yield blueprint.fitting(at_pin, "pin", ball_mesh(origin, radius, STEEL, detail=1))
    if spokes := list(_spokes(blueprint, piece, axis)):
        yield blueprint.fitting(piece, "spokes", join_meshes(*spokes))
    if joint.limits:
        yield from _hinge_stops(blueprint, piece, joint)


def _hinge_stops(blueprint: Blueprint, piece: Piece, joint: Joint) -> Iterator[Part]:
    """Make a peg that a `piece`'s arm meets at each limit of its hinge `joint`, on a bracket."""
    gauge = blueprint.gauge
    origin = blueprint.start.of(joint.origin)
    axis = blueprint.start.of(joint.axis)
    arm = blueprint.start.of(piece.centre) - origin
    arm -= (arm @ axis) * axis
    meshes = blueprint.meshes_of(piece)
    distance = min(_PEG_DISTANCE * gauge, 0.6 * float(np.linalg.norm(arm)))
    if distance < _HUB_RADIUS * gauge:  # a wheel has no arm, so it gets a lug beyond its rim
        arm = aiming_matrix(origin, axis)[:3, 0]
        distance = reach_of(meshes, origin, arm) + 3 * gauge
        lug = cylinder_mesh(origin, origin + (distance + 2 * gauge) * arm, gauge, STEEL)
        yield blueprint.fitting(piece, "lug", lug)
    arm = normalised(arm)

    def peg_place(angle: float) -> Array:
        """Give the point at the pegs' distance, at an angle from where the arm is at the start."""
        direction = np.cos(angle) * arm + np.sin(angle) * np.cross(axis, arm)
        return np.asarray(origin + distance * direction)

    def is_clear(angle: float) -> bool:
        return all(clearance(mesh, peg_place(angle)) > _PEG_RADIUS * gauge for mesh in meshes)

    least_angle = np.arcsin(min(1, (1 + _PEG_RADIUS) * gauge / distance))
    back, front = pin_reaches(blueprint, piece)
    behind = -(back + gauge) * axis
    stops: list[Mesh] = []
    for limit, way in ((joint.low, -1), (joint.high, 1)):
        if limit is None:
            continue
        # The peg is beside the arm, and not on its line.
        trials = way * np.linspace(least_angle, np.pi / 2, 60)
        beside = next(filter(is_clear, trials), trials[0])
        to_limit = blueprint.start.of([limit])[0] - blueprint.rows[joint.coordinate][0]
        peg = peg_place(to_limit + beside)
        stops.append(cylinder_mesh(peg + behind, peg + front * axis, _PEG_RADIUS * gauge, CORAL))
        stops.append(
            cylinder_mesh(origin + behind, peg + behind, 0.8 * gauge, blueprint.theme.frame)
        )
    stops.append(cylinder_mesh(origin + 1.3 * behind, origin, _PIN_RADIUS * gauge, STEEL))
    base = _base_of(piece, joint)
    yield blueprint.fitting(base, "stops", join_meshes(*stops))


# Sliders


def _slider_fittings(blueprint: Blueprint, piece: Piece, joint: Joint) -> Iterator[Part]:
    """Make a sleeve for a sliding `piece` that shows nothing on its rail, and a rail that moves."""
    gauge = blueprint.gauge
    here = blueprint.start.of(piece.frame.origin)
    axis = blueprint.start.of(joint.axis)
    if not blueprint.meshes_at(piece, here) and len(blueprint.joints[piece]) == 1:
        half = 3.5 * gauge * axis
        sleeve = cylinder_mesh(here - half, here + half, 2 * gauge, BRASS)
        yield blueprint.fitting(piece, "sleeve", sleeve)
    if blueprint.is_still([*joint.origin, *joint.axis]):
        return

    rail = rail_of(blueprint, piece, joint)
    parent = blueprint.parent_of(piece)
    thickness = reach_of(blueprint.meshes_of(piece), here, -rail.frame[:3, 2])
    base = _base_of(piece, joint)
    if parent and parent.shape and blueprint.meshes_at(parent, here, margin=1.2 * thickness):
        # It slides on its parent's own shape, as a block does on a wedge.
        lowered = rail.frame.copy()
        lowered[:3, 3] -= thickness * lowered[:3, 2]
        rail = replace(rail, frame=lowered, kind="bed", thickness=2.6 * gauge)
        stops = [rail.stop_mesh(*stop).transformed(rail.frame) for stop in rail.stops]
        if stops:
            yield blueprint.fitting(base, "stops", join_meshes(*stops))
        return

    holder = blueprint.start.of(parent.frame.origin if parent else joint.origin)
    place = rail.own_coordinates(holder)[0]
    rail = replace(rail, low=min(rail.low, place), high=max(rail.high, place))
    meshes = [rail.mesh()]
    if np.linalg.norm(rail.point(place) - holder) > gauge:
        meshes.append(cylinder_mesh(holder, rail.point(place), gauge, STEEL))
    yield blueprint.fitting(base, "rail", join_meshes(*meshes))
