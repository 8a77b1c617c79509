import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pendula.cli.shared import Assignments, ControllerFile, experiment_from
from pendula.errors import InputError, PendulaError
from pendula.progress import progress_bar

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment


def command(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="What to open, a folder or a recording."),
    ] = None,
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
    from pendula.experiment.catalogue import is_scene, scene_names
    from pendula.experiment.revision import controlled
    from pendula.files.folder import read_folder
    from pendula.files.sources import is_recording

    slides = None
    if source and not is_scene(source) and os.path.isdir(source):  # noqa: PTH112, as Path's raises for a long name
        if controller or assignments:
            raise InputError(
                "A lecture's slides open as they were saved. Leave out --set and --controller."
            )
        with progress_bar("Reading the folder") as progress:
            slides = read_folder(Path(source), progress)
        source = str(slides.paths[0])
    if source and not is_scene(source) and is_recording(Path(source)):
        experiment = _with_recording(Path(source), assignments)
    else:
        experiment = experiment_from(source or scene_names()[0], assignments)
    if controller:
        with progress_bar(f"Loading {controller.name}") as progress:
            experiment = controlled(experiment, controller, apart=progress)
    try:
        from pendula.window.application import run_window
    except ImportError as error:
        raise PendulaError(f"Qt could not start: {error}. See `pendula doctor`.") from None
    run_window(experiment, slides)


def _with_recording(path: Path, assignments: list[str] | None) -> "Experiment":
    """On the first scene if the columns are called as its coordinates are, and else on the laboratory's pendulum."""
    from pendula.experiment import catalogue
    from pendula.experiment.experiment import Experiment
    from pendula.fitting.alignment import attached
    from pendula.recordings.latest import recording_at

    chosen = [each for each in assignments or () if each.startswith("fit.encoding")]
    encoding = experiment_from(catalogue.for_recordings(), chosen).fit.encoding
    with progress_bar(f"Reading {path.name}") as progress:
        recording = recording_at(path.absolute(), progress, encoding)
    first, names = catalogue.scene_names()[0], {each.own_name.lower() for each in recording.columns}
    scene = (
        first
        if len(names.intersection(Experiment.of(first).start)) > 1
        else catalogue.for_recordings()
    )
    return attached(experiment_from(scene, assignments), recording).changed(
        view={"instrument": "fit"}
    )
