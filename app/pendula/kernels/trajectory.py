"""A system's routines for the stepper."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import solve
from pendula.algebra.graph import ONE, ZERO, Node, evaluate, node, substitute, substituted, variable
from pendula.kernels.cpu import addresses
from pendula.kernels.program import Program
from pendula.mechanics.equations import ASK_AT, EXPECTED_ENERGY, TIME, derive
from pendula.mechanics.events import Events
from pendula.mechanics.system import System

STEP, DRIFT = variable("#step"), variable("#drift")  # the next adaptive step; the largest energy error yet
FIRST_STEP = 1e-3
SETTLED_BY = TIME + 1e-12 * (1 + TIME)  # ticks up to here count as now
NEVER = 1e300


class TrajectoryKernel:
    def __init__(self, system: System) -> None:
        self.equations = equations = derive(system)
        events = Events(equations)
        q, v = equations.q, equations.v
        self.guarded = events.guard.op != "number"
        self.state = [*q, *v, EXPECTED_ENERGY, TIME, *events.memory, STEP, DRIFT]
        self._start = events.memory | equations.start | {TIME: TIME, STEP: node(FIRST_STEP), DRIFT: ZERO}
        self._start[EXPECTED_ENERGY] = substituted(equations.energy, self._start)

        error = equations.energy - EXPECTED_ENERGY
        # A row holds the table's columns, what views draw, and the whole state.
        row = equations.columns | equations.drawn | equations.plotted | {"#error": error}
        row |= {f"#place{i}": each for i, each in enumerate(equations.places)}
        row |= {f"#{each.name}": each for each in self.state}
        self.row = list(row)

        # One Newton step from the rates in the state towards those that give the momenta `p`.
        p = [variable(f"#p{i}") for i in range(len(q))]
        miss = solve(equations.mass, [want - have for want, have in zip(p, equations.momenta, strict=True)])
        rates = [rate + change for rate, change in zip(v, miss, strict=True)]
        at_rates = dict(enumerate([*equations.momentum_rates, equations.power]))
        canonical = substitute(at_rates, dict(zip(v, rates, strict=True))).values()

        settled = events.settle(SETTLED_BY)
        routines: dict[str, list[Node]] = {
            "rates": [*v, *equations.accelerations, equations.power, ONE],
            "canonical": [*rates, *canonical, ONE, *equations.momenta],
            "watch": [events.guard, error, events.next_tick, ASK_AT - SETTLED_BY if system.external else node(NEVER)],
            "settle": [settled.get(each, each) for each in self.state],
            "observe": list(row.values()),
        }
        self.program = Program([*self.state, *p], routines)
        self.routines = addresses(self.program)

    def start(self, values: Mapping[str, Any], time: float) -> NDArray[np.float64]:
        return np.array(evaluate([self._start[each] for each in self.state], {**values, "t": time}), np.float64)

    def separation(self, one: Mapping[str, Any], other: Mapping[str, Any]) -> NDArray[np.float64]:
        """The largest difference between two runs' rows in any of the system's `places`."""
        names = [f"#place{i}" for i in range(len(self.equations.places))]
        return np.asarray(np.abs([one[name] - other[name] for name in names]).max(axis=0))


@lru_cache(maxsize=32)
def trajectory_kernel(system: System) -> TrajectoryKernel:
    return TrajectoryKernel(system)
