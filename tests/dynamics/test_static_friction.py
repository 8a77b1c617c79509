"""A force with a static case of its own sticks up to that limit, and slides with the other."""

import math

import numpy as np
import pytest
import sympy

import pendula
from pendula.algebra.graph import stacked
from pendula.dynamics.flow import flow_of
from support.paths import CASES

PUSH = "(F + r*t)"
CLAMPED = f"max(-mus, min(mus, {PUSH}))"
FRICTIONS = [
    f"if(abs(x_dot) > 0, muk*sign(x_dot), {CLAMPED})",
    f"if(x_dot^2 > 0, muk*sign(x_dot), {CLAMPED})",
    f"if(x_dot != 0, muk*x_dot/abs(x_dot), {CLAMPED})",
    f"if(sign(x_dot) == 0, {CLAMPED}, muk*sign(x_dot))",
    f"if(x_dot > 0, muk, if(x_dot < 0, -muk, {CLAMPED}))",
    f"if(x_dot == 0 and abs({PUSH}) <= mus, {PUSH}, muk*sign(x_dot))",
    f"if(x_dot == 0, min(abs({PUSH}), mus)*sign({PUSH}), muk*sign(x_dot))",
    f"if(x_dot == 0, mus*sign({PUSH}), muk*sign(x_dot))",
    f"muk*sign(x_dot) + (x_dot == 0)*{CLAMPED}",
    f"muk*sign(x_dot) + (1 - abs(sign(x_dot)))*{CLAMPED}",
    "if(x_dot == 0, mus, muk)*sign(x_dot)",
    "if(abs(x_dot) > 0, muk, mus)*sign(x_dot)",
]


def block(friction):
    values = {"F": 4, "r": 0, "mus": 5, "muk": 3}
    return pendula.build(
        ["x"], values, lagrangian="x_dot^2/2", forces={"x": f"{PUSH} - ({friction})"}
    )


def assert_sticks_and_breaks_away(lab, kinetic):
    """It stops under a push of 4 + t/4, and is held until that is 5, at t = 4."""
    path = lab.set(r=0.25, x_dot=-1).run(6, 1)
    slowing = 4 + kinetic
    stop = 4 * (math.sqrt(slowing**2 + 0.5) - slowing)
    place = -stop + slowing * stop**2 / 2 + stop**3 / 24
    free = np.maximum(path["t"][1:] - 4, 0)
    expected = place + (5 - kinetic) * free**2 / 2 + free**3 / 24
    assert path["x"][1:] == pytest.approx(expected, abs=1e-9)
    assert path["x"][1] == path["x"][3]
    assert path.energy_drift < 1e-10


def test_a_block_stays_where_it_stops():
    path = pendula.load(CASES / "static-friction.toml", x_dot=-1).run(1000, 500)
    assert path["x"][1:] == pytest.approx(-1 / 14, abs=1e-13)


@pytest.mark.parametrize("friction", FRICTIONS)
def test_the_static_limit_holds_however_it_is_written(friction):
    experiment = block(friction)._experiment
    flow = flow_of(experiment.system)
    pushes = np.array([-5.001, -4.999, -1, 0, 3.5, 4.999, 5.001])
    point = {"F": pushes, "r": 0, "mus": 5, "muk": 3, "t": 0, "x": 0, "x_dot": 0, "#slack": 0}
    point |= experiment.scales.typical

    def after(formulas):
        values = stacked(formulas.values(), point, pushes.shape).T
        return point | {name.name: value for name, value in zip(formulas, values, strict=True)}

    point = after(flow.start)
    point = after(flow.settled)
    accelerations = after(flow.rhs)["x_dot"]
    assert accelerations == pytest.approx([-2.001, 0, 0, 0, 0, 0, 2.001], abs=1e-14)


@pytest.mark.parametrize("friction", [FRICTIONS[0], FRICTIONS[-2]])
@pytest.mark.parametrize("kinetic", [3, 0.1, 0])
def test_it_breaks_away_at_the_static_limit_and_slides_with_the_kinetic(friction, kinetic):
    assert_sticks_and_breaks_away(block(friction).set(muk=kinetic), kinetic)


def test_static_friction_needs_no_kinetic():
    assert_sticks_and_breaks_away(block(f"if(x_dot == 0, {CLAMPED}, 0)"), 0)


def test_sympys_piecewise_sticks():
    x, x_dot, t, rate = sympy.symbols("x x_dot t r")
    push = 4 + rate * t
    friction = sympy.Piecewise(
        (push, sympy.Eq(x_dot, 0) & (abs(push) < 5)), (3 * sympy.sign(x_dot), True)
    )
    lab = pendula.build([x], {rate: 0}, lagrangian=x_dot**2 / 2, forces={x: push - friction})
    assert_sticks_and_breaks_away(lab, 3)


def test_a_block_on_a_belt_sticks_and_slips_with_the_right_period():
    """The spring is 100 N/m, the belt moves at 0.2 m/s, and the coefficients are 0.5 and 0.3."""
    lab = pendula.build(
        equations=[
            "x'' = -100*x - 9.81*if(x' == 0.2, 0.5, 0.3)*sign(x' - 0.2)",
            "held' = (x' == 0.2)",
        ],
        values={"x_dot": 0.2},
    )
    overshoot = 0.2 * 9.81 / 100
    sticking = 2 * overshoot / 0.2
    slipping = (2 * math.pi - 2 * math.atan(10 * overshoot / 0.2)) / 10
    first_slip = 0.5 * 9.81 / 100 / 0.2
    end = first_slip + 10 * (sticking + slipping)
    path = lab.run(end, end)
    assert path["x"][-1] == pytest.approx(0.5 * 9.81 / 100, abs=1e-9)
    assert path["held"][-1] == pytest.approx(first_slip + 10 * sticking, abs=1e-9)
