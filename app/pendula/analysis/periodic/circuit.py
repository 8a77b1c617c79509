"""A closed chain of stretches, and the equations that make it an orbit."""

import math
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pendula.analysis.energy import start_energy
from pendula.analysis.periodic.timing import Timing
from pendula.analysis.shooting import Gap, Knot, Observer, Shooting, Shot
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import Array

TOLERANCE = 1e-13
NUDGE = 1e-7  # of the period or the parameter, for the few slopes that the variational flow does not give
STILL = 1e-12  # of a large change: less than this is no motion
LONGEST_SHOT = 30  # in the system's own time. The tangents could overflow in a longer one.

Path = Callable[[Array], Array]  # from ascending times to rows of states


class Cycle(NamedTuple):
    """A guess at an orbit. Its numbers are each knot's unknowns, the period's logarithm, and the parameter."""

    states: Array  # a row for each knot
    phases: Array  # their times, as ascending shares of the period
    period: float
    value: float  # of the parameter
    reach: float  # how far the motion goes, as a share of a large change
    samples: int  # that a controller takes in the period

    @property
    def times(self) -> Array:
        """Of each knot, and of the first again."""
        return self.period * np.append(self.phases, self.phases[0] + 1)


class Trial(NamedTuple):
    """A cycle once its stretches have been run."""

    cycle: Cycle
    shots: list[Shot]
    gaps: list[Gap]
    misses: Array  # all the gaps, and then any error in the energy, as shares of the reach
    by_energy: Array  # the slopes of that last, along the first stretch's directions

    @property
    def error(self) -> float:
        return float(np.abs(self.misses).max())


class Circuit:
    """The parameter `name` changes markedly over a `span`. `pause` is called now and then, and may raise to cancel."""

    def __init__(
        self,
        experiment: Experiment,
        timing: Timing,
        keeps_energy: bool,
        pause: Callable[[], None],
        name: str = "",
        span: float = 1,
    ) -> None:
        self.experiment, self.timing, self.name, self.span, self._pause = (
            experiment,
            timing,
            name,
            span,
            pause,
        )
        self.value: float = experiment.values.get(name, 0.0)
        self._is_parameter = (
            bool(name) and name not in experiment.start
        )  # a start value sets only the energy
        self.shooting = shooting = Shooting(
            experiment, [*[name][: self._is_parameter], *timing.clock], TOLERANCE
        )
        self.size, self.keeps_energy = len(shooting.unknowns), keeps_energy
        self._energy = Observer(shooting, [shooting.flow.energy] if keeps_energy else [])
        self._levels: dict[float, float] = {}
        self._values = {each: experiment.values[each] for each in shooting.parameters}

    @property
    def can_graze(self) -> bool:
        """A controller's ticks and a change of chart are events too, but no orbit touches them."""
        return bool(self.experiment.system.contacts or self.shooting.flow.switches.all)

    def values_of(self, cycle: Cycle) -> dict[str, float]:
        """Those in which its experiment may differ from this one."""
        return ({self.name: cycle.value} if self.name else {}) | self.timing.clock_for(
            cycle.period, cycle.samples
        )

    def _take(self, cycle: Cycle) -> None:
        if (values := self.values_of(cycle)) != self._values:
            self.shooting.vary(values)
            self._values = values

    def is_free(self, cycle: Cycle) -> bool:
        """Whether its period is an unknown, and it may begin anywhere along itself."""
        return not self.timing.step(cycle.period, cycle.value)

    def path_from(self, knot: Knot, like: Cycle) -> Path:
        """The motion from there, with that cycle's values. It raises Diverged."""
        longest, passed = (
            LONGEST_SHOT * self.experiment.scales.time,
            [knot],
        )  # so that it need not begin again

        def path(times: Array) -> Array:
            self._take(like)
            here, blocks = (
                next((each for each in passed[::-1] if each.time < times[0]), knot),
                list[Array](),
            )
            while len(times):
                self._pause()
                end = min(here.time + longest, times[-1])
                due, times = np.split(times, [np.searchsorted(times, end, "right")])
                shot = self.shooting.shoot(here, np.append(due, end))
                here, blocks = shot.end, [*blocks, shot.states[:-1]]
                if here.time >= passed[-1].time + longest:
                    passed.append(here)
            return np.vstack(blocks)

        return path

    def path_of(self, cycle: Cycle) -> Path:
        """Round and round, each part from its own knot, so that it cannot stray. The times may be in any order."""

        def path(times: Array) -> Array:
            ends = cycle.times
            within = ends[0] + (times - ends[0]) % cycle.period
            order, states = np.argsort(within), np.empty((len(times), cycle.states.shape[1]))
            shares = np.split(order, np.searchsorted(within[order], ends[1:-1]))
            for knot, some in zip(self._knots(cycle), shares, strict=True):
                if len(some):
                    states[some] = self.path_from(knot, cycle)(within[some])
            return states

        return path

    def _knots(self, cycle: Cycle) -> list[Knot]:
        return [
            Knot(np.append(time, state[1:]))
            for time, state in zip(cycle.times, cycle.states, strict=False)
        ]

    def extent(self, states: Array) -> float:
        """How far they lie from the first of them, or 0 if that is only rounding."""
        found = float(self.shooting.apart(states, states[0]).max())
        return found if found > STILL else 0.0

    def units(self, cycle: Cycle) -> Array:
        """For each of a cycle's numbers, a change that is a large one."""
        return np.append(
            np.tile(self.shooting.sizes * cycle.reach, len(cycle.states)), [1, self.span]
        )

    def between(self, first: Cycle, second: Cycle) -> Array:
        """The change in the numbers from one to another with the same knots."""
        moves = (second.states - first.states)[:, self.shooting.places]
        return np.append(
            moves,
            [
                self.is_free(first) * math.log(second.period / first.period),
                second.value - first.value,
            ],
        )

    def moved(self, cycle: Cycle, change: Array) -> Cycle:
        states, value = cycle.states.copy(), float(cycle.value + change[-1])
        states[:, self.shooting.places] += change[:-2].reshape(len(states), -1)
        if step := self.timing.step(cycle.period, cycle.value):
            period = round(cycle.period / step) * self.timing.step(cycle.period, value)
        else:
            period = cycle.period * math.exp(np.clip(change[-2], -1, 1))
        return cycle._replace(states=states, period=period, value=value)

    def tried(self, cycle: Cycle) -> Trial:
        """Raises Diverged."""
        self._pause()
        self._take(cycle)
        shooting, knots = self.shooting, self._knots(cycle)
        shots = [
            shooting.shoot(
                knot, np.array([early, early + 1e-6 * (late - early), late])
            )  # two give its direction
            for knot, (early, late) in zip(knots, pairwise(cycle.times), strict=True)
        ]
        gaps = [*map(shooting.gap, shots, [*knots[1:], knots[0]])]
        misses, by_energy = [gap.miss for gap in gaps], np.empty(0)
        if self.keeps_energy:
            (energy,), ((slopes,),) = self._energy(shots[0].at(slice(1)))
            size = np.linalg.norm(slopes[: self.size] * shooting.sizes) + 1e-300
            misses.append((energy - self._level(cycle.value)) / size)
            by_energy = (
                np.append(
                    slopes[: self.size], slopes[self.size :].sum() - self._level_slope(cycle.value)
                )
                / size
            )
        return Trial(cycle, shots, gaps, np.concatenate(misses) / cycle.reach, by_energy)

    def _level(self, value: float) -> float:
        """The energy that the experiment's start has at that value."""
        if value not in self._levels:
            self._levels[value] = start_energy(
                self.experiment.changed({self.name: value} if self.name else {})
            )
        return self._levels[value]

    def _level_slope(self, value: float) -> float:
        for step in (NUDGE * self.span, -NUDGE * self.span) if self.name else ():
            with suppress(InputError):  # it is at the parameter's limit
                return (self._level(value + step) - self._level(value)) / step
        return 0.0

    def slopes(self, trial: Trial) -> Array:
        """Of its misses along the cycle's numbers, in their units. A last row keeps it from sliding along itself."""
        cycle, size, count = trial.cycle, self.size, len(trial.gaps)
        found, marks = np.zeros((len(trial.misses) + 1, count * size + 2)), len(trial.gaps[0].miss)
        for i, gap in enumerate(trial.gaps):
            rows, after = found[i * marks : (i + 1) * marks], (i + 1) % count * size
            rows[:, i * size : (i + 1) * size] = gap.by_shot[:, :size]
            rows[:, after : after + size] += gap.by_knot[:, :size]
            rows[:, -1] = gap.by_shot[:, size] if self._is_parameter else 0
        if self.keeps_energy:
            found[-2, [*range(size), -1]] = trial.by_energy
        found /= cycle.reach

        def along(column: int, nudge: float) -> Array:
            nudged = self.moved(cycle, nudge * np.eye(found.shape[1])[column])
            if nudged.period == cycle.period:
                return np.zeros(len(trial.misses))
            return (self.tried(cycle._replace(period=nudged.period)).misses - trial.misses) / nudge

        if is_free := self.is_free(cycle):
            found[:-1, -2] = along(-2, NUDGE)
        elif self.name:  # it may be the drive's frequency
            found[:-1, -1] += along(-1, NUDGE * (abs(cycle.value) or self.span))
        found *= self.units(cycle)
        found[-1, :-1] = (
            np.append(self.heading(trial), 0) if is_free else np.eye(found.shape[1] - 1)[-1]
        )
        return found

    def heading(self, trial: Trial) -> Array:
        """The direction of the motion at all the knots, as one vector of length 1."""
        moves = np.ravel(
            [
                (shot.states[1] - shot.states[0])[self.shooting.places] / self.shooting.sizes
                for shot in trial.shots
            ]
        )
        return np.asarray(moves / (np.linalg.norm(moves) + 1e-300))

    def transitions(self, trial: Trial) -> list[Array]:
        """For each knot, the matrix that takes a small change there to the next, as shares of a large change."""
        sizes = self.shooting.sizes
        shots, knots = (
            np.array([gap[side][:, : self.size] * sizes for gap in trial.gaps]) for side in (1, 2)
        )
        return list(-np.linalg.pinv(knots) @ shots)
