from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Annotated

from pendula.cli.shared import (
    Assignments,
    At,
    ControllerFile,
    FigureSize,
    Source,
    TableOutput,
    experiment_from,
    option,
    progress_bar,
    table_file,
)
from pendula.errors import notice, unknown


def command(
    source: Source,
    time: Annotated[str, option("--time", "T", "The end time, in seconds.")],
    at: At = None,
    orbits: Annotated[str, option("--orbits", "N", "Add others of the same energy, up to N in all.")] = "1",
    x: Annotated[str | None, option("--x", "NAME", "The column across a picture.")] = None,
    y: Annotated[str | None, option("--y", "NAME", "The column up it.")] = None,
    size: FigureSize = "1400x1000",
    controller: ControllerFile = None,
    assignments: Assignments = None,
    output: TableOutput = None,
) -> None:
    """Write a Poincaré section as CSV, or draw it as a .png."""
    import numpy as np

    from pendula.analysis.orbits import spread_orbits
    from pendula.analysis.section import crossings, read_section, section_axes
    from pendula.files.figure import scatter_picture
    from pendula.files.output import check_output, check_table
    from pendula.files.pictures import save_picture
    from pendula.files.tables import write_table
    from pendula.mechanics.values import Number
    from pendula.players.diagrams import section_heading, section_plot, section_points
    from pendula.render.photograph import PICTURE_SIZE
    from pendula.render.theme import THEMES
    from pendula.simulation.faults import Diverged
    from pendula.simulation.run import END_TIME, Array, Columns, Run

    experiment = experiment_from(source, assignments, controller, view={"section": at})
    section, count = read_section(experiment), Number("orbits", 1, "", least=1, most=150, whole=True).read(orbits)
    pixels, end, (across, up) = PICTURE_SIZE.read(size), END_TIME.read(time), section_axes(experiment, section)
    axes, is_picture = (x or across, y or up), output is not None and output.suffix.lower() == ".png"
    if output:
        check_output(output) if is_picture else check_table(output, source)
    first = Run(experiment)
    for name in set(axes) - set(first.columns):
        raise unknown("column", name, first.columns)
    own, drawn = crossings(first, section, end), list[Array]()

    def orbit(run: Run, blocks: Iterator[Columns], progress: Callable[[float], None]) -> Iterator[Columns]:
        points = [np.empty((0, 2))]
        with suppress(Diverged):
            for rows in blocks:
                points.append(section_points(experiment, axes, rows))
                yield {**rows, "orbit": np.full(len(rows["t"]), len(drawn))}
                progress((len(drawn) + run.time / end) / count)
        drawn.append(np.vstack(points))

    def all_orbits() -> Iterator[Columns]:
        with progress_bar("Running", hidden=not output) as progress:
            yield from orbit(first, own, progress)
            for other in map(Run, spread_orbits(experiment, section, axes, drawn[0], count - 1) if count > 1 else ()):
                yield from orbit(other, crossings(other, section, end), progress)

    if output and is_picture:
        for _ in all_orbits():
            pass
        plot, theme = section_plot(experiment, axes, drawn), THEMES[experiment.view.theme]
        save_picture(output, scatter_picture(plot, section_heading(experiment, section), pixels, theme), experiment)
    else:
        with table_file(output) as file:
            write_table(file, [*first.columns, *(["orbit"] if count > 1 else [])], all_orbits())
    notice(*first.doubts())
    if first.fault:
        raise first.fault
    if not len(drawn[0]):
        notice(section.missed_by(end))
