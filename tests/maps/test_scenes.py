"""Every scene's map, with coordinates, rates and parameters on the axes."""

import math

import numpy as np
import pytest

import pendula
from support.scalar_maps import G, arms, by_pixel, cart_pole, f64_and_wgpu, solved, state_after


def check(result, expected, tolerance=1e-4):
    np.testing.assert_allclose(result, by_pixel(result, expected), atol=tolerance)


@f64_and_wgpu
def test_double_pendulum_over_friction_and_a_rate(engine):
    axes = {"x": "friction2=0:0.6", "y": "theta1_dot=-4:4"}
    result = pendula.load("phase-map", m2=2).map(
        size=3, time=1, measure="value:theta2", **axes, **engine
    )
    start = math.radians(120)
    check(result, lambda b, w: state_after((start, start, w, 0), arms(m2=2, friction2=b), 200)[1])


@f64_and_wgpu
def test_chain_over_an_angle_and_a_mass(engine):
    result = pendula.load("chain").map(
        size=2, time=0.7, y="m2=0.5:3", measure="value:theta3", **engine
    )

    def expected(theta1, m2):
        below = np.array([2 + m2, 1 + m2, 1])
        carried = np.minimum.outer(below, below)

        def derivatives(*state):
            q, w = np.reshape(state, (2, 3))
            between = np.subtract.outer(q, q)
            force = -carried * np.sin(between) @ w**2 - G * below * np.sin(q)
            return [*w, *np.linalg.solve(carried * np.cos(between), force)]

        return solved(derivatives, [theta1, math.pi / 2, math.pi / 2, 0, 0, 0], 0.7)[2]

    check(result, expected)


@f64_and_wgpu
def test_landscape_over_a_place_and_a_parameter_of_its_formula(engine):
    lab = pendula.load("landscape", surface="k*x^2 + exp(y/2)")
    result = lab.map(size=(3, 2), time=1, y="k=0.1:0.5", measure="value:z", **engine)

    def expected(x0, k):
        def derivatives(x, y, u, v):
            fx = 2 * k * x
            fy = math.exp(y / 2) / 2
            push = (G + 2 * k * u**2 + fy / 2 * v**2) / (1 + fx**2 + fy**2)
            return u, v, -push * fx, -push * fy

        x, y, _, _ = solved(derivatives, [x0, 1, 0, 0], 1)
        return k * x**2 + math.exp(y / 2)

    check(result, expected)


@f64_and_wgpu
def test_leaving_the_domain_of_a_formula_diverges(engine):
    lab = pendula.load("landscape", surface="sqrt(x)", y=0)
    result = lab.map(size=(3, 1), time=1, x="x=-60:120", y="g=9:11", measure="value:x", **engine)
    assert (result.values == -np.inf).tolist() == [[True, False, False]]


@f64_and_wgpu
@pytest.mark.parametrize("chart", ["stereographic", "angles"])
def test_sphere_against_a_bob_in_space(engine, chart):
    # The stereographic starts swing straight over the top, and one of them begins in the second chart.
    q2_dot, q1_dots = (0, "q1_dot=2:6") if chart == "stereographic" else (1, "q1_dot=-0.4:0.4")
    lab = pendula.load("spherical-pendulum", chart=chart, q2_dot=q2_dot)
    result = lab.map(
        size=2, time=2, x="q1=0.2:3", y=q1_dots, measure="value:x + 2*y + 3*z", **engine
    )

    def derivatives(*state):
        place, velocity = np.reshape(state, (2, 3))
        return [*velocity, *(place * (place[2] - velocity @ velocity) / 0.25 - [0, 0, 1])]

    def expected(q1, q1_dot):
        a = 1 / (1 + q1**2)
        a_dot = -2 * a**2 * q1 * q1_dot
        return solved(
            derivatives, [a * q1, 0, 0.5 - a, a_dot * q1 + a * q1_dot, a * q2_dot, -a_dot], 2
        )[:3] @ [1, 2, 3]

    check(result, expected)


@f64_and_wgpu
@pytest.mark.parametrize("seed", [0, 2**32 - 1])
def test_cart_pole_under_sampled_lqr_and_noise(engine, seed):
    axes = {"x": "phi=150deg:200deg", "y": "phi_dot=-1:1"}
    result = pendula.load("cart-pole", seed=seed).map(
        size=2, time=1, measure="value:phi_dot", **axes, **engine
    )
    tolerance = 1e-9 if engine["precision"] == "f64" else 1e-4
    check(result, lambda phi, w: cart_pole((0, phi, 0, w), 200, seed=seed)[3], tolerance)


@f64_and_wgpu
def test_cart_pole_over_delay_and_noise(engine):
    axes = {"x": "delay=0:0.04", "y": "noise=0:0.1"}  # delays of a half to three and a half samples
    result = pendula.load("cart-pole").map(
        size=(4, 2), time=0.5, measure="value:phi", **axes, **engine
    )
    check(
        result,
        lambda delay, noise: cart_pole((0, math.radians(170), 0, 0), 100, noise=noise, delay=delay)[
            1
        ],
    )


@f64_and_wgpu
def test_cart_bounces_off_an_end_stop_or_rests_against_it(engine):
    values = {"controller": "none", "noise": 0, "rail": 0.5, "force": 3}
    settings = {
        "size": 2,
        "x": "restitution=0.2:0.8",
        "y": "x_dot=1:3",
        "measure": "value:x",
        **engine,
    }
    lab = pendula.load("cart-pole", phi=0, **values)
    check(
        lab.map(time=0.5, dt=0.005, **settings),
        lambda e, v: cart_pole((0, 0, v, 0), 100, restitution=e, **values)[0],
    )
    check(lab.set(force=30).map(time=5, **settings), lambda e, v: 0.5, tolerance=1e-3)
