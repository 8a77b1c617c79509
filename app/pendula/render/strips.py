"""Lines as strips of triangles, for shaders/stroke.vert."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pendula.views.meshes import Array

_VERTEX = [("a_position", np.float32, 3), ("a_along", np.float32, 4), ("a_colour", np.float32, 4)]


def strip(lines: Array, colours: ArrayLike, widths: ArrayLike) -> Any:
    """One strip for an array of (lines, points, 3). A point that is not finite breaks its line.

    `colours` and `widths` are for each point, or fewer that can be broadcast.
    """
    count, length, _ = lines.shape
    table = np.empty((count, length, 11), np.float32)
    with np.errstate(all="ignore"):
        table[..., :3], table[..., 6], table[..., 7:] = lines, widths, colours
        is_sound = np.abs(table[..., 0]) + np.abs(table[..., 1]) + np.abs(table[..., 2]) < 1e30
        joins = np.zeros((count, length + 1), bool)  # each point to the one before
        joins[:, 1:-1] = is_sound[:, :-1] & is_sound[:, 1:]
        steps = np.zeros((count, length + 1, 3), np.float32)
        np.subtract(lines[:, 1:], lines[:, :-1], out=steps[:, 1:-1], where=joins[:, 1:-1, None])
        table[..., 3:6] = steps[:, :-1] + steps[:, 1:]
    # Two vertices a point. A line's first and last are doubled, which leaves triangles without area between lines.
    before, after = joins[:, :-1].ravel(), joins[:, 1:].ravel()
    counts = (before | after)[:, None] * (2 - np.column_stack([before, after]))
    vertex = np.repeat(np.arange(counts.size), counts.ravel())
    vertices = table.reshape(-1, 11).take(vertex >> 1, axis=0)
    vertices[:, 6] *= 2 * (vertex & 1) - 1
    return vertices.view(_VERTEX)[:, 0]
