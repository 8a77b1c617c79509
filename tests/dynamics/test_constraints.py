"""Constraints never drift, their forces are the true ones, and their size and scale do not matter."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import pendula
from pendula.integrators.methods import METHODS
from pendula.simulation.run import Run
from support.paths import MECHANISMS

without_notices = pytest.mark.filterwarnings("error::pendula.PendulaWarning")

G = 9.81


def load(name, **values):
    return pendula.load(MECHANISMS / f"{name}.toml", **values)


def solved(rhs, start, times):
    return solve_ivp(rhs, (0, times[-1]), start, "DOP853", times, rtol=1e-13, atol=1e-13).y


def quaternion_residual(path, body):
    return sum(path[f"{body}_q{axis}"] ** 2 for axis in "wxyz") - 1


RESIDUALS = {
    "pendulum": lambda p: [np.hypot(p["x"], p["z"]) - 1, p["x"] * p["x_dot"] + p["z"] * p["z_dot"]],
    "spinning-hoop": lambda p: [
        p["x"] ** 2 + p["y"] ** 2 + p["z"] ** 2 - 1,
        p["y"] * np.cos(5 * p["t"]) - p["x"] * np.sin(5 * p["t"]),
    ],
    "rolling-disc": lambda p: [
        p["x_dot"] + 1j * p["y_dot"] - p["spin_dot"] * np.exp(1j * p["yaw"])
    ],
    "heavy-top": lambda p: [quaternion_residual(p, "top")],
    "turntable": lambda p: [quaternion_residual(p, "ball")],
    "four-bar-by-points": lambda p: [
        *(np.hypot(p[f"x{i + 1}"] - i, p[f"z{i + 1}"]) - 1 for i in (0, 1, 2)),
        *(np.hypot(p[f"x{i + 1}"] - p[f"x{i}"], p[f"z{i + 1}"] - p[f"z{i}"]) - 1 for i in (1, 2)),
    ],
}


@pytest.mark.parametrize("name", RESIDUALS)
@without_notices
def test_constraints_hold_for_a_thousand_seconds(name):
    path = load(name).run(1000, 0.037)
    assert np.abs(RESIDUALS[name](path)).max() < 1e-10
    assert path.energy_drift < 1e-8 * np.abs(path["energy"]).max()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["spinning-hoop", "rolling-disc"])
def test_every_method_holds_them_however_crude_its_steps(name, method):
    path = load(name).run(3, 0.0037, integrator=method, dt=0.01, tolerance=1e-3)
    assert np.abs(RESIDUALS[name](path)).max() < 1e-10


def test_a_rods_force_is_the_weight_along_it_less_the_centripetal_force():
    path = load("pendulum").run(10)
    squared_speed = 2 * G * (0.6 - path["z"])
    assert path["lambda_rod"] == pytest.approx(2 * (G * path["z"] - squared_speed), abs=1e-9)


def test_a_spinning_hoop_pushes_with_the_coriolis_force_and_its_work_is_accounted_for():
    path = load("spinning-hoop").run(10)
    angle, rate = solved(
        lambda t, y: (y[1], (25 * np.cos(y[0]) - G) * np.sin(y[0])), (np.arcsin(0.6), 0), path["t"]
    )
    assert path["z"] == pytest.approx(-np.cos(angle), abs=1e-9)
    assert path["lambda_plane"] == pytest.approx(2 * 2 * 5 * np.cos(angle) * rate, abs=1e-8)
    assert path["lambda_sphere"] == pytest.approx(
        -2 * (rate**2 + 25 * np.sin(angle) ** 2 + G * np.cos(angle)), abs=1e-8
    )
    assert np.ptp(path["energy"]) > 20
    assert path.energy_drift < 1e-9


def test_a_ball_on_a_turntable_circles_at_two_sevenths_of_its_rate():
    """That is 1 rad/s here, on a circle of radius 0.5 about (0.5, 0), and friction alone bends the path."""
    path = load("turntable").run(30)
    arm = 0.5 * np.exp(1j * path["t"])
    assert path["x"] + 1j * path["y"] == pytest.approx(0.5 + arm, abs=1e-9)
    assert path["lambda_along_x"] + 1j * path["lambda_along_y"] == pytest.approx(-3 * arm, abs=1e-9)
    assert np.ptp(path["energy"]) > 1
    assert path.energy_drift < 1e-9


def test_redundant_constraints_share_their_load():
    held = pendula.build(
        ["z"],
        {"g": G},
        bodies=[{"mass": 3, "position": [0, 0, "z"]}],
        constraints={"a": "z", "b": "z", "c": "z"},
    ).run(1)
    assert [held[f"lambda_{name}"][-1] for name in "abc"] == pytest.approx([G] * 3)


def test_a_coordinate_without_mass_may_be_driven():
    """A massless crank, turned at 2 rad/s, shakes a mass through a slot. The motor's torque is the power over that."""
    constraints = {"motor": "a - 2*t", "slot": "x - cos(a)"}
    bodies = [{"mass": 3, "position": ["x", 0, 0]}]
    path = pendula.build(
        ["a", "x"], {"x": 1, "a_dot": 2}, bodies=bodies, constraints=constraints
    ).run(5)
    assert path["lambda_slot"] == pytest.approx(-12 * np.cos(2 * path["t"]), abs=1e-9)
    assert path["lambda_motor"] == pytest.approx(6 * np.sin(4 * path["t"]), abs=1e-9)
    assert path.energy_drift < 1e-9


@pytest.mark.parametrize("mass", [1e9, 1, 1e-6, 1e-9])
@without_notices
def test_masses_may_be_very_unequal(mass):
    def places(angle):
        u = np.cos(angle)
        v = np.sin(angle)
        return np.array([u, v, u + np.sqrt(4 - v * v), v + np.sqrt(4 - u * u)])

    def rhs(t, state):
        """In the crank's angle, with derivatives from a small circle in the complex plane."""
        circle = 0.01 * np.exp(2j * np.pi * np.arange(8) / 8)
        first, second = (
            n * (places(state[0] + circle) / circle**n).mean(axis=1).real for n in (1, 2)
        )
        masses = np.array([mass, mass, 1, 1])
        accelerations = G * np.array([0, 1, 0, 1]) + second * state[1] ** 2
        return state[1], -(masses * first) @ accelerations / (masses @ first**2)

    path = load("knot", m=mass).run(3, 0.1)
    expected = places(solved(rhs, (np.arccos(0.6), 0), path["t"])[0])
    assert np.array([path[name] for name in "uvxz"]) == pytest.approx(expected, abs=1e-7)


def test_masses_that_are_too_unequal_are_refused():
    with pytest.raises(pendula.InputError, match="Type mass = 0"):
        load("knot", m=1e-13).run(0.1)


def test_a_singular_position_that_stops_a_run_is_named():
    """A crank is driven on past the angle at which its short rod stands upright."""
    constraints = {"motor": "a - t", "rod": "(x - cos(a))^2 + sin(a)^2 - 0.25"}
    locking = pendula.build(
        ["a", "x"], {"x": 1.5}, lagrangian="(a_dot^2 + x_dot^2)/2", constraints=constraints
    )
    with pytest.raises(pendula.Diverged, match="singular position") as stop:
        locking.run(1)
    assert stop.value.time == pytest.approx(np.pi / 6, abs=1e-5)
    with pytest.raises(pendula.Diverged, match=r"singular position.*Use dop853"):
        load("four-bar-by-points").run(1, integrator="gauss")


def chain_angles(count, times):
    """Of unit masses on unit rods, let go straight at 0.5 rad."""
    below = count - np.maximum.outer(np.arange(count), np.arange(count))

    def rhs(t, state):
        angles, rates = np.split(state, 2)
        between = np.subtract.outer(angles, angles)
        force = -(below * np.sin(between)) @ rates**2 - G * below.diagonal() * np.sin(angles)
        return [*rates, *np.linalg.solve(below * np.cos(between), force)]

    return solved(rhs, np.repeat([0.5, 0], count), times)[:count]


def chain(count, **keys):
    angles = [f"a{i}" for i in range(count)]
    ends = [(0, 0), *((f"b{i}_x", f"b{i}_z") for i in range(count))]
    bodies = [
        {"name": f"b{i}", "position": [f"{x} + sin({angle})", 0, f"{z} - cos({angle})"]}
        for i, (angle, (x, z)) in enumerate(zip(angles, ends, strict=False))
    ]
    return pendula.build(angles, {"g": G} | dict.fromkeys(angles, 0.5), bodies=bodies, **keys)


def test_a_chain_of_32_links():
    """Its far links move by less than their rounding at first, which must not shrink the steps."""
    times = np.linspace(0, 2, 5)
    path = Run(chain(32)._experiment).sample(times, max_steps=1000)
    assert np.array([path[f"a{i}"] for i in range(32)]) == pytest.approx(
        chain_angles(32, times), abs=1e-9
    )


@without_notices
def test_a_chain_of_16_bobs_and_16_constraints():
    places = [(f"x{i}", f"z{i}") for i in range(16)]
    start = {}
    for distance, (x, z) in enumerate(places, 1):
        start[x] = distance * np.sin(0.5)
        start[z] = distance * -np.cos(0.5)
    rods = {
        f"to_{x}": f"({x} - {u})^2 + ({z} - {v})^2 - 1"
        for (x, z), (u, v) in zip(places, [(0, 0), *places], strict=False)
    }
    bodies = [{"position": [x, 0, z]} for x, z in places]
    path = pendula.build(list(start), start | {"g": G}, bodies=bodies, constraints=rods).run(3, 0.5)
    expected = np.cumsum(np.sin(chain_angles(16, path["t"])), axis=0)
    assert np.array([path[x] for x, _ in places]) == pytest.approx(expected, abs=1e-9)


def test_a_chain_of_32_frames_is_admitted_with_sizes_that_do_not_double_at_each():
    link = {"position": [0, 0, -1], "centre": [0, 0, -0.5], "inertia": 0.1}
    bodies = [
        link | {"name": f"b{i}", "parent": f"b{i - 1}", "rotation": ["y", f"a{i}"]}
        for i in range(32)
    ]
    del bodies[0]["parent"]
    # Each link is 0.5 rad from plumb.
    zigzag = {"a0": 0.5} | {f"a{i}": (-1) ** i for i in range(1, 32)}
    floor = {"floor": f"b31_z + {1 + 31 * np.cos(0.5) - 0.01}"}
    with pytest.raises(pendula.InputError, match=r"its gap is -0\.01\b"):
        pendula.build(list(zigzag), zigzag | {"g": G}, bodies=bodies, contacts=floor)


def test_too_many_constraints_on_too_many_coordinates_are_refused_unstarted():
    with pytest.raises(pendula.InputError, match="too many constraints and contacts"):
        chain(32, constraints={f"c{i}": f"b{i}_x - b{i - 1}_x - sin(0.5)" for i in range(1, 32)})
