"""One trajectory: its state, and the call into the compiled loop that advances it."""

import ctypes
import math
import struct
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import dependents, evaluate, node, stacked, substitute, variable, walk
from pendula.algebra.magnitude import FIXED_STEP
from pendula.codegen.floats import evaluator
from pendula.codegen.program import Program
from pendula.dynamics.equations import EXPECTED_ENERGY
from pendula.dynamics.flow import Flow
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.scales import NOISE, Scales
from pendula.integrators.choice import chosen_method
from pendula.integrators.method_routines import MethodRoutines, advance_address, method_routines
from pendula.integrators.methods import METHODS
from pendula.integrators.state import (
    CHECK_SIZE,
    ENERGY_ERROR,
    PEAK_FEATURE_RATE,
    STEP,
    STEP_COUNT,
    Scratch,
    StepperSetup,
    size_name,
)
from pendula.integrators.step_control import BLOW_UP_RATIO, BLOW_UP_RATIO_UNDER_CONTROL
from pendula.integrators.trajectory import CompiledProgram, TrajectoryKernel
from pendula.model.caching import cached_by_values

Array = NDArray[np.float64]

MAX_PROJECTIONS = 20  # iterations of Newton's method, in `Stepper.project`
FIRST_STEP = 0.005  # of the system's own time
INSTANT = 1e-7  # of the same
# The sizes of runs that share a stepper begin at this fraction of its own, since they only grow.
FIRST_SIZE_FRACTION = 1 / 16
RESOLUTION = 1e-13  # of the same: how late an event may be found, where guards are costly

# routine(inputs, constants, outputs)
_ROUTINE_TYPE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)

# The arguments of the compiled loop, as drivers/advance.py describes them.
_ADVANCE_TYPE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)
_SETUP_FORMAT = "".join(
    "q" if kind is int else "d" for kind in StepperSetup.__annotations__.values()
)
_FIXED = struct.Struct(_SETUP_FORMAT + "PPPqPqP")
_REQUEST = struct.Struct("qPqdqqq")
_RESULT = struct.Struct("qqd")
# Gives an array's memory as a pointer, and refuses one with gaps. `array.ctypes` is much slower.
_memory_of: Callable[[Any], Any] = (ctypes.c_char * 0).from_buffer


class WatchedGuard(NamedTuple):
    """Something for `Stepper.advance` to stop at. It changes nothing in the motion.

    Attributes:
        address: That of its `watch` routine.
        constants: That routine's.
        is_condition: If so, it is met whenever it is above zero. If not, only where it rises
            smoothly through zero.
    """

    address: int
    constants: Array
    is_condition: bool


@cached_by_values
def _start_values(flow: Flow, values: Mapping[str, float]) -> dict[str, float]:
    """Give each number of the starting state by name, from the parameters' `values`.

    Those may hold the triggers' memory too, for a run that branches off another.
    """
    given = [part.name for part in flow.equations.system.trigger_memory if part.name in values]
    start = flow.start_with(given)
    names = [slot.name for slot in start]
    return dict(zip(names, stacked(start.values(), values).tolist(), strict=True))


class Stepper:
    """A trajectory's state, which `advance` moves on. Call `start` or `restore` first.

    `stepper[name]` is a number of the state, as it was at the end of the last step.

    Args:
        kernel: The system's compiled routines.
        parameters: The values of its parameters, by name.
        scales: Its own time and sizes.
        method: A name in METHODS, or AUTO.
        tolerance: The error that an adaptive method allows in a step, as a fraction of a size.
        step: In seconds: the step of a fixed method, or any limit on those of an adaptive one.

    Attributes:
        kernel: As given.
        method: The name in METHODS of the method that it uses.
        values: Every number that the kernel's constants may name.
        state: The array that state.py describes. Change it only in place.
    """

    def __init__(
        self,
        kernel: TrajectoryKernel,
        parameters: Mapping[str, float],
        scales: Scales,
        method: str,
        tolerance: float,
        step: float | None,
    ) -> None:
        self.kernel = kernel
        self.method = chosen_method(kernel, method, tolerance)
        self.values = {**scales.typical, **parameters}
        self.values[FIXED_STEP.name] = 0.0 if METHODS[self.method].is_adaptive else step or 0.0
        self.state = np.zeros(len(kernel.names))
        self._scales = scales
        self._indices = {name: index for index, name in enumerate(kernel.names)}
        self._result = ctypes.create_string_buffer(_RESULT.size)

        routines = method_routines(kernel, self.method)
        self._advance = _ADVANCE_TYPE(advance_address())
        # A symplectic method has a program of its own. For any other, these two are one.
        method_program = routines.own_program or kernel.program
        programs = dict.fromkeys([kernel.program, method_program])
        self._constants = {program: program.constants(self.values) for program in programs}

        size = len(self.state)
        row_length = max(size, 2 * len(kernel.flow.guards) + CHECK_SIZE)
        self._scratch = np.zeros((len(Scratch._fields), row_length))
        self._scratch_rows = Scratch(*self._scratch)
        self._sizes = self.state[-kernel.count :]
        self._next_sizes = self._scratch_rows.stepped[size - kernel.count : size]
        self._work = routines.new_work()
        self._fixed = _FIXED.pack(
            *self._make_setup(routines, self.method, tolerance, step),
            self._constants[kernel.program].ctypes.data,
            self._constants[method_program].ctypes.data,
            self.state.ctypes.data,
            size,
            self._scratch.ctypes.data,
            row_length,
            self._work.ctypes.data,
        )

    def _make_setup(
        self, routines: MethodRoutines, method: str, tolerance: float, step: float | None
    ) -> StepperSetup:
        """Gather the addresses and numbers that the compiled loop needs.

        `step` is in seconds: that of a fixed `method`, or any limit on those of an adaptive one. An
        instant, and the rate at which a motion has blown up, go by the system's time scale.
        """
        kernel = self.kernel
        is_controlled = kernel.equations.system.sampled
        blow_up_ratio = BLOW_UP_RATIO_UNDER_CONTROL if is_controlled else BLOW_UP_RATIO
        return StepperSetup(
            step=routines.step,
            interpolate=routines.interpolate,
            derivatives=kernel.routines["derivatives"],
            check=kernel.routines["check"],
            watch=kernel.routines["watch"],
            settle=kernel.routines["settle"],
            project=kernel.routines["project"],
            observe=kernel.routines["observe"],
            first=kernel.first,
            moving=kernel.count,
            guards=len(kernel.flow.guards),
            order=METHODS[method].order,
            tolerance=tolerance if METHODS[method].is_adaptive else 0.0,
            dt=step or math.inf,
            instant=INSTANT * self._scales.time,
            resolution=RESOLUTION * self._scales.time if kernel.flow.solved_contacts else 0.0,
            blow_up_rate=blow_up_ratio / self._scales.time,
        )

    # Reading the state

    def __getitem__(self, name: str) -> float:
        return float(self.state[self._indices[name]])

    def __setitem__(self, name: str, value: float) -> None:
        self.state[self._indices[name]] = value

    @property
    def peak_feature_rate(self) -> float:
        """One over the briefest feature of the equations met so far, such as a pulse, in 1/s."""
        return float(self._scratch_rows.checked[PEAK_FEATURE_RATE])

    @property
    def steps(self) -> int:
        """How many steps it has taken, since it was made or last loaded."""
        return int(self._scratch_rows.checked[STEP_COUNT])

    def named_state(self) -> dict[str, float]:
        """Give the whole state by name."""
        return dict(zip(self.kernel.names, self.state.tolist(), strict=True))

    def row(self) -> Array:
        """Give the table's row for the state as it is, before any event that is due."""
        width = len(self.kernel.row)
        outputs = np.empty(width + len(self.state))  # with room for any tangents
        self._call("observe", outputs)
        return outputs[:width]

    def energy_error(self) -> float:
        """Give the present energy less the expected energy, in joules."""
        outputs = self._scratch_rows.probe
        self._call("check", outputs)
        return float(outputs[ENERGY_ERROR])

    def _call(self, routine: str, outputs: Array) -> None:
        """Run one of the kernel's routines on the state."""
        function = _ROUTINE_TYPE(self.kernel.routines[routine])
        constants = self._constants[self.kernel.program]
        function(self.state.ctypes.data, constants.ctypes.data, outputs.ctypes.data)

    # Setting the state

    def start(self, time: float, memory: Mapping[str, float] | None = None) -> None:
        """Put the state at the system's start, with the clock at `time`, and any given `memory`."""
        given = {**(memory or {}), TIME.name: time}
        self.restore(given | _start_values(self.kernel.flow, self.values | given))

    def restore(self, state: Mapping[str, float]) -> None:
        """Set the `state` by name. Any modes and sizes that it lacks are found afresh.

        A mode says which way a switch or a contact stands. A size is how far a variable has been
        seen to move, and its errors are judged against it.
        """
        modes = self.kernel.flow.modes
        found = stacked(modes.values(), {**self.values, **state}).tolist()
        known = self._first_step_and_sizes(self._scales.sizes)
        known |= {mode.name: value for mode, value in zip(modes, found, strict=True)}
        known |= state
        self.state[:] = [known.get(name, 0.0) for name in self.kernel.names]

    def _first_step_and_sizes(self, sizes: Mapping[str, Any]) -> dict[str, Any]:
        """Give the state's entries that steer its first step: a length, and each number's size.

        `sizes` has the scale of each variable by name, against which its errors are judged.
        """
        entries = {size_name(name): size for name, size in sizes.items()}
        entries[size_name(EXPECTED_ENERGY.name)] = self._scales.energy
        entries[STEP.name] = FIRST_STEP * self._scales.time
        return entries

    def move_to(self, row: Array) -> None:
        """Go on from the last `row` that `advance` gave, which may lie within a step.

        A row ends with the state at its time. The sizes that the whole step reached are kept: they
        say how far each number has been seen to move.
        """
        indices = self.kernel.state_indices
        self.state[indices] = row[-len(indices) :]
        np.fmax(self._sizes, self._next_sizes, self._sizes)

    def project(self) -> None:
        """Put the state and any tangents on the constraints, from further than a step strays."""
        if not self.kernel.routines["project"]:
            return
        for _ in range(MAX_PROJECTIONS):
            before = self.state.copy()
            self._call("project", self.state)
            sizes = np.abs(before)
            if (np.abs(self.state - before) <= 1e-10 * sizes + 1e-13 * sizes.max()).all():
                break

    def setter(self, names: Collection[str]) -> Callable[[Mapping[str, float]], None]:
        """Make a quick way to change the parameters with these `names`.

        Returns:
            A function that takes their new values, and computes again only those constants that
            depend on them.
        """
        updates = []
        for program, constants in self._constants.items():
            indices, values_of = self._constants_depending_on(names, program)
            updates.append((constants, indices, values_of))

        def set_values(values: Mapping[str, float]) -> None:
            self.values.update(values)
            for constants, indices, values_of in updates:
                for position, value in enumerate(values_of(self.values)):
                    constants[indices[position]] = value

        return set_values

    def _constants_depending_on(
        self, names: Collection[str], program: Program
    ) -> tuple[list[int], Callable[[Mapping[str, float]], list[Any]]]:
        """Find the constants of a `program` that depend on the parameters with these `names`.

        Returns:
            Their indices, and a function that computes them from those parameters' values. All
            other parameters are fixed at their present values.
        """
        inputs = {variable(name) for name in names}
        constants = program.constant_formulas
        varying = dependents(constants, inputs)
        formulas = {index: formula for index, formula in enumerate(constants) if formula in varying}
        others = {part for part in walk(formulas.values()) if part.op == "input"} - inputs
        formulas = substitute(formulas, {other: node(self.values[other.name]) for other in others})
        return list(formulas), evaluator(list(formulas.values()))

    # Serving the runs of an ensemble or a map, one after another

    def starts(self, varied: Mapping[str, Array], count: int) -> Array:
        """Give the state at t = 0 of each of some runs that are like this one.

        Args:
            varied: The values in which they differ, each an array of shape (count,).
            count: How many runs there are.

        Returns:
            An array with a state in each row.
        """
        formulas = self.kernel.flow.start
        found = evaluate(formulas.values(), {**self.values, **varied, TIME.name: 0.0})
        start = {slot.name: value for slot, value in zip(formulas, found, strict=True)}
        sizes = {
            # The floor keeps the tolerance from asking for less than a value's rounding.
            name: np.maximum(FIRST_SIZE_FRACTION * size, NOISE * np.abs(start[name]))
            for name, size in self._scales.sizes.items()
        }
        known = self._first_step_and_sizes(sizes) | start
        columns = [np.broadcast_to(known.get(name, 0.0), count) for name in self.kernel.names]
        return np.column_stack(columns)

    def constants(self, varied: Mapping[str, Array], count: int) -> Array:
        """Give a row of constants for each of `count` runs, which differ in the `varied` values."""
        values = {**self.values, **varied}
        return np.hstack([program.constants(values, (count,)) for program in self._constants])

    def load(self, state: Array, constants: Array) -> None:
        """Become one of those runs, from its row of `state` and its row of `constants`."""
        self.state[:] = state
        self._scratch[:] = 0
        first = 0
        for own in self._constants.values():
            own[:] = constants[first : first + len(own)]
            first += len(own)

    # Tangents

    @property
    def tangents(self) -> Array:
        """A view of the state, with a row for each tangent and a column for each direction."""
        kernel = self.kernel
        first_tangent = kernel.first + 1 + len(kernel.flow.variables)  # 1 for the expected energy
        end = kernel.first + kernel.count
        return self.state[first_tangent:end].reshape(-1, kernel.directions)

    def set_tangents(self, directions: Array, least_sizes: Array | float = 0.0) -> None:
        """Set the tangents. Each one's size becomes its largest value in any direction.

        Args:
            directions: A row for each tangent. Columns that it lacks become zero.
            least_sizes: For each row. One that a contact holds at zero has only its rounding, which
                no step could follow to the tolerance.
        """
        self.tangents[:] = 0
        self.tangents[:, : directions.shape[1]] = directions
        sizes = np.maximum(np.abs(directions).max(axis=1, initial=0), least_sizes)
        # A state ends with the tangents' sizes, against which their errors are judged.
        self.state[-self.tangents.size :] = np.repeat(sizes, self.kernel.directions)

    # Stepping

    def watched_guard(
        self, watch: CompiledProgram, is_condition: bool, **values: float
    ) -> WatchedGuard:
        """Make a watched guard for `advance`.

        Args:
            watch: The guard, as `watch_routine` compiled it.
            is_condition: As in `WatchedGuard`.
            **values: Any further numbers that the guard names.
        """
        constants = watch.program.constants(self.values | values)
        return WatchedGuard(watch.addresses["watch"], constants, is_condition)

    def advance(
        self,
        times: Array,
        rows: Array,
        max_steps: int,
        guard: WatchedGuard | None = None,
        since: float = 0.0,
    ) -> tuple[int, int, float]:
        """Take steps, and fill a row for each time.

        The state is left at the last step's end that is not after the last time. So the steps do
        not depend on which times are asked for.

        Args:
            times: In seconds, ascending.
            rows: Is filled. It has a row for each time, as wide as `kernel.row` and any tangents.
            max_steps: It returns after so many, even if rows are left.
            guard: Something to stop at.
            since: The time after which the guard counts.

        Returns:
            How many rows were filled; why it stopped, as one of the outcomes in state.py; and the
            time up to which the guard has been watched, which is where it was met if it was.
        """
        watched = (0, 0, False)
        if guard:
            watched = (guard.address, guard.constants.ctypes.data, guard.is_condition)
        request = _REQUEST.pack(*watched, since, len(times), rows.shape[1], max_steps)
        self._advance(self._fixed, request, _memory_of(times), _memory_of(rows), self._result)
        return _RESULT.unpack(self._result)
