"""A motion that repeats in the length of its film, and so loops by itself."""

import math
from dataclasses import replace

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.experiment.experiment import Experiment
from pendula.players.films.storyboard import Storyboard
from pendula.simulation.run import Run, check_steps

SAMPLES_IN_LAP = 64
MAX_MISMATCH = 0.02  # of how far a variable ranges
MAX_LAPS_BEFORE = 200
MAX_OWN_TIMES = 1e5  # of the system, that are worth running to find out


def after_first_laps(storyboard: Storyboard) -> Experiment | None:
    """Play a motion that repeats until its trail is whole, so that the trail loops too.

    Returns:
        The experiment of the `storyboard`, saved at the beginning of a lap. None if the motion does
        not come back to its start, or if anything else in the picture would not.
    """
    experiment = storyboard.experiment
    if not _shows_one_plain_motion(storyboard):
        return None
    start = storyboard.clock_at(0)
    lap = storyboard.clock_at(storyboard.length) - start
    if not 0 < lap < MAX_OWN_TIMES * experiment.scales.time:
        return None
    run = Run(experiment)
    if not _comes_back(run, lap):
        return None
    trail_time = experiment.view.trail * experiment.view.trail_every
    laps = max(1, math.ceil(min(trail_time / lap, MAX_LAPS_BEFORE)))
    check_steps(experiment, laps * lap, warns=False)
    run.sample([max(run.time, start + laps * lap)])
    snapshot = run.snapshot()
    if run.fault or not _comes_back(run, lap):  # an unstable orbit is soon left
        return None
    return replace(experiment, snapshot=snapshot)


def _shows_one_plain_motion(storyboard: Storyboard) -> bool:
    experiment = storyboard.experiment
    view = experiment.view
    if view.show != "motion" or view.slide_plots or experiment.controller or experiment.fit.data:
        return False
    if view.twin or view.fan or view.methods or view.charts or view.small_angle:
        return False
    return not any(key.values or key.clock is not None for key in storyboard.keyframes)


def _comes_back(run: Run, lap: float) -> bool:
    """Advance a `run` by a `lap`, in s, and say whether its state is then as it was."""
    rows = run.sample(run.time + np.linspace(0, lap, SAMPLES_IN_LAP + 1))
    if run.fault:
        return False
    equations = run.kernel.equations
    for name in equations.shown:
        mismatch = rows[name][-1] - rows[name][0]
        reach = float(np.ptp(rows[name]))
        if name in equations.angles and run.experiment.scene.is_periodic:
            mismatch = wrapped_to_pi(mismatch)
            reach = min(reach, math.tau)
        rounding = 1e-9 * run.experiment.scales.sizes.get(name, 1)
        if not abs(mismatch) <= MAX_MISMATCH * reach + rounding:
            return False
    return True
