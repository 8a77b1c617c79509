"""The one program behind a map on either back end: a pixel's start, and its RK4 step with the measure."""

import math
from collections.abc import Mapping
from functools import lru_cache

from pendula.kernels.program import Program
from pendula.kernels.trig import REACH, turned, with_polynomials
from pendula.maps.measures import Measure, read_measure
from pendula.mechanics.equations import LEDGER, TIME, derive
from pendula.mechanics.events import Events
from pendula.mechanics.graph import ONE, ZERO, Node, apply, node, substitute, substituted, total, variable, walk, where
from pendula.mechanics.system import System

STATUS, STEPS = variable("#status"), variable("#steps")
DT, TARGET = variable("#dt"), variable("#target")  # the step, and the count of steps at which pixels stop

# A pixel takes quick steps until it turns too fast for them, and careful steps from then on.
QUICK, CAREFUL, HAPPENED, DIVERGED = range(4)
LARGEST_STATE = 1e15  # its square still fits an f32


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
        if LEDGER in measure.fields:
            self._slopes[LEDGER] = equations.power
        self._slopes = substitute(self._slopes, {variable(name): ZERO for name in zeros})
        used = set(walk(self._slopes.values()))
        self._angles = [each for each in equations.q if {apply("sin", each), apply("cos", each)} & used]

        start = events.memory | equations.start | {TIME: ZERO}
        settled = events.settle(0.5 * DT)
        del settled[LEDGER]
        start |= substitute(settled, start)
        self.start = {STATUS: node(QUICK if self._angles else CAREFUL), STEPS: ZERO}
        self.start |= {name: start[name] for name in settled} | substitute(measure.fields, start)
        self.start |= {each: each for each in self.axes if each.name not in equations.shown}
        self.start_energy = substituted(equations.energy, start)

        self.fields = list(self.start)
        self.careful = self._step(quick=False)
        self.quick = self._step(quick=True) if self._angles else {each: each for each in self.fields}
        self.value = substituted(TIME if measure.event else measure.value, {TIME: STEPS * DT})
        self.result = self._result()

        steps = {"quick": self.quick, "careful": self.careful}
        self.routines = {name: self._lowered(step) for name, step in steps.items()}
        self.program = Program(self.fields, self.routines)

    def start_routine(self) -> list[Node]:
        """The start, reading the pixel's place on the axes from the first two fields, and nothing else."""
        moved: dict[Node, Node] = {each: variable(f"#start {each.name}") for each in self.fields}
        return self._lowered(substitute(self.start, moved | dict(zip(self.axes, self.fields, strict=False))))

    def _lowered(self, record: Mapping[Node, Node]) -> list[Node]:
        return list(with_polynomials(record, self.fields, self.precision).values())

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

        running = apply("equal", STATUS, QUICK if quick else CAREFUL) & (STEPS < TARGET)
        event = substituted(self.measure.event or ZERO, stepped | later)
        status = where(sound, where(event, HAPPENED, STATUS), CAREFUL if quick else DIVERGED)
        record = {name: where(running & sound, stepped.get(name, name), name) for name in self.fields}
        return record | {STATUS: where(running, status, STATUS)}

    def _result(self) -> Node:
        finite = apply("within", total(map(abs, [*self._slopes, self.value])), math.inf)
        value = where(apply("equal", STATUS, HAPPENED), self.value, math.nan) if self.measure.event else self.value
        return where(finite & (STATUS < DIVERGED), value, -math.inf)


@lru_cache(maxsize=32)
def measure_of(system: System, text: str, parameters: tuple[str, ...]) -> Measure:
    return read_measure(text, derive(system), parameters)


map_kernel = lru_cache(maxsize=16)(MapKernel)
