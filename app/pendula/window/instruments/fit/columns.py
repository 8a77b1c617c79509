"""The page on which the user says what each column measures, and which rows to use."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from PyQt6.QtWidgets import QVBoxLayout, QWidget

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
from pendula.recordings.headings import name_and_unit
from pendula.recordings.recording import Recording
from pendula.recordings.units import is_time_unit
from pendula.window.instruments.fit.column_row import ColumnRow
from pendula.window.instruments.fit.graphs import StretchGraph
from pendula.window.instruments.fit.study import Study
from pendula.window.state.recordings import Recordings
from pendula.window.widgets.basic import Shelf, button, paragraph, plain_label, row_of
from pendula.window.widgets.fields import Combo, Entry
from pendula.window.widgets.style import em

MOST_ROWS = 60  # besides those that are matched
TIME_UNITS = {"": "no unit", "s": "s", "ms": "ms", "us": "μs", "min": "min"}
CODE_PAGES = {
    "": "Western, as assumed", "cp1252": "Western (cp1252)", "cp1250": "Central European (cp1250)",
    "cp1251": "Cyrillic (cp1251)", "cp1253": "Greek (cp1253)", "cp1254": "Turkish (cp1254)",
    "cp1257": "Baltic (cp1257)", "cp932": "Japanese (cp932)", "gbk": "Simplified Chinese (gbk)",
    "big5": "Traditional Chinese (big5)", "cp949": "Korean (cp949)", "mac_roman": "Old Macintosh (mac_roman)",
}  # fmt: skip


class ColumnsPage(QWidget):
    def __init__(self, recordings: Recordings, complain: Callable[[str], None]) -> None:
        super().__init__()
        self.recordings, self.session, self._complain = recordings, recordings.session, complain
        self.previewed, self.rows = "", dict[str, ColumnRow]()
        self.graph, self.shelf, self.run, self.time, self.time_unit = (
            StretchGraph(),
            Shelf(),
            Combo(),
            Combo(),
            Combo(),
        )
        self.entries = {key: Entry() for key in ("rate", "begin", "end")}
        self.recording: Recording | None = None
        self._built_for: object = None
        for (key, entry), hint in zip(
            self.entries.items(), ("rows/s", "first", "last"), strict=True
        ):
            entry.setFixedWidth(em(5))
            entry.setPlaceholderText(hint)
            entry.entered.connect(lambda text, key=key: self.edit(**{key: text}))
        self.entries["rate"].setToolTip("Rows or frames a second, if the file has no times")
        self.graph.chosen.connect(lambda begin, end: self.edit(begin=begin, end=end))
        self.run.activated.connect(lambda: self._choose_run(self.run.currentData()))
        for combo in (self.time, self.time_unit):
            combo.activated.connect(self._choose_time)
        self._runs = _row(plain_label("Run"), self.run)
        self.code_page = Combo()
        self.code_page.activated.connect(lambda: self.start_afresh(self.code_page.currentData()))
        self._letters = row_of(plain_label("Letters"), self.code_page, stretched=1)
        clock = _row(
            plain_label("Time"),
            self.time,
            self.time_unit,
            plain_label("Rate"),
            self.entries["rate"],
        )
        remove = button(
            "Remove", self.remove, "Take the recording out of the experiment. Its file stays"
        )
        ends = plain_label("From"), self.entries["begin"], plain_label("To"), self.entries["end"]
        stretch = row_of(*ends, plain_label("s", "muted"), remove, stretched=4)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in (self._letters, self._runs, clock, self.shelf, self.graph, stretch):
            column.addWidget(widget, widget is self.graph)

    def display(self, study: Study) -> None:
        experiment, recording, settings = study.experiment, study.recording, study.experiment.fit
        assert recording
        shown = [*study.columns[:MOST_ROWS]]
        shown += [each for each in study.columns[MOST_ROWS:] if each.name in study.matches]
        if (shape := (shown, experiment.system, em())) != self._built_for:
            self._built_for, equations = shape, derive(experiment.system)
            formulas = [
                name
                for name in (*equations.columns, *equations.parts)
                if name != "t" and name[0] != "#"
            ]
            self.rows = {each.name: ColumnRow(each, formulas) for each in shown}
            for name, row in self.rows.items():
                row.edited.connect(lambda match, name=name: self.match({name: match}))
                row.picked.connect(partial(self._pick, name))
            more = f"Only the first {MOST_ROWS} of {len(study.columns):,} columns are listed."
            self.shelf.hold(
                [
                    *self.rows.values(),
                    *[paragraph(more, "muted")] * (len(shown) < len(study.columns)),
                ]
            )
        for name, row in self.rows.items():
            row.display(study.matches.get(name, ColumnMatch()))
            row.name.setChecked(name == study.previewed)
        runs = [*dict.fromkeys([*recording.runs, *filter(None, [settings.run])])]
        self.run.offer({"": "Choose one…"} | {each: each for each in runs}, settings.run)
        self._runs.setVisible(bool(runs))
        self.code_page.offer(
            CODE_PAGES | {settings.encoding: CODE_PAGES.get(settings.encoding, settings.encoding)},
            settings.encoding,
        )
        self._letters.setVisible(recording.has_code_page)
        self._display_clock(study, recording)
        for key, entry in self.entries.items():
            entry.display("" if (value := getattr(settings, key)) is None else f"{value:.12g}")
        if study.preview:
            self.graph.draw_stretch(
                study.preview, self.session.experiment.view.theme, settings.begin, settings.end
            )

    def _display_clock(self, study: Study, recording: Recording) -> None:
        settings = study.experiment.fit
        name, unit = name_and_unit(settings.time_column)
        columns = {each.name: each for each in columns_in(recording, settings.run)}
        self._clock = clock = columns.get(name) or next(
            (x for x in columns.values() if x not in study.columns), None
        )
        usual = (
            "Row number"
            if settings.rate
            else f"{clock.heading}, as found"
            if clock and not name
            else "As found"
        )
        labels = {"": usual} | {key: each.heading for key, each in columns.items()}
        self.time.offer(labels if name in labels else labels | {name: name}, name)
        self.time_unit.offer(TIME_UNITS | ({} if unit in TIME_UNITS else {unit: unit}), unit)
        self.time_unit.setVisible(bool(clock and not (is_time_unit(clock.unit) or settings.rate)))

    def _pick(self, name: str) -> None:
        self.previewed = name
        for each, row in self.rows.items():
            row.name.setChecked(each == name)
        self.session.wake()

    def _choose_time(self) -> None:
        is_unit = self.sender() is self.time_unit
        name = self.time.currentData() or (self._clock.name if is_unit and self._clock else "")
        self.edit(
            time_column=column_key(name, self.time_unit.currentData() * is_unit),
            begin=None,
            end=None,
        )

    def _choose_run(self, run: str) -> None:
        """The matches go over to its columns of the same names."""
        experiment, recording = self.session.experiment, self.recording
        assert recording
        old, names = (
            matches_in(recording, experiment.fit),
            {each.name: each.own_name for each in recording.columns},
        )
        own = {each.own_name: each.name for each in columns_in(recording, run)} if run else {}
        clock, unit = name_and_unit(experiment.fit.time_column)
        time_column = column_key(own[names[clock]], unit) if names.get(clock) in own else ""
        experiment = experiment.changed(
            fit={"run": run, "begin": None, "end": None, "time_column": time_column}
        )
        matches = {
            own.get(names[name], name): each
            for name, each in old.items()
            if not run or names[name] in own
        }
        if matches:
            return self.recordings.change(with_matches(experiment, matches), align_to_recording)
        self.recordings.change(experiment, _with_suggestions)

    def match(self, changes: Mapping[str, ColumnMatch]) -> None:
        experiment = self.session.experiment
        assert self.recording
        old = matches_in(self.recording, experiment.fit)
        kept = with_matches(experiment, old | dict(changes))
        if any(name in old and old[name].unit != each.unit for name, each in changes.items()):
            stale = with_matches(
                experiment, changes
            ).fit.values  # they were guessed for another unit
            values = {
                name: each
                for name, each in kept.fit.values.items()
                if name not in stale or name not in kept.fit.free
            }
            kept = kept.changed(fit={"values": values})
        self.previewed = next(iter(changes))
        self.recordings.change(kept, align_to_recording)

    def edit(self, **settings: object) -> None:
        try:
            self.recordings.change(
                self.session.experiment.changed(fit=settings), align_to_recording
            )
        except InputError as error:
            self._complain(
                str(error)
                .replace("begin:", "From:")
                .replace("end:", "To:")
                .replace("rate:", "Rate:")
            )

    def start_afresh(self, encoding: str | None = None) -> None:
        """As if it had just been dropped, for when the system or the file no longer has what was matched."""
        experiment = self.session.experiment
        fresh = FitSettings(
            data=experiment.fit.data,
            encoding=experiment.fit.encoding if encoding is None else encoding,
        )
        self.recordings.change(replace(experiment, fit=fresh), _with_suggestions)

    def remove(self) -> None:
        self.session.apply(replace(self.session.experiment, fit=FitSettings()))


def _with_suggestions(experiment: Experiment, recording: Recording) -> Experiment:
    return align_to_recording(suggest_fit(experiment, recording), recording)


def _row(label: QWidget, *widgets: QWidget) -> QWidget:
    label.setFixedWidth(em(2.7))
    return row_of(label, *widgets, stretched=1)
