"""The Record dialog."""

from contextlib import suppress
from dataclasses import replace

from PyQt6.QtWidgets import QCheckBox, QWidget

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import NamedRange
from pendula.export.animation import OVER, ValueSweep, sweepable_names
from pendula.export.film import LENGTH, ORBIT, RATE, Film
from pendula.files.output import FILM
from pendula.window.export.form import ExportDialog, drawing
from pendula.window.panes.viewport import Viewport
from pendula.window.state.tasks import Dropped
from pendula.window.widgets.fields import AxisField, Question


class ChangeField(AxisField):
    """The value that changes in a film of a map, and between what ends."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(OVER, experiment, sweepable_names(experiment))
        self._experiment = experiment
        self.display(self.whole(0))
        self.edited.connect(self._check)

    def _check(self, parts: list[object]) -> None:
        try:
            self.display(NamedRange(*ValueSweep.read("{}={}:{}".format(*parts), self._experiment)))
            self.complain("")
        except InputError as error:
            self.complain(str(error))
        if dialog := self.window():
            dialog.resize(dialog.width(), dialog.heightForWidth(dialog.width()))

    def answer(self) -> str | None:
        """None if it is refused, with the reason beside it."""
        for entry in self.ends:
            entry.editingFinished.emit()
        return None if self.error.text() else str(self._span)


class RecordDialog(ExportDialog):
    """It films a copy of the run, from the moment at which it was opened or from the start."""

    def __init__(self, parent: QWidget, viewport: Viewport) -> None:
        super().__init__(parent, viewport, "Record")
        self.length, self.rate, self.orbit = map(Question, (LENGTH, RATE, ORBIT))
        self.pixels.entry.setText("1280x720")
        self.from_start, self.zoom = (
            QCheckBox("From the start"),
            QCheckBox("Zoom in from the whole map"),
        )
        self.from_start.setChecked(self._is_map)
        self.changes = QCheckBox("Change a value as it goes")
        self.over = (
            ChangeField(self._experiment)
            if self._is_map and sweepable_names(self._experiment)
            else None
        )
        fields: list[QWidget] = [
            self.length,
            self.rate,
            self.orbit,
            self.pixels,
            self.caption,
            self.plots,
        ]
        fields += [self.from_start, self.zoom, self.changes]
        if self.over:
            fields.append(self.over)
            self.over.setEnabled(False)
            self.changes.toggled.connect(self.over.setEnabled)
        self._lay_out(fields, "Record…", self._record)
        self.length.entry.selectAll()
        self.zoom.setVisible(self._is_map)
        self.changes.setVisible(self.over is not None)

    def _record(self) -> None:
        session, experiment = self._viewport.session, self._with_slide(self._experiment)
        answers = [field.answer() for field in (self.length, self.rate, self.pixels, self.orbit)]
        answers += [self.over.answer()] if self.over and self.changes.isChecked() else []
        if None in answers or not (path := self._ask_where(FILM)):
            return
        experiment = (
            replace(experiment, snapshot=None) if self.from_start.isChecked() else experiment
        )
        length, rate, size, orbit, *over = answers
        try:
            film = Film(experiment, path, length, rate, size, orbit, self.zoom.isChecked(), *over)
        except InputError as error:
            self._complain(error)
            return
        self.accept()
        with suppress(Dropped), drawing(self._viewport, "Recording", path) as progress:
            film.record(self._viewport.renderer, progress)
            session.told.emit(" ".join([f"Saved {path}.", *film.notices]))
