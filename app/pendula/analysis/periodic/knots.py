"""Where a cycle's knots go."""

import math

import numpy as np

from pendula.analysis.periodic.circuit import Circuit, Cycle, Path
from pendula.analysis.shooting import Knot
from pendula.simulation.run import Array

STRETCH = 3.0  # in the system's own time, unless an orbit proves to need shorter ones
USUAL_KNOTS, MOST_KNOTS = 24, 128
USUAL_NUMBERS, MOST_NUMBERS = (
    90,
    512,
)  # in all the knots. Newton's method takes as long as the cube of this.
LOOKS = 16  # at a path, for each knot


def at_zero(state: Array) -> Knot:
    """The same state, at t = 0."""
    return Knot(np.append(0, state[1:]))


def most_knots(circuit: Circuit) -> int:
    return max(min(MOST_KNOTS, MOST_NUMBERS // circuit.size), 1)


def usual_knots(circuit: Circuit, period: float) -> int:
    """There are few among contacts, since Newton's method cannot move an impact past a knot."""
    experiment = circuit.experiment
    count = math.ceil(period / (STRETCH * experiment.scales.time))
    count = math.ceil(count / 4) if experiment.system.contacts else max(count, 4)
    return min(count, USUAL_KNOTS, max(USUAL_NUMBERS // circuit.size, 1))


def blank(circuit: Circuit, period: float, value: float) -> Cycle:
    """One with no knots yet. A period that must be a whole number of something is rounded to that."""
    if step := circuit.timing.step(period, value):
        period = step * max(round(period / step), 1)
    return Cycle(np.empty(0), np.empty(0), period, value, 1.0, circuit.timing.samples(period))


def knotted(circuit: Circuit, path: Path, like: Cycle, count: int = 0) -> Cycle:
    """With that cycle's period and values, and with knots on the path."""
    count = count or usual_knots(circuit, like.period)
    phases = np.arange(count * LOOKS) / (count * LOOKS)
    if (
        like.samples
    ):  # midway between two, where no rounding can put a knot on the wrong side of one
        phases = (np.floor(phases * like.samples) + 0.5) / like.samples
    states = path(phases * like.period)
    chosen = LOOKS * np.arange(count)
    if circuit.experiment.system.contacts:
        chosen += _roughness(circuit, states).reshape(count, LOOKS).argmin(axis=1)
    chosen = chosen[np.unique(phases[chosen], return_index=True)[1]]
    return like._replace(
        states=states[chosen], phases=phases[chosen], reach=circuit.extent(states) or 1.0
    )


def _roughness(circuit: Circuit, states: Array) -> Array:
    """For each, how near it is to a moment when a contact strikes, closes or lets go."""
    shooting = circuit.shooting
    modes = (
        states[
            :, [shooting.names.index(each.name) for each in shooting.flow.equations.contact_modes]
        ]
        > 0.5
    )
    moves = shooting.apart(states[1:], states[:-1])
    around = np.pad(moves, 1, "reflect")
    is_jump = (moves > 2 * np.minimum(around[2:], around[:-2])) | (modes[1:] != modes[:-1]).any(
        axis=1
    )
    distances = np.abs(np.arange(len(states))[:, None] - (np.flatnonzero(is_jump) + 0.5))
    return np.asarray(
        -np.minimum(distances, len(states) - distances).min(axis=1, initial=len(states))
    )
