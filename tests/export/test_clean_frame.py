"""The clean frame of a motion: no keys, axes, labels or clock."""

import numpy as np
import pytest
from PIL import Image

import pendula
from pendula.experiment.experiment import Experiment
from pendula.files.sources import open_source
from pendula.players.start import player_at
from pendula.views.drawing.drawables import Solid, Sprite, Stroke


def count(picture, kind):
    return sum(isinstance(drawable, kind) for drawable in picture.drawables)


@pytest.mark.parametrize(
    ("scene", "view", "rulers"),
    [
        ("double-pendulum", {"angles": True, "names": True, "twin": True}, 0),
        ("double-pendulum", {"potential": True}, 1),
        ("cart-pole", {}, 1),
        ("lorenz", {}, 1),
    ],
)
def test_it_loses_its_lettering_and_rulers_and_nothing_else(scene, view, rulers):
    experiment = open_source(scene).changed(view=view)
    usual = player_at(experiment, 0.5).picture()
    clean = player_at(experiment.changed(view={"clean": True}), 0.5).picture()
    assert count(usual, Sprite) > count(clean, Sprite) == 0
    assert count(clean, Stroke) == count(usual, Stroke) - rulers
    assert count(clean, Solid) == count(usual, Solid)


def test_the_flag_is_the_argument_and_the_setting_and_can_be_undone(cli, tmp_path):
    clean = tmp_path / "clean.png"
    usual = tmp_path / "usual.png"
    size = (160, 90)
    cli("shot", "cart-pole", "--clean", "--size", "160x90", "-o", clean)
    cli("shot", clean, "--no-clean", "--size", "160x90", "-o", usual)
    lab = pendula.load("cart-pole")
    by_setting = pendula.Lab(Experiment.of("cart-pole", view={"clean": True}))
    np.testing.assert_array_equal(Image.open(clean), lab.shot(size=size, clean=True))
    np.testing.assert_array_equal(Image.open(clean), by_setting.shot(size=size))
    np.testing.assert_array_equal(Image.open(usual), lab.shot(size=size))
    assert not np.array_equal(Image.open(clean), Image.open(usual))


def test_it_has_no_plots_or_clock_and_says_so():
    lab = pendula.load("double-pendulum")
    with pytest.warns(pendula.PendulaWarning, match="no plots or clock"):
        picture = lab.shot(size=(320, 180), clean=True, plots=True)
    np.testing.assert_array_equal(picture, lab.shot(size=(320, 180), clean=True))
