"""The panel's part for controllers: an LQR design's figures, and the choice of a Python file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from pendula.analysis.modes.poles import poles_text
from pendula.control.lqr import Design
from pendula.control.regulator import Regulator
from pendula.dynamics.derivation import derive
from pendula.dynamics.statics.linear import Plant
from pendula.errors import listed
from pendula.experiment.experiment import Experiment
from pendula.views.text import shown_factor_and_unit
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button, copy_text, paragraph, row_of
from pendula.window.widgets.dialogs import ask_what_to_open


def plant_buttons(plant: Callable[[], Plant | None]) -> QWidget:
    def copy(language: str) -> None:
        if found := plant():
            copy_text(found.as_code(language))

    python, matlab = (button(each, partial(copy, each)) for each in ("Python", "MATLAB"))
    return row_of(paragraph("Copy A, B", "muted"), python, matlab)


class DesignView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.figures, self._values = session, paragraph(""), object()
        self.figures.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.figures.setToolTip(
            "u = −gain · state. The design is discrete where a continuous one would fail as it is sampled and delayed."
        )
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.figures)
        column.addWidget(
            plant_buttons(lambda: self.design.regulator.plant if self.design else None)
        )
        session.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        experiment = self.session.experiment
        if experiment.loop and experiment.values != self._values:
            self._values, self.design = experiment.values, experiment.loop.design(experiment.values)
            if self.design:
                self.figures.setText("\n".join(_figures(self.design, experiment)))


def _kind(regulator: Regulator) -> list[str]:
    if not regulator.is_discrete:
        return [regulator.kind]
    return [
        regulator.kind,
        "predicting over the delay" if regulator.waiting else "for this sampling",
    ]


def _figures(design: Design, experiment: Experiment) -> Iterator[str]:
    def label(name: str) -> str:
        return experiment.declared[name].label or name if name in experiment.declared else name

    def line(title: str, entries: Iterable[str]) -> str:
        """It wraps only between entries."""
        return f"{title}  " + ", ".join(
            each.replace(" ", "\N{NO-BREAK SPACE}").replace("-", "−") for each in entries
        )

    def held(name: str, number: float) -> str:
        factor, unit = shown_factor_and_unit(
            experiment.declared[name].unit if name in experiment.declared else ""
        )
        return f"{label(name)} = {factor * number:z.4g}{unit if unit == '°' else ''}"

    inputs, places = experiment.system.inputs, derive(experiment.system).coordinate_names
    steady = [
        held(name, experiment.numbers[name] + x)
        for name, x in zip(inputs, design.steady, strict=True)
        if x
    ]
    yield line("Holds", [*(held(name, design.target[name]) for name in places), *steady])
    yield line("Design", _kind(design.regulator))
    yield line("State", map(label, design.state))
    digits = 4 if inputs[1:] else 5  # to fit a line
    for name, gain in zip(inputs, design.regulator.gain, strict=True):
        yield line(
            f"Gain {label(name)}" if inputs[1:] else "Gain ",
            (f"{each:z.{digits}g}" for each in gain),
        )
    yield line("Poles", poles_text(design.regulator.poles).split(", "))


def _hand_over(session: Session, path: Path, restart: bool) -> None:
    """The file runs in another process, which the window never waits for."""
    before = session.experiment

    def take_over(handed: Experiment) -> None:
        if session.experiment.scene is before.scene:
            now = session.experiment.changed({"controller": "python"})
            session.apply(replace(now, controller=handed.controller))
            if restart:
                session.restart()
            session.set_playing(True)

    session.tasks.start(f"Loading {path.name}", partial(before.controlled_by, path), take_over)


def choose_controller(parent: QWidget, session: Session) -> None:
    if path := ask_what_to_open(parent, "Python controllers (*.py)"):
        _hand_over(session, path, restart=False)


def reload_controller(session: Session) -> None:
    """Read the controller's file again, and restart."""
    if (controller := session.experiment.controller) and controller.path:
        _hand_over(session, controller.path, restart=True)


def control_tools(
    parent: QWidget, session: Session, experiment: Experiment
) -> Iterator[tuple[str, QWidget]]:
    if not experiment.loop:
        return
    section, inputs = experiment.declared["controller"].group, experiment.system.inputs
    if experiment.loop.design(experiment.values):
        yield section, DesignView(session)
    if experiment.system.external:
        name = experiment.controller.name if experiment.controller else "Choose a file…"
        tip = f"It defines control(t, {', '.join(list(experiment.start)[:4])}), which returns {listed(inputs)}"
        choose = button(name, lambda: choose_controller(parent, session), tip)
        yield section, row_of(choose, button("Reload", lambda: reload_controller(session)))
    if experiment.view.show == "motion":
        yield (
            section,
            paragraph("← and → push by hand. Right-drag from a body to shove it.", "muted"),
        )
