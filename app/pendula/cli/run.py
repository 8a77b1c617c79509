import json
import sys
from collections.abc import Iterator
from typing import Annotated

from pendula.cli.shared import (
    Assignments,
    ControllerFile,
    Source,
    Stats,
    TableOutput,
    experiment_from,
    option,
    progress_bar,
    table_file,
)
from pendula.errors import InputError


def command(
    source: Source,
    time: Annotated[str, option("--time", "T", "The end time, in seconds.")],
    every: Annotated[str, option("--every", "S", "Time between rows: 0.01.")] = "0.01",
    integrator: Annotated[str | None, option("--integrator", "NAME", "euler, rk4, gauss or dop853.")] = None,
    dt: Annotated[str | None, option("--dt", "H", "The fixed step: 0.005. For dop853, the longest.")] = None,
    tolerance: Annotated[str | None, option("--tolerance", "E", "dop853's error in a step: 1e-13.")] = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
    stats: Stats = False,
    output: TableOutput = None,
) -> None:
    """Write a trajectory as CSV."""
    from pendula.files.output import check_table
    from pendula.files.tables import write_table
    from pendula.simulation.horizon import Horizon
    from pendula.simulation.run import END_TIME, Columns, Run, row_times

    if stats and not output:
        raise InputError("--stats needs -o, since the table would share standard output with it.")
    flags: dict[str, object] = {"integrator": integrator, "dt": dt, "tolerance": tolerance}
    experiment = experiment_from(source, assignments, controller, run=flags)
    if experiment.system.external and not experiment.controller:
        raise InputError("controller: 'python' needs a file. Name it with --controller FILE.")
    blocks, end = row_times(experiment.start_time, time, every), END_TIME.read(time)
    if output:
        check_table(output, source)
    if dt and experiment.run.integrator == "dop853":
        print(
            "dop853 chooses its own steps, so --dt only limits them. For fixed ones, add --integrator.", file=sys.stderr
        )
        experiment = experiment.changed(run={"longest_step": dt})
    run = Run(experiment)

    def rows() -> Iterator[Columns]:
        with progress_bar("Running", hidden=not output) as progress:
            for times in blocks:
                yield run.sample(times)
                if run.fault:
                    return
                progress(run.time / (end or 1))

    with table_file(output) as file:
        write_table(file, run.columns, rows())
    if stats:
        horizon = Horizon(experiment)
        horizon.follow(run.time)
        print(json.dumps({"energy_drift": run.drift, "horizon_s": horizon.time}))
    if run.fault:
        raise run.fault
