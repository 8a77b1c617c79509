"""Units do not matter: the same motion at any length, mass and time gives the same results for the same work."""

import json
import math
import re
import tomllib

import numpy as np
import pytest

import pendula
from pendula.experiment import catalogue
from pendula.experiment.pacing import paced
from pendula.simulation.horizon import Horizon
from pendula.simulation.run import Run
from support.paths import SYSTEMS

PLACES = ("position", "centre")
POINT_MASSES = (
    "double-spherical-pendulum",
    "driven-pendulum",
    "elastic-pendulum",
    "foucault",
    "henon-heiles",
    "kapitza",
    "magnetic-pendulum",
    "swinging-atwood",
)


def in_other_units(name):
    """A gallery system whose lengths, masses and times are LENGTH, MASS and TIME times what its file says."""
    document = tomllib.loads(catalogue.gallery()[name].read_text("utf-8"))
    system = document["system"]
    values = dict(pendula.load(name).values)
    spec = catalogue.scene(name).spec
    unit = {q: "1" if q in spec.angles else "LENGTH" for q in spec.coordinates}

    def formula(text, factor):
        text = re.sub(r"\bt\b", "(t/TIME)", str(text))
        for q, length in unit.items():
            text = re.sub(rf"\b{q}_dot\b", f"({q}_dot*TIME/{length})", text)
            text = re.sub(rf"\b{q}\b", f"({q}/{length})", text)
        return f"{factor}*({text})"

    energy = "(MASS*LENGTH^2/TIME^2)"
    factors = {"lagrangian": energy, "potential": energy, "dissipation": f"{energy}/TIME"}
    scaled = {key: formula(system[key], factor) for key, factor in factors.items() if key in system}
    scaled["forces"] = {
        q: formula(text, f"{energy}/{unit[q]}") for q, text in system.get("forces", {}).items()
    }
    scaled["bodies"] = [
        {key: body[key] for key in ("name", "parent", "hinge") if key in body}
        | {key: [formula(x, "LENGTH") for x in body[key]] for key in PLACES if key in body}
        | {"mass": formula(body.get("mass", 1), "MASS")}
        for body in system.get("bodies", ())
    ]

    def lab(length, mass, time):
        """Give the lab in these units, and the size of each variable's new unit."""
        sizes = {q: length if unit[q] == "LENGTH" else 1 for q in unit}
        sizes |= {f"{q}_dot": size / time for q, size in sizes.items()}
        start = {
            key: value * (sizes | {"g": length / time**2}).get(key, 1)
            for key, value in values.items()
        }
        start |= {"LENGTH": length, "MASS": mass, "TIME": time}
        return pendula.build(spec.coordinates, start, angles=spec.angles, **scaled), sizes

    return lab


def steps(lab, time):
    run = Run(lab._experiment)
    count = 0
    while not len(run.sample([time], max_steps=5)["t"]):
        count += 5
    return count


@pytest.mark.parametrize("name", POINT_MASSES)
def test_every_gallery_system_of_point_masses_moves_alike_in_any_units(name):
    random = np.random.default_rng(len(name))
    make = in_other_units(name)
    plain = pendula.load(name)
    path = plain.run(4, 0.5)
    crossings = plain.section(10)
    exponents = plain.lyapunov(4)["exponents"]
    for length, mass, time in 10 ** random.uniform((-12, -30, -15), (12, 30, 15), (4, 3)):
        lab, sizes = make(length, mass, time)
        found = lab.run(4 * time, 0.5 * time)
        for variable, size in sizes.items():
            assert found[variable][:9] / size == pytest.approx(path[variable], abs=1e-8)
        assert steps(lab, 4 * time) == pytest.approx(steps(plain, 4), rel=0.1, abs=10)
        assert lab.section(10 * time)["t"] / time == pytest.approx(crossings["t"], abs=1e-6)
        assert lab.lyapunov(4 * time)["exponents"] * time == pytest.approx(exponents, abs=1e-6)


@pytest.mark.parametrize(
    "name", ["elastic-pendulum", "henon-heiles", "foucault", "magnetic-pendulum"]
)
@pytest.mark.parametrize(
    "units", [(1e-11, 1e-27, 1e-15), (1e11, 1e30, 1e7)], ids=["atomic", "astronomical"]
)
def test_equilibria_and_poles_are_found_in_any_units(name, units):
    (lab, sizes) = in_other_units(name)(*units)
    plain = pendula.load(name).linearize()
    found = lab.linearize()
    assert np.array(found["frequencies"]) * units[2] == pytest.approx(
        plain["frequencies"], rel=1e-8
    )
    assert np.array(found["equilibrium"]) / list(sizes.values()) == pytest.approx(
        plain["equilibrium"], abs=1e-8
    )


@pytest.mark.parametrize("tolerance", [None, 1e-9])
def test_a_map_is_the_same_in_any_units(tolerance):
    def flips(length, mass, time):
        lab, _ = in_other_units("elastic-pendulum")(length, mass, time)
        steps = {"tolerance": tolerance} if tolerance else {"dt": 0.005 * time}
        axes = {"x": "theta=0.5:1.5", "y": ("r", 0.8 * length, 1.9 * length)}
        result = lab.map(size=8, time=2 * time, measure="value:r", precision="f64", **axes, **steps)
        return result.values / length

    for units in ((1e-11, 1e-27, 1e-15), (1e19, 1e30, 1e7)):
        assert flips(*units) == pytest.approx(flips(1, 1, 1), abs=1e-8)


@pytest.mark.parametrize(
    ("name", "time", "expected"),
    [
        ("tiny", 10, 1e-12 * math.cos(100)),
        ("molecule", 1e-13, 1e-11 * math.cos(math.sqrt(516 / 1.63e-27) * 1e-13)),
        ("year", 3.15e7, 1.41250483e11),  # by Kepler's equation
    ],
)
def test_small_and_large_motions_keep_their_digits(name, time, expected):
    lab = pendula.load(SYSTEMS / f"{name}.toml")
    assert lab.run(time, time)["x"][-1] == pytest.approx(expected, rel=1e-8, abs=0)
    assert steps(lab, time) < 1500


def test_the_horizon_follows_the_size_and_the_time_of_the_orbit(cli, tmp_path):
    def horizon(name, time, *flags):
        flags = "--time", time, "--every", time, "--stats", "-o", tmp_path / "a.csv", *flags
        return json.loads(cli("run", SYSTEMS / f"{name}.toml", *flags).stdout)["horizon_s"]

    metres = "--set=L=1", "--set=y=-0.1", "--set=x_dot=0.55", "--set=y_dot=0.1"
    assert horizon("millimetres", 600) == pytest.approx(
        horizon("millimetres", 600, *metres), rel=0.25
    )
    assert horizon("year", 3.15e9) is None


def test_a_small_swing_that_a_method_spoils_has_a_horizon():
    """Euler's amplitude grows by exp(ω²·dt·t/2), which is 4% of it, or 2% of the range, at 1.6 s."""
    lab = pendula.load("chain", links=1, theta1=1e-6)
    horizon = Horizon(lab._experiment.changed(run={"integrator": "euler"}))
    horizon.follow(10)
    assert 1 < horizon.time < 2.5


@pytest.mark.parametrize(
    ("name", "time", "at", "count"), [("earth", 6.47e8, "y=0", 20), ("rotor", 10, None, 151)]
)
def test_no_crossing_is_lost(name, time, at, count):
    assert len(pendula.load(SYSTEMS / f"{name}.toml").section(time, at)["t"]) == count


def test_a_crease_is_rounded_in_proportion():
    """A bead in a V falls along each side at g/√2, so x comes to zero after 2·√(x/g)."""
    for size in (1e-9, 1, 1e9):
        lab = pendula.build(
            ["x"], {"g": size, "x": size}, bodies=[{"position": ["x", "0", "abs(x)"]}]
        )
        assert lab.run(4, 4)["x"][-1] == pytest.approx(-size, rel=1e-4)


@pytest.mark.parametrize(
    ("potential", "x", "force"),
    [("(1 - exp(-x))^2/2", 1e-9, 0), ("x^2/2", 1e-6, "(1 + x)^2 - 1 - 2*x - x^2")],
)
def test_rounding_in_a_small_force_does_not_stall_the_steps(potential, x, force):
    lab = pendula.build(["x"], {"x": x}, lagrangian=f"x_dot^2/2 - {potential}", forces={"x": force})
    assert lab.run(10, 10)["x"][-1] == pytest.approx(x * math.cos(10), rel=1e-5, abs=0)
    assert steps(lab, 10) < 500


def test_a_coordinate_that_is_only_rounding_does_not_stall_them_either():
    lagrangian = "(x_dot^2 + y_dot^2)/2 + x^2/2 - x^4/4 - y^2/2"
    lab = pendula.build(
        ["x", "y"], {"x": 1e-12}, lagrangian=lagrangian, forces={"y": "(x + 0.1*x)*x - 1.1*x^2"}
    )
    assert lab.run(40, 0.01)["x"].max() == pytest.approx(math.sqrt(2), abs=1e-3)
    assert steps(lab, 40) < 2000


@pytest.mark.parametrize(("name", "period"), [("molecule", 1.117e-14), ("year", 3.9e7)])
def test_the_window_picks_a_pace_at_which_a_period_takes_some_seconds(name, period):
    experiment = paced(pendula.load(SYSTEMS / f"{name}.toml")._experiment)
    assert 0.5 < period / experiment.run.speed < 20
    assert 30 < period / experiment.view.trail_every < experiment.view.trail
    assert 0.5 < experiment.map.time / period < 20


def test_everyday_systems_and_chosen_settings_keep_their_pace():
    for name in catalogue.scene_names():
        experiment = pendula.load(name)._experiment
        assert paced(experiment) is experiment
    chosen = pendula.load(SYSTEMS / "year.toml")._experiment.changed(run={"speed": 86_400})
    assert paced(chosen).run.speed == 86_400


def test_what_dies_away_and_grows_again_keeps_its_digits():
    lab = pendula.build(["x"], {"x": 1, "a": 1}, derivatives={"x": "a*(t - 10)*x"})
    assert lab.run(20, 20)["x"][-1] == pytest.approx(1, abs=1e-6)
    result = lab.map(size=2, time=20, x="x=1:2", y="a=1:2", tolerance=1e-10)
    assert result.values[0] == pytest.approx(result.x, rel=1e-3)
