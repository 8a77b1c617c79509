"""The editor's question about an angle that seems to be in degrees, but lacks the unit."""

import math
import unicodedata
from typing import NamedTuple

import tomlkit
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout

from pendula.experiment.document import as_toml
from pendula.experiment.experiment import Experiment
from pendula.model.repetition import for_each_name, is_pattern
from pendula.window.widgets.basic import button, paragraph
from pendula.window.widgets.signals import signal


class BareAngle(NamedTuple):
    """An angle under its `key` in [values], whose `number` is taken as radians."""

    key: str
    number: float

    @property
    def in_degrees(self) -> str:
        """What to write if degrees were meant."""
        return f"{self.number:.15g}deg"


def bare_angles(text: str, experiment: Experiment) -> list[BareAngle]:
    """List the angles that a `text` seems to give in degrees. `experiment` is what it describes."""
    angles = []
    spec = experiment.scene.spec
    for key, given in tomlkit.parse(as_toml(text)).get("values", {}).items():
        if spec and is_pattern(key) and isinstance(given, int | float):
            names = for_each_name({key: 0}, spec.repetition, spec.values)
            if any(experiment.declared[name].unit == "rad" for name in names):
                angles.append(BareAngle(key, float(given)))
        declared = experiment.declared.get(unicodedata.normalize("NFKC", key))  # θ₁ is θ1
        if declared and declared.unit == "rad":
            angles.append(BareAngle(key, experiment.values[declared.name]))
    return [angle for angle in angles if _looks_like_degrees(angle.number)]


def _looks_like_degrees(number: float | None) -> bool:
    """Say whether a number is whole and over half a turn, or short and over a whole turn.

    An angle that was written with deg or pi, or was set by a drag, has all its digits.
    """
    if number is None:
        return False
    if float(number).is_integer():
        return abs(number) > math.pi
    return abs(number) > math.tau and round(number, 2) == number


def with_degrees(text: str, angle: BareAngle) -> str:
    """Give an experiment's `text` with that `angle` in degrees, and all else as it was."""
    document = tomlkit.parse(as_toml(text))
    document.setdefault("values", {})[angle.key] = angle.in_degrees
    return tomlkit.dumps(document)


class DegreesQuestion(QFrame):
    """Asks about one such angle at a time, and is hidden while there is none. It blocks nothing.

    Attributes:
        text: The label with the question.
        angles: Those that are in doubt. The question is about the first.
        agreed: Emitted with the angle, if degrees were meant.
    """

    agreed = signal(angle=object)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.angles: list[BareAngle] = []
        self._in_radians: set[BareAngle] = set()  # by the user's word
        self.text = paragraph("")
        answers = QHBoxLayout()
        answers.addWidget(button("Yes, degrees", lambda: self.agreed.emit(self.angles[0])))
        answers.addWidget(button("No, radians", self._keep_radians))
        column = QVBoxLayout(self)
        column.addWidget(self.text)
        column.addLayout(answers)
        self.hide()

    def ask_about(self, angles: list[BareAngle]) -> None:
        """Ask about the first of these `angles` that has not been answered for."""
        self.angles = [angle for angle in angles if angle not in self._in_radians]
        self.setVisible(bool(self.angles))
        if self.angles:
            angle = self.angles[0]
            self.text.setText(
                f"{angle.key} = {angle.number:.15g} is in radians, which is "
                f'{math.degrees(angle.number):.5g}°. Did you mean "{angle.in_degrees}"?'
            )

    def _keep_radians(self) -> None:
        self._in_radians.add(self.angles[0])
        self.ask_about(self.angles)
