"""The Screenshot dialog."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from PIL import Image
from PyQt6.QtCore import QEventLoop, Qt
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QApplication, QCheckBox, QDialog, QProgressDialog, QVBoxLayout, QWidget

from pendula.files.model import save_model
from pendula.files.pictures import save_picture
from pendula.players.film import COUNT, SPACING, burst
from pendula.players.start import start_player
from pendula.render.painter import Picture
from pendula.render.photograph import PICTURE_SIZE
from pendula.simulation.settings import Extent, Size
from pendula.window.panes.viewport import Viewport
from pendula.window.state.session import Session
from pendula.window.state.tasks import Dropped, Progress
from pendula.window.widgets.basic import button, row_of
from pendula.window.widgets.dialogs import ask_where_to_save
from pendula.window.widgets.fields import Question

SIZES = ("1280x720", "1920x1080", "3840x2160", "4000x3000", "7680x4320")


@contextmanager
def drawing(viewport: Viewport, title: str = "Drawing…") -> Iterator[Progress]:
    """OpenGL belongs to the window's thread, so events are served between tiles. Cancel raises Dropped."""
    dialog = QProgressDialog(title, "Cancel", 0, 1000, viewport.widget)
    dialog.setWindowTitle("Pendula")
    dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
    dialog.setMinimumDuration(400)
    dialog.setAutoReset(False)

    def progress(share: float) -> None:
        dialog.setValue(round(1000 * share))
        # Once the dialog shows it keeps input from the rest of the window, and Cancel needs its click.
        flags = QEventLoop.ProcessEventsFlag
        QApplication.processEvents(flags.AllEvents if dialog.isVisible() else flags.ExcludeUserInputEvents)
        if dialog.wasCanceled():
            raise Dropped("Cancelled.")

    viewport.session.is_held = True
    try:
        yield progress
    finally:
        viewport.session.is_held = False
        dialog.reset()
        dialog.deleteLater()


def photograph(viewport: Viewport, picture: Picture, size: tuple[int, int], transparent: bool = False) -> Image.Image:
    with drawing(viewport) as progress:
        return viewport.renderer.photograph(picture, size, transparent, progress)


def to_clipboard(image: Image.Image) -> None:
    data = image.convert("RGBA").tobytes()
    clipboard = QApplication.clipboard()
    assert clipboard
    clipboard.setImage(QImage(data, image.width, image.height, QImage.Format.Format_RGBA8888).copy())


def copy_view(viewport: Viewport) -> None:
    if player := viewport.session.player:
        with suppress(Dropped):
            to_clipboard(photograph(viewport, player.picture(viewport.session.camera), viewport.pixels()))
            viewport.session.told.emit("Copied the view")


def export_model(parent: QWidget, session: Session) -> None:
    if player := session.player:
        picture = player.picture()
        if path := ask_where_to_save(parent, player.experiment.name, (".glb",)):
            session.write(path, lambda _: save_model(path, picture))


class SizeField(Question):
    def __init__(self, viewport: Viewport) -> None:
        own = str(Extent(*viewport.pixels()))
        super().__init__(Size("size", None, "In pixels", label="Size", most=PICTURE_SIZE.most), (own, *SIZES))


class ScreenshotDialog(QDialog):
    """It pictures the moment at which it was opened, while the scene plays on behind it."""

    def __init__(self, parent: QWidget, viewport: Viewport) -> None:
        super().__init__(parent)
        session = viewport.session
        assert session.player
        self._viewport, self._picture, self._experiment = (
            viewport,
            session.player.picture(session.camera),
            session.saved(),
        )
        self.setWindowTitle("Screenshot")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(320)
        self.pixels, self.transparent = SizeField(viewport), QCheckBox("Transparent background")
        self.count, self.every = Question(COUNT), Question(replace(SPACING, default=SPACING.default * session.tempo))
        self.save, self.copy = button("Save…", self._save), button("Copy", self._copy, "To the clipboard")
        self.save.setObjectName("primary")
        self.save.setDefault(True)
        column = QVBoxLayout(self)
        for widget in (self.pixels, self.count, self.every, self.transparent):
            column.addWidget(widget)
        column.addWidget(row_of(button("Cancel", self.reject), self.copy, self.save))

    def _take(self, size: Extent) -> Image.Image:
        return photograph(self._viewport, self._picture, size, self.transparent.isChecked())

    def _copy(self) -> None:
        if size := self.pixels.answer():
            with suppress(Dropped):
                to_clipboard(self._take(size))
                self._viewport.session.told.emit("Copied the view")
                self.accept()

    def _save(self) -> None:
        session, experiment = self._viewport.session, self._experiment
        size, count, every = (field.answer() for field in (self.pixels, self.count, self.every))
        if not (size and count and every and (path := ask_where_to_save(self, experiment.name, (".png",)))):
            return
        with suppress(Dropped):
            if count == 1:
                image = self._take(size)
                session.write(path, lambda _: save_picture(path, image, experiment))
            else:
                with drawing(self._viewport) as progress, closing(start_player(experiment, "auto")) as player:
                    transparent, renderer = self.transparent.isChecked(), self._viewport.renderer
                    written = burst(player, path, count, every, size, transparent, renderer, progress)
                session.told.emit(f"Saved {written[0]} to {written[-1].name}")
            self.accept()
