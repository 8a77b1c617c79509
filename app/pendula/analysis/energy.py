"""A motion's energy, and whether it keeps it.

The energy changes at the power dE/dt = Q · v - ∂L/∂t, which the equations give as a formula. If
that is zero at some random states, it is taken to be zero everywhere.
"""

from contextlib import suppress
from functools import lru_cache

import numpy as np

from pendula.algebra.formula_lists import flattened, substituted_list
from pendula.algebra.graph import ZERO, Node, node, stacked, substituted
from pendula.algebra.magnitude import magnitude
from pendula.dynamics.contact_memory import open_contacts
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import is_driven
from pendula.dynamics.equations import Equations
from pendula.dynamics.events.triggers import watched_triggers
from pendula.dynamics.kinematics import kinematics_of
from pendula.dynamics.rows import POTENTIAL
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.model.contact_modes import ROUGH
from pendula.model.system import System
from pendula.simulation.run import trial_run

TRIAL_COUNT = 16  # random states
NEGLIGIBLE_POWER = 1e-12  # of the size of the energy's terms, in the system's own time

# The rough run that looks for the least potential energy
ROUGH_TOLERANCE = 1e-6
ROUGH_DURATION = 30  # in the system's own time, which is about five swings
ROUGH_ROWS = 600


def keeps_energy(experiment: Experiment) -> bool:
    """Say whether no friction, drive or controller does work in an `experiment`.

    An impact still may, but no event that the user wrote. The test is that the power, dE/dt, is
    negligible at some random states.
    """
    equations = derive(experiment.system)
    if not equations.has_energy:
        return False
    scales = experiment.scales
    random = np.random.default_rng(0)
    trials = {**experiment.parameters, "t": scales.time * random.uniform(0, 100, TRIAL_COUNT)}
    for name in scales.sizes:
        trials[name] = scales.reach(name) * random.uniform(-1, 1, TRIAL_COUNT)
    # This changes only at events, as what a controller remembers does.
    for held in equations.memory:
        trials[held.name] = random.uniform(0, 0.4, TRIAL_COUNT)
    trials = open_contacts(equations) | trials
    if stacked(_frictions_at_work(equations), trials, (TRIAL_COUNT,)).any():
        return False
    # An event's work counts as a power that lasts for the system's own time.
    works = [work / scales.time for work in _works_of_events(equations)]
    powers = stacked([equations.power, *works], trials, (TRIAL_COUNT,))
    # The typical size of the energy's terms. Over the system's time scale, that is a typical power.
    (size,) = stacked([magnitude(equations.energy)], {**experiment.parameters, **scales.typical})
    return not (np.abs(powers) > NEGLIGIBLE_POWER * (size / scales.time)).any()


def _frictions_at_work(equations: Equations) -> list[Node]:
    """List formulas that are all zero if the friction of no contact in some `equations` works.

    A rough contact never slips, so it does work only where its surface moves.
    """
    formulas = []
    for contact in equations.system.contacts.values():
        if contact.friction and contact.friction.static is node(ROUGH):
            formulas += substituted_list(contact.slip, kinematics_of(equations.system).at_rest)
        elif contact.friction:
            formulas.append(contact.friction.static)
    return formulas


@lru_cache(maxsize=8)
def only_makes_heat(system: System) -> bool:
    """Say whether a `system` has contacts with friction, and nothing else that does work.

    All the energy that it loses is then heat, from sliding and from impacts.
    """
    frictions = [contact for contact in system.contacts.values() if contact.friction]
    if not frictions or system.triggers or is_driven(system):
        return False
    equations = derive(system)
    slips = flattened(contact.slip for contact in frictions)
    works = substituted_list(slips, kinematics_of(system).at_rest) + list(equations.applied)
    return all(work is ZERO for work in works)


def _works_of_events(equations: Equations) -> list[Node]:
    """Give the change of energy that each of the triggers of some `equations` makes."""
    energy = equations.energy
    watched = watched_triggers(equations)
    return [substituted(energy, trigger.values) - energy for trigger, _ in watched]


def least_potential(experiment: Experiment) -> float:
    """Find the least potential energy in the first few swings of an `experiment`, by a rough run.

    It is infinite if the run cannot start, as when a value was changed during play.
    """
    with suppress(InputError):
        run = trial_run(experiment, ROUGH_TOLERANCE)
        times = run.time + np.linspace(0, ROUGH_DURATION * experiment.scales.time, ROUGH_ROWS)
        # At most 200 steps are taken, so there may be fewer rows than times.
        rows = run.sample(times, 200)
        return float(np.nanmin(rows[POTENTIAL], initial=np.inf))
    return np.inf


def start_energy(experiment: Experiment) -> float:
    """Give the energy at the start of an `experiment`."""
    formula = _energy_in_start_values(experiment.system)
    (energy,) = stacked([formula], {**experiment.parameters, "t": 0.0})
    return float(energy)


@lru_cache(maxsize=8)
def _energy_in_start_values(system: System) -> Node:
    equations = derive(system)
    return substituted(equations.energy, equations.start)
