"""Plane polygons, as arrays of (corners, 2): their corners rounded, and their insides triangulated.

Triangulation is by ear clipping, so a polygon need not be convex. trimesh would need another
library for that.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.views.drawing.geometry import Array, normalised

_CREASE_COSINE = np.cos(np.radians(35))  # a gentler corner is shaded as part of a curve


class RoundedPolygon(NamedTuple):
    """Points round a polygon with rounded corners. A crease has three, and a gentle corner one.

    Attributes:
        core: For each point, the centre of the rounding of its corner.
        normals: The unit vector from there to the point.
        radii: The distance from there to the point.
        corner_indices: Which of the polygon's corners the point belongs to.
    """

    core: Array
    normals: Array
    radii: Array
    corner_indices: NDArray[np.int64]

    @property
    def points(self) -> Array:
        """The points themselves."""
        return self.core + self.radii[:, None] * self.normals

    def closed(self) -> "RoundedPolygon":
        """Give a copy with its first point repeated at the end."""
        order = np.append(np.arange(len(self.core)), 0)
        return RoundedPolygon(
            self.core[order], self.normals[order], self.radii[order], self.corner_indices[order]
        )


def _cross(first: Array, second: Array) -> Array:
    """Give the cross product of plane vectors, which is positive for a turn to the left."""
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])


def anticlockwise(outline: Array) -> Array:
    """Give an `outline`'s corners anticlockwise, without any that repeats the one before it."""
    edge_lengths = np.linalg.norm(outline - np.roll(outline, 1, axis=0), axis=1)
    corners = outline[edge_lengths > 1e-9 * edge_lengths.max()]
    twice_area = _cross(corners, np.roll(corners, -1, axis=0)).sum()
    if twice_area > 0:
        return np.asarray(corners)
    return np.asarray(corners[::-1])


def round_corners(corners: Array, radius: float | Array) -> RoundedPolygon:
    """Round a polygon's corners, leaving its edges where they are.

    Args:
        corners: The polygon, anticlockwise.
        radius: One radius, or one for each corner. A corner between short edges gets a smaller one.
    """
    edges = np.roll(corners, -1, axis=0) - corners
    edge_lengths = np.linalg.norm(edges, axis=1)
    # The outward normals of the edges on either side of each corner, and half way between.
    normals_after = normalised(edges[:, ::-1] * (1, -1))
    normals_before = np.roll(normals_after, 1, axis=0)
    bisectors = normalised(normals_before + normals_after)

    # A rounding takes up radius * tan(turn / 2) of each edge. It may have 0.3 of the shorter one.
    cos_half_turn = np.clip((bisectors * normals_after).sum(axis=1), 1e-3, 1)
    sin_half_turn = np.sqrt(1.001 - cos_half_turn**2)  # kept above 0
    shorter_edges = np.minimum(edge_lengths, np.roll(edge_lengths, 1))
    radii = np.minimum(radius, 0.3 * cos_half_turn * shorter_edges / sin_half_turn)

    is_crease = (normals_before * normals_after).sum(axis=1) < _CREASE_COSINE
    insets = radii / np.where(is_crease, cos_half_turn, 1)
    core = corners - insets[:, None] * bisectors

    # A crease keeps all three of its normals, and any other corner only its bisector.
    three_normals = np.stack([normals_before, bisectors, normals_after], axis=1)
    is_kept = is_crease[:, None] | np.array([False, True, False])
    corner_indices, _ = np.nonzero(is_kept)
    return RoundedPolygon(
        core[corner_indices], three_normals[is_kept], radii[corner_indices], corner_indices
    )


def triangulate(corners: Array) -> NDArray[np.int64]:
    """Cut a polygon of anticlockwise `corners` into triangles, as indices of (triangles, 3)."""
    remaining = np.arange(len(corners))
    tolerance = 1e-12 * np.ptp(corners) ** 2  # of an area
    triangles = []
    while len(remaining) > 2:
        candidates = np.column_stack([np.roll(remaining, 1), remaining, np.roll(remaining, -1)])
        ear = _first_ear(corners[candidates], corners[remaining], tolerance)
        triangles.append(candidates[ear])
        remaining = np.delete(remaining, ear)
    return np.array(triangles, np.int64).reshape(-1, 3)


def _first_ear(triangles: Array, points: Array, tolerance: float) -> int:
    """Find the first triangle, of (count, 3, 2), that turns left and has no other point in it.

    Each triangle is a corner of a polygon between its two neighbours, and `points` are all the
    corners, of (count, 2). A cross product within `tolerance` of zero counts as a straight line.
    The result is an index, which is 0 if no triangle will do.
    """
    edges = np.roll(triangles, -1, axis=1) - triangles
    turns_left = _cross(edges[:, 0], edges[:, 1]) > tolerance
    offsets = points - triangles[:, :, None]  # of (triangles, their corners, points, 2)
    is_left_of_edge = _cross(edges[:, :, None], offsets) > -tolerance
    is_not_that_corner = np.any(offsets, axis=-1)
    is_inside = np.all(is_left_of_edge & is_not_that_corner, axis=1)
    return int((turns_left & ~np.any(is_inside, axis=1)).argmax())
