"""Soft shadows on the floor, lit from straight above: fainter the higher their casters are."""

from typing import Any

import numpy as np
from vispy import gloo

from pendula.render.drawables import Floor
from pendula.render.meshes import Array, placed, unit

SPREAD = 0.035  # of the blur, for each metre of height
_CORNERS = np.array([(-1, -1), (1, -1), (-1, 1), (1, -1), (1, 1), (-1, 1)])


def capsule_shadows(floor: Floor, darkness: float) -> tuple[Array, Array]:
    """The positions and the `a_local` of triangles for shaders/shadow.vert."""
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


class Shade:
    """The shadows of whole meshes. They are drawn from under the floor into `sharp`, and blurred into `soft`."""

    SIDE = 320  # of the sharp picture; the soft one has half of that
    BLUR = 12 / SIDE  # how far a shadow spreads, in its own space

    def __init__(self) -> None:
        self.sharp = gloo.FrameBuffer(_texture(self.SIDE), gloo.RenderBuffer((self.SIDE, self.SIDE)))
        self.soft = gloo.FrameBuffer(_texture(self.SIDE // 2))
        self.still: object = None  # what stands still in `sharp`, which need not be drawn again

    @staticmethod
    def reach(floor: Floor) -> float:
        """Half the side of the cube that it covers, which stands on the floor."""
        return max(*floor.shaded, 0.5 * floor.radius)

    @staticmethod
    def space(floor: Floor) -> Array:
        """The matrix from the world to the space of shaders/caster.vert."""
        scale = np.array([1, 1, 0.5]) / Shade.reach(floor)
        return placed(-scale * floor.centre, scale=scale)


def _texture(side: int) -> Any:
    return gloo.Texture2D((side, side, 4), interpolation="linear", wrapping="clamp_to_edge")
