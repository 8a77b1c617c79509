"""Compiles a system's flow into the routines that the stepper calls.

Each reads a state, as state.py lays it out, and gives:

    derivatives  Those of the moving numbers
    check        The energy error and the other outputs that state.py lists
    observe      A row of the table, and then any tangents
    watch        The guards' feature rate, then the guards, then their rates of change
    settle       The state, without its sizes, after every event that is due has acted
    project      The same, moved towards the constraints by one iteration of Newton's method

A system without events has no `watch` or `settle`, and one without constraints has no `project`.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import ZERO, Node, node, where
from pendula.algebra.magnitude import SLACK
from pendula.cache.kept import kept
from pendula.cache.meanwhile import made_meanwhile
from pendula.codegen.cpu import TangentLayout, addresses
from pendula.codegen.program import Program, substitute_all
from pendula.dynamics.equations import ASK_AT, EXPECTED_ENERGY
from pendula.dynamics.events.base import NEVER, USUAL_SLACK
from pendula.dynamics.flow import Flow, flow_of
from pendula.dynamics.friction.solver import loops_address
from pendula.dynamics.friction.timing import WAS_IMPACT
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.rows import row_of
from pendula.dynamics.tangents import Variations
from pendula.integrators.state import DRIFT, STEP, size_name
from pendula.model.system import System

_OPTIONAL_ROUTINES = ("watch", "settle", "project")
_ROUTINES_WITH_TANGENTS = ("derivatives", "observe", "settle", "project")


class CompiledProgram(NamedTuple):
    """A program, which gives the constants, and the address of each of its routines by name."""

    program: Program
    addresses: dict[str, int]


class TrajectoryKernel:
    """A flow's compiled routines, and the names in the state that they read.

    Args:
        flow: The system's flow.
        row: The formulas that `observe` gives, by name.
        variations: The flow's variational equations, if tangents are to be integrated too.
        directions: How many tangent vectors there are.

    Attributes:
        flow: As given.
        equations: The flow's.
        row: The names in a row.
        directions: As given, but rounded up to whole vectors. Each of the variations' tangents has
            a number for each direction, and these follow the variables in the state.
        names: The name of each number in the state.
        snapshot_names: Those that a snapshot must have.
        first: Where the moving numbers begin in the state.
        count: How many of them there are.
        state_indices: Where the numbers that end a row, which are the flow's state, belong.
        program: The routines' program.
        routines: Each routine's address, or 0 if the system has no need of it.
    """

    def __init__(
        self,
        flow: Flow,
        row: Mapping[str, Node],
        variations: Variations | None = None,
        directions: int = 0,
    ) -> None:
        self.flow = flow
        self.equations = flow.equations
        self.row = list(row)
        self.directions = TangentLayout.padded(directions)
        self._moving = [EXPECTED_ENERGY, *flow.variables]
        self._slots = [TIME, STEP, DRIFT, *flow.memory, *self._moving]
        self._tangents = list(variations.rhs) if variations else []

        tangent_names = []
        for tangent in self._tangents:
            tangent_names += [f"{tangent.name} {index}" for index in range(self.directions)]
        moving_names = [slot.name for slot in self._moving] + tangent_names
        slot_names = [slot.name for slot in self._slots]
        self.names = [*slot_names, *tangent_names, *map(size_name, moving_names)]
        self.snapshot_names = [slot.name for slot in self._slots if slot not in flow.modes]
        self.first = len(self._slots) - len(self._moving)
        self.count = len(moving_names)
        self.state_indices = np.array([self._slots.index(slot) for slot in flow.state])

        compiled = self._compile(self._formulas(row, variations))
        self.program = compiled.program
        self.routines = dict.fromkeys(_OPTIONAL_ROUTINES, 0) | compiled.addresses

    @property
    def tangent_layout(self) -> TangentLayout | None:
        """How its routines' inputs and outputs hold tangents, if they do."""
        if not self._tangents:
            return None
        outputs = dict.fromkeys(_ROUTINES_WITH_TANGENTS, len(self._tangents))
        return TangentLayout(len(self._slots), self.directions, outputs)

    def _formulas(
        self, row: Mapping[str, Node], variations: Variations | None
    ) -> dict[str, list[Node]]:
        """Give the outputs of each routine that the system needs, by the routine's name.

        `row` has the formulas of a table's row, and `variations` those of any tangent vectors.
        "settle" gives the state after the events that are due, and "project" the state moved
        towards the constraints.
        """
        flow = self.flow
        derivatives = dict(flow.rhs)
        settled = dict(flow.settled)
        projected = dict(self.equations.projected)
        if variations:
            derivatives |= variations.rhs
            settled |= variations.settled
            projected |= variations.projected

        routines = {
            "derivatives": [derivatives[slot] for slot in (*self._moving, *self._tangents)],
            "check": self._check_formulas(),
            "observe": [*row.values(), *self._tangents],
        }
        state = [*self._slots, *self._tangents]
        # An event comes when a guard rises above zero, or at a tick: a clock's next sample.
        if flow.guards or flow.next_tick is not node(NEVER):
            routines["watch"] = self._watch_formulas(flow.guards)
            routines["settle"] = [settled.get(slot, slot) for slot in state]
        if projected:
            routines["project"] = [projected.get(slot, slot) for slot in state]
        return routines

    def _check_formulas(self) -> list[Node]:
        """Give the outputs of `check`, in the order of their indices in state.py.

        They are the energy error, the kinetic energy, the time of a clock's next sample, the time
        left until a Python controller must be asked, and one over the longest step that skips no
        brief feature of the equations, such as a pulse. The last two say whether events may bring
        each other on at length, and whether one that the user wrote is firing without end.
        """
        flow = self.flow
        until_asking = node(NEVER)
        if self.equations.system.external:  # it has a Python controller
            until_asking = ASK_AT - (TIME + SLACK)
        energy_error = flow.energy - EXPECTED_ENERGY
        is_chained = WAS_IMPACT > 0 if flow.solved_contacts else ZERO
        is_endless = ZERO
        if flow.triggers:
            is_chained |= flow.triggers.is_due
            is_endless = flow.triggers.is_endless
        return [
            energy_error,
            self.equations.kinetic,
            flow.next_tick,
            until_asking,
            flow.inverse_step_limit,
            where(is_chained, 1, 0),
            where(is_endless, 1, 0),
        ]

    def _watch_formulas(self, guards: Sequence[Node]) -> list[Node]:
        """Give one over the longest step that is safe for the `guards`, then them, then d/dt."""
        return [self.flow.inverse_step_limit_of(guards), *guards, *self.flow.rates(guards)]

    def _compile(self, routines: Mapping[str, Sequence[Node]]) -> CompiledProgram:
        """Compile routines that read the state without its sizes.

        SLACK, the time within which an event counts as now, is given its usual value. A routine
        with tangents has them as its last outputs, with a number for each direction.
        """
        routines = {
            name: substitute_all(outputs, USUAL_SLACK) for name, outputs in routines.items()
        }
        program = Program([*self._slots, *self._tangents], routines)
        found = addresses(program, tangents=self.tangent_layout)
        return CompiledProgram(program, dict(zip(routines, found, strict=True)))

    def compile_watch(self, guard: Node) -> CompiledProgram:
        """Compile a `watch` routine for one more `guard`, which changes nothing when it rises."""
        return self._compile({"watch": self._watch_formulas([guard])})


watch_routine = kept(TrajectoryKernel.compile_watch)


@kept
def trajectory_kernel(system: System) -> TrajectoryKernel:
    """Give the kernel for plain runs of a `system`, with no tangents."""
    with made_meanwhile(loops_address) if system.needs_contact_solver else nullcontext():
        flow = flow_of(system)
        return TrajectoryKernel(flow, row_of(flow))
