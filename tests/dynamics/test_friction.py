"""Coulomb friction against closed forms, and against an event-driven SciPy at two tolerances."""

import math

import numpy as np
import pytest
from pytest import approx

from support.motion import assert_same_bits
from support.rough import (
    ACROSS,
    BALL,
    BELT,
    INCLINE,
    LADDER,
    PAINLEVE,
    ROCKING,
    TIPPE_TOP,
    WOODPECKER,
    lab,
)

G = 9.81


def last(run, *names):
    return [run[name][-1] for name in names]


def near(*expected, within=1e-8):
    return approx(list(expected), abs=within, rel=0)


def test_a_block_sent_up_a_gentle_slope_stops_and_stays():
    stop = lab(INCLINE).run(1, until="v <= 0")
    assert last(stop, "t", "s") == near(0.440325026716, 0.660487540074)
    later = lab(INCLINE).run(1001, every=1)
    for name in ("block_x", "block_z", "block_angle"):
        assert np.ptp(later[name][1:]) < 1e-12
    alpha = math.radians(25)
    forces = last(later, "lambda_ramp", "friction_ramp", "slip_ramp")
    assert forces == near(G * math.cos(alpha), G * math.sin(alpha), 0)


def test_on_a_steeper_slope_it_turns_and_slides_back():
    steep = lab(INCLINE, alpha=math.radians(30))
    assert last(steep.run(1, until="v <= 0"), "t") == near(0.402483982849)
    run = steep.run(2)
    assert last(run, "s", "v") == near(-2.40296419467, -3.76420660158)
    # What the block has lost is in the account, as heat.
    assert run["energy"][0] - run["energy"][-1] > 9
    assert run.energy_drift < 1e-10


def test_a_block_on_a_belt_sticks_and_slips():
    belt = lab(BELT)
    first = belt.run(1, until="x > 0.5*g/100")
    assert last(first, "t") == near(0.24525)
    assert belt.run(0.24525 + 1e-8, every=0.24525 + 1e-8)["friction_belt"][-1] == approx(0.3 * G)
    assert belt.run(0.24525 - 1e-8, every=0.24525 - 1e-8)["friction_belt"][-1] == approx(0.5 * G)
    top = belt.run(1, until="x_dot <= 0")
    assert last(top, "x") == near(0.0574468592101)
    next_top = belt.run(0.8).end.run(2, until="x_dot <= 0")
    assert [next_top["t"][-1] - top["t"][-1]] == near(0.669357062343)


def test_a_slip_across_a_slope_turns_downhill_since_the_cone_is_round():
    run = lab(ACROSS).run(10)
    assert last(run, "x", "x_dot", "y_dot") == near(0.236500317339, 0, 0.5)


def test_a_slip_that_curves_to_a_stop_ends_on_time():
    """With k = μ / tan α, it stops after v k / (g sin α (k² - 1)), and v² 2k / (g sin α (4k² - 1)) across."""
    k = 2
    pull = G * math.sin(math.atan(0.3))
    run = lab(ACROSS, mu=0.6).run(2, until="slip_ramp < 1e-5")
    assert run["t"][-1] == approx(k / (pull * (k * k - 1)), abs=1e-5)
    end = lab(ACROSS, mu=0.6).run(2)
    across = 2 * k / (pull * (4 * k * k - 1))
    down = 1 / (4 * pull * (k * k - 1))
    assert last(end, "x", "y", "x_dot", "y_dot") == near(across, down, 0, 0)


def test_a_growing_push_breaks_it_loose_at_the_limit():
    run = lab(ACROSS, slope=0, push=1, x_dot=0).run(4)
    assert last(run, "x", "y") == near(0, (4 - 0.3 * G) ** 3 / 6)


def test_a_bowled_ball_rolls_at_five_sevenths_of_its_speed():
    rolls = lab(BALL).run(2, until="friction_floor < 1e-3")
    assert last(rolls, "t", "ball_x_dot") == near(0.728119994175, 25 / 7)
    assert last(lab(BALL).run(2), "ball_x") == near(7.66294285298)


def test_a_ball_with_spin_curves():
    run = lab(BALL, ball_x_dot=2, ball_wx=30, ball_wy=-20, ball_wz=5).run(2)
    found = last(run, "ball_x", "ball_y", "ball_x_dot", "ball_y_dot")
    assert found == near(2.13035428239, -1.40223428821, 6 / 7, -6 / 7)


@pytest.mark.parametrize(
    ("values", "after"),
    [
        ({"mu": 0.1}, (2.28, 3.2, -2)),
        ({"mu": 0.5}, (11 / 7, 3.2, 110 / 7)),
        ({"mu": 2, "e": 1, "e_t": 1}, (1 / 7, 4, 360 / 7)),  # a superball, by Garwin's formulas
    ],
)
def test_an_impact_carries_friction(values, after):
    thrown = lab(BALL, g=0, ball_z=0.5, ball_x_dot=3, ball_z_dot=-4, ball_wy=-20, **values)
    assert last(thrown.run(0.2), "ball_x_dot", "ball_z_dot", "ball_wy") == near(*after)


def test_a_ladder_holds_only_above_its_angle_of_friction():
    limit = math.radians(68.1985905136)
    assert np.ptp(lab(LADDER, theta=limit + 1e-8).run(1000, every=10)["theta"]) < 1e-12
    assert lab(LADDER, theta=limit - 1e-8).run(30, until="theta < 1")["t"][-1] < 30


def test_a_ladder_slides_leaves_the_wall_and_falls_flat():
    ladder = lab(LADDER)
    assert last(ladder.run(0.5), "theta") == near(0.847963739935)
    assert last(ladder.run(1, until="lambda_wall <= 0"), "t") == near(0.728756757784)
    assert last(ladder.run(1, until="theta <= 0"), "t") == near(0.92852225011)


def test_a_block_rocks_from_edge_to_edge_and_comes_to_rest():
    moment = lab(ROCKING)
    side = 1
    for time in (0.454497402651, 1.09382193917, 1.61092270612, 2.04846821196):
        run = moment.run(3, until=f"{side}*block_angle < 1e-13")
        assert last(run, "t") == near(time)
        after = run.end.run(time + 1e-9)
        assert after["block_angle_dot"][-1] / run["block_angle_dot"][-1] == approx(
            31 / 34, abs=1e-8
        )
        moment = run.end.run(time + 0.1).end
        side = -side
    # The last impacts lift it by less than the rounding of its height, and are not followed.
    rest = 5.857294688
    assert abs(lab(ROCKING).run(rest - 2e-5)["block_angle"][-1]) > 0
    assert last(lab(ROCKING).run(rest), "block_angle", "block_angle_dot") == near(
        0, 0, within=1e-14
    )


def test_painleves_rod_presses_harder_for_its_friction():
    run = lab(PAINLEVE).run(1, until="tip_x_dot <= 0")
    assert [run["lambda_floor"][0]] == near(21.7535009576)
    assert last(run, "t", "theta") == near(0.0707187663077, math.radians(63.4652394059))


def test_where_no_finite_force_will_do_there_is_an_impulse():
    run = lab(PAINLEVE, mu=2, x_dot=1).run(0.01)
    kinetic = run["energy"] - G * math.sin(math.radians(60))
    assert [kinetic[-1]] == near(0.28125)


def test_a_tippe_top_turns_over_and_keeps_jelletts_invariant():
    top = lab(TIPPE_TOP)
    run = top.run(4, every=0.5, until="tip_z - 0.005 < 1e-12")
    w, x, y, z = (run[f"top_q{part}"] for part in "wxyz")
    up = np.array([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])
    tilts = np.arccos(up[2])
    assert [tilts[1], tilts[4]] == near(*np.radians([29.5577962, 88.8147554]), within=1e-6)
    assert last(run, "t") == near(2.924427894, within=1e-6)
    momentum = np.array([8e-7 * run["top_wx"], 8e-7 * run["top_wy"], 7e-7 * run["top_wz"]])
    jellett = 0.015 * (momentum * up).sum(axis=0) - 0.003 * momentum[2]
    assert jellett == approx(jellett[0], rel=1e-8)


def test_a_woodpecker_pecks_its_way_down():
    period = 0.145976065
    run = lab(WOODPECKER).run(10 * period, every=period)
    assert np.diff(run["y"]) == approx(-19.4453793e-3, abs=1e-8)
    assert run["psi"] == approx(-0.205135349, abs=1e-6)


@pytest.mark.parametrize(("text", "moments"), [(BELT, (0.1, 0.4)), (ROCKING, (1, 5.85))])
def test_a_saved_moment_goes_on_bit_for_bit(text, moments):
    for moment in moments:
        assert_same_bits(lab(text).run(6), lab(text).run(moment).end.run(6))


def test_friction_at_zero_gives_the_same_motion_with_and_without_the_loops():
    """A plain run leaves such friction out. One whose values may change cannot."""
    smooth = lab(LADDER, mu=0)
    stepper = smooth.stepper()
    row = stepper.step(0.5)
    plain = smooth.run(0.5)
    assert last(plain, "theta", "friction_floor") == near(row["theta"], 0, within=1e-11)
    # It leaves the wall when its top has fallen to two thirds of its height.
    leaves = smooth.run(1, until="lambda_wall <= 0")
    assert last(leaves, "theta") == near(math.asin(math.sqrt(3) / 3))


@pytest.mark.parametrize("x", [0, 100])
@pytest.mark.parametrize("speed", [1e3, 1e-2])
def test_a_slide_is_the_same_at_any_speed_and_place(x, speed):
    stop = speed / (0.3 * G)
    run = lab(ACROSS, slope=0, x=x, x_dot=speed).run(2 * stop, every=stop / 2)
    assert run["x_dot"] == approx([speed, speed / 2, 0, 0, 0], abs=1e-9 * speed)
