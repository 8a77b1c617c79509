"""Bifurcation diagrams that sweep a parameter up and then down."""

import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp

import pendula
from support.motion import read_csv

DUFFING = {
    "coordinates": ["x"],
    "lagrangian": "x_dot^2/2 - k*x^2/2 - x^4/4",
    "forces": {"x": "f*cos(w*t) - x_dot/5"},
}


@pytest.fixture(scope="module")
def duffing():
    return pendula.build(**DUFFING, values={"k": 1, "f": 0.5, "w": 1.0, "x": 0.1})


def swept_by_scipy(frequencies):
    """Give x after 40 periods at each frequency, starting each where the last ended."""
    state = [0.1, 0]
    found = []
    for w in frequencies:

        def derivatives(t, y, w=w):
            return y[1], 0.5 * math.cos(w * t) - y[1] / 5 - y[0] - y[0] ** 3

        span = (0, 40 * math.tau / w)
        solution = solve_ivp(derivatives, span, state, "DOP853", rtol=1e-7, atol=1e-9)
        state = solution.y[:, -1]
        found.append(state[0])
    return found


@pytest.mark.parametrize("time", [None, 301])  # the second ends between two periods
def test_a_sweep_keeps_to_its_branch_of_duffings_resonance(duffing, time):
    found = duffing.bifurcation("w=1.2:1.9", "x", count=8, time=time, hysteresis=True)
    values = np.linspace(1.2, 1.9, 8)
    last = [
        [found["x"][(found["w"] == w) & (found["direction"] == way)][-1] for w in values]
        for way in (1, -1)
    ]
    assert [*last[0], *last[1][::-1]] == pytest.approx(
        swept_by_scipy([*values, *values[::-1]]), abs=1e-3
    )
    assert values[np.abs(np.subtract(*last)) > 0.1] == pytest.approx([1.5, 1.6])


def test_a_sweep_leaves_a_rest_that_has_become_unstable(duffing):
    found = duffing.set(f=0).bifurcation(
        "k=-1:1", "x", at="t=10", time=800, count=2, hysteresis=True
    )
    assert np.abs(found["x"]) == pytest.approx(np.maximum(-found["k"], 0), abs=1e-6)


def test_a_sweep_has_a_key_and_is_stored_in_its_figure(duffing, cli, tmp_path):
    found = duffing.bifurcation("w=1.2:1.9", "x", count=3, hysteresis=True)
    key = found.plot(ax=Figure().add_subplot()).get_legend()
    assert [text.get_text() for text in key.get_texts()] == ["going up", "going down"]
    found.save(tmp_path / "a.svg")
    assert "going down" in (tmp_path / "a.svg").read_text("utf-8")
    for flags, names in (([], ["w", "x", "direction"]), (["--no-hysteresis"], ["w", "x"])):
        assert cli("bifurcation", tmp_path / "a.svg", *flags, "-o", tmp_path / "a.csv").code == 0
        assert list(read_csv((tmp_path / "a.csv").read_text("utf-8"))) == names
    with pytest.raises(pendula.InputError, match="x is a start value"):
        duffing.bifurcation("x=0:1", "x", hysteresis=True)
