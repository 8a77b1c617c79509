from typing import Annotated

from pendula.cli.shared import (
    Assignments,
    At,
    ControllerFile,
    Source,
    TableOutput,
    experiment_from,
    option,
    table_file,
)
from pendula.errors import notice
from pendula.progress import watching


def command(
    source: Source,
    time: Annotated[
        str | None, option("--time", "T", "The end time, in seconds, unless SOURCE has one.")
    ] = None,
    at: At = None,
    orbits: Annotated[
        str | None, option("--orbits", "N", "Add others of the same energy, up to N in all.")
    ] = None,
    x: Annotated[str | None, option("--x", "NAME", "The column across a picture.")] = None,
    y: Annotated[str | None, option("--y", "NAME", "The column up it.")] = None,
    size: Annotated[str | None, option("--size", "WxH", "Of a picture: 1400x1000.")] = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
    output: TableOutput = None,
) -> None:
    """Write a Poincaré section as CSV, or draw it as a .png, .svg or .pdf."""
    from pendula.analysis.section_orbits import SectionOrbits
    from pendula.export.figures import save_section
    from pendula.files.output import FIGURE, TABLE, check_output
    from pendula.files.tables import write_table

    flags = {
        "time": time,
        "x": x,
        "y": y,
        "size": size,
        "orbits": orbits,
        "starts": None if orbits is None else (),
    }
    experiment = experiment_from(
        source, assignments, controller, view={"section": at}, section={**flags}
    )
    kind = check_output(output, [TABLE, FIGURE], experiment) if output else TABLE
    found = SectionOrbits(experiment)
    with watching("Running", lambda: found.share, hidden=not output):
        if output and kind is FIGURE:
            for _ in found.rows():
                pass
            save_section(output, found.stored(), found.points)
        else:
            with table_file(output, experiment) as file:
                write_table(file, found.names, found.rows())
    notice(*found.first.doubts())
    if found.first.fault:
        raise found.first.fault
    notice(*found.misses())
