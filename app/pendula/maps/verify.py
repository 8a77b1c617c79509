"""Which of a map's pixels can be trusted: those that another method, far more accurate, gives too."""

import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import stacked
from pendula.algebra.magnitude import magnitude
from pendula.maps.backend import TileResult
from pendula.maps.layout import placed, write
from pendula.maps.plan import Array, MapPlan
from pendula.maps.sweep import Workers, somehow, sweep
from pendula.progress import Progress

TOLERANCE = 1e-9  # or a thousandth of the map's own, if that is less
ALLOWED = 0.01  # of an event's time, or of the spread of the true values
ROUNDING = 1e-5  # of a value's terms. It matters where the true values are all alike.
SURVEY_SIDE = 32  # pixels, of the small map that finds the spread


def verified(
    plan: MapPlan, values: Array, workers: Workers, progress: Progress, steps: int
) -> NDArray[np.bool_]:
    """For the map after so many steps."""
    trusted, measure = np.empty(values.shape, np.bool_), plan.measure
    tolerance = max(1e-15, min(TOLERANCE, (plan.tolerance or 1) / 1000))
    blur = plan.time_blur

    def compare(reference: MapPlan) -> None:
        allowed = 0.0 if measure.is_time else _allowance(reference, values, workers, progress)

        def agree(mine: Array, true: Array) -> NDArray[np.bool_]:
            gap = np.abs(mine - true)
            if not measure.is_time:
                return np.asarray((gap <= allowed) | ((mine == np.inf) & (true == np.inf)))
            never = ~((mine < np.inf) | (true < np.inf))
            return never | (((gap <= blur) | (gap <= ALLOWED * true)) & (gap < np.inf))

        def use(tile: TileResult) -> None:
            with np.errstate(invalid="ignore"):
                for block, true in placed(reference, tile):
                    trusted[block] = agree(values[block], true)

        sweep(reference, workers, use, progress)

    backend = "cpu" if plan.wanted_backend == "cpu" else "auto"
    somehow(plan.changed(backend, "f64", tolerance=tolerance, time=steps * plan.dt), compare)
    return trusted


def _allowance(reference: MapPlan, values: Array, workers: Workers, progress: Progress) -> float:
    """From the middle nine tenths of the true values, so that neither wrong pixels nor a few huge ones widen it."""
    measure = reference.measure
    survey = reference.changed(
        size=[min(SURVEY_SIDE, side) for side in reference.experiment.map.size]
    )
    if measure.is_error:  # whose true value is always zero
        found = values[:: 1 + len(values) // SURVEY_SIDE]
    else:
        found = np.empty((len(survey.y), len(survey.x)))
        sweep(
            survey,
            workers._replace(store=None),
            lambda tile: write(survey, tile, found),
            lambda share: progress(0),
        )
    finite = found[np.isfinite(found)]
    spread = float(np.ptp(np.percentile(finite, [5, 95]))) if finite.size else 0.0
    is_plain = not (measure.is_error or measure.has_tangents)
    terms = (
        stacked([magnitude(measure.value)], defaultdict(float, survey.values))[0] if is_plain else 0
    )
    floor = ROUNDING * float(terms) if np.isfinite(terms) else 0.0
    return max(ALLOWED * (min(spread, math.tau) if measure.is_angle else spread), floor)
