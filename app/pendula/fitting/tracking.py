"""Knots from the data: an iterated Kalman filter follows the recording, and fills in what was not measured.

Where the data leave a choice, as a tip's place does of the elbow's side, several tracks go on and the likeliest wins.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.analysis.shooting import Knot, Shot
from pendula.fitting.model import Model, Samples
from pendula.fitting.stretches import Terms, softened
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

MOST_STEPS = 10
ENOUGH = 2e-3  # the fall in the sum of squares that is not worth a step. A stretch that misses wholly has about 1.
LEAP = 0.7  # what it costs a track to start afresh


class _Track(NamedTuple):
    cost: float
    past: tuple["_Track", Knot] | None  # the track before its last stretch, and that stretch's knot
    end: Knot
    covariance: Array  # of its end


class _Trial(NamedTuple):
    squares: float
    slope: Array
    knowledge: Array  # the inverse of the knot's covariance
    change: Array
    shot: Shot


def tracked(
    model: Model,
    samples: Samples,
    first: Knot,
    ends: Array,
    terms: Terms,
    width: int,
    is_known: bool = False,
) -> list[Knot]:
    """A knot for each stretch, from the first to the last of `ends`, by so many tracks. Raises Diverged.

    Each follows from the one before as closely as `terms` joins them. `is_known` says that the first is about right.
    """
    random, size, motion = np.random.default_rng(0), model.size, terms.motion(model.values)
    terms = terms._replace(joins=terms.joins / motion)
    is_free = ~model.is_fixed(first)
    tracks = [
        _Track(
            0.0,
            None,
            first,
            (0.1 * motion if is_known else 30 * motion) ** 2 * np.diag(is_free + 1e-20),
        )
    ]
    for end in ends:
        best, points = tracks[0], samples.between(tracks[0].end.time, end)
        found = [_advanced(model, best, points, end, terms)]
        for _ in range(
            0 if width == 1 else width // 2 if best.past else 3 * width * (not is_known)
        ):
            knot = model.moved(
                best.end, 1.5 * motion * random.normal(size=size) * ~model.is_fixed(best.end)
            )
            doubt = (3 * motion) ** 2 * np.eye(size) if best.past else best.covariance
            tracks.append(_Track(best.cost + LEAP * bool(best.past), best.past, knot, doubt))
        for track in tracks[1:]:
            with suppress(Diverged):
                found.append(_advanced(model, track, points, end, terms))
        tracks = _likeliest(model, found, 0.15 * motion)[:width]
    knots, past = [], tracks[0].past
    while past:
        knots.append(past[1])
        past = past[0].past
    return knots[::-1]


def _likeliest(model: Model, tracks: list[_Track], apart: float) -> list[_Track]:
    """In order, without those that have come to the same place as a better one."""
    kept = list[_Track]()
    for track in sorted(tracks, key=lambda each: each.cost):
        if (
            not kept
            or model.shooting.apart(
                np.array([each.end.state for each in kept]), track.end.state
            ).min()
            > apart
        ):
            kept.append(track)
    return kept


def _advanced(model: Model, track: _Track, points: Samples, end: float, terms: Terms) -> _Track:
    """By one stretch. Raises Diverged."""
    try:
        return _best_stretch(model, track, points, end, terms)
    except np.linalg.LinAlgError:
        raise Diverged(track.end.time, "errors grow too fast to follow the recording") from None


def _best_stretch(model: Model, track: _Track, points: Samples, end: float, terms: Terms) -> _Track:
    """From the knot that best suits both the track and the points."""
    times, prior = np.append(points.times, end), np.linalg.inv(track.covariance)

    def trial(change: Array) -> _Trial:
        shot = model.shoot(model.moved(track.end, change), times)
        squares, slope, knowledge = change @ prior @ change, prior @ change, prior
        if len(points.times):
            residuals, slopes = model.misfit(shot.at(slice(-1)), points.values)
            misses, shares = softened(residuals, terms.reaches)
            rows = (
                slopes[..., : model.size]
                * model.shooting.sizes
                * (shares * terms.weights)[..., None]
            )
            rows, misses = rows.reshape(-1, model.size), (misses * terms.weights).ravel()
            squares, slope, knowledge = (
                squares + misses @ misses,
                slope + misses @ rows,
                prior + rows.T @ rows,
            )
        return _Trial(float(squares), slope, np.asarray(knowledge), change, shot)

    def better(than: _Trial, step: Array) -> _Trial | None:
        """A long step is right for a start far off. Otherwise it would leap from the track."""
        usual = 1 / max(1.0, float(np.abs(step).max()))
        for share in [1.0] * (usual < 0.2 and not track.past) + [usual, usual / 3, usual / 9]:
            with suppress(Diverged):
                if (found := trial(than.change + share * step)).squares < than.squares:
                    return found
        return None

    best = trial(np.zeros(model.size))
    for count in range(MOST_STEPS):
        step = np.asarray(-np.linalg.solve(best.knowledge, best.slope), float)
        is_worth_it = -step @ best.slope > (ENOUGH if count else ENOUGH / 100)
        if not (is_worth_it and (found := better(best, step))):
            break
        best = found
    transition = model.transition(best.shot)
    covariance = (
        transition @ np.linalg.solve(best.knowledge, transition.T)
        + np.eye(model.size) / terms.joins**2
    )
    return _Track(
        track.cost + best.squares,
        (track, model.moved(track.end, best.change)),
        best.shot.end,
        covariance,
    )
