from typing import Annotated

import typer

from pendula.cli.shared import (
    Assignments,
    At,
    Output,
    Source,
    experiment_from,
    option,
    table_file,
)
from pendula.progress import progress_bar

Hysteresis = Annotated[
    bool | None,
    typer.Option(
        "--hysteresis/--no-hysteresis",
        help="Sweep up, then down, without restarting.",
        show_default=False,
    ),
]


def command(
    source: Source,
    output: Output,
    over: Annotated[
        str | None, option("--over", "NAME=A:B", "The parameter, and its range.")
    ] = None,
    of: Annotated[str | None, option("--of", "NAME", "The column to plot.")] = None,
    at: At = None,
    time: Annotated[
        str | None,
        option("--time", "T", "Of each run. Half is left out. By default until it settles."),
    ] = None,
    count: Annotated[str | None, option("--count", "N", "How many values: 400.")] = None,
    hysteresis: Hysteresis = None,
    size: Annotated[str | None, option("--size", "WxH", "Of a picture: 1400x1000.")] = None,
    assignments: Assignments = None,
) -> None:
    """Draw a bifurcation diagram as a .png, .svg or .pdf, or write it as .csv. SOURCE may hold its settings."""
    from pendula.analysis.bifurcation import Bifurcation
    from pendula.export.figures import save_bifurcation
    from pendula.files.output import FIGURE, TABLE, check_output
    from pendula.files.tables import write_table

    flags: dict[str, object] = {"over": over, "of": of, "time": time, "count": count, "size": size}
    flags["hysteresis"] = hysteresis
    experiment = experiment_from(
        source, assignments, view={"section": at, "instrument": "bifurcation"}, bifurcation=flags
    )
    diagram = Bifurcation(experiment)
    kind = check_output(output, [FIGURE, TABLE], experiment)
    with progress_bar("Running") as progress:
        table = diagram.table(diagram.finished(progress))
    if kind is TABLE:
        with table_file(output, experiment) as file:
            write_table(file, list(table), [table])
    else:
        save_bifurcation(output, diagram, table)
