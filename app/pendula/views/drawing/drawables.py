"""The kinds of thing that a view can draw. They are plain values: only the painter knows OpenGL.

Positions are in the world, in metres. Sizes on the screen are in points. The picture's shorter
side is always 720 points, so it looks the same at any resolution.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from pendula.views.drawing.geometry import Array, aiming_matrix, normalised, placement_matrix
from pendula.views.drawing.meshes import Mesh, join_meshes, unit_cone, unit_rod
from pendula.views.theme import MATT, METAL, PAINT, WHITE, Colour

PICTURE_POINTS = 720  # along the picture's shorter side

# An arrow's head, in radii of its shaft.
HEAD_LENGTH = 6
HEAD_RADIUS = 2.6
_MIN_TORQUE_SWEEP = 0.3  # radians. A shorter arc would be all head.


@dataclass(frozen=True, eq=False)
class Solid:
    """A lit mesh in its place.

    Attributes:
        mesh: Its triangles.
        matrix: The transform from the mesh's axes to the world.
        tint: A colour that multiplies the mesh's own.
        opacity: From 0 to 1. Below 1 it is glass.
        name: What an exported model calls it.
        members: The solids that its mesh was merged from, if any. If it has a name too, they always
            move as one.
        shadow: Which shadow it casts. Those of "still" solids are kept from frame to frame.
        depth: "front" draws it over all others, and "behind" under any that it coincides with.
        finish: A finish that is added to the mesh's own.
        is_stand: Whether it is hidden when the stand is switched off.
        is_arrow: Whether it is part of an arrow, and so only stands for a number.
    """

    mesh: Mesh
    matrix: Array = field(default_factory=lambda: np.eye(4))
    tint: Colour = WHITE
    opacity: float = 1.0
    name: str = ""
    members: Sequence["Solid"] = ()
    shadow: Literal["none", "still", "moving"] = "moving"
    depth: Literal["true", "front", "behind"] = "true"
    finish: float = PAINT
    is_stand: bool = False
    is_arrow: bool = False

    @property
    def casts_shadow(self) -> bool:
        """Whether it has a shadow. Clear glass has none."""
        return self.shadow != "none" and self.opacity >= 0.5

    @property
    def normal_matrix(self) -> Array:
        """The 3 by 3 matrix that transforms the mesh's normals, which must then be normalised."""
        linear_part = self.matrix[:3, :3]
        columns = linear_part / (np.abs(linear_part).max() or 1)  # so that squares cannot overflow
        # The columns are orthogonal, so this is the inverse transpose.
        return np.asarray(columns / ((columns**2).sum(axis=0) + 1e-30))

    def baked(self) -> Mesh:
        """Give its mesh in the world, with its matrix, tint and finish applied."""
        mesh = self.mesh
        return Mesh(
            vertices=mesh.vertices @ self.matrix[:3, :3].T + self.matrix[:3, 3],
            normals=normalised(mesh.normals @ self.normal_matrix.T),
            colours=mesh.colours * self.tint,
            faces=mesh.faces,
            finish=np.clip(mesh.finishes + self.finish, MATT, METAL),
            is_bevelled=mesh.is_bevelled,
        )


@dataclass(frozen=True, eq=False)
class Terrain:
    """Ground with contour lines. Its heights are the z of its mesh, before the solid's matrix.

    Attributes:
        solid: The ground.
        contours: The height between one line and the next.
        ball: The x, y, z and radius of a ball that rests on it and shades it.
        bound: A height that is drawn bold, and above which the ground is grey.
    """

    solid: Solid
    contours: float
    ball: Sequence[float]
    bound: float | None = None


@dataclass(frozen=True, eq=False)
class Sheet:
    """A map, which shaders/sheet.frag colours from its values.

    Attributes:
        mesh: The plane or relief. A vertex's first two colours are its place in the map.
        levels: The map's values, scaled to fit an f32. See `MapLevels`.
        doubt: 255 where a pixel is not trusted, and else 0.
        light: The light that each pixel's slope gets, from −1 to 1.
        palette: The table of colours, as views/maps/tables.py lays it out.
        scale: The shader's other uniforms.
        image: Makes the same colours as an image, for where there is no shader.
        colours: Finished pixels of (rows, columns, 3), to draw in place of the levels' colours.
        is_aligned: Whether each of those lies on one pixel of the picture, and so is not blended.
    """

    mesh: Mesh
    levels: NDArray[np.float32]
    doubt: NDArray[np.uint8]
    light: NDArray[np.float32]
    palette: NDArray[np.uint8]
    scale: Mapping[str, ArrayLike]
    image: Callable[[], NDArray[np.uint8]]
    colours: NDArray[np.uint8] | None = None
    is_aligned: bool = False


@dataclass(frozen=True, eq=False)
class Stroke:
    """An antialiased line.

    Attributes:
        points: An array of (points, 3). A point that is not finite breaks the line.
        colours: Red, green, blue and opacity: once, or for each point.
        width: Its width on the screen, in points.
        taper: The fraction of that width that it has at each point.
        glows: Whether it has a glow round it, where the quality allows one.
        depth: "front" draws it over everything else.
        is_axis: Whether it is part of an axis or a ruler, which a clean frame leaves out.
        is_paint: Whether it is a faint line on a surface, which a model leaves out.
    """

    points: Array
    colours: ArrayLike
    width: float = 2.0
    taper: ArrayLike = 1.0
    glows: bool = False
    depth: Literal["true", "front"] = "true"
    is_axis: bool = False
    is_paint: bool = False


@dataclass(frozen=True, eq=False)
class Bundle:
    """Very many lines, each with the same number of points.

    The painter draws as many as it can afford. The fewer it draws, the more opaque each is.

    Attributes:
        points: For each point along the lines, an array of (lines, 3).
        colours: One for each line.
        width: Their width on the screen, in points.
        weight: The opacity of each, times the square root of how many are drawn. If they are light,
            it is the strength of all together, of which 1 is half as bright as can be.
        taper: Their strength at each point along them, from 0 to 1.
        is_light: Whether they are light, which adds up, and not ink, which covers.
        is_rods: Whether they are long and straight, which is slow to draw in software.
    """

    points: Sequence[Array]
    colours: Array
    width: float
    weight: float
    taper: ArrayLike = 1.0
    is_light: bool = False
    is_rods: bool = False


@dataclass(frozen=True, eq=False)
class DotCloud:
    """Round dots that face the viewer.

    Attributes:
        points: An array of (dots, 3).
        colours: Red, green, blue and opacity for each.
        width: Their diameter on the screen, in points.
        depth: "front" draws them over everything else.
        is_label: Whether they only label places, so that clean frames and models leave them out.
    """

    points: Array
    colours: Array
    width: float
    depth: Literal["true", "front"] = "true"
    is_label: bool = False


@dataclass(frozen=True, eq=False)
class Floor:
    """A level disc with a grid, which takes the shadows and fades out at its `radius`."""

    centre: Sequence[float]
    radius: float


class Art(Protocol):
    """Something flat, such as text or a colour bar. Equal art is rendered only once."""

    def __hash__(self) -> int: ...

    def render(self, pixels_per_point: float) -> Image.Image:
        """Draw it as an RGBA image, at so many `pixels_per_point`."""
        ...


@dataclass(frozen=True, eq=False)
class Sprite:
    """Art that faces the viewer.

    Attributes:
        art: What it shows.
        at: A point (x, y, z) of the world, or two fractions of the picture from its lower left.
        anchor: The place in the art that goes there, as fractions of it from its lower left.
        grows: Whether it is enlarged along with the picture's lettering.
        is_advice: Whether it is only for whoever is at the window, and so in no saved picture.
        if_crowded: What it does if it would print over another: a name moves, and a tick hides.
        avoids: Points of the world, of (count, 3), that it also moves off if it can.
    """

    art: Art
    at: ArrayLike
    anchor: tuple[float, float] = (0.5, 0.5)
    grows: bool = True
    is_advice: bool = False
    if_crowded: Literal["stay", "move", "hide"] = "stay"
    avoids: Array = field(default_factory=lambda: np.zeros((0, 3)))


Drawable = Solid | Terrain | Sheet | Stroke | Bundle | DotCloud | Floor | Sprite


def merge_solids(solids: Sequence[Solid]) -> list[Solid]:
    """Merge `solids` into one for each opacity, so that they take few draw calls."""
    merged = []
    for opacity in {solid.opacity for solid in solids}:
        members = [solid for solid in solids if solid.opacity == opacity]
        mesh = join_meshes(*(member.baked() for member in members))
        merged.append(Solid(mesh, opacity=opacity, members=members))
    return merged


def arrow_solids(start: ArrayLike, vector: ArrayLike, radius: float, colour: Colour) -> list[Solid]:
    """Make an arrow's shaft and head, or nothing if it is shorter than its radius or not finite.

    Args:
        start: Where its tail is.
        vector: From its tail to its tip.
        radius: That of its shaft. A short arrow is made thinner, so that its head fits.
        colour: Its colour.
    """
    length = float(np.linalg.norm(vector))
    if not radius < length < math.inf:
        return []
    radius = min(radius, length / (1.5 * HEAD_LENGTH))
    head_length = HEAD_LENGTH * radius
    head_radius = HEAD_RADIUS * radius
    shaft_length = length - head_length
    neck = np.asarray(start) + shaft_length * normalised(vector)
    shaft = aiming_matrix(start, vector, (radius, radius, shaft_length))
    head = aiming_matrix(neck, vector, (head_radius, head_radius, head_length))
    return [
        Solid(unit_rod(), shaft, colour, name="arrow", shadow="none", is_arrow=True),
        Solid(unit_cone(), head, colour, name="arrowhead", shadow="none", is_arrow=True),
    ]


def torque_arrow(
    pivot: ArrayLike, radius: float, start: float, sweep: float, colour: Colour
) -> list[Drawable]:
    """Make an arrow that curls round a pivot in the xz plane, or nothing if it is too short.

    Args:
        pivot: The centre of its arc.
        radius: The radius of its arc.
        start: The angle of its tail, in radians from straight down towards +x.
        sweep: The angle from its tail to its head.
        colour: Its colour.
    """
    if not abs(sweep) > _MIN_TORQUE_SWEEP:
        return []
    angles = start + np.linspace(0, sweep, 24)
    directions = np.column_stack([np.sin(angles), np.zeros_like(angles), -np.cos(angles)])
    arc = pivot + radius * directions
    tangent_at_head = np.array([np.cos(angles[-1]), 0, np.sin(angles[-1])])
    onwards = np.sign(sweep) * radius / 2 * tangent_at_head
    head = arrow_solids(arc[-1] - 0.3 * onwards, onwards, radius / 15, colour)
    return [Stroke(arc, (*colour, 1), width=3), *head]


def line_segments(
    ends: ArrayLike, colour: Sequence[float], width: float, depth: Literal["true", "front"] = "true"
) -> Stroke:
    """Make one stroke of separate straight lines.

    Args:
        ends: An array of (lines, 2, 3).
        colour: Red, green, blue and opacity.
        width: Their width on the screen, in points.
        depth: "front" draws them over everything else.
    """
    ends = np.asarray(ends, np.float64)
    breaks = np.full((len(ends), 1, 3), np.nan)
    points = np.concatenate([ends, breaks], axis=1).reshape(-1, 3)
    return Stroke(points, colour, width, depth=depth)


def axis_lines(ends: ArrayLike, ink: Colour) -> Stroke:
    """Make the lines and ticks of axes from their `ends`, of (lines, 2, 3), in an `ink`."""
    return replace(line_segments(ends, (*ink, 0.8), 1.2), is_axis=True)


def miniature_of(drawables: Sequence[Drawable], shift: Array, scale: float) -> list[Drawable]:
    """Make a model of a scene to stand in another, without its floor, shadows and lettering.

    Args:
        drawables: The scene.
        shift: The translation, which comes after the scaling.
        scale: The model's size, as a multiple of the scene's.
    """
    matrix = placement_matrix(shift, scale=scale)
    model: list[Drawable] = []
    for drawable in drawables:
        if isinstance(drawable, Solid):
            model.append(replace(drawable, matrix=matrix @ drawable.matrix, shadow="none"))
        elif isinstance(drawable, Terrain):
            model.append(Solid(drawable.solid.mesh, matrix @ drawable.solid.matrix, shadow="none"))
        elif isinstance(drawable, Stroke):
            model.append(replace(drawable, points=scale * drawable.points + shift))
    return model
