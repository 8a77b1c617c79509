"""Friction in the equations of rest.

Where a surface moves, as a belt does, it is that of sliding. Elsewhere it is anything within the
cone. It is then written as

    T = μ N s / √(1 + s²)

in which the *lean* s is a further unknown. Any value of that keeps T strictly inside the cone.
"""

from collections.abc import Mapping
from typing import NamedTuple

from pendula.algebra.calculus import gradient
from pendula.algebra.formula_lists import substituted_list
from pendula.algebra.graph import ONE, ZERO, Node, node, variable, where
from pendula.dynamics.friction.points import length, unit
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.model.contact_modes import ROUGH


class Grip(NamedTuple):
    """The contacts' friction at rest.

    Attributes:
        leans: Its unknowns.
        forces: What it adds to the force on each speed.
    """

    leans: list[Node]
    forces: list[Node]


def grip_of(equations: LagrangeEquations, loads: Mapping[str, Node]) -> Grip:
    """Write the friction of the contacts in some `equations`, given their `loads` by name."""
    leans = []
    power = ZERO  # with each contact's friction held still, so that its gradient is the force
    frictions = {}
    for name, contact in equations.system.contacts.items():
        if not contact.friction:
            continue
        own = [variable(f"#lean {index} {name}") for index in range(len(contact.slip))]
        static = contact.friction.static / length([ONE, *own])
        if contact.friction.static is node(ROUGH):
            static = ONE
        drift = substituted_list(contact.slip, equations.kinematics.at_rest)
        for lean, direction, slip in zip(own, unit(drift), contact.slip, strict=True):
            tilt = where(length(drift) > 0, -contact.friction.kinetic * direction, static * lean)
            placeholder = variable(f"#friction by {lean.name}")
            frictions[placeholder] = loads[name] * tilt
            power += placeholder * slip
        leans += own
    return Grip(leans, substituted_list(gradient(power, equations.v), frictions))
