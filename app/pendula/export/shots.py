"""Pictures of a player, with the plots and the caption that its experiment asks for.

`still` takes one picture, and `burst` saves several. They draw through a `Photographer`, as a film
does.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from pendula.errors import InputError, is_unicode
from pendula.experiment.experiment import Experiment
from pendula.export.plot_bounds import REHEARSED_MOMENTS, PlotBounds
from pendula.files.pictures import save_numbered
from pendula.model.values import Number
from pendula.players.base import Player
from pendula.players.live_plots.curves import live_plot, plot_choices
from pendula.players.trajectory.player import MotionPlayer
from pendula.plots.plot import Plot
from pendula.plots.ranges import AxisRange, PlotRanges, ranges_of
from pendula.plots.slide import Slide
from pendula.progress import Progress
from pendula.render.offscreen import OffscreenRenderer
from pendula.render.painter import Picture
from pendula.views.drawing.drawables import Sheet
from pendula.views.maps.smoothing import image_of
from pendula.views.text import MAX_LINE_LENGTH, missing_letters, one_line
from pendula.views.theme import THEMES

COUNT = Number("count", 1, "Pictures in a burst", label="Burst", least=1, most=100_000, whole=True)
SPACING = Number("every", 0.1, "Simulated time between them", label="Every", unit="s", above=0)

MAX_PLOTS = 6
MIN_SLIDE_SIDE = 160  # pixels, of a picture with plots or a caption
MAX_LETTERS_NAMED = 8  # in the notice of those that the font lacks
STILL_OVERSAMPLING = 3  # a picture is drawn up to so many times as large, and reduced
MAX_CLOCK_DECIMALS = 6
TIME_AXIS_STRETCH = 1.03  # leaves room for the dot at the head of a curve


class SlideContents(NamedTuple):
    """What a picture holds besides the scene.

    Attributes:
        has_plots: Whether it has plots.
        caption: Its caption, or "".
        notices: What was asked for and cannot be shown.
    """

    has_plots: bool
    caption: str
    notices: list[str]

    @staticmethod
    def of(experiment: Experiment, size: tuple[int, int]) -> SlideContents:
        """Decide how much of what `experiment` asks for goes in a picture of `size` pixels.

        Raises:
            InputError: If the caption cannot be drawn, or there are too many plots.
        """
        view = experiment.view
        check_caption(view.caption)
        if min(size) < MIN_SLIDE_SIDE and (view.slide_plots or view.caption):
            reason = f"Plots and captions are left out below {MIN_SLIDE_SIDE} pixels a side."
            return SlideContents(has_plots=False, caption="", notices=[reason])

        notices = []
        has_plots = view.slide_plots
        if has_plots and view.show == "map":
            has_plots = False
            notices.append("A map has no plots, so they are left out.")
        if has_plots and view.clean:
            has_plots = False
            notices.append("A clean frame has no plots or clock, so they are left out.")
        requests = [request for request in view.plots.split(";") if request.strip()]
        if has_plots and len(requests) > MAX_PLOTS:
            raise InputError(f"a slide has room for {MAX_PLOTS} at most.", key="plots")
        missing = missing_letters(view.caption)
        if missing:
            letters = " ".join(missing[:MAX_LETTERS_NAMED])
            notices.append(f"The font has no {letters}, so the caption has boxes there.")
        return SlideContents(has_plots, view.caption, notices)


def scene_size(experiment: Experiment, size: tuple[int, int]) -> tuple[int, int]:
    """Give the pixels that a map gets in a picture of this `size`, above `experiment`'s caption."""
    return Photographer(experiment, [], size).scene_size


def check_caption(caption: str) -> None:
    """Refuse a `caption` that is too long, or is not text."""
    if len(caption) > MAX_LINE_LENGTH:
        raise InputError(
            f"it has {len(caption):,} characters, and the limit is {MAX_LINE_LENGTH}.",
            key="caption",
        )
    if not is_unicode(caption):
        raise InputError("it is not text in this terminal's encoding.", key="caption")


class ShotSubject(NamedTuple):
    """One moment to take a picture of: the scene's `picture`, the `plots`, and the `time` in s."""

    picture: Picture
    plots: Sequence[Plot]
    time: float


def present_plots(player: Player) -> list[Plot]:
    """Copy the present plots of `player`, so that playing on does not change them."""
    if not isinstance(player, MotionPlayer):
        return []
    return [deepcopy(live_plot(player, y, x)) for y, x in plot_choices(player)]


class Photographer:
    """Takes pictures of one size, whose plots all have the same axes.

    Args:
        experiment: Gives the theme and the caption, and says whether to show plots.
        plots: Set the axes, so their ranges must hold all that the pictures are to show.
        size: The width and height, in pixels.
        transparent: Whether to leave out the background.

    Attributes:
        scene_size: The width and height that the plots and the caption leave to the scene.
    """

    def __init__(
        self,
        experiment: Experiment,
        plots: Sequence[Plot],
        size: tuple[int, int],
        transparent: bool = False,
    ) -> None:
        self._size = size
        self._transparent = transparent
        self._is_map = experiment.view.show == "map"
        self._clock_decimals = clock_decimals(experiment)

        contents = SlideContents.of(experiment, size)
        if not contents.has_plots:
            plots = []
        self._slide: Slide | None = None
        if plots or contents.caption:
            theme = THEMES[experiment.view.theme]
            ranges = [_slide_ranges(plot, experiment.tempo) for plot in plots]
            self._slide = Slide(size, theme, one_line(contents.caption), plots, ranges, transparent)
        self.scene_size = self._slide.scene_size if self._slide else size

    def take(
        self, subject: ShotSubject, renderer: OffscreenRenderer, progress: Progress
    ) -> Image.Image:
        """Take a picture of a `subject` with `renderer`, telling `progress` how far it is."""
        scene = self.scene(subject.picture, renderer, progress, STILL_OVERSAMPLING)
        return self.slide(scene, subject.plots, subject.time)

    def scene(
        self, picture: Picture, renderer: OffscreenRenderer, progress: Progress, oversampling: int
    ) -> Image.Image:
        """Draw the scene alone, at `scene_size`.

        Args:
            picture: What to draw.
            renderer: Draws the scene.
            progress: Is told the fraction of the scene that is drawn.
            oversampling: The scene is drawn up to so many times as large, and reduced.
        """
        size = self.scene_size
        lettering = picture.lettering
        # Labels and trails keep the size that they would have in the whole picture. A map's must
        # stay in its margins.
        if not self._is_map:
            lettering *= min(self._size) / min(size)
        picture = replace(picture, lettering=lettering, is_inset=self._slide is not None)
        return self._bare_map(picture) or renderer.photograph(
            picture, size, self._transparent, progress, oversampling
        )

    def slide(self, scene: Image.Image, plots: Sequence[Plot], time: float) -> Image.Image:
        """Put any caption round a `scene`, and any `plots`, with a clock that shows a `time`."""
        if not self._slide:
            return scene
        return self._slide.image(scene, plots, self._clock_text(time))

    def _bare_map(self, picture: Picture) -> Image.Image | None:
        """Give a map's own pixels if they are the whole scene, and so need no drawing."""
        match picture.drawables:
            case [Sheet(colours=np.ndarray() as colours, is_aligned=True)]:
                height, width, _ = colours.shape
                if (width, height) == self.scene_size:
                    image = image_of(colours)
                    return image.convert("RGBA") if self._transparent else image
        return None

    def _clock_text(self, time: float) -> str:
        """Write the clock's reading, with an exponent if fixed decimals do not suit its pace."""
        if self._clock_decimals is not None:
            number = f"{time:.{self._clock_decimals}f}"
        else:
            number = f"{time:.2e}"
        return f"t = {number.replace('-', '−')} s"


def clock_decimals(experiment: Experiment) -> int | None:
    """Give the decimals of an `experiment`'s clock, or None if it needs an exponent.

    The clock shows hundredths of the shorter of an everyday second and a second of film.
    """
    second = min(experiment.tempo, experiment.run.speed)
    decimals = 2 - math.floor(math.log10(second) + 1e-9)
    return decimals if 0 <= decimals <= MAX_CLOCK_DECIMALS else None


def _slide_ranges(plot: Plot, tempo: float) -> PlotRanges:
    """Give a plot's ranges. Time has no margin before its start, and a length even at the start.

    That length is the `tempo`: the simulated seconds that stand for an everyday one.
    """
    ranges = ranges_of(plot)
    times = np.concatenate([np.empty(0), *(curve.x for curve in plot.curves)])
    if plot.x.column != "t" or not np.isfinite(times).any():
        return ranges
    first = float(np.nanmin(times))
    duration = float(np.nanmax(times)) - first
    if duration == 0:
        duration = tempo
    return ranges._replace(x=AxisRange(first, first + TIME_AXIS_STRETCH * duration))


def still(
    player: Player,
    size: tuple[int, int],
    transparent: bool,
    renderer: OffscreenRenderer,
    progress: Progress,
) -> Image.Image:
    """Take a picture of the present moment.

    Args:
        player: What to take a picture of.
        size: The width and height, in pixels.
        transparent: Whether to leave out the background.
        renderer: Draws the scene.
        progress: Is told the fraction that is drawn.
    """
    plots = []
    if SlideContents.of(player.experiment, size).has_plots:
        plots = present_plots(player)
    photographer = Photographer(player.experiment, plots, size, transparent)
    return photographer.take(ShotSubject(player.picture(), plots, player.time), renderer, progress)


def held_at(progress: Progress, fraction: float) -> Progress:
    """Make a callback for one stage of some work, which tells `progress` only a fixed `fraction`.

    The stage can still be cancelled, and does not move the bar of the whole work.
    """
    return lambda _: progress(fraction)


def burst(
    player: Player,
    path: Path,
    count: int,
    every: float,
    size: tuple[int, int],
    transparent: bool,
    renderer: OffscreenRenderer,
    progress: Progress,
) -> list[Path]:
    """Save numbered pictures, from the present on.

    Args:
        player: What to take pictures of. It is played on.
        path: Their name, before the number is added.
        count: How many to take.
        every: The simulated time between them, in s.
        size: The width and height, in pixels.
        transparent: Whether to leave out the background.
        renderer: Draws the scene.
        progress: Is told the fraction that is done.

    Returns:
        The files that were written.
    """
    start = player.time
    end = start + (count - 1) * every
    player.prepare_for(end)
    plots = PlotBounds(player, end, SlideContents.of(player.experiment, size).has_plots)
    if plots:
        plots.prepare(player)
        with closing(MotionPlayer(player.saved())) as rehearsal:
            for time in np.linspace(start, end, REHEARSED_MOMENTS).tolist():
                rehearsal.seek(time, held_at(progress, 0))
                plots.widen(rehearsal)
    photographer = Photographer(player.experiment, plots.bounds, size, transparent)
    written = []
    with renderer.series():
        for number in range(count):
            shot_progress = held_at(progress, number / count)
            player.seek(start + number * every, shot_progress)
            subject = ShotSubject(player.picture(), plots.plots(player), player.time)
            image = photographer.take(subject, renderer, shot_progress)
            written.append(save_numbered(path, image, player.saved()))
    return written
