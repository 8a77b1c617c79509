"""The gallery's rocket, against Tsiolkovsky's equation."""

import math

import numpy as np
import pytest

import pendula
from pendula.experiment.experiment import Experiment
from pendula.players.trajectory.player import MotionPlayer

GAIN = 60 * (math.log(32 / 14) + math.log(8 / 4))  # of both stages, in m/s


def test_each_stage_gains_what_tsiolkovsky_says_less_the_loss_to_gravity():
    table = pendula.load("rocket").run(times=[2.25, 2.26, 5, 30])
    assert table["z_dot"][0] == pytest.approx(60 * math.log(32 / 14) - 9.81 * 2.25)
    assert table["mass"][1:3] == pytest.approx([7.98, 4])
    assert table["z_dot"][2] == pytest.approx(GAIN - 9.81 * 5)
    assert table["t"][-1] == pytest.approx(GAIN / 9.81)  # it ends at the top


def test_it_waits_on_the_pad_until_its_thrust_is_more_than_its_weight():
    table = pendula.load("rocket").set(rate=4).run(30, 0.001)
    lift_off = (32 - 4 * 60 / 9.81) / 4
    assert table["t"][np.argmax(table["z"] > 1e-12)] == pytest.approx(lift_off, abs=0.002)


def test_more_fuel_starts_the_flight_again_and_a_faster_exhaust_acts_at_once():
    player = MotionPlayer(Experiment.of("rocket"))
    player.seek(1, lambda fraction: None)
    assert not player.adopt(player.experiment.changed({"fuel1": 22}))
    assert player.adopt(player.experiment.changed({"u": 70}))


def test_a_fit_moves_the_moment_of_staging():
    table = pendula.load("rocket").set(u=66, fuel1=17).run(8, 0.04)
    heights = table["z"] + np.random.default_rng(0).normal(0, 0.05, len(table["t"]))
    found = pendula.load("rocket").fit(
        {"t": table["t"], "h (m)": heights}, {"h": "z"}, ["u", "fuel1"]
    )
    assert found["values"] == pytest.approx({"u": 66, "fuel1": 17}, abs=0.01)
