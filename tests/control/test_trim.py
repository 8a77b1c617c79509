"""Targets that take a steady input."""

import math
import warnings

import numpy as np
import pytest
from scipy.linalg import solve_continuous_are

import pendula
from pendula import PendulaWarning
from support.paths import DATA

G = 9.81


def arm(**values):
    system = {
        "lagrangian": "a_dot^2/2 + 9.81*cos(a)",
        "angles": ["a"],
        "inputs": ["u"],
        "forces": {"a": "u"},
    }
    return pendula.build(["a"], {"a": 3, "controller": "lqr", **values}, **system)


def craft(**values):
    forces = {"x": "-(f1 + f2)*sin(a)", "z": "(f1 + f2)*cos(a)", "a": "0.2*(f1 - f2)"}
    lagrangian = "m*(x_dot^2 + z_dot^2)/2 + 0.05*a_dot^2 - m*9.81*z"
    values = {"m": 0.5, "z": 1, "a": 0.3, "controller": "lqr", **values}
    return pendula.build(
        ["x", "z", "a"],
        values,
        angles=["a"],
        inputs=["f1", "f2"],
        forces=forces,
        lagrangian=lagrangian,
    )


@pytest.mark.parametrize(("angle", "bias"), [(1, 0), (1.8, 0), (-2.5, 3)])
def test_an_arm_is_held_out(angle, bias):
    with warnings.catch_warnings(action="error"):
        path = arm(lqr_target={"a": angle}, u=bias, a=angle + 0.1).run(40)
    a = [[0, 1], [-G * math.cos(angle), 0]]
    gain = solve_continuous_are(a, [[0], [1]], np.eye(2), [[1]])[1]
    assert path["u"][0] == pytest.approx(G * math.sin(angle) - 0.1 * gain[0])
    assert (path["a"][-1], path["u"][-1]) == pytest.approx((angle, G * math.sin(angle)))


@pytest.mark.parametrize("values", [{}, {"f1": 2.45, "f2": 2.45}, {"m": 0.6, "f1": 1}])
def test_a_craft_hovers_where_it_starts(values):
    end = {name: column[-1] for name, column in craft(**values).run(30).items()}
    half = values.get("m", 0.5) * G / 2
    assert [end[name] for name in ("x", "z", "a", "f1", "f2")] == pytest.approx(
        [0, 1, 0, half, half], abs=1e-6
    )


def test_a_map_over_the_mass_keeps_the_steady_thrust():
    found = craft(a=0).map(
        size=(2, 1), x="m=0.45:0.65", y="x=-1:1", time=30, measure="value:z", precision="f64"
    )
    # Each rotor's gain on z is √½.
    assert found.values[0] == pytest.approx([1, 1 - 0.1 * G / 2**0.5], abs=1e-5)


def test_a_magnet_finds_its_current():
    derivatives = {"gap": "v", "v": "9.81 - 1e-3*i^2/gap^2"}
    values = {"gap": 0.0102, "controller": "lqr", "lqr_target": "gap=0.01", "sample_time": 1e-3}
    path = pendula.build(["gap", "v"], values, derivatives=derivatives, inputs=["i"]).run(2)
    assert (path["gap"][-1], abs(path["i"][-1])) == pytest.approx((0.01, (G / 10) ** 0.5))


def test_a_named_coordinate_is_held_and_the_constraints_move_the_others():
    system = {
        "bodies": [{"mass": 1, "position": ["x", 0, "z"]}],
        "constraints": {"rod": "x^2 + z^2 - 1"},
    }
    values = {"g": G, "z": 1, "controller": "lqr", "lqr_target": "x=0.6"}
    path = pendula.build(
        ["x", "z"], values, inputs=["u"], forces={"x": "u*z", "z": "-u*x"}, **system
    ).run(15)
    assert (path["x"][-1], path["z"][-1], path["u"][-1]) == pytest.approx((0.6, 0.8, -0.6 * G))


@pytest.mark.parametrize("source", ["cart-pole", DATA / "systems" / "cart-pole.toml"])
def test_a_target_that_cannot_be_held_is_pointed_out(source):
    with pytest.warns(PendulaWarning, match="nearest equilibrium, with phi = 3.14159"):
        pendula.load(source, lqr_target="x=1, phi=150deg")
    with warnings.catch_warnings(action="error"):
        pendula.load(source, lqr_target="x=1, phi=3.14")


def test_a_steady_command_past_the_limit_is_pointed_out():
    with pytest.warns(PendulaWarning, match="9.81, which is past force_limit"):
        arm(lqr_target="a=90deg", force_limit=5)
