"""The private parts of jupyter_rfb and its vispy back end that Pendula uses.

A failure here means that one of those libraries has changed one.
"""

import asyncio
import threading

import numpy as np
import pytest
from vispy import app

from pendula.render.jupyter_rfb_private import keep_in_this_thread, opengl_contexts_from


class FakeContextCanvas:
    """Stands for the hidden canvas that lends its OpenGL context."""

    def __init__(self):
        self.calls = []

    def set_current(self):
        self.calls.append("set_current")

    def close(self):
        self.calls.append("close")


def new_canvas(lender):
    with opengl_contexts_from(lambda: lender):
        return app.Canvas(app=app.Application("jupyter_rfb"), size=(8, 8), dpi=96)


def in_another_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def test_a_widget_makes_current_and_closes_the_context_that_it_is_lent():
    async def use_a_widget(lender):
        canvas = new_canvas(lender)
        lender.calls.clear()
        canvas.set_current()
        assert lender.calls == ["set_current"]
        canvas.native._context.close()
        assert lender.calls[-1] == "close"

    asyncio.run(use_a_widget(FakeContextCanvas()))


def test_vispys_own_context_is_put_back_even_after_an_error():
    from vispy.app.backends import _jupyter_rfb

    original = _jupyter_rfb.OffscreenContext
    with pytest.raises(RuntimeError), opengl_contexts_from(FakeContextCanvas):
        raise RuntimeError
    assert _jupyter_rfb.OffscreenContext is original


def test_events_and_frames_from_another_thread_are_handled_in_the_widgets_own():
    threads = {}

    def handle_event(event):
        threads["event"] = threading.current_thread()

    def get_frame():
        threads["frame"] = threading.current_thread()
        return np.zeros((8, 8, 3), np.uint8)

    async def ask_for_a_frame(widget):
        widget.request_draw()
        await asyncio.sleep(0)  # jupyter_rfb draws on the loop of whichever thread asks

    async def use_a_widget():
        widget = new_canvas(FakeContextCanvas()).native
        widget.handle_event = handle_event
        widget.get_frame = get_frame
        keep_in_this_thread(widget)
        widget._has_visible_views = True  # as when a browser shows it
        await asyncio.sleep(0.01)  # for its first frame
        threads.clear()
        in_another_thread(lambda: widget.handle_event({"type": "pointer_move"}))
        in_another_thread(lambda: asyncio.run(ask_for_a_frame(widget)))
        await asyncio.sleep(0.05)

    asyncio.run(use_a_widget())
    assert threads == dict.fromkeys(("event", "frame"), threading.current_thread())
