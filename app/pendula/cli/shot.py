from contextlib import closing
from dataclasses import replace
from typing import Annotated

import typer

from pendula.cli.shared import Assignments, Output, Source, experiment_from, option, progress_bar


def command(
    source: Source,
    output: Output,
    time: Annotated[str | None, option("--time", "T", "The moment: 0, or the one that was saved.")] = None,
    size: Annotated[str, option("--size", "WxH", "In pixels: 1920x1080.")] = "1920x1080",
    transparent: Annotated[bool, typer.Option("--transparent", help="Leave the background out.")] = False,
    assignments: Assignments = None,
) -> None:
    """Draw the scene as a PNG."""
    from pendula.files.output import check_output
    from pendula.files.pictures import save_picture
    from pendula.shows.start import start_show
    from pendula.simulation.run import END_TIME
    from pendula.stage.photograph import PICTURE_SIZE, hidden_studio

    pixels, experiment = PICTURE_SIZE.read(size), experiment_from(source, assignments)
    saved = experiment.snapshot.time if experiment.snapshot else 0.0
    moment = saved if time is None else END_TIME.read(time)
    if moment < saved:
        experiment = replace(experiment, snapshot=None)
    check_output(output, (".png",))
    with progress_bar("Drawing") as progress, closing(start_show(experiment, "auto")) as show:
        show.seek(moment, progress)
        save_picture(output, hidden_studio().photograph(show.picture(), pixels, transparent, progress), show.saved())
