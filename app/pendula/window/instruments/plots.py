"""The plots beside the view."""

import time
from copy import deepcopy

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from pendula.errors import InputError
from pendula.model.values import Values
from pendula.players.live_plots.curves import FREQUENCY, live_plot, plot_choices, plottable
from pendula.players.live_plots.plane import PlotPlane
from pendula.players.live_plots.portrait import flow_arrows
from pendula.players.trajectory.player import MotionPlayer
from pendula.plots.plot import Curve, PlotLimits
from pendula.window.instruments.controls import save_button
from pendula.window.state.session import Session
from pendula.window.widgets.basic import paragraph, plain_label
from pendula.window.widgets.fields import Combo
from pendula.window.widgets.graph import Graph
from pendula.window.widgets.style import em

PANES = 2
EARLIER_RUNS = 8  # that stay, faint, in the portrait of one coordinate. Any other keeps one.
BRIEFEST = 0.3  # s, times the tempo. A run that was shorter is not kept, as in a slider's drag.
# After so many frames in a row that came within this time, the plots are drawn with them, in this share of the time.
PUNCTUAL_FRAMES, PUNCTUAL, SPARE_SHARE = 8, 0.019, 0.2


class Pane(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.graph, self.up, self.across = session, Graph(), Combo(), Combo()
        self.earlier: list[Curve] = []
        self.controls, self._drawn = QWidget(), object()
        self._plane: PlotPlane | None = None  # if a click can start a motion
        self._held: tuple[Values, PlotLimits] | None = (
            None  # the start that was clicked, and the range that it keeps
        )
        self.graph.on_click(self.start_at)
        self.graph.cleared.connect(self.forget)
        row, column = QHBoxLayout(self.controls), QVBoxLayout(self)
        self._details = (
            plain_label("against"),
            self.across,
            save_button(self.graph, session, "plot"),
        )
        for widget, stretch in zip((self.up, *self._details), (3, 0, 2, 0), strict=True):
            row.addWidget(widget, stretch)
        row.setContentsMargins(0, 0, 0, 0)
        column.setContentsMargins(6, 4, 6, 2)
        column.setSpacing(4)
        column.addWidget(self.controls)
        column.addWidget(self.graph, 1)

    @property
    def choice(self) -> tuple[str, str]:
        return self.up.currentData(), self.across.currentData()

    def offer(self, player: MotionPlayer, y: str, x: str, is_optional: bool) -> None:
        known = plottable(player)
        nothing = {"": "No second plot"} if is_optional else {}
        self.up.offer(nothing | {name: each.label for name, each in known.items()}, y)
        self.across.offer(
            {"t": "t", FREQUENCY: FREQUENCY} | {k: v.label for k, v in known.items() if v.column}, x
        )
        self._held = None
        for widget in (self.graph, *self._details):
            widget.setVisible(bool(y))
        self.forget()
        self.graph.clear()

    def forget(self) -> None:
        self.earlier, self._drawn = [], None
        self.session.wake()

    def keep(self, player: MotionPlayer) -> None:
        """A run that has ended joins those before it in a portrait."""
        if (
            self.graph.plot
            and self.choice[1] not in ("t", FREQUENCY)
            and player.time > BRIEFEST * player.experiment.tempo
        ):
            last = live_plot(player, *self.choice)
            lines = [deepcopy(each) for each in last.curves if each.style == "line"][:1]
            self.earlier = [*self.earlier, *lines][-EARLIER_RUNS if last.y_range else -1 :]

    def draw(self, player: MotionPlayer) -> bool:
        """Returns whether anything had changed."""
        experiment, zoom, is_bold = player.experiment, self.graph.zoom, self.session.is_presenting
        state = (
            id(player),
            player.time,
            len(player.playback.changes),
            id(experiment),
            em(),
            is_bold,
            zoom,
        )
        if state == self._drawn:
            return False
        self._drawn, self.graph.is_bold = state, is_bold
        found = live_plot(
            player,
            *self.choice,
            self._held[1] if self._held and self._held[0] == experiment.values else None,
        )
        plane = PlotPlane(experiment, found.x, found.y)
        self._plane = plane if plane.has_starts else None
        self.graph.widget.setCursor(
            Qt.CursorShape.CrossCursor if self._plane else Qt.CursorShape.ArrowCursor
        )
        arrows = flow_arrows(plane, zoom, player.time) if zoom and plane.is_whole else found.flow
        hint = "Click to start there" if self._plane else ""
        self.graph.draw(
            found._replace(earlier=self.earlier, flow=arrows), experiment.view.theme, hint=hint
        )
        return True

    def start_at(self, x: float, y: float) -> None:
        if self._plane and (shown := self.graph.plot):
            try:
                experiment = self._plane.start_at(x, y)
            except InputError as error:
                return self.session.told.emit(str(error))
            if shown.x_range and shown.y_range:
                self._held = experiment.values, (shown.x_range, shown.y_range)
            self.session.play(experiment)


class Plots(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.panes = session, [Pane(session) for _ in range(PANES)]
        self._player: MotionPlayer | None = None
        self._offered: object = None
        self._turn, self._count, self._free_at = 0, PANES, 0.0
        self._ticked, self._punctual = 0.0, 0
        self._column = column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        self.note = paragraph(
            "A map has no plots. Click a pixel twice to open its motion, with its plots.", "muted"
        )
        self.note.setMargin(12)
        self.note.setAlignment(Qt.AlignmentFlag.AlignCenter)
        column.addWidget(self.note)
        for pane in self.panes:
            column.addWidget(pane, 1)
            pane.up.activated.connect(self._chosen)
            pane.across.activated.connect(self._chosen)
        self.controls = [pane.controls for pane in self.panes]
        session.ticked.connect(self._follow_if_free)

    def _chosen(self) -> None:
        self.session.edit(
            "view",
            "plots",
            "; ".join(":".join(pane.choice) for pane in self.panes if pane.choice[0]),
        )

    def _follow_if_free(self) -> None:
        """The window asks about 16 times a second, which is too seldom for a dot to move smoothly."""
        now = time.perf_counter()
        self._ticked, self._punctual = now, (self._punctual + 1) * (now - self._ticked < PUNCTUAL)
        has_time = self._punctual >= PUNCTUAL_FRAMES and now > self._free_at
        if has_time and self.session.playing and not self.visibleRegion().isEmpty():
            self.follow()

    def follow(self) -> None:
        """One plot a call, in turn, since each costs a few milliseconds."""
        player, begun = self.session.motion, time.perf_counter()
        self._take(player)
        self.note.setVisible(player is None and self.session.player is not None)
        for index, pane in enumerate(self.panes):
            pane.setVisible(
                player is not None and (index < self._count or not self.session.is_presenting)
            )
        if player:
            self._turn = (self._turn + 1) % self._count
            if (pane := self.panes[self._turn]).draw(player):
                self.session.wake()
                cost = time.perf_counter() - begun + pane.graph.widget.painting
                self._free_at = begun + cost / SPARE_SHARE

    def _take(self, player: MotionPlayer | None) -> None:
        before, self._player = self._player, player
        if player is None:
            self._offered = None
            return
        experiment, matched = player.experiment, player.overlay and player.experiment.fit.match
        if (
            subject := (experiment.system, experiment.view.plots, experiment.origin, matched)
        ) != self._offered:
            self._offered, choices = subject, plot_choices(player)[:PANES]
            choices = choices or [(next(iter(experiment.start)), "t")]
            self._count = len(choices)
            for index, (pane, choice) in enumerate(
                zip(self.panes, [*choices, ("", "t")], strict=False)
            ):
                pane.offer(player, *choice, is_optional=index > 0)
                self._column.setStretchFactor(pane, index < self._count)
        elif before and before is not player and before.experiment.values != experiment.values:
            for pane in self.panes:
                pane.keep(before)
