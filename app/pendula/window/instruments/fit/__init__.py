"""The Fit tab: a recording's columns on one page, and the fit on the other."""

from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from pendula.errors import listed, quoted
from pendula.experiment import catalogue
from pendula.plots.fit_table import result_notices, result_rows
from pendula.views.text import one_line
from pendula.window.instruments.fit.columns import ColumnsPage
from pendula.window.instruments.fit.fitting import FittingPage, Offers
from pendula.window.instruments.fit.results import COPY_TIP, Results
from pendula.window.instruments.fit.study import Studies, Study, in_the_window, terms_of
from pendula.window.state.documents import Documents
from pendula.window.state.session import Session
from pendula.window.widgets.basic import Shelf, button, paragraph, plain_label, row_of
from pendula.window.widgets.style import em

INVITATION = (
    "Drop a recording of a real mechanism on the window, to see it beside the model and to fit the model to it.\n\n"
    "It may be a table, a spreadsheet, or a file from Tracker or phyphox."
)
SHORT_OFFERS = 20  # letters, on buttons that fit beside their line
NO_GHOST = "What is matched does not fix the pose, so the scene has no ghost."

Line = tuple[str, str, Offers]  # its words, its style, and its buttons


class FitPane(QWidget):
    def __init__(self, session: Session, documents: Documents) -> None:
        super().__init__()
        self.session, self.documents, self.studies = session, documents, Studies(session)
        self.columns, self.fitting = (
            ColumnsPage(documents.recordings, self.complain),
            FittingPage(session, self.complain),
        )
        self.messages, self.file, self.invitation = (
            Shelf(0.25),
            plain_label("", "muted"),
            paragraph(INVITATION, "muted"),
        )
        self.saved = Shelf(0.6)  # the results, while their recording cannot be had
        self.lines: list[Line] = []
        self._wants_columns: bool | None = None  # None until a recording has been looked at
        self._complaint: tuple[str, Offers, object] = "", {}, None
        self._drawn, self._said = object(), object()
        self._pages = (
            button("Columns", partial(self._turn, True)),
            button("Model", partial(self._turn, False)),
        )
        for each in self._pages:
            each.setCheckable(True)
        self.file.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.fitting.channel.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        opening = button("Open…", documents.recordings.open, "A recording (Ctrl+D)")
        header = row_of(*self._pages, row_of(self.file, self.fitting.channel), opening, stretched=2)
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 6, 8, 6)
        for widget in (
            header,
            self.messages,
            self.saved,
            self.columns,
            self.fitting,
            self.invitation,
        ):
            column.addWidget(widget, widget not in (header, self.messages, self.saved))
        self.controls = [header, *self.fitting.controls]
        documents.recordings.opened.connect(lambda: setattr(self, "_wants_columns", None))

    def _turn(self, wants_columns: bool) -> None:
        self._wants_columns, self._drawn = wants_columns, None
        self.follow()

    def complain(self, message: str, offers: Offers | None = None) -> None:
        """It stays until the model or the recording's settings change."""
        self._complaint = message, offers or {}, terms_of(self.session.experiment)
        self.session.wake()

    def follow(self) -> None:
        experiment, study = self.session.experiment, self.studies.latest
        if study and (
            study.experiment.fit.data != experiment.fit.data
            or study.experiment.scene is not experiment.scene
        ):
            study, self._wants_columns = None, None
        if study and not study.overlay:
            self._wants_columns = True if study.recording else None
        elif study and self._wants_columns is None and self.studies.is_current:
            self._wants_columns = False
        has_columns = bool(study and study.recording and self._wants_columns)
        has_model = bool(study and study.overlay and not has_columns)
        self.studies.follow(None if self._wants_columns is False else self.columns.previewed)
        state = (
            id(study),
            has_columns,
            experiment.view.theme,
            self.session.is_presenting,
            em(),
            experiment.fit.data,
        )
        if state != self._drawn:
            self._drawn, self._held = state, study  # or another might take its id
            self._arrange(study, has_columns, has_model)
        if has_model:
            self.fitting.follow()
        self._say(self._lines(study, has_columns))

    def _arrange(self, study: Study | None, has_columns: bool, has_model: bool) -> None:
        data, recording = self.session.experiment.fit.data, study.recording if study else None
        self.columns.recording = recording
        self.file.setText(
            one_line(Path(data).name) + (f", {recording.rows:,} rows" if recording else "")
        )
        self.invitation.setText("" if data else INVITATION)
        for page, is_shown in zip(self._pages, (has_columns, has_model), strict=True):
            page.setChecked(is_shown)
            page.setVisible(bool(recording))
        self._pages[1].setEnabled(bool(study and study.overlay))
        for widget, is_shown in (
            (self.columns, has_columns), (self.fitting, has_model), (self.fitting.channel, has_model),
            (self.file, not has_model), (self.invitation, not (has_columns or has_model)),
        ):  # fmt: skip
            widget.setVisible(is_shown)
        if study and (has_columns or has_model):
            (self.columns if has_columns else self.fitting).display(study)
        self.saved.setVisible(
            has_saved := bool(study and not recording and study.experiment.fit.rms)
        )
        if study and has_saved:
            self._show_saved(study)

    def _show_saved(self, study: Study) -> None:
        results = Results(result_rows(study.experiment, ()), result_notices(study.experiment))
        copy = button("Copy", partial(results.copy, self.session), COPY_TIP)
        copy.setObjectName("small")
        self.saved.hold([row_of(plain_label("The saved fit"), copy, stretched=0), results])

    def _lines(self, study: Study | None, has_columns: bool) -> list[Line]:
        complaint, answers, terms = self._complaint
        lines: list[Line] = (
            [(complaint, "error", answers)]
            if complaint and terms == terms_of(self.session.experiment)
            else []
        )
        if not study:
            return lines
        if not study.recording:
            offers: Offers = {
                "Locate…": self.documents.recordings.open,
                "Remove": self.columns.remove,
            }
            return [*lines, (study.problem, "error", offers)]
        if study.problem:
            offers = (
                {"Start afresh": self.columns.start_afresh} if study.experiment.fit.match else {}
            )
            lines.append((study.problem, "error", offers or self._other_scene(study)))
        elif not study.matches:
            lines.append(("Choose what a column measures.", "", self._other_scene(study)))
        if overlay := study.overlay:
            is_asking = bool(lines and lines[0][2] is answers and answers)
            lines += (
                self._on_units(study)
                if (has_columns or not study.experiment.fit.rms) and not is_asking
                else []
            )
            if not overlay.poses.is_fixed:
                lines.append((NO_GHOST, "muted", self._other_scene(study)))
        notices = [*study.recording.notices * has_columns, *(overlay.notices if overlay else ())]
        return lines + [(in_the_window(each), "muted", {}) for each in notices]

    def _on_units(self, study: Study) -> list[Line]:
        assert study.overlay
        channels = [each for each in study.overlay.measurement.channels if each.is_presumed]

        def answer(unit: str) -> None:
            units = {each.name: unit + "/s" * (not each.turn) for each in channels}
            self.columns.match(
                {name: study.matches[name]._replace(unit=each) for name, each in units.items()}
            )

        names = listed(
            [quoted(each.name) for each in channels[:3]] + ["more"] * (len(channels) > 3)
        )
        offers: Offers = {"Radians": partial(answer, "rad"), "Degrees": partial(answer, "deg")}
        return [(f"No unit for {names}: taken as radians.", "", offers)] * bool(channels)

    def _other_scene(self, study: Study) -> Offers:
        """The window opens on a double pendulum, and most recordings are of a single one."""
        name = catalogue.for_recordings()
        if study.experiment.name != catalogue.scene_names()[0]:
            return {}
        return {
            f"Use the {catalogue.title(name).lower()}": partial(self.documents.open_source, name)
        }

    def _say(self, lines: list[Line]) -> None:
        self.lines = lines
        if (
            said := ([(text, style, *offers) for text, style, offers in lines], em())
        ) != self._said:
            self._said = said
            self.messages.hold([self._line(index) for index in range(len(lines))])

    def _line(self, index: int) -> QWidget:
        text, style, offers = self.lines[index]
        buttons = [button(title, partial(self._take_offer, index, title)) for title in offers]
        for each in buttons:
            each.setObjectName("small")
        if sum(map(len, offers)) < SHORT_OFFERS and len(text) < 100:
            return row_of(paragraph(text, style), *buttons, stretched=0)
        line = QWidget()
        column = QVBoxLayout(line)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(paragraph(text, style))
        if buttons:
            column.addWidget(row_of(*buttons))
        return line

    def _take_offer(self, index: int, title: str) -> None:
        """The line's latest, which may be newer than its button."""
        self.lines[index][2][title]()
