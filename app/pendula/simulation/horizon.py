"""How long a computed path can be believed, judged by a shadow run of another accuracy."""

import numpy as np
from numpy.typing import NDArray

from pendula.dynamics.rows import places
from pendula.experiment.experiment import Experiment
from pendula.integrators.methods import ADAPTIVE
from pendula.simulation.run import Columns, Run, check_steps

# Of a coordinate's range, or of a radian. The gap only estimates the error, so it is held to a fraction of the
# tenth at which a path is plainly wrong.
WIDEST_GAP = 0.02
EARLY = 10_000  # of the system's own times


def shadow_of(experiment: Experiment) -> Experiment:
    """A better run shows the error itself. At the limit of f64 there is none, and a worse one bounds it."""
    settings = experiment.run
    is_best = settings.method.is_adaptive and settings.tolerance < 1e-12
    tolerance = 10 * max(settings.tolerance, 1e-14) if is_best else 1e-14
    if not settings.method.is_adaptive and settings.method.order > 4:  # may be at that limit too
        tolerance = 1e-12  # errors of one size could cancel
    return experiment.changed(run={"integrator": ADAPTIVE, "tolerance": tolerance})


class Agreement:
    """Compares a run with its shadow, in the run's own sizes."""

    def __init__(self, run: Run) -> None:
        equations, sizes = run.kernel.equations, run.experiment.scales.sizes
        self._least = np.array([[sizes.get(each.name, 0.0)] for each in equations.places])
        self._most = np.array(
            [[1.0 if each.name in equations.angles else np.inf] for each in equations.places]
        )
        self._is_shared = equations.system.chart is not None  # its places are all lengths
        self._low, self._high = (
            np.full_like(self._least, np.inf),
            np.full_like(self._least, -np.inf),
        )

    def apart(self, rows: Columns, shadow: Columns) -> NDArray[np.intp]:
        """The indices of the rows in which they differ markedly."""
        mine = places(rows)
        lows = np.minimum(np.minimum.accumulate(mine, axis=1), self._low)
        highs = np.maximum(np.maximum.accumulate(mine, axis=1), self._high)
        if mine.size:
            self._low, self._high = lows[:, -1:], highs[:, -1:]
        ranges = np.clip(highs - lows, np.minimum(self._least, self._most), self._most)
        allowed = WIDEST_GAP * (ranges.max(axis=0) if self._is_shared else ranges) + 1e-12 * np.abs(
            mine
        )
        return np.flatnonzero(~(np.abs(mine - places(shadow)) <= allowed).all(axis=0))


class Horizon:
    """`time` is None for as long as the two runs agree."""

    def __init__(self, experiment: Experiment) -> None:
        self.time: float | None = None
        self._run = Run(experiment)
        self._shadow, self._agreement = (
            self._run.carried_on(shadow_of(experiment)),
            Agreement(self._run),
        )

    @property
    def reached(self) -> float:
        """The time up to which it has looked."""
        return self._run.time

    def follow(self, until: float) -> None:
        """Chaos ends it early, so only a path that stays true for long is held to the limit on steps."""
        experiment = self._run.experiment
        early = min(until, self._run.time + EARLY * experiment.scales.time)
        for end in (early, until):
            if self.time is None:
                check_steps(experiment, end - self._run.time)
                self._follow(end)

    def _follow(self, until: float) -> None:
        """It looks about once a step."""
        while self.time is None and self._run.time < until:
            begun, every = (
                self._run.time,
                max(self._run.step, 0.1 * self._run.experiment.scales.time),
            )
            times = np.minimum(
                begun + every * np.arange(1, min(200, np.ceil((until - begun) / every)) + 1), until
            )
            rows = self._run.sample(times)
            shadow = self._shadow.sample(rows["t"])
            count = len(shadow["t"])
            apart = self._agreement.apart(
                {name: column[:count] for name, column in rows.items()}, shadow
            )
            if len(apart) or self._run.fault or self._shadow.fault:
                agreed = apart[0] if len(apart) else count
                self.time = float(times[agreed - 1]) if agreed else begun
