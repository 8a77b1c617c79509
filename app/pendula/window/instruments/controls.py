"""Controls that several instruments have."""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

from PyQt6.QtWidgets import QPushButton

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Extent
from pendula.experiment.settings import FIGURE_SIZE
from pendula.export.figures import save_figure
from pendula.files.output import FIGURE, TABLE, writing
from pendula.model.values import Number
from pendula.plots.plot import quantities
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button
from pendula.window.widgets.dialogs import ask_where_to_save
from pendula.window.widgets.fields import NumberField
from pendula.window.widgets.graph import Graph

HeadingAndSize = Callable[[Experiment], tuple[str, Extent]]


def column_labels(experiment: Experiment) -> dict[str, str]:
    """Give the label of each column of an `experiment`'s run, by name, for a drop-down."""
    return {
        name: quantity.label
        for name, quantity in quantities(experiment).items()
        if quantity.column == name
    }


def _usual_heading_and_size(experiment: Experiment) -> tuple[str, Extent]:
    return experiment.scene.title, FIGURE_SIZE


def save_button(
    graph: Graph,
    session: Session,
    stem: str,
    heading_and_size: HeadingAndSize = _usual_heading_and_size,
) -> QPushButton:
    """Make a button that saves a graph as a figure or as CSV.

    Args:
        graph: The graph.
        session: The window's session, whose experiment a figure stores.
        stem: The file's name to suggest.
        heading_and_size: Gives those of a figure, for the experiment that is saved.
    """

    def save() -> None:
        if not graph.plot:
            return
        path = ask_where_to_save(graph, stem, [FIGURE, TABLE], session.experiment)
        if not path or not graph.plot:  # it may have been cleared while the dialog was open
            return
        if TABLE.is_promised_by(path):
            with writing(path, TABLE, session.experiment) as file:
                file.write(graph.as_csv().encode())
        else:
            _save_as_figure(graph, session, path, heading_and_size)

    return button("Save…", save, "As PNG, SVG or PDF, or as CSV")


def _save_as_figure(
    graph: Graph, session: Session, path: Path, heading_and_size: HeadingAndSize
) -> None:
    """Save a graph's plot in the background, as the user has zoomed it."""
    assert graph.plot
    plot = deepcopy(graph.plot)  # a run writes over its rows as it goes on
    if graph.zoom:
        x_range, y_range = graph.zoom
        plot = plot._replace(x_range=x_range, y_range=None if plot.is_log else y_range)
    experiment = session.as_shown()
    heading, size = heading_and_size(experiment)
    session.export(path, lambda _: save_figure(path, plot, heading, size, experiment))


class OnReleaseField(NumberField):
    """A number that takes effect when it is typed, or when its slider is let go.

    Args:
        declared: The number's declaration.
        action: Gets each valid number.
    """

    def __init__(self, declared: Number, action: Callable[[float], None]) -> None:
        super().__init__(declared)
        self.setToolTip(declared.help)
        self._action = action
        self._pending: float | None = None
        self.edited.connect(self._read)
        self.released.connect(self._act_on_pending)

    def _read(self, given: object) -> None:
        """Check and show what the user gave, and act on it unless the slider is still held."""
        try:
            self._pending = self.declared.read(given)
        except InputError as error:
            self.complain(error)
            return
        self.complain("")
        self.display(self._pending)
        if not self.is_dragged:
            self._act_on_pending()

    def _act_on_pending(self) -> None:
        value = self._pending
        self._pending = None
        if value is not None:
            self._action(value)
