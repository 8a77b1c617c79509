"""An orbit over a range of a parameter.

This chooses the orbit to begin from, and continues it towards both ends of the range. Where it
loses its stability, the stable orbit that takes over is followed in turn, as through a cascade of
period doublings.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pendula.analysis.energy import keeps_energy
from pendula.analysis.periodic.bifurcations import BRANCH, DOUBLING, BifurcationPoint
from pendula.analysis.periodic.continuation import Continuation
from pendula.analysis.periodic.correction import single_lap, split_off
from pendula.analysis.periodic.orbit import Orbit
from pendula.analysis.periodic.problem import OrbitProblem, is_conservative
from pendula.analysis.periodic.search import OrbitSearch
from pendula.analysis.periodic.timing import OrbitTiming
from pendula.errors import InputError, Message, PendulaError, listed, quoted, unknown
from pendula.experiment.experiment import Experiment
from pendula.progress import Progress

# The fractions of the range at which to look for an orbit, after the experiment's own value.
SEARCH_FRACTIONS = (0.0, 0.5, 1.0, 0.25, 0.75)
MAX_SUCCESSORS = 4
MAX_SUCCESSOR_PERIOD = 200  # in the system's time scale
MAIN_BRANCH_PROGRESS = 0.5  # the successors have the rest


class FollowedBranch(NamedTuple):
    """What was found over a range. The lists run from its first end to its last.

    Attributes:
        origin: The orbit at which the work began.
        orbits: The branch through that orbit.
        bifurcations: Those on that branch.
        successors: Where each stable orbit that takes over from it loses its own stability.
        stop_reasons: A sentence for each end of the range that the branch did not reach.
    """

    origin: Orbit
    orbits: list[Orbit]
    bifurcations: list[BifurcationPoint]
    successors: list[BifurcationPoint]
    stop_reasons: list[str]


class ParameterRange:
    """A range over which to follow an orbit. `follow` does the work.

    Args:
        experiment: The system, and the start near which to look.
        period: Roughly the orbit's period, in seconds.
        parameter: The name of the parameter, or of a start value if energy is conserved.
        first: The value at which the range begins.
        last: The value at which it ends, which may be lower.
        progress: Is told the fraction that is done, and may raise to cancel.
    """

    def __init__(
        self,
        experiment: Experiment,
        period: float,
        parameter: str,
        first: float,
        last: float,
        progress: Progress,
    ) -> None:
        if parameter not in experiment.axis_names:
            raise unknown("parameter", parameter, experiment.axis_names)
        self._experiment = experiment
        self._period = period
        self._parameter = parameter
        self._first = first
        self._last = last
        self._progress = progress
        self._fraction_done = 0.0
        self._own_value = experiment.values[parameter]

        self._experiments: dict[float, Experiment] = {}
        self._experiment_at(first)  # this refuses a value that is not possible
        self._experiment_at(last)
        # An irrational fraction of the range avoids special values, such as no friction.
        self._typical = self._experiment_at(first + (last - first) / math.e)
        self._timing = OrbitTiming(self._typical, parameter)
        self._is_conservative = is_conservative(self._typical, self._timing)
        if parameter in experiment.start and not self._is_conservative:
            raise InputError(
                f"{quoted(parameter)} is a start value, which moves an orbit only if energy is "
                "kept. Choose a parameter.",
                key="over",
            )
        self._drive_periods = self._count_drive_periods()

    def follow(self) -> FollowedBranch:
        """Find an orbit in the range, and continue it both ways."""
        origin = self._find_origin()
        backward = self._continuation(origin, self._first, self._last)
        forward = self._continuation(origin, self._last, self._first)
        ahead = list(forward.follow())
        behind = [] if forward.is_loop else list(backward.follow())
        return FollowedBranch(
            origin,
            orbits=[*reversed(backward.orbits[1:]), *forward.orbits],
            bifurcations=[*reversed(behind), *ahead],
            successors=self._follow_successors(ahead),
            stop_reasons=[way.stop_reason for way in (backward, forward) if way.stop_reason],
        )

    def _experiment_at(self, value: float) -> Experiment:
        if value not in self._experiments:
            self._experiments[value] = self._experiment.changed({self._parameter: value})
        return self._experiments[value]

    def _is_in_range(self, value: float) -> bool:
        return min(self._first, self._last) <= value <= max(self._first, self._last)

    def _count_drive_periods(self) -> int:
        """Count the drive's periods in the orbit's, or give 0 if there is no drive.

        The user may have meant the period at the experiment's own value or at either end.
        """
        if not self._timing.is_driven:
            return 0
        if self._is_in_range(self._own_value):
            values = [self._own_value, self._first, self._last]
        else:
            values = [self._first, self._last, self._own_value]
        values = [value for value in values if self._has_drive_period(value)]
        if not values:
            values = [self._first]  # for the error that says why
        return self._timing.count_drive_periods(self._period, *values)

    def _has_drive_period(self, value: float) -> bool:
        try:
            return bool(self._timing.drive_period(value))
        except InputError:
            return False

    # Where to begin

    def _find_origin(self) -> Orbit:
        """Find the orbit that was meant: one that the start is on, a stable one, or else any.

        An orbit at the experiment's own value is continued into the range, if that value is outside
        it. It raises `PendulaError` if no orbit is found.
        """
        outside_search = None
        if not self._is_in_range(self._own_value):
            with suppress(InputError):
                outside_search = self._search_at(self._own_value)
        if outside_search and (orbit := self._carry_into_range(outside_search.find_near_start())):
            return orbit

        searches = []
        for value in self._search_values():
            search = self._search_at(value)
            searches.append(search)
            if orbit := next(self._good_orbits(search), None):
                return orbit

        fallbacks = [orbit for search in searches if (orbit := search.best_so_far())]
        if fallbacks:
            return min(fallbacks, key=lambda orbit: orbit.laps > 1)
        if outside_search and (orbit := self._carry_into_range(outside_search.find_any())):
            return orbit
        values = listed([f"{search.problem.value:z.6g}" for search in searches])
        reason = str(searches[0].failure())
        raise PendulaError(Message(f"At {self._parameter} = {values}: ", reason))

    def _search_values(self) -> list[float]:
        """List the values at which to look for an orbit, in order."""
        spread = [
            self._first * (1 - fraction) + self._last * fraction for fraction in SEARCH_FRACTIONS
        ]
        distinct = dict.fromkeys([self._own_value, *spread])
        values = [value for value in distinct if self._is_in_range(value)]
        if not (self._is_conservative or self._timing.is_driven):
            # Where friction vanishes there is a whole family of orbits, which no branch leaves.
            values = [value for value in values if not keeps_energy(self._experiment_at(value))]
        return values or [self._first]

    def _search_at(self, value: float) -> OrbitSearch:
        """Prepare a search for an orbit at this value of the parameter."""
        problem = OrbitProblem(
            self._experiment_at(value),
            self._timing,
            self._is_conservative,
            check_cancelled=lambda: self._progress(self._fraction_done),
            parameter=self._parameter,
            span=abs(self._last - self._first),
        )
        if self._drive_periods:
            return OrbitSearch(problem, self._drive_periods * self._timing.drive_period(value))
        return OrbitSearch(problem, self._period)

    def _good_orbits(self, search: OrbitSearch) -> Iterator[Orbit]:
        """Yield orbits that are good enough to end the search, the cheapest to find first."""
        near = search.find_near_start()
        if near:
            yield near
        best = search.find_any()
        if best and best.laps == 1 and (best.is_stable or self._is_conservative):
            yield best
        # Its keys are all the orbits found. One that repeats a shorter orbit may double further on.
        for orbit in search.distances:
            if orbit.laps > 1 and orbit.is_stable:
                doubled = self._after_doublings(orbit)
                if doubled:
                    yield doubled

    def _carry_into_range(self, orbit: Orbit | None) -> Orbit | None:
        """Continue an orbit from outside the range to its nearer end, if it gets there."""
        if orbit is None:
            return None
        target = min(self._first, self._last, key=lambda end: abs(end - orbit.value))
        # If the branch turns back, it may go as far the other way.
        behind = 2 * orbit.value - target
        # Steps in the parameter are fractions of the span, so for now that is the way to go.
        span = orbit.problem.span
        orbit.problem.span = abs(target - orbit.value)
        branch = Continuation(orbit, target, behind, lambda value: None, locates_bifurcations=False)
        list(branch.follow())
        orbit.problem.span = span
        return None if branch.stop_reason else branch.orbits[-1]

    def _after_doublings(self, repeated: Orbit) -> Orbit | None:
        """Follow a stable orbit of 2, 4, 8... laps until it has doubled to the whole period.

        `repeated` goes round a shorter orbit that many times. One lap of it is continued along the
        range, and at each bifurcation the orbit that is born there takes over. It gives None if
        that fails.
        """
        laps = repeated.laps
        is_power_of_two = laps.bit_count() == 1
        if not is_power_of_two:
            return None
        orbit = single_lap(repeated)
        for _ in range(laps.bit_length() + 1):  # each doubling, and a pitchfork or two
            if orbit is None:
                return None
            bifurcation = self._next_bifurcation(orbit)
            if bifurcation is None:
                return None
            orbit = _successor(bifurcation)
            if bifurcation.kind == DOUBLING:
                laps //= 2
            if laps == 1:
                return orbit
        return None

    # Continuing

    def _continuation(self, orbit: Orbit, target: float, behind: float) -> Continuation:
        """Prepare a continuation whose steps count towards the progress.

        It heads from `orbit` for the parameter's value `target`. `behind` is the range's other end.
        """

        def on_step(value: float) -> None:
            covered = min(abs((value - orbit.value) / (self._last - self._first)), 1)
            self._fraction_done = max(self._fraction_done, MAIN_BRANCH_PROGRESS * covered)

        return Continuation(orbit, target, behind, on_step)

    def _next_bifurcation(self, orbit: Orbit) -> BifurcationPoint | None:
        """Continue an orbit towards the end of the range, as far as its first bifurcation."""
        return next(self._continuation(orbit, self._last, self._first).follow(), None)

    def _follow_successors(self, bifurcations: list[BifurcationPoint]) -> list[BifurcationPoint]:
        """From where the branch first loses stability, find where each successor loses it.

        A successor is the stable orbit that is born where the last one loses its stability, as in a
        cascade of period doublings. `bifurcations` are the branch's own, in the order passed.
        """
        longest = MAX_SUCCESSOR_PERIOD * self._typical.scales.time
        loss = next((point for point in bifurcations if point.ends_stability), None)
        losses = []
        for count in range(MAX_SUCCESSORS):
            if loss is None or 2 * loss.period > longest:
                break
            successors_done = (1 - MAIN_BRANCH_PROGRESS) * count / MAX_SUCCESSORS
            self._fraction_done = MAIN_BRANCH_PROGRESS + successors_done
            orbit = _successor(loss)
            if orbit is None or not orbit.is_stable:
                break
            loss = self._next_bifurcation(orbit)
            if loss:
                losses.append(loss)
        return losses


def _successor(bifurcation: BifurcationPoint) -> Orbit | None:
    """Find the orbit that is born at a period doubling or a branch point."""
    if bifurcation.kind == DOUBLING:
        return split_off(bifurcation.beyond, -1)
    if bifurcation.kind == BRANCH:
        return split_off(bifurcation.beyond, 1)
    return None
