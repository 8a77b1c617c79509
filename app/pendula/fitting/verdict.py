"""Whether a fit is good enough to be called one."""

from collections.abc import Sequence

import numpy as np

from pendula.errors import InputError, PendulaError, quoted
from pendula.fitting import signals
from pendula.fitting.measurement import Trace
from pendula.simulation.run import Array

POOR = 0.25  # of a column's spread, for the part of the residuals that is not noise
UNEXPLAINED = 0.75  # the same for all of them, if that is so in every column
BY_CHANCE = 100  # points' worth of variance. A model that explains more has found a motion, however deep in noise.
LONG_GAP, SHORT_GAP = 10, 8  # times the recording before it, and times the motion's pace


class PoorFit(PendulaError):
    """The model does not follow the recording, so there is no result."""


def _shares(residuals: Array, spread: float) -> tuple[float, float]:
    return signals.systematic(residuals) / spread, float(np.sqrt(np.mean(residuals**2))) / spread


def misfit(columns: Sequence[tuple[Array, float]]) -> float:
    """For residuals, each with its column's spread. It is above POOR for a poor fit, and small for mere noise."""
    systematic, whole = zip(*(_shares(*each) for each in columns), strict=True)
    explained = sum(
        len(each) * max(0, 1 - share**2) for (each, _), share in zip(columns, whole, strict=True)
    )
    return float(
        max(*systematic, min(whole) * (min(whole) > UNEXPLAINED and explained < BY_CHANCE))
    )


def check_gaps(times: Array, pace: float, origin: float) -> None:
    """Raises InputError for one so long that the points before it cannot tell how many swings it hides."""
    is_long = np.diff(times) > np.maximum(LONG_GAP * (times[:-1] - times[0]), SHORT_GAP * pace)
    for early, late in zip(origin + times[:-1][is_long], origin + times[1:][is_long], strict=True):
        raise InputError(
            f"There are no points from t = {early:.6g} to {late:.6g} s. That is over {LONG_GAP} times the time before "
            "it, and too long to count the swings across. Fit each part alone, with --from and --to."
        )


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
