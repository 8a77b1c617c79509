import math
import pickle
import re

import numpy as np
import pytest
import sympy as sp
import ziamath
from sympy.physics.mechanics import LagrangesMethod, dynamicsymbols

import pendula
from support.paths import CASES

t, x, x_dot, z, z_dot, m, g, l = sp.symbols("t x x_dot z z_dot m g l")


def assert_equal(found, expected):
    assert sp.simplify(sp.Matrix(found) - sp.Matrix(expected)).is_zero_matrix


def function_of(equations, *expressions):
    """Of a row of a run."""
    names = [
        t,
        *equations.coordinates,
        *(equations.momenta or equations.rates),
        *equations.multipliers,
    ]
    names = [
        *(each for each in names if each not in equations.accelerations),
        *equations.parameters,
    ]
    function = sp.lambdify(names, expressions, cse=lambda found: (equations.parts.items(), found))
    return lambda row: function(
        *(row.get(each.name, equations.parameters.get(each)) for each in names)
    )


def test_they_are_those_of_sympys_own_lagranges_method():
    a, b = q = dynamicsymbols("theta1 theta2")
    m1, m2, l1, l2, friction = sp.symbols("m1 m2 l1 l2 friction1")
    upper = l1 * sp.Matrix([sp.sin(a), -sp.cos(a)])
    places = {m1: upper, m2: upper + l2 * sp.Matrix([sp.sin(b), -sp.cos(b)])}
    lagrangian = sum(mass * (r.diff(t).dot(r.diff(t)) / 2 - g * r[1]) for mass, r in places.items())
    (method := LagrangesMethod(lagrangian, q)).form_lagranges_equations()

    found = pendula.load("double-pendulum").equations()
    assert found.coordinates + found.rates == [*sp.symbols("theta1 theta2 theta1_dot theta2_dot")]
    plain = dict(zip([a.diff(t), b.diff(t), a, b], found.rates + found.coordinates, strict=True))
    points = {
        each: value
        for each, value in found.parameters.items()
        if each not in (m1, m2, l1, l2, g, friction)
    }
    points = {each: sp.Integer(value) for each, value in points.items()}
    assert_equal([found.lagrangian.subs(points)], [lagrangian.xreplace(plain)])
    assert_equal(found.mass.subs(points), method.mass_matrix.xreplace(plain))
    assert_equal(
        found.force.subs(points),
        method.forcing.xreplace(plain) - sp.Matrix([friction * found.rates[0], 0]),
    )


def test_numbers_keep_every_digit():
    k = math.e / 7
    force = pendula.build(["x"], {}, lagrangian=x_dot**2 / 3 + k * x).equations().force[0]
    assert float(force) == sp.lambdify([], force)() == k


def test_numbers_are_shown_without_their_rounding_errors():
    found = pendula.build(["x"], {}, lagrangian="x_dot^2/2 + 0.018^2*x").equations()
    assert (str(found).splitlines()[1], found.latex().splitlines()[2]) == (
        "x_ddot = 0.000324",
        r"& \ddot{x} = 0.000324",
    )


def test_choices_are_sympys_own_functions():
    push = "if(x > 1 and t <= 2, 3, -x) + 5*(t > 1) + max(x, 0) + min(x, t) + sign(x_dot) + Heaviside(x) + mod(x, 2)"
    lab = pendula.build(
        ["x"], {}, lagrangian="x_dot^2/2 - max(-x, 0)^1.5 - abs(x - 2)", forces={"x": push}
    )
    force = lab.equations().force[0]
    assert {sp.Piecewise, sp.Max, sp.Min, sp.sign, sp.Heaviside} <= {
        each.func for each in sp.preorder_traversal(force)
    }
    for time, place, rate in [(0.5, 1.5, -1), (2, 2.5, 1), (3, 1.5, 1), (1.5, -0.25, 0)]:
        expected = (
            (3 if place > 1 and time <= 2 else -place)
            + 5 * (time > 1)
            + max(place, 0)
            + min(place, time)
        )
        expected += (
            np.sign(rate)
            + (place > 0)
            + place % 2
            + 1.5 * max(-place, 0) ** 0.5
            - np.sign(place - 2)
        )
        assert float(force.subs({t: time, x: place, x_dot: rate})) == pytest.approx(
            expected, abs=1e-14
        )
        with np.errstate(divide="ignore"):
            assert sp.lambdify([t, x, x_dot], force)(time, place, rate) == pytest.approx(
                expected, abs=1e-14
            )


def test_constraints_and_contacts_push_through_their_multipliers():
    found = pendula.build(
        ["x", "z"], {"m": 1, "g": 9.81, "l": 1, "x": 1}, bodies=[{"mass": "m", "position": ["x", 0, "z"]}],
        constraints={"rod": "sqrt(x^2 + z^2) - l"}, contacts={"wall": {"gap": "2*x + 1"}},
    ).equations()  # fmt: skip
    rod, wall, r = *sp.symbols("lambda_rod lambda_wall"), sp.sqrt(x**2 + z**2)
    assert (found.multipliers, found.constraints, found.contacts) == (
        [rod, wall],
        {"rod": r - l},
        {"wall": 2 * x + 1},
    )
    assert (found.mass, found.parameters) == (m * sp.eye(2), {m: 1, g: 9.81, l: 1})
    assert_equal(found.force, [rod * x / r + 2 * wall, rod * z / r - m * g])


def test_a_hamiltonian_and_a_first_order_system_give_their_slopes():
    p = sp.Symbol("p")
    found = pendula.build([x], {m: 2}, hamiltonian=p**2 / (2 * m) + x**4, momenta=[p]).equations()
    assert (found.lagrangian, found.hamiltonian, found.momenta) == (
        None,
        p**2 / (2 * m) + x**4,
        [p],
    )
    assert str(found).splitlines()[1:] == ["x_dot = p/m", "p_dot = -4*x**3"]
    found = pendula.build([x, z], {}, derivatives={x: z, z: -x * z}).equations()
    assert (found.mass, [*found.accelerations], [*found.force]) == (
        sp.eye(2),
        [x_dot, z_dot],
        [z, -x * z],
    )


def test_a_free_body_obeys_eulers_equations():
    body = {"name": "b", "mass": 1, "rotation": "free", "inertia": [2, 3, 4]}
    found = pendula.build([], {}, bodies=[body]).equations()
    spin, (w, *axis) = sp.Matrix(found.rates), found.coordinates
    assert found.mass == sp.diag(2, 3, 4)
    assert_equal(found.force, (found.mass * spin).cross(spin))
    assert_equal(2 * found.kinematics, [-spin.dot(axis), *(w * spin + sp.Matrix(axis).cross(spin))])


@pytest.mark.parametrize("chart", ["stereographic", "angles"])
def test_charts_give_way_to_the_coordinates_of_the_values(chart):
    found = pendula.load("spherical-pendulum", chart=chart, m=2, r=3).equations()
    row = {"t": 0, "q1": 0.3, "q2": -2.5, "q1_dot": 0.7, "q2_dot": 0.2}
    assert function_of(found, found.mass)(row)[0] == pytest.approx(
        2 * (2 * 3 / (1 + 0.3**2 + 2.5**2)) ** 2 * np.eye(2)
    )


def test_small_angles_are_linear():
    found = pendula.load("driven-pendulum", a=0, run={"small_angle": True}).equations()
    assert sp.diff(found.force[0], found.coordinates[0]).subs(found.parameters) == pytest.approx(-1)


def test_a_rest_at_pi_leaves_no_rounding_error():
    found = pendula.load("cart-pole", run={"small_angle": True}).equations()
    phi, m2, torque = sp.symbols("phi m2 torque")
    assert_equal([found.force[1]], [m2 * g * l * (phi - sp.pi) + torque])


@pytest.mark.parametrize(
    "control",
    [
        {},
        {
            "controller": "lqr",
            "lqr_q": np.eye(2),
            "lqr_r": sp.eye(2),
            "delay": 0.02,
            "force_limit": 1,
        },
        {"controller": "formula", "control_formula": [-x, -x_dot]},
    ],
)
def test_inputs_are_plain_symbols_whatever_sets_them(control):
    u, v = sp.symbols("u v")
    lab = pendula.build(
        [x], control, lagrangian=x_dot**2 / 2 + x**2, inputs=[u, v], forces={x: u + 3 * v}
    )
    found = lab.equations()
    assert (found.inputs, [*found.force], found.parameters) == (
        [u, v],
        [2 * x + u + 3 * v],
        {u: 0, v: 0},
    )


def test_a_users_name_wins():
    found = pendula.build(["x"], {"x_ddot": 2}, lagrangian="x_dot^2/2 + x_ddot*x").equations()
    assert str(found).splitlines()[1] == "x_ddot_ = x_ddot"


SKATE = {
    "coordinates": ["x", "y", "a"], "values": {"x_dot": 1, "a_dot": 2},
    "lagrangian": "(x_dot^2 + y_dot^2 + a_dot^2)/2 - y", "constraints": {"blade": "x_dot*sin(a) - y_dot*cos(a)"},
}  # fmt: skip


@pytest.mark.parametrize(
    "make", [lambda: pendula.build(**SKATE), lambda: pendula.load("landscape", surface="abs(x)")]
)
def test_a_run_obeys_them(make):
    lab, h = make(), 1e-5
    found, path = lab.equations(), lab.run(times=[0.1 - h, 0.1, 0.1 + h])
    mass, force = function_of(found, found.mass, found.force)(
        {name: column[1] for name, column in path.items()}
    )
    accelerations = [(path[each.name][2] - path[each.name][0]) / (2 * h) for each in found.rates]
    assert mass @ accelerations == pytest.approx(force.ravel(), abs=1e-6)
    assert "#" not in str(found) + found.latex()


def test_a_large_system_has_named_parts():
    depth = 16
    parts = {"a0": "x", **{f"a{i + 1}": f"sin(a{i})*cos(a{i} + x) + a{i}/3" for i in range(depth)}}
    found = pendula.build(["x"], {}, define=parts, lagrangian=f"x_dot^2/2 + a{depth}").equations()
    a, slope = 0.4, 1.0
    for _ in range(depth):
        by_a, by_x = math.cos(2 * a + 0.4) + 1 / 3, -math.sin(a) * math.sin(a + 0.4)
        a, slope = math.sin(a) * math.cos(a + 0.4) + a / 3, by_a * slope + by_x
    assert function_of(found, found.force[0])({"t": 0, "x": 0.4, "x_dot": 0})[0] == pytest.approx(
        slope
    )
    assert found._repr_latex_() is None
    assert "too long" in repr(found)
    assert f"\n{next(iter(found.parts))} = " in str(found)


def test_one_that_sympy_would_take_too_long_over_is_refused():
    many = " + ".join(f"(x > {i})" for i in range(30))
    with pytest.raises(pendula.InputError, match="too large"):
        pendula.build(
            ["x"], {}, lagrangian="x_dot^2/2", forces={"x": f"if({many} > x_dot, 1, x)"}
        ).equations()


@pytest.mark.parametrize("source", ["cart-pole", "falling-ladder", "tennis-racket", "kepler"])
def test_they_can_be_typeset_and_pickled(source):
    found = pendula.load(source).equations()
    assert pickle.loads(pickle.dumps(found)).latex() == found.latex()
    assert found._repr_latex_().count("$") == 2
    for row in found.latex().splitlines()[1:-1]:
        mathml = ziamath.Latex(re.sub(r"^& |\\\\(\[1ex\])?$", "", row)).mathmlstr()
        assert "\\" not in mathml  # a command that it does not know is left as it is


def test_the_command(cli):
    assert cli("equations", "driven-pendulum").stdout.splitlines() == [
        "L = g*l*m*cos(theta) + l**2*m*theta_dot**2/2",
        "l**2*m*theta_ddot = a*cos(t*w) - b*theta_dot - g*l*m*sin(theta)",
    ]
    latex = cli("equations", "chain", "--set", "links=2", "--latex").stdout
    assert latex.startswith("\\begin{aligned}\n& L =")
    assert (r"\ddot{\theta}_{2}" in latex, r"\theta}_{3}" in latex) == (True, False)


def test_each_face_of_a_corner_has_a_plain_symbol():
    found = pendula.load(CASES / "corner.toml").equations()
    assert [*map(str, found.multipliers)] == ["lambda_box_1", "lambda_box_2"]
    assert "x_ddot = -lambda_box_2" in str(found)
