"""The Lyapunov spectrum, by Benettin's method.

A frame Q of tangent vectors follows the variational equation dQ/dt = J(x) Q. After each interval
it is made orthonormal again by a QR decomposition, and exponent i is

    lambda_i = (sum of log |R_ii| over the intervals) / t

Lengths are measured in coordinates and momenta, weighted by inertia so that units do not matter,
and the first frame is symplectic. A conservative system's exponents then pair up at every moment,
and not only in the limit. With constraints, lengths are measured in coordinates and velocities,
and the frame has a vector for each direction in which the state is free.
"""

import numpy as np

from pendula.algebra.calculus import jacobian
from pendula.algebra.graph import stacked
from pendula.cache.kept import kept
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.flow import flow_of
from pendula.dynamics.rows import state_key
from pendula.dynamics.tangents import Variations, check_tangents
from pendula.errors import InputError, PendulaError, notice
from pendula.experiment.experiment import Experiment
from pendula.integrators.methods import adaptive_for
from pendula.integrators.stepper import Stepper
from pendula.integrators.trajectory import TrajectoryKernel
from pendula.model.system import EVENT_TIME, System
from pendula.model.values import Number, Values
from pendula.progress import Progress
from pendula.simulation.faults import diverged
from pendula.simulation.run import STEPS_AT_ONCE, Array, Run, check_steps
from pendula.simulation.times import END_TIME

DURATION = Number("time", 0, "", above=0, most=END_TIME.most)
TOLERANCE = 1e-12

# The largest growth in an interval over the smallest. More would cost the smallest its digits.
MAX_GROWTH_RATIO = 1e5
# The time between two orthonormalisations, in the system's time scale.
FIRST_INTERVAL = 0.05
MIN_INTERVAL = 1e-4
MAX_INTERVAL = 10.0
# A vector that shrinks by this in the shortest interval is wiped out, as by a closing contact.
COLLAPSED = 1e-9
# Of a unit vector. A component that is smaller is judged as if it were this large.
LEAST_SHARE = 1e-3
MAX_RECORDS = 2000

# With a number after it, the key of one entry of the Jacobian in the kernel's row.
JACOBIAN_KEY = "#jacobian"


@kept
def _kernel(system: System) -> TrajectoryKernel:
    """Compile the flow and its tangents.

    A row has the Jacobian of the coordinates and momenta by the variables, and then the state.
    """
    flow = flow_of(system)
    matrix = jacobian(flow.equations.canonical, flow.variables)
    entries = [entry for matrix_row in matrix for entry in matrix_row]
    row = {f"{JACOBIAN_KEY}{index}": entry for index, entry in enumerate(entries)}
    row |= {state_key(entry): entry for entry in flow.state}
    return TrajectoryKernel(flow, row, Variations(flow), len(flow.variables))


def _orthonormalise(vectors: Array) -> tuple[Array, Array]:
    """Give an orthonormal frame for the columns, and the factor by which each had grown."""
    frame, triangle = np.linalg.qr(vectors)
    return frame, np.maximum(np.abs(triangle.diagonal()), 1e-300)


def _random_symplectic_frame(coordinates: int, random: np.random.Generator) -> Array:
    """Make a frame that is both orthonormal and symplectic, from a random unitary matrix.

    Its columns are the vectors, and there are twice as many as `coordinates`. Column k and the k-th
    from the end are a conjugate pair.
    """
    complex_matrix = random.normal(size=(coordinates, coordinates, 2)) @ (1, 1j)
    unitary = np.linalg.qr(complex_matrix)[0]
    paired = np.hstack([unitary, 1j * unitary[:, ::-1]])
    return np.vstack([paired.real, paired.imag])


class Lyapunov:
    """Estimates of the exponents of an `experiment`, which improve with each `step`."""

    def __init__(self, experiment: Experiment) -> None:
        check_tangents(experiment.system)
        now = Run(experiment).now()
        scales = experiment.scales
        kernel = _kernel(experiment.system)
        self._kernel = kernel
        self._size = len(kernel.flow.variables)
        self._stepper = Stepper(
            kernel,
            experiment.parameters,
            scales,
            adaptive_for(experiment.run.integrator),
            TOLERANCE,
            experiment.run.longest_step,
        )
        state = {entry.name: now[state_key(entry)] for entry in kernel.flow.state}
        self._stepper.restore(state)
        self._start_time = now["t"]
        self._time_scale = scales.time
        self._interval = FIRST_INTERVAL * scales.time

        self._weights, frame = self._weights_and_frame(experiment, state)
        # This takes no step. It gives the Jacobian at the start, which the first tangents need.
        row = self._advance_to(self._start_time)
        # After the variables' tangents come those of the memory, which is what changes only at
        # events. The metric stays the identity for those, and they start at 0.
        self._metric = np.eye(len(self._stepper.tangents))
        self._first_count = frame.shape[1]
        memory_rows = np.zeros((len(self._metric) - self._size, self._first_count))
        self._restart(row, np.vstack([frame, memory_rows]))

        # Each record has the time, and then the logarithm of each vector's growth so far.
        self._records = [np.zeros(1 + self._first_count)]
        self._record_spacing = 0.0

    def _weights_and_frame(self, experiment: Experiment, state: Values) -> tuple[Array, Array]:
        """Choose the weight of each variable in a length, and the first frame.

        `state` is the start, by name. The frame's columns are orthonormal tangent vectors. They are
        random, so that none lies along a symmetry.
        """
        random = np.random.default_rng(0)
        if experiment.system.is_constrained:
            return self._constrained_weights_and_frame(experiment, state, random)
        point = {**self._stepper.values, **state}
        inertias = np.abs(stacked(self._kernel.equations.inertias, point))
        if len(inertias):
            # A coordinate times √inertia has the same unit as a momentum times time / √inertia.
            roots = np.where((inertias > 0) & np.isfinite(inertias), inertias, 1.0) ** 0.5
            weights = np.concatenate([roots, self._time_scale / roots])
            return weights, _random_symplectic_frame(self._size // 2, random)
        # With no inertias, each variable is counted in its usual size.
        sizes = np.array([size or 1.0 for size in experiment.scales.sizes.values()])
        return 1 / sizes, np.linalg.qr(random.normal(size=(self._size, self._size)))[0]

    def _constrained_weights_and_frame(
        self, experiment: Experiment, state: Values, random: np.random.Generator
    ) -> tuple[Array, Array]:
        """Choose each variable's weight in a length, and a first frame that keeps the constraints.

        `state` is the start, by name. The frame has a random orthonormal column for each direction
        in which the state is free.
        """
        assembly = assembler_of(experiment.system)
        point = {**self._stepper.values, **state}
        units = np.array(list(assembly.scales(point).values()))
        # A row for each free direction, with each variable counted in its entry of `units`.
        allowed = assembly.allowed_changes(point)

        # The start may be singular and seem more free than it is, so look a little later too.
        run = Run(experiment)
        run.sample([run.time + self._time_scale])
        allowed_later = assembly.allowed_changes({**point, **run.now()})
        count = min(len(allowed), len(allowed_later))
        if not count:
            raise InputError(
                "The constraints leave this system no freedom, so it has no exponents."
            )

        is_coordinate = np.arange(self._size) < len(self._kernel.equations.q)
        # A rate is multiplied by the system's time scale, to compare with a coordinate.
        factors = np.where(is_coordinate, 1, self._time_scale)
        vectors = factors[:, None] * allowed.T @ random.normal(size=(len(allowed), count))
        return factors / units, np.linalg.qr(vectors)[0]

    @property
    def time(self) -> float:
        """For how long it has run, in seconds."""
        return float(self._records[-1][0])

    @property
    def _count(self) -> int:
        """The number of vectors that have not collapsed."""
        return len(self._records[0]) - 1

    @property
    def notices(self) -> list[str]:
        """What the user should know about the spectrum."""
        if self._count == self._first_count:
            return []
        cause = "an event" if self._kernel.flow.triggers else "a contact or dry friction"
        return [
            f"Exponents that {cause} makes minus infinity are left out. "
            f"That leaves {self._count} of {self._first_count}."
        ]

    def step(self, until: float) -> None:
        """Go on by one interval, but not beyond the time `until`.

        The tangent vectors are carried along and made orthonormal again, and their growth is
        recorded. The interval adapts, so that no vector outgrows another enough to cost it its
        digits. `until` is in seconds since the start.

        Raises:
            Diverged: If the motion cannot be followed.
        """
        start = self._stepper.state.copy()
        while True:
            end = min(self.time + self._interval, until)
            row = self._advance_to(self._start_time + end)
            tangents = row[len(self._kernel.row) :].reshape(len(self._metric), -1)
            if self._kernel.flow.triggers:  # how late the last event came is no part of the motion
                tangents[self._size + self._kernel.flow.memory.index(EVENT_TIME)] = 0
            vectors = self._metric_at(row) @ tangents[:, : self._count]
            frame, growth = _orthonormalise(vectors)
            growth_ratio = growth.max(initial=1) / growth.min(initial=1)
            if growth_ratio < MAX_GROWTH_RATIO or self._interval < MIN_INTERVAL * self._time_scale:
                break
            self._stepper.state[:] = start
            self._interval /= 4

        # Drop for good each vector that was wiped out, as by a contact that closed.
        while growth.min(initial=1) < COLLAPSED:
            collapsed = int(np.argmax(growth < COLLAPSED))
            vectors = np.delete(vectors, collapsed, axis=1)
            frame, growth = _orthonormalise(vectors)
            self._records = [np.delete(record, 1 + collapsed) for record in self._records]

        if growth_ratio < MAX_GROWTH_RATIO**0.4:
            self._interval *= 1.5
        longest = max(MAX_INTERVAL * self._time_scale, end / 200)
        self._interval = min(longest, self._interval)

        self._restart(row, frame)
        total_growth = self._records[-1][1:] + np.log(growth)
        self._add_record(np.array([end, *total_growth]))

    def _advance_to(self, time: float) -> Array:
        """Step to that time, and give the kernel's row followed by the flattened tangents."""
        rows = np.empty((1, len(self._kernel.row) + self._stepper.tangents.size))
        filled = 0
        while not filled:
            filled, fault, _ = self._stepper.advance(np.array([time]), rows, STEPS_AT_ONCE)
            if fault:
                raise diverged(self._stepper, fault)
        return np.asarray(rows[0])

    def _metric_at(self, row: Array) -> Array:
        """Give the matrix that takes a tangent into the space where lengths are measured.

        `row` is from `_advance_to`. It begins with the flattened Jacobian of the coordinates and
        momenta by the variables. The same array is overwritten by each call.
        """
        size = self._size
        self._metric[:size, :size] = self._weights[:, None] * row[: size**2].reshape(size, size)
        return self._metric

    def _restart(self, row: Array, frame: Array) -> None:
        """Put the stepper at the row's state, with `frame` as its tangents.

        Args:
            row: From `_advance_to`: a flattened square Jacobian, the state, and then the tangents.
            frame: A column for each vector, in the space where lengths are measured.
        """
        for entry, value in zip(self._kernel.flow.state, row[self._size**2 :], strict=False):
            self._stepper[entry.name] = value
        try:
            inverse = np.linalg.inv(self._metric_at(row))
        except np.linalg.LinAlgError:
            raise PendulaError(
                "The exponents cannot be computed: the mass matrix is singular, to rounding."
            ) from None
        least_sizes = LEAST_SHARE * np.abs(inverse).max(axis=1)
        self._stepper.set_tangents(inverse @ frame, least_sizes)

    def _add_record(self, record: Array) -> None:
        """Make this the last record. Earlier ones are thinned out, so that memory is bounded.

        A record has the time, and then the logarithm of each vector's growth so far.
        """
        records = self._records
        is_crowded = len(records) > 1 and records[-1][0] < records[-2][0] + self._record_spacing
        if is_crowded:
            records[-1] = record
        else:
            records.append(record)
        if len(records) > MAX_RECORDS:
            self._records = records[::2]
            self._record_spacing = 2 * record[0] / MAX_RECORDS

    def history(self) -> tuple[Array, Array]:
        """Give times, and a row of the estimates at each, in the order of `spectrum`."""
        # Each has a time, and the logarithm of each vector's growth by then. The first is at 0.
        records = np.array(self._records[1:])
        estimates = records[:, 1:] / records[:, :1]
        return records[:, 0], estimates[:, np.argsort(-estimates[-1])]

    def spectrum(self) -> tuple[Array, Array]:
        """Give the exponents, largest first, and their uncertainties, both in 1/s.

        The uncertainty is 2 (1 + d) / t, where d is the furthest that the logarithm of the growth
        has strayed from its straight line. In chaos that is about two standard errors. On a
        regular orbit it covers the slow growth by shear.
        """
        times, estimates = self.history()
        strayed = np.abs((estimates - estimates[-1]) * times[:, None]).max(axis=0)
        return estimates[-1], 2 * (1 + strayed) / times[-1]


def spectrum_after(
    experiment: Experiment, time: object, progress: Progress = lambda fraction: None
) -> tuple[Array, Array]:
    """Compute the Lyapunov exponents in one go.

    Args:
        experiment: The system and its start.
        time: How long to run, in seconds, as the user gave it.
        progress: Is told the fraction that is done.

    Returns:
        The exponents and their uncertainties, as from `Lyapunov.spectrum`.
    """
    end: float = DURATION.read(time)
    method = {"integrator": adaptive_for(experiment.run.integrator), "tolerance": TOLERANCE}
    check_steps(experiment.changed(run=method), end)
    lyapunov = Lyapunov(experiment)
    while lyapunov.time < end:
        lyapunov.step(end)
        progress(lyapunov.time / end)
    notice(*lyapunov.notices)
    return lyapunov.spectrum()
