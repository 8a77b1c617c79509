"""Soft shadows on the floor, lit from straight above: wider and fainter the higher their casters are.

Each function gives the positions and the `a_local` of triangles for shaders/shadow.vert.
"""

import numpy as np

from pendula.render.drawables import Floor
from pendula.render.meshes import Array, unit

SPREAD = 0.035  # of the blur, for each metre of height
_CORNERS = np.array([(-1, -1), (1, -1), (-1, 1), (1, -1), (1, 1), (-1, 1)])
_TURNS = (np.arange(24) + 0.5) * 2 * np.pi / 24
_OUT = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


def capsule_shadows(floor: Floor, darkness: float) -> tuple[Array, Array]:
    starts, ends, radii = (np.array(part, np.float64) for part in zip(*floor.casters, strict=True))
    heights = np.maximum((starts[:, 2] + ends[:, 2]) / 2 - floor.centre[2], 0)
    blurred = (1.35 * radii + SPREAD * heights)[:, None]
    reach = (ends - starts) * (1, 1, 0)
    length = np.linalg.norm(reach, axis=1, keepdims=True) / blurred
    along = np.where(length > 1e-6, unit(reach), (1, 0, 0)) * blurred
    across = np.cross((0, 0, 1), along)
    x, y = _CORNERS[:, 0] + (_CORNERS[:, 0] > 0) * length, np.broadcast_to(_CORNERS[:, 1], (len(radii), 6))
    positions = starts[:, None] + x[..., None] * along[:, None] + y[..., None] * across[:, None]
    positions[..., 2] = floor.centre[2]
    strength = darkness * np.minimum(1, 1.7 * radii[:, None] / blurred)
    local = np.stack(np.broadcast_arrays(x, y, length, strength), axis=-1)
    return positions.reshape(-1, 3), local.reshape(-1, 4)


def outline_shadows(floor: Floor, darkness: float) -> tuple[Array, Array]:
    """Each is the hull of an outline's points, with a skirt that fades."""
    hulls = np.array([each.points[(each.points[:, :2] @ _OUT.T).argmax(axis=0)] for each in floor.outlines])
    radii, densities = np.array([each[1:] for each in floor.outlines]).T
    hulls, heights = hulls[..., :2], np.maximum(hulls[..., 2].mean(axis=1) - floor.centre[2], 0)
    extents = (hulls * _OUT).sum(axis=2)
    widths = (extents + np.roll(extents, len(_OUT) // 2, axis=1)).min(axis=1) / 2 + radii
    blurs = 0.008 * floor.radius + SPREAD * heights
    middles = np.broadcast_to(hulls.mean(axis=1, keepdims=True), hulls.shape)
    outer = hulls + (radii + blurs)[:, None, None] * _OUT
    inner = (
        hulls + (middles - hulls) * np.minimum(0.5, blurs / (np.ptp(hulls, axis=1).max(axis=1) + blurs))[:, None, None]
    )
    next_inner, next_outer = np.roll(inner, -1, axis=1), np.roll(outer, -1, axis=1)
    corners = np.stack([middles, inner, next_inner, inner, outer, next_outer, inner, next_outer, next_inner], axis=2)
    local = np.zeros((*corners.shape[:3], 4))
    local[..., 1] = 0, 0, 0, 0, 1, 1, 0, 1, 0
    local[..., 3] = (0.8 * darkness * densities * np.minimum(1, 1.9 * widths / (widths + blurs)))[:, None, None]
    positions = np.pad(corners.reshape(-1, 2), ((0, 0), (0, 1)), constant_values=floor.centre[2])
    return positions, local.reshape(-1, 4)
