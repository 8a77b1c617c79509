"""Other minima of a fit: whether there are any, and whether the recording can tell them apart.

Two minima are compared by a likelihood ratio. With n points of white noise, chi-square differs
between them by 2 n log(rms_1 / rms_2).
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from pendula.errors import Message, Setting, listed
from pendula.fitting.diagnostics.identifiability import FittedEquations
from pendula.fitting.exceptions import AmbiguousFit
from pendula.fitting.measured.residuals import CLOSE_MISFIT, NOISE_FLOOR, POOR_MISFIT, Trace
from pendula.fitting.measured.signals import Mask
from pendula.fitting.optimisation.drive_frequency import with_frequencies_swapped
from pendula.fitting.optimisation.model import FitModel
from pendula.fitting.optimisation.search import HOPELESS_MISFIT, FitSearch, Minimum
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

FEW_GUESSES = 2  # from which an alternative is searched for
SIGNIFICANT_CHI_SQUARE = 16.0  # a difference that chance seldom makes
SIGNIFICANT_RMS_RATIO = 1.25  # the same, for residuals that are not white noise
DISTINCT_DEVIATIONS = 4.0  # between two values, for them to differ
# The user's guess chooses a minimum if its distance from it is this fraction of that from another.
DECISIVE_GUESS = 0.25


def advantage(alternative: Minimum, present: Minimum) -> float:
    """Say by how much an `alternative` fits better than the `present` minimum.

    Between -1 and 1, the difference may be chance. If only white noise is left, the measure is a
    likelihood ratio: chi-square differs by 2 n log(rms ratio) over n points. Otherwise it is the
    ratio of the rms alone.
    """
    if not alternative.is_complete or alternative.misfit > POOR_MISFIT:
        return -math.inf
    if present.misfit > POOR_MISFIT:
        return math.inf
    counts = [len(trace.inliers) for trace in alternative.traces]
    log_ratios = [
        math.log(_rms_over_range(present_trace) / _rms_over_range(alternative_trace))
        for present_trace, alternative_trace in zip(present.traces, alternative.traces, strict=True)
    ]
    log_ratio = float(np.average(log_ratios, weights=counts))
    leaves_white_noise = min(alternative.misfit, present.misfit) == 0
    if leaves_white_noise:
        return 2 * sum(counts) * log_ratio / SIGNIFICANT_CHI_SQUARE
    return log_ratio / math.log(SIGNIFICANT_RMS_RATIO)


def _rms_over_range(trace: Trace) -> float:
    """Give the residuals' size as a fraction of the column's range, which no unit changes."""
    rms = max(trace.rms, NOISE_FLOOR * trace.channel.spread)
    return rms / float(np.ptp(trace.channel.values))


def misfit_to_beat(present: Minimum) -> float:
    """Give the misfit of an opening at which it is no alternative to the `present` minimum.

    An opening is a fit of only the first few swings.
    """
    return min(max(2 * present.misfit, CLOSE_MISFIT), HOPELESS_MISFIT)


def choose_minimum(search: FitSearch, first: Minimum) -> tuple[Minimum, list[Minimum]]:
    """Make a `search` look for alternatives to the `first` minimum, and choose among them all.

    Returns:
        The best, and the others that fit as well. Of equally good ones, the nearest to the user's
        guess counts as the best.
    """
    model = search.model
    minima = [first, *_alternatives(search, first)]
    best = first
    for minimum in minima:
        if advantage(minimum, best) > 1:
            best = minimum
    tied = [minimum for minimum in minima if minimum is best or advantage(minimum, best) > -1]

    ranges = np.ptp([minimum.estimate.values for minimum in tied], axis=0)
    differs = ranges > 0.01 * np.abs(best.estimate.values)
    # The measurement's own values, such as a sensor's offset, do not count.
    differs &= ~model.is_own
    best = min(tied, key=lambda minimum: _distance_from_guess(model, minimum, differs))
    return best, [minimum for minimum in tied if minimum is not best]


def _alternatives(search: FitSearch, first: Minimum) -> Iterator[Minimum]:
    """Yield other minima that may fit as well as the `first`.

    One has the drive's frequency and the natural one swapped. The others have different values that
    give nearly the same equations.
    """
    model = search.model
    swapped = with_frequencies_swapped(model, first.estimate)
    if swapped is not None:
        with suppress(Diverged):
            yield search.find_near(swapped, FEW_GUESSES, misfit_to_beat(first))
    if first.misfit <= POOR_MISFIT:
        equations = FittedEquations(model, first.estimate, search.times[-1])
        for values in equations.equivalent_values():
            with suppress(Diverged):
                yield search.refit(first, values)


def _distance_from_guess(model: FitModel, minimum: Minimum, differs: Mask) -> float:
    """Give the relative distance from the user's guess, in the values in which minima differ.

    If the user changed some of those from the scene's defaults, only they count.
    """
    counted = differs & model.is_changed
    if not counted.any():
        counted = differs
    values = minimum.estimate.values
    with np.errstate(invalid="ignore"):
        relative = (values - model.given) / (np.abs(values) + np.abs(model.given))
    return float(np.linalg.norm(np.nan_to_num(relative)[counted]))


def check_unique(
    model: FitModel, best: Minimum, equally_good: list[Minimum], deviations: Array
) -> list[str]:
    """Make sure that the user's guess has chosen between minima that fit equally well.

    Args:
        model: It has the user's guess.
        best: The minimum that would be reported.
        equally_good: The others.
        deviations: The standard deviation of each value, at the best.

    Returns:
        Notices of the minima that the guess passed over.

    Raises:
        AmbiguousFit: If the guess does not plainly prefer the best.
    """
    notices = []
    for other in equally_good:
        differs = _really_differs(best.estimate.values, other.estimate.values, deviations)
        differs &= ~model.is_own
        if not differs.any():
            continue
        best_answer = _rounded_values(model, best, differs)
        other_answer = _rounded_values(model, other, differs)
        to_best = _distance_from_guess(model, best, differs)
        to_other = _distance_from_guess(model, other, differs)
        if to_best > DECISIVE_GUESS * to_other:
            raise _ask_which(best_answer, other_answer)
        notices.append(
            f"The recording fits as well with {_as_text(other_answer)}. "
            "Your guess chose this result."
        )
    return list(dict.fromkeys(notices))


def _really_differs(values: Array, others: Array, deviations: Array) -> Mask:
    """Mark the values that differ, other than by their sign or by half rotations of a phase.

    The user's guess gives a sign, and half a rotation of a phase goes with that. `values` and
    `others` are the free values at two minima, and `deviations` are their standard deviations.
    """
    tolerances = DISTINCT_DEVIATIONS * deviations
    differences = others - values
    is_negated = np.abs(others + values) < tolerances
    is_multiple_of_pi = np.abs(np.sin(differences)) < np.minimum(tolerances, 0.05)
    is_rotated = is_multiple_of_pi & (np.abs(differences) > 3)
    return np.asarray((np.abs(differences) > tolerances) & ~is_negated & ~is_rotated)


def _rounded_values(model: FitModel, minimum: Minimum, mask: Mask) -> dict[str, float]:
    """Give the marked values of a minimum, to four digits."""
    values = model.named(minimum.estimate.values)
    return {name: float(f"{values[name]:.4g}") for name in model.names_where(mask)}


def _as_text(values: Mapping[str, float]) -> str:
    """Write values as in "a = 1 and b = 2"."""
    return listed([f"{name} = {value:g}" for name, value in values.items()])


def _as_settings(values: Mapping[str, float]) -> Message:
    """Write values as the settings that give them, with spaces between."""
    parts: list[str | Setting] = []
    for name, value in values.items():
        parts += [Setting("set", f"{name}={value:g}"), " "]
    return Message(*parts[:-1])


def _ask_which(one: dict[str, float], other: dict[str, float]) -> AmbiguousFit:
    """Make the question that asks the user to choose between two sets of values."""
    choices = Message(_as_settings(one), ", or ", _as_settings(other))
    return AmbiguousFit(
        f"The recording fits equally well with {_as_text(one)}, or with {_as_text(other)}.",
        Message("Choose by giving one as the guess: ", choices, "."),
        {_as_text(values): {"values": values} for values in (one, other)},
    )
