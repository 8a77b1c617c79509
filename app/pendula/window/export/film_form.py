"""What the dialogs for a film, a web page and a model share: what is shown, and for how long."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from PyQt6.QtWidgets import QCheckBox, QWidget

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import MAX_FILM_LENGTH
from pendula.model.values import Number
from pendula.players.films.storyboard import Storyboard
from pendula.window.export.form import ExportDialog
from pendula.window.films.director import Director
from pendula.window.widgets.fields import DialogField
from pendula.window.widgets.inputs import DropDown

LENGTH = Number(
    "time", 10.0, "How long it plays", label="Length", unit="s", above=0, most=MAX_FILM_LENGTH
)
ORBIT = Number(
    "orbit", 0.0, "How far the camera goes round", label="Orbit", unit="°", least=-1e6, most=1e6
)

# What any of the dialogs can show. Each may add subjects of its own.
SCENE = "scene"
KEYFRAMES = "keyframes"


class FilmForm(ExportDialog):
    """A dialog whose output plays: by the keyframes, or else from the present or the start.

    Args:
        parent: The main window.
        director: Has the view and the keyframes.
        title: The dialog's title.
        other_subjects: What else it can show, as each one's words by its name.

    Attributes:
        subject: Chooses what is shown. It is hidden if there is no choice.
        length: How long that plays.
        orbit: How far the camera goes round.
        from_start: Whether the scene begins at its start, and not at the present.
        loop: Whether it ends where it began.
    """

    def __init__(
        self, parent: QWidget, director: Director, title: str, other_subjects: Mapping[str, str]
    ) -> None:
        super().__init__(parent, director.viewport, title)
        self._keyframed = director.keyframed_experiment()
        film = self._experiment.film
        keyframes = self._experiment.keyframes
        subjects = {SCENE: "The scene as it plays", **other_subjects}
        if keyframes and keyframes[-1].time and not director.has_keyframes_of_other_view:
            subjects = {KEYFRAMES: f"The {len(keyframes):,} keyframes", **subjects}
        self.subject = DropDown()
        self.subject.offer(subjects, chosen=next(iter(subjects)))
        self.subject.setAccessibleName("What is shown")
        self.length = DialogField(LENGTH)
        self.orbit = DialogField(replace(ORBIT, default=film.orbit))
        self.from_start = QCheckBox("From the start")
        self.from_start.setChecked(self._is_map)
        self.loop = QCheckBox("Loop: end where it began")
        self.loop.setChecked(film.loop)
        self._suggested_length = self.length.entry.text()
        self.subject.currentIndexChanged.connect(self._suit_subject)
        self.loop.toggled.connect(self._suggest_length)

    def _begin_with(self, subject: str = "") -> None:
        """Choose a `subject`, if it is on offer, once the fields are laid out."""
        self.subject.setCurrentIndex(max(0, self.subject.findData(subject)))
        self._suit_subject()
        self.length.entry.setFocus()
        self.length.entry.selectAll()

    def _suit_subject(self) -> None:
        """Show only the fields that the subject has a use for."""
        subject = self.subject.currentData()
        self.subject.setVisible(self.subject.count() > 1)
        self.from_start.setVisible(subject == SCENE)
        for field in (self.length, self.orbit, self.loop):
            field.setVisible(subject in (SCENE, KEYFRAMES))
        self._suggest_length()
        self.message.complain("")

    def _suggest_length(self) -> None:
        """Give the subject's own length, unless the user has typed another."""
        length = self._experiment.film.time or LENGTH.default
        if self.subject.currentData() == KEYFRAMES:
            with suppress(InputError):  # which is shown if the user goes on
                looped = self._keyframed.changed(film={"loop": self.loop.isChecked()})
                length = Storyboard(looped).length
        if self.length.entry.text() == self._suggested_length:
            self.length.entry.setText(f"{length:g}")
        self._suggested_length = f"{length:g}"

    def _planned_experiment(self) -> Experiment | None:
        """Give the experiment that the fields ask for, or None if one shows why it is refused."""
        length = self.length.answer()
        orbit = self.orbit.answer()
        if length is None or orbit is None:
            return None
        if self.subject.currentData() == KEYFRAMES:
            # Keyframes are often set in a pause, but a page of them must open playing.
            experiment = self._keyframed.changed(view={"paused": False})
            if self.length.entry.text() == self._suggested_length:
                length = experiment.film.time  # so that it follows the keyframes to the last digit
        else:
            experiment = self._experiment.with_keyframes([])
            if self.from_start.isChecked():
                experiment = replace(experiment, snapshot=None)
        film = {"time": length, "orbit": orbit, "loop": self.loop.isChecked()}
        return self._with_frame_settings(experiment.changed(film=film))
