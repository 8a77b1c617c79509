"""The kinds of part that stand for a typed system's pieces, and how each is drawn.

A part can give its solids in one row, and a few points that outline it in many rows at once, for
framing. part_list.py chooses the parts.

Sizes that the user left out are guessed from the scene's *gauge*, the radius of a plain rod.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.graph import ONE, ZERO, Node, stacked
from pendula.model.frames import ORIGIN, ReferenceFrame, Vector
from pendula.model.pieces import Piece
from pendula.model.shapes import Shape
from pendula.views import theme as colours
from pendula.views.drawing.batches import ElasticMesh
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
from pendula.views.drawing.meshes import Mesh, tube_mesh, unit_ball, unit_rod, unit_tube
from pendula.views.theme import Colour, Theme, finish_of, rgb
from pendula.views.typed import shapes
from pendula.views.typed.poses import FormulaValues, pose_formulas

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
    "baize": colours.BAIZE,
    "ivory": rgb(0xF3EAD3),
    "white": rgb(0xFAFAFA),
    "grey": rgb(0x8A93A3),
    "rubber": colours.TYRE,
    "black": rgb(0x2C2F36),
}
# More bodies than there are colours shade from one of these to the next, from the last body.
_COLOUR_RAMP = (colours.AMBER, colours.CORAL, colours.PURPLE, colours.SKY, colours.TEAL)

_LEAST_STRETCH = 0.1  # of a spring's mesh, whose matrix must not be singular
_MARKER_SCALE = (3.75, 3.75, 0.83)  # which flattens a ball into a puck, for a magnet or the like

# The piece of parts that belong to no body, such as a spring between two.
WORLD = Piece(
    title="world",
    name="",
    parent="",
    frame=ReferenceFrame(),
    joints=(),
    centre=ORIGIN,
    velocity=ORIGIN,
    shape=None,
    mass=ZERO,
    inertia=[list(ORIGIN)] * 3,
    exhaust=None,
    link="none",
    colour="auto",
    opacity=1,
    label="",
    trail=None,
    marks=None,
)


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
        is_coarse: Whether it is one of so many that it is too small to need many faces.
    """

    mesh_formulas: Sequence[Node] = ()
    is_marked = False
    is_link = False
    is_coarse = False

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

    @property
    def bone(self) -> Sequence[Vector]:
        """The points in the world of the line that stands for a link, where copies are drawn."""
        return self.shape.ends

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
    """The ball that stands for a piece without a shape.

    Args:
        piece: The piece.
        colour: Its colour.
        radius: The formula of its radius, which follows a mass that an event changes.
    """

    def __init__(self, piece: Piece, colour: Colour, radius: Node) -> None:
        super().__init__(piece, Shape("sphere"), colour, gauge=0)
        self.mesh_formulas = [radius]
        self._proportions = np.array(_MARKER_SCALE) if piece.is_marker else np.ones(3)

    def points(self, values: FormulaValues) -> Array:
        """Give the six ends of its axes for these `values`."""
        radius = values.of(self.mesh_formulas)[..., None]
        return transform_points(values.pose(self.piece), radius * self._proportions * SIGNED_AXES)

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        scale = values.of(self.mesh_formulas) * self._proportions
        matrix = placement_matrix(values.of(self.piece.centre), scale=scale)
        return [Solid(unit_ball(2) if self.is_coarse else unit_ball(), matrix, self.colour)]


class FittingPart(Part):
    """A ready-made mesh, such as a hinge's pin.

    Args:
        piece: The piece that it is fixed to.
        mesh: The mesh, in that piece's axes and about its centre.
        scale: The formula of a factor on its size.
    """

    def __init__(self, piece: Piece, mesh: Mesh, scale: Node = ONE) -> None:
        super().__init__(piece, Shape("fitting"), colours.WHITE, gauge=0)
        self.mesh_formulas = [scale]
        self._mesh = mesh

    def points(self, values: FormulaValues) -> Array:
        """Give its outermost vertices for these `values`."""
        scale = values.of(self.mesh_formulas)[..., None]
        return transform_points(values.pose(self.piece), scale * _outermost_vertices(self._mesh))

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        scaling = placement_matrix(scale=values.of(self.mesh_formulas))
        return [Solid(self._mesh, values.pose(self.piece) @ scaling)]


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
            return spins_about[self.shape.axis]
        return sum(spins_about) > 1  # a bar that swings in a plane stays plain

    def _mesh(self, numbers: Array) -> Mesh:
        """Give its mesh, for the values of its `mesh_formulas`: its size, and then its outline."""
        size_count = len(self.shape.size)
        size = tuple(numbers[:size_count].tolist())
        outline = tuple(numbers[size_count:].tolist())
        kind = self.shape.kind
        return shapes.solid_mesh(kind, size, outline, self.colour, self.is_marked, self.is_coarse)

    def points(self, values: FormulaValues) -> Array:
        """Give its outermost vertices for these `values`, at the largest size that it has there."""
        numbers = np.atleast_2d(values.of(self.mesh_formulas))
        largest = numbers[np.nan_to_num(np.abs(numbers).sum(axis=1)).argmax()]
        return transform_points(self._pose(values), _outermost_vertices(self._mesh(largest)))

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        return [Solid(self._mesh(values.of(self.mesh_formulas)), self._pose(values))]

    def _pose(self, values: FormulaValues) -> Array:
        """Give the transform to the world of its mesh, which lies along z, for these `values`."""
        return np.asarray(values.pose(self.piece) @ np.eye(4)[[*self.shape.axis_order, 3]])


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
        self.end_formulas = [*shape.ends[0], *shape.ends[1]]

    @property
    def formulas(self) -> list[Node]:
        """All the formulas whose values it needs, with those of its ends."""
        return [*super().formulas, *self.end_formulas]

    def points(self, values: FormulaValues) -> Array:
        """Give its two ends for these `values`."""
        return values.of(self.end_formulas).reshape(*values.shape, 2, 3)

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
        return [Solid(unit_tube() if self.is_coarse else unit_rod(), matrix, self.colour)]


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
    """A coil spring, which may have a dashpot inside it.

    Attributes:
        usual_length: The length that decides how many coils it has. If it is left at 0, it is that
            at which it is first drawn. The coils then spread as it stretches.
        has_coil: False for a dashpot alone.
        dashpot_length: That of the dashpot's cylinder, or 0 if it has none.
    """

    is_link = True
    usual_length = 0.0
    has_coil = True
    dashpot_length = 0.0

    def elastic_mesh(self, values: FormulaValues) -> ElasticMesh:
        """Give its mesh along z and in its colours, with the radius that these `values` give."""
        radius = self._strand_radius(values)
        if not self.usual_length:
            start, end = self.points(values)
            self.usual_length = float(np.linalg.norm(end - start))
        # To two digits, so that springs which are nearly alike share one mesh.
        self.usual_length = float(f"{max(self.usual_length, 2 * radius):.2g}")
        coils = 0
        if self.has_coil:
            coils = int(np.clip(self.usual_length / radius / 1.3, 4, 20))
        recipe = shapes.SpringRecipe(
            self.usual_length, radius, coils, self.colour, self.dashpot_length, self.is_coarse
        )
        return shapes.spring_mesh(recipe)

    def solids(self, values: FormulaValues) -> list[Solid]:
        """Give its solid for the `values` of one row. Its mesh has the finishes already."""
        return [replace(solid, finish=colours.PAINT) for solid in super().solids(values)]

    def _plain_solids(self, values: FormulaValues) -> list[Solid]:
        start, end = self.points(values)
        length = float(np.linalg.norm(end - start))
        if not (length < np.inf and self._strand_radius(values) > 0):
            return []
        mesh = self.elastic_mesh(values).at_length(length)
        # The matrix does the stretching, so that a model or a page can do with one mesh.
        stretch = (1, 1, max(length / self.usual_length, _LEAST_STRETCH))
        unstretched = replace(
            mesh, vertices=mesh.vertices / stretch, normals=normalised(mesh.normals * stretch)
        )
        return [Solid(unstretched, aiming_matrix(start, end - start, stretch))]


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
    if piece not in bodies:
        return theme.frame
    place = bodies[::-1].index(piece)
    if len(bodies) <= len(_BODY_COLOURS):
        return list(_BODY_COLOURS.values())[place]
    stops = np.linspace(0, len(bodies) - 1, len(_COLOUR_RAMP))
    channels = np.transpose(_COLOUR_RAMP)
    red, green, blue = (float(np.interp(place, stops, channel)) for channel in channels)
    return red, green, blue


def stand_in(piece: Piece, role: str, **changes: Any) -> Piece:
    """Make a piece for something that goes with another, but does not take its name or label.

    Args:
        piece: The other piece.
        role: What the new one is to it, such as "link".
        **changes: Any other fields that differ.
    """
    title = f"{role} of {piece.name or piece.title}"
    plain: dict[str, Any] = {"title": title, "name": "", "label": "", "mass": ZERO, "opacity": 1}
    return replace(piece, **plain | changes)
