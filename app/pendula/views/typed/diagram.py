"""A typed system's angles, names and supports, for the overlays that explain it.

A file states none of them, so they are found from its formulas. An angle's arc is found by trial:
the angle is turned through a few values, to see which point goes round a circle.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.calculus import transposed
from pendula.algebra.graph import ZERO, Node, stacked, substitute, variable
from pendula.model.formulas import names_of
from pendula.model.pieces import Piece
from pendula.model.spec import SystemSpec
from pendula.model.values import Value
from pendula.views.camera import Camera
from pendula.views.drawing.geometry import Array, normalised
from pendula.views.typed.connecting import RopePart
from pendula.views.typed.parts import Part
from pendula.views.typed.poses import PiecePoses, pose_formulas
from pendula.views.typed.rig import Rig
from pendula.views.view import Arc, NameTag, Row, Rows, Support, length_tag

# The four quarter turns give a circle, and one more angle checks it.
_TRIAL_ANGLES = np.append(np.arange(4) * np.pi / 2, 1.0)
_NO_BODY = -1


def hinge_arc(label: str, name: str, poses: PiecePoses, now: Row, size: float) -> Arc | None:
    """Mark an angle at the pin of its hinge, from where the arm is at zero. None if it has none.

    Args:
        label: The angle's symbol.
        name: Its name.
        poses: The system's pieces.
        now: The row.
        size: The scene's size, in m.
    """
    hinged = [piece for piece in poses.spec.pieces if piece.joints]
    piece = next((piece for piece in hinged if piece.joints[-1].coordinate == name), None)
    if piece is None:
        return None
    hinge = piece.joints[-1]
    # The arm leads to the centre of mass or, if that is on the axis, to what the body carries.
    carried = [other.centre for other in poses.spec.pieces if piece.name == other.parent != ""]
    points = [hinge.origin, hinge.axis, *transposed(piece.frame.axes), piece.centre, *carried]
    formulas = [formula for point in points for formula in point]
    origin, axis, *vectors = stacked(formulas, poses.inputs(now)).reshape(-1, 3)
    own_axes = 0.3 * size * np.array(vectors[:3])
    arms = np.vstack([np.array(vectors[3:]) - origin, own_axes])
    arms -= np.outer(arms @ axis, axis)
    arm = arms[(np.linalg.norm(arms, axis=1) > 1e-3 * size).argmax()]
    angle = now[name]
    zero = np.cos(angle) * arm - np.sin(angle) * np.cross(axis, arm)
    return Arc(label, angle, origin, zero, np.cross(axis, zero))


def find_arc(label: str, name: str, poses: PiecePoses, now: Row, size: float) -> Arc | None:
    """Find a point that an angle takes round a circle: a piece's centre, or the end of its axis.

    Args:
        label: The angle's symbol.
        name: Its name.
        poses: The system's pieces, which are tried in order.
        now: The row that gives all the other values.
        size: The scene's size, in m.
    """
    trial_rows = {key: np.full(len(_TRIAL_ANGLES), value) for key, value in now.items()}
    trial_inputs = poses.inputs(trial_rows | {name: _TRIAL_ANGLES})
    for piece in poses.all_pieces:
        formulas = pose_formulas(piece)
        if name not in names_of(formulas):
            continue
        trial_poses = stacked(formulas, trial_inputs, _TRIAL_ANGLES.shape).reshape(-1, 3, 4)
        *axes, centres = np.moveaxis(trial_poses, 2, 0)  # each of (trials, 3)
        present_centre = stacked(piece.centre, poses.inputs(now))
        axis_ends = [present_centre + 0.3 * size * axis for axis in axes]
        axis_ends.sort(key=lambda points: -np.ptp(points, axis=0).sum())  # the most moved first
        for points in (centres, *axis_ends):
            circle = _circle_through(points, size)
            if circle:
                return Arc(label, now[name], *circle)
    return None


def _circle_through(points: Array, size: float) -> tuple[Array, Array, Array] | None:
    """Find the circle that a point goes round with the trial angles, if there is one.

    `points` is of (5, 3): where it is at angles of 0, π/2, π, 3π/2 and 1. The first four give the
    circle, and the last checks it. One that is tiny beside the scene's `size` does not count.

    Returns:
        Its centre, and the vectors from there to the point at zero and at a quarter turn.
    """
    centre = points[:4].mean(axis=0)
    zero = points[0] - centre
    quarter = points[1] - centre
    radius = np.linalg.norm(zero)
    cosines = np.cos(_TRIAL_ANGLES)
    sines = np.sin(_TRIAL_ANGLES)
    expected = centre + np.outer(cosines, zero) + np.outer(sines, quarter)
    off_the_ellipse = np.abs(points - expected).max()
    unequal_radii = abs(np.linalg.norm(quarter) - radius)
    skew = abs(zero @ quarter) / size
    if radius > 1e-3 * size and max(off_the_ellipse, unequal_radii, skew) < 1e-4 * radius:
        return centre, zero, quarter
    return None


class MechanismNames:
    """Finds which declared values are the lengths of links, and the masses and sizes of bodies.

    Args:
        rig: The system's parts.
        declared: Its values, by name.
        rows: A sample of its motion. A value names a link if it is the link's length throughout.
    """

    def __init__(self, rig: Rig, declared: Mapping[str, Value], rows: Rows) -> None:
        self._rig = rig
        self._declared = declared
        self._rows = rows

    def tags(self, now: Row, radii: Array, home: Camera) -> list[NameTag]:
        """Give a tag beside each named link, and above and to the left of each named body.

        Args:
            now: The row.
            radii: The bodies' radii, which their tags must clear.
            home: The scene's first camera.
        """
        right, up, towards_eye = home.axes
        values = self._rig.values_now(now)
        tags = [
            length_tag(text, link.points(values)[:2], towards_eye) for text, link in self._lengths
        ]
        poses = self._rig.poses
        tags += self._stiffness_tags(now, up)
        for body, centre, radius in zip(poses.bodies, poses.body_centres(now), radii, strict=True):
            symbols = self._symbols_of(body)
            if symbols:
                tags.append(NameTag(", ".join(symbols), centre, radius * (0.6 * up - 0.8 * right)))
        return tags

    def _stiffness_tags(self, now: Row, up: Array) -> Iterator[NameTag]:
        """Name each spring's stiffness and damping in the row `now`, on the side that is `up`."""
        values = self._rig.values_now(now)
        coils = {tuple(map(tuple, part.shape.ends)): part for part in self._rig.loose_parts}
        for spring in self._rig.poses.spec.springs:
            names = [spring.stiffness.name, spring.damping.name]
            symbols = [self._declared[name].label for name in names if name in self._declared]
            coil = coils.get(tuple(map(tuple, spring.places)))
            if symbols and coil:
                start, end = coil.points(values)
                along = normalised(end - start)
                # A little to the right too, for a spring that is upright.
                aside = up + (0.1, 0, 0)
                away = 4 * coil.gauge * normalised(aside - (aside @ along) * along)
                yield NameTag(", ".join(symbols), (start + end) / 2, away)

    def _symbols_of(self, body: Piece) -> list[str]:
        """List the symbols of those of a body's mass and sizes that are just one declared value."""
        formulas = [body.mass]
        if body.shape:
            formulas += body.shape.size
        names = [formula.name for formula in dict.fromkeys(formulas)]
        return [self._declared[name].label for name in names if name in self._declared]

    @cached_property
    def _lengths(self) -> list[tuple[str, Part]]:
        """The links whose length is a value or a coordinate, each after that one's symbol."""
        inputs = self._rig.poses.inputs(self._rows)
        shape = np.shape(self._rows["t"])
        found: list[tuple[str, Part]] = []
        for part in self._rig.parts:
            if isinstance(part, RopePart):
                if part.length.name in self._declared:
                    found.append((self._declared[part.length.name].label, part))
                continue
            if not part.is_link:
                continue
            start, end = part.shape.ends
            along = stacked(end, inputs, shape) - stacked(start, inputs, shape)
            lengths = np.linalg.norm(along, axis=-1)
            for name in sorted(names_of([*start, *end]) & set(self._declared)):
                if np.allclose(np.abs(inputs[name]), lengths, rtol=1e-5, atol=0):
                    found.append((self._declared[name].label, part))
                    break
        return found


class _HangingLink(NamedTuple):
    """A rod, spring or string by which a body hangs."""

    body: int
    start: Sequence[Node]  # the formulas of its other end
    other: int | None  # the body at that end, if there is one


class MechanismForces:
    """Names the forces on a system's bodies, only as far as its form makes them certain.

    Args:
        rig: The system's parts.
        values: The experiment's values, by name.

    Attributes:
        has_sure_supports: Whether no other force can have a part along a link.
    """

    def __init__(self, rig: Rig, values: Mapping[str, Any]) -> None:
        self._rig = rig
        self._values = values
        self._spec = spec = rig.poses.spec
        self._links = _hanging_links(rig.parts, rig.poses.bodies)
        is_one_point_mass = len(spec.bodies) == 1 and not spec.bodies[0].has_inertia
        is_otherwise_held = spec.constraints or spec.contacts or spec.potential is not ZERO
        self.has_sure_supports = is_one_point_mass and not is_otherwise_held

    def supports(self, rows: Rows) -> list[Support]:
        """Give the link that holds each body in these `rows`, where there is just one."""
        inputs = self._rig.poses.inputs(rows)
        centres = self._rig.poses.body_centres(rows)
        supports = []
        for link in self._links:
            towards_start = stacked(link.start, inputs, np.shape(rows["t"])) - centres[link.body]
            supports.append(Support(self._link_force_name, link.body, towards_start, link.other))
        return supports

    @cached_property
    def _link_force_name(self) -> str:
        """Tension, unless a user's force acts, whose part along a link would look the same."""
        spec = self._spec
        # A force does not act if it vanishes with the parameters that are set to 0. An input cannot
        # count as 0, since a controller may add to it.
        constants = [name for name in spec.parameters if name not in spec.inputs]
        zeros = {variable(name): ZERO for name in constants if not self._values.get(name)}
        acting = substitute(dict(enumerate(_applied_forces(spec))), zeros)
        if all(formula is ZERO for formula in acting.values()):
            return "tension"
        return "force along the link"

    def remaining_force_name(self) -> str | None:
        """Name the force on a body besides its weight and link, or give None if it may be any.

        It is a normal force only if the bodies just slide, on contacts or a track, with no hinge,
        link or rolling.
        """
        spec = self._spec
        if spec.connections or spec.joint_loads.bearers:  # which have their own names
            return None
        if any(formula is not ZERO for formula in _applied_forces(spec)):
            return None
        shape_kinds = {part.shape.kind for part in self._rig.parts}
        is_on_track = len(spec.bodies) == 1 and shape_kinds & {"curve", "surface"}
        slides = spec.contacts or is_on_track
        is_hinged = spec.angles or spec.attitudes  # and a hinge may push in any direction
        # A constraint on the rates is taken to be one of rolling.
        rolls = not names_of(spec.constraints.values()).isdisjoint(spec.rates)
        is_linked = self._links or "string" in shape_kinds
        if not slides or is_hinged or rolls or is_linked:
            return "constraint force"
        if len(spec.bodies) == 1 and len(spec.contacts) + len(spec.constraints) <= 1:
            return "normal force"
        return "sum of normal forces"


def _applied_forces(spec: SystemSpec) -> list[Node]:
    """List the formulas by which a user adds forces besides gravity."""
    return [spec.potential, spec.dissipation, *spec.forces.values()]


def _hanging_links(parts: Sequence[Part], bodies: Sequence[Piece]) -> list[_HangingLink]:
    """Find the link of each body that hangs by just one, in the bodies' order.

    Of two bodies that a link joins, the later one is taken to hang from the earlier.
    """
    centres = [tuple(body.centre) for body in bodies]

    def body_at(point: Sequence[Node]) -> int:
        if tuple(point) in centres:
            return centres.index(tuple(point))
        return _NO_BODY

    links_by_body: dict[int, list[_HangingLink]] = {}
    for part in parts:
        if not part.is_link:
            continue
        # An end that is at no body has the index -1, and so comes first.
        start, end = sorted(part.shape.ends, key=body_at)
        body = body_at(end)
        other = body_at(start)
        if body > other:
            link = _HangingLink(body, start, None if other == _NO_BODY else other)
            links_by_body.setdefault(body, []).append(link)
    return [links[0] for _, links in sorted(links_by_body.items()) if len(links) == 1]
