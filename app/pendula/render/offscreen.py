"""Pictures off the screen: of any size, antialiased, with or without a display.

A picture is drawn in tiles, each two or three times as large as it is wanted, and then reduced.
"""

import os
import sys
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from typing import Any

from PIL import Image
from vispy import app, gloo

from pendula.errors import PendulaError
from pendula.experiment.setting_kinds import PixelSize
from pendula.render.painter import Painter, Picture, PictureTile
from pendula.render.qt_opengl import share_opengl
from pendula.render.quality import FULL

PICTURE_SIZE = PixelSize("size", None, "", most=8192)

_TILE_SIDE = 1024  # pixels before supersampling, well within what any driver allows
_MAX_FINEST_PIXELS = 1920 * 1200  # a larger picture is supersampled by only 2


class OffscreenRenderer:
    """Takes pictures in the context of a vispy `canvas`, without disturbing what it shows."""

    def __init__(self, canvas: Any) -> None:
        self.canvas = canvas
        self._painter = Painter(FULL)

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
        factor = finest if width * height <= _MAX_FINEST_PIXELS else 2
        drawn_size = (factor * width, factor * height)
        tile_width = factor * min(width, _TILE_SIDE)
        tile_height = factor * min(height, _TILE_SIDE)
        corners = list(product(range(0, height, _TILE_SIDE), range(0, width, _TILE_SIDE)))
        # In Pillow's "RGBa" the colours are premultiplied by opacity, as OpenGL leaves them.
        image = Image.new("RGBa" if transparent else "RGB", size)

        self.canvas.set_current()
        colour_buffer = gloo.RenderBuffer((tile_height, tile_width))
        depth_buffer = gloo.RenderBuffer((tile_height, tile_width))
        target = gloo.FrameBuffer(colour_buffer, depth_buffer)
        try:
            for done, (bottom, left) in enumerate(corners):
                progress(done / len(corners))
                self.canvas.set_current()  # the window may have drawn during `progress`
                tile = PictureTile(factor * left, factor * bottom, tile_width, tile_height)
                with target:
                    self._painter.paint(picture, drawn_size, tile, opaque=not transparent)
                    pixels = target.read(alpha=transparent)
                drawn = Image.frombytes(image.mode, (tile_width, tile_height), pixels.tobytes())
                reduced = drawn.reduce(factor)
                image.paste(reduced, (left, height - bottom - reduced.height))
        finally:
            self.canvas.set_current()
            for resource in (target, colour_buffer, depth_buffer):
                resource.delete()
            self.canvas.context.flush_commands()
        if transparent:
            return image.convert("RGBA")
        return image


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
    if not gloo.gl.glGetParameter(gloo.gl.GL_VERSION):
        raise PendulaError("OpenGL could not start: no driver answers. See `pendula doctor`.")
    return canvas


@cache
def offscreen_renderer() -> OffscreenRenderer:
    """Give the one renderer of a process that has no window."""
    return OffscreenRenderer(hidden_canvas())


def describe_opengl() -> str:
    """Name the OpenGL driver and its version."""
    offscreen_renderer().canvas.set_current()
    renderer = gloo.gl.glGetParameter(gloo.gl.GL_RENDERER)
    version = gloo.gl.glGetParameter(gloo.gl.GL_VERSION)
    return f"{renderer}, {version}"
