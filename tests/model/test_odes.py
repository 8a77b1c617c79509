"""`equations`: ODEs as a book prints them."""

import math

import numpy as np
import pytest
import sympy as sp

import pendula
from pendula import InputError
from pendula.algebra.graph import evaluate
from pendula.analysis.section import Section, section_axes
from pendula.dynamics.derivation import derive
from pendula.dynamics.latex import equation_lines
from pendula.experiment.document import parse
from pendula.experiment.editing import error_span
from pendula.experiment.experiment import Experiment
from pendula.simulation.placing import placed

DOUBLE_PENDULUM = [
    "(m1 + m2)*l1*a'' + m2*l2*b''*cos(a - b) + m2*l2*b'^2*sin(a - b) + (m1 + m2)*g*sin(a) = 0",
    "l2*b'' + l1*a''*cos(a - b) - l1*a'^2*sin(a - b) + g*sin(b) = 0",
]


def rates(equations, values, **table):
    """Give d/dt of each variable at the start, by name."""
    experiment = Experiment.typed({"equations": equations, **table}, values)
    rhs = derive(experiment.system).rhs
    found = evaluate(rhs.values(), {"t": 0.25, **experiment.numbers})
    return {x.name: float(rate) for x, rate in zip(rhs, found, strict=True)}


@pytest.mark.parametrize(
    "text",
    [
        "m*x'' + c*x' + k*x = 0",
        "m*x'' = -k*x - c*x'",
        "-k*x = c*x′ + m*x″",
        'm x" + c x’ + k x',
        "m*ẍ + c*ẋ + k*x == 0",
        "m*x\u0308 + c*x\u0307 + k*x = 0",
        "x_ddot + c/m*x_dot = -k/m*x",
        "m*d2x/dt2 + c*dx/dt + k*x = 0",
        "m d^2x/dt^2 + c dx/dt + k x = 0",
        "m·d²x/dt² + c·(dx(t)/dt) + k·x = 0",
        "m*x''(t) + c*x(t)' + k*x(t) = 0",
        "m*Derivative(x(t), (t, 2)) + c*diff(x, t) + k*x = 0",
        "diff(x, t, t) + diff(x(t), t, 2) + 3e0x_dot = -5x",
    ],
)
def test_each_notation_gives_the_same_motion(text):
    found = rates(text, {"m": 2, "c": 3, "k": 5, "x": 7, "x_dot": 11})
    assert found == {"x": 11, "x_dot": pytest.approx(-(3 * 11 + 5 * 7) / 2)}


def test_accents_and_endings_in_the_users_own_names_are_no_derivatives():
    found = rates("θ\u0308₁ = -Länge*θ₁ + a_dot", {"Länge": 2, "θ1": 3, "a_dot": 1})
    assert found["θ1_dot"] == -5


def test_coupled_equations_match_the_lagrangian():
    lagrangian = (
        "(m1 + m2)*l1^2*a_dot^2/2 + m2*l2^2*b_dot^2/2 + m2*l1*l2*a_dot*b_dot*cos(a - b)"
        " + (m1 + m2)*g*l1*cos(a) + m2*g*l2*cos(b)"
    )
    values = {"m1": 1.3, "m2": 0.7, "l1": 0.9, "l2": 1.4, "g": 9.81}
    states = np.random.default_rng(1).uniform(-3, 3, (4, 50))
    point = values | dict(zip(["a", "b", "a_dot", "b_dot"], states, strict=True))
    tables = [{"equations": DOUBLE_PENDULUM}, {"coordinates": ["a", "b"], "lagrangian": lagrangian}]
    found, expected = (
        evaluate(derive(Experiment.typed(table, values).system).rhs.values(), point)
        for table in tables
    )
    assert np.allclose(found, expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("angle", [0, 0.4, math.pi / 2])
def test_no_equation_need_hold_any_one_derivative_at_all_times(angle):
    equations = [
        "sin(a)*x' + cos(a)*y' + z' = 1",
        "1e-9*(cos(a)*x' - sin(a)*y' + 2*z') = 2e-9",
        "w' = x' + y'",
        "x' + y' + 4*z' = 3",
    ]
    sin = math.sin(angle)
    cos = math.cos(angle)
    x, y, z = np.linalg.solve([[sin, cos, 1], [cos, -sin, 2], [1, 1, 4]], [1, 2, 3])
    assert rates(equations, {"a": angle}) == pytest.approx({"x": x, "y": y, "z": z, "w": x + y})


def test_orders_may_be_mixed_and_equations_come_in_any_order():
    equations = ["L*i' + K*a' = u", "J*a'' = K*i"]
    values = {"L": 2, "K": 3, "J": 4, "u": 1, "i": 5, "a_dot": 7}
    found = rates(equations, values, coordinates=["a", "i"])
    assert list(found.items()) == [("a", 7), ("i", -10), ("a_dot", 3.75)]

    experiment = Experiment.typed({"equations": equations}, values)
    assert section_axes(experiment, Section("a", 0)) == ("i", "a_dot")
    dragged = placed(experiment, np.array([1.0, 2.0]), np.array([3.0, 4.0]))
    assert dict(dragged.start) == {"i": 1, "a": 2, "a_dot": 4}
    assert equation_lines(experiment.system)[1][0].split() == [r"J", r"\ddot{a}", r"=", r"K", r"i"]


def test_one_text_may_have_an_equation_on_each_line_or_one_that_is_wrapped():
    assert rates("x' = 1\n\ny' = 2\n", {}) == {"x": 1, "y": 2}
    assert rates("x' = 1\n + 2*(t >= 0)", {}) == {"x": 3}


def test_a_defined_motion_has_derivatives():
    found = rates("z'' + y' = -y''", {}, define={"y": "sin(2*t)"})
    assert found["z_dot"] == pytest.approx(4 * math.sin(0.5) - 2 * math.cos(0.5))


def test_equations_can_be_repeated():
    ends = {"x0": 0, "x4": 0}
    found = rates("x[i]'' = x[i-1] - 2*x[i] + x[i+1], i = 1..3", {"x1": 1}, define=ends)
    assert [found[f"x{i}_dot"] for i in (1, 2, 3)] == [-2, 1, 0]


def test_sympy_equations_go_in_and_come_out():
    t, m, k, x_ddot = sp.symbols("t m k x_ddot")
    x = sp.Function("x")(t)
    lab = pendula.build(equations=sp.Eq(-k * x, m * x.diff(t, 2)), values={m: 2, k: 8})
    found = lab.equations()
    assert list(found.mass * found.accelerations) == [m * x_ddot]
    assert list(found.force) == [-k * sp.Symbol("x")]
    assert r"m \ddot{x} = - k x" in found.latex()


@pytest.mark.parametrize(
    ("equations", "message", "marked"),
    [
        (["x''^2 = x"], "not linear in x''", "x''^2 = x"),
        (["x' = sign(x') - x"], "not linear in x'", "x' = sign(x') - x"),
        (["x'' = 1", "x''*y' = 1"], "not linear in", "x''*y' = 1"),
        (["x''' = -x"], "order 3", "x'''"),
        (["x'' = y'"], "there is 1, .* x and y", "equations"),
        (["x' = 1", "y = x^2"], "there are 2, .*define", "equations"),
        (["x = 1"], "need a derivative", "equations"),
        (["x'' + y'' = 0", "x' = y"], "none of the highest", "x' = y"),
        (["x' = 1", "2*x' = 3", "y' + z' = 0"], "none is left to decide [yz]'", "equations"),
        (["x' + y' = 0", "2*x' + 2*y' = 1"], "singular, and do not decide x' and y'", "equations"),
        (["zero*x'' = -x"], "with 'zero' at 0", "equations"),
        (["t*x'' + 2*x' = -t*x"], "at the start, where t = 0", "equations"),
        (["mx'' = -x"], r"write m\*x''", "mx''"),
        (["mẍ = -x"], r"write m\*x''", "mẍ"),
        (["dx/dt^2 = -x"], "two ways", "dx/dt^2"),
        (["x'' = 1/dx/dt"], "two ways", "dx/dt"),
        (["(m*x')' = -x"], "A prime must follow a name", "'"),
        (["x' = y; y' = -x", "0 = 0"], "its own quotes", ";"),
        (["x'' = -q*x"], "Unknown name 'q'", "q"),
        (["x'' = -ramp''"], "could be infinite", "ramp"),
    ],
)
def test_what_cannot_be_solved_is_refused_at_its_place(equations, message, marked):
    listed = ", ".join(f'"{text}"' for text in equations)
    text = (
        f'[system]\nequations = [{listed}]\ndefine = {{ ramp = "max(t, 1)" }}\n'
        "[values]\nm = 1\nzero = 0\n"
    )
    with pytest.raises(InputError, match=message) as refusal:
        assert parse(text).numbers
    span = error_span(text, refusal.value)
    assert text[span.start : span.stop] == marked


def test_van_der_pol_has_its_known_period_and_a_rate_like_any_other():
    lab = pendula.build(
        equations=["x'' - mu*(1 - x^2)*x' + x = 0"], values={"mu": 1, "x": 2}, units={"x": "V"}
    )
    crossings = lab.section(80)
    assert np.diff(crossings["t"])[-1] == pytest.approx(6.6632868593, abs=1e-7)
    assert lab._experiment.declared["x_dot"].unit == "V/s"


def test_modes_and_inputs_are_those_of_the_mechanism():
    lab = pendula.build(equations="m*x'' + k*x = u", values={"m": 2, "k": 18}, inputs=["u"])
    for on in ("u", "x"):
        model = lab.linearize(input=on)
        assert model["frequencies"] == pytest.approx([3])
        assert model["degrees_of_freedom"] == 1
        assert np.ravel(model["B"]).tolist() == [0, 0.5]


def test_dry_friction_sticks_with_no_acceleration():
    # Each half swing loses 2·0.3 of its reach: 1, -0.4, and then -0.2, where it stays.
    lab = pendula.build(
        equations="x'' + x + 0.3*sign(x') = 0", values={"x": 1}, columns={"a": "-2*x_ddot"}
    )
    table = lab.run(8, every=1)
    assert table["a"][1] == pytest.approx(2 * 0.7 * math.cos(1))
    assert table["x"][-1] == pytest.approx(-0.2)
    assert table["a"][-1] == 0
