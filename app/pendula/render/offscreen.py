"""Pictures off the screen: of any size, antialiased, with or without a display.

A picture is drawn in tiles, each two or three times as large as it is wanted. The device
reduces each tile, so that only its finished pixels are read back.
"""

import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import product
from typing import Any

from PIL import Image
from vispy import app, gloo
from vispy.gloo import gl

from pendula.errors import PendulaError
from pendula.experiment.setting_kinds import PixelSize
from pendula.render.painter import Painter, PaintLayer, Picture, PictureTile
from pendula.render.qt_opengl import share_opengl
from pendula.render.quality import FULL
from pendula.views.camera import Lens
from pendula.views.drawing.drawables import PICTURE_POINTS

PICTURE_SIZE = PixelSize("size", None, "", most=8192)

_CLEAR = (0, 0, 0, 0)
_STRIP_ROWS = 64  # are read back at a time, so that the copies on their way stay in the cache
_MAX_TILE_SAMPLES = 4096  # along a side, which any driver allows
_MAX_FINEST_PIXELS = 1920 * 1200  # a larger picture is supersampled by only 2


class _TileBuffers:
    """Where a tile of `width` by `height` pixels is drawn, with `oversampling`.

    Attributes:
        samples: The frame buffer that is so many times as large.
        pixels: The one that it is reduced into.
    """

    def __init__(self, width: int, height: int, oversampling: int) -> None:
        shape = (oversampling * height, oversampling * width)
        colours = gloo.Texture2D((*shape, 4), interpolation="linear", wrapping="clamp_to_edge")
        self.samples = gloo.FrameBuffer(colours, gloo.RenderBuffer(shape))
        self.pixels = gloo.FrameBuffer(gloo.RenderBuffer((height, width)))

    def delete(self) -> None:
        self.samples.color_buffer.delete()
        self.samples.depth_buffer.delete()
        self.samples.delete()
        self.pixels.color_buffer.delete()
        self.pixels.delete()


class OffscreenRenderer:
    """Takes pictures in the context of a vispy `canvas`, without disturbing what it shows."""

    def __init__(self, canvas: Any) -> None:
        self.canvas = canvas
        self._painter = Painter(FULL)
        self._buffers: dict[tuple[int, int, int], _TileBuffers] = {}  # by their arguments
        self._open_series = 0

    @contextmanager
    def series(self) -> Iterator[None]:
        """Keep the frame buffers, which are large and slow to make, from picture to picture."""
        self._open_series += 1
        try:
            yield
        finally:
            self._open_series -= 1
            if not self._open_series:
                self.canvas.set_current()
                while self._buffers:
                    _, buffers = self._buffers.popitem()
                    buffers.delete()
                self._painter.free_buffers()
                self.canvas.context.flush_commands()

    def photograph(
        self,
        picture: Picture,
        size: tuple[int, int],
        transparent: bool = False,
        progress: Callable[[float], None] = lambda fraction: None,
        finest: int = 3,
    ) -> Image.Image:
        """Draw a picture as an RGB image, or as RGBA if it is transparent.

        Args:
            picture: What to draw.
            size: The image's width and height, in pixels.
            transparent: Whether to leave out the background.
            progress: Is called before each tile, with the fraction that is done.
            finest: How many times as large it is drawn before it is reduced, unless it is large.
        """
        width, height = size
        oversampling = finest if width * height <= _MAX_FINEST_PIXELS else 2
        tiles = _tiles(size, _MAX_TILE_SAMPLES // oversampling)
        # In Pillow's "RGBa" the colours are premultiplied by opacity, as OpenGL leaves them.
        image = Image.new("RGBa" if transparent else "RGB", size)
        with self.series():
            for done, tile in enumerate(tiles):
                progress(done / len(tiles))
                self.canvas.set_current()  # the window may have drawn during `progress`
                self._draw_tile(picture, image, tile, oversampling)
        if transparent:
            return image.convert("RGBA")
        return image

    def _draw_tile(
        self, picture: Picture, image: Image.Image, tile: PictureTile, oversampling: int
    ) -> None:
        """Draw one `tile` of a `picture` with `oversampling`, and reduce it into the `image`."""
        key = (tile.width, tile.height, oversampling)
        if key not in self._buffers:
            self._buffers[key] = _TileBuffers(*key)
        buffers = self._buffers[key]
        width, height = image.size
        background = (*picture.theme.sky, 1) if image.mode == "RGB" else _CLEAR
        painter = self._painter
        painter.begin_frame(picture, Lens(picture.camera, picture.framing, width / height))

        def draw_plain(*layers: PaintLayer) -> None:
            painter.aim_at(image.size, tile)
            painter.draw_layers(*layers)

        def draw_fine(*layers: PaintLayer) -> None:
            with buffers.samples:
                gloo.set_state(depth_mask=True)
                # The front layer has no use for depth.
                gloo.clear(color=_CLEAR, depth=layers != (PaintLayer.FRONT,))
                painter.aim_at(image.size, tile, oversampling)
                painter.draw_layers(*layers)
            painter.aim_at(image.size, tile)
            painter.lay_over(buffers.samples.color_buffer, layers)

        with buffers.pixels:
            gloo.clear(color=background, depth=False)
            layers = list(PaintLayer)
            # The floor has most of the pixels, and is behind all else. It smooths its own lines, so
            # it needs no more samples once they are a pixel wide.
            if height >= PICTURE_POINTS:
                layers.remove(PaintLayer.FLOOR)
                draw_plain(PaintLayer.FLOOR)
            if painter.has_only_glow:  # which is too soft to need them either
                draw_fine(*layers[: layers.index(PaintLayer.LIGHT)])
                draw_plain(PaintLayer.LIGHT)
                draw_fine(PaintLayer.FRONT)
            else:
                draw_fine(*layers)
            painter.end_frame()
            self.canvas.context.flush_commands()
            _read_into(image, tile)


def _tiles(size: tuple[int, int], longest: int) -> list[PictureTile]:
    """Cover a picture of this `size` with the fewest equal tiles of at most `longest` a side."""
    width, height = size
    tile_width, tile_height = (math.ceil(side / math.ceil(side / longest)) for side in size)
    corners = product(range(0, height, tile_height), range(0, width, tile_width))
    return [PictureTile(left, bottom, tile_width, tile_height) for bottom, left in corners]


def _read_into(image: Image.Image, tile: PictureTile) -> None:
    """Copy the frame buffer that has just been drawn in to its `tile` of an `image`."""
    # Four bytes a pixel are quicker to read than three, since the driver then only copies them.
    layout = "RGBX" if image.mode == "RGB" else image.mode
    bottom_up = -1
    for bottom in range(0, tile.height, _STRIP_ROWS):
        rows = min(_STRIP_ROWS, tile.height - bottom)
        pixels = gl.glReadPixels(0, bottom, tile.width, rows, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE)
        strip = Image.frombytes(image.mode, (tile.width, rows), pixels, "raw", layout, 0, bottom_up)
        image.paste(strip, (tile.left, image.height - tile.bottom - bottom - rows))


def open_canvas(make: Callable[..., Any], backend: str | None) -> Any:
    """Open a vispy canvas that can draw without being shown.

    Args:
        make: Makes the canvas, given vispy's application as `app`.
        backend: The name of vispy's back end, or None for the one that it or the user has chosen.

    Raises:
        PendulaError: If OpenGL cannot start.
    """
    if backend == "egl":
        os.environ.setdefault("EGL_PLATFORM", "surfaceless")
    try:
        toolkit = app.Application(backend) if backend else app.use_app(call_reuse=False)
        if toolkit.backend_name == "PyQt6":
            toolkit.create()
            share_opengl()
        canvas = make(app=toolkit)
        if hasattr(canvas.native, "grabFramebuffer"):
            canvas.native.grabFramebuffer()  # Qt makes a widget's context only when it first draws
    except PendulaError:
        raise
    except Exception as error:  # each back end fails in its own way
        raise PendulaError(f"OpenGL could not start: {error}. See `pendula doctor`.") from error
    return canvas


def hidden_canvas() -> Any:
    """Open a canvas just for its context. On Linux it needs no display; elsewhere it is Qt's."""
    backend = "egl" if sys.platform.startswith("linux") else "pyqt6"
    canvas = open_canvas(partial(app.Canvas, size=(16, 16), dpi=96), backend)
    canvas.set_current()
    if not gl.glGetParameter(gl.GL_VERSION):
        raise PendulaError("OpenGL could not start: no driver answers. See `pendula doctor`.")
    return canvas


@cache
def offscreen_renderer() -> OffscreenRenderer:
    """Give the one renderer of a process that has no window."""
    return OffscreenRenderer(hidden_canvas())


def describe_opengl() -> str:
    """Name the OpenGL driver and its version."""
    offscreen_renderer().canvas.set_current()
    renderer = gl.glGetParameter(gl.GL_RENDERER)
    version = gl.glGetParameter(gl.GL_VERSION)
    return f"{renderer}, {version}"
