"""LQR in its sampled loop, ensembles of designs, and what `linearize` answers for."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import pendula
from pendula import Diverged, InputError
from support.paths import CASES

G = 9.81


def load(name, **values):
    return pendula.load(CASES / f"{name}.toml", **values)


def test_a_light_pendulum_gets_the_discrete_gain():
    held = expm(0.01 * np.array([[0, 1, 0], [G / 0.2, 0, 250], [0, 0, 0]]))
    a = held[:2, :2]
    b = held[:2, 2:]
    cost = np.eye(2)
    for _ in range(3000):  # Riccati's recursion
        gain = b.T @ cost @ a / (1 + b.T @ cost @ b)
        cost = np.eye(2) + a.T @ cost @ (a - b @ gain)
    lab = load("desk-pendulum")
    found = lab.linearize([1, 1])
    path = lab.run(15)
    assert (found["design"], found["gain"]) == ("discrete", pytest.approx(gain[0]))
    assert path["u"][0] == pytest.approx(gain[0, 0] * math.radians(5))
    assert path["theta"][-1] == pytest.approx(math.pi, abs=1e-7)


@pytest.mark.parametrize("delay", [0.004, 0.03, 0.125])
def test_it_holds_an_arm_out_through_a_delay(delay):
    lab = load("desk-pendulum", theta="100deg", lqr_target="theta=110deg", delay=delay)
    assert lab.run(20, 20)["theta"][-1] == pytest.approx(math.radians(110), abs=1e-6)


def test_a_loop_that_blows_up_stops_at_once_in_a_run_and_in_a_map():
    lab = load("desk-pendulum", controller="formula", control_formula="pi - theta - theta_dot")
    with pytest.raises(Diverged, match="blew up") as stop:
        lab.run(100)
    assert stop.value.time < 1
    found = lab.map(size=2, x="theta=3:3.2", y="theta_dot=-1:1", measure="value:theta")
    assert found.stats["diverged"] == 4


def test_an_ensembles_runs_each_get_the_design_that_they_would_alone():
    runs = load("one-design").ensemble(20, 20, a=np.linspace(0, 2 * np.pi, 9))
    assert runs["x"][:, -1] == pytest.approx(1, abs=1e-3)
    lab = load("desk-pendulum", lqr_target="theta=pi")
    for name, values in (("sample_time", [0.001, 0.002, 0.01]), ("delay", [0, 0.02, 0.1])):
        alone = [lab.set(**{name: value}).run(1, 1)["theta"][-1] for value in values]
        assert lab.ensemble(1, 1, **{name: values})["theta"][:, -1] == pytest.approx(
            alone, abs=1e-9
        )


def test_linearize_answers_for_the_target():
    assert load("arm").linearize([1, 1])["gain"][0] == pytest.approx(G + math.sqrt(G**2 + 1))
    held = load("arm", lqr_target="theta=60deg").linearize()
    assert held["inputs"] == pytest.approx({"u": G * math.sin(math.pi / 3)})
    assert held["frequencies"] == pytest.approx([math.sqrt(G / 2)])


@pytest.mark.parametrize("controller", ["lqr", "none"])
def test_a_drone_hovers(controller):
    assert [*load("drone", controller=controller).linearize()["inputs"].values()] == pytest.approx(
        [0.2 * G] * 4
    )


@pytest.mark.parametrize(
    ("theta", "w", "is_stable"), [(3, 60, True), (3, 30, False), (0, 6.26, False), (0, 9, True)]
)
def test_a_shaken_pivot_has_floquets_multipliers(theta, w, is_stable):
    lab = pendula.load("kapitza", theta=theta, w=w)
    a = lab.values["a"]
    l = lab.values["l"]
    equilibrium = round(theta / math.pi) * math.pi

    def variational(t, y):
        stiffness = math.cos(equilibrium) * (G - a * w * w * math.cos(w * t)) / l
        return [*y[2:], *(-stiffness * y[:2])]

    solution = solve_ivp(
        variational, (0, math.tau / w), [1, 0, 0, 1], "DOP853", rtol=1e-12, atol=1e-12
    )
    ends = solution.y[:, -1]
    found = lab.linearize()
    multipliers = np.sort_complex([complex(*pair) for pair in found["multipliers"]])
    assert multipliers == pytest.approx(
        np.sort_complex(np.linalg.eigvals(ends.reshape(2, 2))), abs=1e-8
    )
    assert (max(pole[0] for pole in found["poles"]) < 1e-6) == is_stable
    if w == 9:  # the frequency is the swing's own, and not one that the drive aliases
        assert found["frequencies"] == pytest.approx([math.sqrt(G / l)], rel=0.1)


def test_a_crease_has_no_linear_model_but_a_place_beside_it_has():
    ball = {"bodies": [{"position": ["x", 0, "z"]}], "contacts": {"v": "z - abs(x)"}}
    for lab in (
        pendula.load("landscape", surface="abs(x) + y^2"),
        pendula.build(["x", "z"], {"g": G, "z": 1}, **ball),
    ):
        with pytest.raises(InputError, match="at a crease"):
            lab.linearize()
    beside = pendula.load("landscape", surface="(abs(x) - 1)^2/2 + 2*y^2", x=1.1)
    assert beside.linearize()["frequencies"] == pytest.approx([G**0.5, 2 * G**0.5])


def test_linearize_answers_for_the_target_with_no_controller_too():
    flows = {"a": "u - sqrt(a)", "b": "sqrt(a) - 3*sqrt(b)"}
    tanks = pendula.build(
        ["a", "b"], {"a": 0.2, "b": 0.1, "lqr_target": "b=0.05"}, inputs=["u"], derivatives=flows
    )
    assert tanks.linearize()["equilibrium"] == pytest.approx([0.45, 0.05], rel=1e-7)


def test_a_magnet_holds_its_ball_exactly_at_the_target():
    derivatives = {"x": "v", "v": "9.81 - 1e-3*i^2/x^2", "i": "(u - 11*i)/0.4"}
    values = {"x": 0.0065, "controller": "lqr", "lqr_target": "x=0.003"}
    x, _, current = pendula.build(
        ["x", "v", "i"], values, inputs=["u"], derivatives=derivatives
    ).linearize()["equilibrium"]
    assert (x, abs(current)) == pytest.approx((0.003, 0.003 * 9810**0.5), rel=1e-6)


def test_a_closed_loop_under_a_parametric_drive_has_floquets_poles():
    system = {"lagrangian": "x_dot^2/2 - (1 - cos(2*t))*x^2/2", "forces": {"x": "u"}}
    found = pendula.build(["x"], {"x": 0.1}, inputs=["u"], **system).linearize(1, 100)

    def variational(t, y):
        return [
            *y[2:],
            *(-(1 - math.cos(2 * t) + found["gain"][0]) * y[:2] - found["gain"][1] * y[2:]),
        ]

    ends = solve_ivp(variational, (0, math.pi), [1, 0, 0, 1], "DOP853", rtol=1e-12, atol=1e-12).y[
        :, -1
    ]
    growths = np.log(np.abs(np.linalg.eigvals(ends.reshape(2, 2)))) / math.pi
    assert sorted(pole[0] for pole in found["closed_loop_poles"]) == pytest.approx(sorted(growths))
    assert growths.max() > 0.1


def test_a_discrete_design_under_a_parametric_drive_gives_no_averaged_poles():
    system = {"lagrangian": "x_dot^2/2 - (1 - cos(2*t))*x^2/2", "forces": {"x": "u"}}
    lab = pendula.build(["x"], {"x": 0.1, "controller": "lqr"}, inputs=["u"], **system)
    with pytest.raises(InputError, match="set controller=none"):
        lab.linearize(1, 1e-6)
    assert lab.set(controller="none").linearize(1, 1e-6)["design"] == "continuous"
