"""Multiple shooting: short stretches of motion, each from its own knot, with exact slopes. Fits and orbits share it.

A stretch depends on its knot's `unknowns` and on the chosen parameters. Those, in that order, are the last axis of
every array of slopes.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pendula.algebra.calculus import jacobian
from pendula.algebra.graph import Node, stacked, variable
from pendula.algebra.magnitude import TYPICAL
from pendula.algebra.translate import translate
from pendula.dynamics.equations import EXPECTED_ENERGY
from pendula.dynamics.flow import flow_of
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.rows import state_key
from pendula.dynamics.statics.freedom import sizes_of
from pendula.dynamics.tangents import Variations, check_tangents
from pendula.experiment.experiment import Experiment
from pendula.integrators.methods import ADAPTIVE
from pendula.integrators.state import size_name
from pendula.integrators.stepper import Stepper
from pendula.integrators.trajectory import TrajectoryKernel
from pendula.model.system import System
from pendula.simulation.checks import MAX_ADAPTIVE_STEPS, check_step_count
from pendula.simulation.faults import Diverged, diverged
from pendula.simulation.run import Array

MOST_STEPS = 2500  # in the system's own time, and enough for the stepper to see a stall. Only wild values need more.
NUDGE = (
    1e-5  # of a parameter, for the slopes of what is computed from it in Python, such as LQR's gain
)


class Knot(NamedTuple):
    """Where a stretch begins."""

    state: Array  # in the order of `Shooting.names`, which has the time first
    is_start: bool = False  # of a run, so that the ticks at its time are still to come

    @property
    def time(self) -> float:
        return float(self.state[0])


class Shot(NamedTuple):
    """A stretch, with a row for each time."""

    states: Array
    slopes: Array  # of the unknowns at that time

    def at(self, rows: slice) -> "Shot":
        return Shot(self.states[rows], self.slopes[rows])

    @property
    def end(self) -> Knot:
        return Knot(self.states[-1].copy())


class Gap(NamedTuple):
    """How far a stretch ends from the next knot, as shares of a large change, and the slopes of that."""

    miss: Array
    by_shot: Array
    by_knot: Array


@lru_cache(maxsize=8)
def _kernel(system: System, parameters: tuple[str, ...], directions: int) -> TrajectoryKernel:
    flow = flow_of(system)
    row = {state_key(each): each for each in flow.state}
    return TrajectoryKernel(flow, row, Variations(flow, parameters), directions)


class Shooting:
    """The `unknowns` are the variables as they are stepped, and then whatever memory a controller holds."""

    def __init__(
        self, experiment: Experiment, parameters: Sequence[str] = (), tolerance: float = 1e-12
    ) -> None:
        system, scales = experiment.system, experiment.scales
        check_tangents(system)
        self.experiment, self.parameters = experiment.with_target_kept(), list(parameters)
        self.flow = flow = flow_of(system)
        held = {translate(name) for clock in system.sampled for name in clock.update}
        stepped = [*flow.variables, *flow.equations.memory]
        self._rows = [
            i for i, each in enumerate(stepped) if i < len(flow.variables) or each in held
        ]
        self.unknowns = [stepped[i] for i in self._rows]
        self.names = [each.name for each in flow.state]
        self.places = np.array(
            [flow.state.index(each) for each in self.unknowns]
        )  # of the unknowns in a state

        base = self.experiment.parameters
        self._scales = np.array([abs(base[name]) or 1.0 for name in parameters])
        computed = [
            name
            for name in base
            if name not in self.experiment.values and not name.startswith(TYPICAL)
        ]
        follows = self._computed_slopes(computed, {name: base[name] for name in parameters}).any(
            axis=1
        )
        self.varied = [*parameters, *np.compress(follows, computed).tolist()]
        kernel = _kernel(system, tuple(self.varied), len(self.unknowns) + len(parameters))
        check_step_count(scales.time / (experiment.run.longest_step or np.inf), MAX_ADAPTIVE_STEPS)
        self._stepper = Stepper(
            kernel, base, scales, ADAPTIVE, tolerance, experiment.run.longest_step
        )
        self._set, self.values = self._stepper.setter(self.varied), self._stepper.values

        self._stepper.start(experiment.epoch)
        self.start = Knot(np.array([*map(self._stepper.__getitem__, self.names)]), is_start=True)
        self.sizes = np.ones(len(self.unknowns))  # a large change in each
        self.sizes[: len(flow.variables)] = sizes_of(
            system, base, self.values | self._stepper.named()
        )
        self.vary({name: base[name] for name in parameters})

        # A change of chart changes the variables, so there stretches are joined by the bodies' places.
        places = flow.equations.places
        marks = [*places, *flow.equations.rate(*places)] if system.chart else self.unknowns
        self._formulas, self._marks = marks, Observer(self, marks)
        self._quaternions = [[*map(marks.index, each.quaternion)] for each in system.attitudes]
        is_turning = experiment.scene.is_periodic and not system.expansion_point
        self.wraps = np.array([is_turning and each.name in flow.equations.angles for each in marks])
        self._mark_sizes = self.sizes
        if system.chart:
            reach = np.abs(stacked(places, self.values | self._stepper.named())).max() or 1.0
            self._mark_sizes = np.repeat([reach, reach / scales.time], len(places))

    def _computed_slopes(self, names: Sequence[str], values: Mapping[str, float]) -> Array:
        slopes = np.zeros((len(names), len(values)))
        for i, (name, value) in enumerate(values.items() if names else ()):
            step = NUDGE * self._scales[i]
            here, near, far = (
                self._computed(names, {**values, name: value + k * step}) for k in range(3)
            )
            slopes[:, i] = (4 * (near - here) - (far - here)) / (
                2 * step
            )  # on one side, since 0 may be a limit
        return slopes

    def _computed(self, names: Sequence[str], values: Mapping[str, float]) -> Array:
        return np.array(
            [*map(self.experiment.changed(values).parameters.__getitem__, names)] if names else []
        )

    def vary(self, values: Mapping[str, float]) -> None:
        """Give each of the parameters a new value."""
        values, computed = (
            {name: values[name] for name in self.parameters},
            self.varied[len(self.parameters) :],
        )
        self._set(values | dict(zip(computed, self._computed(computed, values), strict=True)))
        self.chain = np.vstack(
            [np.eye(len(values)), self._computed_slopes(computed, values)]
        )  # of all that vary

    def knot(self, like: Knot, unknowns: Array, time: float | None = None) -> Knot:
        """With other unknowns. It keeps that knot's chart and closed contacts."""
        state = like.state.copy()
        state[self.places], state[0] = unknowns, like.time if time is None else time
        return Knot(state, like.is_start)

    def shoot(self, knot: Knot, times: Array) -> Shot:
        """From the knot, once it is put back on any constraints, to ascending times. Raises Diverged."""
        stepper, count, width = self._stepper, len(self.unknowns), len(self.names)
        self._restore(knot)
        scales = np.concatenate(
            [self.sizes, self._scales]
        )  # so that each direction is stepped as finely
        directions = np.zeros((len(stepper.tangents), len(scales)))
        directions[self._rows, range(count)] = 1
        directions[len(directions) - len(self.varied) :, count:] = self.chain
        stepper.aim(directions * scales)
        stepper.project()

        rows, filled = np.empty((len(times), width + stepper.tangents.size)), 0
        allowed = MOST_STEPS * (1 + (times[-1] - knot.time) / self.experiment.scales.time)
        for _ in range(math.ceil(allowed / MOST_STEPS)):
            more, fault, _ = stepper.advance(times[filled:], rows[filled:], MOST_STEPS)
            if fault:
                raise diverged(stepper, fault)
            if (filled := filled + more) == len(times):
                tangents = rows[:, width:].reshape(len(times), len(directions), -1)
                return Shot(rows[:, :width], tangents[:, self._rows, : len(scales)] / scales)
        raise Diverged(stepper["t"], "it needs too many steps, as a stiff system does")

    def _restore(self, knot: Knot) -> None:
        """Which side of a switch it is on, and how many ticks it has had, follow from the knot."""
        flow, stepper, state = (
            self.flow,
            self._stepper,
            dict(zip(self.names, knot.state.tolist(), strict=True)),
        )
        for mode in flow.modes:
            if not (mode in flow.equations.contact_modes and state[mode.name] > 0.5):
                del state[mode.name]
        if not knot.is_start and flow.clocks.counts:
            state |= flow.clocks.passed(self.values | {TIME.name: knot.time})
        stepper.restore(state)
        stepper.project()
        stepper[EXPECTED_ENERGY.name] = 0.0
        stepper[EXPECTED_ENERGY.name] = energy = stepper.energy_error()
        size = size_name(
            EXPECTED_ENERGY.name
        )  # a knot may have far more energy than the experiment's start
        stepper[size] = max(stepper[size], 1e-6 * abs(energy))
        for each, place in zip(self.unknowns, self.places, strict=True):
            stepper[each.name] = knot.state[place]

    def gap(self, shot: Shot, knot: Knot) -> Gap:
        """From the knot to the end of the stretch. Whole turns of an angle do not count, if they change nothing."""
        still = np.eye(len(self.unknowns), shot.slopes.shape[-1])
        ends = Shot(np.array([shot.states[-1], knot.state]), np.array([shot.slopes[-1], still]))
        (here, there), slopes = self._marks(ends)
        sizes, signs = self._mark_sizes[:, None], self._signs(here, there)[:, None]
        return Gap(self._miss(here, there), slopes[0] / sizes, -signs * slopes[1] / sizes)

    def apart(self, states: Array, others: Array) -> Array:
        """The lengths of such misses between rows of states and other rows, or one other."""
        here, there = (
            stacked(
                self._formulas,
                self.values | dict(zip(self.names, each.T, strict=True)),
                each.shape[:-1],
            )
            for each in (states, others)
        )
        return np.asarray(np.linalg.norm(self._miss(here, there), axis=-1))

    def _miss(self, here: Array, there: Array) -> Array:
        miss = here - self._signs(here, there) * there
        return np.asarray(
            (miss - self.wraps * math.tau * np.round(miss / math.tau)) / self._mark_sizes
        )

    def _signs(self, here: Array, there: Array) -> Array:
        """A quaternion and its negative are one attitude."""
        signs = np.ones_like(products := here * there)
        for parts in self._quaternions:
            signs[..., parts] = np.where(
                products[..., parts].sum(axis=-1, keepdims=True) < 0, -1, 1
            )
        return signs


class Observer:
    """Formulas of the state along a stretch, and their slopes. Those along any `own` names of theirs come last."""

    def __init__(
        self, shooting: Shooting, formulas: Sequence[Node], own: Sequence[str] = ()
    ) -> None:
        self._shooting, self._count = shooting, len(formulas)
        formulas = [*shooting.flow.observed(dict(enumerate(formulas))).values()]
        inputs = [*shooting.unknowns, *map(variable, [*shooting.varied, *own])]
        self._outputs = [*formulas, *(slope for row in jacobian(formulas, inputs) for slope in row)]

    def __call__(self, shot: Shot, own: Mapping[str, float] | None = None) -> tuple[Array, Array]:
        """Arrays of the shapes (times, formulas) and (times, formulas, directions)."""
        shooting, count, rows = self._shooting, self._count, len(shot.states)
        point = {
            **shooting.values,
            **(own or {}),
            **dict(zip(shooting.names, shot.states.T, strict=True)),
        }
        found = stacked(self._outputs, point, (rows,))
        first, last = len(shooting.unknowns), len(shooting.unknowns) + len(shooting.chain)
        partials = found[:, count:].reshape(rows, count, -1)
        with np.errstate(
            over="ignore", invalid="ignore"
        ):  # whoever asked refuses what is not finite
            slopes = partials[..., :first] @ shot.slopes
        slopes[..., first:] += partials[..., first:last] @ shooting.chain
        return found[:, :count], np.concatenate([slopes, partials[..., last:]], axis=-1)
