"""A periodic orbit that has been found: its stability, and an experiment that starts on it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import stacked
from pendula.analysis.periodic.monodromy import (
    NEUTRAL,
    Multipliers,
    floquet_multipliers,
    largest_first,
    outside_unit_circle,
)
from pendula.analysis.periodic.problem import Cycle, EvaluatedCycle, OrbitProblem
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.constraints.projection import ConstraintResiduals
from pendula.dynamics.contact_memory import solved_points
from pendula.dynamics.points import names_in
from pendula.dynamics.statics.footing import held_residuals
from pendula.experiment.experiment import Experiment
from pendula.model.contact_modes import STUCK
from pendula.simulation.run import Array, Run

STABLE = "stable"
NEUTRALLY_STABLE = "neutrally stable"
UNSTABLE = "unstable"

SAME = 1e-5  # states, periods or multipliers that agree to this fraction are the same
START_ROUNDING = 2e-13  # of a variable's size

# Limits on one segment's transition matrix, beyond which the orbit needs more nodes.
MAX_GROWTH = 100
MAX_CONDITION = 1e7


class Orbit:
    """A cycle whose gaps have closed.

    Args:
        problem: The equations that it solves.
        evaluated: The solution.

    Attributes:
        period: In seconds.
        value: The parameter's value.
        path: Gives the states at any times.
        times: Evenly spaced over one period. `states` are at these.
    """

    def __init__(self, problem: OrbitProblem, evaluated: EvaluatedCycle) -> None:
        self.problem = problem
        self.evaluated = evaluated
        self.cycle = evaluated.cycle
        self.period = self.cycle.period
        self.value = self.cycle.value
        self.path = problem.path_of(self.cycle)
        self.times = np.linspace(0, self.period, 61 + 8 * len(self.cycle.states), endpoint=False)

    @cached_property
    def states(self) -> Array:
        """A whole state for each of `times`."""
        return self.path(self.times)

    @cached_property
    def extent(self) -> float:
        """The furthest that it goes from its first state."""
        return self.problem.extent_of(self.states)

    @cached_property
    def _furthest_row(self) -> int:
        """The index of the one of `states` that is furthest from the first."""
        return int(self.problem.shooting.distance(self.states, self.states[0]).argmax())

    @property
    def width(self) -> float:
        """About how far it is across. Unlike the extent, that hardly depends on where it begins."""
        far_side = self.states[self._furthest_row]
        return float(self.problem.shooting.distance(self.states, far_side).max())

    @property
    def residual(self) -> float:
        """The widest gap between two segments, in fractions of the unknowns' sizes."""
        return max(float(np.abs(gap.residual).max()) for gap in self.evaluated.gaps)

    @property
    def is_rest(self) -> bool:
        """Whether it is an equilibrium. A state that hardly moves nearly closes on itself too."""
        return self.extent <= 1e3 * self.residual

    @property
    def has_free_period(self) -> bool:
        """Whether neither a drive nor a controller's samples fix its period."""
        return self.problem.has_free_period(self.cycle)

    @cached_property
    def transitions(self) -> list[Array]:
        """The state transition matrix of each segment."""
        return self.problem.transitions(self.evaluated)

    @cached_property
    def dimension(self) -> int:
        """The number of variables, less those that drift or that constraints and contacts fix."""
        shooting = self.problem.shooting
        system = self.problem.experiment.system
        # One position may be singular and seem more free than it is, so look at three.
        values = shooting.values | shooting.experiment.carried(self.problem.values_of(self.cycle))
        points = [values | shooting.named(one.states[-1]) for one in self.evaluated.segments[:3]]
        count = len(shooting.flow.variables)
        if shooting.flow.solved_contacts:
            held = self._always_held()
            sizes = shooting.sizes[:count]
            count = min(len(held.null_space(point, sizes)) for point in points)
            return max(count - int(shooting.drifts.sum()), 0)
        if system.is_constrained:
            count = min(len(assembler_of(system).allowed_changes(point)) for point in points)
        # Each fixes a coordinate and its rate. A contact's mode is above 0.5 while it is closed.
        is_always_closed = (self.states[:, shooting.contact_indices] > 0.5).all(axis=0)
        return max(count - 2 * int(is_always_closed.sum()), 0)

    def _always_held(self) -> ConstraintResiduals:
        """Gather the constraints, and the solved contacts that never open or never slip."""
        shooting = self.problem.shooting
        columns = shooting.named(self.states)
        closed = []
        stuck = []
        for point in solved_points(shooting.flow.equations):
            modes = columns[point.mode.name]
            if point.contact and (modes > 0.5).all():
                closed.append(point.name)
            if (modes == STUCK).all():
                stuck.append(point.name)
        return held_residuals(shooting.experiment.system, tuple(closed), tuple(stuck))

    @property
    def drift(self) -> dict[str, float]:
        """By name, how far each coordinate that need not come round again moves in a period."""
        shooting = self.problem.shooting
        move = sum(one.states[-1] - one.states[0] for one in self.evaluated.segments)
        names = names_in(compress(shooting.unknowns, shooting.drifts))
        rounding = SAME * self.extent * shooting.sizes[shooting.drifts]
        moves = np.asarray(move)[shooting.unknown_indices[shooting.drifts]]
        moves = np.where(np.abs(moves) > rounding, moves, 0.0)
        return {name: move for name, move in zip(names, moves.tolist(), strict=True) if move}

    @cached_property
    def multipliers(self) -> Multipliers:
        """The Floquet multipliers, largest first.

        There is one for each dimension, and for what a controller or an event remembers.
        """
        problem = self.problem
        multipliers = floquet_multipliers(self.transitions)
        count = self.dimension
        if self.cycle.samples or problem.experiment.system.changing_parameters:
            count = max(count, int(np.count_nonzero(np.abs(multipliers) > 1e-12)))
        # The rest are about 0: they belong to directions that a constraint or a sample wipes out.
        multipliers = multipliers[:count]

        # A shift along the orbit and a change of energy each have the multiplier 1, however
        # inexactly it was computed. Only an event can wipe one of them out.
        trivial_count = self.has_free_period + problem.is_conservative
        tolerance = 1e-2 if problem.can_graze or self.cycle.samples else np.inf
        for index in np.argsort(np.abs(multipliers - 1))[:trivial_count]:
            if abs(multipliers[index] - 1) < tolerance:
                multipliers[index] = 1
        return largest_first(multipliers)

    @property
    def nontrivial_multipliers(self) -> Multipliers:
        """The multipliers that are not exactly 1."""
        return np.asarray(self.multipliers[self.multipliers != 1])

    @property
    def is_stable(self) -> bool:
        """Whether no multiplier is outside the unit circle."""
        return not len(outside_unit_circle(self.multipliers))

    @cached_property
    def laps(self) -> int:
        """How many times it goes round a shorter orbit. It is 1 if there is no shorter one."""
        counts = np.array(self._possible_lap_counts())
        counts = counts[self._is_at(self.period / counts, self.states[0])]
        if not self.is_rest:
            counts = counts[self._is_whole_within(self.period / counts)]
        for count in counts.tolist():
            repeats = self._is_at(self.times + self.period / count, self.states)
            if repeats.mean() > 0.9:  # a few times may fall on an impact
                return int(count)
        return 1

    def _is_whole_within(self, lap_times: Array) -> NDArray[np.bool]:
        """Say for each time whether a lap of that length would reach the orbit's far side.

        An orbit that lingers at its start seems to be back there after any short time.
        """
        reached = self.path(self.times[self._furthest_row] % lap_times)
        return self.problem.shooting.distance(reached, self.states[0]) > self.extent / 2

    def _possible_lap_counts(self) -> list[int]:
        """List the numbers of laps above 1 that the timing allows, largest first."""
        # A lap must be a multiple of this, such as a drive's period. It is 0 if any time will do.
        base = self.problem.timing.base_period(self.period, self.value)
        if base:
            multiple = round(self.period / base)
            return [count for count in range(multiple, 1, -1) if multiple % count == 0]
        most = round(max(self.period / self.problem.experiment.scales.time, 64))
        return list(range(most, 1, -1))

    def _is_at(self, times: Array, states: Array) -> NDArray[np.bool]:
        """Say for each time whether the orbit is then at the state given for it."""
        shooting = self.problem.shooting
        tolerance = SAME * (self.cycle.extent if self.is_rest else self.extent)
        reached = self.path(times)
        if self.cycle.samples and self.has_free_period:
            # A lap need not be a whole number of samples, so ignore the controller's memory.
            memory = shooting.unknown_indices[len(shooting.flow.variables) :]
            reached[:, memory] = states[..., memory]
            tolerance *= 100
        return shooting.distance(reached, states) <= tolerance

    def is_same_as(self, other: "Orbit") -> bool:
        """Compare with an `other` orbit by period and multipliers, which ignore the phase.

        Mirror images count as the same.
        """
        if len(self.multipliers) != len(other.multipliers):
            return False
        if not np.allclose(self.multipliers, other.multipliers, rtol=SAME, atol=SAME):
            return False
        return abs(self.period - other.period) < SAME * self.period

    def nodes_needed(self, for_all_multipliers: bool) -> int:
        """Give the present number of nodes, or more if the segments are too long for Newton.

        Args:
            for_all_multipliers: Whether the smallest multiplier must keep its digits too.
        """
        singular_values = np.linalg.svd(self.transitions, compute_uv=False)
        largest = singular_values[:, 0]
        needs_more = np.log(largest).mean() > np.log(MAX_GROWTH)
        # An event may wipe a direction out, and then no number of nodes would help.
        # A flow has one guard for each of its events, such as an impact.
        has_events = self.problem.shooting.flow.guards or self.cycle.samples
        if for_all_multipliers and not has_events:
            smallest = singular_values[:, self.dimension - 1]
            needs_more |= (largest > MAX_CONDITION * smallest).any()
        count = len(self.transitions)
        if needs_more:
            return min(2 * count, self.problem.max_node_count)
        return count

    def with_new_nodes(self, count: int = 0, laps: int = 1) -> Cycle:
        """Place `count` new nodes, or else the usual number, on the first of so many `laps`."""
        template = self.problem.empty_cycle(self.period / laps, self.value)
        return self.problem.cycle_along(self.path, template, count)


def stability_of(orbit: Orbit) -> str:
    """Call an `orbit` "stable" if it attracts, or else "neutrally stable" or "unstable"."""
    if not orbit.is_stable:
        return UNSTABLE
    on_unit_circle = np.count_nonzero(np.abs(orbit.multipliers) > 1 - NEUTRAL)
    # With a free period, a shift along the orbit always has the multiplier 1.
    trivial_count = int(orbit.has_free_period)
    return STABLE if on_unit_circle <= trivial_count else NEUTRALLY_STABLE


def closest_approach(distances: Callable[[Array], Array], time: float, width: float) -> float:
    """Refine the time at which a distance is least, by parabolas through its square.

    SciPy's scalar minimisers stop at half the digits, and would integrate once for each time.

    Args:
        distances: Gives the distance at each of some ascending times.
        time: A first estimate, in seconds.
        width: About how far off that may be.
    """
    for _ in range(6):
        before, here, after = distances(time + width * np.array([-1.0, 0, 1])) ** 2
        curvature = before - 2 * here + after
        if curvature > 0:
            time += width * float(np.clip((before - after) / (2 * curvature), -1, 1))
        width /= 10
    return time


def start_values(problem: OrbitProblem, state: Array) -> dict[str, float]:
    """Turn a whole `state` into start values for the experiment of a `problem`.

    Each angle is within half a rotation of the one that was given. A value that differs from 0, or
    from the given value, only by rounding error becomes exactly that.
    """
    experiment = problem.experiment
    shooting = problem.shooting
    equations = shooting.flow.equations
    given = experiment.start
    shown = stacked(equations.shown.values(), shooting.values | shooting.named(state))
    start = dict(zip(equations.shown, shown.tolist(), strict=True))
    is_periodic = experiment.scene.is_periodic and not experiment.run.small_angle
    for name, size in zip(equations.shown, shooting.sizes, strict=False):
        if is_periodic and name in equations.angles:
            start[name] -= math.tau * round((start[name] - given[name]) / math.tau)
        if abs(start[name]) < START_ROUNDING * size:
            start[name] = 0.0
        elif abs(start[name] - given[name]) < START_ROUNDING * size:
            start[name] = given[name]
    start |= {name: given[name] for name in names_in(compress(shooting.unknowns, shooting.drifts))}
    named = shooting.named(state)
    in_cycle = names_in([*shooting.unknowns, *shooting.toggles])
    changing = experiment.system.changing_parameters
    return start | {name: named[name] for name in changing if name in in_cycle}


def experiment_on(orbit: Orbit) -> Experiment:
    """Give the experiment that starts on an `orbit`."""
    problem = orbit.problem
    state = _start_state(orbit)
    values = problem.experiment.carried(problem.values_of(orbit.cycle))
    experiment = problem.experiment.with_numbers(values | start_values(problem, state))
    if not orbit.cycle.samples:
        return experiment

    # What a controller remembers is no start value, so it goes in a snapshot.
    shooting = problem.shooting
    named = shooting.named(state)
    held = shooting.unknowns[len(shooting.flow.variables) :]
    memory = {unknown.name: named[unknown.name] for unknown in held}
    run = Run(experiment)
    run.now()  # this lets the controller take its first sample
    snapshot = run.snapshot()
    has_that_memory = all(
        math.isclose(snapshot.state[name], value, rel_tol=1e-9, abs_tol=1e-12)
        for name, value in memory.items()
    )
    if has_that_memory:
        return experiment
    return replace(experiment, snapshot=replace(snapshot, state={**snapshot.state, **memory}))


def _start_state(orbit: Orbit) -> Array:
    """Give the state at t = 0 or, if any phase will do, the one nearest the given start.

    Its first entry, which is the time, is set to 0.
    """
    shooting = orbit.problem.shooting
    given = shooting.start.state

    def distances(times: Array) -> Array:
        return shooting.distance(orbit.path(times), given)

    time = 0.0
    if orbit.has_free_period and not orbit.cycle.samples:
        spacing = orbit.period / len(orbit.states)
        nearest = int(shooting.distance(orbit.states, given).argmin())
        time = closest_approach(distances, spacing * nearest, spacing)
    state = orbit.path(np.array([time]))[0]
    return np.append(0, state[1:])
