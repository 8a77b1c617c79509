"""Whether a run's points on a section have settled onto an attractor.

Three tests are tried in turn:

1. On a cycle, the points repeat.
2. On a torus, the weighted Birkhoff average, sum(w_n x_n) / sum(w_n), converges very quickly. So
   the two halves of the points have the same mean and spread.
3. In chaos, a twin run from a nearby state parts from the run. In a slow transient it does not.

Points are real numbers, or for an angle complex numbers on the unit circle. The tolerances are
fractions of `size`, a change in the points that counts as large.
"""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.analysis.energy import keeps_energy
from pendula.analysis.section import crossings, is_wrapped, read_section
from pendula.dynamics.drive import is_driven
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Columns, Run

Points = NDArray[Any]

MIN_POINTS = 6  # from fewer, nothing can be told
MAX_CYCLE_LENGTH = 64  # points
SAME_POINT = 2e-4  # well under a pixel
SAME_MOMENTS = 1e-6  # so small because a transient changes a spread only by its square

PERTURBATION = 1e-6  # of each variable's size: how far from a run its twin starts
TWIN_PARTED = 1e-2
TWIN_MERGED = 1e-9


def has_settled(
    experiment: Experiment, name: str, start: Snapshot, rows: Columns, end: float
) -> Generator[None, None, bool]:
    """Judge the crossings of one part of a run.

    They have settled if they are periodic or quasi-periodic. They have also settled, onto chaos, if
    a twin run from a slightly different state parts from them.

    Args:
        experiment: What was run.
        name: The column to judge.
        start: The state at which that part began.
        rows: Its crossings.
        end: The time at which it ended, in seconds.

    Returns:
        A generator that yields at each chance to cancel, and then returns the answer.
    """
    has_no_transient = keeps_energy(experiment) and not experiment.system.has_impacts
    if has_no_transient or not len(rows["t"]):
        return True
    points = _as_points(experiment, name, rows)
    size = _size_of(experiment, name, points)
    if _is_regular(points, size):
        return True
    if not _may_be_chaotic(points, size):
        return False

    section = read_section(experiment)
    twin = _twin_of(experiment, start)
    separations = np.zeros(0)
    with suppress(Diverged):
        for block in crossings(twin, section, end):
            remaining = points[len(separations) :]
            twin_points = _as_points(experiment, name, block)[: len(remaining)]
            latest = np.abs(twin_points - remaining[: len(twin_points)])
            separations = np.append(separations, latest)
            if separations.max(initial=0) > TWIN_PARTED * size:
                return True
            yield None

    # Under noise, or a drive that the section does not follow, points never repeat. It is then
    # enough that the start has been forgotten.
    is_forced = is_driven(experiment.system) or experiment.system.sampled
    if section.is_stroboscopic or not is_forced or not len(separations):
        return False
    return bool(separations[-3:].max() < TWIN_MERGED * size)


def _as_points(experiment: Experiment, name: str, rows: Columns) -> Points:
    """Take a column. An angle goes on the unit circle, where whole rotations do not show."""
    if is_wrapped(experiment, name):
        return np.asarray(np.exp(1j * rows[name]))
    return rows[name]


def _size_of(experiment: Experiment, name: str, points: Points) -> float:
    """Give the column's usual size, or the extent of the points if that is more."""
    extent = float(np.abs(points - points[-1]).max())
    if np.iscomplexobj(points):
        return max(1.0, extent)
    usual = experiment.scales.sizes.get(name) or float(np.abs(points).max())
    return max(usual, extent)


def _twin_of(experiment: Experiment, start: Snapshot) -> Run:
    """Start a run very near `start`. Each variable moves by another fraction, to break symmetry."""
    state = dict(start.state)
    for number, (name, size) in enumerate(experiment.scales.sizes.items(), 1):
        if name in state:
            state[name] += PERTURBATION * size / number
    twin = Run(replace(experiment, snapshot=Snapshot(start.time, state)))
    twin.stepper.project()
    return twin


def _repeats(points: Points, size: float) -> bool:
    """Say whether the points go round one cycle, at least three times, from first to last.

    `size` is a change in them that counts as large, of which the tolerance is a fraction.
    """
    for length in range(1, min(len(points) // 3, MAX_CYCLE_LENGTH) + 1):
        laps = points[len(points) % length :].reshape(-1, length)
        if np.abs(laps - laps[-1]).max() <= SAME_POINT * size:
            return True
    return False


def _is_regular(points: Points, size: float) -> bool:
    """Say whether the points are periodic or quasi-periodic.

    `size` is a change in them that counts as large. If they are quasi-periodic, their two halves
    have the same weighted mean and spread.
    """
    if len(points) < MIN_POINTS:
        return False
    if _repeats(points, size):
        return True
    early, late = np.array_split(points, 2)
    change = np.abs(_weighted_moments(early) - _weighted_moments(late)).max()
    return bool(change <= SAME_MOMENTS * size)


def _may_be_chaotic(points: Points, size: float) -> bool:
    """Say whether the points neither fall onto a cycle at the end, nor plainly shrink or spread.

    `size` is a change in them that counts as large. Ten times that loosens the test for a cycle.
    """
    last_quarter = points[-len(points) // 4 :]
    if len(points) < MIN_POINTS or _repeats(last_quarter, 10 * size):
        return False
    extents = [np.abs(half - points.mean()).max() for half in np.array_split(points, 2)]
    return bool(min(extents) > 0.6 * max(extents))


def _weighted_moments(points: Points) -> Points:
    """Give the mean and the spread, with weights that fade smoothly to 0 at both ends."""
    positions = (np.arange(len(points)) + 0.5) / len(points)
    weights = np.exp(-1 / (positions * (1 - positions)))
    mean = np.average(points, weights=weights)
    variance = np.average(np.abs(points - mean) ** 2, weights=weights)
    return np.array([mean, variance**0.5])
