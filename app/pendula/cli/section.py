from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Annotated

from pendula.cli.shared import (
    Assignments,
    At,
    ControllerFile,
    Source,
    TableOutput,
    experiment_from,
    option,
    progress_bar,
    table_file,
)
from pendula.errors import InputError, notice, unknown


def command(
    source: Source,
    time: Annotated[str | None, option("--time", "T", "The end time, in seconds, unless SOURCE has one.")] = None,
    at: At = None,
    orbits: Annotated[str | None, option("--orbits", "N", "Add others of the same energy, up to N in all.")] = None,
    x: Annotated[str | None, option("--x", "NAME", "The column across a picture.")] = None,
    y: Annotated[str | None, option("--y", "NAME", "The column up it.")] = None,
    size: Annotated[str | None, option("--size", "WxH", "Of a picture: 1400x1000.")] = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
    output: TableOutput = None,
) -> None:
    """Write a Poincaré section as CSV, or draw it as a .png, .svg or .pdf."""
    import numpy as np

    from pendula.analysis.orbits import listed_orbits, spread_orbits, starts_of
    from pendula.analysis.section import crossings, read_section, section_axes, section_points
    from pendula.files.figure import FIGURE_KINDS, save_figure
    from pendula.files.output import check_output, check_table
    from pendula.files.tables import write_table
    from pendula.players.diagrams import orbits_heading, section_plot
    from pendula.simulation.faults import Diverged
    from pendula.simulation.run import Array, Columns, Run

    flags = {"time": time, "x": x, "y": y, "size": size, "orbits": orbits, "starts": None if orbits is None else ()}
    experiment = experiment_from(source, assignments, controller, view={"section": at}, section={**flags})
    section, settings = read_section(experiment), experiment.section
    if (end := settings.time) is None:
        raise InputError("Give --time T, since the experiment has no section of its own.")
    across, up = section_axes(experiment, section)
    axes, is_picture = (settings.x or across, settings.y or up), output and output.suffix.lower() in FIGURE_KINDS
    if output:
        check_output(output) if is_picture else check_table(output, source)
    starts, drawn = listed_orbits(experiment), list[Array]()
    first, count = Run(starts[0]), len(starts) if settings.starts else settings.orbits
    for name in set(axes) - set(first.columns):
        raise unknown("column", name, first.columns)
    own = crossings(first, section, end)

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
            if count > len(starts):
                starts.extend(spread_orbits(experiment, section, axes, drawn[0], count - 1))
            for other in map(Run, starts[1:]):
                yield from orbit(other, crossings(other, section, end), progress)

    if output and is_picture:
        for _ in all_orbits():
            pass
        listed = starts_of(each for each in starts if each is not experiment)  # its own may go on from a snapshot
        stored = {"x": axes[0], "y": axes[1], "starts": listed}
        experiment = experiment.changed(view={"instrument": "section"}, section=stored)
        plot, heading = section_plot(experiment, axes, drawn), orbits_heading(section, starts)
        save_figure(output, plot, heading, settings.size, experiment)
    else:
        with table_file(output) as file:
            write_table(file, [*first.columns, *(["orbit"] if count > 1 else [])], all_orbits())
    notice(*first.doubts())
    if first.fault:
        raise first.fault
    if not len(drawn[0]):
        notice(section.missed_by(end))
