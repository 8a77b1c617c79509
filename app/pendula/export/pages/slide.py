"""Playing an experiment, and sampling it as one slide of a page.

A motion is played as its film would be, keyframes and all. The page interpolates between the
samples. A map is computed once, and a map of times then fills in over the slide's length.
"""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np

from pendula.errors import InputError, Message, Setting
from pendula.experiment.experiment import Experiment
from pendula.export.pages.lens import Cameras
from pendula.export.pages.lettering import Lettering
from pendula.export.pages.lines import Lines
from pendula.export.pages.packing import Item, Packer, css_colour, time_step
from pendula.export.pages.surfaces import Surfaces
from pendula.export.pages.trails import MAX_TRAIL_ROWS, Trails, is_trail
from pendula.export.shots import check_caption, clock_decimals, held_at
from pendula.players.base import Player
from pendula.players.films.player import FilmPlayer
from pendula.players.films.storyboard import Storyboard
from pendula.players.trajectory.player import MotionPlayer
from pendula.players.trajectory.trails import FAN_SAMPLE_INTERVAL
from pendula.progress import Progress
from pendula.render.painter import Picture, key_light
from pendula.views.drawing.drawables import Art, Drawable, Floor, Sheet, Sprite
from pendula.views.drawing.geometry import Array
from pendula.views.overlays.extras import draw_colour_keys
from pendula.views.text import Label, one_line
from pendula.views.theme import TEAL, Theme

DEFAULT_LENGTH = 20.0  # s
SAMPLE_RATE = 60.0  # a second, unless the film has a frame rate of its own
MAX_SAMPLES = 36_000
MAX_MAP_SIDE = 2048  # pixels


class Slide:
    """An experiment that is ready to be sampled. Making this only checks it.

    Args:
        experiment: With its keyframes and its table [film].

    Attributes:
        experiment: The same.
        notices: Where the slide differs from what was asked for. Sampling may add to them.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        check_caption(experiment.view.caption)
        if not experiment.film.time and not any(key.time for key in experiment.keyframes):
            experiment = experiment.changed(film={"time": DEFAULT_LENGTH})
        rate = experiment.film.fps or SAMPLE_RATE
        self._storyboard = Storyboard(experiment, rate)
        self._rate = rate
        self._filmed = experiment
        self._times = _sample_times(self._storyboard.length, rate)
        self.notices = list(self._storyboard.notices)
        if experiment.view.slide_plots:
            self.notices.append("A page has no plots, so they are left out.")
        if experiment.film.size:
            self.notices.append("A page fills its screen, so the film's size is not used.")
        if experiment.film.blur > 1:
            self.notices.append("A page has no motion blur, so that is left out.")

    def sample(self, progress: Progress) -> Item:
        """Play it, telling `progress` how far that is, and give all that a page needs of it."""
        if self._storyboard.experiment.view.show == "map":
            return self._sample_map(progress)
        return self._sample_motion(progress)

    def _sample_motion(self, progress: Progress) -> Item:
        view = self._storyboard.experiment.view
        clocks = np.array([self._storyboard.clock_at(time) for time in self._times])
        clock_span = float(np.abs(np.diff(clocks)).sum())
        trail_every = max(view.trail_every, clock_span / MAX_TRAIL_ROWS)
        without_trails = self._filmed.changed(view={"trail": 0, "trail_every": trail_every})
        storyboard = Storyboard(without_trails, self._rate)
        trails = Trails(view.trail, view.trail_every, len(clocks))
        # Each restart begins new trails.
        restart_times = [restart.end for restart in storyboard.restarts]
        takes = np.searchsorted(restart_times, self._times, side="right")

        with closing(FilmPlayer(storyboard)) as film:
            film.seek(0, held_at(progress, 0))
            film.player.prepare_for(float(clocks.max()))
            sampler = _Sampler(film.player, len(clocks))
            for sample, time in enumerate(self._times.tolist()):
                progress(sample / len(clocks))
                film.seek(time, held_at(progress, sample / len(clocks)))
                player = film.player
                assert isinstance(player, MotionPlayer)
                picture = film.picture()
                sampler.add(sample, picture)
                if sample == 0 or takes[sample] != takes[sample - 1]:
                    trails.begin_take(sample, player)
                trails.add(sample, player, picture.drawables)
            self.notices += film.player.advice()

        trail_items, trail_key = trails.items(sampler.packer, origin=clocks[0])
        if trail_key and not view.clean:
            sampler.add_key(trail_key)
        if sampler.lines.fan_stride > 1:
            self.notices.append(
                f"To keep the page small, it has one in {sampler.lines.fan_stride} of the fan's "
                "copies. A shorter page has more."
            )
        # The tempo is the simulated seconds that stand for one second on the screen.
        ribbon_interval = FAN_SAMPLE_INTERVAL * self.experiment.tempo
        items = [*trail_items, *sampler.items(ribbon_interval)]
        return self._entries(film.player, clocks, sampler.packer) | sampler.finish(items)

    def _sample_map(self, progress: Progress) -> Item:
        from pendula.players.maps.player import MapPlayer

        storyboard = self._storyboard
        if any(key.changes_map for key in storyboard.keyframes):
            self.notices.append("A page holds one map, so its region and values stay as they are.")
        with closing(MapPlayer(self._small_map(), has_drafts=False)) as player:
            player.seek(player.time, progress)
            self.notices += player.advice()
            end = player.time
            finished = player.picture()
            assert player.painted
            frame = player.painted.frame
            fills_in = frame.plan.measure.is_time and end > 0
            arrivals = np.zeros(frame.values.shape)
            if fills_in:
                arrivals = np.nan_to_num(frame.values / end, posinf=0, neginf=0).clip(0, 1)
                player.seek(0, held_at(progress, 1))
            unfilled = player.picture()

        cameras = [storyboard.camera_at(time, finished.camera) for time in self._times]
        if not fills_in and len(set(cameras)) == 1:
            cameras = cameras[:1]
        sampler = _Sampler(player, len(cameras))
        for sample, camera in enumerate(cameras):
            sampler.add(sample, replace(finished, camera=camera))
        sheet = sampler.surfaces.sheet_item(_sheet_in(finished), _sheet_in(unfilled), arrivals)
        clocks = np.linspace(0 if fills_in else end, end, len(cameras))
        entries = self._entries(player, clocks, sampler.packer)
        return entries | sampler.finish([sheet, *sampler.items(ribbon_interval=0)])

    def _small_map(self) -> Experiment:
        """Give the map's experiment, made smaller with a notice if a phone could not hold it."""
        experiment = self._storyboard.experiment
        size = experiment.map.size
        if max(size) <= MAX_MAP_SIDE:
            return experiment
        smaller = [math.ceil(side * MAX_MAP_SIDE / max(size)) for side in size]
        experiment = experiment.changed(map={"size": smaller})
        self.notices.append(f"In a page the map is {experiment.map.size}, not {size}.")
        return experiment

    def _entries(self, player: Player, clocks: Array, packer: Packer) -> Item:
        """Give the slide's words, colours and clock.

        Args:
            player: Has played it.
            clocks: The simulated time of each sample, in s.
            packer: Stores the arrays.
        """
        experiment = player.experiment
        view = experiment.view
        since_start = clocks - clocks[0]
        samples = np.arange(len(clocks))
        return {
            "title": one_line(experiment.title or experiment.scene.title),
            "caption": one_line(view.caption),
            "colours": page_colours(player.theme),
            "uniforms": {
                "u_key": key_light(player.framing).tolist(),
                "u_bounce": player.theme.bounce,
            },
            "is_map": view.show == "map",
            "is_light": player.theme.is_light,
            "is_paused": view.paused,
            "duration": self._storyboard.length if len(clocks) > 1 else 0,
            "samples": len(clocks),
            "clock": packer.track(samples, since_start[:, None], time_step(since_start)),
            "clock_origin": float(clocks[0]),
            "clock_decimals": clock_decimals(experiment),
        }


class _Sampler:
    """Is given the picture of each sample in turn, and hands its parts to those that store them.

    Args:
        player: Gives the size of the scene.
        sample_count: How many samples there will be.
    """

    def __init__(self, player: Player, sample_count: int) -> None:
        view = player.experiment.view
        self.packer = Packer(player.framing.size)
        self.surfaces = Surfaces(player.framing.size, self.packer)
        self.lines = Lines(sample_count, self.packer)
        self._lettering = Lettering(self.packer)
        self._cameras = Cameras(has_map_key=view.show == "map" and not view.clean)
        self._theme = player.theme
        self._sample_count = sample_count
        self._has_floor = False
        self._keys: list[Art] = []

    def add(self, sample: int, picture: Picture) -> None:
        drawables = [drawable for drawable in picture.drawables if not is_trail(drawable)]
        self.surfaces.add(sample, drawables)
        self.lines.add(sample, drawables)
        self._lettering.add(sample, drawables)
        self._cameras.add(picture)
        self._has_floor |= any(isinstance(drawable, Floor) for drawable in drawables)
        self._keys = _keys_among(drawables)

    def add_key(self, key: Art) -> None:
        """Add a key to every sample, above those that the pictures have."""
        sprites = draw_colour_keys([*self._keys, key])[-1:]
        for sample in range(self._sample_count):
            self._lettering.add(sample, sprites)

    def items(self, ribbon_interval: float) -> list[Item]:
        return [
            *self.surfaces.items(self._theme),
            *self.lines.items(ribbon_interval),
            *self._lettering.items(),
        ]

    def finish(self, items: list[Item]) -> Item:
        """Give the slide's entries for these items, with all the arrays."""
        entries = self._cameras.packed(self.packer)
        return entries | {
            "items": items,
            "meshes": self.surfaces.meshes,
            "texts": list(self._lettering.texts),
            "has_floor": self._has_floor,
            "arrays": self.packer.text(),
        }


def page_colours(theme: Theme) -> dict[str, str]:
    """Give the colours of the page round the view, in a `theme`."""
    colours = {"sky": theme.sky, "text": theme.text, "accent": theme.ink(TEAL)}
    return {name: css_colour(colour) for name, colour in colours.items()}


def _sample_times(length: float, rate: float) -> Array:
    """Spread samples evenly over a `length` in s, with both its ends, at about `rate` a second."""
    gaps = max(round(length * rate), 1)
    if gaps > MAX_SAMPLES:
        raise InputError(
            Message(
                f"A page holds {MAX_SAMPLES:,} frames of a scene at most, and that is {gaps:,}. "
                "Lower ",
                Setting("time"),
                " or ",
                Setting("fps"),
                ".",
            )
        )
    return np.linspace(0, length, gaps + 1)


def _keys_among(drawables: list[Drawable]) -> list[Art]:
    sprites = [drawable for drawable in drawables if isinstance(drawable, Sprite)]
    return [sprite.art for sprite in sprites if not isinstance(sprite.art, Label)]


def _sheet_in(picture: Picture) -> Sheet:
    return next(drawable for drawable in picture.drawables if isinstance(drawable, Sheet))
