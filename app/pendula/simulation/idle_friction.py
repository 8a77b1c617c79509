"""Leaves out the friction whose coefficients are zero, where nothing will change them.

Written gaps then need no loops. So a run is ten times as quick, and a map keeps its shaders.
"""

from collections.abc import Collection
from dataclasses import replace

from pendula.algebra.graph import ZERO, substitute, variable
from pendula.cache.kept import kept
from pendula.experiment.experiment import Experiment
from pendula.model.formulas import names_of
from pendula.model.system import System, needs_contact_solver


def without_idle_friction(
    system: System, experiment: Experiment, varied: Collection[str]
) -> System:
    """Give a `system` without its contacts' friction, if it can never act and costs the loops.

    Args:
        system: That of the experiment, or the one that serves every pixel of its map.
        experiment: Has the values.
        varied: The names of the values that differ between pixels.
    """
    laws = [contact.friction for contact in system.contacts.values() if contact.friction]
    coefficients = [coefficient for law in laws for coefficient in (law.static, law.kinetic)]
    fixed = names_of(coefficients) - {*varied, *experiment.start, *system.changing_parameters}
    zeros = {variable(name): ZERO for name in fixed if experiment.numbers.get(name) == 0}
    remaining = substitute(dict(enumerate(coefficients)), zeros).values()
    if not laws or any(coefficient is not ZERO for coefficient in remaining):
        return system
    return _frictionless(system)


@kept
def _frictionless(system: System) -> System:
    """Give a `system` without friction, or itself if its contacts would need loops even so."""
    contacts = {name: rough._replace(friction=None) for name, rough in system.contacts.items()}
    if needs_contact_solver(contacts.values()):
        return system
    return replace(system, contacts=contacts)
