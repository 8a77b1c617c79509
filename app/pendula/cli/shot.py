import sys
from contextlib import closing
from dataclasses import replace
from typing import Annotated

import typer

from pendula.cli.shared import Assignments, ControllerFile, Output, Source, experiment_from, option, progress_bar


def command(
    source: Source,
    output: Output,
    time: Annotated[str | None, option("--time", "T", "The moment: 0, or the one that was saved.")] = None,
    size: Annotated[str, option("--size", "WxH", "In pixels: 1920x1080.")] = "1920x1080",
    transparent: Annotated[bool, typer.Option("--transparent", help="Leave the background out.")] = False,
    count: Annotated[str | None, option("--burst", "N", "Take N numbered pictures, replacing none.")] = None,
    every: Annotated[str, option("--every", "S", "Time between those: 0.1.")] = "0.1",
    controller: ControllerFile = None,
    assignments: Assignments = None,
) -> None:
    """Draw the scene as a .png, or write it as a .glb model."""
    from pendula.files.model import save_model
    from pendula.files.output import check_output
    from pendula.files.pictures import save_picture
    from pendula.players.film import COUNT, SPACING, burst
    from pendula.players.start import start_player
    from pendula.render.photograph import PICTURE_SIZE, offscreen_renderer
    from pendula.simulation.run import END_TIME

    pixels, experiment = PICTURE_SIZE.read(size), experiment_from(source, assignments, controller)
    pictures, spacing = COUNT.read(count) if count else 0, SPACING.read(every)
    saved = experiment.snapshot.time if experiment.snapshot else 0.0
    moment = saved if time is None else END_TIME.read(time)
    if moment < saved:
        experiment = replace(experiment, snapshot=None)
    check_output(output, (".png",) if pictures else (".png", ".glb"))
    with progress_bar("Drawing") as progress, closing(start_player(experiment, "auto")) as player:
        player.seek(moment, progress)
        if pictures:
            written = burst(player, output, pictures, spacing, pixels, transparent, offscreen_renderer(), progress)
            print(f"Wrote {written[0]} to {written[-1]}.", file=sys.stderr)
        elif output.suffix.lower() == ".glb":
            save_model(output, player.picture())
        else:
            image = offscreen_renderer().photograph(player.picture(), pixels, transparent, progress)
            save_picture(output, image, player.saved())
