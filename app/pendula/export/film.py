"""Recording: frames at even simulated times, however long each takes to draw."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from PIL import Image

from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import NamedRange
from pendula.export.change import Change
from pendula.export.map_figure import finished_map
from pendula.export.slides import Contents, Series
from pendula.files.output import FILM, check_output
from pendula.files.pictures import save_numbered
from pendula.files.video import save_film
from pendula.model.values import Number
from pendula.players.base import Player
from pendula.players.start import start_player
from pendula.progress import Progress, progress_bar
from pendula.render.offscreen import PICTURE_SIZE, OffscreenRenderer, offscreen_renderer

LENGTH = Number("time", 10.0, "The film's length", label="Length", unit="s", above=0, most=86_400)
RATE = Number("fps", 30.0, "Frames a second", label="Frames", unit="/s", least=0.01, most=1000)
ORBIT = Number(
    "orbit", 0.0, "How far the camera goes round", label="Orbit", unit="°", least=-1e6, most=1e6
)
COUNT = Number("count", 1, "Pictures in a burst", label="Burst", least=1, most=100_000, whole=True)
SPACING = Number("every", 0.1, "Simulated time between them", label="Every", unit="s", above=0)
FASTEST_GIF = 50  # frames a second. Browsers slow a faster one down to ten.
MOST_GIF_PIXELS = 250_000_000  # in all frames, which are held until the palette is known


class Film:
    """Making one only checks the settings. A second of film is `speed` simulated seconds, as in the window."""

    def __init__(
        self,
        experiment: Experiment,
        path: Path,
        time: object,
        fps: object,
        size: object,
        orbit: object,
        zoom: bool,
        over: str | None = None,
    ) -> None:
        is_gif, self.notices = path.suffix.lower() == ".gif", list[str]()
        self.rate = Fraction(
            RATE.read(_given(fps, 25 if is_gif else RATE.default))
        ).limit_denominator(1001)
        if is_gif and self.rate > FASTEST_GIF:
            self.rate = Fraction(FASTEST_GIF)
            self.notices.append(
                f"A GIF shows {FASTEST_GIF} frames a second at most, so this one has {FASTEST_GIF}."
            )
        self.frames = round(LENGTH.read(time) * self.rate)
        if not self.frames:
            raise InputError("time: that is too short for a single frame.")
        self.size = asked = PICTURE_SIZE.read(_given(size, "640x360" if is_gif else "1920x1080"))
        if is_gif and self.frames * asked.width * asked.height > MOST_GIF_PIXELS:
            raise InputError(
                "That is past a GIF's limit of 250 million pixels in all. Make it smaller, or an MP4."
            )
        if not is_gif and (asked.width % 2 or asked.height % 2):
            self.size = PICTURE_SIZE.read([side + side % 2 for side in asked])
            self.notices.append(
                f"H.264 needs even sides, so the video is {self.size}, not {asked}."
            )
        self.path, self._orbit = (
            path,
            ORBIT.read(str(_given(orbit, 0)).removesuffix("°").removesuffix("deg")),
        )
        self._whole = _whole_region(experiment) if zoom else None
        self._change = None if over is None else Change.read(over, experiment)
        self._is_finished_map = zoom or self._change is not None
        self.experiment = finished_map(experiment) if self._is_finished_map else experiment
        self.notices += Contents.of(self.experiment, self.size).notices
        check_output(path, [FILM], experiment)

    def record(self, renderer: OffscreenRenderer, progress: Progress) -> None:
        with ExitStack() as players:
            player = players.enter_context(closing(start_player(self._at(0), "auto")))
            saved = replace(
                self.experiment.changed(view=player.saved().table("view")),
                snapshot=self.experiment.snapshot,
            )
            save_film(
                self.path, self._frames(player, players, renderer, progress), self.rate, saved
            )

    def record_offscreen(self) -> None:
        """For a program without a window, with its notices and a progress bar."""
        notice(*self.notices)
        with progress_bar("Recording") as progress:
            self.record(offscreen_renderer(), progress)

    def _at(self, number: int) -> Experiment:
        """The settings of a frame."""
        experiment, share = self.experiment, number / (self.frames - 1) if self.frames > 1 else 1
        if not self._is_finished_map:
            return experiment
        region = {
            key: _between(whole, experiment.map.axes[key], share)
            for key, whole in (self._whole or {}).items()
        }
        return finished_map(experiment.changed(self._change and self._change.at(share), map=region))

    def _frames(
        self, player: Player, players: ExitStack, renderer: OffscreenRenderer, progress: Progress
    ) -> Iterator[Image.Image]:
        experiment, camera = self.experiment, player.camera
        begun = experiment.snapshot.time if experiment.snapshot else 0.0
        speed = 0 if self._is_finished_map else player.experiment.run.speed
        end = begun + speed * float((self.frames - 1) / self.rate)
        series = Series(player, end, self.size, False, lambda _: progress(0))
        for number in range(self.frames):

            def busy(_: float, done: float = number / self.frames) -> None:
                progress(done)

            if self._is_finished_map and not player.adopt(
                now := self._at(number)
            ):  # a delay changes the system
                players.close()
                player = players.enter_context(closing(start_player(now, "auto")))
            player.seek(begun + speed * float(number / self.rate), busy)
            picture = player.picture(
                replace(camera, azimuth=camera.azimuth + self._orbit * number / self.frames)
            )
            if self._change:
                picture = replace(
                    picture, drawables=[*picture.drawables, self._change.caption(player)]
                )
            yield series.take(player, picture, renderer, busy, finest=2)


def _given(setting: object, default: object) -> object:
    return default if setting is None or (isinstance(setting, str) and not setting) else setting


def _whole_region(experiment: Experiment) -> dict[str, NamedRange]:
    """The scene's own axes, or an axis's slider where it is not one of them."""
    own, whole = experiment.whole_map().map.axes, {}
    for key in "xy":
        span, declared = (
            experiment.map.axes[key],
            experiment.declared.get(experiment.map.axes[key].name),
        )
        slider = declared.slider if isinstance(declared, Number) else None
        whole[key] = (
            own[key] if own[key].name == span.name else NamedRange(span.name, *(slider or span[1:]))
        )
    if all(whole[key] == experiment.map.axes[key] for key in "xy"):
        raise InputError(
            "zoom: the map shows its whole region already. Choose a smaller one to zoom to."
        )
    return whole


def _between(start: NamedRange, end: NamedRange, share: float) -> NamedRange:
    """At an even rate of magnification, about the one point that stays where it is."""
    wide, narrow = start.high - start.low, end.high - end.low
    left = (
        (wide * (narrow / wide) ** share - narrow) / (wide - narrow)
        if abs(wide / narrow - 1) > 1e-6
        else 1 - share
    )
    return NamedRange(
        end.name, end.low + left * (start.low - end.low), end.high + left * (start.high - end.high)
    )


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
    """Numbered pictures from the present on."""
    begun, written = player.time, []
    series = Series(player, begun + (count - 1) * every, size, transparent, lambda _: progress(0))
    for number in range(count):

        def busy(_: float, done: float = number / count) -> None:
            progress(done)

        player.seek(begun + number * every, busy)
        written.append(
            save_numbered(
                path, series.take(player, player.picture(), renderer, busy), player.saved()
            )
        )
    return written
