"""Unsaved work outlives a process that a graphics driver ends."""

import os

import pytest

from support.processes import start_python

CRASH = """
import os, pathlib, sys
from pendula.window.application import application
app = application()
from pendula.files.sources import open_source
from pendula.window.state import recovery
from pendula.window.main_window import MainWindow
recovery.cache_folder = lambda: pathlib.Path(sys.argv[1])

def wait(condition):
    while not condition():
        app.processEvents()

window = MainWindow(open_source("landscape"))
wait(lambda: window.session.player)
window.documents.draft = sys.argv[2]
window.session.edit("values", "surface", "x^2 + 3*y^2")
os._exit(134)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("pendula.window.state.recovery.cache_folder", lambda: tmp_path)
    return tmp_path / "unsaved"


def crash(folder, draft=""):
    process = start_python("-c", CRASH, folder.parent, draft, DISPLAY=os.environ["DISPLAY"])
    process.communicate()
    assert process.returncode == 134


def test_what_was_typed_is_offered_again_with_the_editors_draft(new_user, folder):
    crash(folder, "[system]\ncoordinates = ['half writ")
    user = new_user()
    user.push("Restore")
    user.until(user.window.editor.isVisible)
    assert user.session.experiment.values["surface"] == "x^2 + 3*y^2"
    assert "half writ" in user.window.editor.text.toPlainText()
    assert len(list(folder.glob("*.json"))) == 1  # this window's own, since it is still unsaved
    assert not new_user().window.notice.isVisible()


def test_work_can_be_discarded_and_a_window_that_is_closed_leaves_none(new_user, folder):
    crash(folder)
    user = new_user()
    user.session.restart()
    user.settle()
    user.push("Discard")
    user.until(lambda: not list(folder.glob("*.json")))
    user.session.edit("values", "m2", 2)
    user.until(lambda: list(folder.glob("*.json")))
    user.window.close()
    assert not list(folder.iterdir())
