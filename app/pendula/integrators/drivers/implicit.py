"""An implicit Runge-Kutta method with a fixed step, solved by fixed-point iteration.

It steps in coordinates and momenta z, so that Gauss-Legendre collocation is symplectic:

    Zᵢ = z + h Σⱼ aᵢⱼ f(Zⱼ)        z(t + h) = z + h Σⱼ bⱼ f(Zⱼ)

The system's routine reads a state in which canonical variables Z take the place of the sizes. It
gives three rows of `count` numbers:

    DERIVATIVES  f(Z)
    VARIABLES    The state's own variables that go with Z
    CANONICAL    The canonical variables that go with the state that it read
"""

import math
from typing import Any

import numpy as np

from pendula.codegen.intrinsics import call, offset
from pendula.codegen.jit import Jit, driver_factory
from pendula.integrators.drivers.common import METHOD_SIGNATURE, STEP_ERROR, MethodDriver
from pendula.integrators.methods import Tableau
from pendula.integrators.state import TIME_INDEX
from pendula.integrators.step_control import TINY_SIZE

DERIVATIVES, VARIABLES, CANONICAL = range(3)
OUTPUT_ROWS = 3
WORK_HEADER = 1  # the step's error

MAX_ITERATIONS = 200
SOLVED = 1e-11  # the relative change in an iteration, summed over all stages and variables


@driver_factory
def compile_method(jit: Jit, tableau: Tableau) -> MethodDriver:
    """Compile, by `jit`, the method with this `tableau`."""
    stage_count = len(tableau.stages)
    weights = np.array([*tableau.stages, tableau.weights])  # the step's end is one more stage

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
        """Put in `y` the state at `time`, by one step from `x` in coordinates and momenta z.

        The `count` numbers that are integrated begin at index `first`. Their sizes, which are how
        far each has been seen to move, follow them. `derivatives` is the address of a routine that
        reads z in place of those sizes, and gives three rows: dz/dt, the state's variables for that
        z, and the z of the state's variables. `tolerance` is not used. The error that is left in
        `work` is 0, or inf if the iteration did not converge.
        """
        h = time - x[TIME_INDEX]
        sizes = first + count
        canonical = offset(y, sizes)  # where the routine reads them
        stride = OUTPUT_ROWS * count
        stages = offset(work, WORK_HEADER)  # the routine's outputs at each stage
        at_start = offset(stages, (stage_count + 1) * stride)
        start = offset(at_start, CANONICAL * count)

        # Find z, which is the first guess at every stage.
        for i in range(sizes):
            y[i] = x[i]
        for i in range(count):
            canonical[i] = x[first + i]  # any finite numbers would do
        call(derivatives, y, constants, at_start)
        for i in range(count):
            canonical[i] = start[i]
        for stage in range(stage_count + 1):
            call(derivatives, y, constants, offset(stages, stage * stride))

        # Improve each stage in turn, until only rounding is left.
        previous_change = math.inf
        change = math.inf
        for _ in range(MAX_ITERATIONS):
            change = 0.0
            for stage in range(stage_count + 1):
                outputs = offset(stages, stage * stride)
                variables = offset(outputs, VARIABLES * count)
                fraction = 0.0
                for j in range(stage_count):
                    fraction += weights[stage, j]
                y[TIME_INDEX] = x[TIME_INDEX] + fraction * h
                for i in range(count):
                    rate = 0.0
                    for j in range(stage_count):
                        rate += weights[stage, j] * stages[j * stride + DERIVATIVES * count + i]
                    canonical[i] = start[i] + h * rate
                    y[first + i] = variables[i]
                call(derivatives, y, constants, outputs)
                for i in range(1, count):  # number 0 is the expected energy
                    scale = x[sizes + i] + abs(variables[i]) + TINY_SIZE
                    change += abs(variables[i] - y[first + i]) / scale
            if not change > 0 or previous_change <= change < SOLVED:
                break
            previous_change = change

        at_end = offset(stages, stage_count * stride + VARIABLES * count)
        for i in range(count):
            y[first + i] = at_end[i]
            y[sizes + i] = x[sizes + i]
        y[TIME_INDEX] = time
        work[STEP_ERROR] = math.inf if change > SOLVED else 0.0

    compiled = jit.for_address(step, METHOD_SIGNATURE, fused=True)
    # To interpolate it takes a shorter step. The collocation polynomial has only half the order.
    return MethodDriver(compiled, compiled, WORK_HEADER, OUTPUT_ROWS * (stage_count + 2))
