"""The plots beside the view."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from pendula.players.curves import FREQUENCY, plot, plot_choices, quantities
from pendula.players.motion import MotionPlayer
from pendula.render.plot import Curve
from pendula.window.state.session import Session
from pendula.window.widgets.basic import paragraph, plain_label
from pendula.window.widgets.fields import Combo
from pendula.window.widgets.graph import Graph
from pendula.window.widgets.style import em

PANES = 2
EARLIER_RUNS = 8  # that stay, faint, in a portrait


class Pane(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.graph, self.up, self.across = Graph(), Combo(), Combo()
        self.earlier: list[Curve] = []
        self.save = self.graph.save_button()
        row, column = QHBoxLayout(), QVBoxLayout(self)
        for widget, stretch in ((self.up, 3), (plain_label("against"), 0), (self.across, 2), (self.save, 0)):
            row.addWidget(widget, stretch)
        column.setContentsMargins(6, 4, 6, 2)
        column.setSpacing(4)
        column.addLayout(row)
        column.addWidget(self.graph.widget, 1)

    @property
    def choice(self) -> tuple[str, str]:
        return self.up.currentData(), self.across.currentData()

    def offer(self, player: MotionPlayer, y: str, x: str) -> None:
        known = quantities(player.experiment)
        self.up.offer({name: each.label for name, each in known.items()}, y)
        self.across.offer({"t": "t", FREQUENCY: FREQUENCY} | {k: v.label for k, v in known.items() if v.column}, x)


class Plots(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.panes = session, [Pane() for _ in range(PANES)]
        self._player: MotionPlayer | None = None
        self._offered: object = None
        self._turn, self._drawn = 0, dict[int, object]()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        self.note = paragraph("A map has no plots. Click a pixel twice to open its motion, with its plots.", "muted")
        self.note.setMargin(12)
        self.note.setAlignment(Qt.AlignmentFlag.AlignCenter)
        column.addWidget(self.note)
        for pane in self.panes:
            column.addWidget(pane)
            pane.up.activated.connect(self._chosen)
            pane.across.activated.connect(self._chosen)

    def _chosen(self) -> None:
        self.session.edit("view", "plots", "; ".join(":".join(pane.choice) for pane in self.panes))

    def follow(self) -> None:
        """One plot a call, in turn, since each costs several milliseconds."""
        player = self.session.motion
        self.note.setVisible(player is None)
        for pane in self.panes:
            pane.setVisible(player is not None)
        if player is None:
            self._player, self._drawn = None, {}
            for pane in self.panes:
                pane.graph.clear()
                pane.earlier = []
            return
        experiment = player.experiment
        if (experiment.system, experiment.view.plots) != self._offered:
            self._offered = experiment.system, experiment.view.plots
            choices = [*plot_choices(player), ("energies", "t"), ("error", "t")]
            for pane, choice in zip(self.panes, choices, strict=False):
                pane.offer(player, *choice)
                pane.earlier = []
        elif self._player and player is not self._player:  # a new start: its portrait joins those before it
            for pane in self.panes:
                is_portrait = pane.choice[1] not in ("t", FREQUENCY) and pane.graph.plot is not None
                lines = (
                    [each for each in plot(self._player, *pane.choice).curves if each.style == "line"][:1]
                    if is_portrait
                    else []
                )
                pane.earlier = [*pane.earlier, *lines][-EARLIER_RUNS:] if len(player.view.equations.q) == 1 else lines
        self._player, self._turn = player, (self._turn + 1) % PANES
        pane, state = self.panes[self._turn], (id(player), player.time, id(experiment), em())
        if self._drawn.get(self._turn) != state:
            self._drawn[self._turn] = state
            pane.graph.draw(plot(player, *pane.choice), experiment.view.theme, pane.earlier)
