"""The panel's choice of a map's engine, which some maps do not have."""

from PyQt6.QtWidgets import QVBoxLayout, QWidget

from pendula.model.values import Choice
from pendula.window.state.session import Session
from pendula.window.widgets.basic import paragraph
from pendula.window.widgets.fields import ChoiceField

MAP_BACKENDS = {"auto": "auto", "wgpu": "gpu", "numba": "cpu"}  # by the names that the user sees
ENGINE_CHOICE = Choice(
    "engine",
    "auto",
    "auto takes wgpu on a graphics card, and otherwise numba",
    label="Engine",
    options=tuple(MAP_BACKENDS),
)
NO_CHOICE = "Only numba can solve friction and collisions of shapes."


def is_map_by_runs(session: Session) -> bool:
    """Say whether a `session` shows a map whose pixels are ordinary runs."""
    if session.loader.on_show.view.show != "map":
        return False
    from pendula.players.maps.player import MapPlayer  # a motion's first frame does without this

    player = session.player
    return isinstance(player, MapPlayer) and player.live.plan.grid.is_by_runs


class EngineChoice(QWidget):
    """The list of engines for a `session`'s maps, or the reason why there is only one.

    Attributes:
        field: The list.
        reason: Is shown below it, if it offers no choice.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.field = ChoiceField(ENGINE_CHOICE)
        self.field.edited.connect(lambda name: session.set_map_backend(MAP_BACKENDS[name]))
        self.reason = paragraph(NO_CHOICE, "muted")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(self.field)
        column.addWidget(self.reason)

    def refresh(self) -> None:
        """Show the engine that was chosen, or numba if the map on show has no other."""
        is_fixed = is_map_by_runs(self._session)
        names = {backend: name for name, backend in MAP_BACKENDS.items()}
        self.field.display(names["cpu" if is_fixed else self._session.loader.map_backend])
        self.field.setEnabled(not is_fixed)
        self.reason.setVisible(is_fixed)
