from typing import Annotated

import typer

from pendula.cli.shared import (
    Assignments,
    Caption,
    ControllerFile,
    Output,
    Plots,
    Source,
    XAxis,
    YAxis,
    experiment_from,
    option,
)


def command(
    source: Source,
    output: Output,
    time: Annotated[str, option("--time", "T", "The film's length, in seconds.")],
    fps: Annotated[
        str | None, option("--fps", "F", "Frames a second: 30, or 25 for a GIF.")
    ] = None,
    size: Annotated[
        str | None, option("--size", "WxH", "In pixels: 1920x1080, or 640x360 for a GIF.")
    ] = None,
    orbit: Annotated[
        str | None, option("--orbit", "DEGREES", "How far the camera goes round.")
    ] = None,
    zoom: Annotated[
        bool, typer.Option("--zoom", help="Zoom from the whole map to its region.")
    ] = False,
    over: Annotated[
        str | None, option("--over", "NAME=A:B", "Film the map while a value goes from A to B.")
    ] = None,
    plots: Plots = None,
    caption: Caption = None,
    x: XAxis = None,
    y: YAxis = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
) -> None:
    """Record the scene as .mp4 or .gif."""
    from pendula.export.film import Film

    view: dict[str, object] = {"slide_plots": plots, "caption": caption}
    experiment = experiment_from(source, assignments, controller, map={"x": x, "y": y}, view=view)
    Film(experiment, output, time, fps, size, orbit, zoom, over).record_offscreen()
