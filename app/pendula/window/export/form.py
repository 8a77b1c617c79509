"""What the dialogs that export have in common."""

from collections.abc import Callable, Iterator, Sequence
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
from pendula.window.panes.status import PROGRESS_STEPS
from pendula.window.panes.viewport import Viewport
from pendula.window.widgets.basic import ErrorLabel, button, row_of
from pendula.window.widgets.dialogs import ask_where_to_save
from pendula.window.widgets.fields import DialogField, TextField
from pendula.window.widgets.style import em

USUAL_SIZES = ("1280x720", "1920x1080", "3840x2160", "4000x3000", "7680x4320")
PROGRESS_DELAY_MS = 400  # before the progress dialog appears


@contextmanager
def drawing(
    viewport: Viewport, title: str = "Drawing", output: Path | None = None
) -> Iterator[Progress]:
    """Hold the clock and show a progress dialog, while a `with` block draws off the screen.

    OpenGL belongs to the window's thread, so the block runs there.

    Args:
        viewport: The view whose renderer the block uses.
        title: What to call the work.
        output: The file that the block writes, if any.

    Yields:
        The progress function to call between tiles. It serves the window's events, and raises
        `Cancelled` if the user has cancelled.
    """
    session = viewport.session
    dialog = QProgressDialog(f"{title}…", "Cancel", 0, PROGRESS_STEPS, viewport.widget)
    dialog.setWindowTitle("Pendula")
    dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
    dialog.setMinimumDuration(PROGRESS_DELAY_MS)
    dialog.setAutoReset(False)

    def progress(fraction_done: float) -> None:
        dialog.setValue(round(PROGRESS_STEPS * fraction_done))
        # Once the dialog shows, it keeps input from the window itself, and Cancel needs its click.
        if dialog.isVisible():
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.AllEvents)
        else:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        if dialog.wasCanceled():
            task.cancel()
        task.report_progress(fraction_done)

    was_held = session.clock.is_held  # by a film's preview
    session.clock.is_held = True
    try:
        with session.tasks.in_foreground(title, output) as task:
            yield progress
    finally:
        session.clock.is_held = was_held
        dialog.reset()
        dialog.deleteLater()


def _size_field(viewport: Viewport) -> DialogField:
    """Make the field for a size. It begins with the view's own, unless that is too narrow."""
    width, height = viewport.size_in_pixels()
    own_size = str(Extent(width, height))
    # A view that is squeezed by the plots suits no slide.
    sizes = (own_size, *USUAL_SIZES) if width >= height else (*USUAL_SIZES, own_size)
    declared = PixelSize("size", None, "In pixels", label="Size", most=PICTURE_SIZE.most)
    return DialogField(declared, sizes)


class ExportDialog(QDialog):
    """A dialog about the moment at which it was opened, while the scene plays on behind it.

    Args:
        parent: The main window.
        viewport: The view to export.
        title: The dialog's title.

    Attributes:
        pixels: The field for the size.
        caption: The field for the words below the scene.
        clean: Whether to leave out keys, axes, labels and the clock.
        plots: Whether to draw plots and a clock beside the scene.
        message: Says why the export was refused.
        save: The button that exports, which `_lay_out` makes.
    """

    def __init__(self, parent: QWidget, viewport: Viewport, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(em(28))
        self._viewport = viewport
        self._session = viewport.session
        self._experiment = viewport.session.as_shown()
        view = self._experiment.view
        self._is_map = view.show == "map"

        self.pixels = _size_field(viewport)
        self.caption = TextField(Text("caption", "", "Words below the scene", label="Caption"))
        self.caption.display(view.caption)
        self.plots = QCheckBox("Plots and a clock beside the scene")
        self.plots.setChecked(view.slide_plots)
        self.clean = QCheckBox("Clean frame: no keys, axes or labels")
        self.clean.toggled.connect(self.plots.setDisabled)
        self.clean.setChecked(view.clean)
        self.message = ErrorLabel()

    def _lay_out(
        self,
        fields: Sequence[QWidget],
        save_title: str,
        save: Callable[[], None],
        other_buttons: Sequence[QPushButton] = (),
    ) -> None:
        """Stack the fields above the buttons. The first has the focus, and Enter calls `save`."""
        self.save = button(save_title, save, style="primary")
        column = QVBoxLayout(self)
        for field in fields:
            column.addWidget(field)
        column.addWidget(self.message)
        column.addWidget(row_of(button("Cancel", self.reject), *other_buttons, self.save))
        # This works only once the button is in the dialog, which would otherwise choose Cancel.
        self.save.setDefault(True)
        if self._is_map:
            self.plots.hide()

    def _complain(self, error: Exception) -> None:
        self.message.complain(error)

    def _ask_for_path(self, kind: OutputKind, stem: str = "") -> Path | None:
        """Ask where to save a file of a `kind`, suggesting a `stem` or else the scene's name.

        Return None if the user cancels, or the file is refused.
        """
        try:
            return ask_where_to_save(self, stem or self._experiment.name, [kind], self._experiment)
        except InputError as error:
            self._complain(error)
            return None

    def _with_slide_settings(self, experiment: Experiment) -> Experiment:
        """Put the dialog's caption and its choice of plots into an experiment."""
        view = {"slide_plots": self.plots.isChecked(), "caption": self.caption.entry.text()}
        return experiment.changed(view=view)

    def _with_frame_settings(self, experiment: Experiment) -> Experiment:
        """Put in those, and the choice of a clean frame, which the window itself does not keep."""
        changed = self._with_slide_settings(experiment)
        changed = changed.changed(view={"clean": self.clean.isChecked()})
        if changed.view.is_from_above == experiment.view.is_from_above:
            return changed
        return changed.changed(view={"camera": None, "pan": (0, 0, 0)})

    def accept(self) -> None:
        """Close. The window keeps the caption and the choice of plots, for the next picture."""
        experiment = self._with_slide_settings(self._session.experiment)
        if experiment.view != self._session.experiment.view:
            self._session.apply(experiment)
        super().accept()
