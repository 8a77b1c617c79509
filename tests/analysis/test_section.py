"""Poincaré sections, and the bifurcation diagrams that are made from them."""

import math

import numpy as np
import pytest
from PIL import Image
from scipy.integrate import solve_ivp
from scipy.special import ellipk

import pendula
from pendula.analysis.section import read_section
from pendula.analysis.section_starts import orbit_with_energy
from pendula.files.sources import open_source
from support.closed_forms import double_pendulum
from support.motion import read_csv, wrapped

SPRING = pendula.build(["x"], {"x_dot": 1}, lagrangian="x_dot^2 - x^2")  # x = sin t


@pytest.mark.parametrize("level", [0.3, -0.9, 1 - 1e-6])
def test_crossings_are_located_even_where_they_graze(level):
    found = SPRING.section(100, f"x={level}")
    expected = math.asin(level) + math.tau * np.arange(17)
    assert found["t"] == pytest.approx(
        expected[(expected > 0) & (expected < 100)], abs=1e-9 if level < 0.9 else 1e-8
    )


def test_an_angle_crosses_modulo_a_turn():
    found = pendula.load("chain", links=1, theta1=0, theta1_dot=8).section(20, "theta1=pi")
    period = 4 / 8 * ellipk(4 * 9.81 / 64)
    assert found["t"] == pytest.approx(period * (0.5 + np.arange(round(20 / period))), abs=1e-9)
    assert found["theta1"] == pytest.approx(
        math.pi * (1 + 2 * np.arange(len(found["t"]))), abs=1e-9
    )


def test_the_command_agrees_with_scipys_events(cli):
    values = dict(pendula.load("double-pendulum", theta1=1, theta2=0.5).values)
    names = "theta1", "theta2", "theta1_dot", "theta2_dot"

    def rising(t, state):
        return state[0] - 0.2

    def derivatives(t, state):
        return *state[2:], *double_pendulum(**values | dict(zip(names, state, strict=True)))

    rising.direction = 1
    expected = solve_ivp(
        derivatives, (0, 15), (1, 0.5, 0, 0), "DOP853", events=rising, rtol=1e-13, atol=1e-13
    )
    flags = "--set", "theta1=1", "--set", "theta2=0.5", "--time", 15
    found = read_csv(cli("section", "double-pendulum", *flags, "--at", "theta1=0.2").stdout)
    assert list(found) == list(pendula.load("double-pendulum").run(0))
    assert found["t"] == pytest.approx(expected.t_events[0], abs=1e-9)
    assert np.column_stack([found[name] for name in names]) == pytest.approx(
        expected.y_events[0], abs=1e-8
    )


def test_a_jump_is_no_crossing():
    lab = pendula.load("cart-pole", controller="none", noise=0, phi=0, x_dot=-3, m2=1e-6)
    assert lab.run(1)["x_dot"][-1] > 0
    assert len(lab.section(1, "x_dot=0")["t"]) == 0


@pytest.mark.parametrize("at", [None, "t=2*pi/w"])
def test_a_driven_system_is_seen_once_a_period(at):
    assert pendula.load("driven-pendulum").section(100, at)["t"] == pytest.approx(
        3 * math.pi * np.arange(1, 11)
    )


def test_two_drives_have_a_common_period():
    lab = pendula.build(["x"], {}, lagrangian="x_dot^2 - x^2 + x*(cos(2*t) + sin(3*t + 1))")
    assert lab.section(7)["t"] == pytest.approx([math.tau])


@pytest.mark.parametrize(
    ("source", "name"),
    [("henon-heiles", "x"), ("double-pendulum", "theta1"), ("spherical-pendulum", "q1")],
)
def test_further_orbits_share_the_energy(cli, source, name):
    found = read_csv(cli("section", source, "--time", 40, "--orbits", 5).stdout)
    assert set(found["orbit"]) == {0, 1, 2, 3, 4}
    assert np.ptp(found["energy"]) < 1e-9
    assert np.abs(wrapped(found[name])).max() < 1e-9


def test_a_picture_has_a_colour_for_each_orbit_and_holds_its_section(cli, tmp_path):
    flags = "--time", 300, "--orbits", 3, "--at", "y=0"
    assert cli("section", "henon-heiles", *flags, "-o", tmp_path / "a.png").code == 0
    colours = {colour for _, colour in Image.open(tmp_path / "a.png").getcolors(1 << 24)}
    assert colours >= {(0x2F, 0xC9, 0xD9), (0xFF, 0xB6, 0x38), (0xFF, 0x5F, 0x56)}
    assert np.abs(pendula.load(tmp_path / "a.png").section(30)["y"]).max() < 1e-9


def same_pictures(*paths):
    return np.array_equal(*(np.asarray(Image.open(path)) for path in paths))


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("section henon-heiles", "--time 200 --orbits 3 --at y=0 --x x_dot --y x"),
        ("bifurcation driven-pendulum", "--over a=1:1.2 --of theta --count 3 --time 150"),
    ],
)
def test_a_figure_is_drawn_again_from_itself_with_no_flags(cli, tmp_path, command, flags):
    name = command.split()[0]
    first = tmp_path / "a.png"
    second = tmp_path / "b.png"
    figure = tmp_path / "a.svg"
    for path in (first, figure):
        assert cli(*command.split(), *flags.split(), "--size", "400x300", "-o", path).code == 0
    assert cli(name, figure, "-o", second).code == 0
    assert same_pictures(first, second)
    assert open_source(figure).view.instrument == name


def test_listed_orbits_give_way_to_other_values_and_keep_their_number(cli, tmp_path):
    path = tmp_path / "a.toml"
    path.write_text(
        'scene = "henon-heiles"\n[section]\ntime = 30\norbits = 3\n'
        "starts = [{ x = 0, y = 0, x_dot = 0.2, y_dot = 0 }]",
        "utf-8",
    )
    listed = read_csv(cli("section", path).stdout)
    assert set(listed["orbit"]) == {0, 1}
    assert listed["energy"][listed["orbit"] == 1] == pytest.approx(0.2**2 / 2)
    moved = read_csv(cli("section", path, "--set", "y=0", "--set", "x_dot=0.3").stdout)
    assert set(moved["orbit"]) == {0, 1, 2}
    assert moved["energy"] == pytest.approx(0.3**2 / 2)
    path.write_text(path.read_text("utf-8").replace("x_dot", "lambda"), "utf-8")
    assert "start value 'lambda'" in cli("section", path).stderr


@pytest.mark.parametrize("energy", [-29, -10, 40])
def test_a_start_of_any_energy_is_found_on_the_section(energy):
    experiment = open_source("double-pendulum")
    start = orbit_with_energy(
        experiment, read_section(experiment), ("theta2", "theta2_dot"), energy
    ).start
    upper = start["theta1_dot"]
    lower = start["theta2_dot"]
    cosine = math.cos(start["theta2"])
    assert start["theta1"] == 0
    assert upper > 0
    kinetic = upper**2 + lower**2 / 2 + upper * lower * cosine
    assert kinetic - 9.81 * (2 + cosine) == pytest.approx(energy)


def test_the_driven_pendulum_doubles_its_period_on_the_way_to_chaos(cli, tmp_path):
    """Baker and Gollub's values: one period at 0.9, two at 1.07, chaos at 1.15 and 1.5."""
    for span, expected in (("0.9:1.07", [1, 2]), ("1.15:1.5", [100, 100])):
        flags = "--over", f"a={span}", "--of", "theta_dot", "--count", 2
        assert cli("bifurcation", "driven-pendulum", *flags, "-o", tmp_path / "a.csv").code == 0
        found = read_csv((tmp_path / "a.csv").read_text("utf-8"))
        assert [
            len(set(found["theta_dot"][found["a"] == a].round(7))) for a in np.unique(found["a"])
        ] == expected
    output = "--size", "500x400", "-o", tmp_path / "a.png"
    assert cli("bifurcation", "driven-pendulum", *flags, *output).code == 0
    assert Image.open(tmp_path / "a.png").size == (500, 400)


def test_a_bifurcation_diagram_needs_no_drive():
    found = SPRING.bifurcation("x_dot=1:3", "x_dot", at="x=0", time=20, count=3)
    assert found["x_dot"] == pytest.approx(found["x_dot_start"])
    assert set(found["x_dot_start"]) == {1, 2, 3}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("section chain --time 1 --at theta=0", "Did you mean"),
        ("section chain --time 1 --at theta1", "NAME=VALUE"),
        ("section chain --time 1 --at t=0", "above 0"),
        ("section chain --time 1e6 --at t=1e-3", "100 million"),
        ("section chain --time 1 --x nothing", "nothing"),
        ("bifurcation chain --over gg=1:2 --of theta1 -o a.png", "Did you mean 'g'"),
        ("bifurcation chain --over m1=-1:2 --of theta1 -o a.png", "m1"),
        ("bifurcation chain --over g=1:2 --of theta1 -o a.xlsx", ".pdf or .csv"),
        ("section chain", "Give --time"),
        ("section chain --time 1 --orbits 151", "at most 150"),
        ("section chain --time 1 --set section.starts=1", "list of tables"),
        ("bifurcation chain --of theta1 -o a.png", "Give --over"),
        ("lyapunov chain --time 0", "greater than 0"),
        ("linearize cart-pole --q 1,2", "4 numbers"),
        ("linearize cart-pole --q 1,1,1,1 --r 0", "greater than 0"),
        ("linearize landscape:inclined-plane", "No equilibrium"),
    ],
)
def test_bad_input_to_an_instrument(cli, command, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*command.split())
    assert outcome.code == 2
    assert outcome.stdout == ""
    assert list(tmp_path.iterdir()) == []
    assert words in outcome.stderr


@pytest.mark.parametrize("rate", [1e4, 3e7])
def test_fast_motion_loses_no_crossing(rate):
    lab = pendula.build(["x"], {"x": 1, "w": rate}, lagrangian="x_dot^2 - (w*x)^2")
    assert rate * lab.section(2000 / rate, "x=0")["t"] == pytest.approx(
        math.tau * (0.75 + np.arange(318))
    )
