"""The page with the model among the points, its residuals, the Fit button and the results."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from pendula.errors import InputError, gathered_notices
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import NO_FIT_RESULTS
from pendula.export.figures import save_fit
from pendula.files.output import FIGURE
from pendula.fitting.exceptions import AmbiguousFit
from pendula.fitting.fit import Fit, fit
from pendula.fitting.measured.residuals import Trace
from pendula.model.values import Values
from pendula.players.trajectory.overlay import Overlay
from pendula.players.trajectory.overlay_key import overlay_key
from pendula.plots.fit_plots import channel_quantity, trace_plots
from pendula.plots.fit_table import FitTableRow, result_notices, result_rows, unit_suffix
from pendula.progress import Progress
from pendula.recordings.recording import Recording
from pendula.window.instruments.fit.choices import FreeValues
from pendula.window.instruments.fit.graphs import TimeGraph
from pendula.window.instruments.fit.results import COPY_TIP, ResultsTable
from pendula.window.instruments.fit.study import FitStudy
from pendula.window.panes.notices import Offers
from pendula.window.state.session import Session
from pendula.window.state.tasks import ProgressTask
from pendula.window.widgets.basic import Shelf, button, column_in, plain_label, row_of
from pendula.window.widgets.dialogs import ask_where_to_save
from pendula.window.widgets.inputs import DropDown
from pendula.window.widgets.signals import signal
from pendula.window.widgets.style import em
from pendula.window.widgets.wording import in_window_words, short_exponent

NOT_FITTED = "The sliders move the model's curve. Fit finds the free values and the start."
RECORDING_CHANGED = (
    "The recording has changed since it was fitted, so that fit's results are not shown. "
    "Fit it again."
)
CHANGED_DURING_FIT = "A value was changed during the fit, so its result was dropped. Fit again."
NOT_REPRODUCED = (
    "One run of these values is further from the recording than the fit was. "
    "Either the motion is chaotic, or the file was edited and these uncertainties no longer hold. "
    "Fit again to be sure."
)
MAX_KEPT_FITS = 8  # whose traces undo can bring back

# A run reproduces a stored fit if its RMS is at most this many times the stored one,
# plus this fraction of the data's spread for rounding.
MAX_RMS_RATIO = 1.2
RMS_ROUNDING = 1e-6


class FittingPage(QWidget):
    """The Model page of the Fit tab.

    Attributes:
        channel: Chooses the matched column to plot. The tab places it in its header.
        graph: That column's points, with the model's curve.
        residuals: Their differences.
        choices: Chooses the free values.
        fit_button: Starts a fit, or cancels it.
        results: The table of the fitted values.
        controls: The widgets that Present hides.
        complained: Emitted with why a fit gave no result, or "", and the `Offers` that answer it.
    """

    complained = signal(message=str, offers=object)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._study: FitStudy | None = None
        self._task: ProgressTask | None = None
        self._was_playing = False  # when the fit began
        self._recent_fits: list[Fit] = []
        self._zoomed_for = object()
        self._results_built_for = object()

        self.channel = DropDown()
        self.channel.activated.connect(self._display_again)
        self.graph = TimeGraph()
        self.residuals = TimeGraph()
        self.graph.link_to(self.residuals)
        self.residuals.link_to(self.graph)
        self.choices: FreeValues | None = None
        self._choices_shelf = Shelf(0.25)
        actions = self._make_actions()
        self.results = ResultsTable([])
        self._results_shelf = Shelf(0.3)

        column = column_in(self, spacing=0)
        column.addWidget(self.graph, 6)
        column.addWidget(self.residuals, 5)
        for widget in (self._choices_shelf, actions, self._results_shelf):
            column.addSpacing(5)
            column.addWidget(widget)
        self.controls = [self._choices_shelf, actions]

    def _make_actions(self) -> QWidget:
        """Make the row with Fit, the RMS, the progress bar, Copy and Save."""
        self.fit_button = button("Fit", self._fit_or_cancel, style="primary")
        self.fit_button.setMinimumWidth(em(5.5))
        self._rms = plain_label()
        self._rms.setToolTip("The root mean square of the residuals, without any wild points")
        self._rms.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._progress = QProgressBar()
        self._progress.setTextVisible(False)
        self._copy_button = button("Copy", lambda: self.results.copy(self.session), COPY_TIP)
        save = button("Save…", self._save_figure, "A figure with the residuals, as PNG, SVG or PDF")
        return row_of(
            self.fit_button, self._rms, self._progress, self._copy_button, save, stretched=self._rms
        )

    @property
    def _overlay(self) -> Overlay | None:
        return self._study.overlay if self._study else None

    @property
    def _is_fitting(self) -> bool:
        return self._task in self.session.tasks.running

    def _recent_fit_for(self, overlay: Overlay) -> Fit | None:
        """Find the fit, made in this window, that gave the overlay's very values.

        The overlay is the model's run beside the recording.
        """
        # The recording is no longer the one that was fitted.
        if overlay.has_changed:
            return None
        wanted = overlay.experiment
        for recent in self._recent_fits:
            if recent.experiment.fit == wanted.fit and recent.experiment.values == wanted.values:
                return recent
        return None

    def _traces(self, overlay: Overlay) -> list[Trace]:
        """Give a recent fit's own traces, which a file does not keep, or else the overlay's.

        In chaos a fit's traces are made of segments, which one run from its start cannot follow.

        A trace is one matched column with the model's values and the residuals. The overlay is the
        model's one run beside the recording.
        """
        recent = self._recent_fit_for(overlay)
        return recent.traces if recent else overlay.traces

    def _display_again(self) -> None:
        if self._study:
            self.display(self._study)

    def display(self, study: FitStudy) -> None:
        """Show the chosen channel and the free values of a `study` that has an overlay."""
        self._study = study
        overlay = study.overlay
        assert overlay
        trace = self._offer_channels(self._traces(overlay))
        self._draw_trace(study.experiment, overlay, trace)
        self._rms.setText(_rms_text(study.experiment, trace))
        if not (self.choices and self.choices.suits(overlay.measurement, study.fittable)):
            self.choices = FreeValues(self.session, overlay.measurement, study.fittable)
            self._choices_shelf.set_widgets([self.choices])
        self.choices.refresh()

    def _offer_channels(self, traces: list[Trace]) -> Trace:
        """List the channels, keeping the user's choice if it is still there, and give its trace."""
        labels = {
            trace.channel.name: f"{trace.channel.name} = {trace.channel.formula}"
            for trace in traces
        }
        chosen = self.channel.currentData()
        if chosen not in labels:
            chosen = traces[0].channel.name
        self.channel.offer(labels, chosen)
        return traces[self.channel.currentIndex()]

    def _draw_trace(self, experiment: Experiment, overlay: Overlay, trace: Trace) -> None:
        """Draw a trace and its residuals. The zoom is reset for another channel or interval.

        Args:
            experiment: The one that was compared with the recording.
            overlay: The model's run beside the recording, which gives the interval.
            trace: One matched column, or channel, with the model's values and the residuals.
        """
        # The recording's time at the model's t = 0.
        origin = overlay.measurement.origin
        zoomed_for = (trace.channel.name, origin, overlay.end)
        if zoomed_for != self._zoomed_for:
            self._zoomed_for = zoomed_for
            self.graph.show_all()
            self.residuals.show_all()
        plots = trace_plots(experiment, trace, origin)
        for graph, plot in zip((self.graph, self.residuals), plots, strict=True):
            graph.is_bold = self.session.is_presenting
            graph.draw(plot, self.session.experiment.view.theme)
        self.graph.hide_times()

    def follow(self) -> None:
        """Show a fit's progress, the present time in the graphs, and the results."""
        is_fitting = self._is_fitting
        self.fit_button.setText("Cancel" if is_fitting else "Fit")
        self._progress.setVisible(is_fitting)
        if self._task:
            self._progress.setValue(round(100 * self._task.fraction_done))

        present = self._time_in_recording()
        self.graph.mark_present(present)
        self.residuals.mark_present(present)

        rows, notes = self._rows_and_notes()
        if (rows, notes, em()) != self._results_built_for:
            self._results_built_for = (rows, notes, em())
            self.results = ResultsTable(rows, notes)
            self._results_shelf.set_widgets([self.results])
        self._copy_button.setEnabled(bool(rows))

    def _time_in_recording(self) -> float | None:
        """Give the run's time on the recording's own clock, or None if it is past the end."""
        motion = self.session.motion
        overlay = self._overlay
        if motion and overlay and motion.time <= overlay.end:
            return overlay.measurement.origin + motion.time
        return None

    def _rows_and_notes(self) -> tuple[list[FitTableRow], list[str]]:
        """Give the table's rows of results, and the notes below it.

        The overlay, which is the model's run beside the recording, is made in a thread and lags
        behind an edit. Its results are hidden as soon as what it depends on has changed.
        """
        overlay = self._overlay
        if not overlay or overlay_key(overlay.experiment) != overlay_key(self.session.experiment):
            return [], [NOT_FITTED]
        # The recording is no longer the one that was fitted.
        if overlay.has_changed:
            return [], [RECORDING_CHANGED]
        experiment = overlay.experiment
        rows = result_rows(experiment, overlay.measurement.channels)
        if not experiment.fit.rms:
            return rows, [NOT_FITTED]
        return rows, [*self._doubts(overlay), *result_notices(experiment)]

    def _doubts(self, overlay: Overlay) -> list[str]:
        """Warn if results that came from a file are not reproduced by running their values.

        The `overlay` is that run, beside the recording. There is no warning if the recording has
        changed since the fit, or if the fit was made in this window.
        """
        stored_rms = overlay.experiment.fit.rms
        if not stored_rms or overlay.has_changed or self._recent_fit_for(overlay):
            return []
        for trace in overlay.traces:
            stored = stored_rms.get(trace.channel.name, np.inf)
            limit = MAX_RMS_RATIO * stored + RMS_ROUNDING * trace.channel.spread
            if np.isnan(trace.rms) or trace.rms > limit:
                return [NOT_REPRODUCED]
        return []

    def _fit_or_cancel(self) -> None:
        if self._task and self._is_fitting:
            self._task.cancel()
        else:
            self._start_fit()

    def _start_fit(self) -> None:
        """Pause the run, and fit the experiment to its recording in the background."""
        experiment = self.session.experiment
        recording = self._study.recording if self._study else None
        if not recording or recording.path != Path(experiment.fit.data):
            return
        self.complained.emit("", None)
        self._was_playing = self.session.clock.playing
        self.session.clock.set_playing(False)  # drawing would take most of the time that Python has
        self._task = self.session.tasks.start(
            "Fitting",
            partial(_fit_or_question, experiment, recording),
            on_done=partial(self._take_outcome, experiment),
            on_error=self._end_fit,
            on_cancel=self._end_fit,
        )

    def _take_outcome(self, fitted_from: Experiment, outcome: Fit | AmbiguousFit) -> None:
        """Apply a fit's values, or put its question, unless the model has changed meanwhile.

        Args:
            fitted_from: The experiment when the fit began.
            outcome: The fit, or a question that the user must answer to choose among several.
        """
        experiment = self.session.experiment
        if overlay_key(experiment) != overlay_key(fitted_from):
            self._end_fit(CHANGED_DURING_FIT)
        elif isinstance(outcome, AmbiguousFit):
            offers: Offers = {
                title: partial(self._answer, changes) for title, changes in outcome.answers.items()
            }
            self._end_fit(in_window_words(outcome.question), offers)
        else:
            self._recent_fits = [outcome, *self._recent_fits][:MAX_KEPT_FITS]
            fitted = outcome.experiment
            from_start = replace(experiment, snapshot=None)
            self.session.apply(from_start.with_numbers(fitted.values, fit=fitted.table("fit")))
            self._end_fit()

    def _end_fit(self, complaint: str = "", offers: Offers | None = None) -> None:
        """Play on if the fit had paused the run, and show any complaint."""
        clock = self.session.clock
        clock.set_playing(self._was_playing or clock.playing)
        self.complained.emit(complaint, offers)

    def _answer(self, changes: Mapping[str, Values]) -> None:
        """Make the changes, by table, that answer a fit's question, and fit again."""
        self.session.apply(self.session.experiment.changed(**changes))
        self._fit_or_cancel()

    def _save_figure(self) -> None:
        """Ask for a file, and save the traces, their residuals and the results as a figure."""
        overlay = self._overlay
        if not overlay:
            return
        experiment = replace(overlay.experiment, view=self.session.as_shown().view)
        # The recording is no longer the one that was fitted.
        if overlay.has_changed:
            experiment = experiment.changed(fit=NO_FIT_RESULTS)  # which clears the results
        traces = self._traces(overlay)
        origin = overlay.measurement.origin
        doubts = self._doubts(overlay)
        try:
            path = ask_where_to_save(self, "fit", [FIGURE], experiment)
        except InputError as error:
            self.complained.emit(in_window_words(error), None)
            return
        if path:
            self.session.export(path, lambda _: save_fit(path, experiment, traces, origin, doubts))


def _fit_or_question(
    experiment: Experiment, recording: Recording, progress: Progress
) -> Fit | AmbiguousFit:
    """Fit an experiment. A question is returned and not raised, so that its answers are kept."""
    try:
        with gathered_notices():  # they are on show already
            return fit(experiment, recording, progress)
    except AmbiguousFit as question:
        return question


def _rms_text(experiment: Experiment, trace: Trace) -> str:
    """Write a trace's RMS in the unit that its plot has."""
    if not np.isfinite(trace.rms):
        return "The model stops early"
    quantity, factor = channel_quantity(experiment, trace.channel)
    return short_exponent(f"RMS {factor * trace.rms:.3g}") + unit_suffix(quantity.unit)
