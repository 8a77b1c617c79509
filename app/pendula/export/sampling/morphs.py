"""A mesh that changes shape, as one mesh and a few ways in which it bends: its *morphs*.

A shape is a long vector of vertices and normals. Its difference from the first shape is projected
on the morphs found so far. If too much is left, that becomes one more morph, as in Gram-Schmidt. So
only a few weights are kept for each moment. A spring needs one or two morphs. A singular value
decomposition of the weights then keeps only those that matter.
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


class Bending(NamedTuple):
    """The morphs of some shapes.

    Attributes:
        morphs: The strongest first.
        weights: Of (shapes, morphs).
        error: About how far a vertex may be from its place, in m. It is at most twice the
            tolerance, unless the mesh bends in more ways than can be kept.
    """

    morphs: list[Morph]
    weights: Array
    error: float


class MorphFinder:
    """Is given meshes that have the same faces, and finds their morphs.

    Args:
        first: The mesh to which the morphs are added.
        tolerance: How far a vertex may be from its place, in m.
    """

    def __init__(self, first: Mesh, tolerance: float) -> None:
        self._first = first
        self._tolerance = tolerance
        # Shapes are measured in these units, so that an error of 1 is just allowed anywhere.
        self._units = np.array([tolerance, _NORMAL_TOLERANCE])[:, None, None]
        self._basis = np.zeros((0, 2 * first.vertices.size))
        self._most = min(MAX_MORPHS, max(1, MAX_MORPH_VERTICES // len(first.vertices)))
        self._shapes: list[Array] = []  # the weights of each, for the morphs that there then were
        self._error = 1.0

    def add(self, mesh: Mesh) -> int:
        """Note the shape of a `mesh`, and give its index among the shapes."""
        first = self._first
        change = np.array([mesh.vertices - first.vertices, mesh.normals - first.normals])
        shape = (np.nan_to_num(change) / self._units).ravel()
        weights: Array = self._basis @ shape
        rest = shape - weights @ self._basis
        if np.abs(rest).max() > 1:
            rest -= (self._basis @ rest) @ self._basis  # again, or rounding would skew the basis
            length = np.linalg.norm(rest)
            self._basis = np.vstack([self._basis, rest / length])
            weights = np.append(weights, length)
        self._shapes.append(weights)
        if len(self._basis) > 2 * self._most:
            self._basis, weights, dropped = self._strongest()
            self._shapes = list(weights)
            self._error = float(np.hypot(self._error, dropped))
        return len(self._shapes) - 1

    def bending(self) -> Bending:
        """Give the morphs of all the shapes so far."""
        if not len(self._basis):
            return Bending([], np.zeros((len(self._shapes), 0)), self._tolerance)
        basis, weights, dropped = self._strongest()
        largest = np.abs(weights).max(axis=0)
        changes = (largest[:, None] * basis).reshape(-1, 2, *self._first.vertices.shape)
        morphs = [Morph(*change) for change in changes * self._units]
        return Bending(morphs, weights / largest, self._tolerance * (self._error + dropped))

    def _strongest(self) -> tuple[Array, Array, float]:
        """Turn the basis to the shapes' principal directions, and drop the weakest.

        Returns:
            That basis, the shapes' weights in it, and how far the dropped part may move a vertex.
        """
        weights = np.zeros((len(self._shapes), len(self._basis)))
        for row, shape in zip(weights, self._shapes, strict=True):
            row[: len(shape)] = shape
        _, _, directions = np.linalg.svd(weights, full_matrices=False)
        basis = directions @ self._basis
        weights = weights @ directions.T
        effects = np.abs(weights).max(axis=0)[:, None] * np.abs(basis)
        effects_from_each_on = np.cumsum(effects[::-1], axis=0).max(axis=1)
        count = min(self._most, np.count_nonzero(effects_from_each_on > 1))
        dropped = effects[count:, : self._first.vertices.size].sum(axis=0).max()
        return basis[:count], weights[:, :count], float(dropped)
