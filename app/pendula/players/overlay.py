"""An experiment's recording beside its model: as a ghost in the scene, and as points on plots."""

import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np

from pendula.dynamics.derivation import derive
from pendula.dynamics.typed_scene import space_axes
from pendula.errors import InputError, gathered_notices
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import NO_FIT_RESULTS
from pendula.fitting.measurement import Measurement
from pendula.fitting.pose import Poses, values_at
from pendula.fitting.signals import some
from pendula.plots.fit_plots import MOST_POINTS, RECORDED
from pendula.progress import Progress
from pendula.recordings.latest import RecordingMissing, recording_at
from pendula.recordings.recording import Recording
from pendula.simulation.run import Array, Columns
from pendula.views import extras
from pendula.views.drawables import Drawable
from pendula.views.mechanism_view import shown_bodies
from pendula.views.view import View

FAR = 0.15  # of a coordinate's unit. A pose that misses the measurements by more is not what they show.


def compared(experiment: Experiment) -> object:
    """All that an overlay depends on, or None without a recording. A push by hand is not part of the model."""
    fit, values = (
        experiment.fit,
        {name: each for name, each in experiment.values.items() if name != "hand"},
    )
    return (
        (fit, experiment.system, experiment.run.stepping, values)
        if fit.data and fit.match
        else None
    )


_latest: list[
    tuple[object, Measurement, list[str]]
] = []  # a million rows take too long for a slider


def _measured(experiment: Experiment, recording: Recording) -> tuple[Measurement, list[str]]:
    """With the notices that making it gave."""
    fit = experiment.fit
    terms = (
        recording,
        experiment.system,
        replace(fit, values=dict.fromkeys(fit.values), **NO_FIT_RESULTS),
    )
    for known, measurement, notices in _latest[:]:
        if known == terms:
            return measurement.of(experiment), notices
    with gathered_notices() as notices:
        measurement = Measurement(experiment, recording)
    _latest[:] = [(terms, measurement, notices)]
    return measurement, notices


def _drawn_rates(experiment: Experiment) -> list[str]:
    """The rates or momenta on the scene's axes, if it has no bodies to show."""
    spec = experiment.scene.spec
    axes = space_axes(spec) if spec and not shown_bodies(spec) else []
    return [name for name in axes if name not in derive(experiment.system).coordinate_names]


class Overlay:
    """Making one reads the recording and runs the model over it, so the window does that in a thread."""

    def __init__(self, experiment: Experiment, progress: Progress = lambda share: None) -> None:
        self.experiment = experiment
        self.recording = recording_at(Path(experiment.fit.data), progress, experiment.fit.encoding)
        measurement, self.notices = _measured(experiment, self.recording)
        self.measurement, self.poses = measurement, Poses(measurement, _drawn_rates(experiment))
        self.traces = measurement.thinned(MOST_POINTS).traces(progress)
        self.end = max(float(each.times[-1]) for each in measurement.channels)
        self._solved: dict[float, Array] = {}  # by time, the coordinates and then their miss

    @property
    def has_changed(self) -> bool:
        """Whether the last fit was made to another recording."""
        return self.experiment.fit.checksum not in ("", self.recording.checksum)

    def points(self, x: str, y: str, first: float, last: float) -> tuple[Array, Array] | None:
        """What was measured of two of the model's columns between two times, if both were."""
        channels = {each.formula.strip(): each for each in self.measurement.channels}
        if y not in channels or x not in ("t", *channels):
            return None
        up, (early, late) = channels[y], np.searchsorted(channels[y].times, [first, last])
        rows = early + some(late - early, MOST_POINTS)
        return up.times[rows] if x == "t" else values_at(channels[x], up.times[rows]), up.values[
            rows
        ]

    def ghost(self, view: View, past: Columns, width: float) -> tuple[list[Drawable], str]:
        """At the times of the model's latest rows, and the words for its key."""
        times = past["t"]
        if times[-1] > self.end:
            return [], "recording (ended)"
        if any(is_new := [time not in self._solved for time in times.tolist()]):
            guesses = np.column_stack([past[name][is_new] for name in self.poses.names])
            found = np.column_stack(self.poses.solved(times[is_new], guesses))
            self._solved |= zip(times[is_new].tolist(), found, strict=True)
        self._solved = {time: self._solved[time] for time in times.tolist()}
        rows = np.array([*self._solved.values()])
        if np.isnan(rows[-1]).any():
            return [], "recording (no pose here)"
        ghost = extras.ghost(
            view, {**past, **self.poses.rows(times, rows[:, :-1])}, RECORDED, width, is_shell=True
        )
        return ghost, "recording" + " (nearest pose)" * bool(np.nanmax(rows[:, -1]) > FAR)


def overlay_of(experiment: Experiment, progress: Progress) -> tuple[Overlay | None, list[str]]:
    """With what a picture should say of it. The model plays on without a recording that cannot be had."""
    if not compared(experiment):
        return None, []
    path = Path(experiment.fit.data)
    try:
        overlay = Overlay(experiment, progress)
    except RecordingMissing:
        return None, [f"The recording {path.name[:100]} has gone, and is not shown."]
    except InputError as error:
        reason = str(error).replace(str(path), path.name)  # these words go into pictures
        return None, [
            f"The recording is not shown. {textwrap.shorten(reason, 130, placeholder='…')}"
        ]
    return overlay, ["The recording has changed since it was fitted."] * overlay.has_changed
