"""Present, and a folder as a lecture."""

import pytest
from PIL import Image
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFileDialog

import pendula
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.files import sources as folder_module
from pendula.files.pictures import save_picture
from pendula.files.sources import read_folder
from support.paths import ROOT

FIRST = 'title = "Two arms"\nscene = "double-pendulum"\n'
SECOND = """scene = "double-pendulum"
[view]
caption = "<b>Held</b> still"
theme = "light"
camera = [10, 20, 1.5]
paused = true
instrument = "modes"
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "talk"
    folder.mkdir()
    (folder / "1 first.toml").write_text(FIRST, "utf-8")
    (tmp_path / "second.toml").write_text(SECOND, "utf-8")
    pendula.load(tmp_path / "second.toml").run(0.5).end.save(folder / "2.toml")
    third = Experiment.of("double-pendulum", view={"slide_plots": True})
    save_picture(folder / "10.PNG", Image.new("RGB", (4, 4)), third)
    (folder / "3 broken.toml").write_text('scene = "chian"', "utf-8")
    (folder / "pyproject.toml").write_text('[project]\nname = "notes"', "utf-8")
    (folder / "notes.txt").write_text("Speak slowly.", "utf-8")
    (folder / "._2.toml").write_bytes(b"\0\5\26\7")
    Image.new("RGB", (4, 4)).save(folder / "photo.png")
    Image.new("RGB", (4, 4)).save(folder / "handout.pdf")
    return folder


def shown(window):
    parts = {
        "menu": window.menuBar(),
        "panel": window.side,
        "timeline": window.transport,
        "status": window.status,
        "editor": window.editor,
        "plots": window.dock,
        "footer": window.footer,
    }
    return {
        name: part.geometry() for name, part in parts.items() if not part.visibleRegion().isEmpty()
    }


def test_a_folder_is_read_in_natural_order_without_what_is_foreign_or_broken(folder):
    slides = read_folder(folder)
    assert [path.name for path in slides.paths] == ["1 first.toml", "2.toml", "10.PNG"]
    (fault,) = slides.faults
    assert fault.startswith("3 broken.toml: Unknown scene 'chian'")


def test_a_folder_that_makes_no_lecture_is_refused(cli, folder, tmp_path, monkeypatch):
    empty = tmp_path / "empty"
    empty.mkdir()
    for arguments, words in (
        ([empty], "holds no experiment. Save"),
        ([folder, "--set", "g=1"], "Leave out --set"),
    ):
        outcome = cli(*arguments)
        assert outcome.code == 2
        assert words in outcome.stderr
    (empty / "a.toml").write_text("scene = ", "utf-8")
    with pytest.raises(InputError, match=r"no experiment that opens. a.toml: Not valid TOML"):
        read_folder(empty)
    monkeypatch.setattr(folder_module, "MAX_LECTURE_FILES", 6)
    with pytest.raises(InputError, match="7 files to open, and the limit is 6"):
        read_folder(folder)


def test_the_command_opens_a_folder_at_its_first_slide(cli, folder, monkeypatch):
    opened = []
    monkeypatch.setattr(
        "pendula.window.application.run_window", lambda *given: opened.extend(given)
    )
    assert cli(folder).code == 0
    assert opened[0].title == "Two arms"
    assert len(opened[1].paths) == 3


def test_present_shows_only_the_scene_the_plots_and_the_caption_and_esc_brings_all_back(new_user):
    user = new_user("kapitza")
    window = user.window
    user.push("Parameters")
    user.push("Start")
    user.push("Slide")
    user.set("view.caption", "Upside down")
    user.session.edit("view", "slide_plots", True)
    window.editor.edit()
    user.settle()
    before = shown(window)
    user.press("F11")
    user.until(lambda: window.footer.caption == "Upside down")
    assert set(shown(window)) == {"plots", "footer"}
    assert window.isFullScreen()
    user.press("space")
    assert not user.session.clock.playing
    assert user.session.as_shown().view.instrument == "none"
    user.press("Escape")
    user.frames(4)
    assert shown(window) == before
    assert not window.isFullScreen()
    assert window.dock.isHidden()


@pytest.mark.parametrize("name", ["dock", "editor"])
def test_esc_gives_a_dock_back_its_width_however_late_the_window_shrinks(
    new_user, name, monkeypatch
):
    # A busy machine may take longer over these steps than a desktop is allowed.
    monkeypatch.setattr("pendula.window.panes.presentation.LEAVING_SECONDS", 60)
    user = new_user("kapitza")
    window = user.window
    dock = getattr(window, name)
    dock.show()
    user.frames()
    window.resizeDocks([dock], [390], Qt.Orientation.Horizontal)
    user.until(lambda: dock.width() == 390 and not dock.visibleRegion().isEmpty())
    window.present(True)
    window.resize(2000, 1100)  # as a window manager would, which this display lacks
    user.frames()
    user.press("Escape")
    window.resize(1280, 720)
    user.frames(4)
    user.until(lambda: dock.width() == 390)
    user.frames()
    assert dock.width() == 390


def test_a_lecture_is_stepped_from_one_key_and_each_slide_is_as_it_was_saved(
    user, folder, monkeypatch
):
    window = user.window
    session = user.session
    lecture = user.window.lecture

    def step(key, place):
        user.press(key)
        user.settle()
        user.until(lambda: window.footer.place == place)

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
    user.choose("File", "Open Folder")
    user.until(lambda: "Left out 3 broken.toml" in window.notice.text.text())
    assert window.status.place.text() == "1 / 3"
    assert window.notice.isVisible()

    user.until(lambda: lecture.ahead and lecture.ahead.player.done())
    ready = lecture.ahead.player.result()
    user.click(window.panel.fields["values.g"].entry)
    user.type("1")
    user.press("Next")
    user.settle()
    assert session.player is ready
    view = session.experiment.view
    camera = window.viewport.camera
    assert session.player.time == 0.5
    assert not session.clock.playing
    assert view.theme == "light"
    assert camera.zoom == 1.5
    assert window.panel.fields["values.g"].entry.text() == "9.81"

    step("F11", "2 / 3")
    user.until(lambda: window.footer.caption == "<b>Held</b> still")
    assert window.dock.tabs.panes["Modes"].isVisible()
    step("Next", "3 / 3")
    assert window.dock.tabs.panes["Plots"].isVisible()
    user.press("Next")
    user.until(lambda: window.footer.news == "This is the last slide.")

    (folder / "2.toml").write_text(
        'scene = "landscape"\n[values]\nsurface = "sqrt(x)"\nx = -1', "utf-8"
    )
    step("Prior", "2 / 3")
    assert window.notice.isVisible()
    assert window.notice.text.text()[:7] == "2.toml:"
    step("Prior", "1 / 3")
    user.until(lambda: window.footer.caption == "Two arms")
    assert set(shown(window)) == {"footer"}
    assert session.clock.playing
    assert not window.notice.isVisible()


def test_a_lectures_page_opens_as_its_lecture(user):
    window = user.window
    window.documents.open(ROOT / "tests" / "data" / "pages" / "lecture.html")
    user.until(lambda: user.session.experiment.values["m2"] == 2)
    assert window.status.place.text() == "1 / 2"
    user.press("Next")
    user.until(lambda: user.session.experiment.values["m2"] == 3)
    assert window.lecture.is_on_show
    assert user.session.document.file is None  # so Save asks for a name, and spares the page
