"""A motion's energy, and whether it keeps it."""

from contextlib import suppress

import numpy as np

from pendula.algebra.graph import stacked, substituted
from pendula.algebra.magnitude import magnitude
from pendula.dynamics.derivation import derive
from pendula.dynamics.rows import POTENTIAL
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import trial_run

PROBES = 16


def keeps_energy(experiment: Experiment) -> bool:
    """Whether no friction, drive or controller works on it, as tried at a few states. An impact still may."""
    equations, scales = derive(experiment.system), experiment.scales
    if not equations.has_energy:
        return False
    random, names = (
        np.random.default_rng(0),
        [each.name for each in (*equations.memory, *equations.contact_modes)],
    )
    point = {**experiment.parameters, "t": scales.time * random.uniform(0, 100, PROBES)}
    point |= {name: scales.reach(name) * random.uniform(-1, 1, PROBES) for name in scales.sizes}
    point |= {name: random.uniform(0, 0.4, PROBES) for name in names}
    power = stacked([equations.power], point, (PROBES,))
    size = (
        stacked([magnitude(equations.energy)], {**experiment.parameters, **scales.typical})[0]
        / scales.time
    )
    return not (np.abs(power) > 1e-12 * size).any()


def least_potential(experiment: Experiment) -> float:
    """That the first few swings reach, by a rough run. Infinite if it cannot start."""
    with suppress(InputError):  # a value changed in flight may have made the start impossible
        run = trial_run(experiment, 1e-6)
        rows = run.sample(run.time + np.linspace(0, 30 * experiment.scales.time, 600), 200)
        return float(np.nanmin(rows[POTENTIAL], initial=np.inf))
    return np.inf


def start_energy(experiment: Experiment) -> float:
    equations = derive(experiment.system)
    return float(
        stacked(
            [substituted(equations.energy, equations.start)], {**experiment.parameters, "t": 0.0}
        )[0]
    )
