"""The linearisation about a rest or a steady motion, with the shape of each normal mode and a button that plays it."""

import math
from collections.abc import Iterator
from functools import partial
from html import escape

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QLabel, QPushButton, QVBoxLayout, QWidget

from pendula.analysis.modes.linearisation import Linearisation, rest_below
from pendula.analysis.modes.poles import freedom_text, mode_text, poles_text
from pendula.analysis.modes.shapes import AMPLITUDE, Mode
from pendula.dynamics.derivation import derive
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.model.values import Number
from pendula.simulation.run import Array
from pendula.views.text import shown_factor_and_unit
from pendula.window.instruments.base import Instrument, Work
from pendula.window.instruments.controls import ReleasedField
from pendula.window.instruments.mode_shape import ModeShape
from pendula.window.panes.control import plant_buttons
from pendula.window.state.session import Session
from pendula.window.widgets.basic import Scroller, button, paragraph

MOST_SHOWN = 6  # rows of A


class ModesPane(Instrument):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.found: list[tuple[str, Linearisation, list[Mode]]] = []
        self.page, self.buttons, self.steady = (
            Scroller(),
            list[QPushButton](),
            QCheckBox("About a steady motion"),
        )
        self.steady.setToolTip("Such as rolling or spinning, in place of a rest")
        self.steady.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.page.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.amplitude: ReleasedField | None = None
        self._size, self._played = AMPLITUDE, list[Mode]()
        self.controls = [QWidget()]
        self._choices = QVBoxLayout(self.controls[0])
        self._choices.setContentsMargins(0, 0, 0, 0)
        self._choices.addWidget(self.steady)
        self.column.insertWidget(0, self.controls[0])
        self.column.addWidget(self.page, 1)

    def subject(self, experiment: Experiment) -> object:
        return super().subject(experiment), self.steady.isChecked()

    def begin(self, experiment: Experiment) -> Work:
        self.found = found = []
        self._played = []
        self._offer_amplitude(experiment)
        self._declared, search = (
            experiment.declared,
            _motions if self.steady.isChecked() else _rests,
        )

        def work() -> Work:
            for title, linearisation in search(experiment):
                found.append((title, linearisation, linearisation.modes()))
                yield True

        return work()

    def _offer_amplitude(self, experiment: Experiment) -> None:
        """In degrees if every coordinate is an angle."""
        equations = derive(experiment.system)
        unit = "rad" if set(equations.coordinate_names) <= set(equations.angles) else ""
        if self.amplitude and self.amplitude.number.unit == unit:
            return
        if self.amplitude:
            self.amplitude.deleteLater()
        help = (
            "Of the mode's largest coordinate"
            + ", in radians or the system's unit of length" * (not unit)
        )
        declared = Number(
            "amplitude", 0, help, label="Amplitude", unit=unit, slider=(0.02, 1.5), above=0, most=10
        )
        self.amplitude = ReleasedField(declared, self._set_amplitude)
        self._size = math.radians(10) if unit else AMPLITUDE
        self.amplitude.display(self._size)
        self._choices.addWidget(self.amplitude)

    def _set_amplitude(self, size: float) -> None:
        self._size = size
        for mode in self._played:
            self._play(mode)

    def _play(self, mode: Mode) -> None:
        start, self._played = mode.with_amplitude(self._size), [mode]
        self.complain("" if start else "The mode has no room for that amplitude. Lower it.")
        if start:
            self.session.play(self.session.experiment.changed(start.values))
            self.keep_results()

    def _where(self, found: Linearisation) -> str:
        texts = []
        for name in found.telling:
            value = self._declared[name]
            factor, unit = shown_factor_and_unit(value.unit)
            amount = f"{factor * found.about[name]:z.5g}{'' if unit == '°' else ' '}{unit}".strip()
            texts.append(f"{value.label or name} = {amount}".replace(" ", "\N{NO-BREAK SPACE}"))
        return ", ".join(texts).replace("-", "−")

    def _label(self, name: str) -> str:
        """A free body's small turn is no start value, so it has none declared."""
        return (
            self._declared[name].label or name
            if name in self._declared
            else " ".join(name.rsplit("_", 1))
        )

    def _section(self, title: str, found: Linearisation, modes: list[Mode]) -> Iterator[QWidget]:
        yield paragraph(title, "heading")
        yield paragraph(self._where(found))
        yield from (paragraph(notice, "muted") for notice in found.notices if notice != found.moved)
        if not found.state:
            return
        verdict = "It is unstable." if found.grows else "No mode grows."
        yield paragraph(f"{freedom_text(found.degrees_of_freedom)}. {verdict}")
        for mode in modes:
            play, labels = partial(self._play, mode), [self._label(bar.name) for bar in mode.bars]
            self.buttons.append(button(f"▶  {mode_text(mode.pole)}", play, mode.shape))
            yield self.buttons[-1]
            yield ModeShape(mode.bars, labels, self.session.experiment.view.theme, play)
        if self.session.is_presenting:
            return
        labels = [*map(self._label, found.state)]
        yield paragraph(f"Poles (1/s): {poles_text(found.poles)}")
        matrices = f"A, and B for {found.inputs_text(self._label)}"
        if len(labels) <= MOST_SHOWN:
            short = [label.split()[-1] for label in labels]  # without a free body's name
            yield paragraph(f"{matrices}:", "muted")
            yield _matrices(
                short if len({*short}) == len(short) else labels, *found.plant, self.session.tempo
            )
        else:
            yield paragraph(f"{matrices}, have the state {', '.join(labels)}.", "muted")
        yield plant_buttons(partial(getattr, found, "plant"))

    def draw(self) -> None:
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 0, 0, 0)
        self.buttons = []
        if not self.found and self.job and not self.job.fault:
            sought = "a steady motion" if self.steady.isChecked() else "the nearest equilibrium"
            column.addWidget(paragraph(f"Looking for {sought}…", "muted"))
        for section in self.found:
            for widget in self._section(*section):
                column.addWidget(widget)
        column.addStretch()
        self.page.setWidget(page)


def _rests(experiment: Experiment) -> Iterator[tuple[str, Linearisation]]:
    try:
        nearest = Linearisation(experiment)
    except InputError:  # it may be one at which the coordinates fail, as a top's do upright
        if below := rest_below(experiment):
            yield "At rest below the start", below
        raise
    found = [("At the target" if nearest.target else "Nearest equilibrium", nearest)]
    found += [("At rest below the start", below)] if (below := nearest.downhill()) else []
    controller = experiment.declared["controller"] if experiment.loop else None
    is_held = controller and (
        experiment.values["controller"] != "none" or controller.default != "none"
    )
    yield from found if is_held else found[::-1]  # only a controller can hold it at the top


def _motions(experiment: Experiment) -> Iterator[tuple[str, Linearisation]]:
    found = Linearisation(experiment, steady=True)
    if found.is_steady:
        yield "The start, a steady motion", found
    elif found.steadied:
        yield "A steady motion near the start", found.steadied
    else:
        raise InputError("The start is not a steady motion, and none was found near it.")


def _matrices(labels: list[str], a: Array, b: Array, tempo: float) -> QLabel:
    if tempo == 1:  # hide rounding errors; in other systems, entries this small may be real
        a, b = a.round(9), b.round(9)
    rows = [["", *map(escape, labels), "B", *[""] * (b.shape[1] - 1)]]
    for label, left, right in zip(labels, a, b, strict=True):
        rows.append(
            [escape(label), *(f"{each:z.4g}".replace("-", "−") for each in (*left, *right))]
        )
    cells = ["".join(f"<td align=right>{cell}</td>" for cell in row) for row in rows]
    table = QLabel(
        "<table width=100% cellspacing=3>"
        + "".join(f"<tr>{row}</tr>" for row in cells)
        + "</table>"
    )
    table.setTextFormat(Qt.TextFormat.RichText)
    return table
