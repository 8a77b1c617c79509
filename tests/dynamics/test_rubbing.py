"""Dry friction in a plane sticks exactly when it is written as a force, or the run says why not."""

import math

import numpy as np
import pytest
import sympy
from scipy.integrate import solve_ivp

import pendula
from support.motion import assert_same_bits
from support.paths import CASES

G = 9.81
FREE = "(x_dot^2 + y_dot^2)/2"
SPEED = "hypot(x_dot, y_dot)"


def puck(**values):
    """Give a unit mass with a push of F along x and a friction of mu, sent along y at 1 m/s."""
    return pendula.load(CASES / "planar-friction.toml", **values)


def test_a_block_that_should_stay_does_not_move():
    path = puck(y_dot=0).run(1000, 500)
    assert not np.any([path[name] for name in ("x", "y", "x_dot", "y_dot")])


def test_a_block_curves_to_a_stop_and_stays():
    path = puck().run(1000, 250)
    assert path["x"][1:] == pytest.approx(2.9 / (4 * (3**2 - 2.9**2)), abs=1e-8)
    assert path["y"][1:] == pytest.approx(2 * 3 / (4 * 3**2 - 2.9**2), abs=1e-8)
    assert np.ptp(path["x"][1:]) < 1e-12
    assert path.energy_drift < 1e-10


def test_a_block_sent_across_a_slope_at_the_angle_of_friction_ends_at_half_its_speed():
    pull = G * math.sin(math.atan(0.3))
    path = puck(F=pull, mu=pull).run(20, 20)
    ending = [path[name][-1] for name in ("y", "x_dot", "y_dot")]
    assert ending == pytest.approx([0.236500317339, 0.5, 0], abs=1e-8)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"F": 4, "y_dot": 0}, [2, 0]),
        ({"F": 4, "x_dot": -7, "y_dot": 0}, [-3, 0]),
        ({"F": 1, "mu": 0}, [2, 2]),
        ({"F": 0, "mu": -1}, [0, 4]),
    ],
    ids=["breaks away", "turns back", "no friction", "thrust"],
)
def test_a_block_that_cannot_stick_slides(values, expected):
    path = puck(**values).run(2, 2)
    assert [path["x"][-1], path["y"][-1]] == pytest.approx(expected, abs=1e-10)


def test_a_stored_run_goes_on_alike(tmp_path):
    puck().run(1).end.save(tmp_path / "paused.toml")
    assert_same_bits(puck().run(20, 1), pendula.load(tmp_path / "paused.toml").run(20, 1))


def test_a_run_that_was_stored_without_modes_goes_on(tmp_path):
    state = (
        '"#step" = 0.1, "#drift" = 0, "#ledger" = 0.5, t = 1, x = 0, y = 0, x_dot = 0, y_dot = 1'
    )
    text = (CASES / "planar-friction.toml").read_text("utf-8")
    path = tmp_path / "older.toml"
    path.write_text(f"{text}[snapshot]\ntime = 1\nstate = {{ {state} }}\n", "utf-8")
    assert pendula.load(path).run(30, 30)["y"][-1] == pytest.approx(6 / (36 - 2.9**2), abs=1e-8)


def test_the_equations_and_the_right_hand_side_have_the_friction():
    x_dot, y_dot, push, mu = sympy.symbols("x_dot y_dot F mu")
    speed = sympy.sqrt(x_dot**2 + y_dot**2)
    assert list(puck().equations().force) == [push - mu * x_dot / speed, -mu * y_dot / speed]
    with pytest.warns(pendula.PendulaWarning, match="can stick"):
        rhs = puck().rhs()
    assert rhs(0, [0, 0, 3, 4]) == pytest.approx([3, 4, 2.9 - 1.8, -2.4])
    assert rhs(0, [0, 0, 0, 0]) == pytest.approx([0, 0, 2.9, 0])


def test_a_linear_model_and_a_regulator_leave_the_friction_out():
    """With unit weights, a free unit mass has the gains 1 and √3, so it can stick within 0.1 m."""
    lab = pendula.build(
        ["x", "y"],
        {"x": 1, "y": 1},
        lagrangian=FREE,
        inputs=["u", "v"],
        forces={"x": "u", "y": "v"},
        dissipation=f"0.1*{SPEED}",
    )
    with pytest.warns(pendula.PendulaWarning, match="dry friction"):
        assert np.array(lab.linearize()["A"]) == pytest.approx(np.eye(4, k=2))
    path = lab.set(controller="lqr", lqr_q=1, lqr_r=1, lqr_target={"x": 0, "y": 0}).run(50, 25)
    assert 0 < math.hypot(path["x"][-1], path["y"][-1]) < 0.1
    assert path["x"][1] == path["x"][2]


def test_drag_acts_beside_friction_on_a_rough_patch():
    """Beyond x = 1, dv/dt = -(2 + v²), so it stops after ln(1 + v²/2)/2. Before, there is drag."""
    dissipation = f"2*(x > 1)*{SPEED} + {SPEED}^3/3"
    values = {"x_dot": 6, "y_dot": 8}
    path = pendula.build(["x", "y"], values, lagrangian=FREE, dissipation=dissipation).run(100, 50)
    entry_speed = 10 * math.exp(-1 / 0.6)
    distance = 1 / 0.6 + math.log(1 + entry_speed**2 / 2) / 2
    assert path["y"][1:] == pytest.approx(0.8 * distance, abs=1e-9)
    assert not path["y_dot"][1:].any()


def test_a_coin_slips_on_a_turntable_at_the_static_limit():
    """The table speeds up at 1 rad/s², so at a radius of 1 m the coin needs sqrt(1 + t⁴) m/s²."""
    slip = "hypot(x_dot + t*y, y_dot - t*x)"
    dissipation = f"if({slip} == 0, 5, 3)*{slip}"
    path = pendula.build(["x", "y"], {"x": 1}, lagrangian=FREE, dissipation=dissipation).run(3, 1)
    assert path["x"][:3] == pytest.approx(np.cos([0, 0.5, 2]), abs=1e-10)

    def sliding(t, state):
        x, y, *velocity = state
        relative = np.array(velocity) - [-t * y, t * x]
        return [*velocity, *(-3 * relative / np.linalg.norm(relative))]

    # It is followed from a moment later, in which it slips against the force that it needed.
    start = 24**0.25
    place = np.exp(0.5j * start**2)
    needed = (1j - start**2) * place
    moment = 1e-7
    velocity = 1j * start * place
    state = [place + moment * velocity, velocity + moment * needed * 3 / 5]
    span = (start + moment, 3)
    end = solve_ivp(sliding, span, np.array(state).view(float), "DOP853", rtol=1e-12, atol=1e-14)
    assert [path["x"][-1], path["y"][-1]] == pytest.approx(end.y[:2, -1], abs=1e-8)


def test_a_block_stops_alike_in_any_units():
    for length, time in ((1e-6, 1), (1, 1e-6), (1e3, 1e6)):
        lab = puck(F=2 * length / time**2, mu=3 * length / time**2, y_dot=length / time)
        assert lab.run(9 * time, 9 * time)["x"][-1] == pytest.approx(0.1 * length, rel=1e-10, abs=0)


def test_stacked_pucks_slip_one_after_the_other():
    """The lower holds until t = 2. Both then move together, until the upper needs 1 N at t = 4."""
    lab = pendula.build(
        ["x", "y", "a", "b"],
        {},
        lagrangian=f"{FREE} + (a_dot^2 + b_dot^2)/2",
        forces={"x": "0.6*t", "y": "0.8*t"},
        dissipation=f"2*{SPEED} + hypot(a_dot - x_dot, b_dot - y_dot)",
    )
    path = lab.run(6, 1)
    together = np.clip(path["t"] - 2, 0, 2) ** 2 / 4
    apart = np.maximum(path["t"] - 4, 0)
    assert path["y_dot"] == pytest.approx(0.8 * (together + apart + apart**2 / 2), abs=1e-8)
    assert path["a_dot"] == pytest.approx(0.6 * (together + apart), abs=1e-8)


def test_friction_at_a_point_bears_what_the_joint_does_not():
    """The friction is along the bob's path, so the rod bears just the weight's part along itself."""
    bob = {"hinge": "a", "mass": 3, "centre": [0, 0, -2], "points": {"tip": [0, 0, -2]}}
    lab = pendula.build(
        [], {"g": G, "a": 0.5, "F": 20}, bodies=[bob], dissipation="F*hypot(tip_x_dot, tip_z_dot)"
    )
    held = lab.run(1, 0.5)
    assert held["a"] == pytest.approx(0.5, abs=1e-13)
    assert held["a_force"] == pytest.approx(3 * G * math.cos(0.5))
    path = lab.set(F=2).run(20, 0.25)
    assert not path["a_dot"][-1]
    assert path["a_force"] == pytest.approx(3 * (G * np.cos(path["a"]) + 2 * path["a_dot"] ** 2))


UNHELD = {
    "equations": {
        "equations": ["x'' = F - 3*x'/hypot(x', y')", "y'' = -3*y'/hypot(x', y')"],
    },
    "hamiltonian": {
        "coordinates": ["x", "y"],
        "hamiltonian": "(p_x^2 + p_y^2)/2 - F*x",
        "dissipation": f"3*{SPEED}",
    },
    "not against the slip": {
        "coordinates": ["x", "y"],
        "lagrangian": FREE,
        "forces": {"x": f"F - 3*x_dot/{SPEED}", "y": f"-5*y_dot/{SPEED}"},
    },
}


@pytest.mark.parametrize("form", UNHELD)
def test_friction_that_cannot_stick_slides_rightly_and_never_creeps(form):
    lab = pendula.build(values={"F": 4}, **UNHELD[form])
    speed = "p_x" if form == "hamiltonian" else "x_dot"
    assert lab.run(2, 2)["x"][-1] == pytest.approx(2, abs=1e-7)
    assert lab.set(**{speed: -7}).run(3, 3)["x"][-1] == pytest.approx(-1.5, abs=1e-7)
    assert not lab.set(F=0).run(2, 1)["x"].any()
    for start in (0, 1):
        with pytest.raises(pendula.Diverged, match="write the friction as a dissipation") as caught:
            lab.set(F=2, **{speed: start}).run(2)
        assert caught.value.time == pytest.approx(start, abs=1e-4)
