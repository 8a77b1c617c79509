"""What the window is doing: the document, the player of its experiment, and the clock."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

from PyQt6.QtCore import QObject, Qt, QTimer

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.maps.live import LivePicture
from pendula.players.base import Player
from pendula.players.maps.player import MapPlayer
from pendula.players.start import start_player
from pendula.players.trajectory.player import MotionPlayer
from pendula.progress import Progress
from pendula.simulation.faults import ControllerFailed
from pendula.simulation.run import Run, compile_method
from pendula.views.camera import Camera
from pendula.window.state.document import Document
from pendula.window.state.history import History
from pendula.window.state.tasks import Task, Tasks
from pendula.window.widgets.signals import signal

FRAME_MS, IDLE_MS = 16, 200
STAY_AWAKE = 1.0  # s after the last sign of movement
LONGEST_FRAME = 0.25  # s. After a longer stall, such as a dialog, time does not leap.
ONE_EDIT = 0.7  # s within which changes to one field are undone together
MOST_DOCUMENTS = 20  # that undo can go back through
FAR_MORE = 10  # times the energy of the start

Starter = Callable[[Progress], Player]


class Session(QObject):
    changed = signal()  # the experiment
    ticked = signal()  # a frame is due
    refused = signal(field=str, reason=str)  # a field as "table.name", or "", and why
    stopped = signal(text=str)  # the run cannot go on
    doubted = signal(text=str)  # it goes on, but a restart may be better
    told = signal(text=str)  # news for the status bar

    def __init__(self, experiment: Experiment) -> None:
        super().__init__()
        # These three differ only while one is loaded, or after one that has a draft could not be.
        self.document = Document(experiment)  # the one that is edited and saved
        self._requested = self.document  # the one whose experiment is being loaded or played
        self._played = self.document  # the player's
        self.trail = History[Document](MOST_DOCUMENTS)
        self.player: Player | None = None
        self.camera: Camera | None = None  # None until the user moves it
        self.playing, self.map_backend = True, "gpu"
        self.is_held = False  # time stands still while a screenshot or a film is drawn
        self.is_sliding = False  # while a slider is dragged, and a map stays at its full Time
        self.is_presenting = False  # on a projector: no controls, and bolder lines
        self.instrument = "none"  # the tab that is open beside the view, as [view] names it
        self.stop_at: float | None = None
        self.tasks, self.random = Tasks(), Random()
        self._loading: Task | None = None
        self._opened: Callable[[], None] | None = (
            None  # to be called once the requested document plays
        )
        self._last_edit, self._last_frame = ("", 0.0), time.perf_counter()
        self._jump: float | None = None
        self._steering = 0
        self._compiled = deque[tuple[object, str]](maxlen=64)  # systems, each with a method
        self._last_map: LivePicture | None = None
        self._stamp, self._woken = object(), time.perf_counter()
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start(FRAME_MS)
        self.changed.connect(self._note_experiment)
        self.changed.connect(self.wake)

    @property
    def experiment(self) -> Experiment:
        """The player's, or the one being loaded."""
        return (
            self.player.experiment
            if self.player and not self._loading
            else self._requested.experiment
        )

    def _note_experiment(self) -> None:
        self._requested.experiment = self.experiment

    @property
    def is_document_running(self) -> bool:
        """Whether `experiment` is that of `document`."""
        return self._requested is self.document

    @property
    def tempo(self) -> float:
        """The simulated seconds that stand for one ordinary second: 1 for everyday systems, 1e-13 for a molecule."""
        return self.player.experiment.tempo if self.player else 1.0

    @property
    def motion(self) -> MotionPlayer | None:
        return self.player if isinstance(self.player, MotionPlayer) else None

    @property
    def is_loading(self) -> bool:
        return self._loading is not None

    @property
    def activity(self) -> tuple[str, float] | None:
        """What is going on in the background, and the share that is done."""
        if running := self.tasks.running:
            return running[-1].title, running[-1].share
        return self.player.activity() if self.player else None

    def open(
        self,
        document: Document,
        opened: Callable[[], None] | None = None,
        field: str = "",
        playing: bool = True,
        start: Starter | None = None,
    ) -> None:
        """Another scene, preset or file, from its own start and with its own camera. `start` may have it ready."""
        if self.player:
            self.trail.remember(self.document)
        self.playing, self.stop_at = playing, None
        self._turn_to(document, opened)
        self._load(document.experiment, False, field, start=start)

    def revise(self, experiment: Experiment, field: str = "", keep_camera: bool = False) -> None:
        """Run what a new text of the document describes, from its start."""
        self.document.history.remember(self.document.experiment)
        self._last_edit, self.stop_at = ("", 0.0), None
        if not self.is_document_running:
            self._turn_to(self.document)
        self._load(experiment, keep_camera, field)

    def _turn_to(self, document: Document, opened: Callable[[], None] | None = None) -> None:
        self.document = self._requested = document
        self._opened, self._last_edit = opened, ("", 0.0)

    def play(self, experiment: Experiment) -> None:
        """Play an experiment that an instrument offers, such as a normal mode, from its start."""
        if (
            experiment.origin is not self.experiment.origin
        ):  # it was offered for one that has since been left
            return
        self._remember("", self.experiment)
        self.playing, self.stop_at, was_motion = True, None, self.experiment.view.show == "motion"
        self._load(replace(experiment.showing("motion"), snapshot=None), keep_camera=was_motion)

    def steer(self, direction: int) -> None:
        """Push on the first input, one way or the other, or let go. It is not an edit to be undone."""
        self._steering = direction
        if self.motion and not self._loading and self.experiment.loop:
            self._switch_to(self._steered(self.experiment))
            self.changed.emit()

    def _steered(self, experiment: Experiment) -> Experiment:
        """With the push that the arrow keys give now. After a rewind, the experiment holds an older one."""
        if not experiment.loop or not (self._steering or experiment.values["hand"]):
            return experiment
        push = self._steering and experiment.loop.push(
            experiment.values, experiment.declared["hand"]
        )
        return experiment.changed({"hand": self._steering * push})

    def edit(self, table: str, name: str, value: object) -> None:
        try:
            self.apply(
                self._steered(self.experiment).changed(**{table: {name: value}}), f"{table}.{name}"
            )
        except InputError as error:
            self.refused.emit(f"{table}.{name}", str(error))

    def apply(self, experiment: Experiment, field: str = "") -> None:
        """Change the running player if it allows that, and else start a new one. Raises InputError."""
        before = self.experiment
        if (
            experiment.origin is not before.origin
        ):  # no edit of this one, so it must never reach this one's file
            if not self._loading:
                self.open(Document(experiment), playing=self.playing)
            return
        method = experiment.system, experiment.run.integrator
        if (
            self.motion
            and experiment.run.integrator != before.run.integrator
            and method not in self._compiled
        ):
            return self._compile_method(experiment, field)
        self._switch_to(experiment, field)
        if experiment != before:
            self._remember(field, before)
            self.changed.emit()

    def amend(self, experiment: Experiment) -> None:
        """Complete the last edit, with which this is undone."""
        if experiment.origin is self.experiment.origin:
            self._switch_to(experiment)
            self.changed.emit()

    def _compile_method(self, experiment: Experiment, field: str) -> None:
        """The run goes on meanwhile, and then changes over."""

        def change_over(_: object) -> None:
            self._compiled.append((experiment.system, experiment.run.integrator))
            if self.experiment.system is experiment.system:
                self.apply(self.experiment.changed(run=experiment.run.stepping), field)

        self.tasks.start("Compiling", lambda progress: compile_method(experiment), change_over)

    def _switch_to(self, experiment: Experiment, field: str = "") -> None:
        if experiment.view.flat != self.experiment.view.flat:
            self.camera, experiment = (
                None,
                experiment.changed(view={"camera": None, "pan": (0, 0, 0)}),
            )
        end = None
        if self.is_sliding and isinstance(self.player, MapPlayer):
            self.player.skip_to_end()
            end = Snapshot(experiment.map.time, {})
        if not (self.player and not self._loading and self.player.adopt(experiment)):
            same = [(each.scene, each.view.show) for each in (experiment, self.experiment)]
            motion = self.motion if self._played is self._requested else None
            present, known = (
                (motion.present_for(experiment), self._last_map) if motion else (None, None)
            )
            moment = motion.time_for(experiment) if motion else 0.0
            experiment = replace(experiment, snapshot=end)
            start = partial(
                start_player,
                experiment,
                self.map_backend,
                present=present,
                known=known,
                time=moment,
            )
            self._load(experiment, same[0] == same[1], field, has_past=bool(present), start=start)

    def restart(self) -> None:
        self._load(replace(self._steered(self.experiment), snapshot=None), keep_camera=True)

    def restart_at_random(self) -> None:
        self.playing = True
        self.apply(self._steered(self.experiment).at_random(self.random))

    def _remember(self, field: str, before: Experiment) -> None:
        now = time.perf_counter()
        last_field, then = self._last_edit
        if not (field and field == last_field and now - then < ONE_EDIT):
            self._requested.history.remember(before)
        self.trail.redos.clear()
        self._last_edit = field, math.inf if self.is_sliding else now

    def set_sliding(self, is_sliding: bool) -> None:
        """A slider's drag is undone as one edit, even if it pauses."""
        if self.is_sliding and not is_sliding:
            self._last_edit = self._last_edit[0], time.perf_counter()
        self.is_sliding = is_sliding

    def step_edits(self, direction: int) -> None:
        """Undo with -1, and redo with 1."""
        self._switch_to(self._requested.history.step(direction, self.experiment))
        self._last_edit = "", 0.0
        self.changed.emit()

    def step_documents(self, direction: int) -> None:
        """To the one that was open before or after, as it was left."""
        self._turn_to(self.trail.step(direction, self.document))
        experiment = self.document.experiment
        self._load(
            experiment,
            False,
            start=partial(start_player, experiment, self.map_backend, known=self._last_map),
        )

    def map_back(self) -> None:
        """To the latest region that differs from this one, leaving other edits as they are."""
        here, undos = self.experiment.map.axes, self._requested.history.undos
        for index, earlier in reversed(list(enumerate(undos))):
            region = earlier.map.axes
            if earlier.scene is not self.experiment.scene:
                return
            if region != here:
                undos[index:] = [self.experiment.changed(map=region)]
                return self.step_edits(-1)

    def map_whole(self) -> None:
        self.apply(self.experiment.whole_map())

    def set_map_backend(self, backend: str) -> None:
        self.map_backend = backend
        self._load(self.moment_of(self._requested), keep_camera=True)

    def _load(
        self,
        experiment: Experiment,
        keep_camera: bool,
        field: str = "",
        has_past: bool = False,
        start: Starter | None = None,
    ) -> None:
        """The old player goes on until the new one is ready, and stays if that fails."""
        if self._loading:
            self._loading.is_cancelled = True
        start = start or partial(start_player, experiment, self.map_backend)

        def ready(player: Player) -> None:
            if isinstance(self.player, MapPlayer):
                self._last_map = self.player.live.frame
            if self.player:
                self.player.close()
            self.player, self._loading, self._jump = player, None, None
            if not (keep_camera and self._played is self._requested):
                self.camera = None
            self._last_frame = time.perf_counter()
            self._played = self._requested
            self._played.started(experiment, player.experiment)
            opened, self._opened = self._opened, None
            if opened:
                opened()
            self.changed.emit()
            if has_past:
                self._check_energy()

        def give_up(reason: str = "") -> None:
            self._loading = None
            if self.player:
                self.player.let_go()
                self._return_to_played()
            self.changed.emit()
            if reason:
                self.refused.emit(field, reason)

        self._requested.experiment = experiment
        self._loading = self.tasks.start(
            "Compiling",
            start,
            ready,
            give_up,
            unwanted=lambda player: player.close(),
            cancelled=give_up,
        )
        self.changed.emit()

    def _return_to_played(self) -> None:
        """After a load that failed or was cancelled. A document that holds a draft stays in the editor."""
        if self.is_document_running and not self.document.draft:
            self.document = self._played
            self.trail.forget(self._played)
        self._requested, self._opened = self._played, None
        undos = self._played.history.undos
        if undos and undos[-1] is self.experiment:
            undos.pop()

    def _check_energy(self) -> None:
        """A run that goes on under new equations may bring along the speed of a fall into a well that is gone."""
        if not (motion := self.motion) or "energy" not in (now := motion.playback.now):
            return
        with suppress(InputError):  # these equations may have no meaning at the start
            fresh = Run(replace(self.experiment, snapshot=None)).now()["energy"]
            if abs(now["energy"] - fresh) > FAR_MORE * max(
                abs(fresh), self.experiment.scales.energy
            ):
                self.doubted.emit(
                    f"The run went on from where it was, with {now['energy']:.3g} J. Its start has {fresh:.3g} J."
                )

    def saved(self) -> Experiment:
        """What is on show, with the present camera, state and instrument, as a picture stores it."""
        experiment = self.player.saved(self.camera) if self.player else self.experiment
        return experiment.changed(view={"paused": not self.playing, "instrument": self.instrument})

    def moment_of(self, document: Document) -> Experiment:
        """The same for a document. One that is not playing has only the camera and the state that it came with."""
        is_playing = (
            self.player
            and document is self._played
            and not (self._loading and document is self._requested)
        )
        return self.saved() if is_playing else document.experiment

    def write(
        self, path: Path, work: Callable[[Progress], None], notices: Sequence[str] = ()
    ) -> None:
        """Export a file in the background."""
        news = ". ".join([f"Saved {path}", *notices])
        self.tasks.start("Saving", work, lambda _: self.told.emit(news)).output = path

    def set_playing(self, playing: bool) -> None:
        self.playing = playing
        if (
            playing
            and self.player
            and self.stop_at is not None
            and self.player.time >= self.stop_at
        ):
            self.stop_at = None
        self.changed.emit()

    def step(self, direction: int = 1) -> None:
        """By one step of a fixed-step method, or else by 0.01 s times the tempo."""
        self.set_playing(False)
        run = self.experiment.run
        size = 0.01 * self.tempo if run.method.is_adaptive else run.dt
        if self.motion:
            self.go_to((round(self.motion.time / size) + direction) / (1 / size))
        elif self.player and direction > 0:
            self.player.advance(0.1 * self.tempo)

    def go_to(self, moment: float) -> None:
        """Done at the next frame, so that a fast scrub costs one jump a frame."""
        self._jump = max(0.0, moment)
        self.wake()

    def play_until(self, moment: float) -> None:
        """Stop at this time: by playing on to it, or at once if it has been played."""
        self.stop_at = moment
        played = self.motion is not None and moment <= self.motion.playback.furthest
        if played:
            self.go_to(moment)
        self.set_playing(not played)

    def wake(self) -> None:
        """Something is about to move, so tick at the full rate."""
        self._woken = time.perf_counter()
        if self._timer.interval() != FRAME_MS:
            self._last_frame = self._woken  # or Play would begin with a leap
            self._timer.setInterval(FRAME_MS)

    def _pace(self, player: Player) -> None:
        """Tick slowly while nothing moves, so that an idle window costs next to nothing."""
        before, self._stamp = self._stamp, player.stamp()
        if self._stamp != before or self.activity:
            self.wake()
        elif time.perf_counter() - self._woken > STAY_AWAKE:
            self._timer.setInterval(IDLE_MS)

    def _tick(self) -> None:
        now, player, motion = time.perf_counter(), self.player, self.motion
        elapsed, self._last_frame = min(now - self._last_frame, LONGEST_FRAME), now
        if self.is_held:
            return
        if player is None:
            self.ticked.emit()
            return
        before, jump, self._jump = self.experiment, self._jump, None
        if motion and jump is not None:
            if motion.time <= jump <= motion.time + self.tempo:
                motion.advance(self.tempo, jump)
            else:
                motion.jump_to(jump)
        elif self.playing and (motion or not self.is_sliding):
            self._play(player, elapsed * self.experiment.run.speed)
        if self.experiment is not before:  # the timeline crossed a change
            self.changed.emit()
        self._pace(player)
        self.ticked.emit()

    def _play(self, player: Player, seconds: float) -> None:
        stop = (
            self.stop_at
            if self.stop_at is not None and self.stop_at > player.time
            else float("inf")
        )
        player.advance(seconds, stop)
        if player.time >= stop - 0.999 * player.grain:
            self.stop_at = None
            self.set_playing(False)
        elif player.fault and not self._loading:
            is_controller = isinstance(player.fault, ControllerFailed)
            if self.motion and self.experiment.run.on_divergence == "restart" and not is_controller:
                self.restart_at_random()
            else:
                self.set_playing(False)
                self.stopped.emit(str(player.fault))

    def close(self) -> None:
        self._timer.stop()
        self.blockSignals(True)  # those who listen are about to go
        for task in self.tasks.running:
            task.is_cancelled = True
        if self.player:
            self.player.close()
