"""Whatever varies a value carries along those that follow it. Each is held to a closed form."""

import math

import numpy as np
import pytest

import pendula
from pendula.codegen.gpu import find_gpu
from pendula.errors import InputError, PendulaWarning
from pendula.maps.plan import MapPlan
from pendula.players.base import ignore_progress
from pendula.players.films.keying import Keying
from pendula.players.films.player import FilmPlayer
from pendula.players.films.storyboard import Storyboard
from pendula.players.trajectory.ghosts import offset_starts
from pendula.players.trajectory.player import MotionPlayer

G = 9.81


@pytest.fixture(scope="module")
def throw():
    values = {"x_dot": "v0*cos(alpha)", "z_dot": "v0*sin(alpha)", "v0": 10, "alpha": 0.7, "g": G}
    return pendula.build(["x", "z"], values, lagrangian="(x_dot^2 + z_dot^2)/2 - g*z")


@pytest.fixture(scope="module")
def spring():
    """A spring whose stiffness, damping and drive follow w, and whose rest is at c."""
    values = {"k": "m*w^2", "b": "2*m*zeta*w", "f": "r*w", "x": 1, "c": 0, "a": 0}
    values |= {"m": 2, "w": 3, "zeta": 0, "r": 0.5}
    return pendula.build(
        ["x"],
        values,
        lagrangian="m*x_dot^2/2 - k*(x - c)^2/2",
        dissipation="b*x_dot^2/2",
        forces={"x": "a*cos(f*t)"},
    )


@pytest.fixture(scope="module")
def bead():
    """A pendulum in x and z, which starts at the angle a."""
    values = {"x": "l*sin(a)", "z": "-l*cos(a)", "l": 1, "a": 0.5, "g": G}
    return pendula.build(
        ["x", "z"],
        values,
        lagrangian="(x_dot^2 + z_dot^2)/2 - g*z",
        constraints={"rod": "x^2 + z^2 - l^2"},
    )


def driven_amplitude(w):
    """Give the steady amplitude of the spring with a = 1 and zeta = 0.3."""
    return 1 / (2 * w**2 * np.hypot(1 - 0.5**2, 2 * 0.3 * 0.5))


# Maps


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_a_map_over_speed_and_angle_gives_the_range(throw, backend):
    if backend == "gpu" and not find_gpu():
        pytest.skip("There is no adapter.")
    axes = {"x": "v0=2:12", "y": "alpha=0.2:1.4", "size": (5, 4), "time": 3}
    found = throw.map(measure="when:z < 0", backend=backend, precision="f32", **axes)
    v0, alpha = np.meshgrid(found.x, found.y)
    ranges = found.values * v0 * np.cos(alpha)
    np.testing.assert_allclose(ranges, v0**2 * np.sin(2 * alpha) / G, rtol=1e-4)


@pytest.mark.parametrize(("rest", "is_mirrored"), [("x/2", True), ("x^2", False)])
def test_parameters_follow_each_pixel_and_the_mirror_knows_it(spring, rest, is_mirrored):
    # The energy's start is b = 0, and an axis must keep the damping from being left out.
    settings = {"x": "x=-1:1", "y": "w=1:4", "size": (4, 3), "time": 1, "dt": 0.002}
    lab = spring.set(c=rest, zeta="(w - 3)^2/10", map={"measure": "value:x", **settings})
    found = lab.map(backend="cpu", precision="f64")
    x, w = np.meshgrid(found.x, found.y)
    c = x / 2 if is_mirrored else x**2
    decay = w * (w - 3) ** 2 / 10
    damped = np.sqrt(w**2 - decay**2)
    swing = np.exp(-decay) * (np.cos(damped) + decay / damped * np.sin(damped))
    np.testing.assert_allclose(found.values, c + (x - c) * swing, atol=1e-8)
    assert (MapPlan(lab._experiment, "cpu", "f64").mirror is not None) == is_mirrored


def test_a_clicked_pixel_keeps_the_formulas_and_one_with_no_number_is_refused(throw):
    axes = {"x": "v0=0:8", "y": "alpha=0:1", "size": 2, "measure": "value:x"}
    plan = MapPlan(throw.set(z="sqrt(v0 - 3)", map=axes)._experiment)
    pixel = plan.pixel_experiment(0, 1)
    assert (pixel.values["z"], pixel.values["x_dot"]) == pytest.approx((3**0.5, 6 * math.cos(0.25)))
    assert pixel.followers.keys() == {"x_dot", "z_dot", "z"}
    with pytest.raises(InputError, match="a number that it cannot have"):
        plan.pixel_experiment(0, 0)


@pytest.mark.parametrize("height", ["-l*cos(a)", -0.9])
def test_a_maps_followers_keep_the_constraints_or_the_rest_adapts(bead, height):
    axes = {"x": "a=-1:1", "y": "l=0.5:2", "size": 3, "measure": "value:z"}
    experiment = bead._experiment.changed({"z": height, "x_dot": "a"}, map=axes)
    pixel = MapPlan(experiment).pixel_experiment(2, 0)
    a = -2 / 3
    expected = {"x": 1.75 * math.sin(a), "z": -1.75 * math.cos(a)}
    assert pixel.start == pytest.approx(expected | {"x_dot": a, "z_dot": a * math.tan(a)})


# Runs


def test_an_ensemble_carries_starts_and_parameters(throw, spring):
    alpha = np.linspace(0.1, 1.5, 40)
    np.testing.assert_allclose(throw.ensemble(1, 1, alpha=alpha)["x"][:, -1], 10 * np.cos(alpha))
    w = np.linspace(1, 4, 40)
    np.testing.assert_allclose(spring.ensemble(1, 1, w=w)["x"][:, -1], np.cos(w), atol=1e-9)


def test_a_run_of_an_ensemble_whose_follower_is_impossible_has_no_start():
    lab = pendula.load("double-pendulum", m2="m1 - 1.5", m1=2)
    with pytest.warns(PendulaWarning, match="Run 1: m2: 'm1 - 1.5' comes to -0.5"):
        runs = lab.ensemble(0.1, 0.1, m1=[2, 1, 3])
    assert np.isnan(runs["theta1"][:, -1]).tolist() == [False, True, False]


def test_a_stepper_carries_parameters_and_leaves_the_start(spring):
    stepper = spring.set(x="w/3").stepper()
    stepper.step(0, m=3)
    assert stepper.step(1, w=2)["x"] == pytest.approx(math.cos(2))


def test_a_twin_and_a_fan_carry_what_follows_their_offset(spring):
    view = {"twin": True, "fan": 3, "offset": 0.2}
    player = MotionPlayer(spring.set(c="x/2", x_dot="3*x", view=view)._experiment)
    player.seek(1, ignore_progress)
    factor = 0.5 + 0.5 * math.cos(3) + math.sin(3)
    assert player.ghosts[0].playback.now["x"] == pytest.approx(1.2 * factor)
    assert player.fan.rows()["x"] == pytest.approx(np.array([0.9, 1, 1.1]) * factor)


def test_a_fans_contact_may_follow_its_start():
    experiment = pendula.load("bouncing-ball", x=-1, r="0.08 + (x + 1)/10")._experiment
    starts = offset_starts(experiment, np.array([-0.1, 0, 0.1]))
    assert starts["x"] == pytest.approx([-1.1, -1, -0.9])
    assert starts["r"] == pytest.approx([0.07, 0.08, 0.09])


def test_a_keyframed_leader_moves_the_start_and_only_leaders_are_keyed(throw, spring):
    keyframes = [{"time": 1, "values": {"v0": 20}}, {"time": 3, "values": {"v0": 20}}]
    film = FilmPlayer(Storyboard(throw.set(keyframes=keyframes)._experiment))
    film.seek(2, ignore_progress)
    assert film.player.playback.now["x"] == pytest.approx(20 * math.cos(0.7))
    film.close()

    player = MotionPlayer(spring._experiment)
    first, _ = Keying(player, player.camera, player.experiment).added()
    assert player.adopt(first.changed({"w": 4}))
    second, _ = Keying(player, player.camera, first).added()
    assert [dict(keyframe.values) for keyframe in second.keyframes] == [{"w": 3}, {"w": 4}]


# Instruments


def test_a_bifurcation_diagram_carries_the_stiffness_and_the_drive(spring):
    lab = spring.set(a=1, zeta=0.3)
    diagram = lab.bifurcation("w=2:4", "x", at="x_dot=0", count=3, time=60)
    np.testing.assert_allclose(np.abs(diagram["x"]), driven_amplitude(diagram["w"]), rtol=1e-4)


def test_an_orbit_is_continued_in_a_value_that_only_others_use(spring):
    branch = spring.set(a=1, zeta=0.3).orbit("2*pi/f", over="w=3:4")["branch"]
    assert branch[-1]["value"] == pytest.approx(4)
    for orbit in branch:
        w = orbit["value"]
        assert orbit["period"] == pytest.approx(math.tau / (0.5 * w))
        amplitude = math.hypot(orbit["start"]["x"], orbit["start"]["x_dot"] / (0.5 * w))
        assert amplitude == pytest.approx(driven_amplitude(w))


def flight(times, noise, v0=12, alpha=1.0):
    random = np.random.default_rng(3)
    x = v0 * math.cos(alpha) * times
    z = v0 * math.sin(alpha) * times - G * times**2 / 2
    return {"t": times, "x": random.normal(x, noise), "z": random.normal(z, noise)}


def test_a_fit_finds_the_launch_and_its_uncertainty(throw):
    times = np.linspace(0, 2, 400)
    data = flight(times, 0.02)
    result = throw.fit(data, {"x": "x", "z": "z"}, "v0,alpha")
    # The model is linear in the start, so straight lines give the answer and its covariance.
    x_dot = np.polyfit(times, data["x"], 1)[0]
    z_dot = np.polyfit(times, data["z"] + G * times**2 / 2, 1)[0]
    expected = {"v0": math.hypot(x_dot, z_dot), "alpha": math.atan2(z_dot, x_dot)}
    assert result["values"] == pytest.approx(expected, rel=1e-5)
    deviation = 0.02 / (times.std() * math.sqrt(len(times)))
    assert result["uncertainty"] == pytest.approx(
        {"v0": deviation, "alpha": deviation / 12}, rel=0.15
    )
    assert result["lab"].set(v0=1).values["z_dot"] == pytest.approx(
        math.sin(expected["alpha"]), 1e-4
    )


def test_a_fit_holds_the_start_to_a_value_that_is_not_free(throw):
    times = np.linspace(0, 2, 400)
    result = throw.set(alpha=1).fit(flight(times, 0.02), {"x": "x"}, "v0")
    deviation = 0.02 / (times.std() * math.sqrt(len(times))) / math.cos(1)
    assert result["uncertainty"]["v0"] == pytest.approx(deviation, rel=0.15)
    assert result["values"]["v0"] == pytest.approx(12, abs=3 * deviation)
    assert result["assumed"]["alpha"] == 1


def test_a_fit_carries_parameters_that_follow_free_values_or_the_start(spring):
    times = np.linspace(0, 8, 400)
    damped = 3.4 * math.sqrt(1 - 0.05**2)
    swing = np.cos(damped * times) + 0.05 * 3.4 / damped * np.sin(damped * times)
    x = 0.4 + 0.4 * np.exp(-0.05 * 3.4 * times) * swing
    data = {"t": times, "x": np.random.default_rng(2).normal(x, 1e-3)}
    result = spring.set(c="x/2", zeta=0.02).fit(data, {"x": "x"}, "w,zeta")
    assert result["values"] == pytest.approx({"w": 3.4, "zeta": 0.05}, rel=3e-3)
    fitted = result["lab"].values
    assert (fitted["k"], fitted["c"]) == pytest.approx((2 * 3.4**2, 0.4), rel=3e-3)
