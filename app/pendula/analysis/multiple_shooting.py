"""Multiple shooting, which fits and periodic orbits share.

The motion is cut into short segments. Segment k starts from its own shooting node s_k at the time
t_k, and the segments form one path when every gap is zero:

    gap_k = x(t_{k+1}; s_k, p) - s_{k+1}

A short segment cannot amplify an error much, so Newton's method converges even in chaos. The
sensitivities dx/ds_k and dx/dp come from the variational equations, and are exact through events.

The last axis of every array of derivatives lists the *directions*: first the node's unknowns, and
then the chosen parameters p.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.calculus import jacobian
from pendula.algebra.graph import ZERO, Node, stacked, variable, walk
from pendula.algebra.magnitude import TYPICAL
from pendula.algebra.translate import translate
from pendula.analysis.carried_values import CarriedValues
from pendula.cache.kept import kept
from pendula.dynamics.equations import EXPECTED_ENERGY
from pendula.dynamics.events.triggers import watched_triggers
from pendula.dynamics.flow import Flow, flow_of
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.points import names_in
from pendula.dynamics.rows import state_key
from pendula.dynamics.statics.freedom import sizes_of
from pendula.dynamics.tangents import Variations, check_tangents
from pendula.experiment.experiment import Experiment
from pendula.integrators.methods import adaptive_for
from pendula.integrators.state import size_name
from pendula.integrators.stepper import Stepper
from pendula.integrators.trajectory import TrajectoryKernel, trajectory_kernel
from pendula.model.events import formulas_of
from pendula.model.formulas import names_of
from pendula.model.system import System
from pendula.model.values import Values
from pendula.simulation.checks import MAX_ADAPTIVE_STEPS, check_step_count
from pendula.simulation.faults import Diverged, diverged
from pendula.simulation.run import Array
from pendula.threads import cores

# Steps allowed for each of the system's time scales. That is enough for the stepper to notice a
# stall, and only absurd parameter values need more.
MAX_STEPS = 2500
# The relative step of finite differences, for values that Python computes, such as LQR's gain.
DIFFERENCE_STEP = 1e-5
# With so many numbers in the tangents, a segment takes far longer than Python takes to start it.
MIN_TANGENTS_FOR_THREADS = 200
RECENT_VALUES = 256  # sets of values, for which what Python has computed is kept

_Setter = Callable[[Mapping[str, float]], None]


class ShootingNode(NamedTuple):
    """The state from which a segment starts.

    Attributes:
        state: The whole state, in the order of `Shooting.state_names`. The time comes first.
        is_start: Whether a run starts here, so that a controller's tick at this time is still due.
    """

    state: Array
    is_start: bool = False

    @property
    def time(self) -> float:
        """The node's time, in seconds."""
        return float(self.state[0])


class Segment(NamedTuple):
    """The motion from one shooting node, with a row for each time.

    Attributes:
        states: Whole states, of shape (times, state).
        sensitivities: The derivatives of the unknowns, of shape (times, unknowns, directions).
    """

    states: Array
    sensitivities: Array

    def part(self, rows: slice) -> "Segment":
        """Take only these `rows`."""
        return Segment(self.states[rows], self.sensitivities[rows])

    @property
    def end(self) -> ShootingNode:
        """The last state, as a node from which to go on."""
        return ShootingNode(self.states[-1].copy())


class SegmentGap(NamedTuple):
    """How far a segment ends from the next node, in fractions of the unknowns' sizes.

    Attributes:
        residual: The segment's end minus the next node.
        by_segment: The residual's derivatives along the segment's own directions.
        by_node: The residual's derivatives along the next node's directions.
    """

    residual: Array
    by_segment: Array
    by_node: Array


@kept
def _kernel(system: System, parameters: tuple[str, ...], directions: int) -> TrajectoryKernel:
    """Compile the flow together with its variational equations.

    Args:
        system: The system. Each row of output has its whole state.
        parameters: The names of the parameters to differentiate by.
        directions: How many tangent vectors are carried along.
    """
    flow = flow_of(system)
    row = {state_key(entry): entry for entry in flow.state}
    return TrajectoryKernel(flow, row, Variations(flow, parameters), directions)


def _parameters_with(experiment: Experiment, changes: tuple[tuple[str, float], ...]) -> Values:
    """Give all the parameters that an `experiment` has after some `changes` of its values."""
    return experiment.changed(dict(changes)).parameters


def _memory_in_cycle(flow: Flow) -> tuple[list[Node], list[Node]]:
    """Sort the parameters that the triggers of a `flow` set, by their part in a periodic orbit.

    One that has no effect on the motion, as a counter may not, need not come round again.

    Returns:
        Those that are unknowns of the orbit, and those that are only ever set from themselves, as
        in u = -u. To vary one of those would be to change the system.
    """
    triggers = [watched.trigger for watched in watched_triggers(flow.equations)]
    system = flow.equations.system
    gaps = [translate(contact.gap) for contact in system.contacts.values()]
    acting = {*flow.variables, *walk([*flow.rhs.values(), *gaps])}
    for _ in (*triggers, *system.changing_parameters):  # each pass goes one event further back
        for trigger in triggers:
            felt = [new for target, new in trigger.values.items() if target in acting]
            if felt:
                acting.update(walk([trigger.condition, *felt]))
    free = []
    toggles = []
    for parameter in filter(acting.__contains__, map(variable, system.changing_parameters)):
        formulas = [event.values[parameter] for event in triggers if parameter in event.values]
        if names_of(formulas) == {parameter.name}:
            toggles.append(parameter)
        else:
            free.append(parameter)
    return free, toggles


def _drifting_coordinates(flow: Flow) -> set[Node]:
    """Give the coordinates that nothing in a `flow` depends on, if its contacts have friction.

    Friction lets a repeating motion travel, as a toy woodpecker does down its pole.
    """
    system = flow.equations.system
    if not any(contact.friction for contact in system.contacts.values()):
        return set()
    rates = [flow.rhs[x] for x in flow.variables]
    updates = [translate(new) for clock in system.sampled for new in clock.update.values()]
    felt = walk([*rates, *flow.guards, *updates, *formulas_of(system.triggers)])
    return set(map(translate, system.coordinates)).difference(felt)


class Shooting:
    """Integrates segments of an experiment's motion, with their sensitivities.

    Args:
        experiment: Gives the system, its values and its start.
        parameters: The names of the values to differentiate by. A start value among them acts only
            through the parameters that follow it, since a node's state is free.
        tolerance: The integrator's relative tolerance.
        is_cycle: Whether the segments are to close on themselves, and not to lead on from a start.

    Attributes:
        unknowns: What a node is free to choose: the integrated variables, and then whatever a
            controller holds between samples, or events set.
        toggles: Memory that a cycle's nodes cannot choose, but that must come round again.
        state_names: The names in a whole state, which also has the time, modes and counters.
        unknown_indices: Where the unknowns are in a whole state.
        sizes: For each unknown, a change that counts as large.
        start: The experiment's own start.
        values: The present value of every parameter.
        carried: `parameters` and the values that follow them.
        varied: Those of them that are not start values, and then what Python computes from them.
        varied_jacobian: The derivatives of `varied` by `parameters`.
        wraps: For each entry of a gap, whether whole rotations in it are ignored.
        drifts: For each unknown, whether it need not come round again in a cycle.
    """

    def __init__(
        self,
        experiment: Experiment,
        parameters: Sequence[str] = (),
        tolerance: float = 1e-12,
        is_cycle: bool = False,
    ) -> None:
        check_tangents(experiment.system)
        # Otherwise LQR's target would move with the start.
        self.experiment = experiment.with_target_kept()
        self.parameters = list(parameters)
        # A fit comes back to the same values often, and each may need a new design of LQR.
        self._parameters_with = lru_cache(RECENT_VALUES)(partial(_parameters_with, self.experiment))
        self.flow = flow_of(experiment.system)
        self._choose_unknowns(is_cycle)

        given = {name: self.experiment.values[name] for name in parameters}
        self._parameter_sizes = np.array([abs(given[name]) or 1.0 for name in parameters])
        self._dependents = self._find_dependents(given)
        self.carried = CarriedValues(self.experiment, parameters)
        # One that events set is part of the state, so its value acts only on the start.
        changing = experiment.system.changing_parameters
        self._constant = [name for name in self.carried.parameters if name not in changing]
        self._changing = [name for name in self.carried.parameters if name in changing]
        self.varied = [*self._constant, *self._dependents]

        self._scales = experiment.scales
        self._tolerance = tolerance
        directions = len(self.unknowns) + len(self.parameters)
        self._stepper = self._stepper_for(
            _kernel(experiment.system, tuple(self.varied), directions)
        )
        self._set_values = self._stepper.setter(self.varied)
        self._spares: dict[tuple[TrajectoryKernel, int], tuple[Stepper, _Setter]] = {}
        self.values = self._stepper.values
        self._stepper.start(experiment.epoch)
        start_state = np.array([self._stepper[name] for name in self.state_names])
        self.start = ShootingNode(start_state, is_start=True)

        # The variables come first. What a controller remembers keeps a size of 1.
        self.sizes = np.ones(len(self.unknowns))
        self.sizes[: len(self.flow.variables)] = sizes_of(
            experiment.system, self.experiment.parameters, self.values | self._stepper.named_state()
        )
        for index, unknown in enumerate(self.unknowns):
            if unknown.name in changing:
                self.sizes[index] = abs(self.values[unknown.name]) or 1.0
        self.set_parameters(given)
        self._choose_compared(experiment)

    def _choose_unknowns(self, is_cycle: bool) -> None:
        """Choose what a node is free to set, and note where each is among the tangents and state.

        These unknowns are the integrated variables, and the part of the memory (what changes only
        at events) that a controller updates each time it takes a sample, or that triggers set.
        `is_cycle` leaves out some of the latter: see `_memory_in_cycle`.
        """
        flow = self.flow
        clocks = self.experiment.system.sampled
        held = {translate(name) for clock in clocks for name in clock.update}
        self.toggles: list[Node] = []
        if is_cycle:
            free, self.toggles = _memory_in_cycle(flow)
            held.update(free)
        else:
            held.update(self.experiment.system.trigger_memory)
        stepped = [*flow.variables, *flow.equations.memory]
        self._tangent_rows = []
        for row, entry in enumerate(stepped):
            if row < len(flow.variables) or entry in held:
                self._tangent_rows.append(row)
        self.unknowns = [stepped[row] for row in self._tangent_rows]
        self._drifting = _drifting_coordinates(flow) if is_cycle else set()
        self.drifts = np.array([unknown in self._drifting for unknown in self.unknowns])
        self.state_names = [entry.name for entry in flow.state]
        self.unknown_indices = np.array([flow.state.index(entry) for entry in self.unknowns])

    def _find_dependents(self, given: Mapping[str, float]) -> list[str]:
        """List the computed values, such as LQR's gain, that change with the chosen parameters.

        `given` has the chosen parameters' present values, by name.
        """
        # Of what the user cannot set, leave out the typical sizes, which only set scales.
        computed = [
            name
            for name in self.experiment.parameters
            if name not in self.experiment.values and not name.startswith(TYPICAL)
        ]
        gradients = self._computed_jacobian(computed, given)
        return [name for name, row in zip(computed, gradients, strict=True) if row.any()]

    def _stepper_for(self, kernel: TrajectoryKernel) -> Stepper:
        """Make an integrator for this `kernel`, with the experiment's own values."""
        scales = self._scales
        longest_step = self.experiment.run.longest_step
        # Refuse a longest step so short that even one of the system's time scales is too much work.
        check_step_count(scales.time / (longest_step or np.inf), MAX_ADAPTIVE_STEPS)
        parameters = self.experiment.parameters
        method = adaptive_for(self.experiment.run.integrator)
        return Stepper(kernel, parameters, scales, method, self._tolerance, longest_step)

    def _spare_stepper(self, kernel: TrajectoryKernel, number: int = 0) -> Stepper:
        """Give a further integrator with the present values: one for each `kernel` and `number`."""
        if (kernel, number) not in self._spares:
            stepper = self._stepper_for(kernel)
            self._spares[kernel, number] = (stepper, stepper.setter(self.varied))
        stepper, set_values = self._spares[kernel, number]
        set_values({name: self.values[name] for name in self.varied})
        return stepper

    def _choose_compared(self, experiment: Experiment) -> None:
        """Choose the formulas by which two states are compared. Usually these are the unknowns.

        It also notes which of them are quaternions, and in `wraps` which are angles whose whole
        rotations do not count. A chart is a set of coordinates that may be swapped during a run.
        """
        system = experiment.system
        equations = self.flow.equations
        compared = self.unknowns
        self._compared_sizes = self.sizes  # the same array, so that `enlarge` changes both
        if self.toggles:
            compared = [*compared, *self.toggles]
            toggle_sizes = [abs(self.values[toggle.name]) or 1.0 for toggle in self.toggles]
            self._compared_sizes = np.append(self.sizes, toggle_sizes)
        if system.chart:
            # The variables jump when the chart changes, but positions and velocities do not.
            positions = equations.places
            compared = [*positions, *equations.rate(*positions)]
            length = (
                np.abs(stacked(positions, self.values | self._stepper.named_state())).max() or 1.0
            )
            speed = length / experiment.scales.time
            self._compared_sizes = np.repeat([length, speed], len(positions))
        compared = [ZERO if formula in self._drifting else formula for formula in compared]
        self._compared = compared
        self._observe_compared = Observer(self, compared)
        self._quaternion_indices = [
            [compared.index(part) for part in attitude.quaternion] for attitude in system.attitudes
        ]
        # Equations that are expanded for small angles are not periodic in them.
        is_periodic = experiment.scene.is_periodic and not system.expansion_point
        self.wraps = np.array(
            [is_periodic and formula.name in equations.angles for formula in compared]
        )

    def _computed_values(self, names: Sequence[str], values: Mapping[str, float]) -> Array:
        """Give the computed values `names` that the experiment has with these parameter values."""
        if not names:
            return np.zeros(0)
        parameters = self._parameters_with(tuple(values.items()))
        return np.array([parameters[name] for name in names])

    def _computed_jacobian(self, names: Sequence[str], values: Mapping[str, float]) -> Array:
        """Differentiate the computed values `names` by the parameters, at these `values` of them.

        The result has a row for each name. The differences are of second order and one-sided, since
        0 may be a parameter's limit.
        """
        derivatives = np.zeros((len(names), len(values)))
        if not names:
            return derivatives
        here = self._computed_values(names, values)
        for column, (name, value) in enumerate(values.items()):
            step = DIFFERENCE_STEP * self._parameter_sizes[column]
            near = self._computed_values(names, {**values, name: value + step})
            far = self._computed_values(names, {**values, name: value + 2 * step})
            derivatives[:, column] = (4 * (near - here) - (far - here)) / (2 * step)
        return derivatives

    def set_parameters(self, values: Mapping[str, float]) -> None:
        """Give each chosen parameter its entry in `values`. Other entries are ignored."""
        chosen = {name: values[name] for name in self.parameters}
        carried = self.carried
        carried.move_to(chosen)
        computed = self._computed_values(self._dependents, chosen)
        numbers = {name: carried.numbers[name] for name in self._constant}
        self._set_values(numbers | dict(zip(self._dependents, computed, strict=True)))
        self.varied_jacobian = np.vstack(
            [
                carried.jacobian_of(self._constant),
                self._computed_jacobian(self._dependents, chosen),
            ]
        )

    def enlarge(self, factor: float) -> None:
        """Multiply the sizes of all the unknowns by `factor`."""
        self.sizes *= factor

    @property
    def contact_indices(self) -> list[int]:
        """Where the contacts' modes are in a whole state. Above 0.5 a contact is closed."""
        return [self.state_names.index(mode.name) for mode in self.flow.equations.contact_modes]

    def named(self, states: Array) -> dict[str, Any]:
        """Name the entries of `states`: numbers for one state, or columns for rows of them."""
        entries = states.tolist() if states.ndim == 1 else states.T
        return dict(zip(self.state_names, entries, strict=True))

    def unknowns_at(self, node: ShootingNode) -> Array:
        """Give the values of the unknowns at a `node`."""
        return np.asarray(node.state[self.unknown_indices])

    def node_with(self, node: ShootingNode, unknowns: Array) -> ShootingNode:
        """Copy a `node` with other `unknowns`. It keeps its time, chart and closed contacts."""
        state = node.state.copy()
        state[self.unknown_indices] = unknowns
        return ShootingNode(state, node.is_start)

    def follow(self, node: ShootingNode, times: Array) -> Array:
        """Give only the whole states that `shoot` would, which is far less work.

        Args:
            node: Where the motion starts.
            times: Ascending times in seconds, none before the node's.
        """
        stepper = self._spare_stepper(trajectory_kernel(self.experiment.system))
        self._restore(stepper, self._with_first_memory(node))
        stepper.project()
        rows = self._integrate(stepper, times, len(stepper.kernel.row))
        return rows[:, -len(self.state_names) :]  # a row ends with the state

    def shoot(self, node: ShootingNode, times: Array) -> Segment:
        """Integrate one segment.

        Args:
            node: Where it starts. The state is first projected onto any constraints.
            times: Ascending times in seconds, none before the node's.

        Raises:
            Diverged: If the motion cannot be followed that far.
        """
        return self._shoot_by(self._stepper, node, times)

    def shoot_all(self, nodes: Sequence[ShootingNode], times: Sequence[Array]) -> list[Segment]:
        """`shoot` from each of the `nodes` through its own `times`, on all cores if that pays."""
        threads = min(cores(), len(nodes))
        if threads == 1 or self._stepper.tangents.size < MIN_TANGENTS_FOR_THREADS:
            return list(map(self.shoot, nodes, times))

        def shoot_share(stepper: Stepper, indices: Iterable[int]) -> list[Segment]:
            return [self._shoot_by(stepper, nodes[index], times[index]) for index in indices]

        steppers = [self._spare_stepper(self._stepper.kernel, number) for number in range(threads)]
        with ThreadPoolExecutor(threads) as pool:
            shares = pool.map(shoot_share, steppers, np.array_split(range(len(nodes)), threads))
            return [segment for share in shares for segment in share]

    def _shoot_by(self, stepper: Stepper, node: ShootingNode, times: Array) -> Segment:
        """Integrate one segment from a `node` through `times`, by a `stepper` that has tangents."""
        self._restore(stepper, self._with_first_memory(node))

        # Each direction starts at its own size, so that the error control treats them alike.
        count = len(self.unknowns)
        sizes = np.concatenate([self.sizes, self._parameter_sizes])
        directions = np.zeros((len(stepper.tangents), len(sizes)))
        directions[self._tangent_rows, range(count)] = 1
        # The last rows are the tangents of the parameters, and of the values computed from them.
        directions[len(directions) - len(self.varied) :, count:] = self.varied_jacobian
        if node.is_start:
            stepped = names_in([*self.flow.variables, *self.flow.equations.memory])
            changing_rows = [stepped.index(name) for name in self._changing]
            directions[changing_rows, count:] = self.carried.jacobian_of(self._changing)
        stepper.set_tangents(directions * sizes)
        stepper.project()

        width = len(self.state_names)
        rows = self._integrate(stepper, times, width + stepper.tangents.size)
        tangents = rows[:, width:].reshape(len(times), len(directions), -1)
        return Segment(rows[:, :width], tangents[:, self._tangent_rows, : len(sizes)] / sizes)

    def _with_first_memory(self, node: ShootingNode) -> ShootingNode:
        """If a run starts at a `node`, give the parameters that events set their first values."""
        names = self.experiment.system.changing_parameters
        if not (node.is_start and names):
            return node
        values = {**self.experiment.parameters, **self.carried.numbers}
        state = node.state.copy()
        state[[self.state_names.index(name) for name in names]] = [values[name] for name in names]
        return node._replace(state=state)

    def _integrate(self, stepper: Stepper, times: Array, width: int) -> Array:
        """Take a `stepper` through `times`, and give its rows, which have this `width`.

        It gets `MAX_STEPS` for each of the system's time scales, and raises `Diverged` if that is
        not enough or the motion fails.
        """
        rows = np.empty((len(times), width))
        filled = 0
        time_scales = (times[-1] - stepper["t"]) / self._scales.time
        for _ in range(math.ceil(1 + time_scales)):
            added, fault, _ = stepper.advance(times[filled:], rows[filled:], MAX_STEPS)
            if fault:
                raise diverged(stepper, fault)
            filled += added
            if filled == len(times):
                return rows
        raise Diverged(stepper["t"], "it needs too many steps, as a stiff system does")

    def _restore(self, stepper: Stepper, node: ShootingNode) -> None:
        """Put a `stepper` at a `node`, whose unknowns may have been moved since it was reached.

        So the modes, which say on which side of each jump in the equations the state is, are found
        afresh. Only a closed contact keeps its mode. The counts of a controller's samples are found
        afresh too, from the node's time.
        """
        flow = self.flow
        state = self.named(node.state)
        for mode in flow.modes:
            is_closed_contact = mode in flow.equations.contact_modes and state[mode.name] > 0.5
            if not is_closed_contact:
                del state[mode.name]
        if not node.is_start and flow.clocks.counts:
            state |= flow.clocks.counts_at(self.values | {TIME.name: node.time})
        stepper.restore(state)
        stepper.project()

        # Against an expected energy of 0, the error is the node's whole energy.
        stepper[EXPECTED_ENERGY.name] = 0.0
        energy = stepper.energy_error()
        stepper[EXPECTED_ENERGY.name] = energy
        # That may be far more than the experiment's start has.
        energy_size = size_name(EXPECTED_ENERGY.name)
        stepper[energy_size] = max(stepper[energy_size], 1e-6 * abs(energy))

        # Undo the projection. `shoot` does it again once the tangents are set, to project them too.
        for unknown, index in zip(self.unknowns, self.unknown_indices, strict=True):
            stepper[unknown.name] = node.state[index]

    def gaps(self, segments: Sequence[Segment], nodes: Sequence[ShootingNode]) -> list[SegmentGap]:
        """Measure from each of the `nodes` to the end of that of the `segments` which leads to it.

        Whole rotations of an angle do not count, if the system is periodic in it.
        """
        if not segments:
            return []
        # A node's sensitivity to its own unknowns. To the parameters it is 0.
        identity = np.eye(*segments[0].sensitivities.shape[1:])
        states = [segment.states[-1] for segment in segments] + [node.state for node in nodes]
        sensitivities = [segment.sensitivities[-1] for segment in segments]
        sensitivities += [identity] * len(nodes)
        values, derivatives = self._observe_compared(
            Segment(np.array(states), np.array(sensitivities))
        )

        count = len(nodes)
        reached = values[:count]
        wanted = values[count:]
        sizes = self._compared_sizes[:, None]
        by_segment = derivatives[:count] / sizes
        by_node = -self._quaternion_signs(reached, wanted)[..., None] * derivatives[count:] / sizes
        return list(map(SegmentGap, self._difference(reached, wanted), by_segment, by_node))

    def offsets(self, states: Array, others: Array) -> Array:
        """Give the gaps from `others` to `states`, as rows in fractions of the sizes.

        Args:
            states: Rows of whole states.
            others: As many rows, or one state with which all are compared.
        """
        first = stacked(self._compared, self.values | self.named(states), states.shape[:-1])
        second = stacked(self._compared, self.values | self.named(others), others.shape[:-1])
        return self._difference(first, second)

    def distance(self, states: Array, others: Array) -> Array:
        """Give the length of each of the `offsets` from `others` to `states`."""
        return np.asarray(np.linalg.norm(self.offsets(states, others), axis=-1))

    def _difference(self, first: Array, second: Array) -> Array:
        """Subtract values of the compared formulas, in fractions of their sizes."""
        difference = first - self._quaternion_signs(first, second) * second
        whole_rotations = self.wraps * math.tau * np.round(difference / math.tau)
        return np.asarray((difference - whole_rotations) / self._compared_sizes)

    def _quaternion_signs(self, first: Array, second: Array) -> Array:
        """Give -1 where `second` must be negated to be near `first`: q and -q are one attitude."""
        products = first * second
        signs = np.ones_like(products)
        for parts in self._quaternion_indices:
            is_opposite = products[..., parts].sum(axis=-1, keepdims=True) < 0
            signs[..., parts] = np.where(is_opposite, -1, 1)
        return signs


class Observer:
    """Evaluates formulas of the state along a segment, with their derivatives by the chain rule.

    Args:
        shooting: Where the segments come from.
        formulas: Formulas of the state and the parameters.
        extra_names: Names that only the formulas use, such as a sensor's offset. They become
            further directions, after the segment's own.
    """

    def __init__(
        self, shooting: Shooting, formulas: Sequence[Node], extra_names: Sequence[str] = ()
    ) -> None:
        self._shooting = shooting
        self._count = len(formulas)
        # A constraint's force is read from its true multiplier, which also bears static friction.
        observed = list(shooting.flow.with_true_multipliers(dict(enumerate(formulas))).values())
        inputs = [*shooting.unknowns, *map(variable, [*shooting.varied, *extra_names])]
        partials = [entry for row in jacobian(observed, inputs) for entry in row]
        self._outputs = [*observed, *partials]

    def __call__(
        self, segment: Segment, extra_values: Mapping[str, float] | None = None
    ) -> tuple[Array, Array]:
        """Evaluate the formulas.

        Args:
            segment: The states at which to evaluate them.
            extra_values: The values of the extra names.

        Returns:
            Values of shape (times, formulas), and derivatives of shape (times, formulas,
            directions). The caller must check that they are finite.
        """
        shooting = self._shooting
        times = len(segment.states)
        point = {**shooting.values, **(extra_values or {}), **shooting.named(segment.states)}
        outputs = stacked(self._outputs, point, (times,))
        values = outputs[:, : self._count]
        partials = outputs[:, self._count :].reshape(times, self._count, -1)

        # The partials are by the unknowns, then by the varied parameters, then by the extra names.
        first_varied = len(shooting.unknowns)
        first_extra = first_varied + len(shooting.varied)
        with np.errstate(over="ignore", invalid="ignore"):
            derivatives = partials[..., :first_varied] @ segment.sensitivities
        by_varied = partials[..., first_varied:first_extra]
        derivatives[..., first_varied:] += by_varied @ shooting.varied_jacobian
        return values, np.concatenate([derivatives, partials[..., first_extra:]], axis=-1)
