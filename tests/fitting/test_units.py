"""Fits of columns whose unit is stated, missing or unlike the model's."""

import math

import numpy as np
import pytest
from numpy import cos, pi, sin

import pendula
from pendula import InputError, PendulaWarning
from pendula.fitting.exceptions import AmbiguousFit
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
    found = fitted(values, name=name, t=t)
    clean = fitted()
    for key in ("values", "start", "uncertainty"):
        assert found[key] == pytest.approx(clean[key], rel=1e-3)


def test_degrees_without_a_unit_get_the_choice():
    with pytest.raises(InputError, match=r'degrees or radians.*"y \(deg\)=theta"'):
        fitted(np.degrees(NOISY), name="y")
    assert_true(LAB.fit({"t": T, "y": np.degrees(NOISY)}, "y (deg)=theta", "l,b"), l=L, b=B)
    with pytest.warns(PendulaWarning, match="no unit for 'y'"):
        fitted(name="y")


@pytest.mark.parametrize(
    ("degrees", "formula", "unit"),
    [(2, "theta", "deg"), (2, "theta_dot", "deg/s"), (10, "theta", "deg")],
)
def test_a_small_swing_in_degrees_does_not_pass_for_a_large_one_in_radians(degrees, formula, unit):
    t, state = swing(L, 0.01, [math.radians(degrees), 0], 12, 40)
    row = ["theta", "theta_dot"].index(formula)
    column = np.degrees(state[row])
    with pytest.raises(InputError, match=rf'degrees or radians.*"y \({unit}\)={formula}"'):
        fitted(
            noisy(np.random.default_rng(21), column, 0.02 * column.max()), formula, name="y", t=t
        )


def test_a_length_without_a_unit_or_an_angle_with_an_unknown_one_gets_a_notice():
    with pytest.warns(
        PendulaWarning, match="no known unit for 'x', so this fit holds only if that is m"
    ):
        assert_true(fitted(L * sin(NOISY), "x", name="x"), l=L)
    with pytest.warns(PendulaWarning, match="no unit for 'y'.*radians"):
        fitted(name="y (raw)")


def test_a_slight_swing_whose_period_drifts_needs_its_unit():
    t, (theta, _) = solved(
        lambda t, y: [y[1], -G / (L + 2e-4 * t) * sin(y[0]) - B * y[1]], [0.2, 0], 10, 50
    )
    column = noisy(np.random.default_rng(24), theta, 0.001)
    with pytest.raises(InputError, match="degrees or radians"):
        fitted(column, name="y", t=t)
    assert L < fitted(column, t=t)["values"]["l"] < L + 0.002


def test_a_model_in_centimetres_is_told_its_factor():
    lab = pendula.build(["x"], {"k": 10}, lagrangian="x_dot^2/2 - k*x^2/2", units={"x": "cm"})
    with pytest.raises(InputError, match=r'"x=0.01\*x"'):
        fitted(cos(3 * T), "x", "k", "x (cm)", lab=lab)


def answered(lab, data, match, free, title):
    """Fit, and answer the question that the fit asks with the choice of this title."""
    with pytest.raises(AmbiguousFit) as asked:
        lab.fit(data, match, free)
    changes = asked.value.answers[title]
    terms = {"match": match, **changes.get("fit", {})}
    return lab.set(**changes.get("values", {})).fit(data, free=free, **terms)


def test_where_degrees_fit_as_well_each_answer_has_its_length():
    t, (theta, _) = swing(L, 0, [0.3, 0], 12, 40)
    data = {"t (s)": t, "y": noisy(np.random.default_rng(22), theta, 0.01)}
    lab = LAB.set(b=0)
    assert_true(answered(lab, data, "y=theta", "l", "Radians"), l=L)
    small_swing = L * (1 + 0.3**2 / 16) ** 2  # with the same period
    assert answered(lab, data, "y=theta", "l", "Degrees")["values"]["l"] == pytest.approx(
        small_swing, rel=1e-3
    )


def test_an_angle_that_is_not_listed_as_one_may_be_in_degrees_too():
    lab = pendula.build(
        ["a"], {"g": G, "l": 1}, bodies=[{"position": ["l*sin(a)", 0, "-l*cos(a)"]}]
    )
    t, (theta, _) = swing(L, 0, [0.02, 0], 10, 50)
    data = {"t (s)": t, "y": noisy(np.random.default_rng(1), np.degrees(theta), 0.05)}
    assert_true(answered(lab, data, "y=a", "l", "Degrees"), l=L)


@pytest.mark.parametrize(("factor", "title"), [(1000, "Millimetres"), (100, "Centimetres")])
def test_a_drag_depends_on_the_unit_of_length(factor, title):
    system = {"lagrangian": "x_dot^2/2 - k*x^2/2", "forces": {"x": "-c*x_dot*abs(x_dot)"}}
    lab = pendula.build(["x"], {"k": 50, "c": 0.5, "x": 0.05}, **system)
    t, (x, _) = solved(lambda t, y: [y[1], -60 * y[0] - y[1] * abs(y[1])], [0.06, 0], 10, 50)
    x = noisy(np.random.default_rng(2), x, 2e-4)
    assert_true(answered(lab, {"t (s)": t, "x": factor * x}, "x=x", "k,c", title), k=60, c=1)
    assert_true(lab.fit({"t (s)": t, "x": x}, "x=x", "k,c"), k=60, c=1)
    # With no drag, the result is the same in any unit.
    undamped = lab.set(c=0).fit({"t (s)": t, "x": factor * cos(60**0.5 * t)}, "x=x", "k")
    assert undamped["values"]["k"] == pytest.approx(60)


@pytest.mark.parametrize(("factor", "title"), [(1000.1, "Milliseconds"), (1 / 60, "Minutes")])
def test_a_clock_without_a_unit_that_is_far_from_the_models_time_scale(factor, title):
    found = answered(LAB, {"time": factor * T, "y (rad)": NOISY}, "y=theta", "l,b", title)
    assert found["values"]["l"] == pytest.approx(L, rel=1e-3)


def test_a_name_that_ends_in_cm_may_be_a_centre_of_mass():
    lab = pendula.build(
        ["x"],
        {"k": 8, "a": 1, "x": 0.4},
        lagrangian="x_dot^2/2 - k*x^2/2 - a*x^4/4",
        units={"x": "m"},
    )
    t, (x, _) = solved(lambda t, y: [y[1], -9 * y[0] - 20 * y[0] ** 3], [0.5, 0], 10, 50)
    with pytest.warns(PendulaWarning, match="centimetres"):
        found = answered(
            lab,
            {"t (s)": t, "x_cm": noisy(np.random.default_rng(3), x, 1e-4)},
            "x_cm=x",
            "k,a",
            "Metres",
        )
    assert_true(found, k=9, a=20)
