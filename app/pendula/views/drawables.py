"""What a view draws. Drawables are plain values; only the painter knows OpenGL.

Sizes on the screen are in points, of which the picture is 720 high, so it looks the same at any resolution.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from pendula.views.meshes import Array, Mesh, aimed, joined, placed, unit, unit_cone, unit_rod
from pendula.views.theme import MATT, METAL, PAINT, WHITE, Colour


@dataclass(frozen=True, eq=False)
class Solid:
    mesh: Mesh
    matrix: Array = field(default_factory=lambda: np.eye(4))
    tint: Colour = WHITE
    opacity: float = 1.0
    name: str = ""
    members: Sequence["Solid"] = ()  # those that its mesh was merged from
    shadow: Literal["none", "still", "moving"] = (
        "moving"  # those of what is still are kept from frame to frame
    )
    depth: Literal["true", "front", "behind"] = (
        "true"  # in front of all others, or behind any that it coincides with
    )
    finish: float = PAINT  # added to its mesh's
    is_stand: bool = False

    @property
    def casts_shadow(self) -> bool:
        """Glass does not."""
        return self.shadow != "none" and self.opacity >= 0.5

    @property
    def normal_matrix(self) -> Array:
        """It turns the normals, and leaves their lengths to be put right."""
        columns = self.matrix[:3, :3] / (
            np.abs(self.matrix[:3, :3]).max() or 1
        )  # each at right angles to the others
        return np.asarray(columns / ((columns**2).sum(axis=0) + 1e-30))

    def baked(self) -> Mesh:
        """With its matrix and tint applied."""
        mesh, turn = self.mesh, self.matrix[:3, :3]
        normals = unit(mesh.normals @ self.normal_matrix.T)
        finish = np.clip(mesh.finishes + self.finish, MATT, METAL)
        return Mesh(
            mesh.vertices @ turn.T + self.matrix[:3, 3],
            normals,
            mesh.colours * self.tint,
            mesh.faces,
            finish,
        )


def merged(solids: Sequence[Solid]) -> list[Solid]:
    """One draw for each opacity."""
    groups = [
        [each for each in solids if each.opacity == opacity]
        for opacity in {each.opacity for each in solids}
    ]
    return [
        Solid(joined(*map(Solid.baked, group)), opacity=group[0].opacity, members=group)
        for group in groups
    ]


@dataclass(frozen=True, eq=False)
class Terrain:
    """Ground with contour lines. Its heights are those of its mesh."""

    solid: Solid
    contours: float  # the height between lines
    ball: Sequence[float]  # the centre and radius of one that rests on it
    bound: float | None = None  # a height that is drawn bold, and above which it is grey


@dataclass(frozen=True, eq=False)
class Sheet:
    """A map on a mesh whose colours hold each vertex's place in it. See shaders/sheet.frag."""

    mesh: Mesh
    levels: NDArray[np.float32]
    doubt: NDArray[np.uint8]
    palette: NDArray[np.uint8]
    scale: Mapping[str, ArrayLike]  # the shader's other uniforms
    image: Callable[[], NDArray[np.uint8]]  # the same colours, for where there is no shader


@dataclass(frozen=True, eq=False)
class Stroke:
    """An antialiased line. A point that is not finite breaks it."""

    points: Array
    colours: ArrayLike  # with opacity: one colour, or one a point
    width: float = 2.0
    taper: ArrayLike = 1.0  # the share of that width at each point
    glows: bool = False
    depth: Literal["true", "front"] = "true"


@dataclass(frozen=True, eq=False)
class Bundle:
    """Very many lines of one length. The painter draws as many as it can afford, and the fewer the stronger."""

    points: Sequence[Array]  # along the lines, each an array of (lines, 3)
    colours: Array  # one a line
    width: float
    weight: float  # the opacity of each, times the root of their number
    taper: ArrayLike = 1.0  # the strength at each point
    cover: float = 1.0  # below 1, their light adds up
    is_rods: bool = False  # long and straight, which is dear in software


@dataclass(frozen=True, eq=False)
class Dots:
    points: Array
    colours: Array  # with opacity
    width: float
    depth: Literal["true", "front"] = "true"


@dataclass(frozen=True, eq=False)
class Floor:
    centre: Sequence[float]
    radius: float


class Art(Protocol):
    """Something flat, such as text. Equal art is drawn once."""

    def __hash__(self) -> int: ...
    def render(self, pixels_per_point: float) -> Image.Image: ...


@dataclass(frozen=True, eq=False)
class Sprite:
    """Art that faces the viewer, at a point of the scene (x, y, z) or of the picture (two shares from 0 to 1)."""

    art: Art
    at: ArrayLike
    anchor: tuple[float, float] = (
        0.5,
        0.5,
    )  # the place in the art that goes there, from its lower left
    grows: bool = True  # with the lettering
    is_advice: bool = False  # for whoever is at the window, and so in no picture that is kept


Drawable = Solid | Terrain | Sheet | Stroke | Bundle | Dots | Floor | Sprite


def arrow(start: ArrayLike, vector: ArrayLike, radius: float, colour: Colour) -> list[Solid]:
    length = float(np.linalg.norm(vector))
    if not radius < length < math.inf:
        return []
    radius = min(radius, length / 9)
    shaft = length - 6 * radius
    neck = np.asarray(start) + shaft * unit(vector)
    return [
        Solid(unit_rod(), aimed(start, vector, (radius, radius, shaft)), colour, shadow="none"),
        Solid(
            unit_cone(),
            aimed(neck, vector, (2.6 * radius, 2.6 * radius, 6 * radius)),
            colour,
            shadow="none",
        ),
    ]


def curl(
    pivot: ArrayLike, radius: float, start: float, sweep: float, colour: Colour
) -> list["Drawable"]:
    """An arrow round a pivot in the xz plane, for a torque. Its angles are from straight down, towards +x."""
    if not abs(sweep) > 0.3:
        return []
    turns = start + np.linspace(0, sweep, 24)
    arc = pivot + radius * np.column_stack([np.sin(turns), 0 * turns, -np.cos(turns)])
    onwards = np.sign(sweep) * radius / 2 * np.array([np.cos(turns[-1]), 0, np.sin(turns[-1])])
    return [
        Stroke(arc, (*colour, 1), 3),
        *arrow(arc[-1] - 0.3 * onwards, onwards, radius / 15, colour),
    ]


def segments(
    ends: ArrayLike, colour: Sequence[float], width: float, depth: Literal["true", "front"] = "true"
) -> Stroke:
    """Separate straight lines, from an array of (lines, 2, 3)."""
    ends = np.asarray(ends, np.float64)
    return Stroke(
        np.concatenate([ends, np.full((len(ends), 1, 3), np.nan)], axis=1).reshape(-1, 3),
        colour,
        width,
        depth=depth,
    )


def moved(drawables: Sequence[Drawable], shift: Array, scale: float) -> list[Drawable]:
    """A model of a scene, to stand in another: scaled, then shifted, and without its floor and lettering."""
    matrix, model = placed(shift, scale=scale), list[Drawable]()
    for drawable in drawables:
        if isinstance(drawable, Solid):
            model.append(replace(drawable, matrix=matrix @ drawable.matrix, shadow="none"))
        elif isinstance(drawable, Terrain):
            model.append(Solid(drawable.solid.mesh, matrix @ drawable.solid.matrix, shadow="none"))
        elif isinstance(drawable, Stroke):
            model.append(replace(drawable, points=scale * drawable.points + shift))
    return model


def round_step(span: float, count: float) -> float:
    """1, 2 or 5 times a power of ten: the least that fits about `count` times in the span."""
    rough = span / count if 1e-300 < span < 1e300 else 1.0
    power = 10.0 ** math.floor(math.log10(rough))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= 0.999 * rough)
