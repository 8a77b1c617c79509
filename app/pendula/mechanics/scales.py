"""A system's own time and sizes, found from its equations and its start alone, so that units do not matter."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, evaluate, rewritten, stacked, substitute, variable, walk
from pendula.algebra.magnitude import is_typical, magnitude, typical
from pendula.mechanics.derivation import derive
from pendula.mechanics.equations import TIME
from pendula.mechanics.haste import haste
from pendula.mechanics.switches import Switches
from pendula.mechanics.system import System

Array = NDArray[np.float64]

NOISE = 1e-3  # of a value or a term: as a size, the default tolerance then asks for no more than its rounding
EVERYDAY_TIMES = 1e-3, 30.0  # s
_SEARCH = 10 ** np.concatenate([np.arange(-40, -3), np.arange(-3, 3, 1 / 8), np.arange(3, 41)])
_PROBES = 24


class Scales(NamedTuple):
    time: float  # in which the motion changes markedly: one over the frequency, for an oscillator
    sizes: dict[str, float]  # how far each variable moves in that time; 0 if nothing can move it
    energy: float  # below which a change is lost among the energy's own terms
    typical: dict[str, float]  # the parameters that `magnitude` needs

    @property
    def tempo(self) -> float:
        """The simulated seconds that stand for one in everyday life: exactly 1, unless the system is far from that."""
        return 1.0 if EVERYDAY_TIMES[0] <= self.time <= EVERYDAY_TIMES[1] else 10.0 ** round(math.log10(2 * self.time))

    def reach(self, name: str) -> float:
        """How far from zero a variable goes."""
        return self.typical[typical(name).name]

    def unit(self, name: str) -> float:
        """A round number of about that size: exactly 1, unless it is far from that."""
        size = self.reach(name)
        return 1.0 if size == 0 or 1e-2 <= size <= 1e2 else 10.0 ** round(math.log10(size))


class Local(NamedTuple):
    """The equations at some states, which lie along the first axis."""

    slopes: Array
    jacobian: Array
    haste: Array

    @property
    def rate(self) -> Array:
        """The fastest rate of change, in 1/s. Traces of powers give the size of the eigenvalues in any units."""
        square = self.jacobian @ self.jacobian
        traces = [np.abs(each.trace(axis1=1, axis2=2)) for each in (square, square @ square)]
        return np.asarray(np.max([(traces[0] / 2) ** 0.5, (traces[1] / 2) ** 0.25, self.haste], axis=0))


class _Survey:
    def __init__(self, system: System) -> None:
        self.equations = equations = derive(system)
        self.names = [each.name for each in equations.variables]
        slopes, varying = equations.free_slopes, [*equations.variables, TIME]
        self._tangents = {each: variable(f"#tangent {each.name}") for each in slopes}
        self.haste = haste(equations.formulas, {**slopes, TIME: ONE})
        self._local = [*slopes.values(), self.haste, *differential(slopes.values(), self._tangents)]
        switches = Switches(slopes.values(), varying)
        self.modes = [each.mode.name for each in switches.all]
        # With every pulse at its height, since random times would miss it.
        self.in_modes = rewritten(switches.frozen(slopes.values()), varying, {"exp": lambda power: ONE})
        surfaces = [each.plain for each in switches.all]
        self.surfaces = [*surfaces, *differential(surfaces, {**slopes, TIME: ONE})]
        self.energy = magnitude(equations.energy)
        self.start = substitute(equations.start, {TIME: TIME * 0})
        self.inputs = [
            each.name
            for each in walk([*self._local, equations.energy, *equations.drawn.values()])
            if each.op == "input"
        ]

    def started(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values with the state at the start. Creases are sharp unless the values round them."""
        sharp = dict.fromkeys([*self.inputs, "t"], 0.0) | dict(values)
        return sharp | {
            name.name: each for name, each in zip(self.start, evaluate(self.start.values(), sharp), strict=True)
        }

    def local(self, point: Mapping[str, Any], count: int) -> Local:
        size = len(self.names)
        directions = {each.name: row for each, row in zip(self._tangents.values(), np.eye(size), strict=True)}
        columns = {name: np.reshape(each, (-1, 1)) for name, each in point.items() if np.ndim(each)}
        found = stacked(self._local, {**point, **columns, **directions}, (count, size))
        return Local(found[:, 0, :size], found[:, :, size + 1 :].swapaxes(1, 2), found[:, 0, size])


_survey = lru_cache(maxsize=32)(_Survey)


def started(system: System, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values, with the time and the state at the start."""
    return _survey(system).started(values)


def at_starts(system: System, values: Mapping[str, Any], count: int) -> Local:
    """For values of which some are arrays of that length."""
    survey = _survey(system)
    return survey.local(survey.started(values), count)


def haste_at_start(system: System, values: Mapping[str, Any], times: Array) -> float:
    """The greatest at these times, with the state held at the start."""
    survey = _survey(system)
    return float(_finite(stacked([survey.haste], survey.started(values) | {"t": times}, times.shape)).max(initial=0))


def scales_of(system: System, values: Mapping[str, float]) -> Scales:
    return _scales(system, tuple(item for item in values.items() if not is_typical(variable(item[0]))))


@lru_cache(maxsize=64)
@np.errstate(all="ignore")
def _scales(system: System, values: tuple[tuple[str, float], ...]) -> Scales:
    survey = _survey(system)
    point = survey.started(dict(values))
    start, here = np.array([point[name] for name in survey.names]), Local(*map(_finite, survey.local(point, 1)))
    slopes, jacobian = here.slopes[0], here.jacobian[0]
    bends = jacobian @ slopes

    def ahead(times: Array) -> Local:
        """Along the parabola that the motion begins with."""
        states = start + np.outer(times, slopes) + np.outer(times**2 / 2, bends)
        return survey.local(point | dict(zip(survey.names, states.T, strict=True)) | {"t": times}, len(times))

    time, there = _finite(1 / here.rate)[0], here
    if not (time and (there := ahead(np.array([time]))).rate[0] * time < 4):
        surfaces, rates = np.split(stacked(survey.surfaces, point), 2)
        spans = [start / slopes, np.abs(start / bends) ** 0.5, slopes / bends, surfaces / rates]
        guess = time or np.abs(_finite(np.concatenate(spans))).max() or 1.0
        time = _first_turn(guess * _SEARCH, ahead(guess * _SEARCH).rate) or guess
        there = ahead(np.array([time]))

    moves = time * np.abs([slopes, time / 2 * bends, _finite(there.slopes[0])]).max(axis=0)
    sizes = _finite(np.max([moves, NOISE * np.abs(start)], axis=0))
    sizes = _filled(survey, point, time, sizes)
    reach = dict(zip(survey.names, (np.abs(start) + sizes if sizes.any() else 1 + sizes).tolist(), strict=True))
    typicals = {typical(name).name: abs(float(each)) for name, each in (point | reach | {"t": time}).items()}
    energy = 1e-6 * float(_finite(stacked([survey.energy], typicals))[0])
    return Scales(float(time), dict(zip(survey.names, sizes.tolist(), strict=True)), energy, typicals)


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)


def _first_turn(times: Array, rates: Array) -> float:
    """The first time that is as long as one over the rate by then, or 0 if there is none."""
    turns = np.maximum.accumulate(np.where(np.isnan(rates), np.inf, rates)) * times
    index = int(np.argmax(turns >= 1))
    if index == 0 or not 0 < turns[index - 1] < turns[index] < np.inf:
        return float(times[index - 1]) if index else 0.0
    return math.exp(np.interp(0, np.log(turns[index - 1 : index + 1]), np.log(times[index - 1 : index + 1])))


def _filled(survey: _Survey, point: Mapping[str, Any], time: float, sizes: Array) -> Array:
    """Raised above the rounding in each slope. What is still gets a size from what could later move it."""
    random = np.random.default_rng(0)
    while True:
        spreads = zip(survey.names, sizes, strict=True)
        probes = {**point, **{name: point[name] + size * random.uniform(-1, 1, _PROBES) for name, size in spreads}}
        probes["t"] = time * random.uniform(0, 4, _PROBES)
        if sizes.all():
            break
        modes = {name: random.choice([-1.0, 1.0], _PROBES) for name in survey.modes}
        moves = 0.1 * time * np.abs(_finite(stacked(survey.in_modes, probes | modes, (_PROBES,)))).max(axis=0)
        if not moves[sizes == 0].any():
            break
        sizes = np.where(sizes > 0, sizes, moves)
    last_places = 1 + 2.0**-52 * random.choice([-1, 1], (len(sizes), _PROBES)) * np.array([0, 1])[:, None, None]
    both = {name: probes[name] * last_places[:, i] for i, name in enumerate(survey.names)}
    slopes = _finite(stacked(survey.equations.free_slopes.values(), probes | both, (2, _PROBES)))
    return np.asarray(np.maximum(sizes, NOISE * time * np.abs(slopes[1] - slopes[0]).mean(axis=0) / 2.0**-52))
