"""Where a fan's copies have just been, which is drawn as ribbons or a long exposure."""

import math
from collections.abc import Sequence

import numpy as np

from pendula.experiment.experiment import Experiment
from pendula.players.fan import Fan
from pendula.views import extras
from pendula.views.drawables import Drawable
from pendula.views.meshes import Array
from pendula.views.pieces.moment import carried
from pendula.views.theme import Theme
from pendula.views.trails import ColourKey
from pendula.views.view import Rows, View

MOST_RIBBONS = 2000
SAMPLES, EVERY = (
    {"ribbons": 14, "exposure": 100},
    1 / 50,
)  # how many, and how far apart in everyday seconds


class Wake:
    """It moves the fan. Its samples fall at even times, so a picture does not depend on the frame rate."""

    def __init__(self, fan: Fan, experiment: Experiment, time: float) -> None:
        self._fan, self._earliest = fan, time
        self._copies = slice(None, None, -(-experiment.view.fan // MOST_RIBBONS))
        self._samples: dict[int, Array] = {}
        self.restyle(experiment)

    def restyle(self, experiment: Experiment) -> None:
        self._settings, self._every = experiment.view, EVERY * experiment.tempo
        self._count = SAMPLES[experiment.view.fan_style]

    def go_to(
        self, time: float, changes: Sequence[Experiment], view: View, is_shown: bool = True
    ) -> None:
        last = math.ceil(time / self._every - 1e-9) - 1
        numbers = range(
            max(last + 1 - self._count, math.ceil(self._earliest / self._every)), last + 1
        )
        self._samples = {
            number: self._samples[number] for number in numbers if number in self._samples
        }
        for number in numbers if is_shown else ():
            if number not in self._samples:
                self._fan.go_to(number * self._every, changes)
                places = self._places(view, self._fan.rows())
                self._samples[number] = carried(
                    np.asarray(np.linalg.inv(view.world), np.float64), places
                )
        self._fan.go_to(time, changes)

    def _places(self, view: View, rows: Rows) -> Array:
        return view.markers({name: column[self._copies] for name, column in rows.items()}).reshape(
            -1, 3
        )

    def drawables(self, view: View) -> list[Drawable]:
        samples, now = [self._samples[number] for number in sorted(self._samples)], self._fan.rows()
        is_moved = not np.array_equal(view.world, np.eye(4))
        tracks = [
            *(carried(view.world, each) if is_moved else each for each in samples),
            self._places(view, now),
        ]
        return extras.fan(view, now, tracks, self._copies, self._settings.fan_style == "exposure")

    def key(self, theme: Theme) -> ColourKey:
        half = self._settings.offset / 2
        return ColourKey("Offset at the start", extras.FAN_PALETTE, -half, half, theme)
