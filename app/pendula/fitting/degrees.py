"""Angles without a unit. They are fitted as radians, and that gives no result if they fit better as degrees."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pendula.errors import InputError, listed, quoted
from pendula.fitting import signals
from pendula.fitting.measurement import Channel
from pendula.fitting.search import CLOSE, Found, Search
from pendula.fitting.verdict import POOR
from pendula.simulation.faults import Diverged

FEW_GUESSES = 2  # on which degrees are tried
TELLING = 16.0  # a difference in chi-square that chance seldom makes
FLAWED = 1.25  # the same for a ratio of residuals that are not mere noise
SLIGHT = 1.5  # from side to side. So few degrees are unlikely, and in radians any drift would tip the balance.


def check_steps(channels: Sequence[Channel]) -> None:
    """Before any search: as radians, some angles would spin by a good part of a turn from one row to the next."""
    for each in channels:
        is_doubtful = each.is_presumed and each.is_angle and not each.is_wrapped
        if is_doubtful and np.quantile(np.abs(np.diff(each.values)), 0.8) > math.pi / 2:
            raise _choice([each])


def best_as_radians(radians: Search, degrees: Search) -> tuple[Found, Found | None]:
    """And the best as degrees, if those may be right too. Raises InputError if the recording favours them."""
    doubtful = [each for each in radians.channels if each.is_presumed]
    swing = max(np.ptp(each.values) * (1 if each.turn else radians.pace / 2) for each in doubtful)
    with suppress(Diverged):
        if swing > math.tau:  # a whole search among motions that spin would take minutes
            misfit = degrees.best(FEW_GUESSES, bar=0).misfit
            if misfit < POOR / 2 and 2 * misfit < radians.best(FEW_GUESSES, bar=0).misfit:
                raise _choice(doubtful)
    found, rival, lead = radians.best(), None, -math.inf
    with suppress(Diverged):
        bar = min(max(2 * found.misfit, CLOSE), 2 * POOR)
        rival = degrees.near(found.path.values, 1, bar) if found.misfit < CLOSE else degrees.best(FEW_GUESSES, bar)
        lead = _lead(rival, found) if rival.is_whole and rival.misfit <= POOR else lead
    if (lead > 1 and swing > SLIGHT) or (swing > math.tau and found.misfit > POOR):
        raise _choice(doubtful)
    return found, rival if lead > -1 else None


def _lead(degrees: Found, radians: Found) -> float:
    """By how much the degrees fit better. Between -1 and 1, that may be chance."""
    if radians.misfit > POOR:
        return math.inf
    pairs = [*zip(degrees.traces, radians.traces, strict=True)]
    counts = [len(each.kept) for each in degrees.traces]
    gains = [
        math.log(_size(theirs.kept, theirs.channel) / _size(ours.kept, ours.channel))
        - math.log(180 / math.pi) * theirs.channel.is_presumed
        for ours, theirs in pairs
    ]
    is_white = not min(degrees.misfit, radians.misfit)
    return float(np.average(gains, weights=counts)) / (TELLING / 2 / sum(counts) if is_white else math.log(FLAWED))


def _size(residuals: np.typing.NDArray[np.float64], channel: Channel) -> float:
    return max(float(np.sqrt(np.mean(residuals**2))), signals.FINEST * channel.spread)


def _choice(channels: Sequence[Channel]) -> InputError:
    names = listed([quoted(each.name) for each in channels])
    matches = listed([f'"{each.name} ({each.degrees})={each.formula}"' for each in channels])
    return InputError(
        f"The recording does not say whether {names} {'is' if len(channels) == 1 else 'are'} in degrees or radians, "
        f"and the fit depends on which. For degrees, match {matches}. For radians, write rad in place of deg."
    )


def on_presumed(channels: Sequence[Channel], otherwise: Sequence[str]) -> list[str]:
    """`otherwise` are the values that degrees give, where those fit as well and differ."""
    if not (names := [quoted(each.name) for each in channels if each.is_presumed]):
        return []
    tie = f" Degrees fit as well, and give {listed(otherwise)}." if otherwise else ""
    return [
        f"The recording gives no unit for {listed(names)}, so this fit holds only if that is radians.{tie} "
        "For degrees, put (deg) or (deg/s) after the column's name."
    ]
