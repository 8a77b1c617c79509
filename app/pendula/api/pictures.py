"""A Lab's pictures. This is imported only when one is drawn, since most programs draw nothing."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from PIL import Image

from pendula.api.checks import advice
from pendula.errors import notice
from pendula.experiment.experiment import Experiment
from pendula.export.model import save_model
from pendula.export.slides import Contents, still
from pendula.files.output import MODEL, PICTURE, check_output
from pendula.files.pictures import save_picture
from pendula.players.base import Player
from pendula.players.start import player_at
from pendula.progress import Progress, in_notebook, progress_bar
from pendula.render.canvas import canvas_of
from pendula.render.offscreen import PICTURE_SIZE, offscreen_renderer

PREVIEW_SIZE, PREVIEW_WIDTH = (1120, 630), 640  # in pixels, and on the page


@contextmanager
def _playing(experiment: Experiment, time: object) -> Iterator[tuple[Player, Progress]]:
    with (
        progress_bar("Drawing") as progress,
        closing(player_at(experiment, time, progress)) as player,
    ):
        yield player, progress


def shot(
    experiment: Experiment, time: object, size: object, transparent: bool, path: Path | None
) -> Image.Image:
    pixels = PICTURE_SIZE.read(size)
    if path:
        check_output(path, [PICTURE], experiment)
    notice(*Contents.of(experiment, pixels).notices)
    with _playing(experiment, time) as (player, progress):
        image = still(player, pixels, transparent, offscreen_renderer(), progress)
        if path:
            save_picture(path, image, player.saved())
    return image


def model(experiment: Experiment, time: object, path: Path) -> None:
    check_output(path, [MODEL], experiment)
    with _playing(experiment, time) as (player, _):
        save_model(path, player.picture(), experiment)


def view(experiment: Experiment, time: object) -> Any:
    with _playing(experiment, time) as (player, _):
        picture = player.picture()
    if not in_notebook():
        return canvas_of(picture)
    if not find_spec("jupyter_rfb"):
        notice(f"A view cannot be shown in a notebook yet. {advice('jupyter_rfb')}")
        return canvas_of(picture)
    from pendula.render.notebook import notebook_canvas

    return notebook_canvas(picture)


def preview(experiment: Experiment) -> tuple[dict[str, bytes], dict[str, Any]]:
    """For a notebook: the data, and how large to show them. A map at its start would be blank."""
    time = (
        experiment.map.time if experiment.view.show == "map" and not experiment.snapshot else None
    )
    shot(experiment, time, PREVIEW_SIZE, False, None).save(file := io.BytesIO(), "PNG")
    return {"image/png": file.getvalue()}, {"image/png": {"width": PREVIEW_WIDTH}}
