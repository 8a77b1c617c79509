"""The dialog that makes a film."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import QCheckBox, QWidget

from pendula.errors import Cancelled, InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Axis, NamedRange
from pendula.experiment.settings import FilmSettings
from pendula.export.film import Film
from pendula.files.output import FILM
from pendula.model.values import Number, Values
from pendula.players.films.script import ValueSweep, sweepable_names
from pendula.players.films.storyboard import FRAME_RATE, Storyboard
from pendula.players.films.take_player import TakePlayer
from pendula.window.export.film_form import SCENE, FilmForm
from pendula.window.export.form import drawing
from pendula.window.films.director import Director
from pendula.window.widgets.basic import button
from pendula.window.widgets.fields import AxisField, DialogField
from pendula.window.widgets.wording import in_window_words

TAKE = "take"  # the subject that Record What I Do makes
MIN_TAKE = 0.1  # s, that the film of a take lasts
DEFAULT_SIZE = "1280x720"
BLUR_MOMENTS = 8  # in each frame, unless the experiment asks for another number
RATE = Number(
    "fps", FRAME_RATE, "Frames a second", label="Frames", unit="/s", least=0.01, most=1000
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
        with suppress(InputError):  # it has none, or one that no longer suits
            self.display(NamedRange(*ValueSweep.read(experiment.film.over, experiment)))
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


class FilmDialog(FilmForm):
    """Films a copy of the run, or the last take.

    Args:
        parent: The main window.
        director: Has the view, the keyframes and any take.
        of_take: Whether the take is what is chosen at first.

    Attributes:
        rate: The frames a second.
        blur: Whether what moves is blurred.
        zoom: Whether to zoom in from the whole map.
        changes: Whether a value of the map changes during the film.
        over: Which value does, if the map has one that can.
    """

    def __init__(self, parent: QWidget, director: Director, of_take: bool = False) -> None:
        self._director = director
        self._take = director.take
        subjects = {TAKE: f"What I did, for {self._take.length:.1f} s"} if self._take else {}
        super().__init__(parent, director, "Film", subjects)
        film = self._experiment.film
        self.rate = DialogField(replace(RATE, default=film.fps or RATE.default))
        self.pixels.entry.setText(str(film.size or DEFAULT_SIZE))
        self.blur = QCheckBox("Motion blur")
        self.blur.setToolTip("Smooths quick motion. The film takes several times as long to draw")
        self.blur.setChecked(film.blur > 1)
        self.zoom = QCheckBox("Zoom in from the whole map")
        self.zoom.setChecked(film.zoom)
        self.changes = QCheckBox("Change a value as it goes")
        fields: list[QWidget] = [self.subject, self.length, self.rate, self.orbit, self.pixels]
        fields += [self.caption, self.plots, self.clean, self.from_start, self.loop, self.blur]
        fields += [self.zoom, self.changes]

        self.over: ChangeField | None = None
        if self._is_map and sweepable_names(self._experiment):
            self.over = ChangeField(self._experiment)
            self.over.setEnabled(False)
            self.changes.toggled.connect(self.over.setEnabled)
            self.changes.setChecked(bool(film.over))
            fields.append(self.over)

        tip = "Note your own orbiting, dragging and sliders, and then film that"
        record = button("Record what I do", self._record, tip)
        self._lay_out(fields, "Save…", self._save_film, [record])
        self._begin_with(TAKE if of_take else "")

    def _suit_subject(self) -> None:
        super()._suit_subject()
        subject = self.subject.currentData()
        is_plain_map = self._is_map and subject == SCENE
        self.plots.setVisible(not self._is_map and subject != TAKE)
        self.zoom.setVisible(is_plain_map)
        self.changes.setVisible(is_plain_map and self.over is not None)
        if self.over:
            self.over.setVisible(is_plain_map)

    def _record(self) -> None:
        self.reject()
        self._director.toggle_recorder()

    def _read_experiment(self) -> Experiment | None:
        """Give the experiment to film, or None if a field shows why it is refused."""
        subject = self.subject.currentData()
        experiment = self._experiment_of_take() if subject == TAKE else self._planned_experiment()
        rate = self.rate.answer()
        size = self.pixels.answer()
        if experiment is None or rate is None or size is None:
            return None
        own_blur = self._experiment.film.blur
        blur = 1
        if self.blur.isChecked():
            blur = own_blur if own_blur > 1 else BLUR_MOMENTS
        film = {"fps": rate, "size": size, "blur": blur}
        if subject == SCENE and self._is_map:
            change = self.over.answer() if self.over and self.changes.isChecked() else ""
            if change is None:
                return None
            film |= {"zoom": self.zoom.isChecked(), "over": change}
        return experiment.changed(film=film)

    def _experiment_of_take(self) -> Experiment:
        """Give the settings with which the take began, as a film of its length and no moves."""
        assert self._take
        first = self._take.moments[0].experiment
        plain = replace(first, keyframes=(), film=FilmSettings())
        length = max(self._take.length, MIN_TAKE)
        return plain.changed(view=self._take_view(), film={"time": length})

    def _take_view(self) -> Values:
        """Give the settings of [view] that hold throughout the film of a take."""
        caption = self.caption.entry.text()
        return {"clean": self.clean.isChecked(), "caption": caption, "slide_plots": False}

    def _film_of(self, experiment: Experiment, path: Path) -> Film:
        if not self._take or self.subject.currentData() != TAKE:
            return Film(experiment, path)
        open_take = partial(TakePlayer, self._take, view=self._take_view())
        return Film(experiment, path, open_take, "free" if self._take.moves_over_map else "fixed")

    def _save_film(self) -> None:
        """Read the fields, ask for a file, and make the film. A refusal leaves the dialog open."""
        try:
            experiment = self._read_experiment()
            if experiment is None:
                return
            Storyboard(experiment)  # so that a bad keyframe is refused before a file is chosen
            path = self._ask_for_path(FILM)
            if not path:
                return
            film = self._film_of(experiment, path)
        except InputError as error:
            self._complain(error)
            return

        is_of_take = self.subject.currentData() == TAKE
        self.accept()
        with suppress(Cancelled), drawing(self._viewport, "Filming", path) as progress:
            film.save(self._viewport.renderer, progress)
            if is_of_take:
                self._director.has_unfilmed_take = False
            notices = [in_window_words(notice) for notice in film.notices]
            self._session.tell(" ".join([f"Saved {path}.", *notices]))
