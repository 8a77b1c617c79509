"""A run in play, with the trail that it leaves."""

import math

import numpy as np

from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Array, Columns, Run


class Playback:
    """Trail points fall at even simulated times, so they do not depend on the frame rate."""

    def __init__(self, experiment: Experiment) -> None:
        self.run = Run(experiment)
        self._names = list(self.run.kernel.row)
        self._rows: Array = np.empty((0, len(self._names)))
        self.set_trail(experiment.view["trail"], experiment.view["trail_every"])
        self.now = self.run.now()
        self._keep(np.array([list(self.now.values())]))

    def set_trail(self, points: int, every: float) -> None:
        self._points, self._every = points, every

    def _keep(self, rows: Array) -> None:
        both = np.concatenate([self._rows, rows])
        self._rows = both[max(0, len(both) - self._points) :]

    def go_to(self, time: float, most_steps: int | None = None) -> None:
        """Stops short if the run diverges or `most_steps` run out."""
        last = math.floor(time / self._every + 1e-9)
        first = max(math.floor(self.run.time / self._every + 1e-9) + 1, last - self._points + 1)
        times = np.append(np.minimum(np.arange(first, last + 1) * self._every, time), time)
        rows = np.column_stack(list(self.run.sample(times, most_steps).values()))
        self._keep(rows[: len(times) - 1])
        self.now = dict(zip(self._names, rows[-1].tolist(), strict=True)) if len(rows) == len(times) else self.run.now()

    def carry_on(self, experiment: Experiment) -> None:
        self.run = self.run.carried_on(experiment)
        self.now = self.run.now()

    @property
    def past(self) -> Columns:
        """The trail, ending with the present."""
        rows = self._rows
        if len(rows) and rows[-1, 0] > self.now["t"] - 1e-9:
            rows = rows[:-1]
        return dict(zip(self._names, np.vstack([rows, list(self.now.values())]).T, strict=True))
