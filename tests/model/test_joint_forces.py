"""The reactions in joints, against closed forms; and those that cannot be known."""

from collections import defaultdict
from math import cos, hypot, sin

import numpy as np
import pytest

import pendula
from pendula import InputError
from pendula.algebra.graph import stacked
from pendula.dynamics.derivation import derive
from pendula.dynamics.flow import Flow
from pendula.dynamics.rows import REACTION, REACTION_AT, row_of, vector
from pendula.experiment.experiment import Experiment

G = 9.81
A = 0.7  # the angle, in every test
W = 1.3  # its rate
SWINGING = {"g": G, "a": A, "a_dot": W}
TIP = {"tip": [0, 0, -2]}
BOB = {"name": "bob", "hinge": "a", "mass": 3, "centre": [0, 0, -2], "points": TIP}
INWARDS = np.array([-sin(A), 0, cos(A)])
ALONG = np.array([cos(A), 0, sin(A)])
TENSION = 3 * (G * cos(A) + 2 * W**2)


def at_start(system, values, names, closed=False):
    """Evaluate some parts or columns, with every contact open or `closed`."""
    equations = derive(Experiment.typed(system, values).system)
    modes = {mode.name: float(closed) for mode in equations.contact_modes}
    named = equations.parts | equations.columns
    return stacked([named[name] for name in names], defaultdict(float, values | modes))


def reaction(system, values, name="a_force", closed=False):
    return at_start(system, values, [f"{name}_{axis}" for axis in "xyz"], closed)


def test_a_pendulums_pivot_bears_its_tension():
    assert reaction({"bodies": [BOB]}, SWINGING) == pytest.approx(TENSION * INWARDS)
    assert at_start({"bodies": [BOB]}, SWINGING, ["a_force"]) == pytest.approx([TENSION])


def test_a_loose_body_whose_start_follows_a_hinge_does_not_hide_its_force():
    ball = {"name": "ball", "moves": "xz", "position": ["3*sin(a)", 0, 0]}
    assert reaction({"bodies": [BOB, ball]}, SWINGING) == pytest.approx(TENSION * INWARDS)


def test_the_arrow_is_at_the_pivot():
    system = Experiment.typed({"bodies": [BOB | {"position": [1, 2, 3]}]}, SWINGING).system
    row = row_of(Flow(derive(system)))
    numbers = dict(zip(row, stacked(list(row.values()), defaultdict(float, SWINGING)), strict=True))
    assert vector(numbers, REACTION_AT, 0) == pytest.approx([1, 2, 3])
    assert vector(numbers, REACTION, 0) == pytest.approx(TENSION * INWARDS)


def test_a_rod_let_go_level_leaves_a_quarter_of_its_weight_on_its_pivot():
    rod = {"hinge": "a", "mass": 2, "centre": [0.5, 0, 0], "inertia": [0, "2/12", 0]}
    assert reaction({"bodies": [rod]}, {"g": G}) == pytest.approx([0, 0, 2 * G / 4])


def test_a_rail_bears_the_cart_and_the_pull_of_its_pendulum_but_no_drive():
    cart = {"name": "cart", "slider": "x", "mass": 5}
    system = {"bodies": [cart, BOB | {"parent": "cart"}], "forces": {"x": 4}}
    tension = (5 * TENSION - 3 * 4 * sin(A)) / (5 + 3 * sin(A) ** 2)
    assert reaction(system, SWINGING, "x_force") == pytest.approx([0, 0, 5 * G + tension * cos(A)])
    assert reaction(system, SWINGING) == pytest.approx(tension * INWARDS)


def test_a_bead_is_pushed_round_by_the_coriolis_force():
    bead = {"slider": "r", "rotation": ["z", "2*t"], "mass": 3}
    found = reaction({"bodies": [bead]}, {"r": 1, "r_dot": 0.4}, "r_force")
    assert found == pytest.approx([0, 2 * 3 * 2 * 0.4, 0])


def test_a_wheel_that_rolls_down_a_slope_has_the_normal_force():
    wheel = {"slider": "s", "hinge": "a", "rotation": ["y", A], "shape": "sphere", "size": [0.1]}
    system = {"bodies": [wheel], "constraints": {"rolling": "s_dot + 0.1*a_dot"}}
    normal, friction = at_start(system, {"g": G}, ["s_force", "lambda_rolling"])
    assert normal == pytest.approx(G * cos(A))
    assert friction == pytest.approx(-2 / 7 * G * sin(A))


SPRING_OFFSET = np.array([3 - 2 * sin(A), 0, 2 * cos(A)])
SPRING_PULL = 5 * (1 - 1 / hypot(*SPRING_OFFSET)) * SPRING_OFFSET


@pytest.mark.parametrize(
    ("keys", "force_on_bob"),
    [
        ({"potential": "-7*tip_x"}, [7, 0, 0]),
        ({"potential": "-p", "define": {"p": "7*tip_x"}}, [7, 0, 0]),
        ({"dissipation": "(tip_x_dot^2 + tip_z_dot^2)/4"}, -W * ALONG),
        ({"potential": "-0.5*tip_x*tip_z_dot"}, -W * INWARDS),  # a magnetic field
        ({"springs": [{"from": [3, 0, 0], "to": "tip", "stiffness": 5, "length": 1}]}, SPRING_PULL),
    ],
)
def test_a_force_on_the_bob_changes_only_the_tension(keys, force_on_bob):
    expected = (TENSION - INWARDS @ force_on_bob) * INWARDS
    assert reaction({"bodies": [BOB], **keys}, SWINGING) == pytest.approx(expected)


@pytest.mark.parametrize("keys", [{"forces": {"a": "-4*a/0.7"}}, {"potential": "2*a^2/0.7"}])
def test_a_torque_at_the_hinge_pushes_the_pivot_sideways(keys):
    expected = TENSION * INWARDS - 4 / 2 * ALONG
    assert reaction({"bodies": [BOB], **keys}, SWINGING) == pytest.approx(expected)


AT_TIP = 2 * sin(A)


@pytest.mark.parametrize(
    "keys",
    [
        {"constraints": {"wall": f"tip_x - {AT_TIP}"}},
        {"constraints": {"wall": "tip_x_dot"}},
        {"contacts": {"wall": f"tip_x - {AT_TIP}"}},
        {"strings": [{"from": "tip", "to": [AT_TIP + 1, 0, -2 * cos(A)], "length": 1}]},
    ],
)
def test_a_bob_that_is_held_aside_pulls_with_its_weight_over_the_cosine(keys):
    found = reaction({"bodies": [BOB], **keys}, {"g": G, "a": A}, closed=True)
    assert found == pytest.approx(3 * G / cos(A) * INWARDS)


def test_a_loop_that_is_closed_at_points_is_a_truss():
    left = BOB | {"position": [-AT_TIP, 0, 0]}
    right = {"hinge": "b", "position": [AT_TIP, 0, 0], "mass": 0, "points": {"end": [0, 0, -2]}}
    system = {"bodies": [left, right], "constraints": {"p": "tip_x - end_x", "q": "tip_z - end_z"}}
    forces = at_start(system, {"g": G, "a": A, "b": -A}, ["a_force", "b_force"])
    assert forces == pytest.approx([3 * G / 2 / cos(A)] * 2)


def test_a_stop_is_part_of_its_joint():
    system = {"bodies": [BOB | {"limits": [A, 2]}]}
    values = {"g": G, "a": A}
    assert reaction(system, values, closed=True) == pytest.approx([0, 0, 3 * G])
    assert reaction(system, values, "a_moment", True) == pytest.approx([0, -3 * G * AT_TIP, 0])
    lift = {"bodies": [{"slider": "z", "axis": "-z", "limits": [-1, 0]}]}
    equations = derive(Experiment.typed(lift, {"g": G}).system)
    point = defaultdict(float, {"g": G, equations.contact_modes[1].name: 1.0})
    assert stacked([equations.parts["z_force_z"]], point) == pytest.approx([G])


def test_a_rail_bears_the_thrust_of_a_rocket_across_it():
    rocket = {"slider": "x", "mass": "2 - t/2", "exhaust": [-3, 0, 8]}
    assert reaction({"bodies": [rocket]}, {"g": G}, "x_force") == pytest.approx([0, 0, 2 * G + 4])


def test_static_friction_at_a_point_is_not_borne_by_the_joint():
    lab = pendula.build(
        [],
        {"g": G, "a": A},
        bodies=[BOB],
        dissipation="100*abs(tip_x_dot)",
        columns={"across": "a_force_x"},
    )
    path = lab.run(0.1)
    assert path["a"] == pytest.approx(A)
    assert path["a_force"] == pytest.approx(3 * G / cos(A))
    assert path["across"] == pytest.approx(-3 * G * sin(A) / cos(A))


def test_an_event_waits_for_a_joints_force():
    # From level, the tension is 3 m g cos a.
    event = {"when": "a_force > 3*g", "set": {"seen": "a"}, "once": True}
    lab = pendula.build([], {"g": G, "a": "90deg", "seen": 0}, bodies=[BOB], events=[event])
    assert cos(lab.run(1)["seen"][-1]) == pytest.approx(1 / 3)


CART = {"name": "cart", "slider": "x"}
ON_CART = [CART, BOB | {"parent": "cart"}]


@pytest.mark.parametrize(
    ("system", "known", "reason"),
    [
        ({"bodies": ON_CART, "potential": "-sin(a)"}, [], "the potential is written in coord"),
        ({"bodies": ON_CART, "forces": {"a": "cos(a)"}}, [], "the force on a is written"),
        ({"bodies": ON_CART, "contacts": {"wall": "1 + sin(a)"}}, [], "'wall' is written"),
        ({"bodies": [CART, BOB], "potential": "hypot(x, 1)"}, ["a"], "the potential"),
        ({"bodies": [*ON_CART, {"parent": "cart", "hinge": "a", "inertia": 1}]}, ["x"], "'a' ties"),
        ({"bodies": [*ON_CART, {"position": ["tip_x", 0, 0]}]}, [], "ties several"),
        ({"bodies": [CART | {"mass": "1 + t", "exhaust": "lossless"}, BOB]}, ["a"], "mass passes"),
        ({"bodies": ON_CART, "lagrangian": "x_dot^2 + a_dot^2"}, [], "only drawn"),
    ],
)
def test_a_force_that_cannot_be_known_is_not_given(system, known, reason):
    parts = Experiment.typed(system, {}).system.parts
    assert [name for name in "xa" if f"{name}_force" in parts] == known
    unknown = next(name for name in "xa" if name not in known)
    with pytest.raises(InputError, match=f"columns: f: '{unknown}_force_z' cannot .*{reason}"):
        Experiment.typed(system | {"columns": {"f": f"{unknown}_force_z"}}, {})


def test_a_long_chain_has_columns_for_its_first_joints_and_for_those_that_are_asked_for():
    link = {"each": "i = 1..9", "name": "b[i]", "parent": "b[i-1]", "hinge": "a[i]"}
    system = {"bodies": [link | {"position": [0, 0, -1], "inertia": 1}]}
    spec = Experiment.typed(system | {"columns": {"last": "a9_force"}}, {}).scene.spec
    assert list(spec.columns) == ["last", *(f"a{i}_force" for i in range(1, 7))]
    assert spec.units["a1_force"] == "N"


def test_a_users_own_name_is_not_taken_for_a_force():
    system = {"bodies": [BOB], "columns": {"twice": "2*a_force"}}
    assert at_start(system, {"a_force": 4}, ["twice"]) == [8]


def test_a_hinge_whose_angle_also_moves_its_pin_gives_no_force():
    cam = {"hinge": "a", "position": ["a/2", 0, 0], "centre": [0, 0, -1]}
    with pytest.raises(pendula.InputError, match="ties several motions"):
        pendula.build(bodies=[cam], values={"g": 9.81}, columns={"pin": "a_force"})
