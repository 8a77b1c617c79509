"""The Lyapunov spectrum as it converges."""

from PyQt6.QtCore import Qt

from pendula.analysis.lyapunov import Lyapunov
from pendula.experiment.experiment import Experiment
from pendula.model.values import subscript
from pendula.plots.diagrams import lyapunov_plot
from pendula.window.instruments.base import Instrument, WorkSteps
from pendula.window.instruments.controls import save_button
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button, paragraph, row_of
from pendula.window.widgets.graph import Graph
from pendula.window.widgets.wording import in_window_words, with_minus_signs

MAX_TIME = 20_000.0  # s, times the tempo
MAX_LINES = 8  # for the exponents


class LyapunovPane(Instrument):
    """The Lyapunov tab.

    Attributes:
        graph: Each exponent's estimate against time.
        figures: Their latest values.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        # The thread puts its estimator here after the first step. Each run has a list of its own,
        # so that one which has been cancelled cannot overwrite the next.
        self._started: list[Lyapunov] = []
        self.graph = Graph()
        self.figures = paragraph("")
        self.figures.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        restart = button("Start again", self.restart)
        buttons = row_of(restart, save_button(self.graph, session, "lyapunov"))
        self.column.addWidget(self.graph, 1)
        self.column.addWidget(self.figures)
        self.column.addWidget(buttons)
        self.controls = [buttons]

    def begin(self, experiment: Experiment) -> WorkSteps:
        """Forget the last estimate, and return the steps that make one for `experiment`."""
        self._started = []
        # The tempo is the simulated seconds that stand for an everyday one.
        return _estimate(experiment, MAX_TIME * self.session.loader.tempo, self._started)

    def draw(self) -> None:
        """Show the exponents so far, and how they have converged."""
        # The thread puts its one estimator in this list after the first step.
        if not self._started:
            self.figures.setText("Compiling the tangent equations…")
            self.graph.clear()
            return
        (lyapunov,) = self._started
        lines = _spectrum_lines(lyapunov, is_order_one=self.session.loader.tempo == 1)
        lines += [in_window_words(notice) for notice in lyapunov.notices]
        self.figures.setText(with_minus_signs("\n".join(lines)))
        self.graph.is_bold = self.session.is_presenting
        self.graph.draw(lyapunov_plot(*lyapunov.history()), self.session.experiment.view.theme)


def _estimate(experiment: Experiment, end: float, started: list[Lyapunov]) -> WorkSteps:
    """Compile an estimator, and step it up to the time `end`, yielding True after each step.

    After its first step it is put into the empty list `started`, where the window reads it.
    """
    lyapunov = Lyapunov(experiment)
    while lyapunov.time < end:
        lyapunov.step(end)
        if not started:
            started.append(lyapunov)
        yield True


def _spectrum_lines(lyapunov: Lyapunov, is_order_one: bool) -> list[str]:
    """Write each exponent with its uncertainty, and their sum. Of many, the middle is left out.

    If `is_order_one`, the system moves at an everyday pace, so fixed decimals suit its rates and
    times. Otherwise they are written to a few significant digits.
    """
    rate_format = ".4f" if is_order_one else ".3e"
    time_format = ",.0f" if is_order_one else ".3g"
    exponents, uncertainties = lyapunov.spectrum()
    lines = []
    for index, exponent in enumerate(exponents):
        value = f"{exponent:+{rate_format}} ± {uncertainties[index]:{rate_format}}"
        lines.append(f"λ{subscript(index + 1)} = {value} /s")
    if len(lines) > MAX_LINES:
        lines = [*lines[: MAX_LINES - 2], "…", lines[-1]]
    total = f"{exponents.sum():+z{rate_format}}"
    lines.append(f"Their sum is {total} /s, after {lyapunov.time:{time_format}} s.")
    return lines
