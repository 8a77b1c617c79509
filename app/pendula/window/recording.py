"""The Record dialog."""

from contextlib import suppress
from dataclasses import replace

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QDialog, QVBoxLayout, QWidget

from pendula.errors import InputError
from pendula.shows.film import LENGTH, ORBIT, RATE, Film
from pendula.window.dialogs import ask_where_to_save
from pendula.window.fields import Question
from pendula.window.screenshots import SizeField, drawing
from pendula.window.tasks import Dropped
from pendula.window.viewport import Viewport
from pendula.window.widgets import button, paragraph, row_of


class RecordDialog(QDialog):
    """It films a copy of the run, from the moment at which it was opened or from the start."""

    def __init__(self, parent: QWidget, viewport: Viewport) -> None:
        super().__init__(parent)
        self._viewport, self._experiment = viewport, viewport.session.saved()
        self.setWindowTitle("Record")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        is_map = self._experiment.view["show"] == "map"
        self.length, self.rate, self.orbit = map(Question, (LENGTH, RATE, ORBIT))
        self.pixels, self.from_start = SizeField(viewport), QCheckBox("From the start")
        self.pixels.entry.setText("1280x720")
        self.from_start.setChecked(is_map)
        self.zoom, self.message = QCheckBox("Zoom in from the whole map"), paragraph("", "error")
        self.save = button("Record…", self._record)
        self.save.setObjectName("primary")
        self.save.setDefault(True)
        column = QVBoxLayout(self)
        for widget in (self.length, self.rate, self.orbit, self.pixels, self.from_start, self.zoom, self.message):
            column.addWidget(widget)
        column.addWidget(row_of(button("Cancel", self.reject), self.save))
        self.zoom.setVisible(is_map)

    def _record(self) -> None:
        session, experiment = self._viewport.session, self._experiment
        answers = [field.answer() for field in (self.length, self.rate, self.pixels, self.orbit)]
        if None in answers or not (path := ask_where_to_save(self, experiment.name, (".mp4", ".gif"))):
            return
        experiment = replace(experiment, snapshot=None) if self.from_start.isChecked() else experiment
        length, rate, size, orbit = answers
        try:
            film = Film(experiment, path, length, rate, size, orbit, self.zoom.isChecked())
        except InputError as error:
            self.message.setText(str(error))
            return
        self.accept()
        with suppress(Dropped), drawing(self._viewport, "Recording…") as progress:
            film.record(self._viewport.studio, progress)
            session.told.emit(" ".join([f"Saved {path}.", *film.notices]))
