"""The events that a user wrote, in SymPy, to be printed after the equations of motion."""

from sympy import Symbol

from pendula.algebra.formula_lists import substituted_list
from pendula.algebra.latex import PrintedEvent
from pendula.algebra.symbolic import to_sympy
from pendula.algebra.tidy import TooLong
from pendula.dynamics.printed_contacts import PrintedContacts
from pendula.model.system import System


def printed_events(system: System, contacts: PrintedContacts) -> list[PrintedEvent]:
    """List the laws of sliding and the triggers, or raise TooLong if one is too long to write out.

    Args:
        system: The system.
        contacts: Its contacts, as they are printed.
    """
    events = []
    for trigger in (*contacts.laws, *system.triggers):
        formulas = substituted_list([trigger.condition, *trigger.values.values()], contacts.names)
        (condition, *values), named_parts = to_sympy(formulas, digits=None)
        if named_parts:
            raise TooLong
        targets = [Symbol(target.name) for target in trigger.values]
        assignments = dict(zip(targets, values, strict=True))
        events.append(PrintedEvent(trigger.title, condition, assignments, trigger.is_once))
    return events
