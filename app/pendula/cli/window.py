import gc
import os
from pathlib import Path
from typing import Annotated

import typer

from pendula.cli.shared import Assignments, ControllerFile, experiment_from
from pendula.errors import InputError, PendulaError
from pendula.progress import progress_bar


def command(
    source: Annotated[str | None, typer.Argument(metavar="[SOURCE]", help="What to open, or a folder.")] = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
) -> None:
    """Open the window. The word `open` may be left out."""
    # Importing makes many objects and no garbage, and collecting would slow the start.
    gc.disable()
    try:
        _open(source, controller, assignments)
    finally:
        gc.enable()


def _open(source: str | None, controller: Path | None, assignments: list[str] | None) -> None:
    from pendula.files.folder import read_folder
    from pendula.simulation.catalogue import is_scene, scene_names
    from pendula.simulation.revision import controlled

    slides = None
    if source and not is_scene(source) and os.path.isdir(source):  # noqa: PTH112, as Path's raises for a long name
        if controller or assignments:
            raise InputError("A lecture's slides open as they were saved. Leave out --set and --controller.")
        with progress_bar("Reading the folder") as progress:
            slides = read_folder(Path(source), progress)
        source = str(slides.paths[0])
    experiment = experiment_from(source or scene_names()[0], assignments)
    if controller:
        with progress_bar(f"Loading {controller.name}") as progress:
            experiment = controlled(experiment, controller, apart=progress)
    try:
        from pendula.window.application import run_window
    except ImportError as error:
        raise PendulaError(f"Qt could not start: {error}. See `pendula doctor`.") from None
    run_window(experiment, slides)
