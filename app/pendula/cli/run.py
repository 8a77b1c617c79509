import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from pendula.cli.shared import (
    Assignments,
    ControllerFile,
    Source,
    Stats,
    TableOutput,
    experiment_from,
    option,
    table_file,
)
from pendula.errors import InputError
from pendula.progress import watching


def command(
    source: Source,
    time: Annotated[str, option("--time", "T", "The end time, in seconds.")],
    every: Annotated[str, option("--every", "S", "Time between rows: 0.01.")] = "0.01",
    integrator: Annotated[
        str | None, option("--integrator", "NAME", "euler, rk4, gauss or dop853.")
    ] = None,
    dt: Annotated[
        str | None, option("--dt", "H", "The fixed step: 0.005. For dop853, the longest.")
    ] = None,
    tolerance: Annotated[
        str | None, option("--tolerance", "E", "dop853's error in a step: 1e-13.")
    ] = None,
    until: Annotated[
        str | None, option("--until", "CONDITION", "Stop at the moment when this comes true.")
    ] = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
    stats: Stats = False,
    output: TableOutput = None,
) -> None:
    """Write a trajectory as CSV."""
    from pendula.files.output import TABLE, check_output
    from pendula.files.tables import write_table
    from pendula.simulation.faults import Diverged
    from pendula.simulation.horizon import Horizon
    from pendula.simulation.run import END_TIME, Columns, Run, row_times

    if stats and not output:
        raise InputError("--stats needs -o, since the table would share standard output with it.")
    flags: dict[str, object] = {"integrator": integrator, "dt": dt, "tolerance": tolerance}
    experiment = experiment_from(source, assignments, controller, run=flags)
    if experiment.system.external and not experiment.controller:
        raise InputError("controller: 'python' needs a file. Name it with --controller FILE.")
    row_times(
        experiment.start_time, time, every
    )  # refuses too many rows before anything is compiled
    if output:
        check_output(output, [TABLE], experiment)
    run, end = Run(experiment), END_TIME.read(time)
    blocks = run.table(time, every, until)

    def rows() -> Iterator[Columns]:
        with suppress(Diverged):  # raised after the table
            yield from blocks

    with (
        watching("Running", lambda: run.time / (end or 1), hidden=not output),
        table_file(output, experiment) as file,
    ):
        write_table(file, run.columns, rows())
    if stats:
        horizon = Horizon(experiment)
        horizon.follow(run.time)
        print(json.dumps({"energy_drift": run.drift, "horizon_s": horizon.time}))
    if run.fault:
        raise run.fault
