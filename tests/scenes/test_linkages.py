import numpy as np
import pytest
from scipy.special import ellipk, roots_laguerre

import pendula
from pendula.dynamics.statics.linear import linearise
from pendula.experiment.experiment import Experiment
from support.motion import assert_same_bits, period


def test_a_mirrored_start_gives_a_mirrored_path():
    one, other = (
        pendula.load("double-pendulum", theta1=2 * sign, theta2=-sign).run(20) for sign in (1, -1)
    )
    for name in ("theta1", "theta2", "theta1_dot", "theta2_dot"):
        np.testing.assert_array_equal(one[name], -other[name])


def twins_gap(degrees):
    angle = np.radians(degrees)
    one, other = (
        pendula.load("double-pendulum", theta1=angle + nudge, theta2=angle).run(30)
        for nudge in (0, 0.001)
    )
    return one["t"], np.abs(one["theta2"] - other["theta2"])


def test_twins_part_from_120_degrees_and_stay_together_from_60():
    times, gap = twins_gap(120)
    assert times[np.argmax(gap > 1)] == pytest.approx(7, abs=1)
    assert twins_gap(60)[1].max() < 0.1


def test_the_columns_hold_the_joints_and_the_energy():
    path = pendula.load("double-pendulum", l1=0.7, l2=1.3, m1=2, m2=0.5).run(3)
    sines, cosines = ([f(path[name]) for name in ("theta1", "theta2")] for f in (np.sin, np.cos))
    assert path["x1"] == pytest.approx(0.7 * sines[0])
    assert path["z1"] == pytest.approx(-0.7 * cosines[0])
    assert path["x2"] == pytest.approx(0.7 * sines[0] + 1.3 * sines[1])
    assert path["z2"] == pytest.approx(-0.7 * cosines[0] - 1.3 * cosines[1])
    assert path["energy"] == pytest.approx(9.81 * (2 * 0.35 + 0.5 * 1.0))


def test_the_phase_map_scene_moves_as_the_double_pendulum():
    assert_same_bits(pendula.load("phase-map").run(5), pendula.load("double-pendulum").run(5))


@pytest.mark.parametrize(("g", "rest"), [(9.81, 0), (-9.81, np.pi)])
def test_one_link_has_the_simple_pendulums_period(g, rest):
    path = pendula.load("chain", links=1, l1=0.8, g=g, theta1=rest + 2.5).run(15)
    assert period(path, "theta1_dot") == pytest.approx(
        4 * np.sqrt(0.8 / 9.81) * ellipk(np.sin(1.25) ** 2), rel=1e-7
    )


def test_without_gravity_a_straight_chain_turns_evenly():
    path = pendula.load("chain", g=0, theta1_dot=2, theta2_dot=2, theta3_dot=2).run(10)
    assert path["theta3"] == pytest.approx(np.pi / 2 + 2 * path["t"])


def test_twelve_links_swing_at_the_roots_of_laguerres_polynomial():
    hanging = Experiment.of("chain", {"links": 12, "g": 1} | {f"theta{i}": 0 for i in range(1, 13)})
    poles = np.linalg.eigvals(linearise(hanging.system, hanging.parameters)[0])
    assert np.sort(poles.imag)[12:] ** 2 == pytest.approx(roots_laguerre(12)[0])


def test_twelve_links_keep_their_energy():
    assert pendula.load("chain", links=12).run(3)["energy"] == pytest.approx(0, abs=1e-8)
