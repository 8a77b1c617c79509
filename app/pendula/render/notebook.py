"""The canvas as a notebook's widget, by vispy's jupyter_rfb back end.

Each frame is drawn in the kernel, and sent to the browser as an image.
"""

import io
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from pendula.render.canvas import SystemCanvas
from pendula.render.jupyter_rfb_private import keep_in_this_thread, opengl_contexts_from
from pendula.render.offscreen import hidden_canvas, open_canvas
from pendula.render.painter import Picture
from pendula.render.quality import FULL

_SIZE = (800, 450)  # pixels
_MAX_SUPERSAMPLED_PIXELS = 1_500_000


class _NotebookCanvas(SystemCanvas):
    """A canvas that makes its own frames for the widget."""

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """Show the widget, with a still picture for a notebook that is read without a kernel."""
        data, metadata = super()._repr_mimebundle_(**options)
        png = io.BytesIO()
        Image.fromarray(self.antialiased_frame()).save(png, "PNG")
        return data | {"image/png": png.getvalue()}, metadata

    def antialiased_frame(self) -> Any:
        """Render at twice the size and reduce, unless that is too large. The back end would not."""
        width, height = self.physical_size
        factor = 2 if 4 * width * height <= _MAX_SUPERSAMPLED_PIXELS else 1
        with self.ignoring_updates():  # or each render would ask for another frame, for ever
            pixels = self.render(size=(factor * width, factor * height), alpha=False)
        return np.asarray(Image.fromarray(pixels).reduce(factor))


def notebook_canvas(picture: Picture) -> SystemCanvas:
    """Open a canvas of a `picture`, which a notebook shows as a widget that can be orbited."""
    make_canvas = partial(_NotebookCanvas, FULL, size=_SIZE, title="")
    with opengl_contexts_from(hidden_canvas):
        canvas: _NotebookCanvas = open_canvas(make_canvas, "jupyter_rfb")
    widget = canvas.native
    widget.get_frame = canvas.antialiased_frame
    keep_in_this_thread(widget)

    # It has no size until a browser gives it one, but `render` needs one at once.
    width, height = _SIZE
    widget.handle_event({"type": "resize", "width": width, "height": height, "ratio": 1})
    canvas.events.resize(size=_SIZE, physical_size=_SIZE)
    canvas.set_picture(picture)
    return canvas
