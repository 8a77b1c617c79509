"""The exports that have no dialog of their own: Copy View, a still 3D model and the run's table."""

from collections.abc import Iterator
from contextlib import suppress

from PIL import Image
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QApplication, QWidget

from pendula.errors import Cancelled, InputError
from pendula.files.output import MODEL, TABLE, writing
from pendula.files.tables import write_table
from pendula.progress import Progress
from pendula.simulation.run import Columns
from pendula.window.export.form import drawing
from pendula.window.panes.viewport import Viewport
from pendula.window.state.session import Session
from pendula.window.widgets.dialogs import ask_where_to_save

ROW_INTERVAL = 0.01  # s times the tempo


def copy_image(image: Image.Image) -> None:
    """Put an `image` on the clipboard."""
    data = image.convert("RGBA").tobytes()
    borrowed = QImage(data, image.width, image.height, QImage.Format.Format_RGBA8888)
    clipboard = QApplication.clipboard()
    assert clipboard
    clipboard.setImage(borrowed.copy())  # a copy, which outlives `data`


def copy_view(viewport: Viewport) -> None:
    """Put what `viewport` shows on the clipboard, at its own size."""
    from pendula.players.maps.picture_player import map_picture
    from pendula.players.maps.player import MapPlayer

    session = viewport.session
    if not session.player:
        return
    player = session.player
    picture = player.picture(session.loader.camera)
    size = viewport.size_in_pixels()
    is_transparent = False
    with suppress(Cancelled), drawing(viewport) as progress:
        if isinstance(player, MapPlayer):
            picture = map_picture(session.as_shown(), size, player.preview, progress)
        copy_image(viewport.renderer.photograph(picture, size, is_transparent, progress))
        session.tell("Copied the view")


def export_still_model(parent: QWidget, session: Session) -> None:
    """Save what the `session` shows as a 3D model, after a file dialog over `parent`."""
    from pendula.export.model import save_model

    if not session.player:
        return
    picture = session.player.picture()
    experiment = session.player.experiment
    path = ask_where_to_save(parent, experiment.name, [MODEL], experiment)
    if path:
        session.export(path, lambda _: save_model(path, picture, experiment))


def export_table(parent: QWidget, session: Session) -> None:
    """Save the run so far as CSV, through every change that was made in flight.

    Args:
        parent: The widget that the file dialog belongs to.
        session: The window's session.
    """
    motion = session.motion
    if motion is None:
        raise InputError("A map has no trajectory to export. Open one of its pixels first.")
    experiment = motion.experiment
    path = ask_where_to_save(parent, experiment.name, [TABLE], experiment)
    if not path:
        return
    names = motion.playback.run.columns
    duration = motion.time or 1
    # The tempo is the simulated seconds that stand for an everyday one.
    blocks = motion.playback.table(ROW_INTERVAL * session.loader.tempo)

    def blocks_with_progress(progress: Progress) -> Iterator[Columns]:
        for block in blocks:
            times = block["t"]
            progress(times[-1] / duration if len(times) else 0.0)
            yield block

    def write(progress: Progress) -> None:
        with writing(path, TABLE, experiment) as file:
            write_table(file, names, blocks_with_progress(progress))

    session.export(path, write)
