"""Small motions about a rest, under constraints and contacts and with free bodies."""

import json
import math

import numpy as np
import pytest

import pendula
from pendula.analysis.modes.linearisation import Linearisation
from support.little_mechanisms import BALL, DOUBLE, ROD, ROUND, WHEEL, G, experiment

pytestmark = pytest.mark.filterwarnings("ignore:The start")

POINT = [{"position": ["x", 0, "z"]}]


def lab(text, **values):
    return pendula.Lab(experiment(text, values))


def poles(found):
    return np.array(found["poles"]).reshape(-1, 2) @ [1, 1j]


@pytest.mark.parametrize("length", [1, 1e-9, 0.004, 67, 1e7])
def test_a_pendulum_by_a_constraint_has_the_frequency_of_one_by_its_angle(length):
    found = lab(ROD, l=length, x=0.6 * length, z=-0.8 * length).linearize()
    assert found["state"] == ["x", "x_dot"]
    assert found["degrees_of_freedom"] == 1
    assert found["frequencies"] == pytest.approx([math.sqrt(G / length)], rel=1e-13)
    assert found["about"]["z"] == pytest.approx(-length, rel=1e-13)
    assert np.ravel(found["B"]) == pytest.approx([0, 1 / 2])


@pytest.mark.parametrize("side", [1, -1])
def test_a_level_pendulum_is_taken_to_hang(side):
    assert lab(ROD, x=side, z=0).linearize()["about"]["z"] == pytest.approx(-1)


def test_a_double_pendulum_in_cartesian_coordinates_has_the_textbook_modes():
    found = lab(DOUBLE, x1=0.28, z1=-0.96, x2=0, z2=-1.92).linearize()
    assert found["state"] == ["x1", "x2", "x1_dot", "x2_dot"]
    for mode, sign in zip(found["modes"], (1, -1), strict=True):
        assert mode["frequency"] == pytest.approx(
            math.sqrt(G * (2 - sign * math.sqrt(2))), rel=1e-12
        )
        assert mode["damping"] == pytest.approx(0, abs=1e-12)
        assert complex(*mode["shape"]["x2"]) / complex(*mode["shape"]["x1"]) == pytest.approx(
            1 + sign * math.sqrt(2)
        )


def test_the_rest_below_an_unstable_one_keeps_the_constraints():
    nearest = Linearisation(experiment(DOUBLE))
    assert nearest.about["z1"] == pytest.approx(1)
    assert nearest.downhill().about["z2"] == pytest.approx(-2)


@pytest.mark.parametrize(("dependent", "free"), [(["x"], "z"), (["z"], "x")])
def test_what_is_dependent_stays_out_of_the_state(dependent, free):
    pulled = {"bodies": POINT, "forces": {"x": "0.75*g"}, "constraints": {"rod": "x^2 + z^2 - 1"}}
    found = pendula.build(
        ["x", "z"], {"g": G, "x": 0.6, "z": -0.8}, dependent=dependent, **pulled
    ).linearize()
    assert found["state"] == [free, f"{free}_dot"]
    assert found["frequencies"] == pytest.approx([math.sqrt(1.25 * G)])
    assert found["B"][1] == pytest.approx([0.64 if free == "x" else 0.48])


def test_a_rolling_wheel_has_two_coordinates_and_one_rate():
    found = lab(WHEEL, x=0.3, phi=2).linearize()
    assert found["state"] == ["x", "phi", "phi_dot"]
    assert found["equilibrium"] == pytest.approx([0, 2, 0])
    assert poles(found) == pytest.approx(
        [0, -1j * math.sqrt(4 / 1.5), 1j * math.sqrt(4 / 1.5)], abs=1e-13
    )


def cranks(angle, g):
    """Three parallel cranks carry one level bar, so one constraint is redundant."""
    bodies = [{"position": [f"{i} + sin(a{i})", 0, f"-cos(a{i})"]} for i in range(3)]
    constraints = {f"x{i}": f"x - sin(a{i}) + {i}*(cos(b) - 1)" for i in range(3)}
    constraints |= {f"z{i}": f"z + cos(a{i}) + {i}*sin(b)" for i in range(3)}
    names = ["a0", "a1", "a2", "b"]
    start = dict.fromkeys(names[:3], angle) | {"x": math.sin(angle), "z": -math.cos(angle), "g": g}
    return pendula.build(
        [*names, "x", "z"], start, angles=names, bodies=[*bodies, *POINT], constraints=constraints
    )


def test_redundant_constraints_count_once():
    found = cranks(0.7, G).linearize()
    assert found["degrees_of_freedom"] == 1
    assert found["frequencies"] == pytest.approx([math.sqrt(G)], rel=1e-10)


def test_a_singular_position_is_refused():
    constraints = {"coupler": "(2 + sin(b) - sin(a))^2 + (cos(b) - cos(a))^2 - 4"}
    flat = pendula.build(
        ["a", "b"],
        {"a": "pi/2", "b": "pi/2"},
        lagrangian="a_dot^2 + b_dot^2",
        constraints=constraints,
    )
    with pytest.raises(pendula.InputError, match="singular at this state"):
        flat.linearize()


@pytest.mark.parametrize("crank", [-2.5, -1, 0.3, 1.5, 2.8])
@pytest.mark.parametrize("fold", [1, -1])
def test_a_linkage_comes_to_rest_folded_as_it_started(crank, fold):
    def angles(a):
        reach = 3 - np.exp(1j * a)
        opening = fold * math.acos(abs(reach) / 2 / 2.1)
        return np.array([a, np.angle(reach) + opening, np.angle(reach) - opening])

    def height(a):
        return np.sin(angles(a)) @ [2, 2.1, 0]

    constraints = {"x": "cos(a) + 2.1*(cos(b) + cos(c)) - 3", "z": "sin(a) + 2.1*(sin(b) + sin(c))"}
    joints = [["cos(a)", 0, "sin(a)"], ["cos(a) + 2.1*cos(b)", 0, "sin(a) + 2.1*sin(b)"]]
    start = dict(zip("abc", angles(crank), strict=True)) | {"g": G}
    bodies = [{"position": joint} for joint in joints]
    found = pendula.build(
        [*"abc"], start, angles=[*"abc"], bodies=bodies, constraints=constraints
    ).linearize()
    rest = [found["about"][name] for name in "abc"]
    assert rest == pytest.approx(angles(rest[0]))
    assert height(rest[0] + 1e-4) == pytest.approx(height(rest[0] - 1e-4), abs=1e-10)
    assert abs(rest[0] - crank) < 2


def test_a_free_body_turns_a_little_about_its_own_axes():
    body = {
        "name": "b",
        "rotation": "free",
        "mass": 2,
        "centre": [0, 0, -0.5],
        "inertia": [0.1, 0.3, 0.25],
    }
    tilted = pendula.build([], {"g": G, "b_qw": 0.96, "b_qx": 0.28}, bodies=[body])
    found = tilted.linearize(input="b_wy")
    assert found["state"] == ["b_rx", "b_ry", "b_rz", "b_wx", "b_wy", "b_wz"]
    assert found["equilibrium"] == [0] * 6
    assert found["about"]["b_qw"] == pytest.approx(1)
    assert found["frequencies"] == pytest.approx([math.sqrt(G / 0.8), math.sqrt(G / 0.6)])
    assert np.array(found["A"])[:3, 3:] == pytest.approx(np.eye(3))
    assert np.ravel(found["B"]) == pytest.approx([0, 0, 0, 0, 1 / 0.8, 0])


def test_euler_angles_that_lock_are_refused():
    with pytest.raises(pendula.InputError, match="singular at the nearest equilibrium"):
        pendula.load("top").linearize()


def test_four_legs_hold_a_table_as_three_would():
    legs = {f"leg{i}": [(-1) ** i, (-1) ** (i // 2), -0.1] for i in range(4)}
    table = {"name": "b", "rotation": "free", "position": [0, 0, "z"], "inertia": 1, "points": legs}
    start = {"g": G, "z": 0.4, "b_qw": 0.995, "b_qx": 0.1}
    floor = {name: f"{name}_z" for name in legs}
    found = pendula.build(["z"], start, bodies=[table], contacts=floor).linearize()
    assert found["state"] == ["b_rz", "b_wz"]
    assert found["about"]["z"] == pytest.approx(0.1)


def test_a_contact_counts_while_it_bears_a_load():
    dropped = lab(BALL, x=0.4).linearize()
    assert dropped["state"] == ["x", "x_dot"]
    assert dropped["about"] == pytest.approx({"x": 0.4, "z": 0.1, "x_dot": 0, "z_dot": 0})
    assert lab(ROUND, side=-1, x=0.2, z=0.5).linearize()["frequencies"] == pytest.approx(
        [math.sqrt(G)]
    )
    assert poles(lab(ROUND, x=0.3, z=1.2).linearize()) == pytest.approx(
        [-math.sqrt(G), math.sqrt(G)]
    )


def test_a_wall_that_is_leant_on_touched_or_out_of_reach():
    def beside(wall):
        swing = {"lagrangian": "a_dot^2/2 + 4*cos(a)", "contacts": {"wall": "a - w"}}
        return pendula.build(["a"], {"a": 0.5, "w": wall}, **swing)

    assert beside(-0.1).linearize()["frequencies"] == pytest.approx([2])
    with pytest.warns(pendula.PendulaWarning, match="touch but bear no load: 'wall'"):
        assert beside(0).linearize()["frequencies"] == pytest.approx([2])
    with pytest.warns(pendula.PendulaWarning, match="Nothing is free to move"):
        leaning = beside(0.2).linearize()
    assert (leaning["state"], leaning["poles"], leaning["about"]["a"]) == (
        [],
        [],
        pytest.approx(0.2),
    )
    with pytest.raises(pendula.InputError, match="nothing to control"):
        beside(0.2).linearize([1, 1])


def test_what_moves_with_time_allows_no_rest():
    with pytest.raises(pendula.InputError, match="'rod' moves with time"):
        lab(ROD, u=1).linearize()
    table = {
        "bodies": POINT,
        "potential": "x^2 + k*z^2/2",
        "contacts": {"table": "z + 1 - 0.01*sin(t)"},
    }
    with pytest.raises(pendula.InputError, match="'table' moves with time"):
        pendula.build(["x", "z"], {"g": G, "k": 1}, **table).linearize()
    with pytest.warns(pendula.PendulaWarning, match="averaged"):
        assert (
            pendula.build(["x", "z"], {"g": G, "k": 100}, **table).linearize()["degrees_of_freedom"]
            == 2
        )


@pytest.mark.parametrize("length", [1, 0.05])
def test_a_mode_that_is_played_keeps_its_constraint(length):
    (mode,) = Linearisation(experiment(ROD, {"l": length, "x": 0, "z": -length})).modes()
    x, z = (mode.experiment.values[name] for name in "xz")
    assert math.hypot(x, z) == pytest.approx(length, rel=1e-12)
    assert 0.1 < abs(x) / length < 0.25


def test_a_mode_that_is_played_stays_on_its_contact():
    (mode,) = Linearisation(experiment(ROUND, {"side": -1, "z": -1})).modes()
    path = pendula.Lab(mode.experiment).run(math.pi / math.sqrt(G), 0.1)
    assert path["lambda_round"].min() > 0.9 * G
    assert path["x"][-1] == pytest.approx(-path["x"][0], rel=1e-3)


def test_the_command_gives_modes_and_the_closed_loop(cli, tmp_path):
    (tmp_path / "rod.toml").write_text("format = 1\n" + ROD, "utf-8")
    words = [
        "linearize",
        tmp_path / "rod.toml",
        "--set",
        "x=0",
        "--set",
        "z=1",
        "--q",
        "3,2",
        "--r",
        0.25,
    ]
    found = json.loads(cli(*words, "--json").stdout)
    # The poles of LQR are the stable roots of (s² - g)² + (3 - 2s²) b²/r, and here b²/r = 1.
    roots = np.sort(np.roots([1, 0, -2 * G - 2, 0, G**2 + 3]))[:2]
    assert np.array(found["closed_loop_poles"]) @ [1, 1j] == pytest.approx(roots)
    assert [mode["damping"] for mode in found["modes"]] == [1, -1]
    text = cli(*words).stdout
    assert "1 degree of freedom" in text
    assert f"Grows at {math.sqrt(G):.4g} /s: x 1" in text
    assert f"closed loop: −{-roots[0]:.4g}" in text
