"""What a ray from the eye meets first."""

from collections.abc import Sequence

import numpy as np

from pendula.views.drawables import Solid
from pendula.views.meshes import Array, aimed, unit

FINGERTIP = 0.012  # its radius, as an angle
# The ray itself, then rings of rays round it, which catch what is thin.
_NEAR = np.array(
    [(r * np.cos(a), r * np.sin(a), 1) for r in (0, 0.25, 0.5) for a in np.arange(1 + 20 * r) * 2.4]
)


def first_hit(solids: Sequence[Solid], eye: Array, ray: Array) -> tuple[int, Array] | None:
    """Which solid, and the point on it."""
    rays = unit((_NEAR * (FINGERTIP, FINGERTIP, 1)) @ aimed(eye, ray)[:3, :3].T)
    depths = np.array([_depths(solid, eye, rays) for solid in solids]).reshape(-1, len(rays))
    for index in np.flatnonzero(np.isfinite(depths).any(axis=0))[:1]:
        return int(depths[:, index].argmin()), eye + depths[:, index].min() * rays[index]
    return None


def _depths(solid: Solid, eye: Array, rays: Array) -> Array:
    """How far along each ray the nearest face is, or infinity."""
    vertices = solid.mesh.vertices @ solid.matrix[:3, :3].T + (solid.matrix[:3, 3] - eye)
    # Only a face that has corners on both sides of the middle ray, each way, can be met.
    across, up, along = (vertices @ aimed(eye, rays[0])[:3, :3]).T
    reach = FINGERTIP * along
    sides = (across > reach) + 2 * (across < -reach) + 4 * (up > reach) + 8 * (up < -reach)
    faces = solid.mesh.faces
    corners = vertices[faces[(sides[faces[:, 0]] & sides[faces[:, 1]] & sides[faces[:, 2]]) == 0]]
    planes = np.cross(corners, np.roll(corners, -1, axis=1))  # through the eye and each edge
    shares = planes @ rays.T
    with np.errstate(all="ignore"):
        depths = (planes[:, 0] * corners[:, 2]).sum(axis=1)[:, None] / shares.sum(axis=1)
    is_met = ((shares <= 0).all(axis=1) | (shares >= 0).all(axis=1)) & (depths > 0)
    return np.asarray(np.where(is_met, depths, np.inf).min(axis=0, initial=np.inf))
