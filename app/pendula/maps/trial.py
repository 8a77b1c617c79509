"""A map's precision and tolerance: the cheapest that a trial shows to hold its answer.

Some starts from all over the map are computed both ways, cheaply and in f64 far more accurately. A start counts
against the cheap way unless it is chaotic, which is to say that a nudge changes the accurate answer too.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.experiment.setting_kinds import NamedRange
from pendula.maps.measures import Measure

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

SIDE = 32  # of the trial's grid
MOST_WRONG, MOST_WRONG_IF_FIXED = (
    0.002,
    0.01,
)  # of its starts. Fixed steps spoil more than that by themselves.
NUDGE, LARGEST_NUDGE = 2e-7, 1e-4  # shares of the largest number on an axis, and of its length
ALLOWED = 0.005  # by which a pixel may be out: a share of its own time, or of the values' spread
MOST_STEPS_IN_F32 = (
    2  # times its judge's. With more, its error estimates see only rounding, and f64 is quicker.
)
FINEST_IN_F32, TIGHTEST = 3e-6, 1e-12  # tolerances
# The tolerances that are tried, each with that of its judge. The first is in f32.
_REFERENCES = {
    FINEST_IN_F32: 1e-9,
    1e-5: 1e-9,
    1e-6: 1e-9,
    1e-7: TIGHTEST,
    1e-8: TIGHTEST,
    1e-10: TIGHTEST,
}


class Accuracy(NamedTuple):
    precision: str
    tolerance: float | None  # None for fixed steps


class Outcome(NamedTuple):
    values: Array
    steps: int


Compute = Callable[[Accuracy, Array, Array], Outcome]  # on a grid


def candidates(
    best: Accuracy, tries_f32: bool, is_tolerance_free: bool
) -> Iterator[tuple[Accuracy, Accuracy]]:
    """Ways that are cheaper than the best, the cheapest first, each with the way that judges it."""
    if not is_tolerance_free:
        if tries_f32:
            yield best._replace(precision="f32"), best
        return
    for tolerance, reference in _REFERENCES.items():
        precision = "f32" if tolerance == FINEST_IN_F32 else "f64"
        if tries_f32 or precision == "f64":
            yield Accuracy(precision, tolerance), Accuracy("f64", reference)


class Trial:
    def __init__(
        self,
        compute: Compute,
        spans: tuple[NamedRange, NamedRange],
        measure: Measure,
        time_blur: float,
    ) -> None:
        """If the pixels hold times, these are known to within `time_blur`."""
        random = np.random.default_rng(0)
        # Jittered, so that the grid lies along no symmetry and repeats no pattern of the map.
        shares = (np.arange(SIDE) + random.uniform(0.05, 0.95, (2, SIDE))) / SIDE

        @cache
        def outcome(accuracy: Accuracy, is_nudged: bool) -> Outcome:
            x, y = (
                _places(span, share, is_nudged) for span, share in zip(spans, shares, strict=True)
            )
            return compute(accuracy, x, y)

        self._outcome, self._is_time, self._time_blur = outcome, measure.is_time, time_blur
        self._widest = math.tau if measure.is_angle else math.inf  # an angle's colours repeat

    @np.errstate(invalid="ignore")
    def holds(self, cheap: Accuracy, reference: Accuracy) -> bool:
        found, steps = self._outcome(cheap, is_nudged=False)
        true, true_steps = self._outcome(reference, is_nudged=False)
        if cheap.precision == "f32" and steps > MOST_STEPS_IN_F32 * true_steps:
            return False
        allowed = self._allowed(true)
        is_wrong = _differs(found, true, allowed)
        most_wrong = MOST_WRONG if cheap.tolerance else MOST_WRONG_IF_FIXED
        if is_wrong.mean() > most_wrong:
            nudged = self._outcome(reference, is_nudged=True).values
            is_chaotic = _differs(nudged, true, allowed)
            is_wrong &= ~(is_chaotic & self._is_possible(found, np.concatenate([true, nudged])))
        return bool(is_wrong.mean() <= most_wrong)

    def _allowed(self, true: Array) -> Array:
        if self._is_time:
            return ALLOWED * true + self._time_blur
        finite = true[np.isfinite(true)]
        spread = np.ptp(np.percentile(finite, [5, 95])) if finite.size else 0.0
        return np.asarray(ALLOWED * min(spread, self._widest) + 1e-6 * np.abs(true))

    def _is_possible(self, found: Array, true: Array) -> Mask:
        """Chaos excuses another path, but not an outcome that no start has, such as an escape from a bound orbit."""
        finite = true[np.isfinite(true)]
        is_in_range = np.isfinite(found)
        if finite.size and not self._is_time:
            room = 0.5 * np.ptp(finite)
            is_in_range = (found >= finite.min() - room) & (found <= finite.max() + room)
        return np.asarray(is_in_range | np.isnan(found) | np.isin(found, true))


def _places(span: NamedRange, shares: Array, is_nudged: bool) -> Array:
    length = span.high - span.low
    nudge = min(NUDGE * max(-span.low, span.high), LARGEST_NUDGE * length) if is_nudged else 0
    return span.low + shares * length + nudge


def _differs(found: Array, true: Array, allowed: Array) -> Mask:
    is_same = (found == true) | (np.isnan(found) & np.isnan(true))
    is_near = np.isfinite(true) & (np.abs(found - true) <= allowed)
    return np.asarray(~(is_same | is_near))
