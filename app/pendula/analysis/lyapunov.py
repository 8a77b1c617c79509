"""The Lyapunov spectrum, by Benettin's method: carry a frame of tangent vectors along, and keep it orthonormal.

Lengths are taken in coordinates and momenta, and the first frame is symplectic. A conservative system's exponents
then pair up at every moment, and not only in the limit.
"""

from collections.abc import Callable

import numpy as np

from pendula.errors import InputError
from pendula.kernels.cpu import driver
from pendula.kernels.integrators import INTEGRATORS
from pendula.kernels.tangent import tangent_kernel
from pendula.mechanics.values import Number
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import STEPS_AT_ONCE, Array, Run, diverged

DURATION = Number("time", 0, "", above=0, most=1e12)
TOLERANCE = 1e-12
WIDEST_SPREAD = 1e5  # of the vectors' growth in one interval; more would cost the smallest its digits
SHORTEST, LONGEST = 1e-5, 2.0  # s, of an interval
MOST_RECORDS = 2000


class Lyapunov:
    def __init__(self, experiment: Experiment) -> None:
        if experiment.system.external:
            raise InputError("A controller that is Python code has no tangent equations. Write it as a formula.")
        now = Run(experiment).now()
        self._kernel = kernel = tangent_kernel(experiment.system)
        self._stepper, self._clock = driver("stepper"), 2 * kernel.size + 1
        work = np.zeros((self._stepper.WORK_ROWS, len(kernel.state)))
        self._method = (
            kernel.routines, kernel.program.constants(experiment.parameters), kernel.size,
            INTEGRATORS["dop853"].tableau(), False, TOLERANCE, work, experiment.run.longest_step,
            kernel.guarded,
        )  # fmt: skip
        self._state = np.array([now.get(f"#{each.name}", 0.0) for each in kernel.state])
        self._begun, self._interval, self._spacing = now["t"], 0.01, 0.0
        count = kernel.size // 2
        start = self._carried(np.zeros(len(kernel.tangent)), self._begun)
        self._mass = float(np.abs(self._slopes(start)[:, count:]).max())  # brings momenta to the size of rates
        # Turned at random, so that no vector lies along a symmetry.
        turn = np.linalg.qr(np.random.default_rng(0).normal(size=(count, count, 2)) @ (1, 1j))[0]
        turn = np.hstack([turn, 1j * turn[:, ::-1]])
        frame = np.vstack([turn.real, turn.imag, np.zeros((len(kernel.tangent) - kernel.size, kernel.size))])
        self._frame = np.linalg.solve(self._to_momenta(start), frame)
        self._records = [np.zeros(1 + kernel.size)]  # the time, then each vector's growth, as a logarithm

    @property
    def time(self) -> float:
        """For how long it has run."""
        return float(self._records[-1][0])

    def step(self, until: float) -> None:
        """One interval on, but not beyond `until`. Raises Diverged."""
        while True:
            end = min(self.time + self._interval, until)
            ends = np.array([self._carried(vector, self._begun + end) for vector in self._frame.T])
            to_momenta = self._to_momenta(ends[0])
            frame, triangle = np.linalg.qr(to_momenta @ ends[:, self._kernel.tangent].T)
            growth = np.maximum(np.abs(triangle.diagonal()), 1e-16)  # coming to rest at a stop leaves nothing at all
            spread = max(growth.max(), 1) / min(growth.min(), 1)
            if spread < WIDEST_SPREAD or self._interval < SHORTEST:
                break
            self._interval /= 4
        self._interval = min(LONGEST, self._interval * (1.5 if spread < WIDEST_SPREAD**0.4 else 1))
        self._state, self._frame = ends[0, : len(self._state)], np.linalg.solve(to_momenta, frame)
        self._record(np.array([end, *(self._records[-1][1:] + np.log(growth))]))

    def _slopes(self, row: Array) -> Array:
        return row[len(self._state) :].reshape(-1, self._kernel.size)

    def _to_momenta(self, row: Array) -> Array:
        matrix, size = np.eye(len(self._kernel.tangent)), self._kernel.size
        matrix[size // 2 : size, :size] = self._slopes(row) / self._mass
        return matrix

    def _carried(self, vector: Array, end: float) -> Array:
        state, row, filled = self._state.copy(), np.empty((1, len(self._state) + self._kernel.size**2 // 2)), 0
        state[self._kernel.tangent] = vector
        while not filled:
            filled, fault = self._stepper.advance(*self._method, state, np.array([end]), row, STEPS_AT_ONCE)
            if fault:
                raise diverged(float(state[self._clock]), fault)
        return np.asarray(row[0])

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
    found = Lyapunov(experiment)
    while found.time < end:
        found.step(end)
        progress(found.time / end)
    return found.spectrum()
