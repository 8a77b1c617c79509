"""Newton's method on a cycle, and the orbit that it gives."""

from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pendula.analysis.periodic import floquet
from pendula.analysis.periodic.circuit import Circuit, Cycle, Trial
from pendula.analysis.periodic.knots import blank, knotted, most_knots
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.errors import InputError
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

# These are shares of how far the motion goes.
CLOSED, NOISY = 1e-11, 1e-8  # the second will do where the first cannot be had
SAME = 1e-5
SLIGHT = 5e-3  # misses may grow on the way while they are less than this

TURNS, PATIENCE = 40, 10  # in all, and without halving the misses
FAINTEST = 1e-9  # of the strongest slope. Less is a symmetry, or a family of orbits.
WIDEST_CHANGE = 2.0  # factor in the period, from its guess
MOST_GROWTH, MOST_SPREAD = (
    100,
    1e7,
)  # of small changes over a stretch, and between the largest and the least

FAILURES = Diverged, InputError, np.linalg.LinAlgError


def closed(
    circuit: Circuit, cycle: Cycle, normal: Array | None = None, turns: int = TURNS
) -> Trial | None:
    """At its own value of the parameter, or else moving at right angles to `normal`. None if it does not close.

    Levenberg's damping fades with the misses, so among a family of orbits it ends on the nearest.
    """
    try:
        trial = circuit.tried(cycle)
    except FAILURES:
        return None
    damping, parts, sizes = 0.1 if normal is None else 1e-3, None, list[float]()
    for _ in range(turns):
        sizes.append(size := float(np.linalg.norm(trial.misses)))
        is_slow = min(sizes[-PATIENCE:]) > min(sizes[:-PATIENCE], default=np.inf) / 2
        is_astray = abs(np.log(trial.cycle.period / cycle.period)) > np.log(WIDEST_CHANGE)
        if is_slow or is_astray or not CLOSED < trial.error < np.inf:
            break
        new = None
        with suppress(*FAILURES):
            left, strengths, right = parts = parts or _decomposed(circuit.slopes(trial), normal)
            gains = (
                strengths
                / (strengths**2 + (damping * min(size, 1)) ** 2)
                * (strengths > FAINTEST * strengths[0])
            )
            step = -(trial.misses @ left[: len(trial.misses)] * gains) @ right
            step[-1] *= normal is not None
            new = circuit.tried(circuit.moved(trial.cycle, step * circuit.units(cycle)))
        share = np.linalg.norm(new.misses) / size if new else np.inf
        if new and share < 1:
            trial, damping, parts = new, damping / 4, None
        elif (
            new and trial.error > NOISY and new.error < SLIGHT
        ):  # a valley bends, as it does near a bifurcation
            trial, parts = new, None
        else:
            damping = max(8 * damping, 0.02)
        if trial.error < NOISY and not share < 0.7:
            break
    return trial if trial.error < NOISY else None


def _decomposed(slopes: Array, normal: Array | None) -> tuple[Array, Array, Array]:
    if normal is None:
        slopes[:, -1] = 0
    return np.linalg.svd(
        slopes if normal is None else np.vstack([slopes, normal]), full_matrices=False
    )


class Orbit:
    """A cycle that has closed."""

    def __init__(self, circuit: Circuit, trial: Trial) -> None:
        self.circuit, self.trial, self.cycle = circuit, trial, trial.cycle
        self.period, self.value, self.path = (
            self.cycle.period,
            self.cycle.value,
            circuit.path_of(self.cycle),
        )
        self.times = np.linspace(0, self.period, 61 + 8 * len(self.cycle.states), endpoint=False)

    @cached_property
    def states(self) -> Array:
        return self.path(self.times)

    @cached_property
    def extent(self) -> float:
        return self.circuit.extent(self.states)

    @property
    def residual(self) -> float:
        """The widest gap, as a share of a large change."""
        return max(float(np.abs(gap.miss).max()) for gap in self.trial.gaps)

    @property
    def is_rest(self) -> bool:
        """Any state all but closes on itself if it hardly moves."""
        return self.extent <= 1e3 * self.residual

    @cached_property
    def transitions(self) -> list[Array]:
        return self.circuit.transitions(self.trial)

    @cached_property
    def freedoms(self) -> int:
        """The variables, less those that constraints fix, or contacts that never open."""
        shooting, system = self.circuit.shooting, self.circuit.experiment.system
        count = len(shooting.flow.variables)
        if (
            system.is_tied
        ):  # some position on the way may be singular, and seem more free than it is
            points = [
                dict(zip(shooting.names, shot.states[-1], strict=True))
                for shot in self.trial.shots[:3]
            ]
            values = shooting.values | self.circuit.values_of(self.cycle)
            count = min(len(assembler_of(system).changes(values | point)) for point in points)
        modes = [shooting.names.index(each.name) for each in shooting.flow.equations.contact_modes]
        return (
            max(count - 2 * int((self.states[:, modes] > 0.5).all(axis=0).sum()), 0)
            if modes
            else count
        )

    @cached_property
    def multipliers(self) -> floquet.Multipliers:
        """One for each freedom, and for whatever a controller remembers from one period to the next."""
        found, circuit = floquet.multipliers(self.transitions), self.circuit
        found = found[
            : max(
                self.freedoms, np.count_nonzero(np.abs(found) > 1e-12) if self.cycle.samples else 0
            )
        ]
        # Along the orbit and across the energies there is a 1 each, however blurred.
        blur = (
            1e-2 if circuit.can_graze or self.cycle.samples else np.inf
        )  # an event may wipe one out
        for index in np.argsort(np.abs(found - 1))[
            : circuit.is_free(self.cycle) + circuit.keeps_energy
        ]:
            found[index] = 1 if abs(found[index] - 1) < blur else found[index]
        return floquet.in_order(found)

    @property
    def is_stable(self) -> bool:
        return not len(floquet.growing(self.multipliers))

    @cached_property
    def laps(self) -> int:
        """How many times it goes round a shorter orbit."""
        shooting, step = self.circuit.shooting, self.circuit.timing.step(self.period, self.value)
        most = round(
            self.period / step
            if step
            else max(self.period / self.circuit.experiment.scales.time, 64)
        )
        counts = np.array([each for each in range(most, 1, -1) if not (step and most % each)])
        near = SAME * (self.cycle.reach if self.is_rest else self.extent)

        def is_back(times: Array, states: Array) -> NDArray[np.bool]:
            later = self.path(times)
            if self.cycle.samples and not step:  # a lap need not be a whole number of samples
                held = shooting.places[len(shooting.flow.variables) :]
                later[:, held] = states[..., held]
            return shooting.apart(later, states) <= near * (
                100 if self.cycle.samples and not step else 1
            )

        for count in counts[is_back(self.period / counts, self.states[0])].tolist():
            if (
                is_back(self.times + self.period / count, self.states).mean() > 0.9
            ):  # a few may fall on an impact
                return int(count)
        return 1

    def knots_wanted(self, is_exact: bool) -> int:
        """More than it has if a stretch is too long for Newton's method or, if `is_exact`, for the least multiplier."""
        strengths, count = np.linalg.svd(self.transitions, compute_uv=False), len(self.transitions)
        is_smooth = not (
            self.circuit.shooting.flow.guards or self.cycle.samples
        )  # an event may wipe a direction out
        is_uneven = (
            is_exact
            and is_smooth
            and (strengths[:, 0] > MOST_SPREAD * strengths[:, self.freedoms - 1]).any()
        )
        is_coarse = is_uneven or np.log(strengths[:, 0]).mean() > np.log(MOST_GROWTH)
        return min(2 * count, most_knots(self.circuit)) if is_coarse else count

    def reknotted(self, count: int = 0, laps: int = 1) -> Cycle:
        """With new knots, on one of its `laps`."""
        return knotted(
            self.circuit, self.path, blank(self.circuit, self.period / laps, self.value), count
        )


def _is_fading(orbit: Orbit) -> bool:
    """Friction that goes as a power of the speed lets a small enough swing all but close, with a second 1."""
    return not orbit.circuit.keeps_energy and int(np.sum(np.abs(orbit.multipliers - 1) < 1e-5)) > 1


def orbit_from(circuit: Circuit, cycle: Cycle, turns: int = TURNS) -> Orbit | None:
    """With as many knots as it needs. A rest counts only under a drive, which gives it a period."""
    found = None
    with suppress(*FAILURES):
        while trial := closed(circuit, cycle, turns=turns):
            orbit = Orbit(circuit, trial)
            is_sharp = cycle.reach < (
                10 if orbit.is_rest else 3 * orbit.extent
            )  # or a wide guess set its tolerance
            if not circuit.timing.is_driven and (
                orbit.is_rest or (not is_sharp and _is_fading(orbit))
            ):
                return None
            count, is_first = orbit.knots_wanted(is_exact=True), found is None
            found = orbit if is_sharp else None
            is_timed = cycle.samples == circuit.timing.samples(orbit.period) or not is_first
            if is_sharp and is_timed and count <= len(cycle.states):
                break
            cycle = orbit.reknotted(count)
    return found
