"""Starting a player for an experiment, in a thread, while the old player goes on."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from PyQt6.QtCore import QObject

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.players.base import Player
from pendula.players.start import start_player
from pendula.players.trajectory.player import MotionPlayer
from pendula.progress import Progress
from pendula.simulation.precompile import awaits_solver
from pendula.simulation.run import Run
from pendula.views.camera import Camera
from pendula.views.text import one_line
from pendula.window.state.document import Document
from pendula.window.state.tasks import ProgressTask, TaskRunner
from pendula.window.widgets.signals import signal

if TYPE_CHECKING:
    from pendula.maps.live import LivePicture
    from pendula.players.maps.player import MapPlayer

MAX_TITLE = 40  # characters, in the status bar
SUSPICIOUS_ENERGY = 10  # times the energy of the start

PlayerStarter = Callable[[Progress], Player]


class PlayerLoader(QObject):
    """Owns the player, and replaces it when an experiment needs a new one.

    It tracks three documents. They are the same one, except while another is being loaded, or after
    one with a draft has failed to load.

    Attributes:
        document: The one that is edited and saved.
        requested: The one whose experiment is being loaded or played.
        played: The one that the player came from.
        player: None until the first has loaded.
        camera: Where the user has moved the camera, or None for the experiment's own.
        map_backend: "auto", "gpu" or "cpu", for the next map that is loaded.
        is_sliding: Whether a slider is being dragged.
        task: The load that is in progress, if any.
        last_error: Why the last load that was given up failed, or None if it was cancelled.
        changed: Emitted when a load begins or ends.
        replaced: Emitted when there is a new player, before `changed`.
        reverted: Emitted with the played document, when a failed load makes it `document` again.
        refused: Emitted with the field that asked for a load, and the reason why it failed.
        doubted: Emitted when a run goes on, though a restart may be better.
    """

    changed = signal()
    replaced = signal()
    reverted = signal(document=object)
    refused = signal(field=str, reason=str)
    doubted = signal(text=str)

    def __init__(self, document: Document, tasks: TaskRunner) -> None:
        super().__init__()
        self.document = document
        self.requested = document
        self.played = document
        self.player: Player | None = None
        self.camera: Camera | None = None
        self.map_backend = "auto"
        self.is_sliding = False
        self.task: ProgressTask | None = None
        self.last_error: Exception | None = None
        self._tasks = tasks
        self._on_opened: Callable[[], None] | None = None
        self._last_map: LivePicture | None = None  # so that going back to a map need not compute it

    @property
    def is_loading(self) -> bool:
        """Whether a new player is being started."""
        return self.task is not None

    @property
    def is_opening(self) -> bool:
        """Whether that is for another document than the one on show, or for the very first."""
        return self.is_loading and (self.player is None or self.requested is not self.played)

    @property
    def on_show(self) -> Experiment:
        """`experiment`, except that the old document's stays until a new one has opened."""
        if self.player and self.is_opening:
            return self.player.experiment
        return self.experiment

    @property
    def experiment(self) -> Experiment:
        """The experiment that is being loaded, or else the player's."""
        if self.player and not self.is_loading:
            return self.player.experiment
        return self.requested.experiment

    @property
    def motion(self) -> MotionPlayer | None:
        """The player, if it plays a motion and not a map."""
        return self.player if isinstance(self.player, MotionPlayer) else None

    @property
    def map(self) -> "MapPlayer | None":
        """The player, if it plays a map."""
        return None if self.motion else cast("MapPlayer | None", self.player)

    @property
    def tempo(self) -> float:
        """The simulated seconds that stand for an ordinary one: 1 usually, 1e-13 for a molecule."""
        return self.player.experiment.tempo if self.player else 1.0

    @property
    def is_document_requested(self) -> bool:
        """Whether `experiment` is that of `document`."""
        return self.requested is self.document

    def is_playing(self, document: Document) -> bool:
        """Say whether the player has the latest experiment of `document`."""
        is_being_replaced = self.is_loading and document is self.requested
        return self.player is not None and document is self.played and not is_being_replaced

    def update_document(self) -> None:
        """Copy the present experiment into the document that it belongs to."""
        self.requested.experiment = self.experiment

    def request(self, document: Document, on_opened: Callable[[], None] | None = None) -> None:
        """Make `document` the one that is edited and loaded. Call `on_opened` once it plays."""
        self.document = document
        self.requested = document
        self._on_opened = on_opened

    def switch_to(self, experiment: Experiment, field: str = "") -> None:
        """Have the player adopt an edited experiment in flight, or load a new player if it cannot.

        Args:
            experiment: An edit of the present one.
            field: The field that asked, as "table.name", to which any error is reported.
        """
        # A camera does not carry over between a map's view from above and that at a slant.
        is_same_show = experiment.view.show == self.experiment.view.show
        if is_same_show and experiment.view.is_from_above != self.experiment.view.is_from_above:
            self.camera = None
            experiment = experiment.changed(view={"camera": None, "pan": (0, 0, 0)})
        if self.player and not self.is_loading and self.player.adopt(experiment):
            return
        self._load_edit(experiment, field)

    def _load_edit(self, experiment: Experiment, field: str) -> None:
        """Load an edit that needs a new player, going on from the old motion where it can.

        Args:
            experiment: The edited experiment.
            field: The field that asked, as "table.name", to which any error is reported.
        """
        old = self.experiment
        looks_the_same = (experiment.scene, experiment.view.show) == (old.scene, old.view.show)
        state = None
        known_map = None
        time = 0.0
        # Nothing carries over from the player of another document.
        if self.motion and self.played is self.requested:
            # There is a state only if the equations alone have changed, as by a new controller.
            state = self.motion.state_to_continue_from(experiment)
            # If the edit goes back to this very map, it need not be computed again.
            known_map = self._last_map
            # This is 0, but for a model beside a recording, which runs again up to the present.
            time = self.motion.time_to_replay_to(experiment)
        experiment = replace(experiment, snapshot=None)
        start = partial(
            start_player, experiment, self.map_backend, present=state, known=known_map, time=time
        )
        self.load(
            experiment, keep_camera=looks_the_same, field=field, start=start, goes_on=bool(state)
        )

    def reopen(self, document: Document) -> None:
        """Load a `document` that was open before, as it was left."""
        self.request(document)
        start = partial(start_player, document.experiment, self.map_backend, known=self._last_map)
        self.load(document.experiment, keep_camera=False, start=start)

    def load(
        self,
        experiment: Experiment,
        keep_camera: bool,
        field: str = "",
        start: PlayerStarter | None = None,
        goes_on: bool = False,
    ) -> None:
        """Start a new player in a thread. The old one plays until then, and stays if that fails.

        Args:
            experiment: What to play, for the `requested` document.
            keep_camera: Whether the user's camera stays, if the document is the same.
            field: The field that asked, as "table.name", to which any error is reported.
            start: Makes the player. By default it starts as the experiment says.
            goes_on: Whether the player takes over the old one's state, whose energy is checked.
        """
        if self.task:
            self.task.abandon()
        if start is None:
            start = partial(start_player, experiment, self.map_backend)

        def take_over(player: Player) -> None:
            self._replace_player(player, experiment, keep_camera)
            if goes_on:
                self._check_energy()

        self.requested.experiment = experiment
        title = "Compiling"
        if self.requested is not self.played:  # whose name the window does not show yet
            title = f"Opening {one_line(experiment.scene.title, MAX_TITLE)}"
        if awaits_solver(experiment):
            title = "Compiling the contact solver (once)"
        self.task = self._tasks.start(
            title,
            start,
            on_done=take_over,
            on_error=partial(self._give_up, field),
            on_cancel=partial(self._give_up, field, ""),
            on_unwanted=lambda player: player.close(),
        )
        self.changed.emit()

    def _replace_player(self, player: Player, asked_for: Experiment, keep_camera: bool) -> None:
        """Put a player that has just started in the old one's place.

        Args:
            player: The new player.
            asked_for: The experiment that was loaded. The player's own may have adapted settings.
            keep_camera: Whether the user's camera stays, if the document is the same.
        """
        if self.map:
            self._last_map = self.map.live.picture
        if self.player:
            self.player.close()
        self.player = player
        self.task = None
        if not keep_camera or self.played is not self.requested:
            self.camera = None
        self.replaced.emit()

        self.played = self.requested
        self.played.note_started(asked_for, player.experiment)
        on_opened = self._on_opened
        self._on_opened = None
        if on_opened:
            on_opened()
        self.changed.emit()

    def _give_up(self, field: str, reason: str) -> None:
        """Stay with the old player, after a load failed or, with no reason, was cancelled.

        Args:
            field: The field that asked for the load, as "table.name", or "".
            reason: The error to show there, or "".
        """
        self.last_error = self.task.error if self.task else None
        self.task = None
        if self.player:
            self.player.end_drag()
            self._return_to_played()
        self.changed.emit()
        if reason:
            self.refused.emit(field, reason)

    def _return_to_played(self) -> None:
        """Go back to the player's document, after a load has failed or been cancelled.

        If the document that failed holds a draft, which is text that was typed but not applied, it
        stays in the editor to be mended.
        """
        if self.is_document_requested and not self.document.draft:
            self.document = self.played
            self.reverted.emit(self.played)
        self.requested = self.played
        self._on_opened = None
        # The edit never took effect, so there is nothing to undo.
        undos = self.played.history.undos
        if undos and undos[-1] is self.experiment:
            undos.pop()

    def _check_energy(self) -> None:
        """Emit `doubted` if a run goes on under new equations with far more energy than its start.

        It may have brought along the speed of a fall into a well that is now gone.
        """
        if not self.motion:
            return
        now = self.motion.playback.now
        if "energy" not in now:
            return
        with suppress(InputError):  # these equations may have no meaning at the start
            start_energy = Run(replace(self.experiment, snapshot=None)).now()["energy"]
            usual_energy = max(abs(start_energy), self.experiment.scales.energy)
            if abs(now["energy"] - start_energy) > SUSPICIOUS_ENERGY * usual_energy:
                self.doubted.emit(
                    f"The run went on from where it was, with {now['energy']:.3g} J. "
                    f"Its start has {start_energy:.3g} J."
                )
