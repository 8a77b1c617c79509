"""What the Screenshot and Record dialogs have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PyQt6.QtCore import QEventLoop, Qt
from PyQt6.QtWidgets import (
    QApplication,
    QCheckBox,
    QDialog,
    QProgressDialog,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Extent, PixelSize
from pendula.files.output import OutputKind
from pendula.model.values import Text
from pendula.progress import Progress
from pendula.render.offscreen import PICTURE_SIZE
from pendula.window.panes.viewport import Viewport
from pendula.window.widgets.basic import button, paragraph, row_of
from pendula.window.widgets.dialogs import ask_where_to_save
from pendula.window.widgets.fields import Question, TextField
from pendula.window.widgets.style import em

SIZES = ("1280x720", "1920x1080", "3840x2160", "4000x3000", "7680x4320")


@contextmanager
def drawing(
    viewport: Viewport, title: str = "Drawing", output: Path | None = None
) -> Iterator[Progress]:
    """OpenGL belongs to the window's thread, so events are served between tiles. Cancel raises Dropped."""
    dialog = QProgressDialog(f"{title}…", "Cancel", 0, 1000, viewport.widget)
    dialog.setWindowTitle("Pendula")
    dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
    dialog.setMinimumDuration(400)
    dialog.setAutoReset(False)

    def progress(share: float) -> None:
        dialog.setValue(round(1000 * share))
        # Once the dialog shows it keeps input from the rest of the window, and Cancel needs its click.
        flags = QEventLoop.ProcessEventsFlag
        QApplication.processEvents(
            flags.AllEvents if dialog.isVisible() else flags.ExcludeUserInputEvents
        )
        if dialog.wasCanceled():
            task.cancel()
        task.progress(share)

    viewport.session.is_held = True
    try:
        with viewport.session.tasks.here(title, output) as task:
            yield progress
    finally:
        viewport.session.is_held = False
        dialog.reset()
        dialog.deleteLater()


class SizeField(Question):
    def __init__(self, viewport: Viewport) -> None:
        width, height = viewport.pixels()
        own = str(Extent(width, height))
        sizes = (
            (own, *SIZES) if width >= height else (*SIZES, own)
        )  # a view squeezed by the plots suits no slide
        super().__init__(
            PixelSize("size", None, "In pixels", label="Size", most=PICTURE_SIZE.most), sizes
        )


class ExportDialog(QDialog):
    """It is about the moment at which it was opened, while the scene plays on behind it."""

    def __init__(self, parent: QWidget, viewport: Viewport, title: str) -> None:
        super().__init__(parent)
        self._viewport, self._experiment = viewport, viewport.session.saved()
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(em(28))
        view = self._experiment.view
        self._is_map = view.show == "map"
        self.pixels, self.message = SizeField(viewport), paragraph("", "error")
        self.plots = QCheckBox("Plots and a clock beside the scene")
        self.plots.setChecked(view.slide_plots)
        self.caption = TextField(Text("caption", "", "Words below the scene", label="Caption"))
        self.caption.display(view.caption)

    def _lay_out(
        self, widgets: list[QWidget], action: str, save: Callable[[], None], *others: QPushButton
    ) -> None:
        """The first field has the focus, and Enter does `save`."""
        self.save, column = button(action, save), QVBoxLayout(self)
        self.save.setObjectName("primary")
        for widget in (
            *widgets,
            self.message,
            row_of(button("Cancel", self.reject), *others, self.save),
        ):
            column.addWidget(widget)
        self.save.setDefault(
            True
        )  # only once it is in the dialog, which would otherwise choose Cancel
        self.plots.setVisible(not self._is_map)
        self.message.hide()

    def _complain(self, error: Exception) -> None:
        self.message.setText(str(error))
        self.message.show()
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))

    def _ask_where(self, kind: OutputKind) -> Path | None:
        try:
            return ask_where_to_save(self, self._experiment.name, [kind], self._experiment)
        except InputError as error:
            self._complain(error)
            return None

    def _with_slide(self, experiment: Experiment) -> Experiment:
        return experiment.changed(
            view={"slide_plots": self.plots.isChecked(), "caption": self.caption.entry.text()}
        )

    def accept(self) -> None:
        """The window keeps the caption and the choice of plots, for the next picture."""
        session = self._viewport.session
        if (kept := self._with_slide(session.experiment)).view != session.experiment.view:
            session.apply(kept)
        super().accept()
