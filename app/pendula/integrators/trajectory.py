"""A flow's routines for the stepper, and the layout of the state that they read."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import Node, node, substitute, variable
from pendula.codegen.cpu import Wide, addresses
from pendula.codegen.program import Program
from pendula.dynamics.equations import ASK_AT, EXPECTED_ENERGY
from pendula.dynamics.events.base import NEVER, SLACK, USUAL_SLACK
from pendula.dynamics.flow import Flow, flow_of
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.rows import row_of
from pendula.dynamics.tangents import Variations
from pendula.model.system import System

STEP, DRIFT = variable("#step"), variable("#drift")  # as in drivers/__init__.py


def size_name(name: str) -> str:
    """Where the state keeps how far a moving number has been seen to move."""
    return f"#size {name}"


class Compiled(NamedTuple):
    program: Program
    addresses: tuple[int, ...]


class TrajectoryKernel:
    """With `variations`, so many directions ride along. Each tangent has a number for each, after the variables."""

    def __init__(
        self,
        flow: Flow,
        row: Mapping[str, Node],
        variations: Variations | None = None,
        directions: int = 0,
    ) -> None:
        self.flow, self.equations, self.row = flow, flow.equations, list(row)
        self._moving = [EXPECTED_ENERGY, *flow.variables]
        self._slots = [TIME, STEP, DRIFT, *flow.memory, *self._moving]
        self._tangents = list(variations.slopes) if variations else []
        self.directions = Wide.padded(directions)
        tangents = [f"{each.name} {i}" for each in self._tangents for i in range(self.directions)]
        moving = [*(each.name for each in self._moving), *tangents]
        self.first, self.count = len(self._slots) - len(self._moving), len(moving)
        self.needed = [each.name for each in self._slots if each not in flow.modes]  # in a snapshot
        self.names = [*(each.name for each in self._slots), *tangents, *map(size_name, moving)]
        self.state_places = np.array(
            [self._slots.index(each) for each in flow.state]
        )  # of the numbers that end a row

        asking = ASK_AT - (TIME + SLACK) if flow.equations.system.external else node(NEVER)
        slopes, settled = (
            (flow.slopes | variations.slopes, flow.settled | variations.settled)
            if variations
            else (flow.slopes, flow.settled)
        )
        routines = {
            "slopes": [slopes[each] for each in (*self._moving, *self._tangents)],
            "check": [
                flow.energy - EXPECTED_ENERGY,
                flow.equations.kinetic,
                flow.next_tick,
                asking,
                flow.haste,
            ],
            "observe": [*row.values(), *self._tangents],
        }
        if flow.guards or flow.next_tick is not node(NEVER):
            routines["watch"] = self._watching(flow.guards)
            routines["settle"] = [
                settled.get(each, each) for each in (*self._slots, *self._tangents)
            ]
        if projected := flow.equations.projected | (variations.projected if variations else {}):
            routines["project"] = [
                projected.get(each, each) for each in (*self._slots, *self._tangents)
            ]
        self.program, found = self._compiled(routines)
        self.routines = dict.fromkeys(("watch", "settle", "project"), 0) | dict(
            zip(routines, found, strict=True)
        )

    def _compiled(
        self, routines: Mapping[str, Iterable[Node]], more_slots: Sequence[Node] = ()
    ) -> Compiled:
        timed = {
            name: [*substitute(dict(enumerate(each)), USUAL_SLACK).values()]
            for name, each in routines.items()
        }
        program = Program([*self._slots, *self._tangents, *more_slots], timed)
        counts = {name: len(self._tangents) for name in routines if name not in ("check", "watch")}
        wide = Wide(len(self._slots), self.directions, counts) if self._tangents else None
        return Compiled(program, addresses(program, wide=wide))

    def _watching(self, guards: Sequence[Node]) -> list[Node]:
        return [self.flow.haste_of(guards), *guards, *self.flow.rates(guards)]

    def lookout(self, guard: Node) -> Compiled:
        """The routine that watches one more guard, which changes nothing when it rises."""
        return self._compiled({"watch": self._watching([guard])})

    def canonical(self) -> Compiled:
        """The routine that drivers/implicit.py describes."""
        equations, given = (
            self.equations,
            [variable(f"#canonical {each.name}") for each in self._moving],
        )
        smooth = self.flow.smooth(
            dict(zip(given, [equations.power, *equations.canonical_slopes()], strict=True))
        )
        variables = equations.from_canonical(given[1:])
        slopes = substitute(smooth, dict(zip(equations.variables, variables, strict=True))).values()
        return self._compiled(
            {"slopes": [*slopes, given[0], *variables, EXPECTED_ENERGY, *equations.canonical]},
            given,
        )


lookout_routine = lru_cache(maxsize=32)(TrajectoryKernel.lookout)


@lru_cache(maxsize=32)
def trajectory_kernel(system: System) -> TrajectoryKernel:
    flow = flow_of(system)
    return TrajectoryKernel(flow, row_of(flow))
