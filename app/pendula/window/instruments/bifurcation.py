"""The bifurcation diagram, as it fills in."""

from contextlib import suppress

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QSizePolicy, QVBoxLayout, QWidget

from pendula.analysis.bifurcation import Bifurcation, DiagramColumn
from pendula.analysis.section import read_section, section_axes
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Axis
from pendula.experiment.settings import BifurcationSettings
from pendula.plots.diagrams import bifurcation_heading, bifurcation_plot
from pendula.plots.plot import quantities
from pendula.views.text import shown_factor_and_unit
from pendula.window.instruments.base import Instrument, Work
from pendula.window.instruments.controls import save_button
from pendula.window.state.session import Session
from pendula.window.widgets.basic import paragraph, plain_label, row_of
from pendula.window.widgets.fields import AxisField, Combo, Entry
from pendula.window.widgets.graph import Graph
from pendula.window.widgets.style import em

OVER = Axis("over", None, "The parameter, and its range", label="Over")
COLUMNS = 240  # unless the experiment has a diagram of its own


class BifurcationPane(Instrument):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.graph, self.of, self.heading, place = (
            Graph(),
            Combo(),
            paragraph("", "muted"),
            QWidget(),
        )
        self.time, self.count, self._place = Entry(), Entry(), QVBoxLayout(place)
        self.over: AxisField | None = None
        self.columns: list[DiagramColumn] = []
        self._diagram: Bifurcation | None = None
        self._offered, self._where = object(), ""
        self.of.activated.connect(lambda: self.edit(bifurcation={"of": self.of.currentData()}))
        self.time.setToolTip(
            "Of each run, in seconds. Its first half is left out. auto runs until it settles"
        )
        self.time.setPlaceholderText("auto")
        self.count.setToolTip("How many values")
        for key, entry in (("time", self.time), ("count", self.count)):
            entry.setFixedWidth(em(4.2))
            entry.entered.connect(lambda text, key=key: self.edit(bifurcation={key: text}))
        self.sweep = QCheckBox("Up and down")
        self.sweep.setToolTip("Show hysteresis: each value starts where the last ended")
        self.sweep.setFocusPolicy(
            Qt.FocusPolicy.TabFocus
        )  # or Space would tick it again, and not pause
        self.sweep.clicked.connect(lambda is_on: self.edit(bifurcation={"hysteresis": is_on}))
        self.graph.on_click(self._take_value)
        self._place.setContentsMargins(0, 0, 0, 0)
        save = save_button(
            self.graph,
            session,
            "bifurcation",
            lambda saved: (saved.scene.title, saved.bifurcation.size),
        )
        row = row_of(
            plain_label("Of"),
            self.of,
            plain_label("Time"),
            self.time,
            plain_label("Values"),
            self.count,
            save,
        )
        below = row_of(self.heading, self.sweep)
        self.sweep.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        for widget in (place, row, self.graph, below):
            self.column.addWidget(widget, widget is self.graph)
        self.controls = [place, row, self.sweep]

    def subject(self, experiment: Experiment) -> object:
        over = experiment.bifurcation.over
        others = {
            name: value
            for name, value in experiment.values.items()
            if not over or name != over.name
        }
        return (
            experiment.system,
            others,
            experiment.view.section,
            experiment.run.stepping,
            experiment.bifurcation,
        )

    def _offer(self, experiment: Experiment) -> AxisField:
        if self.over:
            self.over.deleteLater()
        field = AxisField(OVER, experiment)
        field.edited.connect(lambda given: self.edit(bifurcation={"over": given}))
        self._place.addWidget(field)
        return field

    def begin(self, experiment: Experiment) -> Work:
        self._diagram, settings = None, experiment.bifurcation
        if not self.over or (experiment.system, experiment.scene) != self._offered:
            self._offered, self.over = (
                (experiment.system, experiment.scene),
                self._offer(experiment),
            )
        labels = {
            name: each.label for name, each in quantities(experiment).items() if each.column == name
        }
        span = (
            settings.over
            if settings.over and settings.over.name in experiment.axis_names
            else self.over.whole(0)
        )
        of = (
            settings.of
            if settings.of in labels
            else section_axes(experiment, read_section(experiment))[1]
        )
        count = COLUMNS if settings == BifurcationSettings() else settings.count
        self.over.display(span)
        self.of.offer(labels, of)
        self.time.display("" if settings.time is None else f"{settings.time:g}")
        self.count.display(str(count))
        self.sweep.setChecked(settings.hysteresis)
        self.record(bifurcation={"over": span, "of": of, "count": count})
        self._diagram = diagram = Bifurcation(experiment, span, of, count=count)
        self._where = bifurcation_heading(diagram)
        self.columns = columns = []

        def work() -> Work:
            for column in diagram.work():
                if column:
                    columns.append(column)
                yield True

        return work()

    def draw(self) -> None:
        if not self._diagram:
            self.heading.clear()
            return self.graph.clear()
        self.graph.is_bold = self.session.is_presenting
        done = len(self.columns) / len(self._diagram.values)
        more = (
            f". {done:.0%} done."
            if done < 1
            else ". Click to take a value." * (not self.graph.is_bold)
        )
        self.heading.setText(self._where + more)
        plot = bifurcation_plot(self._diagram, self._diagram.table(list(self.columns)))
        self.graph.draw(
            plot, self.session.experiment.view.theme, self._diagram.experiment.scales.is_everyday
        )

    def _take_value(self, x: float, y: float) -> None:
        if self._diagram:
            experiment, name = self.session.experiment, self._diagram.span.name
            with suppress(InputError, KeyError):
                self.session.play(
                    experiment.changed(
                        {name: x / shown_factor_and_unit(experiment.declared[name].unit)[0]}
                    )
                )
