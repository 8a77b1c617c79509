"""Hamiltonians, first-order systems, named parts and further columns."""

import math

import numpy as np
import pytest
from PIL import Image
from scipy.integrate import solve_ivp

import pendula
from pendula.dynamics.latex import equation_lines, lagrangian_lines

LORENZ = {"derivatives": {"x": "s*(y - x)", "y": "x*(r - z) - y", "z": "x(t)*y - b*z"}}
PENDULUM = {
    "hamiltonian": "p^2/(2*m) + m*g*(1 - cos(theta))",
    "momenta": ["p"],
    "angles": ["theta"],
}


@pytest.fixture
def lorenz():
    return pendula.build(
        list("xyz"), {"s": 10, "r": 28, "b": "8/3", "x": 1, "y": 1, "z": 20}, **LORENZ
    )


@pytest.fixture
def pendulum():
    return pendula.build(["theta"], {"m": 2, "g": 9.81, "theta": 2, "p": 1}, **PENDULUM)


def lorenz_by_scipy(start, time, **more):
    def rhs(t, state):
        x, y, z = state
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    return solve_ivp(rhs, (0, time), start, "DOP853", rtol=1e-13, atol=1e-13, **more)


@pytest.mark.parametrize("integrator", ["dop853", "gauss"])
def test_a_first_order_system_has_no_rates_and_no_energy(lorenz, integrator):
    path = lorenz.run(3, 1, integrator=integrator)
    assert list(path) == ["t", "x", "y", "z"]
    assert [path[name][-1] for name in "xyz"] == pytest.approx(
        lorenz_by_scipy([1, 1, 20], 3).y[:, -1], abs=1e-8
    )


def test_its_instruments(lorenz):
    sprotts_exponents = [0.906, 0, -14.572]
    assert lorenz.lyapunov(1000)["exponents"] == pytest.approx(sprotts_exponents, abs=0.02)
    assert lorenz.linearize()["equilibrium"] == pytest.approx([72**0.5, 72**0.5, 27])

    def rising(t, state):
        return state[2] - 27

    rising.direction = 1
    assert lorenz.section(8, "z=27")["t"] == pytest.approx(
        lorenz_by_scipy([1, 1, 20], 8, events=rising).t_events[0]
    )
    found = lorenz.map(size=2, time=1, x="x=1:3", y="y=1:3", measure="value:z", tolerance=1e-10)
    assert found.values[0, 1] == pytest.approx(lorenz_by_scipy([2.5, 1.5, 20], 1).y[2, -1])
    with pytest.raises(pendula.InputError, match="no energy"):
        lorenz.map(size=2, measure="energy-error")


@pytest.mark.parametrize("integrator", ["dop853", "gauss"])
def test_a_hamiltonian_moves_as_its_lagrangian_does(pendulum, integrator):
    path = pendulum.run(5, 1, integrator=integrator)
    same = pendula.load("chain", links=1, theta1=2, theta1_dot=0.5)
    assert list(path) == ["t", "theta", "p", "energy"]
    assert path["p"] == pytest.approx(2 * same.run(5, 1)["theta1_dot"], abs=1e-9)
    assert path["energy"] == pytest.approx(0.25 + 2 * 9.81 * (1 - math.cos(2)), abs=1e-9)


def test_a_hamiltonian_has_instruments_friction_and_maps(pendulum):
    assert pendulum.set(theta=0.3).linearize()["frequencies"] == pytest.approx([9.81**0.5])
    flips = pendulum.map(size=12, time=9, x="theta=-3:3", y="p=-16:16")
    can_flip = flips.y[:, None] ** 2 / 4 - 2 * 9.81 * np.cos(flips.x) > 2 * 9.81
    assert (np.isfinite(flips.values) == can_flip).all()
    damped = pendula.build(
        ["q"], {"q": 1}, hamiltonian="(p_q^2 + q^2)/2", dissipation="0.1*q_dot^2/2"
    )
    assert damped.lyapunov(200)["exponents"] == pytest.approx([-0.05, -0.05], abs=0.002)
    assert damped.run(20).energy_drift < 1e-11


@pytest.mark.parametrize("form", ["lorenz", "pendulum"])
def test_each_form_is_saved_drawn_and_typeset(form, request, cli, tmp_path):
    lab = request.getfixturevalue(form)
    file = tmp_path / "a.toml"
    lab.run(1).end.save(file)
    first_variable = next(iter(lab._experiment.start))
    assert pendula.load(file).run(2)[first_variable][-1] == list(lab.run(2).values())[1][-1]
    for command in (["shot", "--time", 5], ["section", "--time", 30, "--orbits", 3]):
        outcome = cli(command[0], file, *command[1:], "--size", "320x240", "-o", tmp_path / "a.png")
        assert outcome.code == 0
        assert np.asarray(Image.open(tmp_path / "a.png")).std() > 2
    system = lab._experiment.system
    assert equation_lines(system)[0][0].strip().startswith(r"\dot{")
    first_letters = {"lorenz": [], "pendulum": ["H"]}
    assert [line[0] for line in lagrangian_lines(system, 80)] == first_letters[form]


def test_parts_serve_in_any_formula_and_columns_everywhere():
    parts = {"T": "m*(x1_dot^2 + z1_dot^2)/2", "x1": "l*sin(a)", "z1": "-l*cos(a)"}
    columns = {"height": "z1 + l", "stored": "energy - T"}
    lab = pendula.build(
        ["a"],
        {"m": 2, "l": 3, "k": 5, "a": 1},
        lagrangian="T - k*z1",
        define=parts,
        columns=columns,
    )
    path = lab.run(4, 1)
    same = pendula.load("chain", links=1, l1=3, g=2.5, theta1=1).run(4, 1)
    assert list(path) == ["t", "a", "a_dot", "energy", "height", "stored"]
    assert path["height"] == pytest.approx(3 - 3 * np.cos(same["theta1"]))
    assert path["stored"] == pytest.approx(-15 * np.cos(same["theta1"]))
    assert lab.section(20, "height=1")["height"] == pytest.approx([1] * 5)
    assert lab.run(9, until="x1 < 0")["height"][-1] == pytest.approx(0)
    found = lab.map(size=2, time=0, x="a=0:2", measure="value:height + x1")
    assert found.values[0] == pytest.approx(3 - 3 * np.cos(found.x) + 3 * np.sin(found.x))


@pytest.mark.parametrize("depth", [60, 175])
def test_parts_that_double_at_each_level_stay_small(depth):
    parts = {"d0": "x"} | {f"d{i + 1}": f"(d{i} + d{i})/2" for i in range(depth)}
    lab = pendula.build(
        ["x"], {"x": 1, "g": 1}, bodies=[{"position": ["x", "0", f"d{depth}"]}], define=parts
    )
    assert lab.run(2, 2)["x"][-1] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("system", "values", "words"),
    [
        (
            {"lagrangian": "x_dot^2 - a", "define": {"a": "b", "b": "x*a"}},
            {},
            "'a' is defined by itself",
        ),
        (
            {"lagrangian": "x_dot^2", "define": {"k": "1"}},
            {"k": 2},
            "define: 'k' is the name of a value",
        ),
        ({"lagrangian": "x_dot^2", "define": {"a": "y"}}, {}, "define: a: Unknown name 'y'"),
        ({"lagrangian": "T_dot", "define": {"T": "x_dot^2"}}, {}, "accelerations"),
        (
            {"lagrangian": "x_dot^2", "columns": {"x": "1"}},
            {},
            "columns: 'x' is the name of a value",
        ),
        ({"lagrangian": "x_dot^2", "columns": {"a,b": "1"}}, {}, "cannot be a name"),
        (
            {"lagrangian": "x_dot^2", "momenta": ["p"]},
            {},
            "momenta: they belong with a hamiltonian",
        ),
        ({"hamiltonian": "x_dot^2"}, {}, "written in 'p_x'"),
        ({"hamiltonian": "p^2", "momenta": ["p", "q"]}, {}, "one for each coordinate"),
        ({"hamiltonian": "p_x^2", "lagrangian": "x_dot^2"}, {}, "Remove lagrangian"),
        ({"hamiltonian": "p_x^2"}, {"x_dot": 1}, "Give its momentum, p_x"),
        ({"derivatives": {}}, {}, "'x' needs one"),
        ({"derivatives": {"x": "x_dot"}}, {}, "Unknown name 'x_dot'"),
        ({"derivatives": {"x": "1"}, "forces": {"x": "1"}}, {}, "Remove forces"),
    ],
)
def test_mistakes_are_named(system, values, words):
    with pytest.raises(pendula.InputError, match=words):
        pendula.build(["x"], values, **system)
