"""The stability of rolling and spinning."""

import json
import math
import re

import numpy as np
import pytest

import pendula
from pendula.analysis.modes.linearisation import Linearisation
from pendula.experiment.experiment import Experiment
from support.little_mechanisms import ROD, G, experiment

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings("ignore:This motion is steady in axes"),
]


def poles(lab):
    """Give the poles of a steady motion that are not exactly zero."""
    found = lab.linearize(steady=True)
    assert found["steady"]
    return np.array([complex(*pole) for pole in found["poles"] if any(pole)])


def frequencies(lab):
    found = poles(lab)
    assert np.abs(found.real).max() < 1e-6 * np.abs(found).max()
    return sorted(found.imag[found.imag > 0])


def bicycle(speed):
    return pendula.load("bicycle", x_dot=speed, lean_dot=0)


@pytest.mark.parametrize(
    ("speed", "castor", "capsize", "weave"),
    [
        (5, -14.07838969280, -0.32286642900, -0.77534188220 + 4.46486771379j),
        (3, -10.35101467246, -2.63366137254, 1.70675605664 + 2.31582447384j),
    ],
)
def test_the_bicycle_has_the_published_eigenvalues(speed, castor, capsize, weave):
    assert poles(bicycle(speed)) == pytest.approx(
        [castor, capsize, weave.conjugate(), weave], abs=1e-9
    )


@pytest.mark.parametrize(("speed", "stable_side"), [(4.29238253634, 1), (6.02426201539, -1)])
def test_the_bicycle_has_the_published_critical_speeds(speed, stable_side):
    stable, unstable = (poles(bicycle(speed + side * 1e-7)) for side in (stable_side, -stable_side))
    assert len(stable) == len(unstable) == 4
    assert stable.real.max() < 0 < unstable.real.max()


def test_the_heading_of_a_bicycle_does_not_matter():
    across = pendula.load("bicycle", lean_dot=0, yaw=2, x_dot=5 * math.cos(2), x=300, spin1=40)
    assert poles(across) == pytest.approx(poles(bicycle(5)), abs=1e-9)


@pytest.mark.parametrize(("radius", "spin"), [(1, 3), (1, 1), (0.012, 40), (0.012, 10)])
def test_the_upright_disc(radius, spin):
    found = poles(pendula.load("rolling-disc", lean=0, r=radius, spin_dot=spin))
    assert found**2 == pytest.approx([4 * G / (5 * radius) - 12 / 5 * spin**2] * 2, rel=1e-10)


@pytest.mark.parametrize("axis", range(3))
def test_the_tennis_racket(axis):
    a, b, c = np.roll([0.0015, 0.015, 0.0165], -axis)
    spins = {f"racket_w{name}": 4 * (i == axis) for i, name in enumerate("xyz")}
    turned = {"racket_qw": 0.5, "racket_qx": 0.5, "racket_qy": -0.5, "racket_qz": 0.5}
    lab = pendula.load("tennis-racket", I1=0.0015, I2=0.015, **spins, **turned)
    square = 16 * (a - b) * (c - a) / (b * c)
    tilt = -16  # a tilt goes round at the rate of spin
    assert sorted((poles(lab) ** 2).real) == pytest.approx(sorted([square, square, tilt, tilt]))
    modes = lab.linearize(steady=True)["modes"]
    assert [complex(*mode["pole"]) ** 2 for mode in modes] == pytest.approx(
        [square] * (2 if axis == 1 else 1)
    )


TOP = {"mass": 2, "centre": [0, 0, 0.3], "inertia": [0.03, 0.03, 0.05]}
# The moments of inertia, and the moment of the weight, are about the tip.
ACROSS = 0.21
ALONG = 0.05
WEIGHT = 0.6 * G


def whirls(spin):
    """The rates at which the axis of a sleeping top can go round, as seen from the room."""
    return np.roots([ACROSS, -ALONG * spin, WEIGHT]) + 0j


def same_poles(found, rates):
    assert np.poly(found) == pytest.approx(
        np.poly([*(1j * rates), *(-1j * rates)]), rel=1e-8, abs=1e-6
    )


@pytest.mark.parametrize("spin", [30, 60])
def test_the_sleeping_top(spin):
    turns = [["x", "a"], ["y", "b"], ["z", "c"]]
    by_angles = pendula.build(
        [*"abc"], {"g": G, "c_dot": spin}, angles=[*"abc"], bodies=[TOP | {"rotation": turns}]
    )
    same_poles(poles(by_angles), whirls(spin))
    free = pendula.build(
        [], {"g": G, "top_wz": spin}, bodies=[TOP | {"name": "top", "rotation": "free"}]
    )
    same_poles(poles(free), whirls(spin) - spin)  # as seen from the top


def test_the_sleeping_top_on_a_ball_joint():
    body = TOP | {"name": "top", "rotation": "free", "position": [*"xyz"], "centre": [0, 0, 0]}
    body["points"] = {"tip": [0, 0, -0.3]}
    joint = {axis: f"tip_{axis}" for axis in "xyz"}
    lab = pendula.build(
        [*"xyz"], {"g": G, "z": 0.3, "top_wz": 60}, bodies=[body], constraints=joint
    )
    same_poles(poles(lab), whirls(60) - 60)


def test_a_free_top_in_steady_precession_nods_as_the_textbook_says():
    tilt = 0.6
    spin = 70
    rate = np.roots([ACROSS * math.cos(tilt), -ALONG * spin, WEIGHT]).min()
    start = {
        "top_qw": math.cos(tilt / 2),
        "top_qx": math.sin(tilt / 2),
        "top_wy": rate * math.sin(tilt),
    }
    lab = pendula.build(
        [], start | {"g": G, "top_wz": spin}, bodies=[TOP | {"name": "top", "rotation": "free"}]
    )
    pull = WEIGHT / ACROSS
    assert frequencies(lab) == pytest.approx(
        [math.sqrt(rate**2 - 2 * pull * math.cos(tilt) + (pull / rate) ** 2)]
    )


def test_a_racket_may_be_thrown():
    body = {"name": "b", "rotation": "free", "position": ["x", 0, "z"], "inertia": [2, 3, 4]}
    thrown = pendula.build(["x", "z"], {"g": G, "x_dot": 1, "z_dot": 5, "b_wy": 8}, bodies=[body])
    assert poles(thrown).real.max() == pytest.approx(8 / math.sqrt(8))


@pytest.mark.parametrize(("digits", "error"), [(16, 1e-9), (6, 1e-5)])
def test_the_conical_pendulum_in_any_coordinates(digits, error):
    def typed(**values):
        return {name: float(f"{value:.{digits}g}") for name, value in values.items()} | {"g": G}

    sin = math.sin(1)
    cos = math.cos(1)
    rate = math.sqrt(G / cos)
    wobble = pytest.approx([rate * math.sqrt(1 + 3 * cos**2)], rel=error)
    bob = {"position": ["sin(a)*cos(b)", "sin(a)*sin(b)", "-cos(a)"]}
    assert (
        frequencies(pendula.build([*"ab"], typed(a=1, b_dot=rate), angles=[*"ab"], bodies=[bob]))
        == wobble
    )
    start = typed(x=sin, z=-cos, y_dot=rate * sin)
    bodies = [{"position": [*"xyz"]}]
    for restraint in (
        {"constraints": {"rod": "x^2 + y^2 + z^2 - 1"}},
        {"contacts": {"string": "1 - x^2 - y^2 - z^2"}},
    ):
        with pytest.warns(pendula.PendulaWarning, match="axes that turn with it"):
            assert frequencies(pendula.build([*"xyz"], start, bodies=bodies, **restraint)) == wobble


def test_the_conical_preset():
    assert frequencies(pendula.load("spherical-pendulum:conical")) == pytest.approx(
        [2 * math.sqrt(1.75)]
    )


@pytest.mark.parametrize(("radius", "pull"), [(2, 3), (1.496e11, 1.327e20), (5.29e-11, 253)])
def test_a_circular_orbit(radius, pull):
    rate = math.sqrt(pull / radius**3)
    polar = {"lagrangian": "(r_dot^2 + r^2*a_dot^2)/2 + k/r", "angles": ["a"]}
    plain = {"lagrangian": "(x_dot^2 + y_dot^2)/2 + k/sqrt(x^2 + y^2)"}
    momenta = {"hamiltonian": "(p_r^2 + p_a^2/r^2)/2 - k/r", "angles": ["a"]}
    for lab in (
        pendula.build(["r", "a"], {"k": pull, "r": radius, "a_dot": rate}, **polar),
        pendula.build(["x", "y"], {"k": pull, "x": radius, "y_dot": rate * radius}, **plain),
        pendula.build(["r", "a"], {"k": pull, "r": radius, "p_a": rate * radius**2}, **momenta),
    ):
        assert frequencies(lab) == pytest.approx([rate], rel=1e-8, abs=0)


def test_three_equal_stars_in_a_triangle_fly_apart():
    places = np.exp(2j * math.pi * np.arange(3) / 3) / math.sqrt(3)
    rate = math.sqrt(3)
    start = {}
    for i, place in enumerate(places):
        start |= {f"x{i}": place.real, f"y{i}": place.imag}
        start |= {f"x{i}_dot": -rate * place.imag, f"y{i}_dot": rate * place.real}
    pulls = "".join(f" - 1/hypot(x{i} - x{j}, y{i} - y{j})" for i, j in ((0, 1), (1, 2), (0, 2)))
    bodies = [{"position": [f"x{i}", f"y{i}", 0]} for i in range(3)]
    stars = pendula.build(
        [name for name in start if "dot" not in name], start, bodies=bodies, potential=pulls
    )
    rouths_poles = np.roots([1, 0, 1, 0, 9 / 4]) * rate
    assert poles(stars).real.max() == pytest.approx(rouths_poles.real.max())


def test_a_bead_on_a_hoop_that_a_constraint_turns():
    constraints = {"round": "x^2 + y^2 + z^2 - 1", "plane": "x*sin(5*t) - y*cos(5*t)"}
    out = math.sqrt(1 - (G / 25) ** 2)
    start = {"g": G, "x": out, "z": -G / 25, "y_dot": 5 * out}
    lab = pendula.build([*"xyz"], start, bodies=[{"position": [*"xyz"]}], constraints=constraints)
    assert frequencies(lab) == pytest.approx([5 * out])


def test_a_pivot_that_glides_changes_nothing():
    gliding = pendula.Lab(experiment(ROD, {"x": 0, "z": -1, "u": 2, "x_dot": 2}))
    assert frequencies(gliding) == pytest.approx([math.sqrt(G)])


def test_a_limit_cycle():
    hopf = {"x": "x - 3*y - x*(x^2 + y^2)", "y": "3*x + y - y*(x^2 + y^2)"}
    assert poles(pendula.build(["x", "y"], {"x": 1}, derivatives=hopf)) == pytest.approx([-2])


@pytest.mark.parametrize(
    ("system", "start"),
    [
        ({"lagrangian": "x_dot^2/2 + cos(x)"}, {"x_dot": 3}),
        ({"lagrangian": "x_dot^2/2 + (1 + sin(t)/9)*cos(x)"}, {}),
        ({"lagrangian": "x_dot^2/2 - exp(-(x - 40)^2/20)"}, {"x_dot": 1}),
        ({"lagrangian": "(x_dot^2 + y_dot^2)/2 + 1/sqrt(x^2 + y^2)"}, {"x": 1, "y_dot": 1.001}),
        ({"lagrangian": "(x_dot^2 + y_dot^2)/2 + cos(x) - 1e8*y^2"}, {"x": 0.5}),
        ({"lagrangian": "(x_dot^2 + y_dot^2)/2 - (2 + cos(x))*y^2"}, {"x_dot": 1}),
        ({"derivatives": {"x": "x"}}, {"x": 1}),
    ],
    ids=[
        "whirling",
        "pumped",
        "a hill ahead",
        "an ellipse",
        "stiff",
        "a stiffness that varies",
        "growing",
    ],
)
def test_a_motion_that_is_not_steady_is_said_to_be_so(system, start):
    coordinates = ["x", "y"] if "y" in str(system) else ["x"]
    with pytest.warns(pendula.PendulaWarning) as said:
        found = pendula.build(coordinates, start, **system).linearize(steady=True)
    assert "not a steady motion" in str(said[0].message)
    assert found["steady"] is False


def test_an_end_stop_ahead_is_named():
    with pytest.warns(pendula.PendulaWarning, match="until the motion meets the contact 'right'"):
        pendula.load("cart-pole", phi=0, x_dot=0.5, friction=0).linearize(steady=True)


def test_the_command_says_how_to_make_a_motion_steady(cli):
    shaky = cli("linearize", "rolling-disc", "--steady")
    assert "not a steady motion: lean_dot changes" in shaky.stderr
    flags = []
    for name, value in re.findall(r"(\w+) = ([-\d.]*\d)", shaky.stderr):
        flags += ["--set", f"{name}={value}"]
    found = json.loads(cli("linearize", "rolling-disc", "--steady", "--json", *flags).stdout)
    assert found["steady"]
    lean, yaw, spin = (found["about"][name] for name in ("lean", "yaw_dot", "spin_dot"))
    assert abs(lean) > 0.01
    assert 5 * yaw**2 * math.sin(lean) + 6 * yaw * spin + 4 * G * math.tan(lean) == pytest.approx(
        0, abs=1e-5
    )


def test_a_wobble_that_is_played_keeps_to_its_frequency():
    (mode,) = Linearisation(Experiment.of("rolling-disc", {"lean": 0}), steady=True).modes()
    path = pendula.Lab(mode.with_amplitude(1e-4)).run(3)
    assert path["lean"] == pytest.approx(
        1e-4 * np.cos(math.sqrt(21.6 - 0.8 * G) * path["t"]), abs=1e-9
    )
