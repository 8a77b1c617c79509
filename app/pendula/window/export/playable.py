"""The dialogs for a web page and for a 3D model. Both are made in the background."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtWidgets import QWidget

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.export.model import AnimatedModel
from pendula.export.pages.page import Page
from pendula.files.output import MODEL, PAGE, OutputKind
from pendula.files.sources import open_file
from pendula.progress import Progress
from pendula.window.export.commands import export_still_model
from pendula.window.export.film_form import FilmForm
from pendula.window.films.director import Director
from pendula.window.state.lecture import Lecture

LECTURE = "lecture"
MOMENT = "moment"


class _BackgroundForm(FilmForm):
    """A dialog whose file needs no drawing, so the window goes on while it is made."""

    def _export(
        self, kind: OutputKind, make: Callable[[Experiment, Path], Page | AnimatedModel]
    ) -> None:
        """Ask for a file of a `kind`, and save there what `make` makes of the fields' experiment.

        A refusal leaves the dialog open.
        """
        try:
            experiment = self._planned_experiment()
            path = self._ask_for_path(kind) if experiment else None
            if experiment is None or path is None:
                return
            output = make(experiment, path)
        except InputError as error:
            self._complain(error)
            return
        self._save_in_background(path, lambda: output)

    def _save_in_background(self, path: Path, make: Callable[[], Page | AnimatedModel]) -> None:
        """Close, and in a thread save at `path` what `make` gives."""
        notices: list[str] = []

        def write(progress: Progress) -> None:
            output = make()
            output.save(progress)
            notices.extend(output.notices)

        self._session.export(path, write, notices)
        self.accept()


class PageDialog(_BackgroundForm):
    """Saves the scene, its keyframes or a whole lecture as a web page.

    Args:
        parent: The main window.
        director: Has the view and the keyframes.
        lecture: Has the slides, if there are any.
    """

    def __init__(self, parent: QWidget, director: Director, lecture: Lecture) -> None:
        self._slides = lecture.paths
        subjects = {}
        if len(self._slides) > 1:
            subjects[LECTURE] = f"The lecture's {len(self._slides)} slides, as they are saved"
        super().__init__(parent, director, "Web Page", subjects)
        fields: list[QWidget] = [self.subject, self.length, self.orbit, self.caption]
        self._lay_out([*fields, self.clean, self.from_start, self.loop], "Save…", self._save)
        self._begin_with(LECTURE if lecture.is_on_show else "")

    def _suit_subject(self) -> None:
        super()._suit_subject()
        for field in (self.caption, self.clean):
            field.setVisible(self.subject.currentData() != LECTURE)

    def _save(self) -> None:
        if self.subject.currentData() != LECTURE:
            self._export(PAGE, lambda experiment, path: Page([experiment], path))
            return
        slides = self._slides
        path = self._ask_for_path(PAGE, slides[0].parent.stem)
        if path:
            self._save_in_background(path, lambda: Page(list(map(open_file, slides)), path))


class ModelDialog(_BackgroundForm):
    """Saves a motion as a 3D model: animated, or as it stands.

    Args:
        parent: The main window.
        director: Has the view and the keyframes.
    """

    def __init__(self, parent: QWidget, director: Director) -> None:
        super().__init__(parent, director, "3D Model", {MOMENT: "This moment, standing still"})
        fields = [self.subject, self.length, self.orbit, self.from_start, self.loop]
        self._lay_out(fields, "Save…", self._save)
        self._begin_with()

    def _save(self) -> None:
        if self.subject.currentData() == MOMENT:
            self.accept()
            export_still_model(self._viewport.widget, self._session)
        else:
            self._export(MODEL, AnimatedModel)
