"""The timer that advances the player, and the commands that pause, step and rewind it."""

import math
import time

from PyQt6.QtCore import QObject, Qt, QTimer

from pendula.players.base import Player
from pendula.players.trajectory.player import MotionPlayer
from pendula.window.state.loading import PlayerLoader
from pendula.window.state.tasks import TaskRunner
from pendula.window.widgets.signals import signal

FRAME_MS = 16
IDLE_MS = 200
STAY_AWAKE = 1.0  # s after the last sign of movement
LONGEST_FRAME = 0.25  # s. After a longer stall, such as a dialog, time does not leap.
STALLED_AFTER = 0.4  # s without a tick
MOTION_STEP = 0.01  # s times the tempo, for one Step with an adaptive method
MAP_STEP = 0.1  # s times the tempo


class FrameClock(QObject):
    """Advances the player once a frame, and ticks slowly while nothing moves.

    Attributes:
        playing: False if it is paused. Use `set_playing`, unless `changed` is about to follow
            anyway. A finished map is not paused, so that a motion that follows it plays.
        is_held: While an export is drawn or a film is previewed, time stands and nothing ticks.
        stop_at: The simulated time at which to pause, if any.
        seconds_shown: The real seconds that have passed in frames, without holds and long stalls.
        ticked: Emitted when a frame is due.
        changed: Emitted on play and pause, and when the timeline crosses a change of a value, or
            reaches or leaves a map's end.
        faulted: Emitted when the player cannot go on.
    """

    ticked = signal()
    changed = signal()
    faulted = signal()

    def __init__(self, loader: PlayerLoader, tasks: TaskRunner) -> None:
        super().__init__()
        self.playing = True
        self.is_held = False
        self.stop_at: float | None = None
        self.seconds_shown = 0.0
        self._loader = loader
        self._tasks = tasks
        self._jump_to: float | None = None  # the simulated time to go to at the next frame
        self._last_stamp = object()
        self._last_frame_at = time.perf_counter()
        self._woken_at = time.perf_counter()
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start(FRAME_MS)
        loader.replaced.connect(self._begin_new_player)

    @property
    def is_running(self) -> bool:
        """Whether time passes: it is not paused, nor at the end of a map or a run."""
        player = self._loader.player
        return self.playing and not (player and player.is_at_end)

    @property
    def is_stalled(self) -> bool:
        """Whether the window's thread is stuck, as on a lock. Other threads may ask."""
        return time.perf_counter() - self._last_frame_at > STALLED_AFTER

    def set_playing(self, playing: bool) -> None:
        """Play if `playing`, and else pause. Playing forgets a stop that has been passed."""
        self.playing = playing
        player = self._loader.player
        if playing and player and self.stop_at is not None and player.time >= self.stop_at:
            self.stop_at = None
        self.changed.emit()

    def toggle(self) -> None:
        """Pause if time is passing, and otherwise play. From the end, that begins again."""
        player = self._loader.player
        if player and player.is_at_end:
            self.go_to(0.0)
        self.set_playing(not self.is_running)

    def step(self, direction: int = 1) -> None:
        """Pause, and take one step in that `direction`, 1 or -1.

        It goes to a multiple of the step's size. For a motion that is `dt`, or a fixed time for an
        adaptive method. The tempo is the simulated seconds that stand for an everyday one.
        """
        self.set_playing(False)
        loader = self._loader
        player = loader.player
        if player is None:
            return
        if loader.motion:
            run = loader.experiment.run
            size = MOTION_STEP * loader.tempo if run.method.is_adaptive else run.dt
        else:
            map_steps = max(1, round(MAP_STEP * loader.tempo / player.time_step))
            size = map_steps * player.time_step
        count = round(player.time / size) + direction
        # Not count * size: 35 / 100 is the round 0.35, which 35 * 0.01 just misses.
        self.go_to(count / (1 / size))

    def go_to(self, moment: float) -> None:
        """Go to the simulated time `moment` at the next frame, so a drag costs one jump a frame."""
        self._jump_to = max(0.0, moment)
        self.wake()

    def play_until(self, moment: float) -> None:
        """Stop at the simulated time `moment`: at once if it has been played, or by playing on.

        All of a map's times count as played.
        """
        motion = self._loader.motion
        self.stop_at = moment if motion else None
        was_played = motion is None or moment <= motion.playback.furthest
        if was_played:
            self.go_to(moment)
        self.set_playing(not was_played)

    def wake(self) -> None:
        """Tick at the full rate, because something is about to move."""
        self._woken_at = time.perf_counter()
        if self._timer.interval() != FRAME_MS:
            self._last_frame_at = self._woken_at  # or Play would begin with a leap
            self._timer.setInterval(FRAME_MS)

    def stop(self) -> None:
        """Stop ticking for good."""
        self._timer.stop()

    def _begin_new_player(self) -> None:
        """Forget any jump that was meant for the old player, and count time from now."""
        self._jump_to = None
        self._last_frame_at = time.perf_counter()

    def _tick(self) -> None:
        """Bring the player up to the present, and announce a frame, unless an export holds time."""
        now = time.perf_counter()
        elapsed = min(now - self._last_frame_at, LONGEST_FRAME)
        self._last_frame_at = now
        if self.is_held:
            return
        self.seconds_shown += elapsed
        player = self._loader.player
        if player:
            before = self._loader.experiment
            was_running = self.is_running
            self._move(player, elapsed)
            has_passed_an_edit = self._loader.experiment is not before
            if has_passed_an_edit or self.is_running != was_running:
                self.changed.emit()
            self._choose_rate(player)
        self.ticked.emit()

    def _move(self, player: Player, elapsed: float) -> None:
        """Make the jump that was asked for, or else play for `elapsed` real seconds."""
        loader = self._loader
        motion = loader.motion
        jump_to = self._jump_to
        self._jump_to = None
        if motion and jump_to is not None:
            self._jump(motion, jump_to)
        elif jump_to is not None:
            player.jump_to(jump_to)
        elif self.playing:
            self._play(player, elapsed * loader.experiment.run.speed)

    def _jump(self, motion: MotionPlayer, moment: float) -> None:
        """Go to the simulated time `moment`, by playing on if it is just ahead.

        Just ahead is within one tempo: the simulated seconds that stand for an everyday one. Any
        other time is replayed from a checkpoint.
        """
        tempo = self._loader.tempo
        if motion.time <= moment <= motion.time + tempo:
            motion.play_to(moment)
        else:
            motion.jump_to(moment)

    def _play(self, player: Player, seconds: float) -> None:
        """Let so many simulated seconds pass, and pause if that reaches `stop_at`."""
        stop = math.inf
        if self.stop_at is not None and self.stop_at > player.time:
            stop = self.stop_at
        player.advance(seconds, stop)
        # A map moves in whole steps, so it may end just under one step short of the stop.
        if player.time >= stop - 0.999 * player.time_step:
            self.stop_at = None
            self.set_playing(False)
        elif player.fault and not self._loader.is_loading:
            self.faulted.emit()

    def _choose_rate(self, player: Player) -> None:
        """Tick slowly while nothing moves, so that an idle window costs next to nothing."""
        stamp = player.picture_key()
        has_moved = stamp != self._last_stamp
        self._last_stamp = stamp
        if has_moved or self._tasks.running or player.activity():
            self.wake()
        elif time.perf_counter() - self._woken_at > STAY_AWAKE:
            self._timer.setInterval(IDLE_MS)
