"""Many meshes that move apart, placed all at once and drawn as one.

A draw call costs about as much in software as a thousand triangles do, and a call of NumPy as much
as a hundred vertices. So a crowd of small solids is quicker to move on the processor, in a few
large products, than to hand over one by one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from pendula.views.drawing.drawables import HEAD_LENGTH, HEAD_RADIUS, Drawable, Solid
from pendula.views.drawing.geometry import MAX_COORDINATE, Array, aiming_matrices, normalised
from pendula.views.drawing.meshes import (
    Mesh,
    grid_mesh,
    join_meshes,
    unit_cone,
    unit_rod,
    unit_tube,
)
from pendula.views.theme import Colour

_MAX_FINE_ARROWS = 12  # in a batch. More have fewer faces.


class ElasticMesh(NamedTuple):
    """A mesh that stretches along z without growing thicker or thinner, as a spring does.

    Attributes:
        mesh: Its shape at a length of zero.
        fractions: How far along it each vertex is, from 0 to 1. All are 0 if it is rigid.
    """

    mesh: Mesh
    fractions: Array

    @staticmethod
    def held_at(mesh: Mesh, fraction: float = 0) -> "ElasticMesh":
        """Make a rigid `mesh` ride at a `fraction` of the length."""
        return ElasticMesh(mesh, np.full(len(mesh.vertices), float(fraction)))

    def at_length(self, length: float) -> Mesh:
        """Give its shape at this `length`."""
        vertices = self.mesh.vertices + np.outer(self.fractions, (0, 0, length))
        return replace(self.mesh, vertices=vertices)


def join_elastic(*parts: ElasticMesh) -> ElasticMesh:
    """Make one elastic mesh of several `parts` that stretch together."""
    fractions = np.concatenate([part.fractions for part in parts])
    return ElasticMesh(join_meshes(*(part.mesh for part in parts)), fractions)


class _Stack(NamedTuple):
    """The meshes of a batch that have the same number of vertices, along a first axis."""

    indices: list[int]
    vertices: Array
    normals: Array
    fractions: Array


class MeshBatch:
    """Some `meshes`, ready to be stretched, placed and joined in every frame."""

    def __init__(self, meshes: Sequence[ElasticMesh]) -> None:
        def vertex_count(index: int) -> int:
            return len(meshes[index].fractions)

        order = sorted(range(len(meshes)), key=vertex_count)
        self._joined = join_meshes(*(meshes[index].mesh for index in order))
        self._stacks = []
        for _, alike in groupby(order, vertex_count):
            indices = list(alike)
            stack = _Stack(
                indices,
                np.array([meshes[index].mesh.vertices for index in indices]),
                np.array([meshes[index].mesh.normals for index in indices]),
                np.array([meshes[index].fractions for index in indices]),
            )
            self._stacks.append(stack)

    def placed(self, poses: Array, lengths: Array) -> Mesh:
        """Give them all as one mesh in the world. One that is too far off or NaN has no size.

        Args:
            poses: A transform for each, of (meshes, 4, 4), that only rotates and translates.
            lengths: The length of each.
        """
        is_drawable = np.abs(poses).max(axis=(1, 2)) + lengths < MAX_COORDINATE
        poses = np.where(is_drawable[:, None, None], poses, 0)
        lengths = np.where(is_drawable, lengths, 0)
        vertices = []
        normals = []
        for stack in self._stacks:
            rotations = poses[stack.indices, :3, :3].swapaxes(1, 2).copy()
            stretched = stack.vertices.copy()
            stretched[..., 2] += stack.fractions * lengths[stack.indices, None]
            in_world = stretched @ rotations + poses[stack.indices, None, :3, 3]
            vertices.append(in_world.reshape(-1, 3))
            normals.append((stack.normals @ rotations).reshape(-1, 3))
        return replace(self._joined, vertices=np.vstack(vertices), normals=np.vstack(normals))


class LazySolids(Sequence[Solid]):
    """The members of a batch. Only an export reads them, so `make` is not called until then."""

    def __init__(self, make: Callable[[], list[Solid]]) -> None:
        self._make = make

    @cached_property
    def _solids(self) -> list[Solid]:
        return self._make()

    def __len__(self) -> int:
        return len(self._solids)

    def __getitem__(self, index: Any) -> Any:
        return self._solids[index]


@dataclass(frozen=True, eq=False)
class ArrowBatch(Solid):
    """Many arrows as one solid, with the `matrices` of their shafts and heads, of (parts, 4, 4)."""

    matrices: Array = field(default_factory=lambda: np.zeros((0, 4, 4)))


def arrow_batch(starts: Array, vectors: Array, radius: float, colour: Colour) -> list[Drawable]:
    """Make arrows as `arrow_solids` does, but as one solid in front of all else, or as nothing.

    Args:
        starts: Their tails, of (arrows, 3).
        vectors: From their tails to their tips.
        radius: That of their shafts.
        colour: Their colour.
    """
    lengths = np.linalg.norm(vectors, axis=1)
    is_drawn = (radius < lengths) & (lengths + np.abs(starts).sum(axis=1) < MAX_COORDINATE)
    if not is_drawn.any():
        return []
    lengths = lengths[is_drawn]
    radii = np.minimum(radius, lengths / (1.5 * HEAD_LENGTH))
    shaft_lengths = lengths - HEAD_LENGTH * radii
    shafts = aiming_matrices(starts[is_drawn], vectors[is_drawn])
    heads = shafts.copy()
    heads[:, :3, 3] += shaft_lengths[:, None] * shafts[:, :3, 2]
    rotations = shafts[:, :3, :3].swapaxes(1, 2).copy()
    shafts[:, :3, :3] *= np.column_stack([radii, radii, shaft_lengths])[:, None]
    heads[:, :3, :3] *= np.outer(radii, (HEAD_RADIUS, HEAD_RADIUS, HEAD_LENGTH))[:, None]

    is_fine = len(lengths) <= _MAX_FINE_ARROWS
    rod, cone = (unit_rod(), unit_cone()) if is_fine else (unit_tube(), _coarse_cone())
    mesh = join_meshes(_copies(rod, shafts, rotations), _copies(cone, heads, rotations))
    look: dict[str, Any] = {"tint": colour, "shadow": "none", "depth": "front", "is_arrow": True}

    def members() -> list[Solid]:
        solids = [Solid(unit_rod(), matrix, name="arrow", **look) for matrix in shafts]
        return solids + [Solid(unit_cone(), matrix, name="arrowhead", **look) for matrix in heads]

    matrices = np.vstack([shafts, heads])
    return [ArrowBatch(mesh, members=LazySolids(members), matrices=matrices, **look)]


def cone_batch(matrices: Array, name: str, **look: Any) -> Solid:
    """Make a cone with this `name` and `look` for each of the `matrices`, as one solid."""
    # The columns are orthogonal, so this is the inverse of each one's linear part.
    linear_parts = matrices[:, :3, :3]
    inverses = (linear_parts / (linear_parts**2).sum(axis=1)[:, None]).swapaxes(1, 2)
    mesh = _copies(unit_cone(), matrices, inverses)
    # Bevelled, or a seam would cross each base that is seen at a slant.
    mesh = replace(mesh, normals=normalised(mesh.normals), is_bevelled=True)

    def members() -> list[Solid]:
        return [Solid(unit_cone(), matrix, name=name, **look) for matrix in matrices]

    return Solid(mesh, members=LazySolids(members), **look)


def _copies(mesh: Mesh, matrices: Array, rotations: Array) -> Mesh:
    """Join a white copy of a `mesh` for each of the `matrices`. `rotations` turn its normals."""
    vertices = mesh.vertices @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]
    vertices = vertices.reshape(-1, 3)
    faces = mesh.faces + len(mesh.vertices) * np.arange(len(matrices))[:, None, None]
    normals = (mesh.normals @ rotations).reshape(-1, 3)
    return Mesh(vertices, normals, np.ones_like(vertices), faces.reshape(-1, 3))


@cache
def _coarse_cone() -> Mesh:
    """Give a stand-in for `unit_cone` with few faces."""
    angles = np.linspace(0, 2 * np.pi, 9)
    rim = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    up = np.broadcast_to([0.0, 0, 1], rim.shape)
    points = np.array([0 * rim, rim, up])
    normals = normalised([-up, rim + up / 2, rim + up / 2])
    return grid_mesh(points, normals, np.ones_like(points)).without_degenerate_faces()
