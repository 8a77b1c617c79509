"""Events that a user writes: when they fire, what they set, and how a run that they trap is stopped."""

import math
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import pendula
from pendula.errors import InputError, PendulaWarning
from pendula.experiment.document import dump, parse
from pendula.players.trajectory.player import MotionPlayer
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Run
from support.triggered import (
    ball,
    ball_height,
    parachute,
    parachute_speed,
    rotor,
    standard_map,
    thermostat,
)

# Each condition, with how often it becomes true up to t = 10.25, while x = cos t.
COUNTS = {
    "sin(50*t) > 0.999": 82,
    "1 < t < 1.000001": 1,
    "t < 1 or t > 2": 1,
    "x == 0": 3,
    "x == 0 and x_dot > 0": 1,
    "x == 1.5": 0,
    "x_dot == 0": 3,  # to start on the surface is not to cross it
    "t == 0": 1,
    "mod(t, 0.1) == 0": 103,
    "mod(t, 1) == 0.5": 10,  # and not where it jumps across
    "mod(-t, 1) == 0": 11,
    "floor(t) == 3": 1,
    "not x < 0": 1,
    "x > 0.5 and x_dot > 0.865": 1,  # for 2 ms
    "x > 0 or x < 0": 0,
    "abs(x) > 0.9999999": 3,
}


@cache
def counted():
    events = [{"when": when, "set": {f"n{i}": f"n{i} + 1"}} for i, when in enumerate(COUNTS)]
    values = {f"n{i}": 0 for i in range(len(COUNTS))}
    lab = pendula.build(["x"], {"x": 1, **values}, lagrangian="(x_dot^2 - x^2)/2", events=events)
    table = lab.run(times=[10.25])
    return {when: table[f"n{i}"][0] for i, when in enumerate(COUNTS)}


@pytest.mark.parametrize("when", COUNTS)
def test_an_event_fires_each_time_that_its_condition_becomes_true(when):
    assert counted()[when] == COUNTS[when]


@pytest.mark.parametrize("method", [{}, {"integrator": "rk4", "dt": 0.013}])
def test_a_ball_bounces_and_its_losses_are_accounted_for(method):
    lab = ball()
    table = lab.run(2.9, 0.07, **method)
    assert table["z"] == pytest.approx([ball_height(t, 0.5) for t in table["t"]], abs=1e-12)
    assert table["n"][-1] == 5
    run = Run(lab._experiment)
    run.sample([2.9])
    assert run.drift < 1e-12


@pytest.mark.parametrize(("e", "floor"), [(0.5, 0), (0, 0), (0.99, 0), (0.9, 1e7)])
def test_zenos_ball_stops_the_run_and_does_not_fall_through(e, floor):
    with pytest.raises(Diverged, match=r"event 1 \(bounce\) fires without end") as stop:
        ball(e=e, floor=floor, z=floor + 1).run(300)
    assert stop.value.time == pytest.approx((1 + e) / (1 - e), rel=1e-3 if floor else 1e-5)
    assert stop.value.trajectory["z"].min() > floor - 1e-7


def test_a_ball_that_starts_below_the_floor_is_remarked_on():
    with pytest.warns(PendulaWarning, match=r"event 1 \(bounce\) was true at the start"):
        assert ball(z=-1).run(1)["n"][-1] == 0


def test_a_kicked_rotor_follows_the_standard_map():
    table = rotor().run(12, 1)
    expected = np.array([standard_map(1, 0.3, 0.7, count) for count in range(13)])
    assert np.column_stack([table["theta"], table["p"]]) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("period", [0.1, 0.7, 1 / 3])
def test_its_section_is_always_just_before_a_kick(period):
    points = rotor(T=period).section(300.5 * period)
    assert len(points["t"]) == 300
    kicks = 0.7 * np.sin(points["theta"][:-1])
    assert np.diff(points["p"]) == pytest.approx(kicks, abs=1e-9)


def test_an_event_that_makes_a_mass_negative_stops_the_run():
    bodies = [{"position": ["x", 0, 0], "mass": "m"}]
    lab = pendula.build(
        ["x"], {"m": 1}, bodies=bodies, potential="x", events=[{"when": "t > 1", "set": {"m": -1}}]
    )
    with pytest.raises(Diverged, match="t = 1 s: event 1 makes a mass negative"):
        lab.run(2)


def test_a_thermostat_cycles_and_chatter_is_stopped():
    table = thermostat().run(times=[math.log(1.5) + 0.5, math.log(1.5) + 7 * math.log(2) + 0.5])
    assert table["x"] == pytest.approx([2 * math.exp(-0.5), 3 - 2 * math.exp(-0.5)])
    assert list(table["heat"]) == [0, 3]
    with pytest.raises(
        Diverged, match=r"event 1 \(off\) and event 2 \(on\) fire without end"
    ) as stop:
        thermostat(low=2).run(5)
    assert stop.value.time == pytest.approx(math.log(1.5))


def test_events_act_in_order_each_all_at_once_and_may_bring_on_others():
    events = [
        {"when": "t > 1", "set": {"a": "b", "b": "a", "x": 5}},
        {"when": "t > 1", "set": {"c": "a"}},
        # A chain that runs against their order.
        *({"when": f"k == {link}", "set": {"k": link + 1, "at": "t"}} for link in range(9, 0, -1)),
        {"when": "c > 0", "set": {"k": 1}},
        {"when": "t > 2", "set": {"k": 20}},
        {"when": "k == 20", "set": {"k": 21}},
        {"when": "k == 21", "set": {"k": 20}},
    ]
    values = {"a": 1, "b": 2, "c": 0, "k": 0, "at": 0, "x_dot": 1}
    lab = pendula.build(["x"], values, equations=["x'' = 0"], events=events)
    with pytest.raises(Diverged, match="event 14 and event 15 fire without end") as stop:
        lab.run(times=[1.5, 3])
    assert stop.value.time == pytest.approx(2)
    row = {name: column[0] for name, column in stop.value.trajectory.items()}
    assert row == pytest.approx(
        {"t": 1.5, "x": 5.5, "x_dot": 1, "a": 2, "b": 1, "c": 2, "k": 10, "at": 1}
    )


def test_a_single_event_fires_at_the_start_if_its_condition_holds():
    table = parachute(z=-1).run(times=[0, 1])
    assert list(table["m"]) == [1, 1]
    assert table["z_dot"][1] == pytest.approx(-0.5 * (1 - math.exp(-4)))


@cache
def wheel():
    """A wheel that rolls, with a weight that rests on a shelf."""
    return pendula.build(
        ["x", "phi", "z"],
        {"g": 2, "x_dot": 1, "phi_dot": 2, "felt": 0},
        lagrangian="(x_dot^2 + phi_dot^2 + z_dot^2)/2 - g*z",
        constraints={"rolling": "x_dot - phi_dot/2"},
        contacts={"shelf": "z"},
        events=[
            {"when": "x > 1", "set": {"x_dot": "-x_dot", "felt": "lambda_shelf"}, "once": True},
            {"when": "t > 2", "set": {"x_dot": 5, "phi_dot": 0, "z_dot": 2}},
            {"when": "t > 5", "set": {"z": 1e-4}},
            {"when": "t > 6", "set": {"z": -1}},
        ],
    )


def test_the_new_state_keeps_the_constraints_and_the_contacts():
    run = Run(wheel()._experiment)
    rows = run.sample([1.5, 3, 5.005, 6.5])
    # A rate that is not set follows. Two that clash come together as under an impulse.
    assert rows["x_dot"] == pytest.approx([-1, 1, 1, 1])
    assert rows["phi_dot"] == pytest.approx([-2, 2, 2, 2])
    assert rows["z"] == pytest.approx([0, 1, 7.5e-5, 0], abs=1e-12)
    assert rows["felt"] == pytest.approx([2] * 4)
    assert run.drift < 1e-9


# A parameter that is set is part of the state


def test_a_saved_moment_and_a_rewind_keep_what_was_set():
    experiment = parachute()._experiment
    player = MotionPlayer(experiment)
    player.seek(1.5, lambda _: None)
    saved = parse(dump(player.saved()))
    assert Run(saved).sample([2])["z_dot"] == pytest.approx(-parachute_speed(2))
    player.jump_to(0.5)
    assert player.playback.now["m"] == 2
    player.seek(2, lambda _: None)
    assert player.playback.now["m"] == 1


def test_twins_and_fans_that_begin_after_an_event_have_what_it_set():
    run = Run(parachute()._experiment.changed(view={"twin": True, "fan": 5, "offset": 1e-3}))
    run.sample([1.5])
    experiment = replace(run.experiment, snapshot=run.snapshot())
    player = MotionPlayer(experiment, may_have_past=False)
    player.seek(2, lambda _: None)
    assert player.ghosts[0].playback.now["z_dot"] == pytest.approx(-parachute_speed(2))
    assert player.fan.rows()["z_dot"] == pytest.approx(-parachute_speed(2))


def test_its_slider_acts_at_once_until_an_event_has_replaced_it():
    player = MotionPlayer(parachute()._experiment.changed(view={"fan": 8, "offset": 1e-9}))
    player.seek(0.5, lambda _: None)
    assert player.adopt(player.experiment.changed({"m": 6}))
    player.seek(2, lambda _: None)
    assert player.playback.now["z_dot"] == pytest.approx(-parachute_speed(2, m=6))
    assert player.fan.rows()["z_dot"] == pytest.approx(-parachute_speed(2, m=6))
    assert player.adopt(player.experiment.changed({"g": 3}))
    assert player.playback.now["m"] == 3
    assert not player.adopt(player.experiment.changed({"m": 8}))


def test_a_stepper_can_set_it_too():
    stepper = parachute().stepper()
    stepper.step(1.5)
    with warnings.catch_warnings(action="error"):
        row = stepper.step(20, m=3)
    assert row["z_dot"] == pytest.approx(-1.5)


def test_an_ensemble_has_each_runs_own_events():
    e = np.array([0.2, 0.5, 0.6, 0.9])
    with pytest.warns(PendulaWarning, match="1 of 4 runs stopped early.*fires without end"):
        runs = ball().ensemble(2.2, 1.1, e=e, n=[0, 10, 20, 30])
    assert runs.diverged == pytest.approx([1.5, np.nan, np.nan, np.nan], nan_ok=True, rel=1e-5)
    assert runs["z"][1:, -1] == pytest.approx([ball_height(2.2, one) for one in e[1:]], abs=1e-9)
    assert np.isnan(runs["z"][0, -1])
    assert list(runs["n"][:, 1]) == [1, 11, 21, 31]


def test_the_equations_list_the_events():
    equations = parachute().equations()
    assert str(equations).splitlines()[-2:] == [
        "event 1 (cord): once, when z < 0, pulled -> 1",
        "event 2 (canopy): when pulled == 1, b -> b + drag, m -> m/2",
    ]
    assert r"\dot{z} \to - e \dot{z}" in ball().equations().latex()


# Bad input


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"set": {"x": 0}}, "event 1: it needs a condition"),
        ({"when": "x > 1"}, "event 1: it needs something to set"),
        ({"when": "x", "set": {"k": 0}}, "event 1: when: A condition needs"),
        (
            {"name": "kick", "when": "x > 1", "set": {"kk": 0}},
            r"event 1 \(kick\): set: Unknown .*Did you mean 'k'",
        ),
        ({"when": "x > 1", "set": {"k": "nought"}}, "event 1: set: k: "),
        ({"when": "x > 1", "set": {"t": 0}}, "'t' cannot be set"),
        ({"when": "x > 1", "set": {"u": 0}}, "'u' is an input"),
        ({"when": "u > 1", "set": {"k": 0}}, "when: 'u' is an input"),
        ({"when": "x > 1", "set": {"y": 0}}, "a jump in 'y' would break the constraint 'rod'"),
        ({"when": "x > 1", "set": {"w": 0}}, "the value 'k' follows 'w'"),
        ({"when": "x > 1", "set": {"k": 0}, "once": 2}, "once"),
        ({"when": "x > 1", "set": {"k": 0}, "ones": True}, "Did you mean 'once'"),
        ({"when": " and ".join(f"x > {i}" for i in range(17)), "set": {"k": 0}}, "the limit is 16"),
    ],
)
def test_a_bad_event_is_refused_by_name(event, message):
    with pytest.raises(InputError, match=message):
        pendula.build(
            ["x", "y"],
            {"w": 1, "k": "w^2"},
            lagrangian="x_dot^2 + y_dot^2 - k*x^2",
            constraints={"rod": "x - y"},
            inputs=["u"],
            forces={"x": "u"},
            events=[event],
        )


def test_a_hamiltonians_rate_cannot_be_set():
    with pytest.raises(InputError, match="Set its momentum, p_x"):
        pendula.build(
            ["x"], {}, hamiltonian="p_x^2", events=[{"when": "x > 1", "set": {"x_dot": 0}}]
        )


def test_a_condition_is_met_at_the_edge_of_its_domain_and_stops_the_run_beyond_it():
    event = {"when": "log(x) < -9", "set": {"x": "again"}}
    lab = pendula.build(["x"], {"x": 1, "again": 1}, derivatives={"x": -1}, events=[event])
    assert lab.run(1.5)["x"][-1] == pytest.approx(0.5 - math.exp(-9))
    with pytest.raises(Diverged, match="domain"):
        lab.set(again=-1).run(1.5)
