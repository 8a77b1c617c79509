"""A map as a picture: bare, or as a figure with axes and a colour bar.

`save_figures` lists the stages: choose the colours, paint the pixels, and put axes round them.
"""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pendula.errors import within
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.experiment.paper import figure_theme, paper_of
from pendula.files.output import ARRAY, writing
from pendula.files.pictures import save_picture, save_vector
from pendula.maps.backend import TileResult
from pendula.maps.compute import Array, compute
from pendula.maps.live import LivePicture
from pendula.maps.measures import times_until
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers, sweep
from pendula.maps.tiles import picture_blocks
from pendula.plots.map_frame import MapFrame, MapLabels
from pendula.plots.styling import styled
from pendula.progress import Progress
from pendula.views.maps.colours import NOT_YET, MapColouring
from pendula.views.text import value_ruler
from pendula.views.theme import THEMES, Theme

ROWS_AT_ONCE = 128  # that are coloured together, so that a poster needs little more memory

# Gives the colours of some rows of a map, of shape (rows, columns, 3), with the bottom row first.
Bands = Callable[[slice], NDArray[np.uint8]]


def finished_map(experiment: Experiment) -> Experiment:
    """Make `experiment` show its map, computed to the map's full time."""
    return replace(experiment.showing("map"), snapshot=Snapshot(experiment.map.time, {}))


def colouring_of(plan: MapPlan, values: Array, theme: Theme | None = None) -> MapColouring:
    """Choose a figure's colours. Its labels give the map's time, since a figure has no clock.

    Args:
        plan: The map's plan.
        values: Its values, of shape (rows, columns).
        theme: By default the experiment's.
    """
    experiment = plan.experiment
    if theme is None:
        theme = THEMES[figure_theme(experiment.figure, experiment.view)]
    colouring = MapColouring.of(values, plan.measure, experiment.map, experiment.declared, theme)
    end_time = f"{plan.end_time:.6g} s".replace("-", "−")
    legend = []
    for text, colour in colouring.keys:
        legend.append((f"Not by {end_time}" if text == NOT_YET else text, colour))
    label = colouring.label
    if not plan.measure.is_time:
        label = f"{label} at {end_time}"
    return colouring._replace(label=label, keys=tuple(legend))


def _plain(colouring: MapColouring, values: Array, trusted: NDArray[np.bool_] | None) -> Bands:
    """Colour a map with one sample for each pixel.

    Args:
        colouring: Turns values into colours.
        values: Of shape (rows, columns).
        trusted: Which pixels passed verification, if the map was verified.
    """

    def paint_rows(rows: slice) -> NDArray[np.uint8]:
        trusted_rows = None if trusted is None else trusted[rows]
        return colouring.paint(values[rows], trusted_rows)

    return paint_rows


def _finer_plan(plan: MapPlan, factor: int) -> MapPlan:
    """Make `plan` again with `factor` times as many pixels along each side."""
    with within("supersample"):
        size = [factor * side for side in plan.experiment.map.size]
        return plan.changed(size=size)


def _supersampled(
    fine: MapPlan,
    factor: int,
    colouring: MapColouring,
    trusted: NDArray[np.bool_] | None,
    workers: Workers,
    progress: Progress,
) -> Bands:
    """Compute many samples for each pixel, and colour it with the mean of their colours.

    The values themselves cannot be averaged, since "never" has no mean with a time.

    Args:
        fine: The plan of the samples, from `_finer_plan`.
        factor: The samples along each side of a pixel, 16 at most.
        colouring: Turns values into colours.
        trusted: Which pixels, not samples, passed verification, if the map was verified.
        workers: What computes the samples.
        progress: Is told the fraction that is done.
    """
    height = len(fine.y) // factor
    width = len(fine.x) // factor
    sums = np.zeros((3, height * width), np.uint16)  # of red, green and blue. 16 × 16 × 255 fits.
    lock = threading.Lock()

    def add_tile(tile: TileResult) -> None:
        """Colour a finished tile's samples, and add each to the sums of its pixel."""
        for block, values in picture_blocks(fine, tile):
            rows, columns = np.ogrid[block]
            pixels = (rows // factor * width + columns // factor).ravel()  # one for each sample
            is_trusted = None if trusted is None else trusted.ravel()[pixels]
            colours = colouring.paint(values.ravel(), is_trusted)
            with lock:
                for total, channel in zip(sums, colours.T.astype(np.uint16), strict=True):
                    np.add.at(total, pixels, channel)

    sweep(fine, workers, add_tile, progress)
    sums_by_row = np.moveaxis(sums.reshape(3, height, width), 0, -1)
    sample_count = factor**2

    def mean_colours(rows: slice) -> NDArray[np.uint8]:
        rounded = (sums_by_row[rows] + sample_count // 2) // sample_count
        return np.asarray(rounded, np.uint8, order="C")

    return mean_colours


def _map_pixels(plan: MapPlan, bands: Bands) -> Image.Image:
    """Put the `bands` of colours together as an image, with one pixel for each of `plan`'s.

    Given a slice of the map's rows, `bands` gives their colours (rows, columns, 3), with the bottom
    row first.
    """
    width, height = plan.experiment.map.size
    image = Image.new("RGB", (width, height))
    for first_row in range(0, height, ROWS_AT_ONCE):
        colours = bands(slice(first_row, first_row + ROWS_AT_ONCE))
        band = Image.fromarray(colours[::-1])  # an image's rows run downwards
        image.paste(band, (0, height - first_row - band.height))
    return image


def _save_figure(
    path: Path, plan: MapPlan, colouring: MapColouring, pixels: Image.Image, bare: bool = False
) -> None:
    """Save a map that has been coloured.

    Args:
        path: Ends in .png, .svg or .pdf.
        plan: The map's plan, whose experiment is stored in the file.
        colouring: Gives the colour bar, the legend and the theme.
        pixels: The image from `_map_pixels`.
        bare: Whether to leave out the axes, colour bar and legend.
    """
    experiment = plan.experiment
    stored = finished_map(experiment)
    paper = paper_of(experiment.figure)
    is_png = path.suffix.lower() == ".png"
    if is_png and bare:
        save_picture(path, pixels, stored, paper=paper)
        return

    labels = None
    if not bare:
        x_ruler, y_ruler = (
            value_ruler(experiment.declared[span.name], span.low, span.high) for span in plan.spans
        )
        labels = MapLabels(x_ruler, y_ruler, colouring)
    with styled(colouring.theme, paper):
        frame = MapFrame(pixels.size, labels, experiment.view.caption, paper)
        if is_png:
            save_picture(path, frame.picture(pixels), stored, paper=paper)
        else:
            save_vector(path, frame.figure_with(pixels), stored, paper)


def save_array(path: Path, values: Array, experiment: Experiment) -> None:
    """Save the `values` of the map of `experiment` at `path`, as .npy."""
    with writing(path, ARRAY, experiment) as file:
        np.save(file, values)


def save_figures(
    paths: Sequence[Path],
    plan: MapPlan,
    get_values: Callable[[], tuple[Array, NDArray[np.bool_] | None]],
    workers: Workers,
    supersampling: AbstractContextManager[Progress],
    bare: bool = False,
) -> None:
    """Colour a map and save it. Any further samples that it asks for are computed here.

    A poster has no room for all its forms at once, so each is freed as soon as the next is made.
    That is why the values come from a function: the caller then need not hold on to them.

    Args:
        paths: Each ends in .png, .svg or .pdf.
        plan: The map's plan.
        get_values: Gives the values, of shape (rows, columns), and which of them passed
            verification, or None. It is called once the settings have been checked.
        workers: What computes further samples.
        supersampling: Is entered while those are computed, and gives their progress function.
        bare: Whether to leave out the axes, colour bar and legend.
    """
    factor = plan.experiment.map.supersample
    fine = _finer_plan(plan, factor) if factor > 1 else None
    values, trusted = get_values()
    colouring = colouring_of(plan, values).with_veil(trusted)
    if fine:
        del values
        with supersampling as progress:
            bands = _supersampled(fine, factor, colouring, trusted, workers, progress)
    else:
        bands = _plain(colouring, values, trusted)
        del values
    pixels = _map_pixels(plan, bands)
    del bands, trusted
    for path in paths:
        _save_figure(path, plan, colouring, pixels, bare)


def save_live_map(
    path: Path, experiment: Experiment, frame: LivePicture | None, progress: Progress
) -> None:
    """Save the window's map, at the time that is on show.

    Args:
        path: Ends in .png, .svg or .pdf.
        experiment: The map's settings, with that time as its snapshot's.
        frame: What the window has computed. If that is not enough, the map is computed again.
        progress: Is told the fraction that is done.
    """
    plan = MapPlan(experiment)
    moment = experiment.snapshot.time if experiment.snapshot else plan.end_time
    # The window is not at the map's full time, so take its time, and keep a fixed step as it is.
    if moment != plan.end_time:
        step = None if plan.is_adaptive else plan.dt
        plan = plan.changed(time=moment, dt=step)

    def get_values() -> tuple[Array, NDArray[np.bool_] | None]:
        if not (frame and _can_give(frame, plan.experiment, moment)):
            result = compute(plan, progress=progress)
            return result.values, result.trusted
        threshold = moment if moment < frame.steps * frame.plan.dt else math.inf
        trusted = frame.trusted(threshold) if experiment.map.verify else None
        return times_until(frame.values, threshold), trusted

    save_figures([path], plan, get_values, Workers.of(), nullcontext(progress))


def _can_give(frame: LivePicture, experiment: Experiment, moment: float) -> bool:
    """Say whether a frame holds every pixel of an experiment's map that ends at a `moment`."""
    width, height = experiment.map.size
    # A frame is sharp once no pixel comes from a coarser draft.
    if not frame.sharp or frame.values.shape != (height, width):
        return False
    if experiment.map.verify and frame.doubted_from is None:
        return False
    if moment == frame.steps * frame.plan.dt:
        return True
    # Events' times hold every earlier map too, but for when a pixel diverged.
    return frame.plan.measure.event is not None and not np.isneginf(frame.values).any()
