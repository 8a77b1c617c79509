"""Following an orbit over a parameter, by pseudo-arclength, which goes round folds."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.analysis.periodic.circuit import Cycle
from pendula.analysis.periodic.closing import FAILURES, FAINTEST, Orbit, closed
from pendula.analysis.periodic.crossing import BRANCH, FOLD, Crossing, Step, earned
from pendula.analysis.periodic.floquet import NEUTRAL
from pendula.analysis.periodic.knots import usual_knots
from pendula.analysis.periodic.relatives import is_same
from pendula.analysis.periodic.rests import hopf_point, runs_into_rest
from pendula.errors import InputError
from pendula.simulation.run import Array

# A step's length counts the orbit's change as a share of its extent, the period's of itself, and the parameter's of
# its whole range.
FIRST, SHORTEST, LONGEST, WIDEST = 0.01, 1e-7, 0.2, 0.04  # the last is in the parameter alone
CAREFUL = 1e-5  # a shorter step may go round a corner, as where a contact is grazed
SHARPEST_TURN = 0.95  # its cosine
FASTEST_MULTIPLIER = (
    0.12  # in a step. It is measured as x/(1 + |x|), which keeps them all within the circle.
)
STUCK = 1e-6  # of a step, in the parameter
MOST_STEPS = 2000
CRAWL, CRAWLING = 1e-3, 60  # so many steps in a row, each shorter than that, lead nowhere
MET = 5e-7  # of the range: how well the tangents locate the end of a side branch
TINY, SMALLER = 0.02, 0.7  # of the widest orbit so far
SETTLED, SLOWED = 1e-5, 0.05  # of the parameter's way so far


class Point(NamedTuple):
    orbit: Orbit
    tangent: Array  # the change in its cycle's numbers, in a step of length 1

    @property
    def advance(self) -> float:
        """The parameter's share of that."""
        return float(self.tangent[-1] / self.orbit.circuit.span)


class Branch:
    """From an orbit towards the value `end`, and no further back than `behind`."""

    def __init__(
        self,
        orbit: Orbit,
        end: float,
        behind: float,
        report: Callable[[float], None],
        locates: bool = True,
    ) -> None:
        self.orbits, self.circuit, self.end, self._report = [orbit], orbit.circuit, end, report
        self._low, self._high = sorted((end, behind))
        self._widest, self._locates = orbit.extent, locates
        self.stop = ""  # why it did not reach the end
        self.is_loop = False

    def crossings(self) -> Iterator[Crossing]:
        """This does the work."""
        first = self.orbits[0]
        if first.value == self.end:
            return
        onward = np.sign(self.end - first.value) * np.eye(len(self.circuit.units(first.cycle)))[-1]
        here, length, short = self._point(first, onward), FIRST, 0
        for _ in range(MOST_STEPS):
            length = min(length, LONGEST, WIDEST / (abs(here.advance) + 1e-300))
            while not (there := self._after(here, length)):
                if (length := length / 2) < SHORTEST:
                    return (yield from self._stuck(self._obstacle))
            if (short := (short + 1) * (length < CRAWL)) > CRAWLING:
                return (yield from self._stuck(self._obstacle))
            is_moving = max(abs(here.advance), abs(there.advance)) > STUCK
            turns_back = here.advance * there.advance < 0 and is_moving
            step = Step(
                here.orbit,
                there.orbit,
                self._normal(here.orbit.cycle, here.tangent),
                length,
                turns_back,
            )
            found = list(step.crossings()) if self._locates or turns_back else []
            meets = turns_back and all(each.kind != FOLD for each in found) and length > CAREFUL
            # Close to a rest, rounding can seem to turn the branch, and a multiplier that only nears 1 to cross it.
            if (meets or (found and _ones(there) > _ones(here))) and (
                yield from self._at_rest(is_stuck=True)
            ):
                return None
            yield from found
            if meets:
                yield (meeting := self._meeting(step, here, there))
                return self._halt(
                    "it ends on an orbit that is shorter or more symmetric", meeting.value
                )
            self.orbits.append(there.orbit)
            self._widest = max(self._widest, there.orbit.extent)
            self._report(there.orbit.value)
            if there.orbit.value in (self._low, self._high):
                if there.orbit.value != self.end:
                    where = f"{self.circuit.name} = {self.end:z.7g}"
                    self.stop = f"The branch turns back before {where}, and leaves the range."
                return None
            if not is_moving:
                if there.orbit.extent > 100 * first.extent > 0:
                    return self._halt("it grows without limit there")
                return (yield from self._stuck("the parameter no longer changes along the branch"))
            room = (
                min(there.orbit.value - self._low, self._high - there.orbit.value)
                / self.circuit.span
            )
            if room > abs(there.advance) and (
                yield from self._at_rest(is_stuck=False)
            ):  # or an end may come first
                return None
            if self._is_back(step):
                self.is_loop = True
                return self._halt(
                    "the branch is a closed loop, and has come back to where it began", first.value
                )
            try:
                here, length = self._renewed(there), 1.6 * length
            except InputError as error:
                return (
                    yield from self._stuck(str(error)[0].lower() + str(error)[1:].removesuffix("."))
                )
        self._halt(f"that is the limit of {MOST_STEPS:,} steps")

    def _halt(self, reason: str, value: float | None = None) -> None:
        value = earned(self.orbits[-1].value if value is None else value, self.circuit.span)
        self.stop = (
            f"The orbit was followed only to {self.circuit.name} = {value:z.7g}, since {reason}."
        )

    @property
    def _obstacle(self) -> str:
        kink = "it may graze a contact or a switch there, and " * self.circuit.can_graze
        return f"{kink}no orbit was found just beyond"

    def _stuck(self, reason: str) -> Iterator[Crossing]:
        if not (yield from self._at_rest(is_stuck=True)):
            self._halt(reason)

    def _at_rest(self, is_stuck: bool) -> Generator[Crossing, None, bool]:
        """Whether it ends here, on an equilibrium. Fainter signs will do once it can go no further."""
        if self.circuit.timing.is_driven:
            return False
        last, name, span = self.orbits[-1], self.circuit.name, self.circuit.span
        near = f"The branch ends near {name} = {earned(last.value, span, SETTLED):.5g}, where the orbit"
        hopf = (
            hopf_point(last)
            if last.extent < (SMALLER if is_stuck else TINY) * self._widest
            else None
        )
        if hopf and self._low <= (value := earned(hopf.value, span)) <= self._high:
            self.stop = f"The branch ends at {name} = {value:.8g}, where the orbit shrinks to a rest (a Hopf point)."
            yield hopf
        elif is_stuck and last.extent < TINY * self._widest:
            self.stop = f"{near} shrinks to a rest."
        elif runs_into_rest(self.orbits, SLOWED if is_stuck else SETTLED):
            self.stop = f"{near} runs into an equilibrium as its period grows without bound."
        return bool(self.stop)

    def _weights(self, cycle: Cycle) -> Array:
        """Of the squares of its numbers, in their units."""
        return np.append(
            np.full(len(cycle.states) * self.circuit.size, 1 / len(cycle.states)), [1, 1]
        )

    def _length(self, cycle: Cycle, change: Array) -> float:
        return float(np.sqrt(self._weights(cycle) @ (change / self.circuit.units(cycle)) ** 2))

    def _normal(self, cycle: Cycle, tangent: Array) -> Array:
        normal = self._weights(cycle) * tangent / self.circuit.units(cycle)
        return np.asarray(normal / np.linalg.norm(normal))

    def _point(self, orbit: Orbit, onward: Array) -> Point:
        """Of the ways in which the orbit can change, the one most like `onward`."""
        cycle = orbit.cycle
        rows = np.vstack([self.circuit.slopes(orbit.trial), self._normal(cycle, onward)])
        tangent = np.linalg.lstsq(rows, np.eye(len(rows))[-1], FAINTEST)[0] * self.circuit.units(
            cycle
        )
        return Point(orbit, tangent / self._length(cycle, tangent))

    def _after(self, here: Point, length: float) -> Point | None:
        """None if so long a step cannot be trusted."""
        circuit, cycle, change = self.circuit, here.orbit.cycle, length * here.tangent
        wanted = cycle.value + float(change[-1])
        if is_last := (value := min(max(wanted, self._low), self._high)) != wanted:
            change *= (value - cycle.value) / change[-1]
        with suppress(*FAILURES):
            guess = circuit.moved(cycle, change)._replace(value=value)
            trial = closed(
                circuit, guess, None if is_last else self._normal(cycle, here.tangent), 8
            )
            if not trial or not self._low <= trial.cycle.value <= self._high:
                return None
            there = self._point(Orbit(circuit, trial), here.tangent)
            if there.orbit.is_rest and not circuit.timing.is_driven:
                return None
            if self._length(cycle, circuit.between(guess, trial.cycle)) > 0.3 * max(
                length, CAREFUL
            ):
                return None
            is_straight = (
                self._length(cycle, there.tangent - here.tangent) ** 2 < 2 - 2 * SHARPEST_TURN
            )
            if length < CAREFUL or (
                is_straight and _moved(here.orbit, there.orbit) < FASTEST_MULTIPLIER
            ):
                return there
        return None

    def _renewed(self, point: Point) -> Point:
        """Measured by its own extent, and with new knots if the old no longer suit it. Raises InputError."""
        circuit, (orbit, tangent) = self.circuit, point
        cycle = orbit.cycle
        circuit.timing.check(orbit.period)
        # A driven orbit may pass through a rest.
        reach = max(orbit.extent, 0.1 * self._widest * circuit.timing.is_driven)
        reach = reach if reach > 1e-9 else 1.0
        count = max(orbit.knots_wanted(is_exact=False), usual_knots(circuit, orbit.period / 2))
        is_suited = (
            count == len(cycle.states) and circuit.timing.samples(orbit.period) == cycle.samples
        )
        if circuit.experiment.system.contacts or not is_suited:  # impacts move along the orbit
            with suppress(*FAILURES):
                new, nudged = orbit.reknotted(count), circuit.moved(cycle, 1e-6 * tangent)
                ahead = nudged._replace(states=circuit.path_of(nudged)(new.phases * nudged.period))
                onward = circuit.between(new, ahead)
                onward[np.abs(onward) > 1e-4 * circuit.units(new)] = 0  # a knot that fell on a tick
                if trial := closed(circuit, new._replace(reach=reach), self._normal(new, onward)):
                    return self._point(Orbit(circuit, trial), onward)
        orbit.cycle = cycle._replace(reach=reach)
        return Point(orbit, tangent / self._length(orbit.cycle, tangent))

    def _meeting(self, step: Step, here: Point, there: Point) -> Crossing:
        """The branch turns back with no multiplier crossing, as a pitchfork's side branch does, in a parabola."""
        seen = [here, there]
        for _ in range(3):
            share = (
                0.25 if abs(here.advance) > abs(there.advance) else 0.75
            )  # away from the tip, which is singular
            if orbit := step.orbit_between(here.orbit, there.orbit, share):
                seen.append(middle := self._point(orbit, here.tangent))
                here, there = (
                    (middle, there) if middle.advance * here.advance > 0 else (here, middle)
                )
        # Both are extrapolated to the tip, where the advance is 0 and the parameter is level.
        advances, near = (
            np.array([each.advance for each in seen]),
            min(seen, key=lambda each: abs(each.advance)),
        )
        powers = (advances / np.abs(advances).max())[:, None] ** [0, *range(2, len(seen) + 1)]
        changes = [
            (each.orbit.value - near.orbit.value, each.orbit.period - near.orbit.period)
            for each in seen
        ]
        rise, longer = np.linalg.lstsq(powers, changes)[0][0].tolist()
        value = earned(near.orbit.value + rise, self.circuit.span, MET)
        return Crossing(BRANCH, value, near.orbit.period + longer, near.orbit, False)

    def _is_back(self, step: Step) -> bool:
        first, (one, other) = self.orbits[0], step[:2]
        onward = np.sign(self.end - first.value)
        if not onward * one.value < onward * first.value <= onward * other.value:
            return False
        share = (first.value - one.value) / (other.value - one.value)
        guess = self.circuit.moved(one.cycle, share * self.circuit.between(one.cycle, other.cycle))
        trial = closed(self.circuit, guess._replace(value=first.value))
        return bool(trial and is_same(Orbit(self.circuit, trial), first))


def _ones(point: Point) -> int:
    return int(np.count_nonzero(np.abs(point.orbit.multipliers - 1) <= NEUTRAL))


def _moved(one: Orbit, other: Orbit) -> float:
    """The furthest that any multiplier has gone."""
    first, second = (
        np.append(each.multipliers / (1 + np.abs(each.multipliers)), 0) for each in (one, other)
    )
    distances = np.abs(first[:, None] - second)
    return float(max(distances.min(axis=0).max(), distances.min(axis=1).max()))
