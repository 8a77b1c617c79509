"""A system's own time and sizes, found from its equations and its start alone, so that units do not matter."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import stacked
from pendula.algebra.magnitude import (
    AHEAD,
    AT_START,
    CREASE_ROUNDING,
    TIME_TO_SURFACE,
    TYPICAL,
    magnitude,
)
from pendula.dynamics.equations import Equations
from pendula.dynamics.probe import Array, Local, Point, Survey, finite, survey_of
from pendula.errors import InputError
from pendula.model.system import System

NOISE = 1e-3  # of a value or a term: as a size, the default tolerance then asks for no more than its rounding
EVERYDAY_TIMES, EVERYDAY_SIZES = (1e-3, 30.0), (3e-3, 1e3)
PROBES = 24
LONGEST_FLIGHT = (
    100  # of the time to a surface: the own time of a motion that has no rate of its own
)
BRIEFEST = 1e-6  # of the own time. A start that all but touches a surface says nothing about what comes later.
_GLANCES = np.array([1e-12, 1e-9, 1e-6, 1e-4, 1e-2, 1])
_SEARCH = 10 ** np.concatenate([np.arange(-40, -3), np.arange(-3, 3, 1 / 8), np.arange(3, 41)])
TOO_EXTREME = "These values are too extreme to compute with: the motion's times or sizes are past what a float holds."


class Scales(NamedTuple):
    time: float  # in which the motion changes markedly: one over the frequency, for an oscillator
    sizes: dict[str, float]  # how far each variable moves in that time; 0 if nothing can move it
    energy: float  # below which a change is lost among the energy's own terms
    typical: dict[str, float]  # the parameters that `magnitude` needs
    # Round units, which are exactly 1 unless the system is far from everyday life.
    tempo: float  # the simulated seconds that stand for one
    units: dict[str, float]  # of each variable

    @property
    def is_everyday(self) -> bool:
        return {self.tempo, *self.units.values()} == {1}

    def reach(self, name: str) -> float:
        """How far from zero a variable goes."""
        return self.typical[TYPICAL + name]


def scales_of(system: System, values: Mapping[str, float]) -> Scales:
    return _scales(
        system, tuple(item for item in values.items() if not item[0].startswith(TYPICAL))
    )


@lru_cache(maxsize=64)
@np.errstate(all="ignore")
def _scales(system: System, values: tuple[tuple[str, float], ...]) -> Scales:
    survey = survey_of(system)
    point = survey.started(dict(values))
    start, here = (
        np.array([point[name] for name in survey.names]),
        Local(*map(finite, survey.local(point, 1))),
    )
    slopes, jacobian = here.slopes[0], here.jacobian[0]
    bends = jacobian @ slopes

    def ahead(times: Array) -> Local:
        """Along the parabola that the motion begins with."""
        states = start + np.outer(times, slopes) + np.outer(times**2 / 2, bends)
        return survey.local(
            point | dict(zip(survey.names, states.T, strict=True)) | {"t": times}, len(times)
        )

    to_surfaces = survey.time_to_surfaces(point)
    # Usually the rate at the start holds. It may be nothing but rounding, or something quicker may lie on the way.
    time = float(finite(1 / here.rate)[0])
    turns = (there := ahead(time * _GLANCES)).rate * time * _GLANCES
    if not ((turns[:-1] < 1).all() and 0.1 < turns[-1] < 4):
        spans = (
            start / slopes,
            np.abs(start / bends) ** 0.5,
            slopes / bends,
            survey.times_to_switch(point),
            [time],
        )
        time = _searched_time(
            ahead, np.abs(finite(np.concatenate(spans))), LONGEST_FLIGHT * to_surfaces
        )
        there = ahead(np.array([time]))
    if (
        strike := survey.time_to_strike(point)
    ) < time / 10:  # as for a body that spins slowly and falls
        time, there = strike, ahead(np.array([strike]))
    if not 0 < time < math.inf:
        raise InputError(TOO_EXTREME)

    moves = time * np.abs([slopes, time / 2 * bends, finite(there.slopes[-1])]).max(axis=0)
    sizes = _filled(survey, point, time, finite(np.maximum(moves, NOISE * np.abs(start))), jacobian)
    sizes = _struck(survey.equations, point, time, start, sizes) if system.contacts else sizes
    reach = dict(
        zip(
            survey.names,
            (np.abs(start) + sizes if sizes.any() else 1 + sizes).tolist(),
            strict=True,
        )
    )
    typical = {
        TYPICAL + name: abs(float(each)) for name, each in (point | reach | {"t": time}).items()
    }
    brief = min(max(to_surfaces, BRIEFEST * time), time)
    later = dict(zip(survey.names, start + brief * slopes + brief**2 / 2 * bends, strict=True)) | {
        "t": brief
    }
    typical |= {TYPICAL + AT_START + name: float(each) for name, each in point.items()}
    typical |= {TYPICAL + AHEAD + name: float(each) for name, each in (point | later).items()}
    typical |= {TIME_TO_SURFACE.name: brief, CREASE_ROUNDING.name: 1.0}
    energy = 1e-6 * float(finite(stacked([magnitude(survey.equations.energy)], typical))[0])
    tempo = 1.0 if EVERYDAY_TIMES[0] <= time <= EVERYDAY_TIMES[1] else _round(2 * time)
    units = _units(survey.equations, point, reach, tempo)
    return Scales(
        time, dict(zip(survey.names, sizes.tolist(), strict=True)), energy, typical, tempo, units
    )


def _searched_time(ahead: Callable[[Array], Local], spans: Array, longest: float) -> float:
    """The first time that is as long as one over the rate then. If there is none, the middle one of the spans.

    Those follow the distance from the origin, so they count only up to `longest`.
    """
    known = np.sort(spans[spans > 0]).tolist() or [1.0]
    time: float = min(known[(len(known) - 1) // 2], longest)
    for _ in range(2):  # the search is finest near its middle
        times = time * _SEARCH
        turns = np.nan_to_num(ahead(times).rate, nan=np.inf, posinf=np.inf) * times
        if first := int(np.argmax(turns >= 1)):
            between = slice(first - 1, first + 1)
            is_smooth = 0 < turns[first - 1] < turns[first] < np.inf
            time = (
                math.exp(np.interp(0, np.log(turns[between]), np.log(times[between])))
                if is_smooth
                else times[first - 1]
            )
    return float(time)


def _filled(survey: Survey, point: Point, time: float, sizes: Array, jacobian: Array) -> Array:
    """Raised above the rounding in each slope. What is still gets a size from what could later move it."""
    random = np.random.default_rng(0)
    while True:
        spreads = zip(survey.names, sizes, strict=True)
        probes = {
            **point,
            **{name: point[name] + size * random.uniform(-1, 1, PROBES) for name, size in spreads},
        }
        probes["t"] = time * random.uniform(0, 4, PROBES)
        is_still, least = sizes == 0, NOISE * time * survey.terms(probes, PROBES, random)
        sizes = np.max([sizes, least, time * np.abs(jacobian) @ least], axis=0)
        if is_still.any():
            sizes = np.maximum(
                sizes, is_still * 0.1 * time * survey.strongest_slopes(probes, PROBES, random)
            )
        if not sizes[is_still].any():
            return np.asarray(sizes)


def _struck(equations: Equations, point: Point, time: float, start: Array, sizes: Array) -> Array:
    """What only a blow can move gets a size from the energy of what might strike it."""
    count, roots = len(equations.q), finite(np.abs(stacked(equations.inertias, point)) ** 0.5)
    speeds = 0.1 * finite(np.max(roots * (np.abs(start) + sizes)[count:]) / roots)
    moves = dict(zip(equations.freedoms, time * speeds, strict=True))
    least = np.array([*(moves.get(each, 0) for each in equations.q), *speeds])
    return np.where(sizes < 1e-6 * least, least, sizes)


def _round(size: float) -> float:
    if not size < 1e308:
        raise InputError(TOO_EXTREME)
    return 10.0 ** round(math.log10(size))


def _units(
    equations: Equations, start: Point, reach: Mapping[str, float], tempo: float
) -> dict[str, float]:
    """Lengths share one unit, and so do their rates or momenta. An angle's is a radian."""

    def shared(names: list[str]) -> dict[str, float]:
        size = max(map(reach.__getitem__, names), default=0)
        return dict.fromkeys(
            names,
            1.0 if not size or EVERYDAY_SIZES[0] <= size <= EVERYDAY_SIZES[1] else _round(size),
        )

    names = [each.name for each in equations.variables]
    partners = dict(
        zip((each.name for each in equations.freedoms), names[len(equations.q) :], strict=False)
    )
    turning = equations.system.turning
    lengths = [q.name for q in equations.q if q.name not in turning]
    motions, spins = (
        [partners[name] for name in kind if name in partners] for kind in (lengths, turning)
    )
    units = dict.fromkeys(names, 1.0)
    # At rest at zero, they may merely be slow to start.
    if tempo != 1 or any(start[name] for name in lengths + motions):
        units |= shared(lengths) | shared(motions)
    return units | (
        dict.fromkeys(spins, 1 / tempo) if equations.system.is_lagrangian else shared(spins)
    )
