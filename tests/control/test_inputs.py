"""Any system with inputs, under each controller."""

import math
import pickle
import warnings

import numpy as np
import pytest
import sympy
from scipy.integrate import solve_ivp
from scipy.linalg import expm, solve_continuous_are

import pendula
from pendula import InputError
from pendula.experiment.document import dump, parse
from pendula.experiment.experiment import Experiment
from pendula.maps.plan import MapPlan
from pendula.simulation.run import Run
from support.paths import DATA
from support.scalar_maps import both_backends

TYPED = pendula.load(DATA / "systems" / "cart-pole.toml")
BUILT_IN = pendula.load("cart-pole", noise=0)
G = 9.81


def gain_of(a, b, q, r):
    a, b, q, r = (np.array(matrix, float) for matrix in (a, b, q, r))
    return np.linalg.solve(r, b.T @ solve_continuous_are(a, b, q, r))


def mass(**values):
    """A free unit mass: the double integrator."""
    return pendula.build(
        ["x"], {"x": 0, **values}, lagrangian="x_dot^2/2", inputs=["u"], forces={"x": "u"}
    )


def pendulum(**values):
    system = {
        "lagrangian": "a_dot^2/2 + 9.81*cos(a)",
        "angles": ["a"],
        "inputs": ["u"],
        "forces": {"a": "u"},
    }
    return pendula.build(["a"], {"a": 3, "controller": "lqr", **values}, **system)


PENDULUM_GAIN = gain_of([[0, 1], [G, 0]], [[0], [1]], np.eye(2), [[1]])[0]


@pytest.mark.parametrize(
    ("values", "meets_a_stop"),
    [
        ({}, False),
        ({"phi": 2.55, "friction": 0.2}, False),
        ({"delay": 0.035}, False),
        ({"delay": 0.03, "sample_time": 0.02}, False),
        ({"delay": 0.04, "sample_time": 0.003}, False),
        ({"phi": 2.7, "rail": 0.5, "delay": 0.015}, True),
        (
            {
                "controller": "formula",
                "control_formula": "3*sin(t) + lean",
                "phi": 0.3,
                "rail": 0.6,
                "delay": 0.025,
            },
            True,
        ),
    ],
)
def test_the_cart_pole_as_a_typed_file_moves_as_the_built_in_one(values, meets_a_stop):
    typed, built_in = (lab.set(**values).run(3, 0.002) for lab in (TYPED, BUILT_IN))
    for name in ("x", "phi", "x_dot", "phi_dot", "energy"):
        assert typed[name] == pytest.approx(built_in[name], abs=1e-9)
    assert typed["u"] == pytest.approx(built_in["control"], abs=1e-9)
    assert (np.abs(typed["x"]).max() > values.get("rail", 2.4) - 0.01) == meets_a_stop
    assert list(typed)[-1] == "u"


@pytest.mark.parametrize(
    ("target", "rest"), [("x=1", (1, math.pi)), ("x=-0.5, phi=10deg", (-0.5, 0))]
)
def test_the_built_in_cart_pole_takes_a_target_too(target, rest):
    typed, built_in = (
        lab.set(lqr_target=target, phi=rest[1] + 0.1).run(30) for lab in (TYPED, BUILT_IN)
    )
    assert typed["x"] == pytest.approx(built_in["x"], abs=1e-9)
    assert (built_in["x"][-1], built_in["phi"][-1]) == pytest.approx(rest, abs=1e-6)
    with pytest.raises(InputError, match="lqr_target: x must be on the rail"):
        BUILT_IN.set(lqr_target="x=3")


def test_an_input_is_a_constant_until_a_controller_adds_to_it():
    assert (mass().values["controller"], mass().values["force_limit"]) == ("none", None)
    assert mass(u=2).run(3)["x"][-1] == pytest.approx(9)
    path = mass(u=2, controller="formula", control_formula="1000", force_limit=4).run(3)
    assert (path["x"][-1], set(path["u"])) == (pytest.approx(27), {6})
    assert mass(controller="formula", control_formula="1000").run(1)["u"][-1] == 1000


def test_a_sampled_and_delayed_lqr_is_the_exact_discrete_loop():
    a = [[0, 1], [0, 0]]
    b = [[0], [1]]
    q = [[4, 1], [1, 2]]
    r = [[0.5]]
    lab = mass(
        x=1, controller="lqr", lqr_q=q, lqr_r=r, lqr_target="x=3", sample_time=0.1, delay=0.2
    )
    gain = gain_of(a, b, q, r)
    held = expm(0.1 * np.array([[0, 1, 0], [0, 0, 1], [0, 0, 0]]))
    states = [np.array([1.0, 0])]
    commands = [0, 0]
    for _ in range(30):
        commands.append(-(gain @ (states[-1] - [3, 0]))[0])
        states.append((held @ [*states[-1], commands[-3]])[:2])
    assert lab.run(3, 0.1)["x"] == pytest.approx(np.array(states)[:, 0], abs=1e-11)


@pytest.mark.parametrize(
    ("start", "rest"), [(3, math.pi), (-2.8, -math.pi), (9.5, 3 * math.pi), (1, 0)]
)
def test_lqr_holds_the_equilibrium_nearest_the_start(start, rest):
    assert pendulum(a=start).run(40)["a"][-1] == pytest.approx(rest, abs=1e-4)


def test_an_angle_goes_the_shorter_way_to_its_target():
    path = pendulum(a=-3, lqr_target={"a": "180deg"}).run(10)
    assert path["u"][0] == pytest.approx(-PENDULUM_GAIN[0] * (math.pi - 3))
    assert path["a"][-1] == pytest.approx(-math.pi)


def test_a_steady_input_moves_the_equilibrium_or_else_is_a_disturbance():
    assert pendulum(u=G / 2).run(15)["a"][-1] == pytest.approx(5 * math.pi / 6)
    assert mass(u=2, controller="lqr").run(40)["x"][-1] == pytest.approx(2)  # its gain on x is 1
    # The cart settles off centre, and not at an end stop.
    assert TYPED.set(u=np.array(1.0)).run(30)["x"][-1] == pytest.approx(-(10**-0.5))


def test_both_joints_balance_the_double_pendulum():
    inertia = np.array([[2, 1], [1, 1]])
    mixing = np.array([[1, -1], [0, 1]])
    a = np.block(
        [
            [np.zeros((2, 2)), np.eye(2)],
            [np.linalg.solve(inertia, G * np.diag([2, 1])), np.zeros((2, 2))],
        ]
    )
    b = np.vstack([np.zeros((2, 2)), np.linalg.solve(inertia, mixing)])
    q = np.diag([9, 8, 2, 1])
    r = [[2, 1], [1, 3]]
    lab = pendula.load(
        "double-pendulum", theta1=3, theta2=3.3, controller="lqr", lqr_q=q, lqr_r=np.array(r)
    )
    path = lab.run(20)
    gain = gain_of(a, b, q, r)
    assert list(path)[-3:] == ["z2", "torque1", "torque2"]
    assert [path["torque1"][0], path["torque2"][0]] == pytest.approx(
        -gain @ [3 - math.pi, 3.3 - math.pi, 0, 0]
    )
    assert [path["theta1"][-1], path["theta2"][-1]] == pytest.approx([math.pi, math.pi])
    found = lab.linearize(q, r, input=["torque1", "torque2"])
    assert np.array(found["gain"]) == pytest.approx(gain)
    poles = np.sort_complex([complex(*pole) for pole in found["closed_loop_poles"]])
    assert poles == pytest.approx(np.sort_complex(np.linalg.eigvals(a - b @ gain)))
    assert np.array(lab.linearize()["B"]) == pytest.approx(b)
    assert np.array(lab.linearize(input="theta1")["B"]) == pytest.approx(b[:, :1])


def test_a_chain_hangs_still_where_its_torques_bear_its_weight():
    angles = [0.3, -0.5, 1.1]
    torques = np.cumsum(
        [
            G * weight * math.sin(angle)
            for weight, angle in zip((1, 2, 3), angles[::-1], strict=True)
        ]
    )
    values = {f"theta{i}": angle for i, angle in enumerate(angles, 1)}
    path = pendula.load(
        "chain", **values, torque3=torques[0], torque2=torques[1], torque1=torques[2]
    ).run(1)
    assert [path[name][-1] for name in values] == pytest.approx(angles, abs=1e-10)
    assert list(path)[-3:] == ["torque1", "torque2", "torque3"]


def test_formulas_and_python_may_use_the_columns():
    def law(theta1_dot, theta2_dot, energy, x2):
        return -theta1_dot * energy / 10, x2 - theta2_dot

    lab = pendula.load("double-pendulum", delay=0.02, force_limit=1.5)
    typed = lab.set(
        controller="formula", control_formula=["-theta1_dot*energy/10", "x2 - theta2_dot"]
    ).run(1)
    assert typed["torque2"][2:] == pytest.approx(
        np.clip(typed["x2"] - typed["theta2_dot"], -1.5, 1.5)[:-2]
    )
    for name, column in lab.controlled_by(law).run(1).items():
        assert column == pytest.approx(typed[name], abs=1e-10)
    assert TYPED.controlled_by(lambda lean: lean).run(0)["u"] == pytest.approx([math.radians(-10)])


def test_a_torque_can_flip_what_has_too_little_energy():
    lab = pendula.load("chain", links=1, theta1=0)
    region = {"size": (2, 1), "y": "theta1_dot=-0.1:0.1", "time": 3}
    flip = solve_ivp(
        lambda t, s: [s[1], 15 - G * np.sin(s[0])],
        (0, 3),
        [0, 0],
        events=lambda t, s: s[0] - math.pi,
        rtol=1e-9,
    ).t_events[0][0]
    assert lab.map(x="torque1=-7.5:22.5", **region).values[0] == pytest.approx(
        [np.inf, flip], abs=0.006
    )
    for driven in (lab.set(torque1=15), lab.set(controller="formula", control_formula="15")):
        assert driven.map(x="theta1=-1e-3:1e-3", **region).values[0] == pytest.approx(
            [flip] * 2, abs=0.006
        )


def test_lqr_holds_a_constrained_pendulum_upright():
    system = {
        "bodies": [{"mass": 1, "position": ["x", 0, "z"]}],
        "constraints": {"rod": "x^2 + z^2 - 1"},
    }
    values = {"g": G, "x": 0.1, "z": 1, "controller": "lqr"}
    path = pendula.build(
        ["x", "z"], values, inputs=["u"], forces={"x": "u*z", "z": "-u*x"}, **system
    ).run(12)
    assert path["u"][0] == pytest.approx(-PENDULUM_GAIN[0] * path["x"][0])
    assert (path["x"][-1], path["z"][-1]) == pytest.approx((0, 1), abs=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
def test_lqr_turns_a_free_body_to_its_target(sign):
    body = {"name": "b", "mass": 1, "rotation": "free", "inertia": [2, 3, 4]}
    values = {
        "b_qw": sign * math.cos(0.4),
        "b_qy": sign * math.sin(0.4),
        "controller": "lqr",
        "lqr_q": 4,
    }
    forces = {f"b_w{axis}": f"u{axis}" for axis in "xyz"}
    lab = pendula.build([], values, bodies=[body], inputs=[*forces.values()], forces=forces)
    path = lab.set(lqr_target="b_qw=1, b_qy=0").run(40)
    assert path["uy"][0] == pytest.approx(-2 * 2 * math.sin(0.4))  # the gain on a small turn is √4
    assert path["b_qw"][-1] == pytest.approx(sign)


@pytest.mark.parametrize(
    "system",
    [
        {"coordinates": ["a", "w"], "derivatives": {"a": "w", "w": "u - 9.81*sin(a)"}},
        {
            "coordinates": ["a"],
            "hamiltonian": "w^2/2 - 9.81*cos(a)",
            "momenta": ["w"],
            "forces": {"a": "u"},
        },
    ],
)
def test_other_forms_are_controlled_alike(system):
    lab = pendula.build(values={"a": 3, "controller": "lqr"}, inputs=["u"], **system)
    assert lab.linearize(1)["gain"] == pytest.approx(PENDULUM_GAIN)
    assert lab.run(2)["a"] == pytest.approx(pendulum().run(2)["a"], abs=1e-10)


@both_backends
def test_the_map_of_recovery_has_the_starts_that_the_limit_allows(engine):
    lab = pendulum(force_limit=G / 2)  # which can just hold it 30° from upright
    found = lab.map(size=(4, 1), x="a=146deg:154deg", y="a_dot=-1:1", time=4, **engine)
    assert np.isfinite(found.values[0]).tolist() == [False, False, True, True]
    path = lab.set(a=found.x[-1]).run(4, 0.005)
    is_near = (np.abs(path["a"] - math.pi) < 0.01) & (np.abs(path["a_dot"]) < 0.01 * G**0.5)
    assert found.values[0, -1] == pytest.approx(path["t"][~is_near][-1], abs=0.02)


@both_backends
def test_to_pass_by_the_target_is_not_to_recover(engine):
    lab = pendulum(a=math.pi - 0.005)  # which is near from the start
    found = lab.map(size=2, x="delay=0:0.4", y="a_dot=-1e-3:1e-3", time=6, verify=True, **engine)
    assert found.values == pytest.approx(np.array([[0, np.nan]] * 2), nan_ok=True)
    assert found.trusted.all()


def test_what_has_no_weight_need_not_come_home():
    found = mass(controller="lqr", lqr_q=[0, 1], sample_time=0.001).map(
        size=2, x="x=1:2", y="x_dot=0:2", dt=0.001
    )
    # Its speed decays as exp(-t).
    assert found.values[1] - found.values[0] == pytest.approx([math.log(3)] * 2, rel=0.02)


def test_a_map_may_vary_a_limit_that_is_not_set_and_the_delay():
    lab = mass(controller="formula", control_formula="5")
    found = lab.map(
        size=2, x="force_limit=0:8", y="delay=0:0.4", time=1, measure="value:x_dot", precision="f64"
    )
    assert found.values == pytest.approx(np.outer([0.9, 0.7], [2, 5]))


def test_a_pixel_and_a_twin_keep_the_maps_target():
    experiment = parse(dump(pendulum()._experiment)).changed(
        map={"size": (2, 1), "x": "a=0:2", "y": "a_dot=-1:1"}
    )
    pixel = MapPlan(experiment).pixel_experiment(0, 0)
    for derived in (pixel, experiment.starting_from({"t": 0.0, "a": 0.5, "a_dot": 0})):
        assert Run(derived).now()["u"] == pytest.approx(PENDULUM_GAIN[0] * (math.pi - 0.5))


@pytest.mark.parametrize(
    ("period", "delay"), [(0.2, 0), (0.45, 0), (0.02, 0.09), (0.02, 0.25), (0.15, 0.17)]
)
def test_lqr_designs_for_the_loop_where_a_continuous_gain_would_fail(period, delay):
    values = {"a": math.pi - 1e-6, "sample_time": period, "delay": delay}
    formula = "-{}*(a - pi) - {}*a_dot".format(*PENDULUM_GAIN)
    continuous = pendulum(**values, controller="formula", control_formula=formula)
    fails = continuous.run(30, until="abs(a - pi) > 1e-3")["t"][-1] < 30
    assert fails == (period + 2 * delay > 0.4)
    with warnings.catch_warnings(action="error"):
        lab = pendulum(**values)
    assert abs(lab.run(30, 30)["a"][-1] - math.pi) < 1e-12
    assert lab.linearize([1, 1])["design"] == ("discrete" if fails else "continuous")


def test_a_controlled_experiment_is_saved_whole(tmp_path):
    lab = TYPED.set(
        lqr_q=np.diag([10, 100, 1, 1]) + 0.5, force_limit=None, delay=0.025, lqr_target={"x": 1}
    )
    lab.run(0.513).end.save(tmp_path / "a.toml")
    for again in (pendula.load(tmp_path / "a.toml"), pickle.loads(pickle.dumps(lab))):
        assert again.values == lab.values
        assert again.run(2)["x"][-1] == lab.run(2)["x"][-1]


@pytest.mark.parametrize(
    "given",
    ["[[4, 1], [1, 2]]", "4 1; 1 2", "[4, 1; 1, 2]", "[4,1;1,2]", np.array([[4, 1], [1, 2]])],
)
def test_a_matrix_may_be_written_as_in_python_or_matlab(given):
    assert mass().set(lqr_q=given).values["lqr_q"] == ((4, 1), (1, 2))
    assert mass().set(lqr_q="1,5; 2,5").values["lqr_q"] == (1.5, 2.5)


def test_a_column_of_weights_is_a_diagonal():
    assert mass().set(lqr_q=sympy.Matrix([3, sympy.Rational(1, 2)])).values["lqr_q"] == (3, 0.5)
    assert mass().set(lqr_q="diag([3, 2])").values["lqr_q"] == (3, 2)
    assert mass().set(lqr_q=sympy.Identity(2)).values["lqr_q"] == ((1, 0), (0, 1))


def test_a_condition_may_be_named():
    lab = pendula.build(
        ["x"],
        {"x_dot": 2},
        lagrangian="x_dot^2/2",
        define={"gone": "x > 3 or x < -1", "far": "2*x"},
    )
    assert lab.run(5, until="gone")["t"][-1] == pytest.approx(1.5)
    with pytest.raises(InputError, match="A condition needs"):
        lab.run(5, until="far")


@pytest.mark.parametrize(
    ("system", "values", "words"),
    [
        ({"inputs": ["x"]}, {}, "'x' is a coordinate"),
        ({"inputs": ["u", "v"]}, {}, "'v' does nothing"),
        ({"inputs": 3}, {}, "inputs: it must be a list"),
        ({"lagrangian": "x_dot^2/2 + u*x"}, {}, "only through forces"),
        ({"columns": {"u": "x"}}, {}, "name of a value already"),
        ({"forces": {"x": "u*delay"}}, {"delay": 1}, "'delay' is the controller's"),
        ({"define": {"hand": "x"}}, {}, "'hand' is the controller's"),
        ({}, {"controller": "pid"}, "Unknown choice 'pid'"),
        (
            {},
            {"controller": "lqr", "lqr_q": [1, 2, 3]},
            "lqr_q: it must be a list of 2 numbers, for x, x_dot",
        ),
        ({}, {"lqr_q": [[1, 2], [0, 1]]}, "symmetric"),
        ({}, {"lqr_q": [[1, 2], [2, 1]]}, "negative eigenvalue"),
        ({}, {"lqr_r": 0}, "greater than 0"),
        ({}, {"controller": "lqr", "lqr_target": "y=1"}, "lqr_target: Unknown coordinate 'y'"),
        ({}, {"lqr_target": "up"}, "no place"),
        ({"forces": {"x": "u^2 + 1"}}, {"controller": "lqr"}, "no equilibrium to hold"),
        ({"forces": {"x": "u*x + x"}}, {"controller": "lqr"}, "may not reach a motion that grows"),
        ({}, {"controller": "formula", "control_formula": "x; x"}, "one formula for each input"),
        ({}, {"controller": "formula", "control_formula": "xdot"}, "control_formula: .*x_dot"),
        ({}, {"delay": 1}, "64 times sample_time"),
    ],
)
def test_what_cannot_be_controlled_is_refused_by_name(system, values, words):
    plain = {"coordinates": ["x"], "lagrangian": "x_dot^2/2", "inputs": ["u"], "forces": {"x": "u"}}
    with pytest.raises(InputError, match=words):
        Experiment.typed(plain | system, values)


def test_without_inputs_the_controllers_names_are_the_users():
    lab = pendula.build(["x"], {"delay": 2, "hand": 1}, lagrangian="x_dot^2/2 + delay*hand*x")
    assert lab.run(1)["x"][-1] == pytest.approx(1)
    with pytest.raises(InputError, match="no input"):
        lab.controlled_by(lambda: 0)
