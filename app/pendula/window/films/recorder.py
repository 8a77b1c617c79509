"""Record What I Do: noting, at each tick of the clock, what the window shows."""

from PyQt6.QtCore import QObject

from pendula.players.films.take import MAX_COPIES, MAX_LENGTH, Take
from pendula.render.painter import Picture
from pendula.window.panes.viewport import Viewport
from pendula.window.widgets.signals import signal

AT_LIMIT = (
    f"Record What I Do has stopped at its limit: {MAX_LENGTH / 60:g} minutes, "
    f"or {MAX_COPIES} restarts and rewinds."
)


class TakeRecorder(QObject):
    """Makes a take of what a `viewport` shows from now on. There must be a player.

    Attributes:
        take: What has been noted so far.
        filled: Emitted when the take has reached a limit, and must be finished.
    """

    filled = signal()

    def __init__(self, viewport: Viewport) -> None:
        super().__init__()
        self.take = Take()
        self._viewport = viewport
        self._session = viewport.session
        self._began = self._session.clock.seconds_shown
        self._scene: object = None
        self._stale_picture: Picture | None = None  # the last one of another scene
        self._note()
        self._session.clock.ticked.connect(self._note)

    def _note(self) -> None:
        """Note the present, and keep the clock at its full rate, so that no first move is late."""
        session = self._session
        player = session.player
        assert player
        picture = self._viewport.last_picture
        scene = (player.experiment.scene, player.experiment.view.show)
        if self.take.moments and scene != self._scene:
            self._stale_picture = picture
        self._scene = scene
        framing = picture.framing if picture and picture is not self._stale_picture else None
        time = session.clock.seconds_shown - self._began
        self.take.note(time, player, self._viewport.camera, framing)
        session.clock.wake()
        if self.take.is_full:
            session.refuse(AT_LIMIT)
            self.filled.emit()

    def finish(self) -> Take:
        """Stop noting, and give the take."""
        self._session.clock.ticked.disconnect(self._note)
        self.take.finish()
        return self.take
