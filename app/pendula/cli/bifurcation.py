from typing import Annotated

from pendula.cli.shared import (
    Assignments,
    At,
    FigureSize,
    Output,
    Source,
    experiment_from,
    option,
    progress_bar,
    table_file,
)
from pendula.errors import notice


def command(
    source: Source,
    output: Output,
    over: Annotated[str, option("--over", "NAME=A:B", "The parameter, and its range.")],
    of: Annotated[str, option("--of", "NAME", "The column to plot.")],
    at: At = None,
    time: Annotated[str | None, option("--time", "T", "Of each run: 200 periods, or 100 s. Half is left out.")] = None,
    count: Annotated[str | None, option("--count", "N", "How many values: 400.")] = None,
    size: FigureSize = "1400x1000",
    assignments: Assignments = None,
) -> None:
    """Draw a bifurcation diagram as a .png, or write it as .csv."""
    from pendula.analysis.bifurcation import Bifurcation
    from pendula.files.figure import scatter_picture
    from pendula.files.output import check_output
    from pendula.files.pictures import save_picture
    from pendula.files.tables import write_table
    from pendula.players.diagrams import bifurcation_plot
    from pendula.render.photograph import PICTURE_SIZE
    from pendula.render.theme import THEMES

    experiment, pixels = experiment_from(source, assignments, view={"section": at}), PICTURE_SIZE.read(size)
    diagram, columns = Bifurcation(experiment, over, of, time, count), []
    check_output(output, (".png", ".csv"))
    with progress_bar("Running") as progress:
        for column in diagram.columns():
            columns.append(column)
            progress(len(columns) / len(diagram.values))
    notice(*diagram.doubts(columns))
    if output.suffix.lower() == ".csv":
        with table_file(output) as file:
            write_table(file, diagram.names, [diagram.table(columns)])
    else:
        plot, theme = bifurcation_plot(diagram, columns), THEMES[experiment.view.theme]
        save_picture(output, scatter_picture(plot, experiment.scene.title, pixels, theme), experiment)
