"""Bringing the model near a recording before any fit, so that the two can be compared by eye."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from pendula.errors import InputError, PendulaError
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import NO_FIT_RESULTS, FitSettings
from pendula.fitting.measured import signals
from pendula.fitting.measured.measurement import Measurement
from pendula.fitting.optimisation.initial_guesses import QUANTILES, match_quantiles
from pendula.fitting.preparation.matches import matches_in, with_matches
from pendula.fitting.preparation.pose import Poses
from pendula.fitting.preparation.suggestions import suggest_fit
from pendula.recordings.recording import Recording
from pendula.simulation.placing import placed
from pendula.simulation.run import Array, trial_run

MAX_TRIAL_ANGLE = 0.7  # radians
MAX_ROWS = 5000  # that are looked at, in each channel


def attach_recording(experiment: Experiment, recording: Recording, **reading: Any) -> Experiment:
    """Give an experiment a recording.

    The recording that was fitted keeps the fit. Another with the same columns keeps the matches.
    Any other gets suggested ones.

    Args:
        experiment: The model.
        recording: A recording that was read from a file.
        **reading: Settings of [fit] for a new recording, such as `rate` or `run`.
    """
    settings = experiment.fit
    path = str(recording.path)
    # Only a finished fit stores the recording's checksum.
    is_unfitted_same_file = settings.data == path and not settings.checksum
    if settings.match and (settings.checksum == recording.checksum or is_unfitted_same_file):
        return experiment.changed(fit={"data": path})

    experiment = replace(experiment, snapshot=None)
    matches = matches_in(recording, settings)
    has_same_columns = settings.match and len(matches) == len(settings.match)
    if has_same_columns and not recording.runs:
        uncut = {"data": path, "begin": None, "end": None, "run": "", **NO_FIT_RESULTS}
        experiment = with_matches(experiment.changed(fit=uncut), matches)
    else:
        fresh = FitSettings(data=path, encoding=recording.encoding, **reading)
        experiment = suggest_fit(replace(experiment, fit=fresh), recording)
    return align_to_recording(experiment, recording)


def align_to_recording(experiment: Experiment, recording: Recording) -> Experiment:
    """Give an `experiment` the start that a `recording` shows, and guess any missing own values.

    Own values are the measurement's, such as a sensor's offset. If anything fails, the experiment
    is returned as far as it got.
    """
    with suppress(PendulaError):  # whoever shows the measurement says what is wrong with it
        measurement = Measurement(experiment, recording)
        missing = [name for name in measurement.own_names if name not in experiment.fit.values]
        if missing:
            values = _guess_own_values(measurement.thinned(MAX_ROWS), missing)
            experiment = experiment.changed(fit={"values": values})
        measured = _with_measured_start(measurement.for_experiment(experiment))
        # A start that is a formula stays so, since the values that it follows may be made free.
        return measured.changed(experiment.followers.texts)
    return experiment


def _guess_own_values(measurement: Measurement, names: list[str]) -> dict[str, float]:
    """Give the measurement's own values, such as a sensor's offset, with guesses for `names`.

    Those are chosen so that a trial run has the recording's quantiles, which needs no match of
    phase. They are also changed in the `measurement` itself.
    """
    trial = _with_gentle_start(measurement.experiment)
    times = np.linspace(0, 60 * trial.scales.time, 600)
    rows = trial_run(trial, 1e-8).sample(times, 100_000)
    if len(rows["t"]) < len(QUANTILES):
        raise InputError("The model does not run.")

    def predict(values: Array) -> Array:
        measurement.values |= zip(names, values.tolist(), strict=True)
        return np.asarray(np.nan_to_num(measurement.predicted(rows), posinf=0, neginf=0))

    columns = [channel.values for channel in measurement.channels]
    spreads = [channel.spread for channel in measurement.channels]
    guesses = match_quantiles(predict, np.ones(len(names)), columns, spreads)
    rounded = {name: float(f"{value:.4g}") for name, value in zip(names, guesses, strict=True)}
    return measurement.values | rounded


def _with_gentle_start(experiment: Experiment) -> Experiment:
    """Use the scene's default start, with no angle so large that it would go over the top.

    The present start may have come from a column in a wrong unit.
    """
    start = {}
    for name in experiment.start:
        declared = experiment.declared[name]
        start[name] = declared.default
        if declared.unit == "rad" and not experiment.system.is_constrained:
            start[name] = np.clip(declared.default, -MAX_TRIAL_ANGLE, MAX_TRIAL_ANGLE)
    return experiment.with_numbers(start)


def _with_measured_start(measurement: Measurement) -> Experiment:
    """Take the start from the first poses, or else from the start values that were measured."""
    experiment = measurement.experiment
    channels = measurement.channels
    time_scale = min(
        signals.time_scale(channel.times[:MAX_ROWS], channel.values[:MAX_ROWS], channel.full_turn)
        for channel in channels
    )
    if channels[0].times[0] > time_scale:  # a drive's clock began long before the first point
        return experiment
    from_poses = _start_from_poses(measurement, time_scale)
    if from_poses is not None:
        return from_poses
    measured = {
        channel.formula: float(channel.values[0])
        for channel in channels
        if channel.formula in experiment.start
    }
    return experiment.changed(measured)


def _start_from_poses(measurement: Measurement, time_scale: float) -> Experiment | None:
    """Fit a cubic to the first poses, and start with its value and rate, if there are poses.

    A pose is the coordinates that the recording shows at one time. `time_scale` is the recording's,
    about a quarter of a swing, in seconds.
    """
    poses = Poses(measurement)
    if not poses.is_determined:
        return None
    times = measurement.channels[0].times
    count = np.clip(np.searchsorted(times, 0.6 * time_scale), 6, 500)
    times = times[:count]

    # Solve one pose first, and the rest from that, so that all are folded the same way.
    guess, _ = poses.solve(times[2:3], poses.start[None])
    guess = np.where(np.isnan(guess), poses.start, guess)
    coordinates, _ = poses.solve(times, guess.repeat(len(times), axis=0))
    is_known = np.isfinite(coordinates).all(axis=1)
    if is_known.sum() <= 4:
        return None
    cubic = np.polynomial.polynomial.polyfit(times[is_known] / time_scale, coordinates[is_known], 3)
    return placed(measurement.experiment.with_target_kept(), cubic[0], cubic[1] / time_scale)
