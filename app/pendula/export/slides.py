"""Pictures of a player, with the plots and the caption that its experiment asks for."""

import math
from collections.abc import Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.players.base import Player
from pendula.players.curves import plot, plot_choices
from pendula.players.motion import MotionPlayer
from pendula.players.plane import Box
from pendula.plots.plot import Plot
from pendula.plots.plot_axes import Scale, outline, scales_of
from pendula.plots.slide import Slide
from pendula.progress import Progress
from pendula.render.offscreen import OffscreenRenderer
from pendula.render.painter import Picture
from pendula.views.text import LONGEST_LINE, missing_letters, one_line
from pendula.views.theme import THEMES

MOST_PLOTS = 6
SMALLEST_SIDE = 160  # pixels, of a picture with plots or a caption
MOST_ROWS = 100_000  # of a curve in a film. A longer one loses its tail.
LOOKS_AHEAD = 40  # moments of a film at which its plots are measured


class Contents(NamedTuple):
    """What a picture holds besides the scene."""

    has_plots: bool
    caption: str
    notices: list[str]

    @staticmethod
    def of(experiment: Experiment, size: tuple[int, int]) -> "Contents":
        view = experiment.view
        check_caption(view.caption)
        if min(size) < SMALLEST_SIDE and (view.slide_plots or view.caption):
            return Contents(
                False, "", [f"Plots and captions are left out below {SMALLEST_SIDE} pixels a side."]
            )
        missing = missing_letters(view.caption)
        notices = (
            [f"The font has no {' '.join(missing[:8])}, so the caption has boxes there."]
            if missing
            else []
        )
        if view.slide_plots and view.show == "map":
            return Contents(
                False, view.caption, ["A map has no plots, so they are left out.", *notices]
            )
        if (
            view.slide_plots
            and len([each for each in view.plots.split(";") if each.strip()]) > MOST_PLOTS
        ):
            raise InputError(f"a slide has room for {MOST_PLOTS} at most.", key="plots")
        return Contents(view.slide_plots, view.caption, notices)


def check_caption(caption: str) -> None:
    if len(caption) > LONGEST_LINE:
        raise InputError(
            f"it has {len(caption):,} characters, and the limit is {LONGEST_LINE}.", key="caption"
        )
    if any(
        "\ud800" <= letter <= "\udfff" for letter in caption
    ):  # how Python passes on bytes that it cannot read
        raise InputError("it is not text in this terminal's encoding.", key="caption")


class Moment(NamedTuple):
    picture: Picture
    plots: Sequence[Plot]
    time: float


def present_plots(player: Player) -> list[Plot]:
    """Copies, which playing on leaves as they are."""
    if not isinstance(player, MotionPlayer):
        return []
    return [deepcopy(plot(player, *names)) for names in plot_choices(player)]


class Photographer:
    """Takes pictures of one size, all with the same axes. `plots` must hold all that those are to show."""

    def __init__(
        self,
        experiment: Experiment,
        plots: Sequence[Plot],
        size: tuple[int, int],
        transparent: bool = False,
    ) -> None:
        contents, self._size, self._transparent = Contents.of(experiment, size), size, transparent
        self._digits = 2 - math.floor(
            math.log10(min(experiment.tempo, experiment.run.speed)) + 1e-9
        )
        plots, theme = plots if contents.has_plots else [], THEMES[experiment.view.theme]
        scales = [_scales(each, experiment.tempo) for each in plots]
        is_slide = plots or contents.caption
        self._slide = (
            Slide(size, theme, one_line(contents.caption), plots, scales, transparent)
            if is_slide
            else None
        )

    def take(
        self, moment: Moment, renderer: OffscreenRenderer, progress: Progress, finest: int = 3
    ) -> Image.Image:
        picture, size = moment.picture, self._slide.scene_size if self._slide else self._size
        # Labels and trails keep the size that they have in the whole picture.
        lettering = picture.lettering * min(self._size) / min(size)
        picture = replace(picture, lettering=lettering, is_inset=bool(self._slide))
        scene = renderer.photograph(picture, size, self._transparent, progress, finest)
        clock = (
            f"{moment.time:.{self._digits}f}" if 0 <= self._digits <= 6 else f"{moment.time:.2e}"
        )
        return (
            self._slide.image(scene, moment.plots, f"t = {clock.replace('-', '−')} s")
            if self._slide
            else scene
        )


def _scales(plot: Plot, tempo: float) -> tuple[Scale, Scale]:
    """Time has no margin before its start, and some length even at the start."""
    across, up = scales_of(plot)
    times = np.concatenate([np.empty(0), *(curve.x for curve in plot.curves)])
    if plot.x.column == "t" and np.isfinite(times).any():
        first, last = float(np.nanmin(times)), float(np.nanmax(times))
        across = Scale(first, first + 1.03 * (last - first or tempo))
    return across, up


def still(
    player: Player,
    size: tuple[int, int],
    transparent: bool,
    renderer: OffscreenRenderer,
    progress: Progress,
) -> Image.Image:
    """The present moment."""
    plots = present_plots(player) if Contents.of(player.experiment, size).has_plots else []
    photographer = Photographer(player.experiment, plots, size, transparent)
    return photographer.take(Moment(player.picture(), plots, player.time), renderer, progress)


class Series:
    """Pictures of a player from its present to `end`. A copy runs ahead first, so that the axes can hold still."""

    def __init__(
        self,
        player: Player,
        end: float,
        size: tuple[int, int],
        transparent: bool,
        progress: Progress,
    ) -> None:
        player.check_reach(end)
        self._choices: list[tuple[str, str]] = []
        self._outlines: list[Plot] = []
        if isinstance(player, MotionPlayer) and Contents.of(player.experiment, size).has_plots:
            self._choices = plot_choices(player)
            _keep_rows(player, end)
            with closing(MotionPlayer(player.saved())) as scout:
                _keep_rows(scout, end)
                self._outlines = [outline(plot(scout, *names)) for names in self._choices]
                for time in np.linspace(player.time, end, LOOKS_AHEAD + 1)[1:].tolist():
                    scout.seek(time, progress)
                    self._outlines = [*map(outline, self._outlines, self._plots(scout))]
        self._photographer = Photographer(player.experiment, self._outlines, size, transparent)

    def _plots(self, player: Player) -> list[Plot]:
        if not isinstance(player, MotionPlayer):
            return []
        return [
            plot(player, *names, _box(each))
            for names, each in zip(self._choices, self._outlines, strict=True)
        ]

    def take(
        self,
        player: Player,
        picture: Picture,
        renderer: OffscreenRenderer,
        progress: Progress,
        finest: int = 3,
    ) -> Image.Image:
        return self._photographer.take(
            Moment(picture, self._plots(player), player.time), renderer, progress, finest
        )


def _box(plot: Plot) -> Box | None:
    return (plot.x_range, plot.y_range) if plot.x_range and plot.y_range else None


def _keep_rows(player: MotionPlayer, end: float) -> None:
    """Enough for curves that reach from the start to the end."""
    view = player.experiment.view
    count = max(view.trail, math.ceil(min(end / view.trail_every + 2, MOST_ROWS)))
    for playback in (player.playback, *(ghost.playback for ghost in player.ghosts)):
        playback.keep_rows(count, view.trail_every)
