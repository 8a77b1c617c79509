"""`pendula run`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from pendula.cli.options import (
    Assignments,
    ControllerFile,
    FontSize,
    Source,
    Stats,
    TableOutput,
    Text,
    Width,
    experiment_from,
    option,
    table_file,
)
from pendula.errors import InputError


def run(
    source: Source,
    time: Annotated[str, option("--time", "T", "The end time, in seconds.")],
    every: Annotated[Text, option("--every", "S", "Time between rows: 0.01.")] = None,
    integrator: Annotated[
        Text, option("--integrator", "NAME", "auto, gauss16, dop853, gauss, rk4 or euler.")
    ] = None,
    dt: Annotated[Text, option("--dt", "H", "The fixed step: 0.005. Or else the longest.")] = None,
    tolerance: Annotated[
        Text, option("--tolerance", "E", "The error in an adaptive step: 1e-13.")
    ] = None,
    until: Annotated[
        Text, option("--until", "CONDITION", "Stop at the moment when this comes true.")
    ] = None,
    width: Width = None,
    font_size: FontSize = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
    stats: Stats = False,
    output: TableOutput = None,
) -> None:
    """Write a trajectory as CSV, or draw its plots as a .png, .svg or .pdf."""
    from pendula.api.runs import even_times, listed_times, running
    from pendula.experiment.paper import notice_no_figure
    from pendula.files.output import FIGURE, TABLE, check_output
    from pendula.files.tables import write_table
    from pendula.simulation.faults import Diverged
    from pendula.simulation.horizon import Horizon
    from pendula.simulation.run import Columns

    if stats and not output:
        raise InputError("--stats needs -o, since the table would share standard output with it.")
    settings = {"integrator": integrator, "dt": dt, "tolerance": tolerance, "until": until}
    figure = {"width": width, "font_size": font_size}
    experiment = experiment_from(source, assignments, controller, run=settings, figure=figure)
    # The system takes its commands from Python, but no file of Python was named.
    if experiment.system.external and not experiment.controller:
        raise InputError("controller: 'python' needs a file. Name it with --controller FILE.")
    times = even_times(experiment, time, every)
    is_figure = output and check_output(output, [TABLE, FIGURE], experiment) is FIGURE
    if not is_figure:
        notice_no_figure(**figure)

    def until_diverged(blocks: Iterator[Columns]) -> Iterator[Columns]:
        with suppress(Diverged):  # it is raised below, once the rows so far are safe
            yield from blocks

    if output and is_figure:
        from pendula.export.run_figure import RunFigure

        plots = RunFigure(experiment, times.end, every)
        # The run itself finds where it ends, and gives its notices. It needs no rows for that.
        with running(experiment, listed_times(experiment, [times.end])) as (motion, blocks):
            for _ in until_diverged(blocks):
                pass
        plots.save(output, motion.time)
    else:
        with (
            running(experiment, times, hide_progress=not output) as (motion, blocks),
            table_file(output, experiment) as file,
        ):
            write_table(file, motion.columns, until_diverged(blocks))
    if stats:
        # The horizon is the time up to which the run can be believed, in spite of chaos.
        horizon = Horizon(experiment)
        horizon.follow(motion.time)
        print(json.dumps({"energy_drift": motion.drift, "horizon_s": horizon.time}))
    if motion.fault:
        raise motion.fault
