"""Bringing the model near a recording before any fit, so that the two can be watched and fitted by hand."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from pendula.errors import InputError, PendulaError
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import NO_FIT_RESULTS, FitSettings
from pendula.fitting import signals
from pendula.fitting.guesses import QUANTILES, matched_quantiles
from pendula.fitting.matches import matches_in, with_matches
from pendula.fitting.measurement import Measurement
from pendula.fitting.pose import Poses
from pendula.fitting.suggestions import suggested
from pendula.recordings.recording import Recording
from pendula.simulation.placing import placed
from pendula.simulation.run import Array, trial_run

SWING = 0.7  # radians
OPENING = 5000  # rows, from which the pace of the motion is judged


def attached(experiment: Experiment, recording: Recording, **reading: Any) -> Experiment:
    """With this recording. The one that was fitted keeps the fit, and another with those columns keeps the matches."""
    fit, data = experiment.fit, str(recording.path)
    if fit.match and (
        fit.checksum == recording.checksum or (fit.data == data and not fit.checksum)
    ):
        return experiment.changed(fit={"data": data})
    matches, experiment = matches_in(recording, fit), replace(experiment, snapshot=None)
    if fit.match and len(matches) == len(fit.match) and not recording.runs:
        whole = {"data": data, "begin": None, "end": None, "run": "", **NO_FIT_RESULTS}
        experiment = with_matches(experiment.changed(fit=whole), matches)
    else:
        fresh = FitSettings(data=data, encoding=recording.encoding, **reading)
        experiment = suggested(replace(experiment, fit=fresh), recording)
    return aligned(experiment, recording)


def aligned(experiment: Experiment, recording: Recording) -> Experiment:
    """With a guess for each of the measurement's own values that has none, and the start that the recording shows."""
    with suppress(PendulaError):  # whoever shows the measurement says what is wrong with it
        measurement = Measurement(experiment, recording)
        if missing := [name for name in measurement.own if name not in experiment.fit.values]:
            experiment = experiment.changed(
                fit={"values": _guessed(measurement.thinned(OPENING), missing)}
            )
        return _started(measurement.of(experiment))
    return experiment


def _guessed(measurement: Measurement, names: list[str]) -> dict[str, float]:
    """So that the formulas, on a run of the model, take the recording's values as often as that does."""
    experiment, channels = measurement.experiment, measurement.channels
    rows = trial_run(trial := _gentle(experiment), 1e-8).sample(
        np.linspace(0, 60 * trial.scales.time, 600), 100_000
    )
    if len(rows["t"]) < len(QUANTILES):
        raise InputError("The model does not run.")

    def formulas(values: Array) -> Array:
        measurement.values |= zip(names, values.tolist(), strict=True)
        return np.asarray(np.nan_to_num(measurement.predicted(rows), posinf=0, neginf=0))

    columns, spreads = [each.values for each in channels], [each.spread for each in channels]
    formulas(matched_quantiles(formulas, np.ones(len(names)), columns, spreads))
    return {
        name: float(f"{each:.4g}") if name in names else each
        for name, each in measurement.values.items()
    }


def _gentle(experiment: Experiment) -> Experiment:
    """From the scene's own start, and not so high that it would turn over. Its present one may come of a wrong unit."""
    start = {name: experiment.declared[name].default for name in experiment.start}
    if not experiment.system.is_tied:
        start |= {
            name: np.clip(start[name], -SWING, SWING)
            for name in start
            if experiment.declared[name].unit == "rad"
        }
    return experiment.changed(start)


def _started(measurement: Measurement) -> Experiment:
    """From a cubic through the first poses. If there are none, from what was measured of the start itself."""
    experiment, first = measurement.experiment, measurement.channels[0]
    pace = min(
        signals.pace(each.times[:OPENING], each.values[:OPENING], each.turn)
        for each in measurement.channels
    )
    if first.times[0] > pace:  # a drive's clock began long before
        return experiment
    poses, times = (
        Poses(measurement),
        first.times[: np.clip(np.searchsorted(first.times, 0.6 * pace), 6, 500)],
    )
    if poses.is_fixed:
        guess = poses.solved(times[2:3], poses.start[None])[0]
        places = poses.solved(
            times, np.where(np.isnan(guess), poses.start, guess).repeat(len(times), axis=0)
        )[0]
        if (is_known := np.isfinite(places).all(axis=1)).sum() > 4:
            place, rates, *_ = np.polynomial.polynomial.polyfit(
                times[is_known] / pace, places[is_known], 3
            )
            return placed(experiment.with_target_kept(), place, rates / pace)
    return experiment.changed(
        {
            each.formula: float(each.values[0])
            for each in measurement.channels
            if each.formula in experiment.start
        }
    )
