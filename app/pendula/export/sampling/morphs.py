"""A mesh that changes shape, as one mesh and a few ways in which it bends: its *morphs*.

A shape is a long vector of vertices and normals. Its difference from the first shape is projected
on the morphs found so far. If too much is left, that becomes one more morph, as in Gram-Schmidt. So
only a few weights are kept for each moment. A spring needs one or two morphs.
"""

from typing import NamedTuple

import numpy as np

from pendula.views.drawing.geometry import Array
from pendula.views.drawing.meshes import Mesh

MAX_MORPHS = 24
MAX_MORPH_VERTICES = 600_000  # in all the morphs of one mesh
_NORMAL_TOLERANCE = 0.2  # which shows far less than an error in a vertex


class Morph(NamedTuple):
    """One way in which a mesh bends. Its weight, from -1 to 1, multiplies both arrays.

    Attributes:
        vertices: What is added to the mesh's vertices.
        normals: What is added to its normals, which must then be normalised.
    """

    vertices: Array
    normals: Array


class MorphFinder:
    """Finds the morphs of meshes that have the same faces.

    Args:
        first: The mesh to which they are added.
        tolerance: How far a vertex may be from its place, in m.

    Attributes:
        error: How far a vertex has been from its place at worst, in m. It passes the tolerance only
            if the mesh bends in more ways than can be kept.
    """

    def __init__(self, first: Mesh, tolerance: float) -> None:
        self.error = 0.0
        self._first = first
        # Shapes are measured in these units, so that an error of 1 is just allowed anywhere.
        self._units = np.array([tolerance, _NORMAL_TOLERANCE])[:, None, None]
        self._basis = np.zeros((0, 2 * first.vertices.size))
        self._most = min(MAX_MORPHS, MAX_MORPH_VERTICES // len(first.vertices))

    def weights_of(self, mesh: Mesh) -> Array:
        """Give a weight for each morph so far, for the shape of a `mesh`. Later ones weigh 0."""
        first = self._first
        change = np.array([mesh.vertices - first.vertices, mesh.normals - first.normals])
        shape = (change / self._units).ravel()
        weights: Array = self._basis @ shape
        rest = shape - weights @ self._basis
        if np.abs(rest).max() > 1 and len(self._basis) < self._most:
            length = np.linalg.norm(rest)
            self._basis = np.vstack([self._basis, rest / length])
            return np.append(weights, length)
        vertex_error = np.abs(rest[: first.vertices.size]).max() * self._units[0].item()
        self.error = max(self.error, float(vertex_error))
        return weights

    def scaled(self, shapes: list[Array]) -> tuple[list[Morph], Array]:
        """Give the morphs, and the weights of these `shapes` as an array of (shapes, morphs).

        Each shape is a result of `weights_of`. The morphs are scaled so that no weight passes 1.
        """
        weights = np.zeros((len(shapes), len(self._basis)))
        if not len(self._basis):
            return [], weights
        for row, shape in zip(weights, shapes, strict=True):
            row[: len(shape)] = shape
        largest = np.abs(weights).max(axis=0)
        changes = (largest[:, None] * self._basis).reshape(len(largest), 2, -1, 3) * self._units
        return [Morph(*change) for change in changes], weights / largest
