"""From a guess to the best path: short stretches, loosely joined, grow into one that follows the whole recording."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.errors import InputError
from pendula.fitting import signals
from pendula.fitting.guesses import Guess, Guesses
from pendula.fitting.measurement import Channel, Trace
from pendula.fitting.model import Model, Path, Samples
from pendula.fitting.stretches import Stretches, Terms, course, merged
from pendula.fitting.tracking import tracked
from pendula.fitting.verdict import POOR, misfit
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

MOST_GUESSES = 16
OPENING, FEWEST_OPENING, OPENING_UNKNOWNS = 32, 10, 200  # stretches that try a guess, each a quarter of a swing
POINTS = 12  # in such a stretch, until the last steps use every point
MOST_UNKNOWNS = 1500  # in all the knots
MOST_GROWTH = 300.0  # of an error, along one stretch
CLOSE = 0.03  # a misfit for which no other guess is tried
# A gap as wide as the motion counts so many times a stretch that misses its points by their spread.
LOOSE, FIRM, TIGHT, RIGID = 0.7, 10.0, 1e3, 1e7


class Found(NamedTuple):
    path: Path
    samples: Samples  # without the wild points
    terms: Terms
    traces: list[Trace]


class Search:
    def __init__(self, model: Model, is_set: signals.Mask, stage: Callable[[float, float], None]) -> None:
        """`stage` is told between which shares of the work the next part lies."""
        self._model, self._stage, channels = model, stage, model.channels
        tame = [~signals.is_spike(each.values) for each in channels]
        paces = [
            signals.pace(each.times[kept], each.values[kept], each.turn)
            for each, kept in zip(channels, tame, strict=True)
        ]
        steps = np.array([np.median(np.diff(each.times)) for each in channels])
        self.all = Samples.of(channels, [np.ones(len(each.times), bool) for each in channels])
        self._begin, self._end = float(self.all.times[0]), float(self.all.times[-1])
        # A column of little but noise has no pace to speak of.
        self.pace = min([each for each, step in zip(paces, steps, strict=True) if each > 2.5 * step] or paces)
        self._length = min(max(self.pace, 2 * steps.min()), (self._end - self._begin) / 4)
        strides = np.maximum(1, self._length / steps // POINTS)
        chosen = [kept & (np.arange(len(kept)) % stride == 0) for kept, stride in zip(tame, strides, strict=True)]
        self._few, self._counts = Samples.of(channels, chosen), self._length / steps / strides
        count = min(max(OPENING_UNKNOWNS // model.size, FEWEST_OPENING), OPENING)
        self._ends = self._spaced(0.0, min(self._begin + count * self._length, self._end), self._length)
        self._opening = self._few.between(0, self._ends[-1] * (1 + 1e-12))
        self._guesses = Guesses(model, self._opening, self.pace, is_set)

    def _spaced(self, early: float, late: float, length: float) -> Array:
        """The ends of stretches of about that length."""
        return np.linspace(early, late, max(1, round((late - early) / length)) + 1)[1:]

    def best(self) -> Found:
        """Raises Diverged if the model cannot be run from any guess."""
        tried: list[tuple[float, Path, Guess]] = []
        fault = None
        for index, guess in enumerate(self._guesses.first(MOST_GUESSES)):
            self._stage(0.6 * (1 - 0.7**index), 0.6 * (1 - 0.7 ** (index + 1)))
            try:
                path = self._opened(guess)
            except Diverged as error:
                fault = fault or error
                continue
            tried.append((self._misfit(self._opening, path), path, guess))
            scores = sorted(each[0] for each in tried)
            is_confirmed = len(scores) > 2 and scores[2] < 1.05 * scores[0] < POOR
            if scores[0] < CLOSE or is_confirmed:
                break
        if not tried:
            assert fault
            raise fault
        least = min(each[0] for each in tried)
        score, path, guess = next(each for each in tried if each[0] <= 1.02 * least)  # a mirror image is no better
        if score > 2 * POOR:
            return self._found(path, self._terms(guess, path, self._opening, FIRM), self._ends[-1])
        self._stage(0.6, 0.7)
        path = self._extended(path, guess)
        self._stage(0.7, 0.95)
        return self._finished(path, guess)

    def _terms(self, guess: Guess, path: Path | None, samples: Samples, joins: float) -> Terms:
        """Without a path, nothing is known of the noise."""
        spreads, weights = self._model.spreads, 1 / (self._model.spreads * np.sqrt(self._counts))
        if path is None:
            return Terms(weights, joins / guess.motion, 3 * spreads, guess.scales)
        columns = zip(samples.columns(course(self._model, samples, path).residuals), spreads, strict=True)
        noise = np.array([signals.deviation(each, spread) if len(each) else spread for each, spread in columns])
        shares = noise / spreads  # a noisier channel counts less
        weights = weights * shares.min() / shares if joins > LOOSE else weights
        scales = np.maximum(guess.scales, np.abs(path.values) * (np.arange(len(path.values)) < self._first_own))
        return Terms(weights, joins / guess.motion, 4 * noise, scales)

    @property
    def _first_own(self) -> int:
        return len(self._model.names) - len(self._model.own)

    def _opened(self, guess: Guess) -> Path:
        """The first few swings, in stretches so short that no guess is out of phase by their end."""
        model, samples, path = self._model, self._opening, Path([guess.start], guess.values)
        for joins, is_tracked in ((LOOSE, True), (3.0, True), (FIRM, False)):
            if is_tracked:  # again, since what was not measured follows better from better values
                model.set(path.values)
                plain = self._terms(guess, None, samples, joins)
                path = Path(tracked(model, samples, path.knots[0], self._ends, plain, 30 * guess.motion), path.values)
            terms = self._terms(guess, path, samples, joins)
            terms = terms._replace(pull=0.02, guess=guess.values, widest_gap=guess.motion / 2)
            path = Stretches(model, samples, path, terms).solved(1e-2, 20)
        return path

    def _misfit(self, samples: Samples, path: Path) -> float:
        """With the gaps, which hide some of it."""
        columns = samples.columns(course(self._model, samples, path).residuals)
        pairs = zip(columns, self._model.spreads, strict=True)
        return misfit([(each[~signals.is_wild(each, spread)], spread) for each, spread in pairs if len(each)])

    def _extended(self, path: Path, guess: Guess) -> Path:
        """To the end of the recording."""
        last, model = path.knots[-1], self._model
        if self._ends[-1] < self._end:
            model.set(path.values)
            ends, terms = self._spaced(last.time, self._end, self._length), self._terms(guess, None, self._few, 3.0)
            path = Path(path.knots[:-1] + tracked(model, self._few, last, ends, terms, guess.motion / 3), path.values)
        path = merged(model, path, self._end, 0.2 * guess.motion, 10)
        if len(path.knots) * model.size > MOST_UNKNOWNS:
            reach = path.knots[MOST_UNKNOWNS // model.size].time
            raise InputError(
                f"The recording is too long for a motion that strays so quickly. The limit is {MOST_UNKNOWNS:,} "
                f"numbers in the stretches' starts, which is about {reach:.3g} s of it. Cut it with --from and --to."
            )
        return path

    def _finished(self, path: Path, guess: Guess) -> Found:
        model, samples, joins = self._model, self._few, FIRM
        loose = path = Stretches(model, samples, path, self._terms(guess, path, samples, FIRM)).solved(1e-3, 20)
        while joins < TIGHT and len(path.knots) > 1:
            path, joins = merged(model, path, self._end, 0.1 * guess.motion, MOST_GROWTH), 10 * joins
            path = Stretches(model, samples, path, self._terms(guess, path, samples, joins)).solved(1e-3, 30)
        joined = self._polished(merged(model, path, self._end, 0.1 * guess.motion, MOST_GROWTH), guess, TIGHT)
        if len(joined.path.knots) > 1 and (score := _score(joined)) > CLOSE:
            # In chaos the least flaw in a model leaves it no one path that stays near a long recording.
            with suppress(Diverged):
                apart = self._polished(merged(model, loose, self._end, math.inf, MOST_GROWTH / 10), guess, 0.0)
                if _score(apart) < score / 3 and self._is_chaotic(apart.path):
                    return apart
        return joined

    def _is_chaotic(self, path: Path) -> bool:
        """Whether errors grow far beyond what a drift of phase gives."""
        return len(merged(self._model, path, self._end, math.inf, 100 * self._end / self.pace).knots) > 1

    def _polished(self, path: Path, guess: Guess, joins: float) -> Found:
        """By plain least squares on every point that is not wild."""
        model = self._model
        terms = self._terms(guess, path, self._few, FIRM)._replace(joins=joins / guess.motion)
        path = Stretches(model, self._few, path, terms).solved(1e-4, 30)
        for _ in range(2):  # the weights and the wild points follow from the residuals
            samples = self._found(path, terms).samples
            terms = self._terms(guess, path, samples, FIRM)._replace(reaches=np.full(len(model.spreads), np.inf))
            counts = np.isfinite(samples.values).sum(axis=0)
            noise = _noise(model.channels, samples.columns(course(model, samples, path).residuals))
            level = (noise / model.spreads).min() / math.sqrt(counts.max() * self._length / self._end)
            terms = terms._replace(weights=level / noise, joins=joins / guess.motion)
            path = Stretches(model, samples, path, terms).solved(0.01 / counts.sum(), 25)
        if joins and len(path.knots) > 1:
            closed = Stretches(model, samples, path, terms._replace(joins=RIGID / guess.motion)).stepped(4)
            if self._misfit(samples, closed) < self._misfit(samples, path) + CLOSE / 3:
                path = closed
        return self._found(path, terms)

    def _found(self, path: Path, terms: Terms, end: float = math.inf) -> Found:
        samples = self.all.between(0, end)
        columns = samples.columns(course(self._model, samples, path).residuals)
        traces = [
            Trace.of(channel, np.pad(each, (0, len(channel.times) - len(each)), constant_values=np.nan))
            for channel, each in zip(self._model.channels, columns, strict=True)
        ]
        return Found(path, Samples.of(self._model.channels, [~each.is_wild for each in traces]), terms, traces)


def _noise(channels: list[Channel], residuals: list[Array]) -> Array:
    """By which each channel is weighed. Like columns share a model's flaws, or one would gain at another's cost."""
    flaws = np.array([*map(signals.systematic, residuals)]) ** 2
    own = np.array([np.mean(each**2) for each in residuals]) - flaws
    kinds = np.array(["rad" if each.is_angle else each.unit or f"#{i}" for i, each in enumerate(channels)])
    shared = np.array([flaws[kinds == kind].mean() for kind in kinds])
    return np.asarray(np.maximum(np.sqrt(own + shared), [signals.FINEST * each.spread for each in channels]))


def _score(found: Found) -> float:
    return misfit([(each.residuals[~each.is_wild], each.channel.spread) for each in found.traces])
