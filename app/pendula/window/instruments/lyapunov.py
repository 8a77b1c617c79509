"""The Lyapunov spectrum as it converges."""

from PyQt6.QtCore import Qt

from pendula.analysis.lyapunov import Lyapunov
from pendula.experiment.experiment import Experiment
from pendula.model.values import subscript
from pendula.plots.diagrams import lyapunov_plot
from pendula.window.instruments.base import Instrument, Work
from pendula.window.instruments.controls import save_button
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button, paragraph, row_of
from pendula.window.widgets.graph import Graph

LONGEST = 20_000.0  # s, times the tempo
MOST_LISTED = 8


class LyapunovPane(Instrument):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.graph, self.figures = Graph(), paragraph("")
        self.figures.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.found: list[Lyapunov] = []  # once it has compiled and taken a step
        self.column.addWidget(self.graph, 1)
        self.column.addWidget(self.figures)
        self.controls = [
            row_of(
                button("Start again", self.restart), save_button(self.graph, session, "lyapunov")
            )
        ]
        self.column.addWidget(self.controls[0])

    def begin(self, experiment: Experiment) -> Work:
        self.found = found = list[Lyapunov]()
        end = LONGEST * self.session.tempo

        def work() -> Work:
            lyapunov = Lyapunov(experiment)
            while lyapunov.time < end:
                lyapunov.step(end)
                found[:] = [lyapunov]
                yield True

        return work()

    def draw(self) -> None:
        if not self.found:
            self.figures.setText("Compiling the tangent equations…")
            self.graph.clear()
            return
        (lyapunov,) = self.found
        exponents, doubts = lyapunov.spectrum()
        rate, span = (".4f", ",.0f") if self.session.tempo == 1 else (".3e", ".3g")
        lines = [
            f"λ{subscript(i + 1)} = {exponents[i]:+{rate}} ± {doubts[i]:{rate}} /s"
            for i in range(len(exponents))
        ]
        if len(lines) > MOST_LISTED:
            lines[MOST_LISTED - 2 : -1] = ["…"]
        lines.append(f"Their sum is {exponents.sum():+z{rate}} /s, after {lyapunov.time:{span}} s.")
        self.figures.setText("\n".join([*lines, *lyapunov.notices]).replace("-", "−"))
        self.graph.is_bold = self.session.is_presenting
        self.graph.draw(lyapunov_plot(*lyapunov.history()), self.session.experiment.view.theme)
