"""All that can be plotted or can colour a trail, with its label and unit."""

from pendula.dynamics.derivation import derive
from pendula.dynamics.rows import KINETIC, MOMENTUM, POTENTIAL, key
from pendula.experiment.experiment import Experiment
from pendula.model.values import subscript
from pendula.plots.plot import Quantity


def quantities(experiment: Experiment) -> dict[str, Quantity]:
    """By name. Those without a column can only go on the vertical axis."""
    system, equations, named = experiment.system, derive(experiment.system), experiment.labels
    found = {
        name: Quantity(*named.get(name, (name, "")))._replace(column=name)
        for name in equations.columns
    }
    found |= {name: found[name]._replace(unit="°") for name in equations.angles}
    added = {}
    for i, q in enumerate(equations.freedoms if system.is_lagrangian and not system.chart else ()):
        unit = "kg·m²/s" if q.name in system.turning else "kg·m/s"
        name = q.name if i < len(system.coordinates) else equations.partners[q.name]
        added[f"p_{name}"] = Quantity(f"Momentum p{subscript(i + 1)}", unit, key(MOMENTUM, i))
    if equations.has_energy:
        added["kinetic"] = Quantity("Kinetic energy", "J", KINETIC)
        added["potential"] = Quantity("Potential energy", "J", POTENTIAL)
        added |= {"energies": Quantity("Energies", "J"), "error": Quantity("Energy error", "J")}
    added["separation"] = Quantity("Separation", "rad" if system.turning else "m")
    return found | {
        name: each for name, each in added.items() if name not in found
    }  # a user's own names win
