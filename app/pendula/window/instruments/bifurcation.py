"""The bifurcation diagram, as it fills in."""

from collections.abc import Iterator
from contextlib import suppress

from PyQt6.QtWidgets import QVBoxLayout

from pendula.analysis.bifurcation import Bifurcation
from pendula.analysis.section import read_section, section_axes
from pendula.errors import InputError
from pendula.players.curves import quantities
from pendula.players.diagrams import bifurcation_plot, section_heading
from pendula.render.map_colours import in_degrees
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Array
from pendula.simulation.settings import Axis, Span
from pendula.window.instruments.base import Instrument
from pendula.window.state.session import Session
from pendula.window.widgets.basic import paragraph, plain_label, row_of
from pendula.window.widgets.fields import AxisField, Combo
from pendula.window.widgets.graph import Graph

OVER = Axis("over", None, "The parameter, and its range", label="Over")
COLUMNS = 240


class BifurcationPane(Instrument):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.graph, self.of, self.heading, self._place = Graph(), Combo(), paragraph("", "muted"), QVBoxLayout()
        self.over: AxisField | None = None
        self.columns: list[tuple[float, Array]] = []
        self._span, self._offered = Span("", 0, 1), object()
        self.of.activated.connect(self.restart)
        self.graph.on_click(self._take_value)
        self.column.addLayout(self._place)
        self.column.addWidget(row_of(plain_label("Of"), self.of, self.graph.save_button()))
        self.column.addWidget(self.graph.widget, 1)
        self.column.addWidget(self.heading)

    def subject(self, experiment: Experiment) -> object:
        others = {name: value for name, value in experiment.values.items() if name != self._span.name}
        return experiment.system, others, experiment.view.section, experiment.run.integrator

    def _offer(self, experiment: Experiment) -> None:
        if self.over:
            self.over.deleteLater()
        self.over = AxisField(OVER, experiment)
        self.over.edited.connect(self._choose_span)
        self._place.addWidget(self.over)
        self._span = self.over.whole(0)
        labels = {name: each.label for name, each in quantities(experiment).items() if each.column == name}
        self.of.offer(labels, section_axes(experiment, read_section(experiment))[1])
        self.keep_results()

    def _choose_span(self, given: object) -> None:
        try:
            self._span = OVER.read(given)
            self.restart()
        except InputError as error:
            self.complain(str(error))

    def begin(self, experiment: Experiment) -> Iterator[bool]:
        if experiment.system is not self._offered:
            self._offered = experiment.system
            self._offer(experiment)
        assert self.over
        self.over.display(self._span)
        self._diagram = diagram = Bifurcation(experiment, self._span, self.of.currentData(), count=COLUMNS)
        self.heading.setText(f"{section_heading(experiment, read_section(experiment))}. Click to take a value.")
        self.columns = columns = []

        def work() -> Iterator[bool]:
            for column in diagram.columns():
                columns.append(column)
                yield True

        return work()

    def draw(self) -> None:
        plot = bifurcation_plot(self._diagram, list(self.columns))
        self.graph.draw(
            plot, self.session.experiment.view.theme, is_everyday=self._diagram.experiment.scales.is_everyday
        )

    def _take_value(self, x: float, y: float) -> None:
        experiment, name = self.session.experiment, self._span.name
        with suppress(InputError, KeyError):
            self.session.play(experiment.changed({name: x / in_degrees(experiment.declared[name].unit)[0]}))
