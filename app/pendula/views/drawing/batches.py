"""Many meshes that move apart, placed all at once and drawn as one.

A draw call costs about as much in software as a thousand triangles do, and a call of NumPy as much
as a hundred vertices. So a crowd of small solids is quicker to move on the processor, in a few
large products, than to hand over one by one.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from pendula.views.drawing.drawables import Solid
from pendula.views.drawing.geometry import MAX_COORDINATE, Array
from pendula.views.drawing.meshes import Mesh, join_meshes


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
