"""The contacts' memory, for states that no run has reached.

A contact's mode is not all of it. One that the solver has also remembers its feature, its force
and the direction of its slip. Whatever evaluates formulas at a state of its own making gets all of
that from here: with every contact open, or as a run from that state would choose.
"""

from functools import lru_cache

from pendula.algebra.graph import Node, stacked, substitute, walk
from pendula.algebra.magnitude import is_typical
from pendula.dynamics.equations import Equations
from pendula.dynamics.events.base import USUAL_SLACK
from pendula.dynamics.flow import Flow, flow_of
from pendula.dynamics.friction.points import ContactPoint
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.points import Point, names_in


def solved_points(equations: Equations) -> list[ContactPoint]:
    """List the contacts and rubs that the solver has in some `equations`. There may be none."""
    if isinstance(equations, LagrangeEquations) and equations.contact_forces:
        return equations.contact_forces.points
    return []


@lru_cache(maxsize=8)
def _typical_sizes(equations: Equations) -> list[Node]:
    """List the typical sizes in the right-hand side of some `equations`."""
    return list(filter(is_typical, walk(equations.rhs.values())))


def open_contacts(equations: Equations) -> dict[str, float]:
    """Give, by name, all the contacts' memory that some `equations` read, with every one open.

    It has zeros for the typical sizes that the solver reads too. Any true ones should replace them.
    """
    memory = list(equations.contact_modes)
    if solved_points(equations) and (contacts := flow_of(equations.system).solved_contacts):
        memory = [*contacts.start, *_typical_sizes(equations)]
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
    return {name: known[name] for name in names_in(contacts.start)}
