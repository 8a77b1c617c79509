"""The periodic orbit at a point of a Poincaré section: an island's centre, or a saddle.

The motion from the point is run. Each of its first crossings that comes back near the point gives
a guess at the period, and the first orbit that stays near the point is taken.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.analysis.periodic.correction import orbit_from, single_lap
from pendula.analysis.periodic.find import problem_for
from pendula.analysis.periodic.orbit import (
    NEUTRALLY_STABLE,
    STABLE,
    Orbit,
    experiment_on,
    stability_of,
)
from pendula.analysis.periodic.problem import FAILURES, OrbitProblem
from pendula.analysis.section import Section, crossings, is_wrapped, join_blocks, section_points
from pendula.experiment.experiment import Experiment
from pendula.progress import Progress
from pendula.simulation.run import Array, Columns, Run

MAX_CROSSINGS = 24
MAX_WAIT = 400  # for those crossings, in the system's time scale
MAX_ITERATIONS = 15

# Fractions of the view, for an orbit that crosses once. They are less for one that crosses often.
NEAR = 0.06  # from the point to the orbit
CLOSE_RETURN = 0.9  # from the point to where its own motion comes back


class PickedOrbit(NamedTuple):
    """The orbit that was found at a point.

    Attributes:
        orbit: The orbit itself.
        start: Start values on it.
        points: Its crossings on the section's two axes, of shape (crossings, 2).
    """

    orbit: Orbit
    start: dict[str, float]
    points: Array


@np.errstate(all="ignore")  # a bad guess may overflow, and is then given up
def orbit_near(
    start: Experiment, section: Section, axes: tuple[str, str], view: Array, progress: Progress
) -> PickedOrbit | None:
    """Find the periodic orbit with the fewest crossings near a point of a section.

    Args:
        start: An experiment that starts at the point.
        section: The section.
        axes: The two columns that are plotted.
        view: The width and the height of the plot, in those columns' units.
        progress: Is told the fraction that is done, and may raise to cancel.

    Returns:
        The orbit, or None if there is none near.
    """
    picker = _Picker(start, section, axes, view)
    # The callback below reads the loop's latest count.
    count = 0
    problem = problem_for(start, lambda: progress(count / MAX_CROSSINGS))
    for count, time in enumerate(picker.crossing_times[:MAX_CROSSINGS].tolist(), 1):
        # Try only a crossing that comes back near the point. A later one must come nearer.
        if picker.return_distance(count) > CLOSE_RETURN / count**1.5:
            continue
        with suppress(*FAILURES):
            orbit = _orbit_with_period(problem, time)
            if orbit and (picked := picker.pick(orbit)):
                return picked
    return None


def _orbit_with_period(problem: OrbitProblem, period: float) -> Orbit | None:
    """Correct the start's own motion over this time into an orbit that goes round once."""
    template = problem.empty_cycle(period, problem.value)
    guess = problem.cycle_along(problem.path_from(problem.shooting.start, template), template)
    orbit = orbit_from(problem, guess, MAX_ITERATIONS)
    return single_lap(orbit) if orbit else None


class _Picker:
    """Compares orbits with the chosen point and with that point's own crossings.

    The arguments are as for `orbit_near`. `crossing_times` are those of the point's own motion.
    """

    def __init__(
        self, start: Experiment, section: Section, axes: tuple[str, str], view: Array
    ) -> None:
        self._start = start
        self._section = section
        self._axes = axes
        self._view = view
        self._is_angle = [is_wrapped(start, name) for name in axes]

        if section.is_stroboscopic:
            end = (3 * MAX_CROSSINGS + 0.5) * section.value
        else:
            end = MAX_WAIT * start.scales.time
        # Begin just after t = 0, since the start is on the section itself.
        rows = _crossings_between(start, section, 1e-6 * start.scales.time, end)
        self.crossing_times = rows["t"]
        self._point = np.array([[start.start[name] for name in axes]])
        self._own_points = np.vstack([self._point, section_points(start, axes, rows)])

    def _distances(self, points: Array, others: Array) -> Array:
        """Give the distance of every point from every other, in fractions of the view."""
        offsets = points[:, None] - others
        offsets = np.where(self._is_angle, wrapped_to_pi(offsets), offsets)
        return np.asarray(np.linalg.norm(offsets / self._view, axis=-1))

    def return_distance(self, count: int) -> float:
        """Give how far from the point its motion is after so many crossings."""
        return float(self._distances(self._point, self._own_points[count]).item())

    def pick(self, orbit: Orbit) -> PickedOrbit | None:
        """Give the orbit with its crossings, or None if the point cannot have meant it."""
        on_orbit = experiment_on(orbit)
        margin = 1e-4 * orbit.period  # its start may lie just to either side of the section
        rows = _crossings_between(on_orbit, self._section, margin, orbit.period + margin)
        points = section_points(self._start, self._axes, rows)
        if not len(points) or not self._is_meant(orbit, points):
            return None
        if not orbit.has_free_period:
            return PickedOrbit(orbit, dict(on_orbit.start), points)
        # Any phase will do, so start at the crossing that is nearest the point.
        nearest = int(self._distances(self._point, points).argmin())
        start = {name: float(rows[name][nearest]) for name in self._start.start}
        return PickedOrbit(orbit, start, points)

    def _is_meant(self, orbit: Orbit, points: Array) -> bool:
        """Say whether the point is nearly on the orbit, or its own crossings circle the orbit's.

        Long orbits lie everywhere, so they must be nearer. `points` are the orbit's crossings on
        the plot, of shape (crossings, 2).
        """
        # From the chosen point, and then from each of its later crossings, to the orbit's nearest.
        to_orbit = self._distances(self._own_points, points).min(axis=1)
        count = len(points)
        stability = stability_of(orbit)
        if count == 1 or stability != NEUTRALLY_STABLE:
            power = 0.5 if stability == STABLE else 2
            return bool(to_orbit[0] < NEAR / count**power)
        # The orbit is the centres of a chain of islands. This is the least distance between two.
        spacing = np.sort(self._distances(points, points))[:, 1].min()
        stays_in_islands = to_orbit.max() < 0.4 * spacing
        is_isolated = np.abs(orbit.multipliers - 1).max() > 0.05  # and not one of a family
        return bool(to_orbit[0] < NEAR and stays_in_islands and is_isolated)


def _crossings_between(start: Experiment, section: Section, after: float, end: float) -> Columns:
    """Run an experiment, and give its crossings between two times or until it diverges."""
    run = Run(start)
    blocks = [run.sample([])]  # no rows, but it names the columns
    with suppress(*FAILURES):
        blocks.extend(crossings(run, section, end))
    rows = join_blocks(blocks)
    is_after = rows["t"] > after
    return {name: rows[name][is_after] for name in run.columns}
