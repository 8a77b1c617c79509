"""A map as a picture: bare, or as a figure with axes and a colour bar."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pendula.errors import within
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.files.output import ARRAY, writing
from pendula.files.pictures import save_picture
from pendula.files.vectors import save_vector
from pendula.maps.backend import TileResult
from pendula.maps.compute import Array, compute
from pendula.maps.layout import placed
from pendula.maps.live import Frame
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers, sweep
from pendula.plots.map_frame import MapFrame
from pendula.plots.paper import styled
from pendula.progress import Progress
from pendula.views.map_colours import Colouring, value_ruler
from pendula.views.theme import DIVERGED, THEMES, Theme

ROWS_AT_ONCE = 128

Bands = Callable[[slice], NDArray[np.uint8]]  # the colours of some rows


def finished_map(experiment: Experiment) -> Experiment:
    return replace(experiment.showing("map"), snapshot=Snapshot(experiment.map.time, {}))


def colouring_of(plan: MapPlan, values: Array, theme: Theme | None = None) -> Colouring:
    """For a figure, which must say its time itself. Its legend names divergence only if there is some."""
    experiment = plan.experiment
    theme = theme or THEMES[experiment.view.theme]
    found = Colouring.of(values, plan.measure, experiment.map, experiment.declared, theme)
    has_diverged = np.fmin.reduce(values, axis=None) == -np.inf
    end, late = f"{plan.steps * plan.dt:.6g} s".replace("-", "−"), found.theme.not_yet
    keys = [(f"Not by {end}" if colour == late else text, colour) for text, colour in found.keys]
    keys = [(text, colour) for text, colour in keys if has_diverged or colour != DIVERGED]
    return found._replace(
        label=found.label if plan.measure.is_time else f"{found.label} at {end}", keys=tuple(keys)
    )


def plain(colouring: Colouring, values: Array, trusted: NDArray[np.bool_] | None) -> Bands:
    return lambda rows: colouring.paint(values[rows], None if trusted is None else trusted[rows])


def finer_plan(plan: MapPlan, factor: int) -> MapPlan:
    with within("supersample"):
        size = [factor * side for side in plan.experiment.map.size]
        return plan.changed(size=size)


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
            colours = colouring.paint(
                values.ravel(), None if trusted is None else trusted.ravel()[pixels]
            )
            with lock:
                for total, part in zip(sums, colours.T.astype(np.uint16), strict=True):
                    np.add.at(total, pixels, part)

    sweep(fine, workers, add, progress)
    by_row = np.moveaxis(sums.reshape(3, height, width), 0, -1)
    return lambda rows: np.asarray(
        (by_row[rows] + factor**2 // 2) // factor**2, np.uint8, order="C"
    )


def map_pixels(plan: MapPlan, bands: Bands) -> Image.Image:
    """One for each of the map's."""
    width, height = plan.experiment.map.size
    image = Image.new("RGB", (width, height))
    for first in range(0, height, ROWS_AT_ONCE):
        band = Image.fromarray(bands(slice(first, first + ROWS_AT_ONCE))[::-1])
        image.paste(band, (0, height - first - band.height))
    return image


def save_map(
    path: Path, plan: MapPlan, colouring: Colouring, pixels: Image.Image, bare: bool = False
) -> None:
    """As PNG, SVG or PDF. With `bare` there are no axes, colour bar or legend."""
    experiment = plan.experiment
    finished, is_png = finished_map(experiment), path.suffix.lower() == ".png"
    if is_png and bare:
        return save_picture(path, pixels, finished)
    across, up = (
        value_ruler(experiment.declared[span.name], span.low, span.high) for span in plan.spans
    )
    with styled(colouring.theme):
        frame = MapFrame(
            pixels.size, None if bare else (across, up, colouring), experiment.view.caption
        )
        if is_png:
            save_picture(path, frame.picture(pixels), finished)
        else:
            save_vector(path, frame.figure_with(pixels), finished)


def save_array(path: Path, values: Array, experiment: Experiment) -> None:
    with writing(path, ARRAY, experiment) as file:
        np.save(file, values)


def save_live_map(
    path: Path, experiment: Experiment, frame: Frame | None, progress: Progress
) -> None:
    """The window's map as far as its frame has come. It is computed again only if that is less than the whole."""
    if frame and frame.steps != frame.plan.steps:
        step = None if frame.plan.is_adaptive else frame.plan.dt
        experiment = experiment.changed(map={"time": frame.steps * frame.plan.dt, "dt": step})
    plan, settings = MapPlan(experiment), experiment.map
    is_whole = frame and frame.sharp and frame.values.shape == settings.size[::-1]
    known = (
        frame if frame and is_whole and (frame.trusted is not None or not settings.verify) else None
    )
    result = known or compute(plan, progress=progress)
    save_values(path, plan, result.values, result.trusted if settings.verify else None, progress)


def save_values(
    path: Path,
    plan: MapPlan,
    values: Array,
    trusted: NDArray[np.bool_] | None,
    progress: Progress,
    bare: bool = False,
) -> None:
    """A map that has been computed. Any further samples that its settings ask for are computed here."""
    colouring = colouring_of(plan, values)
    if (factor := plan.experiment.map.supersample) > 1:
        bands = supersampled(
            finer_plan(plan, factor), factor, colouring, trusted, Workers.of(), progress
        )
    else:
        bands = plain(colouring, values, trusted)
    save_map(path, plan, colouring, map_pixels(plan, bands), bare)
