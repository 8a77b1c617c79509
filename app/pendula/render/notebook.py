"""The canvas as a notebook's widget, by vispy's jupyter_rfb back end: drawn in the kernel, and sent as pictures."""

import io
import threading
from asyncio import AbstractEventLoop
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image
from vispy.app.backends import _jupyter_rfb
from vispy.app.backends._offscreen_util import OffscreenContext

from pendula.render.canvas import Canvas
from pendula.render.offscreen import hidden_canvas, opened_canvas
from pendula.render.painter import Picture
from pendula.render.quality import FULL

SIZE = 800, 450
MOST_PIXELS = 1_500_000  # that a frame is smoothed from


class _Context(OffscreenContext):  # type: ignore[misc]
    """vispy's own asks Qt for a window, which on a server without a display ends the kernel."""

    def __init__(self) -> None:
        self._is_closed, self.glfw = True, None
        self._canvas, self._is_closed = hidden_canvas(), False


class _NotebookCanvas(Canvas):
    def _repr_mimebundle_(self, **options: Any) -> Any:
        """With a still picture, for those who read the notebook without its kernel."""
        data, metadata = super()._repr_mimebundle_(**options)
        Image.fromarray(self.frame()).save(file := io.BytesIO(), "PNG")
        return data | {"image/png": file.getvalue()}, metadata

    def frame(self) -> Any:
        """The back end's own frames are not antialiased."""
        width, height = self.physical_size
        times = 2 if 4 * width * height <= MOST_PIXELS else 1
        self._update_pending = True  # rendering asks for another frame, which would never end
        try:
            pixels = self.render(size=(times * width, times * height), alpha=False)
        finally:
            self._update_pending = (
                False  # as after a draw event, so that the next change asks for one
            )
        return np.asarray(Image.fromarray(pixels).reduce(times))


def _in_this_thread(
    function: Callable[..., object], loop: AbstractEventLoop
) -> Callable[..., object]:
    """JupyterLab has a widget's messages handled in another thread, where its OpenGL context cannot be current."""
    own = threading.current_thread()
    return lambda *given: (
        function(*given)
        if threading.current_thread() is own
        else loop.call_soon_threadsafe(function, *given)
    )


def notebook_canvas(picture: Picture) -> Canvas:
    with patch.object(_jupyter_rfb, "OffscreenContext", _Context):
        canvas: _NotebookCanvas = opened_canvas(
            partial(_NotebookCanvas, FULL, size=SIZE, title=""), "jupyter_rfb"
        )
    widget = canvas.native
    widget.get_frame = canvas.frame
    widget.handle_event = _in_this_thread(widget.handle_event, widget._loop)
    widget._rfb_maybe_draw = _in_this_thread(widget._rfb_maybe_draw, widget._loop)
    # It has no size until a browser gives it one, but `render` needs one at once.
    widget.handle_event({"type": "resize", "width": SIZE[0], "height": SIZE[1], "ratio": 1})
    canvas.events.resize(size=SIZE, physical_size=SIZE)
    canvas.set_picture(picture)
    return canvas
