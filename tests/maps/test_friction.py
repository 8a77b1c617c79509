"""Maps of systems whose contacts are solved by loops, in which each pixel is an ordinary run."""

import math
import time

import numpy as np
import pytest

import pendula
from pendula.errors import Cancelled, InputError
from pendula.maps.live import LiveMap
from pendula.maps.plan import MapPlan
from pendula.model.formulas import names_of
from support import rough

pytestmark = pytest.mark.own_adapter

G = 9.81
SLOPES = {"x": "alpha=0:0.7", "y": "v0=0.5:4", "size": (4, 3), "time": 2}


def incline_grid(found):
    """Give each pixel's speed, and its deceleration uphill and its acceleration downhill."""
    alpha, speed = np.meshgrid(found.x, found.y)
    uphill = G * (np.sin(alpha) + 0.3 * np.cos(alpha))
    downhill = np.where(np.tan(alpha) > 0.5, G * (np.sin(alpha) - 0.3 * np.cos(alpha)), 0)
    return speed, uphill, downhill


def test_a_block_sent_uphill_stays_or_slides_back():
    found = rough.lab(rough.INCLINE).map(measure="value:s", **SLOPES)
    speed, uphill, downhill = incline_grid(found)
    expected = speed**2 / (2 * uphill) - downhill * (2 - speed / uphill) ** 2 / 2
    assert (downhill > 0).any()
    assert (downhill == 0).any()
    np.testing.assert_allclose(found, expected, atol=1e-9)
    assert (found.stats["backend"], found.stats["precision"]) == ("cpu", "f64")
    assert found.stats["steps"] > found.values.size


def test_an_event_is_located_or_has_not_come():
    found = rough.lab(rough.INCLINE).map(measure="when:s > 0.4", **SLOPES)
    speed, uphill, _ = incline_grid(found)
    with np.errstate(invalid="ignore"):
        expected = (speed - np.sqrt(speed**2 - 2 * uphill * 0.4)) / uphill
    assert np.isnan(expected).any()
    assert np.isfinite(expected).any()
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_pixel_ends_at_until():
    lab = rough.lab(rough.INCLINE + '[run]\nuntil = "v < 1"')
    found = lab.map(measure="value:s", **SLOPES)
    speed, uphill, _ = incline_grid(found)
    expected = (speed**2 - 1) / (2 * uphill)
    np.testing.assert_allclose(found, expected, atol=1e-9)

    times = lab.map(measure="when:s > 0.4", **SLOPES).values
    np.testing.assert_array_equal(np.isfinite(times), expected > 0.4)
    np.testing.assert_allclose(
        lab.map(measure="when:v < 1", **SLOPES), (speed - 1) / uphill, atol=1e-9
    )


def test_a_condition_that_leaves_its_domain_has_diverged():
    found = rough.lab(rough.INCLINE).map(measure="when:sqrt(0.4 - s) > 5", **SLOPES)
    speed, uphill, _ = incline_grid(found)
    expected = np.where(speed**2 / (2 * uphill) > 0.4, -np.inf, np.nan)
    np.testing.assert_array_equal(found, expected)


def test_heat_is_no_energy_error():
    found = rough.lab(rough.INCLINE).map(measure="energy-error", **SLOPES)
    assert found.values.max() < 1e-9


def test_a_start_inside_the_floor_is_marked_and_a_flip_is_timed():
    # The block is thrown up so fast that it turns over in the air.
    lab = rough.lab(rough.ROCKING, block_angle=0, block_z_dot=10)
    axes = {"x": "block_z=0.1:0.9", "y": "block_angle_dot=4:8", "size": (2, 2)}
    found = lab.map(measure="flip", time=1, **axes)
    np.testing.assert_array_equal(found.values[:, 0], np.inf)
    np.testing.assert_allclose(found.values[:, 1], math.pi / found.y, atol=1e-9)


def test_the_exponent_of_a_slide_is_that_of_its_spring():
    # It never catches up with the belt, so it is an oscillator, whose tangents keep their length.
    lab = rough.lab(rough.BELT, v=50)
    axes = {"x": "x=-0.1:0.1", "y": "x_dot=-1:1", "size": 2, "measure": "lyapunov"}
    short, long = (lab.map(time=turns * math.tau / 10, **axes).values for turns in (1, 3))
    # The floor takes the vertical part of the tangent at once, which costs the same in both.
    np.testing.assert_allclose(short, 3 * long, atol=1e-7)
    assert (short < 0).all()


def test_neither_threads_nor_a_fixed_step_change_a_bit():
    lab = rough.lab(rough.INCLINE)
    alone = lab.map(measure="value:s", threads=1, **SLOPES)
    np.testing.assert_array_equal(lab.map(measure="value:s", threads=3, **SLOPES), alone)
    with pytest.warns(pendula.PendulaWarning, match="dt has no effect"):
        np.testing.assert_array_equal(lab.map(measure="value:s", dt=0.1, **SLOPES), alone)


def test_verify_trusts_it():
    assert rough.lab(rough.INCLINE).map(measure="value:s", verify=True, **SLOPES).trusted.all()


@pytest.mark.parametrize("asked", [{"backend": "gpu"}, {"precision": "f32"}])
def test_wgpu_and_f32_are_refused_with_the_reason(asked):
    with pytest.raises(InputError, match="loops that only numba runs, in f64"):
        rough.lab(rough.INCLINE).map(measure="value:s", **SLOPES, **asked)


def test_a_pixel_that_runs_for_long_can_be_cancelled_on_its_way():
    settings = {"x": "x=0:0.01", "y": "mu_k=0.2:0.3", "size": 1, "time": 1e5, "measure": "value:x"}
    plan = MapPlan(rough.lab(rough.BELT)._experiment.changed(map=settings))
    seen = []

    def tick(reached):
        seen.append(reached)
        if len(seen) == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        plan.job(range(1)).advance(plan.steps, tick)
    assert seen[-1] < plan.steps / 2


def test_the_live_map_sharpens_to_the_same_pixels_and_names_its_engine():
    lab = rough.lab(rough.INCLINE)
    settings = {**SLOPES, "size": 12, "measure": "value:s"}
    plan = MapPlan(lab._experiment.changed(map=settings))
    live = LiveMap(plan, plan.steps)
    try:
        while not (live.caught_up or live.fault):
            time.sleep(0.01)
    finally:
        live.stop()
    np.testing.assert_array_equal(live.picture.values, lab.map(**settings))
    assert live.engine == "numba, f64 (only numba solves these contacts)"


@pytest.mark.parametrize(
    ("values", "y", "is_by_runs"),
    [
        ({}, "theta_dot=0:3", False),
        ({"mu": 0.1}, "theta_dot=0:3", True),
        ({}, "mu=0:0.5", True),
    ],
)
def test_friction_is_left_out_only_if_it_is_zero_in_every_pixel(values, y, is_by_runs):
    experiment = pendula.load("falling-ladder", **values)._experiment
    settings = {"y": y, "measure": "value:friction_floor + slip_floor"}
    plan = MapPlan(experiment.changed(map=settings))
    assert plan.system.needs_contact_solver == is_by_runs
    assert "#friction" not in " ".join(names_of([plan.measure.value]))


def test_the_ladder_stands_where_friction_is_above_half_the_tangent():
    axes = {"x": "theta=0.1:1", "y": "mu=0:0.6", "size": 5}
    found = pendula.load("falling-ladder").map(measure="value:theta_dot", time=0.2, **axes)
    stands = found.y[:, None] > np.tan(found.x) / 2
    assert 5 < stands.sum() < 20
    np.testing.assert_array_equal(found.values < 1e-12, stands)


def test_a_loose_block_is_tossed_and_lands_on_a_face():
    lab = rough.lab(rough.INCLINE, alpha=0, v0=0)
    found = lab.map(size=4)
    assert (found.x_name, found.y_name) == ("block_angle_dot", "block_z_dot")
    quarter_turns = found.values / (math.pi / 2)
    np.testing.assert_allclose(quarter_turns, np.round(quarter_turns), atol=1e-6)
    assert len(np.unique(np.round(quarter_turns))) > 2


def test_a_ball_is_bowled_with_spins_up_to_that_of_rolling():
    settings = rough.lab(rough.BALL)._experiment.map
    assert (settings.x, settings.y) == (("ball_x_dot", -5, 5), ("ball_wy", -50, 50))
    assert (settings.measure, settings.size.width) == ("value:ball_x", 160)
