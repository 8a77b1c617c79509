"""Whether a motion keeps its energy."""

import numpy as np

from pendula.algebra.graph import stacked
from pendula.algebra.magnitude import magnitude
from pendula.algebra.translate import translate
from pendula.mechanics.derivation import derive
from pendula.simulation.experiment import Experiment

PROBES = 16


def keeps_energy(experiment: Experiment) -> bool:
    """With these values: no friction, drive, controller or impact that loses any. It is tried near the start."""
    system, equations, scales = experiment.system, derive(experiment.system), experiment.scales
    if not equations.has_energy:
        return False
    random, names = np.random.default_rng(0), [each.name for each in (*equations.memory, *equations.contact_modes)]
    point = {**experiment.parameters, "t": scales.time * random.uniform(0, 100, PROBES)}
    point |= {name: scales.reach(name) * random.uniform(-1, 1, PROBES) for name in scales.sizes}
    point |= {name: random.uniform(0, 0.4, PROBES) for name in names}
    power = stacked([equations.power], point, (PROBES,))
    size = stacked([magnitude(equations.energy)], scales.typical)[0] / scales.time
    bounces = stacked([translate(each.restitution) for each in system.contacts.values()], point, (PROBES,))
    return bool(not (np.abs(power) > 1e-12 * size).any() and (bounces == 1).all())
