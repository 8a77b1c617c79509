"""A map's step and its count of steps, and what may be wrong with them.

An adaptive map has these too. Its pixels choose their own steps, but its progress and the window's
timeline are counted in equal ones.
"""

import math

import numpy as np

from pendula.dynamics.drive import is_driven
from pendula.dynamics.flow import flow_of
from pendula.dynamics.probe import probe_of
from pendula.experiment.experiment import Experiment
from pendula.integrators.methods import FIXED, METHODS
from pendula.maps.grid import SAMPLE_COUNT, MapGrid
from pendula.maps.measures import Measure
from pendula.simulation.checks import MAX_FIXED_STEPS, check_step_count, is_step_too_long

# A pixel counts its steps in its own precision.
MAX_STEPS = {"f32": 2**24, "f64": MAX_FIXED_STEPS}
MAX_STEPS_IN_ALL = 10**15  # of all the pixels, which a graphics card or a cluster may be given

# An adaptive map's time is counted in steps of so many everyday seconds. If that would give fewer
# or more than these counts, it is cut into the usual count instead.
COUNTING_STEP = 0.005
MIN_COUNT = 100
MAX_COUNT = 1e6
USUAL_COUNT = 2000

STEP_SLACK = 1e-6  # of a step. A time this close to a whole count of steps is taken as one.
MAX_TIMES_TRIED = 20_000  # at which a drive is searched for brief features
FAILING_FRACTION = 0.2  # of the sample starts. If a step is too long for so many, users are told.


def takes_adaptive_steps(experiment: Experiment, grid: MapGrid) -> bool:
    """Say whether the pixels of an `experiment`'s map, on this `grid`, choose their own steps.

    They do if a condition must be met, whatever `dt` is, since a fixed step could pass over it.
    """
    has_conditions = experiment.system.triggers or experiment.run.until or grid.is_by_runs
    return experiment.map.dt is None or bool(has_conditions)


def step_and_count(
    experiment: Experiment, measure: Measure, is_adaptive: bool
) -> tuple[float, int]:
    """Give the step in seconds, and the count of steps, for an `experiment`'s map of a `measure`.

    A value is wanted at the map's very time, so the step is shortened to end there. Fixed steps
    that look for an event keep their length, and the last that fits is the end. If the map
    `is_adaptive`, the step is only the unit of its time.
    """
    settings = experiment.map
    # An adaptive map only counts its time in steps. The tempo is the simulated seconds that stand
    # for an everyday one: usually 1, but far less for a molecule.
    dt = COUNTING_STEP * experiment.tempo
    if settings.dt and not is_adaptive:
        dt = settings.dt
    exact_count = settings.time / dt
    if is_adaptive and settings.time and not MIN_COUNT < exact_count < MAX_COUNT:
        exact_count = USUAL_COUNT - 0.5  # which is rounded up, and so has its step fitted
    check_step_count(exact_count)
    if measure.event and not is_adaptive:
        return dt, math.floor(exact_count + STEP_SLACK)
    count = math.ceil(exact_count - STEP_SLACK * min(1, exact_count))
    if count > exact_count + STEP_SLACK:
        dt = settings.time / count
    return dt, count


def check_work(experiment: Experiment, steps: float) -> None:
    """Refuse an `experiment`'s map if so many `steps` for each pixel are past the limits."""
    width, height = experiment.map.size
    check_step_count(steps)
    check_step_count(width * height * steps, MAX_STEPS_IN_ALL)


def fixed_step_notices(experiment: Experiment, grid: MapGrid, dt: float, steps: int) -> list[str]:
    """Say what is wrong with a fixed step, if anything is.

    Args:
        experiment: What is mapped.
        grid: Its pixels.
        dt: The step, in seconds.
        steps: How many are taken.
    """
    if not steps:
        return []
    system = grid.system
    survey = probe_of(system)
    time_count = min(steps, MAX_TIMES_TRIED) if is_driven(system) else 0
    times = np.arange(float(time_count)) * dt
    # One over the briefest feature, such as a pulse in the drive, that a step must not skip.
    feature_rate = survey.greatest_inverse_step_limit(
        survey.start_point(experiment.parameters), times
    )
    # The equations, linearised at starts from all over the map.
    at_samples = survey.local(survey.start_point(grid.samples), SAMPLE_COUNT)
    is_failing = is_step_too_long(at_samples, METHODS[FIXED], dt, steps)
    if dt * feature_rate > 1 or is_failing.mean() >= FAILING_FRACTION:
        advice = "Shorten it, or set dt to none for adaptive steps."
        return [f"A step of {dt:g} s is too long for this system. {advice}"]
    if flow_of(system).switches.jumps or system.contacts:
        return ["Fixed steps blur this system's impacts and jumps. Set dt to none to locate them."]
    return []
