"""The Screenshot dialog: clean frames, maps at the picture's size, and long errors."""

from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from pendula.export.shots import still
from pendula.files.sources import open_source
from pendula.players.base import ignore_progress
from pendula.players.start import player_at


def save_clean(user, path, size):
    user.focus()
    user.press("F12")
    dialog = user.dialog()
    dialog.pixels.entry.setText(size)
    user.click(dialog.clean, (0.03, 0.5))
    user.push("Save", dialog)
    user.until(path.exists)
    return np.asarray(Image.open(path), int)


def shot(user, experiment, size):
    """As the command takes it, but by the window's renderer, since a thread has only one."""
    with closing(player_at(experiment, None, size=size)) as player:
        return still(player, size, False, user.window.viewport.renderer, ignore_progress)


def test_ctrl_6_shows_the_fractal_at_once_and_its_picture_is_the_commands(user, pick):
    user.press("ctrl+6")
    user.until(lambda: user.session.player.experiment.view.show == "map")
    player = user.session.player
    user.until(lambda: player.painted)
    assert player.time == 10
    seen = user.seen()
    # Early flips are warm, and nothing else in the view is.
    assert (seen[..., 0] > seen[..., 2] + 40).mean() > 0.1

    user.session.apply(user.session.experiment.changed(map={"size": 16, "time": 3}))
    path = pick("a.png")
    picture = save_clean(user, path, "160x60")
    experiment = open_source("phase-map").changed(map={"time": 3}, view={"clean": True})
    np.testing.assert_array_equal(picture, shot(user, experiment, (160, 60)))
    assert open_source(path).view.clean
    assert not user.session.experiment.view.clean


def test_a_motion_is_cleaned_too(new_user, pick):
    user = new_user("cart-pole")
    user.session.clock.playing = False
    path = pick("a.png")
    picture = save_clean(user, path, "320x180")
    again = open_source(path)
    clean = np.abs(picture - shot(user, again, (320, 180))).sum()
    labelled = np.abs(picture - shot(user, again.changed(view={"clean": False}), (320, 180))).sum()
    assert clean < 0.2 * labelled


@pytest.mark.parametrize("text", ["a long mistake " * 30, "W" * 60], ids=["words", "one word"])
def test_a_long_error_is_whole(user, text):
    user.press("F12")
    dialog = user.dialog()
    dialog.pixels.complain(text)
    dialog.message.complain(text)
    user.wait()
    for label in (dialog.pixels.error, dialog.message):
        assert label.height() >= label.heightForWidth(label.width())
        assert label.width() >= label.minimumSizeHint().width()
        assert label.visibleRegion().boundingRect() == label.rect()
    user.press("Escape")
