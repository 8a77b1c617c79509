"""Following a periodic orbit as a parameter changes, by pseudo-arclength continuation.

From an orbit with the unknowns u and the unit tangent v, a step of length h predicts u + h v. The
corrector then closes the gaps while it moves only perpendicular to v. The parameter is one of the
unknowns, so the branch can go round a fold.

Arclength counts the change of the nodes against the orbit's extent, that of the period against
itself, and that of the parameter against its whole range.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.analysis.periodic.bifurcations import (
    BRANCH,
    FOLD,
    BifurcationPoint,
    BranchStep,
    hopf_point,
    is_becoming_homoclinic,
    round_to_accuracy,
)
from pendula.analysis.periodic.correction import RANK_TOLERANCE, close_gaps
from pendula.analysis.periodic.monodromy import NEUTRAL
from pendula.analysis.periodic.orbit import Orbit
from pendula.analysis.periodic.problem import FAILURES, PARAMETER, Cycle
from pendula.errors import InputError
from pendula.simulation.run import Array

# The arclength of a step.
FIRST_STEP = 0.01
MIN_STEP = 1e-7
MAX_STEP = 0.2
MAX_PARAMETER_STEP = 0.04
CORNER_STEP = 1e-5  # a shorter step may go round a corner, as where a contact is grazed
STEP_GROWTH = 1.6

# Limits on what one step may do.
CORRECTOR_ITERATIONS = 8
MAX_CORRECTION = 0.3  # of the step's length
MIN_TANGENT_COSINE = 0.95
MAX_MULTIPLIER_SHIFT = 0.12  # as `_multiplier_shift` measures it

# When to give up.
MAX_STEPS = 2000
SHORT_STEP = 1e-3
MAX_SHORT_STEPS = 60  # in a row
MIN_PARAMETER_RATE = 1e-6

JUNCTION_ACCURACY = 5e-7  # of the range: how well the tangents locate the end of a side branch

# Signs that a branch ends on an equilibrium. The weaker ones will do once it can go no further.
TINY_EXTENT = 0.02  # of the widest orbit so far
SHRUNKEN_EXTENT = 0.7
STALLED_PARAMETER = 1e-5  # of the parameter's way so far
SLOWED_PARAMETER = 0.05


class _BranchPoint(NamedTuple):
    """An orbit, with the change of its unknowns in one unit of arclength."""

    orbit: Orbit
    tangent: Array

    @property
    def parameter_rate(self) -> float:
        """The fraction of the parameter's range that one unit of arclength covers."""
        return float(self.tangent[PARAMETER] / self.orbit.problem.span)


class Continuation:
    """The branch that goes one way from an orbit. `follow` does the work.

    Args:
        orbit: Where to begin.
        target: The parameter's value to head for.
        behind: The other end of the range, which the branch may reach if it turns back.
        on_step: Is told the parameter's value after each step.
        locates_bifurcations: If false, only those at which the branch turns back are located.

    Attributes:
        orbits: The branch so far.
        stop_reason: Why it did not reach the target, as a sentence. It is empty if it did.
        is_loop: Whether it came back to where it began.
    """

    def __init__(
        self,
        orbit: Orbit,
        target: float,
        behind: float,
        on_step: Callable[[float], None],
        locates_bifurcations: bool = True,
    ) -> None:
        self._problem = orbit.problem
        self._target = target
        self._low = min(target, behind)
        self._high = max(target, behind)
        self._on_step = on_step
        self._locates_bifurcations = locates_bifurcations
        self._widest_extent = orbit.extent
        self._step_length = FIRST_STEP
        self._short_steps = 0
        self._hopf_point: BifurcationPoint | None = None
        self.orbits = [orbit]
        self.stop_reason = ""
        self.is_loop = False

    def follow(self) -> Iterator[BifurcationPoint]:
        """Follow the branch to its end, and yield each bifurcation as it is passed."""
        if self.orbits[0].value != self._target:
            yield from self._take_steps()
        if self._hopf_point:
            yield self._hopf_point

    def _take_steps(self) -> Iterator[BifurcationPoint]:
        """Step along the branch until it ends, and yield the bifurcations within the steps."""
        here = self._first_point()
        for _ in range(MAX_STEPS):
            there = self._next_point(here)
            if there is None:
                self._give_up(self._obstacle())
                return

            step = self._step_between(here, there)
            bifurcations = []
            if self._locates_bifurcations or step.turns_back:
                bifurcations = list(step.bifurcations())
            has_fold = any(point.kind == FOLD for point in bifurcations)
            # A turn with no multiplier crossing is where a side branch meets its parent. A very
            # short step may only be going round a corner.
            is_junction = step.turns_back and not has_fold and step.length > CORNER_STEP
            # Near an equilibrium, rounding can seem to turn the branch back, or to take a
            # multiplier across 1 when it only approaches 1.
            is_doubtful = is_junction or (bifurcations and _count_ones(there) > _count_ones(here))
            if is_doubtful and self._ends_on_equilibrium(is_stuck=True):
                return
            yield from bifurcations
            if is_junction:
                junction = self._locate_junction(step, here, there)
                yield junction
                self._stop("it ends on an orbit that is shorter or more symmetric", junction.value)
                return

            self.orbits.append(there.orbit)
            self._widest_extent = max(self._widest_extent, there.orbit.extent)
            self._on_step(there.orbit.value)
            if self._has_ended(here, there):
                return
            try:
                here = self._rescaled(there)
            except InputError as error:
                self._give_up(_as_clause(str(error)))
                return
            self._step_length *= STEP_GROWTH
        self._stop(f"that is the limit of {MAX_STEPS:,} steps")

    # Arclength and tangents

    def _weights(self, cycle: Cycle) -> Array:
        """Give each unknown's weight in the squared arclength. All the nodes count as one."""
        count = len(cycle.states)
        # The last two unknowns are the logarithm of the period, and the parameter.
        return np.append(np.full(count * self._problem.node_size, 1 / count), [1, 1])

    def _arclength(self, cycle: Cycle, change: Array) -> float:
        """Give the length of a change in the cycle's unknowns."""
        scaled = change / self._problem.unknown_sizes(cycle)
        return float(np.sqrt(self._weights(cycle) @ scaled**2))

    def _normal(self, cycle: Cycle, tangent: Array) -> Array:
        """Give the unit row that is 0 on scaled changes which are perpendicular to `tangent`."""
        normal = self._weights(cycle) * tangent / self._problem.unknown_sizes(cycle)
        return np.asarray(normal / np.linalg.norm(normal))

    def _with_tangent(self, orbit: Orbit, onward: Array) -> _BranchPoint:
        """Find the tangent: the change most like `onward` that keeps the gaps closed.

        `onward` is a change of the cycle's unknowns that points roughly along the branch. The
        tangent has an arclength of 1.
        """
        cycle = orbit.cycle
        matrix = np.vstack([self._problem.jacobian(orbit.evaluated), self._normal(cycle, onward)])
        wanted = np.zeros(len(matrix))
        wanted[-1] = 1
        scaled = np.linalg.lstsq(matrix, wanted, RANK_TOLERANCE)[0]
        tangent = scaled * self._problem.unknown_sizes(cycle)
        return _BranchPoint(orbit, tangent / self._arclength(cycle, tangent))

    def _first_point(self) -> _BranchPoint:
        """Give the first orbit, with the tangent that heads for the target."""
        orbit = self.orbits[0]
        onward = np.zeros(len(self._problem.unknown_sizes(orbit.cycle)))
        onward[PARAMETER] = np.sign(self._target - orbit.value)
        return self._with_tangent(orbit, onward)

    # One step

    def _next_point(self, here: _BranchPoint) -> _BranchPoint | None:
        """Halve the step until it succeeds. Give None if the steps have become too short."""
        parameter_limit = MAX_PARAMETER_STEP / (abs(here.parameter_rate) + 1e-300)
        self._step_length = min(self._step_length, MAX_STEP, parameter_limit)
        while not (there := self._try_step(here, self._step_length)):
            self._step_length /= 2
            if self._step_length < MIN_STEP:
                return None
        if self._step_length < SHORT_STEP:
            self._short_steps += 1
        else:
            self._short_steps = 0
        return there if self._short_steps <= MAX_SHORT_STEPS else None

    def _try_step(self, here: _BranchPoint, length: float) -> _BranchPoint | None:
        """Predict and correct one step. Give None if so long a step cannot be trusted.

        `length` is its arclength along the tangent at `here`.
        """
        problem = self._problem
        cycle = here.orbit.cycle
        change = length * here.tangent
        predicted_value = cycle.value + float(change[PARAMETER])
        value = min(max(predicted_value, self._low), self._high)
        is_last = value != predicted_value
        if is_last:  # stop exactly at the end of the range
            change *= (value - cycle.value) / change[PARAMETER]

        with suppress(*FAILURES):
            guess = problem.moved(cycle, change)._replace(value=value)
            # With no normal, the correction holds the parameter still.
            normal = None if is_last else self._normal(cycle, here.tangent)
            evaluated = close_gaps(problem, guess, normal, CORRECTOR_ITERATIONS)
            if evaluated is None or not self._low <= evaluated.cycle.value <= self._high:
                return None
            there = self._with_tangent(Orbit(problem, evaluated), here.tangent)
            if self._is_same_branch(here, there, guess, length):
                return there
        return None

    def _is_same_branch(
        self, here: _BranchPoint, there: _BranchPoint, guess: Cycle, length: float
    ) -> bool:
        """Say whether a step changed little enough not to have jumped to another branch.

        Args:
            here: The point before the step.
            there: The point after it, once corrected.
            guess: What the tangent predicted for `there`.
            length: The step's arclength.
        """
        cycle = here.orbit.cycle
        if there.orbit.is_rest and not self._problem.timing.is_driven:
            return False
        correction = self._arclength(cycle, self._problem.change_between(guess, there.orbit.cycle))
        if correction > MAX_CORRECTION * max(length, CORNER_STEP):
            return False
        # So short a step may go round a corner, where the tangent and the multipliers jump.
        if length < CORNER_STEP:
            return True
        # For unit vectors, |a - b|² = 2 - 2 cos(angle).
        bend = self._arclength(cycle, there.tangent - here.tangent)
        is_straight = bend**2 < 2 - 2 * MIN_TANGENT_COSINE
        return is_straight and _multiplier_shift(here.orbit, there.orbit) < MAX_MULTIPLIER_SHIFT

    def _step_between(self, here: _BranchPoint, there: _BranchPoint) -> BranchStep:
        """Describe the step just taken, and whether the parameter turns back within it."""
        changes_sign = here.parameter_rate * there.parameter_rate < 0
        turns_back = changes_sign and _moves_parameter(here, there)
        normal = self._normal(here.orbit.cycle, here.tangent)
        return BranchStep(here.orbit, there.orbit, normal, self._step_length, turns_back)

    def _rescaled(self, point: _BranchPoint) -> _BranchPoint:
        """Prepare a point for the next step, with its own extent and, if need be, new nodes.

        The extent is how far the orbit goes from its first state, which the nodes' changes are
        measured against.

        Raises:
            InputError: If its period is no longer allowed.
        """
        problem = self._problem
        orbit = point.orbit
        problem.timing.check_period(orbit.period)
        extent = orbit.extent
        if problem.timing.is_driven:  # a driven orbit may pass through an equilibrium
            extent = max(extent, 0.1 * self._widest_extent)
        if extent <= 1e-9:
            extent = 1.0

        needed = orbit.nodes_needed(for_all_multipliers=False)
        count = max(needed, problem.usual_node_count(orbit.period / 2))
        needs_new_nodes = (
            count != len(orbit.cycle.states)
            or problem.timing.count_samples(orbit.period) != orbit.cycle.samples
            or problem.experiment.system.has_impacts  # impacts move along the orbit
        )
        if needs_new_nodes:
            with suppress(*FAILURES):
                renewed = self._with_new_nodes(point, count, extent)
                if renewed:
                    return renewed
        orbit.cycle = orbit.cycle._replace(extent=extent)
        return _BranchPoint(orbit, point.tangent / self._arclength(orbit.cycle, point.tangent))

    def _with_new_nodes(
        self, point: _BranchPoint, count: int, extent: float
    ) -> _BranchPoint | None:
        """Give the same point of the branch with `count` new nodes, if they close.

        `extent` is how far the orbit goes, which the new cycle's residuals are measured against.
        """
        problem = self._problem
        new = point.orbit.with_new_nodes(count)
        # Carry the tangent over, by taking a tiny step and looking at it from the new nodes.
        ahead = problem.moved(point.orbit.cycle, 1e-6 * point.tangent)
        ahead = ahead._replace(states=problem.path_of(ahead)(new.phases * ahead.period))
        onward = problem.change_between(new, ahead)
        # A large change from so tiny a step is a jump, as when a node passes a controller's sample.
        fell_on_tick = np.abs(onward) > 1e-4 * problem.unknown_sizes(new)
        onward[fell_on_tick] = 0

        evaluated = close_gaps(problem, new._replace(extent=extent), self._normal(new, onward))
        if evaluated is None:
            return None
        return self._with_tangent(Orbit(problem, evaluated), onward)

    # The ways in which a branch ends

    def _has_ended(self, here: _BranchPoint, there: _BranchPoint) -> bool:
        """Say whether the branch ends with the step to `there`, and set any `stop_reason`.

        Reaching the target needs no reason. The other ends are leaving the range, a parameter that
        no longer changes, an equilibrium, and a closed loop.
        """
        first = self.orbits[0]
        value = there.orbit.value
        if value == self._target:
            return True
        if value in (self._low, self._high):
            target = f"{self._problem.parameter} = {self._target:z.7g}"
            self.stop_reason = f"The branch turns back before {target}, and leaves the range."
            return True

        if not _moves_parameter(here, there):
            if there.orbit.extent > 100 * first.extent > 0:
                self._stop("it grows without limit there")
            else:
                self._give_up("the parameter no longer changes along the branch")
            return True

        room = min(value - self._low, self._high - value) / self._problem.span
        may_leave_range_first = room <= abs(there.parameter_rate)
        if not may_leave_range_first and self._ends_on_equilibrium(is_stuck=False):
            return True

        if self._passes_first_orbit(here.orbit, there.orbit):
            self.is_loop = True
            reason = "the branch is a closed loop, and has come back to where it began"
            self._stop(reason, first.value)
            return True
        return False

    def _stop(self, reason: str, value: float | None = None) -> None:
        """Set `stop_reason`, at this value of the parameter or else at the last orbit's."""
        if value is None:
            value = self.orbits[-1].value
        value = round_to_accuracy(value, self._problem.span)
        where = f"{self._problem.parameter} = {value:z.7g}"
        self.stop_reason = f"The orbit was followed only to {where}, since {reason}."

    def _give_up(self, reason: str) -> None:
        """Stop for this reason, unless an equilibrium explains it better."""
        if not self._ends_on_equilibrium(is_stuck=True):
            self._stop(reason)

    def _obstacle(self) -> str:
        """Say why no step succeeded."""
        reason = "no orbit was found just beyond"
        if self._problem.can_graze:
            return f"it may graze a contact or a switch there, and {reason}"
        return reason

    def _ends_on_equilibrium(self, is_stuck: bool) -> bool:
        """Say whether the branch ends here on an equilibrium, and if so set `stop_reason`.

        Its orbits may shrink to one, or run into one as their period grows. Weaker signs will do if
        it `is_stuck`, which means that it can be followed no further anyway.
        """
        if self._problem.timing.is_driven:
            return False
        last = self.orbits[-1]
        small_extent = SHRUNKEN_EXTENT if is_stuck else TINY_EXTENT
        if last.extent < small_extent * self._widest_extent and self._ends_at_hopf_point():
            return True

        stall_fraction = SLOWED_PARAMETER if is_stuck else STALLED_PARAMETER
        if is_stuck and last.extent < TINY_EXTENT * self._widest_extent:
            fate = "shrinks to a rest"
        elif is_becoming_homoclinic(self.orbits, stall_fraction):
            fate = "runs into an equilibrium as its period grows without bound"
        else:
            return False
        value = round_to_accuracy(last.value, self._problem.span, STALLED_PARAMETER)
        where = f"{self._problem.parameter} = {value:.5g}"
        self.stop_reason = f"The branch ends near {where}, where the orbit {fate}."
        return True

    def _ends_at_hopf_point(self) -> bool:
        """Look for a Hopf point in the range, near the last orbit. If there is one, stop at it."""
        hopf = hopf_point(self.orbits[-1])
        if hopf is None:
            return False
        value = round_to_accuracy(hopf.value, self._problem.span)
        if not self._low <= value <= self._high:
            return False
        self._hopf_point = hopf
        self.stop_reason = (
            f"The branch ends at {self._problem.parameter} = {value:.8g}, "
            "where the orbit shrinks to a rest (a Hopf point)."
        )
        return True

    def _locate_junction(
        self, step: BranchStep, here: _BranchPoint, there: _BranchPoint
    ) -> BifurcationPoint:
        """Locate where a side branch meets its parent, as at a pitchfork.

        The branch turns back in a parabola, with no multiplier crossing. Its tip is singular, so
        no root finder can go there. It is extrapolated from points on both sides. `here` and
        `there` are the two ends of the `step`, with their tangents.
        """
        points = [here, there]
        for _ in range(3):
            is_tip_nearer_there = abs(here.parameter_rate) > abs(there.parameter_rate)
            fraction = 0.25 if is_tip_nearer_there else 0.75
            orbit = step.orbit_between(here.orbit, there.orbit, fraction)
            if orbit is None:
                continue
            middle = self._with_tangent(orbit, here.tangent)
            points.append(middle)
            if middle.parameter_rate * here.parameter_rate > 0:
                here = middle
            else:
                there = middle

        # Fit polynomials in the rate. At the tip it is 0 and they are level, so none is linear.
        rates = np.array([point.parameter_rate for point in points])
        powers = (rates / np.abs(rates).max())[:, None] ** [0, *range(2, len(points) + 1)]
        nearest = points[int(np.abs(rates).argmin())].orbit
        offsets = [
            (point.orbit.value - nearest.value, point.orbit.period - nearest.period)
            for point in points
        ]
        coefficients = np.linalg.lstsq(powers, offsets)[0]
        value_offset, period_offset = coefficients[0].tolist()
        value = nearest.value + value_offset
        value = round_to_accuracy(value, self._problem.span, JUNCTION_ACCURACY)
        period = nearest.period + period_offset
        return BifurcationPoint(BRANCH, value, period, nearest, ends_stability=False)

    def _passes_first_orbit(self, before: Orbit, after: Orbit) -> bool:
        """Say whether a step passes the branch's first orbit, in the direction it set out in."""
        first = self.orbits[0]
        sign = np.sign(self._target - first.value)
        if not sign * before.value < sign * first.value <= sign * after.value:
            return False
        fraction = (first.value - before.value) / (after.value - before.value)
        guess = self._problem.interpolate(before.cycle, after.cycle, fraction)
        evaluated = close_gaps(self._problem, guess._replace(value=first.value))
        return evaluated is not None and Orbit(self._problem, evaluated).is_same_as(first)


def _moves_parameter(here: _BranchPoint, there: _BranchPoint) -> bool:
    """Say whether the parameter changes along the branch at either end of a step."""
    return max(abs(here.parameter_rate), abs(there.parameter_rate)) > MIN_PARAMETER_RATE


def _count_ones(point: _BranchPoint) -> int:
    """Count the multipliers that cannot be told from 1."""
    return int(np.count_nonzero(np.abs(point.orbit.multipliers - 1) <= NEUTRAL))


def _multiplier_shift(one: Orbit, other: Orbit) -> float:
    """Give the furthest that any multiplier has moved between two orbits.

    Each multiplier m is first mapped to m / (1 + |m|), so that huge ones do not dominate.
    """

    def mapped(orbit: Orbit) -> Array:
        # The 0 stands in for a multiplier that only one of the orbits has.
        return np.append(orbit.multipliers / (1 + np.abs(orbit.multipliers)), 0)

    distances = np.abs(mapped(one)[:, None] - mapped(other))
    return float(max(distances.min(axis=0).max(), distances.min(axis=1).max()))


def _as_clause(sentence: str) -> str:
    """Make a sentence fit inside another."""
    return sentence[0].lower() + sentence[1:].removesuffix(".")
