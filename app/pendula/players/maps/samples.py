"""Colours a map of any size from several samples a pixel, in memory for little but its pixels.

The samples are a finer map. Its tiles are gathered in *bands* of whole rows, and each band is
coloured, smoothed and forgotten as soon as it is full. Values cannot be averaged, since "never" has
no mean with a time, so colours are.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pendula.errors import within
from pendula.maps.backend import TileResult
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers, sweep, with_numba_fallback
from pendula.maps.tiles import Block, picture_blocks
from pendula.progress import Progress
from pendula.views.drawing.geometry import Array
from pendula.views.maps.colours import MapColouring
from pendula.views.maps.smoothing import Colours, smoothed

BAND_SAMPLES = 2**17  # about, so that what is done to a band happens in the processor's cache
MIN_BAND_ROWS = 16
MIN_SHADED_SPACING = 50  # of samples, in roundings of f32
SPARE_ROWS = 1  # above and below a band, since a sample's shading depends on its neighbours
PIXELS_AT_ONCE = 2**16  # that a `FillingMap` colours again

# Is given a band's rows, and its samples' values and colours. It is called from any thread.
BandUser = Callable[[slice, Array, Colours], None]


def plan_until(plan: MapPlan, time: float) -> MapPlan:
    """Make a `plan` again up to another `time`, in seconds. A fixed step stays as it is."""
    if time == plan.end_time:
        return plan
    return plan.changed(time=time, dt=None if plan.is_adaptive else plan.dt)


def sample_plan(plan: MapPlan, size: tuple[int, int], factor: int) -> MapPlan:
    """Make a `plan` again for so many pixels, its `size`, of `factor` by `factor` samples each."""
    with within("supersample"):
        samples = plan.changed(size=[factor * side for side in size])
    if plan.wanted_precision == "auto" and _would_be_grainy(samples):
        return samples.changed(precision="f64")
    return samples


def _would_be_grainy(samples: MapPlan) -> bool:
    """Say whether f32's rounding would show in the slope between `samples`, if that is shaded."""
    if not samples.experiment.map.shading:
        return False
    for places in (samples.x, samples.y):
        rounding = np.finfo(np.float32).eps * np.abs(places).max()
        if len(places) > 1 and places[1] - places[0] < MIN_SHADED_SPACING * rounding:
            return True
    return False


def smooth_pixels(
    samples: MapPlan, factor: int, colouring: MapColouring, workers: Workers, progress: Progress
) -> Colours:
    """Compute a map's samples, and give its pixels, of (rows, columns, 3) with the bottom first.

    Args:
        samples: From `sample_plan`.
        factor: The samples along each side of a pixel.
        colouring: Turns values into colours.
        workers: What computes the samples.
        progress: Is told the fraction that is done, from any thread.
    """
    pixels = np.empty((len(samples.y) // factor, len(samples.x) // factor, 3), np.uint8)

    def add_band(rows: slice, _values: Array, colours: Colours) -> None:
        pixels[rows.start // factor : rows.stop // factor] = smoothed(colours, factor)

    _sweep_bands(samples, factor, colouring, add_band, workers, progress)
    return pixels


class FillingMap:
    """A map of times that keeps its samples, so that a film of it filling in computes them once.

    Args:
        samples: From `sample_plan`.
        factor: The samples along each side of a pixel.
        colouring: Turns values into colours. Its threshold is ignored.
        workers: What computes the samples.
        progress: Is told the fraction that is done, from any thread.
    """

    def __init__(
        self,
        samples: MapPlan,
        factor: int,
        colouring: MapColouring,
        workers: Workers,
        progress: Progress,
    ) -> None:
        height = len(samples.y) // factor
        width = len(samples.x) // factor
        # By pixel, and then by the sample's row and column in it.
        self._times = np.empty((height * width, factor, factor), np.float32)
        self._colours = np.empty((height * width, factor, factor, 3), np.uint8)
        self._pixels = np.empty((height, width, 3), np.uint8)
        self._factor = factor
        self._threshold = math.inf
        self._not_yet = colouring.paint(np.full((2, 2), np.nan))[0, 0]
        finished = colouring._replace(threshold=math.inf)
        _sweep_bands(samples, factor, finished, self._add_band, workers, progress)

    def _add_band(self, rows: slice, values: Array, colours: Colours) -> None:
        factor = self._factor
        width = self._pixels.shape[1]
        first = rows.start // factor
        last = rows.stop // factor
        self._pixels[first:last] = smoothed(colours, factor)
        # What is not a time looks the same from the start.
        times = np.where(np.isfinite(values), values, -np.inf)
        for kept, band in ((self._times, times), (self._colours, colours)):
            by_pixel = band.reshape(last - first, factor, width, factor, -1).swapaxes(1, 2)
            kept[first * width : last * width] = by_pixel.reshape(-1, *kept.shape[1:])

    def at(self, threshold: float) -> Colours:
        """Give the pixels at the time `threshold`. Only those that have changed are made again."""
        earlier, later = np.sort(np.array([self._threshold, threshold], np.float32))
        factor = self._factor
        pixels = self._pixels.copy()
        for first in range(0, len(self._times), PIXELS_AT_ONCE):
            times = self._times[first : first + PIXELS_AT_ONCE]
            changed = first + np.flatnonzero((earlier < times) & (times <= later)) // factor**2
            changed = changed[np.diff(changed, prepend=-1) > 0]
            colours = self._colours[changed]
            colours[self._times[changed] > np.float32(threshold)] = self._not_yet
            in_a_column = colours.reshape(-1, factor, 3)
            pixels.reshape(-1, 3)[changed] = smoothed(in_a_column, factor)[:, 0]
        self._pixels = pixels
        self._threshold = threshold
        return pixels


def _sweep_bands(
    samples: MapPlan,
    factor: int,
    colouring: MapColouring,
    use: BandUser,
    workers: Workers,
    progress: Progress,
) -> None:
    """Compute and colour the `samples`, and `use` them in bands of whole pixels."""

    def fill(plan: MapPlan) -> None:
        plan.accuracy(lambda reached: progress(0))  # the trial, which can be cancelled
        sweep(plan, workers, _Bands(plan, factor, colouring, use).add_tile, progress)

    with_numba_fallback(samples, fill)


@dataclass
class _Band:
    """Some `rows` of samples, spare ones too, of whose `values` so many are still `missing`."""

    rows: slice
    values: Array
    missing: int


class _Bands:
    """Gathers a plan's tiles, which come in any order, and hands on each band when it is full."""

    def __init__(self, plan: MapPlan, factor: int, colouring: MapColouring, use: BandUser) -> None:
        self._plan = plan
        self._colouring = colouring
        self._use = use
        rows = max(MIN_BAND_ROWS, BAND_SAMPLES / len(plan.x))
        self._band_rows = factor * math.ceil(rows / factor)
        self._unfinished: dict[int, _Band] = {}  # by their first rows
        self._lock = threading.Lock()

    def add_tile(self, tile: TileResult) -> None:
        """Put a finished `tile` in its bands. Any thread may call this."""
        for block, values in picture_blocks(self._plan, tile):
            rows, _ = block
            lowest = max(rows.start - SPARE_ROWS, 0)
            end = min(rows.stop + SPARE_ROWS, len(self._plan.y))
            for first in range(lowest - lowest % self._band_rows, end, self._band_rows):
                with self._lock:
                    full = self._add_block(first, block, values)
                if full:
                    self._hand_on(first, full)

    def _add_block(self, first: int, block: Block, values: Array) -> _Band | None:
        """Copy a block's part of the band from the row `first`. Give that band if it is full."""
        if first not in self._unfinished:
            start = max(first - SPARE_ROWS, 0)
            stop = min(first + self._band_rows + SPARE_ROWS, len(self._plan.y))
            empty = np.empty((stop - start, len(self._plan.x)))
            self._unfinished[first] = _Band(slice(start, stop), empty, empty.size)
        band = self._unfinished[first]
        rows, columns = block
        start = max(rows.start, band.rows.start)
        stop = min(rows.stop, band.rows.stop)
        part = values[start - rows.start : stop - rows.start]
        band.values[start - band.rows.start : stop - band.rows.start, columns] = part
        band.missing -= part.size
        return None if band.missing else self._unfinished.pop(first)

    def _hand_on(self, first: int, band: _Band) -> None:
        stop = min(first + self._band_rows, len(self._plan.y))
        own_rows = slice(first - band.rows.start, stop - band.rows.start)
        colours = self._colouring.paint(band.values, side=min(len(self._plan.x), len(self._plan.y)))
        self._use(slice(first, stop), band.values[own_rows], colours[own_rows])
