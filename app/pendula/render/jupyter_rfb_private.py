"""Every use of a private part of jupyter_rfb, or of vispy's back end for it.

This can be imported only where jupyter_rfb is installed. Before raising the bound on the version of
either library, run tests/render/test_jupyter_rfb_private.py, which has a test for each use.
"""

import threading
from asyncio import AbstractEventLoop
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from vispy.app.backends import _jupyter_rfb
from vispy.app.backends._offscreen_util import OffscreenContext


@contextmanager
def opengl_contexts_from(make_canvas: Callable[[], Any]) -> Iterator[None]:
    """Make each widget that is created within take its OpenGL context from `make_canvas()`.

    vispy's own way asks Qt for a window, which on a server without a display ends the kernel.
    """

    class BorrowedContext(OffscreenContext):  # type: ignore[misc]
        def __init__(self) -> None:
            self.glfw = None
            self._is_closed = True  # so that if the next line fails, there is nothing to close
            self._canvas = make_canvas()
            self._is_closed = False

    original = _jupyter_rfb.OffscreenContext
    _jupyter_rfb.OffscreenContext = BorrowedContext
    try:
        yield
    finally:
        _jupyter_rfb.OffscreenContext = original


def keep_in_this_thread(widget: Any) -> None:
    """Make a `widget` handle its events and draw its frames in the thread that calls this.

    JupyterLab has a widget's messages handled in another, where its context cannot be current.
    """
    widget.handle_event = _in_this_thread(widget.handle_event, widget._loop)
    widget._rfb_maybe_draw = _in_this_thread(widget._rfb_maybe_draw, widget._loop)


def _in_this_thread(
    function: Callable[..., object], loop: AbstractEventLoop
) -> Callable[..., None]:
    """Wrap a function so that a call from any other thread is queued on this thread's loop."""
    own_thread = threading.current_thread()

    def call(*arguments: object) -> None:
        if threading.current_thread() is own_thread:
            function(*arguments)
        else:
            loop.call_soon_threadsafe(function, *arguments)

    return call
