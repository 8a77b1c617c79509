import gc
from pathlib import Path
from typing import Annotated

import typer

from pendula.cli.shared import Assignments, ControllerFile, experiment_from
from pendula.errors import PendulaError


def command(
    source: Annotated[str | None, typer.Argument(metavar="[SOURCE]", help="What to open.")] = None,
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
    from pendula.simulation.catalogue import scene_names

    experiment = experiment_from(source or scene_names()[0], assignments, controller)
    try:
        from pendula.window.application import run_window
    except ImportError as error:
        raise PendulaError(f"Qt could not start: {error}. See `pendula doctor`.") from None
    run_window(experiment)
