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

from pendula.render.meshes import Array, Mesh, aimed, joined, placed, unit, unit_cone, unit_rod
from pendula.render.theme import WHITE, Colour


@dataclass(frozen=True, eq=False)
class Solid:
    mesh: Mesh
    matrix: Array = field(default_factory=lambda: np.eye(4))
    tint: Colour = WHITE
    opacity: float = 1.0
    name: str = ""
    members: Sequence["Solid"] = ()  # those that its mesh was merged from
    shadow: Literal["none", "still", "moving"] = "none"  # both cast one, and what moves also shades what is still
    depth: Literal["true", "front", "behind"] = "true"  # in front of all others, or behind any that it coincides with

    @property
    def normal_matrix(self) -> Array:
        """It turns the normals, and leaves their lengths to be put right."""
        columns = self.matrix[:3, :3] / (np.abs(self.matrix[:3, :3]).max() or 1)  # each at right angles to the others
        return np.asarray(columns / ((columns**2).sum(axis=0) + 1e-30))

    def baked(self) -> Mesh:
        """With its matrix and tint applied."""
        mesh, turn = self.mesh, self.matrix[:3, :3]
        normals = unit(mesh.normals @ self.normal_matrix.T)
        return Mesh(mesh.vertices @ turn.T + self.matrix[:3, 3], normals, mesh.colours * self.tint, mesh.faces)


def merged(solids: Sequence[Solid]) -> list[Solid]:
    """One draw for each opacity."""
    groups = [[each for each in solids if each.opacity == opacity] for opacity in {each.opacity for each in solids}]
    return [Solid(joined(*map(Solid.baked, group)), opacity=group[0].opacity, members=group) for group in groups]


@dataclass(frozen=True, eq=False)
class Terrain:
    mesh: Mesh
    contours: float  # the height between lines
    shade: Sequence[float]  # the centre and radius of a ball that rests on it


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
    casters: Sequence[tuple[ArrayLike, ArrayLike, float]] = ()  # the ends and radius of each capsule with a shadow
    shaded: Sequence[float] = ()  # how far from its centre, in x and y, solids cast shadows of their own shape


class Art(Protocol):
    """Something flat, such as text. Equal art is drawn once."""

    def __hash__(self) -> int: ...
    def render(self, pixels_per_point: float) -> Image.Image: ...


@dataclass(frozen=True, eq=False)
class Sprite:
    """Art that faces the viewer, at a point of the scene (x, y, z) or of the picture (two shares from 0 to 1)."""

    art: Art
    at: ArrayLike
    anchor: tuple[float, float] = (0.5, 0.5)  # the place in the art that goes there, from its lower left


Drawable = Solid | Terrain | Sheet | Stroke | Dots | Floor | Sprite


def arrow(start: ArrayLike, vector: ArrayLike, radius: float, colour: Colour) -> list[Solid]:
    length = float(np.linalg.norm(vector))
    if not radius < length < math.inf:
        return []
    radius = min(radius, length / 9)
    shaft = length - 6 * radius
    neck = np.asarray(start) + shaft * unit(vector)
    return [
        Solid(unit_rod(), aimed(start, vector, (radius, radius, shaft)), colour),
        Solid(unit_cone(), aimed(neck, vector, (2.6 * radius, 2.6 * radius, 6 * radius)), colour),
    ]


def segments(ends: ArrayLike, colour: Sequence[float], width: float) -> Stroke:
    """Separate straight lines, from an array of (lines, 2, 3)."""
    ends = np.asarray(ends, np.float64)
    return Stroke(np.concatenate([ends, np.full((len(ends), 1, 3), np.nan)], axis=1).reshape(-1, 3), colour, width)


def trail(points: Array, colours: ArrayLike, width: float = 2.0) -> list[Drawable]:
    """A path that fades from 0.72 opaque at its newest point to 0.02 at its oldest."""
    if len(points) < 2:
        return []
    path = np.column_stack([points, np.broadcast_to(colours, points.shape), np.linspace(0.02, 0.72, len(points))])
    while 4 <= len(path) <= 2500 and len(path) < 4 * len(points) - 3 and _is_angular(path[:, :3]):
        path = _subdivided(path)
    return [Stroke(path[:, :3], np.clip(path[:, 3:], 0, 1), width)]


def _is_angular(points: Array) -> bool:
    """Whether its corners would show: a chord misses the curve by an eighth of the second difference."""
    sound = points[np.isfinite(points).all(axis=1)]
    bends = np.nan_to_num(np.abs(np.diff(points[:-1], 2, axis=0)).max(axis=1))
    return bool(len(sound) and np.percentile(bends, 95) / 8 > 3e-4 * np.ptp(sound.T.copy(), axis=1).max())


def _subdivided(path: Array) -> Array:
    """With a point of the cubic through each four neighbours between the middle two."""
    finer = np.repeat(path, 2, axis=0)[:-1]
    finer[1::2] = (path[:-1] + path[1:]) / 2
    # Not in the last two gaps: the newest point is the present, which falls between the even samples.
    finer[3:-4:2] += (path[1:-3] + path[2:-2] - path[:-4] - path[3:-1]) / 16
    return finer


def moved(drawables: Sequence[Drawable], shift: Array, scale: float) -> list[Drawable]:
    """A model of a scene, to stand in another: scaled, then shifted, and without its floor and lettering."""
    matrix, model = placed(shift, scale=scale), list[Drawable]()
    for drawable in drawables:
        if isinstance(drawable, Solid):
            model.append(replace(drawable, matrix=matrix @ drawable.matrix, shadow="none"))
        elif isinstance(drawable, Terrain):
            model.append(Solid(drawable.mesh, matrix))
        elif isinstance(drawable, Stroke):
            model.append(replace(drawable, points=scale * drawable.points + shift))
    return model


def round_step(span: float, count: float) -> float:
    """1, 2 or 5 times a power of ten: the least that fits about `count` times in the span."""
    rough = span / count if 1e-300 < span < 1e300 else 1.0
    power = 10.0 ** math.floor(math.log10(rough))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= 0.999 * rough)
