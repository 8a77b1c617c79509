"""A map's precision and tolerance: the cheapest that a trial shows to hold its answer.

No rule about a system's form tells where f32 or a loose tolerance fails. So some starts from all
over the map are computed both ways: cheaply, and in f64 far more accurately. A start on which they
differ counts against the cheap way, unless it is chaotic, which is to say that a nudge changes the
accurate answer too.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.experiment.setting_kinds import NamedRange
from pendula.maps.measures import Measure

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

TRIAL_SIDE = 32  # starts along each axis
MAX_UNTRIED_PIXELS = 2 * TRIAL_SIDE**2  # so small a map is sooner computed at its best than tried

ALLOWED_ERROR = 0.005  # of a pixel's own time, or of the spread of the values
VALUE_ROUNDING = 1e-6  # of a value, which is allowed besides
MAX_WRONG = 0.002  # of the trial's starts
MAX_WRONG_IF_FIXED = 0.01  # since fixed steps spoil more than the above by themselves
NUDGE = 2e-7  # of the largest number on an axis
MAX_NUDGE = 1e-4  # of its length
# If f32 takes more than so many times the reference's steps, its error estimates see only rounding,
# and f64 is quicker.
MAX_STEP_RATIO_IN_F32 = 2

TIGHTEST_IN_F32 = 3e-6  # tolerances
TIGHTEST = 1e-12
TOLERANCE_OF_RUNS = 1e-10  # of pixels that are ordinary runs. A trial of those could take minutes.


class Accuracy(NamedTuple):
    """A way to compute a map.

    Attributes:
        precision: "f32" or "f64".
        tolerance: That of adaptive steps, or None for fixed ones.
    """

    precision: str
    tolerance: float | None


# The ways that are tried when the tolerance is free, the cheapest first, each with its reference.
_REFERENCES = {
    Accuracy("f32", TIGHTEST_IN_F32): Accuracy("f64", 1e-9),
    Accuracy("f64", 1e-5): Accuracy("f64", 1e-9),
    Accuracy("f64", 1e-6): Accuracy("f64", 1e-9),
    Accuracy("f64", 1e-7): Accuracy("f64", TIGHTEST),
    Accuracy("f64", 1e-8): Accuracy("f64", TIGHTEST),
    Accuracy("f64", 1e-10): Accuracy("f64", TIGHTEST),
}


def ways_to_try(
    best: Accuracy, tries_f32: bool, is_tolerance_free: bool
) -> dict[Accuracy, Accuracy]:
    """List the ways that are cheaper than the best, the cheapest first, each with its reference.

    Args:
        best: The way that is taken if no cheaper one holds.
        tries_f32: Whether f32 may be chosen.
        is_tolerance_free: Whether a looser tolerance than that of `best` may be.
    """
    references = _REFERENCES if is_tolerance_free else {Accuracy("f32", best.tolerance): best}
    return {
        cheap: reference
        for cheap, reference in references.items()
        if tries_f32 or cheap.precision == "f64"
    }


class TrialMap(NamedTuple):
    """The trial's starts, computed one way.

    Attributes:
        values: What each pixel holds, as a flat array. Times are in seconds.
        steps: How many they took in all.
    """

    values: Array
    steps: int


def value_spread(values: Array) -> float:
    """Give the range of the middle nine tenths of the finite `values`, which outliers leave be."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0.0
    return float(np.ptp(np.percentile(finite, [5, 95])))


class AccuracyTrial:
    """Compares ways of computing one map, on a small grid of its starts.

    Args:
        compute: Computes the map one way, on a grid with these columns and rows. It may give up
            once they have taken more than so many steps in all.
        spans: The map's axes.
        measure: What its pixels hold.
        time_blur: If they hold times, how well those are known, in seconds.
    """

    def __init__(
        self,
        compute: Callable[[Accuracy, Array, Array, float], TrialMap],
        spans: tuple[NamedRange, NamedRange],
        measure: Measure,
        time_blur: float,
    ) -> None:
        self._compute = compute
        self._spans = spans
        self._measure = measure
        self._time_blur = time_blur
        self._computed: dict[tuple[Accuracy, bool], TrialMap] = {}
        # Jittered, so that the grid lies along no symmetry and repeats no pattern of the map.
        jitter = np.random.default_rng(0).uniform(0.05, 0.95, (2, TRIAL_SIDE))
        self._fractions = (np.arange(TRIAL_SIDE) + jitter) / TRIAL_SIDE

    def cheapest(self, ways: Mapping[Accuracy, Accuracy], best: Accuracy) -> Accuracy:
        """Find the first of the `ways_to_try` that holds the map's answer, or else give `best`.

        Args:
            ways: Each cheap way, with its reference.
            best: The way that needs no trial.
        """
        for cheap, reference in ways.items():
            if self._holds(cheap, reference):
                return cheap
        return best

    def _map(
        self, accuracy: Accuracy, is_nudged: bool = False, max_steps: float = math.inf
    ) -> TrialMap:
        """Compute the trial's starts one way, unless that has been done or passes `max_steps`."""
        key = (accuracy, is_nudged)
        if key not in self._computed:
            x = _places(self._spans[0], self._fractions[0], is_nudged)
            y = _places(self._spans[1], self._fractions[1], is_nudged)
            self._computed[key] = self._compute(accuracy, x, y, max_steps)
        return self._computed[key]

    @np.errstate(invalid="ignore")
    def _holds(self, cheap: Accuracy, reference: Accuracy) -> bool:
        """Say whether the cheap way is wrong at few enough of the starts.

        A start is excused if it is chaotic, so that a nudge changes the `reference`'s answer too,
        and its cheap value is a possible one.
        """
        true, reference_steps = self._map(reference)
        max_steps = math.inf
        if cheap.precision == "f32":
            max_steps = MAX_STEP_RATIO_IN_F32 * reference_steps
        found, steps = self._map(cheap, max_steps=max_steps)
        if steps > max_steps:
            return False
        allowed = self._allowed_errors(true)
        is_wrong = self._differs(found, true, allowed)
        max_wrong = MAX_WRONG if cheap.tolerance else MAX_WRONG_IF_FIXED
        if is_wrong.mean() > max_wrong:
            nudged = self._map(reference, is_nudged=True).values
            is_chaotic = self._differs(nudged, true, allowed)
            is_excused = is_chaotic & self._is_possible(found, np.concatenate([true, nudged]))
            is_wrong &= ~is_excused
        return bool(is_wrong.mean() <= max_wrong)

    def _allowed_errors(self, true: Array) -> Array:
        """Give how far each pixel may be from its true value."""
        if self._measure.is_time:
            return ALLOWED_ERROR * true + self._time_blur
        if self._measure.pair:
            return np.full_like(true, ALLOWED_ERROR * math.tau)
        spread = value_spread(true)
        if self._measure.is_angle:  # whose colours repeat
            spread = min(spread, math.tau)
        return np.asarray(ALLOWED_ERROR * spread + VALUE_ROUNDING * np.abs(true))

    def _differs(self, found: Array, true: Array, allowed: Array) -> Mask:
        """Say which values are wrong. One that should not be finite must be just the same."""
        is_same = (found == true) | (np.isnan(found) & np.isnan(true))
        is_near = np.isfinite(true) & (self._measure.distances(found, true) <= allowed)
        return np.asarray(~(is_same | is_near))

    def _is_possible(self, found: Array, true: Array) -> Mask:
        """Say which values are like some true one.

        Chaos excuses another path, but not an outcome that no start has, such as an escape from a
        bound orbit.
        """
        finite = true[np.isfinite(true)]
        is_in_range = np.isfinite(found)
        if finite.size and not self._measure.is_time:
            margin = 0.5 * np.ptp(finite)
            is_in_range = (found >= finite.min() - margin) & (found <= finite.max() + margin)
        return np.asarray(is_in_range | np.isnan(found) | np.isin(found, true))


def _places(span: NamedRange, fractions: Array, is_nudged: bool) -> Array:
    """Give the places at some fractions of the way along an axis.

    If `is_nudged`, all are moved by a tiny amount, to show which starts are chaotic.
    """
    length = span.high - span.low
    places = span.low + fractions * length
    if is_nudged:
        places += min(NUDGE * max(-span.low, span.high), MAX_NUDGE * length)
    return places
