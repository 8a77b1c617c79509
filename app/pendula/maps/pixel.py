"""The motion behind one pixel of a map.

With fixed steps it comes from the map's own kernel, step, precision and back end, so it is the
pixel's to the bit. With adaptive steps it is an ordinary run, to the map's tolerance.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import evaluate
from pendula.control.actuator import zero_waiting_gains
from pendula.dynamics.kinematics import TIME
from pendula.maps.backend import TileJob
from pendula.maps.kernel import STEPS, MapKernel
from pendula.maps.plan import MapPlan
from pendula.maps.runs import RunBackend
from pendula.simulation.run import Run

Array = NDArray[np.float64]
Columns = dict[str, Array]

FIXED_ROWS_AT_ONCE = 8  # each is a batch of its own on the back end
ADAPTIVE_ROWS_AT_ONCE = 64


def pixel_path(plan: MapPlan, row: int, column: int, stride: int, steps: int) -> Iterator[Columns]:
    """Give a pixel's motion in blocks of rows, with the table's columns and what views draw.

    Args:
        plan: The map's.
        row: The pixel's.
        column: The pixel's.
        stride: How many of the plan's steps lie between rows.
        steps: How many to take in all.
    """
    if plan.is_adaptive:
        return _adaptive_path(plan, row, column, np.arange(0.0, steps + 1, stride) * plan.dt)
    return _fixed_path(plan, row, column, stride, steps)


def _fixed_path(plan: MapPlan, row: int, column: int, stride: int, steps: int) -> Iterator[Columns]:
    """Yield a pixel's motion in blocks of rows, by running the map's own kernel on it alone.

    There is a row every `stride` steps, up to `steps`. Each is computed from the pixel's record,
    which holds its state and its count of steps.
    """
    # The same steps, but with a measure that does not stop at an event.
    endless = plan.changed(
        plan.backend.name, plan.precision, measure="value:0", dt=plan.dt, time=steps * plan.dt
    )
    kernel = endless.kernel
    assert isinstance(kernel, MapKernel)
    assert not isinstance(endless.backend, RunBackend)
    inputs = endless.backend.code.inputs(plan.x[[column]], plan.y[[row]], endless.values)
    job = TileJob(endless.backend, inputs, range(1))
    formulas = kernel.flow.with_true_multipliers(kernel.equations.columns | kernel.equations.drawn)
    field_names = [field.name for field in kernel.fields]

    targets = range(0, steps + 1, stride)
    for first in range(0, len(targets), FIXED_ROWS_AT_ONCE):
        records = []
        for target in targets[first : first + FIXED_ROWS_AT_ONCE]:
            job.advance(target)
            records.append(job.tile.records()[:, 0].astype(np.float64))
        fields = dict(zip(field_names, np.transpose(records), strict=True))
        values = {**endless.values, **fields, TIME.name: fields[STEPS.name] * plan.dt}
        columns = zip(formulas, evaluate(formulas.values(), values), strict=True)
        yield {name: np.broadcast_to(numbers, len(records)) for name, numbers in columns}


def _adaptive_path(plan: MapPlan, row: int, column: int, times: Array) -> Iterator[Columns]:
    """Yield a pixel's motion at `times` in blocks of rows, from an ordinary run, until it stops."""
    run = Run(plan.pixel_experiment(row, column))
    # Every pixel has the map's one controller, and not one made for its own values.
    design = plan.experiment.scene.computed(plan.experiment.values)
    # A design sets only those gains on delayed commands that it needs. The rest must be zero.
    design = {**zero_waiting_gains(run.experiment.system), **design}
    set_design = run.stepper.setter(design)
    set_design(design)
    for first in range(0, len(times), ADAPTIVE_ROWS_AT_ONCE):
        yield dict(run.play(times[first : first + ADAPTIVE_ROWS_AT_ONCE]))
        if run.fault or run.has_ended:
            return
