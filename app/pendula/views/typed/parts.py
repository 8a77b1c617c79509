"""The parts that stand for a typed system's pieces, and how each kind of part is drawn.

`parts_of` chooses the parts and their colours. A part can then give its solids in one row, and a
few points that outline it in many rows at once, for framing.

Sizes that the user left out are guessed from the scene's *gauge*, the radius of a plain rod.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.graph import ZERO, Node, stacked
from pendula.model.pieces import Piece
from pendula.model.shapes import Shape
from pendula.model.spec import SystemSpec
from pendula.views import theme as colours
from pendula.views.drawing.drawables import Solid, arrow_solids
from pendula.views.drawing.geometry import (
    SIGNED_AXES,
    Array,
    aiming_matrix,
    normalised,
    outermost_points,
    placement_matrix,
    transform_points,
)
from pendula.views.drawing.meshes import Mesh, tube_mesh, unit_ball, unit_rod
from pendula.views.theme import Colour, Theme, finish_of, rgb
from pendula.views.typed import shapes
from pendula.views.typed.links import link_anchors
from pendula.views.typed.poses import (
    FormulaValues,
    PiecePoses,
    index_formulas,
    is_only_a_frame,
    pose_formulas,
)
from pendula.views.view import Rows

_BODY_COLOURS = {  # which bodies take in turn, unless they are given one
    "amber": colours.AMBER,
    "teal": colours.TEAL,
    "coral": colours.CORAL,
    "purple": colours.PURPLE,
    "green": colours.GREEN,
    "sky": colours.SKY,
}
NAMED_COLOURS = _BODY_COLOURS | {
    "pink": colours.PINK,
    "lime": colours.LIME,
    "steel": colours.STEEL,
    "brass": colours.BRASS,
    "copper": colours.COPPER,
    "wood": colours.WOOD,
    "ivory": rgb(0xF3EAD3),
    "white": rgb(0xFAFAFA),
    "grey": rgb(0x8A93A3),
    "rubber": colours.TYRE,
    "black": rgb(0x2C2F36),
}

_MASSLESS_RADIUS = 2.4  # in gauges, of the ball for a piece without mass
_MARKER_SCALE = (3.75, 3.75, 0.83)  # which flattens that ball into a puck, for a magnet or the like


class Part:
    """One thing that is drawn for a piece.

    Attributes:
        piece: The piece.
        shape: The shape that it is drawn as.
        colour: Its colour.
        gauge: The radius of a plain rod in this scene, in m.
        mesh_formulas: The formulas that decide its mesh. If they are constant, it is rigid.
        is_marked: Whether it has marks to show how it turns.
        is_link: Whether it holds two points together, as a rod, a spring or a string does.
    """

    mesh_formulas: Sequence[Node] = ()
    is_marked = False
    is_link = False

    def __init__(self, piece: Piece, shape: Shape, colour: Colour, gauge: float) -> None:
        self.piece = piece
        self.shape = shape
        self.colour = colour
        self.gauge = gauge

    @property
    def formulas(self) -> list[Node]:
        """All the formulas whose values it needs."""
        return [*pose_formulas(self.piece), *self.mesh_formulas]

    def points(self, values: FormulaValues) -> Array:
        """Give points in the world that outline it for these `values`, of (..., points, 3)."""
        raise NotImplementedError

    def solids(self, values: FormulaValues) -> list[Solid]:
        """Give its solids for the `values` of one row, with its piece's name and opacity."""
        name = self.piece.name or self.piece.label or self.piece.title
        finish = finish_of(self.colour)
        return [
            replace(solid, opacity=self.piece.opacity, finish=finish, name=name)
            for solid in self._plain_solids(values)
        ]

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        """Give its meshes in their places. Each kind of part has its own."""
        raise NotImplementedError

    def _strand_radius(self, values: FormulaValues) -> float:
        """Give the radius that the user set for a rod, curve or the like, or else the usual one."""
        if self.shape.size:
            return float(values.of(self.shape.size)[0])
        return STRAND_STYLES[self.shape.kind].radius * self.gauge


class BallPart(Part):
    """The ball that stands for a `piece` without a shape, in a `colour` and of a `radius`."""

    def __init__(self, piece: Piece, colour: Colour, radius: float) -> None:
        super().__init__(piece, Shape("sphere"), colour, gauge=0)
        self._scale = radius * np.ones(3)
        if piece.is_marker:
            self._scale *= _MARKER_SCALE

    def points(self, values: FormulaValues) -> Array:
        """Give the six ends of its axes for these `values`."""
        return transform_points(values.pose(self.piece), self._scale * SIGNED_AXES)

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        matrix = placement_matrix(values.of(self.piece.centre), scale=self._scale)
        return [Solid(unit_ball(), matrix, self.colour)]


class SolidPart(Part):
    """Any of the shapes in `SOLID_STYLES`."""

    def __init__(self, piece: Piece, shape: Shape, colour: Colour, gauge: float) -> None:
        super().__init__(piece, shape, colour, gauge)
        self.mesh_formulas = shape.formulas
        self.is_marked = self._hides_its_turning() if piece.marks is None else piece.marks

    def _hides_its_turning(self) -> bool:
        """Say whether its outline alone would not show how it turns."""
        spins_about = [rate is not ZERO for rate in self.piece.frame.spin]  # its x, y and z
        # Which rotations leave the outline unchanged: all, those about z, or none.
        symmetry = shapes.SOLID_STYLES[self.shape.kind].symmetry
        if symmetry == "spherical":
            return any(spins_about)
        if symmetry == "axial":
            return spins_about[2]
        return sum(spins_about) > 1  # a bar that swings in a plane stays plain

    def _mesh(self, numbers: Array) -> Mesh:
        """Give its mesh, for the values of its `mesh_formulas`: its size, and then its outline."""
        size_count = len(self.shape.size)
        size = tuple(numbers[:size_count].tolist())
        outline = tuple(numbers[size_count:].tolist())
        return shapes.solid_mesh(self.shape.kind, size, outline, self.colour, self.is_marked)

    def points(self, values: FormulaValues) -> Array:
        """Give its outermost vertices for these `values`, at the largest size that it has there."""
        numbers = np.atleast_2d(values.of(self.mesh_formulas))
        largest = numbers[np.nan_to_num(np.abs(numbers).sum(axis=1)).argmax()]
        return transform_points(values.pose(self.piece), _outermost_vertices(self._mesh(largest)))

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        return [Solid(self._mesh(values.of(self.mesh_formulas)), values.pose(self.piece))]


@lru_cache(maxsize=512)
def _outermost_vertices(mesh: Mesh) -> Array:
    if len(mesh.vertices) == 0:
        return np.zeros((1, 3))
    return outermost_points(mesh.vertices)


class SweptPart(Part):
    """A shape whose points are a formula in one or two running variables."""

    def __init__(self, piece: Piece, shape: Shape, colour: Colour, gauge: float) -> None:
        super().__init__(piece, shape, colour, gauge)
        self.mesh_formulas = shape.formulas

    @property
    def formulas(self) -> list[Node]:
        """All but those of its path, which can only be evaluated with the running variables."""
        formulas = [*pose_formulas(self.piece), *self.shape.size]
        for limits in self.shape.over.values():
            formulas += limits
        return formulas

    def _sample(self, values: FormulaValues, steps: int) -> Array:
        """Sample it in its own axes, in so many even steps of each running variable.

        The running variables are those of `shape.over`: one for a curve, and two for a surface.
        `values` has the formulas' values in one row, or in many.

        Returns:
            An array of (..., points, 3), with a surface's lines of points one after another.
        """
        inputs: dict[str, Any] = dict(values.inputs)
        if values.shape:  # many rows, so each input needs another axis for the points
            inputs = {name: np.asarray(column)[..., None] for name, column in inputs.items()}
        even_steps = [np.linspace(0, 1, steps + 1) for _ in self.shape.over]
        grids = np.meshgrid(*even_steps, indexing="ij")
        for (name, limits), fractions in zip(self.shape.over.items(), grids, strict=True):
            first, last = np.split(values.of(limits), 2, axis=-1)
            inputs[name] = first + fractions.ravel() * (last - first)
        return stacked(self.shape.path, inputs, (*values.shape, grids[0].size))


class CurvePart(SweptPart):
    """A wire along a curve."""

    _steps = 0  # chosen when it is first drawn, and then kept so that it does not flicker

    def points(self, values: FormulaValues) -> Array:
        """Give points along it for these `values`."""
        return transform_points(values.pose(self.piece), self._sample(values, 60))

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        if not self._steps:
            self._steps = shapes.steps_for_smooth_curve(self._sample(values, 1000))
        path = self._sample(values, self._steps)
        mesh = tube_mesh(path, self._strand_radius(values), self.colour, sides=8)
        return [Solid(mesh, values.pose(self.piece))]


class SurfacePart(SweptPart):
    """A sheet over a surface."""

    def points(self, values: FormulaValues) -> Array:
        """Give a grid of points on it for these `values`, a coarser one for many rows."""
        steps = 8 if values.shape else 24
        return transform_points(values.pose(self.piece), self._sample(values, steps))

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        side = shapes.SURFACE_STEPS + 1
        points = self._sample(values, shapes.SURFACE_STEPS).reshape(side, side, 3)
        return [Solid(shapes.surface_mesh(points, self.colour), values.pose(self.piece))]


class SpanningPart(Part):
    """A shape that reaches from one point in the world to another."""

    def __init__(self, piece: Piece, shape: Shape, colour: Colour, gauge: float) -> None:
        super().__init__(piece, shape, colour, gauge)
        self.mesh_formulas = [*shape.size, *shape.length]
        self._end_formulas = [*shape.ends[0], *shape.ends[1]]

    @property
    def formulas(self) -> list[Node]:
        """All the formulas whose values it needs, with those of its ends."""
        return [*super().formulas, *self._end_formulas]

    def points(self, values: FormulaValues) -> Array:
        """Give its two ends for these `values`."""
        return values.of(self._end_formulas).reshape(*values.shape, 2, 3)

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        """Draw it straight between its ends, or give nothing if it has no length or no radius."""
        start, end = self.points(values)
        length = float(np.linalg.norm(end - start))
        radius = self._strand_radius(values)
        if not (0 < length < np.inf and radius > 0):
            return []
        return self._straight_solids(start, end - start, length, radius)

    def _straight_solids(
        self, start: Array, along: Array, length: float, radius: float
    ) -> list[Solid]:
        """Draw it from `start` to `start + along`. Its length and radius are above 0."""
        raise NotImplementedError


class RodPart(SpanningPart):
    """A straight rod."""

    is_link = True

    def _straight_solids(
        self, start: Array, along: Array, length: float, radius: float
    ) -> list[Solid]:
        matrix = aiming_matrix(start, along, (radius, radius, length))
        return [Solid(unit_rod(), matrix, self.colour)]


class StringPart(RodPart):
    """A string. It sags if it was given a length, and its ends are nearer than that."""

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        """Draw a tube along a parabola if it is slack, and else a straight rod."""
        if self.shape.length:
            start, end = self.points(values)
            length = float(values.of(self.shape.length)[0])
            if length > 1.0002 * np.linalg.norm(end - start):
                path = shapes.slack_path(start, end, length)
                mesh = tube_mesh(path, self._strand_radius(values), colours.WHITE, sides=6)
                return [Solid(mesh, tint=self.colour)]
        return super()._plain_solids(values)


class SpringPart(SpanningPart):
    """A coil spring."""

    is_link = True
    _coils = 0  # chosen when it is first drawn, and then kept so that they spread as it stretches
    _first_length = 0.0

    def _straight_solids(
        self, start: Array, along: Array, length: float, radius: float
    ) -> list[Solid]:
        if not self._coils:
            self._coils = int(np.clip(length / radius / 1.3, 7, 20))
            self._first_length = length
        mesh = shapes.spring_mesh(length, radius, self._coils)
        # The matrix does the stretching, so that a model or a page can do with one mesh.
        stretch = (1, 1, length / self._first_length)
        unstretched = replace(
            mesh, vertices=mesh.vertices / stretch, normals=normalised(mesh.normals * stretch)
        )
        return [Solid(unstretched, aiming_matrix(start, along, stretch), self.colour)]


class ArrowPart(SpanningPart):
    """An arrow. It vanishes when it is very short."""

    def _straight_solids(
        self, start: Array, along: Array, length: float, radius: float
    ) -> list[Solid]:
        return arrow_solids(start, along, radius, self.colour)


class StrandStyle(NamedTuple):
    """How one shape that is not a solid is drawn.

    Attributes:
        part: The class of its part.
        colour: Its colour, unless it is given one.
        radius: Its radius in gauges, unless it is given one.
    """

    part: type[Part]
    colour: Colour
    radius: float


STRAND_STYLES = {
    "rod": StrandStyle(RodPart, colours.STEEL, 1.0),
    "spring": StrandStyle(SpringPart, colours.STEEL, 3.4),
    "string": StrandStyle(StringPart, colours.TWINE, 0.36),
    "arrow": StrandStyle(ArrowPart, colours.CORAL, 1.0),
    "curve": StrandStyle(CurvePart, colours.STEEL, 0.75),
    "surface": StrandStyle(SurfacePart, colours.SKY, 0.0),
}


def colour_of(piece: Piece, bodies: Sequence[Piece], theme: Theme) -> Colour:
    """Give a piece's own colour, or choose one.

    Args:
        piece: The piece.
        bodies: The pieces that take the bright colours in turn, from the last.
        theme: Any other solid takes the colour of this theme's stands.
    """
    if piece.colour != "auto":
        return NAMED_COLOURS[piece.colour]
    if piece.shape and piece.shape.kind in STRAND_STYLES:
        return STRAND_STYLES[piece.shape.kind].colour
    if piece in bodies:
        bright = list(_BODY_COLOURS.values())
        return bright[bodies[::-1].index(piece) % len(bright)]
    return theme.frame


def parts_of(
    poses: PiecePoses, ball_radii: Mapping[Piece, float], gauge: float, theme: Theme
) -> list[Part]:
    """Choose the parts that stand for a system: the links first, and then the pieces themselves.

    A piece is a body or a massless point, and scenery is only drawn. A link is the rod or spring
    from which a piece hangs.

    Args:
        poses: The system's pieces.
        ball_radii: Each shown body, with the radius of its ball in case it has no shape. Their
            order decides their colours.
        gauge: The radius of a plain rod, in m.
        theme: The picture's theme.
    """
    spec = poses.spec
    parts = list(_link_parts(poses, gauge))
    for piece in (*spec.pieces, *spec.scenery):
        if piece.opacity == 0:
            continue
        colour = colour_of(piece, list(ball_radii), theme)
        if piece.shape and piece.shape.kind in STRAND_STYLES:
            parts.append(STRAND_STYLES[piece.shape.kind].part(piece, piece.shape, colour, gauge))
        elif piece.shape:
            parts.append(SolidPart(piece, piece.shape, colour, gauge))
        elif _needs_ball(piece, spec):
            parts.append(BallPart(piece, colour, ball_radii.get(piece, _MASSLESS_RADIUS * gauge)))
    return parts


def _link_parts(poses: PiecePoses, gauge: float) -> Iterator[Part]:
    """Make the rod or spring of each of the pieces in `poses` that has a `link`.

    `gauge` is the radius of a plain rod in this scene, in m.
    """
    for piece, anchor in link_anchors(poses).items():
        title = f"link of {piece.name or piece.title}"
        # A stand-in for the piece, so that the link does not take the body's name or label.
        link = replace(piece, title=title, name="", label="", mass=ZERO, opacity=1)
        shape = Shape(piece.link, ends=[anchor.point, piece.centre])
        yield STRAND_STYLES[piece.link].part(link, shape, colours.STEEL, gauge)


def _needs_ball(piece: Piece, spec: SystemSpec) -> bool:
    """Say whether a piece without a shape is a body that nothing else shows.

    Scenery that is fixed to the piece may show it. For a rigid body any shape but an arrow does,
    and for a point mass only a solid.
    """
    if piece not in spec.pieces or is_only_a_frame(piece):
        return False
    if not piece.name:
        return True
    children = [other for other in spec.scenery if other.parent == piece.name]
    carried_shapes = {child.shape.kind for child in children if child.shape}
    if piece.has_inertia:
        return carried_shapes <= {"arrow"}
    return carried_shapes.isdisjoint(shapes.SOLID_STYLES)  # a point mass keeps it among mere rods


def unsized_outlines(poses: PiecePoses, rows: Rows, theme: Theme) -> dict[Part, Array]:
    """Outline each part with all guessed sizes at 0, so that they can be guessed from the result.

    Args:
        poses: The system's pieces.
        rows: The rows to outline them in.
        theme: The picture's theme.

    Returns:
        For each part, an array of (rows, points, 3).
    """
    parts = parts_of(poses, {}, 0, theme)
    formulas = []
    for part in parts:
        formulas += part.formulas
    values = FormulaValues(index_formulas(formulas), poses.inputs(rows))
    return {part: part.points(values) for part in parts}
