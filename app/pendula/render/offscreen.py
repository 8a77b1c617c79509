"""Pictures off the screen: any size, antialiased, with or without a display."""

import os
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from PIL import Image
from vispy import app, gloo

from pendula.errors import PendulaError
from pendula.experiment.setting_kinds import PixelSize
from pendula.render.painter import Painter, Picture
from pendula.render.qt_opengl import share_opengl
from pendula.render.quality import FULL

PICTURE_SIZE = PixelSize("size", None, "", most=8192)
TILE = 1024  # pixels a side before oversampling, well within what any driver allows


class OffscreenRenderer:
    """Takes pictures with a canvas's OpenGL context, without disturbing what that canvas shows."""

    def __init__(self, canvas: Any) -> None:
        self.canvas, self._painter = canvas, Painter(FULL)

    def photograph(
        self,
        picture: Picture,
        size: tuple[int, int],
        transparent: bool = False,
        progress: Callable[[float], None] = lambda share: None,
        finest: int = 3,
    ) -> Image.Image:
        """Drawn up to `finest` times as large, and reduced."""
        width, height = size
        times = finest if width * height <= 1920 * 1200 else 2
        tile_width, tile_height = times * min(width, TILE), times * min(height, TILE)
        result = Image.new("RGBa" if transparent else "RGB", size)
        corners = [
            (left, bottom) for bottom in range(0, height, TILE) for left in range(0, width, TILE)
        ]
        self.canvas.set_current()
        buffers = [gloo.RenderBuffer((tile_height, tile_width)) for _ in range(2)]
        target = gloo.FrameBuffer(*buffers)
        try:
            for done, (left, bottom) in enumerate(corners):
                progress(done / len(corners))
                self.canvas.set_current()
                with target:
                    tile = (times * left, times * bottom, tile_width, tile_height)
                    self._painter.paint(
                        picture, (times * width, times * height), tile, opaque=not transparent
                    )
                    pixels = target.read(alpha=transparent)
                part = Image.frombytes(
                    result.mode, (tile_width, tile_height), pixels.tobytes()
                ).reduce(times)
                result.paste(part, (left, height - bottom - part.height))
        finally:
            self.canvas.set_current()
            for resource in (target, *buffers):
                resource.delete()
            self.canvas.context.flush_commands()
        return result.convert("RGBA") if transparent else result


def opened_canvas(make: Callable[..., Any], backend: str | None) -> Any:
    """One that can draw without being shown."""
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
    """An OpenGL context. Linux needs no display; elsewhere it takes a Qt canvas that is not shown."""
    backend = "egl" if sys.platform.startswith("linux") else "pyqt6"
    canvas = opened_canvas(partial(app.Canvas, size=(16, 16), dpi=96), backend)
    canvas.set_current()
    if not gloo.gl.glGetParameter(gloo.gl.GL_VERSION):
        raise PendulaError("OpenGL could not start: no driver answers. See `pendula doctor`.")
    return canvas


@cache
def offscreen_renderer() -> OffscreenRenderer:
    """For a process without a window."""
    return OffscreenRenderer(hidden_canvas())


def describe_opengl() -> str:
    offscreen_renderer().canvas.set_current()
    return ", ".join(
        gloo.gl.glGetParameter(name) for name in (gloo.gl.GL_RENDERER, gloo.gl.GL_VERSION)
    )
