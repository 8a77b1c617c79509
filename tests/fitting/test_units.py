"""Fits of columns whose unit is stated, missing or unlike the model's."""

import math
import re

import numpy as np
import pytest
from numpy import cos, pi, sin

import pendula
from pendula import InputError, PendulaWarning
from support.fits import LAB, NOISY, B, L, T, assert_true, fitted
from support.made_up import G, noisy, solved, swing


@pytest.mark.parametrize(
    ("name", "values", "t"),
    [
        ("y (deg)", np.degrees(NOISY), T),
        ("y (°)", np.degrees(NOISY) % 360, T),
        ("y (gon)", NOISY * 200 / pi, T),
        ("y (rad)", NOISY % (2 * pi), T + 1.7e9),
        ("y", NOISY, T - 5),
    ],
)
def test_units_wrapping_and_offset_times_change_nothing(name, values, t):
    found, clean = fitted(values, name=name, t=t), fitted()
    for key in ("values", "start", "uncertainty"):
        assert found[key] == pytest.approx(clean[key], rel=1e-3)


def test_degrees_without_a_unit_get_the_choice():
    with pytest.raises(InputError, match=r'degrees or radians.*"y \(deg\)=theta"'):
        fitted(np.degrees(NOISY), name="y")
    assert_true(LAB.fit({"t": T, "y": np.degrees(NOISY)}, "y (deg)=theta", "l,b"), l=L, b=B)
    with pytest.warns(PendulaWarning, match="no unit for 'y'"):
        fitted(name="y")


@pytest.mark.parametrize(
    ("degrees", "formula", "unit"), [(2, "theta", "deg"), (2, "theta_dot", "deg/s"), (10, "theta", "deg")]
)
def test_a_small_swing_in_degrees_does_not_pass_for_a_large_one_in_radians(degrees, formula, unit):
    t, state = swing(L, 0.01, [math.radians(degrees), 0], 12, 40)
    column = np.degrees(state[int(formula == "theta_dot")])
    with pytest.raises(InputError, match=rf'degrees or radians.*"y \({unit}\)={formula}"'):
        fitted(noisy(np.random.default_rng(21), column, 0.02 * column.max()), formula, name="y", t=t)


def test_a_length_without_a_unit_or_an_angle_with_an_unknown_one_gets_a_notice():
    with pytest.warns(PendulaWarning, match="no known unit for 'x', so this fit holds only if that is m"):
        assert_true(fitted(L * sin(NOISY), "x", name="x"), l=L)
    with pytest.warns(PendulaWarning, match="no unit for 'y'.*radians"):
        fitted(name="y (raw)")


def test_a_slight_swing_whose_period_drifts_stays_in_radians():
    t, (theta, _) = solved(lambda t, y: [y[1], -G / (L + 2e-4 * t) * sin(y[0]) - B * y[1]], [0.2, 0], 10, 50)
    with pytest.warns(PendulaWarning, match="Degrees fit as well"):
        found = fitted(noisy(np.random.default_rng(24), theta, 0.001), name="y", t=t)
    assert L < found["values"]["l"] < L + 0.002


def test_a_model_in_centimetres_is_told_its_factor():
    lab = pendula.build(["x"], {"k": 10}, lagrangian="x_dot^2/2 - k*x^2/2", units={"x": "cm"})
    with pytest.raises(InputError, match=r'"x=0.01\*x"'):
        fitted(cos(3 * T), "x", "k", "x (cm)", lab=lab)


def test_where_degrees_fit_as_well_both_answers_are_given():
    t, (theta, _) = swing(L, 0, [0.3, 0], 12, 40)
    with pytest.warns(PendulaWarning, match="Degrees fit as well, and give l = ") as caught:
        found = fitted(noisy(np.random.default_rng(22), theta, 0.01), free="l", name="y", t=t, lab=LAB.set(b=0))
    assert_true(found, l=L)
    other = float(re.search(r"l = (\d\.\d+)", str(caught[0].message))[1])
    assert other == pytest.approx(L * (1 + 0.3**2 / 16) ** 2, rel=1e-3)  # a small swing with the same period
