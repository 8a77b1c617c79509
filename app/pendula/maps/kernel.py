"""The one program behind a map on either back end: a pixel's start, its step, and its result.

Each pixel has a *record*: its status, its count of steps, its state, and any fields of the
measure's. Neither lanes nor shaders branch, so every choice is a `where` on the graph.

A step has two forms. The *careful* one handles everything. The *quick* one leaves out what is rare,
and a pixel that meets any of that takes careful steps from then on. fixed.py and adaptive.py write
the steps, and this module has what they share.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.conditions import is_number, nan_if_undecided
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    apply,
    largest,
    substitute,
    substituted,
    total,
    variable,
    walk,
    where,
)
from pendula.algebra.magnitude import SLACK
from pendula.cache.kept import call_by_disk
from pendula.codegen.program import FLOAT_TYPES, Program, Rules, substitute_all
from pendula.dynamics.constraints.map_starts import AxisFollowers, map_starts_of
from pendula.dynamics.equations import EXPECTED_ENERGY
from pendula.dynamics.flow import Flow
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.scales import Scales
from pendula.dynamics.tangents import Variations
from pendula.integrators.methods import Tableau
from pendula.integrators.state import size_name
from pendula.maps.measures import Measure

Array = NDArray[np.float64]
State = dict[Node, Node]  # a formula for each of some variables

# The first two fields of every record.
STATUS = variable("#status")  # one of those below
STEPS = variable("#steps")  # taken so far, or attempts at them if they are adaptive

# Constants, whose values the plan gives.
DT = variable("#dt")  # s: the fixed step, or the unit in which an adaptive map counts its time
TARGET = variable("#target")  # the count of steps at which pixels pause
LARGEST = variable("#largest")  # a state beyond this has diverged

# A pixel's status. shaders/map.wgsl and cpu_driver.py rely on the first two being those that run.
QUICK = 0
CAREFUL = 1
HAPPENED = 2  # the measure's event
ENDED = 3  # an adaptive pixel has reached the map's time
DIVERGED = 4
BARRED = 5  # it has too little energy for the event, or no start

DIVERGED_SIZE = 1e15  # times the largest of the system's units


def scale_values(scales: Scales) -> dict[str, float]:
    """Give the values by which a kernel knows its system's `scales`."""
    sizes = {size_name(name): size for name, size in scales.sizes.items()}
    largest_unit = max(scales.units[name] for name in scales.sizes)
    return scales.typical | sizes | {LARGEST.name: DIVERGED_SIZE * largest_unit}


class MapInputs(NamedTuple):
    """All the numbers that a back end needs, in its precision.

    Attributes:
        x: Each column's place on the horizontal axis. Pixels are numbered along the rows.
        y: Each row's place on the vertical axis.
        start_constants: Those of `MapPrograms.starts`.
        step_constants: Those of `MapPrograms.steps`.
    """

    x: NDArray[Any]
    y: NDArray[Any]
    start_constants: NDArray[Any]
    step_constants: NDArray[Any]


class MapPrograms(NamedTuple):
    """A kernel, as programs for one back end.

    Attributes:
        starts: Reads a place on the two axes, and then the fields of its assembly. "assemble", if
            there is one, is an iteration towards the constraints. "start" gives the record.
        steps: Reads a record. "quick" and "careful" give the next, and "result" the pixel's number.
            The first constant is TARGET.
        precision: "f32" or "f64".
    """

    starts: Program
    steps: Program
    precision: str

    def inputs(self, x: Array, y: Array, values: Mapping[str, float]) -> MapInputs:
        """Give the inputs for columns at `x` and rows at `y`, from the kernel's `values`."""
        arrays = (x, y, self.starts.constants(values), self.steps.constants(values))
        with np.errstate(over="ignore"):
            return MapInputs(*(array.astype(FLOAT_TYPES[self.precision]) for array in arrays))


class MapKernel:
    """The formulas that a pixel runs. A subclass sets the first six attributes.

    Args:
        flow: The system's flow.
        measure: What a pixel holds.
        axes: The names of the values that vary across and up.
        precision: "f32" or "f64".
        zeros: Parameters that must stay zero, since their terms are left out of the derivatives.
        followers: The values that follow the axes.

    Attributes:
        is_adaptive: Whether each pixel chooses its own steps.
        first_status: QUICK, or CAREFUL if there is no quick step.
        start: Each field of the record at t = 0.
        quick: Each field after a quick step.
        careful: Each field after a careful step.
        value: The measure's value, or its event's time in units of DT.
        starts: How a place on the axes is assembled into a start.
        axes: The two axes' variables.
    """

    is_adaptive: bool
    first_status: int
    start: State
    quick: State
    careful: State
    value: Node

    def __init__(
        self,
        flow: Flow,
        measure: Measure,
        axes: tuple[str, str],
        precision: str,
        zeros: frozenset[str],
        followers: AxisFollowers,
    ) -> None:
        """Gather the formulas that every step needs: derivatives, events and projection.

        `_settled` is the state after the events that are due, and `_projected` the state moved
        towards the constraints. The expected energy is integrated only if the measure needs it.
        """
        self.flow = flow
        self.equations = flow.equations
        self.measure = measure
        self.precision = precision
        self.starts = map_starts_of(self.equations.system, axes, followers)
        self.axes = self.starts.axes
        observed = flow.with_true_multipliers(
            {"event": measure.event or ZERO, "value": measure.value}
        )
        self._event = observed["event"]
        self._measured = observed["value"]

        derivatives = dict(flow.rhs)
        self._settled = dict(flow.settled_on_time())
        if EXPECTED_ENERGY not in measure.fields:
            del derivatives[EXPECTED_ENERGY]
            del self._settled[EXPECTED_ENERGY]
        # Closed contacts need no projection of their own, since settling puts them right.
        has_constraints = self.equations.system.is_constrained
        self._projected = dict(self.equations.projected) if has_constraints else {}
        if measure.has_tangents:
            variations = Variations(flow)
            derivatives |= variations.rhs
            self._settled |= variations.settled
            if has_constraints:
                self._projected |= variations.projected
        self._derivatives = substitute(derivatives, {variable(name): ZERO for name in zeros})

    @property
    def fields(self) -> list[Node]:
        """The variables of a record, in order."""
        return list(self.start)

    # For subclasses to build their start and steps from

    def _first_record(
        self, slack: Node, is_barred: Callable[[State, Node], Node], own_fields: State
    ) -> State:
        """Give the record at t = 0.

        A record is a pixel's status, its count of steps, its state and the measure's fields. Its
        start is the experiment's, moved to the pixel's place, after any events that are due at
        once.

        Args:
            slack: An event that is due within this time acts at once.
            is_barred: Says from a start and the measure's barrier whether to take no steps.
            own_fields: The subclass's fields, with their first values.
        """
        start = substitute(self.flow.start, self.starts.moved) | {TIME: ZERO}
        start |= substitute(self.flow.settled, start | {SLACK: slack})
        start = substitute(start, {TIME: ZERO})

        barred = is_barred(start, self.measure.barrier) if self.measure.barrier else ZERO
        status = where(barred | ~self.starts.exists, BARRED, self.first_status)
        record = {STATUS: status, STEPS: ZERO, **own_fields}
        record |= {name: start.get(name, ZERO) for name in self._settled}
        record |= self._first_measure_fields(start)
        # A parameter that is an axis, or follows one, differs between pixels. So it is a field too.
        varied = {axis: axis for axis in self.axes} | self.starts.followed
        parameters = {x: new for x, new in varied.items() if x.name not in self.equations.shown}
        record = substitute(record, parameters)
        return record | {x: new for x, new in parameters.items() if x not in record}

    def _first_measure_fields(self, start: State) -> State:
        """Give the measure's fields at a start. A tangent must keep the constraints too."""
        fields = substitute(self.measure.fields, start)
        projections = {name: new for name, new in self._projected.items() if name in fields}
        if projections:
            projected = fields | substitute(projections, start | fields)
            fields |= self.measure.normalised(projected)
        return fields

    def _unchanged_record(self) -> State:
        return {field: field for field in self.fields}

    def _record_if(self, condition: Node, new: State) -> State:
        """Give a record with the new values where the condition holds, and otherwise the old."""
        return {field: where(condition, new.get(field, field), field) for field in self.fields}

    def _stages(
        self,
        tableau: Tableau,
        now: Node,
        h: Node,
        shortcuts: Callable[[State, float], State] | None = None,
    ) -> list[State]:
        """Give the derivatives at each stage of an explicit step of length h.

        `shortcuts` may give cheaper formulas for parts of a stage. It is told the stage's changes
        from the step's start, and its fraction of the step.
        """
        stages: list[State] = []
        for weights in tableau.stages:
            changes = self._changes(weights, stages, h)
            fraction = math.fsum(weights)
            state = moved_by(changes, now + fraction * h)
            if shortcuts and fraction:
                state |= shortcuts(changes, fraction)
            stages.append(substitute(self._derivatives, state))
        return stages

    def _changes(self, weights: Sequence[float], stages: Sequence[State], h: Node) -> State:
        """Give h Σ weightⱼ kⱼ for each variable, with as few products as can be.

        Stages of equal weight are summed first, and the first weight is taken out as a factor.
        """
        stages_by_weight: dict[float, list[State]] = {}
        for stage, weight in zip(stages, weights, strict=False):
            if weight:
                stages_by_weight.setdefault(weight, []).append(stage)
        factor = next(iter(stages_by_weight), 0.0)
        changes = {}
        for name in self._derivatives:
            terms = [
                weight / factor * total(stage[name] for stage in group)
                for weight, group in stages_by_weight.items()
            ]
            changes[name] = (factor * h) * total(terms)
        return changes

    def _on_constraints(self, stepped: State) -> State:
        return stepped | substitute(self._projected, stepped)

    def _after_events(self, stepped: State, slack: Node) -> State:
        """Let the events that are due act at a step's end, and update the measure's fields.

        `stepped` is the state there. An event counts as due if it is within `slack` seconds.
        """
        settled = stepped | substitute(self._settled, stepped | {SLACK: slack})
        return settled | dict(self.measure.update(settled))

    def _is_in_domain(self, stepped: State) -> Node:
        """Say whether the energy and the measure's condition have values at a step's end.

        The derivatives alone would not tell: those of a logarithm stay finite outside its domain.
        """
        is_inside = is_number(nan_if_undecided(self._event))
        # The first formula is the Lagrangian or the Hamiltonian.
        energies = self.equations.formulas[:1] if self.equations.has_energy else []
        for part in walk(energies):
            if part.op == "log":
                is_inside &= part.args[0] > 0
            elif part.op == "atanh":
                is_inside &= abs(part.args[0]) < 1
        return substituted(is_inside, stepped)

    def _is_bounded(self, stepped: State) -> Node:
        return apply("within", total(abs(stepped[name]) for name in self.flow.variables), LARGEST)

    @property
    def _open_contacts(self) -> State:
        """The replacements which say that every contact is open."""
        return dict.fromkeys(self.equations.contact_modes, ZERO)

    def _without_contacts(self, record: State, stepped: State) -> tuple[State, Node]:
        """Simplify a new record for a step in which no contact acts.

        Returns:
            That record, and whether a contact does act in the step that ends at `stepped`.
        """
        contacts = self.flow.contacts
        assert contacts
        # A contact acts only if it is already closed, or if one of these conditions holds.
        causes = [*contacts.causes, *(guard > 0 for guard in contacts.guards)]
        causes = substitute_all(substitute_all(causes, stepped), self._open_contacts)
        is_touched = largest(self.equations.contact_modes) > 0
        for cause in causes:
            is_touched |= cause
        record = substitute(record, self._open_contacts)
        return substitute(record, dict.fromkeys(causes, ZERO)), is_touched

    # For the back ends

    @cached_property
    def result(self) -> Node:
        """A pixel's number: its value, NaN for not yet, −inf if it diverged or +inf if barred."""
        measure = self.measure
        result = self.value
        if measure.event:
            result = where(apply("equal", STATUS, HAPPENED), result, math.nan)
        # This condition says that what is timed is not yet over, as when still off target.
        if measure.pending:
            result = where(measure.pending, math.nan, result)
        is_finite = apply("within", total(map(abs, [*self._derivatives, self.value])), math.inf)
        result = where(is_finite & (STATUS < DIVERGED), result, -math.inf)
        if measure.barrier or self.starts.exists is not ONE:
            result = where(apply("equal", STATUS, BARRED), math.inf, result)
        return result

    def programs(self, rules: Rules, in_lanes: bool) -> MapPrograms:
        """Write the kernel as programs for a back end.

        Args:
            rules: The back end's own spellings of operations.
            in_lanes: Whether a step runs on a whole vector of pixels. It must then leave alone
                those that have another status, or have reached TARGET.
        """

        def step(record: State, status: int) -> list[Node]:
            is_due = apply("equal", STATUS, status) & (STEPS < TARGET) if in_lanes else ONE
            return [_only_if(is_due, new, old) for old, new in record.items()]

        steps = {
            "quick": step(self.quick, QUICK),
            "careful": step(self.careful, CAREFUL),
            "result": [self.result],
        }
        starts = {"start": list(self.start.values())}
        if self.starts.iteration:
            starts["assemble"] = [*self.axes, *self.starts.iteration.values()]
        return MapPrograms(
            Program([*self.axes, *self.starts.fields], starts, self.precision, rules),
            Program(self.fields, steps, self.precision, rules, first_constants=[TARGET]),
            self.precision,
        )

    @cached_property
    def code(self) -> MapPrograms:
        """The programs for numba."""
        code: MapPrograms = call_by_disk(MapKernel.programs, self, {}, in_lanes=True)
        return code

    @property
    def lines(self) -> int:
        """How many operations a careful step has, as a measure of its cost."""
        return len(self.code.steps.routines["careful"].lines)

    @property
    def recipe(self) -> tuple[object, ...]:
        """The generated code that decides a pixel's bits."""
        return (self.code.starts.routines, self.code.steps.routines)


def moved_by(changes: State, time: Node) -> State:
    """Give the state at a new `time`, in which the variables have had these `changes`."""
    return {name: name + change for name, change in changes.items()} | {TIME: time}


def _only_if(condition: Node, new: Node, old: Node) -> Node:
    """Give where(condition, new, old), as one choice if `new` is itself a choice against `old`."""
    if new.op == "where":
        own_condition, chosen, otherwise = new.args
        if otherwise is old:
            return where(condition & own_condition, chosen, old)
    return where(condition, new, old)
