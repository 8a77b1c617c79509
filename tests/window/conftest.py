"""Fixtures that open the real window on a virtual display, and answer its dialogs."""

import gc
import logging
import shutil
import time

import pytest
from PyQt6.QtCore import QEvent, QSettings
from PyQt6.QtGui import QOpenGLContext
from PyQt6.QtWidgets import QApplication, QFileDialog, QMessageBox

from pendula.files.sources import open_source
from pendula.render.offscreen import offscreen_renderer
from support.display import User, start_display

PLAYING_FRAME_SECONDS = 0.25


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("The window's tests need Xvfb and xdotool.")
    from pendula.window.application import application

    server = start_display(tmp_path_factory.mktemp("settings"))
    yield application()
    assert server.poll() is None


@pytest.fixture
def few_frames(app, monkeypatch):
    """Draw a motion that merely plays on a few times a second, or software would never rest.

    The clock ticks as ever, and any other change is drawn at once.
    """
    from pendula.window.panes.viewport import Viewport

    redraw_if_moved = Viewport.redraw_if_moved
    due = 0.0

    def redraw_if_due(viewport):
        nonlocal due
        session = viewport.session
        is_merely_playing = session.motion and session.clock.is_running and not viewport.is_gliding
        if not is_merely_playing or time.perf_counter() > due:
            due = time.perf_counter() + PLAYING_FRAME_SECONDS
            redraw_if_moved(viewport)

    monkeypatch.setattr(Viewport, "redraw_if_moved", redraw_if_due)


@pytest.fixture
def new_user(few_frames, caplog, monkeypatch):
    """Opens a window. A logged error fails the test, as does an exception in a slot."""
    from pendula.window.main_window import MainWindow

    if offscreen_renderer.cache_info().currsize:
        # A thread cannot have an EGL and a GLX context at once.
        from vispy.ext import egl

        egl._lib.eglReleaseThread()
    # To look through all that earlier tests have cached would take a second for every window.
    gc.collect()
    gc.freeze()
    QSettings().clear()
    users = []

    def start(source="double-pendulum"):
        users.append(User(MainWindow(open_source(source))))
        return users[-1]

    yield start
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Discard)
    for user in users:
        user.window.close()
        user.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()  # now, and not in some other thread
    if context := QOpenGLContext.currentContext():
        context.doneCurrent()
    assert not [
        record.message for record in caplog.get_records("call") if record.levelno >= logging.ERROR
    ]


@pytest.fixture
def user(new_user):
    return new_user()


@pytest.fixture
def pick(monkeypatch, tmp_path):
    """pick("a.png") is what the next file dialog answers."""

    def answer(name):
        for dialog in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(tmp_path / name), ""))
        return tmp_path / name

    return answer


@pytest.fixture
def reply(monkeypatch):
    """reply("Save") answers every question so, and returns the list of those asked."""

    def answer(button):
        asked = []

        def question(_parent, _title, text, *_):
            asked.append(text)
            return QMessageBox.StandardButton[button]

        monkeypatch.setattr(QMessageBox, "question", question)
        return asked

    return answer
