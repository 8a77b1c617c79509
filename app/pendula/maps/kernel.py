"""The one program behind a map on either back end: a pixel's start, its RK4 step with the measure, and its result."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    apply,
    rewritten,
    substitute,
    substituted,
    total,
    variable,
    walk,
    where,
)
from pendula.kernels.program import Program
from pendula.kernels.trig import REACH, REAL, turned, waves
from pendula.maps.barrier import is_barred
from pendula.maps.measures import Measure, read_measure
from pendula.mechanics.equations import EXPECTED_ENERGY, TIME, derive
from pendula.mechanics.events import Events
from pendula.mechanics.system import System

Array = NDArray[np.float64]

STATUS, STEPS = variable("#status"), variable("#steps")
DT, TARGET = variable("#dt"), variable("#target")  # the step, and the count of steps at which pixels stop

# A pixel takes quick steps until it turns too fast for them, and careful steps from then on.
QUICK, CAREFUL, HAPPENED, DIVERGED, BARRED = range(5)
LARGEST_STATE = 1e15  # its square still fits an f32


class Task(NamedTuple):
    """All the numbers that a back end needs, in its precision. Pixels are numbered along the rows of x."""

    x: NDArray[Any]
    y: NDArray[Any]
    start_constants: NDArray[Any]
    step_constants: NDArray[Any]


class Code(NamedTuple):
    starts: Program  # "start", from a place on the two axes to a record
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

    def __init__(
        self,
        system: System,
        measure: Measure,
        axes: tuple[str, str],
        precision: str,
        zeros: frozenset[str] = frozenset(),
    ) -> None:
        self.equations = equations = derive(system)
        self.measure, self.precision, self.axes = measure, precision, [variable(name) for name in axes]
        self._events = events = Events(equations)

        self._slopes = dict(zip([*equations.q, *equations.v], [*equations.v, *equations.accelerations], strict=True))
        if EXPECTED_ENERGY in measure.fields:
            self._slopes[EXPECTED_ENERGY] = equations.power
        self._slopes = substitute(self._slopes, {variable(name): ZERO for name in zeros})
        used = set(walk(self._slopes.values()))
        self._angles = [each for each in equations.q if {apply("sin", each), apply("cos", each)} & used]
        self.first_status = QUICK if self._angles else CAREFUL

        start = events.memory | equations.start | {TIME: ZERO}
        settled = events.settle(0.5 * DT)
        del settled[EXPECTED_ENERGY]
        start |= substitute(settled, start)
        barred = is_barred(equations, start, measure.barrier, DT, TARGET, precision) if measure.barrier else ZERO
        self.start = {STATUS: where(barred, BARRED, self.first_status), STEPS: ZERO}
        self.start |= {name: start[name] for name in settled} | substitute(measure.fields, start)
        self.start |= {each: each for each in self.axes if each.name not in equations.shown}

        self.fields = list(self.start)
        self.careful = self._step(quick=False)
        self.quick = self._step(quick=True) if self._angles else {each: each for each in self.fields}
        self.value = substituted(TIME if measure.event else measure.value, {TIME: STEPS * DT})
        self.result = self._result()

    def spelled(self, rules: Mapping[str, Callable[..., Node]], in_lanes: bool) -> Code:
        """As programs, with polynomials for sines and cosines, and then a back end's own rules.

        In vector lanes, a step must itself leave alone a pixel that has another status or has reached TARGET.
        """

        def lowered(outputs: Iterable[Node], slots: list[Node]) -> list[Node]:
            outputs = rewritten(outputs, slots, waves(self.precision))
            return rewritten(outputs, slots, rules) if rules else outputs

        def step(record: dict[Node, Node], status: int) -> Iterable[Node]:
            due = apply("equal", STATUS, status) & (STEPS < TARGET) if in_lanes else ONE
            return [_only_if(due, new, old) for old, new in record.items()]

        steps = {"quick": step(self.quick, QUICK), "careful": step(self.careful, CAREFUL), "result": [self.result]}
        return Code(
            Program(self.axes, {"start": lowered(self.start.values(), self.axes)}),
            Program(self.fields, {name: lowered(each, self.fields) for name, each in steps.items()}, [TARGET]),
            self.precision,
        )

    @cached_property
    def code(self) -> Code:
        return self.spelled({}, in_lanes=True)

    @property
    def lines(self) -> int:
        """A measure of a step's cost."""
        return len(self.code.steps.routines["careful"].lines)

    def _rk4(self, quick: bool) -> tuple[dict[Node, Node], Node]:
        """The state one step on, and whether a quick step's turns were all within reach."""
        now, in_reach = STEPS * DT, ONE
        k = [substitute(self._slopes, {TIME: now})]
        for share in (0.5, 0.5, 1.0):
            offsets = {name: share * DT * slope for name, slope in k[-1].items()}
            stage = {name: name + offset for name, offset in offsets.items()} | {TIME: now + share * DT}
            for angle in self._angles if quick else ():
                turn, reach = offsets[angle], share * REACH
                stage[apply("sin", angle)], stage[apply("cos", angle)] = turned(angle, turn, self.precision, reach)
                in_reach &= turn * turn < reach**2
            k.append(substitute(self._slopes, stage))
        return {y: y + DT / 6 * (k[0][y] + 2 * (k[1][y] + k[2][y]) + k[3][y]) for y in self._slopes}, in_reach

    def _step(self, quick: bool) -> dict[Node, Node]:
        stepped, sound = self._rk4(quick)
        later = {TIME: (STEPS + 1) * DT}
        if not quick:  # a pixel that blows up is out of a quick step's reach too, so it always gets here
            sound = apply("within", total(map(abs, stepped.values())), LARGEST_STATE)
        for each in walk([self.equations.lagrangian]):
            if each.op == "log":  # its derivatives stay finite outside its domain
                sound &= substituted(each.args[0], stepped | later) > 0
        stepped |= substitute(self._events.settle(later[TIME] + 0.5 * DT), stepped | later)
        stepped |= {**self.measure.update(stepped), STEPS: STEPS + 1}

        event = substituted(self.measure.event or ZERO, stepped | later)
        status = where(sound, where(event, HAPPENED, STATUS), CAREFUL if quick else DIVERGED)
        return {name: where(sound, stepped.get(name, name), name) for name in self.fields} | {STATUS: status}

    def _result(self) -> Node:
        """An event's time is left in steps, which are exact in either precision."""
        finite = apply("within", total(map(abs, [*self._slopes, self.value])), math.inf)
        value = where(apply("equal", STATUS, HAPPENED), STEPS, math.nan) if self.measure.event else self.value
        value = where(finite & (STATUS < DIVERGED), value, -math.inf)
        return where(apply("equal", STATUS, BARRED), math.inf, value) if self.measure.barrier else value


def _only_if(due: Node, new: Node, old: Node) -> Node:
    is_choice = new.op == "where" and new.args[2] is old  # and then one choice can do for both
    return where(due & new.args[0], new.args[1], old) if is_choice else where(due, new, old)


@lru_cache(maxsize=32)
def measure_of(system: System, text: str, parameters: tuple[str, ...]) -> Measure:
    return read_measure(text, derive(system), parameters)


map_kernel = lru_cache(maxsize=16)(MapKernel)
