"""An explicit embedded Runge-Kutta pair, such as DOP853, with its dense output.

methods.py has the equations, and step_control.py the norm of the error.

No step can beat the rounding in a derivative, as where large terms cancel. So before a step is
blamed for a large error, that rounding is measured, by nudging the state in its last place. The
variables' sizes are raised to allow for it, and the error is judged again.
"""

from typing import Any, NamedTuple

from pendula.codegen.intrinsics import call, offset
from pendula.codegen.jit import Jit, driver_factory, inlined_part
from pendula.integrators.drivers.common import (
    METHOD_SIGNATURE,
    STEP_ERROR,
    MethodDriver,
    error_norm,
    explicit_stages,
    grown_size,
    judged_size,
    weighted_sum,
    weighted_sums,
)
from pendula.integrators.methods import HERMITE_TERMS, Tableau
from pendula.integrators.state import TIME_INDEX
from pendula.integrators.step_control import TINY_SIZE

ULP = 2.0**-52
ROUNDINGS = 3  # a step may be wrong by so many times the rounding that is seen in a derivative
SUSPECT_ERROR = 0.5  # of what is allowed. Above this, the rounding is measured.
MAX_NUDGES = 2

# The single numbers in `work`, after STEP_ERROR.
STEP_LENGTH = 1
HAS_DENSE_TERMS = 2  # whether `interpolate` has found them for this step
WORK_HEADER = 3


class _StepRows(NamedTuple):
    """Pointers to the rows of `work` in which a step is judged. Each has `count` numbers."""

    at_start: Any  # the derivatives at the step's start
    nudged: Any  # the same, at a nudged state
    change: Any  # of each number in the step
    high: Any  # the estimates of its error
    low: Any


_JUDGING_ROWS = 4  # of those, all but the first. They follow the stages.


@driver_factory
def compile_method(jit: Jit, tableau: Tableau) -> MethodDriver:
    """Compile, by `jit`, the pair with this `tableau`."""
    step = jit.for_address(_make_step(tableau), METHOD_SIGNATURE, fused=True)
    interpolate = jit.for_address(_make_interpolate(tableau), METHOD_SIGNATURE, fused=True)
    # The two use the rows after the stages in turn.
    rows_to_step = len(tableau.stages) + _JUDGING_ROWS
    rows_to_interpolate = tableau.dense_stage_count + tableau.dense_term_count
    return MethodDriver(step, interpolate, WORK_HEADER, max(rows_to_step, rows_to_interpolate))


def _make_step(tableau: Tableau) -> Any:
    """Write a pair's `step`, as `MethodDriver` describes it."""
    stage_count = len(tableau.stages)
    take_stages = explicit_stages(tableau.stages)
    mean_rate = weighted_sum(tableau.weights)
    high_error_rate, low_error_rate = map(weighted_sum, tableau.high_and_low_errors)

    def step(
        derivatives: int,
        constants: Any,
        first: int,
        count: int,
        tolerance: float,
        x: Any,
        time: float,
        y: Any,
        work: Any,
    ) -> None:
        """Put in `y` the state at `time`, by one step from `x`, and in `work` the step's error.

        The `count` numbers that are integrated begin at index `first`. Their sizes follow them: how
        far each has been seen to move, against which its error is judged. `derivatives` is the
        address of the system's routine. The stages stay in `work`, for `interpolate`.
        """
        h = time - x[TIME_INDEX]
        k = offset(work, WORK_HEADER)
        rows = _StepRows(
            k,
            offset(k, stage_count * count),
            offset(k, (stage_count + 1) * count),
            offset(k, (stage_count + 2) * count),
            offset(k, (stage_count + 3) * count),
        )
        sizes = first + count
        for i in range(first):
            y[i] = x[i]
        take_stages(derivatives, constants, x, h, y, k, first, count)
        for i in range(count):
            change = h * mean_rate(k, count, i)
            high = h * high_error_rate(k, count, i)
            low = h * low_error_rate(k, count, i)
            rows.change[i] = change
            rows.high[i] = high
            rows.low[i] = low
            y[sizes + i] = grown_size(x[sizes + i], change)
        error = _judge(derivatives, constants, first, count, tolerance, x, h, y, rows)
        for i in range(count):
            y[first + i] = x[first + i] + rows.change[i]
        y[TIME_INDEX] = time
        work[STEP_ERROR] = error
        work[STEP_LENGTH] = h
        work[HAS_DENSE_TERMS] = 0.0

    return step


@inlined_part
def _judge(
    derivatives: int,
    constants: Any,
    first: int,
    count: int,
    tolerance: float,
    x: Any,
    h: float,
    y: Any,
    rows: _StepRows,
) -> float:
    """Give a step's error as a fraction of what is allowed, with an allowance for rounding.

    Each number's error is taken as a fraction of its size, which is how far it has been seen to
    move. If the error is large, the state is nudged in its last place to measure the rounding in
    the derivatives. The sizes are raised to allow for that, and the error is judged again.

    Args:
        derivatives: The address of the system's routine.
        constants: That routine's.
        first: Where the numbers that are integrated begin in a state. Their sizes follow them.
        count: How many they are.
        tolerance: The error that is allowed, as a fraction of a size.
        x: The state at the step's start.
        h: The step's length, in seconds.
        y: Holds the sizes, which may be raised. Its time and its numbers are overwritten.
        rows: The step's changes, and the two estimates of their errors, of high and low order.
    """
    values = offset(x, first)
    sizes = offset(y, first + count)
    error = 0.0
    for nudges in range(MAX_NUDGES + 1):
        high_squares = 0.0
        low_squares = 0.0
        has_faded = False
        for i in range(1, count):  # number 0 is the expected energy, which only follows the rest
            floor = _size_for_rounding(rows, i, h, tolerance) if nudges else 0.0
            size = judged_size(
                sizes[i], values[i], rows.change[i], rows.high[i], rows.low[i], floor
            )
            has_faded |= size < sizes[i]
            per_size = 1 / (size + TINY_SIZE)
            high_squares += (rows.high[i] * per_size) ** 2
            low_squares += (rows.low[i] * per_size) ** 2
        if high_squares == 0:
            return 0.0
        error = error_norm(high_squares, low_squares, count - 1, tolerance, 0.0)
        if nudges == MAX_NUDGES or not error > SUSPECT_ERROR:
            break

        for i in range(count):
            if nudges == 0:  # in the last place, alternately down and up
                nudge = values[i] * (ULP if i % 2 else -ULP)
            else:  # pass on what the first nudge did, from velocities to positions
                nudge = h * (rows.nudged[i] - rows.at_start[i])
            y[first + i] = values[i] + nudge
        y[TIME_INDEX] = x[TIME_INDEX] * (1 + ULP)
        call(derivatives, y, constants, rows.nudged)

        is_raised = False
        for i in range(1, count):
            needed = _size_for_rounding(rows, i, h, tolerance)
            if needed > sizes[i]:
                sizes[i] = needed
                is_raised = True
        if not (is_raised or has_faded):  # so judging again would change nothing
            break
    return error


@inlined_part
def _size_for_rounding(rows: _StepRows, i: int, h: float, tolerance: float) -> Any:
    """Give the size at which the tolerance allows for the rounding in number i's derivative."""
    return ROUNDINGS * h * abs(rows.nudged[i] - rows.at_start[i]) / tolerance


def _make_interpolate(tableau: Tableau) -> Any:
    """Write a pair's `interpolate`. Its first call after a step finds the terms F."""
    end_stage = len(tableau.stages)  # which has the derivatives at the step's end
    stage_count = tableau.dense_stage_count
    term_count = tableau.dense_term_count
    take_dense_stages = explicit_stages(tableau.stages_after_step, end_stage)
    mean_rate = weighted_sum(tableau.weights)
    find_higher_terms = weighted_sums(tableau.dense_terms)

    def interpolate(
        derivatives: int,
        constants: Any,
        first: int,
        count: int,
        tolerance: float,
        x: Any,
        time: float,
        y: Any,
        work: Any,
    ) -> None:
        """Put in `y` the state at a `time` within the last step, which began at the state `x`.

        That step's length and stages are still in `work`. The `count` numbers that are integrated
        begin at index `first`. At a fraction s of the step, with r = 1 − s, each is x + s (F₀ + r
        (F₁ + s (F₂ + …))), where the terms F₀ to F₂ make Hermite's cubic.
        """
        h = work[STEP_LENGTH]
        k = offset(work, WORK_HEADER)
        all_terms = offset(k, stage_count * count)
        for i in range(first):
            y[i] = x[i]
        if not work[HAS_DENSE_TERMS]:
            work[HAS_DENSE_TERMS] = 1.0
            take_dense_stages(derivatives, constants, x, h, y, k, first, count)
            for i in range(count):
                terms = offset(all_terms, term_count * i)
                change = h * mean_rate(k, count, i)
                first_rate = k[i]
                last_rate = k[end_stage * count + i]
                terms[0] = change
                terms[1] = h * first_rate - change
                terms[2] = 2 * change - h * (first_rate + last_rate)
                find_higher_terms(k, count, i, h, offset(terms, HERMITE_TERMS))
        s = (time - x[TIME_INDEX]) / h
        for i in range(count):
            terms = offset(all_terms, term_count * i)
            nested = terms[term_count - 1]
            for index in range(term_count - 2, -1, -1):
                factor = s if index % 2 else 1 - s
                nested = terms[index] + factor * nested
            y[first + i] = x[first + i] + s * nested
        y[TIME_INDEX] = time

    return interpolate
