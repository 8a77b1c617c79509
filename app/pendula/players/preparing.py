"""Doing ahead of time all that opening a scene needs, so that it opens at once.

Run as a program, this module prepares the scenes and presets that it is given, or else the first
scene. That fills the caches on disk: Pendula's, and the OpenGL driver's cache of shaders. `run.py`
runs it as it installs, and the window runs it in a child process for every other scene.
"""

import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from pendula.cache.entries import entry_name, read_entry, write_entry
from pendula.dynamics.friction.solver import loops_address
from pendula.errors import PendulaError
from pendula.experiment import catalogue
from pendula.experiment.experiment import Experiment
from pendula.files.sources import open_source
from pendula.players.base import Player
from pendula.players.start import prepare_player
from pendula.render.canvas import SystemCanvas
from pendula.render.offscreen import describe_opengl, open_canvas
from pendula.render.painter import Picture
from pendula.render.quality import window_quality
from pendula.threads import Task, giving_way, start_idle_process

MAP_BACKEND = "auto"
MAX_READY = 48  # players in memory, which is one for every scene and a dozen presets
PAUSE = 0.5  # s, between looks for more to do
# The contact solver takes as long to compile as several scenes, and all friction waits for it.
SOURCES_BEFORE_SOLVER = 3
REHEARSED_TIME = 0.2  # s of watching, which is enough for a trail to begin


class ReadyScene(NamedTuple):
    """A scene or preset's `experiment`, and its `player`, which has not played yet."""

    experiment: Experiment
    player: Player

    def player_in(self, theme: str) -> Player:
        """Give the player, in that `theme`."""
        self.player.adopt(self.player.experiment.changed(view={"theme": theme}))
        return self.player


class ScenePreparer:
    """Prepares every scene while the window is in use, without slowing its frames.

    A child process derives and compiles whatever is not on disk yet. A thread then starts a player
    for each scene, and for each preset that was opened lately, and keeps it until it is taken.

    Args:
        is_window_waiting: Says whether the window waits for other work, which then comes first.
    """

    def __init__(self, is_window_waiting: Callable[[], bool]) -> None:
        self._is_window_waiting = is_window_waiting
        self._ready: dict[str, ReadyScene] = {}  # by source, the oldest first
        self._opened = deque[str](maxlen=MAX_READY)  # sources that need a new player
        self._child: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()  # for the child and the ready scenes
        self._task = Task("preparing scenes", self._work)

    def start(self) -> None:
        """Begin the work."""
        self._task.start()

    def stop(self) -> None:
        """End the work, and the child with it."""
        with self._lock:
            self._task.cancel()
            if self._child:
                self._child.kill()

    def take(self, source: str) -> ReadyScene | None:
        """Hand over a scene or preset, `source`, if it is ready. Another is then made ready."""
        self._opened.append(source)
        with self._lock:
            return self._ready.pop(source, None)

    def _work(self) -> None:
        """Make each scene ready once it is on disk, and again once taken. This is the thread."""
        # The window may be waiting for a lock that this thread holds, so it then takes no rest.
        with giving_way(until=self._is_awaited):
            for source in self._prepared(all_sources()):
                if catalogue.is_scene(source):
                    self._make_ready(source)
            while True:
                self._pause()
                while self._opened:
                    self._make_ready(self._opened.popleft())

    def _pause(self) -> None:
        self._task.sleep(PAUSE)
        self._task.check()

    def _make_ready(self, source: str) -> None:
        """Start a player for a source, once the window has nothing else to wait for."""
        while self._is_window_waiting():
            self._pause()
        self._task.check()
        if source in self._ready:
            return
        scene = ready_scene(source)
        if scene is None:
            return
        with self._lock:
            self._ready[source] = scene
            if len(self._ready) > MAX_READY:
                del self._ready[next(iter(self._ready))]

    def _is_awaited(self) -> bool:
        return self._task.is_cancelled or self._is_window_waiting()

    def _prepared(self, sources: Sequence[str]) -> Iterator[str]:
        """Yield the `sources` that are on disk, and then the others as a child prepares them."""
        missing = [source for source in sources if not is_prepared(source)]
        ready = [source for source in sources if source not in missing]
        if not missing:
            yield from ready
            return
        with self._lock:
            self._task.check()
            try:
                self._child = start_idle_process(__name__, missing)
            except OSError:  # each scene is then prepared when it is opened
                return
        with self._child as child:
            yield from ready
            assert child.stdout
            for line in child.stdout:
                if line.strip() in missing:  # a driver may print too
                    yield line.strip()


def all_sources() -> list[str]:
    """List every scene, and then every preset as "scene:preset"."""
    scenes = catalogue.scene_names()
    presets = [f"{scene}:{preset}" for scene in scenes for preset in catalogue.presets(scene)]
    return [*scenes, *presets]


def is_prepared(source: str) -> bool:
    """Say whether a scene or preset, its `source`, was prepared by this version of Pendula."""
    return read_entry(_note_of(source)) is not None


def _note_of(source: str) -> str:
    """Name the empty entry that says that a source was prepared."""
    return entry_name("prepared", source)


def ready_scene(source: str) -> ReadyScene | None:
    """Do what the window does to open a `source`. A map is only compiled, and gives None.

    So does a scene with a fault, which is reported if the scene is opened.
    """
    try:
        experiment = open_source(source)
        player = prepare_player(experiment, MAP_BACKEND)
    except PendulaError:
        return None
    if player is None:
        return None
    player.picture()  # the view leaves some of its work until then
    return ReadyScene(experiment, player)


@cache
def _canvas() -> SystemCanvas:
    """Open a small canvas that draws with the window's shaders, and needs no display."""
    make_canvas = partial(SystemCanvas, window_quality(describe_opengl()), size=(320, 200))
    canvas: SystemCanvas = open_canvas(make_canvas, "egl")
    return canvas


def _compile_shaders(picture: Picture) -> None:
    """Draw a picture, so that Mesa keeps its shaders. In software they take 0.4 s to compile."""
    with suppress(PendulaError):  # there is no OpenGL
        canvas = _canvas()
        canvas.set_current()
        canvas.draw_now(picture)
        canvas.context.finish()


def prepare(source: str) -> None:
    """Put on disk all that opening a `source` needs, and note that it is there."""
    scene = ready_scene(source)
    # Elsewhere a canvas needs an application on the desktop.
    if scene and sys.platform == "linux":
        scene.player.advance(REHEARSED_TIME * scene.player.experiment.run.speed)
        _compile_shaders(scene.player.picture(with_advice=True))
    write_entry(_note_of(source), b"")


def _prepare_arguments() -> None:
    """Be the program. It prints each source that is done, which ends it if its reader has gone."""
    for index, source in enumerate(sys.argv[1:] or catalogue.scene_names()[:1]):
        if index == SOURCES_BEFORE_SOLVER:
            loops_address()
        prepare(source)
        if not is_prepared(source):
            sys.exit("The cache cannot be written.")
        print(source, flush=True)


if __name__ == "__main__":
    _prepare_arguments()
