"""The motion behind one pixel, by the map's own kernel, step, precision and back end, or to its tolerance."""

from collections.abc import Iterator

import numpy as np

from pendula.algebra.graph import evaluate
from pendula.control.actuator import zero_waiting_gains
from pendula.dynamics.kinematics import TIME
from pendula.maps.backend import TileJob
from pendula.maps.kernel import STEPS
from pendula.maps.plan import Array, MapPlan
from pendula.simulation.run import Run


def pixel_path(
    plan: MapPlan, row: int, column: int, stride: int, steps: int
) -> Iterator[dict[str, Array]]:
    """Blocks of rows, one every `stride` steps, with the table's columns and what views draw."""
    if plan.is_adaptive:
        yield from _adaptive_path(plan, row, column, np.arange(0.0, steps + 1, stride) * plan.dt)
        return
    # The same steps, but with a measure that does not stop at an event.
    twin = plan.changed(
        plan.backend.name, plan.precision, measure="value:0", dt=plan.dt, time=steps * plan.dt
    )
    task = twin.backend.code.task(plan.x[[column]], plan.y[[row]], twin.values)
    job, equations = TileJob(twin.backend, task, range(1)), twin.kernel.equations
    wanted = twin.kernel.flow.observed(equations.columns | equations.drawn)
    targets = range(0, steps + 1, stride)
    for first in range(0, len(targets), 8):
        records = []
        for target in targets[first : first + 8]:
            job.advance(target)
            records.append(job.tile.records()[:, 0].astype(np.float64))
        fields = {
            field.name: values
            for field, values in zip(twin.kernel.fields, np.transpose(records), strict=True)
        }
        inputs = {**twin.values, **fields, TIME.name: fields[STEPS.name] * plan.dt}
        yield {
            name: np.broadcast_to(v, len(records))
            for name, v in zip(wanted, evaluate(wanted.values(), inputs), strict=True)
        }


def _adaptive_path(
    plan: MapPlan, row: int, column: int, times: Array
) -> Iterator[dict[str, Array]]:
    run = Run(plan.pixel_experiment(row, column))
    design = plan.experiment.scene.computed(
        plan.experiment.values
    )  # every pixel has the map's one controller
    design = {**zero_waiting_gains(run.experiment.system), **design}
    run.stepper.setter(design)(design)
    for first in range(0, len(times), 64):
        yield dict(run.sample(times[first : first + 64]))
        if run.fault:
            return
