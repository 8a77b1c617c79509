"""The Screenshot and Film dialogs: Enter, slides and figures of maps."""

import av
import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader
from PyQt6.QtWidgets import QApplication, QFileDialog

from pendula.files.sources import open_source


def test_enter_saves_from_every_field(user, monkeypatch):
    asked = []

    def cancelled_dialog(*_):
        asked.append(1)
        return "", ""

    monkeypatch.setattr(QFileDialog, "getSaveFileName", cancelled_dialog)
    for key, fields in (("F12", 6), ("ctrl+r", 7)):
        user.focus()
        user.press(key)
        dialog = user.dialog()
        visited = set()
        for tabs in range(fields):
            asked.clear()
            first_field = dialog.pixels.combo if key == "F12" else dialog.length.entry
            first_field.setFocus()
            user.press(*["Tab"] * tabs, "shift")
            visited.add(dialog.focusWidget())
            user.press("Return")
            assert asked == [1]
            assert dialog.isVisible()
        assert len(visited) == fields
        user.press("Escape")


def test_a_picture_and_a_film_by_keys_alone(user, pick):
    picture = pick("a.png")
    user.press("F12")
    user.dialog()
    user.type("90x60")
    user.press("Return")
    user.until(picture.exists)
    assert Image.open(picture).size == (90, 60)

    film = pick("a.mp4")
    user.focus()
    user.press("ctrl+r")
    user.dialog().pixels.entry.setText("64x64")
    user.type("0.1")
    user.press("Return")
    user.until(film.exists)
    with av.open(str(film)) as container:
        assert len([*container.decode()]) == 3


def test_a_slide_is_of_the_moment_at_which_the_dialog_opened(user, pick):
    user.until(lambda: user.session.player.time > 0.3)
    path = pick("a.png")
    user.press("F12")
    dialog = user.dialog()
    dialog.pixels.entry.setText("400x225")
    dialog.caption.entry.setText("long " * 100)
    user.click(dialog.plots, (0.03, 0.5))
    user.push("Save", dialog)
    assert dialog.message.isVisible()
    assert "limit is 300" in dialog.message.text()
    dialog.caption.entry.setText("Chaos")
    user.push("Save", dialog)
    user.until(path.exists)
    for view in (open_source(path).view, user.session.experiment.view):
        assert view.slide_plots
        assert view.caption == "Chaos"

    user.open(str(path), playing=False)
    again = pick("b.png")
    user.focus()
    user.press("F12")
    user.dialog()
    user.type("400x225")
    user.press("Return")
    user.until(again.exists)
    assert np.abs(np.asarray(Image.open(path), int) - Image.open(again))[:, 240:].max() == 0


@pytest.mark.parametrize("supersample", [1, 2])
def test_the_map_on_show_is_saved_as_the_figure_that_the_command_draws(
    new_user, pick, cli, tmp_path, supersample
):
    source = tmp_path / "a.toml"
    source.write_text(
        f'scene = "phase-map"\n[map]\nsize = 24\nsupersample = {supersample}\n'
        "[snapshot]\ntime = 1.5\nstate = {}",
        "utf-8",
    )
    user = new_user(source)
    user.session.clock.playing = False
    user.until(lambda: user.session.player.live.caught_up)
    moment = user.session.player.time
    path = pick("a.pdf")
    user.press("F12")
    user.dialog().caption.entry.setText("Flips cost $1")
    user.push("Figure", user.dialog())
    user.until(lambda: path.exists() and not QApplication.activeModalWidget())
    assert open_source(path).map.time == moment < 10
    assert (
        open_source(path).view.caption == "Flips cost $1" in PdfReader(path).pages[0].extract_text()
    )
    cli("map", path, "--bare", "-o", tmp_path / "a.png")
    (drawn,) = [
        picture.image
        for picture in PdfReader(path).pages[0].images
        if picture.image.size == (24, 24)
    ]
    is_same = np.asarray(drawn.convert("RGB"))[::-1] == Image.open(tmp_path / "a.png")
    assert is_same.all(axis=-1).mean() > 0.9
