"""Whether a fit is good enough to be called one, and what to know about it."""

import math
from collections.abc import Sequence

import numpy as np

from pendula.errors import PendulaError, listed, quoted
from pendula.fitting import signals
from pendula.fitting.combinations import Combination
from pendula.fitting.measurement import Measurement, Trace
from pendula.simulation.run import Array

POOR = 0.25  # of a column's spread, for the part of the residuals that is not noise
UNEXPLAINED = 0.75  # the same for all of them, if that is so in every column
BY_CHANCE = 100  # points' worth of variance. A model that explains more has found a motion, however deep in noise.


class PoorFit(PendulaError):
    """The model does not follow the recording, so there is no result."""


def _shares(residuals: Array, spread: float) -> tuple[float, float]:
    return signals.systematic(residuals) / spread, float(np.sqrt(np.mean(residuals**2))) / spread


def misfit(columns: Sequence[tuple[Array, float]]) -> float:
    """For residuals, each with its column's spread. It is above POOR for a poor fit, and small for mere noise."""
    systematic, whole = zip(*(_shares(*each) for each in columns), strict=True)
    explained = sum(len(each) * max(0, 1 - share**2) for (each, _), share in zip(columns, whole, strict=True))
    return float(max(*systematic, min(whole) * (min(whole) > UNEXPLAINED and explained < BY_CHANCE)))


def check_fit(traces: Sequence[Trace], origin: float) -> None:
    """Raises PoorFit."""
    traces = [each for each in traces if len(each.kept)]
    if misfit([(each.kept, each.channel.spread) for each in traces]) <= POOR:
        return
    worst = max(traces, key=lambda each: _shares(each.kept, each.channel.spread))
    channel, rms = worst.channel, worst.rms
    time = origin + channel.times[np.nanargmax(np.where(worst.is_wild, 0, np.abs(worst.residuals)))]
    raise PoorFit(
        f"The fit is poor, so there is no result. The best path misses {quoted(channel.name)} by "
        f"{f'{rms:.3g} {channel.unit}'.strip()} RMS, which is {rms / channel.spread:.0%} of its spread, and most near "
        f"t = {time:.4g} s. Check what each column measures and its unit, free what the model has wrong, such as "
        "friction or an offset, give better guesses, turn off any controller, or cut the recording to its free motion."
    )


def _is_flawed(trace: Trace) -> bool:
    return signals.systematic(trace.kept) > max(0.7 * trace.rms, 1e-4 * trace.channel.spread)


def on_residuals(traces: Sequence[Trace], origin: float) -> list[str]:
    found = []
    for trace in traces:
        if clipped := trace.channel.clipped:
            name = quoted(trace.channel.name)
            found.append(
                f"{name} is flat at its extremes, as when a sensor clips. Those {clipped:,} points were left out."
            )
        if len(times := origin + trace.channel.times[trace.is_wild]):
            where = f"at t = {times[0]:.4g} s" if len(times) == 1 else f"from t = {times[0]:.4g} to {times[-1]:.4g} s"
            count = f"{len(times):,} of its {len(trace.is_wild):,} points"
            found.append(f"{quoted(trace.channel.name)} is far from the model at {count}, {where}. They were left out.")
    if flawed := [*filter(_is_flawed, traces)]:
        found.append(
            f"The residuals of {listed([quoted(each.channel.name) for each in flawed])} are correlated. The "
            "uncertainties allow for that, but not for a force that the model lacks."
        )
    return found


def on_drive(traces: Sequence[Trace], names: Sequence[str]) -> list[str]:
    """`names` set the drive's frequency."""
    is_doubtful = names and any(map(_is_flawed, traces))
    return [f"Another frequency of the drive may fit better. Check {listed(names)}."] if is_doubtful else []


def on_sampling(traces: Sequence[Trace], pace: float) -> list[str]:
    is_coarse = pace < 1.2 * min(np.median(np.diff(each.channel.times)) for each in traces)
    return ["There are only a few points in each swing, and a faster motion could give the same."] * bool(is_coarse)


def on_loose(names: Sequence[str], fixed: Sequence[Combination]) -> list[str]:
    if not fixed:
        return [f"The recording cannot fix {listed(names)}."] * bool(names)
    texts = [each.text for each in fixed]
    which = listed(texts) if sum(map(len, texts)) < 60 else f"{len(texts)} combinations of them, near these values"
    return [f"The recording cannot fix {listed(names)}, but only {which}. Measure some another way, and free the rest."]


def on_limits(names: Sequence[str], values: Array, deviations: Array, lows: Array, highs: Array) -> list[str]:
    return [
        f"{name} is at its limit of {limit:g}, beyond which it would not be physical."
        for name, value, deviation, *limits in zip(names, values, deviations, lows, highs, strict=True)
        for limit in limits
        if abs(value - limit) < 0.02 * deviation < math.inf
    ]


def on_chaos(fitted: Measurement, traces: Sequence[Trace], stretches: int, are_joined: bool) -> list[str]:
    """Whether the fitted experiment, run without a break, is the path that was fitted."""
    partings = list[float]()
    for own, unbroken in zip(traces, fitted.traces(), strict=True):
        is_near = np.abs(own.residuals - unbroken.residuals) < own.rms + 0.01 * own.channel.spread
        partings += own.channel.times[~is_near][:1].tolist()
    kind = " that join" if are_joined else ", each with its own start"
    return [
        f"The motion is chaotic, so one run from the fitted start follows the recording only until t = "
        f"{fitted.origin + time:.4g} s. The fit and its residuals are of {stretches} stretches{kind}."
        for time in sorted(partings)[:1]
    ]
