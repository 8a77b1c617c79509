"""Systems with friction in the instruments. Each expected value is from a closed form."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from pendula.analysis.energy import keeps_energy, only_makes_heat
from pendula.analysis.multiple_shooting import Shooting
from pendula.dynamics.drive import drive_period
from pendula.errors import InputError
from pendula.fitting.exceptions import PoorFit
from pendula.fitting.optimisation.coefficients import keep_order, ordered_pairs
from pendula.fitting.optimisation.limits import limits_of
from pendula.players.dragging import PoseDrag
from pendula.players.live_plots.curves import PLOT_KINDS
from pendula.players.start import player_at
from support.rough import BALL, BELT, GROUND, INCLINE, LADDER, WOODPECKER, lab

G = 9.81

BOWL = """
[system]
coordinates = ["x", "z", "a"]
lagrangian = "(x_dot^2 + z_dot^2)/2 + 0.1^2*a_dot^2/4 - g*z"

[system.contacts.bowl]
gap = "0.9 - sqrt(x^2 + z^2)"
slip = "(x*z_dot - z*x_dot)/0.9 + 0.1*a_dot"
friction = "mu"

[values]
g = 9.81
mu = 0.5
x = 0.09
z = "-sqrt(0.81 - x^2)"
"""

EGG = f"""
[system.contacts]
floor = {{ between = ["egg", "ground"], friction = 0.5 }}

[[system.bodies]]
name = "egg"
moves = "xyz"
position = [0, 0, 0.1]
shape = "ellipsoid"
size = [0.3, 0.2, 0.1]
{GROUND}
[values]
g = 9.81
"""

# A wheel of radius 1 with a torque on it, and a weight off its centre, on a slope.
WHEEL = """
[system]
coordinates = ["x", "z", "a"]
angles = ["a"]
inputs = ["u"]
lagrangian = "(x_dot^2 + z_dot^2)/2 + a_dot^2/4 - g*(z*cos(0.1) + x*sin(0.1)) + w*cos(a)"
forces = { a = "u" }

[system.contacts]
slope = { gap = "z", slip = "x_dot - a_dot", friction = 0.5 }

[values]
g = 9.81
w = 2
u = 0
"""


# Tangents


def test_tangents_pass_through_a_reversal():
    def height(mu):
        up = G * (0.5 + mu * math.sqrt(0.75))
        down = G * (0.5 - mu * math.sqrt(0.75))
        return (9 / (2 * up) - down * (2 - 3 / up) ** 2 / 2) / 2

    shooting = Shooting(lab(INCLINE, alpha="30deg")._experiment, ["mu_k"])
    by_mu = shooting.shoot(shooting.start, np.array([2.0])).sensitivities[0, 1, -1]
    assert by_mu == pytest.approx((height(0.3 + 1e-6) - height(0.3 - 1e-6)) / 2e-6, rel=1e-7)


def test_tangents_pass_through_an_impact_that_slides():
    # The impact takes μ (1 + e) 4 from the speed along the floor.
    ball = lab(BALL, mu=0.1, ball_z=0.1 + 8 / G, ball_x_dot=3, ball_wy=-20)
    shooting = Shooting(ball._experiment, ["mu", "e"])
    sensitivities = shooting.shoot(shooting.start, np.array([0.6])).sensitivities[0]
    speed = [unknown.name for unknown in shooting.unknowns].index("ball_x_dot")
    assert sensitivities[speed, -2:] == pytest.approx([-1.8 * 4, -0.1 * 4], rel=1e-9)


# Orbits and diagrams


@pytest.mark.filterwarnings("ignore")
def test_sticking_wipes_out_a_multiplier_of_the_belts_cycle():
    orbit = lab(BELT).orbit(0.6)
    assert orbit["period"] == pytest.approx(0.669357062343, abs=1e-9)
    assert np.ravel(orbit["multipliers"]) == pytest.approx([1, 0, 0, 0], abs=1e-9)


def test_the_woodpeckers_orbit_travels():
    with pytest.warns(match="travels as it repeats"):
        orbit = lab(WOODPECKER, psi_dot=17.4).orbit(0.14)
    assert orbit["period"] == pytest.approx(0.145976065, abs=1e-9)
    assert orbit["drift"] == pytest.approx({"y": -0.0194453793}, abs=1e-9)
    assert orbit["stable"]


def test_a_sweep_keeps_a_block_on_its_belt():
    diagram = lab(BELT).bifurcation(
        ("mu_k", 0.2, 0.22), "x", at="x_dot=0", count=2, hysteresis=True
    )
    mu = diagram["mu_k"]
    lowest = mu * G / 100 - np.hypot((0.5 - mu) * G / 100, 0.02)
    assert diagram["x"] == pytest.approx(lowest, abs=1e-9)
    assert len(set(zip(mu, diagram["direction"], strict=True))) == 4


def test_friction_takes_energy_unless_it_is_zero_or_rough():
    assert not keeps_energy(lab(BOWL)._experiment)
    assert keeps_energy(lab(BOWL, mu=0)._experiment)
    assert keeps_energy(lab(BOWL.replace('"mu"', '"rough"'))._experiment)


def test_a_surface_that_is_shaken_along_itself_is_a_drive():
    experiment = lab(BELT.replace("x_dot - v", "x_dot - v*cos(4*t)"))._experiment
    assert drive_period(experiment.system, experiment.parameters) == pytest.approx(math.pi / 2)


def test_a_late_jerk_of_a_surface_is_not_stepped_over():
    jerked = lab(BELT.replace("x_dot - v", "x_dot - v*exp(-((t - 50)/0.01)^2)"), v=0.01, x_dot=0)
    assert jerked.run(100, 50)["x"][-1] == pytest.approx(1e-4 * math.sqrt(math.pi), rel=1e-8)


# Equilibria and modes


@pytest.mark.filterwarnings("ignore")
class TestModes:
    def test_a_cylinder_rolls_in_a_rough_bowl_and_slides_in_a_smooth_one(self):
        assert lab(BOWL).linearize()["frequencies"] == pytest.approx([math.sqrt(G / 0.9 / 1.5)])
        assert lab(BOWL, mu=0).linearize()["frequencies"] == pytest.approx([math.sqrt(G / 0.9)])

    def test_an_ellipsoid_rocks_without_slipping(self):
        a = np.array([0.2, 0.3])
        squares = G * (a**2 / 0.1 - 0.1) / ((a**2 + 0.01) / 5 + 0.01)
        assert lab(EGG).linearize()["frequencies"] == pytest.approx(np.sqrt(squares))

    def test_a_rest_that_needs_friction_is_found(self):
        angle = -math.asin(G * math.sin(0.1) / 2)
        model = lab(WHEEL).linearize()
        assert model["about"]["a"] == pytest.approx(angle)
        assert model["frequencies"] == pytest.approx([math.sqrt(2 * math.cos(angle) / 1.5)])

    def test_lqr_holds_a_wheel_that_rolls_by_friction(self):
        end = lab(WHEEL, w=-2, a=0.4, controller="lqr").run(20, 10)
        assert end["a"][-1] == pytest.approx(math.asin(G * math.sin(0.1) / 2), abs=1e-6)

    def test_what_friction_holds_is_at_rest_where_it_is(self):
        model = lab(LADDER, theta="75deg").linearize()
        assert model["about"]["theta"] == pytest.approx(math.radians(75))
        assert model["state"] == []

    def test_friction_that_falls_with_speed_makes_sliding_unstable(self):
        model = lab(BELT.replace('"mu_k"', '"mu_k - 0.1*slip_belt"')).linearize()
        assert model["about"]["x"] == pytest.approx(0.28 * G / 100)
        assert model["poles"][0][0] == pytest.approx(0.1 * G / 2)

    @pytest.mark.parametrize(
        ("alpha", "fault"), [(math.atan(0.5), "is at its limit"), ("30deg", "is too weak")]
    )
    def test_a_block_with_no_friction_to_spare_is_refused(self, alpha, fault):
        with pytest.raises(InputError, match=f"friction of 'ramp' {fault}"):
            lab(INCLINE, alpha=alpha).linearize()


# Fits


@pytest.mark.filterwarnings("ignore")
def test_a_fit_finds_friction_from_a_guess_at_which_every_bounce_would_grip():
    t = np.arange(0, 1.0, 0.02)
    since = np.maximum(t - 4 / G, 0)
    x = 3 * t - 0.1 * 1.8 * 4 * since
    z = 0.1 + 8 / G - G * t**2 / 2 + 1.8 * 4 * since
    spin = np.where(since > 0, -2, -20)
    noise = np.random.default_rng(0).normal(0, 1e-4, (3, len(t)))
    data = {"t": t, "x": x + noise[0], "z": z + noise[1], "w (rad/s)": spin + noise[2]}
    guess = lab(BALL.replace('"xyz"', '"xz"'), mu=1, e=0.5, ball_z=0.7)
    match = {"x": "ball_x", "z": "ball_z", "w (rad/s)": "ball_omega_y"}
    values = guess.fit(data, match, "mu,e")["values"]
    assert values == pytest.approx({"mu": 0.1, "e": 0.8}, abs=1e-3)


def test_a_fit_keeps_kinetic_friction_from_zero_to_static():
    experiment = lab(INCLINE)._experiment
    assert limits_of(experiment, "mu_k")[:2] == pytest.approx((0, 0.5))
    assert limits_of(experiment, "mu_s")[:2] == pytest.approx((0.3, math.inf))
    both = experiment.changed(fit={"free": ["mu_s", "mu_k"]})
    assert limits_of(both, "mu_k")[:2] == (0, math.inf)
    pairs = ordered_pairs(both, ["mu_s", "mu_k"])
    assert keep_order(np.array([0.2, 0.4]), pairs).tolist() == [0.4, 0.4]


@pytest.mark.filterwarnings("ignore")
def test_a_fit_says_when_a_fixed_static_coefficient_holds_the_kinetic_one_back():
    t = np.linspace(0, 0.3, 40)
    slope = math.radians(25)
    data = {"t": t, "s": 3 * t - G * (math.sin(slope) + 0.8 * math.cos(slope)) * t**2 / 2}
    with pytest.raises(PoorFit, match=r"mu_k stopped at 0\.3, .* free it too"):
        lab(INCLINE, mu_s=0.3, mu_k=0.2).fit(data, {"s": "s"}, "mu_k")


# Changes on the way


@pytest.mark.parametrize("degrees", [20, 26])
def test_a_slope_can_be_tilted_under_a_block_during_a_run(degrees):
    run = lab(INCLINE, v0=0).stepper()
    run.step(0.1)
    row = run.step(0.5, alpha=f"{degrees}deg")
    assert row["block_angle"] == pytest.approx(math.radians(degrees))
    assert row["lambda_ramp"] == pytest.approx(G * math.cos(math.radians(degrees)))


def test_a_stuck_block_goes_when_its_friction_is_lowered():
    run = lab(INCLINE, v0=0).stepper()
    run.step(1.0)
    alpha = math.radians(25)
    expected = -G * (math.sin(alpha) - 0.3 * math.cos(alpha)) / 2
    assert run.step(1.0, mu_s=0.4)["s"] == pytest.approx(expected)


def test_a_snapshot_goes_on_bit_for_bit():
    ball = lab(BALL, ball_z=0.5, ball_wx=9)
    whole = ball.run(times=[2.0, 3.0])
    resumed = ball.run(1.234).end.run(times=[2.0, 3.0])
    assert all((whole[name] == resumed[name]).all() for name in whole)


def test_the_plot_of_energies_has_the_heat_of_a_ball_that_comes_to_roll():
    series = PLOT_KINDS["energies"].series(player_at(lab(BALL)._experiment, 1.0))
    assert series[-1].label == "heat"
    assert series[-1].values[-1] == pytest.approx(5**2 / 2 * 2 / 7)
    assert not only_makes_heat(lab(BELT)._experiment.system)


def test_a_dragged_block_stays_on_its_slope():
    player = player_at(lab(INCLINE, v0=0)._experiment, 0.0)
    (centre,) = player.view.bodies(player.playback.now)
    eye = np.array([0, -1e3, 0])
    lens = SimpleNamespace(
        eye=eye,
        aspect=1.0,
        project=lambda points: points[..., ::2],
        ray=lambda place: (np.insert(place, 1, 0) - eye) / 1e3,
    )
    grip = SimpleNamespace(lens=lens, place=centre[::2])
    drag = PoseDrag(player.experiment, player.view, player.playback.now, 0, grip)
    drag.move(SimpleNamespace(lens=lens, place=centre[::2] + (0.5, 0)))
    alpha = math.radians(25)
    height = drag.row["block_z"] * math.cos(alpha) - drag.row["block_x"] * math.sin(alpha)
    assert height == pytest.approx(0.05, abs=1e-9)
    assert drag.row["s"] == pytest.approx(0.5 * math.cos(alpha), abs=0.01)


def test_a_right_hand_side_refuses_friction():
    with pytest.raises(InputError, match="belt: friction: it sticks and slips"):
        lab(BELT).rhs()
