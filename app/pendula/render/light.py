"""Added light: a trail's glow, and a fan's long exposure.

Light is *gathered* in a buffer of floats, in which it adds up without limit or rounding. Red, green
and blue hold the sum of each line's strength times its colour, and alpha the sum of the strengths.
It is then *developed* over the picture by shaders/develop.frag, whose tone curve rises for ever and
never clips.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from vispy import gloo

from pendula.render.programs import OVER, ShaderPrograms, pack_vertices
from pendula.views.drawing.drawables import Solid
from pendula.views.drawing.geometry import Array
from pendula.views.theme import Theme

_ADD = ("one", "one")
_SCREEN = ("one", "one_minus_src_color")  # which adds a share of what is left below white


class LightBuffer:
    """Where one painter gathers light, with its shader `programs`. It is made when it is needed."""

    def __init__(self, programs: ShaderPrograms) -> None:
        self._programs = programs
        self._buffer: Any = None

    @contextmanager
    def gathering(self, width: int, height: int, solids: Sequence[Solid]) -> Iterator[None]:
        """Add up the light of what is drawn within this. It leaves the viewport changed.

        Args:
            width: Of the buffer, in pixels.
            height: Likewise.
            solids: Those that hide any light behind them.
        """
        if self._buffer is None or self._buffer.shape != (height, width):
            self.free()
            # Half floats would stop growing once the sum is 2,000 times one line's light.
            sums = gloo.Texture2D(
                (height, width, 4),
                internalformat="rgba32f",
                interpolation="linear",
                wrapping="clamp_to_edge",
            )
            self._buffer = gloo.FrameBuffer(sums, gloo.RenderBuffer((height, width)))
        with self._buffer:
            gloo.set_viewport(0, 0, width, height)
            gloo.set_state(blend=False, depth_test=True, depth_mask=True)
            gloo.clear(color=(0, 0, 0, 0), depth=True)
            for solid in solids:
                self._programs.draw_mesh("occluder", solid.mesh, u_model=solid.matrix.T)
            gloo.set_state(blend=True, blend_func=_ADD, depth_mask=False)
            yield

    def develop(self, corners: Array, theme: Theme, is_glow: bool) -> None:
        """Lay the light over the viewport.

        Args:
            corners: Those of triangles that cover it, of (corners, 2) in fractions of the viewport.
            theme: On a light one it is drawn as ink, since nothing can be added to white.
            is_glow: Whether it brightens the lines under it. An exposure covers what is behind it.
        """
        brightens = is_glow and not theme.is_light
        gloo.set_state(blend_func=_SCREEN if brightens else OVER, depth_test=False)
        self._programs.draw_stream(
            "develop INK" if theme.is_light else "develop",
            "triangles",
            pack_vertices(a_position=corners),
            u_sums=self._buffer.color_buffer,
        )
        gloo.set_state(blend_func=OVER)

    def free(self) -> None:
        """Give the buffer's memory back, until there is light to gather again."""
        if self._buffer is not None:
            self._buffer.color_buffer.delete()
            self._buffer.depth_buffer.delete()
            self._buffer.delete()
            self._buffer = None
