"""What to know about a fit before trusting it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pendula.algebra.graph import walk
from pendula.dynamics.drive import acting_formulas, is_driven
from pendula.dynamics.kinematics import TIME
from pendula.errors import listed, quoted
from pendula.experiment.experiment import Experiment
from pendula.fitting import signals
from pendula.fitting.combinations import Combination
from pendula.fitting.measurement import Channel, Measurement, Trace
from pendula.simulation.run import Array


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
            where = (
                f"at t = {times[0]:.4g} s"
                if len(times) == 1
                else f"from t = {times[0]:.4g} to {times[-1]:.4g} s"
            )
            count = f"{len(times):,} of its {len(trace.is_wild):,} points"
            found.append(
                f"{quoted(trace.channel.name)} is far from the model at {count}, {where}. They were left out."
            )
    if flawed := [*filter(_is_flawed, traces)]:
        found.append(
            f"The residuals of {listed([quoted(each.channel.name) for each in flawed])} are correlated. The "
            "uncertainties allow for that, but not for a force that the model lacks."
        )
    return found


def on_gravity(experiment: Experiment, assumed: Mapping[str, float]) -> list[str]:
    """A swing's period gives g only together with a length."""
    if "g" not in experiment.fit.free or not assumed:
        return []
    return [
        f"This g holds for {listed([f'{name} = {value:g}' for name, value in assumed.items()])}, as given."
    ]


def on_units(channels: Sequence[Channel]) -> list[str]:
    names = [quoted(each.name) for each in channels if each.is_presumed]
    on_angles = (
        f"The recording gives no unit for {listed(names)}, so this fit holds only if that is radians. "
        "For degrees, put (deg) or (deg/s) after the column's name."
    )
    return ([on_angles] if names else []) + [
        f"The recording gives no known unit for {quoted(each.name)}, so this fit holds only if that is "
        f"{each.assumed_unit}. For another, put it in brackets after the column's name."
        for each in channels
        if each.assumed_unit
    ]


def on_phase(fitted: Measurement) -> list[str]:
    """A clock that does not start at 0 may well be the drive's own."""
    system, parameters = fitted.experiment.system, fitted.experiment.parameters
    if not (
        fitted.zero and is_driven(system) and TIME in walk(acting_formulas(system, parameters))
    ):
        return []
    return [
        f"The drive's time is taken to be 0 at the recording's first row, t = {fitted.zero:.10g} s. If it was not, "
        "give the drive a phase, and set or free that."
    ]


def on_drive(traces: Sequence[Trace], names: Sequence[str]) -> list[str]:
    """`names` set the drive's frequency."""
    is_doubtful = names and any(map(_is_flawed, traces))
    return (
        [f"Another frequency of the drive may fit better. Check {listed(names)}."]
        if is_doubtful
        else []
    )


def on_sampling(traces: Sequence[Trace], pace: float) -> list[str]:
    is_coarse = pace < 1.2 * min(np.median(np.diff(each.channel.times)) for each in traces)
    return [
        "There are only a few points in each swing, and a faster motion could give the same."
    ] * bool(is_coarse)


def on_loose(names: Sequence[str], fixed: Sequence[Combination]) -> list[str]:
    if not fixed:
        return [f"The recording cannot fix {listed(names)}."] * bool(names)
    texts = [each.text for each in fixed]
    which = (
        listed(texts)
        if sum(map(len, texts)) < 60
        else f"{len(texts)} combinations of them, near these values"
    )
    return [
        f"The recording cannot fix {listed(names)}, but only {which}. Measure some another way, and free the rest."
    ]


def on_limits(
    names: Sequence[str], values: Array, deviations: Array, lows: Array, highs: Array
) -> list[str]:
    return [
        f"{name} is at its limit of {limit:g}, beyond which it would not be physical."
        for name, value, deviation, *limits in zip(
            names, values, deviations, lows, highs, strict=True
        )
        for limit in limits
        if abs(value - limit) < 0.02 * deviation < math.inf
    ]


def on_chaos(
    fitted: Measurement, traces: Sequence[Trace], stretches: int, are_joined: bool
) -> list[str]:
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
