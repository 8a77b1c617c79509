"""The Poincaré section, to which a click adds an orbit."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from pendula.analysis.orbits import orbit_through, spread_orbits
from pendula.analysis.section import Section, crossings, read_section, section_axes
from pendula.errors import InputError
from pendula.players.curves import quantities
from pendula.players.diagrams import factor_of, section_heading, section_plot, section_points
from pendula.simulation.experiment import Experiment
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array, Columns, Run
from pendula.window.instruments.base import Instrument
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button, paragraph, plain_label, row_of
from pendula.window.widgets.fields import Combo, Entry
from pendula.window.widgets.graph import Graph

MOST_POINTS, MOST_BLOCKS = 2500, 300  # of one orbit, which may never cross
FILL = 8


class SectionPane(Instrument):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.graph, self.heading, self.at = Graph(), paragraph("", "muted"), Entry()
        self.across, self.up = Combo(), Combo()
        self.orbits: list[Array] = []
        self._waiting: list[Experiment | int] = []  # an orbit to add, or a number of them to find
        self._offered: object = None
        self.at.setToolTip("NAME=VALUE, in radians or with deg, or t=PERIOD")
        self.at.entered.connect(self._choose_section)
        self.graph.on_click(self.add_orbit)
        for combo in (self.across, self.up):
            combo.activated.connect(self.restart)
        self.fill = button("Fill", lambda: self._waiting.append(FILL), "Add orbits where there are none yet")
        self.column.addWidget(row_of(plain_label("At"), self.at, self.up, plain_label("against"), self.across))
        self.column.addWidget(self.graph.widget, 1)
        self.column.addWidget(self.heading)
        self.column.addWidget(row_of(self.fill, button("Clear", self.restart), self.graph.save_button()))

    def _choose_section(self, text: str) -> None:
        try:
            experiment = self.session.experiment.changed(view={"section": text})
            read_section(experiment)
            self.session.apply(experiment, "view.section")
        except InputError as error:
            self.complain(str(error))

    def subject(self, experiment: Experiment) -> object:
        return super().subject(experiment), experiment.view.section

    def begin(self, experiment: Experiment) -> Iterator[bool]:
        self._experiment, self._section = experiment, section = experiment, read_section(experiment)
        self.at.display(experiment.view.section or str(section))
        if (experiment.system, section.name) != self._offered:
            self._offered = experiment.system, section.name
            for combo, chosen in zip((self.across, self.up), section_axes(experiment, section), strict=True):
                combo.offer(
                    {name: each.label for name, each in quantities(experiment).items() if each.column == name}, chosen
                )
        self._axes = self.across.currentData(), self.up.currentData()
        self.orbits, self._waiting = [], [experiment]
        return _orbits_in_turn(experiment, section, self._axes, self._waiting, self.orbits, self.session.tempo)

    def draw(self) -> None:
        experiment, orbits = self._experiment, list(self.orbits)
        hint = "Click to add an orbit." if any(map(len, orbits)) else "No crossing yet."
        self.heading.setText(f"{section_heading(experiment, self._section)}. {hint}")
        plot = section_plot(experiment, self._axes, orbits)
        self.graph.draw(plot, self.session.experiment.view.theme, is_everyday=experiment.scales.is_everyday)

    def add_orbit(self, x: float, y: float) -> None:
        """Through a point of the plot. It is played too."""
        if self.job and (plot := self.graph.plot):
            point = np.array([x / factor_of(plot.x), y / factor_of(plot.y)])
            try:
                start = orbit_through(self._experiment, self._section, self._axes, point)
            except InputError as error:
                return self.complain(str(error))
            self.complain("")
            self._waiting.append(start)
            self.session.play(self.session.experiment.changed(start.start))
            self.keep_results()


def _orbits_in_turn(
    experiment: Experiment,
    section: Section,
    axes: tuple[str, str],
    waiting: list[Experiment | int],
    orbits: list[Array],
    tempo: float,
) -> Iterator[bool]:
    """Adds to `orbits` whatever is put in `waiting`. Yields whether there is news."""
    end = 1e5 * (section.value if section.is_stroboscopic else tempo)
    running: dict[int, Iterator[Columns]] = {}
    while True:
        while waiting:
            wanted = waiting.pop(0)
            if isinstance(wanted, int):
                with suppress(InputError):  # these axes cannot give a start
                    waiting += spread_orbits(experiment, section, axes, np.vstack(orbits), wanted)
            else:
                running[len(orbits)] = islice(crossings(Run(wanted), section, end), MOST_BLOCKS)
                orbits.append(np.empty((0, 2)))
        for index in list(running):
            try:
                orbits[index] = np.vstack([orbits[index], section_points(experiment, axes, next(running[index]))])
            except (StopIteration, Diverged):
                del running[index]
            if len(orbits[index]) >= MOST_POINTS:
                running.pop(index, None)
            yield True
        if not running:
            yield False
