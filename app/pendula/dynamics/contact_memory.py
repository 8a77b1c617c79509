"""The contacts' memory, for states that no run has reached.

A contact's mode is not all of it. One that the solver has also remembers its feature and the
direction of its slip. Whatever evaluates formulas at a state of its own making gets all of that
from here: with every contact open, or as a run from that state would choose.
"""

from pendula.algebra.graph import stacked, substitute
from pendula.dynamics.equations import Equations
from pendula.dynamics.events.base import USUAL_SLACK
from pendula.dynamics.flow import Flow
from pendula.dynamics.friction.points import STILL_SPEED, ContactPoint
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.points import Point, names_in


def solved_points(equations: Equations) -> list[ContactPoint]:
    """List the contacts and rubs that the solver has in some `equations`. There may be none."""
    if isinstance(equations, LagrangeEquations) and equations.contact_forces:
        return equations.contact_forces.points
    return []


def open_contacts(equations: Equations) -> dict[str, float]:
    """Give, by name, all the contacts' memory that some `equations` read, with every one open."""
    memory = list(equations.contact_modes)
    for point in solved_points(equations):
        memory += [STILL_SPEED, point.mode, *point.last_direction, *point.features]
    return dict.fromkeys(names_in(memory), 0.0)


def chosen_memory(flow: Flow, point: Point) -> dict[str, float]:
    """Give, by name, the memory of solved contacts once their modes are chosen at a state.

    Args:
        flow: One whose contacts the solver has.
        point: The state, with the parameters and the typical sizes. No contact is closing there.
    """
    contacts = flow.solved_contacts
    assert contacts
    known = {**point, **dict.fromkeys(names_in(contacts.drifts), 0.0)}
    for reset in (flow.modes, *contacts.resets):
        values = stacked(substitute(reset, USUAL_SLACK).values(), known)
        known |= zip(names_in(reset), values.tolist(), strict=True)
    return {name: known[name] for name in open_contacts(flow.equations)}
