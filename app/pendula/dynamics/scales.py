"""A system's own time and sizes, found from its equations and start, so that units do not matter.

The motion is taken as the parabola x₀ + f t + (Df · f) t²/2 that it begins with. The own time T is
the first at which T · rate = 1, where the rate is about the Jacobian's largest eigenvalue there. A
variable's size is how far it moves in T, but never less than the rounding in its equation allows.
Tolerances, thresholds and steps are all counted in these.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import stacked
from pendula.algebra.magnitude import (
    AHEAD,
    AT_START,
    CREASE_ROUNDING,
    FIXED_STEP,
    TIME_TO_SURFACE,
    TYPICAL,
)
from pendula.algebra.tape import MAX_LANES
from pendula.dynamics.equations import Equations
from pendula.dynamics.points import Array, Point, finite_or_zero, names_in
from pendula.dynamics.probe import LocalDynamics, Probe, probe_of
from pendula.errors import InputError
from pendula.model.caching import cached_by_values
from pendula.model.system import System

# The least size, as a fraction of a value or a term. The default tolerance then asks for no more
# than the rounding in it.
NOISE = 1e-3
ENERGY_FRACTION = 1e-6  # of the size of the energy's terms, for `Scales.energy`
EVERYDAY_TIMES = (1e-3, 30.0)  # s
EVERYDAY_SIZES = (3e-3, 1e3)  # SI units
TRIAL_COUNT = 24  # random states near the start

# For a motion that has no rate of its own, the longest own time, over the time to a surface
MAX_FLIGHT = 100
# The least TIME_TO_SURFACE, over the own time. A start that all but touches a surface says nothing
# about what comes later.
MIN_BRIEF = 1e-6

# Multiples of a guess at the own time: those at which it is checked, and those that are searched
_CHECKED = np.array([1e-12, 1e-9, 1e-6, 1e-4, 1e-2, 1])
_SEARCHED = 10 ** np.concatenate([np.arange(-40, -3), np.arange(-3, 3, 1 / 8), np.arange(3, 41)])

TOO_EXTREME = (
    "These values are too extreme to compute with: the motion's times or sizes are past what a "
    "float holds."
)


class Scales(NamedTuple):
    """The sizes of a system's motion.

    Attributes:
        time: The own time, in which the motion changes markedly, in seconds. For an oscillator it
            is one over the angular frequency.
        sizes: By variable, how far it moves in that time. It is 0 if nothing can move it.
        energy: A change below this is lost among the energy's own terms.
        typical: The values of the parameters that `magnitude` uses.
        tempo: The simulated seconds that stand for one second on the screen.
        units: By variable, a round unit. These and the tempo are exactly 1, unless the system is
            far from everyday sizes.
    """

    time: float
    sizes: dict[str, float]
    energy: float
    typical: dict[str, float]
    tempo: float
    units: dict[str, float]

    @property
    def is_order_one(self) -> bool:
        """Whether the tempo and all the units are 1."""
        return {self.tempo, *self.units.values()} == {1}

    def reach(self, name: str) -> float:
        """Give how far from zero the variable with this `name` goes."""
        return self.typical[TYPICAL + name]


def scales_of(system: System, values: Mapping[str, float]) -> Scales:
    """Find the scales of a `system` with these `values`. Typical sizes among them are ignored."""
    own = {name: value for name, value in values.items() if not name.startswith(TYPICAL)}
    return _cached_scales(system, own)


class _Parabola:
    """The motion to second order in time, from the start that some values give.

    Attributes:
        probe: The system's equations.
        point: All the values at the start.
        start: The variables there.
        local: The equations there, with 0 for what is not finite.
        velocity: The variables' first derivatives.
        acceleration: Their second derivatives, leaving out any explicit time.
    """

    def __init__(self, probe: Probe, values: Point) -> None:
        self.probe = probe
        self.point = probe.start_point(values)
        self.start = np.array([self.point[name] for name in probe.names])
        self.local = LocalDynamics(*map(finite_or_zero, probe.local(self.point, 1)))
        self.velocity = self.local.rhs[0]
        self.acceleration = self.local.jacobian[0] @ self.velocity

    def states_at(self, times: Array) -> Array:
        """Give the variables at these times, in an array of shape (times, variables)."""
        linear = np.outer(times, self.velocity)
        quadratic = np.outer(times**2 / 2, self.acceleration)
        return np.asarray(self.start + linear + quadratic)

    def local_at(self, times: Array) -> LocalDynamics:
        """Evaluate the equations along the parabola, at these times."""
        states = dict(zip(self.probe.names, self.states_at(times).T, strict=True))
        return self.probe.local(self.point | states | {"t": times}, len(times))


@cached_by_values
@np.errstate(all="ignore")
def _cached_scales(system: System, values: Mapping[str, float]) -> Scales:
    """Find the scales of a `system` from its `values`.

    They come from the parabola with which the motion begins. The own time is that in which it
    changes markedly, and a variable's size is how far it moves in that time.
    """
    probe = probe_of(system)
    parabola = _Parabola(probe, values)
    time_to_surfaces = probe.time_to_surfaces(parabola.point)
    time, rhs_then = _own_time(parabola, time_to_surfaces)

    sizes = _sizes(parabola, time, rhs_then)
    reaches = np.abs(parabola.start) + sizes
    if not sizes.any():  # nothing moves, so nothing gives a size
        reaches = np.ones(len(sizes))
    reach = dict(zip(probe.names, reaches.tolist(), strict=True))

    # The time in which a contact's gap or a jump's argument changes markedly.
    if time_to_surfaces == math.inf:  # as when a body only slides
        time_to_surfaces = probe.time_to_stop(parabola.point)
    brief = min(max(time_to_surfaces, MIN_BRIEF * time), time)
    typical = _typical_values(parabola, reach, time, brief)
    (energy_size,) = finite_or_zero(stacked([probe.energy_size], typical))
    # The simulated seconds that stand for one second on the screen.
    tempo = 1.0
    if not EVERYDAY_TIMES[0] <= time <= EVERYDAY_TIMES[1]:
        tempo = _nearest_power_of_ten(2 * time)
    return Scales(
        time=time,
        sizes=dict(zip(probe.names, sizes.tolist(), strict=True)),
        energy=ENERGY_FRACTION * float(energy_size),
        typical=typical,
        tempo=tempo,
        units=_units(probe.equations, parabola.point, reach, tempo),
    )


def _own_time(parabola: _Parabola, time_to_surfaces: float) -> tuple[float, Array]:
    """Find the own time, and the right-hand side at that time along the parabola.

    The own time is the first at which time · (the equations' fastest rate) reaches 1, or that of a
    much earlier impact. `parabola` is the motion from the start, to second order.
    `time_to_surfaces` is that in which a gap or a jump's argument changes markedly, or infinite.
    """
    # Usually the rate at the start holds. But it may be nothing but rounding, or something quicker
    # may lie on the way.
    time = float(finite_or_zero(1 / parabola.local.fastest_rate)[0])
    ahead = parabola.local_at(time * _CHECKED)
    phases = ahead.fastest_rate * time * _CHECKED
    rate_holds = (phases[:-1] < 1).all() and 0.1 < phases[-1] < 4
    if not rate_holds:
        # The guess follows the distance from the origin, so it counts only up to a limit.
        guess = min(_guessed_time(parabola, time), MAX_FLIGHT * time_to_surfaces)
        time = _searched_time(parabola, guess)
        ahead = parabola.local_at(np.array([time]))
    time_to_strike = parabola.probe.time_to_strike(parabola.point)
    if time_to_strike < time / 10:  # as for a body that spins slowly and falls
        time = time_to_strike
        ahead = parabola.local_at(np.array([time]))
    if not 0 < time < math.inf:
        raise InputError(TOO_EXTREME)
    return time, finite_or_zero(ahead.rhs[-1])


def _guessed_time(parabola: _Parabola, first_guess: float) -> float:
    """Give the median of all the times that ratios of the start's derivatives suggest, or 1.

    The times to each jump or contact count too, and so does `first_guess`. All are in seconds.
    """
    candidates = np.concatenate(
        [
            parabola.start / parabola.velocity,
            np.abs(parabola.start / parabola.acceleration) ** 0.5,
            parabola.velocity / parabola.acceleration,
            parabola.probe.times_to_switch(parabola.point),
            [first_guess],
        ]
    )
    candidates = np.abs(finite_or_zero(candidates))
    candidates = np.sort(candidates[candidates > 0])
    if not len(candidates):
        return 1.0
    return float(candidates[(len(candidates) - 1) // 2])


def _searched_time(parabola: _Parabola, guess: float) -> float:
    """Find the first time at which time · rate reaches 1. If there is none, give the guess.

    The rate is the equations' fastest, along the `parabola` that the motion begins with. Times are
    tried on a logarithmic grid round `guess`, in seconds.
    """
    time = guess
    for _ in range(2):  # the grid is finest near its middle, so the second pass is closer
        times = time * _SEARCHED
        phases = _phases(parabola, times)
        first = int(np.argmax(phases >= 1))
        if first == 0:  # it is never reached, or is from the very beginning
            break
        time = times[first - 1]
        if 0 < phases[first - 1] < phases[first] < np.inf:
            bracket = slice(first - 1, first + 1)
            time = math.exp(np.interp(0, np.log(phases[bracket]), np.log(times[bracket])))
    return float(time)


def _phases(parabola: _Parabola, times: Array) -> Array:
    """Give time · rate at ascending `times` along the `parabola`, at least until it reaches 1."""
    at_once = max(1, MAX_LANES // len(parabola.start))
    phases = np.empty(0)
    while len(phases) < len(times) and not (phases >= 1).any():
        block = times[len(phases) :][:at_once]
        rates = parabola.local_at(block).fastest_rate
        phases = np.append(phases, np.where(np.isnan(rates), np.inf, rates) * block)
    return phases


def _sizes(parabola: _Parabola, time: float, rhs_then: Array) -> Array:
    """Find how far each variable moves in `time`, the own time in which the motion changes.

    `rhs_then` is the right-hand side at that time. A variable that hardly moves gets a size from
    rounding, or from what could move it later.
    """
    rates = [parabola.velocity, time / 2 * parabola.acceleration, rhs_then]
    distances = time * np.abs(rates).max(axis=0)
    sizes = finite_or_zero(np.maximum(distances, NOISE * np.abs(parabola.start)))
    sizes = _with_floors(parabola, time, sizes)
    if parabola.probe.equations.system.contacts:
        sizes = _with_impacts(parabola, time, sizes)
    return sizes


def _with_floors(parabola: _Parabola, time: float, sizes: Array) -> Array:
    """Raise the sizes above the rounding in each derivative.

    `sizes` has how far each variable moves in `time`, the system's own time in seconds. A variable
    that is still gets a size from what could later move it. That may in turn move another, so this
    repeats until no more gain a size.
    """
    probe = parabola.probe
    random = np.random.default_rng(0)
    while True:
        offsets = sizes[:, None] * random.uniform(-1, 1, (len(sizes), TRIAL_COUNT))
        states = parabola.start[:, None] + offsets
        trials = parabola.point | dict(zip(probe.names, states, strict=True))
        trials["t"] = time * random.uniform(0, 4, TRIAL_COUNT)

        was_still = sizes == 0
        own_noise = NOISE * time * probe.rhs_term_sizes(trials, TRIAL_COUNT, random)
        inherited_noise = time * np.abs(parabola.local.jacobian[0]) @ own_noise
        sizes = np.max([sizes, own_noise, inherited_noise], axis=0)
        if was_still.any():
            strongest = probe.strongest_rhs(trials, TRIAL_COUNT, random)
            sizes = np.maximum(sizes, was_still * 0.1 * time * strongest)
        if not sizes[was_still].any():
            return np.asarray(sizes)


def _with_impacts(parabola: _Parabola, time: float, sizes: Array) -> Array:
    """Give what only an impact can move a size, from the energy of what might strike it.

    `sizes` has how far each variable moves in `time`, the system's own time in seconds. A body that
    is struck is taken to get a tenth of the speed that the greatest energy would give it.
    """
    equations = parabola.probe.equations
    root_inertias = finite_or_zero(np.abs(stacked(equations.inertias, parabola.point)) ** 0.5)
    top_speeds = (np.abs(parabola.start) + sizes)[len(equations.q) :]
    root_energy = np.max(root_inertias * top_speeds)
    speeds = 0.1 * finite_or_zero(root_energy / root_inertias)
    distances = dict(zip(equations.freedoms, time * speeds, strict=True))
    if_struck = np.array([*(distances.get(q, 0) for q in equations.q), *speeds])
    return np.where(sizes < 1e-6 * if_struck, if_struck, sizes)


def _typical_values(
    parabola: _Parabola, reach: dict[str, float], time: float, brief: float
) -> dict[str, float]:
    """Give the parameters that `algebra.magnitude` and rounded creases use.

    Args:
        parabola: The start of the motion.
        reach: By variable, how far from zero it goes.
        time: The own time.
        brief: The time in which a gap or a switch changes markedly.
    """
    start = parabola.point
    sizes = start | reach | {"t": time}
    (state,) = parabola.states_at(np.array([brief]))
    ahead = start | dict(zip(parabola.probe.names, state, strict=True)) | {"t": brief}
    typical = {TYPICAL + name: abs(float(size)) for name, size in sizes.items()}
    typical |= {TYPICAL + AT_START + name: float(value) for name, value in start.items()}
    typical |= {TYPICAL + AHEAD + name: float(value) for name, value in ahead.items()}
    return typical | {TIME_TO_SURFACE.name: brief, CREASE_ROUNDING.name: 1.0, FIXED_STEP.name: 0.0}


def _nearest_power_of_ten(size: float) -> float:
    """Round a size to a power of ten, or refuse one that is past what a float holds."""
    if not size < 1e308:
        raise InputError(TOO_EXTREME)
    return 10.0 ** round(math.log10(size))


def _units(
    equations: Equations, start: Point, reach: Mapping[str, float], tempo: float
) -> dict[str, float]:
    """Choose each variable's round unit.

    Lengths share one, and so do their speeds or momenta. An angle's is a radian.

    Args:
        equations: The system's equations.
        start: The values at the start, by name.
        reach: By variable, how far from zero it goes.
        tempo: The simulated seconds that stand for one second on the screen.
    """

    def shared_unit(names: list[str]) -> dict[str, float]:
        size = max((reach[name] for name in names), default=0)
        if size == 0 or EVERYDAY_SIZES[0] <= size <= EVERYDAY_SIZES[1]:
            return dict.fromkeys(names, 1.0)
        return dict.fromkeys(names, _nearest_power_of_ten(size))

    names = names_in(equations.variables)
    partners = dict(zip(names_in(equations.freedoms), names[len(equations.q) :], strict=False))
    turning = equations.system.unitless_coordinates
    lengths = [q.name for q in equations.q if q.name not in turning]
    linear_partners = [partners[name] for name in lengths if name in partners]
    angular_partners = [partners[name] for name in turning if name in partners]

    units = dict.fromkeys(names, 1.0)
    # Lengths that start at rest at zero may merely be slow to get going, and not be tiny.
    if tempo != 1 or any(start[name] for name in lengths + linear_partners):
        units |= shared_unit(lengths) | shared_unit(linear_partners)
    if equations.system.momenta:
        return units | shared_unit(angular_partners)
    return units | dict.fromkeys(angular_partners, 1 / tempo)
