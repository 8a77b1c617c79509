"""The dialog that makes a film."""

from contextlib import suppress
from dataclasses import replace

from PyQt6.QtWidgets import QCheckBox, QWidget

from pendula.errors import Cancelled, InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Axis, NamedRange
from pendula.export.film import Film
from pendula.files.output import FILM
from pendula.model.values import Number
from pendula.players.films.script import ValueSweep, sweepable_names
from pendula.window.export.form import ExportDialog, drawing
from pendula.window.panes.viewport import Viewport
from pendula.window.widgets.fields import AxisField, DialogField
from pendula.window.widgets.wording import in_window_words

DEFAULT_SIZE = "1280x720"
LENGTH = Number("time", 10.0, "The film's length", label="Length", unit="s", above=0, most=86_400)
RATE = Number("fps", 30.0, "Frames a second", label="Frames", unit="/s", least=0.01, most=1000)
ORBIT = Number(
    "orbit", 0.0, "How far the camera goes round", label="Orbit", unit="°", least=-1e6, most=1e6
)
OVER = Axis(
    "over", None, "The value that changes, from the film's first frame to its last", label="Value"
)


class ChangeField(AxisField):
    """Chooses the value that changes during a film of a map, and between what ends."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(OVER, experiment, sweepable_names(experiment))
        self._experiment = experiment
        self.display(self.default_span(0))
        self.edited.connect(self._check)

    def _check(self, given: list[object]) -> None:
        """Show the change as it is read, or why it is refused, and fit the dialog to that."""
        name, first, last = given
        try:
            change = ValueSweep.read(f"{name}={first}:{last}", self._experiment)
            self.display(NamedRange(*change))
            self.complain("")
        except InputError as error:
            self.complain(error)
        dialog = self.window()
        if dialog:
            dialog.resize(dialog.width(), dialog.heightForWidth(dialog.width()))

    def answer(self) -> str | None:
        """Give the change as "name=first:last", or None if the row shows why it is refused."""
        for entry in self.ends:
            entry.editingFinished.emit()  # which enters anything that is half typed
        if self.error.text():
            return None
        return str(self._span)


class FilmDialog(ExportDialog):
    """Films a copy of the run, from the moment at which the dialog was opened or from the start.

    Attributes:
        length: The film's length.
        rate: Its frames a second.
        orbit: How far the camera goes round.
        from_start: Whether to begin at the start.
        zoom: Whether to zoom in from the whole map.
        changes: Whether a value of the map changes during the film.
        over: Which value does, if the map has one that can.
    """

    def __init__(self, parent: QWidget, viewport: Viewport) -> None:
        super().__init__(parent, viewport, "Film")
        self.length = DialogField(LENGTH)
        self.rate = DialogField(RATE)
        self.orbit = DialogField(ORBIT)
        self.pixels.entry.setText(DEFAULT_SIZE)
        self.from_start = QCheckBox("From the start")
        self.from_start.setChecked(self._is_map)
        self.zoom = QCheckBox("Zoom in from the whole map")
        self.changes = QCheckBox("Change a value as it goes")
        fields: list[QWidget] = [self.length, self.rate, self.orbit, self.pixels, self.caption]
        fields += [self.plots, self.from_start, self.zoom, self.changes]

        self.over: ChangeField | None = None
        if self._is_map and sweepable_names(self._experiment):
            self.over = ChangeField(self._experiment)
            self.over.setEnabled(False)
            self.changes.toggled.connect(self.over.setEnabled)
            fields.append(self.over)

        self._lay_out(fields, "Save…", self._save_film)
        self.length.entry.selectAll()
        self.zoom.setVisible(self._is_map)
        self.changes.setVisible(self.over is not None)

    def _save_film(self) -> None:
        """Read the fields, ask for a file, and make the film. A refusal leaves the dialog open."""
        experiment = self._with_slide_settings(self._experiment)
        if self.from_start.isChecked():
            experiment = replace(experiment, snapshot=None)
        length = self.length.answer()
        rate = self.rate.answer()
        size = self.pixels.answer()
        orbit = self.orbit.answer()
        change = None
        if self.over and self.changes.isChecked():
            change = self.over.answer()
            if change is None:
                return
        if None in (length, rate, size, orbit):
            return
        path = self._ask_for_path(FILM)
        if not path:
            return
        try:
            settings = {"time": length, "fps": rate, "size": size, "orbit": orbit}
            settings |= {"zoom": self.zoom.isChecked(), "over": change or ""}
            film = Film(experiment.changed(film=settings), path)
        except InputError as error:
            self._complain(error)
            return

        self.accept()
        with suppress(Cancelled), drawing(self._viewport, "Filming", path) as progress:
            film.save(self._viewport.renderer, progress)
            notices = [in_window_words(notice) for notice in film.notices]
            self._session.tell(" ".join([f"Saved {path}.", *notices]))
