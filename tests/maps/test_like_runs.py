"""Default maps, fans and ensembles are the runs that they stand for.

That holds wherever a nudge does not change the outcome.
"""

from contextlib import suppress
from functools import cache

import numpy as np
import pytest

import pendula
from pendula.algebra.graph import evaluate
from pendula.dynamics.rows import state_key
from pendula.errors import InputError
from pendula.experiment import catalogue
from pendula.files.sources import open_source
from pendula.maps.accuracy import Accuracy
from pendula.maps.compute import compute
from pendula.maps.plan import MapPlan
from pendula.players.trajectory.player import MotionPlayer
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Run
from support.paths import CASES, DATA
from support.scalar_maps import needs_adapter

pytestmark = pytest.mark.own_adapter

SIZE = 48
NUDGE = 1e-6  # a smaller map would be in f64 without a trial
DESK = {"sample_time": 0.002, "l": 0.15}, {"x": "theta=170deg:190deg", "y": "theta_dot=-1:1"}
MADE_UP = {
    "kepler-drag": (CASES / "kepler-drag.toml", {}, {}),
    "close encounters": (CASES / "kepler-drag.toml", {}, {"measure": "value:x", "time": 4}),
    "target": (CASES / "target.toml", {}, {}),
    "ball": (CASES / "ball.toml", {}, {}),
    "post": (CASES / "post.toml", {}, {}),
    "corners": (
        CASES / "corner-shot.toml",
        {},
        {"x": "x_dot=0.5:3", "y": "y=-0.9:0.9", "measure": "value:x + y"},
    ),
    "cooling": (
        CASES / "cooling.toml",
        {},
        {"x": "T=294:302", "y": "tau=2000:6000", "measure": "value:T", "time": 3600},
    ),
    "a quick controller": (CASES / "desk-pendulum.toml", *DESK),
    "a late controller": (
        CASES / "desk-pendulum.toml",
        {"delay": 0.033, "force_limit": 0.05},
        DESK[1],
    ),
    "dry friction": (
        DATA / "systems/dry-friction.toml",
        {},
        {"x": "x=-1:1", "y": "x_dot=1:5", "measure": "value:x"},
    ),
    "kicks": (DATA / "systems/kicks.toml", {}, {}),
    "a long swing": ("pendulum", {}, {"measure": "value:sin(theta)", "time": 200}),
}
GALLERY = {
    name: (name, {}, {}) for name in catalogue.scene_names() if name not in ("phase-map", "bicycle")
}
SYSTEMS = MADE_UP | GALLERY
ON_WGPU = [*MADE_UP, "double-pendulum", "cart-pole", "bouncing-ball", "kepler", "furuta", "wedge"]

# A trial of f32, a fan and an ensemble each compile the system again. So those are tested on one
# scene of each kind, and the others only on a small map, whose code other tests need anyway.
ONE_OF_EACH_KIND = [
    *ON_WGPU,
    "spherical-pendulum",  # changes of chart
    "landscape",  # a formula among its values
    "driven-pendulum",  # time in its forces
    "magnetic-pendulum",  # basins
    "lorenz",  # first-order equations
    "tennis-racket",  # a free rotation
    "slider-crank",  # a closed loop
    "rolling-disc",  # constraints on velocities
    "yo-yo",  # a string
    "projectile",  # an end to the run
    "rocket",  # huge numbers
    "coupled-pendulums",  # a spring between joints
    "belt",  # friction that sticks
]


def experiment_of(name, size=SIZE):
    source, values, settings = SYSTEMS[name]
    return open_source(source).changed(values, map=settings | {"size": size})


def outcome_of_run(plan, row, column, nudge=0.0):
    """What the pixel should hold, by `run`."""
    experiment = plan.pixel_experiment(row, column)
    axes = {span.name: experiment.values[span.name] + nudge for span in plan.spans}
    lab = pendula.Lab(experiment.changed(axes))
    end = experiment.map.time
    kind, _, formula = experiment.map.measure.partition(":")
    if kind == "flip":
        angle = formula or plan.kernel.equations.angles[-1]
        bottom = 2 * np.pi * round(lab.values[angle] / (2 * np.pi))
        kind = "when"
        formula = f"abs({angle} - ({bottom})) > pi"
    try:
        if kind == "when":
            last = lab.run(end, end, until=formula)["t"][-1]
            return last if last < end else np.nan
        run = Run(lab._experiment)
        if kind == "recovery":
            rows = run.sample(np.arange(0, end + 1e-9, lab.values["sample_time"]))
        else:
            run.play([end])  # which stops at any `until`, as a pixel does
            rows = run.sample([run.time])
    except Diverged:
        return -np.inf
    state = {part.name: rows[state_key(part)] for part in run.kernel.flow.state}
    if kind == "recovery":
        is_off = evaluate([plan.measure.pending], run.stepper.values | state)[0]
        return np.nan if is_off[-1] else rows["t"][is_off].max(initial=0)
    formulas = run.kernel.flow.with_true_multipliers(
        {0: run.kernel.equations.read(formula, experiment.parameters)}
    ).values()
    return -np.inf if run.fault else evaluate(formulas, run.stepper.values | state)[0].item()


@cache
def truths(name, size, count):
    """Of so many pixels, those with a start, and their outcomes without and with a nudge."""
    plan = MapPlan(experiment_of(name, size), "cpu", "f64")
    random = np.random.default_rng(0)
    found = []
    for row, column in random.integers(size, size=(count, 2)):
        with suppress(InputError):
            found.append(
                (
                    row,
                    column,
                    outcome_of_run(plan, row, column),
                    outcome_of_run(plan, row, column, NUDGE),
                )
            )
    rows, columns, true, nudged = np.transpose(found)
    return rows.astype(int), columns.astype(int), true, nudged


def judged(name, backend, size, count):
    """Count the sampled pixels that no nudge changes, and those of them over 1% from their run."""
    plan = MapPlan(experiment_of(name, size), backend)
    values = compute(plan).values
    rows, columns, true, nudged = truths(name, size, count)
    found = values[rows, columns]
    found[found == np.inf] = np.nan  # it cannot flip
    finite = true[np.isfinite(true)]
    allowed = 0.01 * true + plan.time_blur if plan.measure.is_time else 0.01 * np.ptp(finite)
    is_sure, is_right = (
        np.isclose(other, true, 1e-9, np.nan_to_num(allowed), equal_nan=True)
        for other in (nudged, found)
    )
    return is_sure.sum(), (is_sure & ~is_right).sum()


@pytest.mark.filterwarnings("ignore::pendula.PendulaWarning")
@pytest.mark.parametrize(
    ("backend", "names"),
    [("cpu", ONE_OF_EACH_KIND), pytest.param("gpu", ON_WGPU, marks=needs_adapter)],
    ids=["numba", "wgpu"],
)
def test_default_maps_show_what_runs_would(backend, names):
    counts = {name: judged(name, backend, SIZE, 50 if name in MADE_UP else 16) for name in names}
    sure, wrong = np.sum([*counts.values()], axis=0)
    assert sure > 600
    assert wrong <= 0.005 * sure, {name: count for name, count in counts.items() if count[1]}
    assert all(own_wrong <= 1 for _, own_wrong in counts.values())


@pytest.mark.parametrize("name", [name for name in GALLERY if name not in ONE_OF_EACH_KIND])
def test_any_other_scenes_small_map_shows_what_runs_would(name):
    _, wrong = judged(name, "cpu", size=8, count=6)
    assert wrong == 0


def test_the_maps_that_fixed_steps_and_f32_got_wrong():
    def small(name, size=10):
        return compute(MapPlan(experiment_of(name, size))).values

    assert np.isnan(small("kepler-drag")).all()  # no bound orbit escapes
    assert np.isfinite(small("a quick controller")).all()
    assert np.isfinite(small("target")).sum() == 64
    for size in (2, SIZE):
        plan = MapPlan(experiment_of("cooling", size))
        cooled = 293 + (plan.x - 293) * np.exp(-3600 / plan.y[:, None])
        assert compute(plan).values == pytest.approx(cooled, abs=0.01)


def test_f32_is_given_up_early_where_rounding_makes_its_steps_tiny():
    plan = MapPlan(experiment_of("hanging-chain"), "cpu")
    assert plan.draft((8, 8), None).precision == "f64"
    budget = 50_000  # f32 would need millions
    starts = np.linspace(0.1, 1, 32)
    trial = plan._trial_map(Accuracy("f32", 3e-6), starts, starts, budget, lambda reached: None)
    assert budget < trial.steps < 20 * budget


def test_fixed_steps_leave_f32_too_where_it_would_not_cool():
    plan = MapPlan(experiment_of("cooling").changed(map={"dt": 0.005, "time": 100}), "cpu")
    assert compute(plan).values == pytest.approx(
        293 + (plan.x - 293) * np.exp(-100 / plan.y[:, None]), abs=1e-9
    )


HARD_RUNS = {name: SYSTEMS[name][:2] for name in ONE_OF_EACH_KIND}
HARD_RUNS |= {
    "an eccentric orbit": ("kepler", {"p_y": 0.1}),
    "an end stop": ("cart-pole:end-stop", {}),
}


@pytest.mark.filterwarnings("ignore::pendula.PendulaWarning")
@pytest.mark.parametrize("name", HARD_RUNS)
def test_a_fans_middle_copy_and_an_ensembles_rows_are_runs(name):
    source, values = HARD_RUNS[name]
    experiment = open_source(source).changed(values, view={"fan": 3})
    lab = pendula.Lab(experiment)
    end = 2.013 * experiment.tempo
    names = list(experiment.start)

    def ending(columns, row=-1):
        return np.array([columns[value][row] for value in names])

    true = ending(lab.run(end, end))
    player = MotionPlayer(experiment)
    player.seek(end, lambda fraction: None)
    assert ending(player.fan.rows(), 1) == pytest.approx(true, abs=1e-4)

    varied = (
        names[-1] if experiment.system.is_constrained or experiment.system.contacts else names[0]
    )
    starts = experiment.start[varied] + np.random.default_rng(0).uniform(0, 0.05, 3)
    rows = lab.ensemble(end, end, **{varied: starts})
    for index, start in enumerate(starts):
        assert ending(rows, (index, -1)) == pytest.approx(
            ending(lab.set(**{varied: start}).run(end, end)), abs=1e-6
        )


def test_a_pixel_that_creeps_across_its_condition_is_not_held_there_by_rounding():
    lab = pendula.build(["x"], {"x": 0.5}, lagrangian="x_dot^2/2")
    found = lab.map(
        size=8, x="x=0.59:0.598", y="x_dot=0.002:0.01", measure="when:x > 0.6", precision="f32"
    )
    assert found.values == pytest.approx((0.6 - found.x) / found.y[:, None], rel=1e-3)
    assert found.stats["steps"] < 200 * found.values.size
