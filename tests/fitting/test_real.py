"""Other people's recordings, where they are present."""

import numpy as np
import pytest
from scipy.special import ellipk

import pendula
from support import real_swings
from support.paths import MEASURED

pytestmark = pytest.mark.skipif(
    not MEASURED.exists(), reason="The recordings are not part of the project."
)


def implied_length(t, angle):
    """Give the length that the whole swings' periods and amplitudes imply."""
    angle = angle - angle.mean()
    rows = np.flatnonzero((angle[:-1] < 0) & (angle[1:] >= 0))
    rises = t[rows] - angle[rows] * np.diff(t)[rows] / np.diff(angle)[rows]
    amplitudes = np.array([np.ptp(swing) / 2 for swing in np.split(angle, rows)[1:-1]])
    return np.median(9.81 * (np.diff(rises) / 4 / ellipk(np.sin(amplitudes / 2) ** 2)) ** 2)


@pytest.mark.parametrize("number", [0b01010, 0b10101])
def test_a_double_pendulum_from_guesses_30_percent_off(number):
    lab = pendula.load("double-pendulum", **real_swings.guesses(number))
    found = lab.fit(MEASURED / "swing_67deg.csv", real_swings.MATCH, real_swings.FREE, end=10)
    errors = real_swings.misses(found["lab"], "swing_67deg.csv")
    assert np.degrees(found["rms"]) == pytest.approx(errors, rel=1e-4)
    assert np.sqrt(np.mean(errors**2)) < 0.5
    for name, value in found["values"].items():
        assert abs(value - real_swings.PUBLISHED[name]) < 2 * found["uncertainty"][name]
    unseen = found["lab"].set(**real_swings.UNSEEN_START)
    assert np.sqrt(np.mean(real_swings.misses(unseen, "swing_18deg.csv") ** 2)) < 0.85


def test_trackers_pendulum():
    data = pendula.read_data(MEASURED / "tracker_pendulum.trk")
    found = pendula.load("pendulum").fit(data, ["x=x0 + x", "y=y0 + z"], "l,b,x0,y0")
    assert found["values"]["l"] == pytest.approx(
        implied_length(data["t"], np.arctan2(data["x"], -data["y"])), rel=0.01
    )


def test_a_long_decay():
    t, angle, *_ = np.loadtxt(MEASURED / "sheet_decay.csv", delimiter=",", skiprows=1).T
    found = pendula.load("pendulum").fit(MEASURED / "sheet_decay.csv", "Y=theta", "l,b,c")
    assert found["values"]["l"] == pytest.approx(implied_length(t, angle), rel=0.01)
