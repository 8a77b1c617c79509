"""The formulas of a map in which each pixel is an ordinary run, by integrators/stepper.py.

That is for contacts that compiled loops solve. No shader can call those, and their events must be
located to the last bit, and may come many at one instant. The stepper does all that already. So
the measure is only looked at from outside: a watched guard finds its event, and its fields are
updated between steps.
"""

import math

from pendula.algebra.conditions import is_number, margin, nan_if_undecided
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    apply,
    largest,
    substitute,
    total,
    variable,
    where,
)
from pendula.cache.kept import kept
from pendula.codegen.cpu import addresses
from pendula.codegen.program import Program
from pendula.dynamics.derivation import derive
from pendula.dynamics.flow import flow_of
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.rows import state_key
from pendula.dynamics.tangents import Variations
from pendula.integrators.trajectory import (
    CompiledProgram,
    TrajectoryKernel,
    trajectory_kernel,
    watch_routine,
)
from pendula.maps.kernel import BARRED, DIVERGED, DT, ENDED, HAPPENED, STATUS, State
from pendula.maps.measures import Measure
from pendula.model.system import System


@kept
def has_solved_contacts(system: System) -> bool:
    """Say whether compiled loops solve the contacts of a `system`, or its dry friction."""
    equations = derive(system)
    return isinstance(equations, LagrangeEquations) and equations.contact_forces is not None


class RunKernel:
    """What a pixel needs besides the stepper, for a `system` and a `measure`.

    Attributes:
        trajectory: The stepper's routines. Without tangents they are those of every run.
        tangents: The variables for the stepper's tangents, in order, if the measure has any.
        fields: The measure's own fields, with their values in terms of the starting state. They
            begin with the tangents.
        stop: Watches for anything that stops a pixel before the map's time, if anything can.
        causes: Each watches for one of those things, by the status that it gives.
        last_cause: The status of a pixel that was stopped by none of the `causes`.
        update: Reads the state without its sizes, and then the fields. It gives the new fields,
            and then the size of each tangent. It is None if the fields never change.
        result: A pixel's number, as `MapKernel.result` gives it, from its STATUS, its last state
            and its fields.
    """

    def __init__(self, system: System, measure: Measure) -> None:
        flow = flow_of(system)
        self.measure = measure
        self.tangents: list[Node] = []
        self.fields = {x: first for x, first in measure.fields.items() if x not in flow.state}
        if measure.has_tangents:
            variations = Variations(flow)
            row = {state_key(part): part for part in flow.state}
            self.trajectory = TrajectoryKernel(flow, row, variations, directions=1)
            self.tangents = list(variations.rhs)
            self.fields = dict.fromkeys(self.tangents, ZERO) | self.fields
            if system.is_constrained:
                self.fields |= self._on_constraints(variations)
        else:
            self.trajectory = trajectory_kernel(system)

        guards = self._guards()
        self.stop: CompiledProgram | None = None
        if guards:
            # Where a condition has no answer, its margin is NaN.
            margins = largest(guards[status] for status in guards if status != DIVERGED)
            first_met = where(guards.get(DIVERGED, ZERO) > 0, 1, margins)
            self.stop = watch_routine(self.trajectory, first_met)
        *others, self.last_cause = guards or [ENDED]
        self.causes = {status: watch_routine(self.trajectory, guards[status]) for status in others}
        self.update = self._compile_update()
        self.result = self._result()

    @property
    def lines(self) -> int:
        """How many operations all the stepper's routines have, as a measure of a step's cost."""
        return sum(len(routine.lines) for routine in self.trajectory.program.routines.values())

    @property
    def recipe(self) -> tuple[object, ...]:
        """The generated code that decides a pixel's bits."""
        return (self.trajectory.program.routines,)

    def _on_constraints(self, variations: Variations) -> State:
        """Give the first tangent, made to keep the constraints. It is 0 if none can."""
        projected = self.fields | substitute(variations.projected, self.fields)
        normalised = self.measure.normalised(projected)
        return {x: where(is_number(value), value, 0) for x, value in normalised.items()}

    def _guards(self) -> dict[int, Node]:
        """Give what rises above zero when a pixel must stop, by the status that it then has."""
        given = {HAPPENED: self.measure.event, ENDED: self.measure.until}
        conditions = {status: condition for status, condition in given.items() if condition}
        conditions = self.trajectory.flow.with_true_multipliers(conditions)
        guards = {status: margin(condition) for status, condition in conditions.items()}
        witness = total(map(nan_if_undecided, conditions.values()))
        if witness is ZERO:
            return guards
        return {DIVERGED: where(is_number(witness), -1, 1), **guards}

    def _compile_update(self) -> CompiledProgram | None:
        """Compile the routine that updates the fields after a step, if any of them change."""
        trajectory = self.trajectory
        # A tangent's own variable is its field, which is as it was before the step.
        stepped = {part: part for part in trajectory.flow.state}
        stepped |= {tangent: variable(f"{tangent.name} 0") for tangent in self.tangents}
        updated = trajectory.flow.with_true_multipliers(self.measure.update(stepped))
        if not updated:
            return None
        sizes = substitute(self.measure.sizes, updated)
        outputs = [updated.get(field, field) for field in self.fields]
        outputs += [sizes.get(tangent, ONE) for tangent in self.tangents]
        state = map(variable, trajectory.names[: -trajectory.count])
        program = Program([*state, *self.fields], {"update": outputs})
        (address,) = addresses(program)
        return CompiledProgram(program, {"update": address})

    def _result(self) -> Node:
        measure = self.measure
        (value,) = self.trajectory.flow.with_true_multipliers({0: measure.value}).values()
        result = value
        if measure.event:
            result = where(apply("equal", STATUS, HAPPENED), TIME / DT, math.nan)
        if measure.pending:
            result = where(measure.pending, math.nan, result)
        is_sound = apply("within", value, math.inf) & (STATUS < DIVERGED)
        result = where(is_sound, result, -math.inf)
        return where(apply("equal", STATUS, BARRED), math.inf, result)


run_kernel = kept(RunKernel)
