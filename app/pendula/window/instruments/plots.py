"""The plots of the run in play. What they can show is in `players/live_plots/curves.py`."""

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
from pendula.window.widgets.basic import column_in, paragraph, plain_label
from pendula.window.widgets.graph import Graph
from pendula.window.widgets.inputs import DropDown
from pendula.window.widgets.style import em

PLOT_COUNT = 2
MAX_EARLIER_RUNS = 8  # that stay, faint, in the portrait of one coordinate. Any other keeps one.
MIN_KEPT_RUN = 0.3  # s, times the tempo. A shorter run, as in a slider's drag, is not kept.
MAP_NOTE = "A map has no plots. Click a pixel twice to open its motion, with its plots."

# Once enough frames in a row have been quick, the plots are drawn with the frames too.
QUICK_FRAME = 0.019  # s
MIN_QUICK_FRAMES = 8
PLOT_TIME_FRACTION = 0.2  # of the window's time, that they may then take


class PlotSlot(QWidget):
    """One graph, with the drop-downs that choose its axes. A click in a portrait starts there.

    Attributes:
        y_choice: The drop-down for the upright axis.
        x_choice: The drop-down for the horizontal axis.
        controls: The row that holds them.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._earlier_runs: list[Curve] = []
        self._drawn_for = object()
        self._clickable_plane: PlotPlane | None = None
        # The range stays as it was for as long as the start that was clicked is played.
        self._clicked_values: Values | None = None
        self._clicked_range: PlotLimits | None = None

        self.graph = Graph()
        self.graph.on_click(self._start_at)
        self.graph.cleared.connect(self._forget_earlier_runs)
        self.y_choice = DropDown()
        self.x_choice = DropDown()
        against = plain_label("against")
        save = save_button(self.graph, session, "plot")
        self._hidden_without_plot = (self.graph, against, self.x_choice, save)

        self.controls = QWidget()
        row = QHBoxLayout(self.controls)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.y_choice, 3)
        row.addWidget(against)
        row.addWidget(self.x_choice, 2)
        row.addWidget(save)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 4, 6, 2)
        column.setSpacing(4)
        column.addWidget(self.controls)
        column.addWidget(self.graph, 1)

    @property
    def y_name(self) -> str:
        """The name of the quantity on the upright axis, or "" for no plot."""
        name: str = self.y_choice.currentData()
        return name

    @property
    def x_name(self) -> str:
        """The name of the quantity on the horizontal axis."""
        name: str = self.x_choice.currentData()
        return name

    def offer(self, player: MotionPlayer, y_name: str, x_name: str, is_optional: bool) -> None:
        """Fill the drop-downs anew, and clear the graph.

        Args:
            player: The run whose quantities are offered.
            y_name: The one to choose for the upright axis, or "" for no plot.
            x_name: The one to choose for the horizontal axis.
            is_optional: Whether having no plot is on offer.
        """
        y_labels = {"": "No second plot"} if is_optional else {}
        x_labels = {"t": "t", FREQUENCY: FREQUENCY}
        for name, quantity in plottable(player).items():
            y_labels[name] = quantity.label
            if quantity.column:
                x_labels[name] = quantity.label
        self.y_choice.offer(y_labels, y_name)
        self.x_choice.offer(x_labels, x_name)
        for widget in self._hidden_without_plot:
            widget.setVisible(bool(y_name))
        self._clicked_values = None
        self._forget_earlier_runs()
        self.graph.clear()

    def _forget_earlier_runs(self) -> None:
        self._earlier_runs = []
        self._drawn_for = None
        self.session.clock.wake()

    def keep_run(self, player: MotionPlayer) -> None:
        """Add the run of a `player` that has ended to the earlier runs, if this is a portrait.

        A portrait plots one quantity against another, and not against time or frequency. A very
        short run, as in a slider's drag, is not kept.
        """
        is_portrait = self.graph.plot is not None and self.x_name not in ("t", FREQUENCY)
        if not is_portrait or player.time <= MIN_KEPT_RUN * player.experiment.tempo:
            return
        last_plot = live_plot(player, self.y_name, self.x_name)
        runs = list(self._earlier_runs)
        lines = [curve for curve in last_plot.curves if curve.style == "line"]
        if lines:
            runs.append(deepcopy(lines[0]))
        # Only the portrait of one coordinate has a range of its own. Any other is a tangle.
        limit = MAX_EARLIER_RUNS if last_plot.y_range else 1
        self._earlier_runs = runs[-limit:]

    def draw_if_changed(self, player: MotionPlayer) -> bool:
        """Draw the run of `player` if anything has changed, and say whether it had."""
        is_bold = self.session.is_presenting
        run_state = (id(player), player.time, len(player.playback.changes), id(player.experiment))
        state = (run_state, em(), is_bold, self.graph.zoom)
        if state == self._drawn_for:
            return False
        self._drawn_for = state
        self.graph.is_bold = is_bold
        self._draw(player)
        return True

    def _draw(self, player: MotionPlayer) -> None:
        """Draw the run with the earlier ones, and let a click choose a start if the axes allow."""
        experiment = player.experiment
        # While a start that was clicked is played, the range stays as it was at the click.
        kept_range = self._clicked_range if self._clicked_values == experiment.values else None
        run_plot = live_plot(player, self.y_name, self.x_name, kept_range)
        run_plot = run_plot._replace(earlier=self._earlier_runs)
        plane = PlotPlane(experiment, run_plot.x, run_plot.y)
        zoom = self.graph.zoom
        # Arrows for the flow must be found anew for the ranges that the user has zoomed to.
        if zoom and plane.is_phase_space:
            run_plot = run_plot._replace(flow=flow_arrows(plane, zoom, player.time))

        if plane.has_starts:
            self._clickable_plane = plane
            self.graph.widget.setCursor(Qt.CursorShape.CrossCursor)
            hint = "Click to start there"
        else:
            self._clickable_plane = None
            self.graph.widget.setCursor(Qt.CursorShape.ArrowCursor)
            hint = ""
        self.graph.draw(run_plot, experiment.view.theme, hint=hint)

    def _start_at(self, x: float, y: float) -> None:
        """Play the motion that starts at a point of the portrait."""
        shown = self.graph.plot
        if not (self._clickable_plane and shown):
            return
        try:
            experiment = self._clickable_plane.start_at(x, y)
        except InputError as error:
            self.session.tell(error)
            return
        if shown.x_range and shown.y_range:
            self._clicked_values = experiment.values
            self._clicked_range = (shown.x_range, shown.y_range)
        self.session.play(experiment)


class PlotsPane(QWidget):
    """The Plots tab.

    Attributes:
        slots: Its plots, from the top.
        note: What it says in their place while a map is on show.
        controls: The widgets that Present hides.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._player: MotionPlayer | None = None
        self._offered_for: object = None
        self._used_slots = PLOT_COUNT
        self._last_drawn_slot = 0
        self._last_frame_at = 0.0
        self._quick_frames = 0  # in a row
        self._next_extra_draw_at = 0.0

        self.note = paragraph(MAP_NOTE, "muted")
        self.note.setMargin(12)
        self.note.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._column = column_in(self)
        self._column.addWidget(self.note)
        self.slots = [PlotSlot(session) for _ in range(PLOT_COUNT)]
        for slot in self.slots:
            self._column.addWidget(slot, 1)
            slot.y_choice.activated.connect(self._store_choices)
            slot.x_choice.activated.connect(self._store_choices)
        self.controls = [slot.controls for slot in self.slots]
        session.clock.ticked.connect(self._follow_if_time_allows)

    def _store_choices(self) -> None:
        """Put the drop-downs' choices into the experiment, as "y:x; y:x"."""
        choices = [f"{slot.y_name}:{slot.x_name}" for slot in self.slots if slot.y_name]
        self.session.edit("view", "plots", "; ".join(choices))

    def _follow_if_time_allows(self) -> None:
        """Draw at this frame too, if frames are quick.

        The window calls `follow` about 16 times a second, which is too seldom for a dot to move
        smoothly.
        """
        now = time.perf_counter()
        if now - self._last_frame_at < QUICK_FRAME:
            self._quick_frames += 1
        else:
            self._quick_frames = 0
        self._last_frame_at = now
        has_time = self._quick_frames >= MIN_QUICK_FRAMES and now > self._next_extra_draw_at
        if has_time and self.session.clock.playing and not self.visibleRegion().isEmpty():
            self.follow()

    def follow(self) -> None:
        """Draw one of the plots. They take turns, since each costs a few milliseconds."""
        begun = time.perf_counter()
        player = self.session.motion
        self._set_player(player)
        self.note.setVisible(player is None and self.session.player is not None)
        for index, slot in enumerate(self.slots):
            is_wanted = index < self._used_slots or not self.session.is_presenting
            slot.setVisible(player is not None and is_wanted)
        if player is None:
            return
        self._last_drawn_slot = (self._last_drawn_slot + 1) % self._used_slots
        slot = self.slots[self._last_drawn_slot]
        if slot.draw_if_changed(player):
            self.session.clock.wake()
            # Put off any extra draw, so that plotting takes only that fraction of the time.
            cost = time.perf_counter() - begun + slot.graph.widget.paint_seconds
            self._next_extra_draw_at = begun + cost / PLOT_TIME_FRACTION

    def _set_player(self, player: MotionPlayer | None) -> None:
        """Offer new choices for another system, or else keep a run that has just been replaced."""
        previous = self._player
        self._player = player
        if player is None:
            self._offered_for = None
            return
        experiment = player.experiment
        # With an overlay, which is a recording beside the run, its columns can be plotted too.
        matches = experiment.fit.match if player.overlay else None
        offered_for = (experiment.system, experiment.view.plots, experiment.origin, matches)
        if offered_for != self._offered_for:
            self._offered_for = offered_for
            self._offer_choices(player)
        elif (
            previous and previous is not player and previous.experiment.values != experiment.values
        ):
            for slot in self.slots:
                slot.keep_run(previous)

    def _offer_choices(self, player: MotionPlayer) -> None:
        """Set up the plots that the experiment asks for, or else its first coordinate in time."""
        choices = plot_choices(player)[:PLOT_COUNT]
        if not choices:
            choices = [(next(iter(player.experiment.start)), "t")]
        self._used_slots = len(choices)
        for index, slot in enumerate(self.slots):
            is_used = index < len(choices)
            y_name, x_name = choices[index] if is_used else ("", "t")
            slot.offer(player, y_name, x_name, is_optional=index > 0)
            self._column.setStretchFactor(slot, int(is_used))
