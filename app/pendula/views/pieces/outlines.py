"""Plane outlines: their corners rounded, and their insides cut into triangles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.views.meshes import Array, unit

CREASE = np.cos(np.radians(35))  # a gentler corner is shaded as part of a curve


class Rounded(NamedTuple):
    """Points round an outline. Each lies its `radius` along its normal from a corner of the `core`."""

    core: Array
    normals: Array
    radius: Array
    corner: NDArray[np.int64]  # which corner of the outline each belongs to

    @property
    def points(self) -> Array:
        return self.core + self.radius[:, None] * self.normals


def cross(a: Array, b: Array) -> Array:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])


def anticlockwise(outline: Array) -> Array:
    """Without a corner that repeats the one before it."""
    steps = np.linalg.norm(outline - np.roll(outline, 1, axis=0), axis=1)
    corners = outline[steps > 1e-9 * steps.max()]
    return np.asarray(
        corners if cross(corners, np.roll(corners, -1, axis=0)).sum() > 0 else corners[::-1]
    )


def rounded(corners: Array, radius: float | Array) -> Rounded:
    """The edges stay where they are. A corner between short edges gets a smaller radius."""
    edges = np.roll(corners, -1, axis=0) - corners
    lengths, after = np.linalg.norm(edges, axis=1), unit(edges[:, ::-1] * (1, -1))
    before = np.roll(after, 1, axis=0)
    middle = unit(before + after)
    lean = np.clip((middle * after).sum(axis=1), 1e-3, 1)  # the cosine of half the turn
    radii = np.minimum(
        radius, 0.3 * lean * np.minimum(lengths, np.roll(lengths, 1)) / np.sqrt(1.001 - lean**2)
    )
    is_creased = (before * after).sum(axis=1) < CREASE
    corner, step = np.nonzero(is_creased[:, None] | np.array([False, True, False]))
    core = corners - (radii / np.where(is_creased, lean, 1))[:, None] * middle
    return Rounded(
        core[corner], np.stack([before, middle, after], axis=1)[corner, step], radii[corner], corner
    )


def triangles(corners: Array) -> NDArray[np.int64]:
    """By clipping ears, so the outline need not be convex. trimesh would need another library for this."""
    left, found = np.arange(len(corners)), []
    noise = 1e-12 * np.ptp(corners) ** 2
    while len(left) > 2:
        ears = np.column_stack([np.roll(left, 1), left, np.roll(left, -1)])
        starts = corners[ears]
        edges = np.roll(starts, -1, axis=1) - starts
        offsets = corners[left] - starts[:, :, None]
        is_inside = np.all(
            (cross(edges[:, :, None], offsets) > -noise) & np.any(offsets, axis=-1), axis=1
        )
        ear = ((cross(edges[:, 0], edges[:, 1]) > noise) & ~np.any(is_inside, axis=1)).argmax()
        found.append(ears[ear])
        left = np.delete(left, ear)
    return np.array(found, np.int64).reshape(-1, 3)
