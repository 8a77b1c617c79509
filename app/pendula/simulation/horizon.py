"""How long a computed path can be believed, judged by a shadow run of another accuracy."""

import numpy as np

from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Run

# The gap only estimates the error, so it is held to a fraction of the 0.1 rad at which a path is plainly wrong.
WIDEST_GAP = 0.02
LOOK_EVERY = 0.02  # s


def shadow_of(experiment: Experiment) -> Experiment:
    """A better run shows the error itself. At the limit of f64 there is none, and a worse one bounds it."""
    is_best = experiment.run.integrator == "dop853" and experiment.run.tolerance < 1e-12
    tolerance = 10 * max(experiment.run.tolerance, 1e-14) if is_best else 1e-14
    if experiment.run.integrator == "gauss":  # may be at that limit too, and errors of one size can cancel
        tolerance = 1e-12
    return experiment.changed(run={"integrator": "dop853", "tolerance": tolerance})


class Horizon:
    """`time` is None for as long as the two runs agree."""

    def __init__(self, experiment: Experiment) -> None:
        self.time: float | None = None
        self._run = Run(experiment)
        self._shadow = self._run.carried_on(shadow_of(experiment))

    def follow(self, until: float) -> None:
        while self.time is None and self._run.time < until:
            begun = self._run.time
            looks = min(500, np.ceil((until - begun) / LOOK_EVERY))
            times = np.minimum(begun + LOOK_EVERY * np.arange(1, looks + 1), until)
            rows = self._run.sample(times)
            shadow = self._shadow.sample(rows["t"])
            count = len(shadow["t"])
            gap = self._run.kernel.separation({name: column[:count] for name, column in rows.items()}, shadow)
            apart = np.flatnonzero(~(gap < WIDEST_GAP))
            if len(apart) or self._run.fault or self._shadow.fault:
                agreed = apart[0] if len(apart) else count
                self.time = float(times[agreed - 1]) if agreed else begun
