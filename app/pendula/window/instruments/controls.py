"""Controls that several instruments have."""

from collections.abc import Callable
from copy import deepcopy

from PyQt6.QtWidgets import QPushButton

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Extent
from pendula.experiment.settings import FIGURE_SIZE
from pendula.export.figures import save_figure
from pendula.files.output import FIGURE, TABLE, writing
from pendula.model.values import Number
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button
from pendula.window.widgets.dialogs import ask_where_to_save
from pendula.window.widgets.fields import NumberField
from pendula.window.widgets.graph import Graph

Layout = Callable[[Experiment], tuple[str, Extent]]  # a figure's heading and size


def _plain(experiment: Experiment) -> tuple[str, Extent]:
    return experiment.scene.title, FIGURE_SIZE


def save_button(graph: Graph, session: Session, stem: str, layout: Layout = _plain) -> QPushButton:
    def ask() -> None:
        path = (
            ask_where_to_save(graph, stem, [FIGURE, TABLE], session.experiment)
            if graph.plot
            else None
        )
        if not (path and graph.plot):
            return
        if TABLE.is_promised_by(path):
            with writing(path, TABLE, session.experiment) as file:
                file.write(graph.as_csv().encode())
            return
        plot, experiment = (
            deepcopy(graph.plot),
            session.saved(),
        )  # a run writes over its rows as it goes on
        if zoom := graph.zoom:
            plot = plot._replace(x_range=zoom[0], y_range=None if plot.is_log else zoom[1])
        heading, size = layout(experiment)
        session.write(path, lambda progress: save_figure(path, plot, heading, size, experiment))

    return button("Save…", ask, "As PNG, SVG or PDF, or as CSV")


class ReleasedField(NumberField):
    """A number that takes effect when it is typed, or when its slider is let go."""

    def __init__(self, declared: Number, action: Callable[[float], None]) -> None:
        super().__init__(declared)
        self.setToolTip(declared.help)
        self._action = action
        self._pending: float | None = None
        self.edited.connect(self._read)
        self.released.connect(self._act)

    def _read(self, given: object) -> None:
        try:
            self._pending = self.declared.read(given)
        except InputError as error:
            return self.complain(str(error))
        self.complain("")
        self.display(self._pending)
        if not self.is_held:
            self._act()

    def _act(self) -> None:
        value, self._pending = self._pending, None
        if value is not None:
            self._action(value)
