"""A new Runge-Kutta pair is one entry in METHODS, which runs, ensembles, maps and tangents all use.

The pair is Dormand and Prince's 5(4). To show that each really uses it, a second entry has all its
weights 1% too large. That one solves x' = 1.01 f(x), and so must give the motion at 1.01 t.
"""

import numpy as np
import pytest
from scipy.integrate import RK45

import pendula
from pendula.algebra.graph import node
from pendula.experiment.settings import TABLES
from pendula.integrators.batch import BatchKernel
from pendula.integrators.methods import METHODS, Method, Tableau
from pendula.integrators.step_control import SAFETY, step_growth
from pendula.maps.plan import MapPlan
from support.scalar_maps import F64, GPU, GPU64

FRICTION = 0.2
TIME = 10
FAST = 1.01


def dopri5():
    """SciPy's coefficients. The error estimate needs the step's end as a seventh stage."""
    stages = np.zeros((7, 7))
    stages[:6, :5] = RK45.A
    stages[6, :6] = RK45.B
    # The dense output's one term beyond the cubic is the coefficient of s⁴ in SciPy's polynomial.
    quartic = RK45.P[:, 3].tolist()
    return Tableau(stages.tolist(), stages[6].tolist(), [RK45.E.tolist()], dense_terms=[quartic])


def fast_dopri5():
    return Tableau(*((FAST * np.array(rows)).tolist() for rows in dopri5()))


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(METHODS, "dopri5", Method(5, dopri5, "embedded", is_adaptive=True))
    monkeypatch.setitem(METHODS, "fast", Method(5, fast_dopri5, "embedded", is_adaptive=True))
    # The setting listed the methods when it was imported, as it would a line in methods.py.
    (setting,) = (declared for declared in TABLES["run"] if declared.name == "integrator")
    monkeypatch.setitem(vars(setting), "options", tuple(METHODS))


# The fast pair's dense output is inconsistent, which is why it is allowed a larger error.
both_pairs = pytest.mark.parametrize(
    ("integrator", "pace", "allowed"), [("dopri5", 1, 1e-8), ("fast", FAST, 1e-4)]
)


def oscillator(integrator, tolerance=1e-10):
    lab = pendula.build(
        ["x"],
        {"x": 1, "b": FRICTION},
        lagrangian="(x_dot^2 - x^2)/2",
        dissipation="b*x_dot^2/2",
    )
    return lab.set(run={"integrator": integrator, "tolerance": tolerance})


def closed_form(time, x=1, x_dot=0):
    decay = FRICTION / 2
    frequency = np.sqrt(1 - decay**2)
    phase = frequency * time
    swing = x * np.cos(phase) + (x_dot + decay * x) / frequency * np.sin(phase)
    return np.exp(-decay * time) * swing


def test_the_two_pairs_can_be_told_apart():
    assert abs(closed_form(FAST * TIME) - closed_form(TIME)) > 0.01


@both_pairs
def test_a_run_uses_it_between_steps_too(integrator, pace, allowed):
    path = oscillator(integrator).run(TIME, 0.01)
    assert path["x"] == pytest.approx(closed_form(pace * path["t"]), abs=allowed)


@both_pairs
def test_an_ensemble_uses_it_in_lanes(integrator, pace, allowed, monkeypatch):
    finished_in_lanes = []
    drive = BatchKernel.drive

    def watched(kernel, states, constants, runs, times, results, reached, stop):
        drive(kernel, states, constants, runs, times, results, reached, stop)
        finished_in_lanes.extend(runs[reached[runs] == TIME])

    monkeypatch.setattr(BatchKernel, "drive", watched)
    starts = np.linspace(0.5, 1, 4000)
    rows = oscillator(integrator).ensemble(TIME, 0.7, x=starts)
    assert len(finished_in_lanes) > 0.99 * len(starts)
    expected = closed_form(pace * rows["t"], starts[:, None])
    np.testing.assert_allclose(rows["x"], expected, rtol=0, atol=allowed)


@both_pairs
@pytest.mark.parametrize("engine", [F64, GPU, GPU64])
def test_a_map_uses_it(integrator, pace, allowed, engine):
    tolerance = 1e-10
    if engine["precision"] == "f32":
        tolerance = 1e-5
        allowed = 1e-3
    axes = {"x": "x=0.5:1", "y": "x_dot=0:0.5"}
    result = oscillator(integrator).map(
        size=4, time=TIME, measure="value:x", tolerance=tolerance, **axes, **engine
    )
    assert result.stats["backend"] == engine["backend"]
    expected = closed_form(pace * TIME, result.x, result.y[:, None])
    np.testing.assert_allclose(result, expected, rtol=0, atol=allowed)


@both_pairs
def test_tangents_use_it(integrator, pace, allowed):
    """Friction shrinks areas of phase space at a known rate, which is the sum of the exponents."""
    exponents = oscillator(integrator).lyapunov(50)["exponents"]
    assert exponents.sum() == pytest.approx(-pace * FRICTION, abs=allowed)


def test_its_steps_shorten_as_the_fifth_root_of_the_tolerance():
    def steps(tolerance):
        settings = {"size": 4, "time": 100, "measure": "value:x", "backend": "cpu"}
        return oscillator("dopri5").map(tolerance=tolerance, **settings).stats["steps"]

    assert steps(1e-12) / steps(1e-7) == pytest.approx(10, rel=0.15)


@pytest.mark.parametrize("order", [3, 4, 5, 8])
def test_the_controller_takes_the_root_of_the_order_that_it_is_told(order):
    assert step_growth(node(2.0**-order), order).value == pytest.approx(2 * SAFETY)


def test_only_another_pair_changes_a_map():
    def plan(integrator):
        return MapPlan(oscillator(integrator)._experiment.changed(map={"size": 4}), "cpu")

    default = plan("dop853")
    for integrator in ("euler", "rk4", "gauss"):
        assert plan(integrator).kernel is default.kernel
        assert plan(integrator).is_same_map(default)
    assert not plan("dopri5").is_same_map(default)
    assert plan("dopri5").pixel_experiment(0, 0).run.integrator == "dopri5"
