"""The Lyapunov spectrum, by Benettin's method: carry a frame of tangent vectors along, and keep it orthonormal.

Lengths are taken in coordinates and momenta, weighted by inertia so that units do not matter, and the first frame is
symplectic. A conservative system's exponents then pair up at every moment, and not only in the limit. With
constraints, lengths are in coordinates and speeds, and the frame has a vector for each way in which the state is free.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from pendula.algebra.calculus import jacobian
from pendula.algebra.graph import stacked
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.flow import flow_of
from pendula.dynamics.rows import state_key
from pendula.dynamics.tangents import Variations, check_tangents
from pendula.errors import InputError, PendulaError, notice
from pendula.experiment.experiment import Experiment
from pendula.integrators.methods import ADAPTIVE
from pendula.integrators.stepper import Stepper
from pendula.integrators.trajectory import TrajectoryKernel
from pendula.model.system import System
from pendula.model.values import Number, Values
from pendula.simulation.faults import diverged
from pendula.simulation.run import STEPS_AT_ONCE, Array, Run, check_steps
from pendula.simulation.times import END_TIME

DURATION = Number("time", 0, "", above=0, most=END_TIME.most)
TOLERANCE = 1e-12
WIDEST_SPREAD = (
    1e5  # of the vectors' growth in one interval; more would cost the smallest its digits
)
FIRST, SHORTEST, LONGEST = 0.05, 1e-4, 10.0  # intervals, in the system's own time
LOST = 1e-9  # a vector that shrinks by this in the shortest interval has been wiped out, as by a contact that closes
MOST_RECORDS = 2000


@lru_cache(maxsize=8)
def _kernel(system: System) -> TrajectoryKernel:
    """Its row is the slopes of the coordinates and momenta along the variables, and then the state."""
    flow = flow_of(system)
    slopes = [slope for row in jacobian(flow.equations.canonical, flow.variables) for slope in row]
    row = {f"#slope{i}": each for i, each in enumerate(slopes)} | {
        state_key(each): each for each in flow.state
    }
    return TrajectoryKernel(flow, row, Variations(flow), len(flow.variables))


def _orthonormal(vectors: Array) -> tuple[Array, Array]:
    """The frame, and by how much each of its vectors had grown."""
    frame, triangle = np.linalg.qr(vectors)
    return frame, np.maximum(np.abs(triangle.diagonal()), 1e-300)


class Lyapunov:
    def __init__(self, experiment: Experiment) -> None:
        check_tangents(experiment.system)
        now, scales = Run(experiment).now(), experiment.scales
        self._kernel = kernel = _kernel(experiment.system)
        self._stepper = Stepper(
            kernel, experiment.parameters, scales, ADAPTIVE, TOLERANCE, experiment.run.longest_step
        )
        self._size = size = len(kernel.flow.variables)
        state = {each.name: now[state_key(each)] for each in kernel.flow.state}
        self._stepper.restore(state)
        self._begun, self._own_time, self._interval, self._spacing = (
            now["t"],
            scales.time,
            FIRST * scales.time,
            0.0,
        )

        sizes, random = (
            np.array([each or 1.0 for each in scales.sizes.values()]),
            np.random.default_rng(0),
        )
        inertias = np.abs(stacked(kernel.equations.inertias, self._stepper.values | state))
        # Frames are turned at random, so that no vector lies along a symmetry.
        if experiment.system.is_tied:
            self._weights, frame = self._tied_frame(experiment, state, random)
        elif len(inertias):
            roots = np.where((inertias > 0) & np.isfinite(inertias), inertias, 1.0) ** 0.5
            self._weights = np.concatenate([roots, scales.time / roots])
            turn = np.linalg.qr(random.normal(size=(size // 2, size // 2, 2)) @ (1, 1j))[0]
            turn = np.hstack([turn, 1j * turn[:, ::-1]])
            frame = np.vstack([turn.real, turn.imag])
        else:
            self._weights, frame = 1 / sizes, np.linalg.qr(random.normal(size=(size, size)))[0]
        row = self._row_at(self._begun)
        self._metric = np.eye(len(self._stepper.tangents))  # held memory is measured as it is
        self._restart(row, np.vstack([frame, np.zeros((len(self._metric) - size, frame.shape[1]))]))
        self._count = frame.shape[1]  # of vectors at first
        self._records = [
            np.zeros(1 + self._count)
        ]  # the time, then each vector's growth, as a logarithm

    def _tied_frame(
        self, experiment: Experiment, state: Values, random: np.random.Generator
    ) -> tuple[Array, Array]:
        assembly, run = assembler_of(experiment.system), Run(experiment)
        point = {**self._stepper.values, **state}
        strides, ways = np.array([*assembly.strides(point).values()]), assembly.changes(point)
        run.sample(
            [run.time + self._own_time]
        )  # the start may be singular, and seem more free than it is
        count = min(len(ways), len(assembly.changes({**point, **run.now()})))
        if not count:
            raise InputError(
                "The constraints leave this system no freedom, so it has no exponents."
            )
        times = np.where(np.arange(self._size) < len(self._kernel.equations.q), 1, self._own_time)
        return times / strides, np.linalg.qr(
            times[:, None] * ways.T @ random.normal(size=(len(ways), count))
        )[0]

    @property
    def time(self) -> float:
        """For how long it has run."""
        return float(self._records[-1][0])

    @property
    def notices(self) -> list[str]:
        lost = self._count + 1 - len(self._records[0])
        reason = "Exponents that a contact or dry friction makes minus infinity are left out"
        return [f"{reason}. That leaves {self._count - lost} of {self._count}."] if lost else []

    def step(self, until: float) -> None:
        """One interval on, but not beyond `until`. Raises Diverged."""
        start = self._stepper.state.copy()
        while True:
            end = min(self.time + self._interval, until)
            row = self._row_at(self._begun + end)
            vectors = row[len(self._kernel.row) :].reshape(len(self._metric), -1)[
                :, : len(self._records[0]) - 1
            ]
            frame, growth = _orthonormal(vectors := self._measuring(row) @ vectors)
            spread = growth.max(initial=1) / growth.min(initial=1)
            if spread < WIDEST_SPREAD or self._interval < SHORTEST * self._own_time:
                break
            self._stepper.state[:], self._interval = start, self._interval / 4
        while growth.min(initial=1) < LOST:
            lost = int(np.argmax(growth < LOST))
            frame, growth = _orthonormal(vectors := np.delete(vectors, lost, axis=1))
            self._records = [np.delete(each, 1 + lost) for each in self._records]
        longest = max(LONGEST * self._own_time, end / 200)
        self._interval = min(longest, self._interval * (1.5 if spread < WIDEST_SPREAD**0.4 else 1))
        self._restart(row, frame)
        self._record(np.array([end, *(self._records[-1][1:] + np.log(growth))]))

    def _row_at(self, time: float) -> Array:
        rows, filled = np.empty((1, len(self._kernel.row) + self._stepper.tangents.size)), 0
        while not filled:
            filled, fault, _ = self._stepper.advance(np.array([time]), rows, STEPS_AT_ONCE)
            if fault:
                raise diverged(self._stepper, fault)
        return np.asarray(rows[0])

    def _measuring(self, row: Array) -> Array:
        """The matrix that takes a tangent to where lengths are measured."""
        size = self._size
        self._metric[:size, :size] = self._weights[:, None] * row[: size**2].reshape(size, size)
        return self._metric

    def _restart(self, row: Array, frame: Array) -> None:
        for each, value in zip(self._kernel.flow.state, row[self._size**2 :], strict=False):
            self._stepper[each.name] = value
        try:
            directions = np.linalg.solve(self._measuring(row), frame)
        except np.linalg.LinAlgError:
            raise PendulaError(
                "The exponents cannot be computed: the mass matrix is singular, to rounding."
            ) from None
        self._stepper.aim(np.asarray(directions, np.float64))

    def _record(self, record: Array) -> None:
        """The latest is always last. The others are thinned out as they come, so that memory is bounded."""
        if len(self._records) > 1 and self._records[-1][0] < self._records[-2][0] + self._spacing:
            self._records[-1] = record
        else:
            self._records.append(record)
        if len(self._records) > MOST_RECORDS:
            self._records, self._spacing = self._records[::2], 2 * record[0] / MOST_RECORDS

    def history(self) -> tuple[Array, Array]:
        """Times, and the exponents as they stood at each, in the order of `spectrum`."""
        records = np.array(self._records[1:])
        estimates = records[:, 1:] / records[:, :1]
        return records[:, 0], estimates[:, np.argsort(-estimates[-1])]

    def spectrum(self) -> tuple[Array, Array]:
        """The exponents, largest first, and their uncertainties.

        The uncertainty is twice the furthest that the growth has strayed from its straight line, plus 2, over the time.
        In chaos that is about two standard errors. On a regular orbit it covers the slow growth by shear.
        """
        times, estimates = self.history()
        strayed = np.abs((estimates - estimates[-1]) * times[:, None]).max(axis=0)
        return estimates[-1], 2 * (1 + strayed) / times[-1]


def spectrum_after(
    experiment: Experiment, time: object, progress: Callable[[float], None] = lambda share: None
) -> tuple[Array, Array]:
    end: float = DURATION.read(time)
    check_steps(experiment.changed(run={"integrator": ADAPTIVE, "tolerance": TOLERANCE}), end)
    found = Lyapunov(experiment)
    while found.time < end:
        found.step(end)
        progress(found.time / end)
    notice(*found.notices)
    return found.spectrum()
