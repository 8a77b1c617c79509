import sys
from contextlib import closing
from typing import Annotated

import typer

from pendula.cli.shared import (
    Assignments,
    Caption,
    ControllerFile,
    Output,
    Plots,
    Source,
    experiment_from,
    option,
)
from pendula.errors import InputError, notice
from pendula.progress import progress_bar


def command(
    source: Source,
    output: Output,
    time: Annotated[
        str | None, option("--time", "T", "The moment: 0, or the one that was saved.")
    ] = None,
    size: Annotated[str, option("--size", "WxH", "In pixels: 1920x1080.")] = "1920x1080",
    transparent: Annotated[
        bool, typer.Option("--transparent", help="Leave the background out.")
    ] = False,
    count: Annotated[
        str | None, option("--burst", "N", "Take N numbered pictures, replacing none.")
    ] = None,
    every: Annotated[str, option("--every", "S", "Time between those: 0.1.")] = "0.1",
    plots: Plots = None,
    caption: Caption = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
) -> None:
    """Draw the scene as a .png, or write it as a .glb model."""
    from pendula.export.film import COUNT, SPACING, burst
    from pendula.export.model import save_model
    from pendula.export.slides import Contents, still
    from pendula.files.output import MODEL, PICTURE, check_output
    from pendula.files.pictures import save_picture
    from pendula.players.start import player_at
    from pendula.render.offscreen import PICTURE_SIZE, offscreen_renderer

    view: dict[str, object] = {"slide_plots": plots, "caption": caption}
    pixels, experiment = (
        PICTURE_SIZE.read(size),
        experiment_from(source, assignments, controller, view=view),
    )
    pictures, spacing = COUNT.read(count) if count else 0, SPACING.read(every)
    is_model = (
        check_output(output, [PICTURE] if pictures else [PICTURE, MODEL], experiment) is MODEL
    )
    if is_model and (plots or caption):
        raise InputError("A .glb model has no plots or caption. Write a .png for those.")
    if not is_model:
        notice(*Contents.of(experiment, pixels).notices)
    with (
        progress_bar("Drawing") as progress,
        closing(player_at(experiment, time, progress)) as player,
    ):
        if pictures:
            written = burst(
                player,
                output,
                pictures,
                spacing,
                pixels,
                transparent,
                offscreen_renderer(),
                progress,
            )
            print(f"Wrote {written[0]} to {written[-1]}.", file=sys.stderr)
        elif is_model:
            save_model(output, player.picture(), experiment)
        else:
            image = still(player, pixels, transparent, offscreen_renderer(), progress)
            save_picture(output, image, player.saved())
