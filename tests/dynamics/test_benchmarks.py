"""The standard problems of multibody dynamics, from typed files with default settings."""

from functools import cache

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

import pendula
from support.andrews import ANGLES_AT_END, END, MULTIPLIERS_AT_END
from support.paths import MECHANISMS

pytestmark = pytest.mark.filterwarnings("error::pendula.PendulaWarning")

G = 9.81
# Each way of writing it, with the value that gives the speed of the first crank's tip
FOUR_BARS = {"angles": "a1_dot", "joints": "a_dot", "points": "x1_dot"}


def load(name, **values):
    return pendula.load(MECHANISMS / f"{name}.toml", **values)


def row(path, names, index=-1):
    return [path[name][index] for name in names.split()]


def test_andrews_squeezer():
    path = load("andrews").run(END)
    assert {name: path[name][-1] for name in ANGLES_AT_END} == pytest.approx(
        ANGLES_AT_END, abs=1e-8
    )
    found = {name: path[f"lambda_{name}"][-1] for name in MULTIPLIERS_AT_END}
    assert found == pytest.approx(MULTIPLIERS_AT_END, rel=1e-5)


@cache
def parallelogram(speed, angle=0.0):
    """The crank's angle as a function of time, if the four-bar keeps its shape."""

    def rhs(t, state):
        return state[1], 7 * G / 6 * np.sin(state[0])

    found = solve_ivp(
        rhs, (0, 10), (angle, speed), "DOP853", dense_output=True, rtol=1e-13, atol=1e-13
    )
    return lambda times: found.sol(times)[0]


def assert_is_a_parallelogram(path, speed, angle=0.0, joule=1):
    assert np.unwrap(path["theta"]) == pytest.approx(
        parallelogram(speed, angle)(path["t"]), abs=1e-6
    )
    assert np.ptp(path["energy"]) < 1e-7 * joule


@pytest.mark.parametrize("way", FOUR_BARS)
@pytest.mark.parametrize("every", [0.1, 0.01, 0.0007])
def test_the_double_four_bar(way, every):
    path = load(f"four-bar-by-{way}").run(10, every)
    assert np.unwrap(path["theta"])[-1] == pytest.approx(31.7505971870, abs=1e-6)
    assert path.energy_drift < 1e-7
    assert_is_a_parallelogram(path, 1)


@pytest.mark.parametrize("way", FOUR_BARS)
def test_the_double_four_bar_passes_its_singular_positions_at_any_speed(way):
    """Rows are close, since it is they that a step which leapt such a position would spoil."""
    lab = load(f"four-bar-by-{way}")
    for speed in np.linspace(0.5, 6, 12).tolist():
        assert_is_a_parallelogram(lab.set(**{FOUR_BARS[way]: speed}).run(10, 0.004), speed)


@pytest.mark.parametrize(("metre", "kilogram"), [(1e3, 1e3), (1e-3, 1e-6)])
@pytest.mark.parametrize("way", FOUR_BARS)
def test_the_double_four_bar_in_other_units(way, metre, kilogram):
    start = {"z1": 1, "x2": 1, "z2": 1, "x3": 2, "z3": 1, "x1_dot": 1} if way == "points" else {}
    lengths = {name: metre * value for name, value in (start | {"l": 1, "g": G}).items()}
    path = load(f"four-bar-by-{way}", m=kilogram, **lengths).run(10)
    assert_is_a_parallelogram(path, 1, joule=kilogram * metre**2)


def test_bricards_mechanism():
    period = 4.9917115
    path = load("bricard").run(period, 1)
    assert row(path, "x y z", 1) == pytest.approx([0.27448132, -0.88670794, -0.46233000], abs=1e-7)
    assert row(path, "x y z", 2) == pytest.approx([-0.77813537, -0.98035268, -0.19725267], abs=1e-7)
    assert row(path, "a b c d e a_dot") == pytest.approx([0] * 6, abs=1e-6)


def test_bricards_loop_stays_closed():
    path = load("bricard").run(1000, 0.37)
    bars = (1, 0, 0), (0, -1, 0), (0, 0, 1), (-1, 0, 0), (0, 1, 0)
    turn = Rotation.identity()
    end = 0
    for axis, name, bar in zip("yzxyz", "abcde", bars, strict=True):
        turn = turn * Rotation.from_euler(axis, path[name][:, None])
        end += turn.apply(bar)
    assert np.abs([end - (0, 0, 1), turn.apply((1, 0, 0)) - (1, 0, 0)]).max() < 1e-10
    assert path.energy_drift < 1e-8


def test_the_rolling_disc():
    expected = [-6.5269997376, 0.3918407212, 32.5533139368, 1.5697665898, -0.0118112129]
    assert row(load("rolling-disc").run(10), "yaw lean spin x y") == pytest.approx(
        expected, abs=1e-8
    )


@pytest.mark.parametrize("name", ["heavy-top", "heavy-top-tied"])
def test_the_heavy_top(name):
    path = load(name).run(1, 0.2)
    quaternion = np.array(row(path, "top_qw top_qx top_qy top_qz", 1))
    expected = [-0.708279153, 0.438781088, 0.545728396, 0.089399753]
    assert quaternion * np.sign(quaternion[1]) == pytest.approx(expected, abs=1e-8)
    assert row(path, "x y z") == pytest.approx([0.173343964, 0.640088592, -0.748490791], abs=1e-8)
