"""The page on which the user says what each column measures, and which rows to use."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from PyQt6.QtWidgets import QWidget

from pendula.dynamics.derivation import derive
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import FitSettings
from pendula.fitting.preparation.alignment import align_to_recording
from pendula.fitting.preparation.matches import (
    ColumnMatch,
    column_key,
    columns_in,
    matches_in,
    with_matches,
)
from pendula.fitting.preparation.suggestions import suggest_fit
from pendula.recordings.columns import Column
from pendula.recordings.headings import name_and_unit
from pendula.recordings.recording import Recording
from pendula.recordings.units import is_time_unit
from pendula.window.instruments.fit.column_row import ColumnRow
from pendula.window.instruments.fit.graphs import IntervalGraph
from pendula.window.instruments.fit.study import FitStudy
from pendula.window.state.recordings import RecordingOpener
from pendula.window.widgets.basic import Shelf, button, column_in, paragraph, plain_label, row_of
from pendula.window.widgets.inputs import DropDown, LineEntry
from pendula.window.widgets.signals import signal
from pendula.window.widgets.style import em
from pendula.window.widgets.wording import SETTING_LABELS, in_window_words

MAX_LISTED = 60  # columns, besides those that are matched
TIME_UNITS = {"": "no unit", "s": "s", "ms": "ms", "us": "μs", "min": "min"}
CODE_PAGES = {
    "": "Western, as assumed",
    "cp1252": "Western (cp1252)",
    "cp1250": "Central European (cp1250)",
    "cp1251": "Cyrillic (cp1251)",
    "cp1253": "Greek (cp1253)",
    "cp1254": "Turkish (cp1254)",
    "cp1257": "Baltic (cp1257)",
    "cp932": "Japanese (cp932)",
    "gbk": "Simplified Chinese (gbk)",
    "big5": "Traditional Chinese (big5)",
    "cp949": "Korean (cp949)",
    "mac_roman": "Old Macintosh (mac_roman)",
}
REMOVE_TIP = "Take the recording out of the experiment. Its file stays"


class ColumnsPage(QWidget):
    """The Columns page of the Fit tab.

    Attributes:
        recording: The recording on show, which the tab sets.
        previewed: The name of the column that the user wants plotted, or "" for any.
        rows: The row of each listed column, by the column's name.
        code_page: Chooses the encoding of a file that is not Unicode.
        run: Chooses one of a file's several runs.
        time: Chooses the column that holds the time.
        time_unit: Chooses that column's unit.
        entries: The boxes for the settings "rate", "begin" and "end", by those names.
        graph: Plots one column, with the interval that is used.
        refused: Emitted with the reason why an edit was refused.
    """

    refused = signal(reason=str)

    def __init__(self, recordings: RecordingOpener) -> None:
        super().__init__()
        self._recordings = recordings
        self.session = recordings.session
        self.recording: Recording | None = None
        self.previewed = ""
        self.rows: dict[str, ColumnRow] = {}
        self._rows_built_for: object = None
        self._time_column: Column | None = None

        self.code_page = DropDown()
        self.code_page.activated.connect(lambda: self.start_afresh(self.code_page.currentData()))
        self.run = DropDown()
        self.run.activated.connect(lambda: self._choose_run(self.run.currentData()))
        self.time = DropDown()
        self.time.activated.connect(self._choose_time_column)
        self.time_unit = DropDown()
        self.time_unit.activated.connect(self._choose_time_unit)
        self.entries = {
            "rate": self._entry_for("rate", "rows/s"),
            "begin": self._entry_for("begin", "first"),
            "end": self._entry_for("end", "last"),
        }
        self.entries["rate"].setToolTip("Rows or frames a second, if the file has no times")
        self._shelf = Shelf()
        self.graph = IntervalGraph()
        self.graph.chosen.connect(lambda begin, end: self._edit({"begin": begin, "end": end}))
        self._lay_out()

    def _entry_for(self, name: str, placeholder: str) -> LineEntry:
        """Make a box that edits the [fit] setting `name`."""
        entry = LineEntry()
        entry.setFixedWidth(em(5))
        entry.setPlaceholderText(placeholder)
        entry.entered.connect(lambda text: self._edit({name: text}))
        return entry

    def _lay_out(self) -> None:
        labels = {name: plain_label(text) for name, text in SETTING_LABELS.items()}
        labels["run"].setFixedWidth(em(2.7))
        labels["time_column"].setFixedWidth(em(2.7))
        self._code_page_row = row_of(labels["encoding"], self.code_page, stretched=self.code_page)
        self._run_row = row_of(labels["run"], self.run, stretched=self.run)
        time_row = row_of(
            labels["time_column"],
            self.time,
            self.time_unit,
            labels["rate"],
            self.entries["rate"],
            stretched=self.time,
        )
        seconds = plain_label("s", "muted")
        interval_row = row_of(
            labels["begin"],
            self.entries["begin"],
            labels["end"],
            self.entries["end"],
            seconds,
            button("Remove", self.remove_recording, REMOVE_TIP),
            stretched=seconds,
        )
        column = column_in(self)
        for widget in (self._code_page_row, self._run_row, time_row, self._shelf):
            column.addWidget(widget)
        column.addWidget(self.graph, 1)
        column.addWidget(interval_row)

    def display(self, study: FitStudy) -> None:
        """Show the columns, the settings and the preview of a `study` that has a recording."""
        recording = study.recording
        assert recording
        settings = study.experiment.fit
        self._display_rows(study)
        self._display_runs(recording, settings.run)
        self.code_page.offer(CODE_PAGES, settings.encoding, add_if_missing=True)
        self._code_page_row.setVisible(recording.has_code_page)
        self._display_time(study, recording)
        for name, entry in self.entries.items():
            value = getattr(settings, name)
            entry.display("" if value is None else f"{value:.12g}")
        if study.preview:
            theme = self.session.experiment.view.theme
            self.graph.draw_interval(study.preview, theme, settings.begin, settings.end)

    def _display_rows(self, study: FitStudy) -> None:
        """Show each listed column's match, in new rows if the columns or the system are new."""
        matched_later = [
            column for column in study.columns[MAX_LISTED:] if column.name in study.matches
        ]
        listed = study.columns[:MAX_LISTED] + matched_later
        built_for = (listed, study.experiment.system, em())
        if built_for != self._rows_built_for:
            self._rows_built_for = built_for
            self._build_rows(study, listed)
        for name, row in self.rows.items():
            row.display(study.matches.get(name, ColumnMatch()))
            row.name.setChecked(name == study.previewed)

    def _build_rows(self, study: FitStudy, listed: list[Column]) -> None:
        """Make a row for each of the `listed` columns, with a note if the study has more."""
        formulas = _measurable_names(study.experiment)
        self.rows = {}
        for column in listed:
            row = ColumnRow(column, formulas)
            row.edited.connect(partial(self._change_match, column.name))
            row.picked.connect(partial(self._preview, column.name))
            self.rows[column.name] = row
        widgets: list[QWidget] = list(self.rows.values())
        if len(listed) < len(study.columns):
            note = f"Only the first {MAX_LISTED} of {len(study.columns):,} columns are listed."
            widgets.append(paragraph(note, "muted"))
        self._shelf.set_widgets(widgets)

    def _display_runs(self, recording: Recording, chosen: str) -> None:
        labels = {"": "Choose one…"} | {run: run for run in recording.runs}
        self.run.offer(labels, chosen, add_if_missing=True)
        self._run_row.setVisible(bool(recording.runs or chosen))

    def _display_time(self, study: FitStudy, recording: Recording) -> None:
        """Offer the columns that could hold the time, and a unit if that column lacks one."""
        settings = study.experiment.fit
        chosen, unit = name_and_unit(settings.time_column)
        columns = {column.name: column for column in columns_in(recording, settings.run)}
        time_column = columns.get(chosen)
        if time_column is None:
            # The one that was found to hold the time is left out of those that can be matched.
            left_out = (column for column in columns.values() if column not in study.columns)
            time_column = next(left_out, None)
        self._time_column = time_column

        if settings.rate:
            labels = {"": "Row number"}
        elif time_column and not chosen:
            labels = {"": f"{time_column.heading}, as found"}
        else:
            labels = {"": "As found"}
        labels |= {name: column.heading for name, column in columns.items()}
        self.time.offer(labels, chosen, add_if_missing=True)
        self.time_unit.offer(TIME_UNITS, unit, add_if_missing=True)
        lacks_unit = time_column is not None and not is_time_unit(time_column.unit)
        self.time_unit.setVisible(lacks_unit and not settings.rate)

    def _preview(self, name: str) -> None:
        """Ask for the column with that name to be plotted."""
        self.previewed = name
        for row_name, row in self.rows.items():
            row.name.setChecked(row_name == name)
        self.session.clock.wake()

    def _choose_time_column(self) -> None:
        self._set_time_column(self.time.currentData() or "", unit="")

    def _choose_time_unit(self) -> None:
        """State the time's unit. A column that was only found must then be named too."""
        name = self.time.currentData() or ""
        if not name and self._time_column:
            name = self._time_column.name
        self._set_time_column(name, self.time_unit.currentData())

    def _set_time_column(self, name: str, unit: str) -> None:
        """Take the time from a column, and drop the interval, which was on the old clock."""
        self._edit({"time_column": column_key(name, unit), "begin": None, "end": None})

    def _choose_run(self, run: str) -> None:
        """Turn to another run. The time and the matches move to its columns of the same names.

        A run is one of a file's several tracks or sheets, or "" for none. If no match carries over,
        what the columns measure is guessed anew.
        """
        experiment = self.session.experiment
        recording = self.recording
        assert recording
        counterparts = _counterparts_in(recording, run)
        old_matches = matches_in(recording, experiment.fit)
        if run:
            matches = {
                counterparts[name]: match
                for name, match in old_matches.items()
                if name in counterparts
            }
        else:
            matches = old_matches

        time_name, time_unit = name_and_unit(experiment.fit.time_column)
        time_column = ""
        if time_name in counterparts:
            time_column = column_key(counterparts[time_name], time_unit)
        settings = {"run": run, "begin": None, "end": None, "time_column": time_column}
        experiment = experiment.changed(fit=settings)
        if matches:
            self._recordings.change(with_matches(experiment, matches), align_to_recording)
        else:
            self._recordings.change(experiment, _with_suggestions)

    def _change_match(self, name: str, match: ColumnMatch) -> None:
        self.change_matches({name: match})

    def change_matches(self, changes: Mapping[str, ColumnMatch]) -> None:
        """Make `changes` to what columns measure, by their names, and plot the first of them."""
        assert self.recording
        before = self.session.experiment
        old_matches = matches_in(self.recording, before.fit)
        experiment = with_matches(before, old_matches | dict(changes))
        has_new_unit = any(
            name in old_matches and old_matches[name].unit != match.unit
            for name, match in changes.items()
        )
        if has_new_unit:
            # The free values in those formulas were guessed for the old unit, so guess them again.
            # `fit.values` has the formulas' own names, such as x0 and s in "x0 + s*x".
            in_changed_formulas = with_matches(before, changes).fit.values
            stale = set(in_changed_formulas) & set(experiment.fit.free)
            values = experiment.fit.values
            kept = {name: value for name, value in values.items() if name not in stale}
            experiment = experiment.changed(fit={"values": kept})
        self.previewed = next(iter(changes))
        self._recordings.change(experiment, align_to_recording)

    def _edit(self, settings: Mapping[str, object]) -> None:
        """Change settings of [fit], and align the start to the recording again."""
        try:
            self._recordings.change(
                self.session.experiment.changed(fit=settings), align_to_recording
            )
        except InputError as error:
            # The error begins with the setting's key in a file, which is not its label here.
            message = in_window_words(error)
            for name in self.entries:
                message = message.replace(f"{name}:", f"{SETTING_LABELS[name]}:")
            self.refused.emit(message)

    def start_afresh(self, encoding: str | None = None) -> None:
        """Read the recording as if it had just been dropped, in another `encoding` if one is given.

        This is for when the system or the file no longer has what was matched.
        """
        experiment = self.session.experiment
        if encoding is None:
            encoding = experiment.fit.encoding
        fresh = FitSettings(data=experiment.fit.data, encoding=encoding)
        self._recordings.change(replace(experiment, fit=fresh), _with_suggestions)

    def remove_recording(self) -> None:
        """Take the recording out of the experiment."""
        self.session.apply(replace(self.session.experiment, fit=FitSettings()))


def _measurable_names(experiment: Experiment) -> list[str]:
    """List the model's quantities that a column could measure. Internal ones begin with #."""
    equations = derive(experiment.system)
    names = (*equations.columns, *equations.parts)
    return [name for name in names if name != "t" and not name.startswith("#")]


def _counterparts_in(recording: Recording, run: str) -> dict[str, str]:
    """Map each column's full name to that of the column in `run` which has the same own name.

    A run is one of a file's several tracks or sheets. A full name may be "RUN: NAME", and the own
    name is then NAME.
    """
    if not run:
        return {}
    in_run = {column.own_name: column.name for column in columns_in(recording, run)}
    return {
        column.name: in_run[column.own_name]
        for column in recording.columns
        if column.own_name in in_run
    }


def _with_suggestions(experiment: Experiment, recording: Recording) -> Experiment:
    """Guess what the columns measure, and align the start to them."""
    return align_to_recording(suggest_fit(experiment, recording), recording)
