"""The Poincaré section, to which a click adds an orbit, and any periodic one that is near."""

from functools import partial

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QApplication, QWidget

from pendula.analysis.energy import start_energy
from pendula.analysis.periodic.from_section import PickedOrbit, orbit_near
from pendula.analysis.section import read_section, section_axes
from pendula.analysis.section_orbits import LiveSection, usual_time
from pendula.analysis.section_starts import (
    orbit_through,
    orbit_with_energy,
    starts_of,
    without_rounding,
)
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import MAX_ORBITS, Extent
from pendula.model.values import Number
from pendula.plots.diagrams import orbits_heading, periodic_heading, section_plot
from pendula.plots.plot import display_factor
from pendula.progress import Progress
from pendula.simulation.run import Array
from pendula.window.instruments.base import Instrument, WorkSteps
from pendula.window.instruments.controls import OnReleaseField, column_labels, save_button
from pendula.window.state.session import Session
from pendula.window.state.tasks import ProgressTask
from pendula.window.widgets.basic import button, column_in, paragraph, plain_label, row_of
from pendula.window.widgets.graph import Graph
from pendula.window.widgets.inputs import DropDown, LineEntry
from pendula.window.widgets.style import em

ORBITS_PER_FILL = 8
SLIDER_SLACK = 0.01  # of its range, by which the energy may pass the slider's top, as that rounds
HINT = "Click to add an orbit, and near an island's centre or a saddle to find its periodic one."
ENERGY_TIP = "Start on the section with this energy, and fill it again"


class SectionPane(Instrument):
    """The Section tab.

    Attributes:
        at: Says where the section is.
        x_choice: Chooses the horizontal axis.
        y_choice: Chooses the upright axis.
        time: How long each orbit runs.
        energy: Chooses the orbits' energy, in a system where that can be done.
        heading: Describes the section, and gives a hint.
        live: The orbits and their crossings so far.
        periodic: The periodic orbit that the last click found, if any.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.live: LiveSection | None = None
        self.periodic: PickedOrbit | None = None
        self._periodic_search: ProgressTask | None = None
        self._title = ""

        self.graph = Graph()
        self.graph.on_click(self._handle_click)
        self.heading = paragraph("", "muted")
        self.at = LineEntry()
        self.at.setToolTip("NAME=VALUE, in radians or with deg, or t=PERIOD")
        self.at.entered.connect(self._move_section)
        self.x_choice = self._axis_choice("x")
        self.y_choice = self._axis_choice("y")
        self.time = LineEntry()
        self.time.setToolTip("How long each orbit runs, in seconds")
        self.time.setFixedWidth(em(5.9))
        self.time.entered.connect(lambda text: self.edit(section={"time": text}))
        self.energy: OnReleaseField | None = None
        self._energy_made_for: object = None
        energy_slot = QWidget()
        self._energy_layout = column_in(energy_slot)

        top_row = row_of(
            plain_label("At"), self.at, self.y_choice, plain_label("against"), self.x_choice
        )
        bottom_row = row_of(
            plain_label("Time"),
            self.time,
            button("Fill", self._fill, "Add orbits where there are none yet"),
            button("Clear", self._clear, "Keep only the one in play"),
            save_button(self.graph, session, "section", self._heading_and_size),
        )
        self.column.addWidget(top_row)
        self.column.addWidget(energy_slot)
        self.column.addWidget(self.graph, 1)
        self.column.addWidget(self.heading)
        self.column.addWidget(bottom_row)
        self.controls = [top_row, energy_slot, bottom_row]

    def _axis_choice(self, name: str) -> DropDown:
        """Make a drop-down that edits the [section] setting `name`."""
        choice = DropDown()
        choice.activated.connect(lambda: self.edit(section={name: choice.currentData()}))
        return choice

    def _move_section(self, text: str) -> None:
        """Take the section somewhere else, where a suitable time is chosen anew."""
        self.edit(view={"section": text}, section={"time": None})

    def _heading_and_size(self, experiment: Experiment) -> tuple[str, Extent]:
        return self._title, experiment.section.size

    def inputs(self, experiment: Experiment) -> object:
        """Gather what the section of `experiment` depends on."""
        return super().inputs(experiment), experiment.view.section, experiment.section

    def begin(self, experiment: Experiment) -> WorkSteps:
        """Fill in and show the settings of `experiment`, and return the steps of its section."""
        self.live = None
        self._forget_periodic()
        self.at.display(experiment.view.section)  # first, so that one which is refused is on show
        section = read_section(experiment)
        settings = experiment.section
        labels = column_labels(experiment)
        usual_x, usual_y = section_axes(experiment, section)
        x = settings.x if settings.x in labels else usual_x
        y = settings.y if settings.y in labels else usual_y
        end = usual_time(experiment, section) if settings.time is None else settings.time

        self.at.display(experiment.view.section or str(section))
        self.time.display(f"{end:g}")
        self.x_choice.offer(labels, x)
        self.y_choice.offer(labels, y)
        self.live = LiveSection(experiment, section, (x, y), end)
        # So that a saved file has the defaults that were chosen here.
        self.store_settings(section={"x": x, "y": y, "time": end})
        return self.live.work()

    def draw(self) -> None:
        """Show the crossings so far, and store the starts of the orbits that have been found."""
        live = self.live
        if not live:
            self.heading.clear()
            self._remove_energy_field()
            self.graph.clear()
            return
        # Copies, as the thread adds to them.
        orbits = list(live.orbits)
        points = list(live.points)
        starts = starts_of(orbits[-MAX_ORBITS:])  # one more can only be the experiment's own
        if not live.is_searching and list(self.session.experiment.section.starts) != starts:
            self.store_settings(section={"starts": starts})

        self._title = orbits_heading(live.section, orbits)
        hint = self._hint(points)
        self.heading.setText(f"{self._title}. {hint}" if hint else self._title)
        periodic_points = self.periodic.points if self.periodic else None
        plot = section_plot(live.experiment, live.axes, points, periodic_points)
        theme = self.session.experiment.view.theme
        self.graph.is_bold = self.session.is_presenting
        # Magnified, rounding would look like chaos. `is_order_one` says that the system's numbers
        # are about 1: only then may the graph take a tiny spread, such as 1e-11, for rounding.
        self.graph.draw(plot, theme, live.experiment.scales.is_order_one)
        self._update_energy_field(live)

    def _hint(self, points: list[Array]) -> str:
        """Choose the words that follow the title, given each orbit's crossings."""
        if self.periodic:
            return periodic_heading(self.periodic)
        if not any(len(crossings) for crossings in points):
            return "No crossing yet."
        if self.session.is_presenting:
            return ""
        return HINT

    def _update_energy_field(self, live: LiveSection) -> None:
        """Show the start's energy on a slider, if the energy can be chosen.

        The slider keeps its ends while only the start changes, unless the energy goes beyond them.
        """
        experiment = live.experiment
        # `values` holds the start too, which must not count here.
        parameters = {
            name: value for name, value in experiment.values.items() if name not in experiment.start
        }
        made_for = (experiment.system, parameters, live.section, live.axes)
        if self.energy and not (made_for == self._energy_made_for and self._is_on_slider(live)):
            self._remove_energy_field()
        # `energies` is the range that is worth trying, or None if the energy cannot be chosen.
        if not self.energy and live.energies:
            declared = Number(
                "energy", 0, ENERGY_TIP, label="Energy", unit="J", slider=live.energies
            )
            self.energy = OnReleaseField(declared, self._set_energy)
            self._energy_made_for = made_for
            self._energy_layout.addWidget(self.energy)
        if self.energy and not self.energy.is_dragged and not self.session.tasks.running:
            self.energy.display(start_energy(experiment))

    def _is_on_slider(self, live: LiveSection) -> bool:
        """Say whether the start's energy lies between the ends of the present slider."""
        assert self.energy
        assert self.energy.number.slider
        low, high = self.energy.number.slider
        return low <= start_energy(live.experiment) <= high + SLIDER_SLACK * (high - low)

    def _remove_energy_field(self) -> None:
        if self.energy:
            self.energy.deleteLater()
        self.energy = None

    def _set_energy(self, energy: float) -> None:
        """Look in the background for a start with that energy, and fill the section from there."""
        live = self.live
        if not live:
            return

        def search(_: Progress) -> Experiment:
            return orbit_with_energy(live.experiment, live.section, live.axes, energy)

        def play(orbit: Experiment) -> None:
            """Play the start that was found, unless the section has changed during the search."""
            if self.live is live and self.is_current:
                count = min(max(live.count, 1 + ORBITS_PER_FILL), MAX_ORBITS)
                experiment = self.session.experiment
                self.session.play(experiment.with_numbers(orbit.start, section={"orbits": count}))

        def refuse(reason: str) -> None:
            self.complain(reason)
            self._update_energy_field(live)

        self.session.tasks.start("Searching", search, play, refuse)

    def _fill(self) -> None:
        """Add a few orbits where there are none yet."""
        live = self.live
        if not (self.is_current and live and self._check_room(live)):
            return
        count = min(ORBITS_PER_FILL, MAX_ORBITS - live.count)
        self.edit(section={"orbits": live.count + count})
        # That edit must not start the section again, as the new orbits join the present ones.
        self.keep_results()
        live.add(count)

    def _clear(self) -> None:
        self.edit(section={"orbits": 1, "starts": ()})

    def _check_room(self, live: LiveSection) -> bool:
        """Say whether the section can take another orbit, and tell the user if it cannot."""
        if live.count >= MAX_ORBITS:
            self.complain(f"A section holds at most {MAX_ORBITS} orbits. Clear it.")
            return False
        self.complain("")
        return True

    def _handle_click(self, x: float, y: float) -> None:
        is_shifted = QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
        self.add_orbit(x, y, seek_periodic=not is_shifted)

    def add_orbit(self, x: float, y: float, seek_periodic: bool = False) -> None:
        """Add the orbit through a point of the plot, and play it at once.

        Args:
            x: Along the horizontal axis, in that axis's unit.
            y: Along the upright axis, likewise.
            seek_periodic: Whether to look in the background for a periodic orbit nearby too.
        """
        live = self.live
        plot = self.graph.plot
        if not (self.is_current and live and plot and self._check_room(live)):
            return
        to_plot_units = np.array([display_factor(plot.x), display_factor(plot.y)])
        point = np.array([x, y]) / to_plot_units
        try:
            orbit = orbit_through(live.experiment, live.section, live.axes, point)
        except InputError as error:
            self.complain(error)
            return
        self._forget_periodic()
        self._add_and_play(live, orbit)
        if seek_periodic:
            view_size = np.ptp(self.graph.view_box.viewRange(), axis=1) / to_plot_units
            self._seek_periodic(live, orbit, view_size)

    def _add_and_play(self, live: LiveSection, orbit: Experiment) -> None:
        """Add an orbit to the section and to its stored starts, and play it. The others stay."""
        starts = starts_of([*live.orbits, orbit])
        live.add(orbit)
        experiment = self.session.experiment
        self.session.play(experiment.with_numbers(starts[-1], section={"starts": starts}))
        self.keep_results()

    def _seek_periodic(self, live: LiveSection, orbit: Experiment, view_size: Array) -> None:
        """Look in the background for a periodic orbit near `orbit`.

        Args:
            live: The section on show.
            orbit: The experiment that starts at the point which was clicked.
            view_size: The graph's width and height (2,), in SI units or radians. It says what is
                near.
        """

        def report_failure(reason: str) -> None:
            self.session.tell(f"No periodic orbit was looked for. {reason}")

        search = partial(orbit_near, orbit, live.section, live.axes, view_size)
        self._periodic_search = self.session.tasks.start(
            "Searching", search, partial(self._show_periodic, live), report_failure
        )

    def _show_periodic(self, live: LiveSection, picked: PickedOrbit | None) -> None:
        """Add and play the periodic orbit that was found, if the section is still the same."""
        if not picked:
            self.session.tell("No periodic orbit was found near that point.")
        elif self.live is live and self.is_current and self._check_room(live):
            self.periodic = picked
            self._add_and_play(live, without_rounding(live.experiment, picked.start))

    def _forget_periodic(self) -> None:
        if self._periodic_search:
            self._periodic_search.cancel()
        self._periodic_search = None
        self.periodic = None
