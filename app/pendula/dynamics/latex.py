"""The Lagrangian and the derived equations as lines of LaTeX, for the window."""

import re
from collections.abc import Sequence
from functools import lru_cache

from sympy import Symbol

from pendula.algebra.graph import ZERO, Node, dot, substituted, variable, walk
from pendula.algebra.latex import PANEL_WIDTH, dotted_names, event_lines, latex_name, sum_lines
from pendula.algebra.magnitude import is_typical
from pendula.algebra.symbolic import to_sympy, with_roots_named, without_zero_distance_cases
from pendula.algebra.tidy import TooLong, tidy
from pendula.algebra.translate import translate
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import Equations, OdeEquations
from pendula.dynamics.kinematics import TIME, rate_of
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.printed_contacts import PrintedContacts
from pendula.dynamics.printed_events import printed_events
from pendula.model.system import System

MAX_TYPESET = 2000  # characters of LaTeX, which take a second or two to typeset
MAX_TYPESET_COST = 5000  # as `_typesetting_cost` counts it, which takes about three seconds

_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|\S")

_Relation = tuple[str, Node]  # the LaTeX up to and including "=" or "≤", and the right side


def quick_to_typeset(lines: Sequence[str]) -> list[str]:
    """Take as many of the first `lines` as can be typeset within a few seconds."""
    characters = 0
    cost = 0.0
    for count, line in enumerate(lines):
        characters += len(line)
        cost += _typesetting_cost(line)
        if characters > MAX_TYPESET or cost > MAX_TYPESET_COST:
            return list(lines[:count])
    return list(lines)


def _typesetting_cost(line: str) -> float:
    """Count the symbols that the typesetter lays out. It does so twice for each group round one."""
    depth = 0
    cost = 0.0
    for token in _TOKEN.findall(line):
        if token in ("{", r"\left"):
            depth += 1
        elif token in ("}", r"\right"):
            depth -= 1
        else:
            cost += 2**depth
    return cost


@lru_cache(maxsize=8)
def lagrangian_lines(system: System, width: int) -> list[str]:
    """Write a system's Lagrangian or Hamiltonian.

    Args:
        system: The system.
        width: About how many characters fit on a line.

    Returns:
        The lines. If the formula is too long, a system of bodies gets it in general terms, and any
        other gets no lines. Nor does a system of ODEs.
    """
    equations = derive(system)
    if not equations.has_energy:
        return []
    lines = _written_out(equations, width)
    if lines is not None:
        return lines
    if system.is_lagrangian and system.lagrangian is None:
        return [_in_general_terms(system)]
    return []


def _written_out(equations: Equations, width: int) -> list[str] | None:
    """Write L or H in full, or give None if that is too long.

    The result is lines of LaTeX, each of about `width` characters.
    """
    speeds = equations.variables[len(equations.q) :]
    try:
        tidied = tidy(_as_in_a_book([equations.formulas[0]]), speeds, [*equations.q, TIME])
        (expression,), named_parts = to_sympy(tidied)
        # It was too large for one expression, so some of its parts were given names.
        if named_parts:
            return None
        left = "L =" if equations.system.is_lagrangian else "H ="
        lines = sum_lines(left, expression, equations.q, width)
    except TooLong:
        return None
    if quick_to_typeset(lines) != lines:
        return None
    return lines


def _as_in_a_book(formulas: Sequence[Node]) -> list[Node]:
    """Take out of some `formulas` the tiny terms that round off creases and keep roots finite."""
    sharp = {part: ZERO for part in walk(formulas) if is_typical(part)}
    return without_zero_distance_cases([substituted(formula, sharp) for formula in formulas])


def _in_general_terms(system: System) -> str:
    """Write L as a sum over the bodies, with only the kinds of term that the system has."""
    inertia_rows = [row for body in system.bodies for row in body.inertia]
    terms = r"\tfrac12 m_i v_i^2"
    if any(translate(entry) is not ZERO for row in inertia_rows for entry in row):
        terms += r" + \tfrac12 \omega_i \cdot I_i \omega_i"
    if system.gravity != 0:
        terms += " - m_i g z_i"
    line = rf"L = \sum_i ({terms})"
    if translate(system.potential) is not ZERO:
        line += " - V"
    return line


@lru_cache(maxsize=8)
def equation_lines(system: System) -> list[list[str]]:
    """Write the equations of motion of a `system`, any names that are used in them, and its events.

    Returns:
        The lines of each equation. There are none if they are too long to write out.
    """
    equations = derive(system)
    contacts = PrintedContacts(system)
    try:
        relations = _relations(equations, contacts)
        rights, named_parts = to_sympy(_as_in_a_book([right for _, right in relations]))
        events = printed_events(system, contacts)
    except TooLong:
        return []
    if not named_parts:
        rights, named_parts = with_roots_named(rights)
    lefts = [left for left, _ in relations]
    written = list(zip(lefts, rights, strict=True))
    written += [(f"{name.name} =", part) for name, part in named_parts.items()]
    spins = [speed for attitude in system.attitudes for speed in attitude.spin]
    groups = [sum_lines(left, right, [*equations.q, *spins]) for left, right in written]
    names = dotted_names(equations.q)
    return groups + [event_lines(event, names, PANEL_WIDTH) for event in events]


def _relations(equations: Equations, contacts: PrintedContacts) -> list[_Relation]:
    """List what is shown of the `equations`, by the form in which they were written."""
    if isinstance(equations, LagrangeEquations):
        return _lagrange_relations(equations, contacts)
    if isinstance(equations, OdeEquations):
        return _ode_relations(equations)
    return [(_rate_equals(x), rate) for x, rate in equations.rhs.items()]


def _rate_equals(x: Node) -> str:
    """Write a variable with a dot over it, and an equals sign."""
    dotted = sum_lines("", Symbol(rate_of(x).name), [x])[0]
    return f"{dotted} ="


def _derivative_of(x: Node) -> Node:
    """Give the variable that is typeset as the time derivative of a coordinate or a speed."""
    return variable(f"{x.name}_dot".replace("_dot_dot", "_ddot"))


def _ode_relations(equations: OdeEquations) -> list[_Relation]:
    """List the equations as they were written, with the highest derivatives on the left."""
    highest = [_derivative_of(x) for x in equations.highest]
    relations = []
    for row, force in zip(*equations.unsolved, strict=True):
        left = dot(row, highest)
        (expression,), named_parts = to_sympy([left])
        lines = sum_lines("", expression, equations.q)
        if len(lines) == 1 and not named_parts:
            relations.append((f"{lines[0]} =", force))
        else:
            relations.append(("0 =", left - force))
    return relations


def _lagrange_relations(equations: LagrangeEquations, contacts: PrintedContacts) -> list[_Relation]:
    """List M a - f - Gᵀλ = 0, and then what the quaternions, constraints and contacts obey."""
    kinematics = equations.kinematics
    accelerations = [_derivative_of(v) for v in equations.v]
    reactions = contacts.forces()
    relations = []
    mass = equations.mass.entries
    for row, force, reaction in zip(mass, equations.printed_force, reactions, strict=True):
        relations.append(("0 =", dot(row, accelerations) - force - reaction))
    for q, rate in kinematics.coordinate_rates.items():
        # Only a quaternion's component has a rate that is not simply its own speed.
        if rate is not rate_of(q):
            relations.append((_rate_equals(q), rate))
    relations += [("0 =", translate(formula)) for formula in equations.system.constraints.values()]
    relations += [(r"0 \leq", gap) for gap in contacts.gaps.values()]
    relations += [(f"{latex_name(name.name)} =", slip) for name, slip in contacts.slips.items()]
    relations += [(r"0 \leq", limit.most - limit.size) for limit in contacts.limits]
    return relations
