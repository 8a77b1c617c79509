"""Saving, opening, screenshots and films."""

import threading

import av
import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PyQt6.QtGui import QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import QApplication, QProgressDialog

import pendula
from pendula.files.tables import write_table
from support.display import pixels_of
from support.swings import angle_file, with_recording


def drop(user, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(user.window, QDragEnterEvent(QPoint(600, 300), *how))
    QApplication.sendEvent(user.window, QDropEvent(QPointF(600, 300), *how))
    user.session.clock.playing = False
    user.settle()


@pytest.mark.scaled
def test_a_screenshot_is_what_the_view_shows_and_brings_it_back(user, pick):
    user.press("space")
    user.drag(user.view, (0.05, 0.95), (0.2, 0.9))
    seen = user.seen()
    now = user.session.player.playback.now
    camera = user.session.loader.camera
    path = pick("a.png")
    user.push("Screenshot")
    user.push("Save", user.dialog())
    user.until(path.exists)
    assert np.abs(np.asarray(Image.open(path)) - seen).mean() < 1
    user.open("chain")
    drop(user, path)
    assert user.session.player.playback.now == now
    assert user.window.viewport.camera == camera


def test_a_screenshot_of_another_size_goes_to_the_clipboard(user):
    user.press("F12")
    dialog = user.dialog()
    dialog.pixels.entry.setText("9000x100")
    user.push("Copy", dialog)
    assert "8,192" in dialog.pixels.error.text()
    dialog.pixels.entry.setText("1500x400")
    user.click(dialog.transparent, (0.03, 0.5))
    user.push("Copy", dialog)
    user.until(lambda: not QApplication.clipboard().image().isNull())
    copied = pixels_of(QApplication.clipboard().image())
    assert copied.shape == (400, 1500, 4)
    assert copied[0, 0, 3] == 0
    assert copied[..., 3].max() == 255


def test_a_burst_and_a_model(user, pick, tmp_path):
    pick("b.png")
    user.press("F12")
    dialog = user.dialog()
    dialog.pixels.entry.setText("64")
    dialog.count.entry.setText("3")
    user.push("Save", dialog)
    user.until((tmp_path / "b-0003.png").exists)
    model = pick("a.glb")
    for subject in ("moment", "scene"):
        user.focus()
        user.choose("File", "3D Model")
        dialog = user.dialog()
        dialog.subject.setCurrentIndex(dialog.subject.findData(subject))
        dialog.length.entry.setText("0.2")
        dialog.save.click()
        user.settle()
        assert model.read_bytes().startswith(b"glTF")
        assert (b'"animations"' in model.read_bytes()) == (subject == "scene")


def test_pages_of_a_scene_and_of_a_lecture_open_again_when_dropped(user, pick, tmp_path):
    def save_page(name):
        path = pick(name)
        user.focus()
        user.choose("File", "Web Page")
        dialog = user.dialog()
        dialog.length.entry.setText("0.2")
        user.push("Save", dialog)
        user.settle()
        return path

    user.session.edit("values", "g", 3)
    page = save_page("a.html")
    folder = tmp_path / "talk"
    folder.mkdir()
    for gravity in (1, 2):
        text = f'scene = "double-pendulum"\nvalues.g = {gravity}\nfilm.time = 0.2'
        (folder / f"{gravity}.toml").write_text(text, "utf-8")
    drop(user, folder)
    lecture = save_page("talk.html")

    user.window.lecture.end()
    drop(user, page)
    assert user.session.experiment.values["g"] == 3
    drop(user, lecture)
    assert user.window.lecture.place == "1 / 2"
    assert user.session.experiment.values["g"] == 1


def test_a_film_is_made_and_one_that_is_cancelled_leaves_nothing(user, pick, tmp_path):
    def record(seconds):
        user.focus()
        user.push("Film")
        dialog = user.dialog()
        dialog.length.entry.setText(seconds)
        dialog.pixels.entry.setText("161x90")
        dialog.save.click()

    def cancel():
        if isinstance(dialog := QApplication.activeModalWidget(), QProgressDialog):
            dialog.cancel()

    path = pick("a.mp4")
    record("0.5")
    with av.open(str(path)) as film:
        assert [(frame.width, frame.height) for frame in film.decode()] == [(162, 90)] * 15
    pick("long.mp4")
    timer = QTimer(interval=50, timeout=cancel)
    timer.start()
    record("3000")
    timer.stop()
    assert [file.name for file in tmp_path.iterdir()] == ["a.mp4"]


def test_saving_in_mid_flight_goes_on_bit_for_bit_and_is_recent(user, pick):
    user.until(lambda: user.session.player.time > 0.2)
    path = pick("flight.toml")
    user.press("ctrl+s")
    assert (
        pendula.load(path).run(25)["theta2"][-1]
        == pendula.load("double-pendulum").run(25)["theta2"][-1]
    )
    user.open("chain")
    user.choose("File", "Open Recent", "flight")
    user.settle()
    assert user.session.player.experiment.snapshot.time > 0.2


def test_a_file_that_cannot_run_is_not_saved_over(user, pick, tmp_path):
    broken = tmp_path / "broken.toml"
    other = pick("other.toml")
    text = 'scene = "landscape"\n[values]\nsurface = "sqrt(x)"\nx = -1'
    broken.write_text(text, "utf-8")
    drop(user, broken)
    assert "domain" in user.window.notice.text.text()
    user.press("ctrl+s")
    assert broken.read_text("utf-8") == text
    assert other.exists()


def test_a_picture_without_an_experiment_is_explained(user, tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    drop(user, tmp_path / "a.png")
    assert "holds no experiment" in user.window.notice.text.text()


def test_the_layout_is_remembered(user, new_user):
    user.press("p")
    user.window.resize(1400, 800)
    user.frames()
    user.window.close()
    again = new_user().window
    assert again.width() == 1400
    assert again.height() == 800
    assert again.dock.isVisible()


def test_a_file_opens_paused_and_on_its_instrument_if_it_was_saved_so(user, pick):
    window = user.window
    session = user.session
    playing = pick("playing.toml")
    playing.write_text('scene = "chain"  # mine\n', "utf-8")
    window.documents.open(playing)
    user.settle()
    user.press("ctrl+s", "alt+5", "space")
    paused = pick("paused.toml")
    user.press("ctrl+shift+s")
    for path, state in ((playing, (True, False)), (paused, (False, True))):
        window.documents.open(path)
        user.settle()
        assert (session.clock.playing, window.dock.isVisible()) == state
        assert window.dock.tabs.panes["Modes"].isVisible() == (path == paused)
        window.dock.show_instrument("Plots")
    assert "# mine" in paused.read_text("utf-8")


def test_a_scene_or_an_older_file_plays_and_leaves_the_plots_open(user, tmp_path):
    old = tmp_path / "old.toml"
    old.write_text('scene = "chain"\n[view]\ntrail = 10\n', "utf-8")
    for open_it in (lambda: user.window.documents.open(old), lambda: user.press("ctrl+1")):
        user.press("alt+1", "space")
        open_it()
        user.settle()
        assert user.session.clock.playing
        assert user.window.dock.isVisible()


@pytest.mark.parametrize("answer", ["Save", "Discard", "Cancel"])
def test_closing_during_an_export_asks(user, reply, pick, monkeypatch, answer):
    may_end = threading.Event()
    path = pick("a.csv")

    def slow_table(file, names, rows):
        may_end.wait()
        write_table(file, names, rows)

    monkeypatch.setattr("pendula.window.export.commands.write_table", slow_table)
    user.press("ctrl+e")
    asked = reply(answer)
    was_closed = user.window.close()
    may_end.set()
    assert was_closed == (answer == "Discard")
    assert "a.csv is still being written" in asked[0]
    user.until(lambda: not user.session.tasks.unfinished)
    user.until(lambda: user.window.isVisible() == (answer == "Cancel"))
    expected = [] if answer == "Discard" else ["a.csv"]
    assert [file.name for file in path.parent.iterdir()] == expected


def test_closing_while_a_film_is_drawn_asks_too(user, reply, pick):
    path = pick("a.mp4")
    asked = reply("Save")
    user.push("Film")
    dialog = user.dialog()
    dialog.length.entry.setText("0.2")
    dialog.pixels.entry.setText("64")
    QTimer.singleShot(0, user.window.close)
    dialog.save.click()
    user.until(user.window.isHidden)
    with av.open(str(path)) as film:
        assert len(asked) == 1
        assert len(list(film.decode())) == 6


def test_no_table_replaces_the_recording(user, pick, qtbot):
    path = angle_file(pick("swing.csv"))
    measured = path.read_bytes()
    user.window.documents.begin(with_recording("pendulum", path))
    user.settle()
    with qtbot.captureExceptions() as refusals:
        user.press("ctrl+e")
    assert "it is the recording" in str(refusals[0][1])
    assert path.read_bytes() == measured
