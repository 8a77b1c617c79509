"""The least-squares problem of multiple shooting: each stretch near its points, and its end near the next knot."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pendula.analysis.shooting import Gap, Knot, Shot
from pendula.fitting import signals
from pendula.fitting.model import Model, Path, Samples
from pendula.fitting.motion import Motion
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

DAMPING = 0.3  # deviations for a change of its own size. It slows what the data cannot fix, and biases nothing.
FIRST_STEP = 0.1  # of each unknown's size. SciPy makes its first step as long as the point that it starts from.


class Terms(NamedTuple):
    """How much each kind of miss counts."""

    weights: Array  # of each channel's residuals
    joins: float  # of the gaps between stretches, as shares of the motion
    reaches: Array  # for each channel, the residual beyond which a point counts less and less
    scales: Array  # a large change in each free value
    motion: Motion
    pull: float = 0.0  # of the free values towards `guess`
    guess: Array = np.zeros(0)
    widest_gap: float = math.inf  # beyond which a gap counts less and less


class Course(NamedTuple):
    """A path, run through the samples."""

    residuals: Array
    slopes: Array  # along each row's own knot, and the free values
    edges: list[int]  # the first row of each stretch, and the count of rows
    gaps: list[Gap]
    knots: list[Knot]  # as they are once back on the constraints


def course(model: Model, samples: Samples, path: Path) -> Course:
    """Raises Diverged."""
    model.set(path.values)
    begins = [knot.time for knot in path.knots]
    edges = [*np.searchsorted(samples.times, begins).tolist(), len(samples.times)]
    ends = [*begins[1:], max(begins[-1], samples.times[-1])]
    shots = [
        model.shoot(knot, np.concatenate([[knot.time], samples.times[first:last], [end]]))
        for knot, (first, last), end in zip(path.knots, pairwise(edges), ends, strict=True)
    ]
    inner = Shot(*map(np.concatenate, zip(*(shot.at(slice(1, -1)) for shot in shots), strict=True)))
    gaps = [
        model.shooting.gap(shot, knot) for shot, knot in zip(shots, path.knots[1:], strict=False)
    ]
    if not all(np.isfinite(each.by_shot).all() for each in gaps):
        raise Diverged(0, "its slopes stopped being finite")
    knots = [_placed(model, knot, shot) for knot, shot in zip(path.knots, shots, strict=True)]
    return Course(*model.misfit(inner, samples.values), edges, gaps, knots)


def _placed(model: Model, knot: Knot, shot: Shot) -> Knot:
    if not model.shooting.flow.equations.projected:
        return knot
    places = model.shooting.places
    return model.shooting.knot(
        knot, np.where(model.is_fixed(knot), knot.state[places], shot.states[0, places])
    )


def softened(misses: Array, reach: Array | float) -> tuple[Array, Array]:
    """Misses whose squares are Cauchy's loss, and their slopes along the plain ones."""
    squares = np.maximum((misses / reach) ** 2, 1e-30)
    shares = np.sqrt(np.log1p(squares) / squares)
    return misses * shares, 1 / (shares * (1 + squares))


class Stretches:
    """Its unknowns are changes to a path, in shares of their sizes: those of each knot, and then of the free values."""

    def __init__(self, model: Model, samples: Samples, path: Path, terms: Terms) -> None:
        self.model, self.samples, self.path, self.terms = model, samples, path, terms
        self.knot_count, self.count = (
            len(path.knots) * model.size,
            len(path.knots) * model.size + len(path.values),
        )
        self.sizes = np.concatenate([model.shooting.sizes, terms.scales])
        self.lows = np.where(
            model.may_vanish, model.lows, path.values / 100
        )  # of the values, in one search
        self.course = course(model, samples, path)
        self._system = self._linear(self.course, path)
        self._at = np.zeros(self.count)
        found = zip(
            samples.columns(self.course.residuals), model.spreads, terms.weights, strict=True
        )
        self.unit = min(
            weight * signals.deviation(each, spread) for each, spread, weight in found if len(each)
        )

    def columns(self, index: int) -> list[int]:
        """Those that a stretch depends on."""
        size = self.model.size
        return [*range(index * size, (index + 1) * size), *range(self.knot_count, self.count)]

    def moved(self, change: Array) -> Path:
        changes = change[: self.knot_count].reshape(len(self.path.knots), -1)
        knots = [*map(self.model.moved, self.path.knots, changes)]
        return Path(knots, self.path.values + change[self.knot_count :] * self.terms.scales)

    def change_to(self, path: Path) -> Array:
        """The reverse of that."""
        places = self.model.shooting.places
        knots = [
            (new.state - old.state)[places]
            for new, old in zip(path.knots, self.path.knots, strict=True)
        ]
        changes = np.array(knots) / self.model.shooting.sizes
        return np.append(changes, (path.values - self.path.values) / self.terms.scales)

    def _linear(self, found: Course, path: Path) -> Array:
        """Rows of slopes, each ending in its miss. QR makes a stretch's points a few rows with the same squares."""
        terms, width, blocks = self.terms, len(self.sizes) + 1, []
        misses, shares = softened(found.residuals, terms.reaches)
        table = (
            np.dstack([found.slopes * shares[..., None] * self.sizes, misses])
            * terms.weights[:, None]
        )
        for index, (first, last) in enumerate(pairwise(found.edges)):
            blocks.append(block := np.zeros((width, self.count + 1)))
            if last > first:
                triangle = np.linalg.qr(table[first:last].reshape(-1, width), mode="r")
                block[: len(triangle), [*self.columns(index), -1]] = triangle
        motion, by_motion = (
            terms.motion(path.values),
            terms.motion.slopes(path.values) * terms.scales,
        )
        for index, gap in enumerate(found.gaps):
            blocks.append(block := np.zeros((len(gap.miss), self.count + 1)))
            known = gap.by_shot.shape[1]  # the measurement's own values move no gap
            for place, slopes in ((index, gap.by_shot), (index + 1, gap.by_knot)):
                block[:, self.columns(place)[:known]] += slopes * self.sizes[:known]
            block[:, self.knot_count : -1] -= np.outer(gap.miss, by_motion)
            block[:, -1], shares = softened(gap.miss / motion, terms.widest_gap)
            block[:, :-1] *= shares[:, None] / motion
            block *= terms.joins
        if terms.pull:
            away = (
                path.values - terms.guess
            ) / terms.scales  # it counts by its logarithm, so it pins no poor guess
            slopes = np.eye(len(away), self.count, self.knot_count) / np.hypot(1, away)[:, None]
            blocks.append(terms.pull * np.column_stack([slopes, np.arcsinh(away)]))
        rows = np.vstack(blocks)
        rows[:, np.flatnonzero(self.model.is_fixed(path.knots[0]))] = 0
        return rows

    def system(self, change: Array | None = None, damping: float = DAMPING) -> tuple[Array, Array]:
        """The slopes and the misses. The misses are not finite where the model cannot be run."""
        if change is not None and (change != self._at).any():
            try:
                path = self.moved(change)
                found = course(self.model, self.samples, path)
                self._system, self._at, self.course = (
                    self._linear(found, path),
                    change.copy(),
                    found,
                )
            except Diverged:
                return np.zeros(0), np.full(len(self._system) + self.count, np.nan)
        slopes = np.vstack([self._system[:, :-1], damping * self.unit * np.eye(self.count)])
        return slopes, np.concatenate([self._system[:, -1], np.zeros(self.count)])

    def _bounds(self) -> tuple[Array, Array]:
        changes = (np.array([self.lows, self.model.highs]) - self.path.values) / self.terms.scales
        lows, highs = np.hstack([np.tile([[-np.inf], [np.inf]], self.knot_count), changes])
        return np.minimum(lows, 0), np.maximum(highs, 0)

    def solved(self, tolerance: float, most_steps: int) -> Path:
        """`tolerance` is the share of the sum of squares that is no longer worth a step."""
        from scipy.optimize import least_squares

        found = least_squares(
            lambda x: self.system(x - FIRST_STEP)[1],
            np.full(self.count, FIRST_STEP),
            lambda x: self.system(x - FIRST_STEP)[0],
            bounds=[each + FIRST_STEP for each in self._bounds()],
            ftol=tolerance,
            xtol=1e-12,
            gtol=None,
            max_nfev=most_steps,
        )
        return self._result(found.x - FIRST_STEP)

    def stepped(self, steps: int) -> Path:
        """By whole steps of Gauss and Newton. They close gaps that count so much that a trust region would crawl."""
        change, (lows, highs) = np.zeros(self.count), self._bounds()
        is_free = np.minimum(-lows, highs) > 1e-4
        for _ in range(steps):
            slopes, misses = self.system(change)
            if not np.isfinite(misses).all():
                break
            change[is_free] -= solution(slopes[:, is_free], misses)
            change = np.clip(change, lows, highs)
        return self._result(change)

    def _result(self, change: Array) -> Path:
        self.system(change)
        return Path(
            self.course.knots,
            np.clip(self.moved(self._at).values, self.model.lows, self.model.highs),
        )


def solution(slopes: Array, misses: Array) -> Array:
    """Of least squares with independent columns. QR keeps light rows beside heavy ones, as an SVD would not."""
    from scipy.linalg import qr_multiply, solve_triangular

    turned, triangle = qr_multiply(slopes, misses.T)
    return np.asarray(solve_triangular(triangle, turned.T))


def merged(model: Model, path: Path, end: float, widest_gap: float, most_growth: float) -> Path:
    """Without each knot that the stretch before it can do without: it ends as near, and errors grow no more."""
    model.set(path.values)
    ends: Sequence[float] = [*(knot.time for knot in path.knots[1:]), end]
    kept, reached, growth = list[Knot](), None, np.eye(model.size)
    for knot, time in zip(path.knots, ends, strict=True):
        own = model.shoot(knot, np.array([time]))
        try:
            longer = reached and model.shoot(reached, np.array([time]))
        except Diverged:
            longer = None
        if (
            longer
            and np.abs(total := model.transition(longer) @ growth).max() < most_growth
            and np.abs(model.shooting.gap(longer, own.end).miss).max() < widest_gap
        ):
            reached, growth = longer.end, total
        else:
            kept.append(knot)
            reached, growth = own.end, model.transition(own)
    return Path(kept, path.values)
