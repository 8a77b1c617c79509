"""Finding an orbit from a start that may be far from any, and choosing among those that turn up."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from pendula.analysis.periodic.circuit import Circuit, Cycle
from pendula.analysis.periodic.closing import FAILURES, Orbit, orbit_from
from pendula.analysis.periodic.guesses import LEEWAY, Guesses
from pendula.analysis.periodic.knots import blank, knotted
from pendula.analysis.periodic.relatives import is_same, one_lap, split_off
from pendula.errors import PendulaError
from pendula.progress import Progress

NEAR = 0.05  # of an orbit's extent: it is the one that the start meant
UNSTABLE, REPEATED = 5, 20  # an orbit that is so counts as this many times further from the start
GUESS = 0.15  # of the work that is left. Any may be the last, and there are seldom over a dozen.


class Search:
    """For an orbit near the circuit's start, with about this period. `report` is told roughly how far it has got."""

    def __init__(
        self, circuit: Circuit, period: float, report: Progress = lambda share: None
    ) -> None:
        circuit.timing.check(period)
        self.circuit, self._like = circuit, blank(circuit, period, circuit.value)
        self._is_free, self._guesses = circuit.is_free(self._like), Guesses(circuit, self._like)
        self.found: dict[Orbit, float] = {}  # with how far each is from the start
        self._doubled: list[Orbit] = []
        self._report, self._left = report, 1.0

    def near(self) -> Orbit | None:
        """The orbit that the start is all but on, if there is one and it goes round only once."""
        for guesses in (self._guesses.first(), self._guesses.unstable()):
            for orbit in self._closed(guesses):
                if orbit.laps == 1 and self.found[orbit] <= NEAR * (
                    0.1 if orbit.is_rest else orbit.extent
                ):
                    return orbit
        return None

    def best(self) -> Orbit | None:
        """Once `near` has found none. The transient is let die, and shorter orbits are doubled."""
        later = self._closed(self._guesses.later(self._like))
        if not any(orbit.laps == 1 and orbit.is_stable for orbit in later):
            for orbit in [each for each in self.found if each.laps % 2 == 0]:
                self._double(one_lap(orbit), self.found[orbit])
        if self.circuit.timing.is_driven and not any(each.is_stable for each in self.found):
            self._look_elsewhere()
        return self.choice()

    def _look_elsewhere(self) -> None:
        """Another attractor may have taken the start. An even period is reached by doubling an odd one."""
        like = self._like
        count = round(like.period / self.circuit.timing.drive(like.value))
        with suppress(*FAILURES):
            odd = blank(self.circuit, like.period / (count & -count), like.value)
            for orbit in self._closed(
                chain(
                    self._guesses.elsewhere(odd), self._guesses.later(odd) if count % 2 == 0 else ()
                )
            ):
                if count % 2 == 0:
                    self._double(orbit, self.found.pop(orbit))
                if any(each.is_stable for each in self.found):
                    return

    def choice(self) -> Orbit | None:
        return min(self.found, key=self._cost, default=None)

    def _cost(self, orbit: Orbit) -> float:
        distance = self.found[orbit] / self._guesses.reach
        if orbit.laps > 1:
            return 1 + REPEATED * distance
        distance += abs(math.log(orbit.period / self._like.period))
        return distance * (1 if orbit.is_stable else UNSTABLE) + 0.2 * orbit.is_rest

    def _double(self, orbit: Orbit | None, distance: float) -> None:
        """Until it has the whole period. What splits off an orbit counts as being as near to the start as that is."""
        if not orbit or any(is_same(orbit, each) for each in self._doubled):
            return
        self._doubled.append(orbit)
        while orbit and orbit.period < 0.7 * self._like.period:
            if (
                orbit.is_stable and not self._is_free
            ):  # it has not doubled yet, and is the most that there is
                orbit = orbit_from(self.circuit, knotted(self.circuit, orbit.path, self._like))
            else:
                orbit = split_off(orbit, -1)
        if orbit and (self._is_free or math.isclose(orbit.period, self._like.period)):
            self.found.setdefault(orbit, distance)

    def _closed(self, guesses: Iterator[Cycle]) -> Iterator[Orbit]:
        with suppress(*FAILURES):  # the motion has diverged
            for cycle in guesses:
                self._left *= 1 - GUESS
                self._report(1 - self._left)
                orbit = orbit_from(self.circuit, cycle)
                if (
                    orbit
                    and self._is_free
                    and orbit.period / orbit.laps > self._like.period / LEEWAY
                ):
                    orbit = one_lap(orbit)
                if orbit:
                    self.found[orbit] = self._distance(orbit)
                    yield orbit

    def _distance(self, orbit: Orbit) -> float:
        """At its own start or, if it may start anywhere, where it comes nearest."""
        shooting, states = self.circuit.shooting, orbit.states
        if not self._is_free:
            return float(shooting.apart(states[:1], shooting.start.state)[0])
        index = int((distances := shooting.apart(states, shooting.start.state)).argmin())
        blur = (
            np.max(shooting.apart(states[[index - 1, (index + 1) % len(states)]], states[index]))
            / 2
        )
        return float(max(distances[index] - blur, 0))

    def failure(self) -> PendulaError:
        if self._guesses.is_still:
            return PendulaError(
                "The start is an equilibrium, which has no period. Move it, or give it some speed."
            )
        try:
            reason = " The motion from the start comes to rest." * self._guesses.comes_to_rest
        except FAILURES as error:
            reason = f" {error}"
        if not (self._is_free or self.circuit.timing.is_driven):
            reason += " With so few of the controller's samples in it, a period must be a whole number of them."
        return PendulaError(
            f"No periodic orbit was found with a period {'near' if self._is_free else 'of'} {self._like.period:.9g} s."
            f"{reason} Try another start or period. A section shows where the motion comes back."
        )
