"""The Screenshot dialog."""

from contextlib import suppress

from PIL import Image
from PyQt6.QtCore import QEventLoop, Qt
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QApplication, QCheckBox, QDialog, QProgressDialog, QVBoxLayout, QWidget

from pendula.errors import InputError
from pendula.files.pictures import save_picture
from pendula.simulation.settings import Extent, Size
from pendula.stage.painter import Picture
from pendula.stage.photograph import PICTURE_SIZE
from pendula.window.dialogs import ask_where_to_save
from pendula.window.fields import TextField
from pendula.window.tasks import Dropped
from pendula.window.viewport import Viewport
from pendula.window.widgets import button, row_of

SIZES = ("1280x720", "1920x1080", "3840x2160", "4000x3000", "7680x4320")


def photograph(viewport: Viewport, picture: Picture, size: tuple[int, int], transparent: bool = False) -> Image.Image:
    """OpenGL belongs to the window's thread, so events are served between tiles. Raises Dropped."""
    dialog = QProgressDialog("Drawing…", "Cancel", 0, 100, viewport.widget)
    dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
    dialog.setMinimumDuration(400)

    def progress(share: float) -> None:
        dialog.setValue(round(100 * share))
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        if dialog.wasCanceled():
            raise Dropped("Cancelled.")

    try:
        return viewport.studio.photograph(picture, size, transparent, progress)
    finally:
        dialog.reset()
        dialog.deleteLater()


def to_clipboard(image: Image.Image) -> None:
    data = image.convert("RGBA").tobytes()
    clipboard = QApplication.clipboard()
    assert clipboard
    clipboard.setImage(QImage(data, image.width, image.height, QImage.Format.Format_RGBA8888).copy())


def copy_view(viewport: Viewport) -> None:
    if show := viewport.session.show:
        with suppress(Dropped):
            to_clipboard(photograph(viewport, show.picture(viewport.session.camera), viewport.pixels()))
            viewport.session.told.emit("Copied the view")


class SizeField(TextField):
    def __init__(self, viewport: Viewport) -> None:
        own = str(Extent(*viewport.pixels()))
        super().__init__(Size("size", None, "In pixels", label="Size", most=PICTURE_SIZE.most), (own, *SIZES))

    def extent(self) -> Extent | None:
        try:
            self.complain("")
            found: Extent = self.declared.read(self.entry.text())
        except InputError as error:
            self.complain(str(error))
            return None
        return found


class ScreenshotDialog(QDialog):
    """It pictures the moment at which it was opened, while the scene plays on behind it."""

    def __init__(self, parent: QWidget, viewport: Viewport) -> None:
        super().__init__(parent)
        session = viewport.session
        assert session.show
        self._viewport, self._picture, self._experiment = (
            viewport,
            session.show.picture(session.camera),
            session.saved(),
        )
        self.setWindowTitle("Screenshot")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(320)
        self.pixels, self.transparent = SizeField(viewport), QCheckBox("Transparent background")
        self.save, self.copy = button("Save…", self._save), button("Copy", self._copy, "To the clipboard")
        self.save.setObjectName("primary")
        self.save.setDefault(True)
        column = QVBoxLayout(self)
        for widget in (self.pixels, self.transparent, row_of(button("Cancel", self.reject), self.copy, self.save)):
            column.addWidget(widget)

    def _take(self, size: Extent) -> Image.Image:
        return photograph(self._viewport, self._picture, size, self.transparent.isChecked())

    def _copy(self) -> None:
        if size := self.pixels.extent():
            with suppress(Dropped):
                to_clipboard(self._take(size))
                self._viewport.session.told.emit("Copied the view")
                self.accept()

    def _save(self) -> None:
        session, experiment = self._viewport.session, self._experiment
        if (size := self.pixels.extent()) and (path := ask_where_to_save(self, experiment.name, (".png",))):
            with suppress(Dropped):
                image = self._take(size)
                session.tasks.start(
                    "Saving",
                    lambda _: save_picture(path, image, experiment),
                    lambda _: session.told.emit(f"Saved {path}"),
                )
                self.accept()
