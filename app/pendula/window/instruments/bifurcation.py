"""The bifurcation diagram, as it fills in."""

from contextlib import suppress

from PyQt6.QtWidgets import QSizePolicy, QWidget

from pendula.analysis.bifurcation import Bifurcation, DiagramColumn
from pendula.analysis.section import read_section, section_axes
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Axis, Extent
from pendula.experiment.settings import BifurcationSettings
from pendula.plots.diagrams import bifurcation_heading, bifurcation_plot
from pendula.views.text import shown_factor_and_unit
from pendula.window.instruments.base import Instrument, WorkSteps
from pendula.window.instruments.controls import column_labels, save_button
from pendula.window.state.session import Session
from pendula.window.widgets.basic import column_in, paragraph, plain_label, row_of
from pendula.window.widgets.fields import AxisField
from pendula.window.widgets.graph import Graph
from pendula.window.widgets.inputs import DropDown, LineEntry, check_box
from pendula.window.widgets.style import em

OVER = Axis("over", None, "The parameter, and its range", label="Over")
DEFAULT_COUNT = 240  # of values, unless the experiment has a diagram of its own
TIME_TIP = "Of each run, in seconds. Its first half is left out. auto runs until it settles"
SWEEP_TIP = "Show hysteresis: each value starts where the last ended"


class BifurcationPane(Instrument):
    """The Bifurcation tab. A click in its graph plays the experiment at that value.

    Attributes:
        over: Chooses the parameter and its range. It is made anew for each system.
        of: Chooses the quantity that is plotted.
        time: The length of each run.
        count: How many values of the parameter are run.
        sweep: Whether the parameter goes up and then down.
        heading: Says where the runs are sampled, and how much is done.
        columns: The results so far, one for each run.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.columns: list[DiagramColumn] = []
        self._diagram: Bifurcation | None = None
        self._section_text = ""

        self.over: AxisField | None = None
        self._over_made_for = object()
        over_slot = QWidget()
        self._over_layout = column_in(over_slot)
        self.of = DropDown()
        self.of.activated.connect(lambda: self.edit(bifurcation={"of": self.of.currentData()}))
        self.time = self._entry_for("time", TIME_TIP)
        self.time.setPlaceholderText("auto")
        self.count = self._entry_for("count", "How many values")
        self.sweep = check_box("Up and down", SWEEP_TIP)
        self.sweep.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.sweep.clicked.connect(lambda is_on: self.edit(bifurcation={"hysteresis": is_on}))
        self.heading = paragraph("", "muted")
        self.graph = Graph()
        self.graph.on_click(self._play_value)

        settings_row = row_of(
            plain_label("Of"),
            self.of,
            plain_label("Time"),
            self.time,
            plain_label("Values"),
            self.count,
            save_button(self.graph, session, "bifurcation", _heading_and_size),
        )
        self.column.addWidget(over_slot)
        self.column.addWidget(settings_row)
        self.column.addWidget(self.graph, 1)
        self.column.addWidget(row_of(self.heading, self.sweep))
        self.controls = [over_slot, settings_row, self.sweep]

    def _entry_for(self, name: str, tip: str) -> LineEntry:
        """Make a box that edits the [bifurcation] setting `name`."""
        entry = LineEntry()
        entry.setToolTip(tip)
        entry.setFixedWidth(em(4.2))
        entry.entered.connect(lambda text: self.edit(bifurcation={name: text}))
        return entry

    def inputs(self, experiment: Experiment) -> object:
        """Gather what the diagram of `experiment` depends on, which is not the swept value."""
        values = dict(experiment.values)
        if experiment.bifurcation.over:
            values.pop(experiment.bifurcation.over.name, None)
        return (
            experiment.system,
            values,
            experiment.view.section,
            experiment.run.stepping,
            experiment.bifurcation,
        )

    def begin(self, experiment: Experiment) -> WorkSteps:
        """Fill in and show the settings of `experiment`, and return the steps of its diagram."""
        self._diagram = None
        settings = experiment.bifurcation
        over_field = self._over_field_for(experiment)
        span = settings.over
        if not span or span.name not in experiment.axis_names:
            span = over_field.default_span(0)
        labels = column_labels(experiment)
        quantity = settings.of
        if quantity not in labels:
            # By default, plot what a Poincaré section has on its upright axis.
            _, quantity = section_axes(experiment, read_section(experiment))
        count = DEFAULT_COUNT if settings == BifurcationSettings() else settings.count

        over_field.display(span)
        self.of.offer(labels, quantity)
        self.time.display("" if settings.time is None else f"{settings.time:g}")
        self.count.display(str(count))
        self.sweep.setChecked(settings.hysteresis)
        # So that a saved file has the defaults that were chosen here.
        self.store_settings(bifurcation={"over": span, "of": quantity, "count": count})

        self._diagram = Bifurcation(experiment, span, quantity, count=count)
        self._section_text = bifurcation_heading(self._diagram)
        self.columns = []
        return _collect_columns(self._diagram, self.columns)

    def _over_field_for(self, experiment: Experiment) -> AxisField:
        """Give the field for the parameter, after making it anew if the system is another."""
        made_for = (experiment.system, experiment.scene)
        if self.over and made_for == self._over_made_for:
            return self.over
        if self.over:
            self.over.deleteLater()
        self._over_made_for = made_for
        self.over = AxisField(OVER, experiment)
        self.over.edited.connect(lambda given: self.edit(bifurcation={"over": given}))
        self._over_layout.addWidget(self.over)
        return self.over

    def draw(self) -> None:
        """Show the columns so far, and how much is done.

        A column is the points above one value of the parameter.
        """
        diagram = self._diagram
        if not diagram:
            self.heading.clear()
            self.graph.clear()
            return
        fraction_done = len(self.columns) / len(diagram.values)
        if fraction_done < 1:
            self.heading.setText(f"{self._section_text}. {fraction_done:.0%} done.")
        elif self.session.is_presenting:
            self.heading.setText(self._section_text)
        else:
            self.heading.setText(f"{self._section_text}. Click to take a value.")
        columns = list(self.columns)  # a copy, as the thread adds to them
        plot = bifurcation_plot(diagram, diagram.table(columns))
        theme = self.session.experiment.view.theme
        # For a projector, the graph has wider lines and larger dots.
        self.graph.is_bold = self.session.is_presenting
        # Magnified, rounding would look like chaos. `is_order_one` says that the system's numbers
        # are about 1: only then may the graph take a tiny spread, such as 1e-11, for rounding.
        self.graph.draw(plot, theme, diagram.experiment.scales.is_order_one)

    def _play_value(self, x: float, _y: float) -> None:
        """Play the experiment with the parameter at `x`, which is in degrees for an angle."""
        if not self._diagram:
            return
        experiment = self.session.experiment
        name = self._diagram.span.name
        # The value may be out of its range, or belong to a scene that has since been left.
        with suppress(InputError, KeyError):
            factor, _ = shown_factor_and_unit(experiment.declared[name].unit)
            self.session.play(experiment.changed({name: x / factor}))


def _heading_and_size(experiment: Experiment) -> tuple[str, Extent]:
    return experiment.scene.title, experiment.bifurcation.size


def _collect_columns(diagram: Bifurcation, columns: list[DiagramColumn]) -> WorkSteps:
    """Work through a diagram, and add each finished column to `columns`.

    A column is the points above one value of the parameter. A long run gives None now and then, so
    that the work can be paused or cancelled.
    """
    for column in diagram.work():
        if column:
            columns.append(column)
        yield True
