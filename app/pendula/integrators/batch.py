"""The adaptive method for many smooth runs at once, one in each lane of a vector.

Its steps follow the rule of step_control.py. A run that is in any trouble is *lost*, and left to the stepper.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import (
    ZERO,
    Node,
    apply,
    dot,
    largest,
    node,
    substitute,
    total,
    variable,
    where,
)
from pendula.codegen.cpu import addresses, driver, has_avx512
from pendula.codegen.program import Program
from pendula.dynamics.equations import EXPECTED_ENERGY
from pendula.dynamics.flow import Flow
from pendula.dynamics.kinematics import TIME
from pendula.integrators.methods import ADAPTIVE, METHODS
from pendula.integrators.step_control import combined_error, grown_size, growth, judged_size, least
from pendula.integrators.trajectory import DRIFT, STEP, TrajectoryKernel, size_name

Array = NDArray[np.float64]

# Constants, which the caller gives: the last row's time, limits on a step, and the energy error that is too large.
TOLERANCE, END, LONGEST, SHORTEST, MOST_DRIFT = (
    variable(f"#{name}")
    for name in ("tolerance", "end", "longest step", "shortest step", "most drift")
)
# A record is a stepper's state and then these. They begin at zero, so the first step has no length.
_ENERGY_ERROR, _LENGTH, _STATUS = map(variable, ("#energy error", "#length", "#status"))
_WHEN = variable("#when")  # the time of the next row
STAGES, TERMS = 16, 7  # of the dense output


def is_smooth(flow: Flow) -> bool:
    """Whether it has no events, and nothing to be put back on constraints."""
    return not (flow.guards or flow.memory or flow.equations.projected)


def _lanes() -> int:
    """Two vectors take turns, so that neither waits on its own results. More would not fit the registers."""
    return 16 if has_avx512() else 8


class AbreastKernel:
    def __init__(self, kernel: TrajectoryKernel) -> None:
        self._flow, self._tableau = kernel.flow, METHODS[ADAPTIVE].tableau()
        self._driver = driver("abreast", TABLEAU=repr(self._tableau), LANES=repr(_lanes()))
        self._moving = [EXPECTED_ENERGY, *kernel.flow.variables]
        self._record = [*map(variable, kernel.names), _ENERGY_ERROR, _LENGTH, _STATUS]
        self._k = {
            each: [variable(f"#slope{i} {each.name}") for i in range(STAGES)]
            for each in self._moving
        }
        self._terms = {
            each: [variable(f"#term{i} {each.name}") for i in range(TERMS)]
            for each in self._moving[1:]
        }
        stages = [each[i] for i in range(STAGES) for each in self._k.values()]
        terms = [term for each in self._terms.values() for term in each]
        routines = {
            "slopes": [kernel.flow.slopes[each] for each in self._moving],
            "judge": self._judged(),
            "fit": [term for each in self._terms for term in self._fitted(each)],
            "observe": self._observed(),
        }
        self.program = Program([*self._record, *stages, *terms, _WHEN], routines)
        self._routines = addresses(self.program, lanes=self._driver.LANES, own_constants=True)
        inputs = len(self._record), len(stages), len(terms), 1
        self._rows = (
            *inputs,
            inputs[0],
            inputs[0],
            self.program.constant_count,
            len(routines["observe"]),
        )

    def _move(self, each: Node, weights: Sequence[float]) -> Node:
        return _LENGTH * dot(map(node, weights), self._k[each][: len(weights)])

    def _judged(self) -> list[Node]:
        """The record after an attempt at a step. One that is inaccurate changes only the length of the next."""
        flow, h, states = self._flow, _LENGTH, self._driver
        moves = {each: self._move(each, self._tableau.weights) for each in self._moving}
        sizes = {each: grown_size(_size(each), move) for each, move in moves.items()}
        error = self._error(moves, sizes)
        is_taken = apply("within", error, 1)
        planned = least(where(h > 0, h * growth(error, METHODS[ADAPTIVE].order), STEP), LONGEST)

        new = {each: where(is_taken, each + move, each) for each, move in moves.items()}
        new[TIME] = where(is_taken, where(h < END - TIME, TIME + h, END), TIME)
        checks = [flow.energy - EXPECTED_ENERGY, flow.equations.kinetic, flow.haste]
        miss, kinetic, haste = substitute(dict(enumerate(checks)), new).values()
        sizes[EXPECTED_ENERGY] = energy = largest([sizes[EXPECTED_ENERGY], abs(kinetic)])
        safe = least(1 / haste, planned)

        jump = driver("stepper").MOST_ENERGY_LOST * energy
        is_lost = (abs(miss) > MOST_DRIFT * energy) | (
            (TOLERANCE < 2e-6) & (abs(miss - _ENERGY_ERROR) > jump)
        )
        is_lost |= ~(safe > SHORTEST) | ~apply(
            "within", total(map(abs, [miss, *new.values()])), math.inf
        )
        new |= {_size(each): where(is_taken, size, _size(each)) for each, size in sizes.items()}
        new |= {STEP: planned, DRIFT: ZERO, _ENERGY_ERROR: miss}
        new[_LENGTH] = (
            least(new[TIME] + safe, END) - new[TIME]
        )  # so that no time is lost to rounding
        new[_STATUS] = where(
            is_lost, states.LOST, where(is_taken & ~(new[TIME] < END), states.ENDED, states.RUNNING)
        )
        return [new[each] for each in self._record]

    def _error(self, moves: Mapping[Node, Node], sizes: Mapping[Node, Node]) -> Node:
        """As a share of what is allowed."""
        fifth = third = ZERO
        for each in self._flow.variables:
            high, low = (self._move(each, weights) for weights in self._tableau.errors or ())
            share = 1 / (judged_size(sizes[each], each, moves[each], high, low, ZERO) + 1e-290)
            fifth, third = fifth + (high * share) ** 2, third + (low * share) ** 2
        error: Node = combined_error(fifth, third, len(self._terms), TOLERANCE, 1e-290)
        return error

    def _fitted(self, each: Node) -> list[Node]:
        """The terms of a variable's dense output."""
        change, k = self._move(each, self._tableau.weights), self._k[each]
        first, last = _LENGTH * k[0], _LENGTH * k[len(self._tableau.weights)]
        higher = [self._move(each, weights) for weights in (self._tableau.dense or [])[3:]]
        return [change, first - change, 2 * change - (first + last), *higher]

    def _observed(self) -> list[Node]:
        """The table's columns, but for the time."""
        share, there = where(_LENGTH > 0, (_WHEN - TIME) / _LENGTH, 0), {TIME: _WHEN}
        for each, terms in self._terms.items():
            change = ZERO
            for index, term in reversed([*enumerate(terms)]):
                change = (term + change) * (1 - share if index % 2 else share)
            there[each] = each + change
        return list(substitute(self._flow.equations.columns, there).values())[1:]

    def drive(
        self, states: Array, constants: Array, runs: NDArray[np.int64], times: Array,
        results: Array, reached: Array, stop: NDArray[np.bool_],
    ) -> None:  # fmt: skip
        """As `drive` in drivers/abreast.py, from a stepper's states."""
        records = np.pad(states, [(0, 0), (0, len(self._record) - states.shape[1])])
        width = self._driver.LANES
        room = np.zeros((sum(self._rows) + 1) * width)
        room = room[-room.ctypes.data % 64 // 8 :][
            : len(room) - width
        ]  # so that no vector straddles two cache lines
        lanes = tuple(np.split(room.reshape(-1, width), np.cumsum(self._rows)[:-1]))
        held = np.empty((width, 2), np.int64)
        self._driver.drive(
            self._routines,
            lanes,
            held,
            len(self._moving),
            records,
            constants,
            runs,
            times,
            results,
            reached,
            stop,
        )


def _size(each: Node) -> Node:
    return variable(size_name(each.name))


abreast_kernel = lru_cache(maxsize=16)(AbreastKernel)
