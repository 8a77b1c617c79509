"""The lines at the top of the Fit tab: errors, questions with their answers, and notices."""

from functools import partial
from typing import NamedTuple

from PyQt6.QtWidgets import QWidget

from pendula.errors import listed, quoted
from pendula.experiment import catalogue
from pendula.fitting.measured.channels import Channel
from pendula.window.instruments.fit.columns import ColumnsPage
from pendula.window.instruments.fit.study import FitStudy, study_inputs
from pendula.window.panes.notices import Offers
from pendula.window.state.documents import Documents
from pendula.window.widgets.basic import Shelf, button, column_in, paragraph, row_of
from pendula.window.widgets.style import em
from pendula.window.widgets.wording import in_window_words

NO_GHOST = "What is matched does not fix the pose, so the scene has no ghost."
MAX_COLUMNS_NAMED = 3

# A line's buttons go beside it if their titles and its text have fewer letters than these.
SHORT_TITLES = 20
SHORT_TEXT = 100


class MessageLine(NamedTuple):
    """One message: its `text`, its label's `style` such as "error", and the `offers` after it."""

    text: str
    style: str
    offers: Offers


class MessageList(Shelf):
    """Shows all that there is to say about a study, with buttons for what can be done about it.

    Args:
        documents: The window's documents, and through them its session.
        columns: The page that carries out most of the offers.
    """

    def __init__(self, documents: Documents, columns: ColumnsPage) -> None:
        super().__init__(0.25)
        self._documents = documents
        self._session = documents.session
        self._columns = columns
        self._lines: list[MessageLine] = []
        self._built_for = object()
        self._complaint = MessageLine("", "error", {})
        self._complaint_inputs: object = None

    def complain(self, message: str, offers: Offers | None = None) -> None:
        """Show `message` and any `offers`, until the model or the recording's settings change."""
        self._complaint = MessageLine(message, "error", offers or {})
        self._complaint_inputs = study_inputs(self._session.experiment)
        self._session.clock.wake()

    def display(self, study: FitStudy | None, is_on_columns: bool) -> None:
        """Show the lines for a `study`, which has more if the tab `is_on_columns`."""
        self._lines = self._lines_for(study, is_on_columns)
        contents = [(line.text, line.style, *line.offers) for line in self._lines]
        if (contents, em()) != self._built_for:
            self._built_for = (contents, em())
            self.set_widgets([self._line_widget(index) for index in range(len(self._lines))])

    def _lines_for(self, study: FitStudy | None, is_on_columns: bool) -> list[MessageLine]:
        """List any complaint, then what stands in the way of a fit, and then the notices.

        Args:
            study: The recording as it was read and compared with the model, if there is one.
            is_on_columns: Whether the Columns page is open, which also has the notices from reading
                the file.
        """
        lines = []
        is_asking = False
        complaint = self._complaint
        if complaint.text and self._complaint_inputs == study_inputs(self._session.experiment):
            lines.append(complaint)
            is_asking = bool(complaint.offers)
        if study is None:
            return lines
        lines += self._problem_lines(study)
        if study.recording is None:
            return lines

        notices: list[str] = []
        if is_on_columns:
            notices += study.recording.notices
        # The overlay is the model's run beside the matched columns.
        if study.overlay:
            is_fitted = bool(study.experiment.fit.rms)
            if (is_on_columns or not is_fitted) and not is_asking:
                lines += self._unit_question(study)
            # The ghost is a second mechanism in the view, which takes the measured poses.
            if not study.overlay.poses.is_determined:
                lines.append(MessageLine(NO_GHOST, "muted", self._offer_other_scene(study)))
            notices += study.overlay.notices
        return lines + [MessageLine(in_window_words(notice), "muted", {}) for notice in notices]

    def _problem_lines(self, study: FitStudy) -> list[MessageLine]:
        """Say why the recording cannot be compared with the model, if it cannot."""
        if study.recording is None:
            locate = self._documents.recordings.open
            offers: Offers = {"Locate…": locate, "Remove": self._columns.remove_recording}
            return [MessageLine(study.problem, "error", offers)]
        if study.problem and study.experiment.fit.match:
            offers = {"Start afresh": self._columns.start_afresh}
            return [MessageLine(study.problem, "error", offers)]
        if study.problem:
            return [MessageLine(study.problem, "error", self._offer_other_scene(study))]
        if not study.matches:
            offers = self._offer_other_scene(study)
            return [MessageLine("Choose what a column measures.", "", offers)]
        return []

    def _unit_question(self, study: FitStudy) -> list[MessageLine]:
        """Ask whether the angles that have no unit are in radians or degrees, if there are any."""
        assert study.overlay
        all_channels = study.overlay.measurement.channels
        channels = [channel for channel in all_channels if channel.is_presumed_radians]
        if not channels:
            return []
        names = [quoted(channel.name) for channel in channels[:MAX_COLUMNS_NAMED]]
        if len(channels) > MAX_COLUMNS_NAMED:
            names.append("more")
        offers: Offers = {
            "Radians": partial(self._set_angle_unit, study, channels, "rad"),
            "Degrees": partial(self._set_angle_unit, study, channels, "deg"),
        }
        return [MessageLine(f"No unit for {listed(names)}: taken as radians.", "", offers)]

    def _set_angle_unit(self, study: FitStudy, channels: list[Channel], angle_unit: str) -> None:
        """State that those channels are in `angle_unit`, "rad" or "deg", or in that per second.

        A channel is a matched column. One that a whole turn leaves alone is a rate.
        """
        matches = {}
        for channel in channels:
            unit = angle_unit if channel.full_turn else f"{angle_unit}/s"
            matches[channel.name] = study.matches[channel.name]._replace(unit=unit)
        self._columns.change_matches(matches)

    def _offer_other_scene(self, study: FitStudy) -> Offers:
        """Offer the single pendulum, which most recordings are of, in place of the first scene."""
        if study.experiment.name != catalogue.scene_names()[0]:
            return {}
        name = catalogue.for_recordings()
        title = f"Use the {catalogue.title(name).lower()}"
        return {title: partial(self._documents.open_source, name)}

    def _line_widget(self, index: int) -> QWidget:
        """Make a line's label, with its buttons beside it if they fit, and else below it."""
        line = self._lines[index]
        label = paragraph(line.text, line.style)
        buttons = [
            button(title, partial(self._take_offer, index, title), style="small")
            for title in line.offers
        ]
        title_letters = sum(len(title) for title in line.offers)
        if title_letters < SHORT_TITLES and len(line.text) < SHORT_TEXT:
            return row_of(label, *buttons, stretched=label)
        widget = QWidget()
        column = column_in(widget)
        column.addWidget(label)
        if buttons:
            column.addWidget(row_of(*buttons))
        return widget

    def _take_offer(self, index: int, title: str) -> None:
        """Do what the line now offers under that title, which may be newer than its button."""
        action = self._lines[index].offers[title]
        action()
