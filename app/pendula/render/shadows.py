"""Cast shadows. The solids are drawn as the key light sees them into `sharp`, which is blurred into `soft`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from vispy import gloo

from pendula.render.programs import Programs
from pendula.render.quality import Quality
from pendula.views.camera import Framing
from pendula.views.drawables import Floor, Solid
from pendula.views.meshes import Array, placed

MARGIN, CARRIED_MARGIN = (
    1.2,
    2.0,
)  # times the framing's size that has shadows. More passes a camera that moves.
BLUR, SELF_BLUR = 0.0055, 0.0028  # the radius on the floor and on solids, as a share of that


class Shadows:
    def __init__(self, programs: Programs, quality: Quality) -> None:
        self._programs, self._side, self._taps = programs, quality.shadow_side, quality.shadow_taps
        self._is_fine = quality.is_fine
        sharp = _texture(self._side, "rgba16f" if self._is_fine else "rgba")
        self._sharp = gloo.FrameBuffer(sharp, gloo.RenderBuffer((self._side, self._side)))
        self._soft = gloo.FrameBuffer(_texture(self._side // 2, "rgba"))
        self._drawn: dict[str, object] = {}  # what is in `sharp`, which need not be drawn again

    def cast(self, solids: Sequence[Solid], framing: Framing, ground: float, key: Array) -> None:
        """This leaves the viewport changed. `key` points to the light."""
        self._fit(framing, ground, key)
        casters = [(each, self._space @ each.matrix) for each in solids if each.casts_shadow]
        casters = [(solid, matrix) for solid, matrix in casters if np.abs(matrix).max() < 1e30]
        corners = np.vstack(
            [np.empty((0, 2)), *(solid.mesh.corners @ matrix[:2].T for solid, matrix in casters)]
        )
        self._covered = np.clip(
            [corners.min(axis=0, initial=1) - BLUR, corners.max(axis=0, initial=0) + BLUR], 0, 1
        )

        kinds = {
            kind: [each for each in casters if each[0].shadow == kind]
            for kind in ("still", "moving")
        }
        wanted: dict[str, object] = {
            k: [(s.mesh, m.tobytes()) for s, m in each] for k, each in kinds.items()
        }
        if wanted == self._drawn:
            return
        with self._sharp:
            gloo.set_viewport(0, 0, self._side, self._side)
            gloo.set_state(
                blend=False, depth_test=True, depth_func="less", depth_mask=True, cull_face="back"
            )
            for kind in (kind for kind in kinds if wanted[kind] != self._drawn.get(kind)):
                is_still = kind == "still"
                gloo.set_color_mask(is_still, not is_still, not is_still, is_still)
                gloo.clear(color=(0, 0, 0, 0))
                for solid, matrix in kinds[kind]:
                    self._programs.draw_mesh("caster", solid.mesh, u_model=matrix.T)
            gloo.set_color_mask(True, True, True, True)
        with self._soft:
            gloo.set_viewport(0, 0, self._side // 2, self._side // 2)
            blur = self._programs.get(
                f"blur TAPS={self._taps}", u_image=self._sharp.color_buffer, u_blur=BLUR
            )
            blur.draw("triangle_strip")
        self._drawn = wanted

    def _fit(self, framing: Framing, ground: float, key: Array) -> None:
        """Find the matrix from the world to a unit cube that is sheared along the light, and holds the framing."""
        bounds, shear = framing.in_world, np.eye(4)
        shear[:2, 2] = -key[:2] / key[2]
        seen = bounds @ shear[:3, :3].T
        low, high = seen.min(axis=0), seen.max(axis=0)
        self._size = size = (MARGIN if framing.carrier is None else CARRIED_MARGIN) * float(
            f"{(high - low).max():.3g}"
        ) or 1.0
        base = max(ground, low[2] - size)
        scale = 1 / np.array([size, size, max(high[2] - base, 0) + 0.1 * size])
        middle = (low + high)[:2] / 2
        if (
            framing.carrier is not None
        ):  # in whole pixels, and seldom, so that what is still neither shimmers nor is redrawn
            middle = np.round(middle / size * 16) * size / 16
        corner = np.array([*middle - size / 2, base])
        self._space = placed(-scale * corner, scale=scale) @ shear

    def on_solid(self, solid: Solid) -> dict[str, Any]:
        """The uniforms of shaders/solid.frag, or none if no shadow falls on it."""
        if not solid.casts_shadow or not (self._is_fine or solid.shadow == "still"):
            return {}
        texture = (self._sharp if self._is_fine else self._soft).color_buffer
        clearance = 1.5 * SELF_BLUR * self._size * self._is_fine
        return {
            "u_shade": texture,
            "u_light": self._space.T,
            "u_blur": SELF_BLUR,
            "u_clearance": clearance,
        }

    def draw_on(self, floor: Floor, darkness: float, options: str) -> None:
        corners = (self._covered - self._space[:2, 2:] @ (floor.centre[2], 1)) * self._size
        self._programs.get(
            f"shade{options}", u_box=corners.ravel(), u_disc=(*floor.centre, floor.radius), u_light=self._space.T,
            u_shade=self._soft.color_buffer, u_darkness=darkness,
        ).draw("triangle_strip")  # fmt: skip


def _texture(side: int, kind: str) -> Any:
    return gloo.Texture2D(
        (side, side, 4), internalformat=kind, interpolation="linear", wrapping="clamp_to_edge"
    )
