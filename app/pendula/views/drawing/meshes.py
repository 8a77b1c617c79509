"""Triangle meshes with smooth shading: balls, cylinders, boxes, grids and tubes.

trimesh makes each basic kind once. It is then stretched to size in a way that keeps its edges
round: a vertex is a point of a smaller core, plus the rounding radius along its normal.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pendula.codegen.cache import disk_cached
from pendula.views.drawing.geometry import (
    MAX_COORDINATE,
    Array,
    aiming_matrix,
    normalised,
    placement_matrix,
)
from pendula.views.theme import PAINT, WHITE, Colour, finish_of

Faces = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Mesh:
    """Coloured triangles. Meshes compare by identity, so one that is kept is uploaded only once.

    Attributes:
        vertices: An array of (vertices, 3).
        normals: Each vertex's outward unit normal, of the same shape.
        colours: Each vertex's red, green and blue, from 0 to 1.
        faces: Indices of vertices, of (faces, 3), anticlockwise as seen from outside.
        finish: From `MATT` to `METAL`: one for the whole mesh, or one for each vertex.
        is_bevelled: Whether it has flat faces and narrow bevels, for the whole mesh or for each
            vertex. The shader would take those for silhouettes, and fade specks out of them.
    """

    vertices: Array
    normals: Array
    colours: Array
    faces: Faces
    finish: float | Array = PAINT
    is_bevelled: bool | NDArray[np.bool_] = False

    @property
    def finishes(self) -> Array:
        """The finish of each vertex."""
        return np.broadcast_to(self.finish, len(self.vertices))

    @property
    def bevelled(self) -> NDArray[np.bool_]:
        """Whether each vertex `is_bevelled`."""
        return np.broadcast_to(self.is_bevelled, len(self.vertices))

    @cached_property
    def corners(self) -> Array:
        """The eight corners of its bounding box, as rows of x, y, z and 1, if not empty."""
        points = np.nan_to_num(self.vertices).clip(-MAX_COORDINATE, MAX_COORDINATE)
        if len(points) == 0:
            return np.empty((0, 4))
        ranges = [(column.min(), column.max()) for column in points.T]  # quicker than by an axis
        return np.array(list(product(*ranges, [1.0])))

    def transformed(self, matrix: Array) -> "Mesh":
        """Give a copy that a `matrix` has rotated and translated."""
        rotation = matrix[:3, :3].T
        vertices = self.vertices @ rotation + matrix[:3, 3]
        return replace(self, vertices=vertices, normals=self.normals @ rotation)

    def painted(self, colour: Colour) -> "Mesh":
        """Give a copy in one `colour`, with the finish that goes with that colour."""
        colours = np.broadcast_to(colour, self.vertices.shape)
        return replace(self, colours=colours, finish=finish_of(colour))

    def without_degenerate_faces(self) -> "Mesh":
        """Give a copy without the faces that have two corners in one place."""
        corners = self.vertices[self.faces]
        edge_has_length = (corners != np.roll(corners, 1, axis=1)).any(axis=2)
        return replace(self, faces=self.faces[edge_has_length.all(axis=1)])


EMPTY_MESH = Mesh(np.zeros((0, 3)), np.zeros((0, 3)), np.zeros((0, 3)), np.zeros((0, 3), np.int64))


def join_meshes(*meshes: Mesh) -> Mesh:
    """Make one mesh, which takes one draw call, of `meshes` that move together."""
    faces = []
    first_vertex = 0
    for mesh in meshes:
        faces.append(mesh.faces + first_vertex)
        first_vertex += len(mesh.vertices)
    return Mesh(
        vertices=np.vstack([mesh.vertices for mesh in meshes]),
        normals=np.vstack([mesh.normals for mesh in meshes]),
        colours=np.vstack([mesh.colours for mesh in meshes]),
        faces=np.vstack(faces),
        finish=np.concatenate([mesh.finishes for mesh in meshes]),
        is_bevelled=np.concatenate([mesh.bevelled for mesh in meshes]),
    )


@cache
def _from_trimesh(
    function: str, *arguments: object, subdivisions: int = 0, **options: object
) -> list[Any]:
    """Call a function of `trimesh.creation`, and give the vertices, their normals and the faces.

    trimesh takes half a second to import, so the results are kept on disk.
    """

    def create() -> list[Any]:
        from trimesh import creation

        shape = getattr(creation, function)(*arguments, **options)
        for _ in range(subdivisions):
            shape = shape.subdivide()
        return [shape.vertices, shape.vertex_normals, shape.faces]

    return disk_cached(repr((function, arguments, subdivisions, options)), create)


def _one_colour_mesh(vertices: Array, normals: Array, colour: Colour, faces: Faces) -> Mesh:
    colours = np.broadcast_to(colour, vertices.shape)
    return Mesh(vertices, normals, colours, np.asarray(faces), finish_of(colour))


class _RoundedTemplate(NamedTuple):
    """A solid with rounded edges, before it has a size."""

    core: Array  # each vertex's point on the sharp-edged core, which spans -1 to 1 on every axis
    normals: Array  # the direction in which the rounding moves each vertex out from there
    faces: Faces


@cache
def _cylinder_template(sections: int) -> _RoundedTemplate:
    """Make a cylinder with rounded rims and so many flat `sections`, to be sized later.

    Each vertex is given as a point of a sharp-edged core, of radius 1 from z = -1 to 1, and the
    normal along which the rounding moves it out.
    """
    # The outline (r, z) of a core of radius 1, swollen by 1. 1.7071 is half way round the rim.
    profile = (0, -2), (1, -2), (1.7071, -1.7071), (2, -1), (2, 1), (1.7071, 1.7071), (1, 2), (0, 2)
    vertices, _, faces = _from_trimesh("revolve", profile, sections=sections)
    radii = np.hypot(vertices[:, 0], vertices[:, 1])
    core = np.clip(vertices, -1, 1)
    core[:, :2] = vertices[:, :2] / np.maximum(1, radii)[:, None]
    return _RoundedTemplate(core, normalised(vertices - core), faces)


@cache
def _box_template() -> _RoundedTemplate:
    """Make a box with rounded edges, as points of a sharp core from -1 to 1 and their normals."""
    vertices, _, faces = _from_trimesh("box", (4, 4, 4), subdivisions=2)
    core = np.clip(vertices, -1, 1)
    return _RoundedTemplate(core, normalised(vertices - core), faces)


def ball_mesh(centre: ArrayLike, radius: float, colour: Colour, detail: int = 3) -> Mesh:
    """Make a plain sphere.

    Args:
        centre: Its centre.
        radius: Its radius.
        colour: Its colour.
        detail: How many times an icosahedron is subdivided. Each gives four times the faces.
    """
    directions, _, faces = _from_trimesh("icosphere", detail)
    return _one_colour_mesh(np.asarray(centre) + radius * directions, directions, colour, faces)


def cylinder_mesh(start: ArrayLike, end: ArrayLike, radius: float, colour: Colour) -> Mesh:
    """Make a cylinder with rounded rims, which catch the light.

    Args:
        start: The centre of one end.
        end: The centre of the other.
        radius: Its radius.
        colour: Its colour.
    """
    axis = np.subtract(end, start)
    half_length = float(np.linalg.norm(axis)) / 2
    if radius > 3 * half_length:  # a disc, whose outline shows most
        sections = 48
    elif radius < 0.2 * half_length:  # a rod
        sections = 20
    else:
        sections = 28
    core, normals, faces = _cylinder_template(sections)
    rounding = min(0.2 * radius, 0.4 * half_length)
    core_size = np.array([radius, radius, half_length]) - rounding
    upright = _one_colour_mesh(core * core_size + rounding * normals, normals, colour, faces)
    return upright.transformed(aiming_matrix(np.add(start, end) / 2, axis))


def box_mesh(
    centre: ArrayLike, size: ArrayLike, colour: Colour, rounding: float | None = None
) -> Mesh:
    """Make a box with rounded edges.

    Args:
        centre: Its centre.
        size: Its sides along x, y and z.
        colour: Its colour.
        rounding: The radius of its edges. By default, about a sixth of the shortest side.
    """
    core, normals, faces = _box_template()
    if not rounding:
        rounding = 0.16 * float(np.min(size))
    core_size = np.asarray(size) / 2 - rounding
    vertices = np.asarray(centre) + core * core_size + rounding * normals
    return replace(_one_colour_mesh(vertices, normals, colour, faces), is_bevelled=True)


def quarter_revolution_mesh(profile: Array, normals: Array, sections: int = 12) -> Mesh:
    """Revolve a profile through a quarter turn about z, into a white mesh.

    Args:
        profile: Points (r, z), of (points, 2).
        normals: The normal at each, in the same form.
        sections: How many flat strips make up the quarter turn.
    """
    # Each edge of the profile becomes a stretched copy of one band of radius 1, from z = 0 to 1.
    band, _, band_faces = _from_trimesh(
        "revolve", ((1, 0), (1, 1)), angle=np.pi / 2, sections=sections
    )
    is_off_axis = profile[:, 0] > 0
    edges = np.flatnonzero(is_off_axis[:-1] | is_off_axis[1:])
    end_of_edge = np.round(band[:, 2]).astype(int)  # 0 or 1, for each of the band's vertices
    profile_index = edges[:, None] + end_of_edge
    cos_sin_one = np.column_stack([band[:, :2], np.ones(len(band))])

    def revolve(pairs: Array) -> Array:
        r_r_z = pairs[profile_index][..., [0, 0, 1]]
        return np.asarray((r_r_z * cos_sin_one).reshape(-1, 3))

    faces = band_faces + len(band) * np.arange(len(edges))[:, None, None]
    mesh = _one_colour_mesh(revolve(profile), revolve(normals), WHITE, faces.reshape(-1, 3))
    return mesh.without_degenerate_faces()


@cache
def unit_ball(detail: int = 3) -> Mesh:
    """Give the one white sphere of radius 1 with this `detail`, for a `Solid` to scale and tint."""
    return ball_mesh((0, 0, 0), 1, WHITE, detail)


@cache
def unit_rod() -> Mesh:
    """Give the one white cylinder of radius 1, from z = 0 to 1."""
    length = 40  # it is made long and squashed, so that its rims are round once it is stretched
    long_rod = cylinder_mesh((0, 0, 0), (0, 0, length), 1, WHITE)
    return long_rod.transformed(placement_matrix(scale=(1, 1, 1 / length)))


@cache
def unit_tube() -> Mesh:
    """Give a stand-in for `unit_rod` with few faces and open ends, for what is very thin."""
    return tube_mesh(np.array([(0.0, 0, 0), (0, 0, 1)]), 1, WHITE, sides=8)


@cache
def unit_cone() -> Mesh:
    """Give the one white cone with a base of radius 1 at z = 0, and its tip at z = 1."""
    profile = (0, 0), (0.98, 0), (1, 0.01), (0.98, 0.03), (0.02, 0.98), (0, 1)
    vertices, normals, faces = _from_trimesh("revolve", profile, sections=20)
    return _one_colour_mesh(vertices, normals, WHITE, faces)


def grid_mesh(points: Array, normals: Array, colours: Array) -> Mesh:
    """Make a surface with two triangles in each cell of a grid.

    Args:
        points: An array of (rows, columns, 3). Triangles that touch one that is not finite are
            left out.
        normals: The normal at each point.
        colours: The colour of each point.
    """
    rows, columns, _ = points.shape
    cell_starts = np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)
    two_triangles = np.array([0, 1, columns + 1, 0, columns + 1, columns])
    faces = (cell_starts.reshape(-1, 1) + two_triangles).reshape(-1, 3)
    vertices = points.reshape(-1, 3)
    is_finite = np.asarray(np.isfinite(vertices).all(axis=1))
    if not is_finite.all():
        faces = faces[is_finite[faces].all(axis=1)]
    # A point beside a gap has a normal of NaN, so it gets an arbitrary one.
    finite_normals = np.nan_to_num(normals.reshape(-1, 3), nan=0.5)
    return Mesh(np.nan_to_num(vertices), finite_normals, colours.reshape(-1, 3), faces)


def tube_mesh(points: Array, radius: float, colours: ArrayLike, sides: int = 7) -> Mesh:
    """Make an open tube round a path.

    Args:
        points: The path, of (points, 3). A point that is not finite breaks it.
        radius: The tube's radius.
        colours: One colour, or one for each point.
        sides: How many sides its cross-section has.
    """
    tangents = normalised(np.gradient(points, axis=0))
    # Crossed with the axis that the path most avoids, so that the rings seldom twist.
    avoided_axis = np.eye(3)[np.nan_to_num(np.abs(tangents)).max(axis=0).argmin()]
    first_across = normalised(np.cross(tangents, avoided_axis + 1e-3))
    second_across = np.cross(tangents, first_across)
    angles = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    normals = np.cos(angles) * first_across[:, None] + np.sin(angles) * second_across[:, None]
    ring_colours = np.broadcast_to(colours, points.shape)
    vertex_colours = np.broadcast_to(ring_colours[:, None], normals.shape)
    return grid_mesh(points[:, None] + radius * normals, normals, vertex_colours)
