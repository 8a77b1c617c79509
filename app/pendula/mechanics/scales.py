"""A system's own time and sizes, found from its equations and its start alone, so that units do not matter."""

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, evaluate, rewritten, stacked, substitute, variable, walk
from pendula.algebra.magnitude import is_typical, magnitude, typical
from pendula.mechanics.derivation import derive
from pendula.mechanics.equations import TIME, Equations
from pendula.mechanics.haste import haste
from pendula.mechanics.switches import Switches
from pendula.mechanics.system import System

Array = NDArray[np.float64]

NOISE = 1e-3  # of a value or a term: as a size, the default tolerance then asks for no more than its rounding
EVERYDAY_TIMES = 1e-3, 30.0  # s
EVERYDAY_SIZES = 3e-3, 1e3
_GLANCES = np.array([1e-12, 1e-9, 1e-6, 1e-4, 1e-2, 1])
_SEARCH = 10 ** np.concatenate([np.arange(-40, -3), np.arange(-3, 3, 1 / 8), np.arange(3, 41)])
_PROBES = 24


class Scales(NamedTuple):
    time: float  # in which the motion changes markedly: one over the frequency, for an oscillator
    sizes: dict[str, float]  # how far each variable moves in that time; 0 if nothing can move it
    units: dict[str, float]  # a round unit for each variable: exactly 1, unless its size is far from that
    energy: float  # below which a change is lost among the energy's own terms
    typical: dict[str, float]  # the parameters that `magnitude` needs

    @property
    def tempo(self) -> float:
        """The simulated seconds that stand for one in everyday life: exactly 1, unless the system is far from that."""
        return _tempo(self.time)

    @property
    def is_everyday(self) -> bool:
        return {self.tempo, *self.units.values()} == {1}

    def reach(self, name: str) -> float:
        """How far from zero a variable goes."""
        return self.typical[typical(name).name]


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
        self._radii = [each.name for each in walk([*equations.formulas, *equations.drawn.values()]) if is_typical(each)]

    def started(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values with the state at the start. Creases are sharp unless the values round them."""
        sharp = dict.fromkeys([*self._radii, "t"], 0.0) | dict(values)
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

    # Usually the rate at the start holds. It may be nothing but rounding, or something quicker may lie on the way.
    time = _finite(1 / here.rate)[0]
    there = ahead(time * _GLANCES)
    turns = there.rate * time * _GLANCES
    if not ((turns[:-1] < 1).all() and 0.1 < turns[-1] < 4):
        surfaces, rates = np.split(stacked(survey.surfaces, point), 2)
        spans = [start / slopes, np.abs(start / bends) ** 0.5, slopes / bends, surfaces / rates, [time]]
        known = np.sort([each for each in np.abs(_finite(np.concatenate(spans))) if each] or [1.0])
        time = known[(len(known) - 1) // 2]
        for _ in range(2):  # the search is finest near its middle
            time = _first_turn(time * _SEARCH, ahead(time * _SEARCH).rate) or time
        there = ahead(np.array([time]))

    moves = time * np.abs([slopes, time / 2 * bends, _finite(there.slopes[-1])]).max(axis=0)
    sizes = _filled(survey, point, time, _finite(np.maximum(moves, NOISE * np.abs(start))), jacobian)
    reach = dict(zip(survey.names, (np.abs(start) + sizes if sizes.any() else 1 + sizes).tolist(), strict=True))
    typicals = {typical(name).name: abs(float(each)) for name, each in (point | reach | {"t": time}).items()}
    energy = 1e-6 * float(_finite(stacked([survey.energy], typicals))[0])
    units = _units(survey.equations, point, reach, _tempo(time))
    return Scales(float(time), dict(zip(survey.names, sizes.tolist(), strict=True)), units, energy, typicals)


def _tempo(time: float) -> float:
    return 1.0 if EVERYDAY_TIMES[0] <= time <= EVERYDAY_TIMES[1] else 10.0 ** round(math.log10(2 * time))


def _units(
    equations: Equations, start: Mapping[str, Any], reach: Mapping[str, float], tempo: float
) -> dict[str, float]:
    """Lengths share one unit, and so do their rates or momenta. Lengths that start at rest at zero say nothing."""
    names = [each.name for each in equations.variables]
    pairs = [names[i :: len(equations.q)] for i, q in enumerate(equations.q) if q.name not in equations.angles]
    units = dict.fromkeys(names, 1.0)
    for kind in zip(*pairs, strict=True) if tempo != 1 or any(start[name] for pair in pairs for name in pair) else ():
        size = max(reach[name] for name in kind)
        if size and not EVERYDAY_SIZES[0] <= size <= EVERYDAY_SIZES[1]:
            units |= dict.fromkeys(kind, 10.0 ** round(math.log10(size)))
    for angle in equations.angles:
        for name in names[names.index(angle) :: len(equations.q)][1:]:
            is_everyday = EVERYDAY_SIZES[0] <= reach[name] <= EVERYDAY_SIZES[1] or not reach[name]
            own = 1.0 if is_everyday else 10.0 ** round(math.log10(reach[name]))
            units[name] = 1 / tempo if equations.system.is_lagrangian else own
    return units


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)


def _first_turn(times: Array, rates: Array) -> float:
    """The first time that is as long as one over the rate then, or 0 if there is none."""
    turns = np.where(np.isnan(rates), np.inf, rates) * times
    index = int(np.argmax(turns >= 1))
    if index == 0 or not 0 < turns[index - 1] < turns[index] < np.inf:
        return float(times[index - 1]) if index else 0.0
    return math.exp(np.interp(0, np.log(turns[index - 1 : index + 1]), np.log(times[index - 1 : index + 1])))


def _filled(survey: _Survey, point: Mapping[str, Any], time: float, sizes: Array, jacobian: Array) -> Array:
    """Raised above the rounding in each slope. What is still gets a size from what could later move it."""
    random = np.random.default_rng(0)
    while True:
        spreads = zip(survey.names, sizes, strict=True)
        probes = {**point, **{name: point[name] + size * random.uniform(-1, 1, _PROBES) for name, size in spreads}}
        probes["t"] = time * random.uniform(0, 4, _PROBES)
        modes = {name: random.choice([-1.0, 1.0], _PROBES) for name in survey.modes}
        is_still = sizes == 0
        least = NOISE * time * _terms(survey, probes)
        sizes = np.max([sizes, least, time * np.abs(jacobian) @ least], axis=0)
        if is_still.any():
            moves = 0.1 * time * np.abs(_finite(stacked(survey.in_modes, probes | modes, (_PROBES,)))).max(axis=0)
            sizes = np.where(is_still, np.maximum(sizes, moves), sizes)
        if not sizes[is_still].any():
            return np.asarray(sizes)


def _terms(survey: _Survey, probes: Mapping[str, Any]) -> Array:
    """The size of the terms in each slope, from how it changes when every variable and sum is rounded at random."""
    share, random = 1e-13, np.random.default_rng(0)
    nudges = cycle(1 + share * random.normal(size=(17, 1, _PROBES)) * np.array([[0], [1]]))  # the first row is plain
    nudged = {**probes, **{name: probes[name] * next(nudges) for name in survey.names}}
    slopes = evaluate(
        survey.equations.free_slopes.values(), nudged, add=lambda a, b: a * next(nudges) + b * next(nudges)
    )
    changes = [np.diff(np.broadcast_to(each, (2, _PROBES)), axis=0)[0] for each in slopes]
    return np.asarray(np.median(np.abs(_finite(np.array(changes))), axis=1) / share)
