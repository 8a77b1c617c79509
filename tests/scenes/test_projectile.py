"""The gallery's projectile, with air and without, against closed forms."""

import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq

import pendula

G = 9.81
DRAG = 0.03 / 0.4  # c / m


def test_without_air_its_map_is_the_range_of_the_parabola():
    found = pendula.load("projectile", c=0).map(size=(6, 4), backend="cpu")
    alpha, v0 = np.meshgrid(found.x, found.y)
    np.testing.assert_allclose(found.values, v0**2 * np.sin(2 * alpha) / G, rtol=1e-6)


def test_thrown_straight_up_it_is_back_at_the_speed_that_the_air_leaves_it():
    path = pendula.load("projectile", alpha="90deg").run(10)
    assert path["speed"][-1] == pytest.approx(12 / math.sqrt(1 + DRAG * 12**2 / G))


def test_in_air_it_lands_where_the_hodograph_says():
    # With p the path's slope, 1/vx² = 1/vx0² + (k/g)·(f(p0) - f(p)). Then dx = -vx²/g dp.
    def f(p):
        return p * math.hypot(1, p) + math.asinh(p)

    def run_per_slope(p):
        return 1 / (G * 2 / 12**2 + DRAG * (f(1) - f(p)))

    last_slope = brentq(lambda end: quad(lambda p: p * run_per_slope(p), end, 1)[0], -10, -0.5)
    path = pendula.load("projectile").run(10)
    assert path["ball_x"][-1] == pytest.approx(quad(run_per_slope, last_slope, 1)[0])
    assert path["ball_z"][-1] == pytest.approx(0, abs=1e-9)
