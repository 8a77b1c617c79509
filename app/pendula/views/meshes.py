"""Smooth-shaded parts. Each kind is made once by trimesh, then stretched to size with its rounding kept."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.codegen.cache import disk_cached
from pendula.views.theme import PAINT, WHITE, Colour, finish_of

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Array
    normals: Array
    colours: Array
    faces: NDArray[np.int64]
    finish: float | Array = PAINT  # one, or one a vertex

    @property
    def finishes(self) -> Array:
        return np.broadcast_to(self.finish, len(self.vertices))

    @cached_property
    def corners(self) -> Array:
        """Of the box round it, as rows of x, y, z and 1."""
        if not len(points := np.nan_to_num(self.vertices)):
            return np.empty((0, 4))
        return np.array(
            [*product(*zip(points.min(axis=0), points.max(axis=0), strict=True), [1.0])]
        )

    def moved(self, matrix: Array) -> "Mesh":
        """By a turn and a shift."""
        turn = matrix[:3, :3].T
        return replace(
            self, vertices=self.vertices @ turn + matrix[:3, 3], normals=self.normals @ turn
        )

    def painted(self, colour: Colour) -> "Mesh":
        return replace(
            self, colours=np.broadcast_to(colour, self.vertices.shape), finish=finish_of(colour)
        )

    def trimmed(self) -> "Mesh":
        """Without the faces that have two corners in one place."""
        corners = self.vertices[self.faces]
        return replace(
            self, faces=self.faces[(corners != np.roll(corners, 1, axis=1)).any(axis=2).all(axis=1)]
        )


NOTHING = Mesh(np.zeros((0, 3)), np.zeros((0, 3)), np.zeros((0, 3)), np.zeros((0, 3), np.int64))
# In which a cloud's outermost points are sought: the axes, round each of them, and a few more.
_CIRCLE = np.array([(np.cos(turn), np.sin(turn), 0) for turn in np.arange(24) * np.pi / 12])
_DIRECTIONS = np.vstack(
    [
        *(np.roll(_CIRCLE, k, axis=1) + 1e-6 for k in range(3)),
        np.random.default_rng(0).normal(size=(48, 3)),
    ]
)


def outermost(points: Array) -> Array:
    """A few of the points, whose hull is nearly that of all."""
    blocks = np.array_split(points, 1 + len(points) // 2000)
    found = np.vstack(
        [block[np.unique((_DIRECTIONS @ block.T).argmax(axis=1))] for block in blocks]
    )
    return found if len(blocks) == 1 else outermost(found)


def joined(*meshes: Mesh) -> Mesh:
    """One mesh, and so one draw, for parts that move together."""
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    return Mesh(
        np.vstack([mesh.vertices for mesh in meshes]),
        np.vstack([mesh.normals for mesh in meshes]),
        np.vstack([mesh.colours for mesh in meshes]),
        np.vstack([mesh.faces + first for mesh, first in zip(meshes, firsts, strict=False)]),
        np.concatenate([mesh.finishes for mesh in meshes]),
    )


def unit(vectors: ArrayLike) -> Array:
    vectors = np.asarray(vectors, np.float64)
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-300))


def placed(position: ArrayLike = (0, 0, 0), swing: float = 0.0, scale: ArrayLike = 1.0) -> Array:
    """Scales, then swings about the y axis as a pendulum does (down towards +x), then shifts."""
    cos, sin, matrix = np.cos(swing), np.sin(swing), np.eye(4)
    matrix[:3, :3] = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]]) * np.asarray(scale)
    matrix[:3, 3] = position
    return matrix


def aimed(origin: ArrayLike, direction: ArrayLike, scale: ArrayLike = 1.0) -> Array:
    """Scales, then turns the z axis to `direction`, then shifts."""
    z = unit(direction) if np.any(direction) else np.array([0.0, 0.0, 1.0])
    a, b, c = z.tolist()
    # The cross products are written out, since NumPy's take far longer than all the rest.
    x, y = (
        ((c, 0, -a), (-a * b, 1 - b * b, -b * c))
        if abs(b) < 0.9
        else ((0, -c, b), (1 - a * a, -a * b, -a * c))
    )
    matrix = placed(origin)
    matrix[:3, :3] = np.array([*unit((x, y)), z]).T * np.asarray(scale)
    return matrix


@cache
def _shape(kind: str, *arguments: object, halvings: int = 0, **options: object) -> list[Any]:
    """Vertices, their normals and faces. trimesh takes half a second to import, so they are kept on disk."""

    def make() -> list[Any]:
        from trimesh import creation

        shape = getattr(creation, kind)(*arguments, **options)
        for _ in range(halvings):
            shape = shape.subdivide()
        return [shape.vertices, shape.vertex_normals, shape.faces]

    return disk_cached(repr((kind, arguments, halvings, options)), make)


def _coloured(vertices: Array, normals: Array, colour: Colour, faces: Any) -> Mesh:
    return Mesh(
        vertices,
        normals,
        np.broadcast_to(colour, vertices.shape),
        np.asarray(faces),
        finish_of(colour),
    )


def ball(centre: ArrayLike, radius: float, colour: Colour, detail: int = 3) -> Mesh:
    normals, _, faces = _shape("icosphere", detail)
    return _coloured(np.asarray(centre) + radius * normals, normals, colour, faces)


@cache
def _drum(sections: int) -> tuple[Array, Array, Any]:
    """A cylinder of radius and half length 1, the directions in which its rounding swells it, and its faces."""
    profile = (0, -2), (1, -2), (1.7071, -1.7071), (2, -1), (2, 1), (1.7071, 1.7071), (1, 2), (0, 2)
    vertices, _, faces = _shape("revolve", profile, sections=sections)
    core = np.clip(vertices, -1, 1)
    core[:, :2] = vertices[:, :2] / np.maximum(1, np.hypot(*vertices[:, :2].T))[:, None]
    return core, unit(vertices - core), faces


def cylinder(start: ArrayLike, end: ArrayLike, radius: float, colour: Colour) -> Mesh:
    """With rounded rims, which catch the light."""
    axis = np.subtract(end, start)
    half = float(np.linalg.norm(axis)) / 2
    core, normals, faces = _drum(48 if radius > 3 * half else 20 if radius < 0.2 * half else 28)
    rounding = min(0.2 * radius, 0.4 * half)
    vertices = core * (np.array([radius, radius, half]) - rounding) + rounding * normals
    return _coloured(vertices, normals, colour, faces).moved(aimed(np.add(start, end) / 2, axis))


def revolved(profile: Array, normals: Array, sections: int = 12) -> Mesh:
    """A quarter turn about z of points (r, z) with their normals. Each step of the profile is one band, stretched."""
    band, _, faces = _shape("revolve", ((1, 0), (1, 1)), angle=np.pi / 2, sections=sections)
    steps = np.flatnonzero((profile[:-1, 0] > 0) | (profile[1:, 0] > 0))  # not those along the axis
    index, turns = (
        steps[:, None] + np.round(band[:, 2]).astype(int),
        np.column_stack([band[:, :2], np.ones(len(band))]),
    )
    vertices, normals = (
        (each[index][..., [0, 0, 1]] * turns).reshape(-1, 3) for each in (profile, normals)
    )
    faces = faces + len(band) * np.arange(len(steps))[:, None, None]
    return _coloured(vertices, normals, WHITE, faces.reshape(-1, 3)).trimmed()


@cache
def _cube() -> tuple[Array, Array, Any]:
    vertices, _, faces = _shape("box", (4, 4, 4), halvings=2)
    core = np.clip(vertices, -1, 1)
    return core, unit(vertices - core), faces


def block(
    centre: ArrayLike, size: ArrayLike, colour: Colour, rounding: float | None = None
) -> Mesh:
    core, normals, faces = _cube()
    rounding = rounding or 0.16 * float(np.min(size))
    vertices = np.asarray(centre) + core * (np.asarray(size) / 2 - rounding) + rounding * normals
    return _coloured(vertices, normals, colour, faces)


@cache
def unit_ball() -> Mesh:
    return ball((0, 0, 0), 1, WHITE)


@cache
def unit_rod() -> Mesh:
    return cylinder((0, 0, 0), (0, 0, 40), 1, WHITE).moved(placed(scale=(1, 1, 1 / 40)))


@cache
def unit_cone() -> Mesh:
    profile = (0, 0), (0.98, 0), (1, 0.01), (0.98, 0.03), (0.02, 0.98), (0, 1)
    vertices, normals, faces = _shape("revolve", profile, sections=20)
    return _coloured(vertices, normals, WHITE, faces)


def grid(points: Array, normals: Array, colours: Array) -> Mesh:
    """From arrays of (rows, columns, 3). Triangles that touch a point that is not finite are left out."""
    rows, columns, _ = points.shape
    first = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    faces = (first + np.array([0, 1, columns + 1, 0, columns + 1, columns])).reshape(-1, 3)
    points, normals = points.reshape(-1, 3), normals.reshape(-1, 3)
    sound = np.asarray(np.isfinite(points).all(axis=1))
    faces = faces if sound.all() else faces[sound[faces].all(axis=1)]
    return Mesh(
        np.nan_to_num(points), np.nan_to_num(normals, nan=0.5), colours.reshape(-1, 3), faces
    )


def tube(points: Array, radius: float, colours: ArrayLike, sides: int = 7) -> Mesh:
    """Round a path, with one colour or one a point. A point that is not finite breaks it."""
    along = unit(np.gradient(points, axis=0))
    # Crossed with the direction that the path most avoids, so that the rings seldom twist.
    avoided = np.eye(3)[np.nan_to_num(np.abs(along)).max(axis=0).argmin()]
    across = unit(np.cross(along, avoided + 1e-3))
    turns = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    normals = np.cos(turns) * across[:, None] + np.sin(turns) * np.cross(along, across)[:, None]
    shades = np.broadcast_to(np.broadcast_to(colours, points.shape)[:, None], normals.shape)
    return grid(points[:, None] + radius * normals, normals, shades)
