"""A run's steps depend on the experiment alone."""

import numpy as np
import pytest

import pendula
from pendula.experiment.experiment import Experiment
from pendula.integrators.methods import METHODS
from pendula.simulation.playback import Playback
from pendula.simulation.run import Run
from support.motion import assert_same_bits

SETUPS = {
    "chaos": ("double-pendulum", {"friction1": 0.01}),
    "phase map": ("phase-map", {}),
    "chain": ("chain", {}),
    "changes of chart": ("spherical-pendulum", {"q1_dot": 4}),
    "angles": ("spherical-pendulum", {"chart": "angles"}),
    "landscape": ("landscape", {}),
    "ticks": ("cart-pole", {"sample_time": 0.013, "seed": 5}),
    "delay line": ("cart-pole", {"delay": 0.025}),
    "bouncing": ("cart-pole", {"controller": "none", "rail": 0.3, "x_dot": 3, "restitution": 0.9}),
    "resting": ("cart-pole", {"controller": "none", "rail": 0.3, "force": 2, "phi": 1}),
}


@pytest.fixture(params=SETUPS)
def lab(request):
    scene, values = SETUPS[request.param]
    return pendula.load(scene, **values)


@pytest.fixture(params=METHODS)
def method(request):
    return {"integrator": request.param, "dt": 0.0003 if request.param == "euler" else 0.003}


def test_rows_do_not_change_the_path(lab, method):
    assert_same_bits(lab.run(6, 0.01, **method), lab.run(6, 1, **method))


@pytest.mark.parametrize("pause", [2, 2.0137], ids=["on a tick", "between steps"])
def test_a_saved_run_goes_on_bit_for_bit(lab, method, pause, tmp_path):
    whole = lab.run(6, 0.5, **method)
    lab.run(pause, **method).end.save(tmp_path / "paused.toml")
    rest = pendula.load(tmp_path / "paused.toml").run(6, 0.5)
    assert rest["t"][:2].tolist() == [pause, 2.5]
    assert_same_bits(whole, {name: column[1:] for name, column in rest.items()})
    assert rest.energy_drift == whole.energy_drift


@pytest.mark.parametrize("setup", SETUPS)
def test_a_rewound_run_in_small_helpings_repeats_itself(setup):
    run = Run(Experiment.of(*SETUPS[setup]))
    run.sample([1.2345])
    earlier, expected = run.snapshot(), run.sample([4.0])
    run.restore(earlier)
    while not len((found := run.sample([4.0], max_steps=7))["t"]):
        run.now()
    assert_same_bits(found, expected)


def test_the_frame_rate_changes_neither_the_path_nor_the_trail():
    slow, fast = (Playback(Run(Experiment.of("double-pendulum"))) for _ in range(2))
    for playback, rate in ((slow, 25), (fast, 144)):
        for frame in range(1, 20 * rate + 1):
            playback.go_to(frame / rate)
    assert slow.now == fast.now
    assert slow.past(100)["t"] == pytest.approx(20 - np.arange(100)[::-1] / 60)
    assert slow.past()["theta2"] == pytest.approx(fast.past()["theta2"], abs=1e-12)


@pytest.mark.parametrize(
    ("time", "every", "expected"),
    [
        (0, 0.01, [0]),
        (0.3, 0.1, [0, 0.1, 0.2, 0.3]),
        (1, 0.3, [0, 0.3, 0.6, 0.9, 1]),
        (1, 5, [0, 1]),
        (1, "1/3", [0, 1 / 3, 2 / 3, 1]),
        (45, 0.01, [k / 100 for k in range(4501)]),
    ],
)
def test_rows_fall_exactly_on_their_times_whatever_the_step(time, every, expected):
    assert (
        pendula.load("chain").run(time, every, integrator="rk4", dt=0.007)["t"].tolist() == expected
    )


def test_a_live_change_keeps_the_state_and_counts_as_work():
    run = Run(Experiment.of("double-pendulum"))
    before = run.sample([1.5])
    changed = run.carried_on(run.experiment.changed({"g": 3}))
    after = changed.sample([1.5, 5])
    assert after["theta2"][0] == before["theta2"][0]
    assert after["energy"] == pytest.approx(
        before["energy"][0] + (3 - 9.81) * (before["z1"][0] + before["z2"][0])
    )
    assert changed.drift < 1e-9


def test_a_live_change_takes_no_extra_sample():
    """Or dragging any slider would flush the delay line."""
    run = Run(Experiment.of("cart-pole", {"delay": 0.03}))
    run.sample([0.105])
    changed = run.carried_on(run.experiment.changed({"rail": 3}))
    assert changed.sample([0.105, 0.2])["control"] == pytest.approx(
        run.sample([0.105, 0.2])["control"]
    )


@pytest.mark.parametrize("sample_time", [0.002, 0.1])
def test_a_live_change_of_sample_time_takes_effect_at_once(sample_time):
    run = Run(Experiment.of("cart-pole"))
    run.sample([1])
    control = run.carried_on(run.experiment.changed({"sample_time": sample_time})).sample(
        np.linspace(1, 1.2, 201)
    )
    assert len(set(control["control"][1:-1])) == round(0.2 / sample_time)


@pytest.mark.parametrize("rail", [0.2, 0.5])
def test_a_resting_cart_follows_a_stop_that_is_moved(rail):
    run = Run(
        Experiment.of("cart-pole", {"controller": "none", "noise": 0, "rail": 0.3, "force": 20})
    )
    assert run.sample([3])["x"] == pytest.approx([0.3])
    assert run.carried_on(run.experiment.changed({"rail": rail})).sample([6])["x"] == pytest.approx(
        [rail]
    )
