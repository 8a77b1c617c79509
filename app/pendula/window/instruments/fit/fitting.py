"""The page with the model among the points, its residuals, the Fit button and the results."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtWidgets import QProgressBar, QSizePolicy, QVBoxLayout, QWidget

from pendula.errors import InputError, gathered_notices
from pendula.experiment.settings import NO_FIT_RESULTS
from pendula.export.figures import save_fit
from pendula.files.output import FIGURE
from pendula.fitting.exceptions import AmbiguousFit
from pendula.fitting.fit import Fit, fit
from pendula.fitting.measured.residuals import Trace
from pendula.model.values import Values
from pendula.players.trajectory.overlay import Overlay, overlay_key
from pendula.plots.fit_plots import channel_quantity, trace_plots
from pendula.plots.fit_table import FitTableRow, result_notices, result_rows, unit_suffix
from pendula.progress import Progress
from pendula.window.instruments.fit.choices import Choices
from pendula.window.instruments.fit.graphs import TimeGraph
from pendula.window.instruments.fit.results import COPY_TIP, Results
from pendula.window.instruments.fit.study import Study, in_the_window
from pendula.window.state.session import Session
from pendula.window.state.tasks import Task
from pendula.window.widgets.basic import Shelf, button, plain_label, row_of
from pendula.window.widgets.dialogs import ask_where_to_save
from pendula.window.widgets.fields import Combo, short_exponent
from pendula.window.widgets.style import em

BY_HAND = "The sliders move the model's curve. Fit finds the free values and the start."
CHANGED = "The recording has changed since it was fitted, so that fit's results are not shown. Fit it again."
OUTRUN = "A value was changed during the fit, so its result was dropped. Fit again."
ASTRAY = (
    "One run of these values is further from the recording than the fit was. Either the motion is chaotic, or the "
    "file was edited and these uncertainties no longer hold. Fit again to be sure."
)
Offers = dict[str, Callable[[], object]]  # by the titles of their buttons

KEPT = 8  # fits whose traces undo can bring back


class FittingPage(QWidget):
    def __init__(self, session: Session, complain: Callable[[str, Offers], None]) -> None:
        super().__init__()
        self.session, self._complain = session, complain
        self.graph, self.residuals, self.channel = TimeGraph(), TimeGraph(), Combo()
        self.rms, self.bar, self.shelf = plain_label(), QProgressBar(), Shelf(0.3)
        self.choices: Choices | None = None
        self.results, self._chosen = Results([]), Shelf(0.25)
        self._study: Study | None = None
        self._task: Task | None = None
        self._fits: list[Fit] = []
        self._origin, self._shelved, self._stretch = 0.0, object(), object()
        self.graph.go_with(self.residuals)
        self.residuals.go_with(self.graph)
        self.channel.activated.connect(lambda: self.display(self._study) if self._study else None)
        self.rms.setToolTip("The root mean square of the residuals, without any wild points")
        self.rms.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bar.setTextVisible(False)
        self.fit_button = button("Fit", self.fit_or_cancel)
        self.fit_button.setObjectName("primary")
        self.fit_button.setMinimumWidth(em(5.5))
        self.copy_button = button("Copy", lambda: self.results.copy(session), COPY_TIP)
        save = button("Save…", self.save, "A figure with the residuals, as PNG, SVG or PDF")
        self._actions = row_of(
            self.fit_button, self.rms, self.bar, self.copy_button, save, stretched=1
        )
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.graph, 6)
        column.addWidget(self.residuals, 5)
        for widget in (self._chosen, self._actions, self.shelf):
            column.addSpacing(5)
            column.addWidget(widget)
        self.controls = [self._chosen, self._actions]

    def _fit_of(self, overlay: Overlay) -> Fit | None:
        """The one that gave these very values, with the traces that a file does not keep."""
        terms = overlay.experiment.fit, overlay.experiment.values
        found = (
            each for each in self._fits if (each.experiment.fit, each.experiment.values) == terms
        )
        return None if overlay.has_changed else next(found, None)

    def _traces(self, overlay: Overlay) -> list[Trace]:
        """In chaos, a fit's own are of stretches, which one run from its start cannot follow."""
        return found.traces if (found := self._fit_of(overlay)) else overlay.traces

    def display(self, study: Study) -> None:
        self._study, overlay, experiment = study, study.overlay, self.session.experiment
        assert overlay
        traces, measurement = self._traces(overlay), overlay.measurement
        names = {
            each.channel.name: f"{each.channel.name} = {each.channel.formula}" for each in traces
        }
        self.channel.offer(
            names, chosen if (chosen := self.channel.currentData()) in names else next(iter(names))
        )
        trace, self._origin = traces[self.channel.currentIndex()], measurement.origin
        if (stretch := (trace.channel.name, self._origin, overlay.end)) != self._stretch:
            self._stretch = stretch
            self.graph.show_all()
            self.residuals.show_all()
        for graph, plot in zip(
            (self.graph, self.residuals),
            trace_plots(study.experiment, trace, self._origin),
            strict=True,
        ):
            graph.is_bold = self.session.is_presenting
            graph.draw(plot, experiment.view.theme)
        self.graph.hide_times()
        quantity, factor = channel_quantity(study.experiment, trace.channel)
        rms = short_exponent(f"RMS {factor * trace.rms:.3g}") + unit_suffix(quantity.unit)
        self.rms.setText(rms if np.isfinite(trace.rms) else "The model stops early")
        if not (self.choices and self.choices.suits(measurement, study.fittable)):
            self.choices = Choices(self.session, measurement, study.fittable)
            self._chosen.hold([self.choices])
        self.choices.display()

    def follow(self) -> None:
        """The results are taken from the experiment as it is now, so that they go at once when a value changes."""
        experiment, overlay = self.session.experiment, self._study and self._study.overlay
        is_fitting = self._task in self.session.tasks.running
        self.fit_button.setText("Cancel" if is_fitting else "Fit")
        self.bar.setVisible(is_fitting)
        self.bar.setValue(round(100 * self._task.share) if self._task else 0)
        motion = self.session.motion
        for graph in (self.graph, self.residuals):
            graph.present.setVisible(
                is_within := bool(motion and overlay and motion.time <= overlay.end)
            )
            if motion and is_within:
                graph.present.setValue(self._origin + motion.time)
        is_current = overlay and overlay_key(overlay.experiment) == overlay_key(experiment)
        rows, notes = self._outcome(overlay) if overlay and is_current else ([], [BY_HAND])
        if (shelved := (rows, notes, em())) != self._shelved:
            self._shelved, self.results = shelved, Results(rows, notes)
            self.shelf.hold([self.results])
        self.copy_button.setEnabled(bool(rows))

    def _outcome(self, overlay: Overlay) -> tuple[list[FitTableRow], list[str]]:
        if overlay.has_changed:
            return [], [CHANGED]
        experiment = overlay.experiment
        notes = (
            [*self._doubts(overlay), *result_notices(experiment)]
            if experiment.fit.rms
            else [BY_HAND]
        )
        return result_rows(experiment, overlay.measurement.channels), notes

    def _doubts(self, overlay: Overlay) -> list[str]:
        """Of results that came from a file."""
        stored = overlay.experiment.fit.rms
        if not stored or overlay.has_changed or self._fit_of(overlay):
            return []
        return [ASTRAY] * any(
            not each.rms <= 1.2 * stored.get(each.channel.name, np.inf) + 1e-6 * each.channel.spread
            for each in overlay.traces
        )

    def fit_or_cancel(self) -> None:
        if self._task in self.session.tasks.running and self._task:
            return self._task.cancel()
        before, recording = self.session.experiment, self._study and self._study.recording
        if not recording or recording.path != Path(before.fit.data):
            return

        was_playing = self.session.playing

        def work(progress: Progress) -> Fit | AmbiguousFit:
            try:
                with gathered_notices():  # they are on show already
                    return fit(before, recording, progress)
            except AmbiguousFit as question:
                return question

        def ended(complaint: str = "", offers: Offers | None = None) -> None:
            self.session.set_playing(was_playing or self.session.playing)
            self._complain(in_the_window(complaint), offers or {})

        def done(found: Fit | AmbiguousFit) -> None:
            now = self.session.experiment
            if overlay_key(now) != overlay_key(before):
                return ended(OUTRUN)
            if isinstance(found, AmbiguousFit):
                return ended(
                    found.question,
                    {title: partial(self._answer, each) for title, each in found.answers.items()},
                )
            fitted = found.experiment
            self._fits = [found, *self._fits[: KEPT - 1]]
            self.session.apply(
                replace(now, snapshot=None).changed(fitted.values, fit=fitted.table("fit"))
            )
            ended()

        self._complain("", {})
        self.session.set_playing(False)  # drawing would take most of the time that Python has
        self._task = self.session.tasks.start("Fitting", work, done, ended, cancelled=ended)

    def _answer(self, changes: Mapping[str, Values]) -> None:
        self.session.apply(self.session.experiment.changed(**changes))
        self.fit_or_cancel()

    def save(self) -> None:
        if not (overlay := self._study and self._study.overlay):
            return
        experiment = replace(overlay.experiment, view=self.session.saved().view)
        experiment = experiment.changed(fit=NO_FIT_RESULTS) if overlay.has_changed else experiment
        traces, origin, doubts = (
            self._traces(overlay),
            overlay.measurement.origin,
            self._doubts(overlay),
        )
        try:
            if path := ask_where_to_save(self, "fit", [FIGURE], experiment):
                self.session.write(
                    path, lambda progress: save_fit(path, experiment, traces, origin, doubts)
                )
        except InputError as error:
            self._complain(str(error), {})
