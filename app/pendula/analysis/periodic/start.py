"""An orbit as start values, and as an experiment that opens on it."""

import math
from dataclasses import replace

import numpy as np

from pendula.algebra.graph import stacked
from pendula.analysis.periodic.circuit import Circuit
from pendula.analysis.periodic.closing import Orbit
from pendula.analysis.periodic.guesses import closest
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import Array, Run


def _start_of(orbit: Orbit) -> Array:
    """The state at t = 0 or, if it may start anywhere, where it is nearest to the start that was given."""
    circuit, shooting = orbit.circuit, orbit.circuit.shooting
    given, time = shooting.start.state, 0.0
    if circuit.is_free(orbit.cycle) and not orbit.cycle.samples:
        spacing = orbit.period / len(orbit.states)
        time = spacing * int(shooting.apart(orbit.states, given).argmin())
        time = closest(lambda times: shooting.apart(orbit.path(times), given), time, spacing)
    return np.append(0, orbit.path(np.array([time]))[0, 1:])


def start_values(circuit: Circuit, state: Array) -> dict[str, float]:
    """With each angle within half a turn of the one that was given."""
    experiment, shooting, equations = (
        circuit.experiment,
        circuit.shooting,
        circuit.shooting.flow.equations,
    )
    named, given = dict(zip(shooting.names, state.tolist(), strict=True)), experiment.start
    shown = stacked(equations.shown.values(), shooting.values | named)
    start = dict(zip(equations.shown, shown.tolist(), strict=True))
    for (name, value), size in zip(list(start.items()), shooting.sizes, strict=False):
        if (
            name in equations.angles
            and experiment.scene.is_periodic
            and not experiment.run.small_angle
        ):
            value -= math.tau * round((value - given[name]) / math.tau)
        start[name] = next(
            (each for each in (0.0, given[name]) if abs(value - each) < 2e-13 * size), value
        )  # rounding
    return start


def started(orbit: Orbit) -> Experiment:
    circuit, shooting, state = orbit.circuit, orbit.circuit.shooting, _start_of(orbit)
    experiment = circuit.experiment.changed(
        circuit.values_of(orbit.cycle) | start_values(circuit, state)
    )
    if not orbit.cycle.samples:
        return experiment
    # What a controller remembers is no start value, so it goes in a snapshot.
    run = Run(experiment)
    run.now()
    held = {
        each.name: state[shooting.names.index(each.name)].item()
        for each in shooting.unknowns[len(shooting.flow.variables) :]
    }
    snapshot = run.snapshot()
    if all(
        math.isclose(snapshot.state[name], each, rel_tol=1e-9, abs_tol=1e-12)
        for name, each in held.items()
    ):
        return experiment
    return replace(experiment, snapshot=replace(snapshot, state={**snapshot.state, **held}))
