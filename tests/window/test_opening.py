"""What the window shows while a scene opens, and what its first frame costs."""

import os
import threading
from unittest.mock import Mock

import pytest
from PyQt6.QtWidgets import QLabel

from pendula.experiment.document import dump
from pendula.files.sources import open_source
from pendula.players import preparing
from pendula.simulation import precompile
from pendula.window.main_window import MainWindow
from pendula.window.state import idle, loading
from support.display import pixels_of
from support.processes import python

FIRST_FRAME = """
import os, sys
from pendula.cli import main
from pendula.window.panes.viewport import Viewport

def leave(viewport, player):
    print(*sys.modules, flush=True)
    os._exit(0)

Viewport._picture_of = leave
main([])
"""


@pytest.fixture
def gate(monkeypatch):
    """While it is clear, no new player gets started."""
    gate = threading.Event()
    gate.set()
    start = loading.start_player

    def start_when_let(*arguments, **options):
        gate.wait()
        return start(*arguments, **options)

    monkeypatch.setattr(loading, "start_player", start_when_let)
    yield gate
    gate.set()


def test_the_window_says_when_it_waits_for_the_contact_solver(user, gate, monkeypatch):
    monkeypatch.setattr(precompile, "is_on_disk", lambda *_: False)
    assert precompile.awaits_solver(open_source("bowling-ball"))
    assert not precompile.awaits_solver(open_source("pendulum"))
    monkeypatch.setattr(loading, "awaits_solver", lambda _: True)
    gate.clear()
    user.window.documents.open_source("pendulum")
    assert user.session.loader.task.title == "Compiling the contact solver (once)"
    gate.set()
    user.settle()


def test_the_old_scene_keeps_its_title_and_panel_until_the_new_one_plays(user, gate):
    window = user.window
    gate.clear()
    window.documents.open_source("pendulum")
    window.panel.fields["values.g"].edited.emit(3.0)
    user.until(lambda: not window.panel.isEnabled())
    assert window.windowTitle() == "Double pendulum – Pendula"
    assert window.side._heading.text() == "Double pendulum"
    assert "values.m2" in window.panel.fields
    assert user.session.loader.task.title == "Opening Simple pendulum"
    gate.set()
    user.settle()
    assert window.windowTitle() == "Simple pendulum – Pendula"
    assert "values.m2" not in window.panel.fields
    assert window.panel.isEnabled()
    assert user.session.experiment.values["g"] == 9.81


def test_the_about_page_changes_with_the_title_and_does_not_wait_for_its_typesetting(user):
    from pendula.window.widgets.typeset import TypesetLines

    side = user.window.side
    side.show_about()
    user.until(lambda: side.findChild(TypesetLines))
    pages = []

    def note_page():
        page = side._about.widget()
        pages.append((side._heading.text(), page.findChild(QLabel).text()))

    user.session.changed.connect(note_page)
    user.open("pendulum")
    summaries = {summary[:16] for title, summary in pages if title == "Simple pendulum"}
    assert summaries == {"The laboratory's"}


def test_a_slow_first_scene_is_named_in_the_view(user, gate):
    gate.clear()
    window = MainWindow(open_source("double-pendulum"))
    window.show()
    user.until(lambda: window.session.is_loading and window.viewport.surface.isExposed())
    window.viewport.surface.paintGL()
    seen = pixels_of(window.viewport.surface.grabFramebuffer())[..., :3]
    window.close()
    window.deleteLater()
    assert window.viewport.frames == 0
    assert (seen.min(axis=-1) > 150).sum() > 300  # the letters


def test_a_folded_section_gets_its_fields_when_it_is_unfolded(user):
    fields = user.window.panel.fields
    user.session.edit("run", "integrator", "rk4")
    user.settle()
    assert "run.integrator" not in fields
    user.push("Method")
    assert fields["run.integrator"].combo.currentText() == "rk4"


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_a_ready_scene_is_as_one_that_was_opened_afresh(user, theme):
    session = user.session
    session.edit("view", "theme", theme)
    user.open("kepler", playing=False)
    afresh = session.experiment
    seen = user.seen()
    ready = preparing.ready_scene("kepler")
    user.window.documents.preparer = Mock(take=lambda source: ready)
    user.open("kepler", playing=False)
    assert session.player is ready.player
    assert dump(session.experiment) == dump(afresh)
    assert not session.document.has_edits
    assert (user.seen() == seen).all()
    session.edit("view", "floor", False)
    assert session.player is ready.player


@pytest.mark.parametrize("setting", ["", "0"])
def test_other_scenes_are_prepared_unless_that_is_turned_off(user, monkeypatch, setting):
    preparer = Mock()
    monkeypatch.setattr(preparing, "ScenePreparer", lambda _: preparer)
    monkeypatch.setattr(idle, "CHECK_EVERY_MS", 1)
    monkeypatch.setenv("PENDULA_PREPARE", setting)
    starter = idle.IdlePreparer(user.window.documents)
    user.frames(3)
    starter.stop()
    assert preparer.start.call_count == preparer.stop.call_count == (setting != "0")


def test_the_first_frame_of_a_prepared_scene_imports_nothing_heavy(app):
    python("-m", preparing.__name__)
    modules = python("-c", FIRST_FRAME, DISPLAY=os.environ["DISPLAY"]).split()
    libraries = ["sympy", "scipy", "numba", "wgpu", "pyqtgraph", "matplotlib", "trimesh", "av"]
    parts = ["pendula.maps", "pendula.fitting", "pendula.export"]
    assert [name for name in (*libraries, *parts) if name in modules] == []
