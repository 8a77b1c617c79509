"""`pendula shot` and `pendula record`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pendula.cli.options import (
    Assignments,
    ControllerFile,
    Output,
    Source,
    Text,
    XAxis,
    YAxis,
    experiment_from,
    option,
    switch,
)
from pendula.errors import InputError, notice_unused

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment

Plots = Annotated[
    bool | None, switch("--plots/--no-plots", "The plots and a clock, beside the scene.")
]
Clean = Annotated[
    bool | None, switch("--clean/--no-clean", "No keys, axes, labels or clock. A map fills it.")
]
Caption = Annotated[Text, option("--caption", "TEXT", "Words below the scene.")]


def shot(
    source: Source,
    output: Output,
    time: Annotated[
        Text,
        option("--time", "T", "The moment: the one that was saved, or else 0, or a map's end."),
    ] = None,
    size: Annotated[str, option("--size", "WxH", "In pixels: 1920x1080.")] = "1920x1080",
    transparent: Annotated[bool, switch("--transparent", "Leave the background out.")] = False,
    count: Annotated[
        Text, option("--burst", "N", "Take N numbered pictures, replacing none.")
    ] = None,
    every: Annotated[Text, option("--every", "S", "Time between those: 0.1.")] = None,
    clean: Clean = None,
    plots: Plots = None,
    caption: Caption = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
) -> None:
    """Draw the scene as a .png, or write it as a .glb model."""
    from pendula.api import Lab
    from pendula.export.shots import SPACING
    from pendula.files.output import MODEL, PICTURE, check_output

    view = {"clean": clean, "slide_plots": plots, "caption": caption}
    experiment = experiment_from(source, assignments, controller, view=view)
    lab = Lab(experiment)
    if count:
        spacing = SPACING.default if every is None else every
        written = lab.burst(output, count, spacing, time=time, size=size, transparent=transparent)
        print(f"Wrote {written[0]} to {written[-1]}.", file=sys.stderr)
        return
    notice_unused("there is no --burst", every=every)
    if check_output(output, [PICTURE, MODEL], experiment) is PICTURE:
        lab.shot(time, size, transparent=transparent, path=output)
    elif plots or caption:
        raise InputError("A .glb model has no plots or caption. Write a .png for those.")
    else:
        lab.save_model(output, time)


def record(
    source: Source,
    output: Output,
    time: Annotated[
        Text, option("--time", "T", "The film's length, in seconds: up to its last keyframe.")
    ] = None,
    fps: Annotated[Text, option("--fps", "F", "Frames a second: 30, or 25 for a GIF.")] = None,
    size: Annotated[
        Text, option("--size", "WxH", "In pixels: 1920x1080, or 640x360 for a GIF.")
    ] = None,
    orbit: Annotated[Text, option("--orbit", "DEGREES", "How far the camera goes round.")] = None,
    zoom: Annotated[
        bool | None, switch("--zoom/--no-zoom", "Zoom from the whole map to its region.")
    ] = None,
    over: Annotated[
        Text, option("--over", "NAME=A:B", "Film the map while a value goes from A to B.")
    ] = None,
    loop: Annotated[bool | None, switch("--loop/--no-loop", "End where it began.")] = None,
    blur: Annotated[Text, option("--blur", "N", "Average N moments in each frame.")] = None,
    clean: Clean = None,
    plots: Plots = None,
    caption: Caption = None,
    x: XAxis = None,
    y: YAxis = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
) -> None:
    """Film the scene as .mp4 or .gif, as an animated .glb model, or as a .html page."""
    from pendula.api import Lab
    from pendula.experiment.catalogue import is_scene
    from pendula.export.pages.page import save_lecture
    from pendula.files.sources import is_lecture

    view = {"clean": clean, "slide_plots": plots, "caption": caption}
    film = {
        "time": time,
        "fps": fps,
        "size": size,
        "orbit": orbit,
        "zoom": zoom,
        "over": over,
        "loop": loop,
        "blur": blur,
    }
    region = {"x": x, "y": y}

    def opened(name: str | Path) -> "Experiment":
        return experiment_from(str(name), assignments, controller, map=region, view=view, film=film)

    if not is_scene(source) and is_lecture(Path(source)):
        save_lecture(Path(source), output, opened)
    else:
        Lab(opened(source)).record(output, x=x, y=y)  # which says if they have no effect
