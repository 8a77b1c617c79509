"""The Poincaré section, to which a click adds an orbit, and any periodic one that is near."""

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QApplication, QVBoxLayout, QWidget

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
from pendula.experiment.setting_kinds import MAX_ORBITS
from pendula.model.values import Number
from pendula.plots.diagrams import orbits_heading, periodic_heading, section_plot
from pendula.plots.plot import display_factor, quantities
from pendula.window.instruments.base import Instrument, Work
from pendula.window.instruments.controls import ReleasedField, save_button
from pendula.window.state.session import Session
from pendula.window.state.tasks import Task
from pendula.window.widgets.basic import button, paragraph, plain_label, row_of
from pendula.window.widgets.fields import Combo, Entry
from pendula.window.widgets.graph import Graph
from pendula.window.widgets.style import em

FILL = 8
HINT = "Click to add an orbit, and near an island's centre or a saddle to find its periodic one."


class SectionPane(Instrument):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.graph, self.heading, self.at, self.time = (
            Graph(),
            paragraph("", "muted"),
            Entry(),
            Entry(),
        )
        self.across, self.up, place = Combo(), Combo(), QWidget()
        self.energy: ReleasedField | None = None
        self._energy_of: object = None  # what its slider's ends were found for
        self.live: LiveSection | None = None
        self.periodic: PickedOrbit | None = None
        self._search: Task | None = None
        self.at.setToolTip("NAME=VALUE, in radians or with deg, or t=PERIOD")
        self.at.entered.connect(
            lambda text: self.edit(view={"section": text}, section={"time": None})
        )
        self.time.setToolTip("How long each orbit runs, in seconds")
        self.time.setFixedWidth(em(5.9))
        self.time.entered.connect(lambda text: self.edit(section={"time": text}))
        self.graph.on_click(self._clicked)
        for key, combo in (("x", self.across), ("y", self.up)):
            combo.activated.connect(
                lambda _, key=key, combo=combo: self.edit(section={key: combo.currentData()})
            )
        self._place = QVBoxLayout(place)
        self._place.setContentsMargins(0, 0, 0, 0)
        self.fill = button("Fill", self._fill, "Add orbits where there are none yet")
        clear = button(
            "Clear",
            lambda: self.edit(section={"orbits": 1, "starts": ()}),
            "Keep only the one in play",
        )
        save = save_button(
            self.graph, session, "section", lambda saved: (self._title, saved.section.size)
        )
        above = row_of(plain_label("At"), self.at, self.up, plain_label("against"), self.across)
        below = row_of(plain_label("Time"), self.time, self.fill, clear, save)
        for widget in (above, place, self.graph, self.heading, below):
            self.column.addWidget(widget, widget is self.graph)
        self.controls, self._title = [above, place, below], ""

    def subject(self, experiment: Experiment) -> object:
        return super().subject(experiment), experiment.view.section, experiment.section

    def begin(self, experiment: Experiment) -> Work:
        self.live = None
        self._forget_periodic()
        self.at.display(experiment.view.section)
        section, settings = read_section(experiment), experiment.section
        labels = {
            name: each.label for name, each in quantities(experiment).items() if each.column == name
        }
        x, y = section_axes(experiment, section)
        x, y = settings.x if settings.x in labels else x, settings.y if settings.y in labels else y
        end = usual_time(experiment, section) if settings.time is None else settings.time
        self.at.display(experiment.view.section or str(section))
        self.time.display(f"{end:g}")
        self.across.offer(labels, x)
        self.up.offer(labels, y)
        self.live = LiveSection(experiment, section, (x, y), end)
        self.record(section={"x": x, "y": y, "time": end})
        return self.live.work()

    def draw(self) -> None:
        if not (live := self.live):
            self.heading.clear()
            self._drop_energy()
            return self.graph.clear()
        orbits, points = list(live.orbits), list(live.points)
        starts = starts_of(orbits[-MAX_ORBITS:])  # one more can only be the experiment's own
        if not live.is_searching and list(self.session.experiment.section.starts) != starts:
            self.record(section={"starts": starts})
        self._title, self.graph.is_bold = (
            orbits_heading(live.section, orbits),
            self.session.is_presenting,
        )
        hint = "No crossing yet." if not any(map(len, points)) else HINT * (not self.graph.is_bold)
        marks = self.periodic.points if self.periodic else None
        hint = periodic_heading(self.periodic) if self.periodic else hint
        self.heading.setText(f"{self._title}. {hint}" if hint else self._title)
        plot = section_plot(live.experiment, live.axes, points, marks)
        self.graph.draw(
            plot, self.session.experiment.view.theme, live.experiment.scales.is_everyday
        )
        self._offer_energy(live)

    def _offer_energy(self, live: LiveSection) -> None:
        """The slider keeps its ends while only the start changes, unless the energy goes beyond them."""
        experiment, field = live.experiment, self.energy
        parameters = {
            name: value for name, value in experiment.values.items() if name not in experiment.start
        }
        subject = experiment.system, parameters, live.section, live.axes
        if field and field.number.slider:
            low, high = field.number.slider
            if subject != self._energy_of or not low <= start_energy(experiment) <= high + 1e-2 * (
                high - low
            ):
                self._drop_energy()
        if not self.energy and live.energies:
            help = "Start on the section with this energy, and fill it again"
            declared = Number("energy", 0, help, label="Energy", unit="J", slider=live.energies)
            self.energy, self._energy_of = ReleasedField(declared, self.set_energy), subject
            self._place.addWidget(self.energy)
        if self.energy and not self.energy.is_held and not self.session.tasks.running:
            self.energy.display(start_energy(experiment))

    def _drop_energy(self) -> None:
        if self.energy:
            self.energy.deleteLater()
        self.energy = None

    def set_energy(self, energy: float) -> None:
        if not (live := self.live):
            return

        def play(start: Experiment) -> None:
            if self.live is live and self.is_current:
                count = min(max(live.count, 1 + FILL), MAX_ORBITS)
                self.session.play(
                    self.session.experiment.changed(start.start, section={"orbits": count})
                )

        def refuse(reason: str) -> None:
            self.complain(reason)
            self._offer_energy(live)

        self.session.tasks.start(
            "Searching",
            lambda _: orbit_with_energy(live.experiment, live.section, live.axes, energy),
            play,
            refuse,
        )

    def _fill(self) -> None:
        if self.is_current and (live := self.live) and (count := min(FILL, self._room(live))):
            self.edit(section={"orbits": live.count + count})
            self.keep_results()
            live.add(count)

    def _room(self, live: LiveSection) -> int:
        room = max(0, MAX_ORBITS - live.count)
        self.complain("" if room else f"A section holds at most {MAX_ORBITS} orbits. Clear it.")
        return room

    def _clicked(self, x: float, y: float) -> None:
        self.add_orbit(
            x, y, searches=not QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
        )

    def add_orbit(self, x: float, y: float, searches: bool = False) -> None:
        """Through a point of the plot. It is played at once, while any search for a periodic one goes on."""
        if (
            self.is_current
            and (live := self.live)
            and (plot := self.graph.plot)
            and self._room(live)
        ):
            factors = np.array([display_factor(plot.x), display_factor(plot.y)])
            try:
                found = orbit_through(live.experiment, live.section, live.axes, (x, y) / factors)
            except InputError as error:
                return self.complain(str(error))
            self._forget_periodic()
            self._play(live, found)
            if searches:
                view = np.ptp(self.graph.item.vb.viewRange(), axis=1) / factors
                self._search = self.session.tasks.start(
                    "Searching",
                    lambda progress: orbit_near(found, live.section, live.axes, view, progress),
                    lambda picked: self._take_periodic(live, picked),
                    failed=lambda reason: self.session.told.emit(
                        f"No periodic orbit was looked for. {reason}"
                    ),
                )

    def _play(self, live: LiveSection, orbit: Experiment) -> None:
        starts = starts_of([*live.orbits, orbit])
        live.add(orbit)
        self.session.play(self.session.experiment.changed(starts[-1], section={"starts": starts}))
        self.keep_results()

    def _take_periodic(self, live: LiveSection, picked: PickedOrbit | None) -> None:
        if not picked:
            self.session.told.emit("No periodic orbit was found near that point.")
        elif self.live is live and self.is_current and self._room(live):
            self.periodic = picked
            self._play(live, without_rounding(live.experiment, picked.start))

    def _forget_periodic(self) -> None:
        if self._search:
            self._search.cancel()
        self.periodic = self._search = None
