"""Pictures, models and views. This is imported only when one is made: most programs make none."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from PIL import Image

from pendula.api.arguments import install_advice
from pendula.errors import notice
from pendula.experiment.experiment import Experiment
from pendula.export.model import save_model
from pendula.export.shots import COUNT, SPACING, SlideContents, burst, scene_size, still
from pendula.files.output import MODEL, PICTURE, check_output
from pendula.files.pictures import save_picture
from pendula.players.base import Player
from pendula.players.start import player_at
from pendula.progress import Progress, in_notebook, progress_bar
from pendula.render.canvas import canvas_of
from pendula.render.offscreen import PICTURE_SIZE, offscreen_renderer

PREVIEW_SIZE = (1120, 630)  # in pixels
PREVIEW_WIDTH = 640  # on a notebook's page


@contextmanager
def _playing(
    experiment: Experiment, time: object, size: tuple[int, int] | None = None
) -> Iterator[tuple[Player, Progress]]:
    """Play the experiment up to `time`, under a progress bar that goes on while it is drawn.

    A map is computed for a picture of this `size`, if there is one.
    """
    scene = scene_size(experiment, size) if size else None
    with (
        progress_bar("Drawing") as progress,
        closing(player_at(experiment, time, progress, scene)) as player,
    ):
        yield player, progress


def take_shot(
    experiment: Experiment, time: object, size: object, transparent: bool, path: Path | None
) -> Image.Image:
    """Draw one moment.

    Args:
        experiment: What to draw.
        time: The moment, or None for the saved one.
        size: In pixels.
        transparent: Whether to leave the background out.
        path: A .png to write too, if any.
    """
    pixels = PICTURE_SIZE.read(size)
    if path:
        check_output(path, [PICTURE], experiment)
    notice(*SlideContents.of(experiment, pixels).notices)
    with _playing(experiment, time, pixels) as (player, progress):
        image = still(player, pixels, transparent, offscreen_renderer(), progress)
        if path:
            save_picture(path, image, player.saved())
    return image


def take_burst(
    experiment: Experiment,
    path: Path,
    count: object,
    every: object,
    time: object,
    size: object,
    transparent: bool,
) -> list[Path]:
    """Write numbered pictures of evenly spaced moments, and return their paths.

    Args:
        experiment: What to draw.
        path: The .png whose name the numbers are added to.
        count: How many pictures.
        every: The simulated time between them.
        time: The first moment, or None for the saved one.
        size: In pixels.
        transparent: Whether to leave the background out.
    """
    pixels = PICTURE_SIZE.read(size)
    pictures = COUNT.read(count)
    spacing = SPACING.read(every)
    check_output(path, [PICTURE], experiment)
    notice(*SlideContents.of(experiment, pixels).notices)
    with _playing(experiment, time, pixels) as (player, progress):
        renderer = offscreen_renderer()
        return burst(player, path, pictures, spacing, pixels, transparent, renderer, progress)


def write_model(experiment: Experiment, time: object, path: Path) -> None:
    """Write one moment as a 3D model.

    Args:
        experiment: What to model.
        time: The moment, or None for the saved one.
        path: The .glb to write.
    """
    check_output(path, [MODEL], experiment)
    with _playing(experiment, time) as (player, _):
        save_model(path, player.picture(), player.saved())


def open_view(experiment: Experiment, time: object) -> Any:
    """Make a vispy canvas of one moment. In a notebook it is a widget.

    Args:
        experiment: What to show.
        time: The moment, or None for the saved one.
    """
    with _playing(experiment, time) as (player, _):
        picture = player.picture()
    if not in_notebook():
        return canvas_of(picture)
    if not find_spec("jupyter_rfb"):
        notice(f"A view cannot be shown in a notebook yet. {install_advice('jupyter_rfb')}")
        return canvas_of(picture)
    from pendula.render.notebook import notebook_canvas

    return notebook_canvas(picture)


def preview(experiment: Experiment) -> tuple[dict[str, bytes], dict[str, Any]]:
    """Give Jupyter a PNG of the `experiment`, and its width on the page."""
    file = io.BytesIO()
    take_shot(experiment, None, PREVIEW_SIZE, transparent=False, path=None).save(file, "PNG")
    return {"image/png": file.getvalue()}, {"image/png": {"width": PREVIEW_WIDTH}}
