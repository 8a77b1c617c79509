"""A start from where the coordinates are and how fast they change, whatever form the system is written in."""

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.algebra.graph import Node, stacked, substitute
from pendula.dynamics.constraints.assembly import assembly_of
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import Equations
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import Array


def at_rest(experiment: Experiment) -> dict[str, float]:
    """The parameters, with the time, the whole state and every contact's mode at zero."""
    equations = derive(experiment.system)
    modes = (mode.name for mode in equations.contact_modes)
    return {**experiment.parameters, **dict.fromkeys([*equations.shown, *modes, "t"], 0.0)}


def posed_columns(equations: Equations) -> dict[str, Node]:
    """What a view needs of a row, in terms of the start's values."""
    costly = "energy", *(f"lambda_{name}" for name in equations.multipliers)  # and never drawn
    wanted = {
        name: each
        for name, each in (equations.columns | equations.drawn).items()
        if name not in costly
    }
    return substitute(wanted, equations.start)


def placed(experiment: Experiment, place: Array, rates: Array) -> Experiment:
    """As nearly as any constraints allow. Raises InputError."""
    system, equations = experiment.system, derive(experiment.system)
    names, rates = equations.coordinate_names, np.nan_to_num(rates)
    place = np.where(
        np.isin(names, equations.angles) & experiment.scene.is_periodic, wrapped_to_pi(place), place
    )
    point = at_rest(experiment) | dict(zip(names, place, strict=True))
    if system.is_tied or system.contacts:
        assembly = assembly_of(system)
        point |= zip(
            list(equations.shown)[len(place) :], assembly.speeds(point, rates), strict=True
        )
        point = assembly.nearest(point, system.dependent)
    else:
        if not system.is_lagrangian:  # a Hamiltonian's are momenta
            rates = np.nan_to_num(
                rates[: len(equations.inertias)] * stacked(equations.inertias, point)
            )
        point |= zip(equations.shown, [*place, *rates], strict=True)
    return experiment.changed({name: point[name] for name in equations.shown})
