"""The parts for springs and strings that act, and for the pulleys that strings run over.

To the equations a pulley is a point. It is drawn as a small wheel, which the string meets along
tangents. On the world, the wheel is tucked into the corner that the string makes at the start, so
that those tangents are the string's true lines.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import ZERO, Node, dot, node, total, where
from pendula.model.connections import Connection
from pendula.model.frames import ReferenceFrame, Vector
from pendula.model.pieces import Piece
from pendula.model.shapes import Shape
from pendula.model.springs import Spring
from pendula.model.strings import String
from pendula.views.drawing.drawables import Solid
from pendula.views.drawing.geometry import Array, aiming_matrix, normalised
from pendula.views.drawing.meshes import cylinder_mesh, join_meshes, tube_mesh, unit_tube
from pendula.views.theme import BRASS, STEEL, WHITE, Colour
from pendula.views.typed.blueprint import Blueprint, reach_of
from pendula.views.typed.parts import (
    NAMED_COLOURS,
    STRAND_STYLES,
    WORLD,
    FittingPart,
    Part,
    SpanningPart,
    SpringPart,
    stand_in,
)
from pendula.views.typed.poses import FormulaValues
from pendula.views.typed.shapes import slack_path, solid_mesh

# In gauges.
_PULLEY_RADIUS = 5.0
PULLEY_HALF_WIDTH = 1.3
_STRING_RADIUS = 0.45

_MAX_TUCK = 1.5  # how far a wheel's centre may be from its point, in its radii
_TAUT = 1.0002  # a string whose length is less than so many times its span is drawn straight
_ARC_POINTS = 13
_WHEEL_SHAPES = ("cylinder", "torus", "lathe")


class Pulley(NamedTuple):
    """A wheel that a string runs over.

    Attributes:
        centre: Its centre, in the world.
        axis: A unit vector, about which the string goes round it anticlockwise.
        radius: That of the string's path round it.
        is_given: Whether it is a shape of the user's own, so that no wheel need be drawn.
    """

    centre: Vector
    axis: Array
    radius: float
    is_given: bool

    def touching(self, centre: Array, point: Array, way: float, other_radius: float = 0) -> Array:
        """Give the unit vector from its centre to where a straight string touches it.

        Args:
            centre: Where its centre is.
            point: Where that string ends, or the centre of the next wheel.
            way: 1 if the string leaves for that point, and -1 if it comes from there.
            other_radius: That of the next wheel. It is negative if that turns the other way.
        """
        offset = point - centre
        offset -= (offset @ self.axis) * self.axis
        distance = np.linalg.norm(offset) + 1e-300
        cosine = np.clip((self.radius - other_radius) / distance, -1, 1)
        sideways = way * np.sqrt(1 - cosine**2) * np.cross(offset, self.axis)
        return np.asarray((cosine * offset + sideways) / distance)


class RopePart(SpanningPart):
    """A string that acts. It sags when it is slack, and hangs limp once it has let go.

    Args:
        piece: A stand-in that has its name, label and opacity.
        string: The string.
        colour: Its colour.
        gauge: The radius of a plain rod, in m.

    Attributes:
        length: The formula of its whole length.
        pulleys: One for each point that it runs over.
        ground: The height below which it cannot sag.
    """

    is_link = True
    pulleys: Sequence[Pulley] = ()
    ground = -np.inf

    def __init__(self, piece: Piece, string: String, colour: Colour, gauge: float) -> None:
        *held, far_end = string.places
        size = string.size or [node(_STRING_RADIUS * gauge)]
        super().__init__(piece, Shape("string", size, ends=[held[0], far_end]), colour, gauge)
        self.length = string.length
        self._state_formulas = [string.length, string.span, string.released]
        self.mesh_formulas = [*size, *self._state_formulas]
        has_let_go = string.released > 0.5
        last = [where(has_let_go, a, b) for a, b in zip(held[-1], far_end, strict=True)]
        self._bone = [*held, last]

    @property
    def bone(self) -> Sequence[Vector]:
        """The points that it joins. After it has let go, the last is the one before."""
        return self._bone

    @property
    def formulas(self) -> list[Node]:
        """All the formulas whose values it needs, with those of its pulleys."""
        points = [*self._bone, *(pulley.centre for pulley in self.pulleys)]
        return [*super().formulas, *(formula for point in points for formula in point)]

    def points(self, values: FormulaValues) -> Array:
        """Give the points that it joins, for these `values`."""
        return np.stack([values.of(point) for point in self._bone], axis=-2)

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        """Draw its arc round each pulley, and its runs between them."""
        radius = self._strand_radius(values)
        length, span, released = values.of(self._state_formulas)
        places = self.points(values)
        if not (np.isfinite([*places.ravel(), length, span]).all() and radius > 0):
            return []
        slack = length - span
        if released > 0.5:
            spare = length - np.linalg.norm(np.diff(places, axis=0), axis=1).sum()
            limp_path = self._limp_path(places[-2], max(spare, 0))
            places[-1] = limp_path[-1] if spare > 0 else places[-2]
            slack = 0

        arcs = self._arcs(values, places)
        solids = [self._tube(arc, radius) for arc in arcs]
        stations = [places[:1], *arcs, places[-1:]]
        runs = [(before[-1], after[0]) for before, after in pairwise(stations)]
        if released > 0.5:
            start, _ = runs.pop()
            if spare > 0:
                solids.append(self._tube(self._limp_path(start, spare), radius))
        stretch = 1 + slack / (span + 1e-300)
        for start, end in runs:
            distance = float(np.linalg.norm(end - start))
            if stretch > _TAUT:
                path = slack_path(start, end, distance + slack * (distance / span if span else 1))
                path[:, 2] = np.maximum(path[:, 2], min(self.ground + radius, start[2], end[2]))
                solids.append(self._tube(path, radius))
            elif distance > 0:
                matrix = aiming_matrix(start, end - start, (radius, radius, distance))
                solids.append(Solid(unit_tube(), matrix, self.colour))
        return solids

    def _tube(self, path: Array, radius: float) -> Solid:
        return Solid(tube_mesh(path, radius, WHITE, sides=6), tint=self.colour)

    def _limp_path(self, top: Array, length: float) -> Array:
        """Give a path of this `length` straight down from a `top`, and then along the ground."""
        distances = np.linspace(0, length, 25)
        drops = np.minimum(distances, max(top[2] - self.ground, 0))
        return np.asarray(top + np.column_stack([distances - drops, 0 * drops, -drops]))

    def _arcs(self, values: FormulaValues, places: Array) -> list[Array]:
        """Give its path round each pulley, for these `values`, where it joins these `places`."""
        centres = [places[0], *(values.of(pulley.centre) for pulley in self.pulleys), places[-1]]
        arcs = []
        for index, pulley in enumerate(self.pulleys):
            centre = centres[index + 1]
            touches = []
            for way in (-1, 1):
                other_radius = 0.0
                if 0 <= index + way < len(self.pulleys):
                    other = self.pulleys[index + way]
                    other_radius = other.radius * float(other.axis @ pulley.axis)
                touches.append(pulley.touching(centre, centres[index + 1 + way], way, other_radius))
            first, last = touches
            onwards = np.cross(pulley.axis, first)
            # From a little below zero, since a string that straightens may lift off.
            wrap = (np.arctan2(last @ onwards, last @ first) + np.pi / 3) % (2 * np.pi) - np.pi / 3
            angles = np.linspace(0, wrap, _ARC_POINTS)[:, None]
            arcs.append(
                centre + pulley.radius * (np.cos(angles) * first + np.sin(angles) * onwards)
            )
        return arcs


def connection_parts(blueprint: Blueprint) -> Iterator[Part]:
    """Make the parts of all the springs and strings in a `blueprint`."""
    spec = blueprint.poses.spec
    for spring in spec.springs:
        if spring.opacity > 0:
            yield _spring_part(blueprint, spring)
    for string in spec.strings:
        if string.opacity > 0:
            yield from _string_parts(blueprint, string)


def _piece_for(connection: Connection) -> Piece:
    """Make a piece that has the name, the label and the opacity of a `connection`."""
    return replace(
        WORLD,
        title=connection.title,
        name=connection.name,
        label=connection.label,
        opacity=connection.opacity,
    )


def _colour_for(connection: Connection, kind: str) -> Colour:
    return NAMED_COLOURS.get(connection.colour, STRAND_STYLES[kind].colour)


def _spring_part(blueprint: Blueprint, spring: Spring) -> Part:
    """Make the coil of a `spring`, with a dashpot inside it if it is damped."""
    shape = Shape("spring", spring.size, ends=spring.places)
    part = SpringPart(_piece_for(spring), shape, _colour_for(spring, "spring"), blueprint.gauge)
    part.is_coarse = blueprint.poses.is_crowded
    spans = np.abs(np.nan_to_num(blueprint.motion.of([spring.span])))
    part.usual_length = float(np.median(spans))
    is_damped = blueprint.motion.of([spring.damping]).any()
    if is_damped:
        length = max(0.4 * float(spans.min()), 0.15 * part.usual_length)
        part.dashpot_length = float(f"{length:.2g}")
    part.has_coil = spring.potential is not ZERO or not part.dashpot_length
    return part


def _string_parts(blueprint: Blueprint, string: String) -> Iterator[Part]:
    """Make a `string` and the wheels that it runs over."""
    rope = RopePart(_piece_for(string), string, _colour_for(string, "string"), blueprint.gauge)
    rope.pulleys = pulleys_of(blueprint, string)
    heights = [blueprint.start.of(place)[2] for place in string.places]
    # What starts above z = 0 and is kept from something by a contact is taken to have a ground.
    if min(heights) > -blueprint.gauge and len(blueprint.poses.spec.contacts) > len(
        string.contacts
    ):
        rope.ground = 0
    yield rope

    runs = [_distance(*run) for run in pairwise(string.places)]
    for index, pulley in enumerate(rope.pulleys):
        if not pulley.is_given:
            # It turns as string passes over it, from the run before it to the run after.
            yield _wheel(rope.piece, pulley, -total(runs[: index + 1]), blueprint.gauge)


def _distance(start: Vector, end: Vector) -> Node:
    offset = [b - a for a, b in zip(start, end, strict=True)]
    return dot(offset, offset) ** 0.5


def _wheel(rope: Piece, pulley: Pulley, passed: Node, gauge: float) -> Part:
    """Make the wheel of a `pulley` of this `rope`, turned by the length that has `passed`."""
    radius = pulley.radius
    half = PULLEY_HALF_WIDTH * gauge
    groove = radius - _STRING_RADIUS * gauge
    rim = radius + 0.3 * gauge
    one_side = [(0, half), (rim, half), (rim, 0.6 * half), (groove, 0.3 * half)]
    corners = [*one_side, *((r, -z) for r, z in reversed(one_side))]
    profile = tuple(number for corner in corners for number in corner)
    wheel = solid_mesh("lathe", (), profile, BRASS, is_marked=False)
    # Three studs show its turning.
    studs = []
    for angle in np.arange(3) * 2 * np.pi / 3:
        x, y = 0.58 * radius * np.array([np.cos(angle), np.sin(angle)])
        studs.append(cylinder_mesh((x, y, -1.1 * half), (x, y, 1.1 * half), 0.17 * radius, STEEL))
    axle = cylinder_mesh((0, 0, -1.5 * half), (0, 0, 1.5 * half), 0.22 * radius, STEEL)
    mesh = join_meshes(wheel, axle, *studs).transformed(aiming_matrix(np.zeros(3), pulley.axis))
    axis = [node(number) for number in pulley.axis.tolist()]
    frame = ReferenceFrame(pulley.centre).turned(axis, passed / radius, ZERO)
    return FittingPart(stand_in(rope, "pulley", frame=frame, centre=pulley.centre), mesh)


def pulleys_of(blueprint: Blueprint, string: String) -> list[Pulley]:
    """Fit a wheel to each point that a `string` in a `blueprint` runs over."""
    places = np.nan_to_num([blueprint.start.of(place) for place in string.places])
    between_pulleys = np.linalg.norm(np.diff(places[1:-1], axis=0), axis=1)
    usual_radius = min(_PULLEY_RADIUS * blueprint.gauge, 0.22 * between_pulleys.min(initial=np.inf))
    pulleys = []
    for index, anchor in enumerate(string.anchors[1:-1], 1):
        place = places[index]
        back, onward = normalised(places[[index - 1, index + 1]] - place)
        axis = _axis_of_turn(back, onward)
        radius = max(usual_radius, 2 * blueprint.gauge)
        piece = anchor.piece
        meshes = blueprint.meshes_at(piece, place)
        is_centred = piece is not None and list(piece.centre) == list(anchor.place)
        own_radius = reach_of(meshes, place, -normalised(back + onward + 1e-9 * onward))
        if is_centred and piece and piece.shape and piece.shape.kind in _WHEEL_SHAPES:
            pulleys.append(Pulley(anchor.place, axis, own_radius or radius, is_given=True))
        elif is_centred and meshes:
            pulleys.append(Pulley(anchor.place, axis, max(radius, 1.25 * own_radius), False))
        else:
            shift = np.zeros(3)
            if blueprint.is_still(anchor.place):
                sine_of_half = np.linalg.norm(back - onward) / 2
                shift = normalised(back + onward) * radius / max(sine_of_half, 1 / _MAX_TUCK)
            centre = [a + b for a, b in zip(anchor.place, shift.tolist(), strict=True)]
            pulleys.append(Pulley(centre, axis, radius, is_given=False))
    return pulleys


def _axis_of_turn(back: Array, onward: Array) -> Array:
    """Give the axis about which a string turns, from the unit vectors `back` and `onward`."""
    axis = np.cross(onward, back)
    if np.linalg.norm(axis) > 1e-6:
        return normalised(axis)
    return aiming_matrix(np.zeros(3), onward)[:3, 1]  # it runs straight on, or doubles back
