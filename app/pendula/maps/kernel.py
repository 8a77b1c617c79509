"""The one program behind a map on either back end: a pixel's start, its step with the measure, and its result."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, reduce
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
from pendula.codegen.program import Program, Rules
from pendula.codegen.trig import REAL
from pendula.dynamics.constraints.map_starts import map_starts_of
from pendula.dynamics.equations import EXPECTED_ENERGY
from pendula.dynamics.events.base import SLACK
from pendula.dynamics.flow import Flow
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.scales import Scales
from pendula.dynamics.tangents import Variations
from pendula.integrators.methods import Tableau
from pendula.integrators.trajectory import size_name
from pendula.maps.measures import Measure

Array = NDArray[np.float64]
State = dict[Node, Node]

STATUS, STEPS = variable("#status"), variable("#steps")
DT, TARGET = (
    variable("#dt"),
    variable("#target"),
)  # the map's step, and the count of steps at which pixels pause
LARGEST = variable("#largest")  # a state beyond this has diverged

# A pixel takes quick steps until it turns too fast for them, and careful steps from then on.
QUICK, CAREFUL, HAPPENED, ENDED, DIVERGED, BARRED = range(
    6
)  # the last has too little energy, or no start


def scale_values(scales: Scales) -> dict[str, float]:
    """What a kernel needs to know of its system's sizes."""
    sizes = {size_name(name): size for name, size in scales.sizes.items()}
    return (
        scales.typical
        | sizes
        | {LARGEST.name: 1e15 * max(scales.units[name] for name in scales.sizes)}
    )


class Task(NamedTuple):
    """All the numbers that a back end needs, in its precision. Pixels are numbered along the rows of x."""

    x: NDArray[Any]
    y: NDArray[Any]
    start_constants: NDArray[Any]
    step_constants: NDArray[Any]


class Code(NamedTuple):
    starts: Program  # "start", from a place on the two axes to a record, after any "turn"s of mechanics/starts.py
    steps: Program  # "quick", "careful" and "result", from a record. The first constant is TARGET.
    precision: str

    def task(self, x: Array, y: Array, values: Mapping[str, float]) -> Task:
        numbers = x, y, self.starts.constants(values), self.steps.constants(values)
        with np.errstate(over="ignore"):
            return Task(*(each.astype(REAL[self.precision]) for each in numbers))


class MapKernel:
    """`start`, `quick` and `careful` give each field of a pixel's record; `result` reads the record.

    The parameters in `zeros` must stay zero: their terms are left out of the slopes.
    """

    is_adaptive: bool
    first_status = CAREFUL
    start: State
    quick: State
    careful: State
    value: Node  # the measure's; or an event's time, in units of DT

    def __init__(
        self,
        flow: Flow,
        measure: Measure,
        axes: tuple[str, str],
        precision: str,
        zeros: frozenset[str],
    ) -> None:
        self.flow, self.equations, self.measure, self.precision = (
            flow,
            flow.equations,
            measure,
            precision,
        )
        self.starts = map_starts_of(self.equations.system, axes)
        self.axes = self.starts.axes
        self._event, self._measured = flow.observed(
            {0: measure.event or ZERO, 1: measure.value}
        ).values()
        slopes, self._settled = dict(flow.slopes), dict(flow.settled)
        if EXPECTED_ENERGY not in measure.fields:
            del slopes[EXPECTED_ENERGY], self._settled[EXPECTED_ENERGY]
        # Closed contacts need no projection of their own, since settling puts them right.
        is_tied = self.equations.system.is_tied
        self._projected = dict(self.equations.projected) if is_tied else {}
        if measure.has_tangents:
            variations = Variations(flow)
            self._projected |= variations.projected if is_tied else {}
            slopes, self._settled = slopes | variations.slopes, self._settled | variations.settled
        self._slopes = substitute(slopes, {variable(name): ZERO for name in zeros})

    @property
    def fields(self) -> list[Node]:
        return list(self.start)

    def _started(self, slack: Node, is_barred: Callable[[State, Node], Node], own: State) -> State:
        """The record at t = 0, with the kernel's own fields."""
        start = substitute(self.flow.start, self.starts.moved) | {TIME: ZERO}
        start |= substitute(self.flow.settled, start | {SLACK: slack})
        start = substitute(start, {TIME: ZERO})
        barred = is_barred(start, self.measure.barrier) if self.measure.barrier else ZERO
        record = {
            STATUS: where(barred | ~self.starts.exists, BARRED, self.first_status),
            STEPS: ZERO,
            **own,
        }
        fields = substitute(self.measure.fields, start)
        if tangents := {name: each for name, each in self._projected.items() if name in fields}:
            fields |= self.measure.normalised(fields | substitute(tangents, start | fields))
        record |= {name: start.get(name, ZERO) for name in self._settled} | fields
        return record | {each: each for each in self.axes if each.name not in self.equations.shown}

    def _stages(
        self,
        tableau: Tableau,
        now: Node,
        h: Node,
        known: Callable[[State, float], State] = lambda moves, share: {},
    ) -> list[State]:
        """The slopes at each stage of an explicit step. `known` may give parts of a stage more cheaply."""
        stages: list[State] = []
        for weights in tableau.stages:
            moves, share = self._moves(weights, stages, h), math.fsum(weights)
            there = {name: name + move for name, move in moves.items()} | {TIME: now + share * h}
            stages.append(substitute(self._slopes, there | (known(moves, share) if share else {})))
        return stages

    def _moves(self, weights: Sequence[float], stages: Sequence[State], h: Node) -> State:
        """h times the weighted slopes. Equal weights share one product."""
        groups = {
            each: [stage for stage, weight in zip(stages, weights, strict=False) if weight == each]
            for each in weights
            if each
        }
        first = next(iter(groups), 0.0)
        return {
            name: (first * h)
            * total(
                weight / first * total(each[name] for each in group)
                for weight, group in groups.items()
            )
            for name in self._slopes
        }

    def _is_in_domain(self, stepped: State) -> Node:
        """Of the energy and the measure's condition. Slopes alone would not tell: a logarithm's stay finite."""
        inside = is_number(nan_if_undecided(self._event))
        for each in walk(self.equations.formulas[: self.equations.has_energy]):
            if each.op == "log":
                inside &= each.args[0] > 0
            elif each.op == "atanh":
                inside &= abs(each.args[0]) < 1
        return substituted(inside, stepped)

    def _is_bounded(self, stepped: State) -> Node:
        return apply("within", total(abs(stepped[each]) for each in self.flow.variables), LARGEST)

    def _without_contacts(self, record: State, stepped: State) -> tuple[State, Node]:
        """The record as it is while no contact acts, and whether one does, in a step that ends at `stepped`."""
        assert self.flow.contacts
        contacts, modes = self.flow.contacts, self.equations.contact_modes
        apart = dict.fromkeys(modes, ZERO)
        causes = [*contacts.causes, *(guard > 0 for guard in contacts.guards)]
        causes = [*substitute(substitute(dict(enumerate(causes)), stepped), apart).values()]
        is_touched = reduce(Node.__or__, causes, largest(modes) > 0)
        return substitute(substitute(record, apart), dict.fromkeys(causes, ZERO)), is_touched

    def _on_constraints(self, stepped: State) -> State:
        return stepped | substitute(self._projected, stepped)

    def _after_events(self, stepped: State, slack: Node) -> State:
        """From the state at a step's end, time included."""
        settled = stepped | substitute(self._settled, stepped | {SLACK: slack})
        return settled | dict(self.measure.update(settled))

    @cached_property
    def result(self) -> Node:
        finite = apply("within", total(map(abs, [*self._slopes, self.value])), math.inf)
        value = (
            where(apply("equal", STATUS, HAPPENED), self.value, math.nan)
            if self.measure.event
            else self.value
        )
        value = where(self.measure.pending, math.nan, value) if self.measure.pending else value
        value = where(finite & (STATUS < DIVERGED), value, -math.inf)
        can_be_barred = self.measure.barrier or self.starts.exists is not ONE
        return where(apply("equal", STATUS, BARRED), math.inf, value) if can_be_barred else value

    def spelled(self, rules: Rules, in_lanes: bool) -> Code:
        """As programs, by a back end's own rules.

        In vector lanes, a step must itself leave alone a pixel that has another status or has reached TARGET.
        """

        def step(record: State, status: int) -> Iterable[Node]:
            due = apply("equal", STATUS, status) & (STEPS < TARGET) if in_lanes else ONE
            return [_only_if(due, new, old) for old, new in record.items()]

        steps = {
            "quick": [*step(self.quick, QUICK)],
            "careful": [*step(self.careful, CAREFUL)],
            "result": [self.result],
        }
        starts = {"start": [*self.start.values()]}
        if self.starts.turn:
            starts["turn"] = [*self.axes, *self.starts.turn.values()]
        return Code(
            Program([*self.axes, *self.starts.fields], starts, self.precision, rules),
            Program(self.fields, steps, self.precision, rules, [TARGET]),
            self.precision,
        )

    @cached_property
    def code(self) -> Code:
        return self.spelled({}, in_lanes=True)

    @property
    def lines(self) -> int:
        """A measure of a step's cost."""
        return len(self.code.steps.routines["careful"].lines)


def _only_if(due: Node, new: Node, old: Node) -> Node:
    is_choice = new.op == "where" and new.args[2] is old  # and then one choice can do for both
    return where(due & new.args[0], new.args[1], old) if is_choice else where(due, new, old)
