"""The events that a user wrote, in SymPy, to be printed after the equations of motion."""

from sympy import Symbol

from pendula.algebra.graph import variable
from pendula.algebra.latex import PrintedEvent
from pendula.algebra.symbolic import to_sympy
from pendula.algebra.tidy import TooLong
from pendula.dynamics.formula_lists import substituted_list
from pendula.model.corners import FACE
from pendula.model.system import System, multiplier


def printed_events(system: System) -> list[PrintedEvent]:
    """List the triggers of a `system`, or raise TooLong if one is too long to write out."""
    forces = {
        multiplier(name): variable(f"lambda_{name.replace(FACE, '_')}")
        for name in (*system.constraints, *system.contacts)
    }
    events = []
    for trigger in system.triggers:
        formulas = substituted_list([trigger.condition, *trigger.values.values()], forces)
        (condition, *values), named_parts = to_sympy(formulas, digits=None)
        if named_parts:
            raise TooLong
        targets = [Symbol(target.name) for target in trigger.values]
        assignments = dict(zip(targets, values, strict=True))
        events.append(PrintedEvent(trigger.title, condition, assignments, trigger.is_once))
    return events
