"""A system's equations, tried with NumPy at chosen states. Nothing is compiled, so this is quick enough for a check."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import differential
from pendula.algebra.creases import distances_to_creases
from pendula.algebra.graph import ONE, evaluate, rewritten, stacked
from pendula.algebra.magnitude import TYPICAL, magnitude, size_of_terms
from pendula.algebra.translate import translate
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import TIME, tangent_of
from pendula.dynamics.events.switches import Switches
from pendula.dynamics.step_limit import haste
from pendula.model.system import System

Array = NDArray[np.float64]
Point = Mapping[str, Any]  # values by name, of which some may be arrays of one length

NUDGE = 1e-13  # a share that is well above rounding, and far below all else
TOUCHING = 1e-13  # of the size of a surface's terms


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
        return np.asarray(
            np.max([(traces[0] / 2) ** 0.5, (traces[1] / 2) ** 0.25, self.haste], axis=0)
        )


class Survey:
    def __init__(self, system: System) -> None:
        self.equations = equations = derive(system)
        self.names = [each.name for each in equations.variables]
        slopes, motion = equations.free_slopes, {**equations.free_slopes, TIME: ONE}
        self._slopes, self._haste = list(slopes.values()), haste(equations.formulas, motion)
        self._tangents = {each: tangent_of(each) for each in slopes}
        self._local = [*self._slopes, self._haste, *differential(self._slopes, self._tangents)]
        self._switches = Switches(self._slopes, motion)
        self._pulsed = rewritten(
            self._switches.frozen(self._slopes), motion, {"exp": lambda power: ONE}
        )
        gaps = [translate(each.gap) for each in system.contacts.values()]
        rates = differential(gaps, motion)
        self._gaps = [*map(magnitude, gaps), *rates, *differential(rates, motion)]
        surfaces = [*(each.plain for each in self._switches.all), *gaps]
        self._surfaces = [*surfaces, *differential(surfaces, motion)]
        surfaces += distances_to_creases(equations.formulas)
        speeds = differential(surfaces, motion)
        self._approaches = [
            *surfaces,
            *speeds,
            *differential(speeds, motion),
            *map(size_of_terms, surfaces),
        ]

    def started(self, values: Point) -> dict[str, Any]:
        """The values, with the time and the state at the start. Creases are sharp unless the values round them."""
        sharp, start = (
            dict.fromkeys([*self.equations.crease_sizes, "t"], 0.0) | dict(values),
            self.equations.start,
        )
        return sharp | dict(
            zip((each.name for each in start), evaluate(start.values(), sharp), strict=True)
        )

    def local(self, point: Point, count: int) -> Local:
        size = len(self.names)
        directions = {
            each.name: row for each, row in zip(self._tangents.values(), np.eye(size), strict=True)
        }
        columns = {name: np.reshape(each, (-1, 1)) for name, each in point.items() if np.ndim(each)}
        found = stacked(self._local, {**point, **columns, **directions}, (count, size))
        return Local(found[:, 0, :size], found[:, :, size + 1 :].swapaxes(1, 2), found[:, 0, size])

    def greatest_haste(self, point: Point, times: Array) -> float:
        return float(
            finite(stacked([self._haste], {**point, "t": times}, times.shape)).max(initial=0)
        )

    def times_to_switch(self, point: Point) -> Array:
        """If each surface were approached at its present rate."""
        surfaces, rates = np.split(stacked(self._surfaces, point), 2)
        return np.asarray(surfaces / rates)

    def time_to_surfaces(self, point: Point) -> float:
        """The longest in which a gap, a switch or a crease changes markedly, on its present parabola, or else inf.

        Only relative motion counts, so no offset or common speed changes it.
        """
        distances, speeds, pulls, terms = np.split(np.abs(stacked(self._approaches, point)), 4)
        distances[distances < TOUCHING * terms] = 0
        arriving = 2 * distances / (speeds + np.sqrt(speeds**2 + 2 * distances * pulls))
        turning = speeds / pulls
        return float(finite(np.concatenate([arriving, turning])).max(initial=0)) or np.inf

    def time_to_strike(self, point: Point) -> float:
        """Until some gap, on its present parabola, would have shrunk by the whole size of its terms."""
        sizes = {TYPICAL + name: abs(each) for name, each in point.items()}
        reaches, rates, pulls = np.split(stacked(self._gaps, {**point, **sizes}), 3)
        times = 2 * reaches / (np.sqrt(rates**2 - 2 * pulls * reaches) - rates)
        return float(times[times > 0].min(initial=np.inf))

    def strongest_slopes(self, point: Point, count: int, random: np.random.Generator) -> Array:
        """With jumps on either side at random, and every pulse at its height, since random times would miss them."""
        modes = {each.mode.name: random.choice([-1.0, 1.0], count) for each in self._switches.all}
        return np.asarray(
            np.abs(finite(stacked(self._pulsed, {**point, **modes}, (count,)))).max(axis=0)
        )

    def terms(self, point: Point, count: int, random: np.random.Generator) -> Array:
        """The size of the terms in each slope, from how it changes when every variable and sum is nudged at random."""
        nudges = cycle(
            1 + NUDGE * random.normal(size=(17, 1, count)) * np.array([[0], [1]])
        )  # the first row is plain

        def add(a: Any, b: Any) -> Any:
            return a * next(nudges) + b * next(nudges) if np.ndim(a) or np.ndim(b) else a + b

        slopes = evaluate(
            self._slopes,
            {**point, **{name: point[name] * next(nudges) for name in self.names}},
            add=add,
        )
        changes = np.array(
            [np.diff(np.broadcast_to(each, (2, count)), axis=0)[0] for each in slopes]
        )
        return np.asarray(np.median(np.abs(finite(changes)), axis=1) / NUDGE)


survey_of = lru_cache(maxsize=32)(Survey)


def finite(values: Array) -> Array:
    """With zero for what is not."""
    return np.where(np.isfinite(values), values, 0.0)
