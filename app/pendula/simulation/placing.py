"""Poses: a start made from the coordinates and their rates, for any form of system."""

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.algebra.graph import ZERO, Node, stacked, substitute
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.contact_memory import open_contacts
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import Equations
from pendula.experiment.experiment import Experiment
from pendula.simulation.run import Array


def at_rest(experiment: Experiment) -> dict[str, float]:
    """Give the parameters of an `experiment`, with the time and state 0, and contacts open."""
    equations = derive(experiment.system)
    zeros = dict.fromkeys([*equations.shown, "t"], 0.0)
    return {**open_contacts(equations), **experiment.parameters, **zeros}


def posed_columns(equations: Equations) -> dict[str, Node]:
    """Give the columns of some `equations` that a view needs, as formulas of the start's values."""
    never_drawn = {"energy", *(f"lambda_{name}" for name in equations.multipliers)}  # and costly
    columns = equations.columns | equations.drawn
    wanted = {name: formula for name, formula in columns.items() if name not in never_drawn}
    # With every contact open, the solve for their forces folds away.
    return substitute(wanted, equations.start | dict.fromkeys(equations.contact_modes, ZERO))


def placed(experiment: Experiment, place: Array, rates: Array) -> Experiment:
    """Make a copy that starts at a pose, as nearly as any constraints allow.

    Args:
        experiment: The experiment to copy.
        place: A value for each coordinate.
        rates: Their derivatives in time. NaN counts as 0.

    Raises:
        InputError: If there is no such start.
    """
    system = experiment.system
    equations = derive(system)
    names = equations.coordinate_names
    rates = np.nan_to_num(rates)
    if experiment.scene.is_periodic:
        place = np.where(np.isin(names, equations.angles), wrapped_to_pi(place), place)
    point = at_rest(experiment) | dict(zip(names, place, strict=True))

    if system.is_constrained or system.contacts:
        assembly = assembler_of(system)
        # `shown` lists the coordinates first, and then the speeds.
        speed_names = list(equations.shown)[len(place) :]
        point |= zip(speed_names, assembly.speeds(point, rates), strict=True)
        # Only the values that the user called dependent move, if that is enough.
        point = assembly.nearest(point, system.dependent)
    else:
        if system.momenta:
            rates = np.nan_to_num(rates * stacked(equations.inertias, point))
        for name, rate in zip(names, rates, strict=True):
            if name in equations.partners:  # as all are but those of first order
                point[equations.partners[name]] = rate
    return experiment.changed({name: point[name] for name in equations.shown})
