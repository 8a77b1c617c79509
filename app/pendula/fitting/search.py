"""From a guess to the best path: short stretches, loosely joined, grow into one that follows the whole recording."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.errors import InputError
from pendula.fitting import signals
from pendula.fitting.drive import tunings
from pendula.fitting.guesses import Guess, Guesses
from pendula.fitting.measurement import Channel, Trace
from pendula.fitting.model import Model, Path, Samples
from pendula.fitting.stretches import Stretches, Terms, course, merged
from pendula.fitting.tracking import tracked
from pendula.fitting.verdict import POOR, misfit
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

MOST_GUESSES, TRACKS = 16, 6
OPENING, FEWEST_OPENING, OPENING_UNKNOWNS = (
    32,
    12,
    200,
)  # the short stretches on which a guess is tried
POINTS = 10  # in each, until the last steps use every point
MOST_UNKNOWNS = 1500  # in all the knots
MOST_GROWTH = 300.0  # of an error, along one stretch
CLOSE = 0.03  # a misfit for which nothing else is tried
# A gap as wide as the motion counts so many times a stretch that misses its points by their spread.
LOOSE, FIRM, TIGHT, RIGID = (0.7, 1.5, 1.5, 3.0), 10.0, 1e3, 1e7


class Found(NamedTuple):
    path: Path
    samples: Samples  # without the wild points
    terms: Terms
    traces: list[Trace]

    @property
    def misfit(self) -> float:
        return misfit([(each.kept, each.channel.spread) for each in self.traces if len(each.kept)])

    @property
    def is_whole(self) -> bool:
        return all(np.isfinite(each.residuals).all() for each in self.traces)


class Opening(NamedTuple):
    """What became of a guess, on the first few swings."""

    misfit: float
    path: Path
    guess: Guess


class Search:
    def __init__(self, model: Model, stage: Callable[[float, float], None]) -> None:
        """`stage` is told between which shares of the work the next part lies."""
        self._model, self._stage = model, stage
        self.channels = channels = model.channels
        tame = [~signals.is_spike(each.values) for each in channels]
        pairs = zip(channels, tame, strict=True)
        paces = np.array(
            [signals.pace(each.times[kept], each.values[kept], each.turn) for each, kept in pairs]
        )
        steps = np.array([np.median(np.diff(each.times)) for each in channels])
        self.pace = float(
            min(paces[paces > 2.5 * steps], default=paces.min())
        )  # a column of noise has none
        self._all = Samples.of(channels, [np.ones(len(each.times), bool) for each in channels])
        self.times = self._all.times
        begin, self._end = self._all.times[[0, -1]].tolist()

        self._length = min(
            max(0.7 * self.pace, 2 * steps.min()), (self._end - begin) / 4
        )  # of a short stretch
        strides = np.maximum(1, self._length / steps // POINTS)
        chosen = [
            kept & (np.arange(len(kept)) % stride == 0)
            for kept, stride in zip(tame, strides, strict=True)
        ]
        self._few, self._counts = Samples.of(channels, chosen), self._length / steps / strides
        count = min(max(OPENING_UNKNOWNS // model.size, FEWEST_OPENING), OPENING)
        self._ends = self._spaced(0.0, min(begin + count * self._length, self._end))
        self._first = self._few.between(0, self._ends[-1] * (1 + 1e-12))
        self._guesses = Guesses(model, self._first, self.pace)

    def _spaced(self, early: float, late: float) -> Array:
        """The ends of short stretches."""
        return np.linspace(early, late, max(1, round((late - early) / self._length)) + 1)[1:]

    def best(self, guesses: int = MOST_GUESSES, bar: float = 2 * POOR) -> Found:
        """It may be poor, and is only of the first swings if their misfit reaches `bar`. Raises Diverged."""
        found, fault, choices = list[Found](), None, tunings(self._model)
        for values in choices:
            try:
                found.append(self.near(values, max(guesses // len(choices), 2), bar))
            except Diverged as error:
                fault = fault or error
            if found and not found[-1].misfit:  # only noise is left
                break
        if fault and not found:
            raise fault
        return min(found, key=lambda each: each.misfit)

    def near(self, values: Array, guesses: int, bar: float) -> Found:
        """The same, with the guesses made from these values."""
        opening = self._best_opening(values, guesses)
        if opening.misfit >= bar:
            return self._found(opening.path, self._terms(opening.guess, FIRM), self._ends[-1])
        self._stage(0.6, 0.9)
        found = self._finished(opening, 1)
        if (
            found.misfit > max(CLOSE, 3 * opening.misfit) and len(found.path.knots) > 1
        ):  # it may have lost the track
            self._stage(0.9, 1.0)
            with suppress(Diverged, InputError):
                found = min(found, self._finished(opening, TRACKS), key=lambda each: each.misfit)
        return found

    def refined(self, found: Found, values: Array) -> Found:
        """From other values that give much the same path."""
        path = Stretches(
            self._model, found.samples, found.path._replace(values=values), found.terms
        ).solved(1e-6, 25)
        return self._found(path, found.terms)

    def _best_opening(self, values: Array, guesses: int) -> Opening:
        """Until one is close, or several guesses agree. The best so far gets a second try, with several tracks."""
        fresh, again, fault = list[Opening](), dict[int, Opening](), None
        for index, guess in enumerate(self._guesses.first(guesses, values)):
            self._stage(0.6 * (1 - 0.6**index), 0.6 * (1 - 0.6 ** (index + 1)))
            try:
                fresh.append(self._opened(guess, guess.values, 1))
                misfits = np.array([each.misfit for each in fresh])
                least = min(each.misfit for each in (*fresh, *again.values()))
                if least < CLOSE or _agree(misfits, least):
                    break
                untried = [
                    i
                    for i in np.argsort(misfits).tolist()[:2]
                    if 0 < index < guesses - 1 and i not in again
                ]
                for i in untried[:1]:
                    again[i] = self._opened(
                        fresh[i].guess,
                        (fresh[i].path if index % 2 else fresh[i].guess).values,
                        TRACKS,
                    )
                    least = min(least, again[i].misfit)
                if least < CLOSE or (index > 2 and least > 2 * POOR):
                    break
            except Diverged as error:
                fault = fault or error
        if fault and not fresh:
            raise fault
        tried = [*fresh, *again.values()]
        least = min(each.misfit for each in tried)
        return next(
            each for each in tried if each.misfit <= 1.05 * least
        )  # a mirror image is no better

    def _opened(self, guess: Guess, values: Array, tracks: int) -> Opening:
        """In stretches so short that no guess is out of phase by their end."""
        model, samples, path = self._model, self._first, Path([guess.start], values)
        for joins in (*LOOSE, FIRM):
            if (
                joins < FIRM
            ):  # again and again, since what was not measured follows better from better values
                model.set(path.values)
                knots = tracked(
                    model, samples, path.knots[0], self._ends, self._terms(guess, joins), tracks
                )
                path = Path(knots, path.values)
            terms = self._tuned(self._terms(guess, joins), samples, path)
            terms = terms._replace(pull=0.2, guess=guess.values, widest_gap=0.5)
            path = Stretches(model, samples, path, terms).solved(1e-2, 8 if joins < FIRM else 20)
        return Opening(self._found(path, terms, self._ends[-1]).misfit, path, guess)

    def _terms(self, guess: Guess, joins: float) -> Terms:
        """While nothing is known of the noise."""
        spreads = self._model.spreads
        return Terms(
            1 / (spreads * np.sqrt(self._counts)), joins, 3 * spreads, guess.scales, guess.motion
        )

    def _tuned(self, terms: Terms, samples: Samples, path: Path) -> Terms:
        """To a path's residuals: a noisier channel counts less, and a point far beyond the noise hardly at all."""
        model = self._model
        columns = zip(
            samples.columns(course(model, samples, path).residuals), model.spreads, strict=True
        )
        noise = np.array(
            [signals.deviation(each, spread) if len(each) else spread for each, spread in columns]
        )
        shares = noise / model.spreads
        scales = np.maximum(terms.scales, np.abs(path.values) * ~model.is_own)
        return terms._replace(
            weights=terms.weights * shares.min() / shares, reaches=4 * noise, scales=scales
        )

    def _solved(self, guess: Guess, path: Path, joins: float, tolerance: float) -> Path:
        terms = self._tuned(self._terms(guess, joins), self._few, path)
        return Stretches(self._model, self._few, path, terms).solved(tolerance, 30)

    def _merged(
        self, guess: Guess, path: Path, widest_gap: float, most_growth: float = MOST_GROWTH
    ) -> Path:
        return merged(
            self._model, path, self._end, widest_gap * guess.motion(path.values), most_growth
        )

    def _extended(self, opening: Opening, tracks: int) -> Path:
        """To the end of the recording."""
        model, (knots, values), guess = self._model, opening.path, opening.guess
        if self._ends[-1] < self._end or tracks > 1:
            model.set(values)
            ends, terms = self._spaced(knots[-1].time, self._end), self._terms(guess, FIRM / 2)
            knots = knots[:-1] + tracked(
                model, self._few, knots[-1], ends, terms, tracks, is_known=True
            )
        path = self._merged(guess, Path(knots, values), 0.2, 10)
        if len(path.knots) * model.size > MOST_UNKNOWNS:
            reach = path.knots[MOST_UNKNOWNS // model.size].time
            raise InputError(
                f"The recording is too long for a motion that strays so quickly. The limit is {MOST_UNKNOWNS:,} "
                f"numbers in the stretches' starts, which is about {reach:.3g} s of it. Cut it with --from and --to."
            )
        return path

    def _finished(self, opening: Opening, tracks: int) -> Found:
        """The joins tighten, and stretches become one wherever they can."""
        guess, joins = opening.guess, FIRM
        loose = path = self._solved(guess, self._extended(opening, tracks), FIRM, 1e-3)
        while joins < TIGHT and len(path.knots) > 1:
            path = self._solved(guess, self._merged(guess, path, 0.1), joins := 10 * joins, 1e-3)
        joined = self._polished(guess, self._merged(guess, path, 0.1), TIGHT)
        # In chaos the least flaw in a model leaves it no one path that stays near a long recording. Stretches that
        # are apart can hide a wrong model, though, so they are held to far more.
        if (
            len(joined.path.knots) > 1
            and opening.misfit < 2 * CLOSE < joined.misfit
            and self._is_chaotic(loose)
        ):
            with suppress(Diverged):
                apart = self._polished(
                    guess, self._merged(guess, loose, math.inf, MOST_GROWTH / 10), 0.0
                )
                if apart.misfit < min(2 * CLOSE, joined.misfit / 3):
                    return apart
        return joined

    def _is_chaotic(self, path: Path) -> bool:
        """Whether errors grow far beyond what a drift of phase gives."""
        model, growth = self._model, np.eye(self._model.size)
        model.set(path.values)
        for knot, later in zip(path.knots, path.knots[1:], strict=False):
            growth = model.transition(model.shoot(knot, np.array([later.time]))) @ growth
            if np.abs(growth).max() > 100 * self._end / self.pace:
                return True
        return False

    def _polished(self, guess: Guess, path: Path, joins: float) -> Found:
        """By plain least squares on every point that is not wild."""
        model, path = self._model, self._solved(guess, path, joins, 1e-4)
        terms = self._tuned(self._terms(guess, joins), self._few, path)._replace(
            reaches=np.inf * model.spreads
        )
        for _ in range(2):  # the weights and the wild points follow from the residuals
            _, samples, _, traces = self._found(path, terms)
            noise, count = (
                _noise(model.channels, [each.kept for each in traces]),
                len(samples.times),
            )
            level = (noise / model.spreads).min() / math.sqrt(count * self._length / self._end)
            terms = terms._replace(weights=level / noise)
            path = Stretches(model, samples, path, terms).solved(0.01 / count / len(traces), 25)
        found = self._found(path, terms)
        if joins and len(path.knots) > 1:
            closed = Stretches(model, samples, path, terms._replace(joins=RIGID)).stepped(4)
            found = min(
                self._found(closed, terms),
                found,
                key=lambda each: each.misfit + CLOSE * (each is found),
            )
        return found

    def _found(self, path: Path, terms: Terms, end: float = math.inf) -> Found:
        """The residuals from `end` on are NaN."""
        samples = self._all.between(0, end)
        columns = samples.columns(course(self._model, samples, path).residuals)
        traces = [
            Trace.of(
                channel, np.pad(each, (0, len(channel.times) - len(each)), constant_values=np.nan)
            )
            for channel, each in zip(self._model.channels, columns, strict=True)
        ]
        return Found(
            path,
            Samples.of(self._model.channels, [~each.is_wild for each in traces]),
            terms,
            traces,
        )


def _agree(misfits: Array, least: float) -> bool:
    """Whether guesses have come to the same. Wrong paths through chaos have large misfits that are all much alike."""
    return bool(
        (misfits < 1.15 * least).sum() > 1
        if least < 3 * CLOSE
        else (misfits < 1.01 * least).sum() > 2
    )


def _noise(channels: list[Channel], residuals: list[Array]) -> Array:
    """By which each channel is weighed. Like columns share a model's flaws, or one would gain at another's cost."""
    flaws = np.array([*map(signals.systematic, residuals)]) ** 2
    own = np.array([np.mean(each**2) for each in residuals]) - flaws
    kinds = np.array(
        ["rad" if each.is_angle else each.unit or f"#{i}" for i, each in enumerate(channels)]
    )
    shared = np.array([flaws[kinds == kind].mean() for kind in kinds])
    return np.asarray(
        np.maximum(np.sqrt(own + shared), [signals.FINEST * each.spread for each in channels])
    )
