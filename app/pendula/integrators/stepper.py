"""A trajectory's state, and the compiled code that moves it on."""

import ctypes
import math
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import dependents, evaluate, node, stacked, substitute, variable, walk
from pendula.codegen.cpu import driver
from pendula.codegen.floats import evaluator
from pendula.codegen.program import Program
from pendula.dynamics.equations import EXPECTED_ENERGY
from pendula.dynamics.flow import Flow
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.scales import NOISE, Scales
from pendula.integrators.drivers import WORK_ROWS
from pendula.integrators.methods import METHODS
from pendula.integrators.step_control import WILD, WILD_UNDER_CONTROL
from pendula.integrators.trajectory import STEP, Compiled, TrajectoryKernel, size_name
from pendula.model.caching import cached_by_values

Array = NDArray[np.float64]

MOST_PROJECTIONS = 20

_ROUTINE = ctypes.CFUNCTYPE(
    None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p
)  # as in native.py


class Lookout(NamedTuple):
    """Something to wait for: a condition that is true, or else a guard that rises smoothly through zero."""

    address: int = 0
    constants: Array = np.zeros(1)
    is_condition: bool = False


_NO_LOOKOUT = Lookout()


@lru_cache(maxsize=64)
def method_routines(kernel: TrajectoryKernel, name: str) -> tuple[tuple[int, ...], Program]:
    """Where a method's `step` and `interpolate` are, and the slopes that they call, with the program of those."""
    method = METHODS[name]
    module = driver(method.driver, TABLEAU=repr(method.tableau()))
    program, (slopes,) = (
        kernel.canonical()
        if method.is_symplectic
        else (kernel.program, (kernel.routines["slopes"],))
    )
    return (module.step.address, module.interpolate.address, slopes), program


@cached_by_values
def _start(flow: Flow, values: Mapping[str, float]) -> dict[str, float]:
    return dict(
        zip(
            (each.name for each in flow.start),
            stacked(flow.start.values(), values).tolist(),
            strict=True,
        )
    )


class Stepper:
    """`stepper[name]` is a number of the state, as it was at the end of the last step."""

    def __init__(
        self,
        kernel: TrajectoryKernel,
        parameters: Mapping[str, float],
        scales: Scales,
        method: str,
        tolerance: float,
        step: float | None,
    ) -> None:
        """`step` is that of a fixed method, or the longest of an adaptive one."""
        self.kernel, self._scales, self._advance = kernel, scales, driver("stepper").advance
        self.values = {**scales.typical, **parameters}
        self.state, self._places = (
            np.zeros(len(kernel.names)),
            {name: i for i, name in enumerate(kernel.names)},
        )
        stepping, program = method_routines(kernel, method)
        constants = kernel.program.constants(self.values)
        own = constants if program is kernel.program else program.constants(self.values)
        self._constants = {kernel.program: constants, program: own}
        guards, size = len(kernel.flow.guards), len(self.state)
        self._scratch = np.zeros((5, max(size, 2 * guards + 6)))
        self._sizes, self._next_sizes = (
            self.state[-kernel.count :],
            self._scratch[0, size - kernel.count : size],
        )
        wild = (WILD_UNDER_CONTROL if kernel.equations.system.sampled else WILD) / scales.time
        self._arguments = (
            (*stepping, *(kernel.routines[name] for name in ("check", "watch", "settle", "project", "observe"))),
            constants, own, kernel.first, kernel.count, guards,
            tolerance if METHODS[method].is_adaptive else 0.0, step or math.inf, 1e-7 * scales.time, wild,
            self._scratch, np.zeros(WORK_ROWS * size),
        )  # fmt: skip

    def __getitem__(self, name: str) -> float:
        return float(self.state[self._places[name]])

    def __setitem__(self, name: str, value: float) -> None:
        self.state[self._places[name]] = value

    @property
    def haste(self) -> float:
        """One over the briefest feature that it has met."""
        return float(self._scratch[2, driver("stepper").MOST_HASTE])

    def named(self) -> dict[str, float]:
        return dict(zip(self.kernel.names, self.state.tolist(), strict=True))

    def row(self) -> Array:
        """Of the state as it is, before any event that is due."""
        return self._call("observe", np.empty(len(self.kernel.row) + len(self.state)))[
            : len(self.kernel.row)
        ]

    def energy_error(self) -> float:
        return float(self._call("check", self._scratch[1])[driver("stepper").ENERGY_ERROR])

    def project(self) -> None:
        """Put the state, and any tangents, back on the constraints, from further away than a step would leave them."""
        for _ in range(MOST_PROJECTIONS if self.kernel.routines["project"] else 0):
            before = self.state.copy()
            if np.allclose(
                self._call("project", self.state),
                before,
                rtol=1e-10,
                atol=1e-13 * np.abs(before).max(),
            ):
                break

    def _call(self, routine: str, outputs: Array) -> Array:
        constants = self._arguments[1]
        _ROUTINE(self.kernel.routines[routine])(
            self.state.ctypes.data, constants.ctypes.data, outputs.ctypes.data
        )
        return outputs

    def setter(self, names: Collection[str]) -> Callable[[Mapping[str, float]], None]:
        """A quick way to change these parameters, whose constants alone it computes again."""
        inputs, parts = [*map(variable, names)], []
        for program, constants in self._constants.items():
            varying = dependents(program.constant_formulas, inputs)
            formulas = {
                i: each for i, each in enumerate(program.constant_formulas) if each in varying
            }
            others = {each for each in walk(formulas.values()) if each.op == "input"} - set(inputs)
            formulas = substitute(formulas, {each: node(self.values[each.name]) for each in others})
            parts.append((constants, list(formulas), evaluator([*formulas.values()])))

        def change(values: Mapping[str, float]) -> None:
            self.values.update(values)
            for constants, places, values_of in parts:
                for index, value in enumerate(values_of(self.values)):
                    constants[places[index]] = value

        return change

    def starts(self, varied: Mapping[str, Array], count: int, share: float) -> Array:
        """For runs like its own that differ in these values, the state of each at t = 0.

        Their sizes begin at a `share` of its own, since a size may grow but never shrinks.
        """
        kernel, values, scales = (
            self.kernel,
            {**self.values, **varied, TIME.name: 0.0},
            self._scales,
        )
        start = dict(
            zip(
                (each.name for each in kernel.flow.start),
                evaluate(kernel.flow.start.values(), values),
                strict=True,
            )
        )
        sizes = {
            name: np.maximum(share * size, NOISE * np.abs(start[name]))
            for name, size in scales.sizes.items()
        }
        known = self._first_step(sizes) | start
        return np.column_stack(
            [np.broadcast_to(known.get(name, 0.0), count) for name in kernel.names]
        )

    def constants(self, varied: Mapping[str, Array], count: int) -> Array:
        """Those of each such run."""
        return np.hstack(
            [program.constants({**self.values, **varied}, (count,)) for program in self._constants]
        )

    def load(self, state: Array, constants: Array) -> None:
        """Become one of those runs."""
        self.state[:], self._scratch[:] = state, 0
        for own in self._constants.values():
            own[:], constants = constants[: len(own)], constants[len(own) :]

    def _first_step(self, sizes: Mapping[str, Any]) -> dict[str, Any]:
        """Its length, and the sizes by which it is judged."""
        sizes = {**sizes, EXPECTED_ENERGY.name: self._scales.energy}
        return {STEP.name: 0.005 * self._scales.time} | {
            size_name(name): size for name, size in sizes.items()
        }

    def move_to(self, row: Array) -> None:
        """Go on from the row that `advance` gave last, which may lie within a step. That step's sizes are kept."""
        places = self.kernel.state_places
        self.state[places] = row[-len(places) :]
        np.fmax(self._sizes, self._next_sizes, self._sizes)

    def start(self, time: float) -> None:
        self.restore({TIME.name: time} | _start(self.kernel.flow, {**self.values, TIME.name: time}))

    def restore(self, state: Mapping[str, float]) -> None:
        """Modes and sizes that it lacks, as the first release's snapshots do, are found afresh."""
        modes = self.kernel.flow.modes
        found = stacked(modes.values(), {**self.values, **state}).tolist()
        known = self._first_step(self._scales.sizes)
        known |= {mode.name: value for mode, value in zip(modes, found, strict=True)} | dict(state)
        self.state[:] = [known.get(name, 0.0) for name in self.kernel.names]

    @property
    def tangents(self) -> Array:
        """A view, with a row for each of the variations' tangents and a column for each direction."""
        kernel = self.kernel
        return self.state[
            kernel.first + 1 + len(kernel.flow.variables) : kernel.first + kernel.count
        ].reshape(-1, kernel.directions)

    def aim(self, directions: Array) -> None:
        """Set the tangents. Each is then stepped to a share of its largest value in any direction."""
        self.tangents[:] = 0
        self.tangents[:, : directions.shape[1]] = directions
        self.state[-self.tangents.size :] = np.repeat(
            np.abs(directions).max(axis=1, initial=0), self.kernel.directions
        )

    def lookout(self, watch: Compiled, is_condition: bool, **values: float) -> Lookout:
        return Lookout(
            watch.addresses[0], watch.program.constants(self.values | values), is_condition
        )

    def advance(
        self,
        times: Array,
        rows: Array,
        most_steps: int,
        lookout: Lookout | None = None,
        since: float = 0.0,
    ) -> tuple[int, int, float]:
        """As `advance` in drivers/stepper.py."""
        search = (*(lookout or _NO_LOOKOUT), since)
        filled, outcome, searched = self._advance(
            self._arguments, search, self.state, times, rows, most_steps
        )
        return filled, outcome, searched
