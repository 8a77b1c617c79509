"""Other minima of a fit: whether there are any, and whether the recording can tell them from the best."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from pendula.errors import listed
from pendula.fitting import signals
from pendula.fitting.drive import swapped
from pendula.fitting.field import Field
from pendula.fitting.measurement import Trace
from pendula.fitting.model import Model
from pendula.fitting.question import Question
from pendula.fitting.search import CLOSE, Found, Search
from pendula.fitting.verdict import POOR
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

FEW_GUESSES = 2  # on which another reading is tried
TELLING = 16.0  # a difference in chi-square that chance seldom makes
FLAWED = 1.25  # the same for a ratio of residuals that are not mere noise
APART = 4.0  # deviations, between two minima
CHOSEN = 0.25  # a guess chooses the minimum that it is so much nearer to than to the other


def lead(rival: Found, found: Found) -> float:
    """By how much the rival fits better. Between -1 and 1, that may be chance."""
    if not rival.is_whole or rival.misfit > POOR:
        return -math.inf
    if found.misfit > POOR:
        return math.inf
    counts = [len(each.kept) for each in rival.traces]
    gains = [
        math.log(_share(own) / _share(its))
        for own, its in zip(found.traces, rival.traces, strict=True)
    ]
    is_white = not min(rival.misfit, found.misfit)
    return float(np.average(gains, weights=counts)) / (
        TELLING / 2 / sum(counts) if is_white else math.log(FLAWED)
    )


def _share(trace: Trace) -> float:
    """Of its column's range, so that the column's unit does not matter."""
    return max(trace.rms, signals.FINEST * trace.channel.spread) / float(
        np.ptp(trace.channel.values)
    )


def bar_for(found: Found) -> float:
    """The misfit of a rival's first swings at which it is given up."""
    return min(max(2 * found.misfit, CLOSE), 2 * POOR)


def best_of_minima(model: Model, search: Search, found: Found) -> tuple[Found, list[Found]]:
    """The best, and those that fit as well. Of those, the one nearest the user's guess counts as the best."""
    minima = [found, *_other_minima(model, search, found)]
    best = found
    for each in minima:
        best = each if lead(each, best) > 1 else best
    equal = [each for each in minima if each is best or lead(each, best) > -1]
    differs = np.ptp([each.path.values for each in equal], axis=0) > 0.01 * np.abs(best.path.values)
    deciding = _deciding(model, differs & ~model.is_own)
    best = min(equal, key=lambda each: _distance(each.path.values, model.given, deciding))
    return best, [each for each in equal if each is not best]


def _other_minima(model: Model, search: Search, found: Found) -> Iterator[Found]:
    for values in swapped(model, found.path):
        with suppress(Diverged):
            yield search.near(values, FEW_GUESSES, bar_for(found))
    for values in (
        Field(model, found.path, search.times[-1]).twins() if found.misfit <= POOR else ()
    ):
        with suppress(Diverged):
            yield search.refined(found, values)


def _deciding(model: Model, differs: signals.Mask) -> signals.Mask:
    """Of the values in which minima differ, those that the user has changed from the system's own, or else all."""
    is_changed = differs & model.is_changed
    return is_changed if is_changed.any() else differs


def _distance(values: Array, others: Array, counted: signals.Mask) -> float:
    with np.errstate(invalid="ignore"):
        shares = np.nan_to_num((values - others) / (np.abs(values) + np.abs(others)))
    return float(np.linalg.norm(shares[counted]))


def check_one_minimum(model: Model, best: Found, equal: list[Found], errors: Array) -> list[str]:
    """Raises Question unless the guess has chosen. Returns notices of the minima that it passed over."""
    own, notices = best.path.values, []
    for rival in equal:
        its = rival.path.values
        # The guess gives a sign, and half turns of a phase go with that.
        is_mirrored = np.abs(its + own) < APART * errors
        is_turned = np.abs(np.sin(its - own)) < np.minimum(APART * errors, 0.05)
        is_apart = (np.abs(its - own) > APART * errors) & ~model.is_own
        if not (is_apart := is_apart & ~is_mirrored & ~(is_turned & (np.abs(its - own) > 3))).any():
            continue
        answers = [
            {
                name: float(f"{value:.4g}")
                for name, value, differs in zip(model.names, each, is_apart, strict=True)
                if differs
            }
            for each in (own, its)
        ]
        texts = [
            listed([f"{name} = {value:g}" for name, value in answer.items()]) for answer in answers
        ]
        deciding = _deciding(model, is_apart)
        if _distance(own, model.given, deciding) > CHOSEN * _distance(its, model.given, deciding):
            flags = [
                " ".join(f"--set {name}={value:g}" for name, value in answer.items())
                for answer in answers
            ]
            raise Question(
                f"The recording fits equally well with {texts[0]}, or with {texts[1]}.",
                f"Choose by giving one as the guess: {flags[0]}, or {flags[1]}.",
                {text: {"values": answer} for text, answer in zip(texts, answers, strict=True)},
            )
        notices.append(f"The recording fits as well with {texts[1]}. Your guess chose this result.")
    return list(dict.fromkeys(notices))
