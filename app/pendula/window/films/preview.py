"""The preview of a film: its keyframes played in the view, at their real speed.

It has a player of its own, in a thread. The session's is only held meanwhile, and is not changed.
"""

import time
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from PyQt6.QtCore import QEvent, QObject, Qt, QTimer
from PyQt6.QtGui import QKeyEvent

from pendula.experiment.experiment import Experiment
from pendula.players.base import Player
from pendula.players.films.player import FilmPlayer
from pendula.players.films.storyboard import Storyboard
from pendula.players.maps.player import POLL_INTERVAL, MapPlayer
from pendula.players.start import start_player
from pendula.progress import Progress
from pendula.render.painter import Picture
from pendula.window.panes.viewport import Viewport
from pendula.window.state.clock import FRAME_MS, LONGEST_FRAME
from pendula.window.widgets.signals import signal

CANCEL_CHECK = 0.1  # s between looks at whether the preview has been stopped
STOP_KEYS = (Qt.Key.Key_Escape, Qt.Key.Key_Space)
STOP_EVENTS = (QEvent.Type.MouseButtonPress, QEvent.Type.Wheel, QEvent.Type.NativeGesture)


class _Frame(NamedTuple):
    """The `picture` for a `time` in the film, in s."""

    time: float
    picture: Picture


class _DraftMapPlayer(MapPlayer):
    """Plays a map as the window does: with drafts, and the last one stretched in between."""

    def seek(self, time: float, progress: Progress) -> None:
        """Go to `time`. Wait, telling `progress`, only until a picture covers the region."""
        self.prepare_for(time)
        self.jump_to(time)
        while not (self._is_covered or self.fault):
            self._repaint()
            _rest(progress)
        if self.fault:
            raise self.fault

    @property
    def _is_covered(self) -> bool:
        """Whether the last picture has all of the region. In a zoom out or a pan, it has not."""
        if not self.painted:
            return False
        spans = zip(self.painted.frame.plan.spans, self.live.plan.spans, strict=True)
        return all(old.low <= new.low and new.high <= old.high for old, new in spans)


class FilmPreview(QObject):
    """Plays a film in the view, until it ends or the user does anything else.

    Args:
        viewport: The view.
        experiment: With the keyframes.
        start: The time in the film at which to begin, in s.

    Attributes:
        length: The film's, in s.
        time: The time in the film that is on show, in s.
        is_paused: Whether that time stands still, as while the film's timeline is dragged.
        moved: Emitted at each new frame.
        ended: Emitted once the view is the session's again.

    Raises:
        InputError: The keyframes make no film.
    """

    moved = signal()
    ended = signal()

    def __init__(self, viewport: Viewport, experiment: Experiment, start: float) -> None:
        super().__init__()
        self._storyboard = Storyboard(experiment)
        self.length = self._storyboard.length
        self.time = min(start, self.length)
        self.is_paused = False
        self._viewport = viewport
        self._session = viewport.session
        self._jump: float | None = None
        self._asked_at: float | None = None  # the real time, unless that frame came by a jump
        self._wanted_times = SimpleQueue[float]()
        self._frames = SimpleQueue[_Frame]()
        self._wanted_times.put(self.time)

        session = self._session
        session.clock.is_held = True
        session.changed.connect(self.stop)
        viewport.stop_gliding()
        viewport.camera_moved.connect(self.stop)
        viewport.widget.installEventFilter(self)
        viewport.widget.setFocus()
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start(FRAME_MS)
        self._task = session.tasks.start(
            "Previewing", self._serve_frames, on_error=self._give_up, on_cancel=self.stop
        )

    def jump_to(self, time: float) -> None:
        """Go on from a `time` in the film, in s."""
        self._jump = min(max(time, 0.0), self.length)

    def stop(self) -> None:
        """Give the view back to the session, unless that has been done."""
        if not self._timer.isActive():
            return
        self._timer.stop()
        self._task.abandon()
        self._session.changed.disconnect(self.stop)
        self._viewport.camera_moved.disconnect(self.stop)
        self._viewport.widget.removeEventFilter(self)
        self._viewport.stand_in = None
        self._viewport.surface.update()
        self._session.clock.is_held = False
        self._session.clock.wake()
        self.ended.emit()

    def _give_up(self, reason: str) -> None:
        self.stop()
        self._session.refuse(reason)

    def eventFilter(self, _watched: QObject | None, event: QEvent | None) -> bool:
        """Stop at an `event` of the view that would act on the scene which the preview hides."""
        if event is None:
            return False
        is_stop_key = isinstance(event, QKeyEvent) and event.key() in STOP_KEYS
        if is_stop_key and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()  # so that it comes again as a key, and no menu takes it
            return True
        if event.type() in STOP_EVENTS or (is_stop_key and event.type() == QEvent.Type.KeyPress):
            self.stop()
            return True
        return False

    def _tick(self) -> None:
        """Show a frame if one is ready, and then ask for the next."""
        if self._frames.empty():
            return
        frame = self._frames.get()
        self.time = frame.time
        self._viewport.stand_in = lambda: frame.picture
        self._viewport.surface.update()
        self.moved.emit()

        now = time.perf_counter()
        elapsed = 0.0 if self._asked_at is None or self.is_paused else now - self._asked_at
        self._asked_at = now
        later = frame.time + min(elapsed, LONGEST_FRAME)
        if self._jump is not None:
            self._wanted_times.put(self._jump)
            self._jump = None
            self._asked_at = None
        elif later > self.length and self._storyboard.loops:
            self._wanted_times.put(later % self.length)
        elif frame.time < self.length or self.is_paused or not elapsed:
            self._wanted_times.put(min(later, self.length))
        else:
            self.stop()

    def _serve_frames(self, progress: Progress) -> None:
        """In the thread, make the frame for each time that is wanted, until `progress` raises."""
        backend = self._session.loader.map_backend

        def open_player(experiment: Experiment) -> Player:
            if experiment.view.show == "map":
                return _DraftMapPlayer(experiment, backend)
            return start_player(experiment, backend)

        with closing(FilmPlayer(self._storyboard, open_player)) as film:
            while True:
                progress(0)
                with suppress(Empty):
                    wanted = self._wanted_times.get(timeout=CANCEL_CHECK)
                    film.seek(wanted, progress)
                    self._frames.put(_Frame(wanted, film.picture()))


def _rest(progress: Progress) -> None:
    progress(0)
    time.sleep(POLL_INTERVAL)
