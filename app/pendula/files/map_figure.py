"""A map as a picture: bare, or as a figure with axes and a colour bar."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pendula.errors import within
from pendula.files.figure import draw_axes
from pendula.maps.backend import TileResult
from pendula.maps.compute import PhaseMap
from pendula.maps.layout import placed
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Progress, Workers, sweep
from pendula.render.map_colours import Colouring, value_ruler
from pendula.render.theme import THEMES, to_bytes

SMALLEST = 480  # pixels along the map's longer side in a figure
THINNEST, STRETCHED = 100, 240  # a side of fewer pixels than the first is stretched to the second, to fit its ticks
ROWS_AT_ONCE = 128

Bands = Callable[[slice], NDArray[np.uint8]]  # the colours of some rows


def colouring_of(plan: MapPlan, result: PhaseMap) -> Colouring:
    experiment = plan.experiment
    return Colouring.of(result.values, plan.measure, experiment.map, experiment.declared, THEMES[experiment.view.theme])


def plain(colouring: Colouring, result: PhaseMap) -> Bands:
    return lambda rows: colouring.paint(result.values[rows], None if result.trusted is None else result.trusted[rows])


def finer_plan(plan: MapPlan, factor: int) -> MapPlan:
    with within("supersample"):
        size = [factor * side for side in plan.experiment.map.size]
        return plan.changed(precision="f64" if plan.precision == "f64" else "auto", size=size)


def supersampled(
    fine: MapPlan,
    factor: int,
    colouring: Colouring,
    trusted: NDArray[np.bool_] | None,
    workers: Workers,
    progress: Progress,
) -> Bands:
    """The mean colour of each pixel's samples. Colours are averaged, since "never" has no mean with a time."""
    height, width, lock = len(fine.y) // factor, len(fine.x) // factor, threading.Lock()
    sums = np.zeros((3, height * width), np.uint16)  # 16 x 16 x 255 just fits

    def add(tile: TileResult) -> None:
        for block, values in placed(fine, tile):
            rows, columns = np.ogrid[block]
            pixels = (rows // factor * width + columns // factor).ravel()
            colours = colouring.paint(values.ravel(), None if trusted is None else trusted.ravel()[pixels])
            with lock:
                for total, part in zip(sums, colours.T.astype(np.uint16), strict=True):
                    np.add.at(total, pixels, part)

    sweep(fine, workers, add, progress)
    by_row = np.moveaxis(sums.reshape(3, height, width), 0, -1)
    return lambda rows: np.asarray((by_row[rows] + factor**2 // 2) // factor**2, np.uint8, order="C")


def _figure_scale(width: int, height: int) -> tuple[int, int, float]:
    """The figure's pixels for each of the map's, across and up, and for each point of its lettering."""
    zoom = -(-SMALLEST // max(width, height))
    short, long = sorted((zoom * width, zoom * height))
    across, up = (zoom if zoom * side >= THINNEST else -(-STRETCHED // side) for side in (width, height))
    # The margins and the colour bar grow with the lettering, so a strip's shorter side must limit it.
    return across, up, min(max(short, 0.6 * long), max(4 * short, 620)) / 620


def map_picture(plan: MapPlan, colouring: Colouring, bands: Bands, bare: bool) -> Image.Image:
    theme, (width, height) = colouring.theme, plan.experiment.map.size
    wide, tall, point = (1, 1, 0) if bare else _figure_scale(width, height)
    left, top, right, bottom = (round(point * each) for each in (84, 22, 150, 62))
    legend = None if bare else colouring.render(point)
    size = (left + wide * width + right, top + max(tall * height, legend.height if legend else 0) + bottom)
    image = Image.new("RGB", size, to_bytes(theme.sky))
    base = image.height - bottom  # the row below the map

    for first in range(0, height, ROWS_AT_ONCE):
        band = np.repeat(np.repeat(bands(slice(first, first + ROWS_AT_ONCE))[::-1], tall, axis=0), wide, axis=1)
        image.paste(Image.fromarray(band), (left, base - tall * first - len(band)))
    if legend:
        image.paste(legend, (image.width - legend.width, top + (base - top - legend.height) // 2), legend)
        across, up = (value_ruler(plan.experiment.declared[span.name], span.low, span.high) for span in plan.spans)
        draw_axes(image, (left, base - tall * height, left + wide * width, base), across, up, theme, point)
    return image
