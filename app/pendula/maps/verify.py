"""Finds which of a map's pixels can be trusted: those that a far more accurate map gives too.

That reference is computed by adaptive steps in f64, with a tight tolerance.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import stacked
from pendula.algebra.magnitude import magnitude
from pendula.maps.accuracy import value_spread
from pendula.maps.backend import TileResult
from pendula.maps.measures import Measure
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers, sweep, with_numba_fallback
from pendula.maps.tiles import Block, picture_blocks, write_tile
from pendula.progress import Progress

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

REFERENCE_TOLERANCE = 1e-9  # or a thousandth of the map's own, if that is less
MIN_TOLERANCE = 1e-15
ALLOWED_ERROR = 0.01  # of an event's time, or of the spread of the true values
VALUE_ROUNDING = 1e-5  # of a value's terms. It matters where the true values are all alike.
SMALL_MAP_SIDE = 32  # pixels, of the map that finds the spread


def trusted_pixels(plan: MapPlan, values: Array, workers: Workers, progress: Progress) -> Mask:
    """Say which pixels of a finished map the reference agrees with.

    Args:
        plan: The map's.
        values: Its picture, by (row, column).
        workers: Who computes the reference.
        progress: Is told the fraction that is done, and may raise to cancel.
    """
    trusted = np.empty(values.shape, np.bool_)

    def note(block: Block, agrees: Mask, true: Array) -> None:
        trusted[block] = agrees

    _compare(plan, values, plan.steps, workers, progress, note)
    return trusted


def times_of_doubt(
    plan: MapPlan, values: Array, steps: int, workers: Workers, progress: Progress
) -> Array:
    """Give the time from which each pixel of a map cannot be trusted, or NaN if it always can.

    Two times that differ both say "not yet", until the earlier comes. A value is in doubt from 0.

    Args:
        plan: The map's.
        values: Its picture, by (row, column).
        steps: How many of the plan's steps the picture has had.
        workers: Who computes the reference.
        progress: Is told the fraction that is done, and may raise to cancel.
    """
    times = np.empty(values.shape)

    def note(block: Block, agrees: Mask, true: Array) -> None:
        doubted_from = np.fmin(values[block], true) if plan.measure.is_time else 0.0
        times[block] = np.where(agrees, np.nan, doubted_from)

    _compare(plan, values, steps, workers, progress, note)
    return times


def _compare(
    plan: MapPlan,
    values: Array,
    steps: int,
    workers: Workers,
    progress: Progress,
    note: Callable[[Block, Mask, Array], None],
) -> None:
    """Compute the reference: the same map by adaptive steps in f64, with a far tighter tolerance.

    `note` is given each block of the picture, where the reference agrees with it, and the
    reference's own values. The other arguments are those of `times_of_doubt`.
    """
    is_time = plan.measure.is_time

    def compare_with(reference: MapPlan) -> None:
        agree: Callable[[Array, Array, float], Mask]
        if is_time:
            agree = _times_agree
            allowed = plan.time_blur
        else:
            agree = partial(_values_agree, plan.measure)
            allowed = _allowed_error(reference, values, workers, progress)

        def use(tile: TileResult) -> None:
            with np.errstate(invalid="ignore"):
                for block, true in picture_blocks(reference, tile):
                    note(block, agree(values[block], true, allowed), true)

        sweep(reference, workers, use, progress)

    tolerance = REFERENCE_TOLERANCE
    if plan.tolerance:
        tolerance = max(MIN_TOLERANCE, min(tolerance, plan.tolerance / 1000))
    backend = "cpu" if plan.wanted_backend == "cpu" else "auto"
    reference = plan.changed(backend, "f64", tolerance=tolerance, time=steps * plan.dt)
    with_numba_fallback(reference, compare_with)


def _values_agree(measure: Measure, found: Array, true: Array, allowed: float) -> Mask:
    """Say where two values are within what is `allowed`, or neither pixel has a start."""
    is_barred = (found == np.inf) & (true == np.inf)
    return np.asarray((measure.distances(found, true) <= allowed) | is_barred)


def _times_agree(found: Array, true: Array, allowed: float) -> Mask:
    """Say where two times are within `allowed` seconds or ALLOWED_ERROR, or neither has come."""
    gap = np.abs(found - true)
    is_near = ((gap <= allowed) | (gap <= ALLOWED_ERROR * true)) & (gap < np.inf)
    has_either_come = (found < np.inf) | (true < np.inf)  # which is false for NaN too
    return np.asarray(is_near | ~has_either_come)


def _allowed_error(
    reference: MapPlan, values: Array, workers: Workers, progress: Progress
) -> float:
    """Give how far a value may be from the reference's.

    It goes by the spread of the true values, so that wrong pixels cannot widen it.

    `reference` plans the accurate map, of which a small copy gives that spread. `values` is the
    picture that is being verified. The result is never less than the rounding in the measure.
    """
    measure = reference.measure
    if measure.pair:
        return ALLOWED_ERROR * math.tau
    small_size = [min(SMALL_MAP_SIDE, side) for side in reference.experiment.map.size]
    small = reference.changed(size=small_size)
    if measure.is_error:  # whose true value is always zero
        row_stride = 1 + len(values) // SMALL_MAP_SIDE
        spread = value_spread(values[::row_stride])
    else:
        spread = value_spread(_small_picture(small, workers, progress))
    if measure.is_angle:
        spread = min(spread, math.tau)

    rounding = 0.0
    if not (measure.is_error or measure.has_tangents):
        # About how large the value would be if none of its terms cancelled.
        terms = float(stacked([magnitude(measure.value)], defaultdict(float, small.values))[0])
        if math.isfinite(terms):
            rounding = VALUE_ROUNDING * terms
    return max(ALLOWED_ERROR * spread, rounding)


def _small_picture(plan: MapPlan, workers: Workers, progress: Progress) -> Array:
    """Compute a small map, which `progress` may cancel but does not count."""
    picture = np.empty((len(plan.y), len(plan.x)))

    def use(tile: TileResult) -> None:
        write_tile(plan, tile, picture)

    sweep(plan, workers._replace(store=None), use, lambda fraction: progress(0))
    return picture
