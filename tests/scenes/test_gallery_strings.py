"""The gallery's systems with strings, each against a known fact."""

import math

import numpy as np
import pytest

import pendula
from pendula.experiment.document import parse
from pendula.experiment.experiment import Experiment
from pendula.players.trajectory.player import MotionPlayer
from support.paths import ROOT

G = 9.81


@pytest.mark.parametrize("r", [0.025, 0.05])
def test_the_yo_yo_falls_slowly_turns_round_and_climbs_back(r):
    a = G / (1 + 0.12**2 / 2 / r**2)
    lab = pendula.load("yo-yo", r=r)
    fall = lab.run(0.6, 0.2)
    assert fall["z"] == pytest.approx(-0.2 - a * fall["t"] ** 2 / 2, abs=1e-10)
    assert fall["lambda_string"] == pytest.approx([0.2 * (G - a)] * 4)

    path = lab.run(3 * math.sqrt(2 * 0.7 / a), 0.0005)
    bottom = np.argmax(path["phi"] < 0)
    assert path["z"][bottom] == pytest.approx(-0.9 - r, abs=1e-5)
    assert path["z"][bottom:].max() == pytest.approx(-0.2, abs=1e-6)
    # At the bottom all the energy is in the spin, and the centre circles the knot.
    squared_spin = 2 * G * (0.7 + r) / (0.12**2 / 2)
    assert path["lambda_string"].max() == pytest.approx(0.2 * (G + r * squared_spin), rel=1e-3)


def test_the_trebuchets_stone_leaves_at_its_aim_and_lands_where_a_projectile_would():
    lab = pendula.load("trebuchet")
    path = lab.run(5)
    free = np.argmax(path["sling_released"])
    x, z, u, w = (path[f"stone_{name}"][free] for name in ("x", "z", "x_dot", "z_dot"))
    assert path["lambda_ground"][0] > 0
    assert path["energy"][: free + 1] == pytest.approx(path["energy"][0], abs=1e-7)

    since_release = (u * math.tan(math.radians(40)) - w) / G
    assert 0 <= since_release <= path["t"][1]
    flight = (w + math.sqrt(w**2 + 2 * G * (z - 0.14))) / G
    assert path["stone_x"][-1] == pytest.approx(x + u * flight, abs=1e-3)
    assert lab.set(s=1).run(5)["stone_x"][-1] < path["stone_x"][-1] / 2


def test_a_heavier_weight_in_mid_flight_does_not_frame_a_throw_that_was_never_made():
    def width(player):
        return np.ptp(player.view.default_framing(player.playback.now).bounds[:, 0])

    player = MotionPlayer(Experiment.of("trebuchet"))
    player.seek(3.5, lambda fraction: None)
    before = width(player)
    assert player.adopt(player.experiment.changed({"M": 60}))
    assert width(player) < 1.5 * before


def test_the_trebuchet_takes_at_most_45_lines_besides_its_description_and_settings():
    text = (ROOT / "scenes" / "gallery" / "trebuchet.toml").read_text("utf-8")
    mechanism = "[system]\n" + text[text.index("contacts =") : text.index("[map]")]
    lines = [line for line in mechanism.splitlines() if line]
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 100
    assert parse(mechanism).values == pendula.load("trebuchet").values
