"""Finding an orbit from a start that may be far from any, and choosing among those that turn up."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from pendula.analysis.periodic.correction import orbit_from, single_lap, split_off
from pendula.analysis.periodic.initial_guesses import PERIOD_LEEWAY, OrbitGuesses
from pendula.analysis.periodic.orbit import Orbit
from pendula.analysis.periodic.problem import FAILURES, Cycle, OrbitProblem
from pendula.errors import Message, PendulaError
from pendula.progress import Progress

NEAR = 0.05  # of an orbit's extent: a start this near it means that orbit
# When choosing, such orbits count as so many times further from the start than they are.
UNSTABLE_PENALTY = 5
REPEATED_PENALTY = 20
# Of the progress that is left. Any guess may be the last, and there are seldom over a dozen.
PROGRESS_PER_GUESS = 0.15


class OrbitSearch:
    """A search for an orbit near the start. Call `find_near_start`, and failing that `find_any`.

    Args:
        problem: Gives the system and its start.
        period: Roughly the period that is wanted, in seconds.
        progress: Is told roughly the fraction that is done.

    Attributes:
        distances: Every orbit found so far, with its distance from the start.
    """

    def __init__(
        self, problem: OrbitProblem, period: float, progress: Progress = lambda fraction: None
    ) -> None:
        problem.timing.check_period(period)
        self.problem = problem
        self._template = problem.empty_cycle(period, problem.value)
        self._period = self._template.period
        self._has_free_period = problem.has_free_period(self._template)
        self._guesses = OrbitGuesses(problem, self._template)
        self.distances: dict[Orbit, float] = {}
        self._already_doubled: list[Orbit] = []
        self._progress = progress
        self._work_left = 1.0

    def find_near_start(self) -> Orbit | None:
        """Find the orbit that the start is nearly on, if there is one that goes round only once."""
        for guesses in (self._guesses.from_start(), self._guesses.for_unstable_orbit()):
            for orbit in self._correct(guesses):
                extent = 0.1 if orbit.is_rest else orbit.extent
                if orbit.laps == 1 and self.distances[orbit] <= NEAR * extent:
                    return orbit
        return None

    def find_any(self) -> Orbit | None:
        """Look further: after the transient, by doubling shorter orbits, and from other starts."""
        settled = self._correct(self._guesses.after_transient(self._template))
        if not any(orbit.laps == 1 and orbit.is_stable for orbit in settled):
            repeated = [orbit for orbit in self.distances if orbit.laps % 2 == 0]
            for orbit in repeated:
                self._double(single_lap(orbit), self.distances[orbit])
        if self.problem.timing.is_driven and not self._has_stable_orbit:
            with suppress(*FAILURES):
                self._try_other_starts()
        return self.best_so_far()

    def best_so_far(self) -> Orbit | None:
        """Choose the orbit that was most likely meant, of those that have been found."""
        return min(self.distances, key=self._cost, default=None)

    @property
    def _has_stable_orbit(self) -> bool:
        return any(orbit.is_stable for orbit in self.distances)

    def _try_other_starts(self) -> None:
        """Look for a stable driven orbit, in case another attractor has captured the start.

        An even number of drive periods is reached by doubling an orbit with an odd number.
        """
        problem = self.problem
        count = round(self._period / problem.timing.drive_period(problem.value))
        # The largest power of two that divides the count.
        power_of_two = math.gcd(count, 2 ** count.bit_length())
        odd_template = problem.empty_cycle(self._period / power_of_two, problem.value)
        guesses = self._guesses.from_other_starts(odd_template)
        if power_of_two > 1:
            guesses = chain(guesses, self._guesses.after_transient(odd_template))
        for orbit in self._correct(guesses):
            if power_of_two > 1:
                # The short orbit is no answer itself, so it is taken out of those found.
                self._double(orbit, self.distances.pop(orbit))
            if self._has_stable_orbit:
                return

    def _cost(self, orbit: Orbit) -> float:
        """Score an orbit. It is low if near the start, stable, moving and of the wanted period."""
        cost = self.distances[orbit] / self._guesses.extent
        if orbit.laps > 1:
            # It only goes round a shorter orbit several times, which is seldom what was meant.
            return 1 + REPEATED_PENALTY * cost
        cost += abs(math.log(orbit.period / self._period))
        if not orbit.is_stable:
            cost *= UNSTABLE_PENALTY
        if orbit.is_rest:
            cost += 0.2
        return cost

    def _double(self, orbit: Orbit | None, distance: float) -> None:
        """Follow period doublings from a short orbit, and keep what has the wanted period.

        That counts as being at `distance` from the start, as the short orbit is.
        """
        if not orbit or any(orbit.is_same_as(other) for other in self._already_doubled):
            return
        self._already_doubled.append(orbit)
        # Until it is nearer the wanted period than half of that.
        while orbit and orbit.period < 0.7 * self._period:
            if orbit.is_stable and not self._has_free_period:
                # It has not doubled yet, so several laps of it are all that there is.
                repeated = self.problem.cycle_along(orbit.path, self._template)
                orbit = orbit_from(self.problem, repeated)
            else:
                orbit = split_off(orbit, -1)
        if orbit and (self._has_free_period or math.isclose(orbit.period, self._period)):
            self.distances.setdefault(orbit, distance)

    def _correct(self, guesses: Iterator[Cycle]) -> Iterator[Orbit]:
        """Yield the orbit that each guess leads to, if any, and add it to `distances`."""
        with suppress(*FAILURES):  # the motion has diverged, so there are no more guesses
            for guess in guesses:
                self._work_left *= 1 - PROGRESS_PER_GUESS
                self._progress(1 - self._work_left)
                orbit = orbit_from(self.problem, guess)
                if orbit and self._is_one_lap_enough(orbit):
                    orbit = single_lap(orbit)
                if orbit:
                    self.distances[orbit] = self._distance_from_start(orbit)
                    yield orbit

    def _is_one_lap_enough(self, orbit: Orbit) -> bool:
        """Say whether one lap of the orbit could be the period that the user had in mind."""
        return self._has_free_period and orbit.period / orbit.laps > self._period / PERIOD_LEEWAY

    def _distance_from_start(self, orbit: Orbit) -> float:
        """Measure to the orbit at t = 0 or, if any phase will do, to its nearest state."""
        shooting = self.problem.shooting
        states = orbit.states
        if not self._has_free_period:
            return float(shooting.distance(states[:1], shooting.start.state)[0])
        distances = shooting.distance(states, shooting.start.state)
        nearest = int(distances.argmin())
        # The orbit may pass nearer between two of its rows.
        neighbours = states[[nearest - 1, (nearest + 1) % len(states)]]
        half_spacing = np.max(shooting.distance(neighbours, states[nearest])) / 2
        return float(max(distances[nearest] - half_spacing, 0))

    def failure(self) -> PendulaError:
        """Make the error that says why no orbit was found."""
        if self._guesses.is_still:
            return PendulaError(
                "The start is an equilibrium, which has no period. Move it, or give it some speed."
            )
        relation = "near" if self._has_free_period else "of"
        parts = [f"No periodic orbit was found with a period {relation} {self._period:.9g} s."]
        try:
            if self._guesses.comes_to_rest:
                parts.append(" The motion from the start comes to rest.")
        except FAILURES as error:
            parts.append(Message(" ", str(error)))
        # If no drive fixes the period, a controller's samples do.
        if not (self._has_free_period or self.problem.timing.is_driven):
            parts.append(
                " With so few of the controller's samples in it, "
                "a period must be a whole number of them."
            )
        parts.append(" Try another start or period. A section shows where the motion comes back.")
        return PendulaError(Message(*parts))
