"""A Runge-Kutta pair for many smooth runs at once, one in each lane of a vector.

Each run has its own steps, by the rule of step_control.py. A run that is in any trouble is *lost*,
and left to the stepper, which alone can say why it stopped.

This module writes the routines on the graph, and drivers/batch.py has the loop that calls them:

    derivatives  Those of the moving numbers
    judge        The run's record after an attempt at a step
    fit          The terms of that step's dense output
    observe      A row of the table, from those terms
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import ZERO, Node, apply, dot, largest, node, total, variable, where
from pendula.codegen.cpu import addresses, aligned_empty, has_avx512
from pendula.codegen.program import Program, substitute_all
from pendula.dynamics.equations import EXPECTED_ENERGY
from pendula.dynamics.flow import Flow
from pendula.dynamics.kinematics import TIME
from pendula.integrators.methods import ADAPTIVE, METHODS
from pendula.integrators.state import DRIFT, ENDED, LOST, RUNNING, STEP, size_name
from pendula.integrators.step_control import (
    MAX_ENERGY_JUMP,
    TIGHT_TOLERANCE,
    TINY_SIZE,
    error_norm,
    grown_size,
    judged_size,
    smaller,
    step_growth,
)
from pendula.integrators.trajectory import TrajectoryKernel

Array = NDArray[np.float64]

# Constants, whose values the caller gives.
TOLERANCE = variable("#tolerance")
END = variable("#end")  # s: the time of the last row
LONGEST = variable("#longest step")  # s
SHORTEST = variable("#shortest step")  # s. A run that needs a shorter one is lost.
MAX_DRIFT = variable("#most drift")  # so is one whose energy errs by this fraction of its size

# A record is a stepper's state and then these. They begin at zero, so the first step has no length.
_ENERGY_ERROR = variable("#energy error")  # J, after the last step
_LENGTH = variable("#length")  # s: of the step to attempt
_STATUS = variable("#status")  # RUNNING, ENDED or LOST

_ROW_TIME = variable("#when")  # s: the time of the next row


def _stage_slot(moving: Node, stage: int) -> Node:
    """Give the slot for a moving number's derivative at one stage of the step."""
    return variable(f"#slope{stage} {moving.name}")


def _term_slot(moving: Node, term: int) -> Node:
    """Give the slot for one term of a variable's dense output."""
    return variable(f"#term{term} {moving.name}")


def _size_slot(moving: Node) -> Node:
    return variable(size_name(moving.name))


def is_smooth(flow: Flow) -> bool:
    """Say whether a `flow` has no events, and nothing to be put back on constraints.

    Each event has a guard, or changes the memory, which is the part of a state that is not
    integrated.
    """
    return not (flow.guards or flow.memory or flow.equations.projected)


class BatchKernel:
    """The compiled code that takes many runs of one smooth system side by side.

    Args:
        kernel: That of the system's plain runs.
        method: The name of a pair in METHODS.

    Attributes:
        program: Gives each run's constants. They include TOLERANCE and the others beside it.
    """

    def __init__(self, kernel: TrajectoryKernel, method: str = ADAPTIVE) -> None:
        from pendula.integrators.drivers.batch import BatchArrays, compile_batch  # loads numba

        self._flow = kernel.flow
        self._order = METHODS[method].order
        self._tableau = METHODS[method].tableau()
        self._moving = [EXPECTED_ENERGY, *self._flow.variables]
        self._record = [*map(variable, kernel.names), _ENERGY_ERROR, _LENGTH, _STATUS]

        stage_slots = []
        for stage in range(self._tableau.dense_stage_count):
            stage_slots += [_stage_slot(moving, stage) for moving in self._moving]
        term_slots = []
        fitted_terms = []
        for moving in self._flow.variables:
            term_slots += self._terms(moving)
            fitted_terms += self._dense_terms(moving)
        routines = {
            "derivatives": [self._flow.rhs[moving] for moving in self._moving],
            "judge": self._record_after_attempt(),
            "fit": fitted_terms,
            "observe": self._row(),
        }
        self.program = Program([*self._record, *stage_slots, *term_slots, _ROW_TIME], routines)

        # Two vectors alternate, so that neither waits on its own results. More would not fit the
        # registers.
        self._lanes = 16 if has_avx512() else 8
        self._routines = addresses(self.program, lanes=self._lanes, own_constants=True)
        self._drive = compile_batch(self._tableau, self._lanes)
        self._heights = BatchArrays(
            records=len(self._record),
            stages=len(stage_slots),
            terms=len(term_slots),
            row_time=1,
            judged=len(self._record),
            probe=len(self._record),
            constants=self.program.constant_count,
            row=len(routines["observe"]),
        )

    def _terms(self, moving: Node) -> list[Node]:
        """Give the slots of a variable's dense output."""
        return [_term_slot(moving, term) for term in range(self._tableau.dense_term_count)]

    def _weighted(self, moving: Node, weights: Sequence[float]) -> Node:
        """Give h Σ weightⱼ kⱼ for one moving number."""
        stages = [_stage_slot(moving, stage) for stage in range(len(weights))]
        return _LENGTH * dot(map(node, weights), stages)

    def _record_after_attempt(self) -> list[Node]:
        """Give the formulas of a run's record after one attempt at a step.

        The record is the run's state, and then its energy error, the length of its next attempt,
        and its status. An attempt that is inaccurate changes only the length of the next. A run in
        any trouble becomes LOST, and is left to the stepper. A size is how far a number has been
        seen to move, and its error is judged against that.
        """
        flow = self._flow
        h = _LENGTH
        changes = {moving: self._weighted(moving, self._tableau.weights) for moving in self._moving}
        sizes = {moving: grown_size(_size_slot(moving), changes[moving]) for moving in changes}
        error = self._error(changes, sizes)
        is_accepted = apply("within", error, 1)

        new = {moving: where(is_accepted, moving + changes[moving], moving) for moving in changes}
        new[TIME] = where(is_accepted, where(h < END - TIME, TIME + h, END), TIME)
        checks = [flow.energy - EXPECTED_ENERGY, flow.equations.kinetic, flow.inverse_step_limit]
        energy_error, kinetic, feature_rate = substitute_all(checks, new)
        sizes[EXPECTED_ENERGY] = largest([sizes[EXPECTED_ENERGY], abs(kinetic)])

        # A run's first attempt has no length, and only sets out from the state's own STEP.
        planned = smaller(where(h > 0, h * step_growth(error, self._order), STEP), LONGEST)
        # No step may skip a brief feature of the equations, such as a pulse.
        next_step = smaller(1 / feature_rate, planned)
        is_finite = apply("within", total(map(abs, [energy_error, *new.values()])), math.inf)
        is_lost = _is_energy_wrong(energy_error, sizes[EXPECTED_ENERGY])
        is_lost |= ~(next_step > SHORTEST) | ~is_finite
        has_ended = is_accepted & ~(new[TIME] < END)

        for moving, size in sizes.items():
            new[_size_slot(moving)] = where(is_accepted, size, _size_slot(moving))
        new[STEP] = planned
        new[DRIFT] = ZERO
        new[_ENERGY_ERROR] = energy_error
        # A difference of two times, so that no time is lost to rounding.
        new[_LENGTH] = smaller(new[TIME] + next_step, END) - new[TIME]
        new[_STATUS] = where(is_lost, LOST, where(has_ended, ENDED, RUNNING))
        return [new[slot] for slot in self._record]

    def _error(self, changes: Mapping[Node, Node], sizes: Mapping[Node, Node]) -> Node:
        """Give the step's error as a fraction of what is allowed.

        `changes` has each variable's change in the step, and `sizes` how far each has been seen to
        move. The pair's two estimates of each error, of high and low order, are taken over that
        size.
        """
        high_weights, low_weights = self._tableau.high_and_low_errors
        high_squares = ZERO
        low_squares = ZERO
        for moving in self._flow.variables:
            high = self._weighted(moving, high_weights)
            low = self._weighted(moving, low_weights)
            size = judged_size(sizes[moving], moving, changes[moving], high, low, ZERO)
            per_size = 1 / (size + TINY_SIZE)
            high_squares += (high * per_size) ** 2
            low_squares += (low * per_size) ** 2
        count = len(self._flow.variables)
        error: Node = error_norm(high_squares, low_squares, count, TOLERANCE, TINY_SIZE)
        return error

    def _dense_terms(self, moving: Node) -> list[Node]:
        """Give the terms F of a variable's dense output, which interpolates it within the step.

        The first three make the cubic Hermite interpolant of the step's ends. methods.py has the
        polynomial.
        """
        tableau = self._tableau
        change = self._weighted(moving, tableau.weights)
        by_first_rate = _LENGTH * _stage_slot(moving, 0)
        by_last_rate = _LENGTH * _stage_slot(moving, len(tableau.stages))
        hermite = [change, by_first_rate - change, 2 * change - (by_first_rate + by_last_rate)]
        return hermite + [self._weighted(moving, weights) for weights in tableau.dense_terms]

    def _row(self) -> list[Node]:
        """Give the table's columns at the row's time, without the time itself.

        At a fraction s of the step, each variable is x + s (F₀ + (1 − s) (F₁ + s (F₂ + …))), where
        F are the terms of its dense output.
        """
        s = where(_LENGTH > 0, (_ROW_TIME - TIME) / _LENGTH, 0)
        state = {TIME: _ROW_TIME}
        for moving in self._flow.variables:
            change = ZERO
            for index, term in reversed(list(enumerate(self._terms(moving)))):
                factor = 1 - s if index % 2 else s
                change = (term + change) * factor
            state[moving] = moving + change
        _, *columns = self._flow.equations.columns.values()
        return substitute_all(columns, state)

    def drive(
        self,
        states: Array,
        constants: Array,
        runs: NDArray[np.int64],
        times: Array,
        results: Array,
        reached: Array,
        stop: NDArray[np.bool_],
    ) -> None:
        """Take some of an ensemble's runs to the last time. Several threads may do so at once.

        Each run takes a lane, which is one place in the vectors. A run that meets any trouble is
        lost: its rows are not to be used, and it must be done again alone.

        Args:
            states: A row for each of these runs, as `Stepper.starts` gives them.
            constants: A row for each, from `program`.
            runs: The index of each in the whole ensemble.
            times: Those of the rows, in seconds, ascending.
            results: The ensemble's table, indexed by (column, run, time), which is filled in.
            reached: By run, is kept at the time that it has come to. A lost run's is set to 0.
            stop: Has one element, which another thread may set to end the work.
        """
        # The fields that a record has after the state begin at zero.
        records = np.pad(states, [(0, 0), (0, len(self._record) - states.shape[1])])
        memory = aligned_empty((sum(self._heights), self._lanes), np.float64)
        memory[:] = 0
        arrays = tuple(np.split(memory, np.cumsum(self._heights)[:-1]))
        # For each lane: which run it has, and how many of that run's rows are filled.
        held = np.empty((self._lanes, 2), np.int64)
        ensemble = (records, constants, runs, times, results, reached)
        self._drive(self._routines, arrays, held, len(self._moving), ensemble, stop)


def _is_energy_wrong(energy_error: Node, energy_size: Node) -> Node:
    """Say whether the energy has drifted too far in all, or jumped in the last step.

    `energy_error` is that after the step and _ENERGY_ERROR that before it, in joules. Both limits
    are fractions of `energy_size`. A jump counts only at a tight tolerance.
    """
    has_drifted = abs(energy_error) > MAX_DRIFT * energy_size
    has_jumped = abs(energy_error - _ENERGY_ERROR) > MAX_ENERGY_JUMP * energy_size
    return has_drifted | ((TOLERANCE < TIGHT_TOLERANCE) & has_jumped)


batch_kernel = lru_cache(maxsize=16)(BatchKernel)
