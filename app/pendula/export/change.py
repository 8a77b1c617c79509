"""A value that goes from one end to the other in the course of a film of a map."""

import math
from typing import NamedTuple

from pendula.algebra.formula import read_number
from pendula.errors import InputError, quoted, unknown, within
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import Axis
from pendula.players.base import Player
from pendula.views.drawables import Sprite
from pendula.views.map_colours import reading
from pendula.views.text import Label

OVER = Axis(
    "over", None, "The value that changes, from the film's first frame to its last", label="Value"
)


def changeable(experiment: Experiment) -> list[str]:
    return [
        name
        for name in experiment.axis_names
        if name not in (experiment.map.x.name, experiment.map.y.name)
    ]


class Change(NamedTuple):
    name: str
    first: float
    last: float

    @staticmethod
    def read(text: str, experiment: Experiment) -> "Change":
        """NAME=A:B. Unlike an axis, it may run downwards."""
        name, _, ends = (part.strip() for part in text.partition("="))
        with within("over"):
            if ends.count(":") != 1:
                raise InputError(
                    f"{quoted(text)} is not a value with two ends. Write NAME=A:B, such as g=1:20."
                )
            if name not in experiment.declared:
                raise unknown("value", name, changeable(experiment))
            if name not in experiment.axis_names:
                raise InputError(f"{name} does not vary smoothly.")
            if name not in changeable(experiment):
                raise InputError(
                    f"{name} is an axis of the map. Choose another value, or other axes."
                )
            change = Change(name, *map(read_number, ends.split(":")))
            if not 0 < abs(change.last - change.first) < math.inf:
                raise InputError(
                    "the two ends must differ."
                    if change.last == change.first
                    else "that is too far."
                )
            for share in (0, 1):
                experiment.changed(change.at(share))
        return change

    def at(self, share: float) -> dict[str, float]:
        value = self.first + share * (self.last - self.first)
        return {self.name: self.last if share == 1 else value}

    def caption(self, player: Player) -> Sprite:
        declared, number = (
            player.experiment.declared[self.name],
            player.experiment.values[self.name],
        )
        text = reading(declared, number, abs(self.last - self.first) / 100)
        return Sprite(Label(text, player.theme.text, 20), (0.47, 0.985), (0.5, 1))
