"""A motion's energy, and whether it keeps it."""

import numpy as np

from pendula.algebra.graph import stacked, substituted
from pendula.algebra.magnitude import magnitude
from pendula.mechanics.derivation import derive
from pendula.simulation.experiment import Experiment

PROBES = 16


def keeps_energy(experiment: Experiment) -> bool:
    """Whether no friction, drive or controller works on it, as tried at a few states. An impact still may."""
    equations, scales = derive(experiment.system), experiment.scales
    if not equations.has_energy:
        return False
    random, names = np.random.default_rng(0), [each.name for each in (*equations.memory, *equations.contact_modes)]
    point = {**experiment.parameters, "t": scales.time * random.uniform(0, 100, PROBES)}
    point |= {name: scales.reach(name) * random.uniform(-1, 1, PROBES) for name in scales.sizes}
    point |= {name: random.uniform(0, 0.4, PROBES) for name in names}
    power = stacked([equations.power], point, (PROBES,))
    size = stacked([magnitude(equations.energy)], scales.typical)[0] / scales.time
    return not (np.abs(power) > 1e-12 * size).any()


def start_energy(experiment: Experiment) -> float:
    equations = derive(experiment.system)
    return float(stacked([substituted(equations.energy, equations.start)], {**experiment.parameters, "t": 0.0})[0])
