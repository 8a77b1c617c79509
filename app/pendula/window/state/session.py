"""What the window is doing, and the one way in which its experiment is changed."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from PyQt6.QtCore import QObject

from pendula.errors import InputError
from pendula.experiment.counts import is_same_family
from pendula.experiment.experiment import Experiment
from pendula.model.values import Values
from pendula.players.base import Player
from pendula.players.trajectory.player import MotionPlayer
from pendula.progress import Progress
from pendula.simulation.faults import ControllerFailed
from pendula.simulation.run import compile_method
from pendula.window.state.clock import FrameClock
from pendula.window.state.document import Document
from pendula.window.state.history import EditHistory
from pendula.window.state.loading import PlayerLoader, PlayerStarter
from pendula.window.state.tasks import ProgressTask, TaskRunner
from pendula.window.widgets.signals import signal
from pendula.window.widgets.wording import in_window_words


class Session(QObject):
    """The experiment in the window. Panes read it here, and ask here for changes to it.

    Attributes:
        tasks: Runs slow work in threads.
        loader: Owns the player and the camera, and starts new players.
        clock: Plays, pauses, steps and rewinds.
        history: Undoes and redoes.
        is_presenting: Whether the window is on a projector, with no controls and bolder lines.
        instrument: The tab that is open beside the view, as [view] names it, or "none".
        changed: Emitted when the experiment, the player, or play and pause have changed.
        refused: Emitted with a field, as "table.name" or "", and why its input was refused.
        stopped: Emitted with the reason why the run cannot go on.
        told: Emitted with news for the status bar.
    """

    changed = signal()
    refused = signal(field=str, reason=str)
    stopped = signal(text=str)
    told = signal(text=str)

    def __init__(self, experiment: Experiment) -> None:
        super().__init__()
        self.tasks = TaskRunner()
        self.loader = PlayerLoader(Document(experiment), self.tasks)
        self.clock = FrameClock(self.loader, self.tasks)
        self.history = EditHistory(self.loader)
        self.is_presenting = False
        self.instrument = "none"
        self._random = Random()
        self._push_direction = 0  # of the arrow keys that are held
        self._compiled = deque[tuple[object, str]](maxlen=64)  # pairs of (system, integrator)
        self._wanted_counts: dict[str, object] = {}  # as asked for, until they have been read
        self._recount: ProgressTask | None = None

        for part in (self.loader, self.clock, self.history):
            part.changed.connect(self.changed)
        self.loader.refused.connect(self.refused)
        self.clock.faulted.connect(self._handle_fault)
        self.changed.connect(self.loader.update_document)
        self.changed.connect(self.clock.wake)

    @property
    def experiment(self) -> Experiment:
        """The experiment that is being loaded, or else the player's."""
        return self.loader.experiment

    @property
    def document(self) -> Document:
        """The document that is edited and saved."""
        return self.loader.document

    @property
    def player(self) -> Player | None:
        """What plays the motion or the map. None until the first has loaded."""
        return self.loader.player

    @property
    def motion(self) -> MotionPlayer | None:
        """The player, if it plays a motion and not a map."""
        return self.loader.motion

    @property
    def is_loading(self) -> bool:
        """Whether a new player is being started."""
        return self.loader.is_loading

    def open(
        self,
        document: Document,
        on_opened: Callable[[], None] | None = None,
        field: str = "",
        playing: bool = True,
        start: PlayerStarter | None = None,
    ) -> None:
        """Turn to another scene, preset or file, from its own start and with its own camera.

        Args:
            document: What to open.
            on_opened: Called once it plays.
            field: The field to which any error is reported.
            playing: False to open it paused.
            start: Makes its player, if one was prepared ahead.
        """
        if self.player:
            self.history.documents.remember(self.document)
        self.history.end_edit()
        self.clock.playing = playing
        self.clock.stop_at = None
        self.loader.request(document, on_opened)
        self.loader.load(document.experiment, keep_camera=False, field=field, start=start)

    def revise(self, experiment: Experiment, field: str = "", keep_camera: bool = False) -> None:
        """Run what a new text of the open document describes, from its start.

        Args:
            experiment: What that text describes.
            field: The field to which any error is reported.
            keep_camera: Whether the user's camera stays.
        """
        self.document.history.remember(self.document.experiment)
        self.history.end_edit()
        self.clock.stop_at = None
        if not self.loader.is_document_requested:
            self.loader.request(self.document)
        self.loader.load(experiment, keep_camera, field)

    def play(self, experiment: Experiment) -> None:
        """Play an `experiment` that an instrument offers, such as a normal mode, from its start."""
        # All edits of one document's text share its `origin`.
        if experiment.origin is not self.experiment.origin:
            return  # it was offered for a document that has since been left
        was_motion = self.experiment.view.show == "motion"
        self.history.remember(self.experiment)
        self.clock.playing = True
        self.clock.stop_at = None
        from_start = replace(experiment.showing("motion"), snapshot=None)
        self.loader.load(from_start, keep_camera=was_motion)

    def edit(self, table: str, name: str, value: object) -> None:
        """Change one value or setting, or emit `refused`.

        Args:
            table: Its table in an experiment file, such as "values" or "view".
            name: Its name there.
            value: The new value, or text as a user types it.
        """
        if table == "values" and name in self.experiment.scene.counts:
            self._wanted_counts[name] = value
            self._read_counts(f"values.{name}")
        else:
            self._edit_now(table, {name: value}, f"{table}.{name}")

    def _edit_now(self, table: str, changes: Values, field: str) -> None:
        try:
            # A rewind may have brought back an old push by hand, so take the arrow keys' own.
            experiment = _with_push(self.experiment, self._push_direction)
            self.apply(experiment.changed(**{table: changes}), field)
        except InputError as error:
            self.refuse(error, field)

    def _read_counts(self, field: str) -> None:
        """Read the system at the wanted counts in a thread, since a large one takes a while.

        One is read at a time. Of the counts that a slider passes meanwhile, only the last is read.
        """
        if self._recount in self.tasks.running:
            return
        before = self.experiment
        counts = dict(self._wanted_counts)

        def finish(reason: str = "") -> None:
            """Apply the counts, whose scene is now kept, to the experiment with any later edits."""
            if not is_same_family(before.scene, self.experiment.scene):
                self._wanted_counts.clear()
            elif counts != self._wanted_counts:
                self._read_counts(field)
            else:
                self._wanted_counts.clear()
                if reason:
                    self.refuse(reason, field)
                else:
                    self._edit_now("values", counts, field)

        self._recount = self.tasks.start(
            "Reading",
            lambda _: before.changed(counts),
            on_done=lambda _: finish(),
            on_error=finish,
            on_cancel=self._wanted_counts.clear,
        )

    def apply(self, experiment: Experiment, field: str = "") -> None:
        """Make an edit that can be undone. It takes effect in flight, if the player allows that.

        Args:
            experiment: The edited experiment.
            field: The field that was edited, as "table.name", if any.

        Raises:
            InputError: The player refuses the change.
        """
        before = self.experiment
        # All edits of one document's text share its `origin`.
        if experiment.origin is not before.origin:
            # It is no edit of this document, so it must never reach this document's file.
            if not self.is_loading:
                document = Document(experiment)
                if self.document.has_unsaved_keyframes:  # which come along, and are still unsaved
                    document.saved = replace(experiment, keyframes=())
                self.open(document, playing=self.clock.playing)
            return
        integrator = experiment.run.integrator
        has_new_method = self.motion is not None and integrator != before.run.integrator
        if has_new_method and (experiment.system, integrator) not in self._compiled:
            self._compile_then_apply(experiment, field)
            return
        self.loader.switch_to(experiment, field)
        if experiment != before:
            self.history.remember(before, field)
            self.changed.emit()

    def _compile_then_apply(self, experiment: Experiment, field: str) -> None:
        """Compile an experiment's new integrator while the run goes on, and then change over."""

        def change_over(_: object) -> None:
            """Note that it is compiled, and apply only its stepping, so that later edits stay."""
            self._compiled.append((experiment.system, experiment.run.integrator))
            if self.experiment.system is experiment.system:
                self.apply(self.experiment.changed(run=experiment.run.stepping), field)

        self.tasks.start("Compiling", lambda _: compile_method(experiment), change_over)

    def amend(self, experiment: Experiment) -> None:
        """Change to `experiment` as part of the last edit, so that both are undone together."""
        if experiment.origin is self.experiment.origin:
            self.loader.switch_to(experiment)
            self.changed.emit()

    def steer(self, direction: int) -> None:
        """Push on the first input in that `direction`, -1 or 1, or let go with 0. It is no edit."""
        self._push_direction = direction
        # Only a system with inputs has a control `loop`.
        if self.motion and not self.is_loading and self.experiment.loop:
            self.loader.switch_to(_with_push(self.experiment, direction))
            self.changed.emit()

    def restart(self) -> None:
        """Go back to the start, with the values as they are now."""
        if self.player and not self.motion and not self.is_loading:  # a map only rewinds
            self.clock.go_to(0.0)
            return
        experiment = _with_push(self.experiment, self._push_direction)
        self.loader.load(replace(experiment, snapshot=None), keep_camera=True)

    def restart_at_random(self) -> None:
        """Play from a random start."""
        self.clock.playing = True
        experiment = _with_push(self.experiment, self._push_direction)
        self.apply(experiment.with_random_coordinates(self._random))

    def _handle_fault(self) -> None:
        """Pause a run that cannot go on, or restart it at random if the experiment says so."""
        assert self.player
        fault = self.player.fault
        restarts = self.motion is not None and self.experiment.run.on_divergence == "restart"
        if restarts and not isinstance(fault, ControllerFailed):
            self.restart_at_random()
        else:
            self.clock.set_playing(False)
            self.stopped.emit(in_window_words(fault))

    def set_map_backend(self, backend: str) -> None:
        """Compute the map again on that `backend`: "auto", "gpu" or "cpu"."""
        self.loader.map_backend = backend
        self.loader.load(self.as_left(self.loader.requested), keep_camera=True)

    def as_shown(self) -> Experiment:
        """Give the experiment with the present state, camera and instrument, as files store it."""
        experiment = self.experiment
        if self.player:
            experiment = self.player.saved(self.loader.camera)
        view = {"paused": not self.clock.playing, "instrument": self.instrument}
        return experiment.changed(view=view)

    def as_left(self, document: Document) -> Experiment:
        """Give the experiment of `document`: `as_shown` if it is playing, and else as it came."""
        if self.loader.is_playing(document):
            return self.as_shown()
        return document.experiment

    def export(
        self, path: Path, write: Callable[[Progress], None], notices: Sequence[str] = ()
    ) -> None:
        """Write a file in the background, and then say so.

        Args:
            path: The file.
            write: Writes it.
            notices: What else to say.
        """
        self.tasks.start(
            "Saving", write, lambda _: self.tell(f"Saved {path}", *notices), output=path
        )

    def tell(self, *sentences: Exception | str) -> None:
        """Put `sentences` in the status bar, in the window's words, with full stops between."""
        self.told.emit(". ".join(in_window_words(sentence) for sentence in sentences))

    def refuse(self, reason: Exception | str, field: str = "") -> None:
        """Show a `reason` beside the `field` ("table.name") that it is about, or above the view."""
        self.refused.emit(field, in_window_words(reason))

    def close(self) -> None:
        """Stop the clock, the tasks and the player."""
        self.clock.stop()
        self.blockSignals(True)  # those who listen are about to go
        for task in self.tasks.running:
            task.abandon()
        if self.player:
            self.player.close()


def _with_push(experiment: Experiment, direction: int) -> Experiment:
    """Set the value "hand", which the arrow keys add to the first input, to what they give now.

    After a rewind, the experiment holds an older push. A system without inputs has no control
    `loop`, and is left alone.

    Args:
        experiment: What to set it in.
        direction: -1 or 1 for the key that is held, or 0 for none.
    """
    if not experiment.loop:
        return experiment
    if direction:
        strength = experiment.loop.arrow_key_input(experiment.values, experiment.declared["hand"])
        return experiment.changed({"hand": direction * strength})
    if experiment.values["hand"]:
        return experiment.changed({"hand": 0})
    return experiment
