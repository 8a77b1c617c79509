"""The linearisation, with a button that plays each normal mode."""

from collections.abc import Iterator
from functools import partial
from html import escape

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLabel, QPushButton, QScrollArea, QVBoxLayout, QWidget

from pendula.analysis.modes import Linearisation, Mode, mode_text, poles_text
from pendula.render.map_colours import in_degrees
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Array
from pendula.window.instruments.base import Instrument
from pendula.window.panes.control import plant_buttons
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button, paragraph

MOST_SHOWN = 6  # rows of A


class ModesPane(Instrument):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.found: list[tuple[Linearisation, list[Mode]]] = []
        self.page, self.buttons = QScrollArea(), list[QPushButton]()
        self.page.setWidgetResizable(True)
        self.column.addWidget(self.page, 1)

    def begin(self, experiment: Experiment) -> Iterator[bool]:
        self.found = found = []
        self._declared = experiment.declared

        def work() -> Iterator[bool]:
            linearisation = Linearisation(experiment)
            found.append((linearisation, linearisation.modes()))
            yield True
            if stable := linearisation.downhill():
                found.append((stable, stable.modes()))
                yield True

        return work()

    def _play(self, mode: Mode) -> None:
        self.session.play(self.session.experiment.changed(mode.experiment.values))
        self.keep_results()

    def draw(self) -> None:
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 0, 0, 0)
        self.buttons = []
        if not self.found and not (self.job and self.job.fault):
            column.addWidget(paragraph("Looking for the nearest equilibrium…", "muted"))
        for title, (found, modes) in zip(("Nearest equilibrium", "At rest below it"), self.found, strict=False):
            labels, places = [self._declared[name].label or name for name in found.state], []
            for name, label, place in zip(found.state[: len(labels) // 2], labels, found.equilibrium, strict=False):
                factor, unit = in_degrees(self._declared[name].unit)
                places.append(f"{label} = {factor * place:.5g}{'' if unit == '°' else ' '}{unit}".strip())
            buttons = [button(f"▶  {mode_text(mode.pole)}", partial(self._play, mode)) for mode in modes]
            self.buttons += buttons
            for widget in (
                paragraph(title, "heading"),
                paragraph(", ".join(places).replace("-", "−")),
                *(paragraph(notice, "muted") for notice in found.notices if "equilibrium" not in notice),
                *buttons,
                paragraph(f"Poles (1/s): {poles_text(found.poles)}"),
                paragraph(f"A, and B for a force on {labels[0]}:", "muted"),
                _matrices(labels, *found.plant, self.session.tempo)
                if len(labels) <= MOST_SHOWN
                else paragraph("Copy them below.", "muted"),
                plant_buttons(partial(getattr, found, "plant")),
            ):
                column.addWidget(widget)
        column.addStretch()
        self.page.setWidget(page)


def _matrices(labels: list[str], a: Array, b: Array, tempo: float) -> QLabel:
    if tempo == 1:  # hide rounding errors; in other systems, entries this small may be real
        a, b = a.round(9), b.round(9)
    rows = [["", *map(escape, labels), "B"]]
    for label, left, right in zip(labels, a, b, strict=True):
        rows.append([escape(label), *(f"{each:z.4g}".replace("-", "−") for each in (*left, *right))])
    cells = ["".join(f"<td align=right>{cell}</td>" for cell in row) for row in rows]
    table = QLabel("<table width=100% cellspacing=3>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>")
    table.setTextFormat(Qt.TextFormat.RichText)
    return table
