"""A mesh that changes shape, as one mesh and a few ways in which it bends: its *morphs*.

A shape is a long vector of vertices and normals. Its difference from the first shape is projected
on the morphs found so far. If too much is left, that becomes one more morph, as in Gram-Schmidt. So
only a few weights are kept for each moment. A spring needs one or two morphs. If there are too
many, a singular value decomposition of the weights keeps those that matter most.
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
    """Is given meshes that have the same faces, and finds their morphs.

    Args:
        first: The mesh to which the morphs are added.
        tolerance: How far a vertex may be from its place, in m.

    Attributes:
        error: About how far a vertex is from its place at worst, in m. It passes the tolerance only
            if the mesh bends in more ways than can be kept.
    """

    def __init__(self, first: Mesh, tolerance: float) -> None:
        self.error = 0.0
        self._first = first
        self._tolerance = tolerance
        # Shapes are measured in these units, so that an error of 1 is just allowed anywhere.
        self._units = np.array([tolerance, _NORMAL_TOLERANCE])[:, None, None]
        self._basis = np.zeros((0, 2 * first.vertices.size))
        self._most = min(MAX_MORPHS, max(1, MAX_MORPH_VERTICES // len(first.vertices)))
        self._shapes: list[Array] = []  # the weights of each, for the morphs that there then were

    def add(self, mesh: Mesh) -> int:
        """Note the shape of a `mesh`, and give its index among the shapes."""
        first = self._first
        change = np.array([mesh.vertices - first.vertices, mesh.normals - first.normals])
        shape = (np.nan_to_num(change) / self._units).ravel()
        weights: Array = self._basis @ shape
        rest = shape - weights @ self._basis
        if np.abs(rest).max() > 1:
            length = np.linalg.norm(rest)
            self._basis = np.vstack([self._basis, rest / length])
            weights = np.append(weights, length)
        self._shapes.append(weights)
        if len(self._basis) > 2 * self._most:
            self._keep_strongest()
        return len(self._shapes) - 1

    def morphs(self) -> tuple[list[Morph], Array]:
        """Give the morphs, and the weights of all the shapes, of (shapes, morphs)."""
        if len(self._basis) > self._most:
            self._keep_strongest()
        weights = self._weights()
        largest = np.abs(weights).max(axis=0, initial=1)
        changes = (largest[:, None] * self._basis).reshape(-1, 2, *self._first.vertices.shape)
        return [Morph(*change) for change in changes * self._units], weights / largest

    def _weights(self) -> Array:
        weights = np.zeros((len(self._shapes), len(self._basis)))
        for row, shape in zip(weights, self._shapes, strict=True):
            row[: len(shape)] = shape
        return weights

    def _keep_strongest(self) -> None:
        """Turn the basis to the shapes' principal directions, and drop the weakest."""
        weights = self._weights()
        _, _, directions = np.linalg.svd(weights, full_matrices=False)
        basis = directions @ self._basis
        weights = weights @ directions.T
        dropped = weights[:, self._most :]
        worst = dropped[np.linalg.norm(dropped, axis=1).argmax()] @ basis[self._most :]
        vertex_error = self._tolerance * np.abs(worst[: self._first.vertices.size]).max()
        self.error = float(np.hypot(self.error, vertex_error))
        self._basis = basis[: self._most]
        self._shapes = list(weights[:, : self._most])
