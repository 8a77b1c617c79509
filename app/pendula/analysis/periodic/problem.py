"""A periodic orbit as a boundary value problem, by multiple shooting.

With n shooting nodes s_k at fixed fractions of the period T, the equations are

    x(t_{k+1}; s_k, p) - s_{k+1} = 0    for k = 0 ... n - 1, where s_n is s_0

A conservative system has an orbit at every energy, so it also has E(s_0) = E0. If the period is
free, a phase condition stops the nodes from sliding along the orbit.

The *unknowns of a cycle* are, in this order: each node's unknowns, log T, and the parameter p.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pendula.analysis.energy import keeps_energy, start_energy
from pendula.analysis.multiple_shooting import (
    Observer,
    Segment,
    SegmentGap,
    Shooting,
    ShootingNode,
)
from pendula.analysis.periodic.timing import OrbitTiming
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

TOLERANCE = 1e-13  # the integrator's
# The relative step of finite differences, for what the variational equations do not give.
DIFFERENCE_STEP = 1e-7
MIN_EXTENT = 1e-12  # less is only rounding error

# The length of a segment, in the system's time scale.
USUAL_SEGMENT = 3.0  # unless an orbit proves to need shorter ones
PATH_PIECE = 1000  # of a path, between chances to cancel

USUAL_NODES = 24
MAX_NODES = 128
# In all the nodes together. Newton's method takes as long as the cube of this.
USUAL_UNKNOWNS = 90
MAX_UNKNOWNS = 512
CANDIDATES_PER_NODE = 16  # the times at which a node may be placed

# Indices into the unknowns of a cycle.
LOG_PERIOD = -2
PARAMETER = -1

# What a bad guess may raise. Such a guess is given up.
FAILURES = Diverged, InputError, np.linalg.LinAlgError

StatesAt = Callable[[Array], Array]  # a path: from ascending times to rows of whole states


class Cycle(NamedTuple):
    """Shooting nodes round a closed path. It is an orbit once its gaps are zero.

    Attributes:
        states: A whole state for each node.
        phases: The nodes' times, as ascending fractions of the period.
        period: In seconds.
        value: The parameter's value.
        extent: Roughly how far the motion goes. Residuals are measured against this.
        samples: How many samples a controller takes in the period, or 0.
    """

    states: Array
    phases: Array
    period: float
    value: float
    extent: float
    samples: int

    @property
    def times(self) -> Array:
        """The time of each node, and then of the first node one period later."""
        return self.period * np.append(self.phases, self.phases[0] + 1)

    @property
    def nodes(self) -> list[ShootingNode]:
        """The nodes, each at its own time."""
        pairs = zip(self.states, self.times[:-1], strict=True)
        return [node_at(state, time) for state, time in pairs]


class EvaluatedCycle(NamedTuple):
    """A cycle whose segments have been integrated.

    Attributes:
        cycle: The cycle itself.
        segments: For each node, rows at its start, just after that, just before its end, and there.
        gaps: The gap at the end of each segment.
        residuals: All the gaps, and then any error in the energy, over the cycle's extent.
        energy_gradient: The derivatives of the energy's error by the first node's unknowns and by
            the parameter. It is empty unless energy is conserved.
    """

    cycle: Cycle
    segments: list[Segment]
    gaps: list[SegmentGap]
    residuals: Array
    energy_gradient: Array

    @property
    def error(self) -> float:
        """The size of the largest residual."""
        return float(np.abs(self.residuals).max())


def node_at(state: Array, time: float = 0.0) -> ShootingNode:
    """Make a node of a whole `state`, with `time` in place of its own."""
    return ShootingNode(np.append(time, state[1:]))


def constant_path(state: Array) -> StatesAt:
    """Make the path that stays at one `state`."""
    return lambda times: np.tile(state, (len(times), 1))


def is_conservative(experiment: Experiment, timing: OrbitTiming) -> bool:
    """Say whether an `experiment` conserves energy, with no drive or controller in its `timing`."""
    return keeps_energy(experiment) and not (timing.is_driven or timing.clock)


class OrbitProblem:
    """The residuals of a cycle, and their Jacobian.

    Args:
        experiment: The system, and the start near which to look.
        timing: What fixes the period.
        is_conservative: Whether the orbit is held to the energy of the experiment's start.
        check_cancelled: Is called now and then, and may raise to end the work.
        parameter: The name of a parameter or start value that may change, if any.
        span: A change in the parameter that counts as large.

    Attributes:
        value: The parameter's value in the experiment.
        node_size: The number of unknowns in one node.
    """

    def __init__(
        self,
        experiment: Experiment,
        timing: OrbitTiming,
        is_conservative: bool,
        check_cancelled: Callable[[], None],
        parameter: str = "",
        span: float = 1,
    ) -> None:
        self.experiment = experiment
        self.timing = timing
        self.is_conservative = is_conservative
        self._check_cancelled = check_cancelled
        self.parameter = parameter
        self.span = span
        self.value: float = experiment.values.get(parameter, 0.0)

        # A start value is not in the equations. It only sets the energy, unless a parameter
        # follows it.
        moved = {parameter, *experiment.followers.moved_by([parameter])}
        self._is_in_equations = bool(parameter) and not moved <= experiment.start.keys()
        # A controller's sample time and delay vary too, since they are scaled to fit the period.
        varied = list(timing.clock)
        if self._is_in_equations:
            varied.insert(0, parameter)
        self.shooting = Shooting(experiment, varied, TOLERANCE, is_cycle=True)
        self.node_size = len(self.shooting.unknowns)
        self._applied_values = {name: experiment.values[name] for name in varied}

        energy = [self.shooting.flow.energy] if is_conservative else []
        self._observe_energy = Observer(self.shooting, energy)
        self._target_energies: dict[float, float] = {}  # by the parameter's value

    @property
    def can_graze(self) -> bool:
        """Whether an orbit can just touch an event. A tick or a change of chart is no such one."""
        return bool(self.experiment.system.has_impacts or self.shooting.flow.switches.all)

    def has_free_period(self, cycle: Cycle) -> bool:
        """Say whether the period of a `cycle` is an unknown. It may then start at any phase."""
        return not self.timing.base_period(cycle.period, cycle.value)

    def values_of(self, cycle: Cycle) -> dict[str, float]:
        """Give the values in which the experiment of a `cycle` may differ from this one."""
        return self._parameter_at(cycle.value) | self.timing.adjusted_clock(
            cycle.period, cycle.samples
        )

    def _parameter_at(self, value: float) -> dict[str, float]:
        """Give the change that sets the parameter, which is empty if there is none."""
        return {self.parameter: value} if self.parameter else {}

    def _apply_values(self, cycle: Cycle) -> None:
        """Make the integrator use this cycle's values."""
        values = self.values_of(cycle)
        if values != self._applied_values:
            self.shooting.set_parameters(values)
            self._applied_values = values

    # Paths

    def path_from(self, node: ShootingNode, cycle: Cycle) -> StatesAt:
        """Give the motion from a `node`, with the values of a `cycle`. It may raise `Diverged`.

        The result is a function from ascending times to rows of whole states.
        """
        longest = PATH_PIECE * self.experiment.scales.time
        checkpoints = [node]  # so that a later call need not start from the beginning

        def states_at(times: Array) -> Array:
            self._apply_values(cycle)
            earlier = (saved for saved in reversed(checkpoints) if saved.time < times[0])
            present = next(earlier, node)
            blocks = []
            while len(times):
                self._check_cancelled()
                end = min(present.time + longest, times[-1])
                due, times = np.split(times, [np.searchsorted(times, end, "right")])
                states = self.shooting.follow(present, np.append(due, end))
                blocks.append(states[:-1])
                present = ShootingNode(states[-1].copy())
                if present.time >= checkpoints[-1].time + longest:
                    checkpoints.append(present)
            return np.vstack(blocks)

        return states_at

    def path_of(self, cycle: Cycle) -> StatesAt:
        """Give the path round and round a `cycle`. It takes times in any order.

        Each part is integrated from its own node, so it cannot stray from an unstable orbit.
        """

        def states_at(times: Array) -> Array:
            node_times = cycle.times
            folded = node_times[0] + (times - node_times[0]) % cycle.period
            order = np.argsort(folded)
            rows_by_node = np.split(order, np.searchsorted(folded[order], node_times[1:-1]))
            states = np.empty((len(times), cycle.states.shape[1]))
            for node, rows in zip(cycle.nodes, rows_by_node, strict=True):
                if len(rows):
                    states[rows] = self.path_from(node, cycle)(folded[rows])
            return states

        return states_at

    def extent_of(self, states: Array) -> float:
        """Give the furthest of `states` from the first one, or 0 if that is only rounding."""
        extent = float(self.shooting.distance(states, states[0]).max())
        return extent if extent > MIN_EXTENT else 0.0

    # Placing the nodes

    @property
    def max_node_count(self) -> int:
        """The most nodes that a cycle may have."""
        return max(min(MAX_NODES, MAX_UNKNOWNS // self.node_size), 1)

    def usual_node_count(self, period: float) -> int:
        """Choose the number of nodes for a `period` in seconds."""
        count = math.ceil(period / (USUAL_SEGMENT * self.experiment.scales.time))
        count = max(count, 4)
        if self.experiment.system.has_impacts:  # Newton's method cannot move one past a node
            count = math.ceil(count / 4)
        return min(count, USUAL_NODES, max(USUAL_UNKNOWNS // self.node_size, 1))

    def empty_cycle(self, period: float, value: float) -> Cycle:
        """Make a cycle with no nodes yet.

        Args:
            period: In seconds. It is rounded to any whole number of drive periods or samples that
                it must be.
            value: The parameter's value.
        """
        base = self.timing.base_period(period, value)
        if base:
            period = base * max(round(period / base), 1)
        samples = self.timing.count_samples(period)
        return Cycle(np.empty(0), np.empty(0), period, value, extent=1.0, samples=samples)

    def cycle_along(self, path: StatesAt, template: Cycle, count: int = 0) -> Cycle:
        """Place nodes along the first period of a path.

        Args:
            path: The motion from t = 0.
            template: Gives the period and the values.
            count: The number of nodes, or 0 for the usual number.
        """
        if not count:
            count = self.usual_node_count(template.period)
        phases = np.arange(count * CANDIDATES_PER_NODE) / (count * CANDIDATES_PER_NODE)
        if template.samples:
            # Midway between two samples, no rounding can put a node on the wrong side of one.
            phases = (np.floor(phases * template.samples) + 0.5) / template.samples
        states = path(phases * template.period)

        chosen = CANDIDATES_PER_NODE * np.arange(count)
        if self.experiment.system.has_impacts:
            # Move each node to whichever of its candidate times is furthest from a contact's event.
            clearances = self._rows_from_contact_event(states)
            chosen += clearances.reshape(count, CANDIDATES_PER_NODE).argmax(axis=1)
        # With few samples of a controller, several nodes may have fallen on the same phase.
        _, distinct = np.unique(phases[chosen], return_index=True)
        chosen = chosen[distinct]
        extent = self.extent_of(states) or 1.0
        return template._replace(states=states[chosen], phases=phases[chosen], extent=extent)

    def _rows_from_contact_event(self, states: Array) -> Array:
        """Count the rows, round the cycle, from each state to an impact or a change of mode.

        `states` are rows over one period, in order. An impact shows as a move between two rows that
        is over twice a neighbouring move.
        """
        modes = states[:, self.shooting.contact_indices].clip(0).round()
        changes_mode = (modes[1:] != modes[:-1]).any(axis=1)
        moves = self.shooting.distance(states[1:], states[:-1])
        padded = np.pad(moves, 1, "reflect")
        is_jump = moves > 2 * np.minimum(padded[2:], padded[:-2])
        events = np.flatnonzero(is_jump | changes_mode) + 0.5

        count = len(states)
        one_way = np.abs(np.arange(count)[:, None] - events)
        return np.asarray(np.minimum(one_way, count - one_way).min(axis=1, initial=count))

    # The unknowns of a cycle

    def unknown_sizes(self, cycle: Cycle) -> Array:
        """Give, for each of the unknowns of a `cycle`, a change that counts as large.

        They are each node's unknowns, then the logarithm of the period, and then the parameter.
        """
        node_sizes = np.tile(self.shooting.sizes * cycle.extent, len(cycle.states))
        return np.append(node_sizes, [1, self.span])

    def change_between(self, first: Cycle, second: Cycle) -> Array:
        """Give the change of unknowns from the `first` cycle to a `second` with the same phases."""
        node_changes = (second.states - first.states)[:, self.shooting.unknown_indices]
        log_period = 0.0
        if self.has_free_period(first):
            log_period = math.log(second.period / first.period)
        return np.append(node_changes, [log_period, second.value - first.value])

    def moved(self, cycle: Cycle, change: Array) -> Cycle:
        """Add a `change` to the unknowns of a `cycle`. A driven period follows its drive."""
        states = cycle.states.copy()
        states[:, self.shooting.unknown_indices] += change[:LOG_PERIOD].reshape(len(states), -1)
        value = float(cycle.value + change[PARAMETER])
        base = self.timing.base_period(cycle.period, cycle.value)
        if base:
            period = round(cycle.period / base) * self.timing.base_period(cycle.period, value)
        else:
            period = cycle.period * math.exp(np.clip(change[LOG_PERIOD], -1, 1))
        return cycle._replace(states=states, period=period, value=value)

    def interpolate(self, first: Cycle, second: Cycle, fraction: float) -> Cycle:
        """Go a `fraction` of the way from the `first` cycle to a `second` with the same phases."""
        return self.moved(first, fraction * self.change_between(first, second))

    # Residuals and derivatives

    def evaluate(self, cycle: Cycle) -> EvaluatedCycle:
        """Integrate every segment of a `cycle`. It may raise `Diverged`."""
        self._check_cancelled()
        self._apply_values(cycle)
        nodes = cycle.nodes
        times = []
        for start, end in pairwise(cycle.times):
            just_after = start + 1e-6 * (end - start)  # to show the direction of the motion
            just_before = end - DIFFERENCE_STEP * (end - start)
            times.append(np.array([start, just_after, just_before, end]))
        segments = self.shooting.shoot_all(nodes, times)
        next_nodes = [*nodes[1:], nodes[0]]
        gaps = self.shooting.gaps(segments, next_nodes)

        residuals = [gap.residual for gap in gaps]
        energy_gradient = np.empty(0)
        if self.is_conservative:
            energy_error, energy_gradient = self._energy_error(segments[0], cycle.value)
            residuals.append(energy_error)
        scaled = np.concatenate(residuals) / cycle.extent
        return EvaluatedCycle(cycle, segments, gaps, scaled, energy_gradient)

    def _energy_error(self, segment: Segment, value: float) -> tuple[Array, Array]:
        """Give the energy's error at a segment's start, as a distance, and its gradient.

        The error is from the energy of the experiment's start, at this `value` of the parameter.
        Over the length of the energy's gradient, it is a distance in the unknowns' sizes. The
        gradient is by the node's unknowns, and then by the parameter.
        """
        energies, derivatives = self._observe_energy(segment.part(slice(1)))
        by_node = derivatives[0, 0, : self.node_size]
        by_parameter = derivatives[0, 0, self.node_size :].sum()  # there is one, or none
        energy_size = np.linalg.norm(by_node * self.shooting.sizes) + 1e-300
        error = energies[0] - self._target_energy(value)
        gradient = np.append(by_node, by_parameter - self._target_energy_derivative(value))
        return error / energy_size, gradient / energy_size

    def _target_energy(self, value: float) -> float:
        """Give the energy that the experiment's start has at that value of the parameter."""
        if value not in self._target_energies:
            experiment = self.experiment.changed(self._parameter_at(value))
            self._target_energies[value] = start_energy(experiment)
        return self._target_energies[value]

    def _target_energy_derivative(self, value: float) -> float:
        """Differentiate the start's energy by the parameter, on whichever side its limits allow."""
        if not self.parameter:
            return 0.0
        for step in (DIFFERENCE_STEP * self.span, -DIFFERENCE_STEP * self.span):
            with suppress(InputError):
                return (self._target_energy(value + step) - self._target_energy(value)) / step
        return 0.0

    def jacobian(self, evaluated: EvaluatedCycle) -> Array:
        """Differentiate the residuals of an `evaluated` cycle by its unknowns, in their sizes.

        A last row is added. It is the phase condition if the period is free, and otherwise holds
        the period still.
        """
        cycle = evaluated.cycle
        matrix = self._variational_jacobian(evaluated)
        has_free_period = self.has_free_period(cycle)
        if has_free_period and not cycle.samples:
            lengthening = self._through_lengths(evaluated)
            matrix[: len(lengthening), LOG_PERIOD] = lengthening
        elif has_free_period:
            matrix[:-1, LOG_PERIOD] = self._through_period(evaluated, LOG_PERIOD, DIFFERENCE_STEP)
        elif self.parameter:  # it may be the drive's frequency
            step = DIFFERENCE_STEP * (abs(cycle.value) or self.span)
            matrix[:-1, PARAMETER] += self._through_period(evaluated, PARAMETER, step)
        matrix *= self.unknown_sizes(cycle)

        if has_free_period:
            matrix[-1, :LOG_PERIOD] = self._flow_direction(evaluated)
        else:
            matrix[-1, LOG_PERIOD] = 1
        return matrix

    def _variational_jacobian(self, evaluated: EvaluatedCycle) -> Array:
        """Fill in the part of the Jacobian that the sensitivities give. The last row is 0.

        The rows are each gap's entries, any error in the energy, and one that is kept for the phase
        condition. The columns are each node's unknowns, the logarithm of the period (left at 0),
        and the parameter.
        """
        size = self.node_size
        count = len(evaluated.gaps)
        gap_size = len(evaluated.gaps[0].residual)
        matrix = np.zeros((len(evaluated.residuals) + 1, count * size + 2))
        for index, gap in enumerate(evaluated.gaps):
            rows = matrix[index * gap_size : (index + 1) * gap_size]
            own_node = index * size
            next_node = (index + 1) % count * size
            rows[:, own_node : own_node + size] = gap.by_segment[:, :size]
            rows[:, next_node : next_node + size] += gap.by_node[:, :size]
            if self._is_in_equations:
                rows[:, PARAMETER] = gap.by_segment[:, size]
        if self.is_conservative:
            energy_row = len(evaluated.residuals) - 1
            matrix[energy_row, [*range(size), PARAMETER]] = evaluated.energy_gradient
        matrix /= evaluated.cycle.extent
        return matrix

    def _through_lengths(self, evaluated: EvaluatedCycle) -> Array:
        """Differentiate the gaps by the logarithm of a period that only sets the segments' lengths.

        Each segment then just goes on as it was going at its end, so nothing is integrated again.
        """
        last_rows = np.array([segment.states[-2:] for segment in evaluated.segments])
        moves = self.shooting.offsets(last_rows[:, 1], last_rows[:, 0])
        return np.ravel(moves) / DIFFERENCE_STEP / evaluated.cycle.extent

    def _through_period(self, evaluated: EvaluatedCycle, unknown: int, step: float) -> Array:
        """Differentiate the residuals by one unknown, only through its effect on the period.

        `unknown` is its index, `LOG_PERIOD` or `PARAMETER`, and `step` is that of a forward
        difference in it.
        """
        cycle = evaluated.cycle
        change = np.zeros(len(cycle.states) * self.node_size + 2)
        change[unknown] = step
        period = self.moved(cycle, change).period
        if period == cycle.period:
            return np.zeros(len(evaluated.residuals))
        changed = self.evaluate(cycle._replace(period=period))
        return (changed.residuals - evaluated.residuals) / step

    def _flow_direction(self, evaluated: EvaluatedCycle) -> Array:
        """Give the direction of the motion at all the nodes, as one unit vector."""
        moves = []
        for segment in evaluated.segments:
            # A segment's first two rows are at its start and just after that.
            move = segment.states[1] - segment.states[0]
            scaled = move[self.shooting.unknown_indices] / self.shooting.sizes
            moves.append(np.where(self.shooting.drifts, 0, scaled))
        direction = np.ravel(moves)
        return np.asarray(direction / (np.linalg.norm(direction) + 1e-300))

    def transitions(self, evaluated: EvaluatedCycle) -> list[Array]:
        """Give the state transition matrix of each segment of an `evaluated` cycle.

        It takes a small change at one node to the next node, in fractions of the sizes. Their
        product is the monodromy matrix.
        """
        size = self.node_size
        sizes = self.shooting.sizes
        by_segment = np.array([gap.by_segment[:, :size] * sizes for gap in evaluated.gaps])
        by_node = np.array([gap.by_node[:, :size] * sizes for gap in evaluated.gaps])
        return list(-np.linalg.pinv(by_node) @ by_segment)
