"""`pendula open`, which is also what `pendula` does without a command."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pendula.cli.options import Assignments, ControllerFile, Text, experiment_from
from pendula.errors import InputError, PendulaError
from pendula.progress import progress_bar

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment


def open_window(
    source: Annotated[
        Text, typer.Argument(metavar="[SOURCE]", help="What to open, a folder or a recording.")
    ] = None,
    controller: ControllerFile = None,
    assignments: Assignments = None,
) -> None:
    """Open the window. The word `open` may be left out."""
    # Importing makes many objects and no garbage, and collecting would slow the start.
    gc.disable()
    try:
        _open(source, controller, assignments or [])
    finally:
        gc.enable()


def _open(source: str | None, controller: Path | None, assignments: list[str]) -> None:
    """Find the first experiment, and any lecture that it belongs to, and run the window.

    Args:
        source: A scene, a file, a recording, or a folder whose experiments are the slides of a
            lecture. None opens the first scene.
        controller: The file of `--controller`.
        assignments: Each `--set`, as "NAME=VALUE".
    """
    from pendula.experiment.catalogue import is_scene, scene_names
    from pendula.experiment.revision import controlled
    from pendula.files.sources import is_lecture, is_recording, read_folder

    slides = None
    source = source or scene_names()[0]
    if is_scene(source):
        experiment = experiment_from(source, assignments)
    elif is_lecture(Path(source)):
        if controller or assignments:
            raise InputError(
                "A lecture's slides open as they were saved. Leave out --set and --controller."
            )
        with progress_bar("Reading the folder") as progress:
            slides = read_folder(Path(source), progress)
        experiment = experiment_from(str(slides.paths[0]), [])
    elif is_recording(Path(source)):
        experiment = _scene_with_recording(Path(source), assignments)
    else:
        experiment = experiment_from(source, assignments)

    if controller:
        # With `apart` it runs in another process, so that it cannot freeze the window.
        with progress_bar(f"Loading {controller.name}") as progress:
            experiment = controlled(experiment, controller, apart=progress)
    try:
        from pendula.window.application import run_window
    except ImportError as error:
        raise PendulaError(f"Qt could not start: {error}. See `pendula doctor`.") from None
    run_window(experiment, slides)


def _scene_with_recording(path: Path, assignments: list[str]) -> "Experiment":
    """Choose a scene for a recording, and attach the recording to it.

    That is the first scene if several columns are named after its state, and else the pendulum.
    """
    from pendula.experiment import catalogue
    from pendula.experiment.experiment import Experiment
    from pendula.fitting.preparation.alignment import attach_recording
    from pendula.recordings.latest import recording_at

    scene = catalogue.for_recordings()
    # Only the encoding is needed to read it. Other values may belong to a scene not yet chosen.
    encodings = [text for text in assignments if text.startswith("fit.encoding")]
    encoding = experiment_from(scene, encodings).fit.encoding
    with progress_bar(f"Reading {path.name}") as progress:
        recording = recording_at(path.absolute(), progress, encoding)

    first_scene = catalogue.scene_names()[0]
    columns = {column.own_name.lower() for column in recording.columns}
    if len(columns.intersection(Experiment.of(first_scene).start)) > 1:
        scene = first_scene
    experiment = attach_recording(experiment_from(scene, assignments), recording)
    return experiment.changed(view={"instrument": "fit"})
