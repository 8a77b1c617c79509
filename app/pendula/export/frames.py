"""Drawing a film's frames, with their motion blur and a loop's dissolve.

Both are weighted means of several pictures of the scene, taken in linear light. The plots and the
caption are added afterwards, so they stay sharp.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from PIL import Image

from pendula.experiment.experiment import Experiment
from pendula.export.plot_bounds import REHEARSED_MOMENTS, PlotBounds
from pendula.export.shots import Photographer, SlideContents, held_at
from pendula.players.base import Player
from pendula.players.films.player import FilmSource, PlayerOpener
from pendula.players.trajectory.player import MotionPlayer
from pendula.progress import Progress
from pendula.render.offscreen import OffscreenRenderer
from pendula.render.painter import Picture
from pendula.views.drawing.geometry import smoothstep
from pendula.views.drawing.light import Exposure
from pendula.views.overlays.trails import ColourKey

OVERSAMPLING = 2  # a frame is drawn so many times as large, and reduced
SHUTTER = 0.5  # of the time between frames, as in a cinema camera
DISSOLVE_TIME = 0.6  # s
MAX_DISSOLVE = 0.25  # of the film

SourceOpener = Callable[[PlayerOpener], FilmSource]


class FramePlan(NamedTuple):
    """The frames that a film has.

    Attributes:
        number: How many there are.
        rate: How many there are in a second.
        size: Their width and height, in pixels.
        blur: How many moments are averaged in each.
        dissolves: Whether the last of them fade into the first moment.
        end: The latest simulated time that they are known to show, in s.
        is_one_motion: Whether one key can suit their trails. A take may go from scene to scene.
    """

    number: int
    rate: Fraction
    size: tuple[int, int]
    blur: int
    dissolves: bool
    end: float
    is_one_motion: bool = True

    def moments(self, frame: int) -> list[float]:
        """Give the times in the film that a `frame`, counted from 0, averages. They are in s."""
        offsets = SHUTTER * ((np.arange(self.blur) + 0.5) / self.blur - 0.5)
        times = float(frame / self.rate) + offsets / float(self.rate)
        return list(np.maximum(times, 0).tolist())

    def dissolved(self, frame: int) -> float:
        """Say how far a `frame` has faded into the first moment, from 0 to 1."""
        if not self.dissolves or frame == 0:
            return 0.0
        frames = max(1, round(min(DISSOLVE_TIME * self.rate, MAX_DISSOLVE * self.number)))
        fraction = max(0, 1 - (self.number - 1 - frame) / frames)
        return smoothstep(fraction)


class FrameDrawer:
    """Draws a film's frames. Making one rehearses the film, to find the ranges of what it shows.

    Args:
        plan: Which frames there are.
        open_source: Makes what the frames are taken from.
        open_player: Makes that source's players.
        renderer: Draws the scene.
        progress: Is told the fraction of the frames that is done.

    Attributes:
        source: What the frames are taken from. It is at the first moment until they are drawn.
    """

    def __init__(
        self,
        plan: FramePlan,
        open_source: SourceOpener,
        open_player: PlayerOpener,
        renderer: OffscreenRenderer,
        progress: Progress,
    ) -> None:
        self._plan = plan
        self._open_source = open_source
        self._open_player = open_player
        self._renderer = renderer
        self._progress = progress
        self._trail_key: ColourKey | None = None
        self._first_moment: FilmSource | None = None
        with ExitStack() as self._sources:
            self.source = self._sources.enter_context(closing(open_source(open_player)))
            self._prepare(self.source.player)
            self._sources = self._sources.pop_all()

    def _prepare(self, player: Player) -> None:
        """Check that a `player` can reach the end, and fix the plots' axes and the trail's key."""
        plan = self._plan
        experiment = player.experiment
        player.prepare_for(max(plan.end, player.time))
        has_plots = SlideContents.of(experiment, plan.size).has_plots
        self._plots = PlotBounds(player, plan.end, has_plots)
        self._plots.prepare(player)
        # A user's controller may keep a state, so it is not run twice for a trail's sake.
        has_trail = experiment.view.trail > 0 and not experiment.controller
        if isinstance(player, MotionPlayer) and plan.is_one_motion and (has_trail or self._plots):
            self._rehearse()
        self._photographer = Photographer(experiment, self._plots.bounds, plan.size)

    def _rehearse(self) -> None:
        """Play the film without drawing it, and widen the plots and the trail's key to hold it."""
        plan = self._plan
        last_time = float((plan.number - 1) / plan.rate)
        opener = self._open_player if self._plots else self._open_main_run
        with closing(self._open_source(opener)) as rehearsal:
            self._plots.prepare(rehearsal.player)
            for time in np.linspace(0, last_time, min(REHEARSED_MOMENTS, plan.number)).tolist():
                rehearsal.seek(time, held_at(self._progress, 0))
                player = rehearsal.player
                if isinstance(player, MotionPlayer):
                    self._plots.widen(player)
                    key = player.trail_key()
                    self._trail_key = key.joined(self._trail_key) if key else self._trail_key

    def _open_main_run(self, experiment: Experiment) -> Player:
        return self._open_player(experiment.changed(view={"fan": 0}))

    def frames(self) -> Iterator[Image.Image]:
        """Draw each frame when it is asked for."""
        for frame in range(self._plan.number):
            progress = held_at(self._progress, frame / self._plan.number)
            image = self._draw_scene(frame, progress)
            player = self.source.player
            if self._first_moment and self._plan.dissolved(frame) > 0.5:
                player = self._first_moment.player
            yield self._photographer.slide(image, self._plots.plots(player), player.time)

    def _draw_scene(self, frame: int, progress: Progress) -> Image.Image:
        """Draw the scene of a `frame`, counted from 0, telling `progress` that work goes on."""
        moments = self._plan.moments(frame)
        dissolved = self._plan.dissolved(frame)
        exposure = Exposure()
        for time in moments:
            self.source.seek(time, progress)
            picture = self._picture_of(self.source)
            if len(moments) == 1 and not dissolved:
                return self._draw(picture, progress)
            if dissolved < 1:
                exposure.add(self._draw(picture, progress), 1 - dissolved)
            if dissolved:
                first = replace(self._first_picture(progress), camera=picture.camera)
                exposure.add(self._draw(first, progress), dissolved)
        return exposure.image()

    def _first_picture(self, progress: Progress) -> Picture:
        """Give the film's first moment again, from a source of its own."""
        if not self._first_moment:
            source = self._open_source(self._open_player)
            self._first_moment = self._sources.enter_context(closing(source))
            source.player.prepare_for(max(self._plan.end, source.player.time))
            source.seek(0.0, progress)
        return self._picture_of(self._first_moment)

    def _picture_of(self, source: FilmSource) -> Picture:
        if isinstance(source.player, MotionPlayer):
            source.player.hold_trail_key(self._trail_key)
        return source.picture()

    def _draw(self, picture: Picture, progress: Progress) -> Image.Image:
        return self._photographer.scene(picture, self._renderer, progress, OVERSAMPLING)

    def close(self) -> None:
        """Stop any work in the background."""
        self._sources.close()
