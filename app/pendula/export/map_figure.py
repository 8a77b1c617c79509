"""A map as a picture: bare, or as a figure with axes and a colour bar.

`save_figures` lists the stages: choose the colours, paint the pixels, and put axes round them.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pendula.experiment.experiment import Experiment, Snapshot
from pendula.experiment.paper import figure_theme, paper_of
from pendula.files.output import ARRAY, writing
from pendula.files.pictures import save_picture, save_vector
from pendula.maps.compute import Array, compute
from pendula.maps.live import LivePicture
from pendula.maps.measures import times_until
from pendula.maps.plan import MapPlan
from pendula.maps.sweep import Workers
from pendula.players.maps.samples import SPARE_ROWS, plan_until, sample_plan, smooth_pixels
from pendula.plots.map_frame import MapFrame, MapLabels
from pendula.plots.styling import styled
from pendula.progress import Progress
from pendula.views.maps.colours import NOT_YET, MapColouring
from pendula.views.maps.smoothing import image_of, veiled
from pendula.views.text import value_ruler
from pendula.views.theme import THEMES, Theme

ROWS_AT_ONCE = 128  # that are coloured together, so that a poster needs little more memory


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
    colouring = MapColouring.of(values, plan.measure, experiment.map, experiment.labels, theme)
    end_time = f"{plan.end_time:.6g} s".replace("-", "−")
    legend = []
    for text, colour in colouring.keys:
        legend.append((f"Not by {end_time}" if text == NOT_YET else text, colour))
    label = colouring.label
    if not plan.measure.is_time:
        label += " at the run's end" if plan.measure.until else f" at {end_time}"
    return colouring._replace(label=label, keys=tuple(legend))


def _plain_pixels(
    colouring: MapColouring, values: Array, trusted: NDArray[np.bool_] | None
) -> Image.Image:
    """Colour a map with one sample for each pixel.

    Args:
        colouring: Turns values into colours.
        values: Of shape (rows, columns).
        trusted: Which pixels passed verification, if the map was verified.
    """
    height, width = values.shape
    image = Image.new("RGB", (width, height))
    for first_row in range(0, height, ROWS_AT_ONCE):
        below = min(first_row, SPARE_ROWS)
        rows = slice(first_row - below, first_row + ROWS_AT_ONCE + SPARE_ROWS)
        trusted_rows = None if trusted is None else trusted[rows]
        colours = colouring.paint(values[rows], trusted_rows, side=min(height, width))
        band = image_of(colours[below : below + ROWS_AT_ONCE])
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
        pixels: An image with one pixel for each of the map's.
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
    fine = sample_plan(plan, plan.experiment.map.size, factor) if factor > 1 else None
    values, trusted = get_values()
    colouring = colouring_of(plan, values).with_veil(trusted)
    if fine:
        del values
        with supersampling as progress:
            colours = smooth_pixels(fine, factor, colouring, workers, progress)
        if trusted is not None:
            colours = veiled(colours, trusted)
        pixels = image_of(colours)
        del colours
    else:
        pixels = _plain_pixels(colouring, values, trusted)
        del values
    del trusted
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
    plan = plan_until(plan, moment)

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
