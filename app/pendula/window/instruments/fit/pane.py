"""The Fit tab itself, which shows the page that suits its study."""

from enum import Enum, auto
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from pendula.plots.fit_table import result_notices, result_rows
from pendula.views.text import one_line
from pendula.window.instruments.fit.columns import ColumnsPage
from pendula.window.instruments.fit.fitting import FittingPage
from pendula.window.instruments.fit.messages import MessageList
from pendula.window.instruments.fit.results import COPY_TIP, ResultsTable
from pendula.window.instruments.fit.study import FitStudy, StudyKeeper
from pendula.window.state.documents import Documents
from pendula.window.state.session import Session
from pendula.window.widgets.basic import Shelf, button, paragraph, plain_label, row_of
from pendula.window.widgets.style import em

INVITATION = (
    "Drop a recording of a real mechanism on the window, "
    "to see it beside the model and to fit the model to it.\n\n"
    "It may be a table, a spreadsheet, or a file from Tracker or phyphox."
)


class FitPage(Enum):
    """The two pages of the Fit tab."""

    COLUMNS = auto()
    MODEL = auto()


class FitPane(QWidget):
    """The Fit tab.

    Attributes:
        studies: Has what the tab shows.
        columns: The Columns page.
        fitting: The Model page.
        controls: The widgets that Present hides.
    """

    def __init__(self, session: Session, documents: Documents) -> None:
        super().__init__()
        self.session = session
        self.studies = StudyKeeper(session)
        self._wanted_page: FitPage | None = None  # None until a recording has been studied
        self._arranged_for = object()
        self._arranged_study: FitStudy | None = None

        self.columns = ColumnsPage(documents.recordings)
        self.fitting = FittingPage(session)
        self._messages = MessageList(documents, self.columns)
        self.columns.refused.connect(self._messages.complain)
        self.fitting.complained.connect(self._messages.complain)
        self._saved_results = Shelf(0.6)  # shown while their recording cannot be read
        self._invitation = paragraph(INVITATION, "muted")
        self._invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        header = self._make_header(documents)

        column = QVBoxLayout(self)
        column.setContentsMargins(8, 6, 8, 6)
        for widget in (header, self._messages, self._saved_results):
            column.addWidget(widget)
        for widget in (self.columns, self.fitting, self._invitation):
            column.addWidget(widget, 1)
        self.controls = [header, *self.fitting.controls]
        documents.recordings.opened.connect(self._forget_page)

    def _make_header(self, documents: Documents) -> QWidget:
        """Make the row with the pages' buttons, the file's name or the channel, and Open."""
        self._columns_button = button("Columns", partial(self.turn_to, FitPage.COLUMNS))
        self._columns_button.setCheckable(True)
        self._model_button = button("Model", partial(self.turn_to, FitPage.MODEL))
        self._model_button.setCheckable(True)
        self._file_label = plain_label("", "muted")
        self._file_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.fitting.channel.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        middle = row_of(self._file_label, self.fitting.channel)
        open_button = button("Open…", documents.recordings.open, "A recording (Ctrl+D)")
        return row_of(
            self._columns_button, self._model_button, middle, open_button, stretched=middle
        )

    def turn_to(self, page: FitPage) -> None:
        """Show that `page`, as far as the study allows."""
        self._wanted_page = page
        self._arranged_for = None
        self.follow()

    def _forget_page(self) -> None:
        self._wanted_page = None

    def follow(self) -> None:
        """Keep the study up with the experiment, and show its page and its messages.

        The study is the recording, read and compared with the model in a thread.
        """
        study = self._study_of_open_recording()
        page = self._choose_page(study)
        # Only the Columns page plots a whole column, so Model asks for no preview.
        if self._wanted_page is FitPage.MODEL:
            self.studies.follow(previewed=None)
        else:
            self.studies.follow(self.columns.previewed)

        experiment = self.session.experiment
        look = (experiment.view.theme, self.session.is_presenting, em())
        arranged_for = (page, experiment.fit.data, look)
        if study is not self._arranged_study or arranged_for != self._arranged_for:
            self._arranged_study = study
            self._arranged_for = arranged_for
            self._arrange(study, page)
        if page is FitPage.MODEL:
            self.fitting.follow()
        self._messages.display(study, is_on_columns=page is FitPage.COLUMNS)

    def _study_of_open_recording(self) -> FitStudy | None:
        """Give the latest study, unless it is of another recording or scene."""
        study = self.studies.latest
        if study is None:
            return None
        experiment = self.session.experiment
        is_same_file = study.experiment.fit.data == experiment.fit.data
        if is_same_file and study.experiment.scene is experiment.scene:
            return study
        self._forget_page()
        return None

    def _choose_page(self, study: FitStudy | None) -> FitPage | None:
        """Choose Columns until the model can be compared, and after that the user's choice.

        A recording that can be compared at once opens on Model. Without one, there is no page.
        """
        if study is None:
            return None
        # The overlay is the model's run beside the matched columns.
        if not study.overlay:
            self._wanted_page = FitPage.COLUMNS if study.recording else None
            return self._wanted_page
        if self._wanted_page is None and self.studies.is_current:
            self._wanted_page = FitPage.MODEL
        return self._wanted_page or FitPage.MODEL

    def _arrange(self, study: FitStudy | None, page: FitPage | None) -> None:
        """Show and hide the tab's parts, and give the study to those that are shown."""
        self.columns.recording = study.recording if study else None
        self._arrange_header(study, page)
        self.columns.setVisible(page is FitPage.COLUMNS)
        self.fitting.setVisible(page is FitPage.MODEL)
        self._invitation.setText("" if self.session.experiment.fit.data else INVITATION)
        self._invitation.setVisible(page is None)
        if study and page is FitPage.COLUMNS:
            self.columns.display(study)
        elif study and page is FitPage.MODEL:
            self.fitting.display(study)

        # The recording cannot be read, but a stored RMS shows that the file holds a fit.
        if study and not study.recording and study.experiment.fit.rms:
            self._show_saved_results(study)
        else:
            self._saved_results.hide()

    def _arrange_header(self, study: FitStudy | None, page: FitPage | None) -> None:
        """Show the file's name, or the channel's drop-down on Model, and mark the open page."""
        recording = study.recording if study else None
        file_text = one_line(Path(self.session.experiment.fit.data).name)
        if recording:
            file_text += f", {recording.rows:,} rows"
        self._file_label.setText(file_text)
        self._file_label.setVisible(page is not FitPage.MODEL)
        self.fitting.channel.setVisible(page is FitPage.MODEL)
        self._columns_button.setChecked(page is FitPage.COLUMNS)
        self._columns_button.setVisible(recording is not None)
        self._model_button.setChecked(page is FitPage.MODEL)
        self._model_button.setVisible(recording is not None)
        self._model_button.setEnabled(bool(study and study.overlay))

    def _show_saved_results(self, study: FitStudy) -> None:
        """Show the results that the experiment's file holds, which need no recording."""
        table = ResultsTable(result_rows(study.experiment, ()), result_notices(study.experiment))
        title = plain_label("The saved fit")
        copy = button("Copy", partial(table.copy, self.session), COPY_TIP, "small")
        self._saved_results.show()
        self._saved_results.set_widgets([row_of(title, copy, stretched=title), table])
